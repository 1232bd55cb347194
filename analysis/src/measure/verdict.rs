//! Turns a provider's answer into a measurement that is fit to be stored.

use jiff::Timestamp;
use serin_conditions::Input;
use serin_crds::{AnalysisPhase, Argument, Measurement, Metric};

use super::MissingData;
use crate::arguments::Substitution;
use crate::no_data::{self, NoData};
use crate::providers::{Reading, Trouble, Value, find_partial_reason};
use crate::secrets::{Redactor, Secrets};
use crate::text::MAX_TEXT;

/// How much of a condition is quoted, so that the reason after it still fits in the message.
const MAX_QUOTED_CONDITION: usize = 256;
const NAN_WARNING: &str =
    "the result has NaN, which is neither below, above nor equal to any number: test it with isNaN";

/// A measurement without its times, which is `Running` if it waits for data. Every text in it has passed through `redactor`.
///
/// An explicit `policy` replaces the conditions when there is no value at all. Otherwise the conditions are evaluated,
/// and `policy`, by default `wait`, replaces a success on missing data that they do not test for.
pub(super) fn judge(
    metric: &Metric,
    answer: &Result<Reading, Trouble>,
    query: &str,
    policy: Option<NoData>,
    redactor: &Redactor,
    now: Timestamp,
) -> Measurement {
    let clean = |text: &str| redactor.clean(text, MAX_TEXT);
    let reading = match answer {
        Ok(reading) => reading,
        Err(trouble) => {
            return Measurement {
                phase: AnalysisPhase::Error,
                message: clean(&trouble.message),
                ..Measurement::default()
            };
        }
    };
    let total_loss = MissingData::list(reading).find(|case| case.is_total());
    let overriding_policy = policy.filter(|policy| *policy != NoData::Conditions).zip(total_loss);
    let (mut phase, mut message) = match total_loss.map(|case| case.describe(query)) {
        Some(no_data) if matches!(reading.value, Value::Missing) => (AnalysisPhase::Error, no_data),
        // The policy below replaces this.
        _ if overriding_policy.is_some() => (AnalysisPhase::Running, String::new()),
        no_data => by_conditions(metric, &reading.value, no_data, redactor, now),
    };
    let applied_policy = overriding_policy.or_else(|| {
        let unguarded = MissingData::find_unguarded(metric, reading).filter(|_| phase == AnalysisPhase::Successful)?;
        Some((policy.unwrap_or(NoData::Wait), unguarded))
    });
    // `pass` declares that an absent series is good. In a partial reply, the series may exist in a store that is down.
    let applied_policy = match (applied_policy, &reading.partial_reason) {
        (Some((NoData::Pass, _)), Some(reason)) => Some((NoData::Wait, MissingData::Partial(reason))),
        _ => applied_policy,
    };
    let mut missing_data = total_loss;
    if let Some((policy, case)) = applied_policy
        && let Some(policy_phase) = phase_under(policy)
    {
        (phase, missing_data) = (policy_phase, Some(case));
        message = format!("the no-data policy is {policy}: {}", case.describe(query));
    }
    let mut measurement = Measurement { phase, message: clean(&message), ..Measurement::default() };
    if phase != AnalysisPhase::Error {
        measurement.value = clean(&reading.shown.clone().unwrap_or_else(|| reading.value.to_string()));
    }
    measurement.metadata.extend(missing_data.map(|case| (no_data::METADATA_KEY.into(), case.get_label().into())));
    measurement.metadata.extend(reading.notes.iter().map(|(key, text)| (key.to_string(), clean(text))));
    let has_nan = reading.value.numbers().iter().any(|number| number.is_nan());
    let nan = (has_nan && overriding_policy.is_none()).then_some(NAN_WARNING);
    add_warnings(&mut measurement, nan.into_iter().chain(reading.warnings.iter().map(String::as_str)), redactor);
    measurement
}

fn phase_under(policy: NoData) -> Option<AnalysisPhase> {
    match policy {
        NoData::Wait => Some(AnalysisPhase::Running),
        NoData::Pause => Some(AnalysisPhase::Inconclusive),
        NoData::Fail => Some(AnalysisPhase::Failed),
        NoData::Pass => Some(AnalysisPhase::Successful),
        NoData::Conditions => None,
    }
}

/// `no_data` says so, if there is none.
fn by_conditions(
    metric: &Metric,
    value: &Value,
    no_data: Option<String>,
    redactor: &Redactor,
    now: Timestamp,
) -> (AnalysisPhase, String) {
    match phase(metric, value, now) {
        Ok(phase) => (phase, no_data.filter(|_| phase != AnalysisPhase::Successful).unwrap_or_default()),
        Err(Unevaluated { field, condition, error }) => {
            let reason = match no_data {
                Some(no_data) if error.is_index_out_of_range() => format!("{no_data}; {error}"),
                Some(no_data) => format!("{error}; {no_data}"),
                None => error.to_string(),
            };
            let condition = redactor.clean(condition, MAX_QUOTED_CONDITION);
            (AnalysisPhase::Error, format!("could not evaluate {field} \"{condition}\": {reason}"))
        }
    }
}

pub(super) fn add_warnings<'a>(
    measurement: &mut Measurement,
    warnings: impl Iterator<Item = &'a str>,
    redactor: &Redactor,
) {
    let warnings: Vec<_> = warnings.take(MAX_TEXT).map(|warning| format!("\"{warning}\"")).collect();
    if !warnings.is_empty() {
        measurement.metadata.insert("warnings".into(), redactor.clean(&warnings.join(", "), MAX_TEXT));
    }
}

/// The phase that a stored measurement's value would get from us. `None` if that cannot be told from status alone.
pub fn judge_again(
    metric: &Metric,
    args: &[Argument],
    policy: Option<NoData>,
    measurement: &Measurement,
) -> Option<AnalysisPhase> {
    // Without the Secret's value, a condition that uses it would be another.
    const UNKNOWN: &str = "{{secret}}";
    let metric = Substitution::new(args, |_| Some(UNKNOWN)).ok()?.metric(metric).ok()?;
    let is_known = [&metric.success_condition, &metric.failure_condition].iter().all(|it| !it.contains(UNKNOWN));
    let (text, finished) = (&measurement.value, measurement.finished_at.filter(|_| is_known)?);
    let value = match text.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
        _ if text.is_empty() => return None,
        _ if metric.provider.web.is_some() => Value::Json(serde_json::from_str(text).ok()?),
        _ if metric.provider.prometheus.is_none() => return None,
        Some(list) => Value::Vector(list.split_terminator(',').map(|it| it.parse().ok()).collect::<Option<_>>()?),
        None => Value::Scalar(text.parse().ok()?),
    };
    let stored_warnings = measurement.metadata.get("warnings").map_or("", |list| list.trim_matches('"'));
    let stored_warnings = stored_warnings.split_terminator(r#"", ""#).filter(|warning| *warning != NAN_WARNING);
    let warnings: Vec<_> = stored_warnings.filter(|_| metric.provider.prometheus.is_some()).map(String::from).collect();
    let reading = Reading { partial_reason: find_partial_reason(&warnings), ..Reading::of(value) };
    let phase = judge(&metric, &Ok(reading), "", policy, &Secrets::default().redactor(), finished.0).phase;
    // A wait that has timed out is stored as `Inconclusive`.
    let has_timed_out = phase == AnalysisPhase::Running && no_data::is_inconclusive(measurement);
    Some(if has_timed_out { measurement.phase } else { phase })
}

pub(crate) struct Unevaluated<'a> {
    pub(crate) field: &'static str,
    condition: &'a str,
    pub(crate) error: serin_conditions::Error,
}

pub(crate) fn phase<'a>(metric: &'a Metric, value: &Value, now: Timestamp) -> Result<AnalysisPhase, Unevaluated<'a>> {
    let text = if let Value::Text(text) = value { text.as_str().into() } else { serde_json::Value::Null };
    let test = |field, condition: &'a str| {
        let input = match value {
            Value::Scalar(number) => Input::Scalar(*number),
            Value::Vector(numbers) => Input::Vector(numbers),
            Value::Json(json) => Input::Json(json),
            Value::JsonText(json) => Input::JsonText(&json.text),
            Value::Text(_) | Value::Missing | Value::Series(_) => Input::Json(&text),
        };
        let holds = (!condition.is_empty()).then(|| serin_conditions::evaluate(condition, input, now));
        holds.transpose().map_err(|error| Unevaluated { field, condition, error })
    };
    let success = test("successCondition", &metric.success_condition)?;
    let failure = test("failureCondition", &metric.failure_condition)?;
    Ok(match (success, failure) {
        (_, Some(true)) | (Some(false), None) => AnalysisPhase::Failed,
        (Some(false), Some(false)) => AnalysisPhase::Inconclusive,
        (Some(true) | None, _) => AnalysisPhase::Successful,
    })
}

#[cfg(test)]
mod tests {
    use AnalysisPhase::{Error, Failed, Inconclusive, Running, Successful};
    use serde_json::json;

    use super::*;
    use crate::testing::{metric, parse};

    const NO_DATA: &str = "metric result is nil or empty: no data returned from the metric provider";

    fn judged(success: &str, failure: &str, numbers: &[f64]) -> Measurement {
        let metric = parse(metric("m", json!({"successCondition": success, "failureCondition": failure})));
        let reading = Reading::of(Value::Vector(numbers.into()));
        judge(&metric, &Ok(reading), "errors", None, &Secrets::default().redactor(), Timestamp::UNIX_EPOCH)
    }

    #[test]
    fn the_two_conditions_decide_the_phase() {
        let (yes, no, broken) = ("result[0] == 1", "result[0] != 1", "result[0]");
        for (success, failure, expected) in [
            ("", "", Successful),
            (yes, "", Successful),
            (no, "", Failed),
            ("", yes, Failed),
            ("", no, Successful),
            (yes, yes, Failed),
            (no, yes, Failed),
            (yes, no, Successful),
            (no, no, Inconclusive),
            (broken, yes, Error),
            (yes, broken, Error),
        ] {
            assert_eq!(judged(success, failure, &[1.0]).phase, expected, "{success} / {failure}");
        }
    }

    #[test]
    fn an_empty_result_that_does_not_pass_shows_the_query() {
        let indexed = judged("result[0] < 0.05", "", &[]);
        let expected = format!("could not evaluate successCondition \"result[0] < 0.05\": {NO_DATA}; query: errors; ");
        assert_eq!(indexed.phase, Error);
        assert!(indexed.message.strip_prefix(&expected).unwrap().contains("len(result) > 0"), "{indexed:?}");

        let guarded = judged("len(result) > 0 && result[0] < 0.05", "", &[]);
        assert_eq!((guarded.phase, guarded.message), (Failed, format!("{NO_DATA}; query: errors")));

        let tolerant = judged("len(result) == 0 || result[0] < 3", "", &[]);
        assert_eq!((tolerant.phase, &*tolerant.value, &*tolerant.message), (Successful, "[]", ""));

        assert!(!judged("result[1] < 0.05", "", &[1.0]).message.contains("no data"));
    }

    #[test]
    fn nan_is_compared_like_any_number_but_with_a_warning() {
        for (success, failure, expected) in [("", "result[0] > 0.05", Running), ("result[0] < 0.05", "", Failed)] {
            let measurement = judged(success, failure, &[f64::NAN]);
            assert_eq!((measurement.phase, &*measurement.value), (expected, "[NaN]"));
            assert_eq!(measurement.metadata["warnings"], format!("\"{NAN_WARNING}\""));
        }
    }

    #[test]
    fn a_long_result_is_judged_whole_and_stored_cut() {
        let numbers: Vec<_> = (0..5000).map(f64::from).collect();
        let measurement = judged("result[4999] == 4999", "", &numbers);
        assert_eq!((measurement.phase, measurement.value.chars().count()), (Successful, MAX_TEXT + 1));
    }

    #[test]
    fn a_success_on_missing_data_waits_unless_the_conditions_test_for_that_case() {
        let (empty, nan, some_nan): (&[f64], &[f64], &[f64]) = (&[], &[f64::NAN], &[0.0, f64::NAN]);
        for (success, failure, expected) in [
            ("", "", [Running; 3]),
            ("all(result, # < 1)", "", [Running, Failed, Failed]),
            ("", "result[0] > 1", [Error, Running, Running]),
            ("", "any(result, # > 1)", [Running; 3]),
            ("len(filter(result, # > 1)) == 0", "", [Running; 3]),
            ("", "len(result) > 0 && result[0] > 1", [Successful, Running, Running]),
            ("all(result, isNaN(#) || # < 1)", "", [Running, Successful, Successful]),
            ("!isNil(result) && none(result, # > 1)", "", [Running; 3]),
            ("any(result, # < 1)", "any(result, # > 2)", [Inconclusive, Inconclusive, Running]),
        ] {
            let phases = [empty, nan, some_nan].map(|numbers| judged(success, failure, numbers).phase);
            assert_eq!(phases, expected, "{success} / {failure}");
        }
    }

    #[test]
    fn a_success_on_infinity_or_on_nan_in_another_element_waits() {
        let (infinity, nan) = (f64::INFINITY, f64::NAN);
        for (success, numbers, expected) in [
            ("result[0] >= 0.95", &[infinity][..], Running),
            ("result[0] < 0.05", &[-infinity], Running),
            ("result[0] < 0.05", &[infinity], Failed),
            ("isNaN(result[0]) || result[0] >= 0.95", &[infinity], Running),
            ("isInf(result[0]) || result[0] >= 0.95", &[infinity], Successful),
            ("isNaN(result[0]) || result[0] < 0.05", &[nan], Successful),
            ("isNaN(result[0]) || result[0] < 0.05", &[0.0, nan], Running),
            ("!isNaN(result[0]) && none(result, # > 0.05)", &[0.0, nan], Running),
            ("isNaN(result[1]) || result[1] < 0.05", &[0.0, nan], Successful),
        ] {
            assert_eq!(judged(success, "", numbers).phase, expected, "{success} on {numbers:?}");
        }
    }

    #[test]
    fn a_stored_measurement_is_judged_with_its_policy_and_warnings() {
        let metric = parse(metric("m", json!({"successCondition": "all(result, # < 1)"})));
        for (value, metadata, stored_phase, policy, expected) in [
            ("[]", json!({}), Successful, None, Running),
            ("[]", json!({}), Successful, Some(NoData::Conditions), Successful),
            ("[]", json!({"noData": "empty"}), Inconclusive, None, Inconclusive),
            ("[0]", json!({"warnings": r#""PromQL info: a", "store is down""#}), Successful, None, Running),
            ("[0]", json!({"warnings": r#""PromQL info: a", "PromQL info: b""#}), Successful, None, Successful),
        ] {
            let stored = json!({"phase": stored_phase, "value": value, "metadata": metadata, "finishedAt": "2026-01-01T00:00:00Z"});
            assert_eq!(judge_again(&metric, &[], policy, &parse(stored.clone())), Some(expected), "{stored}");
        }
    }
}
