//! What the web provider sends.

use axum::http::StatusCode;
use serde_json::{Value, json};
use serin_analysis::{Measurer, MeasurerOptions, Outcome, Secrets};
use serin_crds::Measurement;
use tokio::task::JoinHandle;

use crate::server::Server;
use crate::{assert_error, measurer, step};

fn start(measurer: &Measurer, web: Value) -> JoinHandle<Measurement> {
    let spec = json!({"metrics": [{"name": "m", "successCondition": "result != ''", "provider": {"web": web}}]});
    let (measurer, due) = (measurer.clone(), step(&serde_json::from_value(spec).unwrap(), &[]).due.remove(0));
    tokio::spawn(async move {
        match measurer.measure("shop", due, Secrets::default()).await.outcome {
            Outcome::Finished { measurement, .. } => measurement,
            other => panic!("{other:?}"),
        }
    })
}

#[tokio::test]
async fn a_token_is_fetched_in_either_style_used_and_never_stored() {
    let mut server = Server::start().await;
    let oauth2 = json!({"tokenUrl": format!("{}/token", server.address), "clientId": "id", "clientSecret": "s:1", "scopes": ["a", "b"]});
    let measuring = start(
        &measurer(MeasurerOptions::default()),
        json!({"url": server.address, "authentication": {"oauth2": oauth2}}),
    );
    let first = server.next().await;
    assert_eq!(first.headers["authorization"], "Basic aWQ6cyUzQTE=");
    assert_eq!([&first.form["grant_type"], &first.form["scope"]], ["client_credentials", "a b"]);
    first.reply(StatusCode::UNAUTHORIZED);
    let second = server.next().await;
    assert_eq!(second.form["client_secret"], "s:1");
    second.reply(r#"{"access_token": "opaque-token"}"#);
    let request = server.next().await;
    assert_eq!(request.headers["authorization"], "Bearer opaque-token");
    request.reply("you sent opaque-token");
    assert_eq!(measuring.await.unwrap().value, "you sent *****");
}

#[tokio::test]
async fn equal_posts_are_each_sent_and_an_empty_reply_is_judged() {
    let (mut server, measurer) = (Server::start().await, measurer(MeasurerOptions::default()));
    let headers = json!([{"key": "Content-Type", "value": "application/x-www-form-urlencoded"}]);
    let web = json!({"url": server.address, "method": "POST", "headers": headers, "body": "a=b"});
    let measuring = [start(&measurer, web.clone()), start(&measurer, web)];
    for request in [server.next().await, server.next().await] {
        assert_eq!(request.form["a"], "b");
        request.reply("");
    }
    for measurement in measuring {
        assert_eq!(measurement.await.unwrap().phase.as_str(), "Failed");
    }
}

#[tokio::test]
async fn a_request_that_makes_no_sense_is_not_sent() {
    let (server, measurer) = (Server::start().await, measurer(MeasurerOptions::default()));
    let url = &server.address;
    for (web, problem) in [
        (json!({"url": "file:///document.json"}), "is not a URL"),
        (json!({"url": url, "method": "DELETE"}), "GET, POST or PUT"),
        (json!({"url": url, "body": "a"}), "needs the method"),
        (json!({"url": url, "method": "PUT", "body": "a", "jsonBody": {}}), "remove one"),
        (json!({"url": url, "headers": [{"key": "a", "value": "b\r\nc: d"}]}), "line break"),
        (json!({"url": url, "authentication": {"oauth2": {"tokenUrl": url}}}), "clientId"),
    ] {
        assert_error(&start(&measurer, web).await.unwrap(), problem);
    }
    assert!(server.is_idle());
}
