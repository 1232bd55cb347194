//! Why a Rollout is not moving, and how much of that its status tells.

use jiff::Timestamp;
use serin_crds::names::{CONDITION_INVALID_SPEC, PHASE_HEALTHY};
use serin_crds::{FieldError, RolloutStatus};

use super::autoscaled;
use super::status::{AWAITS_DRAINING, AWAITS_ROUTER, AWAITS_SERVICES, CONDITION_BLOCKED};
use crate::conditions;

/// Why a Rollout is not moving.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
pub enum Waiting {
    /// It is fully promoted and healthy.
    Nothing,
    /// It moves on as soon as this plan is carried out.
    NextPass,
    ValidSpec(FieldError),
    /// A write that it needs is refused.
    Permission(String),
    Retry,
    /// `spec.paused` is set.
    Unpause,
    /// A pause step or an inconclusive analysis waits for `promote`.
    Promotion,
    PauseUntil(Timestamp),
    Analysis {
        run: String,
    },
    Experiment {
        name: String,
    },
    Pods,
    /// A pod of the new version has failed. Without another failure, the hold lasts until that time, or until the pod recovers.
    PodFailures(Option<Timestamp>),
    /// Proxies are given until then to learn of the last change of weights or selectors.
    DrainUntil(Timestamp),
    /// A proxy has not confirmed the weights, for this reason.
    Router(String),
    /// A kind that it has only now named, such as a router's, is being listed.
    Routes,
    /// It is autoscaled to zero, where its update cannot be tested.
    Load,
}

impl Waiting {
    /// The reasons that rest on what only a running controller has seen, read back from the status that it wrote.
    pub(crate) fn told_by(status: &RolloutStatus) -> Option<Self> {
        if let Some(invalid) = conditions::find(status, CONDITION_INVALID_SPEC) {
            let problem = invalid.message.split_once(" is invalid: ").map_or(&*invalid.message, |(_, problem)| problem);
            let (path, message) = problem.split_once(": ").unwrap_or(("", problem));
            return Some(Self::ValidSpec(FieldError::new(path, message)));
        }
        if let Some(blocked) = conditions::find(status, CONDITION_BLOCKED) {
            return Some(Self::Permission(blocked.message.clone()));
        }
        match status.message.as_str() {
            autoscaled::AWAITS_LOAD => Some(Self::Load),
            message => message.strip_prefix(AWAITS_ROUTER).map(|doubt| Self::Router(doubt.into())),
        }
    }

    /// It is a wait that the plan would begin, and that the stored `status` does not record.
    pub(crate) fn is_yet_to_begin(&self, status: &RolloutStatus) -> bool {
        let runs = [
            status.canary.current_step_analysis_run_status.as_ref(),
            status.canary.current_background_analysis_run_status.as_ref(),
            status.blue_green.pre_promotion_analysis_run_status.as_deref(),
            status.blue_green.post_promotion_analysis_run_status.as_deref(),
        ];
        match self {
            Self::Nothing => status.phase != PHASE_HEALTHY,
            Self::Permission(_) => conditions::find(status, CONDITION_BLOCKED).is_none(),
            Self::Promotion | Self::PauseUntil(_) => status.pause_conditions.is_empty(),
            Self::Analysis { run } => runs.into_iter().flatten().all(|record| record.name != *run),
            Self::Experiment { name } => name.is_empty() || *name != status.canary.current_experiment,
            _ => false,
        }
    }

    /// After a promotion, the drain period is a part of the Services' switch.
    pub(crate) fn tells_of_draining(status: &RolloutStatus) -> bool {
        [AWAITS_DRAINING, AWAITS_SERVICES].contains(&status.message.as_str())
    }
}
