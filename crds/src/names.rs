//! The fixed strings of the API, which clients match on.

// The API.
pub const GROUP: &str = "argoproj.io";
pub const VERSION: &str = "v1alpha1";
pub const API_VERSION: &str = "argoproj.io/v1alpha1";

// Labels.
pub const LABEL_POD_TEMPLATE_HASH: &str = "rollouts-pod-template-hash";
pub const LABEL_ROLLOUT_TYPE: &str = "rollout-type";
pub const LABEL_STEP_INDEX: &str = "step-index";
pub const LABEL_INSTANCE_ID: &str = "argo-rollouts.argoproj.io/controller-instance-id";
/// The instance id of what `serin migrate move` is moving. No controller serves it.
pub const PARKED: &str = "serin-moving";
pub const LABEL_RUN_UID: &str = "analysisrun.argoproj.io/uid";

// Values of the `rollout-type` label.
pub const ROLLOUT_TYPE_STEP: &str = "Step";
pub const ROLLOUT_TYPE_BACKGROUND: &str = "Background";
pub const ROLLOUT_TYPE_PRE_PROMOTION: &str = "PrePromotion";
pub const ROLLOUT_TYPE_POST_PROMOTION: &str = "PostPromotion";

// Annotations.
pub const ANNOTATION_REVISION: &str = "rollout.argoproj.io/revision";
pub const ANNOTATION_REVISION_HISTORY: &str = "rollout.argoproj.io/revision-history";
pub const ANNOTATION_DESIRED_REPLICAS: &str = "rollout.argoproj.io/desired-replicas";
pub const ANNOTATION_WORKLOAD_GENERATION: &str = "rollout.argoproj.io/workload-generation";
pub const ANNOTATION_EPHEMERAL_METADATA: &str = "rollout.argoproj.io/ephemeral-metadata";
pub const ANNOTATION_SCALE_DOWN_DEADLINE: &str = "scale-down-deadline";
pub const ANNOTATION_MANAGED_BY_ROLLOUTS: &str = "argo-rollouts.argoproj.io/managed-by-rollouts";
pub const ANNOTATION_EXPERIMENT_NAME: &str = "experiment.argoproj.io/name";
pub const ANNOTATION_EXPERIMENT_TEMPLATE_NAME: &str = "experiment.argoproj.io/template-name";
pub const ANNOTATION_RUN_NAME: &str = "analysisrun.argoproj.io/name";
pub const ANNOTATION_RUN_NAMESPACE: &str = "analysisrun.argoproj.io/namespace";
pub const ANNOTATION_RUN_METRIC: &str = "analysisrun.argoproj.io/metric-name";
pub const ANNOTATION_NOTIFIED: &str = "notified.notifications.argoproj.io";
pub const ANNOTATION_LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

// A Rollout's phases.
pub const PHASE_HEALTHY: &str = "Healthy";
pub const PHASE_PROGRESSING: &str = "Progressing";
pub const PHASE_PAUSED: &str = "Paused";
pub const PHASE_DEGRADED: &str = "Degraded";

// Condition types.
/// Ours, not Argo's: present while a part of an abort cannot be carried out.
pub const CONDITION_ABORT_INCOMPLETE: &str = "AbortIncomplete";
pub const CONDITION_AVAILABLE: &str = "Available";
pub const CONDITION_COMPLETED: &str = "Completed";
pub const CONDITION_HEALTHY: &str = "Healthy";
pub const CONDITION_INVALID_SPEC: &str = "InvalidSpec";
/// Serin's own: a pod of the new version has failed recently, which holds the update.
pub const CONDITION_POD_FAILURES: &str = "PodFailures";
/// Serin's own: the update waits for a result of its background analysis, or if `False`, that wait ended in a pause.
pub const CONDITION_AWAITING_ANALYSIS: &str = "AwaitingAnalysis";
pub const CONDITION_PAUSED: &str = "Paused";
pub const CONDITION_PROGRESSING: &str = "Progressing";
pub const CONDITION_REPLICA_FAILURE: &str = "ReplicaFailure";

// Condition statuses.
pub const STATUS_TRUE: &str = "True";
pub const STATUS_FALSE: &str = "False";
pub const STATUS_UNKNOWN: &str = "Unknown";

// Condition reasons.
pub const REASON_AVAILABLE: &str = "AvailableReason";
pub const REASON_FOUND_NEW_REPLICA_SET: &str = "FoundNewReplicaSet";
pub const REASON_INVALID_SPEC: &str = "InvalidSpec";
pub const REASON_NEW_REPLICA_SET_AVAILABLE: &str = "NewReplicaSetAvailable";
pub const REASON_NEW_REPLICA_SET_CREATED: &str = "NewReplicaSetCreated";
pub const REASON_PROGRESS_DEADLINE_EXCEEDED: &str = "ProgressDeadlineExceeded";
pub const REASON_REPLICA_SET_CREATE_ERROR: &str = "ReplicaSetCreateError";
pub const REASON_REPLICA_SET_NOT_AVAILABLE: &str = "ReplicaSetNotAvailable";
pub const REASON_REPLICA_SET_UPDATED: &str = "ReplicaSetUpdated";
pub const REASON_ROLLOUT_ABORTED: &str = "RolloutAborted";
pub const REASON_ROLLOUT_COMPLETED: &str = "RolloutCompleted";
pub const REASON_ROLLOUT_HEALTHY: &str = "RolloutHealthy";
pub const REASON_ROLLOUT_PAUSED: &str = "RolloutPaused";
pub const REASON_ROLLOUT_RESUMED: &str = "RolloutResumed";
pub const REASON_ROLLOUT_RETRY: &str = "RolloutRetry";

// Pause reasons.
pub const PAUSE_CANARY_STEP: &str = "CanaryPauseStep";
pub const PAUSE_BLUE_GREEN: &str = "BlueGreenPause";
pub const PAUSE_INCONCLUSIVE_ANALYSIS: &str = "InconclusiveAnalysisRun";
pub const PAUSE_INCONCLUSIVE_EXPERIMENT: &str = "InconclusiveExperiment";

// Values of `status.duration.completionStatus`.
pub const COMPLETION_PROMOTED: &str = "Promoted";
pub const COMPLETION_FAST_PROMOTED: &str = "FastPromoted";
pub const COMPLETION_ABORTED: &str = "Aborted";
pub const COMPLETION_SUPERSEDED: &str = "Superseded";
pub const COMPLETION_ROLLED_BACK: &str = "RolledBack";
pub const COMPLETION_FAST_ROLLED_BACK: &str = "FastRolledBack";
pub const COMPLETIONS: [&str; 6] = [
    COMPLETION_PROMOTED,
    COMPLETION_FAST_PROMOTED,
    COMPLETION_ABORTED,
    COMPLETION_SUPERSEDED,
    COMPLETION_ROLLED_BACK,
    COMPLETION_FAST_ROLLED_BACK,
];

/// Followed by the revision. It ends the message of an abort, after the cause; in Argo's messages it comes first.
pub const ABORT_SUMMARY: &str = "Rollout aborted update to revision ";
