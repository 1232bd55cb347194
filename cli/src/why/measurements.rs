//! An AnalysisRun as evidence: each metric's query, conditions and values.

use serde_json::Value;
use serin_analysis::{compare, job, no_data};
use serin_crds::{AnalysisPhase, AnalysisRunSpec, AnalysisRunStatus, IntOrString, Metric, MetricResult};

use super::{Explanation, Move, format_time};
use crate::api::Object;
use crate::view::run;

const MOST_METRICS: usize = 5;

pub fn cite(out: &mut Explanation, object: &Object) {
    let (spec, status): (AnalysisRunSpec, AnalysisRunStatus) = match (object.spec(), object.status()) {
        (Ok(spec), Ok(status)) => (spec, status),
        (Err(error), _) | (_, Err(error)) => return out.cite("AnalysisRun", error.to_string()),
    };
    let message = Some(&status.message).filter(|it| !it.is_empty() && !out.has_cited(it));
    let message = message.map(|message| format!(": {message}")).unwrap_or_default();
    out.cite("AnalysisRun", format!("{} is {}{message}", object.name(), status.phase));

    let result = |metric: &Metric| status.metric_results.iter().find(|result| result.name == metric.name);
    // Once a run has ended, only the metrics that ended it matter.
    let matters = |metric: &&Metric| match result(metric) {
        Some(result) if status.phase.is_final() => result.phase == status.phase && !result.dry_run,
        Some(result) => result.phase != AnalysisPhase::Successful,
        None => !status.phase.is_final(),
    };
    let metrics: Vec<_> = spec.metrics.iter().filter(matters).collect();
    for metric in metrics.iter().take(MOST_METRICS) {
        cite_metric(out, &spec, metric, result(metric).unwrap_or(&MetricResult::default()));
    }
    if metrics.len() > MOST_METRICS {
        out.cite("Metric", format!("and {} more", metrics.len() - MOST_METRICS));
    }
}

fn cite_metric(out: &mut Explanation, spec: &AnalysisRunSpec, metric: &Metric, result: &MetricResult) {
    out.cite("Metric", format!("{}: {}", metric.name, progress(metric, result)));
    let query = query(metric, result);
    out.cite("Query", &query);
    out.cite("Passes if", &metric.success_condition);
    out.cite("Fails if", &metric.failure_condition);
    let shown = [&query, &metric.success_condition, &metric.failure_condition];
    let mentioned = spec.args.iter().filter(|arg| shown.iter().any(|it| it.contains(&format!("args.{}", arg.name))));
    let arguments = mentioned.filter_map(|arg| Some(format!("{}={}", arg.name, arg.value.as_ref()?)));
    out.cite("Arguments", arguments.collect::<Vec<_>>().join(", "));
    let differences = result.measurements.last().and_then(|latest| compare::describe_value(metric, &latest.value));
    out.cite("Values", differences.unwrap_or_else(|| run::values(result).to_string()));
    let problem = run::problem(result).filter(|problem| !out.has_cited(problem));
    out.cite("Message", problem.unwrap_or_default());
    if let Some(deadline) = result.measurements.last().and_then(no_data::get_deadline) {
        out.cite("No data", format!("the measurement is Inconclusive if none has come by {}", format_time(deadline)));
    }

    let latest = result.measurements.last().map(|measurement| &measurement.metadata);
    if let Some((name, metadata)) = latest.and_then(|metadata| Some((metadata.get(job::METADATA_NAME)?, metadata))) {
        let namespace = metadata.get(job::METADATA_NAMESPACE).unwrap_or(&out.namespace);
        // A run's status is its tenant's to write, and the command is meant to be pasted.
        if let Ok(command) = shlex::try_join(["kubectl", "logs", &format!("job/{name}"), "-n", namespace]) {
            out.next.push(Move { command, effect: "read what the Job printed".into() });
        }
    }
}

fn progress(metric: &Metric, result: &MetricResult) -> String {
    let number = |value: &IntOrString| serde_json::json!(value).to_string().replace('"', "");
    let count = metric.count.as_ref().map(|count| format!(" of {}", number(count))).unwrap_or_default();
    let tolerated = metric.failure_limit.as_ref().map_or("0".into(), number);
    // A comparison is one measurement, which is counted only when it has its result.
    let is_comparing = result.count == 0 && metric.provider.plugin.contains_key(compare::PLUGIN);
    let parts = [
        Some(if is_comparing {
            "comparing the canary with stable".into()
        } else {
            format!("{}{count} measured", result.count)
        }),
        (result.failed > 0).then(|| format!("{} failed (failureLimit {tolerated})", result.failed)),
        (result.inconclusive > 0).then(|| format!("{} inconclusive", result.inconclusive)),
        (result.consecutive_error > 0).then(|| format!("{} errors in a row", result.consecutive_error)),
        (!metric.interval.is_empty()).then(|| format!("every {}", metric.interval)),
        (result.measurements.is_empty() && !metric.initial_delay.is_empty())
            .then(|| format!("after a delay of {}", metric.initial_delay)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// As it was sent, where the provider records that, and otherwise as it was written.
fn query(metric: &Metric, result: &MetricResult) -> String {
    if let Some(sent) = run::query(result) {
        return sent.clone();
    }
    let provider = serde_json::json!(metric.provider);
    let settings = provider.as_object().into_iter().flat_map(|providers| providers.values());
    let written = settings.flat_map(|it| [&it["query"], &it["formula"], &it["jsonPath"]]).find_map(Value::as_str);
    written.unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_comparison_without_a_result_is_not_reported_as_unmeasured() {
        for (provider, expected) in [
            (json!({"plugin": {compare::PLUGIN: {}}}), "comparing the canary with stable"),
            (json!({"prometheus": {}}), "0 measured"),
        ] {
            let metric = from_value(json!({"provider": provider})).unwrap();
            assert_eq!(progress(&metric, &MetricResult::default()), expected);
        }
    }
}
