//! The pod health check, as users see it. The simulator covers its timing and the other strategies.

use serde_json::{Value, json};

use crate::support::*;

const CHECK: &str = "serin.dev/pod-health-check";

fn set_check(app: &App, value: &str) {
    app.patch("Rollout", "web", json!({"metadata": {"annotations": {CHECK: value}}}));
}

fn wait_for_hold(app: &App) -> Value {
    app.wait_for_status("is held", |status| condition(status, "PodFailures")["status"] == "True")
}

#[test]
fn an_oom_loop_is_named_everywhere_and_aborted_across_a_restart() {
    let mut controller = Controller::dedicated("oom", "");
    let app = App::served_by(&controller, "oom");
    app.deploy(4, pausing_at(&[25]));
    app.set_image("v2-oom3");
    assert_mentions(&wait_for_hold(&app)["message"], &["container web of pod"]);
    let pods = app.pods();
    let canary = pods.iter().find(|pod| pod["spec"]["containers"][0]["image"] == "web:v2-oom3").unwrap();
    let failure =
        format!("container web of pod {} exited with code 137 (OOMKilled)", text(&canary["metadata"]["name"]));
    app.wait_for_why("web", "PodFailures", &[&failure, "promote --full"]);
    wait_for_text(|| app.serin("get rollout web").succeeds(), &[&failure]);
    app.wait_for_event("Rollout", "RolloutPodFailed");

    controller.restart();
    let message = app.wait_for_abort()["message"].take();
    assert!(text(&message).starts_with(&format!("RolloutAborted: {failure}; ")), "{message}");
    assert_mentions(&message, &["failures in 1 new pod, 0 in 3 stable pods; Rollout aborted update to revision 2"]);
    app.wait_for_why("web", "Retry", &[&failure]);
    assert_eq!(app.serin("status web").code, Some(1));
    app.wait_for_sizes("v1=4");

    app.order("undo");
    app.wait_until("Rollout", "web", "has no record of failures", |rollout| {
        rollout["metadata"]["annotations"]["serin.dev/pod-failures"].is_null()
    });
}

#[test]
fn a_promotion_is_held_until_the_check_is_turned_off() {
    let app = App::new("pod-health-off");
    app.deploy(4, pausing_at(&[25]));
    app.set_image("v2-flapping10");
    wait_for_hold(&app);
    app.order("promote");
    let status = app.after_more_passes();
    assert_eq!((&status["currentStepIndex"], &status["phase"]), (&json!(1), &json!("Progressing")));
    assert_mentions(&status["message"], &["container web of pod", "lost readiness"]);

    set_check(&app, "no");
    app.wait_for_invalid_spec(&[CHECK, "must be true or false"]);
    set_check(&app, "false");
    app.wait_for_status("is promoted", |status| status["stableRS"] == status["currentPodHash"]);
}

#[test]
fn a_healthy_update_lists_its_pods_once() {
    let controller = Controller::dedicated("one-list", "");
    let app = App::served_by(&controller, "one-list");
    app.deploy_and_pause(4, pausing_at(&[50]));
    app.order("promote");
    app.wait_for_phase("Healthy");
    let requests = controller.audit().into_iter().filter(|entry| entry.resource == "pods");
    assert_eq!(requests.map(|entry| entry.verb).collect::<Vec<_>>(), ["list"]);
}

#[test]
fn without_permission_to_list_pods_nothing_is_promoted_and_status_says_why() {
    let roles = Rights::of_chart("no-pods", "--set=rbac.updatePods=false");
    let role = format!("{0}-{0}", roles.namespace.name);
    let mut rules = roles.namespace.get("ClusterRole", &role)["rules"].take();
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["pods"]));
    roles.namespace.patch("ClusterRole", &role, json!({"rules": rules}));
    let controller = roles.start("no-pods", "");
    let app = App::served_by(&controller, "no-pods");
    app.deploy(1, json!({}));
    app.set_image("v2");
    let status = app.wait_for_status("is blocked", |status| condition(status, "Blocked")["status"] == "True");
    assert_mentions(&status["message"], &["Failed to list pods", "forbidden", CHECK]);
    assert_ne!(status["stableRS"], status["currentPodHash"]);

    set_check(&app, "false");
    app.wait_for_phase("Healthy");
}

#[test]
fn the_deadline_fires_for_flapping_pods_with_the_check_off() {
    let app = App::new("flapping-deadline");
    app.deploy(5, json!({"steps": [{"setWeight": 20}, {"pause": {"duration": 4}}]}));
    set_check(&app, "false");
    app.edit(json!({"minReadySeconds": 3, "progressDeadlineSeconds": 10, "progressDeadlineAbort": true}));
    app.set_image("v2-flapping4");
    let status = app.wait_for_status("ends", |status| status["abort"] == true || status["phase"] == "Healthy");
    assert_mentions(&status["message"], &["has timed out progressing"]);
}
