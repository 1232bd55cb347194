//! Decodes a reply of the query API. The client crate's own decoder drops warnings and fails opaquely.

use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serin_conditions::memory::JsonShape;

use crate::providers::{self, Reading, Value};
use crate::text::{MAX_TEXT, describe_json_error};

/// Of a reply to `serin/compare`, which keeps each series.
const MAX_SERIES: usize = 50_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
struct Envelope<'a> {
    status: Option<String>,
    error_type: Option<String>,
    error: Option<String>,
    warnings: Option<Vec<String>>,
    /// VictoriaMetrics says so where Thanos has a warning.
    #[serde(default)]
    is_partial: bool,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with resultType and result")]
struct Data<'a> {
    result_type: String,
    #[serde(borrow)]
    result: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(expecting = "a series")]
struct Series {
    value: Option<Sample>,
    values: Option<Vec<Sample>>,
    #[serde(alias = "histograms")]
    histogram: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(try_from = "(IgnoredAny, String)")]
struct Sample(f64);

impl TryFrom<(IgnoredAny, String)> for Sample {
    type Error = String;

    fn try_from((_time, text): (IgnoredAny, String)) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("the sample {text:?} is not a number"))
    }
}

/// An upper bound of the memory that decoding `body` takes.
pub fn estimate_prometheus_reply_bytes(body: &[u8]) -> usize {
    JsonShape::scan(body).estimate_value_bytes()
}

/// The numbers in the body of a 200 reply. Public for the fuzzer.
pub fn read_prometheus_reply(body: &[u8]) -> Result<Vec<f64>, String> {
    decode(StatusCode::OK, body).map(|reading| reading.value.numbers().to_vec())
}

/// The sample of each series, in a reply that has to be an instant vector.
pub fn read_prometheus_series(status: StatusCode, body: &[u8]) -> Result<Vec<f64>, String> {
    let (data, _) = open(status, body)?;
    match data.result_type.as_str() {
        "scalar" => Err("the result is a scalar: make it a series with vector(…)".into()),
        "matrix" => Err("the result is a range: reduce it, as rate or last_over_time does".into()),
        _ => value(data).map(|value| value.numbers().to_vec()),
    }
}

pub(super) fn decode(status: StatusCode, body: &[u8]) -> Result<Reading, String> {
    let (data, mut warnings) = open(status, body)?;
    let partial_reason = find_partial_reason(&warnings);
    // No more can appear in status.
    warnings.truncate(MAX_TEXT);
    warnings.shrink_to_fit();
    Ok(Reading { partial_reason, warnings, ..Reading::of(value(data)?) })
}

/// The first of a reply's `warnings` that means that data is missing from its result.
///
/// Prometheus and Thanos report a store that did not answer as a warning with no fixed text. The query engine's own
/// annotations have a prefix, and only some of its warnings mean that it dropped series.
pub(crate) fn find_partial_reason(warnings: &[String]) -> Option<String> {
    const DROPPED_SERIES: [&str; 3] = ["mix of", "incompatible", "bucket label"];
    let means_missing_data = |warning: &&String| match warning.strip_prefix("PromQL warning") {
        Some(detail) => DROPPED_SERIES.iter().any(|phrase| detail.contains(phrase)),
        None => !warning.starts_with("PromQL info"),
    };
    warnings.iter().find(means_missing_data).cloned()
}

#[derive(Deserialize)]
struct Timed {
    #[serde(default)]
    metric: Labels,
    #[serde(default)]
    values: Vec<(f64, String)>,
}

#[derive(Default, Deserialize)]
struct Labels {
    #[serde(rename = "__name__")]
    name: Option<String>,
    le: Option<String>,
}

/// For counting, where a part that is missing would pass for a counter that has been reset.
pub(super) fn decode_series(status: StatusCode, body: &[u8]) -> Result<Reading, String> {
    let (data, warnings) = open(status, body)?;
    if let Some(warning) = find_partial_reason(&warnings) {
        return Err(format!("the reply may be incomplete, so nothing is counted from it: {warning}"));
    }
    let series = |Timed { metric, values }| {
        let points =
            values.into_iter().map(|(time, text)| Ok((time.round() as i64, Sample::try_from((IgnoredAny, text))?.0)));
        Ok(providers::Series { name: metric.name, le: metric.le, points: points.collect::<Result<_, String>>()? })
    };
    let all = parse::<Option<Vec<Timed>>>(data.result)?.unwrap_or_default();
    if all.len() > MAX_SERIES {
        return Err(format!("the reply has {} series, and the limit is {MAX_SERIES}: narrow the selector", all.len()));
    }
    all.into_iter().map(series).collect::<Result<_, String>>().map(|all| Reading::of(Value::Series(all)))
}

/// The result and the warnings.
fn open(status: StatusCode, body: &[u8]) -> Result<(Data<'_>, Vec<String>), String> {
    match serde_json::from_slice::<Envelope<'_>>(body) {
        Ok(Envelope { status: Some(outcome), error_type: Some(error_type), error, .. }) if outcome == "error" => {
            Err(format!("{error_type}: {}", error.as_deref().unwrap_or("Prometheus gave no reason")))
        }
        // Other bodies stay out of status: the address may not be a Prometheus at all.
        _ if !status.is_success() => Err(refusal(status)),
        Err(error) => Err(malformed(describe_json_error(&error))),
        Ok(Envelope { status: Some(outcome), .. }) if outcome != "success" => {
            Err(malformed("its status is not success"))
        }
        Ok(Envelope { data: None, .. }) => Err(malformed("it has no data")),
        Ok(Envelope { data: Some(data), warnings, is_partial, .. }) => {
            let partial = is_partial.then(|| "isPartial is set: a storage node did not answer".into());
            let data = serde_json::from_str(data.get()).map_err(|error| malformed(describe_json_error(&error)))?;
            Ok((data, warnings.into_iter().flatten().chain(partial).collect()))
        }
    }
}

fn value(data: Data<'_>) -> Result<Value, String> {
    let is_matrix = match data.result_type.as_str() {
        "scalar" => return parse(data.result).map(|Sample(number)| Value::Scalar(number)),
        "vector" => false,
        "matrix" => true,
        other => {
            return Err(format!(
                "Prometheus metric type not supported: the result is of type {other:?}; the query must give numbers"
            ));
        }
    };
    let mut numbers = Vec::new();
    for series in parse::<Option<Vec<Series>>>(data.result)?.unwrap_or_default() {
        match series {
            Series { histogram: Some(_), .. } => {
                return Err("the result is a native histogram: reduce it to numbers, as histogram_quantile does".into());
            }
            Series { values: Some(samples), .. } if is_matrix => numbers.extend(samples.iter().map(|sample| sample.0)),
            Series { value: Some(sample), .. } if !is_matrix => numbers.push(sample.0),
            Series { value: None, .. } if is_matrix => {}
            _ => return Err(malformed(format!("a series lacks the samples of a {}", data.result_type))),
        }
    }
    Ok(Value::Vector(numbers))
}

fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Result<T, String> {
    serde_json::from_str(json.get()).map_err(malformed)
}

fn malformed(reason: impl std::fmt::Display) -> String {
    format!("bad_response: the reply is not a query result; check that address names a Prometheus API: {reason}")
}

fn refusal(status: StatusCode) -> String {
    let side = if status.is_client_error() { "client" } else { "server" };
    let remedy = match status.as_u16() {
        401 | 403 => "; check headers and authentication",
        404 => "; check address, which must not include /api/v1",
        429 => "; measure less often, or raise the server's limit",
        _ => "",
    };
    format!("{side}_error: {side} error: {status}{remedy}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(kind: &str, result: &str) -> Result<String, String> {
        let body = format!(r#"{{"status":"success","data":{{"result":{result},"resultType":"{kind}","stats":{{}}}}}}"#);
        decode(StatusCode::OK, body.as_bytes()).map(|reading| reading.value.to_string())
    }

    #[test]
    fn results_become_numbers_in_the_order_given() {
        for (kind, json, expected) in [
            ("scalar", r#"[1.5,"0.95"]"#, "0.95"),
            ("scalar", r#"[1,"NaN"]"#, "NaN"),
            ("vector", "[]", "[]"),
            ("vector", "null", "[]"),
            ("vector", r#"[{"metric":{"a":"b"},"value":[1,"2"]},{"value":[1,"1e-7"]}]"#, "[2,0.0000001]"),
            ("vector", r#"[{"value":[1,"+Inf"]},{"value":[1,"-Inf"]},{"value":[1,"-0"]}]"#, "[+Inf,-Inf,-0]"),
            ("vector", r#"[{"value":[1,"1e21"]}]"#, "[1000000000000000000000]"),
            ("matrix", r#"[{"values":[[1,"3"],[2,"4"]]},{"values":null},{"values":[[1,"1"]]}]"#, "[3,4,1]"),
        ] {
            assert_eq!(result(kind, json).as_deref(), Ok(expected), "{json}");
        }
    }

    #[test]
    fn other_results_are_errors_and_never_zero() {
        let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        for (kind, json, expected) in [
            ("string", r#"[1,"a"]"#, r#"the result is of type "string""#),
            ("scalar", "null", "not a query result"),
            ("scalar", r#"[1,"many"]"#, r#"the sample "many" is not a number"#),
            ("vector", r#"[{"value":[1,2]}]"#, "expected a string"),
            ("vector", r#"[{"metric":{}}]"#, "lacks the samples of a vector"),
            ("matrix", r#"[{"value":[1,"2"]}]"#, "lacks the samples of a matrix"),
            ("vector", r#"[{"histogram":[1,{"count":"1"}]}]"#, "native histogram"),
            ("matrix", r#"[{"values":[[1,"2"]],"histograms":[[1,{}]]}]"#, "native histogram"),
            ("vector", &deep, "not a query result"),
        ] {
            let error = result(kind, json).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn failures_say_what_the_server_did() {
        let success = r#"{"status":"success","data":{"resultType":"scalar","result":[1,"1"]}}"#;
        for (status, body, expected) in [
            (400, r#"{"status":"error","errorType":"bad_data","error":"parse error"}"#, "bad_data: parse error"),
            (422, r#"{"status":"error","errorType":"422","error":"too many","data":[]}"#, "422: too many"),
            (200, r#"{"status":"error","errorType":"timeout"}"#, "timeout: Prometheus gave no reason"),
            (401, "<html>", "client_error: client error: 401 Unauthorized; check headers and authentication"),
            (503, success, "server_error: server error: 503 Service Unavailable"),
            (200, "", "EOF while parsing a value at line 1 column 0"),
            (200, "<html>", "expected value at line 1 column 1"),
            (200, r#"{"status":"success"}"#, "it has no data"),
            (200, r#"{"data":{"resultType":"vector"}}"#, "missing field `result` at line 1 column 23"),
        ] {
            let error = decode(StatusCode::from_u16(status).unwrap(), body.as_bytes()).unwrap_err();
            assert!(error.ends_with(expected), "{error}");
        }
    }

    #[test]
    fn only_warnings_about_missing_data_make_a_reply_partial() {
        for (warning, is_partial) in [
            ("receive series from Addr: store-1:10901: context deadline exceeded", true),
            ("No StoreAPIs matched for this query", true),
            ("PromQL warning: encountered a mix of histograms and floats for aggregation", true),
            ("PromQL warning: quantile value should be between 0 and 1, got 2", false),
            ("PromQL info: metric might not be a counter", false),
        ] {
            let data = serde_json::json!({"resultType": "matrix", "result": []});
            let body = serde_json::json!({"data": data, "warnings": ["PromQL info: a hint", warning]}).to_string();
            let reading = decode(StatusCode::OK, body.as_bytes()).unwrap();
            assert_eq!(reading.partial_reason.as_deref(), is_partial.then_some(warning));
            assert_eq!(decode_series(StatusCode::OK, body.as_bytes()).is_err(), is_partial, "{warning}");
        }
    }
}
