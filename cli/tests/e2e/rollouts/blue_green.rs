//! Blue-green updates.

use serde_json::{Value, json};

use crate::support::*;

fn deploy(prefix: &str, replicas: u32, strategy: Value) -> App {
    let app = App::new(prefix);
    app.add_templates();
    app.add(template("job", job_metric("slow8")));
    app.add_services(&["active", "preview"]);
    app.add(blue_green(replicas, strategy));
    app.wait_for_phase("Healthy");
    app
}

/// The sizes, and what the active and preview Services select.
fn state(app: &App) -> String {
    format!("{}; {} {}", app.sizes(), app.selected_by("active"), app.selected_by("preview"))
}

fn update_and_pause(app: &App, tag: &str) -> Value {
    app.set_image(tag);
    app.wait_for_status("is in preview", |status| status["message"] == "BlueGreenPause")
}

#[test]
fn a_preview_is_judged_promoted_judged_again_and_can_be_undone_at_once() {
    let gate = analysis("success-rate");
    let strategy = json!({
        "autoPromotionEnabled": false, "previewReplicaCount": 1, "scaleDownDelaySeconds": 600,
        "prePromotionAnalysis": gate, "postPromotionAnalysis": gate,
        "previewMetadata": {"labels": {"role": "preview"}}, "activeMetadata": {"labels": {"role": "active"}},
    });
    let app = deploy("blue-green", 3, strategy);
    let first_pods = app.pod_uids();
    let paused = update_and_pause(&app, "v2");
    assert_eq!(state(&app), "v1=3 v2=1; v1 v2");
    assert_eq!(["replicas", "updatedReplicas", "availableReplicas", "HPAReplicas"].map(|it| &paused[it]), [4, 1, 3, 3]);
    assert_eq!(paused["selector"], format!("app=web,{HASH_LABEL}={}", app.hash_of("v1")));
    assert_eq!(app.pods().iter().filter(|pod| pod["metadata"]["labels"]["role"] == "preview").count(), 1);

    app.order("promote");
    let promoted = app.wait_for_phase("Healthy");
    assert_eq!(state(&app), "v1=3 v2=3; v2 v2");
    let names: Vec<_> = app.runs().iter().map(|run| text(&run["metadata"]["name"]).to_owned()).collect();
    assert_eq!(names, ["post", "pre"].map(|suffix| format!("web-{}-2-{suffix}", app.hash_of("v2"))));
    assert_eq!(promoted["blueGreen"]["postPromotionAnalysisRunStatus"]["status"], "Successful");
    assert_eq!(app.pods().iter().filter(|pod| pod["metadata"]["labels"]["role"] == "active").count(), 3);

    app.order("undo");
    app.wait_for_phase("Healthy");
    assert_eq!((state(&app).as_str(), app.runs().len()), ("v1=3 v2=3; v1 v1", 2));
    assert!(app.pod_uids().is_superset(&first_pods));
}

#[test]
fn a_failure_after_the_switch_sends_traffic_back_and_a_retry_passes_every_gate_again() {
    let strategy = json!({"autoPromotionEnabled": false, "abortScaleDownDelaySeconds": 600, "postPromotionAnalysis": analysis("success-rate")});
    let app = deploy("switch-back", 2, strategy);
    update_and_pause(&app, "v2-errors50");
    app.order("promote");
    assert_mentions(&app.wait_for_abort()["message"], &["Blue/green post-promotion analysis"]);
    assert_eq!(state(&app), "v1=2 v2-errors50=2; v1 v2-errors50");

    app.order("retry rollout");
    app.wait_for_status("is in preview again", |status| status["message"] == "BlueGreenPause");
    assert_eq!(app.selected_by("active"), "v1");
    app.edit(json!({"strategy": {"blueGreen": {"abortScaleDownDelaySeconds": 1}}}));
    app.order("abort");
    app.wait_for_sizes("v1=2");
}

#[test]
fn old_versions_wait_out_their_delay_up_to_the_limit() {
    let strategy = json!({"autoPromotionSeconds": 1, "scaleDownDelaySeconds": 600, "scaleDownDelayRevisionLimit": 1});
    let app = deploy("delay-limit", 1, strategy);
    for (tag, sizes) in [("v2", "v1=1 v2=1"), ("v3", "v2=1 v3=1")] {
        app.set_image(tag);
        app.wait_for_phase("Healthy");
        app.wait_for_sizes(sizes);
    }
    app.scale(2);
    app.wait_for_sizes("v2=2 v3=2");
    app.edit(json!({"strategy": {"blueGreen": {"scaleDownDelaySeconds": 0, "scaleDownDelayRevisionLimit": 0}}}));
    app.wait_for_sizes("v3=2");
    wait_until_equal("pauses told of", || app.event_reasons().iter().filter(|it| *it == "RolloutPaused").count(), 2);
}

#[test]
fn scaling_does_not_end_a_pre_promotion_job() {
    let app = deploy("pre-job", 3, json!({"prePromotionAnalysis": analysis("job")}));
    app.set_image("v2");
    let job = wait_for_some("the Job exists", || app.list("Job").pop());
    app.scale(1);
    let (ended, active) = eventually("the Service switches", || {
        let active = app.selected_by("active");
        let job = app.get("Job", text(&job["metadata"]["name"]));
        if active == "v1" { Err(format!("{job:#}")) } else { Ok((job["status"]["succeeded"].clone(), active)) }
    });
    assert_eq!((ended, active.as_str(), app.list("Job").len()), (json!(1), "v2", 1));
}

#[test]
fn an_active_service_that_is_made_anew_opens_no_gate() {
    let app = deploy("new-service", 2, json!({"autoPromotionEnabled": false}));
    update_and_pause(&app, "v2");
    app.delete("Service", "active");
    app.wait_for_invalid_spec(&["activeService", "does not exist"]);
    app.add_services(&["active"]);
    app.wait_for_status("is in preview again", |status| status["message"] == "BlueGreenPause");
    assert_eq!(state(&app), "v1=2 v2=2; v1 v2");
}

#[test]
fn a_change_of_strategy_releases_the_services() {
    let app = deploy("to-canary", 2, json!({}));
    let pods = app.pod_uids();
    app.edit(json!({"strategy": {"blueGreen": null, "canary": pausing_at(&[50])}}));
    app.wait_until("Service", "active", "is released", |it| it["spec"]["selector"] == json!({"app": "web"}));
    app.wait_for_status("is a canary", |status| status["phase"] == "Healthy" && status["blueGreen"] == json!({}));
    assert_eq!(app.pod_uids(), pods);
}

#[test]
fn the_warm_pods_of_an_aborted_revision_get_no_fast_rollback() {
    let strategy =
        json!({"autoPromotionEnabled": false, "scaleDownDelaySeconds": 600, "abortScaleDownDelaySeconds": 600});
    let app = deploy("warm-aborted", 1, strategy);
    update_and_pause(&app, "v2");
    app.order("abort");
    app.wait_for_abort();
    update_and_pause(&app, "v3");
    app.order("promote");
    app.wait_for_phase("Healthy");
    assert_eq!(app.sizes(), "v1=1 v2=1 v3=1");
    update_and_pause(&app, "v2");
    assert_eq!(app.selected_by("active"), "v3");
}

#[test]
fn a_promotion_accepts_an_inconclusive_analysis_before_and_after_the_switch() {
    let gate = analysis("undecided");
    let app = App::new("inconclusive-gates");
    let conditions = json!({"name": "m", "successCondition": "false", "failureCondition": "false"});
    app.add(template("undecided", merged(conditions, json!({"provider": {"prometheus": {"query": "1"}}}))));
    app.add_services(&["active", "preview"]);
    app.add(blue_green(1, json!({"prePromotionAnalysis": gate, "postPromotionAnalysis": gate})));
    app.wait_for_phase("Healthy");
    let wait_for_result = |field: &str| {
        app.wait_for_status("is paused by the result", |status| {
            status["blueGreen"][field]["status"] == "Inconclusive" && status["pauseConditions"].is_array()
        });
    };
    app.set_image("v2");
    wait_for_result("prePromotionAnalysisRunStatus");
    assert_eq!(app.selected_by("active"), "v1");
    app.order("promote");
    wait_for_result("postPromotionAnalysisRunStatus");
    assert_eq!(app.selected_by("active"), "v2");
    // As Argo CD and Argo's plugin promote.
    app.patch_status("Rollout", "web", json!({"pauseConditions": null}));
    assert_eq!((&app.wait_for_phase("Healthy")["stableRS"], app.runs().len()), (&json!(app.hash_of("v2")), 2));
}
