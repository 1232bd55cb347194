//! An update that another controller began, under hashes that Serin would not compute.

use serde_json::json;

use crate::support::*;

#[test]
fn replica_sets_are_recognised_by_their_templates() {
    let mut controller = Controller::dedicated("takeover", "");
    controller.kill();
    let app = App::served_by(&controller, "takeover");
    let template = |image| json!({"spec": {"containers": [{"name": "web", "image": image}]}});
    let manifest = merged(rollout("web", 5, pausing_at(&[20])), json!({"spec": {"template": template("web:v2")}}));
    let uid =
        app.add(merged(manifest, json!({"metadata": {"annotations": {REVISION: "2"}}})))["metadata"]["uid"].take();
    for (hash, revision, image, replicas) in [("older", "1", "web:v1", 4), ("newer", "2", "web:v2", 1)] {
        let (name, labels) = (format!("web-{hash}"), json!({"app": "web", HASH_LABEL: hash}));
        let owner = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web", "uid": uid,
            "controller": true});
        let annotations = json!({REVISION: revision, "rollout.argoproj.io/desired-replicas": "5"});
        let template = merged(template(image), json!({"metadata": {"labels": labels}}));
        app.apply_json(&json!({
            "apiVersion": "apps/v1", "kind": "ReplicaSet",
            "metadata": {"name": name, "labels": labels, "annotations": annotations, "ownerReferences": [owner]},
            "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
        }));
    }
    let pause = json!([{"reason": "CanaryPauseStep", "startTime": "2020-01-02T03:04:05Z"}]);
    let status = json!({"stableRS": "older", "currentPodHash": "newer", "currentStepHash": "54649b9f5c",
        "currentStepIndex": 1, "controllerPause": true, "pauseConditions": pause});
    app.patch_status("Rollout", "web", status);

    controller.restart();
    let status = app.after_more_passes();
    assert_eq!((&status["pauseConditions"], &status["currentStepIndex"]), (&pause, &json!(1)));
    assert!(controller.audit().iter().all(|entry| entry.resource != "replicasets" || is_read(entry)));

    app.order("promote");
    assert_eq!(app.wait_for_phase("Healthy")["stableRS"], "newer");
    assert_eq!((app.sizes().as_str(), app.replica_sets().len()), ("v2=5", 2));
}
