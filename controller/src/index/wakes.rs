//! Whom a change wakes, and how urgently.

use std::collections::BTreeSet;
use std::sync::Arc;

use serin_crds::AnalysisPhase;
use serin_crds::names::CONDITION_AWAITING_ANALYSIS;

use super::family::orphanage;
use super::object::{Model, Object, Owner};
use super::references::list_watched_kinds;
use super::{
    ExperimentModel, JobModel, ReplicaSetModel, RolloutModel, RouteModel, RunModel, RunState, ServiceModel, State,
    TemplateModel, WorkloadModel,
};
use crate::runtime::budget::Priority;
use crate::runtime::dispatch::Dispatcher;
use crate::runtime::object::{Kind, ObjectRef};
use crate::{conditions, traffic};

/// An object before or after a change; `None` when it did not exist.
pub(super) type Side<'a, M> = Option<&'a Object<M>>;

pub(super) trait Wakes: Model {
    fn wake(state: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>);

    /// The optional kinds that have to be watched for it.
    fn needed_kinds(&self, _key: &ObjectRef) -> BTreeSet<Kind> {
        BTreeSet::new()
    }
}

impl Wakes for RolloutModel {
    fn needed_kinds(&self, key: &ObjectRef) -> BTreeSet<Kind> {
        list_watched_kinds(key, self)
    }

    fn wake(state: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>) {
        let Some(key) = new.or(old).map(|rollout| &rollout.meta.key) else { return };
        super::scaling::rollout_changed(state, dispatcher, old, new);
        if let Some(notifier) = state.notifier.upgrade() {
            notifier.rollout_changed(old, new.and(state.rollouts.get(key)));
        }
        let both = old.zip(new);
        let same_inputs = both.is_some_and(|(old, new)| {
            old.meta.uid == new.meta.uid
                && (&old.desired, &old.labels, &old.annotations) == (&new.desired, &new.labels, &new.annotations)
                && old.applied_routing == new.applied_routing
        });
        if !same_inputs {
            state.dependencies.forget(key);
        }
        match (old, new) {
            (_, None) => drop((state.read_live.remove(key), state.sightings.remove(key), state.newcomers.remove(key))),
            (None, Some(new)) if new.named_children().next().is_some() => drop(state.newcomers.insert(key.clone())),
            _ => {}
        }
        // A Rollout that has only moved to another replica's shard is not admitted any more.
        match old.filter(|old| new.is_none() && state.coverage.admits(key) && old.may_have_canary_traffic()) {
            Some(old) => state.deleted_rollouts.insert(key.clone(), Arc::new(old.clone())),
            None => state.deleted_rollouts.remove(key),
        };
        state.track_update(key, old.is_none(), new.map(|new| &new.model));
        // An Experiment keeps its pods for as long as they get traffic.
        if old.is_some_and(|old| old.routed_experiment_services().next().is_some() || old.has_unchecked_routes()) {
            state
                .experiments
                .children_by_name(key)
                .for_each(|it| dispatcher.wake(it.meta.key.clone(), Priority::Normal));
        }
        dispatcher.wake(key.clone(), urgent_if(both.is_some_and(|(old, new)| new.carries_order(old))));
    }
}

impl Wakes for ReplicaSetModel {
    fn wake(state: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>) {
        // A pod that has lost readiness has to be listed before it recovers.
        if let Some((old, new)) = old.zip(new)
            && let Some(owner) = &new.meta.owner
            && state.track_pod_loss(&owner.key, old, new)
        {
            dispatcher.wake(owner.key.clone(), Priority::Urgent);
        }
        for owner in owners(old, new) {
            // An abort is not over until the bad pods are gone.
            let is_aborting =
                state.rollouts.get(&owner.key).map(|it| it.status.abort && it.status.updated_replicas > 0);
            // Once a Rollout that is gone has lost its last ReplicaSet, its Services are released.
            let has_left_marks = || {
                new.is_none_or(|new| new.meta.owner.is_none())
                    && (!state.managed.from(&owner.key).is_empty() || state.deleted_rollouts.contains_key(&owner.key))
            };
            if is_aborting.is_some() || state.experiments.get(&owner.key).is_some() || has_left_marks() {
                dispatcher.wake(owner.key.clone(), urgent_if(is_aborting == Some(true)));
            }
        }
        let Some(key) = new.or(old).map(|set| &set.meta.key) else { return };
        // A version that loses all its pods may be one that is aborted.
        let priority = urgent_if(new.is_some_and(|set| set.size == 0));
        super::scaling::wake_pool(state, dispatcher, key.neighbour(Kind::WorkerReplicaSet, key.name()), priority);
        let [was, is] = [old, new].map(|side| side.and_then(|set| set.orphan.as_ref()).map(|_| orphanage(key)));
        state.orphans.relink(key, was.as_slice(), is.as_slice());
        // A Rollout of another name finds it in its next pass.
        if let Some((name, _)) = key.name().rsplit_once('-').filter(|_| is.is_some()) {
            dispatcher.wake(key.neighbour(Kind::Rollout, name), Priority::Normal);
        }
    }
}

impl Wakes for ExperimentModel {
    fn wake(state: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>) {
        let Some(experiment) = new.or(old) else { return };
        state.dependencies.forget(&experiment.meta.key);
        if new.is_none() {
            state.read_live.remove(&experiment.meta.key);
        }
        dispatcher.wake(experiment.meta.key.clone(), Priority::Normal);
        for owner in owners(old, new) {
            // As with a run.
            let is_named = state
                .rollouts
                .get(&owner.key)
                .is_some_and(|it| it.status.canary.current_experiment == experiment.name());
            if new.is_none() && is_named {
                state.read_live.insert(owner.key.clone(), None);
            }
            let has_failed = matches!(experiment.status.phase, AnalysisPhase::Failed | AnalysisPhase::Error);
            dispatcher.wake(owner.key.clone(), urgent_if(is_named && has_failed));
        }
    }
}

impl Wakes for JobModel {
    fn wake(_: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>) {
        owners(old, new).for_each(|run| dispatcher.wake(run.key.clone(), Priority::Normal));
    }
}

impl Wakes for RunModel {
    fn needed_kinds(&self, _: &ObjectRef) -> BTreeSet<Kind> {
        self.metrics.iter().filter(|metric| metric.provider == Kind::Job.name()).map(|_| Kind::Job).collect()
    }

    fn wake(state: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>) {
        let Some(run) = new.or(old) else { return };
        // A run that status names may only have been relabelled ahead of its Rollout.
        if new.is_none()
            && let Some(owner) = run.meta.owner.as_ref().and_then(|owner| state.rollouts.get(&owner.key))
            && owner.status.current_runs().any(|name| name == run.name())
        {
            state.read_live.insert(owner.meta.key.clone(), None);
        }
        let at_rest = run.state == RunState::Finished { expires_at: None };
        if !at_rest || old.is_some_and(|old| old.state != run.state) {
            dispatcher.wake(run.meta.key.clone(), Priority::Normal);
        }
        let is_awaited = owners(old, new)
            .filter_map(|owner| state.rollouts.get(&owner.key))
            .any(|rollout| conditions::holds(&rollout.status, CONDITION_AWAITING_ANALYSIS));
        let is_unchanged =
            old.zip(new).is_some_and(|(old, new)| old.summary == new.summary && old.meta.owner == new.meta.owner);
        if is_unchanged && !is_awaited {
            return;
        }
        let just_failed = old.is_some_and(|old| !old.summary.phase.is_final())
            && matches!(run.summary.phase, AnalysisPhase::Failed | AnalysisPhase::Error);
        owners(old, new).for_each(|owner| dispatcher.wake(owner.key.clone(), urgent_if(just_failed)));
    }
}

impl Wakes for ServiceModel {
    fn wake(state: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>) {
        note_managers(state, dispatcher, [old, new], |service| {
            service.managed_by.iter().map(|it| it.to_string()).collect()
        });
        let job_sets = new.or(old).into_iter().flat_map(|changed| state.job_sets.users.from(&changed.meta.key));
        job_sets.for_each(|set| dispatcher.wake(set.clone(), Priority::Normal));
        new.or(old).into_iter().for_each(|changed| wake_dependents(state, dispatcher, &changed.meta.key));
    }
}

impl Wakes for WorkloadModel {
    fn wake(state: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>) {
        new.or(old).into_iter().for_each(|changed| wake_dependents(state, dispatcher, &changed.meta.key));
    }
}

impl Wakes for TemplateModel {
    fn wake(state: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>) {
        new.or(old).into_iter().for_each(|changed| wake_dependents(state, dispatcher, &changed.meta.key));
    }
}

impl Wakes for RouteModel {
    fn wake(state: &mut State, dispatcher: &Dispatcher, old: Side<Self>, new: Side<Self>) {
        note_managers(state, dispatcher, [old, new], traffic::managers);
        let Some(key) = new.or(old).map(|route| &route.meta.key) else { return };
        state.referenced.routes.update_namespace_index(key, new.is_some());
        wake_dependents(state, dispatcher, key);
        if old.map(|old| &old.labels) != new.map(|new| &new.labels) {
            // Selectors depend on the whole namespace.
            wake_dependents(state, dispatcher, &key.neighbour(key.kind, ""));
        }
    }
}

/// `sides` are the old and the new.
fn note_managers<M>(
    state: &mut State,
    dispatcher: &Dispatcher,
    sides: [Side<M>; 2],
    names: impl Fn(&Object<M>) -> Vec<String>,
) {
    let Some(key) = sides.iter().flatten().next().map(|object| &object.meta.key) else { return };
    let rollouts =
        |side: Side<M>| side.into_iter().flat_map(&names).map(|name| key.neighbour(Kind::Rollout, &name)).collect();
    let [old, new]: [Vec<_>; 2] = sides.map(rollouts);
    state.managed.relink(key, &old, &new);
    new.into_iter().for_each(|manager| dispatcher.wake(manager, Priority::Normal));
}

pub(super) fn wake_dependents(state: &mut State, dispatcher: &Dispatcher, changed: &ObjectRef) {
    for rollout in state.dependencies.invalidate(changed) {
        dispatcher.wake(rollout, Priority::Normal);
    }
}

pub(super) fn owners<'a, M>(old: Side<'a, M>, new: Side<'a, M>) -> impl Iterator<Item = &'a Owner> {
    [old, new].into_iter().flatten().filter_map(|child| child.meta.owner.as_ref())
}

fn urgent_if(urgent: bool) -> Priority {
    if urgent { Priority::Urgent } else { Priority::Normal }
}
