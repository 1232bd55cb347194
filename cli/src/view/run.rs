//! An AnalysisRun's counts and measured values.

use serin_crds::{AnalysisPhase, AnalysisRunStatus, Measurement, MetricResult};

use crate::output::Text;
use crate::output::marks::Mark;

const MEASUREMENTS_SHOWN: usize = 3;
const SIGNIFICANT_DECIMALS: usize = 4;
const MAX_VALUE_CHARS: usize = 40;

/// How many measurements ended in each way.
pub fn counts(status: &AnalysisRunStatus) -> Text {
    let total =
        |count: fn(&MetricResult) -> i32| status.metric_results.iter().map(|m| i64::from(count(m))).sum::<i64>();
    let totals = [
        (Mark::Good, total(|metric| metric.successful)),
        (Mark::Bad, total(|metric| metric.failed)),
        (Mark::Doubt, total(|metric| metric.inconclusive)),
        (Mark::Warning, total(|metric| metric.error)),
    ];
    Text::join(totals.into_iter().filter(|(_, n)| *n > 0).map(|(mark, n)| mark.before(&n.to_string())), ",")
}

/// The latest values, oldest first.
pub fn values(metric: &MetricResult) -> Text {
    let latest = &metric.measurements[metric.measurements.len().saturating_sub(MEASUREMENTS_SHOWN)..];
    let value = |Measurement { phase, value, .. }: &Measurement| {
        Mark::of(phase.as_str()).before(&if value.is_empty() { phase.as_str().into() } else { abridge(value) })
    };
    Text::join(latest.iter().map(value).chain(metric.dry_run.then(|| "(dry run)".into())), "  ")
}

/// As it was sent, where the provider records that.
pub fn query(metric: &MetricResult) -> Option<&String> {
    metric.metadata.iter().find(|(key, _)| key.starts_with("Resolved")).map(|(_, query)| query)
}

/// What went wrong with the latest measurement, if anything.
pub fn problem(metric: &MetricResult) -> Option<&str> {
    let latest = metric.measurements.last().filter(|latest| latest.phase != AnalysisPhase::Successful)?;
    Some(latest.message.as_str()).filter(|message| !message.is_empty())
}

/// Cuts long decimals rather than rounding them, since 0.94999 must not look like a passing 0.95.
fn abridge(value: &str) -> String {
    let cut = |piece: &str| {
        let number = piece.trim_end_matches([',', ']']);
        let Some((whole, decimals)) = number.split_once('.') else { return piece.to_owned() };
        let kept = decimals.len() - decimals.trim_start_matches('0').len() + SIGNIFICANT_DECIMALS;
        if decimals.len() > kept + 1 && decimals.bytes().all(|digit| digit.is_ascii_digit()) {
            format!("{whole}.{}…{}", &decimals[..kept], &piece[number.len()..])
        } else {
            piece.to_owned()
        }
    };
    let short: String = value.split_inclusive(',').map(cut).collect();
    match short.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}…", &short[..end]),
        None => short,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_values_are_cut_visibly() {
        assert_eq!(abridge("[0.9499999999,0.00001234567,12.5,NaN]"), "[0.9499…,0.00001234…,12.5,NaN]");
        assert_eq!(abridge("1.23456789e-07"), "1.23456789e-07");
        assert_eq!(abridge(&"é".repeat(99)), "é".repeat(40) + "…");
    }
}
