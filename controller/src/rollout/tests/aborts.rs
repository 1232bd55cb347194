//! An abort does all that can be done, whatever else is missing, invalid, unsupported or unreadable.

use serde_json::{Value, json};

use super::routes::{ALL_ROUTERS, MULTI_ROUTE_ROUTERS, Router};
use super::server::Fault;
use super::world::{World, analysis, key, web};
use crate::index::Watch;
use crate::runtime::object::Kind;

const INCOMPLETE: &str = "AbortIncomplete";

fn abort(world: &mut World) {
    world.order(json!({"abort": true}));
    world.wait_for_drains();
}

/// Merge patches for the Rollout, none of which concerns its routes.
fn list_defects() -> Vec<Value> {
    let canary = |patch: Value| json!({"spec": {"strategy": {"canary": patch}}});
    let workload = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "missing"});
    vec![
        canary(json!({"steps": [{"setWeight": "ten"}]})),
        canary(json!({"steps": [{"setWeight": 500}]})),
        canary(json!({"canaryService": "misspelt"})),
        canary(json!({"analysis": {"templates": [{"templateName": "missing"}]}})),
        json!({"spec": {"replicas": "many"}}),
        json!({"spec": {"replicas": null, "template": null, "workloadRef": workload}}),
        json!({"status": {"collisionCount": "many"}}),
        json!({"status": {"abortedAt": "yesterday"}}),
        json!({"status": {"pauseConditions": [{"reason": "CanaryPauseStep", "startTime": "9999-12-31T23:59:59Z"}]}}),
    ]
}

#[test]
fn an_abort_empties_the_routes_whatever_is_wrong_with_the_rollout() {
    let routing_defects = [
        json!({"spec": {"strategy": {"canary": {"trafficRouting": 7}}}}),
        json!({"spec": {"strategy": null}}),
        json!({"metadata": {"annotations": {"serin.dev/drain-seconds": "soon"}}}),
    ];
    for (index, defect) in list_defects().iter().chain(&routing_defects).enumerate() {
        for router in ALL_ROUTERS.into_iter().cycle().skip(index * 2).take(2) {
            let mut world = router.start_update();
            world.merge(&web(), defect.clone());
            world.restart();
            abort(&mut world);
            let actual = (router.get_weight(&world, "a").unwrap_or(0), world.sizes(), world.get_condition(INCOMPLETE));
            assert_eq!(actual, (0, "v1=4 v2=0".into(), String::new()), "{router:?} {defect} {}", world.message());
        }
    }
}

#[test]
fn an_abort_empties_a_plain_canary_whatever_is_wrong_with_the_rollout() {
    for defect in list_defects() {
        let mut world = World::deployed(4, json!({"steps": [{"setWeight": 50}, {"pause": {}}]}));
        world.update_to("v2");
        world.merge(&web(), defect.clone());
        abort(&mut world);
        assert_eq!((world.sizes(), world.served()), ("v1=4 v2=0".into(), ["v1".into(), "v1".into()]), "{defect}");
    }
}

#[test]
fn an_abort_switches_the_active_service_back_whatever_is_wrong_with_the_spec() {
    for defect in [json!({"autoPromotionSeconds": "ten"}), json!({"activeService": "misspelt"})] {
        let mut world = World::deployed(2, json!({}));
        let blue_green = json!({"activeService": "stable", "postPromotionAnalysis": analysis()});
        world.edit(json!({"strategy": {"canary": null, "blueGreen": blue_green}}));
        world.update_to("v2");
        assert_eq!(world.served()[0], "v2");
        world.edit(json!({"strategy": {"blueGreen": defect}}));
        abort(&mut world);
        assert_eq!(world.served()[0], "v1", "{defect}");
    }
}

#[test]
fn an_abort_empties_the_intact_route_when_another_is_deleted() {
    for router in MULTI_ROUTE_ROUTERS {
        let mut world = router.start_update();
        world.delete(&key(router.get_kind(), "b"));
        abort(&mut world);
        assert_eq!((router.get_weight(&world, "a"), world.sizes()), (Some(0), "v1=4 v2=0".into()), "{router:?}");
        let condition = world.get_condition(INCOMPLETE);
        if router == Router::Nginx {
            assert_eq!((router.get_weight(&world, "b"), condition), (Some(0), String::new()));
        } else {
            assert!(condition.starts_with("RouteNotFound") && condition.contains(r#""b""#), "{condition}");
        }
    }
}

#[test]
fn an_abort_needs_no_canary_service_and_sends_nothing_to_a_missing_stable_service() {
    let mut world = Router::Nginx.start_update();
    world.delete(&key(Kind::Service, "canary"));
    abort(&mut world);
    assert_eq!((Router::Nginx.get_weight(&world, "a"), world.sizes()), (Some(0), "v1=4 v2=0".into()));

    let mut world = Router::Nginx.start_update();
    world.delete(&key(Kind::Service, "stable"));
    abort(&mut world);
    assert_eq!((Router::Nginx.get_weight(&world, "a"), &*world.served()[1]), (Some(50), "v1"));
    assert!(world.get_condition(INCOMPLETE).starts_with("ServiceNotFound"));
}

#[test]
fn the_canary_keeps_its_pods_while_a_route_cannot_be_written() {
    let mut world = Router::Gateway.start_update();
    world.edit_canary(json!({"trafficRouting": {"ambassador": {"mappings": ["web"]}}}));
    abort(&mut world);
    assert_eq!((Router::Gateway.get_weight(&world, "a"), world.sizes()), (Some(0), "v1=4 v2=2".into()));
    assert!(world.get_condition(INCOMPLETE).starts_with("RouterUnsupported"));

    let mut world = Router::Gateway.start_update();
    let refused = key(Kind::HttpRoute, "a");
    world.before_each_write(move |_, target, _| (*target == refused).then(|| Fault::Deny(403, "denied".into())));
    abort(&mut world);
    assert_eq!((Router::Gateway.get_weight(&world, "b"), world.sizes()), (Some(0), "v1=4 v2=2".into()));
    let condition = world.get_condition(INCOMPLETE);
    assert!(condition.starts_with("WriteRefused") && condition.contains(r#"HTTPRoute "a""#), "{condition}");
    world.before_each_write(|_, _, _| None);
    world.wait_for_drains();
    assert_eq!((world.get_condition(INCOMPLETE), world.sizes()), (String::new(), "v1=4 v2=0".into()));
}

#[test]
fn an_abort_waits_for_stables_pods_even_with_a_route_missing() {
    let world = Router::Istio.start_update();
    world.delete(&key(Kind::VirtualService, "b"));
    world.order(json!({"abort": true}));
    for _ in 0..3 {
        world.deliver_all();
        world.pass();
    }
    assert_eq!((Router::Istio.get_weight(&world, "a"), world.sizes()), (Some(50), "v1=4 v2=2".into()));
}

#[test]
fn neither_scaling_nor_an_abort_waits_for_a_list() {
    for router in ALL_ROUTERS {
        for watch in [Watch::Starting, Watch::Failing("the LIST timed out".into())] {
            let mut world = router.start_update();
            world.restart();
            world.broken_watches.insert(router.get_kind(), watch.clone());
            world.edit(json!({"replicas": 8}));
            world.settle();
            assert_eq!(world.sizes(), "v1=4 v2=4", "{router:?} {watch:?}");
            abort(&mut world);
            let actual = (router.get_weight(&world, "a"), world.sizes(), world.get_condition(INCOMPLETE));
            assert_eq!(actual, (Some(0), "v1=8 v2=0".into(), String::new()), "{router:?} {watch:?}");
        }
    }
}

#[test]
fn a_kind_that_is_unavailable_keeps_no_other_router_from_being_emptied() {
    let mut world = Router::Gateway.start_update_with(json!({"trafficRouting": {"smi": {"trafficSplitName": "a"}}}));
    world.broken_watches.insert(Kind::TrafficSplit, Watch::Failing("the LIST timed out".into()));
    world
        .before_each_write(|_, target, _| (target.kind == Kind::TrafficSplit).then(|| Fault::Deny(429, "busy".into())));
    abort(&mut world);
    assert_eq!((Router::Gateway.get_weight(&world, "a"), world.sizes()), (Some(0), "v1=4 v2=2".into()));
    assert!(world.get_condition(INCOMPLETE).contains(r#"TrafficSplit "a""#));
}

#[test]
fn a_pause_that_starts_in_the_future_lasts_its_duration() {
    for start_time in ["9999-12-31T23:59:59Z", "2026-01-01T01:00:00Z", "yesterday"] {
        let mut world = World::deployed(2, json!({"steps": [{"setWeight": 50}, {"pause": {"duration": 30}}]}));
        world.update_to("v2");
        world.order(json!({"pauseConditions": [{"reason": "CanaryPauseStep", "startTime": start_time}]}));
        let finished = world.settle();
        assert_eq!(world.seconds_until(finished), Some(30), "{start_time}");
        world.wait(30);
        world.settle();
        assert_eq!(world.phase(), "Healthy", "{start_time}");
    }
}

#[test]
fn a_deadline_does_not_run_from_a_time_in_the_future() {
    let mut world = World::deployed(2, json!({}));
    world.update_to("broken");
    let mut conditions = world.status()["conditions"].take();
    for condition in conditions.as_array_mut().unwrap() {
        condition["lastUpdateTime"] = json!("9999-12-31T23:59:59Z");
    }
    world.order(json!({"conditions": conditions}));
    world.settle();
    world.wait(602);
    world.settle();
    assert_eq!(world.phase(), "Degraded");
}

#[test]
fn with_its_destination_rule_deleted_an_abort_empties_only_its_own_route_of_a_shared_virtual_service() {
    let build_route = |host: &str, canary_weight: i64| {
        let backend = |subset, weight| json!({"destination": {"host": host, "subset": subset}, "weight": weight});
        json!({"name": host, "route": [backend("stable", 100 - canary_weight), backend("canary", canary_weight)]})
    };
    let (service_key, rule_key) = (key(Kind::VirtualService, "shared"), key(Kind::DestinationRule, "web"));
    let subsets = ["stable", "canary"].map(|name| json!({"name": name, "labels": {"app": "web"}}));
    let routes = [
        (service_key.clone(), json!({"spec": {"http": [build_route("search", 30), build_route("web", 0)]}})),
        (rule_key.clone(), json!({"spec": {"host": "web", "subsets": subsets}})),
    ];
    let istio = json!({
        "virtualService": {"name": "shared", "routes": ["web"]},
        "destinationRule": {"name": "web", "stableSubsetName": "stable", "canarySubsetName": "canary"},
    });
    let canary = json!({"steps": [{"setWeight": 50}, {"pause": {}}], "trafficRouting": {"istio": istio}});
    let mut world = World::deploy_with_routes(4, canary, &routes);
    let get_weights = |world: &World| {
        [0, 1].map(|index| world.objects().all[&service_key]["spec"]["http"][index]["route"][1]["weight"].clone())
    };
    world.update_to("v2");
    world.wait_for_drains();
    assert_eq!(get_weights(&world), [30, 50]);

    world.server.0.lock().objects.all.remove(&rule_key);
    abort(&mut world);
    assert_eq!(get_weights(&world), [30, 0]);
}
