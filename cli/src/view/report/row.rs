//! One line's worth of a Rollout, from the object alone.

use serde::{Deserialize, Serialize};
use serin_crds::{PauseCondition, Time, names};

use crate::view::rollout::RolloutView;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RolloutRow {
    pub namespace: String,
    pub name: String,
    pub strategy: Option<&'static str>,
    pub phase: String,
    pub message: String,
    /// The message of the `PodFailures` condition, while that holds the update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_failures: Option<String>,
    /// When the phase began, if that is recorded.
    pub since: Option<Time>,
    pub aborted: bool,
    /// Paused, with no timer to end the pause.
    pub awaits_promotion: bool,
    pub revision: Option<u64>,
    /// The number of steps done, which is the index of the current one.
    pub step: Option<i32>,
    pub step_count: usize,
    pub set_weight: Option<i32>,
    /// The weight that stands for all traffic.
    pub max_weight: i32,
    pub desired: Option<i32>,
    pub current: i32,
    pub updated: i32,
    pub ready: i32,
    pub available: i32,
    /// Those of the Rollout's own template, so none with a `workloadRef`.
    pub images: Vec<String>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Container {
    name: String,
    image: String,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodContainers {
    pub containers: Vec<Container>,
    init_containers: Vec<Container>,
}

impl RolloutRow {
    pub fn new(rollout: &RolloutView) -> Self {
        let (status, health) = (&rollout.status, rollout.health());
        let is_untimed = |pause| !is_timed(rollout, pause);
        let pod_failures =
            rollout.condition(names::CONDITION_POD_FAILURES).filter(|condition| condition.status == names::STATUS_TRUE);
        Self {
            namespace: rollout.object.namespace().into(),
            name: rollout.object.name().into(),
            strategy: rollout.strategy(),
            since: since(rollout, &health.phase),
            aborted: status.abort,
            awaits_promotion: health.phase == names::PHASE_PAUSED
                && (rollout.spec.paused || status.pause_conditions.iter().any(is_untimed)),
            phase: health.phase,
            message: health.message,
            pod_failures: pod_failures.map(|condition| condition.message.clone()),
            revision: rollout.object.revision(),
            step: status.current_step_index,
            step_count: rollout.spec.steps().len(),
            set_weight: rollout.set_weight(),
            max_weight: rollout.full_weight(),
            desired: rollout.desired_replicas(),
            current: status.replicas,
            updated: status.updated_replicas,
            ready: status.ready_replicas,
            available: status.available_replicas,
            images: containers(rollout.spec.template.json()).containers.into_iter().map(|it| it.image).collect(),
        }
    }
}

/// A malformed pod template, which validation reports, has none.
pub fn containers(template: &str) -> PodContainers {
    #[derive(Deserialize)]
    struct Template {
        spec: PodContainers,
    }
    serde_json::from_str::<Template>(template).map(|template| template.spec).unwrap_or_default()
}

fn is_timed(rollout: &RolloutView, pause: &PauseCondition) -> bool {
    match pause.reason.as_str() {
        names::PAUSE_CANARY_STEP => {
            let index = rollout.status.current_step_index.and_then(|index| usize::try_from(index).ok());
            index.and_then(|index| rollout.spec.steps().get(index)?.pause.as_ref()?.duration.as_ref()).is_some()
        }
        names::PAUSE_BLUE_GREEN => rollout.spec.blue_green().is_some_and(|strategy| {
            strategy.auto_promotion_enabled != Some(false) && strategy.auto_promotion_seconds > 0
        }),
        _ => false,
    }
}

fn since(rollout: &RolloutView, phase: &str) -> Option<Time> {
    let status = &rollout.status;
    let changed = |type_: &str| rollout.condition(type_).map(|it| it.last_transition_time);
    match phase {
        names::PHASE_HEALTHY => changed(names::CONDITION_HEALTHY),
        // Nothing records when `spec.paused` was set: the Paused condition dates from the controller's pause.
        names::PHASE_PAUSED if rollout.spec.paused && status.controller_pause => None,
        names::PHASE_PAUSED => {
            status.pause_conditions.first().map(|it| it.start_time).or(changed(names::CONDITION_PAUSED))
        }
        names::PHASE_DEGRADED => {
            changed(names::CONDITION_INVALID_SPEC).or(status.aborted_at).or(changed(names::CONDITION_PROGRESSING))
        }
        _ => [changed(names::CONDITION_HEALTHY), changed(names::CONDITION_PROGRESSING)].into_iter().max().flatten(),
    }
}
