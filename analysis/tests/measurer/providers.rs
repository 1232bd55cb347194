//! Every provider pointed at one mock, and what holds for them all.

use std::sync::Arc;

use axum::response::IntoResponse;
use serde_json::{Value, json};
use serin_analysis::net::{Aws, AwsIdentity};
use serin_analysis::{Measurer, MeasurerOptions, Secrets};
use serin_crds::Measurement;

use crate::server::{Server, ok, redirect, status};
use crate::{NOW, assert_error, due, measurer, take};

pub const WITH_KEYS: [&str; 5] = ["datadog", "datadog v2", "newRelic", "influxdb", "cloudWatch"];
pub const WITH_ADDRESS: [&str; 3] = ["prometheus", "web", "graphite"];

/// Puts what it was asked to sign into the request.
#[derive(Debug)]
pub struct FakeAws(pub String);

#[async_trait::async_trait]
impl Aws for FakeAws {
    async fn cloud_watch(&self) -> Result<String, String> {
        Ok(self.0.clone())
    }

    async fn sign(
        &self,
        identity: &AwsIdentity,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Vec<(String, String)>, String> {
        let names: Vec<_> = headers.iter().map(|(name, _)| *name).collect();
        let AwsIdentity { service, region, role_arn, .. } = identity;
        let signed = format!("{service}/{region}/{role_arn} {url} {} {}", names.join(";"), body.len());
        Ok(vec![("authorization".into(), signed), ("x-amz-security-token".into(), "ZQX-session".into())])
    }
}

/// No provider is left with its vendor's address. Every key begins with `ZQX`.
#[derive(Clone)]
pub struct Providers {
    address: String,
    measurer: Measurer,
}

impl Providers {
    pub fn at(server: &Server, options: MeasurerOptions) -> Self {
        let options = MeasurerOptions { aws: Some(Arc::new(FakeAws(server.address.clone()))), ..options };
        Self { address: server.address.clone(), measurer: measurer(options) }
    }

    pub async fn start() -> (Server, Self) {
        let server = Server::start().await;
        let providers = Self::at(&server, MeasurerOptions::default());
        (server, providers)
    }

    pub fn usual(&self, name: &str) -> Value {
        match name {
            "datadog v2" => json!({"datadog": {"apiVersion": "v2", "query": "errors"}}),
            "cloudWatch" => json!({name: {"metricDataQueries": [{"id": "a", "expression": "errors"}]}}),
            "graphite" => json!({name: {"address": self.address, "query": "target=errors"}}),
            "prometheus" => json!({name: {"address": self.address, "query": "errors"}}),
            "web" => json!({name: {"url": self.address}}),
            _ => json!({name: {"query": "errors"}}),
        }
    }

    pub async fn measure(&self, name: &str, condition: &str) -> Measurement {
        self.measure_with(self.usual(name), condition, &[]).await
    }

    /// `changes` are to the Secret.
    pub async fn measure_with(&self, provider: Value, condition: &str, changes: &[(&str, &str)]) -> Measurement {
        let graphql = format!("{}/graphql", self.address);
        let keys = [
            ("address", &*self.address),
            ("base-url-nerdgraph", &*graphql),
            ("api-key", "ZQX-00001\n"),
            ("app-key", "ZQX-00002"),
            ("personal-api-key", "ZQX-00003"),
            ("authToken", "ZQX-00004=="),
            ("account-id", "77"),
            ("org", "a&b"),
        ];
        let mut secrets = Secrets::default();
        secrets.set_profile(Ok(keys.iter().chain(changes).map(|&(key, value)| (key.into(), value.into())).collect()));
        take(&self.measurer, "shop", due(provider, condition), secrets).await
    }
}

#[tokio::test]
async fn an_overloaded_server_is_left_alone_for_as_long_as_it_asks_within_a_limit() {
    let (mut server, providers) = Providers::start().await;
    for name in WITH_KEYS.into_iter().chain(WITH_ADDRESS) {
        // The clock is a quarter past a second, and a wait is rounded up.
        for (code, header, seconds) in [
            (429, ("retry-after", "30"), Some(31)),
            (429, ("x-ratelimit-reset", "7"), Some(8)),
            (503, ("retry-after", "Fri, 15 Jan 2027 08:01:00 GMT"), Some(60)),
            (429, ("retry-after", "18446744073709551615"), Some(301)),
            (429, ("retry-after", "Thu, 01 Jan 2026 00:00:00 GMT"), None),
            (429, ("retry-after", "soon"), None),
            (500, ("retry-after", "30"), None),
        ] {
            let reply = ([header], status(code, "")).into_response();
            let (measurement, _) = server.answer(providers.measure(name, ""), [reply]).await;
            assert_error(&measurement, &code.to_string());
            let wait = measurement.resume_at.map(|time| time.0.as_second() - NOW.as_second());
            assert_eq!(wait, seconds, "{name} {header:?}");
        }
    }
}

#[tokio::test]
async fn a_reply_of_another_service_is_an_error_and_is_not_shown() {
    let (mut server, providers) = Providers::start().await;
    for name in WITH_KEYS.into_iter().chain(["graphite", "prometheus"]) {
        let bodies = [
            "<p>private",
            r#""private""#,
            r#"["private"]"#,
            r#"{"a":"private"}"#,
            r#"{"data":"private"}"#,
            r#"{"warnings":"private"}"#,
            r#"{"MetricDataResults":"private"}"#,
            r#"{"message":"private","Message":"private","errors":"private"}"#,
            r#"{"status":"error","error":"private"}"#,
        ];
        for (code, body) in [200, 502].into_iter().flat_map(|code| bodies.map(|body| (code, body))) {
            let (measurement, _) = server.answer(providers.measure(name, ""), [status(code, body)]).await;
            assert_error(&measurement, if code == 200 { "check" } else { "502" });
            assert!(!measurement.message.contains("private"), "{name}: {measurement:?}");
        }
        let (measurement, _) = server.answer(providers.measure(name, ""), [ok(" ".repeat(5 << 20))]).await;
        assert_error(&measurement, "larger than 4 MiB");
    }
}

fn build_error_reply(provider: &str, message: &str) -> Value {
    match provider {
        "newRelic" => json!({"errors": [{"message": message}]}),
        "influxdb" => json!({"code": "unauthorized", "message": message}),
        "cloudWatch" => json!({"__type": "AccessDenied", "message": message}),
        _ => json!({"errors": [message]}),
    }
}

#[tokio::test]
async fn a_vendors_key_is_not_shown_when_echoed_and_follows_no_redirect() {
    let ((mut server, providers), elsewhere) = (Providers::start().await, Server::start().await);
    for (name, key) in WITH_KEYS.into_iter().zip(["ZQX-00001", "ZQX-00002", "ZQX-00003", "ZQX-00004==", "ZQX-session"])
    {
        let refusal = status(403, build_error_reply(name, &format!("bad key {key}")));
        let (measurement, _) = server.answer(providers.measure(name, ""), [refusal]).await;
        assert_error(&measurement, "403 Forbidden: bad key *****; check its credentials");

        let (measurement, _) = server.answer(providers.measure(name, ""), [redirect(&elsewhere.address)]).await;
        assert_error(&measurement, "bound to their address");
    }
    assert!(elsewhere.is_idle());

    let echo = ok(json!({"data": {"actor": {"account": {"nrql": {"results": [{"key": "ZQX-00003"}]}}}}}));
    let (measurement, _) = server.answer(providers.measure("newRelic", "result.key[0:1] == '*'"), [echo]).await;
    crate::assert_value(&measurement, r#"{"key":"*****"}"#);
}

#[tokio::test]
async fn a_fault_in_a_vendors_secret_is_named_and_nothing_is_sent() {
    let (server, providers) = Providers::start().await;
    for (name, change, message) in [
        ("datadog", ("app-key", " "), "the datadog Secret has no key app-key"),
        ("datadog", ("api-key", "ZQX\nZQX"), "has a line break"),
        ("newRelic", ("account-id", "ZQX"), "account-id in the newRelic Secret must be a number"),
        ("influxdb", ("org", ""), "has no key org"),
        ("influxdb", ("address", "ZQX"), "address in the influxdb Secret is not a URL"),
    ] {
        let measurement = providers.measure_with(providers.usual(name), "", &[change]).await;
        assert_error(&measurement, message);
        assert!(!measurement.message.contains("ZQX"), "{measurement:?}");
    }
    assert!(server.is_idle());
}
