//! `workloadRef`.

use serde_json::json;

use crate::support::*;

const GENERATION: &str = "rollout.argoproj.io/workload-generation";

#[test]
fn each_kind_supplies_the_template_and_its_edits_start_updates() {
    for kind in ["Deployment", "ReplicaSet", "PodTemplate"] {
        let (app, source) = (App::new("workload"), source_workload(kind, 0));
        app.add(referring_to(&source, 2, pausing_at(&[50])));
        app.wait_for_invalid_spec(&["spec.workloadRef.name", kind, "does not exist"]);
        app.apply_json(&source);
        app.wait_for_phase("Healthy");
        app.apply_json(&serde_json::from_str(&source.to_string().replace("web:v1", "web:v2")).unwrap());
        let (paused, stored) = (app.wait_for_pause_at(1), app.get("Rollout", "web"));
        assert_eq!(
            [&paused["workloadObservedGeneration"], &stored["metadata"]["annotations"][GENERATION]],
            ["2"; 2],
            "{kind}"
        );
        assert_eq!((app.sizes().as_str(), tag(&stored)), ("v1=1 v2=1", ""));

        app.delete(kind, "source");
        app.wait_for_invalid_spec(&["does not exist"]);
        app.scale(4);
        app.wait_for_sizes("v1=2 v2=2");
    }
}

#[test]
fn a_deployment_gives_up_its_pods_as_it_is_told_to() {
    for (mode, meanwhile, at_last) in [("never", 3, 3), ("onsuccess", 3, 0), ("progressively", 1, 0)] {
        let (app, source) = (App::new(mode), source_workload("Deployment", 3));
        app.apply_json(&source);
        app.add(merged(
            referring_to(&source, 3, json!({})),
            json!({"spec": {"minReadySeconds": 500, "workloadRef": {"scaleDown": mode}}}),
        ));
        app.wait_for_status("has its pods", |status| status["readyReplicas"] == 3);
        let size = || app.get("Deployment", "source")["spec"]["replicas"].take();
        assert_eq!(size(), 3, "no pod is available yet");

        // Two of its pods have been ready for long enough.
        let ours = app.pods().into_iter().filter(|pod| pod["metadata"]["labels"][HASH_LABEL].is_string());
        for pod in ours.take(2) {
            let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"});
            app.patch_status("Pod", text(&pod["metadata"]["name"]), json!({"conditions": [ready]}));
        }
        app.wait_for_status("has two pods", |status| status["availableReplicas"] == 2);
        assert_eq!(size(), meanwhile, "{mode}");
        app.edit(json!({"minReadySeconds": 0}));
        app.wait_for_phase("Healthy");
        assert_eq!(size(), at_last, "{mode}");
        app.scale(5);
        app.wait_for_status("has grown", |status| status["availableReplicas"] == 5);
        assert_eq!(size(), at_last, "{mode}");
    }
}

#[test]
fn a_rollout_staged_at_zero_takes_neither_pods_nor_traffic_from_its_deployment() {
    let (app, source) = (App::new("staged"), source_workload("Deployment", 2));
    app.apply_json(&source);
    app.add_services(&["active"]);
    let mut manifest = referring_to(&source, 0, json!({}));
    manifest["spec"]["strategy"] = json!({"blueGreen": {"activeService": "active"}});
    manifest["spec"]["workloadRef"]["scaleDown"] = "onsuccess".into();
    app.add(manifest);
    let taken = || {
        (
            app.get("Service", "active")["spec"]["selector"] != json!({"app": "web"}),
            app.get("Deployment", "source")["spec"]["replicas"] == 0,
        )
    };
    app.wait_for_status("has a stable version", |status| status["stableRS"].is_string());
    app.edit(json!({"revisionHistoryLimit": 3}));
    app.wait_for_status("has been planned again", |status| status["observedGeneration"] == "2");
    assert_eq!(taken(), (false, false));
    app.scale(2);
    app.wait_for_phase("Healthy");
    assert_eq!(taken(), (true, true));
}

fn get_deployment_size(app: &App) -> serde_json::Value {
    app.get("Deployment", "source")["spec"]["replicas"].take()
}

#[test]
fn replicas_default_to_the_deployments_and_scale_down_holds_at_every_revision() {
    for mode in ["onsuccess", "progressively"] {
        let (app, source) = (App::new("reapplied"), source_workload("Deployment", 6));
        let mut manifest = referring_to(&source, 0, pausing_at(&[50]));
        manifest["spec"].as_object_mut().unwrap().remove("replicas");
        manifest["spec"]["workloadRef"]["scaleDown"] = mode.into();
        app.add(manifest);
        app.wait_for_invalid_spec(&["does not exist"]);
        app.apply_json(&source);
        assert_eq!(app.wait_for_phase("Healthy")["availableReplicas"], 6, "{mode}");
        wait_until_equal("the Deployment's size", || get_deployment_size(&app), 0);

        app.apply_json(&with_image(source.clone(), "v2"));
        app.wait_for_pause_at(1);
        assert_eq!(get_deployment_size(&app), 0, "{mode}");
        app.apply_json(&with_image(source.clone(), "v2"));
        wait_until_equal("the Deployment's size in mid-update", || get_deployment_size(&app), 0);
        app.order("abort");
        app.wait_for_abort();
        app.apply_json(&with_image(source, "v2"));
        wait_until_equal("the Deployment's size after the abort", || get_deployment_size(&app), 0);

        app.edit(json!({"replicas": null}));
        app.wait_until("Rollout", "web", "keeps its size", |rollout| rollout["spec"]["replicas"] == 6);
    }
}

#[test]
fn after_a_failed_first_revision_the_deployment_keeps_its_pods_until_another_is_promoted() {
    for mode in ["onsuccess", "progressively"] {
        let (app, source) = (App::new("first-failed"), source_workload("Deployment", 4));
        app.apply_json(&with_image(source.clone(), "v1-failing"));
        let manifest = referring_to(&source, 4, merged(pausing_at(&[50]), json!({"maxSurge": 4})));
        app.add(merged(manifest, json!({"spec": {"workloadRef": {"scaleDown": mode}}})));
        app.wait_for_status("has pods", |status| status["replicas"] == 4);
        app.set_image("v2");
        app.wait_for_status("has available canary pods", |status| status["availableReplicas"] == 2);
        app.after_more_passes();
        assert_eq!(get_deployment_size(&app), 4, "{mode}");
        app.order("promote --full");
        app.wait_for_phase("Healthy");
        wait_until_equal("the Deployment's size", || get_deployment_size(&app), 0);
    }
}
