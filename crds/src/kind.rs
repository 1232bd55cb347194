//! The kinds that Serin reads or writes, and where the API server has them.

use std::fmt;

use crate::names::API_VERSION;
use crate::{jobset, keda};

/// The routers' kinds come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Rollout,
    AnalysisRun,
    AnalysisTemplate,
    ClusterAnalysisTemplate,
    ReplicaSet,
    Service,
    Secret,
    Event,
    Deployment,
    Pod,
    PodTemplate,
    Lease,
    Endpoints,
    TargetGroupBinding,
    Experiment,
    Job,
    /// A ReplicaSet that a `workloadRef` names. It need not have our label.
    ReferencedReplicaSet,
    ConfigMap,
    /// Whatever the API server has at the path that is its name, such as the scale of a kind that we do not know.
    Located,
    JobSet,
    /// A Job of a JobSet.
    SetJob,
    PersistentVolumeClaim,
    ScaledObject,
    ScaledJob,
    TriggerAuthentication,
    ClusterTriggerAuthentication,
    HorizontalPodAutoscaler,
    /// A Deployment as something to scale.
    ScaledDeployment,
    StatefulSet,
    /// A Job of a ScaledJob.
    WorkJob,
    WorkJobPod,
    /// A pod that has opted in to draining.
    Worker,
    WorkerReplicaSet,
    Ingress,
    VirtualService,
    DestinationRule,
    TrafficSplit,
    TraefikService,
    ApisixRoute,
    HttpRoute,
    GrpcRoute,
    TcpRoute,
    TlsRoute,
}

impl Kind {
    /// The API version, kind and plural.
    const fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Rollout => (API_VERSION, "Rollout", "rollouts"),
            Self::AnalysisRun => (API_VERSION, "AnalysisRun", "analysisruns"),
            Self::AnalysisTemplate => (API_VERSION, "AnalysisTemplate", "analysistemplates"),
            Self::ClusterAnalysisTemplate => (API_VERSION, "ClusterAnalysisTemplate", "clusteranalysistemplates"),
            Self::Experiment => (API_VERSION, "Experiment", "experiments"),
            Self::ConfigMap => ("v1", "ConfigMap", "configmaps"),
            Self::Located => ("", "Resource", "resources"),
            Self::ScaledObject => (keda::API_VERSION, "ScaledObject", "scaledobjects"),
            Self::ScaledJob => (keda::API_VERSION, "ScaledJob", "scaledjobs"),
            Self::TriggerAuthentication => (keda::API_VERSION, "TriggerAuthentication", "triggerauthentications"),
            Self::ClusterTriggerAuthentication => {
                (keda::API_VERSION, "ClusterTriggerAuthentication", "clustertriggerauthentications")
            }
            Self::HorizontalPodAutoscaler => ("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
            Self::StatefulSet => ("apps/v1", "StatefulSet", "statefulsets"),
            Self::JobSet => (jobset::API_VERSION, "JobSet", "jobsets"),
            Self::PersistentVolumeClaim => ("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
            Self::Job | Self::WorkJob | Self::SetJob => ("batch/v1", "Job", "jobs"),
            Self::ReplicaSet | Self::ReferencedReplicaSet | Self::WorkerReplicaSet => {
                ("apps/v1", "ReplicaSet", "replicasets")
            }
            Self::Service => ("v1", "Service", "services"),
            Self::Secret => ("v1", "Secret", "secrets"),
            Self::Event => ("v1", "Event", "events"),
            Self::Deployment | Self::ScaledDeployment => ("apps/v1", "Deployment", "deployments"),
            Self::Pod | Self::Worker | Self::WorkJobPod => ("v1", "Pod", "pods"),
            Self::PodTemplate => ("v1", "PodTemplate", "podtemplates"),
            Self::Lease => ("coordination.k8s.io/v1", "Lease", "leases"),
            Self::Endpoints => ("v1", "Endpoints", "endpoints"),
            Self::TargetGroupBinding => ("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", "targetgroupbindings"),
            Self::Ingress => ("networking.k8s.io/v1", "Ingress", "ingresses"),
            Self::VirtualService => ("networking.istio.io/v1alpha3", "VirtualService", "virtualservices"),
            Self::DestinationRule => ("networking.istio.io/v1alpha3", "DestinationRule", "destinationrules"),
            Self::TrafficSplit => ("split.smi-spec.io/v1alpha1", "TrafficSplit", "trafficsplits"),
            Self::TraefikService => ("traefik.io/v1alpha1", "TraefikService", "traefikservices"),
            Self::ApisixRoute => ("apisix.apache.org/v2", "ApisixRoute", "apisixroutes"),
            Self::HttpRoute => ("gateway.networking.k8s.io/v1", "HTTPRoute", "httproutes"),
            Self::GrpcRoute => ("gateway.networking.k8s.io/v1", "GRPCRoute", "grpcroutes"),
            Self::TcpRoute => ("gateway.networking.k8s.io/v1", "TCPRoute", "tcproutes"),
            Self::TlsRoute => ("gateway.networking.k8s.io/v1", "TLSRoute", "tlsroutes"),
        }
    }

    pub const fn api_version(self) -> &'static str {
        self.names().0
    }

    /// The versions of a router's kind that we can use, best first. The first is [`Kind::api_version`].
    pub fn api_versions(self) -> impl Iterator<Item = &'static str> {
        let others: &[&str] = match self {
            Self::VirtualService | Self::DestinationRule => &["networking.istio.io/v1", "networking.istio.io/v1beta1"],
            Self::TrafficSplit => {
                &["split.smi-spec.io/v1alpha2", "split.smi-spec.io/v1alpha3", "split.smi-spec.io/v1alpha4"]
            }
            Self::TraefikService => &["traefik.containo.us/v1alpha1"],
            Self::HttpRoute => &["gateway.networking.k8s.io/v1beta1"],
            Self::GrpcRoute | Self::TcpRoute | Self::TlsRoute => &["gateway.networking.k8s.io/v1alpha2"],
            _ => &[],
        };
        [self.api_version()].into_iter().chain(others.iter().copied())
    }

    /// Whether it is a traffic router's.
    pub fn is_route(self) -> bool {
        self >= Self::Ingress
    }

    /// Whether it is watched for the `scaling` controller alone.
    pub fn is_for_scaling(self) -> bool {
        (Self::ScaledObject..=Self::WorkerReplicaSet).contains(&self)
    }

    /// What `serin crds` needs to print its CRD.
    pub fn crd_flags(self) -> &'static str {
        match self {
            Self::JobSet => " --controllers jobset",
            kind if kind.is_for_scaling() => " --controllers scaling",
            _ => "",
        }
    }

    pub fn is_cluster_scoped(self) -> bool {
        matches!(self, Self::ClusterAnalysisTemplate | Self::ClusterTriggerAuthentication)
    }

    /// Whether a `workloadRef` can name it.
    pub fn is_workload(self) -> bool {
        matches!(self, Self::Deployment | Self::PodTemplate | Self::ReferencedReplicaSet)
    }

    /// Whether the controller can run without watching it. Such a kind is held for every shard.
    pub fn is_optional(self) -> bool {
        self.is_route() || self.is_workload() || matches!(self, Self::Experiment | Self::Job)
    }

    pub const fn name(self) -> &'static str {
        self.names().1
    }

    pub const fn plural(self) -> &'static str {
        self.names().2
    }

    /// Whether this is one of the kinds that our CRDs define and an instance id divides.
    pub fn is_custom(self) -> bool {
        self.api_version() == API_VERSION
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
