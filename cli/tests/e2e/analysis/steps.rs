//! Steps that Prometheus decides.

use serde_json::{Value, json};

use crate::support::*;

fn gated_by(template: &str) -> Value {
    json!({"steps": [{"setWeight": 25}, {"analysis": analysis(template)}]})
}

fn last_value(verdict: &Value) -> f64 {
    let last = verdict["metricResults"][0]["measurements"].as_array().unwrap().last().unwrap();
    text(&last["value"]).trim_matches(['[', ']']).parse().unwrap()
}

#[test]
fn a_good_version_is_promoted_and_a_bad_one_aborted_until_it_mends() {
    let app = App::new("step-analysis");
    app.add_templates();
    app.deploy(4, gated_by("success-rate"));
    assert!(app.runs().is_empty());

    app.set_image("v2");
    app.order("status");
    assert_eq!(app.sizes(), "v2=4");
    let hash = app.hash_of("v2");
    let run = app.get("AnalysisRun", &format!("web-{hash}-2-1"));
    let labels = json!({"app": "web", HASH_LABEL: hash, "rollout-type": "Step", "step-index": "1"});
    assert_eq!(run["metadata"]["labels"], labels);
    assert_eq!((text(&run["status"]["phase"]), last_value(&run["status"])), ("Successful", 1.0));

    app.set_image("v3-errors30");
    let cause = "Metric \"success-rate\" assessed Failed due to failed (1) > \
        failureLimit (0)";
    assert_mentions(&app.wait_for_abort()["message"], &["Rollout aborted update to revision 3", cause]);
    app.wait_for_sizes("v2=4");
    let name = format!("web-{}-3-1", app.hash_of("v3-errors30"));
    assert!((last_value(&app.verdict(&name)) - 0.7).abs() < 0.3);

    LAB.set_error_rate(&app.name, "v3-errors30", 0.0);
    // The errors stay in the query's window for a while.
    let patient = json!({"count": 100, "consecutiveSuccessLimit": 1, "failureLimit": 99});
    app.add(template("success-rate", merged(success_rate_metric(), patient)));
    app.order("retry rollout");
    app.wait_for_phase("Healthy");
    assert_eq!(app.verdict(&format!("{name}.1"))["phase"], "Successful");
    assert_eq!((app.sizes().as_str(), app.runs().len()), ("v3-errors30=4", 3));
    for reason in ["AnalysisRunSuccessful", "AnalysisRunFailed"] {
        app.wait_for_event("Rollout", reason);
    }
}

#[test]
fn a_query_that_prometheus_refuses_aborts_the_update() {
    let app = App::new("step-error");
    let provider = json!({"prometheus": {"query": "sum(rate("}});
    app.add(template("broken", json!({"name": "typo", "consecutiveErrorLimit": 0, "provider": provider})));
    app.deploy(4, gated_by("broken"));
    app.set_image("v2");
    assert_mentions(&app.wait_for_abort()["message"], &["Metric \"typo\" assessed Error", "parse error"]);
    app.wait_for_sizes("v1=4");
}

#[test]
fn an_inconclusive_run_pauses_until_the_user_decides() {
    let app = App::new("step-inconclusive");
    let undecided = json!({"count": 3, "inconclusiveLimit": 2});
    app.add(template("undecided", merged(success_rate_metric(), undecided)));
    app.deploy(4, gated_by("undecided"));
    app.set_image("v2-errors10");
    assert_eq!(app.wait_for_pause_at(1)["message"], "InconclusiveAnalysisRun");
    app.scale(8);
    app.wait_for_sizes("v1=6 v2-errors10=2");
    assert_eq!((&app.after_more_passes()["currentStepIndex"], app.runs().len()), (&json!(1), 1));

    // Resuming, as opposed to promoting, measures again.
    app.patch_status("Rollout", "web", json!({"pauseConditions": null}));
    assert_eq!(app.verdict(&format!("web-{}-2-1.1", app.hash_of("v2-errors10")))["phase"], "Inconclusive");
    app.wait_for_pause_at(1);

    app.order("promote");
    app.wait_for_phase("Healthy");
    assert_eq!((app.sizes().as_str(), app.runs().len()), ("v2-errors10=8", 2));
}

#[test]
fn a_run_that_is_terminated_or_deleted_before_it_measures_opens_no_gate() {
    let app = App::new("step-terminated");
    app.add(template("late", merged(success_rate_metric(), json!({"initialDelay": "1h", "count": 100}))));
    app.deploy(4, gated_by("late"));
    app.set_image("v2");
    let current = |status: &Value| status["canary"]["currentStepAnalysisRunStatus"].clone();
    let status = app.wait_for_status("has a run", |status| current(status).is_object());
    let name = text(&current(&status)["name"]).to_owned();

    let uid = app.get("AnalysisRun", &name)["metadata"]["uid"].take();
    app.delete("AnalysisRun", &name);
    app.wait_until("AnalysisRun", &name, "is made again", |run| run.is_object() && run["metadata"]["uid"] != uid);

    app.patch("AnalysisRun", &name, json!({"spec": {"terminate": true}}));
    assert_eq!(app.wait_for_pause_at(1)["message"], "InconclusiveAnalysisRun");
    assert_eq!(app.sizes(), "v1=3 v2=1");
}
