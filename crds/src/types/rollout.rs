//! The spec of a Rollout, apart from its strategy.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_zero;
use crate::{LabelSelector, PodTemplate, RolloutStrategy, Time};

/// The workload that a Rollout runs, and how it is updated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutSpec {
    /// How many pods to run. The default is 1, or the count of a workloadRef.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// Finds the Rollout's pods. It must match the template's labels, and cannot be changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": ".spec.selector is immutable"}]))]
    pub selector: Option<LabelSelector>,
    /// The pods to run. Changing it starts an update.
    #[serde(skip_serializing_if = "is_zero")]
    pub template: PodTemplate,
    /// Takes the pod template from another workload instead of `template`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_ref: Option<Box<ObjectRef>>,
    /// Seconds that a pod must stay ready before it counts as available. The default is 0.
    #[serde(skip_serializing_if = "is_zero")]
    pub min_ready_seconds: i32,
    /// Lets a return to a recent revision skip its steps and analysis.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_window: Option<RollbackWindowSpec>,
    /// How new pods replace old ones.
    #[serde(skip_serializing_if = "is_zero")]
    pub strategy: RolloutStrategy,
    /// How many old ReplicaSets to keep for undo. The default is 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision_history_limit: Option<i32>,
    /// Holds the update where it is until this is unset.
    #[serde(skip_serializing_if = "is_zero")]
    pub paused: bool,
    /// Seconds without progress after which the Rollout is Degraded. Pauses do not count. The default is 600.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress_deadline_seconds: Option<i32>,
    /// Aborts the update when the progress deadline passes.
    #[serde(skip_serializing_if = "is_zero")]
    pub progress_deadline_abort: bool,
    /// Replaces every pod created before this time, once it has come.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart_at: Option<Time>,
    /// How many finished AnalysisRuns and Experiments to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis: Option<AnalysisRunStrategy>,
}

/// A workload in the same namespace that supplies the pod template.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectRef {
    /// The workload's API version, such as `apps/v1`.
    #[serde(skip_serializing_if = "is_zero")]
    pub api_version: String,
    /// `Deployment`, `ReplicaSet` or `PodTemplate`.
    #[serde(skip_serializing_if = "is_zero")]
    pub kind: String,
    /// The workload's name.
    #[serde(skip_serializing_if = "is_zero")]
    pub name: String,
    /// When to scale a Deployment down: `never` (the default), `onsuccess` or `progressively`.
    #[serde(skip_serializing_if = "is_zero")]
    pub scale_down: String,
}

/// The revisions that count as recent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RollbackWindowSpec {
    /// How many revisions before the stable one are recent.
    #[serde(skip_serializing_if = "is_zero")]
    pub revisions: i32,
}

/// Limits on finished AnalysisRuns and Experiments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AnalysisRunStrategy {
    /// How many successful ones to keep. The default is 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successful_run_history_limit: Option<i32>,
    /// How many failed, errored or inconclusive ones to keep. The default is 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsuccessful_run_history_limit: Option<i32>,
}

/// Labels and annotations to add to an object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PodTemplateMetadata {
    /// The labels to add.
    #[serde(skip_serializing_if = "is_zero")]
    pub labels: BTreeMap<String, String>,
    /// The annotations to add.
    #[serde(skip_serializing_if = "is_zero")]
    pub annotations: BTreeMap<String, String>,
}
