//! `restartAt`.

use serde_json::json;

use crate::support::*;

#[test]
fn pods_are_evicted_within_the_allowance_and_no_revision_is_made() {
    let app = App::new("restart");
    app.deploy(4, json!({"maxUnavailable": 1}));
    app.set_image("v2-slow1");
    app.wait_for_phase("Healthy");
    let before = app.pod_uids();
    app.restart();
    app.wait_for_status("has restarted", |status| {
        let ready = app.pods().into_iter().filter(|pod| condition(&pod["status"], "Ready")["status"] == "True").count();
        assert!(ready >= 3, "{ready} pods are ready");
        status["restartedAt"].is_string() && status["phase"] == "Healthy"
    });
    assert!(app.pod_uids().is_disjoint(&before));
    assert_eq!((app.sizes().as_str(), app.replica_sets().len()), ("v2-slow1=4", 2));
}

#[test]
fn a_disruption_budget_holds_a_restart_up_but_not_an_abort() {
    let app = App::new("budget");
    app.deploy_and_pause(2, pausing_at(&[50]));
    let spec = json!({"maxUnavailable": 0, "selector": {"matchLabels": {"app": "web"}}});
    app.apply_json(&object("PodDisruptionBudget", "web", spec));
    let before = app.pod_uids();
    app.restart();
    let blocked = app.wait_for_status("is blocked", |status| condition(status, "Blocked").is_object());
    assert_mentions(&condition(&blocked, "Blocked")["message"], &["Failed to evict Pod", "disruption budget"]);
    assert_eq!(app.pod_uids(), before);
    app.order("abort");
    app.wait_for_sizes("v1=2");
    app.delete("PodDisruptionBudget", "web");
    app.wait_for_status("has restarted", |status| status["restartedAt"].is_string());
    assert!(app.pod_uids().is_disjoint(&before));
}

#[test]
fn pods_that_are_not_ready_are_restarted_too() {
    let app = App::new("restart-failing");
    app.add(with_image(rollout("web", 2, json!({})), "failing"));
    app.wait_for_status("has its pods", |status| status["replicas"] == 2);
    let before = app.pod_uids();
    app.restart();
    app.wait_for_status("has restarted", |status| status["restartedAt"].is_string());
    assert!(app.pod_uids().is_disjoint(&before));
}

#[test]
fn a_budget_for_one_pod_holds_up_no_other() {
    let app = App::new("leader");
    app.deploy(1, json!({}));
    let leader = app.pods().remove(0)["metadata"].take();
    app.patch("Pod", text(&leader["name"]), json!({"metadata": {"labels": {"role": "leader"}}}));
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"role": "leader"}}});
    app.apply_json(&object("PodDisruptionBudget", "leader", spec));
    // The oldest is tried first.
    std::thread::sleep(std::time::Duration::from_secs(1));
    app.scale(3);
    app.wait_for_phase("Healthy");
    let before = app.pod_uids();
    app.restart();
    wait_until_equal("only the leader is left", || json!(&app.pod_uids() & &before), json!([leader["uid"]]));
}
