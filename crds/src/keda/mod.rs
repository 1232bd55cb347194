//! The `keda.sh/v1alpha1` API. Doc comments are the descriptions that `kubectl explain` shows.

mod authentication;
mod scaled_job;
mod scaled_object;
mod status;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::authentication::*;
pub use self::scaled_job::*;
pub use self::scaled_object::*;
pub use self::status::*;
use crate::types::is_zero;

pub const GROUP: &str = "keda.sh";
pub const VERSION: &str = "v1alpha1";
pub const API_VERSION: &str = "keda.sh/v1alpha1";

pub const FINALIZER: &str = "finalizer.keda.sh";
pub const ANNOTATION_PAUSED: &str = "autoscaling.keda.sh/paused";
pub const ANNOTATION_PAUSED_REPLICAS: &str = "autoscaling.keda.sh/paused-replicas";
pub const ANNOTATION_PAUSED_SCALE_IN: &str = "autoscaling.keda.sh/paused-scale-in";
pub const ANNOTATION_PAUSED_SCALE_OUT: &str = "autoscaling.keda.sh/paused-scale-out";
pub const ANNOTATION_FORCE_ACTIVATION: &str = "autoscaling.keda.sh/force-activation";
pub const ANNOTATION_TRANSFER_HPA: &str = "scaledobject.keda.sh/transfer-hpa-ownership";
pub const ANNOTATION_JOB_GENERATION: &str = "scaledjob.keda.sh/generation";
pub const ANNOTATION_JOB_EXCLUDED_LABELS: &str = "scaledjob.keda.sh/job-excluded-labels";
pub const LABEL_SCALED_JOB: &str = "scaledjob.keda.sh/name";

/// One source of load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TriggerSpec {
    /// `prometheus`, `cron`, `metrics-api`, `cpu`, `memory`, `external` or `external-push`.
    #[serde(rename = "type")]
    pub type_: String,
    /// The settings of that type.
    pub metadata: BTreeMap<String, String>,
    /// What a formula calls it.
    #[serde(skip_serializing_if = "is_zero")]
    pub name: String,
    /// `AverageValue` (the default) for total work, `Value` for a level, or `Utilization` for cpu and memory.
    #[serde(skip_serializing_if = "is_zero")]
    pub metric_type: String,
    /// Reads it only once in each `pollingInterval`.
    #[serde(skip_serializing_if = "is_zero")]
    pub use_cached_metrics: bool,
    /// Where its credentials come from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authentication_ref: Option<AuthenticationRef>,
}

/// Names a source of credentials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AuthenticationRef {
    /// Its name.
    pub name: String,
    /// `TriggerAuthentication` (the default) or `ClusterTriggerAuthentication`.
    #[serde(skip_serializing_if = "is_zero")]
    pub kind: String,
}

impl TriggerSpec {
    /// Whether it measures the pods themselves, and so can never wake a workload.
    pub fn is_resource(&self) -> bool {
        matches!(self.type_.as_str(), "cpu" | "memory")
    }
}
