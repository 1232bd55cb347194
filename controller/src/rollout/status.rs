//! Counts, conditions other than `Progressing`, and the phase that follows from them.

use serin_crds::names::*;
use serin_crds::{FieldError, RolloutStatus};

use super::autoscaled;
use super::draft::Draft;
use super::pod_health::Verdict;
use super::view::{ReplicaSet, View, is_inconclusive, is_promoted};
use super::waiting::Waiting;
use crate::annotations;
use crate::conditions::{self, Condition, truth};
use crate::runtime::events::Event;
use crate::runtime::write::Refusal;

/// Ours, not Argo's: present while something that the Rollout needs cannot be done.
pub const CONDITION_BLOCKED: &str = "Blocked";
pub const AWAITS_ROUTER: &str = "waiting for the weights to be verified: ";
pub const AWAITS_DRAINING: &str = "waiting for traffic to drain";
pub const AWAITS_SERVICES: &str = "waiting for Services to switch";

pub fn is_paused(view: &View, status: &RolloutStatus) -> bool {
    view.spec.paused || !status.pause_conditions.is_empty()
}

pub fn is_healthy(view: &View, status: &RolloutStatus) -> bool {
    let has_its_pods =
        is_promoted(status) && [updated_and_staying(view, status), status.available_replicas] == [view.replicas; 2];
    let Some(strategy) = view.spec.blue_green() else { return has_its_pods && status.replicas == view.replicas };
    let (selected, hash) = (&status.blue_green, &status.current_pod_hash);
    has_its_pods
        && selected.active_selector == *hash
        && (strategy.preview_service.is_empty() || selected.preview_selector == *hash)
}

/// Just after shrinking, a ReplicaSet still counts the pods that are leaving.
fn updated_and_staying(view: &View, status: &RolloutStatus) -> i32 {
    status.updated_replicas.min(view.new.map_or(0, |new| new.size))
}

pub fn count_pods(view: &View, draft: &mut Draft) {
    let status = &mut draft.status;
    let is_active =
        |set: &&ReplicaSet| view.spec.blue_green().is_some() && *set.hash == status.blue_green.active_selector;
    let active = view.replica_sets().find(is_active);
    let sum = |count: fn(&ReplicaSet) -> i32| view.replica_sets().map(count).fold(0, i32::saturating_add);
    let in_service = |count: fn(&ReplicaSet) -> i32| active.map_or_else(|| sum(count), count);
    status.replicas = sum(|set| set.pods);
    status.updated_replicas = view.new.map_or(0, |new| new.pods);
    status.ready_replicas = in_service(|set| set.ready);
    status.available_replicas = in_service(|set| set.available);
    status.hpa_replicas = in_service(|set| set.pods);
    if annotations::hpa_excludes_surplus(&view.rollout.annotations) == Ok(true) {
        status.hpa_replicas = status.hpa_replicas.min(view.replicas.max(0));
    }
    if let Some(mut selector) = view.spec.selector.clone().filter(|_| view.identity.is_ok()) {
        selector.match_labels.extend(active.map(|set| (LABEL_POD_TEMPLATE_HASH.into(), set.hash.to_string())));
        status.selector = selector.to_string();
    }
}

pub fn conclude(view: &View, draft: &mut Draft) {
    draft.store_annotations();
    match &view.identity {
        Ok(_) => {
            conditions::remove(&mut draft.status, CONDITION_INVALID_SPEC);
            set_lifecycle_conditions(view, draft);
        }
        Err(_) if view.awaits_list => {}
        Err(problem) => set_invalid(view, draft, problem),
    }
    set_replica_failure(view, &mut draft.status);
    set_blocked(view, draft);
    autoscaled::describe(view, draft);
    announce_pause(view, draft);
    let (phase, message) = phase(view, draft);
    draft.waiting = waiting(view, draft, phase);
    let status = &mut draft.status;
    (status.phase, status.message) = (phase.into(), message);
    // With the phase, in one guarded write: GitOps tools take the pair for the verdict on their sync.
    if !view.awaits_list {
        status.observed_generation = view.rollout.meta.generation.to_string();
    }
}

fn set_lifecycle_conditions(view: &View, draft: &mut Draft) {
    let (status, now) = (&mut draft.status, view.time());
    let paused = is_paused(view, status);
    if !status.abort && (paused || conditions::find(status, CONDITION_PAUSED).is_some()) {
        let (reason, message) = (REASON_ROLLOUT_PAUSED, "Rollout is paused");
        Condition { kind: CONDITION_PAUSED, status: truth(paused), reason, message }.set(status, now);
    }

    let healthy = is_healthy(view, status) && !paused;
    if healthy || conditions::find(status, CONDITION_HEALTHY).is_some() {
        let message = if healthy { "Rollout is healthy" } else { "Rollout is not healthy" };
        Condition { kind: CONDITION_HEALTHY, status: truth(healthy), reason: REASON_ROLLOUT_HEALTHY, message }
            .set(status, now);
    }

    let is_reachable = view.spec.blue_green().is_none() || !status.blue_green.active_selector.is_empty();
    let available = is_reachable && status.available_replicas >= view.replicas;
    let message =
        if available { "Rollout has minimum availability" } else { "Rollout does not have minimum availability" };
    Condition { kind: CONDITION_AVAILABLE, status: truth(available), reason: REASON_AVAILABLE, message }
        .set(status, now);

    let (promoted, reason) = (is_promoted(status), REASON_ROLLOUT_COMPLETED);
    let completed = Condition { kind: CONDITION_COMPLETED, status: truth(promoted), reason, message: reason };
    let is_first_blue_green = view.spec.blue_green().is_some() && status.stable_rs.is_empty();
    if completed.set(status, now) && !promoted && !is_first_blue_green {
        let (revision, hash) = (draft.news.revision, &status.current_pod_hash);
        let message = format!("Rollout not completed, started update to revision {revision} ({hash})");
        draft.events.push(Event::normal("RolloutNotCompleted", message));
    }
}

fn set_invalid(view: &View, draft: &mut Draft, problem: &FieldError) {
    let message = format!("The Rollout \"{}\" is invalid: {problem}", view.rollout.name());
    let condition =
        Condition { kind: CONDITION_INVALID_SPEC, status: STATUS_TRUE, reason: REASON_INVALID_SPEC, message: &message };
    if condition.restate(&mut draft.status, view.time()) {
        // A template or route applied together with its Rollout may not have come through its own watch yet.
        let references = &view.observed.family.references;
        draft.needs_live_view |=
            references.missing().chain(references.route_keys()).chain(references.workload_key()).next().is_some();
        draft.events.push(Event::warning(REASON_INVALID_SPEC, message));
    }
}

fn set_replica_failure(view: &View, status: &mut RolloutStatus) {
    match view.new.into_iter().chain(view.replica_sets()).find_map(|set| set.failure.as_ref()) {
        Some(failure) => {
            let (reason, message) = (&failure.reason, &failure.message);
            Condition { kind: CONDITION_REPLICA_FAILURE, status: &failure.status, reason, message }
                .set(status, view.time());
        }
        None => conditions::remove(status, CONDITION_REPLICA_FAILURE),
    }
}

pub fn set_blocked(view: &View, draft: &mut Draft) {
    let (reason, message) = match (&draft.obstacle, &view.observed.watch_failure) {
        (Some(obstacle), _) => ("WriteRefused", obstacle.as_str()),
        (None, Some(failure)) => ("WatchFailing", &**failure),
        (None, None) => return conditions::remove(&mut draft.status, CONDITION_BLOCKED),
    };
    if conditions::find(view.stored, CONDITION_BLOCKED).is_none_or(|old| !Refusal::are_alike(&old.message, message)) {
        let condition = Condition { kind: CONDITION_BLOCKED, status: STATUS_TRUE, reason, message };
        condition.renew(&mut draft.status, view.time());
        draft.events.push(Event::warning("ReconciliationError", message));
    }
}

fn announce_pause(view: &View, draft: &mut Draft) {
    let was_paused = !view.stored.pause_conditions.is_empty();
    match draft.status.pause_conditions.first() {
        Some(pause) if !was_paused => {
            draft.events.push(Event::normal(REASON_ROLLOUT_PAUSED, format!("Rollout is paused ({})", pause.reason)));
        }
        None if was_paused && !draft.status.abort => {
            draft.events.push(Event::normal(REASON_ROLLOUT_RESUMED, "Rollout is resumed"));
        }
        _ => {}
    }
}

fn phase(view: &View, draft: &Draft) -> (&'static str, String) {
    let status = &draft.status;
    let degrading = [REASON_INVALID_SPEC, REASON_ROLLOUT_ABORTED, REASON_PROGRESS_DEADLINE_EXCEEDED];
    let invalid = conditions::find(status, CONDITION_INVALID_SPEC);
    if let Some(cause) =
        invalid.or_else(|| status.conditions.iter().find(|one| degrading.contains(&one.reason.as_str())))
    {
        return (PHASE_DEGRADED, format!("{}: {}", cause.reason, cause.message));
    }
    let pod_failures = conditions::find(status, CONDITION_POD_FAILURES).map(|condition| condition.message.as_str());
    let step_pause = status.pause_conditions.first().map(|pause| pause.reason.as_str());
    if let Some(reason) = view.spec.paused.then_some("manually paused").or(step_pause) {
        return (PHASE_PAUSED, pod_failures.map_or(reason.into(), |failures| format!("{reason}: {failures}")));
    }
    // With a router, the pods of other versions stay for a while and get none of this one's traffic.
    let available = view.new.filter(|_| view.has_router()).map_or(status.available_replicas, |new| new.available);
    let unconfirmed = match &draft.news.traffic_wait {
        Some(Waiting::Router(doubt)) => format!("{AWAITS_ROUTER}{doubt}"),
        _ => String::new(),
    };
    let is_draining = matches!(draft.waiting, Waiting::DrainUntil(_)) && !is_promoted(status);
    let blue_green = view.spec.blue_green();
    let keeps_old_pods = view.has_router() || blue_green.is_some();
    let is_judged =
        status.blue_green.post_promotion_analysis_run_status.as_ref().is_some_and(|run| run.status.is_final());
    let last_wait = match blue_green {
        Some(strategy) if strategy.post_promotion_analysis.is_some() && !is_judged => {
            "waiting for analysis to complete"
        }
        Some(_) => "waiting for post-promotion verification to complete",
        None => "waiting for all steps to complete",
    };
    let hold = pod_failures.or(draft.news.background_wait.as_deref());
    let step_gate = match (&status.canary.current_step_analysis_run_status, &status.canary.current_experiment) {
        (Some(run), _) => Some(format!("waiting for AnalysisRun {} to complete", run.name)),
        (None, name) => (!name.is_empty()).then(|| format!("waiting for Experiment {name} to complete")),
    };
    let unfinished = [
        (hold.is_some(), hold.unwrap_or_default()),
        (draft.waiting == Waiting::Load, autoscaled::AWAITS_LOAD),
        (view.spec.restart_at.is_some_and(|time| Some(time) != status.restarted_at), "rollout is restarting"),
        (!unconfirmed.is_empty(), unconfirmed.as_str()),
        (is_draining, AWAITS_DRAINING),
        (step_gate.is_some(), step_gate.as_deref().unwrap_or_default()),
        (updated_and_staying(view, status) < view.replicas, "more replicas need to be updated"),
        (available < status.updated_replicas, "updated replicas are still becoming available"),
        (
            blue_green.is_some() && status.blue_green.active_selector != status.current_pod_hash,
            "active service cutover pending",
        ),
        (status.replicas > status.updated_replicas && !keeps_old_pods, "old replicas are pending termination"),
        (!is_promoted(status), last_wait),
        (draft.news.services_lag, AWAITS_SERVICES),
        (draft.news.metadata_lags, "waiting for pod metadata to be updated"),
    ];
    match unfinished.into_iter().find(|(applies, _)| *applies) {
        Some((_, message)) => {
            let blocked = conditions::find(status, CONDITION_BLOCKED);
            (PHASE_PROGRESSING, blocked.map_or(message, |blocked| &blocked.message).into())
        }
        None => (PHASE_HEALTHY, String::new()),
    }
}

/// What outranks the current step's own reason.
fn waiting(view: &View, draft: &Draft, phase: &str) -> Waiting {
    if view.awaits_list {
        Waiting::Routes
    } else if let Err(problem) = &view.identity {
        Waiting::ValidSpec(problem.clone())
    } else if let Some(obstacle) = &draft.obstacle {
        Waiting::Permission(obstacle.clone())
    } else if draft.status.abort {
        Waiting::Retry
    } else if view.spec.paused {
        Waiting::Unpause
    } else if is_inconclusive(&draft.status) {
        Waiting::Promotion
    } else if let Verdict::Held(hold) = &draft.pod_health {
        Waiting::PodFailures(hold.until)
    } else if phase == PHASE_HEALTHY {
        Waiting::Nothing
    } else {
        draft.waiting.clone()
    }
}
