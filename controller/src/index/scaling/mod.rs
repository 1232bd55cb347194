//! The part of the index that the `scaling` controller reads. It stays empty while that is off.

mod families;
mod models;
mod pools;
mod wakes;

use serin_crds::keda::{self, ScaledJobSpec, ScaledObjectSpec};
use serin_scaling::drain;

pub use self::families::{Authentications, JobFamily, ScaledFamily, Target};
pub(super) use self::models::template_drains;
pub use self::models::{Authentication, Life, ScaledJob, ScaledObject, ScalerSpec, WorkJobModel, Worker};
use self::models::{AuthenticationModel, AutoscalerModel, ScalableModel, ScalerModel, WorkJobPodModel};
pub use self::pools::{Autoscaling, Lowering, PoolFamily};
pub(super) use self::wakes::{rollout_changed, wake_pool};
use super::links::Links;
use super::object::Owner;
use super::store::Store;
use crate::runtime::object::{Kind, ObjectRef, RawObject};

#[derive(Default)]
pub(super) struct Stores {
    pub objects: Store<ScalerModel<ScaledObjectSpec>>,
    pub scaled_jobs: Store<ScalerModel<ScaledJobSpec>>,
    pub authentications: Store<AuthenticationModel>,
    pub cluster_authentications: Store<AuthenticationModel>,
    pub autoscalers: Store<AutoscalerModel>,
    pub deployments: Store<ScalableModel>,
    pub stateful_sets: Store<ScalableModel>,
    pub replica_sets: Store<ScalableModel>,
    pub workers: Store<drain::Pod>,
    pub jobs: Store<WorkJobModel>,
    pub job_pods: Store<WorkJobPodModel>,
    /// From each workload and authentication, the scalers and HorizontalPodAutoscalers that name it.
    named_by: Links,
}

impl Stores {
    /// Those that have a pass.
    pub fn keys(&self) -> impl Iterator<Item = &ObjectRef> {
        let scalers = self.objects.keys().chain(self.scaled_jobs.keys());
        scalers
            .chain(self.authentications.keys())
            .chain(self.cluster_authentications.keys())
            .chain(self.workers.owners())
            .chain(self.replica_sets.keys())
            .chain(self.stateful_sets.keys())
    }
}

/// A ScaledJob's Jobs and their pods are found by its name, as KEDA finds them. A pod's uid is then that of its Job.
pub(super) fn owner(key: &ObjectRef, raw: &RawObject) -> Option<Owner> {
    let controller = raw.controller();
    let uid = controller.map_or("", |it| &it.uid).into();
    if matches!(key.kind, Kind::WorkJob | Kind::WorkJobPod) {
        return Some(Owner { key: key.neighbour(Kind::ScaledJob, raw.label(keda::LABEL_SCALED_JOB)?), uid });
    }
    let kinds: &[Kind] = match key.kind {
        Kind::Worker => &[Kind::WorkerReplicaSet, Kind::StatefulSet],
        Kind::WorkerReplicaSet => &[Kind::ScaledDeployment, Kind::Rollout, Kind::Experiment],
        Kind::HorizontalPodAutoscaler => &[Kind::ScaledObject],
        _ => &[],
    };
    let controller = controller?;
    let kind =
        kinds.iter().find(|kind| kind.name() == controller.kind && kind.api_version() == controller.api_version)?;
    Some(Owner { key: key.neighbour(*kind, &controller.name), uid })
}

/// Whether a deleted object stays in the index, since it is we who have to let it go, or it is a Job that still runs.
pub(super) fn lingers(kind: Kind, raw: &RawObject) -> bool {
    kind == Kind::WorkJob || (kind.api_version() == keda::API_VERSION && Life::of(raw).has_finalizer())
}
