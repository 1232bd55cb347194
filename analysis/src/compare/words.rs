//! A test's state, for people.

use serin_crds::Metric;

use super::settings::{Check, Source};
use super::statistics::{FEWEST_INTERVALS, Verdict};
use super::{PLUGIN, Progress};

fn percent(rate: f64) -> String {
    format!("{:.2}%", rate * 100.0)
}

pub(super) fn points(difference: f64) -> String {
    format!("{:+.2}", round(difference * 100.0, 2))
}

/// The result is never -0, which would be printed with its sign.
pub(super) fn round(number: f64, decimals: i32) -> f64 {
    let scale = 10_f64.powi(decimals);
    (number * scale).round() / scale + 0.0
}

/// A measurement's `value` with the name of each check, such as `errors +1.10 points, latency -0.20 points`.
/// `None` if `metric` has another provider, or `value` is not a list of numbers.
pub fn describe_value(metric: &Metric, value: &str) -> Option<String> {
    let checks = metric.provider.plugin.get(PLUGIN)?["checks"].as_array()?;
    let differences: Vec<f64> = serde_json::from_str(value).ok()?;
    let named = checks.iter().zip(differences).map(|(check, difference)| {
        format!("{} {} points", check["name"].as_str().unwrap_or_default(), points(difference))
    });
    Some(named.collect::<Vec<_>>().join(", "))
}

/// `is_over` when there is no time left.
pub(super) fn describe(check: &Check, progress: &Progress, elapsed_intervals: i64, is_over: bool) -> String {
    let (test, design) = (&progress.test, &check.design);
    let [canary, stable] = test.requests();
    let tolerance = format!("{} points", (design.tolerance * 1e8).round() / 1e6);
    let verdict = match test.verdict {
        Some(Verdict::Worse) => "the canary is worse".into(),
        Some(Verdict::Tolerable) => format!("the canary is within {tolerance} of stable"),
        None if is_over => format!("not enough traffic to tell whether the canary is within {tolerance}"),
        None if test.intervals >= FEWEST_INTERVALS => format!("no verdict yet after {} intervals", test.intervals),
        // An interval with too few requests is not counted.
        None if i64::from(test.intervals) < elapsed_intervals => "not enough traffic yet".to_owned(),
        None => format!("waiting for interval {} of at least {FEWEST_INTERVALS}", test.intervals + 1),
    };
    let what = match (&check.source, progress.bound) {
        _ if canary.all == 0.0 || stable.all == 0.0 => {
            let remedy = if is_over { "; check that the settings canary and stable match the series" } else { "" };
            return format!(
                "{}: {verdict}: {:.0} canary and {:.0} stable requests{remedy}",
                check.name, canary.all, stable.all
            );
        }
        (Source::Latency { .. }, Some(bound)) => format!("took over {bound}"),
        _ => "failed".into(),
    };
    let [low, high] = test.interval(design).map(points);
    let outages = (test.outages > 0)
        .then(|| format!(", leaving out {} intervals in which stable was in trouble too", test.outages));
    format!(
        "{}: {verdict}: {} of {:.0} canary requests {what}, and {} of {:.0} stable ones; the difference is {} points \
         (between {low} and {high}){}",
        check.name,
        percent(canary.rate()),
        canary.all,
        percent(stable.rate()),
        stable.all,
        points(test.effect()),
        outages.unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::compare::Counts;
    use crate::compare::settings::Settings;
    use crate::testing::parse;

    fn build_settings() -> serde_json::Value {
        let checks = json!([{"name": "errors", "requests": "a", "errors": "b"}, {"name": "latency", "histogram": "c"}]);
        json!({"canary": "v='new'", "stable": "v='old'", "checks": checks})
    }

    #[test]
    fn traffic_is_blamed_only_when_an_interval_had_too_few_requests() {
        let settings = Settings::parse(&build_settings()).unwrap();
        let check = &settings.checks[0];
        for (elapsed_intervals, request_count, expected) in [
            (0, 100.0, "waiting for interval 1 of at least 3"),
            (2, 100.0, "waiting for interval 3 of at least 3"),
            (4, 100.0, "no verdict yet after 4 intervals"),
            (2, 5.0, "not enough traffic yet"),
        ] {
            let mut progress = Progress::default();
            for _ in 0..elapsed_intervals {
                progress.test.add([Counts { bad: 1.0, all: request_count }; 2], &check.design);
            }
            let message = describe(check, &progress, elapsed_intervals, false);
            assert!(message.starts_with(&format!("errors: {expected}: ")), "{message}");
        }
    }

    #[test]
    fn values_are_named_and_never_negative_zero() {
        let metric = parse(json!({"provider": {"plugin": {PLUGIN: build_settings()}}}));
        let described = describe_value(&metric, "[-0.000001,-0.011]");
        assert_eq!(described.as_deref(), Some("errors +0.00 points, latency -1.10 points"));
    }
}
