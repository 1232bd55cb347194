//! Tells an `errors` selector that cannot match from a canary that has had no errors. Both select no series.

use serin_crds::{PrometheusMetric, spelling};

use super::History;
use super::label_values::find_value_mismatch;
use super::settings::{Matcher, Selector, Settings, split_matchers};
use crate::providers::{Grid, Series, Trouble};

/// Each label costs a query.
const MAX_CHECKED_LABELS: usize = 8;
/// A label with this many values is no status, and its values are not checked.
const MAX_LABEL_VALUES: usize = 100;
/// Client libraries append these to the name that a counter has in the application's code.
const COUNTER_SUFFIXES: [&str; 2] = ["_total", "_count"];

/// Why `errors` cannot select the canary's failures, if the series in Prometheus at `time` show that.
pub(super) async fn find_mismatch(
    errors: &Selector,
    settings: &Settings,
    history: &impl History,
    time: i64,
) -> Result<Option<String>, Trouble> {
    let probe = Probe { settings, history, time };
    let (name, canary) = (&errors.name, &settings.sides[0]);
    let matchers = split_matchers(&errors.matchers);
    if probe.has_series(&format!("{name}{{{canary}}}")).await? {
        for matcher in list_required_matchers(&matchers) {
            let label = matcher.label;
            let values = probe.list_values(&format!(r#"{name}{{{canary},{label}!=""}}"#), label).await?;
            if values.is_empty() {
                return Ok(Some(format!(
                    "no series of {name} on the canary has the label {label}; correct the label, or add {label}!=\"\" \
                     to the selector if only failed requests have it"
                )));
            }
            let values: Vec<_> = values.iter().map(String::as_str).collect();
            if let Some(mismatch) = find_value_mismatch(matcher, &values).filter(|_| values.len() < MAX_LABEL_VALUES) {
                return Ok(Some(format!(
                    "{mismatch}; correct the value, or add {label}!=\"\" to the selector if it is right"
                )));
            }
        }
        return Ok(None);
    }
    if !probe.has_series(name).await? {
        let series = probe.query(format!(r#"count by (__name__) ({{{canary},__name__!=""}})"#)).await?;
        let similar = find_similar_name(name, series.iter().filter_map(|series| series.name.as_deref()));
        return Ok(similar.map(|similar| {
            format!("Prometheus has no metric {name}, but the canary has {similar}; correct the name, or export {name} from 0")
        }));
    }
    // The counter exists. It may lack one of the labels that tell the canary from stable.
    let canary_matchers = split_matchers(canary);
    for Matcher { label, .. } in list_required_matchers(&canary_matchers) {
        let others = canary_matchers.iter().filter(|matcher| matcher.label != *label);
        let scope: String = others.map(|matcher| format!("{},", matcher.text)).collect();
        // With no other matcher, the series could be those of any application.
        if !scope.is_empty()
            && probe.has_series(&format!("{name}{{{scope}}}")).await?
            && !probe.has_series(&format!(r#"{name}{{{scope}{label}!=""}}"#)).await?
        {
            return Ok(Some(format!(
                "no series of {name}{{{scope}}} has the label {label}, which canary matches on; add that label to the counter"
            )));
        }
    }
    Ok(None)
}

struct Probe<'a, H> {
    settings: &'a Settings,
    history: &'a H,
    /// In Unix seconds.
    time: i64,
}

impl<H: History> Probe<'_, H> {
    async fn query(&self, query: String) -> Result<Vec<Series>, Trouble> {
        let grid = Grid { start: self.time, end: self.time, step: self.settings.step };
        self.history.series(PrometheusMetric { query, ..self.settings.server.clone() }, grid).await
    }

    async fn has_series(&self, selector: &str) -> Result<bool, Trouble> {
        Ok(!self.query(format!("count({selector})")).await?.is_empty())
    }

    /// A [`Series`] keeps only the label `le`, so the query copies `label` to it.
    async fn list_values(&self, selector: &str, label: &str) -> Result<Vec<String>, Trouble> {
        let by_value = format!("topk({MAX_LABEL_VALUES}, count by ({label}) ({selector}))");
        let series = self.query(format!(r#"label_replace({by_value}, "le", "$1", "{label}", "(.*)")"#)).await?;
        Ok(series.into_iter().filter_map(|series| series.le).collect())
    }
}

/// The matchers that require a particular value. A label that is tested for presence, as in `error_type!=""`, is
/// left out: it is expected only on failed requests.
fn list_required_matchers<'a>(matchers: &'a [Matcher<'a>]) -> Vec<&'a Matcher<'a>> {
    let is_optional = |label: &str| {
        let mut on_label = matchers.iter().filter(|matcher| matcher.label == label);
        on_label.any(|matcher| matches!((matcher.operator, matcher.value), ("!=" | "=", "") | ("=~", ".+" | ".*")))
    };
    let positive = matchers.iter().filter(|matcher| matcher.operator.starts_with('='));
    positive.filter(|matcher| !is_optional(matcher.label)).take(MAX_CHECKED_LABELS).collect()
}

/// The one of `existing_names` of which `name` is a misspelling.
fn find_similar_name<'a>(name: &str, existing_names: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let is_name_with_suffix =
        |existing: &&str| existing.strip_prefix(name).is_some_and(|suffix| COUNTER_SUFFIXES.contains(&suffix));
    // Names that differ in their digits, such as http_4xx_total and http_5xx_total, are different counters.
    let get_digits = |text: &str| text.replace(|letter: char| !letter.is_ascii_digit(), "");
    let candidates = existing_names.clone().filter(|existing| get_digits(existing) == get_digits(name));
    existing_names.clone().find(is_name_with_suffix).or_else(|| spelling::nearest(name, candidates))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_labels_that_need_a_value_are_required() {
        let matchers = split_matchers(r#"status =~ "5..", a='x,b="y"', uri!~"/z", kind!="", kind="io", cause=~".+""#);
        let labels: Vec<_> = list_required_matchers(&matchers).iter().map(|matcher| matcher.label).collect();
        assert_eq!(labels, ["status", "a"]);
    }

    #[test]
    fn a_misspelt_name_is_told_from_a_counter_that_has_no_series_yet() {
        let existing_names = ["http_requests_total", "http_4xx_total", "http_errors_total"];
        for (name, expected) in [
            ("http_request_total", Some("http_requests_total")),
            ("http_errors", Some("http_errors_total")),
            ("http_5xx_total", None),
            ("http_requests_failed_total", None),
        ] {
            assert_eq!(find_similar_name(name, existing_names.into_iter()), expected, "{name}");
        }
    }
}
