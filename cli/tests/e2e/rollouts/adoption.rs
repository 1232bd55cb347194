//! What a deleted Rollout leaves behind.

use serde_json::{Value, json};

use crate::support::*;

fn wait_until_released(app: &App, service: &str) {
    app.wait_until("Service", service, "is as the user wrote it", |it| {
        it["spec"]["selector"] == json!({"app": "web"}) && it["metadata"]["annotations"].is_null()
    });
}

#[test]
fn a_rollout_of_another_name_adopts_orphans_and_replaces_no_pod() {
    let app = App::new("orphans");
    app.add_services(&["stable"]);
    app.deploy(2, json!({"stableService": "stable"}));
    app.add(rollout("other", 1, json!({})));
    app.wait_until("Rollout", "other", "is healthy", |it| it["status"]["phase"] == "Healthy");
    let pods = app.pod_uids();
    app.kubectl("delete rollouts web other --cascade=orphan").succeeds();
    wait_until_released(&app, "stable");

    let mut renamed = rollout("web", 2, json!({}));
    renamed["metadata"]["name"] = "shop".into();
    app.add(renamed);
    app.wait_until("Rollout", "shop", "is healthy", |it| it["status"]["phase"] == "Healthy");
    let owners: Vec<_> =
        app.list("ReplicaSet").iter().map(|set| set["metadata"]["ownerReferences"][0]["name"].clone()).collect();
    assert_eq!((owners, app.pod_uids()), (vec![Value::Null, json!("shop")], pods));
}

#[test]
fn a_service_is_released_when_it_is_unnamed_or_its_rollout_went_while_nobody_looked() {
    let mut controller = Controller::dedicated("release", "");
    let app = App::served_by(&controller, "release");
    app.add_services(&["stable", "canary"]);
    app.deploy(1, json!({"stableService": "stable", "canaryService": "canary"}));
    app.edit(json!({"strategy": {"canary": {"canaryService": null}}}));
    wait_until_released(&app, "canary");
    assert_eq!(app.selected_by("stable"), "v1");
    controller.kill();
    app.delete("Rollout", "web");
    controller.restart();
    wait_until_released(&app, "stable");
}
