//! Analysis templates and runs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_zero;
use crate::{AnalysisPhase, AnalysisTemplateRef, FieldRef, IntOrString, MetricProvider, Time};

/// Metrics and arguments from which AnalysisRuns are made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AnalysisTemplateSpec {
    /// What to measure.
    #[serde(skip_serializing_if = "is_zero")]
    pub metrics: Vec<Metric>,
    /// The arguments that metrics use as `{{args.name}}`, with any default values.
    #[serde(skip_serializing_if = "is_zero")]
    pub args: Vec<Argument>,
    /// Metrics that are measured but do not affect the verdict.
    #[serde(skip_serializing_if = "is_zero")]
    pub dry_run: Vec<DryRun>,
    /// How many measurements to keep, by metric.
    #[serde(skip_serializing_if = "is_zero")]
    pub measurement_retention: Vec<MeasurementRetention>,
    /// Other templates whose metrics to include.
    #[serde(skip_serializing_if = "is_zero")]
    pub templates: Vec<AnalysisTemplateRef>,
}

/// What one analysis measures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AnalysisRunSpec {
    /// The metrics, which are measured side by side.
    pub metrics: Vec<Metric>,
    /// The values of the `{{args.name}}` references in the metrics.
    #[serde(skip_serializing_if = "is_zero")]
    pub args: Vec<Argument>,
    /// Setting it ends the run early.
    #[serde(skip_serializing_if = "is_zero")]
    pub terminate: bool,
    /// Metrics whose failure does not fail the run.
    #[serde(skip_serializing_if = "is_zero")]
    pub dry_run: Vec<DryRun>,
    /// How many measurements the status keeps, by metric.
    #[serde(skip_serializing_if = "is_zero")]
    pub measurement_retention: Vec<MeasurementRetention>,
    /// When to delete the run after it ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_strategy: Option<TTLStrategy>,
}

/// A value to measure, how often, and how to judge it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Metric {
    /// A name that is unique in the analysis.
    pub name: String,
    /// The time between measurements, such as `30s`. Without it there is one measurement.
    #[serde(skip_serializing_if = "is_zero")]
    pub interval: String,
    /// The time to wait before the first measurement.
    #[serde(skip_serializing_if = "is_zero")]
    pub initial_delay: String,
    /// How many measurements to take. With an interval and no count, they go on until the run is ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<IntOrString>,
    /// An expression over `result` that is true for a good measurement, such as `result[0] >= 0.99`.
    #[serde(skip_serializing_if = "is_zero")]
    pub success_condition: String,
    /// An expression over `result` that is true for a bad measurement.
    #[serde(skip_serializing_if = "is_zero")]
    pub failure_condition: String,
    /// How many failed measurements are tolerated. The default is 0; -1 turns the limit off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_limit: Option<IntOrString>,
    /// How many inconclusive measurements are tolerated. The default is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconclusive_limit: Option<IntOrString>,
    /// How many errors in a row are tolerated. The default is 4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consecutive_error_limit: Option<IntOrString>,
    /// Where the value comes from.
    pub provider: MetricProvider,
    /// How many successes in a row make the metric succeed. The default, 0, turns this off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consecutive_success_limit: Option<IntOrString>,
}

/// Marks metrics as informative only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DryRun {
    /// A metric's name, or a regular expression for several.
    pub metric_name: String,
}

/// Sets how much history metrics keep.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MeasurementRetention {
    /// A metric's name, or a regular expression for several.
    pub metric_name: String,
    /// How many of the latest measurements to keep.
    pub limit: i32,
}

/// How long a finished run is kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TTLStrategy {
    /// Seconds to keep it, unless one of the other fields applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_after_completion: Option<i32>,
    /// Seconds to keep it if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_after_failure: Option<i32>,
    /// Seconds to keep it if it succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_after_success: Option<i32>,
}

/// A named value for use in metrics.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Argument {
    /// The name that follows `args.` in a reference.
    pub name: String,
    /// A literal value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Takes the value from elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_from: Option<ValueFrom>,
}

/// The source of an argument's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ValueFrom {
    /// A key of a Secret in the run's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_key_ref: Option<SecretKeyRef>,
    /// A field of the Rollout that starts the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_ref: Option<FieldRef>,
}

/// Names one value in a Secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretKeyRef {
    /// The Secret's name.
    pub name: String,
    /// The key in its data.
    pub key: String,
}

/// What a run has measured and concluded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AnalysisRunStatus {
    /// `Pending`, `Running`, `Successful`, `Failed`, `Error` or `Inconclusive`.
    pub phase: AnalysisPhase,
    /// The reason for the phase.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
    /// The state of each metric.
    #[serde(skip_serializing_if = "is_zero")]
    pub metric_results: Vec<MetricResult>,
    /// When the run began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    /// The outcomes of the metrics that decide the verdict.
    #[schemars(skip_serializing_if = "is_zero")]
    pub run_summary: RunSummary,
    /// The outcomes of the dry-run metrics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run_summary: Option<RunSummary>,
    /// When the run ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Time>,
}

/// Metrics counted by outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunSummary {
    /// How many metrics there are.
    #[serde(skip_serializing_if = "is_zero")]
    pub count: i32,
    /// How many succeeded.
    #[serde(skip_serializing_if = "is_zero")]
    pub successful: i32,
    /// How many failed.
    #[serde(skip_serializing_if = "is_zero")]
    pub failed: i32,
    /// How many were inconclusive.
    #[serde(skip_serializing_if = "is_zero")]
    pub inconclusive: i32,
    /// How many could not be measured.
    #[serde(skip_serializing_if = "is_zero")]
    pub error: i32,
}

/// The state of one metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MetricResult {
    /// The metric's name.
    pub name: String,
    /// The verdict on the metric so far.
    pub phase: AnalysisPhase,
    /// The latest measurements, oldest first.
    #[serde(skip_serializing_if = "is_zero")]
    pub measurements: Vec<Measurement>,
    /// The reason for the verdict.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
    /// How many measurements have finished, errors aside.
    #[serde(skip_serializing_if = "is_zero")]
    pub count: i32,
    /// How many measurements succeeded.
    #[serde(skip_serializing_if = "is_zero")]
    pub successful: i32,
    /// How many measurements failed.
    #[serde(skip_serializing_if = "is_zero")]
    pub failed: i32,
    /// How many measurements were inconclusive.
    #[serde(skip_serializing_if = "is_zero")]
    pub inconclusive: i32,
    /// How many measurements ended in an error.
    #[serde(skip_serializing_if = "is_zero")]
    pub error: i32,
    /// How many of the latest measurements in a row were errors.
    #[serde(skip_serializing_if = "is_zero")]
    pub consecutive_error: i32,
    /// True if the metric does not affect the run's verdict.
    #[serde(skip_serializing_if = "is_zero")]
    pub dry_run: bool,
    /// Details from the provider, such as the query as sent.
    #[serde(skip_serializing_if = "is_zero")]
    pub metadata: BTreeMap<String, String>,
    /// How many of the latest measurements in a row succeeded.
    #[serde(skip_serializing_if = "is_zero")]
    pub consecutive_success: i32,
}

/// One reading of a metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Measurement {
    /// The verdict on this reading.
    pub phase: AnalysisPhase,
    /// What went wrong, if anything did.
    #[serde(skip_serializing_if = "is_zero")]
    pub message: String,
    /// When the reading began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    /// When the reading ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Time>,
    /// The value that was read.
    #[serde(skip_serializing_if = "is_zero")]
    pub value: String,
    /// Details from the provider, such as warnings.
    #[serde(skip_serializing_if = "is_zero")]
    pub metadata: BTreeMap<String, String>,
    /// When to look at an unfinished reading again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_at: Option<Time>,
}
