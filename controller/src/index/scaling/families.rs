//! A scaler and everything that its pass looks at, from one instant of the index.

use std::collections::HashSet;
use std::sync::Arc;

use serin_crds::keda::{AuthenticationStatus, Resource};

use super::models::{Authentication, ScaledJob, ScaledObject, ScalerModel, ScalerSpec, WorkJobModel};
use crate::index::{Index, Meta, Object, State};
use crate::runtime::object::{Kind, ObjectRef};

/// By trigger: the one that it names, and that object if it exists.
pub type Authentications = Vec<Option<(ObjectRef, Option<Arc<Authentication>>)>>;

pub struct ScaledFamily {
    pub scaler: Arc<ScaledObject>,
    pub authentications: Authentications,
    /// An older ScaledObject of the same workload.
    pub rival: Option<ObjectRef>,
    /// The HorizontalPodAutoscalers that it owns, or that scale its workload.
    pub autoscalers: Vec<Meta>,
    /// `None` if it is missing, or of a kind that is not watched.
    pub target: Option<Target>,
}

/// A workload, as far as its count goes.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub resource: Resource,
    /// Present if its kind is watched.
    pub key: Option<ObjectRef>,
    pub version: u64,
    pub stored: i32,
    /// Without the pods that are being drained. Absent if its kind is not watched.
    pub ready: Option<i32>,
    pub selector: String,
    /// Its count may be lowered only as pods are released. A Rollout sees to that itself.
    pub drains: bool,
    /// It spreads a change over several ReplicaSets, so no pod can be chosen beforehand.
    pub is_updating: bool,
    /// Names the pods that are being waited for.
    pub awaited: Option<String>,
}

pub struct JobFamily {
    pub scaler: Arc<ScaledJob>,
    pub authentications: Authentications,
    pub jobs: Vec<Arc<Object<WorkJobModel>>>,
    /// How many of the unfinished ones have yet to begin work.
    pub pending: usize,
}

impl State {
    fn authentication(&self, key: &ObjectRef) -> Option<Arc<Authentication>> {
        self.scaling.authentications.get(key).or(self.scaling.cluster_authentications.get(key)).cloned()
    }

    fn authentications<S: ScalerSpec>(&self, scaler: &Object<ScalerModel<S>>) -> Authentications {
        scaler.authentication_keys().map(|key| key.map(|key| (key.clone(), self.authentication(&key)))).collect()
    }

    /// The ScaledObject that a workload obeys: the oldest that names it.
    pub(super) fn scaler_of(&self, workload: &ObjectRef) -> Option<&Arc<ScaledObject>> {
        let scalers = self.scaling.named_by.from(workload).iter().filter_map(|key| self.scaling.objects.get(key));
        // Times have whole seconds. Of two in one second, the one that has already scaled goes on.
        scalers.min_by_key(|it| (it.meta.created, it.status.original_replica_count.is_none(), &it.meta.key))
    }

    fn target(&self, key: &ObjectRef, is_guarded: bool) -> Option<Target> {
        let stores = &self.scaling;
        let mut target = if let Some(rollout) = self.rollouts.get(key) {
            let (status, stored) = (&rollout.status, rollout.desired.spec.replicas());
            let (version, ready) = (rollout.meta.version, Some(status.ready_replicas));
            Target { version, stored, ready, selector: status.selector.clone(), ..Target::default() }
        } else {
            let workload = stores.deployments.get(key).or(stores.stateful_sets.get(key))?;
            let sized_sets = stores.replica_sets.children_by_name(key).filter(|set| set.replicas > 0).count();
            let leaving = self.workers_of(key).filter(|pod| pod.is_ready && pod.draining.is_some()).count();
            Target {
                version: workload.meta.version,
                stored: workload.replicas,
                ready: Some(workload.ready.saturating_sub(leaving.try_into().unwrap_or(i32::MAX)).max(0)),
                selector: workload.selector.to_string(),
                drains: sized_sets > 0
                    || self.workers_of(key).next().is_some()
                    || (workload.drains && workload.pods > 0),
                // A template that has only just opted in leaves ReplicaSets that are not watched.
                is_updating: sized_sets > 1 || (key.kind == Kind::ScaledDeployment && workload.updated < workload.pods),
                ..Target::default()
            }
        };
        let (group, version) = key.kind.api_version().split_once('/')?;
        let [group, version, kind, resource] = [group, version, key.kind.name(), key.kind.plural()].map(String::from);
        (target.resource, target.key) = (Resource { group, version, kind, resource }, Some(key.clone()));
        target.awaited = self.awaited(key, is_guarded);
        Some(target)
    }
}

impl Index {
    pub fn scaled_family(&self, key: &ObjectRef) -> Option<ScaledFamily> {
        let state = self.state.lock();
        let (stores, scaler) = (&state.scaling, state.scaling.objects.get(key)?.clone());
        let workload = scaler.target_key();
        let naming =
            workload.iter().flat_map(|it| stores.named_by.from(it)).filter_map(|key| stores.autoscalers.get(key));
        let owned = stores.autoscalers.children_by_name(key).filter(|it| Some(&it.target) != workload.as_ref());
        Some(ScaledFamily {
            authentications: state.authentications(&scaler),
            rival: workload
                .as_ref()
                .and_then(|it| state.scaler_of(it))
                .map(|it| it.meta.key.clone())
                .filter(|it| it != key),
            autoscalers: naming.chain(owned).map(|autoscaler| autoscaler.meta.clone()).collect(),
            target: workload.as_ref().and_then(|workload| state.target(workload, self.scope.is_guarded())),
            scaler,
        })
    }

    pub fn job_family(&self, key: &ObjectRef) -> Option<JobFamily> {
        let state = self.state.lock();
        let (stores, scaler) = (&state.scaling, state.scaling.scaled_jobs.get(key)?.clone());
        let required = scaler.spec.as_ref().map_or(&[][..], |spec| &spec.scaling_strategy.pending_pod_conditions);
        let working = stores.job_pods.children_by_name(key).filter(|pod| match required {
            [] => pod.has_started,
            _ => required.iter().all(|wanted| pod.conditions.iter().any(|holding| **holding == **wanted)),
        });
        let working: HashSet<_> = working.filter_map(|pod| Some(&pod.meta.owner.as_ref()?.uid)).collect();
        let jobs: Vec<_> = stores.jobs.children_by_name(key).cloned().collect();
        let pending = jobs.iter().filter(|job| job.outcome.is_none() && !working.contains(&job.meta.uid)).count();
        Some(JobFamily { authentications: state.authentications(&scaler), jobs, pending, scaler })
    }

    /// With the status that it should have.
    pub fn authentication_and_users(&self, key: &ObjectRef) -> Option<(Arc<Authentication>, AuthenticationStatus)> {
        let state = self.state.lock();
        let users = |kind| {
            let named = state.scaling.named_by.from(key).iter().filter(|user| user.kind == kind);
            named.map(ObjectRef::name).collect::<Vec<_>>().join(",")
        };
        let status =
            AuthenticationStatus { scaledobjects: users(Kind::ScaledObject), scaledjobs: users(Kind::ScaledJob) };
        Some((state.authentication(key)?, status))
    }

    /// Sorted.
    pub fn scalers(&self) -> Vec<ObjectRef> {
        let stores = &self.state.lock().scaling;
        let mut keys: Vec<_> = stores.objects.keys().chain(stores.scaled_jobs.keys()).cloned().collect();
        keys.sort();
        keys
    }
}
