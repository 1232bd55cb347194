//! ScaledObjects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TriggerSpec;
use crate::IntOrString;
use crate::types::is_zero;

/// What to size, by what, and within which bounds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaledObjectSpec {
    /// The workload, in the same namespace.
    pub scale_target_ref: ScaleTargetRef,
    /// The largest count that any of them asks for is taken.
    pub triggers: Vec<TriggerSpec>,
    /// Seconds between readings at rest. The default is 30. With load, they are at most 15 apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub polling_interval: Option<i32>,
    /// Seconds from the last activity to zero, or to the idle count. The default is 300.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cooldown_period: Option<i32>,
    /// The same from its creation, if it has never been active. The default is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial_cooldown_period: Option<i32>,
    /// The lowest count. The default is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_replica_count: Option<i32>,
    /// The highest count. The default is 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_replica_count: Option<i32>,
    /// The count while no trigger is active. It must be below `minReplicaCount`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_replica_count: Option<i32>,
    /// What to do when a trigger keeps failing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
    /// Rates, a formula, and what happens at deletion.
    #[serde(skip_serializing_if = "is_zero")]
    pub advanced: Advanced,
}

/// Anything that has a scale subresource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaleTargetRef {
    /// Its name.
    pub name: String,
    /// The default is `apps/v1`.
    #[serde(skip_serializing_if = "is_zero")]
    pub api_version: String,
    /// The default is `Deployment`.
    #[serde(skip_serializing_if = "is_zero")]
    pub kind: String,
    /// The container whose environment answers `…FromEnv`. The default is the first.
    #[serde(skip_serializing_if = "is_zero")]
    pub env_source_container_name: String,
}

/// Stands in for a trigger that keeps failing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Fallback {
    /// It begins with the failure after this many in a row.
    pub failure_threshold: i32,
    /// The count that the trigger then asks for.
    pub replicas: i32,
    /// `static` (the default), `currentReplicas`, `currentReplicasIfHigher`, `currentReplicasIfLower` or
    /// `scalingModifiers`.
    #[serde(skip_serializing_if = "is_zero")]
    pub behavior: String,
}

/// Settings that few need.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Advanced {
    /// Deleting the ScaledObject gives the workload the count that it first had.
    #[serde(skip_serializing_if = "is_zero")]
    pub restore_to_original_replica_count: bool,
    /// How fast the count may change.
    #[serde(skip_serializing_if = "is_zero")]
    pub horizontal_pod_autoscaler_config: AutoscalerConfig,
    /// Makes one metric of all triggers.
    #[serde(skip_serializing_if = "is_zero")]
    pub scaling_modifiers: ScalingModifiers,
}

/// Settings in the terms of a HorizontalPodAutoscaler. Serin creates none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AutoscalerConfig {
    /// The HorizontalPodAutoscaler to replace, with the annotation `scaledobject.keda.sh/transfer-hpa-ownership`.
    #[serde(skip_serializing_if = "is_zero")]
    pub name: String,
    /// As in `autoscaling/v2`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behavior: Option<Behavior>,
}

/// How fast the count may change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Behavior {
    /// By default at once, and by 4 pods or 100% in 15 seconds.
    #[serde(skip_serializing_if = "is_zero")]
    pub scale_up: ScalingRules,
    /// By default after 300 seconds, and then at once.
    #[serde(skip_serializing_if = "is_zero")]
    pub scale_down: ScalingRules,
}

/// The rules of one direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScalingRules {
    /// Seconds for which every reading must have asked for the change, up to 3600.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stabilization_window_seconds: Option<i32>,
    /// Which policy counts: `Max` (the default) for the largest change, `Min` or `Disabled`.
    #[serde(skip_serializing_if = "is_zero")]
    pub select_policy: String,
    /// Limits on the rate.
    #[serde(skip_serializing_if = "is_zero")]
    pub policies: Vec<ScalingPolicy>,
    /// How far a metric may be from its target, as a fraction. The default is 0.1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<IntOrString>,
}

/// A limit on the change within a period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScalingPolicy {
    /// `Pods` or `Percent`.
    #[serde(rename = "type")]
    pub type_: String,
    /// How many.
    pub value: i32,
    /// The period, up to 1800.
    pub period_seconds: i32,
}

/// A formula over the triggers' names, which takes their place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScalingModifiers {
    /// Such as `(backlog + retries) / 2`.
    #[serde(skip_serializing_if = "is_zero")]
    pub formula: String,
    /// The formula's target.
    #[serde(skip_serializing_if = "is_zero")]
    pub target: String,
    /// There is work while the formula is above this. The default is 0.
    #[serde(skip_serializing_if = "is_zero")]
    pub activation_target: String,
    /// `AverageValue` (the default) or `Value`.
    #[serde(skip_serializing_if = "is_zero")]
    pub metric_type: String,
}

impl ScaledObjectSpec {
    pub fn min(&self) -> i32 {
        self.min_replica_count.unwrap_or(0)
    }

    pub fn max(&self) -> i32 {
        self.max_replica_count.unwrap_or(100)
    }

    pub fn behavior(&self) -> Option<&Behavior> {
        self.advanced.horizontal_pod_autoscaler_config.behavior.as_ref()
    }

    pub fn modifiers(&self) -> Option<&ScalingModifiers> {
        Some(&self.advanced.scaling_modifiers).filter(|it| !it.formula.is_empty())
    }
}

impl ScaleTargetRef {
    pub fn api_version(&self) -> &str {
        if self.api_version.is_empty() { "apps/v1" } else { &self.api_version }
    }

    pub fn kind(&self) -> &str {
        if self.kind.is_empty() { "Deployment" } else { &self.kind }
    }

    /// The group is empty for Kubernetes' core kinds.
    pub fn group_and_version(&self) -> (&str, &str) {
        self.api_version().split_once('/').unwrap_or(("", self.api_version()))
    }
}
