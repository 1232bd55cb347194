//! What the vendors' providers share: one request, or a few pages of it, and a function that reads the reply.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;
use serin_conditions::memory::JsonShape;
use serin_crds::duration;

use super::{Reading, Trouble, cloud_watch, datadog, graphite, influxdb, new_relic};
use crate::budget;
use crate::measure::Services;
use crate::net::{Endpoint, Reply, Request};
use crate::text::{describe_json_error, excerpt};

const DEFAULT_LOOK_BACK: &str = "5m";
const LONGEST_LOOK_BACK: SignedDuration = SignedDuration::from_hours(24 * 366 * 2);

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Query {
    pub(super) endpoint: Endpoint,
    pub(super) timeout: Duration,
    pub(super) question: Question,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Question {
    Datadog(datadog::Question),
    NewRelic(new_relic::Question),
    CloudWatch(cloud_watch::Question),
    /// The parameters of the render API.
    Graphite(String),
    Influxdb(influxdb::Question),
}

impl Query {
    pub(super) fn provider(&self) -> &'static str {
        match self.question {
            Question::Datadog(_) => "datadog",
            Question::NewRelic(_) => "newRelic",
            Question::CloudWatch(_) => "cloudWatch",
            Question::Graphite(_) => "graphite",
            Question::Influxdb(_) => "influxdb",
        }
    }

    pub(super) async fn send(&self, services: &Services, namespace: &str) -> Result<Reading, Trouble> {
        let late = |_| format!("{} did not answer within the timeout of {:?}", self.endpoint.origin(), self.timeout);
        budget::timeout(self.timeout, self.ask(services, namespace)).await.map_err(late)?
    }

    async fn ask(&self, services: &Services, namespace: &str) -> Result<Reading, Trouble> {
        let (endpoint, now) = (&self.endpoint, services.now());
        let (request, read): (_, fn(&[u8]) -> _) = match &self.question {
            Question::Datadog(question) => (question.request(endpoint, now), question.reader()),
            Question::NewRelic(question) => (question.request(endpoint), new_relic::read),
            Question::CloudWatch(question) => return question.ask(self, services, namespace).await,
            Question::Graphite(parameters) => (graphite::request(endpoint, parameters), graphite::read),
            Question::Influxdb(question) => (question.request(endpoint), influxdb::read),
        };
        let body = self.fetch(services, &request).await?;
        let estimate: fn(&[u8]) -> usize = match self.question {
            // These two decode no tree: at worst, a CSV cell or a point of a few bytes becomes one value.
            Question::Graphite(_) | Question::Influxdb(_) => |body| 16 * body.len(),
            _ => |body| JsonShape::scan(body).estimate_serde_value_bytes(),
        };
        Ok(services.decode(namespace, body, estimate, read).await??)
    }

    /// The body of a reply that is a success.
    pub(super) async fn fetch(&self, services: &Services, request: &Request) -> Result<Vec<u8>, Trouble> {
        let unreachable = format!("cannot reach {}", self.endpoint.origin());
        let Reply { status, body, retry_after } =
            self.endpoint.send(&services.transport, request, &unreachable).await?;
        if status.is_success() {
            return Ok(body);
        }
        // Of other bodies nothing is shown: the address may not be this vendor's at all.
        let json = || serde_json::from_slice::<Json>(&body).unwrap_or_default();
        let said = match self.question {
            Question::Datadog(_) => datadog::find_error(&json()),
            Question::NewRelic(_) => new_relic::find_error(&json()),
            Question::CloudWatch(_) => cloud_watch::find_error(&json()),
            Question::Graphite(_) => graphite::complaint(&body),
            Question::Influxdb(_) => influxdb::find_error(&json()),
        };
        let said = said.map(|words| format!(": {words}"));
        let remedy = match status.as_u16() {
            401 | 403 => "; check its credentials and their rights",
            429 => "; measure less often, or raise the account's limit",
            _ => "",
        };
        Err(Trouble {
            message: format!("{} answered {status}{}{remedy}", self.provider(), said.unwrap_or_default()),
            retry_after,
        })
    }
}

/// An excerpt of the first of `fields` that is a non-empty string.
pub(super) fn quote_first<const N: usize>(fields: [&Json; N]) -> Option<String> {
    fields.into_iter().filter_map(Json::as_str).find(|text| !text.is_empty()).map(excerpt)
}

pub(super) fn json(provider: &str, body: &[u8]) -> Result<Json, String> {
    serde_json::from_slice(body).map_err(|error| malformed(provider, describe_json_error(&error)))
}

pub(super) fn malformed(provider: &str, reason: impl std::fmt::Display) -> String {
    format!("the reply is not one of {provider}; check the address: {reason}")
}

/// The `interval` of a provider.
pub(super) fn look_back(provider: &str, text: &str) -> Result<SignedDuration, String> {
    let parsed = duration::parse(if text.is_empty() { DEFAULT_LOOK_BACK } else { text }).ok();
    let parsed = parsed.filter(|span| span.is_positive() && *span <= LONGEST_LOOK_BACK);
    parsed.ok_or_else(|| {
        format!("provider.{provider}.interval must be a duration above 0 and within two years, such as 5m")
    })
}

pub(super) fn before(now: Timestamp, span: SignedDuration) -> Timestamp {
    now.checked_sub(span).unwrap_or(Timestamp::UNIX_EPOCH)
}

/// As Go prints a slice.
pub(super) fn spaced(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(" "))
}
