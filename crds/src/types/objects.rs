//! The whole objects that our CRDs define.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope};
use schemars::JsonSchema;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::is_zero;
use crate::jobset::{self, JobSetSpec, JobSetStatus};
use crate::keda::{self, AuthenticationSpec, AuthenticationStatus, ScaledJobSpec, ScaledObjectSpec, ScalerStatus};
use crate::{
    AnalysisRunSpec, AnalysisRunStatus, AnalysisTemplateSpec, ExperimentSpec, ExperimentStatus, RolloutSpec,
    RolloutStatus, names,
};

macro_rules! kind {
    ($(#[$doc:meta])* $api:ident::$kind:ident, $plural:literal, $scope:ty, $spec:ty $(, $status:ident: $status_type:ty)?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
        #[serde(default)]
        pub struct $kind {
            #[schemars(skip)]
            pub metadata: ObjectMeta,
            pub spec: $spec,
            $(
                #[schemars(skip_serializing_if = "is_zero")]
                pub $status: $status_type,
            )?
        }

        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let mut object = serializer.serialize_map(None)?;
                object.serialize_entry("apiVersion", $api::API_VERSION)?;
                object.serialize_entry("kind", stringify!($kind))?;
                object.serialize_entry("metadata", &self.metadata)?;
                object.serialize_entry("spec", &self.spec)?;
                $(if !is_zero(&self.$status) {
                    object.serialize_entry("status", &self.$status)?;
                })?
                object.end()
            }
        }

        // `kube::Resource` follows from these two.
        impl k8s_openapi::Resource for $kind {
            const API_VERSION: &'static str = $api::API_VERSION;
            const GROUP: &'static str = $api::GROUP;
            const KIND: &'static str = stringify!($kind);
            const VERSION: &'static str = $api::VERSION;
            const URL_PATH_SEGMENT: &'static str = $plural;
            type Scope = $scope;
        }

        impl k8s_openapi::Metadata for $kind {
            type Ty = ObjectMeta;

            fn metadata(&self) -> &ObjectMeta {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut ObjectMeta {
                &mut self.metadata
            }
        }
    };
}

kind! {
    /// A Rollout runs a set of pods, as a Deployment does, and updates them in steps that metrics can gate.
    names::Rollout, "rollouts", NamespaceResourceScope, RolloutSpec, status: RolloutStatus
}

kind! {
    /// An AnalysisRun measures metrics and reaches a verdict on them.
    names::AnalysisRun, "analysisruns", NamespaceResourceScope, AnalysisRunSpec, status: AnalysisRunStatus
}

kind! {
    /// An AnalysisTemplate defines an analysis for the Rollouts and Experiments of its namespace.
    names::AnalysisTemplate, "analysistemplates", NamespaceResourceScope, AnalysisTemplateSpec
}

kind! {
    /// A ClusterAnalysisTemplate defines an analysis that any namespace can use.
    names::ClusterAnalysisTemplate, "clusteranalysistemplates", ClusterResourceScope, AnalysisTemplateSpec
}

kind! {
    /// An Experiment runs several versions side by side for a while, and analyses them.
    names::Experiment, "experiments", NamespaceResourceScope, ExperimentSpec, status: ExperimentStatus
}

kind! {
    /// A ScaledObject sizes a workload by metrics, down to zero.
    keda::ScaledObject, "scaledobjects", NamespaceResourceScope, ScaledObjectSpec, status: ScalerStatus
}

kind! {
    /// A ScaledJob starts Jobs for as long as metrics show work.
    keda::ScaledJob, "scaledjobs", NamespaceResourceScope, ScaledJobSpec, status: ScalerStatus
}

kind! {
    /// A TriggerAuthentication gives credentials to the triggers of its namespace.
    keda::TriggerAuthentication, "triggerauthentications", NamespaceResourceScope, AuthenticationSpec,
    status: AuthenticationStatus
}

kind! {
    /// A ClusterTriggerAuthentication gives credentials to the triggers of any namespace.
    keda::ClusterTriggerAuthentication, "clustertriggerauthentications", ClusterResourceScope, AuthenticationSpec,
    status: AuthenticationStatus
}

kind! {
    /// A JobSet runs groups of Jobs as one workload, and restarts them together or one by one.
    jobset::JobSet, "jobsets", NamespaceResourceScope, JobSetSpec, status: JobSetStatus
}
