//! What a user does to an update in progress.

use serde_json::{Value, json};

use crate::support::*;

fn revisions(app: &App) -> String {
    let describe = |set: &Value| format!("{}:{}", text(&set["metadata"]["annotations"][REVISION]), tag(set));
    app.replica_sets().iter().map(describe).collect::<Vec<_>>().join(" ")
}

#[test]
fn abort_returns_to_stable_retry_starts_over_and_full_promotion_skips_the_rest() {
    let app = App::new("abort");
    app.deploy_and_pause(4, pausing_at(&[25, 50, 75]));
    app.order("promote");
    app.wait_for_pause_at(3);

    app.order("abort");
    let status = app.wait_for_abort();
    assert_eq!(status["message"], "RolloutAborted: Rollout aborted update to revision 2");
    assert_eq!((text(&status["phase"]), &status["currentStepIndex"]), ("Degraded", &json!(0)));
    assert!(status["abortedAt"].is_string() && status["pauseConditions"].is_null(), "{status:#}");
    assert_eq!(condition(&status, "Progressing")["status"], "False");
    app.wait_for_sizes("v1=4");
    assert_eq!(tag(&app.get("Rollout", "web")), "v2");
    assert_eq!(app.serin("status web").code, Some(1));
    let refusal = app.serin("promote web");
    assert!(refusal.code == Some(1) && refusal.stderr.contains("the update is aborted"), "{refusal:?}");

    app.order("retry rollout");
    let status = app.wait_for_pause_at(1);
    assert_eq!((app.sizes().as_str(), &status["abortedAt"]), ("v1=3 v2=1", &Value::Null));

    app.order("promote --full");
    let status = app.wait_for_phase("Healthy");
    assert_eq!((&status["promoteFull"], &status["currentStepIndex"]), (&Value::Null, &json!(6)));
    assert_eq!((app.sizes().as_str(), revisions(&app).as_str()), ("v2=4", "1:v1 2:v2"));

    app.order("abort");
    app.wait_for_status("drops an abort that came too late", |status| status["abort"].is_null());
    assert_eq!((app.sizes().as_str(), text(&app.status()["phase"])), ("v2=4", "Healthy"));
}

#[test]
fn abort_acts_under_a_manual_pause() {
    let app = App::new("abort-paused");
    app.deploy_and_pause(4, pausing_at(&[50]));
    app.order("pause");
    app.order("abort");
    app.wait_for_abort();
    app.wait_for_sizes("v1=4");
}

#[test]
fn promote_skips_a_stuck_step_and_an_abort_after_a_full_promotion_wins() {
    let app = App::new("stuck");
    app.deploy(4, pausing_at(&[25, 50]));
    app.set_image("v2-failing");
    app.wait_for_status("has a canary pod", |status| status["currentStepIndex"] == 0 && status["updatedReplicas"] == 1);
    app.order("promote");
    app.wait_for_pause_at(1);

    app.order("promote --full");
    app.wait_for_status("has skipped the steps", |status| status["currentStepIndex"] == 4);
    app.order("abort");
    app.wait_for_abort();
    app.wait_for_sizes("v1=4");
    assert_eq!(app.after_more_passes()["abort"], true);
}

#[test]
fn undo_reuses_the_old_replica_set_and_a_rollback_to_stable_skips_the_steps() {
    let app = App::new("undo");
    app.deploy_and_pause(4, pausing_at(&[50]));
    app.order("promote");
    app.wait_for_phase("Healthy");

    app.order("undo");
    let status = app.wait_for_pause_at(1);
    assert_eq!(status["currentPodHash"], app.hash_of("v1"));
    assert_eq!((app.sizes().as_str(), revisions(&app).as_str()), ("v1=2 v2=2", "2:v2 3:v1"));

    app.order("undo");
    app.wait_for_phase("Healthy");
    assert_eq!((app.sizes().as_str(), revisions(&app).as_str()), ("v2=4", "3:v1 4:v2"));

    app.set_image("v3");
    app.wait_for_pause_at(1);
    app.order("abort");
    app.wait_for_abort();
    app.order("undo --to-revision 4");
    let status = app.wait_for_phase("Healthy");
    assert_eq!((app.sizes().as_str(), &status["abort"]), ("v2=4", &Value::Null));
    assert_eq!(revisions(&app), "3:v1 5:v3 6:v2");
}

#[test]
fn edited_steps_and_a_new_revision_start_the_update_again() {
    let app = App::new("reset");
    let recording = Recording::start(&app);
    let stable = app.deploy_and_pause(4, pausing_at(&[25, 75]))["stableRS"].take();
    app.order("promote");
    app.wait_for_pause_at(3);

    app.edit(json!({"strategy": {"canary": pausing_at(&[50, 75])}}));
    app.wait_for_pause_at(1);
    assert_eq!(app.sizes(), "v1=2 v2=2");
    app.order("promote");
    app.wait_for_pause_at(3);

    app.set_image("v3-slow0.5");
    assert_eq!(app.wait_for_pause_at(1)["stableRS"], stable);
    assert_eq!(app.sizes(), "v1=2 v3-slow0.5=2");

    app.order("abort");
    app.wait_for_abort();
    app.set_image("v4");
    assert_eq!(app.wait_for_pause_at(1)["abort"], Value::Null);
    assert_eq!(app.sizes(), "v1=2 v4=2");

    app.order("promote --full");
    app.wait_for_phase("Healthy");
    app.edit(json!({"strategy": {"canary": pausing_at(&[10])}}));
    assert_eq!(app.wait_for_phase("Healthy")["currentStepIndex"], 2);
    assert_eq!(app.sizes(), "v4=4");
    recording.assert_pods_stay_within(3, 5);
}

#[test]
fn orders_given_while_the_controller_is_down_take_effect() {
    let mut controller = Controller::dedicated("orders", "");
    let app = App::served_by(&controller, "orders-down");
    app.deploy_and_pause(4, pausing_at(&[25, 50]));

    controller.kill();
    app.order("promote");
    controller.restart();
    app.wait_for_pause_at(3);

    controller.kill();
    app.order("promote");
    app.order("abort");
    controller.restart();
    app.wait_for_abort();
    app.wait_for_sizes("v1=4");
}

#[test]
fn an_abort_is_not_lost_among_the_controllers_own_status_writes() {
    let app = App::new("abort-race");
    let mut steps = vec![json!({"setWeight": 0}); 60];
    steps.push(json!({"pause": {}}));
    app.deploy(1, json!({"steps": steps}));
    app.set_image("v2");
    for step in 1..=6 {
        app.wait_for_status("is under way", |status| status["currentStepIndex"].as_u64() >= Some(step));
        app.patch_status("Rollout", "web", json!({"abort": true}));
        assert_eq!(app.wait_for_abort()["currentStepIndex"], 0);
        app.patch_status("Rollout", "web", json!({"abort": false}));
    }
}
