//! `canaryMetadata` and `stableMetadata`.

use serde_json::{Value, json};

use crate::support::*;

/// Each pod's image, role label and note, and name.
fn pods(app: &App) -> (Vec<String>, Vec<Value>) {
    let mut pods = app.pods();
    pods.sort_by_key(|pod| (pod["spec"]["containers"][0]["image"].to_string(), pod["metadata"]["name"].to_string()));
    let describe = |pod: &Value| {
        let (image, metadata) = (&pod["spec"]["containers"][0]["image"], &pod["metadata"]);
        [image, &metadata["labels"]["role"], &metadata["annotations"]["note"]].map(text).join(" ").trim_end().to_owned()
    };
    (pods.iter().map(describe).collect(), pods.iter().map(|pod| pod["metadata"]["uid"].clone()).collect())
}

#[test]
fn pods_carry_the_metadata_of_their_role_and_none_is_replaced_for_it() {
    let app = App::new("pod-metadata");
    let roles = json!({
        "canaryMetadata": {"labels": {"role": "canary"}, "annotations": {"note": "new"}},
        "stableMetadata": {"labels": {"role": "stable"}},
    });
    app.deploy_and_pause(2, merged(pausing_at(&[50]), roles));
    let (seen, before) = pods(&app);
    assert_eq!(seen, ["web:v1 stable", "web:v2 canary new"]);

    let canary = app.list("Pod").into_iter().find(|pod| pod["metadata"]["uid"] == before[1]).unwrap();
    let name = text(&canary["metadata"]["name"]);
    app.patch("Pod", name, json!({"metadata": {"finalizers": ["example.com/keep"], "labels": {"other": "kept"}}}));
    app.order("promote");
    app.wait_for_phase("Healthy");
    let (seen, promoted) = pods(&app);
    assert_eq!((seen, promoted.contains(&before[1])), (vec!["web:v2 stable".to_owned(); 2], true));
    let kept = app.get("Pod", name)["metadata"].take();
    assert_eq!([&kept["finalizers"][0], &kept["labels"]["other"]], ["example.com/keep", "kept"]);

    app.edit(json!({"strategy": {"canary": {"stableMetadata": null}}}));
    app.wait_for_phase("Healthy");
    assert_eq!((pods(&app), app.replica_sets().len()), ((vec!["web:v2".to_owned(); 2], promoted), 2));

    app.edit(json!({"strategy": {"canary": {"stableMetadata": {"labels": {"app": "other"}}}}}));
    app.wait_for_invalid_spec(&["stableMetadata.labels", "spec.selector"]);
}

/// Deploys a template that has its own values for the keys that roles set.
fn deploy_with_own_values(prefix: &str, manifest: Value) -> App {
    let app = App::new(prefix);
    app.add_services(&["active", "preview"]);
    let metadata = json!({"labels": {"role": "live"}, "annotations": {"note": "own"}});
    app.add(merged(manifest, json!({"spec": {"template": {"metadata": metadata}}})));
    app.wait_for_phase("Healthy");
    app
}

fn build_trial_metadata() -> Value {
    json!({"labels": {"role": "trial"}, "annotations": {"note": "new"}})
}

#[test]
fn the_templates_own_values_return_when_a_role_ends() {
    let preview = json!({"previewMetadata": build_trial_metadata(), "autoPromotionEnabled": false, "previewReplicaCount": 1, "scaleDownDelaySeconds": 0});
    let canary = merged(pausing_at(&[50]), json!({"canaryMetadata": build_trial_metadata()}));
    for manifest in [rollout("web", 2, canary), blue_green(2, preview)] {
        let app = deploy_with_own_values("own-values", manifest);
        let template = app.get("Rollout", "web")["spec"]["template"]["metadata"].take();
        for (verb, tag) in [("set image web web=web:v2", "v2"), ("undo web", "v1")] {
            app.serin(verb).succeeds();
            app.wait_for_phase("Paused");
            assert!(pods(&app).0.contains(&format!("web:{tag} trial new")), "{:?}", pods(&app));
            app.order("promote");
            app.wait_for_phase("Healthy");
            wait_until_equal("the pods' metadata", || pods(&app).0, vec![format!("web:{tag} live own"); 2]);
        }
        assert_eq!(app.get("Rollout", "web")["spec"]["template"]["metadata"], template);
        assert_eq!(app.replica_sets().len(), 2);
    }
}

#[test]
fn a_stable_role_added_in_mid_update_loses_no_value_of_the_stable_template() {
    let app = deploy_with_own_values("late-role", rollout("web", 2, pausing_at(&[50])));
    let template = app.get("Rollout", "web")["spec"]["template"]["metadata"].take();
    app.set_image("v2");
    app.wait_for_pause_at(1);
    app.edit(json!({"strategy": {"canary": {"stableMetadata": build_trial_metadata()}}}));
    wait_until_equal("the pods' metadata", || pods(&app).0, ["web:v1 trial new", "web:v2 live own"]);
    app.order("undo");
    app.wait_for_phase("Healthy");
    assert_eq!(app.get("Rollout", "web")["spec"]["template"]["metadata"], template);
    app.edit(json!({"strategy": {"canary": {"stableMetadata": null}}}));
    app.wait_for_phase("Healthy");
    assert_eq!((pods(&app).0, app.replica_sets().len()), (vec!["web:v1 live own".to_owned(); 2], 2));
}

#[test]
fn values_that_an_earlier_controller_removed_are_restored_in_place() {
    let app =
        deploy_with_own_values("lost-values", rollout("web", 2, json!({"canaryMetadata": build_trial_metadata()})));
    let before = pods(&app);
    let removal = json!({"metadata": {"labels": {"role": null}, "annotations": {"note": null}}});
    for pod in app.pods() {
        app.patch("Pod", text(&pod["metadata"]["name"]), removal.clone());
    }
    let unrecorded = json!({"annotations": {"serin.dev/original-metadata": null}});
    let name = format!("web-{}", app.hash_of("v1"));
    app.patch("ReplicaSet", &name, json!({"metadata": unrecorded, "spec": {"template": removal}}));
    wait_until_equal("the pods' metadata", || pods(&app), before);
    assert_eq!(app.get("ReplicaSet", &name)["spec"]["template"]["metadata"]["labels"]["role"], "live");
}
