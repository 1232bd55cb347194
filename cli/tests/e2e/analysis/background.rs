//! Analysis that runs beside the steps.

use serde_json::{Value, json};

use crate::support::*;

/// Returns the name of the current background run once one of its measurements has passed.
#[track_caller]
fn wait_for_a_success(app: &App) -> String {
    let current = |status: &Value| text(&status["canary"]["currentBackgroundAnalysisRunStatus"]["name"]).to_owned();
    let name = current(&app.wait_for_status("has a background run", |status| !current(status).is_empty()));
    app.wait_until("AnalysisRun", &name, "passes", |run| run["status"]["metricResults"][0]["successful"].is_number());
    name
}

#[test]
fn it_runs_from_its_starting_step_until_promotion() {
    let app = App::new("background");
    app.add_templates();
    let background = merged(analysis("success-watch"), json!({"startingStep": 2}));
    app.deploy_and_pause(4, merged(pausing_at(&[25, 50]), json!({"analysis": background})));
    app.after_more_passes();
    assert!(app.runs().is_empty());

    app.order("promote");
    app.wait_for_pause_at(3);
    let name = wait_for_a_success(&app);
    assert_eq!(name, format!("web-{}-2", app.hash_of("v2")));
    assert_eq!(app.get("AnalysisRun", &name)["metadata"]["labels"]["rollout-type"], "Background");

    app.order("promote");
    app.wait_for_phase("Healthy");
    let verdict = app.verdict(&name);
    assert_eq!((text(&verdict["phase"]), text(&verdict["message"])), ("Successful", "Run Terminated"));
    assert_eq!(app.runs().len(), 1);
}

#[test]
fn a_new_revision_gets_a_new_run_and_errors_during_a_pause_abort() {
    let app = App::new("background-fails");
    app.add_templates();
    app.deploy_and_pause(4, merged(pausing_at(&[25]), json!({"analysis": analysis("success-watch")})));
    let superseded = wait_for_a_success(&app);
    app.set_image("v3");
    app.wait_for_pause_at(1);
    app.verdict(&superseded);
    let name = wait_for_a_success(&app);
    assert_ne!(name, superseded);

    LAB.set_error_rate(&app.name, "v3", 1.0);
    assert_mentions(&app.wait_for_abort()["message"], &["Background analysis phase error/failed", "success-rate"]);
    assert_eq!(app.verdict(&name)["phase"], "Failed");
    app.wait_for_sizes("v1=4");
}

#[test]
fn an_inconclusive_run_pauses_and_an_error_aborts() {
    let app = App::new("background-inconclusive");
    app.add(template("watch", merged(success_rate_metric(), json!({"inconclusiveLimit": 1}))));
    app.deploy(4, json!({"analysis": analysis("watch"), "steps": [{"setWeight": 25}, {"pause": {"duration": "1h"}}]}));
    app.set_image("v2-errors10");
    app.wait_for_status("is paused by the run", |status| {
        status["phase"] == "Paused" && status["pauseConditions"].to_string().contains("InconclusiveAnalysisRun")
    });
    assert_eq!(app.runs().len(), 1);

    let broken = json!({"consecutiveErrorLimit": 0, "provider": {"prometheus": {"query": "sum("}}});
    app.add(template("watch", merged(success_rate_metric(), broken)));
    app.set_image("v3");
    assert_mentions(&app.wait_for_abort()["message"], &["Background analysis phase error/failed", "assessed Error"]);
    app.wait_for_sizes("v1=4");
}

#[test]
fn the_last_step_waits_for_a_first_result_and_pauses_if_none_comes() {
    let controller = Controller::dedicated("background-wait", "--no-data-patience 15s");
    let app = App::served_by(&controller, "background-wait");
    let late = json!({"name": "late", "initialDelay": "1h", "provider": {"prometheus": {"query": "vector(1)"}}});
    app.add(template("watch", late));
    app.deploy(4, json!({"analysis": analysis("watch"), "steps": [{"setWeight": 25}]}));
    app.set_image("v2");
    let why = app.wait_for_why("web", "Analysis", &["background analysis", "metric late"]);
    assert!(why["until"].is_string(), "{why:#}");
    app.wait_for_why("web", "Promotion", &["no successful measurement of metric late within 15s"]);
    assert_eq!(app.sizes(), "v1=3 v2=1");

    app.order("promote");
    app.wait_for_phase("Healthy");
}

#[test]
fn a_comparison_that_has_not_finished_when_the_steps_end_still_aborts() {
    let app = App::new("background-compare");
    let checks =
        [json!({"name": "errors", "requests": "http_requests_total", "errors": r#"http_requests_total{code=~"5.."}"#})];
    let [canary, stable] =
        ["v2-errors30", "v1-errors1"].map(|tag| format!(r#"namespace="{}",version="{tag}""#, app.name));
    let settings = json!({"canary": canary, "stable": stable, "checks": checks, "step": "2s", "delay": "2s"});
    app.add(template("compare", json!({"name": "compare", "provider": {"plugin": {"serin/compare": settings}}})));
    let steps = json!([{"setWeight": 50}, {"setWeight": 100}]);
    app.add(with_image(rollout("web", 4, json!({"analysis": analysis("compare"), "steps": steps})), "v1-errors1"));
    app.wait_for_phase("Healthy");
    app.set_image("v2-errors30");
    assert_mentions(&app.wait_for_abort()["message"], &["Background analysis", "compare"]);
}

#[test]
fn job_and_dry_run_metrics_are_not_waited_for() {
    let app = App::new("background-exempt");
    let dry = json!({"name": "dry", "initialDelay": "1h", "provider": {"prometheus": {"query": "vector(1)"}}});
    let spec = json!({"metrics": [job_metric("slow600"), dry], "dryRun": [{"metricName": "dry"}]});
    app.add(object("AnalysisTemplate", "exempt", spec));
    app.deploy(2, json!({"analysis": {"templates": [{"templateName": "exempt"}]}, "steps": [{"setWeight": 50}]}));
    app.set_image("v2");
    app.wait_for_phase("Healthy");
    assert_eq!((app.sizes(), app.runs().len()), ("v2=2".into(), 1));
}

#[test]
fn a_starting_step_past_the_last_step_still_gates_the_promotion() {
    let app = App::new("background-late-start");
    app.add_templates();
    let background = merged(analysis("success-watch"), json!({"startingStep": 9}));
    app.deploy(2, json!({"analysis": background, "steps": [{"setWeight": 50}]}));
    app.set_image("v2-errors100");
    assert_mentions(&app.wait_for_abort()["message"], &["Background analysis"]);
}
