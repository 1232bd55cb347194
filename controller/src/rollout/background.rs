//! Holds an update until its background analysis has measured the new version. The wait ends in a pause if no result
//! comes.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use serin_analysis::run::{WARM_UP, find_verdict_cutoff, list_pending_metrics};
use serin_crds::names::{CONDITION_AWAITING_ANALYSIS, PAUSE_INCONCLUSIVE_ANALYSIS, STATUS_FALSE, STATUS_TRUE};
use serin_crds::{AnalysisPhase, RolloutStatus, Time};

use super::draft::Draft;
use super::view::{ReplicaSet, View, is_inconclusive};
use super::waiting::Waiting;
use super::weight::{self, FULL_WEIGHT};
use super::{gates, runs};
use crate::annotations::MEASURE_AT;
use crate::conditions::{self, Condition};
use crate::index::{Object, RunModel};
use crate::runtime::clock::seconds_after;
use crate::runtime::write::{Purpose, Write};

/// Present in an update with a background analysis. Its `lastTransitionTime` is when the new version began to serve.
const CONDITION_CANARY_SERVING: &str = "CanaryServing";
/// In the message of the condition `AwaitingAnalysis`, the deadline follows this.
const DEADLINE_PREFIX: &str = "; the update pauses at ";

/// A result that the update waits for.
struct MissingResult {
    /// Such as `metric errors`.
    subject: String,
    /// The timeout does not start before this time, by which a measurement that counts is due.
    due_time: Timestamp,
    /// The longest time that a comparison may take.
    max_duration: Duration,
}

/// Whether the current step may end, or after the last step, whether the update may be promoted.
pub fn allows_advance(view: &View, draft: &mut Draft) -> bool {
    if !is_result_required(view, &draft.status) {
        return true;
    }
    if is_inconclusive(&draft.status) {
        return false;
    }
    if has_wait_ended_in_pause(&draft.status) {
        return true;
    }
    let record = draft.status.canary.current_background_analysis_run_status.clone().unwrap_or_default();
    let run = view.observed.family.runs.iter().find(|run| run.name() == record.name);
    let Some(MissingResult { subject, due_time, max_duration }) = request_result(view, draft, run.map(AsRef::as_ref))
    else {
        return true;
    };
    let condition = conditions::find(&draft.status, CONDITION_AWAITING_ANALYSIS);
    let wait_start = condition.map_or(view.time(), |condition| condition.last_transition_time).0;
    let timeout_seconds = i64::try_from(view.observed.no_data_timeout.max(max_duration).as_secs()).unwrap_or(i64::MAX);
    // The stored start is truncated to seconds, so one is added.
    let deadline = seconds_after(wait_start.max(due_time), timeout_seconds.saturating_add(1));
    if view.now < deadline {
        let message = format!("waiting for a successful measurement of {subject} in the background analysis");
        let dated_message = format!("{message}{DEADLINE_PREFIX}{}", Time::new(deadline));
        set_condition(view, draft, STATUS_TRUE, "NoResult", &dated_message);
        draft.waiting = Waiting::Analysis { run: record.name };
        draft.news.background_wait = Some(message);
        draft.wake_at(deadline);
    } else {
        let message =
            format!("the background analysis had no successful measurement of {subject} within {timeout_seconds}s");
        set_condition(view, draft, STATUS_FALSE, "TimedOut", &message);
        draft.pause(PAUSE_INCONCLUSIVE_ANALYSIS);
    }
    false
}

/// `None` if `run` has every result. Otherwise asks for the measurements that would not come soon by themselves.
fn request_result(view: &View, draft: &mut Draft, run: Option<&Object<RunModel>>) -> Option<MissingResult> {
    let serving_since = find_serving_since(view, &draft.status);
    let add_to_serving_time = |seconds| serving_since.map_or(Timestamp::MIN, |time| seconds_after(time, seconds));
    let warm_up_end = add_to_serving_time(WARM_UP.as_secs());
    let whole_run =
        MissingResult { subject: "each metric".into(), due_time: warm_up_end, max_duration: Duration::ZERO };
    let Some(run) = run else { return Some(whole_run) };

    let unfinished = run.unfinished();
    let verdict_cutoff = unfinished.map_or(run.verdict_cutoff, |run| find_verdict_cutoff(&run.spec, &run.status));
    if verdict_cutoff.zip(serving_since).is_some_and(|(cutoff, serving_since)| cutoff < serving_since) {
        // A cancelled run is no verdict, so the next plan creates another.
        if view.now < warm_up_end {
            draft.wake_at(warm_up_end);
        } else {
            draft.write(Write::cancel(&run.meta));
        }
        return Some(whole_run);
    }
    if run.summary.phase == AnalysisPhase::Successful {
        return None;
    }

    let Some(metrics) = unfinished.and_then(|run| list_pending_metrics(&run.spec, &run.status, serving_since)) else {
        return Some(whole_run);
    };
    let is_requested = unfinished.is_some_and(|run| run.measure_at == Some(warm_up_end));
    if !is_requested && metrics.iter().any(|metric| metric.needs_extra_measurement) {
        let patch = json!({"metadata": {"annotations": {MEASURE_AT: Time::new(warm_up_end)}}});
        draft.write(Write::merge(&run.meta, Purpose::Annotate, patch));
    }
    let warm_up = metrics.iter().map(|metric| metric.warm_up).max()?;
    let names: Vec<_> = metrics.iter().map(|metric| metric.name.as_str()).collect();
    Some(MissingResult {
        subject: format!("metric {}", names.join(", ")),
        // The first measurement after the warm-up may come a whole interval later.
        due_time: add_to_serving_time(2 * warm_up.as_secs()).max(run.meta.created),
        max_duration: metrics.iter().filter_map(|metric| metric.max_duration).max().unwrap_or_default(),
    })
}

/// When the wait that `status` reports will end in a pause.
pub fn find_deadline(status: &RolloutStatus) -> Option<Timestamp> {
    conditions::find(status, CONDITION_AWAITING_ANALYSIS)?.message.rsplit_once(DEADLINE_PREFIX)?.1.parse().ok()
}

/// Whether a user has accepted the missing result and only the promotion is left, which would drop a new run at once.
pub fn is_run_unnecessary(view: &View, status: &RolloutStatus) -> bool {
    let has_all_pods = view.new.is_some_and(|new| new.size.min(view.counted_as_available(new)) >= view.replicas);
    has_wait_ended_in_pause(status) && view.step(status).is_none() && has_all_pods
}

/// Once a user has resumed from that pause, the update waits no longer.
fn has_wait_ended_in_pause(status: &RolloutStatus) -> bool {
    conditions::find(status, CONDITION_AWAITING_ANALYSIS).is_some_and(|condition| condition.status == STATUS_FALSE)
}

/// Since when the new version has had an available pod and a share of the traffic. Unready pods do not reset it.
fn find_serving_since(view: &View, status: &RolloutStatus) -> Option<Timestamp> {
    runs::background(view.spec.canary()?)?;
    let new = gates::on_trial(view, status).filter(|new| new.size > 0)?;
    let mut canary_weight = status.canary.weights.iter().map(|weights| &weights.canary);
    let has_weight = canary_weight.any(|canary| canary.weight > 0 && canary.pod_template_hash == *new.hash);
    // With no steps, a router sends the new version nothing before its promotion.
    if view.has_router() && view.step_count() > 0 && !has_weight {
        return None;
    }
    // Another controller leaves the condition in place, so it may be of an earlier update.
    let condition =
        conditions::find(status, CONDITION_CANARY_SERVING).filter(|old| old.message == describe_serving(new));
    let stored_time = condition.map(|condition| condition.last_transition_time.min(view.time()).0);
    stored_time.or((new.serving() > 0).then_some(view.time().0))
}

fn describe_serving(new: &ReplicaSet) -> String {
    format!("ReplicaSet \"{}\" (revision {}) is serving", new.name(), new.revision)
}

fn report_serving(view: &View, draft: &mut Draft) {
    let serving_since = find_serving_since(view, &draft.status).filter(|_| !draft.news.is_reset).map(Time::new);
    let desired = serving_since.zip(view.new.map(describe_serving));
    let stored = conditions::find(&draft.status, CONDITION_CANARY_SERVING);
    if stored.map(|condition| (condition.last_transition_time, condition.message.clone())) == desired {
        return;
    }
    conditions::remove(&mut draft.status, CONDITION_CANARY_SERVING);
    if let Some((time, message)) = &desired {
        Condition { kind: CONDITION_CANARY_SERVING, status: STATUS_TRUE, reason: CONDITION_CANARY_SERVING, message }
            .set(&mut draft.status, *time);
    }
}

/// Updates the condition `CanaryServing`, and removes `AwaitingAnalysis` once it is outdated. The latter's status
/// `False` lasts until the update ends.
pub fn report(view: &View, draft: &mut Draft) {
    report_serving(view, draft);
    let status = &draft.status;
    let record = status.canary.current_background_analysis_run_status.as_ref();
    let has_wait_ended = conditions::holds(status, CONDITION_AWAITING_ANALYSIS) && draft.news.background_wait.is_none();
    if draft.news.is_reset || gates::on_trial(view, status).is_none() {
        conditions::remove(&mut draft.status, CONDITION_AWAITING_ANALYSIS);
    } else if record.is_some_and(|record| record.status == AnalysisPhase::Inconclusive)
        && is_result_required(view, status)
    {
        set_condition(view, draft, STATUS_FALSE, "Inconclusive", "the background analysis was inconclusive");
    } else if has_wait_ended {
        conditions::remove(&mut draft.status, CONDITION_AWAITING_ANALYSIS);
    }
}

fn set_condition(view: &View, draft: &mut Draft, status: &str, reason: &str, message: &str) {
    Condition { kind: CONDITION_AWAITING_ANALYSIS, status, reason, message }.restate(&mut draft.status, view.time());
}

/// True after the last step, and at the last step in which both versions have traffic: waiting there keeps an
/// unmeasured version from taking all traffic, and leaves `serin/compare` a stable version to compare with.
fn is_result_required(view: &View, status: &RolloutStatus) -> bool {
    let (steps, index) = (view.spec.steps(), status.current_step_index);
    if gates::on_trial(view, status).is_none() || !gates::background_is_due(view, index) {
        return false;
    }
    if view.step(status).is_none() {
        return true;
    }
    let routing = view.spec.canary().and_then(|canary| canary.traffic_routing.as_ref());
    let full_weight = routing.and_then(|routing| routing.max_traffic_weight).unwrap_or(FULL_WEIGHT);
    let next_index = index.map(|index| index + 1);
    let takes_all_traffic_next =
        next_index == Some(view.step_count()) || weight::at_step(steps, next_index) >= full_weight;
    (1..full_weight).contains(&weight::at_step(steps, index)) && takes_all_traffic_next
}
