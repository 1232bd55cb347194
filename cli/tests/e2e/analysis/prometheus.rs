//! Queries, and servers that are secure, slow or wrong.

use std::future;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::routing::post;
use axum::{Json, Router};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use crate::support::*;

/// One measurement, whose error is final.
fn once(prometheus: Value, condition: &str) -> Value {
    let provider = json!({"prometheus": merged(json!({"query": "vector(1)"}), prometheus)});
    json!({"name": "probe", "consecutiveErrorLimit": 0, "successCondition": condition, "provider": provider})
}

#[track_caller]
fn assert_verdict(app: &App, run: &str, metric: Value, phase: &str, mention: &str) -> Value {
    app.start_run(run, metric);
    let status = app.verdict(run);
    assert!(status["phase"] == phase && status.to_string().contains(mention), "{run}: {status:#}");
    status
}

/// Asserts that the run waits for data, and that terminating it is no success.
#[track_caller]
fn assert_waits(app: &App, run: &str, metric: Value, mention: &str) {
    app.start_run(run, metric);
    let stored =
        app.wait_until("AnalysisRun", run, "has measured", |stored| !measurements(&stored["status"]).is_empty());
    assert_mentions(&measurements(&stored["status"])[0]["message"], &["the no-data policy is wait", mention]);
    app.patch("AnalysisRun", run, json!({"spec": {"terminate": true}}));
    assert_eq!(app.verdict(run)["phase"], "Inconclusive");
}

#[test]
fn each_shape_of_result_is_judged_as_documented() {
    let app = with_traffic(App::new("results"));
    let rate = text(&rate_metric(&app, "", json!({}))["provider"]["prometheus"]["query"]).to_owned();
    let judge = |run, query: &str, condition, phase, mention| {
        let prometheus = json!({"address": LAB.prometheus_url(), "query": query});
        assert_verdict(&app, run, once(prometheus, condition), phase, mention);
    };
    judge("scalar", &format!("scalar({rate})"), "abs(result - 0.7) < 0.15", "Successful", "");
    judge("vector", &rate, "len(result) == 1 && all(result, # > 0.55 && # < 0.85)", "Successful", "");
    judge("list-as-number", &rate, "result < 0.9", "Error", "result[0]");
    judge("no-series", "no_such_series", "result[0] < 0.05", "Error", "no data");
    assert_mentions(&app.verdict("no-series")["message"], &["no_such_series"]);
    judge("expects-none", "no_such_series", "len(result) == 0", "Successful", "[]");
    judge("nan", &format!("({rate}) * 0 / 0"), "result[0] < 0.05", "Failed", "[NaN]");

    let lenient =
        json!({"failureCondition": "result[0] > 0.05", "provider": {"prometheus": {"query": "vector(0) / 0"}}});
    assert_waits(&app, "nan-waits", rate_metric(&app, "rate", lenient), "the result is NaN");
    assert_waits(&app, "all-of-none", once(json!({"query": "no_such_series"}), "all(result, # < 0.05)"), "empty");

    let range = json!({"start": "now()", "end": r#"now() + duration("40s")"#, "step": "10s"});
    let ranged =
        once(json!({"query": rate, "rangeQuery": range}), "len(result) >= 4 && all(result, abs(# - 0.7) < 0.15)");
    assert_verdict(&app, "range", ranged, "Successful", "");
}

#[test]
fn headers_are_sent_warnings_kept_and_malformed_replies_are_errors() {
    let one = || json!({"status": "success", "data": {"resultType": "scalar", "result": [1, "1"]}});
    let guarded = move |headers: HeaderMap| async move {
        let has = |name: &str, value: &str| headers.get(name).is_some_and(|sent| sent == value);
        let allowed = has("x-scope-orgid", "shop") && has("authorization", "Basic bWU6cHc=");
        if allowed { Ok(Json(one())) } else { Err((StatusCode::UNAUTHORIZED, "who are you?")) }
    };
    let warning = merged(one(), json!({"warnings": ["one shard is down"]}));
    let odd = json!({"status": "success", "data": {"resultType": "vector", "result": 7}});
    let mock = Mock::serve(
        Router::new()
            .route("/guarded/api/v1/query", post(guarded))
            .route("/warning/api/v1/query", post(Json(warning)))
            .route("/odd/api/v1/query", post(Json(odd)))
            .route("/page/api/v1/query", post("<html>Sign in</html>"))
            .route("/empty/api/v1/query", post(""))
            .route("/huge/api/v1/query", post(async || " ".repeat(5 << 20))),
    );
    let app = App::new("replies");
    let at = |path: &str, fields| {
        once(merged(json!({"address": format!("{}/{path}", mock.address)}), fields), "result == 1")
    };
    let credentials = json!({"headers": [{"key": "X-Scope-OrgID", "value": "shop"}],
        "authentication": {"basicAuth": {"username": "me", "password": "pw"}}});
    assert_verdict(&app, "known", at("guarded", credentials), "Successful", "");
    assert_waits(&app, "warning", at("warning", json!({})), "one shard is down");
    for (path, phase, mention) in [
        ("guarded", "Error", "401"),
        ("odd", "Error", "Prometheus"),
        ("page", "Error", "address"),
        ("empty", "Error", "address"),
        ("huge", "Error", "4 MiB"),
    ] {
        assert_verdict(&app, path, at(path, json!({})), phase, mention);
    }
}

#[test]
fn a_server_that_hangs_times_out_and_delays_no_other() {
    let arrivals = Arc::new(AtomicUsize::new(0));
    let counter = arrivals.clone();
    let mock = Mock::serve(Router::new().fallback(move || {
        counter.fetch_add(1, Ordering::Relaxed);
        future::pending::<()>()
    }));
    let app = App::new("hanging");
    assert_verdict(&app, "impatient", once(json!({"address": mock.address, "timeout": 1}), "true"), "Error", "timeout");

    for index in 0..100 {
        let prometheus = json!({"address": mock.address, "timeout": 3600, "query": format!("vector({index})")});
        app.start_run(&format!("stuck-{index}"), once(prometheus, "true"));
    }
    wait_until("many queries hang", || arrivals.load(Ordering::Relaxed), |count| *count >= 20);
    let scraped = once(json!({"query": "max_over_time(up[10m])"}), "result[0] == 1");
    assert_verdict(&app, "other", merged(scraped, json!({"interval": "1s", "count": 3})), "Successful", "");
    assert!(arrivals.load(Ordering::Relaxed) <= 1 + 32);

    app.patch("AnalysisRun", "stuck-0", json!({"spec": {"terminate": true}}));
    assert_eq!(app.verdict("stuck-0")["phase"], "Inconclusive");
}

#[test]
fn a_certificate_must_be_trusted_or_waived() {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let server = Prometheus::start(&[
        ("cert.pem", identity.cert.pem()),
        ("key.pem", identity.signing_key.serialize_pem()),
        ("web.yaml", "tls_server_config: {cert_file: cert.pem, key_file: key.pem}".into()),
    ]);
    let socket = &server.address;
    let secure =
        |insecure| once(json!({"address": format!("https://{socket}"), "insecure": insecure}), "result[0] == 1");

    let app = App::new("tls");
    assert_verdict(&app, "waived", secure(true), "Successful", "");
    assert_verdict(&app, "unknown", secure(false), "Error", "certificate");

    DEFAULT_RIGHTS.grant("tls");
    let mut command = controller_command("tls", "--instance-id tls");
    command.env("SSL_CERT_FILE", server.folder.path().join("cert.pem"));
    let trusting = Controller::start("tls", Some("tls"), command);
    assert_verdict(&App::served_by(&trusting, "tls"), "trusted", secure(false), "Successful", "");
}
