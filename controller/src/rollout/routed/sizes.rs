//! Grows each ReplicaSet at once, and shrinks it only when its traffic has drained and its delay has passed.

use serin_crds::Time;

use super::aim::Aim;
use super::ground::Ground;
use super::scale::ratio_up;
use super::selectors::Selections;
use super::weights::Outcome;
use crate::rollout::capacity::{Capacity, DEFAULT_DELAY_SECONDS, Resize, write_size};
use crate::rollout::draft::Draft;
use crate::rollout::view::{ReplicaSet, is, is_promoted};
use crate::runtime::clock::seconds_after;

/// Where the pods will stand once this pass's writes are made.
pub struct Sizes {
    /// The canary has the pods that the step asks for; outside an update, stable has.
    pub pods_are_ready: bool,
    /// So, and neither it nor stable has any more.
    pub at_target: bool,
    pub new_is_full: bool,
    /// No ReplicaSet has pods to lose.
    pub is_tidy: bool,
}

pub fn first(ground: &Ground, draft: &mut Draft) -> Capacity {
    let size = if ground.main.available > ground.main.size { ground.main.size } else { ground.scale.replicas };
    write_size(ground.view, draft, &mut Resize { set: ground.main, size }, None);
    Capacity::default()
}

/// Gives stable all its pods. The other versions keep theirs, in proportion to `spec.replicas`.
pub fn restore_stable(ground: &Ground, draft: &mut Draft) {
    let Ground { view, scale, main, .. } = *ground;
    for set in view.replica_sets().filter(|set| set.size > 0 || is(set, Some(main))) {
        let sized_for = set.desired_replicas.filter(|replicas| *replicas > 0);
        let proportional = sized_for.map_or(set.size, |sized_for| ratio_up(set.size, scale.replicas, sized_for));
        let (desired, deadline) =
            if is(set, Some(main)) { (scale.replicas, None) } else { (proportional, set.scale_down_deadline) };
        let size = if desired > set.size { grown(set, desired, ground) } else { desired };
        write_size(view, draft, &mut Resize { set, size }, deadline.filter(|_| size > 0));
    }
}

pub fn follow(ground: &Ground, aim: &Aim, routes: &Outcome, selections: &Selections, draft: &mut Draft) -> Sizes {
    let Ground { view, scale, main, candidate, .. } = *ground;
    let mut sets: Vec<_> =
        view.replica_sets().filter(|set| !set.drained || is(set, Some(main)) || is(set, candidate)).collect();
    // Stable grows first, and of the old versions the latest are those that may wait.
    sets.sort_by_key(|set| (!is(set, Some(main)), std::cmp::Reverse(set.revision)));
    let mut places_to_wait = ground.canary.scale_down_delay_revision_limit.unwrap_or(i32::MAX);
    let tried = candidate.unwrap_or(main);
    let mut sizes = Sizes { pods_are_ready: false, at_target: true, new_is_full: false, is_tidy: true };
    for set in sets {
        let load = load_on(set, ground, routes, selections);
        let has_role = is(set, Some(main)) || is(set, candidate);
        let held_size = if is(set, Some(main)) { draft.pod_health.get_min_stable_size(set, scale.replicas) } else { 0 };
        let wanted = wanted_size(set, load, ground, aim).max(held_size);
        let deadline = (!has_role && (wanted == 0 || set.scale_down_deadline.is_some()) && set.size > 0)
            .then(|| deadline(set, ground, draft, &mut places_to_wait))
            .flatten();
        let is_due = deadline.is_none_or(|deadline| deadline.0 <= view.now);
        let has_drained = routes.is_settled && !selections.left.iter().any(|hash| **hash == *set.hash);
        let size = if wanted > set.size {
            grown(set, wanted, ground)
        } else if is_due && may_shrink(set, load, has_drained, ground) {
            wanted
        } else {
            // Fewer replicas move no traffic, so there is nothing to wait for.
            let sized_for = set.desired_replicas.filter(|before| *before > 0);
            sized_for.map_or(set.size, |before| ratio_up(set.size, scale.replicas, before)).clamp(wanted, set.size)
        };
        let mut resize = Resize { set, size };
        write_size(view, draft, &mut resize, deadline.filter(|_| size > 0));
        deadline.filter(|_| !is_due).into_iter().for_each(|deadline| draft.wake_at(deadline.0));
        draft.news.has_drained |= resize.size < set.size && !has_role && is_promoted(&draft.status);

        sizes.is_tidy &= resize.size <= wanted;
        if is(set, Some(tried)) {
            let target = if candidate.is_some() { aim.canary_pods } else { scale.replicas };
            sizes.pods_are_ready = resize.size.min(ground.serving(set)) >= target;
            sizes.at_target &= sizes.pods_are_ready && resize.size == target;
            sizes.new_is_full = is(set, view.new) && resize.size.min(ground.serving(set)) >= scale.replicas;
        } else if has_role {
            sizes.at_target &= resize.size == wanted && set.size >= wanted;
        }
    }
    sizes
}

fn may_shrink(set: &ReplicaSet, load: Option<i32>, has_drained: bool, ground: &Ground) -> bool {
    let is_aborted = ground.candidate.is_none() && is(set, ground.view.new) && !is(set, Some(ground.main));
    // The delay begins only when it has lost its traffic.
    let awaits_its_delay = is_aborted && load.is_some() && abort_delay(ground) > 0;
    let is_held = ground.is_held && is(set, ground.candidate);
    !awaits_its_delay && !is_held && (has_drained || (ground.serving(set) == 0 && load.is_none()))
}

/// The most weight that leads to it, or `None` if nothing does.
fn load_on(set: &ReplicaSet, ground: &Ground, routes: &Outcome, selections: &Selections) -> Option<i32> {
    let forks = ground.forks.iter().zip(&routes.loads).zip(&selections.hashes);
    let in_fork = forks.filter_map(|((fork, load), hashes)| {
        let leads = |hashes: &[String], without_outlets: Option<&ReplicaSet>| {
            hashes.iter().any(|hash| **hash == *set.hash) || (hashes.is_empty() && is(set, without_outlets))
        };
        let is_lingering = is(set, lingering(ground))
            && fork
                .outlets
                .canary
                .iter()
                .zip(&hashes.canary)
                .all(|(outlet, hash)| outlet.is_subset() || **hash != *set.hash);
        let is_spare = load.canary == 0 && (fork.is_ping_pong || hashes.canary.is_empty() || is_lingering);
        let canary = (leads(&hashes.canary, ground.view.new) && !is_spare).then_some(load.canary);
        let stable = leads(&hashes.stable, Some(ground.main)).then_some(load.stable);
        canary.into_iter().chain(stable).reduce(i32::saturating_add)
    });
    in_fork.max()
}

fn wanted_size(set: &ReplicaSet, load: Option<i32>, ground: &Ground, aim: &Aim) -> i32 {
    let scale = ground.scale;
    let for_load = scale.pods(load.unwrap_or(0));
    // Whatever selects a version finds a pod there, even with no weight.
    let while_selected = load.map_or(0, |_| set.size.min(scale.replicas).min(1));
    if is(set, Some(ground.main)) {
        let shrinks = ground.canary.dynamic_stable_scale
            && !aim.is_scaled_by_hand
            && ground.candidate.is_some_and(|it| ground.serving(it) > 0)
            && ground.forks.iter().all(|fork| ground.all_select(&fork.outlets.canary, ground.candidate));
        let weight = if shrinks { aim.weight.unwrap_or(scale.total) } else { 0 };
        scale.at_least_fewest(scale.pods(scale.total - weight).max(for_load))
    } else if is(set, ground.candidate) && aim.is_scaled_by_hand {
        aim.canary_pods
    } else if is(set, ground.candidate) {
        aim.canary_pods.max(for_load).max(while_selected)
    } else {
        for_load.max(while_selected)
    }
}

fn grown(set: &ReplicaSet, wanted: i32, ground: &Ground) -> i32 {
    // Its counts still include pods that are being removed. After growing, those would pass for available.
    if set.available > set.size {
        return set.size;
    }
    if !ground.options.limits_surge || !is(set, ground.candidate) {
        return wanted;
    }
    let (surge, _) = ground.canary.surge_and_unavailable(ground.scale.replicas);
    set.available.saturating_add(surge.max(1)).clamp(set.size, wanted)
}

fn abort_delay(ground: &Ground) -> i32 {
    let default = if ground.canary.dynamic_stable_scale { 0 } else { DEFAULT_DELAY_SECONDS };
    ground.canary.abort_scale_down_delay_seconds.unwrap_or(default)
}

/// An aborted canary whose delay has not ended.
pub fn lingering<'a>(ground: &Ground<'a>) -> Option<&'a ReplicaSet> {
    let aborted =
        ground.view.new.filter(|new| ground.candidate.is_none() && !is(new, Some(ground.main)) && new.size > 0);
    aborted
        .filter(|set| set.scale_down_deadline.map_or(abort_delay(ground) > 0, |deadline| ground.view.now < deadline.0))
}

/// Until when a version that has lost its traffic keeps its pods, so that going back to it is quick.
fn deadline(set: &ReplicaSet, ground: &Ground, draft: &Draft, places_to_wait: &mut i32) -> Option<Time> {
    let is_aborted = is(set, ground.view.new);
    let seconds = match is_promoted(&draft.status) && !ground.canary.dynamic_stable_scale {
        _ if is_aborted => abort_delay(ground),
        true => ground.canary.scale_down_delay_seconds.unwrap_or(DEFAULT_DELAY_SECONDS),
        false => 0,
    };
    let new_deadline = (seconds > 0).then(|| Time::new(seconds_after(ground.view.now, seconds.into())));
    let deadline = set.scale_down_deadline.or(new_deadline)?;
    *places_to_wait = places_to_wait.saturating_sub((!is_aborted).into());
    (is_aborted || *places_to_wait >= 0).then_some(deadline)
}
