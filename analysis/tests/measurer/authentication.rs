//! OAuth 2 and SigV4 for Prometheus.

use std::sync::Arc;

use axum::response::Response;
use jiff::SignedDuration;
use parking_lot::Mutex;
use serde_json::{Value, json};
use serin_analysis::{Measurer, MeasurerOptions};

use crate::credentials::central;
use crate::providers::FakeAws;
use crate::server::{Server, ok, one, status};
use crate::{NOW, ask, assert_error, assert_passed, measurer};

pub fn token(text: &str) -> Response {
    ok(json!({"access_token": text, "token_type": "Bearer", "expires_in": 600}))
}

pub fn oauth2(server: &Server, secret: &str) -> Value {
    json!({"oauth2": {"tokenUrl": format!("{}/token", server.address), "clientId": "id", "clientSecret": secret}})
}

fn with_secret(server: &Server, secret: &str) -> Value {
    json!({"prometheus": server.metric("up", json!({"authentication": oauth2(server, secret)}))})
}

#[tokio::test]
async fn a_token_is_kept_for_whoever_has_its_secret_until_shortly_before_it_expires() {
    let (mut server, clock) = (Server::start().await, Arc::new(Mutex::new(NOW)));
    let now = clock.clone();
    let measurer = Measurer::new(MeasurerOptions::default(), Arc::new(move || *now.lock()));
    let (own, other) = (with_secret(&server, "own"), with_secret(&server, "other"));

    let (_, [login, query]) = server.answer(ask(&measurer, own.clone(), ""), [token("first"), one()]).await;
    assert_eq!((login.uri.path(), &*login.form["grant_type"]), ("/token", "client_credentials"));
    assert_eq!(query.headers["authorization"], "Bearer first");

    let (measurement, _) = server.answer(ask(&measurer, other, ""), [status(401, ""), status(401, "")]).await;
    assert_error(&measurement, "cannot get a token from tokenUrl: received non 2xx response code: 401");

    *clock.lock() = NOW + SignedDuration::from_secs(569);
    let (measurement, [query]) = server.answer(ask(&measurer, own.clone(), ""), [one()]).await;
    assert_eq!(query.headers["authorization"], "Bearer first");
    assert_passed(&measurement);

    *clock.lock() = NOW + SignedDuration::from_secs(570);
    let (_, [_, query]) = server.answer(ask(&measurer, own, ""), [token("second"), one()]).await;
    assert_eq!(query.headers["authorization"], "Bearer second");
}

#[tokio::test]
async fn only_a_kept_token_is_replaced_after_a_401_and_only_once() {
    let (mut server, measurer) = (Server::start().await, measurer(MeasurerOptions::default()));
    let provider = with_secret(&server, "own");
    let (measuring, refusal) = (|| ask(&measurer, provider.clone(), ""), || status(401, ""));

    assert_error(&server.answer(measuring(), [token("first"), refusal()]).await.0, "401");
    let (measurement, [_, _, again]) = server.answer(measuring(), [refusal(), token("second"), one()]).await;
    assert_eq!(again.headers["authorization"], "Bearer second");
    assert_passed(&measurement);
    assert_error(&server.answer(measuring(), [refusal(), token("third"), refusal()]).await.0, "401");
}

#[tokio::test]
async fn settings_and_tokens_that_are_too_large_to_keep_are_refused() {
    let (mut server, measurer) = (Server::start().await, measurer(MeasurerOptions::default()));
    let (longest, provider) = ("x".repeat(16 << 10), with_secret(&server, "own"));

    let (measurement, []) = server.answer(ask(&measurer, with_secret(&server, &longest), ""), []).await;
    assert_error(&measurement, "authentication.oauth2 is longer than 16 KiB");
    let (measurement, _) = server.answer(ask(&measurer, provider.clone(), ""), [token(&format!("{longest}x"))]).await;
    assert_error(&measurement, "the access_token from tokenUrl is longer than 16 KiB");
    assert_passed(&server.answer(ask(&measurer, provider, ""), [token(&longest), one()]).await.0);
}

#[tokio::test]
async fn sigv4_signs_for_the_address_that_the_operator_names_and_not_for_a_tenants() {
    let mut server = Server::start().await;
    let authentication = json!({"sigv4": {"region": "eu-west-1", "roleArn": "reader"}});
    let options = central(json!([{"url": server.address, "authentication": authentication}]));
    let measurer = measurer(MeasurerOptions { aws: Some(Arc::new(FakeAws(server.address.clone()))), ..options });

    let provider = json!({"prometheus": server.metric("a+b", json!({}))});
    let (measurement, [request]) = server.answer(ask(&measurer, provider, ""), [one()]).await;
    assert_eq!(request.body, "query=a%2Bb&time=1800000000.25");
    let signed = format!("aps/eu-west-1/reader {}/api/v1/query content-type {}", server.address, request.body.len());
    assert_eq!(request.headers["authorization"], signed);
    assert_passed(&measurement);

    // Validation cannot see an address that comes from the flag.
    let measurer =
        crate::measurer(MeasurerOptions { default_address: Some(server.address.clone()), ..Default::default() });
    let own = json!({"address": "", "authentication": authentication});
    let provider = json!({"prometheus": server.metric("up", own)});
    assert_error(&server.answer(ask(&measurer, provider, ""), []).await.0, "sigv4 signs only for");
}
