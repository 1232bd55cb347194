//! The opted-in pods of one ReplicaSet or StatefulSet, with the count that they are to reach.

use std::sync::Arc;

use serin_scaling::drain::{Goal, Ordinals, Signal};

use super::models::{ScalableModel, Worker};
use crate::index::{Index, Meta, Object, Scope, State};
use crate::runtime::object::{Kind, ObjectRef};

const MOST_NAMED: usize = 10;

pub struct PoolFamily {
    pub meta: Meta,
    /// Oldest first, and none that has ended.
    pub pods: Vec<Arc<Worker>>,
    pub stored: i32,
    pub intended: i32,
    pub is_complete: bool,
    pub lowering: Option<Lowering>,
    stateful: Option<Arc<Object<ScalableModel>>>,
}

/// Whose count follows the pods that are released.
pub enum Lowering {
    /// A Rollout's, which has its goal on itself.
    ReplicaSet,
    Workload(Meta),
}

/// What scaling means to a Rollout.
#[derive(Clone, Debug, Default)]
pub struct Autoscaling {
    /// There is a controller that drains pods.
    pub drains: bool,
    pub has_scaler: bool,
    /// Names the pods that are being waited for.
    pub awaited: Option<String>,
}

impl PoolFamily {
    pub fn ordinals(&self) -> Option<Ordinals<'_>> {
        let set = self.stateful.as_ref()?;
        let update = set.update.as_ref().map(|(revision, partition)| (&**revision, *partition));
        Some(Ordinals { first: set.first_ordinal, update })
    }
}

impl State {
    pub(super) fn workers_of(&self, workload: &ObjectRef) -> impl Iterator<Item = &Arc<Worker>> {
        let sets = self.scaling.replica_sets.children_by_name(workload).map(|set| set.meta.key.clone());
        let pools = sets.chain([workload.clone()]);
        pools.flat_map(|pool| self.scaling.workers.children_by_name(&pool)).filter(|pod| !pod.has_ended)
    }

    pub(super) fn awaited(&self, workload: &ObjectRef, is_guarded: bool) -> Option<String> {
        let mut pods: Vec<_> = self.workers_of(workload).filter(|pod| pod.is_awaited()).collect();
        pods.sort_by_key(|pod| (pod.problem.is_none(), pod.name()));
        let describe = |pod: &&Arc<Worker>| match &pod.problem {
            Some(problem) => format!("{} ({})", pod.name(), &problem[..problem.floor_char_boundary(200)]),
            None => pod.name().to_owned(),
        };
        let names = pods.iter().take(MOST_NAMED).map(describe).reduce(|all, next| all + ", " + &next)?;
        let more = pods.len().checked_sub(MOST_NAMED + 1).map(|more| format!(" and {} more", more + 1));
        let only_reports = pods.iter().any(|pod| matches!(pod.signal, Signal::Query { .. } | Signal::Says { .. }));
        let doubt = match (is_guarded, only_reports) {
            (true, false) => None,
            (false, _) => Some("No guard is installed"),
            (true, true) => Some("They only report being busy"),
        };
        let advice =
            doubt.map(|it| format!(". {it}, so this is best effort: set a long terminationGracePeriodSeconds"));
        Some(format!(
            "Waiting for pods to finish their work: {names}{}{}",
            more.unwrap_or_default(),
            advice.unwrap_or_default()
        ))
    }

    pub(in crate::index) fn autoscaling(&self, rollout: &ObjectRef, scope: &Scope) -> Autoscaling {
        let Some(scaling) = &scope.scaling else { return Autoscaling::default() };
        let (has_scaler, awaited) = (self.scaler_of(rollout).is_some(), self.awaited(rollout, scaling.is_guarded));
        Autoscaling { drains: true, has_scaler, awaited }
    }

    /// The count that a Deployment or StatefulSet is to have.
    fn intended(&self, workload: &Object<ScalableModel>) -> i32 {
        Goal::intended(self.scaler_of(&workload.meta.key).and_then(|scaler| scaler.goal()), workload.replicas)
    }
}

impl Index {
    /// `None` also for a ReplicaSet whose owner is another instance's.
    pub fn pool(&self, key: &ObjectRef) -> Option<PoolFamily> {
        let state = self.state.lock();
        let stores = &state.scaling;
        // `counted` is how many pods its controller says it has, and `is_short` that it cannot make more for now.
        let family = |meta: &Meta, stored: i32, counted: i32, is_short: bool| {
            let mut pods = stores.workers.children_of(&Meta { key: key.clone(), ..meta.clone() });
            pods.retain(|pod| !pod.has_ended);
            let seen = i32::try_from(pods.len()).unwrap_or(i32::MAX);
            let is_complete = seen >= counted && (seen >= stored || is_short);
            PoolFamily {
                meta: meta.clone(),
                pods,
                stored,
                intended: stored,
                is_complete,
                lowering: None,
                stateful: None,
            }
        };
        if let Some(set) = stores.stateful_sets.get(key) {
            let (lowering, stateful) = (Some(Lowering::Workload(set.meta.clone())), Some(set.clone()));
            // In an update, the pods of one of the two templates may not have opted in.
            let counted = if set.updated < set.pods { set.updated.min(set.pods - set.updated) } else { set.pods };
            let pool = family(&set.meta, set.replicas, counted, true);
            return Some(PoolFamily { intended: state.intended(set), lowering, stateful, ..pool });
        }
        // This copy has the Rollout controller's latest write, whatever the watches have delivered.
        if let Some(set) = state.replica_sets.get(&key.neighbour(Kind::ReplicaSet, key.name())) {
            let owner = &set.meta.owner.as_ref()?.key;
            state.rollouts.get(owner).map(drop).or(state.experiments.get(owner).map(drop))?;
            let pool = family(&set.meta, set.size + set.leaving, set.pods + set.leaving_pods, set.failure.is_some());
            return Some(PoolFamily { intended: set.size, lowering: Some(Lowering::ReplicaSet), ..pool });
        }
        let set = stores.replica_sets.get(key)?;
        let (owner, mut pool) =
            (&set.meta.owner.as_ref()?.key, family(&set.meta, set.replicas, set.pods, set.has_failure));
        if owner.kind != Kind::ScaledDeployment {
            // Another controller runs its Rollout. It does not say which, so it falls to the default instance.
            let is_ours = !self.scope.serves(Kind::Rollout) && self.scope.instance_id.is_none() && !set.has_goal;
            return is_ours.then_some(pool);
        }
        let deployment = stores.deployments.get(owner)?;
        let sized_sets = stores.replica_sets.children_by_name(owner).filter(|set| set.replicas > 0).count();
        if sized_sets == 1 && set.replicas >= deployment.replicas {
            pool.intended = state.intended(deployment).min(set.replicas);
            pool.lowering = (set.replicas == deployment.replicas).then(|| Lowering::Workload(deployment.meta.clone()));
        }
        Some(pool)
    }
}
