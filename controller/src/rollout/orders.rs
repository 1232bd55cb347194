//! Users' orders, which arrive in status: abort, retry, promote in full, and a step index of their choosing.

use serin_crds::names::PAUSE_CANARY_STEP;

use super::draft::Draft;
use super::view::{View, is_promoted};

pub fn obey(view: &View, draft: &mut Draft) {
    let stored = view.stored;
    if is_promoted(stored) || stored.stable_rs.is_empty() {
        // There is no update for an order to act on.
        if view.can_advance() {
            skip_to_end(view, draft);
            draft.status.promote_full = false;
        }
        return;
    }
    // We answer an abort by setting `abortedAt`. One without that may be the later order, and is the safer one.
    let promotes = stored.promote_full && (!stored.abort || stored.aborted_at.is_some());
    if promotes && view.can_advance() {
        skip_to_end(view, draft);
    } else if stored.abort && !promotes {
        abort(view, draft, None);
    } else if view.is_in_rollback_window() {
        skip_to_end(view, draft);
    } else if view.can_advance() {
        if draft.status.aborted_at.take().is_some() {
            draft.forget_verdicts();
        }
        draft.status.current_step_index = view.step_index(stored.current_step_index.unwrap_or(0));
        if view.step(&draft.status).is_none_or(|step| step.pause.is_none()) {
            // The user has resumed, or moved the index off the pause step.
            draft.end_pause(PAUSE_CANARY_STEP);
        }
    }
}

/// Aborts because of a verdict, whose own words are `message`.
pub fn fail(view: &View, draft: &mut Draft, cause: &str, message: &str) {
    abort(view, draft, Some(if message.is_empty() { cause.into() } else { format!("{message}; {cause}") }));
}

pub fn abort(view: &View, draft: &mut Draft, cause: Option<String>) {
    draft.clear_pause();
    draft.drop_runs();
    draft.news.abort_cause = cause;
    let status = &mut draft.status;
    (status.abort, status.promote_full) = (true, false);
    status.aborted_at.get_or_insert(view.time());
    status.current_step_index = status.current_step_index.map(|_| 0);
}

pub fn skip_to_end(view: &View, draft: &mut Draft) {
    draft.clear_pause();
    draft.drop_runs();
    let status = &mut draft.status;
    (status.abort, status.aborted_at) = (false, None);
    status.current_step_index = view.step_index(view.step_count());
}
