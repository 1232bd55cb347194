//! The status of a ScaledObject or ScaledJob. It has no field that KEDA's CRDs would prune.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::types::is_zero;

/// Where a scaler stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScalerStatus {
    /// `Ready`, `Active`, `Fallback` and `Paused`; `Scaling` for the count and its reason; `Draining` for busy pods.
    #[serde(skip_serializing_if = "is_zero")]
    pub conditions: Vec<ScalerCondition>,
    /// When activity last began or ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_active_time: Option<Time>,
    /// The metrics of all triggers but cpu and memory.
    #[serde(skip_serializing_if = "is_zero")]
    pub external_metric_names: Vec<String>,
    /// By metric, whether it shows work.
    #[serde(skip_serializing_if = "is_zero")]
    pub triggers_activity: BTreeMap<String, TriggerActivity>,
    /// The triggers' types, separated by commas.
    #[serde(skip_serializing_if = "is_zero")]
    pub triggers_types: String,
    /// The names of the triggers' authentications, separated by commas.
    #[serde(skip_serializing_if = "is_zero")]
    pub authentications_types: String,
    /// Of a ScaledObject: its workload's kind, such as `apps/v1.Deployment`.
    #[serde(skip_serializing_if = "is_zero")]
    pub scale_target_kind: String,
    /// Of a ScaledObject: that kind as the API server knows it.
    #[serde(rename = "scaleTargetGVKR", skip_serializing_if = "Option::is_none")]
    pub scale_target_resource: Option<Resource>,
    /// Of a ScaledObject: the count that its workload first had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_replica_count: Option<i32>,
    /// Of a ScaledObject: the count at which an annotation holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_replica_count: Option<i32>,
    /// Of a ScaledObject: `cpu` and `memory`, as far as it has them.
    #[serde(skip_serializing_if = "is_zero")]
    pub resource_metric_names: Vec<String>,
    /// Of a ScaledObject that has a formula: that metric's name.
    #[serde(skip_serializing_if = "is_zero")]
    pub composite_scaler_name: String,
    /// Of a ScaledObject that has a fallback: by metric, whether it answers.
    #[serde(skip_serializing_if = "is_zero")]
    pub health: BTreeMap<String, Health>,
    /// Set only while KEDA runs the ScaledObject.
    #[serde(skip_serializing_if = "is_zero")]
    pub hpa_name: String,
}

/// One aspect of a scaler's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ScalerCondition {
    /// Which aspect.
    #[serde(rename = "type")]
    pub type_: String,
    /// Whether it holds: `True`, `False` or `Unknown`.
    pub status: String,
    /// Why, as one word for programs.
    #[serde(skip_serializing_if = "is_zero")]
    pub reason: String,
    /// Why, for people.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
}

/// Whether a metric shows work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TriggerActivity {
    /// It is above its activation threshold.
    #[schemars(skip_serializing_if = "is_zero")]
    pub is_active: bool,
}

/// Whether a metric answers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Health {
    /// Failures in a row, counted until the fallback begins.
    #[schemars(skip_serializing_if = "is_zero")]
    pub number_of_failures: i32,
    /// `Happy` or `Failing`.
    #[schemars(skip_serializing_if = "is_zero")]
    pub status: String,
}

/// A kind, and where the API server has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resource {
    /// Such as `apps`.
    pub group: String,
    /// Such as `v1`.
    pub version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Such as `deployments`.
    pub resource: String,
}

impl ScalerStatus {
    pub fn condition(&self, type_: &str) -> Option<&ScalerCondition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }
}
