//! What stands between a preview and the switch, and between the switch and the promotion.

use serin_crds::names::{LABEL_POD_TEMPLATE_HASH, PAUSE_BLUE_GREEN};
use serin_crds::{RolloutAnalysisRunStatus, RolloutStatus};

use super::Stage;
use crate::annotations::RoutingOptions;
use crate::rollout::draft::Draft;
use crate::rollout::gates::is_success_or_accepted;
use crate::rollout::runs::{self, Analysis};
use crate::rollout::view::{View, is, is_inconclusive, is_paused_for, was_resumed};
use crate::rollout::waiting::Waiting;
use crate::traffic::Sides;
use crate::traffic::load_balancers::Question;

/// Whether an update that begins now goes back to a formerly stable version whose scale-down delay has not ended.
pub fn returns_to_warm_pods(view: &View) -> bool {
    let is_warm = view.new.is_some_and(|new| {
        !is(new, view.stable) && new.size > 0 && new.scale_down_deadline.is_some_and(|deadline| view.now < deadline.0)
    });
    view.spec.blue_green().is_some() && is_warm && view.is_rollback_to_former_stable()
}

/// An aborted version has a deadline too, so it is the reset that decides this, by setting the checkpoint.
pub(super) fn is_fast_rollback(view: &View, status: &RolloutStatus) -> bool {
    let has_deadline = view.new.is_some_and(|new| new.scale_down_deadline.is_some());
    status.blue_green.scale_up_preview_check_point && has_deadline && view.is_rollback_to_former_stable()
}

fn is_exempt(view: &View, status: &RolloutStatus) -> bool {
    view.skips_gates(status) || is_fast_rollback(view, status)
}

fn has_passed_before(stage: &Stage, status: &RolloutStatus) -> bool {
    // The Service then reaches the new pods anyway, and no others.
    let has_nothing_to_protect =
        stage.selected.is_none() && stage.view.stable.is_none_or(|it| it.size > 0 && it.available == 0);
    status.blue_green.scale_up_preview_check_point
        || stage.has_switched()
        || is_exempt(stage.view, status)
        || (has_nothing_to_protect && stage.candidate.is_some_and(|new| stage.is_full(new)))
}

fn preview_is_ready(stage: &Stage) -> bool {
    let Some(new) = stage.candidate else { return false };
    // A gate that asked the preview Service sooner would judge the old version.
    let preview = stage.view.observed.family.references.service(&stage.strategy.preview_service);
    let is_previewed = preview.is_none_or(|it| it.selector.get(LABEL_POD_TEMPLATE_HASH) == Some(&new.hash));
    // The deadline of an earlier attempt has to go first, or passing would look like a fast rollback.
    is_previewed && new.serving() >= stage.preview_size() && new.scale_down_deadline.is_none()
}

/// Once begun, an analysis goes on whatever happens to the pods.
pub fn due_before_the_switch<'a>(view: &'a View<'a>, status: &RolloutStatus) -> Option<Analysis<'a>> {
    let stage = Stage::survey(view, status)?;
    let has_begun = status.blue_green.pre_promotion_analysis_run_status.is_some();
    let is_due = !has_passed_before(&stage, status) && (has_begun || (preview_is_ready(&stage) && !view.spec.paused));
    runs::gate(stage.strategy.pre_promotion_analysis.as_deref()).filter(|_| is_due)
}

pub fn due_after_the_switch<'a>(view: &'a View<'a>, status: &RolloutStatus) -> Option<Analysis<'a>> {
    let stage = Stage::survey(view, status)?;
    let is_serving =
        stage.has_switched() && stage.active.is_some_and(|it| stage.is_full(it)) && target_doubt(&stage).is_none();
    let is_due =
        !is_exempt(view, status) && (is_serving || status.blue_green.post_promotion_analysis_run_status.is_some());
    runs::gate(stage.strategy.post_promotion_analysis.as_deref()).filter(|_| is_due)
}

/// Whether the candidate may grow to full size and get the traffic.
pub(super) fn pass(stage: &Stage, draft: &mut Draft) -> bool {
    let Stage { view, strategy, .. } = *stage;
    if stage.candidate.is_none() || !view.can_advance() {
        return false;
    }
    let has_passed = has_passed_before(stage, &draft.status) || {
        let is_judged = |status: &RolloutStatus| {
            runs::gate(strategy.pre_promotion_analysis.as_deref()).is_none()
                || is_success_or_accepted(status.blue_green.pre_promotion_analysis_run_status.as_deref())
        };
        draft.news.traffic_wait = awaited(draft.status.blue_green.pre_promotion_analysis_run_status.as_deref());
        // A resume is kept even while `spec.paused` holds the switch back.
        let passes = (was_resumed(view.stored) && is_judged(view.stored) && view.stored.aborted_at.is_none())
            || (is_judged(&draft.status) && pause_is_over(stage, draft));
        draft.status.blue_green.scale_up_preview_check_point = passes;
        passes
    };
    if has_passed {
        draft.end_pause(PAUSE_BLUE_GREEN);
        draft.news.traffic_wait = None;
    }
    has_passed
}

fn awaited(record: Option<&RolloutAnalysisRunStatus>) -> Option<Waiting> {
    record.filter(|run| !run.status.is_final()).map(|run| Waiting::Analysis { run: run.name.clone() })
}

fn pause_is_over(stage: &Stage, draft: &mut Draft) -> bool {
    let has_begun = is_paused_for(&draft.status, PAUSE_BLUE_GREEN);
    if stage.view.spec.paused || is_inconclusive(&draft.status) || !(has_begun || preview_is_ready(stage)) {
        return false;
    }
    let seconds = Some(stage.strategy.auto_promotion_seconds.into())
        .filter(|_| stage.strategy.auto_promotion_enabled != Some(false));
    if seconds.is_some_and(|seconds: i64| seconds <= 0) {
        return true;
    }
    draft.pause_for(PAUSE_BLUE_GREEN, seconds);
    draft.news.traffic_wait = Some(draft.waiting.clone());
    matches!(draft.waiting, Waiting::PauseUntil(end) if end <= stage.view.now)
}

/// For a candidate that the active Service selects once this pass's writes are made.
pub(super) fn may_promote(stage: &Stage, draft: &mut Draft) -> bool {
    let record = draft.status.blue_green.post_promotion_analysis_run_status.clone();
    if record.is_none() && stage.view.observed.verifies_load_balancers {
        match time_until_question(stage) {
            Some(wait) => draft.wake_at(stage.view.now + wait),
            None => draft.question = Some(question(stage)),
        }
        if let Some(doubt) = target_doubt(stage) {
            draft.news.traffic_wait = Some(Waiting::Router(doubt));
            return false;
        }
    }
    draft.news.traffic_wait = awaited(record.as_deref());
    runs::gate(stage.strategy.post_promotion_analysis.as_deref()).is_none()
        || is_exempt(stage.view, &draft.status)
        || is_success_or_accepted(record.as_deref())
}

fn question(stage: &Stage) -> Question {
    let weights = Sides { canary: Default::default(), stable: (stage.service.name().into(), 0) };
    Question { ingresses: Vec::new(), port: 0, weights, targets_of: stage.candidate.map(|new| new.hash.to_string()) }
}

/// Just after the switch, the Service's Endpoints may still be the old version's.
fn time_until_question(stage: &Stage) -> Option<std::time::Duration> {
    let drain = RoutingOptions::of(&stage.view.rollout.annotations).map(|options| options.drain).unwrap_or_default();
    let waited = stage.view.observed.uptime.saturating_sub(stage.service.meta.changed);
    if stage.has_switched() { drain.checked_sub(waited).filter(|left| !left.is_zero()) } else { Some(drain) }
}

/// Why the new pods are not known to be the load balancer's targets, where that is asked.
fn target_doubt(stage: &Stage) -> Option<String> {
    let observed = stage.view.observed;
    match observed.load_balancer_answer.as_ref().filter(|answer| answer.question == question(stage)) {
        Some(answer) => answer.doubt.clone(),
        None => observed.verifies_load_balancers.then(|| "the load balancer has not been asked yet".into()),
    }
}
