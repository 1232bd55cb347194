//! Objects that another controller, or a newer Kubernetes, has written.

use serde_json::json;
use serin_crds::hash::{pod_template_hash_v1_8, step_hash_v1_8};

use super::world::{World, analysis, key, template};
use crate::runtime::object::Kind;

#[test]
fn hashes_of_another_argo_version_restart_and_reset_nothing() {
    let steps = json!([{"setWeight": 50}, {"pause": {}}, {"analysis": analysis()}]);
    let mut world = World::deployed(2, json!({"steps": steps}));
    world.update_to("v2");
    let status = world.status();
    let mut objects = world.objects();
    for hash in [&status["stableRS"], &status["currentPodHash"]].map(|hash| hash.as_str().unwrap()) {
        let rename = |text: &str| text.replace(hash, &format!("old{hash}"));
        let renamed = objects.all.iter().map(|(old, object)| {
            (key(old.kind, &rename(old.name())), serde_json::from_str(&rename(&object.to_string())).unwrap())
        });
        objects.all = renamed.collect();
    }
    world.server.0.lock().objects = objects;
    let old_step_hash = step_hash_v1_8(&serde_json::from_value::<Vec<_>>(steps).unwrap());
    assert_ne!(status["currentStepHash"], old_step_hash);
    world.order(json!({"currentStepHash": old_step_hash}));
    let progressing = world.status();

    world.requests();
    world.restart();
    world.settle();
    assert_eq!((world.requests(), world.status()), (vec![], progressing));
    world.update_to("v3");
    assert_eq!(world.status()["currentStepHash"], old_step_hash);
}

#[test]
fn a_replica_set_of_v1_8_is_found_by_its_hash_whatever_was_injected_into_it() {
    let mut world = World::deployed(1, json!({}));
    let (mut objects, current) = (world.objects(), world.status()["currentPodHash"].as_str().unwrap().to_owned());
    let template = objects.of(Kind::Rollout).next().unwrap()["spec"]["template"].clone();
    let old = pod_template_hash_v1_8(&template.into(), None).unwrap();
    let renamed = objects.all.iter().map(|(at, object)| {
        let object = serde_json::from_str(&object.to_string().replace(&current, &old)).unwrap();
        (key(at.kind, &at.name().replace(&current, &old)), object)
    });
    objects.all = renamed.collect();
    world.server.0.lock().objects = objects;
    world.merge(
        &key(Kind::ReplicaSet, &format!("web-{old}")),
        json!({"spec": {"template": {"spec": {"affinity": {}}}}}),
    );
    world.restart();
    world.settle();
    assert_eq!((world.objects().of(Kind::ReplicaSet).count(), &world.status()["currentPodHash"]), (1, &json!(old)));
}

#[test]
fn unknown_status_fields_pass_through() {
    let mut world = World::deployed(1, json!({}));
    world.order(json!({"novel": 1, "canary": {"novel": 2}}));
    world.update_to("v2");
    let status = world.status();
    assert_eq!(
        (&status["novel"], &status["canary"]["novel"], &status["phase"]),
        (&json!(1), &json!(2), &json!("Healthy"))
    );
}

#[test]
fn an_edit_to_only_an_unknown_pod_field_starts_a_revision_that_has_it() {
    let mut world = World::deployed(1, json!({}));
    for (value, revisions) in [(json!("a"), 2), (json!("b"), 3), (json!("a"), 3), (json!(null), 3)] {
        world.edit(json!({"template": {"spec": {"novel": value}}}));
        world.settle();
        let objects = world.objects();
        let running: Vec<_> = objects.of(Kind::ReplicaSet).filter(|set| set["spec"]["replicas"] == 1).collect();
        assert_eq!(running.iter().map(|set| &set["spec"]["template"]["spec"]["novel"]).collect::<Vec<_>>(), [&value]);
        assert_eq!(objects.of(Kind::ReplicaSet).count(), revisions);
    }
}

#[test]
fn an_unknown_pod_field_that_the_last_controller_dropped_restarts_nothing() {
    let mut world = World::deployed(1, json!({}));
    world.edit(json!({"template": {"spec": {"novel": "a"}}}));
    world.order(json!({"observedGeneration": "2"}));
    world.settle();
    world.edit(json!({"replicas": 2}));
    world.settle();
    assert_eq!(world.sizes(), "v1=2");
}

#[test]
fn a_stranger_with_our_replica_sets_name_is_left_alone() {
    let mut world = World::deployed(1, json!({}));
    let hash = serin_crds::hash::pod_template_hash(&template("v2").into(), None).unwrap();
    world.merge(
        &key(Kind::ReplicaSet, &format!("web-{hash}")),
        json!({"spec": {"replicas": 7, "template": template("other")}}),
    );
    world.update_to("v2");
    assert_eq!((world.sizes(), &world.status()["collisionCount"]), ("other=7 v1=0 v2=1".into(), &json!(1)));
}

#[test]
fn an_abort_with_an_unsupported_router_restores_stable_and_keeps_the_canarys_pods() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 25}, {"pause": {}}]}));
    world.update_to("v2");
    world.edit(json!({"strategy": {"canary": {"trafficRouting": {"ambassador": {"mappings": ["web"]}}}}}));
    world.order(json!({"abort": true}));
    world.settle();
    assert!(world.message().contains("trafficRouting"), "{}", world.message());
    assert_eq!((world.sizes(), world.served()), ("v1=4 v2=1".into(), ["v1".into(), "v1".into()]));
    world.edit(json!({"replicas": 8}));
    world.settle();
    assert_eq!(world.sizes(), "v1=8 v2=2");
}

#[test]
fn a_routed_canary_follows_its_recorded_weight_without_drift() {
    let mut world = World::deployed(10, json!({"steps": [{"setWeight": 10}, {"pause": {}}]}));
    world.update_to("v2");
    world.edit(json!({"strategy": {"canary": {"trafficRouting": {"ambassador": {"mappings": ["web"]}}}}}));
    let canary = json!({"weight": 10, "podTemplateHash": world.status()["currentPodHash"]});
    world.order(json!({"canary": {"weights": {"canary": canary, "stable": {"weight": 90}}}}));
    for replicas in [11, 10, 11, 10, 0, 10] {
        world.edit(json!({"replicas": replicas}));
        world.settle();
    }
    assert_eq!(world.sizes(), "v1=10 v2=1");
}

#[test]
fn a_restart_that_is_over_asks_for_nothing() {
    let mut world = World::deployed(1, json!({}));
    world.order(json!({"restartedAt": "2025-01-01T00:00:00Z"}));
    world.edit(json!({"restartAt": "2025-01-01T00:00:00Z"}));
    world.requests();
    world.settle();
    assert_eq!(world.phase(), "Healthy");
    assert_eq!(world.requests(), ["patch Rollout"]);
}
