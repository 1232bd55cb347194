//! The canary and blue-green strategies.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_zero;
use crate::{
    CanaryStep, IntOrString, PodTemplateMetadata, RolloutAnalysis, RolloutAnalysisBackground, RolloutTrafficRouting,
};

/// An update strategy. Set exactly one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutStrategy {
    /// Starts the new version beside the old one, then moves all traffic at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blue_green: Option<Box<BlueGreenStrategy>>,
    /// Moves to the new version in steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary: Option<CanaryStrategy>,
}

/// An update that gives the new version a growing share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CanaryStrategy {
    /// A Service to point at the new version's pods only.
    #[serde(skip_serializing_if = "is_zero")]
    pub canary_service: String,
    /// A Service to point at the stable version's pods only.
    #[serde(skip_serializing_if = "is_zero")]
    pub stable_service: String,
    /// What each update does, in order. With no steps it is a rolling update.
    #[serde(skip_serializing_if = "is_zero")]
    pub steps: Vec<CanaryStep>,
    /// The router that splits traffic. Without one, traffic follows the pod counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic_routing: Option<Box<RolloutTrafficRouting>>,
    /// How far below `replicas` the available pods may fall: a count, or a percentage rounded down. The default is 25%.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<IntOrString>,
    /// How far above `replicas` the pod count may rise: a count, or a percentage rounded up. The default is 25%.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_surge: Option<IntOrString>,
    /// An analysis that runs beside the steps, and aborts the update if it fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis: Option<Box<RolloutAnalysisBackground>>,
    /// Keeps new pods off the nodes that run stable pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anti_affinity: Option<Box<AntiAffinity>>,
    /// Labels and annotations that pods carry while they are the canary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary_metadata: Option<Box<PodTemplateMetadata>>,
    /// Labels and annotations that pods carry while they are stable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stable_metadata: Option<Box<PodTemplateMetadata>>,
    /// Seconds that the old version keeps its pods after promotion. Needs a router. The default is 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down_delay_seconds: Option<i32>,
    /// How many old ReplicaSets may wait out that delay at once. The default is no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down_delay_revision_limit: Option<i32>,
    /// With a router, seconds that the canary keeps its pods after an abort. The default is 30; with 0 they go at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abort_scale_down_delay_seconds: Option<i32>,
    /// Shrinks the stable version as traffic leaves it. Needs a router.
    #[serde(skip_serializing_if = "is_zero")]
    pub dynamic_stable_scale: bool,
    /// Two Services that take turns at being the stable one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ping_pong: Option<Box<PingPongSpec>>,
    /// With a router, the fewest pods for a version that gets traffic. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_pods_per_replica_set: Option<i32>,
    /// Lets a step finish before all of its pods are available.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_progress_threshold: Option<Box<ReplicaProgressThreshold>>,
}

/// Two Services that swap roles at each promotion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PingPongSpec {
    /// The first Service's name.
    pub ping_service: String,
    /// The second Service's name.
    pub pong_service: String,
}

/// How many of a step's pods are enough.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicaProgressThreshold {
    /// The unit of `value`: `Percent` or `Pods`.
    #[serde(rename = "type")]
    pub type_: String,
    /// The share or number of pods that must be available.
    pub value: i32,
}

/// An update that switches a Service from one full set of pods to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BlueGreenStrategy {
    /// The Service that carries production traffic.
    pub active_service: String,
    /// A Service to point at the new version before it is promoted.
    #[serde(skip_serializing_if = "is_zero")]
    pub preview_service: String,
    /// How many new pods to run until promotion. The default is `replicas`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview_replica_count: Option<i32>,
    /// Whether to promote without waiting for a user. The default is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_promotion_enabled: Option<bool>,
    /// Seconds to wait before promoting automatically.
    #[serde(skip_serializing_if = "is_zero")]
    pub auto_promotion_seconds: i32,
    /// How many pods a restart may take away at once: a count or a percentage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<IntOrString>,
    /// Seconds that the old version keeps its pods after the switch. The default is 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down_delay_seconds: Option<i32>,
    /// How many old ReplicaSets may wait out that delay at once. The default is no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down_delay_revision_limit: Option<i32>,
    /// An analysis that must succeed before the switch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pre_promotion_analysis: Option<Box<RolloutAnalysis>>,
    /// Keeps new pods off the nodes that run active pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anti_affinity: Option<Box<AntiAffinity>>,
    /// An analysis that runs after the switch, and undoes it on failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_promotion_analysis: Option<Box<RolloutAnalysis>>,
    /// Labels and annotations that pods carry while in preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview_metadata: Option<Box<PodTemplateMetadata>>,
    /// Labels and annotations that pods carry while active.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_metadata: Option<Box<PodTemplateMetadata>>,
    /// Seconds that the preview keeps its pods after an abort. The default is 30; 0 keeps them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abort_scale_down_delay_seconds: Option<i32>,
}

/// How firmly to separate two versions' pods. Set exactly one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AntiAffinity {
    /// Separates them where the scheduler can.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preferred_during_scheduling_ignored_during_execution: Option<PreferredDuringSchedulingIgnoredDuringExecution>,
    /// Leaves a new pod unscheduled rather than share a node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required_during_scheduling_ignored_during_execution: Option<RequiredDuringSchedulingIgnoredDuringExecution>,
}

/// A scheduling preference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PreferredDuringSchedulingIgnoredDuringExecution {
    /// The strength of the preference, from 1 to 100.
    pub weight: i32,
}

/// A scheduling requirement. It has no settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RequiredDuringSchedulingIgnoredDuringExecution {}
