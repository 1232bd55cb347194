//! Canary steps. The step hash is taken over these types' JSON, so the order of their fields matters.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_zero;
use crate::{DryRun, IntOrString, LabelSelector, MeasurementRetention, PodTemplateMetadata, TemplateService};

/// One step of a canary update. Set one action.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CanaryStep {
    /// Gives the canary this percentage of traffic, or of the pods if there is no router.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_weight: Option<i32>,
    /// Waits for a time, or for a user to promote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause: Option<RolloutPause>,
    /// Runs an Experiment and waits for it to succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub experiment: Option<Box<RolloutExperimentStep>>,
    /// Runs an analysis and waits for it to succeed. A failure aborts the update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis: Option<Box<RolloutAnalysis>>,
    /// Sizes the canary apart from its traffic weight. Needs a router.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_canary_scale: Option<Box<SetCanaryScale>>,
    /// Sends requests with certain headers to the canary. Needs a router.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_header_route: Option<Box<SetHeaderRoute>>,
    /// Copies certain requests to the canary. Needs a router.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_mirror_route: Option<Box<SetMirrorRoute>>,
    /// Runs a step plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<Box<PluginStep>>,
}

/// A wait between steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutPause {
    /// Seconds, or a duration such as `30s` or `1h30m`. Without it, the pause lasts until a user promotes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<IntOrString>,
}

/// The templates and arguments from which to make an AnalysisRun.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutAnalysis {
    /// The templates whose metrics the run combines.
    #[serde(skip_serializing_if = "is_zero")]
    pub templates: Vec<AnalysisTemplateRef>,
    /// Values for the templates' arguments.
    #[serde(skip_serializing_if = "is_zero")]
    pub args: Vec<AnalysisRunArgument>,
    /// Metrics that are measured but do not affect the verdict.
    #[serde(skip_serializing_if = "is_zero")]
    pub dry_run: Vec<DryRun>,
    /// How many measurements to keep, by metric.
    #[serde(skip_serializing_if = "is_zero")]
    pub measurement_retention: Vec<MeasurementRetention>,
    /// Labels and annotations for the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis_run_metadata: Option<AnalysisRunMetadata>,
}

/// An analysis that runs beside the steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutAnalysisBackground {
    /// The templates whose metrics are measured throughout the update.
    #[serde(skip_serializing_if = "is_zero")]
    pub templates: Vec<AnalysisTemplateRef>,
    /// Values for those templates' arguments.
    #[serde(skip_serializing_if = "is_zero")]
    pub args: Vec<AnalysisRunArgument>,
    /// Metrics that are measured but cannot abort the update.
    #[serde(skip_serializing_if = "is_zero")]
    pub dry_run: Vec<DryRun>,
    /// How many measurements the background run keeps, by metric.
    #[serde(skip_serializing_if = "is_zero")]
    pub measurement_retention: Vec<MeasurementRetention>,
    /// Labels and annotations for the background run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis_run_metadata: Option<AnalysisRunMetadata>,
    /// The step at which the run starts, counted from 0. The default is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starting_step: Option<i32>,
}

/// Names an analysis template.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AnalysisTemplateRef {
    /// The template's name.
    #[schemars(skip_serializing_if = "is_zero")]
    pub template_name: String,
    /// True for a ClusterAnalysisTemplate, false for an AnalysisTemplate in the same namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_scope: Option<bool>,
}

/// An argument that a Rollout passes to an analysis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AnalysisRunArgument {
    /// The argument's name in the template.
    pub name: String,
    /// A literal value.
    #[serde(skip_serializing_if = "is_zero")]
    pub value: String,
    /// Takes the value from the Rollout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_from: Option<ArgumentValueFrom>,
}

/// The part of a Rollout that supplies a value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ArgumentValueFrom {
    /// The pod-template hash of the `Stable` or the `Latest` version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_template_hash_value: Option<String>,
    /// A field of the Rollout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_ref: Option<FieldRef>,
}

/// Names a field of an object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FieldRef {
    /// The field's path, such as `metadata.labels['app']`.
    pub field_path: String,
}

/// Metadata for an AnalysisRun.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AnalysisRunMetadata {
    /// Labels to put on the run.
    #[serde(skip_serializing_if = "is_zero")]
    pub labels: BTreeMap<String, String>,
    /// Annotations to put on the run.
    #[serde(skip_serializing_if = "is_zero")]
    pub annotations: BTreeMap<String, String>,
}

/// The Experiment that a step creates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutExperimentStep {
    /// The sets of pods to run.
    pub templates: Vec<RolloutExperimentTemplate>,
    /// How long to run, such as `10m`.
    #[serde(skip_serializing_if = "is_zero")]
    pub duration: String,
    /// The analyses to run against those pods.
    #[serde(skip_serializing_if = "is_zero")]
    pub analyses: Vec<RolloutExperimentStepAnalysisTemplateRef>,
    /// Metrics that are measured but do not affect the outcome.
    #[serde(skip_serializing_if = "is_zero")]
    pub dry_run: Vec<DryRun>,
    /// Labels and annotations for the Experiment's runs.
    #[schemars(skip_serializing_if = "is_zero")]
    pub analysis_run_metadata: AnalysisRunMetadata,
    /// Seconds that the pods stay after the Experiment ends. The default is 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down_delay_seconds: Option<i32>,
}

/// One set of pods in an experiment step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutExperimentTemplate {
    /// A name that is unique in the step.
    pub name: String,
    /// Which version to run: `stable` or `canary`.
    pub spec_ref: String,
    /// How many pods to run. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// Extra labels and annotations for the pods.
    #[schemars(skip_serializing_if = "is_zero")]
    pub metadata: PodTemplateMetadata,
    /// Replaces the Rollout's selector for these pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
    /// The percentage of traffic to send to these pods. Needs a router.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<i32>,
    /// Creates a Service for these pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<TemplateService>,
}

/// One analysis in an experiment step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutExperimentStepAnalysisTemplateRef {
    /// A name that is unique in the step.
    pub name: String,
    /// The analysis template to run.
    pub template_name: String,
    /// True if that is a ClusterAnalysisTemplate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_scope: Option<bool>,
    /// Values for the template's arguments.
    #[serde(skip_serializing_if = "is_zero")]
    pub args: Vec<AnalysisRunArgument>,
    /// Keeps the Experiment running until this analysis ends.
    #[serde(skip_serializing_if = "is_zero")]
    pub required_for_completion: bool,
}

/// A canary size. Set one field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SetCanaryScale {
    /// The size as a percentage of `replicas`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<i32>,
    /// The size in pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    /// Returns to sizing the canary by its traffic weight.
    #[serde(skip_serializing_if = "is_zero")]
    pub match_traffic_weight: bool,
}

/// A route to the canary, chosen by request headers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SetHeaderRoute {
    /// The route's name, which must be in `managedRoutes`.
    #[serde(skip_serializing_if = "is_zero")]
    pub name: String,
    /// The headers to look for. An empty list removes the route.
    #[serde(rename = "match", skip_serializing_if = "is_zero")]
    pub match_: Vec<HeaderRoutingMatch>,
}

/// A test of one request header.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HeaderRoutingMatch {
    /// The header's name.
    pub header_name: String,
    /// What its value must be.
    pub header_value: StringMatch,
}

/// A route that copies requests to the canary and discards the replies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SetMirrorRoute {
    /// The route's name, which must be in `managedRoutes`.
    pub name: String,
    /// The requests to copy: those that pass any entry. An empty list removes the route.
    #[serde(rename = "match", skip_serializing_if = "is_zero")]
    pub match_: Vec<RouteMatch>,
    /// The share of those requests to copy. The default is 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percentage: Option<i32>,
}

/// Tests that a request must all pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteMatch {
    /// A test of the HTTP method.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<StringMatch>,
    /// A test of the URL path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<StringMatch>,
    /// Tests of headers, by name.
    #[serde(skip_serializing_if = "is_zero")]
    pub headers: BTreeMap<String, StringMatch>,
}

/// A test of a string. Set exactly one field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StringMatch {
    /// The whole string.
    #[serde(skip_serializing_if = "is_zero")]
    pub exact: String,
    /// How the string starts.
    #[serde(skip_serializing_if = "is_zero")]
    pub prefix: String,
    /// A regular expression that it matches.
    #[serde(skip_serializing_if = "is_zero")]
    pub regex: String,
}

/// A call to a step plugin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PluginStep {
    /// The name under which the controller knows the plugin.
    pub name: String,
    /// Settings that are passed to the plugin as they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub config: Option<Value>,
}
