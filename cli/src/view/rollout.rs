//! What a Rollout's spec and status say, read with the caution that a status may be out of date.

use std::fmt;

use serin_crds::{CanaryStep, RolloutCondition, RolloutSpec, RolloutStatus, names};

use crate::api::Object;

const AWAITS_SPEC: &str = "waiting for rollout spec update to be observed";

#[derive(Clone, Debug)]
pub struct RolloutView {
    pub object: Object,
    pub spec: RolloutSpec,
    pub status: RolloutStatus,
    /// Why the spec or the status is unreadable, and stands here as an empty one.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub phase: String,
    pub message: String,
}

impl Health {
    fn new(phase: &str, message: &str) -> Self {
        Self { phase: phase.into(), message: message.into() }
    }

    fn progressing(message: &str) -> Self {
        Self::new(names::PHASE_PROGRESSING, message)
    }

    pub fn awaiting_workload() -> Self {
        Self::progressing(&format!("{AWAITS_SPEC} for the reference workload"))
    }

    /// The status describes an earlier spec.
    pub fn awaits_the_spec(&self) -> bool {
        self.message.starts_with(AWAITS_SPEC)
    }
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.message.is_empty() { f.write_str(&self.phase) } else { write!(f, "{} - {}", self.phase, self.message) }
    }
}

impl RolloutView {
    pub fn new(object: Object) -> Self {
        let (spec, status) = (object.spec(), object.status());
        let fault = spec.as_ref().err().or(status.as_ref().err()).map(ToString::to_string);
        Self { spec: spec.unwrap_or_default(), status: status.unwrap_or_default(), fault, object }
    }

    /// The stored phase, unless the controller has yet to see a change that could alter it.
    pub fn health(&self) -> Health {
        let status = &self.status;
        let workload_generation = self.object.annotation(names::ANNOTATION_WORKLOAD_GENERATION).unwrap_or_default();
        if let Some(fault) = &self.fault {
            Health::new(names::PHASE_DEGRADED, fault)
        } else if status.phase.is_empty() {
            Health::progressing("waiting for a controller to observe the rollout")
        } else if status.observed_generation.parse().ok() != self.object.metadata.generation {
            Health::progressing(AWAITS_SPEC)
        } else if status.controller_pause && status.pause_conditions.is_empty() && !self.is_held_by_checks() {
            Health::progressing("waiting for rollout to unpause")
        } else if self.spec.workload_ref.is_some() && workload_generation != status.workload_observed_generation {
            Health::awaiting_workload()
        } else if status.phase == names::PHASE_DEGRADED && status.aborted_at.is_some() && !status.abort {
            // A retry changes only the status, so the generation does not tell.
            Health::progressing("waiting for retry to be observed")
        } else if status.promote_full && status.message.starts_with(names::REASON_ROLLOUT_ABORTED) {
            Health::progressing("waiting for full promotion to be observed")
        } else {
            Health::new(&status.phase, &status.message)
        }
    }

    pub fn condition(&self, type_: &str) -> Option<&RolloutCondition> {
        self.status.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// Whether a pod failure or an unmeasured background analysis keeps the step from ending, even after its pause.
    fn is_held_by_checks(&self) -> bool {
        let conditions = [names::CONDITION_POD_FAILURES, names::CONDITION_AWAITING_ANALYSIS];
        self.status.phase == names::PHASE_PROGRESSING
            && conditions.iter().filter_map(|kind| self.condition(kind)).any(|held| held.status == names::STATUS_TRUE)
    }

    /// `None` for an abort by a user. Argo's messages have the cause after the summary, and ours before it.
    pub fn find_abort_cause(&self) -> Option<&str> {
        let condition = self.condition(names::CONDITION_PROGRESSING)?;
        let message = Some(&condition.message).filter(|_| condition.reason == names::REASON_ROLLOUT_ABORTED)?;
        match message.strip_prefix(names::ABORT_SUMMARY) {
            Some(rest) => Some(rest.split_once(": ")?.1),
            None => Some(
                message.rsplit_once(names::ABORT_SUMMARY).map_or(message, |(cause, _)| cause.trim_end_matches("; ")),
            ),
        }
    }

    pub fn is_inconclusive(&self) -> bool {
        let reasons = [names::PAUSE_INCONCLUSIVE_ANALYSIS, names::PAUSE_INCONCLUSIVE_EXPERIMENT];
        self.status.pause_conditions.iter().any(|pause| reasons.contains(&pause.reason.as_str()))
    }

    /// Whether the pause of its present step or preview ends by itself.
    pub fn has_a_timer(&self) -> bool {
        let step = self.steps_begun().and_then(<[_]>::last).and_then(|step| step.pause.as_ref());
        match self.spec.blue_green() {
            Some(strategy) => strategy.auto_promotion_enabled != Some(false),
            None => step.is_some_and(|pause| pause.seconds().is_ok_and(|seconds| seconds.is_some())),
        }
    }

    /// It is paused, and no timer will end that.
    pub fn awaits_a_person(&self, health: &Health) -> bool {
        health.phase == names::PHASE_PAUSED
            && !(self.status.promote_full || self.status.abort)
            && (self.spec.paused || self.is_inconclusive() || !self.has_a_timer())
    }

    /// The controller has answered an abort, and the aborted version gets no more traffic.
    pub fn is_back_on_stable(&self) -> bool {
        let RolloutStatus { aborted_at, blue_green, canary, stable_rs, updated_replicas, .. } = &self.status;
        // By status alone, since the spec may be unreadable, or have a strategy that has yet to begin.
        let has_no_traffic = match &canary.weights {
            Some(weights) => weights.canary.weight == 0,
            None if !blue_green.active_selector.is_empty() => blue_green.active_selector == *stable_rs,
            None => *updated_replicas == 0,
        };
        aborted_at.is_some() && has_no_traffic && self.find_abort_problem().is_none()
    }

    /// What the controller could not do to carry out an abort.
    pub fn find_abort_problem(&self) -> Option<&str> {
        self.condition(names::CONDITION_ABORT_INCOMPLETE).map(|condition| condition.message.as_str())
    }

    pub fn strategy(&self) -> Option<&'static str> {
        self.spec.canary().map(|_| "Canary").or(self.spec.strategy.blue_green.as_ref().map(|_| "BlueGreen"))
    }

    /// Nothing if the Rollout is unreadable, where the default of one replica would be a guess.
    pub fn desired_replicas(&self) -> Option<i32> {
        self.fault.is_none().then(|| self.spec.replicas())
    }

    /// Steps done out of all steps.
    pub fn step(&self) -> Option<String> {
        let steps = self.spec.steps().len();
        self.status.current_step_index.filter(|_| steps > 0).map(|index| format!("{index}/{steps}"))
    }

    /// The steps begun so far, or nothing once the last is done.
    fn steps_begun(&self) -> Option<&[CanaryStep]> {
        self.spec.steps().get(..=usize::try_from(self.status.current_step_index.unwrap_or(0)).ok()?)
    }

    pub(super) fn full_weight(&self) -> i32 {
        self.spec.canary().and_then(|canary| canary.traffic_routing.as_ref()?.max_traffic_weight).unwrap_or(100)
    }

    /// The canary weight that the steps ask for.
    pub fn set_weight(&self) -> Option<i32> {
        self.spec.canary()?;
        Some(match self.steps_begun() {
            _ if self.status.abort => 0,
            Some(steps) => steps.iter().rev().find_map(|step| step.set_weight).unwrap_or(0),
            None => self.full_weight(),
        })
    }

    /// The weight that the canary has: the router's, or else its share of the available pods.
    pub fn actual_weight(&self, available_canary_pods: i32) -> Option<i64> {
        Some(if self.steps_begun().is_none() && !self.status.abort {
            self.set_weight()?.into()
        } else if self.spec.canary()?.traffic_routing.is_some() {
            self.status.canary.weights.as_ref().map_or(0, |weights| weights.canary.weight.into())
        } else {
            let share = (i64::from(available_canary_pods) * 100).checked_div(self.status.available_replicas.into());
            // The two counts come from different objects, either of which may lag.
            share.unwrap_or(0).clamp(0, 100)
        })
    }

    pub fn is_current_run(&self, name: &str) -> bool {
        let RolloutStatus { canary, blue_green, .. } = &self.status;
        let current = [
            canary.current_step_analysis_run_status.as_ref(),
            canary.current_background_analysis_run_status.as_ref(),
            blue_green.pre_promotion_analysis_run_status.as_deref(),
            blue_green.post_promotion_analysis_run_status.as_deref(),
        ];
        current.into_iter().flatten().any(|run| run.name == name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn view(status: Value) -> RolloutView {
        let steps = json!([{"pause": {}}, {"setWeight": 20}, {"pause": {}}, {"setWeight": 60}]);
        let spec = json!({"strategy": {"canary": {"steps": steps}}});
        RolloutView::new(json!({"metadata": {"name": "web", "generation": 2}, "spec": spec, "status": status}).into())
    }

    #[test]
    fn an_outdated_verdict_is_not_reported() {
        let at = "2026-01-01T00:00:00Z";
        for (status, phase) in [
            (json!({"phase": "Healthy", "observedGeneration": "2"}), "Healthy"),
            (json!({"phase": "Healthy", "observedGeneration": "1"}), "Progressing"),
            (json!({"phase": "Healthy", "observedGeneration": "7"}), "Progressing"),
            (json!({"phase": "Healthy"}), "Progressing"),
            (json!(null), "Progressing"),
            (json!({"phase": "Paused", "observedGeneration": "2", "controllerPause": true}), "Progressing"),
            (json!({"phase": "Degraded", "observedGeneration": "2", "abortedAt": at, "abort": true}), "Degraded"),
            (json!({"phase": "Degraded", "observedGeneration": "2", "abortedAt": at}), "Progressing"),
            (json!({"phase": "Healthy", "observedGeneration": "2", "replicas": "many"}), "Degraded"),
        ] {
            assert_eq!(view(status.clone()).health().phase, phase, "{status}");
        }
    }

    #[test]
    fn weights_follow_the_steps_and_the_pods() {
        for (index, abort, set, actual) in
            [(0, false, 0, 33), (2, false, 20, 33), (3, false, 60, 33), (4, false, 100, 100), (0, true, 0, 33)]
        {
            let view = view(json!({"currentStepIndex": index, "abort": abort, "availableReplicas": 3}));
            assert_eq!((view.set_weight(), view.actual_weight(1)), (Some(set), Some(actual)), "step {index}");
        }
        assert_eq!(view(json!({})).actual_weight(1), Some(0));
    }
}
