//! NRQL, through New Relic's NerdGraph API.

use std::time::Duration;

use serde_json::{Value as Json, json};
use serin_crds::NewRelicMetric;

use super::profile::{self, ProfileKeys};
use super::{Reading, Value, vendor};
use crate::net::{Endpoint, Request};

const NAME: &str = "newRelic";
const DEFAULT_TIMEOUT_SECONDS: i64 = 5;
const LONGEST_TIMEOUT_SECONDS: i64 = 600;
/// Beyond the query's own timeout, so that New Relic's reason arrives first.
const GRACE: Duration = Duration::from_secs(10);
/// The NRQL is a variable, so no text of it can be read as GraphQL.
const DOCUMENT: &str = "query($account: Int!, $nrql: Nrql!, $timeout: Seconds) \
                        { actor { account(id: $account) { nrql(query: $nrql, timeout: $timeout) { results } } } }";

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Question {
    account: u32,
    nrql: String,
    seconds: u64,
}

/// Gives the query's timeout, in seconds.
pub(super) fn validate(metric: &NewRelicMetric) -> Result<u64, String> {
    match metric.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS) {
        _ if metric.query.trim().is_empty() => Err("provider.newRelic needs a query".into()),
        0 => Ok(DEFAULT_TIMEOUT_SECONDS.unsigned_abs()),
        seconds @ 1..=LONGEST_TIMEOUT_SECONDS => Ok(seconds.unsigned_abs()),
        _ => Err(format!("provider.newRelic.timeout must be from 1 to {LONGEST_TIMEOUT_SECONDS} seconds")),
    }
}

pub(super) fn query(metric: &NewRelicMetric, keys: &ProfileKeys) -> Result<vendor::Query, String> {
    let region = profile::optional(keys, "region").unwrap_or("us").to_lowercase();
    let address = match (profile::optional(keys, "base-url-nerdgraph"), &*region) {
        (Some(address), _) => address,
        (None, "us") => "https://api.newrelic.com/graphql",
        (None, "eu") => "https://api.eu.newrelic.com/graphql",
        _ => return Err("region in the newRelic Secret must be us or eu; for another, set base-url-nerdgraph".into()),
    };
    let endpoint = Endpoint::new(NAME, profile::url(NAME, "base-url-nerdgraph", address)?);
    let endpoint = endpoint.with_key("api-key", "", profile::required(NAME, keys, "personal-api-key")?)?;
    let account = profile::required(NAME, keys, "account-id")?.parse();
    let account = account.map_err(|_| "account-id in the newRelic Secret must be a number")?;
    let question = Question { account, nrql: metric.query.clone(), seconds: validate(metric)? };
    let timeout = Duration::from_secs(question.seconds) + GRACE;
    Ok(vendor::Query { endpoint, timeout, question: vendor::Question::NewRelic(question) })
}

impl Question {
    pub(super) fn request(&self, endpoint: &Endpoint) -> Request {
        let variables = json!({"account": self.account, "nrql": self.nrql, "timeout": self.seconds});
        Request::post(
            endpoint.url.clone(),
            "application/json",
            json!({"query": DOCUMENT, "variables": variables}).to_string(),
        )
    }
}

/// The message of a GraphQL error.
pub(super) fn find_error(reply: &Json) -> Option<String> {
    vendor::quote_first([&reply["errors"][0]["message"]])
}

pub(super) fn read(body: &[u8]) -> Result<Reading, String> {
    let mut reply = vendor::json(NAME, body)?;
    // GraphQL reports an error with the status 200.
    if let Some(words) = find_error(&reply) {
        return Err(format!("newRelic: {words}"));
    }
    let Some(Json::Array(mut rows)) = reply.pointer_mut("/data/actor/account/nrql/results").map(Json::take) else {
        return Err(vendor::malformed(NAME, "it has no results"));
    };
    let is_empty = rows.iter().all(is_blank);
    let value = match rows.len() {
        0 => Value::Missing,
        1 => Value::Json(rows.remove(0)),
        _ => Value::Json(rows.into()),
    };
    Ok(Reading { is_empty, ..Reading::of(value) })
}

/// An average of no events is null, and a row of a `TIMESERIES` has its times even then.
fn is_blank(value: &Json) -> bool {
    let is_time = |key: &str| matches!(key, "beginTimeSeconds" | "endTimeSeconds");
    value.as_object().map_or(value.is_null(), |row| row.iter().all(|(key, value)| is_time(key) || is_blank(value)))
}
