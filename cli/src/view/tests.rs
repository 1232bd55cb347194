use serde_json::{Value, json};

use super::rollout::RolloutView;
use super::*;
use crate::api::Object;

fn child(name: &str, owner: &str, revision: u64, spec: Value, status: Value) -> Object {
    let metadata = json!({
        "name": name,
        "uid": name,
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "labels": {"rollouts-pod-template-hash": name.trim_start_matches("web-")},
        "annotations": {"rollout.argoproj.io/revision": revision.to_string()},
        "ownerReferences": [{"apiVersion": "v1", "kind": "Owner", "name": owner, "uid": owner}],
    });
    json!({"metadata": metadata, "spec": spec, "status": status}).into()
}

fn replica_set(name: &str, revision: u64, replicas: i32, available: i32) -> Object {
    let template = json!({"spec": {"containers": [{"name": "web", "image": format!("web:{revision}")}]}});
    let status = json!({"replicas": replicas, "availableReplicas": available});
    child(name, "web", revision, json!({"replicas": replicas, "selector": {}, "template": template}), status)
}

fn pod(name: &str, owner: &str, container: Value) -> Object {
    child(name, owner, 0, json!({"containers": [{}]}), json!({"phase": "Running", "containerStatuses": [container]}))
}

fn run(name: &str, revision: u64, phase: &str, message: &str, mut metric: Value) -> Object {
    (metric["name"], metric["phase"]) = ("success-rate".into(), phase.into());
    child(name, "web", revision, json!({}), json!({"phase": phase, "message": message, "metricResults": [metric]}))
}

fn mid_update() -> Snapshot {
    let rollout = json!({
        "metadata": {"name": "web", "namespace": "shop", "generation": 3, "creationTimestamp": "2025-12-01T00:00:00Z"},
        "spec": {"replicas": 3, "strategy": {"canary": {"steps": [{"setWeight": 60}, {"pause": {}}]}}},
        "status": {
            "observedGeneration": "3", "phase": "Progressing", "message": "more replicas\x1b[2J\nneeded",
            "currentStepIndex": 1, "currentPodHash": "c", "stableRS": "a",
            "replicas": 3, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2,
        },
    });
    let measured = |phase: &str, value: &str| json!({"phase": phase, "value": value});
    let crashing = json!({"restartCount": 4, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
    let running = json!({"successful": 3, "error": 1, "measurements": [
        measured("Successful", "[1]"), measured("Successful", "[0.98765432]"), measured("Successful", "[0.99]"),
        {"phase": "Error", "message": "connection refused"},
    ]});
    let failed = json!({"failed": 1, "measurements": [measured("Failed", "[0.5]")]});
    let passed = json!({"successful": 1, "measurements": [measured("Successful", "[1]")]});
    Snapshot {
        rollout: RolloutView::new(rollout.into()),
        replica_sets: vec![
            replica_set("web-a", 8, 1, 1),
            replica_set("web-c", 10, 2, 1),
            replica_set("web-b", 9, 0, 0),
        ],
        pods: vec![
            pod("web-c-2", "web-c", crashing),
            pod("web-c-1", "web-c", json!({"ready": true})),
            pod("web-a-1", "web-a", json!({"ready": true})),
            pod("stranger", "other", json!({"ready": true})),
        ],
        runs: vec![
            run("web-c-10", 10, "Running", "", running),
            run("web-b-9", 9, "Failed", "failed (1) > failureLimit (0)", failed),
            run("web-a-8", 8, "Successful", "", passed),
        ],
        experiments: Vec::new(),
    }
}

#[test]
fn shows_an_update_in_progress() {
    let expected = "\
Name:            web
Namespace:       shop
Status:          ◌ Progressing
Message:         more replicas[2J needed
Strategy:        Canary
  Step:          1/2
  SetWeight:     60
  ActualWeight:  50
Images:          web:10 (canary)
                 web:8 (stable)
Replicas:
  Desired:       3
  Current:       3
  Updated:       2
  Ready:         2
  Available:     2

NAME                     KIND         STATUS              AGE  INFO
⟳ web                    Rollout      ◌ Progressing       31d
├──# revision:10
│  ├──⧉ web-c            ReplicaSet   ◌ Progressing       90s  canary
│  │  ├──□ web-c-1       Pod          ✔ Running           90s  ready:1/1
│  │  └──□ web-c-2       Pod          ✖ CrashLoopBackOff  90s  ready:0/1,restarts:4
│  └──α web-c-10         AnalysisRun  ◌ Running           90s  ✔ 3,⚠ 1
│     └──≈ success-rate  Metric       ◌ Running                ✔ [0.9876…]  ✔ [0.99]  ⚠ Error
│        └──» connection refused
├──# revision:9
│  ├──⧉ web-b            ReplicaSet   • ScaledDown        90s
│  └──α web-b-9          AnalysisRun  ✖ Failed            90s  ✖ 1
│     ├──≈ success-rate  Metric       ✖ Failed                 ✖ [0.5]
│     └──» failed (1) > failureLimit (0)
└──# revision:8
   ├──⧉ web-a            ReplicaSet   ✔ Healthy           90s  stable
   │  └──□ web-a-1       Pod          ✔ Running           90s  ready:1/1
   └──α web-a-8          AnalysisRun  ✔ Successful        90s  ✔ 1
";
    let now = "2026-01-01T00:01:30Z".parse().unwrap();
    let shown = render(&mid_update(), now, false);
    assert_eq!(shown, expected, "\n{shown}");
    let colored = render(&mid_update(), now, true);
    assert!(colored.contains("\x1b[32mstable\x1b[0m"));
    assert_eq!(console::strip_ansi_codes(&colored), expected);
}

#[test]
fn a_malformed_run_is_marked_and_hides_nothing() {
    let mut snapshot = mid_update();
    snapshot.runs.push(run("web-c-10.1", 10, "Running", "", json!({"failed": "twice"})));
    let shown = render(&snapshot, Timestamp::UNIX_EPOCH, false);
    assert!(shown.contains("status.metricResults[0].failed") && shown.contains("web-a-8"), "{shown}");
}
