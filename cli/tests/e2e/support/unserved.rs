//! A Rollout that no controller serves: the tests write its status and children.

use serde_json::{Value, json};
use serin_crds::names;

use super::*;

pub fn pod_template(image: &str) -> Value {
    json!({
        "metadata": {"labels": {"app": "web"}},
        "spec": {
            "initContainers": [{"name": "init", "image": "init:1"}],
            "containers": [{"name": "web", "image": image}],
        },
    })
}

pub fn unserved_rollout(name: &str) -> Value {
    json!({
        "apiVersion": names::API_VERSION,
        "kind": "Rollout",
        "metadata": {"name": name, "labels": {names::LABEL_INSTANCE_ID: "none"}},
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": {"app": "web"}},
            "template": pod_template("web:3"),
            "strategy": {"canary": {"steps": [{"setWeight": 50}, {"pause": {}}, {"setWeight": 80}]}},
        },
    })
}

/// A namespace with the Rollout `web`, paused at step 1 of an update from hash `h2` to `h3`.
pub fn mid_update(prefix: &str) -> Namespace {
    let ns = Namespace::new(prefix);
    ns.apply_json(&unserved_rollout("web"));
    let status = json!({
        "observedGeneration": "1", "phase": "Paused", "message": "CanaryPauseStep",
        "currentStepIndex": 1, "stableRS": "h2", "currentPodHash": "h3", "availableReplicas": 2,
        "controllerPause": true, "pauseConditions": [{"reason": "CanaryPauseStep", "startTime": "2026-01-01T00:00:00Z"}],
    });
    ns.patch_status("Rollout", "web", status);
    ns
}

/// Reports `phase` for the present generation, as a controller would.
pub fn report_phase(ns: &Namespace, phase: &str, message: &str) {
    let generation = ns.get("Rollout", "web")["metadata"]["generation"].to_string();
    let status = json!({
        "observedGeneration": generation, "phase": phase, "message": message,
        "controllerPause": null, "pauseConditions": null,
    });
    ns.patch_status("Rollout", "web", status);
}

fn child_metadata(ns: &Namespace, name: &str, revision: u32) -> Value {
    let uid = &ns.get("Rollout", "web")["metadata"]["uid"];
    json!({
        "name": name,
        "labels": {"app": "web", names::LABEL_POD_TEMPLATE_HASH: format!("h{revision}"), names::LABEL_INSTANCE_ID: "none"},
        "annotations": {names::ANNOTATION_REVISION: revision.to_string()},
        "ownerReferences": [
            {"apiVersion": names::API_VERSION, "kind": "Rollout", "name": "web", "uid": uid, "controller": true},
        ],
    })
}

pub fn add_replica_set(ns: &Namespace, revision: u32, replicas: u32) {
    let mut template = pod_template(&format!("web:{revision}"));
    template["metadata"]["labels"][names::LABEL_POD_TEMPLATE_HASH] = format!("h{revision}").into();
    ns.apply_json(&json!({
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": child_metadata(ns, &format!("web-h{revision}"), revision),
        "spec": {"replicas": replicas, "selector": {"matchLabels": template["metadata"]["labels"]}, "template": template},
    }));
}

pub fn add_failed_run(ns: &Namespace) {
    let measurements = json!([{"phase": "Failed", "value": "[0.7]"}]);
    ns.apply_json(&json!({
        "apiVersion": names::API_VERSION,
        "kind": "AnalysisRun",
        "metadata": child_metadata(ns, "web-h3-3", 3),
        "spec": {"metrics": [{"name": "success-rate", "provider": {}}]},
        "status": {
            "phase": "Failed",
            "message": "too many \u{1b}[31merrors",
            "metricResults": [{"name": "success-rate", "phase": "Failed", "failed": 1, "measurements": measurements}],
        },
    }));
}
