use axum::body::Body;
use axum::http::{Method, StatusCode};
use futures::{StreamExt, stream};
use serde_json::json;
use serin_analysis::MeasurerOptions;

use crate::server::{Server, status, vector};
use crate::{assert_error, assert_passed, measure, measurer, start};

#[tokio::test]
async fn an_instant_query_is_a_form_post_with_headers_and_credentials() {
    let mut server = Server::start().await;
    let query = "sum(up{job=~\"a+b&c=é\"})\n";
    let settings = json!({
        "address": format!("{}/prom/", server.address),
        "headers": [{"key": "X-Scope-OrgID", "value": "replaced"}, {"key": "x-scope-orgid", "value": "shop"}],
        "authentication": {"basicAuth": {"username": "me", "password": "pw"}},
    });
    let measuring = tokio::spawn(measure(server.metric(query, settings)));

    let request = server.next().await;
    assert_eq!((&request.method, request.uri.path()), (&Method::POST, "/prom/api/v1/query"));
    assert_eq!(json!(request.form), json!({"query": query, "time": "1800000000.25"}));
    assert_eq!(request.headers.get_all("x-scope-orgid").iter().collect::<Vec<_>>(), ["shop"]);
    assert_eq!(request.headers["authorization"], "Basic bWU6cHc=");
    request.reply(vector("1", &["PromQL info: a", "PromQL info: b\x1b[2J"]));

    let measurement = measuring.await.unwrap();
    assert_passed(&measurement);
    assert_eq!(measurement.metadata["warnings"], r#""PromQL info: a", "PromQL info: b [2J""#);
}

#[tokio::test]
async fn a_range_query_evaluates_its_bounds_and_a_refused_post_becomes_a_get() {
    let mut server = Server::start().await;
    let measurer = measurer(MeasurerOptions { default_address: Some(server.address.clone()), ..Default::default() });
    let range = json!({"start": "now() - duration('5m')", "end": "now()", "step": "1m30s"});
    for refusal in [StatusCode::METHOD_NOT_ALLOWED, StatusCode::NOT_IMPLEMENTED] {
        let settings = json!({"query": "up", "rangeQuery": range, "headers": [{"key": "a", "value": "b"}]});
        let measuring = start(&measurer, "shop", settings);
        server.next().await.reply(refusal);

        let request = server.next().await;
        assert_eq!((&request.method, request.uri.path()), (&Method::GET, "/api/v1/query_range"));
        assert_eq!(
            json!(request.form),
            json!({"query": "up", "start": "1799999700", "end": "1800000000", "step": "90"})
        );
        assert_eq!(request.headers["a"], "b");
        request.reply(r#"{"data":{"resultType":"matrix","result":[{"values":[[1,"1"],[2,"0.5"]]}]}}"#);
        assert_eq!(measuring.await.unwrap().value, "[1,0.5]");
    }
}

#[tokio::test]
async fn bad_settings_are_named_and_nothing_is_sent() {
    let server = Server::start().await;
    let measurer = measurer(MeasurerOptions::default());
    let header = |key, value| json!({"headers": [{"key": key, "value": value}]});
    let range = |start, step| json!({"rangeQuery": {"start": start, "end": "now()", "step": step}});
    for (settings, message) in [
        (json!({"address": ""}), "address is not configured"),
        (json!({"address": "localhost:9090"}), "address is not a URL"),
        (json!({"address": format!("{}?tenant=a", server.address)}), "has URL parameters but no path"),
        (json!({"timeout": 0}), "timeout must be"),
        (json!({"timeout": -1}), "timeout must be"),
        (header("two words", "v"), "headers[0].key is not a header name"),
        (header("X-Token", "v\r\nX-Other: w"), "header x-token has a line break"),
        (header("Content-Length", "1"), "content-length cannot be set"),
        (json!({"headers": vec![json!({"key": "a"}); 101]}), "more than 100 entries"),
        (json!({"authentication": {"basicAuth": {"username": "me"}}}), "basic auth setup: password"),
        (range("1 + 1", "1m"), "failed to parse rangeQuery.start as time"),
        (range("now()", "0s"), "failed to parse rangeQuery.step as duration"),
    ] {
        assert_error(&start(&measurer, "shop", server.metric("up", settings)).await.unwrap(), message);
    }
    assert!(server.is_idle());
}

#[tokio::test]
async fn bad_replies_are_errors_of_bounded_size() {
    let mut server = Server::start().await;
    let measurer = measurer(MeasurerOptions::default());
    let endless = stream::repeat(Ok::<_, String>(" ".repeat(1 << 16)));
    let cut = stream::iter([Ok("{".repeat(1 << 20)), Err("cut".to_owned())]);
    let wordy = json!({"status": "error", "errorType": "execution", "error": "é".repeat(100_000)});
    for (body, message) in [
        (Body::from("<html>"), "not a query result"),
        (Body::from(vec![0xff; 100]), "not a query result"),
        (Body::from(wordy.to_string()), "execution: éé"),
        (Body::from_stream(endless), "larger than 4 MiB"),
        (Body::from_stream(cut), "the reply broke off"),
    ] {
        let measuring = start(&measurer, "shop", server.metric("up", json!({"timeout": i64::MAX})));
        server.next().await.reply(body);
        let measurement = measuring.await.unwrap();
        assert_error(&measurement, message);
        assert!(measurement.message.len() < 1100);
    }
}

#[tokio::test]
async fn replies_of_thanos_mimir_and_victoria_metrics_are_understood() {
    let (mut server, measurer) = (Server::start().await, measurer(MeasurerOptions::default()));
    let success = |more: &str| {
        let result = r#""resultType":"vector","result":[{"metric":{},"value":[1.25,"1"]}]"#;
        format!(r#"{{"status":"success","data":{{{result},"analysis":{{}}}},{more}}}"#)
    };
    for (more, warnings) in [
        (r#""warnings":["PromQL info: not a counter"]"#, Some(r#""PromQL info: not a counter""#)),
        (r#""infos":["metric might not be a counter"],"warnings":null"#, None),
        (r#""isPartial":false,"stats":{"seriesFetched":"1"}"#, None),
    ] {
        let measuring = start(&measurer, "shop", server.metric("up", json!({})));
        server.next().await.reply(success(more));
        let measurement = measuring.await.unwrap();
        assert_passed(&measurement);
        assert_eq!(measurement.metadata.get("warnings").map(String::as_str), warnings);
    }
    let error = |kind, words| json!({"status": "error", "errorType": kind, "error": words}).to_string();
    for (reply, message) in [
        (status(422, error("execution", "err-mimir-max-series-per-query")), "execution: err-mimir-max-series"),
        (status(503, error("unavailable", "too few ingesters")), "unavailable: too few ingesters"),
        (status(401, "no org id\n"), "401 Unauthorized; check headers and authentication"),
        (status(429, "too many outstanding requests"), "429 Too Many Requests; measure less often"),
        (status(400, "unsupported path requested"), "client error: 400 Bad Request"),
    ] {
        let measuring = start(&measurer, "shop", server.metric("up", json!({})));
        server.next().await.reply(reply);
        assert_error(&measuring.await.unwrap(), message);
    }
}

#[tokio::test]
async fn the_timeout_covers_silence_and_a_body_that_never_ends() {
    let mut server = Server::start().await;
    let measurer = measurer(MeasurerOptions::default());
    let measuring = ["a", "b"].map(|query| start(&measurer, "shop", server.metric(query, json!({"timeout": 2}))));
    let _unanswered = server.next().await;
    server.next().await.reply(Body::from_stream(stream::iter([Ok::<_, String>("{")]).chain(stream::pending())));
    for measuring in measuring {
        assert_error(&measuring.await.unwrap(), "did not answer within the timeout of 2s");
    }
}

#[tokio::test]
async fn an_unreachable_address_is_named_without_its_password() {
    // Bound, so that nothing else takes the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let host = socket.local_addr().unwrap();
    let measurement = measure(json!({"address": format!("http://me:hunter2@{host}"), "query": "up"})).await;
    assert_error(&measurement, &format!("cannot query Prometheus at http://{host}: "));
    assert_error(&measurement, "refused");
    assert!(!measurement.message.contains("hunter2"));
}
