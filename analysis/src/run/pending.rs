//! The results that a promotion still needs from a background run.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serin_crds::{AnalysisPhase, AnalysisRunSpec, AnalysisRunStatus, Measurement, Metric, MetricResult};

use super::result_of;
use crate::arguments::Substitution;
use crate::validation::{self, MetricPlan, SECRET_STAND_IN};
use crate::{compare, job};

/// How long a version has to serve before a query can be expected to show its requests: two scrapes 30 s apart.
pub const WARM_UP: SignedDuration = SignedDuration::from_secs(60);
/// Status holds whole seconds, so only a later second is known to be later.
const MIN_WARM_UP: SignedDuration = SignedDuration::from_secs(1);

#[derive(Debug)]
pub struct PendingMetric {
    pub name: String,
    pub initial_delay: SignedDuration,
    /// For `serin/compare`: the longest time that its verdict may take.
    pub max_duration: Option<Duration>,
    /// A measurement counts if it begins this long after the new version began to serve.
    pub warm_up: SignedDuration,
    /// Its latest measurement began too early, and its `interval` is longer than [`WARM_UP`].
    pub needs_extra_measurement: bool,
}

/// The metrics with no verdict that lack a successful measurement of the new version, or whose latest one failed.
/// With no `serving_since`, any success counts. `None` if `spec` is invalid.
pub fn list_pending_metrics(
    spec: &AnalysisRunSpec,
    status: &AnalysisRunStatus,
    serving_since: Option<Timestamp>,
) -> Option<Vec<PendingMetric>> {
    let mut substitution = Substitution::new(&spec.args, |_| Some(SECRET_STAND_IN)).ok()?;
    let mut pending = Vec::new();
    for (plan, metric) in list_awaited_metrics(spec)? {
        let result = result_of(status, &plan);
        let warm_up = get_warm_up(&plan);
        let earliest_start =
            serving_since.filter(|_| !is_comparison(metric)).and_then(|time| time.checked_add(warm_up).ok());
        if result.is_some_and(|result| result.phase.is_final() || is_passing(result, earliest_start)) {
            continue;
        }
        let is_too_early = earliest_start.is_some_and(|time| is_last_measured_before(result, time));
        pending.push(PendingMetric {
            name: plan.name,
            initial_delay: plan.initial_delay,
            max_duration: compare::get_max_duration(&substitution.metric(metric).ok()?),
            warm_up,
            needs_extra_measurement: is_too_early && plan.interval > WARM_UP,
        });
    }
    Some(pending)
}

/// The queries that have their verdict have measured a version only if it began to serve by this time. The run does
/// not repeat them, so a later version needs another run. `None` if no awaited query has ended.
pub fn find_verdict_cutoff(spec: &AnalysisRunSpec, status: &AnalysisRunStatus) -> Option<Timestamp> {
    let get_cutoff = |plan: MetricPlan| {
        let result = result_of(status, &plan).filter(|result| result.phase.is_final())?;
        result.measurements.last()?.started_at?.0.checked_sub(get_warm_up(&plan)).ok()
    };
    list_awaited_metrics(spec)?
        .filter(|(_, metric)| !is_comparison(metric))
        .filter_map(|(plan, _)| get_cutoff(plan))
        .min()
}

fn get_warm_up(plan: &MetricPlan) -> SignedDuration {
    plan.interval.clamp(MIN_WARM_UP, WARM_UP)
}

/// Whether the latest measurement began before `time` and has been judged. An error, or a wait for data, keeps its own
/// retry time, and a Job is never started early.
pub(super) fn is_last_measured_before(result: Option<&MetricResult>, time: Timestamp) -> bool {
    result.and_then(|result| result.measurements.last()).is_some_and(|last| {
        let is_judged = last.phase.is_final() && last.phase != AnalysisPhase::Error;
        is_judged && job::taken_by(last).is_none() && last.started_at.is_some_and(|start| start.0 < time)
    })
}

/// Dry-run, Job and JobSet metrics are left out.
fn list_awaited_metrics(spec: &AnalysisRunSpec) -> Option<impl Iterator<Item = (MetricPlan, &Metric)>> {
    let metrics = validation::plan(spec).ok()?.into_iter().zip(&spec.metrics);
    Some(metrics.filter(|(plan, metric)| !plan.dry_run && !job::runs_pods(&metric.provider)))
}

/// A comparison succeeds only on requests that the canary has served, whenever it began.
fn is_comparison(metric: &Metric) -> bool {
    metric.provider.plugin.contains_key(compare::PLUGIN)
}

fn is_passing(result: &MetricResult, earliest_start: Option<Timestamp>) -> bool {
    let latest = result.measurements.iter().rfind(|measurement| measurement.phase.is_final());
    let has_success_since = |time: Timestamp| {
        result.measurements.iter().any(|Measurement { phase, started_at, .. }| {
            *phase == AnalysisPhase::Successful && started_at.is_some_and(|start| start.0 >= time)
        })
    };
    result.successful > 0
        && latest.is_none_or(|measurement| measurement.phase != AnalysisPhase::Failed)
        && earliest_start.is_none_or(has_success_since)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::run::{RunInput, advance_with_request};
    use crate::testing::{metric, parse};

    #[test]
    fn only_unmeasured_queries_are_pending() {
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "check", "image": "check"}]});
        let job = json!({"name": "job", "provider": {"job": {"spec": {"template": {"spec": pod}}}}});
        let checks = [json!({"name": "errors", "requests": "requests", "errors": "errors"})];
        let settings =
            json!({"canary": "a=\"1\"", "stable": "a=\"2\"", "checks": checks, "maxDuration": "{{args.limit}}"});
        let compare = json!({"name": "compare", "provider": {"plugin": {"serin/compare": settings}}});
        let queries =
            ["passed", "failed", "relapsed", "unmeasured", "dry"].map(|name| metric(name, json!({"interval": "1m"})));
        let spec = parse(json!({
            "args": [{"name": "limit", "value": "1h"}],
            "metrics": queries.into_iter().chain([job, compare]).collect::<Vec<_>>(),
            "dryRun": [{"metricName": "dry"}],
        }));
        let status = parse(json!({"phase": "Running", "metricResults": [
            {"name": "passed", "phase": "Running", "successful": 1},
            {"name": "failed", "phase": "Running", "failed": 1},
            {"name": "relapsed", "phase": "Running", "successful": 1, "measurements": [{"phase": "Failed"}]},
        ]}));
        let pending = list_pending_metrics(&spec, &status, None).unwrap();
        let found: Vec<_> = pending.iter().map(|metric| (metric.name.as_str(), metric.max_duration)).collect();
        assert_eq!(
            found,
            [("failed", None), ("relapsed", None), ("unmeasured", None), ("compare", Some(Duration::from_secs(3660)))]
        );
    }

    fn to_timestamp(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// A run whose one metric is in `phase`, and succeeded in a measurement that began at `start_second`.
    fn build_run(interval: &str, phase: &str, start_second: i64) -> (AnalysisRunSpec, AnalysisRunStatus) {
        let start = to_timestamp(start_second);
        let measurement = json!({"phase": "Successful", "startedAt": start, "finishedAt": start});
        let result =
            json!({"name": "errors", "phase": phase, "count": 1, "successful": 1, "measurements": [measurement]});
        let spec = parse(json!({"metrics": [metric("errors", json!({"interval": interval}))]}));
        (spec, parse(json!({"phase": "Running", "metricResults": [result]})))
    }

    #[test]
    fn a_success_counts_only_if_it_began_after_the_warm_up() {
        for (interval, start_second, expected) in [
            ("5m", 90, Some(true)),
            ("5m", 159, Some(true)),
            ("5m", 160, None),
            ("10s", 109, Some(false)),
            ("10s", 110, None),
        ] {
            let (spec, status) = build_run(interval, "Running", start_second);
            let pending = list_pending_metrics(&spec, &status, Some(to_timestamp(100))).unwrap();
            let needs_extra_measurement = pending.first().map(|metric| metric.needs_extra_measurement);
            assert_eq!(needs_extra_measurement, expected, "{interval} at {start_second}");
        }
    }

    #[test]
    fn only_a_metric_that_has_ended_has_a_cutoff() {
        for (phase, expected) in [("Running", None), ("Successful", Some(to_timestamp(80)))] {
            let (spec, status) = build_run("10s", phase, 90);
            assert_eq!(find_verdict_cutoff(&spec, &status), expected);
        }
    }

    #[test]
    fn a_requested_measurement_is_taken_once() {
        for (start_second, expected_second) in [(90, 160), (160, 460)] {
            let (spec, status) = build_run("5m", "Running", start_second);
            let now = to_timestamp(start_second);
            let input = RunInput { spec: &spec, status: &status, measured: &[], in_flight: &[], now };
            let step = advance_with_request(&input, Some(to_timestamp(160)));
            assert_eq!(step.wake_at, Some(to_timestamp(expected_second)));
        }
    }
}
