//! The `Progressing` condition, and the deadline that runs from its last update.

use serin_crds::names::*;
use serin_crds::{CanaryStep, RolloutCondition, RolloutStatus, Time};

use super::draft::Draft;
use super::pod_health::Verdict;
use super::view::{View, is, is_promoted};
use super::waiting::Waiting;
use super::{autoscaled, orders, status};
use crate::annotations::PROGRESS_MARK;
use crate::conditions::{self, Condition};
use crate::runtime::clock::seconds_after;
use crate::runtime::events::Event;
use crate::runtime::write::Purpose;

/// Updated, ready and available pods.
type Counts = [i32; 3];

pub fn track(view: &View, draft: &mut Draft) {
    if !draft.status.abort && view.identity.is_ok() {
        describe(view, draft);
    }
    if draft.status.abort {
        let cause = draft.news.abort_cause.as_deref().map(|cause| format!("{}; ", cause.trim_end_matches('.')));
        let message = format!("{}{ABORT_SUMMARY}{}", cause.unwrap_or_default(), draft.news.revision);
        if progressing(STATUS_FALSE, REASON_ROLLOUT_ABORTED, &message).set(&mut draft.status, view.time()) {
            draft.events.push(Event::warning(REASON_ROLLOUT_ABORTED, message));
        }
    }
}

fn progressing<'a>(status: &'a str, reason: &'a str, message: &'a str) -> Condition<'a> {
    Condition { kind: CONDITION_PROGRESSING, status, reason, message }
}

fn describe(view: &View, draft: &mut Draft) {
    let previous = conditions::find(view.stored, CONDITION_PROGRESSING);
    let previous_reason = previous.map_or("", |condition| &condition.reason);
    let best = best_counts(view, previous);
    let has_moved = moved_on(view, draft) || has_removed_pods(view, &draft.status);
    let current = counts(&draft.status);
    let highest: Counts = std::array::from_fn(|index| current[index].max(best[index]));
    let progressed = has_moved || highest != best;
    let paused = status::is_paused(view, &draft.status);
    let promoted = is_promoted(&draft.status);
    let subject =
        view.new.map_or(format!("Rollout \"{}\"", view.rollout.name()), |new| format!("ReplicaSet \"{}\"", new.name()));
    let key = view.replica_set_key(&draft.status.current_pod_hash);
    let uncreated = view.refusal(&key, Purpose::Create).filter(|_| view.new.is_none());

    let (state, reason, message) = if let Some(name) = &draft.news.created_replica_set {
        (STATUS_TRUE, REASON_NEW_REPLICA_SET_CREATED, format!("Created new replica set \"{name}\""))
    } else if let Some(refusal) =
        uncreated.filter(|_| progressed || previous_reason != REASON_PROGRESS_DEADLINE_EXCEEDED)
    {
        let message = format!("Failed to create new replica set \"{}\": {}", key.name(), refusal.cause);
        (STATUS_FALSE, REASON_REPLICA_SET_CREATE_ERROR, message)
    } else if paused && !promoted {
        (STATUS_UNKNOWN, REASON_ROLLOUT_PAUSED, "Rollout is paused".into())
    } else if status::is_healthy(view, &draft.status) {
        (STATUS_TRUE, REASON_NEW_REPLICA_SET_AVAILABLE, format!("{subject} has successfully progressed."))
    } else if let (None, Some(new)) = (previous, view.new) {
        (STATUS_TRUE, REASON_FOUND_NEW_REPLICA_SET, format!("Found new replica set \"{}\"", new.name()))
    } else if promoted && previous_reason == REASON_NEW_REPLICA_SET_AVAILABLE {
        (STATUS_TRUE, REASON_REPLICA_SET_NOT_AVAILABLE, "Rollout does not have minimum availability".into())
    } else if progressed {
        (STATUS_TRUE, REASON_REPLICA_SET_UPDATED, format!("{subject} is progressing."))
    } else if previous_reason == REASON_ROLLOUT_ABORTED {
        (STATUS_UNKNOWN, REASON_ROLLOUT_RETRY, "Retrying Rollout after abort".into())
    } else if previous_reason == REASON_ROLLOUT_PAUSED {
        (STATUS_UNKNOWN, REASON_ROLLOUT_RESUMED, "Rollout is resumed".into())
    } else {
        return enforce_deadline(view, draft, &subject, best);
    };

    let condition = progressing(state, reason, &message);
    let restarts_clock = progressed && reason != REASON_ROLLOUT_PAUSED && reason != REASON_NEW_REPLICA_SET_AVAILABLE;
    if restarts_clock {
        condition.renew(&mut draft.status, view.time());
    } else {
        condition.set(&mut draft.status, view.time());
    }
    if reason != REASON_NEW_REPLICA_SET_AVAILABLE {
        // A new high in one count must not lower the others' marks, or flapping pods would set new highs in turn.
        enforce_deadline(view, draft, &subject, if progressed && !has_moved { highest } else { current });
    }
}

/// Whether the update itself moved, or was given new work.
fn moved_on(view: &View, draft: &Draft) -> bool {
    fn position(status: &RolloutStatus) -> impl PartialEq + '_ {
        let RolloutStatus { canary, blue_green, .. } = status;
        let phases = [&blue_green.pre_promotion_analysis_run_status, &blue_green.post_promotion_analysis_run_status]
            .map(|record| record.as_ref().map(|record| record.status));
        let is_gated = (
            canary.current_step_analysis_run_status.is_some(),
            !canary.current_experiment.is_empty(),
            conditions::holds(status, CONDITION_AWAITING_ANALYSIS),
            phases,
        );
        let selected = [&blue_green.active_selector, &blue_green.preview_selector];
        let version = [&status.stable_rs, &status.current_pod_hash, &status.current_step_hash];
        (version, status.current_step_index, is_gated, selected, blue_green.scale_up_preview_check_point)
    }
    let mended = conditions::find(view.stored, CONDITION_INVALID_SPEC).is_some();
    let unpaused = conditions::holds(view.stored, CONDITION_PAUSED) && !status::is_paused(view, &draft.status);
    let is_released = conditions::holds(view.stored, CONDITION_POD_FAILURES)
        && !conditions::holds(&draft.status, CONDITION_POD_FAILURES);
    position(view.stored) != position(&draft.status)
        || is_released
        || draft.news.resized_for_replicas
        || draft.news.has_drained
        || draft.has_write(Purpose::Evict)
        || draft.news.created_replica_set.is_some()
        || mended
        || (autoscaled::was_awaiting(view) && !view.awaits_load)
        || (unpaused && is_promoted(view.stored))
}

/// Whether pods have gone because their ReplicaSet was scaled down.
fn has_removed_pods(view: &View, status: &RolloutStatus) -> bool {
    let old_pods = |status: &RolloutStatus| i64::from(status.replicas) - i64::from(status.updated_replicas);
    let old_size: i64 = view.replica_sets().filter(|set| !is(set, view.new)).map(|set| i64::from(set.size)).sum();
    let (old_before, new_before) = (old_pods(view.stored), view.stored.updated_replicas);
    (old_before > old_size && old_pods(status) < old_before)
        || (new_before > view.new.map_or(0, |new| new.size) && status.updated_replicas < new_before)
}

fn enforce_deadline(view: &View, draft: &mut Draft, subject: &str, best: Counts) {
    let is_gate = |step: &CanaryStep| step.pause.is_some() || step.analysis.is_some() || step.experiment.is_some();
    let waits_by_design = view.step(&draft.status).is_some_and(is_gate)
        || matches!(&draft.pod_health, Verdict::Held(hold) if hold.stops_deadline)
        || autoscaled::stops_the_clock(view)
        || matches!(draft.waiting, Waiting::DrainUntil(_) | Waiting::Analysis { .. });
    let has_its_pods = view.new.is_some_and(|new| new.available >= view.replicas);
    let only_old_pods_remain =
        view.has_router() && is_promoted(&draft.status) && has_its_pods && !draft.news.services_lag;
    if status::is_paused(view, &draft.status) || (waits_by_design && view.new.is_some()) || only_old_pods_remain {
        return;
    }
    let Some(condition) = conditions::find(&draft.status, CONDITION_PROGRESSING) else { return };
    let mut since = condition.last_update_time;
    // Stored times are cut to whole seconds; one more keeps the deadline from coming early.
    let deadline = seconds_after(since.0, i64::from(view.spec.progress_deadline_seconds()) + 1);
    let message = format!("{subject} has timed out progressing.");
    if condition.reason != REASON_PROGRESS_DEADLINE_EXCEEDED {
        if view.now < deadline {
            draft.wake_at(deadline);
            return keep_mark(draft, since, best);
        }
        draft.needs_live_view = true;
        since = view.time();
        progressing(STATUS_FALSE, REASON_PROGRESS_DEADLINE_EXCEEDED, &message).set(&mut draft.status, since);
    }
    if view.spec.progress_deadline_abort && !is_promoted(&draft.status) && !draft.status.stable_rs.is_empty() {
        draft.needs_live_view = true;
        orders::abort(view, draft, Some(message));
    } else {
        keep_mark(draft, since, best);
    }
}

fn counts(status: &RolloutStatus) -> Counts {
    [status.updated_replicas, status.ready_replicas, status.available_replicas]
}

/// Status holds the best counts so far until they fall. Only then is the mark written, so most updates never pay for it.
fn keep_mark(draft: &mut Draft, since: Time, best: Counts) {
    if counts(&draft.status) != best {
        let [updated, ready, available] = best;
        draft.annotate(PROGRESS_MARK, Some(format!("{since} {updated} {ready} {available}")));
    }
}

/// The highest counts since the condition's last update. A mark from before that no longer applies.
fn best_counts(view: &View, condition: Option<&RolloutCondition>) -> Counts {
    let mark = view.rollout.annotations.get(PROGRESS_MARK).zip(condition);
    let marked = mark.and_then(|(mark, condition)| mark.strip_prefix(&condition.last_update_time.to_string()));
    let mut marked = marked.unwrap_or_default().split_whitespace().map(|count| count.parse().unwrap_or(0));
    counts(view.stored).map(|count| count.max(marked.next().unwrap_or(0)))
}
