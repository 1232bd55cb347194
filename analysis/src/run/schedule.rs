//! When each metric is measured next. All of it follows from status, so any controller can continue a run.

use jiff::{SignedDuration, Timestamp};
use serin_crds::{AnalysisPhase, AnalysisRunStatus, MetricResult, Time};

use super::pending::is_last_measured_before;
use super::{next_ordinal, result_of};
use crate::measure::MAX_RETRY_AFTER;
use crate::validation::MetricPlan;
use crate::{compare, job};

const RETRY_AFTER_ERROR: SignedDuration = SignedDuration::from_secs(10);
/// Status holds whole seconds, so a shorter interval would be over as it began, and the run would spin.
const MIN_INTERVAL: SignedDuration = SignedDuration::from_secs(1);

/// How far the clock of a previous leader may have been ahead.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(10);

pub(super) struct Next {
    /// Among the run's metrics.
    pub(super) index: usize,
    pub(super) ordinal: i32,
    pub(super) at: Timestamp,
}

/// Replaces with `now` each time in `status` that is too far in the future to be right, and that a measurement would
/// wait for. The result is stored, so the wait that follows has an end.
pub(super) fn correct_future_times(plans: &[MetricPlan], status: &mut AnalysisRunStatus, now: Timestamp) {
    let is_beyond = |time: Option<Time>, wait: SignedDuration| {
        time.is_some_and(|time| time.0.duration_since(now) > wait.saturating_add(MAX_CLOCK_SKEW))
    };
    if is_beyond(status.started_at, SignedDuration::ZERO) {
        status.started_at = Some(now.into());
    }
    for result in &mut status.metric_results {
        let plan = plans.iter().find(|plan| plan.name == result.name);
        let (Some(plan), Some(last)) = (plan, result.measurements.last_mut()) else { continue };
        for time in [&mut last.started_at, &mut last.finished_at] {
            if is_beyond(*time, SignedDuration::ZERO) {
                *time = Some(now.into());
            }
        }
        let max_wait = plan.interval.max(MAX_RETRY_AFTER.try_into().unwrap_or_default());
        if is_beyond(last.resume_at, max_wait) {
            // A comparison's step may be longer. Resuming it at once would yield the same time again, in a loop.
            let wait = if last.metadata.contains_key(compare::STATE) { max_wait } else { SignedDuration::ZERO };
            last.resume_at = now.checked_add(wait).ok().map(Time::new);
        }
    }
}

/// The next measurement of each unfinished metric, whether or not it is in flight.
pub(super) fn upcoming(plans: &[MetricPlan], status: &AnalysisRunStatus, measure_at: Option<Timestamp>) -> Vec<Next> {
    let metrics = plans.iter().enumerate().map(|(index, plan)| (index, plan, result_of(status, plan)));
    metrics
        .filter(|(_, _, result)| !result.is_some_and(|result| result.phase.is_final()))
        .map(|(index, plan, result)| Next {
            index,
            ordinal: next_ordinal(result),
            at: due_at(plan, result, status.started_at)
                .min(measure_at.filter(|time| is_last_measured_before(result, *time)).unwrap_or(Timestamp::MAX)),
        })
        .collect()
}

fn due_at(plan: &MetricPlan, result: Option<&MetricResult>, started_at: Option<Time>) -> Timestamp {
    let (since, wait) = match result.and_then(|result| result.measurements.last()) {
        None => (started_at.filter(|_| plan.initial_delay.is_positive()), plan.initial_delay),
        // A Job is watched, so there is no time to wait for.
        Some(last) if last.finished_at.is_none() && job::taken_by(last).is_some() => (None, SignedDuration::ZERO),
        Some(last) if last.finished_at.is_none() => (last.resume_at, SignedDuration::ZERO),
        Some(last) if last.phase == AnalysisPhase::Error => {
            // The provider may have asked for more time.
            let asked = last.resume_at.zip(last.finished_at).map(|(resume, end)| resume.0.duration_since(end.0));
            (last.finished_at, asked.unwrap_or_default().max(RETRY_AFTER_ERROR))
        }
        Some(last) => (last.finished_at, plan.interval.max(MIN_INTERVAL)),
    };
    since.map_or(Timestamp::MIN, |since| since.0.checked_add(wait).unwrap_or(Timestamp::MAX))
}
