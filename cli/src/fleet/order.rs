//! What each order means for one Rollout among many: whether it applies, and when it has been carried out.

use std::time::Duration;

use anyhow::{Result, ensure};
use serin_crds::names::{PHASE_DEGRADED, PHASE_HEALTHY, PHASE_PAUSED};

use crate::api::Api;
use crate::verbs::expectation::Expectation;
use crate::verbs::orders::{self, Promotion};
use crate::verbs::set_image;
use crate::view::rollout::{Health, RolloutView};

pub enum Order {
    SetImage {
        container: String,
        image: String,
    },
    Promote(Promotion),
    Abort,
    Retry,
    Pause,
    Resume,
    Restart(Duration),
    /// None at all: only the outcome is wanted.
    Status(Expectation),
}

#[derive(Debug, PartialEq)]
pub enum Intent {
    Skip(String),
    /// There is nothing to write, but there is an outcome to wait for.
    Await,
    Do(String),
}

impl Order {
    /// A Rollout that the user has not named gets no order that would pass a gate, or that it has no use for.
    pub async fn intent(&self, api: &Api, rollout: &RolloutView, is_named: bool) -> Result<Intent> {
        let Self::SetImage { container, image } = self else { return Ok(self.intent_by_status(rollout, is_named)) };
        let all = set_image::images(api, &rollout.object).await?;
        let chosen: Vec<_> = all.iter().filter(|[name, _]| container == "*" || name == container).collect();
        let old: Vec<_> = chosen.iter().map(|[_, old]| old.as_str()).filter(|old| old != image).collect();
        if chosen.is_empty() {
            let names: Vec<_> = all.iter().map(|[name, _]| name).collect();
            let absence = format!("it has no container named {container:?}, only {names:?}");
            ensure!(!is_named, absence);
            return Ok(Intent::Skip(absence));
        }
        Ok(if old.is_empty() { Intent::Await } else { Intent::Do(format!("replace {} with {image}", old.join(", "))) })
    }

    /// A new template drops such an order, so it has to wait until the controller has seen that.
    pub fn is_for_the_current_update(&self) -> bool {
        matches!(self, Self::Abort | Self::Promote(Promotion::Full))
    }

    /// `None` if the order's outcome does not depend on the revision staying the same.
    pub fn get_expectation(&self) -> Option<Expectation> {
        match self {
            Self::Status(expectation) => Some(expectation.clone()),
            Self::Promote(_) | Self::Retry | Self::Resume => Some(Expectation::default()),
            Self::SetImage { .. } | Self::Abort | Self::Pause | Self::Restart(_) => None,
        }
    }

    fn intent_by_status(&self, rollout: &RolloutView, is_named: bool) -> Intent {
        let RolloutView { spec, status, .. } = rollout;
        let is_held = !status.pause_conditions.is_empty();
        let (action, objection) = match self {
            Self::Status(_) | Self::SetImage { .. } => return Intent::Await,
            Self::Restart(_) => ("restart its pods", None),
            Self::Pause => ("pause it", spec.paused.then_some("it is paused already")),
            Self::Resume => ("end its manual pause", (!spec.paused).then_some("it is not paused manually")),
            Self::Promote(Promotion::Next) if spec.paused => ("end its manual pause", None),
            Self::Retry => ("retry the update", (!status.abort).then_some("it is not aborted")),
            Self::Abort if status.abort => ("abort the update", Some("it is aborted already")),
            Self::Abort => ("abort the update", (!status.is_updating()).then_some("it has no update in progress")),
            Self::Promote(Promotion::Next) if rollout.is_inconclusive() => {
                ("accept the inconclusive result", Some("its result was inconclusive; promote it by name"))
            }
            Self::Promote(Promotion::Next) if is_held => {
                ("end its pause", rollout.has_a_timer().then_some("its pause is timed; promote it by name"))
            }
            Self::Promote(Promotion::Next | Promotion::SkipCurrentStep) => ("skip its step", Some("it is not paused")),
            Self::Promote(_) if status.abort => ("skip all steps", Some("it is aborted; promote it by name")),
            Self::Promote(_) => ("skip all steps", (!status.is_updating()).then_some("it has no update in progress")),
        };
        objection.filter(|_| !is_named).map_or_else(|| Intent::Do(action.into()), |why| Intent::Skip(why.into()))
    }

    /// Returns the line to show.
    pub async fn give(&self, api: &Api, name: &str) -> Result<String> {
        match self {
            Self::SetImage { container, image } => set_image::set_image(api, name, container, image).await,
            Self::Promote(promotion) => orders::promote(api, name, *promotion).await,
            Self::Abort => orders::abort(api, name).await,
            Self::Retry => orders::retry(api, name).await,
            Self::Pause => orders::pause(api, name).await,
            Self::Resume => orders::resume(api, name).await,
            Self::Restart(delay) => orders::restart(api, name, *delay).await,
            Self::Status(_) => Ok(String::new()),
        }
    }

    /// Its turn may come long after it was chosen, and a promotion is only for the pause that it was in then.
    pub async fn give_to_chosen(&self, api: &Api, chosen: &RolloutView) -> Result<String> {
        match self {
            Self::Promote(promotion) => orders::promote_among_many(api, chosen, *promotion).await,
            _ => self.give(api, chosen.object.name()).await,
        }
    }

    /// Whether it ended well, once it has ended.
    pub fn has_succeeded(&self, before: &RolloutView, now: &RolloutView, health: &Health) -> Option<bool> {
        let is = |phase: &str| health.phase == phase;
        let is_current = health.phase == now.status.phase && health.message == now.status.message;
        // The controller calls it restarted once the last old pod has left.
        let has_restarted = now.status.restarted_at == now.spec.restart_at
            && now.status.available_replicas >= now.status.replicas.max(now.spec.replicas());
        match self {
            // An abort that came after the promotion is dropped.
            Self::Abort if !now.status.abort || now.find_abort_problem().is_some() => Some(false),
            Self::Abort => now.is_back_on_stable().then_some(true),
            Self::Pause => (is(PHASE_PAUSED) || is(PHASE_DEGRADED)).then_some(true),
            Self::Restart(_) if is_current && has_restarted => Some(true),
            Self::Restart(_) => (is(PHASE_DEGRADED) && !(before.status.abort && now.status.abort)).then_some(false),
            _ => (is(PHASE_HEALTHY) || is(PHASE_DEGRADED)).then(|| is(PHASE_HEALTHY)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn updating(paused: bool, mut status: Value) -> RolloutView {
        json_patch::merge(&mut status, &json!({"stableRS": "a", "currentPodHash": "b"}));
        RolloutView::new(json!({"metadata": {"name": "web"}, "spec": {"paused": paused}, "status": status}).into())
    }

    #[test]
    fn an_abort_succeeds_once_the_canary_has_no_traffic_and_fails_if_it_is_incomplete() {
        let incomplete = json!([{"type": "AbortIncomplete", "status": "True", "message": "Ingress web"}]);
        for (weight, conditions, expected) in
            [(50, json!([]), None), (0, json!([]), Some(true)), (0, incomplete, Some(false))]
        {
            let canary = json!({"weights": {"canary": {"weight": weight}}});
            let status =
                json!({"abort": true, "abortedAt": "2026-01-01T00:00:00Z", "canary": canary, "conditions": conditions});
            let rollout = updating(false, status);
            assert_eq!(Order::Abort.has_succeeded(&rollout, &rollout, &rollout.health()), expected);
        }
    }

    #[test]
    fn an_order_to_many_passes_no_analysis_and_revives_no_abort() {
        let held = |reason| json!({"pauseConditions": [{"reason": reason, "startTime": "2026-01-01T00:00:00Z"}]});
        let (next, full) = (Order::Promote(Promotion::Next), Order::Promote(Promotion::Full));
        let at_rest =
            RolloutView::new(json!({"metadata": {}, "status": {"stableRS": "a", "currentPodHash": "a"}}).into());
        for (order, rollout, is_given) in [
            (&next, updating(false, held("CanaryPauseStep")), true),
            (&next, updating(true, json!({})), true),
            (&next, updating(false, json!({})), false),
            (&next, updating(false, held("InconclusiveAnalysisRun")), false),
            (&next, updating(true, held("InconclusiveAnalysisRun")), true),
            (&Order::Resume, updating(true, json!({})), true),
            (&Order::Resume, updating(false, held("CanaryPauseStep")), false),
            (&next, updating(false, held("InconclusiveExperiment")), false),
            (&full, updating(false, json!({})), true),
            (&full, updating(false, json!({"abort": true})), false),
            (&Order::Abort, updating(false, json!({})), true),
            (&Order::Abort, at_rest, false),
            (&Order::Retry, updating(false, json!({})), false),
        ] {
            let is_done = |is_named| matches!(order.intent_by_status(&rollout, is_named), Intent::Do(_));
            assert_eq!((is_done(false), is_done(true)), (is_given, true), "{:?}", rollout.status);
        }
    }
}
