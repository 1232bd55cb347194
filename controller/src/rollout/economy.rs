//! Puts off a status write that would only update counts. It is the costliest write there is, and each pod that
//! starts or stops would cause one.

use serin_crds::RolloutStatus;
use serin_crds::names::{CONDITION_AVAILABLE, CONDITION_PROGRESSING, PHASE_PROGRESSING, STATUS_TRUE};

use super::draft::Draft;
use super::view::View;
use crate::conditions;
use crate::runtime::clock::seconds_after;
use crate::runtime::write::Purpose;

const SHORTEST_DELAY_SECONDS: i64 = 2;
const LONGEST_DELAY_SECONDS: i64 = 30;
/// The delay grows by a second for this many keys in the queue: that is when the API server is the limit.
const BACKLOG_PER_SECOND: usize = 4;
/// What one Rollout makes by itself: a pass that runs, and one that waits. Then there is nothing to save for.
const LONE_BACKLOG: usize = 2;

pub fn defer_counts(view: &View, draft: &mut Draft) {
    if view.observed.backlog <= LONE_BACKLOG {
        return;
    }
    let pods_are_moving =
        draft.has_write(Purpose::Scale) || view.replica_sets().any(|set| [set.pods, set.available] != [set.size; 2]);
    // A progress mark is tied to the condition's time, so it and status are stored together.
    let is_minor = draft.events.is_empty() && !draft.has_write(Purpose::Annotate);
    if !pods_are_moving || !is_minor || draft.status == *view.stored || essence(&draft.status) != essence(view.stored) {
        return;
    }
    let Some(last_write) = view.stored.conditions.iter().map(|condition| condition.last_update_time).max() else {
        return;
    };
    let extra = i64::try_from(view.observed.backlog / BACKLOG_PER_SECOND).unwrap_or(i64::MAX);
    let due = seconds_after(last_write.0, SHORTEST_DELAY_SECONDS.saturating_add(extra).min(LONGEST_DELAY_SECONDS));
    if last_write.0 <= view.now && view.now < due {
        draft.status = view.stored.clone();
        draft.wake_at(due);
    }
}

/// Status without its counts, and what follows from them alone.
fn essence(status: &RolloutStatus) -> RolloutStatus {
    let mut essence = RolloutStatus {
        replicas: 0,
        updated_replicas: 0,
        ready_replicas: 0,
        available_replicas: 0,
        hpa_replicas: 0,
        ..status.clone()
    };
    if status.phase == PHASE_PROGRESSING {
        essence.message.clear();
    }
    conditions::remove(&mut essence, CONDITION_AVAILABLE);
    essence.conditions.retain(|one| one.type_ != CONDITION_PROGRESSING || one.status != STATUS_TRUE);
    essence
}
