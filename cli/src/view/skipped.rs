//! Detects analyses that were stopped before a verdict. Their stored phase is `Successful`, as in Argo Rollouts.

use serin_crds::AnalysisPhase::{Error, Failed, Inconclusive, Successful};
use serin_crds::{AnalysisRunSpec, AnalysisRunStatus, ExperimentSpec, IntOrString, MetricResult, names};

use super::report::fill;
use super::snapshot::ExperimentSnapshot;
use crate::api::Object;

/// Shown in place of the stored phase.
pub const PHASE_SKIPPED: &str = "Skipped";
/// The prefix of `status.message` of a run that `spec.terminate` ended.
const TERMINATED_PREFIX: &str = "Run Terminated";

pub fn is_run_skipped(run: &Object, status: &AnalysisRunStatus) -> bool {
    let is_skipped = |result: &MetricResult| !result.dry_run && is_metric_skipped(run, status, result);
    is_terminated(status) && (status.phase == Inconclusive || status.metric_results.iter().any(is_skipped))
}

/// Termination is the normal end of a background run, so its metrics are skipped only if they were not passing.
pub fn is_metric_skipped(run: &Object, status: &AnalysisRunStatus, result: &MetricResult) -> bool {
    let was_stopped = is_terminated(status) || matches!(status.phase, Failed | Error | Inconclusive);
    if !was_stopped || result.phase != Successful || has_reached_success_limit(run, result) {
        return false;
    }
    let is_gate = run.label(names::LABEL_ROLLOUT_TYPE).is_some_and(|purpose| purpose != names::ROLLOUT_TYPE_BACKGROUND);
    let phases = result.measurements.iter().map(|measurement| measurement.phase);
    let latest_phase = phases.rev().find(|phase| matches!(phase, Successful | Failed | Error));
    (is_gate && is_terminated(status)) || latest_phase != Some(Successful)
}

/// Termination is the normal end of a standalone Experiment, but not of a Rollout's step.
pub fn is_experiment_skipped(ExperimentSnapshot { object, status, .. }: &ExperimentSnapshot) -> bool {
    status.phase == Successful
        && object.controller().is_some()
        && object.spec::<ExperimentSpec>().is_ok_and(|spec| spec.terminate)
}

fn is_terminated(status: &AnalysisRunStatus) -> bool {
    status.message.starts_with(TERMINATED_PREFIX)
}

/// Whether the metric reached its `count` or `consecutiveSuccessLimit`.
fn has_reached_success_limit(run: &Object, result: &MetricResult) -> bool {
    let AnalysisRunSpec { metrics, args, .. } = run.spec().unwrap_or_default();
    let Some(metric) = metrics.iter().find(|metric| fill(&metric.name, &args) == result.name) else { return false };
    let parse_limit =
        |limit: Option<&IntOrString>| fill(&limit?.to_string(), &args).parse::<i32>().ok().filter(|number| *number > 0);
    let count_limit = parse_limit(metric.count.as_ref()).or(metric.interval.is_empty().then_some(1));
    let success_limit = parse_limit(metric.consecutive_success_limit.as_ref());
    count_limit.is_some_and(|limit| result.count >= limit)
        || success_limit.is_some_and(|limit| result.consecutive_success >= limit)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::view::snapshot::run_status;

    #[test]
    fn a_run_is_skipped_if_it_was_terminated_before_it_passed() {
        let no_verdict = "Run Terminated before metric \"errors\" had a verdict";
        for (purpose, phase, message, measured, expected_run, expected_metric) in [
            ("Step", "Successful", "Run Terminated", "Failed", true, true),
            ("Step", "Successful", "Run Terminated", "Successful", true, true),
            ("Step", "Successful", "Run Terminated", "Failed Successful Successful", false, false),
            ("Step", "Successful", "", "Successful Successful Failed", false, false),
            ("PrePromotion", "Inconclusive", no_verdict, "Successful", true, true),
            ("Step", "Failed", "another metric failed", "Failed", false, true),
            ("Step", "Failed", "another metric failed", "Successful", false, false),
            ("Background", "Successful", "Run Terminated", "Successful Failed", true, true),
            ("Background", "Successful", "Run Terminated", "Failed Successful", false, false),
            ("Background", "Successful", "Run Terminated", "Successful Inconclusive", false, false),
        ] {
            let measurements: Vec<_> = measured.split(' ').map(|phase| json!({"phase": phase})).collect();
            let result = json!({
                "name": "errors", "phase": "Successful", "count": measurements.len(), "measurements": measurements,
            });
            let metric = json!({"name": "errors", "interval": "1s", "count": "{{args.count}}", "provider": {}});
            let run = Object::from(json!({
                "metadata": {"labels": {"rollout-type": purpose}},
                "spec": {"args": [{"name": "count", "value": "3"}], "metrics": [metric]},
                "status": {"phase": phase, "message": message, "metricResults": [result]},
            }));
            let status = run_status(&run);
            let actual = (is_run_skipped(&run, &status), is_metric_skipped(&run, &status, &status.metric_results[0]));
            assert_eq!(actual, (expected_run, expected_metric), "{purpose} {phase} {message:?} {measured}");
        }
    }
}
