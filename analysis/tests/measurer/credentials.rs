//! The operator's credentials, which a tenant can use and cannot read.

use serde_json::{Value, json};
use serin_analysis::{MeasurerOptions, Secrets};

use crate::authentication::{oauth2, token};
use crate::destinations::fetch;
use crate::server::{Server, ok, one, redirect};
use crate::{ask, assert_error, assert_passed, assert_value, due, measurer, take};

const KEY: &str = "ZQX/key+1&=";

pub fn central(entries: Value) -> MeasurerOptions {
    let options = MeasurerOptions::default();
    options.credentials.replace(&entries).unwrap();
    options
}

fn bearer() -> Value {
    json!([{"key": "Authorization", "value": format!("Bearer {KEY}")}, {"key": "X-Scope-OrgID", "value": "{{namespace}}"}])
}

#[tokio::test]
async fn they_go_only_with_a_plain_query_of_a_listed_namespace_to_their_destination() {
    let (mut server, mut other) = (Server::start().await, Server::start().await);
    let url = format!("{}/prom", server.address);
    let measurer = measurer(central(json!([{"url": url, "namespaces": ["team-*"], "headers": bearer()}])));
    let at = |address: &str| json!({"prometheus": {"address": address, "query": "up"}});
    let with = |key: &str, value| json!({"prometheus": {"address": url, "query": "up", key: value}});
    for (namespace, provider, is_granted) in [
        ("team-a", at(&url), true),
        ("team-b", at(&url), true),
        ("shop", at(&url), false),
        ("team-a", at(&format!("{url}/../admin")), false),
        ("team-a", with("headers", json!([{"key": "Host", "value": "admin"}])), false),
        ("team-a", with("insecure", json!(true)), false),
        ("team-a", json!({"web": {"url": url}}), false),
    ] {
        let measuring = take(&measurer, namespace, due(provider.clone(), ""), Secrets::default());
        let (_, [request]) = server.answer(measuring, [one()]).await;
        let sent =
            ["authorization", "x-scope-orgid"].map(|name| request.headers.get(name).map(|it| it.to_str().unwrap()));
        let key = format!("Bearer {KEY}");
        assert_eq!(sent, [&*key, namespace].map(|it| is_granted.then_some(it)), "{namespace} {provider}");
    }
    let elsewhere = due(at(&format!("{}/prom", other.address)), "");
    let (_, [request]) = other.answer(take(&measurer, "team-a", elsewhere, Secrets::default()), [one()]).await;
    assert!(!request.headers.contains_key("authorization"));
}

#[tokio::test]
async fn an_echo_is_masked_before_a_condition_or_a_trigger_sees_it() {
    let mut server = Server::start().await;
    let url = server.address.clone();
    let header = |value: &str| json!({"headers": [{"key": "X-Key", "value": value}]});
    let basic = json!({"authentication": {"basicAuth": {"username": "me", "password": "ZQX\"pass\\word"}}});
    for (mut entry, echo, seen) in [
        (json!({"headers": bearer()}), KEY, "*****"),
        // As the JSON encoders of PHP, Go and .NET spell it.
        (header(KEY), r"ZQX\/key+1&=", "*****"),
        (header(KEY), r"ZQX/key+1\u0026=", "*****"),
        (header(KEY), r"ZQX/key\u002B1\u0026=", "*****"),
        (header("ZQX-key-{{namespace}}"), "ZQX-key-shop", "*****shop"),
        (header("key=ZQX-key; v=1"), "key=ZQX-key; v=1", "***** v=1"),
        (basic.clone(), "bWU6WlFYInBhc3Ncd29yZA==", "*****"),
        (basic, r"ZQX\u0022pass\\word", "*****"),
    ] {
        (entry["url"], entry["providers"]) = (json!(url), json!(["web", "metrics-api"]));
        let (measurer, echo) = (measurer(central(json!([entry]))), format!("\"{echo}\""));
        let measuring = ask(&measurer, json!({"web": {"url": url}}), "result[0:1] == '*'");
        assert_value(&server.answer(measuring, [ok(&echo)]).await.0, &format!("\"{seen}\""));
        assert_eq!(server.answer(fetch(&measurer, "shop", &url), [ok(&echo)]).await.0, Ok(format!("\"{seen}\"")));
    }
}

#[tokio::test]
async fn a_reply_without_them_is_left_as_it_is() {
    let mut server = Server::start().await;
    let url = server.address.clone();
    let measurer = measurer(central(json!([{"url": url, "providers": ["metrics-api"], "headers": bearer()}])));
    for body in [r"shop \u0026 \/ \u00", r"\u00é\"] {
        let (fetched, [request]) = server.answer(fetch(&measurer, "shop", &url), [ok(body)]).await;
        assert_eq!(request.headers["x-scope-orgid"], "shop");
        assert_eq!(fetched.as_deref(), Ok(body));
    }
}

#[tokio::test]
async fn neither_they_nor_their_token_request_follow_a_redirect() {
    let (mut server, other) = (Server::start().await, Server::start().await);
    let measurer = measurer(central(json!([{"url": server.address, "authentication": oauth2(&server, KEY)}])));
    let provider = json!({"prometheus": server.metric("up", json!({}))});
    let (measuring, away) = (|| ask(&measurer, provider.clone(), ""), || redirect(&other.address));

    assert_error(&server.answer(measuring(), [away(), away()]).await.0, "bound to their address");
    assert_error(&server.answer(measuring(), [token("ZQX-token"), away()]).await.0, "bound to their address");
    assert!(other.is_idle());
    let echo = ok(json!({"status": "error", "errorType": "bad_data", "error": "ZQX-token"}));
    assert_error(&server.answer(measuring(), [echo]).await.0, "bad_data: *****");
}

#[tokio::test]
async fn a_rotation_takes_effect_at_once_and_a_faulty_one_not_at_all() {
    let mut server = Server::start().await;
    let (url, provider) = (server.address.clone(), json!({"prometheus": server.metric("up", json!({}))}));
    let measurer = measurer(MeasurerOptions::default());
    for (given, sent) in [("first", "first"), ("second", "second"), ("thi\nrd", "second")] {
        let entries = json!([{"url": url, "headers": [{"key": "X-Key", "value": given}]}]);
        assert_eq!(measurer.options().credentials.replace(&entries).is_ok(), given == sent);
        let (measurement, [request]) = server.answer(ask(&measurer, provider.clone(), ""), [one()]).await;
        assert_eq!(request.headers["x-key"], sent);
        assert_passed(&measurement);
    }
}
