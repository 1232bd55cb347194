//! What Argo CD does to a Rollout, and what it concludes from the status.

use serde_json::{Value, json};

use crate::support::*;

/// Argo CD sends an action's changes as merge patches: status to the subresource, the rest to the object.
fn act(app: &App, status: Value) {
    app.patch_status("Rollout", "web", status);
}

/// Applies server-side as a GitOps tool does, failing on any conflict over a field.
#[track_caller]
fn sync(app: &App, manifests: &[Value]) {
    let file = app.save("sync.json", json!({"apiVersion": "v1", "kind": "List", "items": manifests}));
    app.kubectl(&format!("apply --server-side --validate=false --field-manager=argocd-controller -f {file}"))
        .succeeds();
}

#[test]
fn the_pause_resume_and_skip_actions() {
    let app = App::new("gitops-resume");
    app.deploy_and_pause(4, pausing_at(&[25, 50, 75]));
    act(&app, json!({"pauseConditions": null}));
    app.wait_for_pause_at(3);

    act(&app, json!({"pauseConditions": null, "currentStepIndex": 4}));
    app.wait_for_pause_at(5);
    assert_eq!(app.sizes(), "v1=1 v2=3");

    app.edit(json!({"paused": true}));
    assert_eq!(app.wait_for_phase("Paused")["message"], "manually paused");
    // The two halves of `resume` are separate writes, and the controller may look between them.
    act(&app, json!({"pauseConditions": null}));
    app.after_more_passes();
    assert_eq!(app.sizes(), "v1=1 v2=3");
    app.edit(json!({"paused": false}));
    app.wait_for_phase("Healthy");
    assert_eq!(app.sizes(), "v2=4");
}

#[test]
fn the_abort_retry_restart_and_promote_full_actions() {
    let app = App::new("gitops-abort");
    app.deploy_and_pause(4, pausing_at(&[25, 50]));
    act(&app, json!({"abort": true}));
    app.wait_for_abort();
    app.wait_for_sizes("v1=4");
    act(&app, json!({"abort": null}));
    app.wait_for_pause_at(1);

    let before = app.pod_uids();
    app.restart();
    app.wait_for_status("has restarted", |status| status["restartedAt"].is_string());
    app.wait_for_pause_at(1);
    assert!(app.pod_uids().is_disjoint(&before));

    act(&app, json!({"promoteFull": true}));
    app.wait_for_phase("Healthy");
    assert_eq!(app.sizes(), "v2=4");
}

#[test]
fn the_terminate_action_passes_a_run_that_has_measured() {
    let app = App::new("gitops-terminate");
    app.add(template("long", merged(success_rate_metric(), json!({"count": 1000}))));
    app.deploy(2, json!({"steps": [{"setWeight": 50}, {"analysis": analysis("long")}]}));
    app.set_image("v2");
    let status =
        app.wait_for_status("has a run", |status| status["canary"]["currentStepAnalysisRunStatus"].is_object());
    let run = text(&status["canary"]["currentStepAnalysisRunStatus"]["name"]);
    app.wait_until("AnalysisRun", run, "passes", |run| run["status"]["metricResults"][0]["successful"].is_number());
    app.patch("AnalysisRun", run, json!({"spec": {"terminate": true}}));
    app.wait_for_phase("Healthy");
    assert_eq!(app.sizes(), "v2=2");
}

#[test]
fn a_sync_never_looks_finished_before_it_is() {
    let app = App::new("gitops-health");
    let recording = Recording::start(&app);
    let stepped = json!({"steps": [{"setWeight": 50}, {"pause": {"duration": 1}}]});
    for (tag, replicas, canary) in [
        ("v1-slow0.5", 2, &stepped),
        ("v2-slow0.5", 2, &stepped),
        ("v2-slow0.5", 4, &stepped),
        ("v1-slow0.5", 3, &stepped),
        ("v3", 3, &json!({"maxSurge": 1})),
        ("v3", 1, &json!({"maxSurge": 1})),
    ] {
        app.add(with_image(rollout("web", replicas, canary.clone()), tag));
        app.wait_for_phase("Healthy");
    }
    app.add(with_image(rollout("web", 1, json!({"steps": [{"setWeight": 101}]})), "v4"));
    app.wait_for_invalid_spec(&["setWeight"]);
    app.add(with_image(rollout("web", 1, pausing_at(&[50])), "v4"));
    app.wait_for_pause_at(1);
    app.add(with_image(rollout("web", 1, pausing_at(&[50])), "v3"));
    app.wait_for_phase("Healthy");
    recording.assert_healthy_is_never_outdated();
}

#[test]
fn a_manifest_applied_again_in_mid_update_changes_nothing() {
    let app = App::new("gitops-sync");

    let canary = merged(pausing_at(&[25]), json!({"stableService": "stable", "canaryService": "canary"}));
    let first = rollout("web", 4, canary);
    sync(&app, &[service("stable"), service("canary"), first.clone()]);
    app.wait_for_phase("Healthy");
    let second = [with_image(first, "v2")];
    sync(&app, &second);
    app.wait_for_pause_at(1);

    let facts = || {
        let rollout = app.get("Rollout", "web");
        let sets: Vec<_> = app.replica_sets().iter().map(|set| set["metadata"]["generation"].clone()).collect();
        let (metadata, status) = (&rollout["metadata"], &rollout["status"]);
        json!([metadata["annotations"], status["pauseConditions"], status["currentStepIndex"], sets])
    };
    let (before, generation) = (facts(), app.get("Rollout", "web")["metadata"]["generation"].take());
    sync(&app, &second);
    assert_eq!(app.get("Rollout", "web")["metadata"]["generation"], generation);
    app.after_more_passes();
    assert_eq!(facts(), before);
    assert_eq!([app.selected_by("stable"), app.selected_by("canary")], ["v1", "v2"]);
}
