//! AnalysisRuns made by hand: scheduling, limits, dry runs, retention and time to live.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::*;

fn result<'a>(status: &'a Value, metric: &str) -> &'a Value {
    status["metricResults"].as_array().unwrap().iter().find(|result| result["name"] == metric).unwrap()
}

fn seconds(time: &Value) -> i64 {
    text(time).parse::<Timestamp>().unwrap().as_second()
}

fn passing(fields: Value) -> Value {
    merged(json!({"successCondition": "result[0] > 0.6"}), fields)
}

fn failing(fields: Value) -> Value {
    merged(json!({"successCondition": "result[0] > 0.9"}), fields)
}

#[test]
fn each_limit_ends_a_run_after_the_right_number_of_measurements() {
    let app = with_traffic(App::new("limits"));
    let undecided = |fields| merged(failing(json!({"failureCondition": "result[0] < 0.5"})), fields);
    let erring = |fields| merged(json!({"successCondition": "result[5] > 0"}), fields);
    let cases = [
        (json!({}), "Successful", 1, ""),
        (passing(json!({"interval": "1s", "count": 3})), "Successful", 3, ""),
        (json!({"failureCondition": "result[0] < 0.9"}), "Failed", 1, "failed (1) > failureLimit (0)"),
        (
            failing(json!({"interval": "1s", "count": 9, "failureLimit": 2})),
            "Failed",
            3,
            "failed (3) > failureLimit (2)",
        ),
        (failing(json!({"interval": "1s", "count": 2, "failureLimit": 2})), "Successful", 2, ""),
        (undecided(json!({"interval": "1s", "inconclusiveLimit": 1})), "Inconclusive", 2, "inconclusiveLimit (1)"),
        (passing(json!({"interval": "1s", "consecutiveSuccessLimit": 2})), "Successful", 2, ""),
        (
            failing(json!({"interval": "1s", "count": 2, "failureLimit": -1, "consecutiveSuccessLimit": 2})),
            "Failed",
            2,
            "consecutiveSuccessLimit",
        ),
        (
            undecided(json!({"interval": "1s", "count": 2, "inconclusiveLimit": 2, "consecutiveSuccessLimit": 1})),
            "Inconclusive",
            2,
            "consecutiveSuccessLimit",
        ),
        (erring(json!({"consecutiveErrorLimit": 1})), "Error", 2, "consecutiveErrors (2) > consecutiveErrorLimit (1)"),
    ];
    for (index, (fields, ..)) in cases.iter().enumerate() {
        app.start_run(&format!("case-{index}"), rate_metric(&app, "rate", fields.clone()));
    }
    for (index, (fields, phase, count, reason)) in cases.iter().enumerate() {
        let status = app.verdict(&format!("case-{index}"));
        assert_eq!((text(&status["phase"]), measurements(&status).len()), (*phase, *count), "{fields}: {status:#}");
        assert_mentions(&status["message"], &[reason]);
        assert_eq!(status["runSummary"], json!({"count": 1, phase.to_lowercase(): 1}), "{fields}");
        assert!(seconds(&status["completedAt"]) >= seconds(&status["startedAt"]));
    }

    let retried = app.verdict("case-9");
    let [first, second] = measurements(&retried) else { unreachable!() };
    assert!(seconds(&second["startedAt"]) - seconds(&first["finishedAt"]) >= 10);
    eventually("a failed run has its Events", || {
        let events = app.events("AnalysisRun");
        let own = events.iter().filter(|event| event["involvedObject"]["name"] == "case-2");
        let own: Vec<_> = own.map(|event| format!("{} {}", text(&event["type"]), text(&event["reason"]))).collect();
        (own == ["Warning MetricFailed", "Warning AnalysisRunFailed"]).then_some(()).ok_or(own.join(", "))
    });
}

#[test]
fn measurements_keep_their_schedule_and_only_the_latest_are_kept() {
    let app = with_traffic(App::new("schedule"));
    app.start_run(
        "spaced",
        rate_metric(&app, "rate", passing(json!({"initialDelay": "3s", "interval": "2s", "count": 3}))),
    );
    let many = |name| rate_metric(&app, name, passing(json!({"interval": "1s", "count": 12})));
    let retention = json!([{"metricName": "^sh", "limit": 2}]);
    let spec = json!({"metrics": [many("default"), many("short")], "measurementRetention": retention});
    app.add(object("AnalysisRun", "kept", spec));

    let status = app.verdict("spaced");
    assert!(seconds(&measurements(&status)[0]["startedAt"]) - seconds(&status["startedAt"]) >= 3);
    for pair in measurements(&status).windows(2) {
        assert!(seconds(&pair[1]["startedAt"]) - seconds(&pair[0]["finishedAt"]) >= 2, "{status:#}");
    }
    let status = app.verdict("kept");
    for (name, kept) in [("default", 10), ("short", 2)] {
        let result = result(&status, name);
        assert_eq!((result["measurements"].as_array().unwrap().len(), &result["successful"]), (kept, &json!(12)));
    }
}

#[test]
fn one_bad_metric_ends_the_run_unless_it_is_a_dry_run() {
    let app = with_traffic(App::new("dry-run"));
    let bad = rate_metric(&app, "bad", failing(json!({})));
    let endless = rate_metric(&app, "endless", passing(json!({"interval": "1h"})));
    app.add(object("AnalysisRun", "wet", json!({"metrics": [endless, bad]})));
    let good = rate_metric(&app, "good", passing(json!({"interval": "1s", "count": 2})));
    app.add(object("AnalysisRun", "dry", json!({"metrics": [good, bad], "dryRun": [{"metricName": "b.d"}]})));

    let wet = app.verdict("wet");
    assert_eq!(wet["message"], "Metric \"bad\" assessed Failed due to failed (1) > failureLimit (0)");
    let dry = app.verdict("dry");
    assert_eq!((text(&dry["phase"]), text(&result(&dry, "bad")["phase"])), ("Successful", "Failed"));
    assert_eq!(result(&dry, "bad")["dryRun"], true);
    assert_eq!(dry["runSummary"], json!({"count": 1, "successful": 1}));
    assert_eq!(dry["dryRunSummary"], json!({"count": 1, "failed": 1}));
}

#[test]
fn a_terminated_run_succeeds_only_if_it_has_measured() {
    let app = with_traffic(App::new("terminate"));
    app.start_run("measured", rate_metric(&app, "rate", passing(json!({"interval": "1h"}))));
    app.start_run("waiting", rate_metric(&app, "rate", passing(json!({"initialDelay": "1h"}))));
    app.wait_until("AnalysisRun", "measured", "has measured", |run| !measurements(&run["status"]).is_empty());
    for (run, phase) in [("measured", "Successful"), ("waiting", "Inconclusive")] {
        app.wait_until("AnalysisRun", run, "runs", |run| run["status"]["phase"] == "Running");
        app.patch("AnalysisRun", run, json!({"spec": {"terminate": true}}));
        assert_eq!(app.verdict(run)["phase"], phase);
    }
}

#[test]
fn a_finished_run_is_deleted_after_the_time_for_its_phase() {
    let app = with_traffic(App::new("ttl"));
    let (pass, fail) = (passing(json!({})), failing(json!({})));
    let runs = [
        ("kept-success", &pass, json!({"secondsAfterCompletion": 0, "secondsAfterSuccess": 3600})),
        ("kept-failure", &fail, json!({"secondsAfterSuccess": 0})),
        ("kept-running", &json!({"interval": "1h"}), json!({"secondsAfterCompletion": 0})),
        ("success", &pass, json!({"secondsAfterSuccess": 3})),
        ("failure", &fail, json!({"secondsAfterFailure": 1, "secondsAfterCompletion": 3600})),
        ("invalid", &json!({"interval": "soon"}), json!({"secondsAfterCompletion": 1})),
    ];
    for (name, fields, ttl) in &runs {
        let spec = json!({"metrics": [rate_metric(&app, "rate", (*fields).clone())], "ttlStrategy": ttl});
        app.add(object("AnalysisRun", name, spec));
    }
    for (name, ..) in runs.iter().rev() {
        app.wait_until("AnalysisRun", name, "has its fate", |run| run.is_null() != name.starts_with("kept"));
    }
}
