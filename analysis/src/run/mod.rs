//! The life of an AnalysisRun, as a pure function of its spec, its status and the measurements that came back.

mod assess;
mod pending;
mod record;
mod schedule;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serin_crds::{
    AnalysisPhase, AnalysisRunSpec, AnalysisRunStatus, Argument, Event, Measurement, Metric, MetricResult, TTLStrategy,
    Time,
};

pub use self::pending::{PendingMetric, WARM_UP, find_verdict_cutoff, list_pending_metrics};
use crate::compare;
use crate::no_data::NoData;
use crate::text::{MAX_TEXT, bounded};
use crate::validation::{self, Invalid, MetricPlan};

#[derive(Clone, Copy, Debug)]
pub struct RunInput<'a> {
    pub spec: &'a AnalysisRunSpec,
    pub status: &'a AnalysisRunStatus,
    /// Measurements that came back. Those that `status` already counts are ignored.
    pub measured: &'a [Measured],
    /// The metrics being measured now.
    pub in_flight: &'a [String],
    pub now: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunStep {
    /// Equal to the input's when there is nothing to store.
    pub status: AnalysisRunStatus,
    /// Measurements to start now.
    pub due: Vec<Due>,
    /// When the next one falls due, unless a measurement comes back first.
    pub wake_at: Option<Timestamp>,
    /// To send once `status` is stored.
    pub events: Vec<Event>,
}

/// A measurement to take.
#[derive(Clone, Debug, PartialEq)]
pub struct Due {
    pub metric: String,
    /// How many measurements of this metric came before, errors included.
    pub ordinal: i32,
    /// It has begun, and status says this of it.
    pub under_way: Option<Measurement>,
    /// In place of the measurer's own policy.
    pub no_data: Option<NoData>,
    /// The metric's latest measurement, finished or not, if it has left a state to go on from.
    pub(crate) last: Option<Measurement>,
    pub(crate) interval: Duration,
    pub(crate) unresolved: Metric,
    pub(crate) args: Arc<[Argument]>,
}

/// The answer to a [`Due`].
#[derive(Clone, Debug, PartialEq)]
pub struct Measured {
    pub metric: String,
    pub ordinal: i32,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// `metadata` is for the metric's result.
    Finished { measurement: Measurement, metadata: BTreeMap<String, String> },
    /// It has no verdict yet, and is due again until it has: at its `resumeAt`, if it has one.
    Started(Measurement),
    /// An argument has no value, for the given reason. This ends the run.
    Unresolved(String),
}

/// Records what was measured, assesses the run, and says what to measure next.
pub fn advance(input: &RunInput<'_>) -> RunStep {
    advance_with_request(input, None)
}

/// Like [`advance`], but a query that was last measured before `measure_at` is due by then, whatever its `interval`.
pub fn advance_with_request(input: &RunInput<'_>, measure_at: Option<Timestamp>) -> RunStep {
    let mut step = RunStep { status: input.status.clone(), ..RunStep::default() };
    if step.status.phase.is_final() {
        return step;
    }
    let end = match validation::plan(input.spec) {
        Ok(plans) => proceed(input, &plans, measure_at, &mut step),
        Err(invalid) => Some(invalid.into()),
    };
    if let Some(End { phase, message }) = end {
        let status = &mut step.status;
        record::close(status, input.now);
        (status.phase, status.message) = (phase, bounded(&message, 2 * MAX_TEXT));
        status.started_at.get_or_insert(input.now.into());
        status.completed_at = Some(input.now.into());
        step.events.push(completed_event("AnalysisRun", "Analysis", phase));
    }
    step
}

/// When a run that finished in `phase` is to be deleted, if ever.
pub fn expires_at(ttl: &TTLStrategy, phase: AnalysisPhase, completed_at: Time) -> Option<Timestamp> {
    let specific = match phase {
        AnalysisPhase::Pending | AnalysisPhase::Running => return None,
        AnalysisPhase::Successful => ttl.seconds_after_success,
        AnalysisPhase::Failed => ttl.seconds_after_failure,
        AnalysisPhase::Error | AnalysisPhase::Inconclusive => None,
    };
    let seconds = specific.or(ttl.seconds_after_completion)?;
    completed_at.0.checked_add(SignedDuration::from_secs(seconds.into())).ok()
}

/// How a run ends.
struct End {
    phase: AnalysisPhase,
    message: String,
}

impl From<Invalid> for End {
    fn from(invalid: Invalid) -> Self {
        Self { phase: AnalysisPhase::Error, message: invalid.to_string() }
    }
}

fn proceed(
    input: &RunInput<'_>,
    plans: &[MetricPlan],
    measure_at: Option<Timestamp>,
    step: &mut RunStep,
) -> Option<End> {
    let RunStep { status, events, .. } = step;
    schedule::correct_future_times(plans, status, input.now);
    let unresolved = record::store(input.measured, plans, status);
    // Until there is a measurement, only a delay needs anything stored.
    if !status.metric_results.is_empty() || plans.iter().any(|plan| plan.initial_delay.is_positive()) {
        let measurements = status.metric_results.iter().flat_map(|result| &result.measurements);
        let first = measurements.filter_map(|measurement| measurement.started_at).min();
        status.started_at.get_or_insert(first.unwrap_or(input.now.into()));
        status.phase = AnalysisPhase::Running;
    }
    assess::finish_metrics(plans, status, events);
    // What is under way may take hours, so the end of a run does not wait for it.
    let mut setback = assess::worst_setback(plans, status);
    if input.spec.terminate || unresolved.is_some() || setback.is_some() {
        record::cut_short(status, input.now);
        assess::finish_metrics(plans, status, events);
        setback = setback.or_else(|| assess::worst_setback(plans, status));
    }

    let mut upcoming = schedule::upcoming(plans, status, measure_at);
    if input.spec.terminate {
        upcoming.clear();
    } else if let Some(setback) = &setback {
        upcoming.retain(|next| !crate::job::runs_pods(&input.spec.metrics[next.index].provider));
        upcoming.retain(|next| setback.could_be_outweighed_by(&plans[next.index], next.at, input.now));
    }
    let end = match unresolved {
        Some(problem) => Some(Invalid::Arguments(problem).into()),
        None if upcoming.is_empty() => Some(assess::conclude(plans, status, setback, input.spec.terminate, events)),
        None => None,
    };
    if end.is_some() || status.phase == AnalysisPhase::Running {
        assess::summarise(plans, status);
    }
    if end.is_none() {
        upcoming.retain(|next| !input.in_flight.contains(&plans[next.index].name));
        step.wake_at = upcoming.iter().map(|next| next.at).filter(|at| *at > input.now).min();
        let mut args: Option<Arc<[Argument]>> = None;
        step.due.extend(upcoming.iter().filter(|next| next.at <= input.now).map(|next| {
            Due {
                metric: plans[next.index].name.clone(),
                ordinal: next.ordinal,
                under_way: result_of(status, &plans[next.index]).and_then(record::under_way).cloned(),
                no_data: None,
                last: result_of(status, &plans[next.index])
                    .and_then(|result| result.measurements.last())
                    .filter(|last| last.metadata.contains_key(compare::STATE))
                    .cloned(),
                interval: plans[next.index].interval.try_into().unwrap_or_default(),
                unresolved: input.spec.metrics[next.index].clone(),
                args: args.get_or_insert_with(|| Arc::from(input.spec.args.as_slice())).clone(),
            }
        }));
    }
    end
}

fn completed_event(kind: &str, subject: &str, phase: AnalysisPhase) -> Event {
    Event {
        warning: matches!(phase, AnalysisPhase::Failed | AnalysisPhase::Error),
        reason: format!("{kind}{phase}"),
        message: format!("{subject} Completed. Result: {phase}"),
    }
}

fn result_of<'a>(status: &'a AnalysisRunStatus, plan: &MetricPlan) -> Option<&'a MetricResult> {
    status.metric_results.iter().find(|result| result.name == plan.name)
}

/// The ordinal of a metric's next measurement.
fn next_ordinal(result: Option<&MetricResult>) -> i32 {
    result.map_or(0, |result| result.count.saturating_add(result.error))
}

#[cfg(test)]
mod tests;
