//! Verdicts on metrics and on the run.

use AnalysisPhase::{Error, Failed, Inconclusive, Successful};
use jiff::Timestamp;
use serin_crds::{AnalysisPhase, AnalysisRunStatus, Event, MetricResult, RunSummary};

use super::{End, completed_event, result_of};
use crate::no_data;
use crate::text::excerpt;
use crate::validation::MetricPlan;

const TERMINATED: &str = "Run Terminated";

/// The worst end among the metrics that count, when that is not success.
pub(super) struct Setback {
    end: End,
    /// When the deciding measurement started.
    measured_at: Option<Timestamp>,
}

impl Setback {
    /// Whether to wait for a measurement that fell due `at`. An inconclusive run pauses an update where a failed one
    /// aborts it, and which happens must not depend on which of two simultaneous queries is answered first.
    pub(super) fn could_be_outweighed_by(&self, plan: &MetricPlan, at: Timestamp, now: Timestamp) -> bool {
        let simultaneous = self.measured_at.is_some_and(|started| at.as_second() <= started.as_second());
        self.end.phase == Inconclusive && !plan.dry_run && simultaneous && at <= now
    }
}

/// The phase that a metric's counters have earned, with the reason unless that is success.
fn verdict(plan: &MetricPlan, result: &MetricResult) -> Option<(AnalysisPhase, Option<String>)> {
    let MetricResult { count, failed, inconclusive, consecutive_error, consecutive_success, .. } = *result;
    let breaches = [
        (Error, "consecutiveErrors", consecutive_error, "consecutiveErrorLimit", Some(plan.error_limit)),
        (Inconclusive, "inconclusive", inconclusive, "inconclusiveLimit", Some(plan.inconclusive_limit)),
        (Failed, "failed", failed, "failureLimit", plan.failure_limit),
    ];
    for (phase, counter, seen, field, limit) in breaches {
        if let Some(limit) = limit.filter(|limit| seen > *limit) {
            return Some((phase, Some(format!("{counter} ({seen}) > {field} ({limit})"))));
        }
    }
    let count_reached = plan.count.is_some_and(|wanted| count >= wanted);
    match plan.success_limit {
        Some(limit) if consecutive_success >= limit => Some((Successful, None)),
        Some(limit) if count_reached => Some((
            if plan.failure_limit.is_some() { Inconclusive } else { Failed },
            Some(format!("consecutiveSuccess ({consecutive_success}) < consecutiveSuccessLimit ({limit})")),
        )),
        _ if count_reached && lacks_data(result) => {
            Some((Inconclusive, Some("no data, and no successful measurement".into())))
        }
        _ => count_reached.then_some((Successful, None)),
    }
}

/// Whether no measurement has succeeded, and the latest is waiting for data or has ended without any.
fn lacks_data(result: &MetricResult) -> bool {
    let latest = result.measurements.last();
    result.successful <= 0
        && latest.is_some_and(|latest| latest.finished_at.is_none() || no_data::is_inconclusive(latest))
}

/// Whether a metric that is terminated early has a measurement to base a success on.
fn has_verdict(result: &MetricResult) -> bool {
    result.count > 0 && !lacks_data(result)
}

pub(super) fn is_decided(plan: &MetricPlan, result: &MetricResult) -> bool {
    result.phase.is_final() || verdict(plan, result).is_some()
}

/// Ends each metric that has reached a limit.
pub(super) fn finish_metrics(plans: &[MetricPlan], status: &mut AnalysisRunStatus, events: &mut Vec<Event>) {
    for plan in plans {
        let Some(result) = unfinished(status, plan) else { continue };
        let Some((phase, reason)) = verdict(plan, result) else { continue };
        finish(result, phase, events);
        if let Some(reason) = reason.filter(|_| plan.dry_run) {
            result.message = format!("Metric assessed {phase} due to {reason}");
        }
    }
}

fn unfinished<'a>(status: &'a mut AnalysisRunStatus, plan: &MetricPlan) -> Option<&'a mut MetricResult> {
    status.metric_results.iter_mut().find(|result| result.name == plan.name).filter(|result| !result.phase.is_final())
}

fn finish(result: &mut MetricResult, phase: AnalysisPhase, events: &mut Vec<Event>) {
    result.phase = phase;
    result.message = result.measurements.last().map(|last| last.message.clone()).unwrap_or_default();
    events.push(completed_event("Metric", &format!("Metric '{}'", excerpt(&result.name)), phase));
}

pub(super) fn worst_setback(plans: &[MetricPlan], status: &AnalysisRunStatus) -> Option<Setback> {
    let counted =
        || plans.iter().filter(|plan| !plan.dry_run).filter_map(|plan| Some((plan, result_of(status, plan)?)));
    let (plan, result) =
        [Failed, Error, Inconclusive].iter().find_map(|phase| counted().find(|(_, result)| result.phase == *phase))?;

    let mut message = format!("Metric \"{}\" assessed {}", excerpt(&plan.name), result.phase);
    if let Some((_, Some(reason))) = verdict(plan, result) {
        message += &format!(" due to {reason}");
    }
    if !result.message.is_empty() {
        message += &format!(": \"Error Message: {}\"", result.message);
    }
    let measured_at = result.measurements.last().and_then(|last| last.started_at).map(|time| time.0);
    Some(Setback { end: End { phase: result.phase, message }, measured_at })
}

/// Ends a run that has nothing more to measure, and the metrics that this cuts short.
pub(super) fn conclude(
    plans: &[MetricPlan],
    status: &mut AnalysisRunStatus,
    setback: Option<Setback>,
    terminated: bool,
    events: &mut Vec<Event>,
) -> End {
    for plan in plans {
        if let Some(result) = unfinished(status, plan) {
            finish(result, if has_verdict(result) { Successful } else { Inconclusive }, events);
        }
    }
    if let Some(setback) = setback {
        return setback.end;
    }
    if !terminated {
        return End { phase: Successful, message: String::new() };
    }
    // One metric's verdict does not speak for another: the one still in flight may be about to fail.
    let is_unjudged = |plan: &&MetricPlan| result_of(status, plan).is_none_or(|result| !has_verdict(result));
    let none_judged = plans.iter().all(|plan| is_unjudged(&plan));
    let unjudged = plans.iter().filter(is_unjudged);
    match unjudged.min_by_key(|plan| plan.dry_run).filter(|plan| !plan.dry_run || none_judged) {
        Some(plan) => End {
            phase: Inconclusive,
            message: format!("{TERMINATED} before metric \"{}\" had a verdict", excerpt(&plan.name)),
        },
        None => End { phase: Successful, message: TERMINATED.into() },
    }
}

pub(super) fn summarise(plans: &[MetricPlan], status: &mut AnalysisRunStatus) {
    let (mut counted, mut dry) = (RunSummary::default(), RunSummary::default());
    for plan in plans {
        let summary = if plan.dry_run { &mut dry } else { &mut counted };
        summary.count += 1;
        match result_of(status, plan).map(|result| result.phase) {
            Some(Successful) => summary.successful += 1,
            Some(Failed) => summary.failed += 1,
            Some(Inconclusive) => summary.inconclusive += 1,
            Some(Error) => summary.error += 1,
            _ => {}
        }
    }
    (status.run_summary, status.dry_run_summary) = (counted, Some(dry));
}
