//! ScaledJobs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TriggerSpec;
use crate::types::is_zero;

/// Which Job to start, and how many.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaledJobSpec {
    /// The Jobs' spec, as in `batch/v1`.
    #[schemars(schema_with = "crate::schema::job_spec")]
    pub job_target_ref: Value,
    /// What shows how much work there is.
    pub triggers: Vec<TriggerSpec>,
    /// Seconds between readings. The default is 30. A push brings the next one forward.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub polling_interval: Option<i32>,
    /// Jobs that run even with no work. The default is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_replica_count: Option<i32>,
    /// The most unfinished Jobs. The default is 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_replica_count: Option<i32>,
    /// The container whose environment answers `…FromEnv`. The default is the first.
    #[serde(skip_serializing_if = "is_zero")]
    pub env_source_container_name: String,
    /// How many complete Jobs are kept. The default is 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successful_jobs_history_limit: Option<i32>,
    /// How many failed Jobs are kept. The default is 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_jobs_history_limit: Option<i32>,
    /// What an edit does to the Jobs that exist.
    #[serde(skip_serializing_if = "is_zero")]
    pub rollout: JobRollout,
    /// The older name of `rollout.strategy`, which it overrides.
    #[serde(skip_serializing_if = "is_zero")]
    pub rollout_strategy: String,
    /// How readings become a number of Jobs.
    #[serde(skip_serializing_if = "is_zero")]
    pub scaling_strategy: ScalingStrategy,
}

/// What an edit does to the Jobs that exist.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct JobRollout {
    /// `immediate` (the default) deletes them all, running or not. `gradual` lets them finish.
    #[serde(skip_serializing_if = "is_zero")]
    pub strategy: String,
    /// `background` (the default) or `foreground`.
    #[serde(skip_serializing_if = "is_zero")]
    pub propagation_policy: String,
}

/// How readings become a number of Jobs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScalingStrategy {
    /// `default`, `accurate`, `eager` or `custom`.
    #[serde(skip_serializing_if = "is_zero")]
    pub strategy: String,
    /// How the active triggers combine: `max` (the default), `min`, `avg` or `sum`.
    #[serde(skip_serializing_if = "is_zero")]
    pub multiple_scalers_calculation: String,
    /// For `custom`: Jobs to leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_scaling_queue_length_deduction: Option<i32>,
    /// For `custom`: the fraction of running Jobs to leave out, such as `"0.5"`.
    #[serde(skip_serializing_if = "is_zero")]
    pub custom_scaling_running_job_percentage: String,
    /// A Job is pending until one of its pods has all these conditions. By default, until one runs.
    #[serde(skip_serializing_if = "is_zero")]
    pub pending_pod_conditions: Vec<String>,
}

impl ScaledJobSpec {
    pub fn rollout_strategy(&self) -> &str {
        if self.rollout_strategy.is_empty() { &self.rollout.strategy } else { &self.rollout_strategy }
    }
}
