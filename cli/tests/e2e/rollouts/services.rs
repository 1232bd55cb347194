//! The stable and canary Services.

use serde_json::{Value, json};

use crate::support::*;

fn with_services(canary: Value) -> Value {
    merged(canary, json!({"stableService": "stable", "canaryService": "canary"}))
}

#[track_caller]
fn assert_selected(app: &App, stable: &str, canary: &str) {
    assert_eq!([app.selected_by("stable"), app.selected_by("canary")], [stable, canary]);
}

#[test]
fn services_follow_an_update_and_never_select_a_version_without_pods() {
    let app = App::new("services");
    let recording = Recording::start(&app);
    app.add_services(&["stable", "canary"]);
    app.deploy(4, with_services(pausing_at(&[25, 100])));
    assert_selected(&app, "v1", "v1");
    let service = app.get("Service", "stable");
    assert_eq!(service["metadata"]["annotations"]["argo-rollouts.argoproj.io/managed-by-rollouts"], "web");
    assert_eq!(service["spec"]["selector"]["app"], "web");

    app.set_image("v2-slow0.5");
    app.wait_for_pause_at(1);
    assert_selected(&app, "v1", "v2-slow0.5");
    app.order("abort");
    app.wait_for_abort();
    assert_selected(&app, "v1", "v1");

    app.order("retry rollout");
    app.wait_for_pause_at(1);
    app.set_image("v3-slow0.5");
    app.wait_for_pause_at(1);
    assert_selected(&app, "v1", "v3-slow0.5");

    app.order("promote");
    app.wait_for_pause_at(3);
    assert_eq!(app.sizes(), "v3-slow0.5=4");
    app.order("abort");
    app.wait_for_sizes("v1=4");
    assert_selected(&app, "v1", "v1");

    app.order("promote --full");
    app.wait_for_phase("Healthy");
    assert_selected(&app, "v3-slow0.5", "v3-slow0.5");
    recording.assert_services_keep_a_pod();
    assert!(app.event_reasons().contains(&"SwitchService".into()));
}

#[test]
fn a_service_must_exist_fit_the_pods_and_belong_to_one_rollout() {
    let app = App::new("service-checks");
    app.add_services(&["stable"]);
    app.add(rollout("web", 1, with_services(json!({}))));
    app.wait_for_invalid_spec(&["canaryService", "canary"]);

    let spec = json!({"clusterIP": "None", "selector": {"app": "web", "tier": "front"}});
    app.apply_json(&object("Service", "canary", spec));
    app.wait_for_invalid_spec(&["canaryService", "tier"]);
    app.add_services(&["canary"]);
    app.wait_for_phase("Healthy");

    let mut rival = rollout("web", 1, with_services(json!({})));
    rival["metadata"]["name"] = json!("rival");
    app.add(merged(rival, json!({"spec": {"template": {"metadata": {"labels": {"rival": "yes"}}}}})));
    app.wait_until("Rollout", "rival", "is refused the Service", |rival| rival["status"]["phase"] == "Degraded");
    assert_eq!(app.after_more_passes()["phase"], "Healthy");
    assert_eq!(app.sizes(), "v1=1");
}

#[test]
fn a_client_that_keeps_resetting_a_selector_is_named_in_a_condition() {
    let app = App::new("reverted");
    app.add_services(&["stable", "canary"]);
    app.deploy(1, with_services(json!({})));
    let reset =
        r#"patch service stable --field-manager gitops -p {"spec":{"selector":{"rollouts-pod-template-hash":null}}}"#;
    wait_for_text(
        || {
            app.kubectl(reset).succeeds();
            app.status()["conditions"].to_string()
        },
        &["Blocked", "gitops", "keeps reverting this change"],
    );
    wait_until_equal("the selector is set again", || app.selected_by("stable"), "v1");
    app.wait_for_status("the condition is removed", |status| !status["conditions"].to_string().contains("Blocked"));
}
