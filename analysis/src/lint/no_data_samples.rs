//! The readings that each provider returns when data is missing.

use serde_json::{Value as Json, json};
use serin_crds::{MetricProvider, PrometheusMetric};

use super::promql;
use crate::providers::{Reading, Value};

const EMPTY: &str = "an empty result";
const NAN: &str = "NaN";
const SOME_NAN: &str = "NaN among other values";
/// An error rate passes at 0, and a success rate at 1.
const PASSING_VALUES: [f64; 2] = [0.0, 1.0];

/// Each reading comes with the name of its case. Readings of one case are adjacent.
pub(super) fn build_samples(provider: &MetricProvider) -> Vec<(&'static str, Reading)> {
    let build_empty = |json: Json| (EMPTY, Reading { is_empty: true, ..Reading::of(Value::Json(json)) });
    match provider {
        MetricProvider { prometheus: Some(metric), .. } => build_prometheus_samples(metric),
        MetricProvider { datadog: Some(metric), .. } => {
            let mut samples = vec![build_empty(Json::Null)];
            if metric.api_version == "v2"
                && metric.queries.values().chain([&metric.query]).any(|query| query.contains(" by "))
            {
                let build_grouped =
                    |number| Reading { has_empty_series: true, ..Reading::of(Value::Vector(vec![number])) };
                samples.extend(PASSING_VALUES.map(|number| ("a group with no value", build_grouped(number))));
            }
            samples
        }
        MetricProvider { graphite: Some(_), .. } => vec![build_empty(json!([]))],
        // A row of nulls: every field reads as nil.
        MetricProvider { new_relic: Some(_), .. } => vec![build_empty(json!({"": null}))],
        MetricProvider { influxdb: Some(_), .. } => {
            vec![build_empty(json!([null])), (NAN, Reading::of(Value::Vector(vec![f64::NAN])))]
        }
        MetricProvider { cloud_watch: Some(metric), .. } => {
            let series =
                metric.metric_data_queries.iter().map(|query| json!({"Id": query.id, "Values": [], "Timestamps": []}));
            vec![(EMPTY, Reading { has_empty_series: true, ..build_empty(series.collect()).1 })]
        }
        MetricProvider { web: Some(_), .. } => [json!([]), json!({})].map(build_empty).into(),
        _ => Vec::new(),
    }
}

fn build_prometheus_samples(metric: &PrometheusMetric) -> Vec<(&'static str, Reading)> {
    let (query, is_range) = (&metric.query, metric.range_query.is_some());
    let mut samples = Vec::new();
    if !is_range && promql::may_be_scalar(query) {
        samples.extend(promql::may_be_nan(query).then_some((NAN, Value::Scalar(f64::NAN))));
    } else {
        samples.extend(promql::may_be_empty(query).then_some((EMPTY, Value::Vector(Vec::new()))));
        if promql::may_be_nan(query) {
            samples.push((NAN, Value::Vector(vec![f64::NAN])));
            if is_range || promql::has_grouping(query) {
                samples.extend(PASSING_VALUES.map(|number| (SOME_NAN, Value::Vector(vec![number, f64::NAN]))));
            }
        }
    }
    samples.into_iter().map(|(case, value)| (case, Reading::of(value))).collect()
}
