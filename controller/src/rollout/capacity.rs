//! Sizes the ReplicaSets, in an order that is safe between any two writes: Services, then shrinking, then growth.

use std::collections::BTreeMap;

use serde_json::json;
use serin_crds::names::{ANNOTATION_DESIRED_REPLICAS, ANNOTATION_SCALE_DOWN_DEADLINE};
use serin_crds::{CanaryStrategy, RolloutStatus, Time, hash};
use serin_scaling::drain::{GOAL, Goal};

use super::draft::Draft;
use super::pod_health::Verdict;
use super::revision::{annotation_operations, edit};
use super::sizing::{self, Group, Limits};
use super::view::{ReplicaSet, View, is, is_inconclusive};
use super::weight::{self, FULL_WEIGHT};
use super::{abort, blue_green, route_record, routed, services};
use crate::runtime::events::Event;
use crate::runtime::write::{Purpose, Write};
use crate::traffic::applied;

/// For which a version that has lost its traffic keeps its pods, with a router or blue-green.
pub const DEFAULT_DELAY_SECONDS: i32 = 30;

/// Where the pods will stand once this pass's writes are made.
#[derive(Default)]
pub struct Capacity {
    /// Every ReplicaSet has the pods that the current weight asks for, and the Services select them.
    pub at_target: bool,
    /// The new ReplicaSet alone can carry everything.
    pub new_is_full: bool,
    /// The header and mirror routes are those of the current step.
    pub routes_are_set: bool,
}

/// A ReplicaSet, and the size that this pass means to give it.
pub struct Resize<'a> {
    pub set: &'a ReplicaSet,
    pub size: i32,
}

pub fn reconcile(view: &View, draft: &mut Draft) -> Capacity {
    if view.replicas < 0 {
        return Capacity::default();
    }
    let is_aborted = view.is_aborted(&draft.status);
    let drives_routers = view.drives_routers() && !view.is_withdrawing && (is_aborted || is_recorded(view));
    if view.is_withdrawing || (is_aborted && !drives_routers) {
        let (key, references) = (&view.rollout.meta.key, &view.observed.family.references);
        let declared =
            view.declared_routing.as_ref().filter(|routing| !route_record::is_foreign(routing, key, references));
        if view.applied_routing.or(declared).is_some_and(|routing| routed::withdraw(view, routing, draft)) {
            return Capacity::default();
        }
    }
    // What is left of the other strategy.
    match view.spec.blue_green() {
        _ if view.identity.is_err() || view.is_withdrawing => {}
        Some(_) => draft.status.canary = Default::default(),
        None => draft.status.blue_green = Default::default(),
    }
    if view.applied_routing.is_none()
        && let Some(capacity) = blue_green::reconcile(view, draft)
    {
        return capacity;
    }
    if drives_routers {
        return routed::reconcile(view, draft);
    }
    if view.identity.is_ok() && !view.has_router() && !view.is_withdrawing {
        draft.status.canary.weights = None;
    }
    let sets = in_shrinking_order(view);
    let mut groups: Vec<_> = sets.iter().map(|set| group(view, set)).collect();
    let limits = limits(view);
    let status = &draft.status;
    let weight = if status.abort { 0 } else { weight::at_step(view.spec.steps(), status.current_step_index) };
    // Below the full weight, stable keeps a pod.
    let weight = if draft.pod_health.needs_control_pod() { weight.min(FULL_WEIGHT - 1) } else { weight };
    let targets = targets(view, &sets, weight, limits.most_pods > limits.replicas);
    let held = is_held(view, status) || matches!(&draft.pod_health, Verdict::Held(hold) if hold.stops_scaling);

    // Such traffic is divided by something that we cannot see or do not drive, so no pod can be spared.
    let routed = view.spec.canary().is_none_or(|canary| canary.traffic_routing.is_some())
        || view.spec.strategy.blue_green.is_some()
        || view.applied_routing.is_some();
    if routed {
        hold_routed(view, &sets, &mut groups);
        if is_aborted {
            for stable in groups.iter_mut().filter(|group| group.is_stable) {
                stable.size = limits.replicas;
            }
            abort::restore_services(view, draft);
        }
    } else if !held || (status.abort && view.stable.is_some()) {
        sizing::approach(&mut groups, &targets, limits);
    } else if sizing::is_outdated(&groups, limits) {
        let shares = held_shares(view, &sets).unwrap_or_else(|| sizing::proportions(&groups, limits.replicas));
        sizing::jump(&mut groups, &shares, limits);
    }

    let sizes = groups.iter().map(|group| i32::try_from(group.size).unwrap_or(i32::MAX));
    let mut resizes: Vec<_> = sets.iter().zip(sizes).map(|(set, size)| Resize { set, size }).collect();
    if !routed {
        services::reconcile(view, draft, &mut resizes);
    }
    write_sizes(view, draft, &mut resizes, if routed { i64::MAX } else { limits.most_pods });
    if routed {
        return Capacity::default();
    }

    let at_target = resizes.iter().zip(&targets).all(|(Resize { set, size }, target)| {
        let size_is_right = i64::from(*size) == *target;
        if is(set, view.new) {
            size_is_right && view.counted_as_available(set) == *size
        } else if is(set, view.stable) {
            size_is_right && set.pods == *size
        } else {
            set.available == 0
        }
    });
    let new_is_full = resizes
        .iter()
        .any(|one| is(one.set, view.new) && one.size.min(view.counted_as_available(one.set)) >= view.replicas);
    Capacity { at_target: at_target && !draft.news.services_lag, new_is_full, routes_are_set: true }
}

/// False if the record of the routes has to change, and that write was refused. No route may be written before it.
fn is_recorded(view: &View) -> bool {
    let is_refused = view.refusal(&view.rollout.meta.key, Purpose::Annotate).is_some();
    let has_record = view.rollout.annotations.get(applied::ANNOTATION).is_some();
    !is_refused || (has_record && view.applied_routing == view.declared_routing.as_ref())
}

/// Whether the update has to stay where it is.
pub fn is_held(view: &View, status: &RolloutStatus) -> bool {
    !view.can_advance() || view.spec.paused || is_inconclusive(status)
}

/// Superseded versions, the latest first; then the new one; then the stable one. Empty history is left out.
fn in_shrinking_order<'a>(view: &View<'a>) -> Vec<&'a ReplicaSet> {
    let mut sets: Vec<_> = view.others().filter(|set| !set.drained).collect();
    sets.sort_by_key(|set| std::cmp::Reverse(set.revision));
    sets.extend(view.new.filter(|new| !is(new, view.stable)));
    sets.extend(view.stable);
    sets
}

fn group(view: &View, set: &ReplicaSet) -> Group {
    Group {
        size: set.size.into(),
        available: set.available.into(),
        sized_for: set.desired_replicas.map(Into::into),
        is_stable: is(set, view.stable),
    }
}

fn limits(view: &View) -> Limits {
    let (surge, unavailable) = match view.spec.canary() {
        Some(canary) => canary.surge_and_unavailable(view.replicas),
        None => CanaryStrategy::default().surge_and_unavailable(view.replicas),
    };
    let replicas = i64::from(view.replicas);
    Limits { replicas, most_pods: replicas + i64::from(surge), fewest_available: replicas - i64::from(unavailable) }
}

/// Sizes by the last completed step, if the spec still has it. Shares taken from rounded sizes would drift.
fn held_shares(view: &View, sets: &[&ReplicaSet]) -> Option<Vec<i64>> {
    let steps = Some(view.spec.steps()).filter(|steps| hash::is_step_hash(&view.stored.current_step_hash, steps))?;
    let weight = weight::at_step(steps, Some(view.stored.current_step_index.unwrap_or(0).saturating_sub(1)));
    let shares = targets(view, sets, weight.clamp(0, FULL_WEIGHT), view.replicas == 1);
    (shares.iter().sum::<i64>() >= view.replicas.into()).then_some(shares)
}

/// Each ReplicaSet keeps its ratio to `replicas`, a canary enough pods for the weight last recorded, and all enough in sum.
fn hold_routed(view: &View, sets: &[&ReplicaSet], groups: &mut [Group]) {
    let replicas = i64::from(view.replicas);
    sizing::hold_ratios(groups, replicas);
    if let Some(weights) = view.stored.canary.weights.as_ref().filter(|weights| weights.canary.weight > 0) {
        let (weight, rest) = (i64::from(weights.canary.weight), i64::from(weights.stable.weight.max(0)));
        for (set, group) in sets.iter().zip(groups.iter_mut()).filter(|(set, _)| !is(set, view.stable)) {
            if *set.hash == weights.canary.pod_template_hash && set.desired_replicas != Some(view.replicas) {
                // A higher weight may still be draining from the pods that it has.
                let size = i64::from(set.size);
                let kept = size.min(size * replicas / group.sized_for.unwrap_or(1).max(1));
                group.size = kept.max((replicas * weight + weight + rest - 1) / (weight + rest));
            }
        }
    }
    let shortfall = (replicas - sizing::total(groups)).max(0);
    groups.last_mut().into_iter().for_each(|stable| stable.size += shortfall);
}

fn targets(view: &View, sets: &[&ReplicaSet], weight: i32, may_surge: bool) -> Vec<i64> {
    let has_two_sides = view.stable.is_some_and(|stable| !is(stable, view.new));
    let split = weight::split(view.replicas, if has_two_sides { weight } else { FULL_WEIGHT }, may_surge);
    let target = |set: &&ReplicaSet| match (is(set, view.new), is(set, view.stable)) {
        (true, _) => split.canary,
        (false, true) => split.stable,
        (false, false) => 0,
    };
    sets.iter().map(target).map(i64::from).collect()
}

/// Leaves in `resizes` the sizes that are really written: growth never counts on a shrink that was refused.
fn write_sizes(view: &View, draft: &mut Draft, resizes: &mut [Resize], most_pods: i64) {
    // Without a router there is no delay. With an invalid spec, there may be one that we cannot see.
    let deadline =
        |resize: &Resize| resize.set.scale_down_deadline.filter(|_| view.identity.is_err() && resize.size > 0);
    for resize in resizes.iter_mut().filter(|resize| resize.size < resize.set.size) {
        write_size(view, draft, resize, deadline(resize));
    }
    let mut pods: i64 = resizes.iter().map(|resize| i64::from(resize.size.min(resize.set.size))).sum();
    for resize in resizes.iter_mut().rev().filter(|resize| resize.size >= resize.set.size) {
        let current = resize.set.size;
        // Its counts still include pods that are being removed. After growing, those would pass for available.
        if resize.set.available > current {
            resize.size = current;
            continue;
        }
        let room = i32::try_from((most_pods - pods).max(0)).unwrap_or(i32::MAX);
        resize.size = resize.size.min(current.saturating_add(room));
        write_size(view, draft, resize, deadline(resize));
        pods += i64::from(resize.size - current);
    }
}

pub fn write_size(view: &View, draft: &mut Draft, resize: &mut Resize, deadline: Option<Time>) {
    let Resize { set, size } = *resize;
    let replicas_changed = set.desired_replicas != Some(view.replicas);
    // Pods that drain keep their place in the spec until they are released.
    let stored = set.size + set.leaving;
    let replicas = if set.drains && view.observed.family.autoscaling.drains { size.max(stored) } else { size };
    let is_as_wanted = size == set.size && replicas == stored && deadline == set.scale_down_deadline;
    if is_as_wanted && (size == 0 || !replicas_changed) {
        return;
    }
    let has_goal = set.drains || set.leaving > 0;
    let write = if size != set.size && deadline == set.scale_down_deadline && !has_goal {
        let annotations = BTreeMap::from([(ANNOTATION_DESIRED_REPLICAS, view.replicas.to_string())]);
        let mut operations = annotation_operations(set, annotations);
        operations.push(json!({"op": "add", "path": "/spec/replicas", "value": size}));
        edit(set, Purpose::Scale, operations)
    } else {
        // Annotations make no new generation, and may have changed and changed back before a late write arrives.
        let mut annotations =
            json!({ANNOTATION_DESIRED_REPLICAS: view.replicas.to_string(), ANNOTATION_SCALE_DOWN_DEADLINE: deadline});
        if has_goal {
            annotations[GOAL] = Goal::text(size, replicas).into();
        }
        let patch = json!({"metadata": {"annotations": annotations}, "spec": {"replicas": replicas}});
        Write::merge(&set.meta, Purpose::Scale, patch)
    };
    let event = (size != set.size).then(|| {
        let (direction, name) = (if size > set.size { "up" } else { "down" }, set.name());
        let message =
            format!("Scaled {direction} ReplicaSet {name} (revision {}) from {} to {size}", set.revision, set.size);
        Event::normal("ScalingReplicaSet", message)
    });
    if draft.write(write.with_events(event)) {
        draft.news.resized_for_replicas |= replicas_changed;
    } else {
        resize.size = set.size;
    }
}
