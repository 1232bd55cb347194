//! Completes at most one step, or promotes.

use serin_crds::names::PAUSE_CANARY_STEP;
use serin_crds::{AnalysisPhase, CanaryStep, RolloutPause};

use super::capacity::Capacity;
use super::draft::Draft;
use super::view::{View, is_inconclusive, is_promoted, was_resumed};
use super::waiting::Waiting;
use super::{background, ephemeral, experiments, gates, orders, pod_health, routed};
use crate::runtime::events::Event;

pub fn advance(view: &View, draft: &mut Draft, capacity: &Capacity) {
    draft.waiting = draft.news.traffic_wait.clone().unwrap_or(Waiting::Pods);
    if !view.can_advance() || draft.status.abort || is_promoted(&draft.status) {
        return;
    }
    match view.step(&draft.status) {
        Some(_) if view.spec.paused => {}
        Some(step) if !is_done(view, draft, step, capacity) => {}
        Some(step) if may_advance(view, draft) => {
            pod_health::verify_step_end(view, draft);
            complete(view, draft, step);
        }
        Some(_) if is_inconclusive(&draft.status) => {}
        // A pause that is over is stored as a client stores a resume, so that the step ends as soon as it may.
        Some(_) => draft.status.pause_conditions.retain(|pause| pause.reason != PAUSE_CANARY_STEP),
        None if draft.status.stable_rs.is_empty() => promote(view, draft, "Initial deploy"),
        None if !capacity.new_is_full => {}
        None if draft.status.promote_full => promote(view, draft, "Full promotion requested"),
        None if !may_advance(view, draft) => {}
        None => {
            let is_blue_green = view.spec.blue_green().is_some();
            if is_blue_green {
                // Its pods were listed before the active Service switched.
                pod_health::verify_step_end(view, draft);
            } else {
                pod_health::verify_promotion(view, draft);
            }
            match is_blue_green {
                _ if view.is_in_rollback_window() => promote(view, draft, "Rollback within window"),
                true => promote(view, draft, "Completed blue-green update"),
                false => promote(view, draft, &format!("Completed all {} canary steps", view.step_count())),
            }
        }
    }
}

/// The checks that run beside the steps.
fn may_advance(view: &View, draft: &mut Draft) -> bool {
    !draft.pod_health.is_blocking() && background::allows_advance(view, draft)
}

fn is_done(view: &View, draft: &mut Draft, step: &CanaryStep, capacity: &Capacity) -> bool {
    if let Some(pause) = &step.pause {
        return pause_is_over(view, draft, pause);
    }
    if step.experiment.is_some() {
        return experiments::has_succeeded(view, draft);
    }
    if step.analysis.is_none() {
        let moves_pods = step.set_weight.is_some() || step.set_canary_scale.is_some();
        return capacity.routes_are_set && (capacity.at_target || !moves_pods);
    }
    let Some(run) = &draft.status.canary.current_step_analysis_run_status else { return false };
    draft.waiting = Waiting::Analysis { run: run.name.clone() };
    run.status == AnalysisPhase::Successful
}

fn pause_is_over(view: &View, draft: &mut Draft, pause: &RolloutPause) -> bool {
    if was_resumed(view.stored) {
        return true;
    }
    begin_pause(draft, pause);
    matches!(draft.waiting, Waiting::PauseUntil(end) if end <= view.now)
}

fn begin_pause(draft: &mut Draft, pause: &RolloutPause) {
    draft.pause_for(PAUSE_CANARY_STEP, pause.seconds().ok().flatten());
}

fn complete(view: &View, draft: &mut Draft, step: &CanaryStep) {
    let status = &mut draft.status;
    let finished = status.current_step_index;
    let next = finished.unwrap_or(0) + 1;
    status.current_step_index = Some(next);
    status.canary.current_step_analysis_run_status = None;
    status.canary.current_experiment.clear();
    draft.end_pause(PAUSE_CANARY_STEP);
    let message = format!("Rollout step {next}/{} completed ({step})", view.step_count());
    draft.events.push(Event::normal("RolloutStepCompleted", message));
    draft.waiting = Waiting::NextPass;

    // Entering the next pause now saves a status write. But clients expect `controllerPause` to clear between two
    // pauses, and the background run to exist once they see `Paused`.
    let background_begins = gates::background_is_due(view, Some(next)) && !gates::background_is_due(view, finished);
    let next_pause = view.step(&draft.status).and_then(|next| next.pause.as_ref());
    if let Some(pause) = next_pause.filter(|_| step.pause.is_none() && !background_begins) {
        begin_pause(draft, pause);
    }
    gates::announce_step_run(view, draft);
}

fn promote(view: &View, draft: &mut Draft, why: &str) {
    orders::skip_to_end(view, draft);
    // The Services move once this is stored.
    draft.news.services_lag |= view.has_router() || view.spec.canary().is_some_and(|canary| canary.ping_pong.is_some());
    draft.news.metadata_lags |= ephemeral::changes_at_promotion(view);
    let status = &mut draft.status;
    routed::flip_ping_pong(view, status);
    (status.promote_full, status.blue_green.scale_up_preview_check_point) = (false, false);
    status.stable_rs = status.current_pod_hash.clone();
    let message = format!("Rollout completed update to revision {} ({}): {why}", draft.news.revision, status.stable_rs);
    draft.events.push(Event::normal("RolloutCompleted", message));
}
