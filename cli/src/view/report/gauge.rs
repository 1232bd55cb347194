//! The checks of `serin/compare`, for the dashboard's gauges.

use serde::Serialize;
use serde_json::Value;
use serin_crds::{Argument, MetricResult};

use super::metric::{fill, number, numbers};

/// By how much the canary's share of bad requests exceeds stable's, as fractions.
#[derive(Debug, Serialize)]
pub struct Check {
    name: String,
    tolerance: Option<f64>,
    /// Absent until each side has had requests.
    difference: Option<f64>,
    /// Also absent if the message was too long to keep whole.
    interval: Option<[f64; 2]>,
}

pub fn checks(settings: &Value, result: &MetricResult, args: &[Argument]) -> Vec<Check> {
    let latest = result.measurements.iter().rfind(|it| !it.value.is_empty());
    let differences = latest.map(|it| numbers(&it.value, "result")).unwrap_or_default();
    let fraction = |written: &Value, usual: f64| match written.as_str().map(|text| fill(text, args)).as_deref() {
        Some(text) if let Some(percent) = text.trim().strip_suffix('%') => Some(number(&percent.into())? / 100.0),
        Some(text) => number(&text.into()),
        None => Some(written.as_f64().unwrap_or(usual)),
    };
    let check = |(at, check): (usize, &Value)| {
        let name = fill(check["name"].as_str().unwrap_or_default(), args);
        let usual = match check["histogram"] {
            Value::Null => Some(0.005),
            _ => fraction(&check["quantile"], 0.95).map(|quantile| (1.0 - quantile) / 2.0),
        };
        let interval = latest.and_then(|it| interval(&it.message, &name));
        let difference = differences.get(at).copied().flatten().filter(|it| interval.is_some() || *it != 0.0);
        Check { tolerance: usual.and_then(|usual| fraction(&check["tolerance"], usual)), difference, interval, name }
    };
    settings["checks"].as_array().into_iter().flatten().enumerate().map(check).collect()
}

/// Once a comparison has its verdict, only the message still holds the bounds.
fn interval(message: &str, check: &str) -> Option<[f64; 2]> {
    let sentence = message.split(". ").find(|sentence| sentence.starts_with(&format!("{check}: ")))?;
    let (low, high) = sentence.split_once("(between ")?.1.split_once(')')?.0.split_once(" and ")?;
    Some([number(&low.into())? / 100.0, number(&high.into())? / 100.0])
}
