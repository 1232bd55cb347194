//! What a failed Job leads to.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_among;
use crate::types::is_zero;

/// Rules for failed Jobs, and how many restarts they may cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct FailurePolicy {
    /// Restarts of the JobSet, and of single Jobs that have no budget of their own.
    #[serde(skip_serializing_if = "is_zero")]
    pub max_restarts: i32,
    /// By ReplicatedJob: how often `RestartJob` may recreate its Jobs, all together. These leave `maxRestarts` untouched.
    #[serde(skip_serializing_if = "is_zero")]
    pub max_recreates_per_replicated_job: BTreeMap<String, i32>,
    /// `Recreate` replaces each Job once it is gone, and `BlockingRecreate` once all the old ones are.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(extend("default" = "Recreate"))]
    pub restart_strategy: RestartStrategy,
    /// The first that matches a failed Job decides. If none does, the action is `RestartJobSet`.
    #[serde(skip_serializing_if = "is_zero")]
    pub rules: Vec<FailureRule>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum RestartStrategy {
    #[default]
    Recreate,
    BlockingRecreate,
    InPlaceRestart,
}

/// It matches a failed Job that passes all three filters. An empty filter passes every Job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FailureRule {
    /// The default is `failurePolicyRule<index>`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub name: String,
    /// What happens. `RecreateJob` is another spelling of `RestartJob`.
    pub action: FailureAction,
    /// For `RestartJob`: how often each single Job may be recreated. These leave `maxRestarts` untouched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_recreates_per_index: Option<i32>,
    /// Reasons of the Job's `Failed` condition.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub on_job_failure_reasons: Vec<String>,
    /// RE2 patterns, one of which has to occur in that condition's message.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub on_job_failure_message_patterns: Vec<String>,
    /// Names of ReplicatedJobs.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub target_replicated_jobs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum FailureAction {
    FailJobSet,
    RestartJobSet,
    RestartJobSetAndIgnoreMaxRestarts,
    RestartJob,
    RecreateJob,
    RestartJobAndIgnoreMaxRestarts,
}

impl FailureAction {
    /// Whether it recreates one Job, and charges a budget for that.
    pub(crate) fn is_counted_for_one_job(self) -> bool {
        matches!(self, Self::RestartJob | Self::RecreateJob)
    }

    pub fn is_for_one_job(self) -> bool {
        self.is_counted_for_one_job() || self == Self::RestartJobAndIgnoreMaxRestarts
    }
}

impl FailureRule {
    /// `position` is its own, among the rules.
    pub fn name(&self, position: usize) -> String {
        if self.name.is_empty() { format!("failurePolicyRule{position}") } else { self.name.clone() }
    }

    /// Whether it can recreate a Job of this ReplicatedJob at a budget's cost.
    pub(crate) fn charges(&self, replicated_job: &str) -> bool {
        self.action.is_counted_for_one_job() && is_among(&self.target_replicated_jobs, replicated_job)
    }
}
