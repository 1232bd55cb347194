//! Capacity follows `spec.replicas` in every state.

use serde_json::json;

use crate::support::*;

#[test]
fn a_settled_rollout_scales_to_zero_and_back() {
    let app = App::new("scale");
    app.deploy(2, pausing_at(&[50]));
    for (replicas, sizes) in [(5, "v1=5"), (0, ""), (3, "v1=3")] {
        app.scale(replicas);
        app.wait_for_phase("Healthy");
        assert_eq!(app.sizes(), sizes);
    }
    let reported = json!({"replicas": 3, "selector": "app=web"});
    app.wait_until("Rollout", "web/scale", "reports its pods", |scale| scale["status"] == reported);
    assert_eq!(app.replica_sets().len(), 1);
}

#[test]
fn a_paused_or_aborted_update_scales_in_proportion_and_keeps_its_step() {
    let app = App::new("scale-paused");
    app.deploy_and_pause(4, pausing_at(&[25]));
    for (replicas, sizes) in [(8, "v1=6 v2=2"), (0, ""), (4, "v1=3 v2=1")] {
        app.scale(replicas);
        app.wait_for_sizes(sizes);
        app.wait_for_pause_at(1);
    }
    app.order("pause");
    app.scale(8);
    app.wait_for_sizes("v1=6 v2=2");

    app.edit(json!({"paused": false}));
    app.order("abort");
    for (replicas, sizes) in [(6, "v1=6"), (0, ""), (2, "v1=2")] {
        app.scale(replicas);
        app.wait_for_sizes(sizes);
        assert_eq!(app.wait_for_abort()["stableRS"], app.hash_of("v1"));
    }
}

#[test]
fn a_stuck_step_scales_before_and_after_its_deadline() {
    let app = App::new("scale-stuck");
    app.deploy(4, pausing_at(&[25]));
    app.set_image("v2-unpullable");
    app.wait_for_status("has a canary pod", |status| status["currentStepIndex"] == 0 && status["updatedReplicas"] == 1);
    app.scale(8);
    app.wait_for_sizes("v1=6 v2-unpullable=2");

    app.edit(json!({"progressDeadlineSeconds": 1}));
    app.wait_for_phase("Degraded");
    app.scale(12);
    app.wait_for_sizes("v1=9 v2-unpullable=3");
    assert_eq!(app.wait_for_phase("Degraded")["currentStepIndex"], 0);
}

#[test]
fn an_update_stuck_in_its_surge_gives_new_pods_to_the_canary() {
    let app = App::new("scale-surge");
    app.deploy(4, json!({"maxSurge": 2, "maxUnavailable": 0}));
    app.set_image("v2-unpullable");
    app.wait_for_sizes("v1=4 v2-unpullable=2");
    app.scale(8);
    app.wait_for_sizes("v1=4 v2-unpullable=6");
}

#[test]
fn an_invalid_spec_still_scales_and_recovers_when_its_template_is_back() {
    let app = App::new("scale-invalid");
    app.add_templates();
    let steps = json!({"steps": [{"setWeight": 33}, {"pause": {}}, {"analysis": analysis("success-rate")}]});
    app.deploy_and_pause(3, steps);
    app.delete("AnalysisTemplate", "success-rate");
    app.wait_for_invalid_spec(&["success-rate"]);
    app.scale(6);
    app.wait_for_sizes("v1=4 v2=2");

    app.add_templates();
    app.wait_for_pause_at(1);
    assert_eq!(app.sizes(), "v1=4 v2=2");
}

#[test]
fn scaling_to_zero_opens_no_gate() {
    let app = App::new("scale-gate");
    app.add_templates();
    let canary = json!({"steps": [{"setWeight": 50}, {"analysis": analysis("success-rate")}]});
    let stable = app.deploy(0, canary)["stableRS"].take();
    app.set_image("v2-errors50");
    app.wait_for_status("measures", |status| status["canary"]["currentStepAnalysisRunStatus"].is_object());
    assert_eq!(app.after_more_passes()["stableRS"], stable);

    app.scale(2);
    assert!(text(&app.wait_for_abort()["message"]).contains("success-rate"));
    app.wait_for_sizes("v1=2");
}

#[test]
fn a_manually_paused_update_returns_from_zero_in_proportion() {
    let app = App::new("scale-zero");
    app.deploy_and_pause(4, pausing_at(&[25]));
    app.order("pause");
    for (replicas, sizes) in [(0, ""), (4, "v1=3 v2=1")] {
        app.scale(replicas);
        app.wait_for_sizes(sizes);
    }
}
