//! The count of one ScaledObject: activation, cooldown and fallback around the arithmetic of a HorizontalPodAutoscaler.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serin_crds::keda::{Fallback, ScaledObjectSpec, ScalingModifiers};

use crate::behavior::{self, History, Rule};
use crate::proposal::Basis;
use crate::trigger::{Goal, Reading};

const DEFAULT_COOLDOWN_SECONDS: i32 = 300;

/// What the `autoscaling.keda.sh/…` annotations say.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Switches {
    pub is_paused: bool,
    pub paused_count: Option<i32>,
    pub holds_scale_in: bool,
    pub holds_scale_out: bool,
    pub forces_activation: bool,
}

/// One reading of every trigger.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// By trigger. Empty for a push that is not to wait for them.
    pub readings: Vec<Result<Reading, String>>,
    /// By trigger, the failures in a row, this round's included.
    pub failures: Vec<i32>,
    /// Absent if there is none, or a trigger that it needs has failed.
    pub formula: Option<Result<f64, String>>,
    pub was_pushed: bool,
}

impl Round {
    /// `before` is the last round's failures. They stop counting where the fallback begins, so status comes to rest.
    pub fn new(readings: Vec<Result<Reading, String>>, before: &[i32], fallback: Option<&Fallback>) -> Self {
        let most = fallback.map_or(1, |it| it.failure_threshold.saturating_add(1));
        let count = |(at, reading): (usize, &Result<_, _>)| match reading {
            Ok(_) => 0,
            Err(_) => before.get(at).unwrap_or(&0).saturating_add(1).min(most),
        };
        Self { failures: readings.iter().enumerate().map(count).collect(), readings, ..Self::default() }
    }

    pub(crate) fn falls_back(&self, spec: &ScaledObjectSpec, at: usize) -> bool {
        let is_past = |fallback: &Fallback| self.failures.get(at).is_some_and(|it| *it > fallback.failure_threshold);
        spec.fallback.as_ref().is_some_and(is_past) && spec.triggers.get(at).is_some_and(|it| !it.is_resource())
    }

    /// What a formula sees, or `None` if it cannot be evaluated.
    pub fn variables(&self, spec: &ScaledObjectSpec) -> Option<Vec<(String, Option<f64>)>> {
        let takes_nil = spec.fallback.as_ref().is_some_and(|it| it.behavior == "scalingModifiers");
        let triggers = spec.triggers.iter().zip(&self.readings).enumerate();
        let named = triggers.filter(|(_, (trigger, _))| !trigger.is_resource() && !trigger.name.is_empty());
        let variable = named.map(|(at, (trigger, reading))| match reading {
            Ok(reading) => Some((trigger.name.clone(), Some(reading.total()))),
            Err(_) => (takes_nil && self.falls_back(spec, at)).then(|| (trigger.name.clone(), None)),
        });
        variable.collect()
    }
}

/// The workload and its ScaledObject, as they are now.
#[derive(Clone, Copy)]
pub struct Facts {
    /// Without the pods that are being drained.
    pub count: i32,
    pub ready: i32,
    pub switches: Switches,
    pub created: Timestamp,
    pub now: Timestamp,
    pub uptime: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Active,
    CoolingDown,
    Inactive,
    /// None is active, and one has failed.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// The count that it was made for. For any other it is void.
    pub from: i32,
    pub to: i32,
    /// What the metrics ask for, if they were consulted.
    pub proposal: Option<i32>,
    pub rule: Rule,
    pub activity: Activity,
    pub falls_back: bool,
}

/// What is remembered from one round to the next.
#[derive(Default)]
pub struct Scaler {
    history: History,
    pub last_active: Option<Timestamp>,
}

/// What the triggers say together.
#[derive(Default)]
struct Voices {
    proposal: Option<i32>,
    is_active: bool,
    has_failure: bool,
    falls_back: bool,
}

impl Voices {
    fn hear(&mut self, reading: &Reading, metric_type: &str, basis: Basis) {
        let for_metric =
            |metric| if metric_type == "Value" { basis.for_level(metric) } else { basis.for_total(metric) };
        let proposal = match reading {
            Reading::Metrics { metrics, .. } => metrics.iter().map(for_metric).max(),
            Reading::Usage(usage) => Some(basis.for_usage(usage)),
        };
        self.proposal = self.proposal.max(proposal);
        self.is_active |= reading.is_active();
    }

    fn of(spec: &ScaledObjectSpec, round: &Round, basis: Basis) -> Self {
        let mut voices = Self::default();
        for (at, (trigger, reading)) in spec.triggers.iter().zip(&round.readings).enumerate() {
            match (reading, &spec.fallback) {
                (Ok(_), _) if spec.modifiers().is_some() && !trigger.is_resource() => {}
                (Ok(reading), _) => voices.hear(reading, &trigger.metric_type, basis),
                (Err(_), Some(fallback)) if round.falls_back(spec, at) => {
                    let proposal = stand_in(fallback, basis.count);
                    voices.proposal = voices.proposal.max(proposal);
                    voices.is_active |= proposal > Some(0);
                    voices.falls_back = true;
                }
                // With no pods there is no usage to read.
                (Err(_), _) => voices.has_failure |= !trigger.is_resource() || basis.count > 0,
            }
        }
        match spec.modifiers().zip(round.formula.as_ref()) {
            Some((modifiers, Ok(value))) => voices.hear(&composite(modifiers, *value), &modifiers.metric_type, basis),
            Some((_, Err(_))) => voices.has_failure = true,
            None => {}
        }
        voices.is_active |= round.was_pushed || spec.triggers.iter().all(|trigger| trigger.is_resource());
        voices
    }
}

fn composite(modifiers: &ScalingModifiers, value: f64) -> Reading {
    let [target, activation] =
        [&modifiers.target, &modifiers.activation_target].map(|it| it.trim().parse().unwrap_or(0.0));
    Reading::of("", value, Goal { target, activation })
}

/// `None` where the formula stands in.
fn stand_in(fallback: &Fallback, count: i32) -> Option<i32> {
    match fallback.behavior.as_str() {
        "scalingModifiers" => None,
        "currentReplicas" => Some(count),
        "currentReplicasIfHigher" => Some(count.max(fallback.replicas)),
        "currentReplicasIfLower" => Some(count.min(fallback.replicas)),
        _ => Some(fallback.replicas),
    }
}

impl Scaler {
    /// Whether `count` is below where metrics take over, so that only activation can raise it.
    pub fn is_resting(spec: &ScaledObjectSpec, count: i32) -> bool {
        count == 0 || (spec.idle_replica_count.is_some() && count < spec.min())
    }

    /// Notes a change that has been made, for the rate limits.
    pub fn changed(&mut self, verdict: &Verdict, uptime: Duration) {
        if !matches!(verdict.rule, Rule::Activated | Rule::Idle) {
            self.history.changed(verdict.to - verdict.from, uptime);
        }
    }

    pub fn judge(&mut self, spec: &ScaledObjectSpec, round: &Round, facts: Facts) -> Verdict {
        let Facts { count, ready, switches, .. } = facts;
        let mut voices =
            Voices::of(spec, round, Basis { count, ready, tolerance: behavior::tolerance(spec.behavior()) });
        voices.is_active |= switches.forces_activation;
        let activity = self.activity(spec, &voices, facts);
        let (floor, rest) = (spec.min().max(1), spec.idle_replica_count.or((spec.min() == 0).then_some(0)));
        let is_resting = Self::is_resting(spec, count);
        let (to, rule) = match (activity, rest) {
            (Activity::Active, _) if is_resting => (floor, Rule::Activated),
            (Activity::Unknown, _) if is_resting => (count, Rule::TriggerFailed),
            (Activity::Inactive, Some(rest)) => (rest, Rule::Idle),
            (_, Some(rest)) if is_resting => (count.max(rest), Rule::Idle),
            _ if count < floor => (floor, Rule::TooFewReplicas),
            _ if count > spec.max() => (spec.max(), Rule::TooManyReplicas),
            _ => self.follow(spec, &voices, facts),
        };
        if matches!(rule, Rule::Activated | Rule::Idle) {
            self.history.forget_proposals();
        }
        let is_held = (to < count && switches.holds_scale_in) || (to > count && switches.holds_scale_out);
        // The bounds are the user's word too, and the later one for all we know.
        let (to, rule) = match is_held && (is_resting || (floor..=spec.max()).contains(&count)) {
            true => (count, Rule::DirectionPaused),
            false => (to, rule),
        };
        let proposal = voices.proposal.filter(|_| !is_resting && rule != Rule::Idle);
        Verdict { from: count, to, proposal, rule, activity, falls_back: voices.falls_back }
    }

    fn activity(&mut self, spec: &ScaledObjectSpec, voices: &Voices, facts: Facts) -> Activity {
        if voices.is_active {
            self.last_active = Some(facts.now);
            return Activity::Active;
        }
        let (since, seconds) = match self.last_active {
            Some(time) => (time, spec.cooldown_period.unwrap_or(DEFAULT_COOLDOWN_SECONDS)),
            None => (facts.created, spec.initial_cooldown_period.unwrap_or(0)),
        };
        let is_cooling = seconds > 0 && facts.now.duration_since(since) < SignedDuration::from_secs(seconds.into());
        let can_rest = spec.idle_replica_count.is_some() || spec.min() == 0;
        let falls_to_zero = spec.fallback.as_ref().is_some_and(|it| stand_in(it, facts.count.max(1)) == Some(0));
        match () {
            () if voices.has_failure && !falls_to_zero => Activity::Unknown,
            () if is_cooling && can_rest && !Self::is_resting(spec, facts.count) => Activity::CoolingDown,
            () => Activity::Inactive,
        }
    }

    fn follow(&mut self, spec: &ScaledObjectSpec, voices: &Voices, facts: Facts) -> (i32, Rule) {
        // What a failed trigger would have asked for is not known, so the count may only rise.
        let Some(proposal) = voices.proposal.filter(|proposal| !voices.has_failure || *proposal >= facts.count) else {
            return (facts.count, if voices.has_failure { Rule::TriggerFailed } else { Rule::AsProposed });
        };
        match self.history.follow(spec.behavior(), facts.count, proposal, facts.uptime) {
            (count, _) if count > spec.max() => (spec.max(), Rule::TooManyReplicas),
            (count, _) if count < spec.min().max(1) => (spec.min().max(1), Rule::TooFewReplicas),
            followed => followed,
        }
    }
}

#[cfg(test)]
mod tests;
