//! Which objects a controller serves: `--controllers`, `--namespaced` and `--instance-id`.

use serin_crds::jobset;
use serin_crds::keda::LABEL_SCALED_JOB;
use serin_crds::names::{LABEL_INSTANCE_ID, LABEL_POD_TEMPLATE_HASH, LABEL_RUN_UID};
use serin_scaling::drain;

use crate::runtime::api::WatchFilter;
use crate::runtime::object::{Kind, RawObject};

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Every namespace when absent.
    pub namespace: Option<String>,
    /// When absent, only objects that have no instance id.
    pub instance_id: Option<String>,
    /// ClusterAnalysisTemplates are used whatever their instance id.
    pub shares_cluster_templates: bool,
    /// Where analyses run their Jobs. Each in its own namespace when absent.
    pub job_namespace: Option<String>,
    /// The controller's own Secrets, which no argument or trigger may read.
    pub reserved_secrets: Vec<crate::ObjectRef>,
    /// Present if the `scaling` controller runs.
    pub scaling: Option<ScalingScope>,
    /// Present if the `jobset` controller runs.
    pub job_sets: Option<JobSetScope>,
}

#[derive(Clone, Debug, Default)]
pub struct JobSetScope {
    /// Neither Rollouts nor analyses are served, so Argo's kinds need not exist.
    pub is_alone: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ScalingScope {
    /// Whose ScaledObjects and ScaledJobs are served. All when empty.
    pub namespaces: Vec<String>,
    /// Where a ClusterTriggerAuthentication's Secrets and ConfigMaps are.
    pub cluster_namespace: String,
    /// KEDA's HorizontalPodAutoscalers are replaced without being asked for one by one.
    pub takes_over: bool,
    /// The admission policy that keeps busy pods is installed.
    pub is_guarded: bool,
    /// Neither Rollouts nor analyses are served, so Argo's kinds need not exist.
    pub is_alone: bool,
}

const ROLLOUT_KINDS: [Kind; 6] = [
    Kind::Rollout,
    Kind::AnalysisRun,
    Kind::AnalysisTemplate,
    Kind::ReplicaSet,
    Kind::Service,
    Kind::ClusterAnalysisTemplate,
];
const SCALING_KINDS: [Kind; 11] = [
    Kind::ScaledObject,
    Kind::ScaledJob,
    Kind::TriggerAuthentication,
    Kind::ClusterTriggerAuthentication,
    Kind::HorizontalPodAutoscaler,
    Kind::ScaledDeployment,
    Kind::StatefulSet,
    Kind::WorkJob,
    Kind::WorkJobPod,
    Kind::Worker,
    Kind::WorkerReplicaSet,
];

impl Scope {
    /// Those without which nothing can be decided.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        ROLLOUT_KINDS
            .into_iter()
            .chain(SCALING_KINDS)
            .chain([Kind::JobSet, Kind::SetJob])
            .filter(|kind| self.serves(*kind))
    }

    /// Whether it is among [`Scope::kinds`].
    pub fn serves(&self, kind: Kind) -> bool {
        let (scaling, job_sets) = (self.scaling.as_ref(), self.job_sets.as_ref());
        let is_needed = match kind {
            Kind::JobSet | Kind::SetJob | Kind::Service if job_sets.is_some() => true,
            kind if kind.is_for_scaling() => scaling.is_some(),
            kind => {
                ROLLOUT_KINDS.contains(&kind)
                    && scaling.is_none_or(|it| !it.is_alone)
                    && job_sets.is_none_or(|it| !it.is_alone)
            }
        };
        is_needed && (self.sees_cluster_templates() || !kind.is_cluster_scoped())
    }

    pub fn is_guarded(&self) -> bool {
        self.scaling.as_ref().is_some_and(|scaling| scaling.is_guarded)
    }

    /// Pods are drained in every namespace, since a Rollout needs no ScaledObject for that.
    fn leaves_to_keda(&self, kind: Kind, namespace: &str) -> bool {
        let is_for_draining =
            matches!(kind, Kind::ScaledDeployment | Kind::StatefulSet | Kind::Worker | Kind::WorkerReplicaSet);
        let listed = self.scaling.as_ref().map_or(&[][..], |scaling| &scaling.namespaces);
        kind.is_for_scaling()
            && !is_for_draining
            && !listed.is_empty()
            && !namespace.is_empty()
            && !listed.iter().any(|name| name == namespace)
    }

    /// A controller confined to a namespace has no rights outside it.
    pub fn sees_cluster_templates(&self) -> bool {
        self.namespace.is_none()
    }

    pub fn filter(&self, kind: Kind) -> WatchFilter {
        let label_selector = match (kind, &self.instance_id) {
            (Kind::ReplicaSet, _) => Some(LABEL_POD_TEMPLATE_HASH.to_owned()),
            (Kind::Job, _) => Some(LABEL_RUN_UID.to_owned()),
            (Kind::SetJob, _) => Some(jobset::LABEL_NAME.to_owned()),
            (Kind::WorkJob | Kind::WorkJobPod, _) => Some(LABEL_SCALED_JOB.to_owned()),
            (Kind::Worker | Kind::WorkerReplicaSet, _) => Some(format!("{}=true", drain::LABEL)),
            (kind, _) if !self.divides(kind) => None,
            (_, Some(id)) => Some(format!("{LABEL_INSTANCE_ID}={id}")),
            (_, None) => Some(format!("!{LABEL_INSTANCE_ID}")),
        };
        WatchFilter { namespace: self.namespace_of(kind).map(Into::into), label_selector, name: None }
    }

    fn divides(&self, kind: Kind) -> bool {
        let is_scaled =
            matches!(kind, Kind::ScaledObject | Kind::ScaledJob | Kind::ScaledDeployment | Kind::StatefulSet);
        (kind.is_custom() || is_scaled || kind == Kind::JobSet)
            && !(kind == Kind::ClusterAnalysisTemplate && self.shares_cluster_templates)
    }

    fn namespace_of(&self, kind: Kind) -> Option<&str> {
        self.job_namespace.as_deref().filter(|_| kind == Kind::Job).or(self.namespace.as_deref())
    }

    /// The same test as [`Scope::filter`], for replies: what no watch will update must stay out of the index.
    pub fn covers(&self, kind: Kind, object: &RawObject) -> bool {
        match kind {
            kind if self.leaves_to_keda(kind, object.namespace()) => false,
            Kind::WorkJob | Kind::WorkJobPod => object.label(LABEL_SCALED_JOB).is_some(),
            Kind::Worker | Kind::WorkerReplicaSet => object.label(drain::LABEL) == Some("true"),
            Kind::SetJob => object.label(jobset::LABEL_NAME).is_some(),
            Kind::ReplicaSet => object.label(LABEL_POD_TEMPLATE_HASH).is_some(),
            kind if kind.is_optional() && self.namespace_of(kind).is_some_and(|only| only != object.namespace()) => {
                false
            }
            Kind::Job => object.label(LABEL_RUN_UID).is_some(),
            kind if self.divides(kind) => object.label(LABEL_INSTANCE_ID) == self.instance_id.as_deref(),
            _ => true,
        }
    }
}
