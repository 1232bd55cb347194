//! Rollouts that are autoscaled, or whose pods drain.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use super::app;
use super::draining::{Workers, names};
use crate::support::*;

#[test]
fn an_update_at_zero_waits_for_load_and_is_then_tested() {
    let app = app("at-zero");
    app.add_templates();
    let steps = json!([{"setWeight": 50}, {"analysis": analysis("success-rate")}]);
    app.add(merged(rollout("web", 2, json!({"steps": steps})), json!({"spec": {"progressDeadlineSeconds": 600}})));
    let stable = app.wait_for_phase("Healthy")["stableRS"].take();
    app.autoscale("Rollout", 0, json!({}));
    app.wait_for_sizes("");
    app.set_image("v2");
    app.wait_for_status("waits for load", |status| text(&status["message"]).starts_with("waiting for load"));
    let status = app.after_more_passes();
    assert!(status["stableRS"] == stable && status["currentStepIndex"] == 0 && app.runs().is_empty(), "{status}");
    assert_eq!(condition(&status, "AwaitingLoad")["status"], "True");
    app.wait_for_why("web", "Load", &["promote --full"]);

    app.set_load(2);
    app.wait_for_sizes("v2=2");
    let status = app.wait_for_phase("Healthy");
    assert!(condition(&status, "AwaitingLoad").is_null());
    assert_eq!(app.runs()[0]["status"]["phase"], "Successful");
}

#[test]
fn a_canarys_pods_do_not_raise_the_count() {
    let app = app("no-inflation");
    app.add_services(&["stable", "canary"]);
    let canary =
        merged(pausing_at(&[60]), json!({"trafficRouting": {}, "stableService": "stable", "canaryService": "canary"}));
    app.add(merged(rollout("web", 10, canary), json!({"metadata": {"annotations": {"serin.dev/drain-seconds": "0"}}})));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    app.wait_for_status("has 16 pods", |status| status["readyReplicas"] == 16);
    // A HorizontalPodAutoscaler would take 0.75 of 16 pods for 12.
    let level = merged(super::prometheus("vector(0.75)"), json!({"metricType": "Value"}));
    app.add(super::scaled_object("Rollout", "web", json!({"triggers": [level, super::prometheus("vector(10)")]})));
    app.wait_for_condition("ScaledObject", "web", "Scaling", "AsProposed", "10 replicas");
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(app.sizes(), "v1=10 v2=6");
}

#[test]
fn busy_pods_outlast_a_step_an_abort_a_promotion_a_scale_and_a_restart() {
    let (app, workers) = (app("busy"), Workers::start());
    app.add(workers.run(rollout("web", 2, pausing_at(&[50]))));
    let old = workers.connect(&app, 2);
    workers.set_busy(&old);
    app.wait_for_phase("Healthy");
    let stopped =
        |what: &str, expected: &BTreeSet<String>| drop(wait_until(what, || workers.stopped(&app), |it| it == expected));

    app.set_image("bad");
    app.wait_for_pause_at(1);
    let all = workers.connect(&app, 3);
    let (bad, draining) =
        (&all - &old, wait_until("one stable pod drains", || workers.stopped(&app), |it| it.len() == 1));
    assert!(draining.is_subset(&old));
    workers.set_busy(&all);
    app.order("abort");
    stopped("the bad pod takes no work, and the stable one does again", &bad);
    app.wait_for_status("names it", |status| {
        text(&condition(status, "Draining")["message"]).ends_with(bad.first().unwrap())
    });
    assert_eq!(names(&app), all);
    assert!(app.serin("get rollout web").succeeds().contains("Waiting for pods to finish their work"));
    workers.set_busy(&old);
    wait_until("the bad pod has gone", || names(&app), |left| *left == old);

    app.set_image("v2");
    app.wait_for_pause_at(1);
    app.order("promote");
    app.wait_for_phase("Healthy");
    stopped("both old pods drain", &old);
    let new = &workers.connect(&app, 4) - &old;
    workers.set_busy(&new);
    app.wait_for_sizes("v2=2");

    // As a plain HorizontalPodAutoscaler does.
    app.scale(1);
    let going = wait_until("one drains", || &workers.stopped(&app) & &new, |it| it.len() == 1);
    let last = &new - &going;
    assert_eq!(app.sizes(), "v2=2");
    workers.set_busy(&last);
    wait_until("it has gone", || names(&app), |left| *left == last);

    let budget = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}});
    app.add(object("PodDisruptionBudget", "web", budget));
    app.wait_until("PodDisruptionBudget", "web", "is in force", |it| it["status"]["currentHealthy"] == 1);
    app.restart();
    app.wait_for_status("is blocked", |status| {
        text(&condition(status, "Blocked")["message"]).contains("disruption budget")
    });
    assert!(workers.stopped(&app).is_empty());
    app.delete("PodDisruptionBudget", "web");
    stopped("the last one drains", &last);
    assert_eq!(app.after_more_passes()["message"], "rollout is restarting");
    workers.set_busy([]);
    wait_until("it is replaced", || names(&app), |left| left.len() == 1 && *left != last);
    assert!(condition(&app.wait_for_phase("Healthy"), "Draining").is_null());
    assert!(app.events("ReplicaSet").iter().all(|event| event["reason"] != "FailedDelete"));
}

#[test]
fn a_timed_preview_does_not_run_out_at_zero() {
    let app = app("preview-at-zero");
    app.add_services(&["active", "preview"]);
    app.add(blue_green(1, json!({"autoPromotionSeconds": 1})));
    app.wait_for_phase("Healthy");
    app.autoscale("Rollout", 0, json!({}));
    app.wait_for_sizes("");
    app.set_image("v2");
    app.wait_for_status("waits for load", |status| text(&status["message"]).starts_with("waiting for load"));
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(app.selected_by("active"), "v1");
    app.set_load(1);
    app.wait_for_phase("Healthy");
    assert_eq!(app.selected_by("active"), "v2");
}

#[test]
fn a_canary_whose_pods_are_all_refused_is_emptied_by_an_abort() {
    let (app, workers) = (app("refused-pods"), Workers::start());
    app.add(workers.run(rollout("web", 2, pausing_at(&[50]))));
    app.wait_for_phase("Healthy");
    app.edit(json!({"template": {"spec": {"priorityClassName": "absent"}}}));
    app.wait_for_status("has no canary pod", |status| condition(status, "ReplicaFailure")["status"] == "True");
    app.order("abort");
    app.wait_for_sizes("v1=2");
}
