//! Graphite's render API.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serin_crds::GraphiteMetric;

use super::{Reading, Value, vendor};
use crate::guard::Credentials;
use crate::net::{Endpoint, Request, http_url};
use crate::text::{MAX_TEXT, describe_json_error, excerpt};

const NAME: &str = "graphite";
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Series<'a> {
    /// Graphite writes infinity as `1e9999`, which the JSON parser refuses as a number.
    #[serde(borrow)]
    datapoints: Vec<(Option<&'a RawValue>, IgnoredAny)>,
}

pub(super) fn query(
    metric: &GraphiteMetric,
    credentials: &Credentials,
    namespace: &str,
) -> Result<vendor::Query, String> {
    let url = http_url(&metric.address)
        .ok_or("graphite address is not a URL: give a scheme and host, as in http://graphite:8080")?;
    // So that a query can be written on several lines.
    let parameters = metric.query.split_whitespace().collect();
    Ok(vendor::Query {
        endpoint: Endpoint::new(NAME, url).with_central(credentials, namespace)?,
        timeout: TIMEOUT,
        question: vendor::Question::Graphite(parameters),
    })
}

pub(super) fn request(endpoint: &Endpoint, parameters: &str) -> Request {
    let mut url = endpoint.at("/render");
    let given = url::form_urlencoded::parse(parameters.as_bytes()).filter(|(name, _)| name != "format");
    url.query_pairs_mut().extend_pairs(given).append_pair("format", "json");
    Request::get(url)
}

/// Its reason for refusing a query, which is not JSON.
pub(super) fn complaint(body: &[u8]) -> Option<String> {
    body.starts_with(b"Invalid parameters (").then(|| excerpt(&String::from_utf8_lossy(body)))
}

pub(super) fn read(body: &[u8]) -> Result<Reading, String> {
    let series: Vec<Series> =
        serde_json::from_slice(body).map_err(|error| vendor::malformed(NAME, describe_json_error(&error)))?;
    let Some(first) = series.first().filter(|first| !first.datapoints.is_empty()) else {
        return Ok(Reading::of(Value::Missing));
    };
    let numbers = first.datapoints.iter().filter_map(|(number, _)| *number).map(|number| number.get().parse());
    let numbers: Vec<f64> = numbers.collect::<Result<_, _>>().map_err(|error| vendor::malformed(NAME, error))?;
    let show =
        |&number: &f64| if number.is_finite() { format!("{number:.6}") } else { Value::Scalar(number).to_string() };
    let shown = format!("[{}]", numbers.iter().take(MAX_TEXT).map(show).collect::<Vec<_>>().join(","));
    let warning =
        (series.len() > 1).then(|| format!("the query gives {} series, and only the first is judged", series.len()));
    Ok(Reading { shown: Some(shown), warnings: warning.into_iter().collect(), ..Reading::of(Value::Vector(numbers)) })
}
