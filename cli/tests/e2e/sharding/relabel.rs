//! Moving a Rollout to another instance in the middle of its analysis.

use serde_json::{Value, json};

use crate::support::*;

/// Has one finished run, and is paused under a background run, which is returned.
fn updating(controller: &Controller) -> (App, String) {
    let app = App::served_by(controller, "relabel");
    app.add_templates();
    let steps = json!([{"setWeight": 50}, {"analysis": analysis("success-rate")}, {"pause": {}}]);
    app.deploy(2, json!({"steps": steps, "analysis": analysis("success-watch")}));
    app.set_image("v2");
    let status = app.wait_for_pause_at(2);
    let run = text(&status["canary"]["currentBackgroundAnalysisRunStatus"]["name"]).to_owned();
    (app, run)
}

fn move_to(app: &App, id: &str) {
    for template in ["success-rate", "success-watch"] {
        app.patch("AnalysisTemplate", template, instance_label(id));
    }
    app.patch("Rollout", "web", instance_label(id));
}

#[track_caller]
fn wait_for_labels(app: &App, expected: [&str; 2]) {
    let id = |run: &Value| run["metadata"]["labels"][INSTANCE_LABEL].clone();
    wait_until_equal("the runs belong to", || app.runs().iter().map(id).collect::<Vec<_>>(), expected);
}

/// The run that was under way is the one that decides.
#[track_caller]
fn assert_still_guarded_by(app: &App, run: &str) {
    LAB.set_error_rate(&app.name, "v2", 1.0);
    app.wait_for_abort();
    assert_eq!((&app.verdict(run)["phase"], app.runs().len()), (&json!("Failed"), 2));
}

#[test]
fn every_run_follows_its_rollout_there_and_back() {
    let (east, _west) = (Controller::dedicated("east", ""), Controller::dedicated("west", ""));
    let (app, run) = updating(&east);
    for id in ["west", "east", "west"] {
        move_to(&app, id);
        wait_for_labels(&app, [id, id]);
        app.wait_for_pause_at(2);
    }
    assert_eq!(app.after_more_passes()["currentStepIndex"], 2);
    assert_still_guarded_by(&app, &run);
}

#[test]
fn the_running_analysis_follows_even_when_both_instances_were_down() {
    // With shards, a replica lists its objects before it may write them.
    let dying = Instance::new("dying", "--set shards=2");
    let mut old = dying.start(Some(2), "");
    let (app, run) = updating(&old);
    old.kill();
    move_to(&app, "heir");
    let _heir = Controller::dedicated("heir", "");
    wait_for_labels(&app, ["heir", "dying"]);
    assert_still_guarded_by(&app, &run);
    let _restarted = dying.start(Some(2), "");
    wait_for_labels(&app, ["heir", "heir"]);
}

#[test]
fn a_run_that_is_relabelled_ahead_of_its_rollout_is_taken_back_and_not_replaced() {
    let controller = Controller::dedicated("ahead", "");
    let (app, run) = updating(&controller);
    app.patch("AnalysisRun", &run, instance_label("behind"));
    wait_for_labels(&app, ["ahead", "ahead"]);
    assert_still_guarded_by(&app, &run);
}

#[test]
fn a_run_that_only_shares_the_name_of_its_owner_stays() {
    let controller = Controller::dedicated("namesake", "");
    let app = App::served_by(&controller, "relabel");
    let elsewhere = app.apply_json(&merged(rollout("web", 1, json!({})), instance_label("elsewhere")));
    let owner = |uid: &Value| json!([{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web", "uid": uid, "controller": true}]);
    let metric = json!({"name": "up", "provider": {"prometheus": {"query": "1"}}});
    // The second owner keeps the garbage collector from the first run.
    let keeper = app.apply_json(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "keeper"}}));
    let kept = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "keeper", "uid": keeper["metadata"]["uid"]});
    for (name, uid) in
        [("a-stranger", &json!("00000000-0000-0000-0000-000000000000")), ("its-own", &elsewhere["metadata"]["uid"])]
    {
        let mut run = object("AnalysisRun", name, json!({"metrics": [metric]}));
        run["metadata"]["ownerReferences"] = json!([owner(uid)[0], kept]);
        app.add(run);
    }
    wait_for_labels(&app, ["namesake", "elsewhere"]);
}
