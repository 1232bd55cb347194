//! What a spec means once its absent fields take their defaults.

use std::fmt;

use crate::duration::{self, DurationError};
use crate::{
    AnalysisTemplateRef, AntiAffinity, BlueGreenStrategy, CanaryStep, CanaryStrategy, IntOrString, Kind, ObjectRef,
    PodTemplateMetadata, ReplicaProgressThreshold, RolloutExperimentStepAnalysisTemplateRef, RolloutPause, RolloutSpec,
};

const DEFAULT_SURGE_AND_UNAVAILABLE: Allowance = Allowance::Percent(25);

impl RolloutSpec {
    pub fn replicas(&self) -> i32 {
        self.replicas.unwrap_or(1)
    }

    pub fn revision_history_limit(&self) -> i32 {
        self.revision_history_limit.unwrap_or(10)
    }

    pub fn progress_deadline_seconds(&self) -> i32 {
        self.progress_deadline_seconds.unwrap_or(600)
    }

    pub fn successful_run_history_limit(&self) -> i32 {
        self.analysis.as_ref().and_then(|limits| limits.successful_run_history_limit).unwrap_or(5)
    }

    pub fn unsuccessful_run_history_limit(&self) -> i32 {
        self.analysis.as_ref().and_then(|limits| limits.unsuccessful_run_history_limit).unwrap_or(5)
    }

    pub fn canary(&self) -> Option<&CanaryStrategy> {
        self.strategy.canary.as_ref()
    }

    /// The canary's steps. Another strategy has none.
    pub fn steps(&self) -> &[CanaryStep] {
        self.canary().map_or(&[], |canary| &canary.steps)
    }

    /// `None` beside a canary too, where it is not known which of the two is meant.
    pub fn blue_green(&self) -> Option<&BlueGreenStrategy> {
        self.strategy.blue_green.as_deref().filter(|_| self.canary().is_none())
    }

    /// Each Service that it names, with the field under `spec.strategy`.
    pub fn services(&self) -> impl Iterator<Item = (String, &str)> {
        let of_canary = self.canary().into_iter().flat_map(CanaryStrategy::services);
        let of_blue_green = self.blue_green().into_iter().flat_map(|strategy| {
            [("activeService", &*strategy.active_service), ("previewService", &*strategy.preview_service)]
        });
        of_canary
            .map(|(field, name)| (format!("canary.{field}"), name))
            .chain(of_blue_green.map(|(field, name)| (format!("blueGreen.{field}"), name)))
            .filter(|(_, name)| !name.is_empty())
    }

    /// The templates that its analyses and Experiments name directly.
    pub fn analysis_templates(&self) -> Vec<AnalysisTemplateRef> {
        let gates =
            self.blue_green().into_iter().flat_map(|it| [&it.pre_promotion_analysis, &it.post_promotion_analysis]);
        let analyses = self.steps().iter().map(|step| &step.analysis).chain(gates).flatten();
        let background = self.canary().and_then(|canary| canary.analysis.as_ref()).map(|it| &it.templates);
        let experiments = self.steps().iter().filter_map(|step| step.experiment.as_ref());
        let in_experiments = experiments.flat_map(|it| &it.analyses).map(|analysis| analysis.template());
        analyses.map(|it| &it.templates).chain(background).flatten().cloned().chain(in_experiments).collect()
    }

    pub fn anti_affinity(&self) -> Option<&AntiAffinity> {
        self.canary().map(|it| &it.anti_affinity).or(self.blue_green().map(|it| &it.anti_affinity))?.as_deref()
    }

    /// What the pods of the stable version carry, or else those of the one being tried.
    pub fn pod_metadata(&self, is_stable: bool) -> Option<&PodTemplateMetadata> {
        let of_canary = self.canary().map(|it| [&it.canary_metadata, &it.stable_metadata]);
        let roles = of_canary.or(self.blue_green().map(|it| [&it.preview_metadata, &it.active_metadata]))?;
        roles[usize::from(is_stable)].as_deref()
    }

    /// How many pods a restart may take away at once.
    pub fn restart_allowance(&self) -> i32 {
        let limit = self.canary().map(|it| &it.max_unavailable).or(self.blue_green().map(|it| &it.max_unavailable));
        let pods = Allowance::hundredths_of_pods(limit.and_then(Option::as_ref), self.replicas().unsigned_abs().into());
        i32::try_from(pods / 100).unwrap_or(i32::MAX).max(1)
    }
}

impl ObjectRef {
    /// `None` unless it is a kind that has a pod template.
    pub fn workload_kind(&self) -> Option<Kind> {
        let is_named = |kind: &Kind| (kind.api_version(), kind.name()) == (&self.api_version, &self.kind);
        [Kind::Deployment, Kind::ReferencedReplicaSet, Kind::PodTemplate].into_iter().find(is_named)
    }
}

impl RolloutExperimentStepAnalysisTemplateRef {
    pub fn template(&self) -> AnalysisTemplateRef {
        AnalysisTemplateRef { template_name: self.template_name.clone(), cluster_scope: self.cluster_scope }
    }
}

impl ReplicaProgressThreshold {
    /// Whether `available` pods of `wanted` are enough. None never are, and all always.
    pub fn is_met(&self, available: i32, wanted: i32) -> bool {
        let [available, wanted, value] = [available, wanted, self.value].map(i64::from);
        let reaches = if self.type_ == "Pods" { available >= value } else { available * 100 >= value * wanted };
        available >= wanted || (available > 0 && reaches)
    }
}

/// A valid `maxSurge` or `maxUnavailable`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Allowance {
    Pods(u32),
    Percent(u32),
}

impl Allowance {
    /// Any string is a percentage, with or without its sign.
    pub(crate) fn parse(value: &IntOrString) -> Option<Self> {
        match value {
            IntOrString::Int(pods) => u32::try_from(*pods).ok().map(Self::Pods),
            IntOrString::String(text) => text.strip_suffix('%').unwrap_or(text).parse().ok().map(Self::Percent),
        }
    }

    fn hundredths_of_pods(value: Option<&IntOrString>, replicas: u64) -> u64 {
        match value.and_then(Self::parse).unwrap_or(DEFAULT_SURGE_AND_UNAVAILABLE) {
            Self::Pods(pods) => u64::from(pods) * 100,
            Self::Percent(percent) => u64::from(percent) * replicas,
        }
    }
}

impl CanaryStrategy {
    /// Each Service that it names, with the field.
    pub fn services(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let pair = self.ping_pong.iter().flat_map(|pair| {
            [("pingPong.pingService", &pair.ping_service), ("pingPong.pongService", &pair.pong_service)]
        });
        let all =
            [("stableService", &self.stable_service), ("canaryService", &self.canary_service)].into_iter().chain(pair);
        all.filter(|(_, name)| !name.is_empty()).map(|(field, name)| (field, name.as_str()))
    }

    /// `maxSurge` and `maxUnavailable` in pods. An invalid value counts as the default, and `replicas` plus the surge
    /// never overflows.
    pub fn surge_and_unavailable(&self, replicas: i32) -> (i32, i32) {
        let replicas = replicas.max(0);
        let hundredths = |value| Allowance::hundredths_of_pods(value, replicas.unsigned_abs().into());
        let at_most = |pods: u64, limit: i32| i32::try_from(pods).map_or(limit, |pods| pods.min(limit));
        let surge = at_most(hundredths(self.max_surge.as_ref()).div_ceil(100), i32::MAX - replicas);
        let unavailable = hundredths(self.max_unavailable.as_ref()) / 100;
        // With no room on either side, an update could never start.
        (surge, at_most(unavailable.max(u64::from(surge == 0)), replicas))
    }
}

impl RolloutPause {
    /// The length in whole seconds, or `None` for a pause that waits for a user. Validation refuses a negative one.
    pub fn seconds(&self) -> Result<Option<i64>, DurationError> {
        Ok(match &self.duration {
            None => None,
            Some(IntOrString::Int(seconds)) => Some((*seconds).into()),
            Some(IntOrString::String(text)) => Some(match text.parse::<i32>() {
                Ok(seconds) => seconds.into(),
                Err(_) => duration::parse(text)?.as_secs(),
            }),
        })
    }
}

/// The step as the `RolloutStepCompleted` Event words it.
impl fmt::Display for CanaryStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = self.set_canary_scale.as_deref();
        match self {
            Self { set_weight: Some(weight), .. } => write!(f, "setWeight: {weight}"),
            Self { pause: Some(RolloutPause { duration: Some(duration) }), .. } => write!(f, "pause: {duration}"),
            Self { pause: Some(_), .. } => f.write_str("pause"),
            Self { experiment: Some(_), .. } => f.write_str("experiment"),
            Self { analysis: Some(_), .. } => f.write_str("analysis"),
            _ if let Some(weight) = scale.and_then(|s| s.weight) => write!(f, "setCanaryScale{{weight: {weight}}}"),
            _ if scale.is_some_and(|s| s.match_traffic_weight) => {
                f.write_str("setCanaryScale{matchTrafficWeight: true}")
            }
            _ if let Some(pods) = scale.and_then(|s| s.replicas) => write!(f, "setCanaryScale{{replicas: {pods}}}"),
            Self { plugin: Some(plugin), .. } => write!(f, "plugin: {}", plugin.name),
            Self { set_header_route: Some(route), .. } => write!(f, "setHeaderRoute: {}", route.name),
            Self { set_mirror_route: Some(route), .. } => write!(f, "setMirrorRoute: {}", route.name),
            _ => f.write_str("invalid"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn surge_rounds_up_and_unavailable_down() {
        for (surge, unavailable, replicas, expected) in [
            (json!(null), json!(null), 10, (3, 2)),
            (json!("2"), json!(2), 10, (1, 2)),
            (json!(0), json!("1%"), 10, (0, 1)),
            (json!(0), json!(50), 10, (0, 10)),
            (json!("lots"), json!(-1), 10, (3, 2)),
            (json!(null), json!(null), -5, (0, 0)),
            (json!("4000000000%"), json!("4000000000%"), i32::MAX - 1, (1, i32::MAX - 1)),
        ] {
            let canary: CanaryStrategy = from_value(json!({"maxSurge": surge, "maxUnavailable": unavailable})).unwrap();
            assert_eq!(canary.surge_and_unavailable(replicas), expected, "{surge} {unavailable} {replicas}");
        }
    }

    #[test]
    fn pauses_have_a_length_and_a_wording() {
        for (duration, seconds, wording) in [
            (json!(null), None, "pause"),
            (json!(30), Some(30), "pause: 30"),
            (json!("30"), Some(30), "pause: 30"),
            (json!("1m1.9s"), Some(61), "pause: 1m1.9s"),
        ] {
            let step: CanaryStep = from_value(json!({"pause": {"duration": duration}})).unwrap();
            assert_eq!(step.to_string(), wording);
            assert_eq!(step.pause.unwrap().seconds(), Ok(seconds));
        }
        assert!(RolloutPause { duration: Some("1d".into()) }.seconds().is_err());
    }
}
