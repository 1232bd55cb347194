//! What scaling adds to a Rollout: an update waits while there is no load to test it, and status names busy pods.

use serin_crds::names::{PAUSE_BLUE_GREEN, PAUSE_CANARY_STEP, STATUS_TRUE};

use super::draft::Draft;
use super::view::{View, is, is_paused_for};
use super::waiting::Waiting;
use super::{gates, runs};
use crate::conditions::{self, Condition};
use crate::runtime::events::Event;

/// Ours, not Argo's.
const CONDITION_AWAITING_LOAD: &str = "AwaitingLoad";
const CONDITION_DRAINING: &str = "Draining";

pub const AWAITS_LOAD: &str = "waiting for load: the update is not tested at zero replicas";

/// Whether the update has to stay where it is: at zero replicas, and then until the new version's pods are back.
pub fn awaits_load(view: &View) -> bool {
    if !view.observed.family.autoscaling.has_scaler || view.stable.is_none() {
        return false;
    }
    let Some(new) = gates::on_trial(view, view.stored).filter(|new| !is(new, view.stable)) else { return false };
    let is_tested = match (view.spec.canary(), view.spec.blue_green()) {
        (Some(canary), _) => !canary.steps.is_empty() || runs::background(canary).is_some(),
        (_, Some(it)) => {
            it.pre_promotion_analysis.is_some() || it.post_promotion_analysis.is_some() || it.auto_promotion_seconds > 0
        }
        _ => false,
    };
    let pods: i64 = view.replica_sets().map(|set| i64::from(set.size)).sum();
    let is_back = pods >= view.replicas.into() && new.serving() >= new.size;
    is_tested && (view.replicas == 0 || (was_awaiting(view) && !is_back))
}

pub fn was_awaiting(view: &View) -> bool {
    conditions::holds(view.stored, CONDITION_AWAITING_LOAD)
}

/// Analyses and timed pauses begin again with the load, since they would have judged nothing.
pub fn suspend(view: &View, draft: &mut Draft) {
    if !view.awaits_load {
        return;
    }
    draft.drop_runs();
    let pause = view.step(&draft.status).and_then(|step| step.pause.as_ref());
    let timed = [
        (PAUSE_CANARY_STEP, pause.is_some_and(|pause| pause.duration.is_some())),
        (PAUSE_BLUE_GREEN, view.spec.blue_green().is_some_and(|it| it.auto_promotion_seconds > 0)),
    ];
    for (reason, is_timed) in timed {
        if is_timed && is_paused_for(&draft.status, reason) {
            draft.end_pause(reason);
        }
    }
    draft.waiting = if view.replicas == 0 { Waiting::Load } else { Waiting::Pods };
}

pub fn describe(view: &View, draft: &mut Draft) {
    let holding = |kind, reason, message| Condition { kind, status: STATUS_TRUE, reason, message };
    match &view.observed.family.autoscaling.awaited {
        Some(message) => {
            holding(CONDITION_DRAINING, "WaitingForWork", message).restate(&mut draft.status, view.time());
        }
        None => conditions::remove(&mut draft.status, CONDITION_DRAINING),
    }
    if !view.awaits_load || draft.status.abort {
        conditions::remove(&mut draft.status, CONDITION_AWAITING_LOAD);
    } else if holding(CONDITION_AWAITING_LOAD, "ScaledToZero", AWAITS_LOAD).set(&mut draft.status, view.time()) {
        draft.events.push(Event::normal("RolloutAwaitingLoad", format!("Rollout is {AWAITS_LOAD}")));
    }
}

/// Whether the progress deadline would count time that is not the pods' fault.
pub fn stops_the_clock(view: &View) -> bool {
    let restart_drains = view.spec.restart_at.is_some() && view.observed.family.autoscaling.awaited.is_some();
    (view.awaits_load && view.replicas == 0) || (restart_drains && gates::on_trial(view, view.stored).is_none())
}
