//! The progress deadline.

use serde_json::json;
use serin_lab::AuditEntry;

use crate::support::*;

#[test]
fn pods_that_never_start_degrade_the_update_and_abort_it_only_on_request() {
    let app = App::new("deadline");
    app.deploy(4, pausing_at(&[50]));
    app.edit(json!({"progressDeadlineSeconds": 2}));
    app.set_image("v2-unpullable");
    let status = app.wait_for_phase("Degraded");
    let name = format!("web-{}", app.hash_of("v2-unpullable"));
    assert_eq!(
        status["message"],
        format!("ProgressDeadlineExceeded: ReplicaSet \"{name}\" has timed out progressing.")
    );
    assert_eq!(condition(&status, "Progressing")["status"], "False");
    let is_live_read = |entry: &AuditEntry| {
        entry.namespace == app.name && entry.resource == "replicasets" && ["get", "list"].contains(&&*entry.verb)
    };
    assert!(Controller::shared().audit().iter().any(is_live_read), "a timeout rests on more than the watch");
    assert!(app.after_more_passes()["abort"].is_null());
    assert_eq!(app.sizes(), "v1=3 v2-unpullable=2");

    app.edit(json!({"progressDeadlineAbort": true}));
    app.wait_for_status("is aborted", |status| status["abort"] == true && status["phase"] == "Degraded");
    app.wait_for_sizes("v1=4");

    app.edit(json!({"progressDeadlineSeconds": 600}));
    app.set_image("v3");
    app.wait_for_pause_at(1);
}

#[test]
fn flapping_pods_are_not_progress() {
    let app = App::new("flapping");
    app.deploy(2, pausing_at(&[50]));
    // Ready again and again within the deadline, but never for long enough to be available.
    app.edit(json!({"minReadySeconds": 5, "progressDeadlineSeconds": 6, "progressDeadlineAbort": true}));
    app.set_image("v2-flapping1");
    app.wait_for_status("is aborted", |status| status["abort"] == true);
    app.wait_for_sizes("v1=2");
}

#[test]
fn later_progress_clears_a_timeout() {
    let app = App::new("late");
    let recording = Recording::start(&app);
    app.deploy(1, json!({}));
    app.edit(json!({"progressDeadlineSeconds": 1}));
    app.set_image("v2-slow12");
    app.wait_for_phase("Healthy");
    assert_eq!(app.sizes(), "v2-slow12=1");
    let versions = recording.versions_of("Rollout");
    assert!(versions.iter().any(|it| text(&it["status"]["message"]).starts_with("ProgressDeadlineExceeded")));
}

#[test]
fn a_pause_is_not_on_the_clock() {
    let app = App::new("deadline-pause");
    let recording = Recording::start(&app);
    app.deploy_and_pause(
        2,
        json!({"steps": [{"setWeight": 50}, {"pause": {}}, {"pause": {"duration": 6}}, {"pause": {}}]}),
    );
    app.edit(json!({"progressDeadlineSeconds": 3, "progressDeadlineAbort": true}));
    app.order("promote");
    app.wait_for_pause_at(3);
    assert!(recording.versions_of("Rollout").iter().all(|it| it["status"]["phase"] != "Degraded"));
}

#[test]
fn pods_that_are_added_after_an_update_are_not_charged_to_it() {
    let app = App::new("deadline-scale");
    let recording = Recording::start(&app);
    app.deploy(1, json!({}));
    app.set_image("v2-slow4");
    app.wait_for_phase("Healthy");
    app.edit(json!({"progressDeadlineSeconds": 1, "progressDeadlineAbort": true}));
    app.scale(3);
    app.wait_for_phase("Healthy");
    assert_eq!(app.sizes(), "v2-slow4=3");
    assert!(recording.versions_of("Rollout").iter().all(|it| it["status"]["abort"].is_null()));
}
