//! A first deploy, weights, surge and pauses, and how status and Events report them.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

/// Each condition as `Type=Status/Reason`, sorted.
fn conditions(status: &Value) -> Vec<String> {
    let describe = |it: &Value| format!("{}={}/{}", text(&it["type"]), text(&it["status"]), text(&it["reason"]));
    let mut all: Vec<_> = status["conditions"].as_array().unwrap().iter().map(describe).collect();
    all.sort();
    all
}

#[test]
fn a_first_deploy_skips_the_steps_and_names_things_as_argo_does() {
    let app = App::new("first-deploy");
    let mut manifest = rollout("web", 3, pausing_at(&[20]));
    manifest["metadata"]["annotations"] = json!({"team": "shop"});
    manifest["spec"]["template"]["spec"]["containers"][0]["image"] = json!("nginx:1.27");
    let uid = app.add(manifest)["metadata"]["uid"].take();

    let status =
        app.wait_for_status("has the Healthy condition", |status| condition(status, "Healthy")["status"] == "True");
    let expected = json!({
        "phase": "Healthy", "message": null, "observedGeneration": "1", "selector": "app=web",
        "currentPodHash": "547f8866c6", "stableRS": "547f8866c6", "currentStepHash": "54649b9f5c", "currentStepIndex": 2,
        "replicas": 3, "updatedReplicas": 3, "readyReplicas": 3, "availableReplicas": 3, "HPAReplicas": 3,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&status[field], value, "{field}");
    }
    let healthy = [
        "Available=True/AvailableReason",
        "Completed=True/RolloutCompleted",
        "Healthy=True/RolloutHealthy",
        "Progressing=True/NewReplicaSetAvailable",
    ];
    assert_eq!(conditions(&status), healthy);

    let set = app.get("ReplicaSet", "web-547f8866c6");
    let labels = json!({"app": "web", HASH_LABEL: "547f8866c6"});
    assert_eq!((&set["metadata"]["labels"], &set["spec"]["selector"]["matchLabels"]), (&labels, &labels));
    let annotations = json!({REVISION: "1", "rollout.argoproj.io/desired-replicas": "3", "team": "shop"});
    assert_eq!(set["metadata"]["annotations"], annotations);
    let owner = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web", "uid": uid,
        "controller": true, "blockOwnerDeletion": true});
    assert_eq!(set["metadata"]["ownerReferences"], json!([owner]));
    assert_eq!(app.get("Rollout", "web")["metadata"]["annotations"][REVISION], "1");

    app.delete("Rollout", "web");
    app.wait_until("ReplicaSet", "web-547f8866c6", "goes with its Rollout", Value::is_null);
}

#[test]
fn weights_become_pod_counts_within_the_default_surge() {
    let app = App::new("weights");
    let recording = Recording::start(&app);
    let status = app.deploy_and_pause(10, pausing_at(&[1, 20, 25, 99]));
    assert_eq!((&status["message"], &status["controllerPause"]), (&json!("CanaryPauseStep"), &json!(true)));
    let paused = [
        "Available=True/AvailableReason",
        "Completed=False/RolloutCompleted",
        "Healthy=False/RolloutHealthy",
        "Paused=True/RolloutPaused",
        "Progressing=Unknown/RolloutPaused",
    ];
    app.wait_for_status("has the conditions of a pause", |status| conditions(status) == paused);

    for (step, sizes) in [(1, "v1=10 v2=1"), (3, "v1=8 v2=2"), (5, "v1=8 v2=3"), (7, "v1=1 v2=10")] {
        app.wait_for_pause_at(step);
        assert_eq!(app.sizes(), sizes);
        app.order("promote");
    }
    let status = app.wait_for_phase("Healthy");
    assert_eq!((app.sizes().as_str(), text(&status["stableRS"])), ("v2=10", app.hash_of("v2").as_str()));
    assert_eq!((&status["controllerPause"], &status["pauseConditions"]), (&Value::Null, &Value::Null));
    recording.assert_pods_stay_within(8, 13);

    let indexes =
        recording.versions_of("Rollout").into_iter().filter_map(|it| it["status"]["currentStepIndex"].as_u64());
    let mut indexes: Vec<_> = indexes.skip_while(|index| *index != 0).collect();
    indexes.dedup();
    assert!(indexes.ends_with(&[0, 1, 2, 3, 4, 5, 6, 7, 8]), "every step is published: {indexes:?}");
}

#[test]
fn surge_and_unavailability_hold_between_any_two_writes() {
    for (surge, unavailable, least, most) in [(json!(1), json!(0), 5, 6), (json!(0), json!("40%"), 3, 5)] {
        let app = App::new("surge");
        let recording = Recording::start(&app);
        app.deploy(5, merged(pausing_at(&[20, 80]), json!({"maxSurge": surge, "maxUnavailable": unavailable})));
        app.set_image("v2-slow0.3");
        app.wait_for_pause_at(1);
        assert_eq!(app.sizes(), "v1=4 v2-slow0.3=1");
        app.order("promote");
        app.wait_for_pause_at(3);
        app.order("abort");
        app.wait_for_sizes("v1=5");
        app.order("promote --full");
        app.wait_for_phase("Healthy");
        assert_eq!(app.sizes(), "v2-slow0.3=5");
        recording.assert_pods_stay_within(least, most);
    }
}

#[test]
fn with_no_steps_an_update_is_a_rolling_one() {
    let app = App::new("no-steps");
    let recording = Recording::start(&app);
    app.deploy(10, json!({}));
    app.set_image("v2-slow0.5");
    let status = app.wait_for_phase("Healthy");
    assert_eq!((app.sizes().as_str(), &status["currentStepIndex"]), ("v2-slow0.5=10", &Value::Null));
    recording.assert_pods_stay_within(8, 13);
}

#[test]
fn a_timed_pause_lasts_its_time_and_a_manual_pause_holds_the_steps() {
    let app = App::new("pauses");
    app.deploy(2, json!({"steps": [{"setWeight": 50}, {"pause": {"duration": 3}}, {"pause": {"duration": "1h"}}]}));
    app.order("pause");
    app.set_image("v2");
    let status = app.after_more_passes();
    assert_eq!((text(&status["phase"]), text(&status["message"])), ("Paused", "manually paused"));
    assert_eq!((&status["currentStepIndex"], app.sizes().as_str()), (&json!(0), "v1=2"));

    let start = Instant::now();
    app.edit(json!({"paused": false}));
    app.wait_for_pause_at(2);
    // `startTime` holds whole seconds.
    assert!(start.elapsed() > Duration::from_secs(2));
    assert_eq!(app.sizes(), "v1=1 v2=1");

    app.order("promote");
    app.wait_for_phase("Healthy");
    assert_eq!(app.sizes(), "v2=2");
}

#[test]
fn events_come_in_argos_order() {
    let app = App::new("events");
    app.deploy_and_pause(1, json!({"steps": [{"setWeight": 50}, {"pause": {"duration": "15s"}}]}));
    app.patch_status("Rollout", "web", json!({"abort": true}));
    app.wait_for_abort();
    app.wait_for_status("has no canary pod", |status| status["updatedReplicas"].is_null());
    app.order("retry rollout");
    app.wait_for_phase("Healthy");

    let deploy = "RolloutAddedToInformer RolloutUpdated NewReplicaSetCreated RolloutNotCompleted ScalingReplicaSet \
        RolloutCompleted";
    let update = "RolloutUpdated NewReplicaSetCreated RolloutNotCompleted ScalingReplicaSet RolloutStepCompleted \
        RolloutPaused";
    let abort = "ScalingReplicaSet RolloutAborted";
    let retry = "ScalingReplicaSet RolloutStepCompleted RolloutPaused";
    let expiry = "RolloutStepCompleted RolloutResumed ScalingReplicaSet RolloutCompleted";
    let expected = [deploy, update, abort, retry, expiry].join(" ");
    wait_until_equal("the Events are", || app.event_reasons().join(" "), expected);

    let (events, hash) = (app.events("Rollout"), app.hash_of("v2"));
    let lines: Vec<_> = events.iter().map(|it| format!("{} {}", text(&it["type"]), text(&it["message"]))).collect();
    for line in [
        format!("Normal Created ReplicaSet web-{hash} (revision 2)"),
        format!("Normal Scaled up ReplicaSet web-{hash} (revision 2) from 0 to 1"),
        "Normal Rollout step 1/2 completed (setWeight: 50)".into(),
        "Normal Rollout is paused (CanaryPauseStep)".into(),
        "Warning Rollout aborted update to revision 2".into(),
        "Normal Rollout step 2/2 completed (pause: 15s)".into(),
        format!("Normal Rollout completed update to revision 2 ({hash}): Completed all 2 canary steps"),
    ] {
        assert!(lines.contains(&line), "{line:?} is not among {lines:#?}");
    }
    assert!(events.iter().all(|event| event["source"]["component"] == "rollouts-controller"));
}
