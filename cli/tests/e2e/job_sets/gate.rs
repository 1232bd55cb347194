//! The `serin/jobset` provider.

use serde_json::{Value, json};

use super::{RUNNING, app, controller, entry, example};
use crate::support::*;

pub const SETTINGS: &str = "/spec/metrics/0/provider/plugin/serin~1jobset";

fn start(app: &App, spec: Value, more: Value) {
    let metric =
        json!({"name": "load", "consecutiveErrorLimit": 0, "provider": {"plugin": {"serin/jobset": {"spec": spec}}}});
    app.add(object("AnalysisRun", "run", json!({"metrics": [merged(metric, more)]})));
}

fn one_job(tag: &str) -> Value {
    json!({"replicatedJobs": [entry("main", 1, tag)]})
}

/// The name of the one that has not ended.
pub fn running_set(app: &App) -> String {
    let set = wait_for_some("a JobSet runs", || {
        app.list("JobSet").into_iter().find(|set| set["status"]["terminalState"].is_null())
    });
    text(&set["metadata"]["name"]).into()
}

#[test]
fn the_example_is_promoted_in_spite_of_a_flaky_worker_and_aborted_by_its_driver() {
    let app = app("gate");
    let mut documents = example("gate.yaml");
    let driver = format!("{SETTINGS}/spec/replicatedJobs/0/template/spec/template/spec/containers/0/image");
    *documents[0].pointer_mut(&driver).unwrap() = format!("load-driver:{RUNNING}").into();
    documents.into_iter().for_each(|document| drop(app.add(document)));
    app.wait_for_phase("Healthy");

    app.set_image("v2");
    let set = running_set(&app);
    for attempts in ["0.0 0.0 0.1 0.0", "0.0 0.0 0.2 0.0"] {
        app.end_pod(&format!("{set}-workers-1"), "Failed");
        app.wait_for_attempts(attempts);
    }
    let env = app.running_pod(&format!("{set}-workers-0"))["spec"]["containers"][0]["env"].take();
    assert_eq!(env[0]["value"], "http://web-canary");
    assert!(app.get("JobSet", &set)["spec"]["ttlSecondsAfterFinished"].is_null());
    app.end_pod(&format!("{set}-driver-0"), "Succeeded");
    app.wait_for_sizes("v2=2");
    app.wait_until("JobSet", &set, "has its TTL", |set| set["spec"]["ttlSecondsAfterFinished"] == 3600);

    app.set_image("v3");
    app.end_pod(&format!("{}-driver-0", running_set(&app)), "Failed");
    assert_mentions(&app.wait_for_abort()["message"], &["load-test", "assessed Failed"]);
    let messages =
        app.runs().into_iter().map(|mut run| run["status"]["metricResults"][0]["measurements"][0]["message"].take());
    assert_mentions(&messages.collect::<Value>().to_string(), &["fails the JobSet (first failed job: gate-"]);
}

#[test]
fn each_measurement_is_a_job_set_whose_result_outlives_a_ttl_of_zero() {
    let app = app("gate-ttl");
    start(&app, merged(one_job("v1"), json!({"ttlSecondsAfterFinished": 0})), json!({"count": 2, "interval": "1s"}));
    let status = app.verdict("run");
    assert_eq!((&status["phase"], &status["metricResults"][0]["successful"]), (&json!("Successful"), &json!(2)));
    wait_until("both are deleted", || app.list("JobSet"), Vec::is_empty);
}

#[test]
fn one_that_is_invalid_vanishes_or_has_no_controller_is_an_error() {
    let rejected = merged(entry("main", 1, "v1"), json!({"template": {"spec": {"podReplacementPolicy": "Never"}}}));
    let cases = [
        (
            app("gate-typo"),
            merged(one_job("v1"), json!({"failurePolicy": {"maxRestart": 1}})),
            "failurePolicy.maxRestart",
        ),
        (app("gate-rejected"), json!({"replicatedJobs": [rejected]}), "spec.podReplacementPolicy"),
        (App::new("gate-off"), one_job("v1"), "add jobset to --controllers"),
        (app("gate-deleted"), one_job(RUNNING), "was deleted before it ended"),
    ];
    cases.iter().for_each(|(app, spec, _)| start(app, spec.clone(), json!({})));
    let vanishing = &cases[3].0;
    vanishing.wait_until("AnalysisRun", "run", "is under way", |run| run["status"]["phase"] == "Running");
    vanishing.delete("JobSet", &running_set(vanishing));
    for (app, _, mention) in &cases {
        let status = app.verdict("run");
        assert_eq!(status["phase"], "Error", "{status}");
        assert_mentions(&status["message"], &[mention]);
    }
}

#[test]
fn terminating_the_run_deletes_it_even_as_the_run_moves_to_another_instance() {
    let (app, _other) = (app("gate-moved"), controller("jobset-other", "analysis,jobset"));
    start(&app, one_job(RUNNING), json!({}));
    app.wait_until("AnalysisRun", "run", "is under way", |run| run["status"]["phase"] == "Running");
    let set = running_set(&app);
    let moved = json!({"metadata": {"labels": {INSTANCE_LABEL: "jobset-other"}}, "spec": {"terminate": true}});
    app.patch("AnalysisRun", "run", moved);
    assert_eq!(app.verdict("run")["metricResults"][0]["measurements"][0]["phase"], "Inconclusive");
    app.wait_until("JobSet", &set, "is deleted", Value::is_null);
    app.wait_for_jobs(&[]);
}

#[test]
fn without_the_controller_no_release_begins() {
    let app = App::new("gate-absent");
    example("gate.yaml").into_iter().for_each(|document| drop(app.add(document)));
    app.wait_for_invalid_spec(&["add jobset to --controllers"]);
}
