//! The active and stable versions have every pod. One that has lost its part keeps them for a delay, which is also the
//! time that proxies get to learn of the switch.

use serin_crds::Time;

use super::Stage;
use super::gates::is_fast_rollback;
use crate::rollout::capacity::{DEFAULT_DELAY_SECONDS, Resize, write_size};
use crate::rollout::draft::Draft;
use crate::rollout::view::{ReplicaSet, is};
use crate::runtime::clock::seconds_after;

/// Comes after the Services have been pointed at their versions.
pub(super) fn follow(stage: &Stage, has_passed: bool, draft: &mut Draft) {
    let Stage { view, strategy, .. } = *stage;
    let selectors = draft.status.blue_green.clone();
    let is_in_use =
        |set: &&ReplicaSet| !set.drained || is(set, view.new) || is(set, view.stable) || is(set, stage.active);
    let mut sets: Vec<_> = view.replica_sets().filter(is_in_use).collect();
    // Of the old versions, the latest are those that may wait.
    sets.sort_by_key(|set| std::cmp::Reverse(set.revision));
    let mut places_to_wait = strategy.scale_down_delay_revision_limit.unwrap_or(i32::MAX);
    let keeps_its_deadline = is_fast_rollback(view, &draft.status) || !view.can_advance();

    for set in sets {
        let is_first = is(set, view.new) && draft.status.stable_rs.is_empty();
        let is_active = *set.hash == selectors.active_selector;
        let (size, deadline) = if is(set, stage.candidate) {
            let size = match view.can_advance() {
                _ if has_passed || is_active => view.replicas,
                true => stage.preview_size(),
                false => kept_size(stage, set),
            };
            (size, set.scale_down_deadline.filter(|_| keeps_its_deadline))
        } else if is(set, view.stable) || is_first || is_active {
            (view.replicas, None)
        } else if is(set, view.new) {
            let seconds = strategy.abort_scale_down_delay_seconds.unwrap_or(DEFAULT_DELAY_SECONDS);
            let may_go = set.scale_down_deadline.is_some() || view.stable.is_some_and(|stable| stage.is_full(stable));
            if seconds > 0 && may_go { after_delay(stage, set, seconds, draft) } else { (kept_size(stage, set), None) }
        } else if *set.hash == selectors.preview_selector
            || (stage.selected.is_none() && selectors.active_selector.is_empty() && set.available > 0)
        {
            // A Service that we have not adopted yet may rest on any pod that works.
            (kept_size(stage, set), set.scale_down_deadline)
        } else {
            places_to_wait = places_to_wait.saturating_sub((set.size > 0).into());
            let seconds = strategy.scale_down_delay_seconds.unwrap_or(DEFAULT_DELAY_SECONDS);
            if places_to_wait >= 0 { after_delay(stage, set, seconds, draft) } else { (0, None) }
        };
        // Its counts still include pods that are being removed. After growing, those would pass for available.
        let size = if set.available > set.size { size.min(set.size) } else { size };
        let mut resize = Resize { set, size };
        write_size(view, draft, &mut resize, deadline.filter(|_| size > 0));
        draft.news.has_drained |= resize.size == 0 && set.size > 0 && !is(set, view.new);
    }
}

/// One that has every pod follows `replicas`, so that going back to it stays quick.
fn kept_size(stage: &Stage, set: &ReplicaSet) -> i32 {
    if set.size > 0 && set.desired_replicas == Some(set.size) { stage.view.replicas } else { set.size }
}

fn after_delay(stage: &Stage, set: &ReplicaSet, seconds: i32, draft: &mut Draft) -> (i32, Option<Time>) {
    let now = stage.view.now;
    let deadline = set.scale_down_deadline.unwrap_or(Time::new(seconds_after(now, seconds.into())));
    if set.size == 0 || deadline.0 <= now {
        return (0, None);
    }
    draft.wake_at(deadline.0);
    (kept_size(stage, set), Some(deadline))
}
