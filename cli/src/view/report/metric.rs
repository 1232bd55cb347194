//! A metric's measurements, and the numbers in them that its conditions look at.

use serde::Serialize;
use serde_json::Value;
use serin_analysis::compare::PLUGIN;
use serin_crds::{AnalysisPhase, AnalysisRunSpec, AnalysisRunStatus, Argument, MetricResult, Time};

use super::gauge::{Check, checks};
use super::threshold::{self, Comparison};
use crate::view::run;

/// A query that lacks a `sum` can give thousands, which no plot could show.
const MAX_SERIES: usize = 12;
/// A long argument that is named many times could otherwise fill memory.
const MAX_FILLED_BYTES: usize = 8192;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metric {
    pub name: String,
    phase: AnalysisPhase,
    /// Whether it was stopped before a verdict, although `phase` is `Successful`.
    pub skipped: bool,
    message: String,
    dry_run: bool,
    provider: &'static str,
    query: Option<String>,
    success_condition: String,
    failure_condition: String,
    /// These four count every measurement, also those that are no longer kept.
    successful: i32,
    failed: i32,
    inconclusive: i32,
    error: i32,
    measurements: Vec<Measurement>,
    plots: Vec<Plot>,
    /// For `serin/compare`.
    checks: Vec<Check>,
}

#[derive(Debug, Serialize)]
struct Measurement {
    phase: AnalysisPhase,
    at: Option<Time>,
    value: String,
    message: String,
}

#[derive(Debug, Serialize)]
struct Plot {
    /// Such as `result[0]`.
    subject: String,
    thresholds: Vec<Threshold>,
    /// For each measurement its numbers, with null for NaN and infinities.
    numbers: Vec<Vec<Option<f64>>>,
}

#[derive(Debug, Serialize)]
struct Threshold {
    /// `success` or `failure`.
    condition: &'static str,
    operator: &'static str,
    value: f64,
}

pub fn all(spec: &AnalysisRunSpec, status: &AnalysisRunStatus) -> Vec<Metric> {
    let (no_metric, no_result) = (serin_crds::Metric::default(), MetricResult::default());
    let mut results: Vec<_> = status.metric_results.iter().collect();
    let mut all = Vec::new();
    for metric in &spec.metrics {
        let name = fill(&metric.name, &spec.args);
        let result = results.iter().position(|result| result.name == name).map(|at| results.remove(at));
        all.push(Metric::new(metric, result.unwrap_or(&no_result), &spec.args));
    }
    // An unreadable spec hides no result.
    all.extend(results.into_iter().map(|result| Metric::new(&no_metric, result, &spec.args)));
    all
}

impl Metric {
    fn new(metric: &serin_crds::Metric, result: &MetricResult, args: &[Argument]) -> Self {
        let [success, failure] = [&metric.success_condition, &metric.failure_condition].map(|text| fill(text, args));
        let comparison = metric.provider.plugin.get(PLUGIN);
        let measurement = |it: &serin_crds::Measurement| Measurement {
            phase: it.phase,
            at: it.finished_at.or(it.started_at),
            value: it.value.clone(),
            message: it.message.clone(),
        };
        Self {
            name: if result.name.is_empty() { fill(&metric.name, args) } else { result.name.clone() },
            phase: result.phase,
            skipped: false,
            message: result.message.clone(),
            dry_run: result.dry_run,
            provider: if comparison.is_some() { PLUGIN } else { metric.provider.label() },
            query: run::query(result).cloned(),
            successful: result.successful,
            failed: result.failed,
            inconclusive: result.inconclusive,
            error: result.error,
            measurements: result.measurements.iter().map(measurement).collect(),
            plots: if comparison.is_some() { Vec::new() } else { plots(&success, &failure, result) },
            checks: comparison.map(|settings| checks(settings, result, args)).unwrap_or_default(),
            success_condition: success,
            failure_condition: failure,
        }
    }
}

/// Puts arguments in place. Those from Secrets have no value here, and stay as they are written.
pub fn fill(text: &str, args: &[Argument]) -> String {
    let mut pieces = text.split("{{");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once("}}").and_then(|(tag, rest)| {
            let name = tag.trim().strip_prefix("args.")?;
            let value = args.iter().find(|arg| arg.name == name)?.value.as_deref()?;
            (filled.len() + value.len() <= MAX_FILLED_BYTES).then_some([value, rest])
        });
        filled.extend(known.unwrap_or(["{{", piece]));
    }
    filled
}

/// One for each part of the result that a condition compares with a number, or else one of the whole result.
fn plots(success: &str, failure: &str, result: &MetricResult) -> Vec<Plot> {
    let plot = |subject: &str| Plot {
        subject: subject.into(),
        thresholds: Vec::new(),
        numbers: result.measurements.iter().map(|it| numbers(&it.value, subject)).collect(),
    };
    let mut plots: Vec<Plot> = Vec::new();
    for (condition, text) in [("success", success), ("failure", failure)] {
        for Comparison { subject, operator, value } in threshold::comparisons(text) {
            let at = plots.iter().position(|plot| plot.subject == subject).unwrap_or_else(|| {
                plots.push(plot(&subject));
                plots.len() - 1
            });
            plots[at].thresholds.push(Threshold { condition, operator, value });
        }
    }
    if plots.is_empty() {
        plots.push(plot("result"));
    }
    plots.retain(|plot| plot.numbers.iter().flatten().any(Option::is_some));
    plots
}

pub fn numbers(value: &str, subject: &str) -> Vec<Option<f64>> {
    // Providers write NaN and +Inf as Go does, which is not JSON.
    let loose = || {
        let number = |text: &str| text.trim().parse::<f64>().ok().map(Value::from);
        match value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(list) => list.split(',').map(number).collect(),
            None => number(value),
        }
    };
    let Some(whole) = serde_json::from_str::<Value>(value).ok().or_else(loose) else { return Vec::new() };
    let pointer = subject.trim_start_matches("result").replace(['[', '.'], "/").replace(']', "");
    match whole.pointer(&pointer) {
        Some(Value::Array(items)) => items.iter().take(MAX_SERIES).map(number).collect(),
        one => one.map(number).into_iter().collect(),
    }
}

pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}
