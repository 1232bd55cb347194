//! `serin why`, on Rollouts that a controller serves. Scalers, JobSets and Experiments are asked in their own tests.

use serde_json::{Value, json};

use crate::support::*;
use crate::traffic::setups;

/// Pastes a suggested command into a shell.
fn follow(why: &Value, choice: usize) {
    let command = text(&why["next"][choice]["command"]);
    let programs = format!(r#"serin() {{ {SERIN:?} "$@"; }}; kubectl() {{ {:?} "$@"; }}"#, LAB.kubectl().get_program());
    let mut shell = LAB.command("bash");
    shell.args(["-c", &format!("{programs}; {command}")]);
    shell.run().succeeds();
}

fn gate(app: &App, name: &str, metric: Value) -> Value {
    let base = json!({"name": name, "provider": {"prometheus": {"query": "vector(\n  {{args.rate}} )"}}});
    let args = json!([{"name": "rate", "value": "0.7"}, {"name": "floor", "value": "0.95"}]);
    app.add(object("AnalysisTemplate", name, json!({"args": args, "metrics": [merged(base, metric)]})));
    json!({"analysis": {"templates": [{"templateName": name}]}})
}

#[test]
fn each_wait_of_an_update_is_explained_and_its_command_ends_it() {
    let app = App::new("why");
    let slow = gate(&app, "slow", json!({"count": 2, "interval": "1h", "successCondition": "true"}));
    let doubtful = gate(&app, "doubtful", json!({"successCondition": "false", "failureCondition": "false"}));
    let strict = gate(&app, "strict", json!({"successCondition": "result[0] >= {{args.floor}}"}));
    let steps = json!([{"setWeight": 50}, {"pause": {}}, {"pause": {"duration": "1h"}}, slow, doubtful, strict]);
    app.deploy(2, json!({"steps": steps}));
    assert!(app.wait_for_why("web", "Nothing", &["revision 1 is promoted"])["since"].is_string());

    app.set_image("v2-unpullable");
    app.wait_for_why(
        "ro/web",
        "Pods",
        &["0 of 1 pods available", "new version: web-", "ImagePullBackOff", "Deadline", "1 of 6 (setWeight"],
    );
    app.set_image("v2");
    follow(&app.wait_for_why("rollout web", "Promotion", &["2 of 6 (pause), at weight 50", "web:v2"]), 0);
    let timed = app.wait_for_why("web", "PauseUntil", &[]);
    let [since, until] = ["since", "until"].map(|key| text(&timed[key]).parse::<jiff::Timestamp>().unwrap());
    assert_eq!(until.duration_since(since).as_secs(), 3600);
    follow(&timed, 0);

    app.wait_for_why("web", "Analysis", &["slow: 1 of 2 measured, every 1h", "vector( 0.7 )", "✔ [0.7]"]);
    assert!(app.serin("status web --watch=false").succeeds().starts_with("Progressing - waiting for AnalysisRun web-"));
    app.order("restart --in 1h");
    app.wait_for_status("is to restart", |status| status["message"] == "rollout is restarting");
    app.wait_for_why("web", "Analysis", &[]);
    app.edit(json!({"restartAt": null}));
    app.order("pause");
    follow(&app.wait_for_why("web", "Unpause", &[]), 0);
    follow(&app.wait_for_why("web", "Analysis", &["slow"]), 0);
    follow(&app.wait_for_why("web", "Promotion", &["inconclusive", "? [0.7]"]), 0);

    let aborted = app.wait_for_why("web", "Retry", &["result[0] >= {{args.floor}}", "floor=0.95", "✖ [0.7]"]);
    assert!(!aborted.to_string().contains("doubtful"), "{aborted}");
    let status = app.serin("status web --context lab");
    assert_mentions(
        &status.stderr,
        &["was aborted", "Query:", "vector( 0.7 )", "serin retry rollout web -n", " --context lab "],
    );
    follow(&aborted, 0);
    follow(&app.wait_for_why("web", "Promotion", &[]), 1);
    let by_hand = app.wait_for_why("web", "Retry", &["by a user's order"]);
    assert!(!by_hand.to_string().contains("strict"), "{by_hand}");
    follow(&by_hand, 1);
    app.wait_for_why("web", "Nothing", &[]);
    app.order("restart --in 1h");
    assert!(app.wait_for_why("web", "Pods", &["Restart"])["until"].is_string());

    app.edit(json!({"strategy": {"canary": {"steps": [{"setWeight": 120}]}}}));
    app.wait_for_why("web", "ValidSpec", &[r#""text":"spec.strategy.canary.steps[0].setWeight""#, "kubectl edit"]);
}

#[test]
fn a_gate_that_no_controller_has_set_up_is_not_told_as_begun() {
    let mut controller = Controller::dedicated("why-halted", "");
    let app = App::served_by(&controller, "why-halted");
    let slow = gate(&app, "slow", json!({"count": 2, "interval": "1h", "successCondition": "true"}));
    let trial = json!({"experiment": {"templates": [{"name": "new", "specRef": "canary"}]}});
    let steps = json!([{"setWeight": 50}, {"pause": {}}, {"pause": {"duration": "1h"}}, slow, trial]);
    app.deploy_and_pause(2, json!({"steps": steps}));
    controller.kill();
    for step in 1..=4 {
        let reached = json!({"currentStepIndex": step, "pauseConditions": null, "controllerPause": null});
        app.patch_status("Rollout", "web", reached);
        app.wait_for_why("web", "NextPass", &["serin shards"]);
    }
}

#[test]
fn what_is_not_healthy_is_not_said_to_wait_for_nothing() {
    let mut controller = Controller::dedicated("why-lagging", "");
    let app = App::served_by(&controller, "why-lagging");
    app.deploy(1, json!({}));
    controller.kill();
    let message = "waiting for pod metadata to be updated";
    app.patch_status("Rollout", "web", json!({"phase": "Progressing", "message": message}));
    app.wait_for_why("web", "NextPass", &[message]);
}

#[test]
fn routes_and_services_are_read_and_a_lack_of_rights_is_told() {
    let (app, setup) = (App::new("why-routed"), setups::gateway());
    setup.start_update(&app);
    let why = app.wait_for_why("web", "Promotion", &[]);
    assert!(!why.to_string().contains("Not read"), "{why}");

    let kinds = "rollouts.argoproj.io,replicasets,pods,analysisruns.argoproj.io";
    app.kubectl(&format!("create role narrow --verb=get,list --resource={kinds}")).succeeds();
    app.kubectl("create rolebinding narrow --role=narrow --user=narrow").succeeds();
    eventually("the role applies", || app.serin("list ro --as narrow").ok());
    app.wait_for_why("web --as narrow", "Promotion", &["Not read", "HTTPRoute"]);
}

#[test]
fn a_wait_for_data_has_its_deadline_and_an_unreadable_experiment_is_named() {
    let app = App::new("why-unreadable");
    let empty = gate(&app, "empty", json!({"provider": {"prometheus": {"query": "vector(0) > 1"}}}));
    let trial = json!({"experiment": {"templates": [{"name": "new", "specRef": "canary"}]}});
    app.deploy(1, json!({"steps": [empty, trial]}));
    app.set_image("v2");
    follow(&app.wait_for_why("web", "Analysis", &["is Inconclusive if none has come by 2"]), 0);

    let kinds = "rollouts.argoproj.io,replicasets,pods,analysisruns.argoproj.io";
    app.kubectl(&format!("create role narrow --verb=get,list --resource={kinds}")).succeeds();
    app.kubectl("create rolebinding narrow --role=narrow --user=narrow").succeeds();
    eventually("the role applies", || app.serin("list ro --as narrow").ok());
    app.wait_for_why("web --as narrow", "Experiment", &["Not read", "Experiment web-"]);
}

#[test]
fn a_drain_period_is_explained_before_and_after_the_promotion() {
    for order in [None, Some("promote web --full")] {
        let (app, setup) = (App::new("why-draining"), setups::gateway());
        setup.start_update(&app);
        app.patch("Rollout", "web", json!({"metadata": {"annotations": {"serin.dev/drain-seconds": "65535"}}}));
        match order {
            Some(order) => drop(app.serin(order).succeeds()),
            None => app.set_image("v3"),
        }
        assert!(app.wait_for_why("web", "DrainUntil", &["proxies"])["until"].is_string());
    }
}

#[test]
fn a_preview_a_refusal_and_an_absent_controller_are_explained() {
    let app = App::new("why-preview");
    app.add_services(&["active", "preview"]);
    app.add(blue_green(1, json!({"autoPromotionEnabled": false})));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    app.wait_for_why("web", "Promotion", &["The preview is ready"]);

    let app = App::new("why-quota");
    app.deploy(1, pausing_at(&[50]));
    let spec = app.replica_sets()[0]["spec"].clone();
    let sample = object("ReplicaSet", "sample", spec);
    exhaust_quota(&app, "replicasets.apps", sample);
    app.set_image("v2");
    app.wait_for_why("web", "Permission", &["exceeded quota"]);

    let app = App::new("why-returning");
    app.deploy_and_pause(1, pausing_at(&[100]));
    let pod = json!({"containers": [{"name": "web", "image": "web:v1"}]});
    exhaust_quota(&app, "pods", object("Pod", "sample", pod));
    app.order("abort");
    app.wait_for_why("web", "Retry", &["takes over as its pods allow", "Cannot create", "exceeded quota"]);

    let ns = mid_update("why-unserved");
    ns.serin("promote web").succeeds();
    ns.wait_for_why("web --context lab", "NextPass", &["serin shards --context lab", r#""label":"Instance""#]);
    ns.serin("why gone").fails_with("\"gone\" not found");
    ns.serin("why pod/web").fails_with("write rollout, scaledobject");
}
