//! An object and everything that its pass looks at, from one instant of the index.

use std::sync::Arc;
use std::time::Duration;

use super::{
    Autoscaling, Experiment, Index, Object, PodLosses, References, ReplicaSetModel, RolloutModel, Route, RunModel,
    ServiceModel, Sighting, State,
};
use crate::runtime::object::{Kind, ObjectRef};

#[derive(Clone, Debug)]
pub struct Family {
    /// With the template that its `workloadRef` leads to.
    pub rollout: Arc<Object<RolloutModel>>,
    /// Oldest first, as are the runs and Experiments.
    pub replica_sets: Vec<Arc<Object<ReplicaSetModel>>>,
    pub runs: Vec<Arc<Object<RunModel>>>,
    pub experiments: Vec<Arc<Experiment>>,
    /// The ReplicaSets in its namespace that nothing controls, and those of a deleted Rollout of the same name.
    pub orphans: Vec<Arc<Object<ReplicaSetModel>>>,
    pub references: Arc<References>,
    pub managed: Managed,
    pub sighting: Option<Sighting>,
    pub pod_losses: PodLosses,
    pub autoscaling: Autoscaling,
    /// The uptime as of which none of it can be stale.
    pub read_live: Option<Duration>,
}

/// The objects that say that a Rollout manages them, whether or not it still names them, or exists.
#[derive(Clone, Debug, Default)]
pub struct Managed {
    pub routes: Vec<Arc<Route>>,
    pub services: Vec<Arc<Object<ServiceModel>>>,
}

#[derive(Clone, Debug)]
pub struct ExperimentFamily {
    pub experiment: Arc<Experiment>,
    pub replica_sets: Vec<Arc<Object<ReplicaSetModel>>>,
    pub runs: Vec<Arc<Object<RunModel>>>,
    pub references: Arc<References>,
    /// The Services to which its Rollout's router may still send traffic.
    pub routed_services: Vec<String>,
    /// The uptime as of which the Experiment cannot be stale.
    pub read_live: Option<Duration>,
}

impl Family {
    /// Of a Rollout that has no children, and whose names lead nowhere.
    pub fn alone(rollout: Arc<Object<RolloutModel>>) -> Self {
        Self {
            rollout,
            replica_sets: Vec::new(),
            runs: Vec::new(),
            experiments: Vec::new(),
            orphans: Vec::new(),
            references: Arc::default(),
            managed: Managed::default(),
            sighting: None,
            pod_losses: PodLosses::default(),
            autoscaling: Autoscaling::default(),
            read_live: None,
        }
    }
}

/// Under which the orphans beside an object are linked.
pub(super) fn orphanage(neighbour: &ObjectRef) -> ObjectRef {
    neighbour.neighbour(Kind::ReplicaSet, "")
}

impl State {
    fn read_live(&self, key: &ObjectRef) -> Option<Duration> {
        self.read_live.get(key).copied().unwrap_or(Some(self.first_listed))
    }

    fn has_child(&self, rollout: &ObjectRef, (kind, name): (Kind, &str)) -> bool {
        let key = rollout.neighbour(kind, name);
        self.runs.get(&key).is_some() || self.experiments.get(&key).is_some()
    }

    fn managed_by(&self, rollout: &ObjectRef) -> Managed {
        let (keys, stores) = (self.managed.from(rollout), &self.referenced);
        Managed {
            routes: keys.iter().filter_map(|key| stores.routes.get(key)).cloned().collect(),
            services: keys.iter().filter_map(|key| stores.services.get(key)).cloned().collect(),
        }
    }
}

impl Index {
    pub fn family(&self, key: &ObjectRef) -> Option<Family> {
        let mut family = {
            let state = &mut *self.state.lock();
            let rollout = state.rollouts.get(key)?.clone();
            // It may have been relabelled, and then only a live read finds its runs.
            if state.newcomers.remove(key) && !rollout.named_children().all(|child| state.has_child(key, child)) {
                state.read_live.insert(key.clone(), None);
            }
            let orphans = state.orphans.from(&orphanage(key)).iter().filter_map(|key| state.replica_sets.get(key));
            let bereft = state.replica_sets.children_by_name(key).filter(|set| !set.meta.is_child_of(&rollout.meta));
            Family {
                orphans: orphans.chain(bereft).cloned().collect(),
                replica_sets: state.replica_sets.children_of(&rollout.meta),
                runs: state.runs.children_of(&rollout.meta),
                experiments: state.experiments.children_of(&rollout.meta),
                references: state
                    .dependencies
                    .of(key, || References::resolve(key, &rollout, &state.referenced).within(&self.scope)),
                managed: state.managed_by(key),
                autoscaling: state.autoscaling(key, &self.scope),
                sighting: state.sightings.get(key).copied(),
                pod_losses: state.pod_losses.get(key).copied().unwrap_or_default(),
                read_live: state.read_live(key),
                rollout,
            }
        };
        if let Some(desired) = family.references.complete(&family.rollout.desired) {
            Arc::make_mut(&mut family.rollout).model.desired = desired;
        }
        Some(family)
    }

    pub fn experiment_family(&self, key: &ObjectRef) -> Option<ExperimentFamily> {
        let state = &mut *self.state.lock();
        let experiment = state.experiments.get(key)?.clone();
        let rollout = experiment.meta.owner.as_ref().and_then(|owner| state.rollouts.get(&owner.key));
        let routed_services = match rollout {
            Some(rollout) if rollout.has_unchecked_routes() => experiment.service_names().collect(),
            _ => rollout.iter().flat_map(|it| it.routed_experiment_services()).map(Into::into).collect(),
        };
        Some(ExperimentFamily {
            routed_services,
            replica_sets: state.replica_sets.children_of(&experiment.meta),
            runs: state.runs.children_of(&experiment.meta),
            references: state
                .dependencies
                .of(key, || References::of_experiment(&experiment, &state.referenced).within(&self.scope)),
            read_live: state.read_live(key),
            experiment,
        })
    }

    /// A Rollout that was deleted in mid-update, with its routes, once it controls no ReplicaSet.
    pub fn get_deleted_family(&self, key: &ObjectRef) -> Option<Family> {
        let state = self.state.lock();
        let rollout = state.deleted_rollouts.get(key)?.clone();
        if state.replica_sets.children_by_name(key).next().is_some() {
            return None;
        }
        let references = Arc::new(References::resolve(key, &rollout, &state.referenced));
        Some(Family { references, ..Family::alone(rollout) })
    }

    pub fn forget_deleted_rollout(&self, key: &ObjectRef) {
        self.state.lock().deleted_rollouts.remove(key);
    }

    /// What a Rollout that is not in the index has left its mark on. While it has ReplicaSets, it is most likely another
    /// instance's, and its many Services are not worth a live read.
    pub fn left_by(&self, rollout: &ObjectRef) -> Managed {
        let state = self.state.lock();
        let mut managed = state.managed_by(rollout);
        if state.replica_sets.children_by_name(rollout).next().is_some() {
            managed.services.clear();
        }
        managed
    }
}
