//! A Rollout takes back what it wrote when its spec stops naming a route, router, annotation or strategy.

use serde_json::{Value, json};
use serin_crds::gateway::PLUGIN;

use super::routes::{ALL_ROUTERS, MULTI_ROUTE_ROUTERS, NGINX_PREFIX, Router};
use super::server::Fault;
use super::world::{World, key, web};
use crate::runtime::api::Request;
use crate::runtime::object::Kind;
use crate::traffic::applied::ANNOTATION;

fn switch_to_blue_green(world: &World) {
    let blue_green = json!({"activeService": "stable", "previewService": "canary", "autoPromotionEnabled": false});
    world.edit(json!({"strategy": {"canary": null, "blueGreen": blue_green}}));
}

fn remove_routing(world: &World) {
    world.edit_canary(json!({"trafficRouting": null, "dynamicStableScale": null}));
}

fn get_annotations(world: &World, kind: Kind, name: &str) -> Value {
    world.objects().all[&key(kind, name)]["metadata"]["annotations"].clone()
}

fn set_record(world: &World, record: Value) {
    world.merge(&web(), json!({"metadata": {"annotations": {ANNOTATION: record}}}));
}

#[test]
fn the_weight_returns_to_zero_and_drains_before_blue_green_begins() {
    for router in ALL_ROUTERS {
        let mut world = router.start_update();
        switch_to_blue_green(&world);
        world.restart();
        world.settle();
        assert_eq!((router.get_weight(&world, "a"), world.sizes()), (Some(0), "v1=4 v2=2".into()), "{router:?}");
        assert_eq!(world.status()["blueGreen"]["activeSelector"], Value::Null);
        world.wait_for_drains();
        let is_generated = matches!(router, Router::Nginx | Router::Smi);
        assert_eq!(router.get_weight(&world, "a"), (!is_generated).then_some(0), "{router:?}");
        assert_eq!((world.sizes(), world.message()), ("v1=4 v2=4".into(), "BlueGreenPause".into()), "{router:?}");
        assert_eq!(get_annotations(&world, Kind::Rollout, "web")[ANNOTATION], Value::Null);
    }
}

#[test]
fn a_withdrawal_survives_a_crash_at_any_write() {
    for router in [Router::Alb, Router::Nginx] {
        for crash_index in 0..9 {
            let mut world = router.start_update();
            remove_routing(&world);
            let mut write_indexes = 0..;
            world.before_each_write(move |_, _, _| {
                (write_indexes.next() == Some(crash_index)).then_some(Fault::CrashAfter)
            });
            world.wait_for_drains();
            world.restart();
            world.wait_for_drains();
            let weights = ["a", "b"].map(|name| router.get_weight(&world, name).unwrap_or(0));
            assert_eq!((weights, world.sizes()), ([0, 0], "v1=2 v2=2".into()), "{router:?} {crash_index}");
            let ledger = &get_annotations(&world, Kind::Ingress, "b")["rollouts.argoproj.io/managed-alb-annotations"];
            assert_eq!(*ledger, Value::Null);
        }
    }
}

#[test]
fn only_the_route_that_is_no_longer_named_loses_its_weight() {
    for router in MULTI_ROUTE_ROUTERS {
        let mut world = router.start_update();
        world.edit_canary(json!({"trafficRouting": router.build_routing(&["a"])}));
        world.settle();
        assert_eq!(["a", "b"].map(|name| router.get_weight(&world, name)), [Some(50), Some(0)], "{router:?}");
        world.wait_for_drains();
        assert_eq!((router.get_weight(&world, "a"), world.phase()), (Some(50), "Paused".into()), "{router:?}");
    }
}

#[test]
fn a_route_that_loses_its_label_loses_its_weight() {
    let mut world = Router::Gateway.start_update();
    for name in ["a", "b"] {
        world.merge(&key(Kind::HttpRoute, name), json!({"metadata": {"labels": {"app": "web"}}}));
    }
    let settings = json!({"httpRoutes": null, "httpRouteSelector": {"matchLabels": {"app": "web"}}});
    world.edit_canary(json!({"trafficRouting": {"plugins": {PLUGIN: settings}}}));
    world.settle();
    world.merge(&key(Kind::HttpRoute, "b"), json!({"metadata": {"labels": {"app": null}}}));
    world.wait_for_drains();
    assert_eq!(["a", "b"].map(|name| Router::Gateway.get_weight(&world, name)), [Some(50), Some(0)]);
}

#[test]
fn a_removed_ingress_annotation_goes_and_the_weight_stays() {
    let annotate =
        |annotations: Value| json!({"trafficRouting": {"nginx": {"additionalIngressAnnotations": annotations}}});
    let mut world =
        Router::Nginx.start_update_with(annotate(json!({"canary-by-header": "a", "canary-by-cookie": "b"})));
    world.edit_canary(annotate(json!({"canary-by-header": null})));
    world.settle();
    let annotations = get_annotations(&world, Kind::Ingress, "web-a-canary");
    let read = |name: &str| annotations[format!("{NGINX_PREFIX}/canary-{name}")].as_str();
    assert_eq!(["by-header", "by-cookie", "weight"].map(read), [None, Some("b"), Some("50")]);
}

#[test]
fn a_header_route_goes_with_its_name_in_managed_routes() {
    let header = json!({"name": "testers", "match": [{"headerName": "tester", "headerValue": {"exact": "yes"}}]});
    let steps = json!([{"setWeight": 50}, {"setHeaderRoute": header}, {"pause": {}}]);
    for router in [Router::Alb, Router::Apisix, Router::Istio] {
        let mut world = router
            .start_update_with(json!({"steps": steps, "trafficRouting": {"managedRoutes": [{"name": "testers"}]}}));
        let has_header_route =
            |world: &World| world.objects().of(router.get_kind()).any(|route| route.to_string().contains("tester"));
        assert!(has_header_route(&world), "{router:?}");
        world.edit_canary(
            json!({"steps": [{"setWeight": 50}, {"pause": {}}], "trafficRouting": {"managedRoutes": null}}),
        );
        world.wait_for_drains();
        assert_eq!((has_header_route(&world), world.phase()), (false, "Paused".into()), "{router:?}");
    }
}

#[test]
fn renamed_services_keep_their_selectors_until_the_weight_has_drained() {
    let mut world = Router::Nginx.start_update();
    world.merge(&key(Kind::Service, "trial"), json!({"spec": {"selector": {"app": "web"}}}));
    world.edit_canary(json!({"canaryService": "trial"}));
    world.settle();
    assert_eq!((Router::Nginx.get_weight(&world, "a"), &*world.served()[1]), (Some(0), "v2"));
    world.wait_for_drains();
    assert_eq!((Router::Nginx.get_weight(&world, "a"), &*world.served()[1]), (Some(50), ""));
}

#[test]
fn a_former_active_service_does_not_reach_the_preview() {
    let mut world = World::deployed(2, json!({}));
    switch_to_blue_green(&world);
    world.update_to("v2");
    world.merge(&key(Kind::Service, "live"), json!({"spec": {"selector": {"app": "web"}}}));
    world.edit(json!({"strategy": {"blueGreen": {"activeService": "live"}}}));
    world.settle();
    assert_eq!(world.served()[0], "v1");
    world.order(json!({"promoteFull": true}));
    world.settle();
    assert_eq!(world.served()[0], "");
}

#[test]
fn a_takeover_records_an_update_in_one_write_and_a_settled_rollout_in_none() {
    let mut world = Router::Istio.start_update();
    set_record(&world, Value::Null);
    world.restart();
    world.requests();
    world.settle();
    assert_eq!(world.requests(), ["patch Rollout"]);

    world.order(json!({"promoteFull": true}));
    world.wait_for_drains();
    set_record(&world, Value::Null);
    world.restart();
    world.requests();
    world.settle();
    assert_eq!((world.requests(), world.phase()), (vec![], "Healthy".into()));
}

#[test]
fn an_edit_that_also_removes_the_record_is_withdrawn_from() {
    let mut world = Router::Istio.start_update();
    set_record(&world, Value::Null);
    remove_routing(&world);
    world.wait_for_drains();
    assert_eq!(Router::Istio.get_weight(&world, "a"), Some(0));
}

#[test]
fn a_forged_record_moves_no_traffic_of_another_rollout() {
    let mut world = World::deployed(2, json!({}));
    let backends = json!([{"name": "their-stable", "weight": 50}, {"name": "their-canary", "weight": 50}]);
    world.merge(&key(Kind::HttpRoute, "a"), json!({"spec": {"rules": [{"backendRefs": backends}]}}));
    for name in ["their-stable", "their-canary"] {
        let annotations = json!({"argo-rollouts.argoproj.io/managed-by-rollouts": "other"});
        world.merge(&key(Kind::Service, name), json!({"metadata": {"annotations": annotations}}));
    }
    let route = json!({"plugins": {PLUGIN: {"httpRoutes": [{"name": "a", "useHeaderRoutes": false}]}}});
    let record = json!({"stableService": "their-stable", "canaryService": "their-canary", "routes": [route]});
    set_record(&world, record.to_string().into());
    world.wait_for_drains();
    assert_eq!(Router::Gateway.get_weight(&world, "a"), Some(50));
    assert_eq!(get_annotations(&world, Kind::Rollout, "web")[ANNOTATION], Value::Null);
}

#[test]
fn without_permission_to_delete_a_canary_ingress_stays_at_weight_zero() {
    let mut world = Router::Nginx.start_update();
    world.before_each_write(|_, _, request| {
        matches!(request, Request::Delete(_)).then(|| Fault::Deny(403, "RBAC".into()))
    });
    remove_routing(&world);
    world.wait_for_drains();
    assert_eq!((Router::Nginx.get_weight(&world, "a"), world.sizes()), (Some(0), "v1=2 v2=2".into()));
    assert_eq!(world.get_condition("Blocked"), "");
}

#[test]
fn a_rollout_that_is_deleted_in_mid_update_leaves_no_weight() {
    for router in [Router::Alb, Router::Apisix, Router::Gateway, Router::Istio, Router::Traefik] {
        let world = router.start_update();
        world.delete(&web());
        world.server.0.lock().objects.all.retain(|key, _| key.kind != Kind::ReplicaSet);
        world.deliver_all();
        world.pass();
        assert_eq!(router.get_weight(&world, "a"), Some(0), "{router:?}");
    }
}
