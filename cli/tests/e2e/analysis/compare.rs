//! `serin/compare` on a real Prometheus, beside a fixed threshold.

use std::cell::Cell;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::*;

/// The example's Rollout, named `web`, with a limit of 20% errors in the background that aborts nothing.
fn deploy(prefix: &str, tag: &str) -> App {
    let app = App::new(prefix);
    example_objects("analysis/compare-templates.yaml").into_iter().for_each(|template| _ = app.add(template));
    let limit = json!({"failureCondition": "len(result) > 0 && result[0] < 0.8", "failureLimit": 1_000});
    app.add(template("threshold", merged(success_rate_metric(), limit)));
    let example = example_objects("analysis/compare.yaml").remove(0);
    let steps = &example["spec"]["strategy"]["canary"]["steps"];
    let manifest = rollout("web", 4, json!({"steps": steps, "analysis": analysis("threshold")}));
    app.add(with_image(manifest, tag));
    app.wait_for_phase("Healthy");
    app
}

#[track_caller]
fn wait_for_result(app: &App, metric: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually(&format!("{metric} shows what is expected"), || {
        let results: Vec<_> = app.runs().into_iter().map(|run| run["status"]["metricResults"][0].clone()).collect();
        results.iter().find(|it| it["name"] == metric && holds(it)).cloned().ok_or(format!("{results:#?}"))
    })
}

fn says(words: &str) -> impl Fn(&Value) -> bool {
    move |result| text(&result["measurements"][0]["message"]).contains(words)
}

#[test]
fn a_canary_that_is_worse_than_stable_is_aborted_though_a_threshold_passes_it() {
    let app = deploy("compare-worse", "v1-latency50-errors1");
    app.set_image("v2-latency50-errors3");

    assert_mentions(&app.wait_for_abort()["message"], &["compare-http"]);
    let compared = wait_for_result(&app, "compare-http", says("errors: the canary is worse"));
    assert_mentions(&compared["measurements"][0]["message"], &["canary requests failed", "points (between +"]);
    let threshold = wait_for_result(&app, "success-rate", |it| it["successful"].as_u64() > Some(0));
    assert!(threshold["failed"].is_null(), "{threshold:#}");

    app.set_image("v3-latency100-errors1");
    wait_for_result(&app, "compare-http", says("latency: the canary is worse"));
}

#[test]
fn an_outage_of_both_versions_fails_a_threshold_and_not_a_good_canary() {
    let app = deploy("compare-outage", "v1-latency50");
    let fail = |rate| ["v1-latency50", "v2-latency50"].map(|tag| LAB.set_error_rate(&app.name, tag, rate));
    app.set_image("v2-latency50");
    wait_for_result(&app, "compare-http", says("canary requests failed"));

    fail(0.3);
    wait_for_result(&app, "success-rate", |it| it["failed"].as_u64() > Some(3));
    wait_for_result(&app, "compare-http", says("stable was in trouble too"));
    fail(0.0);

    wait_for_result(&app, "compare-http", says("errors: the canary is within 0.5 points"));
    app.wait_for_phase("Healthy");
    assert_eq!(app.sizes(), "v2-latency50=4");
}

#[test]
fn each_request_counts_once_across_resets_new_series_and_a_restart() {
    let mut controller = Controller::dedicated("compare-once", "");
    let app = App::served_by(&controller, "compare-once");

    let expose = |counts: &[u32]| {
        let line = |side, (pod, count)| format!("once_total{{side=\"{side}\",pod=\"{pod}\"}} {count}\n");
        let lines = |side| counts.iter().enumerate().map(move |sample| line(side, sample));
        LAB.expose(&app.name, &["new", "old"].into_iter().flat_map(lines).collect::<String>());
        wait_for_answer(&format!("sum(once_total)=={}", 2 * counts.iter().sum::<u32>()), r#""value""#);
    };
    let wait_for_count = |count: u32| wait_for_result(&app, "once", says(&format!("0.00% of {count} canary requests")));
    expose(&[70_000]);
    let check = json!({"name": "errors", "requests": "once_total", "errors": "once_failed_total", "tolerance": 1e-5});
    let settings = json!({
        "canary": r#"side="new""#, "stable": r#"side="old""#, "checks": [check],
        "step": "1s", "delay": "3s", "maxDuration": "20m",
    });
    app.start_run("once", json!({"name": "once", "provider": {"plugin": {"serin/compare": settings}}}));
    let first = wait_for_result(&app, "once", says("0 canary and 0 stable requests"));
    let began: Timestamp = text(&first["measurements"][0]["startedAt"]).parse().unwrap();
    wait_until("the first interval begins", Timestamp::now, |now| now.duration_since(began).as_secs() > 2);

    expose(&[70_100]);
    wait_for_count(100);
    controller.kill();
    expose(&[30, 200]);
    controller.restart();
    wait_for_count(330);
    expose(&[31, 250]);
    wait_for_count(381);

    let status = app.get("AnalysisRun", "once")["status"].take();
    assert!(measurements(&status).len() == 1 && status.to_string().contains("matches no series"), "{status:#}");
}

#[test]
fn with_no_traffic_it_is_inconclusive_and_says_so() {
    let app = App::new("compare-silent");
    let settings = json!({
        "canary": r#"side="new""#, "stable": r#"side="old""#, "step": "1s", "delay": "0s", "maxDuration": "3s",
        "checks": [{"name": "latency", "histogram": "silent_bucket"}],
    });
    app.start_run("silent", json!({"name": "silent", "provider": {"plugin": {"serin/compare": settings}}}));

    let status = app.verdict("silent");
    assert_eq!(status["phase"], "Inconclusive");
    assert_mentions(&measurements(&status)[0]["message"], &["not enough traffic to tell"]);
}

#[test]
fn an_errors_selector_that_cannot_match_is_an_error_and_a_canary_without_errors_passes() {
    let app = App::new("compare-selector");
    let build_samples = |count: u32| {
        let build_sample = |side| format!("sel_requests_total{{app=\"sel\",side=\"{side}\",code=\"200\"}} {count}\n");
        ["new", "old"].map(build_sample).concat() + "sel_unlabelled_total{app=\"sel\"} 7\n"
    };
    let cases = [
        ("label", r#"sel_requests_total{status=~"5.."}"#, "Error", "on the canary has the label status"),
        ("name", r#"sel_request_total{code=~"5.."}"#, "Error", "but the canary has sel_requests_total"),
        ("value", r#"sel_requests_total{code="5xx"}"#, "Error", "cannot match a status that is written like"),
        ("side-label", "sel_unlabelled_total", "Error", "has the label side"),
        ("no-errors", r#"sel_requests_total{code=~"5.."}"#, "Successful", "within"),
        ("optional-label", r#"sel_requests_total{error_type!="",error_type="io"}"#, "Successful", "within"),
        ("lazy-counter", "sel_failures_total", "Successful", "within"),
    ];
    for (run, errors, ..) in cases {
        let settings = json!({
            "canary": r#"app="sel",side="new""#, "stable": r#"app="sel",side="old""#, "step": "1s", "delay": "2s",
            "maxDuration": "5m", "checks": [{"name": "errors", "requests": "sel_requests_total", "errors": errors}],
        });
        app.start_run(
            run,
            json!({"name": run, "consecutiveErrorLimit": 0, "provider": {"plugin": {"serin/compare": settings}}}),
        );
    }
    let request_count = Cell::new(0);
    let serve_requests = || {
        request_count.set(request_count.get() + 5000);
        LAB.expose(&app.name, &build_samples(request_count.get()));
        app.runs().iter().filter(|run| run["status"]["completedAt"].is_string()).count()
    };
    wait_until("every run has ended", serve_requests, |ended_count| *ended_count == cases.len());
    for (run, _, phase, mention) in cases {
        let status = app.verdict(run);
        assert!(status["phase"] == phase && status.to_string().contains(mention), "{run}: {status:#}");
    }
}
