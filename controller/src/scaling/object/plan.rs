//! A ScaledObject's writes, as a pure function of what has been observed and judged.

use jiff::Timestamp;
use serde_json::json;
use serin_crds::keda::{Health, ScaledObjectSpec};
use serin_crds::names::{STATUS_FALSE, STATUS_TRUE};
use serin_crds::{Event, FieldError};
use serin_scaling::drain::{GOAL, Goal};
use serin_scaling::{Activity, Rule, Verdict};

use super::standing::Sound;
use crate::index::{ScaledFamily, ScaledObject, Target};
use crate::runtime::write::{Purpose, Write};
use crate::scaling::poll::{Outcome, Polled};
use crate::scaling::report::{DRAINING, FALLBACK, Report, SCALING};
use crate::scaling::{finalizer, target};

pub struct Observed<'a> {
    pub family: &'a ScaledFamily,
    pub found: &'a Result<(Sound, Target), FieldError>,
    /// Absent before the first poll has ended.
    pub outcome: Option<&'a Outcome>,
    pub verdict: Option<Verdict>,
    pub last_active: Option<Timestamp>,
    /// Why the count could not be written, when that was last tried.
    pub refusal: Option<&'a str>,
    pub is_guarded: bool,
    pub tells_details: bool,
}

/// The count without the pods that are being drained.
pub fn count(scaler: &ScaledObject, target: &Target) -> i32 {
    Goal::intended(scaler.goal().filter(|_| target.drains), target.stored)
}

/// Status comes before the count: a successor has to know the original count, and that there was activity.
pub fn plan(observed: &Observed) -> Vec<Write> {
    let scaler = &*observed.family.scaler;
    if scaler.life.is_ending {
        return end(observed);
    }
    let mut report = Report::new(&scaler.meta, &scaler.status);
    let (Sound { spec, switches }, target) = match (observed.found, observed.outcome) {
        (Err(problem), _) | (_, Some(Err(problem))) => {
            report.fail("CheckFailed", &problem.to_string());
            report.remove(SCALING);
            return report.finish(true).into_iter().collect();
        }
        (Ok((sound, _)), None) if !sound.switches.is_paused => return Vec::new(),
        (Ok(found), _) => found,
    };
    let now_has = count(scaler, target);
    let verdict = observed.verdict.filter(|verdict| verdict.from == now_has);
    // A pause calls a drain off too, since nothing is to move.
    let held_at = switches.is_paused.then(|| switches.paused_count.unwrap_or(target.stored));
    let wanted = held_at.or(verdict.map(|verdict| verdict.to)).unwrap_or(now_has);
    let resizing = resize(observed, target, wanted, verdict.map(|verdict| verdict.rule));

    describe_target(&mut report, spec, target);
    match observed.outcome.zip(observed.verdict) {
        Some((Ok(polled), verdict)) => describe_poll(&mut report, spec, polled, verdict, observed),
        _ => {
            report.ready();
            report.remove(SCALING);
        }
    }
    if let Some(refusal) = observed.refusal.filter(|_| wanted != now_has) {
        report.events.retain(|event| event.warning);
        report.fail("UpdateFailed", refusal);
    }
    let held = [
        (switches.is_paused, "paused"),
        (switches.holds_scale_in, "paused-scale-in"),
        (switches.holds_scale_out, "paused-scale-out"),
    ];
    let held =
        held.iter().find(|(is_on, _)| *is_on).map(|(_, name)| format!("It is held by autoscaling.keda.sh/{name}"));
    report.paused(switches.paused_count.map(|count| format!("It is held at {count} replicas")).or(held).as_deref());
    report.status.paused_replica_count = switches.paused_count;
    let waits_for_update = wanted < target.stored && target.is_updating;
    let awaited = target.awaited.as_deref().or(waits_for_update.then_some("Waiting for the workload's update to end"));
    match awaited {
        Some(message) => drop(report.set(DRAINING, STATUS_TRUE, "WaitingForWork", message)),
        None => report.remove(DRAINING),
    }

    let mut writes: Vec<_> = observed.family.autoscalers.iter().map(Write::delete).collect();
    if spec.advanced.restore_to_original_replica_count {
        writes.extend(finalizer::set(&scaler.meta, &scaler.life, true));
    }
    writes.extend(report.finish(observed.tells_details || (wanted != now_has && observed.refusal.is_none())));
    writes.into_iter().chain(resizing).collect()
}

/// Deletion waits for the original count, and so for busy pods.
fn end(observed: &Observed) -> Vec<Write> {
    let scaler = &*observed.family.scaler;
    if let (Ok((sound, target)), Some(original)) = (observed.found, scaler.status.original_replica_count)
        && sound.spec.advanced.restore_to_original_replica_count
        && target.stored != original
    {
        return resize(observed, target, original, None);
    }
    let deleted = Event::normal("ScaledObjectDeleted", "ScaledObject was deleted");
    finalizer::set(&scaler.meta, &scaler.life, false).map(|write| write.with_events([deleted])).into_iter().collect()
}

/// A workload that drains gets a goal, and its count follows as pods are released.
fn resize(observed: &Observed, target: &Target, wanted: i32, rule: Option<Rule>) -> Vec<Write> {
    let scaler = &*observed.family.scaler;
    let (from, name) = (count(scaler, target), scaler.spec.as_ref().map_or("", |spec| &spec.scale_target_ref.name));
    let reason = match rule {
        Some(Rule::Activated) => "KEDAScaleTargetActivated",
        Some(Rule::Idle) if wanted < from => "KEDAScaleTargetDeactivated",
        _ => "SuccessfulRescale",
    };
    let event = Event::normal(reason, format!("Scaled {} {name} from {from} to {wanted}", target.resource.kind));
    // In an update it is the guard that keeps busy pods. Without one, the goal waits for the update to end.
    let needs_goal = target.drains && wanted < target.stored && !(target.is_updating && observed.is_guarded);
    let goal = Goal::text(wanted, target.stored).filter(|_| needs_goal);
    let mut writes = Vec::new();
    if !needs_goal && wanted != target.stored {
        let (api_version, rest) =
            (target::api_version(&target.resource), format!("{}/{name}", target.resource.resource));
        writes.push(target::scale(&scaler.meta.key, &api_version, &rest, target.version, wanted));
    }
    if scaler.annotations.get(GOAL) != goal.as_deref() {
        writes.push(Write::merge(&scaler.meta, Purpose::Scale, json!({"metadata": {"annotations": {GOAL: goal}}})));
    }
    writes.last_mut().filter(|_| wanted != from).into_iter().for_each(|last| last.events.push(event.clone()));
    writes
}

fn describe_target(report: &mut Report, spec: &ScaledObjectSpec, target: &Target) {
    report.describe_triggers(&spec.triggers);
    report.remove("HPAActive");
    let (status, resources) = (&mut report.status, spec.triggers.iter().filter(|trigger| trigger.is_resource()));
    status.hpa_name.clear();
    status.original_replica_count.get_or_insert(target.stored);
    status.scale_target_kind = format!("{}.{}", target::api_version(&target.resource), target.resource.kind);
    status.scale_target_resource = Some(target.resource.clone());
    status.resource_metric_names = resources.map(|trigger| trigger.type_.clone()).collect();
    status.composite_scaler_name = spec.modifiers().map_or("", |_| "composite-metric").into();
}

fn describe_poll(report: &mut Report, spec: &ScaledObjectSpec, polled: &Polled, verdict: Verdict, observed: &Observed) {
    let has_readings = !polled.round.readings.is_empty();
    let (metrics, errors) = if has_readings { report.readings(&spec.triggers, polled) } else { Default::default() };
    match errors {
        Some(errors) => {
            report.trigger_errors(&errors, verdict.activity == Activity::Unknown && spec.fallback.is_none())
        }
        None if has_readings => report.ready(),
        None => {}
    }
    report.activity(verdict.activity, observed.last_active);
    if has_readings {
        let health = |(name, at): (String, usize)| {
            let number_of_failures = polled.round.failures.get(at).copied().unwrap_or(0);
            (
                name,
                Health { number_of_failures, status: if number_of_failures == 0 { "Happy" } else { "Failing" }.into() },
            )
        };
        report.status.health = metrics.into_iter().filter(|_| spec.fallback.is_some()).map(health).collect();
        describe_fallback(report, verdict.falls_back);
    }
    report.set(SCALING, STATUS_TRUE, verdict.rule.into(), &explain(verdict));
}

fn describe_fallback(report: &mut Report, falls_back: bool) {
    let (status, reason, event, message) = match falls_back {
        true => (STATUS_TRUE, "FallbackExists", "Activated", "The fallback stands in for a trigger that keeps failing"),
        false => (STATUS_FALSE, "NoFallbackFound", "Deactivated", "No fallback is in use"),
    };
    report.set(FALLBACK, status, reason, message);
    if falls_back != report.held(FALLBACK) {
        report.events.push(Event::normal(format!("ScaledObjectFallback{event}"), message));
    }
}

fn explain(Verdict { to, proposal, rule, .. }: Verdict) -> String {
    let why = match rule {
        Rule::AsProposed => return format!("{to} replicas, as the triggers ask"),
        Rule::Stabilized => "the stabilisation window has other readings",
        Rule::ScaleUpLimit => "the rate of scaling up is limited",
        Rule::ScaleDownLimit => "the rate of scaling down is limited",
        Rule::TooFewReplicas => "that is the lowest count until there is no work",
        Rule::TooManyReplicas => "that is maxReplicaCount",
        Rule::TriggerFailed => "a trigger has failed, so the count cannot fall",
        Rule::Activated => "work has arrived",
        Rule::Idle => "there is no work",
        Rule::DirectionPaused => "an annotation pauses that direction",
    };
    let asked = proposal.map(|proposal| format!(", where the triggers ask for {proposal}"));
    format!("{to} replicas{}: {why}", asked.unwrap_or_default())
}
