//! The status of a Rollout, which also carries users' orders to the controller.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_zero;
use crate::{AnalysisPhase, Time};

/// Where a Rollout stands. Clients also write here to abort, retry and promote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutStatus {
    /// True while the update is aborted. Setting it aborts; clearing it retries.
    #[serde(skip_serializing_if = "is_zero")]
    pub abort: bool,
    /// Why the controller has paused. Clearing it resumes.
    #[serde(skip_serializing_if = "is_zero")]
    pub pause_conditions: Vec<PauseCondition>,
    /// True from when the controller pauses until it has acted on the resume.
    #[serde(skip_serializing_if = "is_zero")]
    pub controller_pause: bool,
    /// When the update was aborted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aborted_at: Option<Time>,
    /// The pod-template hash of the newest version.
    #[serde(skip_serializing_if = "is_zero")]
    pub current_pod_hash: String,
    /// A hash of the steps. When it changes, the update starts again.
    #[serde(skip_serializing_if = "is_zero")]
    pub current_step_hash: String,
    /// How many pods exist, of all versions.
    #[serde(skip_serializing_if = "is_zero")]
    pub replicas: i32,
    /// How many pods run the newest version.
    #[serde(skip_serializing_if = "is_zero")]
    pub updated_replicas: i32,
    /// How many pods are ready.
    #[serde(skip_serializing_if = "is_zero")]
    pub ready_replicas: i32,
    /// How many pods have been ready for `minReadySeconds`.
    #[serde(skip_serializing_if = "is_zero")]
    pub available_replicas: i32,
    /// The step in progress, counted from 0. It equals the number of steps when all are done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_step_index: Option<i32>,
    /// Goes into the pod-template hash, and rises when a ReplicaSet's name is taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<i32>,
    /// The `metadata.generation` that this status describes.
    #[serde(skip_serializing_if = "is_zero")]
    pub observed_generation: String,
    /// Separate aspects of the Rollout's state.
    #[serde(skip_serializing_if = "is_zero")]
    pub conditions: Vec<RolloutCondition>,
    /// The state of a canary update.
    #[schemars(skip_serializing_if = "is_zero")]
    pub canary: CanaryStatus,
    /// The state of a blue-green update.
    #[schemars(skip_serializing_if = "is_zero")]
    pub blue_green: BlueGreenStatus,
    /// The pod count that autoscalers see.
    #[serde(rename = "HPAReplicas", skip_serializing_if = "is_zero")]
    pub hpa_replicas: i32,
    /// The label selector that autoscalers see.
    #[serde(skip_serializing_if = "is_zero")]
    pub selector: String,
    /// The pod-template hash of the version last promoted.
    #[serde(rename = "stableRS", skip_serializing_if = "is_zero")]
    pub stable_rs: String,
    /// The last `spec.restartAt` that was carried out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restarted_at: Option<Time>,
    /// Setting it skips the remaining steps, pauses and analysis.
    #[serde(skip_serializing_if = "is_zero")]
    pub promote_full: bool,
    /// `Healthy`, `Progressing`, `Paused` or `Degraded`. It is current only if `observedGeneration` is.
    #[serde(skip_serializing_if = "is_zero")]
    pub phase: String,
    /// The reason for the phase.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
    /// The generation of the `workloadRef` target that this status describes.
    #[serde(skip_serializing_if = "is_zero")]
    pub workload_observed_generation: String,
    /// The AWS resources behind the Ingress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alb: Option<Box<ALBStatus>>,
    /// The AWS resources behind each of several Ingresses.
    #[serde(skip_serializing_if = "is_zero")]
    pub albs: Vec<ALBStatus>,
    /// The timing of the latest update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<RolloutDurationStatus>,
}

/// One reason for which the controller has paused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PauseCondition {
    /// `CanaryPauseStep`, `BlueGreenPause`, `InconclusiveAnalysisRun` or `InconclusiveExperiment`.
    pub reason: String,
    /// When the pause began.
    pub start_time: Time,
}

/// One aspect of a Rollout's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutCondition {
    /// `Available`, `Completed`, `Healthy`, `InvalidSpec`, `Paused`, `Progressing` or `ReplicaFailure`.
    #[serde(rename = "type")]
    pub type_: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// When the condition was last written.
    pub last_update_time: Time,
    /// When its status last changed.
    pub last_transition_time: Time,
    /// The cause, as one word for programs.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
}

/// The timing of one attempt at an update.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutDurationStatus {
    /// When the attempt began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout_started_at: Option<Time>,
    /// Since when it has been waiting for a user, if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manual_pause_started_at: Option<Time>,
    /// Seconds spent in earlier waits for a user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_manual_pause_duration_seconds: Option<i64>,
    /// When the attempt ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Time>,
    /// `Promoted`, `FastPromoted`, `Aborted`, `Superseded`, `RolledBack` or `FastRolledBack`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_status: Option<String>,
}

/// The state of a canary update.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CanaryStatus {
    /// The run that the current step waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_step_analysis_run_status: Option<RolloutAnalysisRunStatus>,
    /// The run that goes on beside the steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_background_analysis_run_status: Option<RolloutAnalysisRunStatus>,
    /// The name of the Experiment in progress.
    #[serde(skip_serializing_if = "is_zero")]
    pub current_experiment: String,
    /// The weights last given to the router.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<Box<TrafficWeights>>,
    /// Which Service is the stable one: `ping` or `pong`.
    #[serde(skip_serializing_if = "is_zero")]
    pub stable_ping_pong: String,
    /// What each plugin step has done in this update.
    #[serde(skip_serializing_if = "is_zero")]
    pub step_plugin_statuses: Vec<StepPluginStatus>,
}

/// The state of a blue-green update.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BlueGreenStatus {
    /// The pod-template hash that the preview Service selects.
    #[serde(skip_serializing_if = "is_zero")]
    pub preview_selector: String,
    /// The pod-template hash that the active Service selects.
    #[serde(skip_serializing_if = "is_zero")]
    pub active_selector: String,
    /// True once the preview has passed and may grow to full size.
    #[serde(skip_serializing_if = "is_zero")]
    pub scale_up_preview_check_point: bool,
    /// The run that comes before the switch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pre_promotion_analysis_run_status: Option<Box<RolloutAnalysisRunStatus>>,
    /// The run that comes after the switch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_promotion_analysis_run_status: Option<Box<RolloutAnalysisRunStatus>>,
}

/// An AnalysisRun as its Rollout last saw it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutAnalysisRunStatus {
    /// The run's name.
    pub name: String,
    /// The run's phase.
    pub status: AnalysisPhase,
    /// The run's message.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
}

/// How traffic is split.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TrafficWeights {
    /// The canary's share.
    pub canary: WeightDestination,
    /// The stable version's share.
    pub stable: WeightDestination,
    /// The shares of an Experiment's pods.
    #[serde(skip_serializing_if = "is_zero")]
    pub additional: Vec<WeightDestination>,
    /// Whether the router has confirmed these weights. Absent if it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
}

/// One share of traffic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WeightDestination {
    /// The size of the share.
    pub weight: i32,
    /// The Service that receives it.
    #[serde(skip_serializing_if = "is_zero")]
    pub service_name: String,
    /// The version that receives it.
    #[serde(skip_serializing_if = "is_zero")]
    pub pod_template_hash: String,
}

/// One operation of a plugin step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StepPluginStatus {
    /// The step's position, counted from 0.
    pub index: i32,
    /// The plugin's name.
    pub name: String,
    /// `Run`, `Terminate` or `Abort`.
    pub operation: String,
    /// `Running`, `Successful`, `Failed` or `Error`.
    #[serde(skip_serializing_if = "is_zero")]
    pub phase: String,
    /// What the plugin said of the phase.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
    /// When the plugin was first called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    /// When it was last called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Time>,
    /// When the operation ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Time>,
    /// How long to wait before the next call.
    #[serde(skip_serializing_if = "is_zero")]
    pub backoff: String,
    /// How many calls have been made.
    #[serde(skip_serializing_if = "is_zero")]
    pub executions: i32,
    /// True if the plugin is turned off, so that the step is skipped.
    #[serde(skip_serializing_if = "is_zero")]
    pub disabled: bool,
    /// State that the plugin keeps between calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub status: Option<Value>,
}

/// The AWS resources behind one Ingress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ALBStatus {
    /// The load balancer.
    #[serde(skip_serializing_if = "is_zero")]
    pub load_balancer: AwsResourceRef,
    /// The canary's target group.
    #[serde(skip_serializing_if = "is_zero")]
    pub canary_target_group: AwsResourceRef,
    /// The stable version's target group.
    #[serde(skip_serializing_if = "is_zero")]
    pub stable_target_group: AwsResourceRef,
    /// The Ingress's name.
    #[serde(skip_serializing_if = "is_zero")]
    pub ingress: String,
}

/// Names an AWS resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AwsResourceRef {
    /// Its short name.
    pub name: String,
    /// Its Amazon Resource Name.
    pub arn: String,
    /// Its name as CloudWatch dimensions spell it.
    #[serde(skip_serializing_if = "is_zero")]
    pub full_name: String,
}

impl RolloutStatus {
    /// Whether there is a version beside the stable one, aborted or not. A first deployment has none.
    pub fn has_unpromoted_version(&self) -> bool {
        !self.stable_rs.is_empty() && self.stable_rs != self.current_pod_hash
    }

    /// Whether there is a version beside the stable one that has been neither promoted nor aborted.
    pub fn is_updating(&self) -> bool {
        self.has_unpromoted_version() && !self.abort
    }

    /// The names of the runs that it waits on or watches, in either strategy.
    pub fn current_runs(&self) -> impl Iterator<Item = &str> {
        let records = [
            self.canary.current_step_analysis_run_status.as_ref(),
            self.canary.current_background_analysis_run_status.as_ref(),
            self.blue_green.pre_promotion_analysis_run_status.as_deref(),
            self.blue_green.post_promotion_analysis_run_status.as_deref(),
        ];
        records.into_iter().flatten().map(|record| record.name.as_str())
    }
}
