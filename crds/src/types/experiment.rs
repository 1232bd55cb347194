//! Experiments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_zero;
use crate::{
    AnalysisPhase, AnalysisRunMetadata, AnalysisTemplateRef, Argument, DryRun, LabelSelector, MeasurementRetention,
    PodTemplate, Time,
};

/// Short-lived sets of pods, and the analyses that compare them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ExperimentSpec {
    /// The sets of pods to run.
    pub templates: Vec<TemplateSpec>,
    /// How long to run once all pods are available, such as `10m`.
    #[serde(skip_serializing_if = "is_zero")]
    pub duration: String,
    /// Seconds that the pods have to become available. The default is 600.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress_deadline_seconds: Option<i32>,
    /// Setting it ends the Experiment early.
    #[serde(skip_serializing_if = "is_zero")]
    pub terminate: bool,
    /// The analyses to start once all pods are available.
    #[serde(skip_serializing_if = "is_zero")]
    pub analyses: Vec<ExperimentAnalysisTemplateRef>,
    /// Seconds that the pods stay after the end. The default is 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down_delay_seconds: Option<i32>,
    /// Metrics that are measured but do not affect the outcome.
    #[serde(skip_serializing_if = "is_zero")]
    pub dry_run: Vec<DryRun>,
    /// How many measurements the runs keep, by metric.
    #[serde(skip_serializing_if = "is_zero")]
    pub measurement_retention: Vec<MeasurementRetention>,
    /// Labels and annotations for the runs.
    #[serde(skip_serializing_if = "is_zero")]
    pub analysis_run_metadata: AnalysisRunMetadata,
}

/// One set of pods in an Experiment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateSpec {
    /// A name that is unique in the Experiment.
    pub name: String,
    /// How many pods to run. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// Seconds that a pod must stay ready before it counts as available.
    #[serde(skip_serializing_if = "is_zero")]
    pub min_ready_seconds: i32,
    /// Finds the pods. It must match the template's labels.
    pub selector: LabelSelector,
    /// The pods to run.
    pub template: PodTemplate,
    /// Creates a Service for the pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<TemplateService>,
}

/// A Service for one set of an Experiment's pods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateService {
    /// The Service's name. The default is the ReplicaSet's.
    #[serde(skip_serializing_if = "is_zero")]
    pub name: String,
}

/// One analysis in an Experiment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ExperimentAnalysisTemplateRef {
    /// A name that is unique in the Experiment.
    pub name: String,
    /// The analysis template to run.
    pub template_name: String,
    /// True if that is a ClusterAnalysisTemplate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_scope: Option<bool>,
    /// Values for the template's arguments.
    #[serde(skip_serializing_if = "is_zero")]
    pub args: Vec<Argument>,
    /// Keeps the Experiment running until this analysis ends.
    #[serde(skip_serializing_if = "is_zero")]
    pub required_for_completion: bool,
}

/// Where an Experiment stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ExperimentStatus {
    /// `Pending`, `Running`, `Successful`, `Failed`, `Error` or `Inconclusive`.
    #[schemars(skip_serializing_if = "is_zero")]
    pub phase: AnalysisPhase,
    /// The reason for the phase.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
    /// The state of each set of pods.
    #[serde(skip_serializing_if = "is_zero")]
    pub template_statuses: Vec<TemplateStatus>,
    /// When all pods had become available, which starts the duration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available_at: Option<Time>,
    /// Separate aspects of the Experiment's state.
    #[serde(skip_serializing_if = "is_zero")]
    pub conditions: Vec<ExperimentCondition>,
    /// The state of each analysis.
    #[serde(skip_serializing_if = "is_zero")]
    pub analysis_runs: Vec<ExperimentAnalysisRunStatus>,
}

/// The state of one set of an Experiment's pods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateStatus {
    /// The template's name.
    pub name: String,
    /// How many pods exist.
    pub replicas: i32,
    /// How many pods match the template.
    pub updated_replicas: i32,
    /// How many pods are ready.
    pub ready_replicas: i32,
    /// How many pods have been ready for `minReadySeconds`.
    pub available_replicas: i32,
    /// Goes into the pod-template hash, and rises when a ReplicaSet's name is taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<i32>,
    /// `Progressing`, `Running`, `Successful`, `Failed` or `Error`.
    #[serde(skip_serializing_if = "is_zero")]
    pub status: String,
    /// The reason for that status.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
    /// When the pods last made progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
    /// The Service made for the pods.
    #[serde(skip_serializing_if = "is_zero")]
    pub service_name: String,
    /// The pods' template hash.
    #[serde(skip_serializing_if = "is_zero")]
    pub pod_template_hash: String,
}

/// One aspect of an Experiment's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ExperimentCondition {
    /// `InvalidSpec`, `Completed`, `Progressing`, `Running` or `ReplicaFailure`.
    #[serde(rename = "type")]
    pub type_: String,
    /// Whether it holds: `True`, `False` or `Unknown`.
    pub status: String,
    /// When it was last written.
    pub last_update_time: Time,
    /// When it last began or ceased to hold.
    pub last_transition_time: Time,
    /// Why, as one word for programs.
    pub reason: String,
    /// Why, for people.
    pub message: String,
}

/// An AnalysisRun as its Experiment last saw it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ExperimentAnalysisRunStatus {
    /// The analysis's name in the Experiment.
    pub name: String,
    /// The run's name.
    pub analysis_run: String,
    /// The run's phase.
    pub phase: AnalysisPhase,
    /// The run's message.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
}

impl ExperimentAnalysisTemplateRef {
    pub fn template(&self) -> AnalysisTemplateRef {
        AnalysisTemplateRef { template_name: self.template_name.clone(), cluster_scope: self.cluster_scope }
    }
}
