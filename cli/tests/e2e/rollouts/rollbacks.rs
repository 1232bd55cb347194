//! Going back, keeping versions apart, making do with fewer pods, and timing it all.

use serde_json::{Value, json};

use crate::support::*;

fn release(app: &App, tag: &str) -> Value {
    app.set_image(tag);
    app.wait_for_pause_at(1);
    app.order("promote");
    app.wait_for_phase("Healthy")
}

#[test]
fn only_a_revision_within_the_window_skips_its_steps_and_each_attempt_is_timed() {
    let controller = Controller::dedicated("window", "");
    let app = App::served_by(&controller, "window");
    app.add(merged(rollout("web", 2, pausing_at(&[50])), json!({"spec": {"rollbackWindow": {"revisions": 1}}})));
    app.wait_for_phase("Healthy");
    release(&app, "v2");
    let timing = release(&app, "v3")["duration"].take();
    assert!(timing["completionStatus"] == "Promoted" && timing["totalManualPauseDurationSeconds"].is_u64(), "{timing}");

    app.set_image("v1");
    assert!(app.wait_for_pause_at(1)["duration"]["manualPauseStartedAt"].is_string());
    app.set_image("v2");
    assert_eq!(app.wait_for_phase("Healthy")["duration"]["completionStatus"], "FastRolledBack");
    app.set_image("v4");
    app.wait_for_pause_at(1);
    app.set_image("v5");
    app.wait_for_pause_at(1);
    app.order("abort");
    assert_eq!(app.wait_for_abort()["duration"]["completionStatus"], "Aborted");

    let counts = [("Promoted", 3), ("FastRolledBack", 1), ("Superseded", 1), ("Aborted", 1)];
    let lines =
        counts.map(|(status, count)| format!("rollout_duration_seconds_count{{status=\"{status}\"}} {count}\n"));
    wait_for_text(|| controller.metrics(), &lines.each_ref().map(String::as_str));
}

#[test]
fn new_pods_avoid_the_stable_ones_and_that_is_no_part_of_their_template() {
    let app = App::new("anti-affinity");
    app.deploy(
        2,
        merged(pausing_at(&[50]), json!({"antiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {}}})),
    );
    let avoided = |image: &str| {
        let set = app.replica_sets().into_iter().find(|set| tag(set) == image).unwrap();
        let terms = &set["spec"]["template"]["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        terms[0]["labelSelector"]["matchExpressions"][0].clone()
    };
    release(&app, "v2");
    release(&app, "v3");
    assert_eq!(avoided("v1"), Value::Null);
    assert_eq!(avoided("v2"), json!({"key": HASH_LABEL, "operator": "In", "values": [app.hash_of("v1")]}));
    app.order("undo");
    app.wait_for_pause_at(1);
    assert_eq!((&avoided("v2")["values"][0], app.replica_sets().len()), (&json!(app.hash_of("v3")), 3));
}

#[test]
fn a_threshold_lets_a_step_end_before_its_last_pod_is_available() {
    let routed = json!({"trafficRouting": {}, "stableService": "stable", "canaryService": "canary"});
    for strategy in [json!({"maxSurge": 4, "maxUnavailable": 1}), routed] {
        let app = App::new("threshold");
        app.add_services(&["stable", "canary"]);
        let threshold = json!({"replicaProgressThreshold": {"type": "Percent", "value": 50}});
        app.deploy(4, merged(merged(pausing_at(&[50]), threshold), strategy));
        app.set_image("v2-slow600");
        let is_new = |pod: &Value| pod["spec"]["containers"][0]["image"] == "web:v2-slow600";
        let new_pods = || app.pods().into_iter().filter(is_new).collect::<Vec<_>>();
        let pod = wait_until("the canary has its pods", new_pods, |pods| pods.len() == 2).remove(0);
        assert_eq!(app.after_more_passes()["currentStepIndex"], 0);
        app.patch_status(
            "Pod",
            text(&pod["metadata"]["name"]),
            json!({"conditions": [{"type": "Ready", "status": "True"}]}),
        );
        app.wait_for_pause_at(1);
    }
}

#[test]
fn ping_and_pong_take_turns_without_a_router() {
    let app = App::new("ping-pong");
    app.add_services(&["ping", "pong"]);
    app.deploy(2, merged(pausing_at(&[50]), json!({"pingPong": {"pingService": "ping", "pongService": "pong"}})));
    app.set_image("v2");
    assert_eq!(app.wait_for_pause_at(1)["canary"]["stablePingPong"], "ping");
    assert_eq!([app.selected_by("ping"), app.selected_by("pong")], ["v1", "v2"]);
    app.order("promote");
    assert_eq!(app.wait_for_phase("Healthy")["canary"]["stablePingPong"], "pong");
    assert_eq!(app.selected_by("pong"), "v2");
}

const OUTCOMES: &str = "serin.dev/revision-outcomes";

fn abort_release(app: &App, tag: &str) {
    app.set_image(tag);
    app.wait_for_pause_at(1);
    app.order("abort");
    app.wait_for_abort();
}

fn deploy_with_window(prefix: &str, canary: Value) -> App {
    let app = App::new(prefix);
    app.add(merged(rollout("web", 2, canary), json!({"spec": {"rollbackWindow": {"revisions": 3}}})));
    app.wait_for_phase("Healthy");
    app
}

#[test]
fn an_aborted_revision_within_the_window_runs_its_steps() {
    let app = deploy_with_window("window-aborted", pausing_at(&[50]));
    abort_release(&app, "v2");
    release(&app, "v3");
    let expected = format!("{}=stable,{}=failed", app.hash_of("v1"), app.hash_of("v2"));
    assert_eq!(app.get("Rollout", "web")["metadata"]["annotations"][OUTCOMES], expected);
    app.set_image("v2");
    app.wait_for_pause_at(1);
    app.set_image("v1");
    assert_eq!(app.wait_for_phase("Healthy")["stableRS"], app.hash_of("v1"));
    assert!(app.replica_sets().iter().all(|set| set["metadata"]["annotations"][OUTCOMES].is_null()));
}

#[test]
fn without_a_record_only_evidence_of_having_been_stable_skips_steps() {
    let anti_affinity = json!({"antiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {}}});
    for (canary, phase_of_v2) in [(json!({}), "Paused"), (anti_affinity, "Healthy")] {
        let app = deploy_with_window("window-unrecorded", merged(pausing_at(&[50]), canary));
        release(&app, "v2");
        release(&app, "v3");
        app.patch("Rollout", "web", json!({"metadata": {"annotations": {OUTCOMES: null}}}));
        app.after_more_passes();
        assert!(app.get("Rollout", "web")["metadata"]["annotations"][OUTCOMES].is_null());
        app.set_image("v2");
        app.wait_for_phase(phase_of_v2);
        app.set_image("v1");
        assert_eq!(app.wait_for_phase("Healthy")["stableRS"], app.hash_of("v1"));
    }
}

#[test]
fn undo_returns_to_the_last_stable_revision() {
    let app = App::new("undo-aborted");
    app.deploy(2, pausing_at(&[50]));
    release(&app, "v2");
    abort_release(&app, "v3");
    abort_release(&app, "v4");
    assert_eq!(app.serin("undo web").succeeds(), "rollout 'web' undo to revision 2 (web:v2)\n");
    app.wait_for_phase("Healthy");

    abort_release(&app, "v5");
    release(&app, "v6");
    // A superseded rollback gives v1 a higher revision number than v2, which was stable more recently.
    app.set_image("v1");
    app.wait_for_pause_at(1);
    app.order("undo");
    assert_eq!(app.wait_for_phase("Healthy")["stableRS"], app.hash_of("v6"));
    assert_eq!(app.serin("undo web").succeeds(), "rollout 'web' undo to revision 5 (web:v2)\n");
    app.wait_for_pause_at(1);
    assert_eq!(app.serin("undo web --to-revision 3").succeeds(), "rollout 'web' undo to revision 3 (web:v3)\n");
}
