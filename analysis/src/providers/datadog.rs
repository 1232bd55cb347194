//! Datadog's timeseries query (v1) and scalar query (v2).

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};
use serin_crds::{DatadogMetric, duration};

use super::profile::{self, ProfileKeys};
use super::{Reading, Value, vendor};
use crate::net::{Endpoint, Request};

const NAME: &str = "datadog";
const DEFAULT_ADDRESS: &str = "https://api.datadoghq.com";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Question {
    is_v2: bool,
    queries: BTreeMap<String, String>,
    formula: String,
    aggregator: String,
    look_back: SignedDuration,
}

pub(super) fn validate(metric: &DatadogMetric) -> Result<(Question, Duration), String> {
    let DatadogMetric { query, queries, formula, aggregator, .. } = metric;
    let is_v2 = metric.api_version == "v2";
    let faults = [
        (!matches!(&*metric.api_version, "" | "v1" | "v2"), "apiVersion must be v1 or v2"),
        (query.is_empty() == queries.is_empty(), "needs either query or queries"),
        (!is_v2 && (query.is_empty() || !aggregator.is_empty()), "queries, formula and aggregator need apiVersion v2"),
        (!formula.is_empty() && queries.is_empty(), "formula needs queries, whose names it uses"),
        (formula.is_empty() && queries.len() > 1, "has several queries, which need a formula"),
        (metric.secret_ref.namespaced && metric.secret_ref.name.is_empty(), "secretRef.namespaced needs a name"),
    ];
    if let Some((_, rule)) = faults.into_iter().find(|(is_broken, _)| *is_broken) {
        return Err(format!("provider.datadog {rule}"));
    }
    let timeout = match &*metric.request_timeout {
        "" => Some(DEFAULT_TIMEOUT),
        text => duration::parse(text).ok().filter(|it| it.is_positive()).map(|it| it.unsigned_abs()),
    };
    let question = Question {
        is_v2,
        queries: if query.is_empty() { queries.clone() } else { [("query".into(), query.clone())].into() },
        formula: formula.clone(),
        aggregator: if aggregator.is_empty() { "last".into() } else { aggregator.clone() },
        look_back: vendor::look_back(NAME, &metric.interval)?,
    };
    Ok((question, timeout.ok_or("provider.datadog.requestTimeout must be a duration above 0, such as 10s")?))
}

pub(super) fn query(metric: &DatadogMetric, keys: &ProfileKeys) -> Result<vendor::Query, String> {
    let (question, timeout) = validate(metric)?;
    let url = profile::url(NAME, "address", profile::optional(keys, "address").unwrap_or(DEFAULT_ADDRESS))?;
    let endpoint = Endpoint::new(NAME, url)
        .with_key("dd-api-key", "", profile::required(NAME, keys, "api-key")?)?
        .with_key("dd-application-key", "", profile::required(NAME, keys, "app-key")?)?;
    Ok(vendor::Query { endpoint, timeout, question: vendor::Question::Datadog(question) })
}

impl Question {
    pub(super) fn request(&self, endpoint: &Endpoint, now: Timestamp) -> Request {
        let [from, to] = [vendor::before(now, self.look_back), now].map(Timestamp::as_second);
        if !self.is_v2 {
            let mut url = endpoint.at("/api/v1/query");
            url.query_pairs_mut()
                .extend_pairs(&self.queries)
                .extend_pairs([("from", from.to_string()), ("to", to.to_string())]);
            return Request::get(url);
        }
        let query = |(name, query)| json!({"aggregator": self.aggregator, "data_source": "metrics", "name": name, "query": query});
        let formulas = (!self.formula.is_empty()).then(|| json!({"formula": self.formula}));
        let queries: Json = self.queries.iter().map(query).collect();
        let attributes =
            json!({"from": from * 1000, "to": to * 1000, "queries": queries, "formulas": formulas.as_slice()});
        let body = json!({"data": {"type": "scalar_request", "attributes": attributes}});
        Request::post(endpoint.at("/api/v2/query/scalar"), "application/json", body.to_string())
    }

    pub(super) fn reader(&self) -> fn(&[u8]) -> Result<Reading, String> {
        if self.is_v2 { read_scalar } else { read_series }
    }
}

fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Json) -> Value {
    value.as_f64().map_or(Value::Json(Json::Null), Value::Scalar)
}

/// The message of a reply that has the shape of Datadog's errors.
pub(super) fn find_error(reply: &Json) -> Option<String> {
    let first = &reply["errors"][0];
    let of_scalar_query = if reply["data"].is_object() { &reply["errors"] } else { &Json::Null };
    let is_timeseries_error = reply["status"] == "error" && reply.get("series").or(reply.get("res_type")).is_some();
    let of_timeseries_query = if is_timeseries_error { &reply["error"] } else { &Json::Null };
    vendor::quote_first([first, &first["detail"], &first["message"], of_scalar_query, of_timeseries_query])
}

/// Both versions can report an error with the status 200.
fn refuse(reply: &Json) -> String {
    find_error(reply).map_or_else(|| vendor::malformed(NAME, "it has no result"), |words| format!("datadog: {words}"))
}

fn read_series(body: &[u8]) -> Result<Reading, String> {
    let reply = vendor::json(NAME, body)?;
    if reply["status"].as_str().map_or(!reply["series"].is_array(), |status| status != "ok") {
        return Err(refuse(&reply));
    }
    let series = items(&reply["series"]);
    let last =
        series.first().and_then(|first| items(&first["pointlist"]).last()).map_or(&Json::Null, |point| &point[1]);
    let warning =
        (series.len() > 1).then(|| format!("the query gives {} series, and only the first is judged", series.len()));
    Ok(Reading { warnings: warning.into_iter().collect(), ..Reading::of(number(last)) })
}

fn read_scalar(body: &[u8]) -> Result<Reading, String> {
    let reply = vendor::json(NAME, body)?;
    if !reply["data"].is_object() || find_error(&reply).is_some() {
        return Err(refuse(&reply));
    }
    let columns = items(&reply["data"]["attributes"]["columns"]).iter();
    let (groups, numbers): (Vec<_>, Vec<_>) = columns.partition(|column| column["type"] == "group");
    let values = numbers.first().map_or(&[][..], |column| items(&column["values"]));
    let present = || values.iter().enumerate().filter_map(|(row, value)| Some((row, value.as_f64()?)));
    if groups.is_empty() || present().next().is_none() {
        return Ok(Reading::of(number(values.first().unwrap_or(&Json::Null))));
    }
    let name = |row: usize| {
        groups.iter().flat_map(|it| items(&it["values"][row])).filter_map(Json::as_str).collect::<Vec<_>>().join(",")
    };
    let named: Json = present().map(|(row, value)| json!({"name": name(row), "value": value})).collect();
    Ok(Reading {
        has_empty_series: present().count() < values.len(),
        notes: vec![("groups", named.to_string())],
        ..Reading::of(Value::Vector(present().map(|(_, value)| value).collect()))
    })
}
