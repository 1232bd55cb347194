//! `status.duration`: when an attempt began and ended, how it ended, and how long it waited for a user.

use serin_crds::names::*;
use serin_crds::{RolloutDurationStatus, RolloutStatus, Time};

use super::blue_green;
use super::draft::Draft;
use super::view::{View, is, is_inconclusive, is_paused_for, is_promoted};

pub fn track(view: &View, draft: &mut Draft) {
    if view.identity.is_err() {
        return;
    }
    let (stored, now, is_reset) = (view.stored, view.time(), draft.news.is_reset);
    let status = &draft.status;
    let is_done = is_promoted(status) && view.new.is_some_and(|new| view.counted_as_available(new) >= view.replicas);
    let mut attempt = status.duration.clone();

    if let Some(open) = attempt.as_mut().filter(|attempt| attempt.finished_at.is_none()) {
        if status.stable_rs != stored.stable_rs {
            let completion = if stored.promote_full { COMPLETION_FAST_PROMOTED } else { COMPLETION_PROMOTED };
            open.completion_status.get_or_insert(completion.into());
        }
        let is_superseded = is_reset && !view.is_rollback();
        if is_reset {
            let is_fast = view.is_in_rollback_window()
                || blue_green::returns_to_warm_pods(view)
                || view.new.is_some_and(|new| is(new, view.stable));
            let rollback = if is_fast { COMPLETION_FAST_ROLLED_BACK } else { COMPLETION_ROLLED_BACK };
            open.completion_status = Some(if is_superseded { COMPLETION_SUPERSEDED } else { rollback }.into());
        }
        if is_superseded || is_done || status.abort {
            open.completion_status
                .get_or_insert(if status.abort { COMPLETION_ABORTED } else { COMPLETION_PROMOTED }.into());
            open.finished_at = Some(now);
            end_manual_pause(open, now);
            draft.attempts.push(open.clone());
        }
    }

    let is_retried = stored.aborted_at.is_some() && !status.abort;
    if (is_reset || is_retried) && !is_done && attempt.as_ref().is_none_or(|attempt| attempt.finished_at.is_some()) {
        attempt = Some(RolloutDurationStatus { rollout_started_at: Some(now), ..RolloutDurationStatus::default() });
    }
    match attempt.as_mut().filter(|attempt| attempt.finished_at.is_none()) {
        Some(open) if waits_for_a_user(view, status) => drop(open.manual_pause_started_at.get_or_insert(now)),
        Some(open) => end_manual_pause(open, now),
        None => {}
    }
    draft.status.duration = attempt;
}

fn waits_for_a_user(view: &View, status: &RolloutStatus) -> bool {
    let is_untimed =
        view.step(status).and_then(|step| step.pause.as_ref()).is_some_and(|pause| pause.duration.is_none());
    let is_manual = view.spec.blue_green().is_some_and(|strategy| strategy.auto_promotion_enabled == Some(false));
    view.spec.paused
        || is_inconclusive(status)
        || (is_untimed && is_paused_for(status, PAUSE_CANARY_STEP))
        || (is_manual && is_paused_for(status, PAUSE_BLUE_GREEN))
}

fn end_manual_pause(attempt: &mut RolloutDurationStatus, now: Time) {
    if let Some(start) = attempt.manual_pause_started_at.take() {
        let total = attempt.total_manual_pause_duration_seconds.get_or_insert(0);
        *total = total.saturating_add(now.0.duration_since(start.0).as_secs().max(0));
    }
}
