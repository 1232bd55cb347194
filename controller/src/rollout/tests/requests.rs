//! What an update costs the API server. A change that adds a request must change these numbers.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::body::Body;
use futures::FutureExt;
use serde_json::json;
use tower::ServiceExt;

use super::world::{World, analysis, key, template, web};
use crate::endpoints::Probe;
use crate::runtime::budget::Priority;
use crate::runtime::object::Kind;

fn gated() -> World {
    let gate = json!({"analysis": analysis()});
    World::deployed(4, json!({"steps": [{"setWeight": 25}, gate, {"setWeight": 50}, {"pause": {"duration": 2}}, gate]}))
}

fn cost(world: &World) -> String {
    let mut counts = BTreeMap::<_, u32>::new();
    world.requests().into_iter().for_each(|request| *counts.entry(request).or_default() += 1);
    counts.iter().map(|(request, count)| format!("{count} {request}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_good_update() {
    let mut world = gated();
    world.update_to("v2");
    for _ in 0..2 {
        world.finish_runs("Step", "Successful");
        world.settle();
        world.wait(2);
        world.settle();
    }
    assert_eq!(world.phase(), "Healthy");
    assert_eq!(
        cost(&world),
        "2 create AnalysisRun, 1 create ReplicaSet, 1 list Pod, 7 patch ReplicaSet, 9 patch Rollout, 2 patch Service"
    );
}

#[test]
fn a_bad_update() {
    let mut world = gated();
    world.update_to("v2");
    world.finish_runs("Step", "Failed");
    world.settle();
    assert_eq!(world.sizes(), "v1=4 v2=0");
    assert_eq!(
        cost(&world),
        "1 create AnalysisRun, 1 create ReplicaSet, 4 patch ReplicaSet, 5 patch Rollout, 2 patch Service"
    );
}

#[test]
fn pods_that_start_one_by_one_are_reported_together_and_soon_when_others_are_queued() {
    let mut world = World::deployed(40, json!({"steps": [{"setWeight": 25}], "maxSurge": 10, "maxUnavailable": 0}));
    world.edit(json!({"template": template("v2")}));
    let pass = |world: &World| {
        world.deliver_all();
        world.pass()
    };
    pass(&world);
    pass(&world);
    world.requests();
    // With its own key, that is one more than a lone Rollout makes.
    for other in ["a", "b"] {
        world.executor.dispatcher.wake(key(Kind::Rollout, other), Priority::Normal);
    }
    world.set_available("v2", 0);
    assert_eq!(world.seconds_until(pass(&world)), Some(2));
    assert_eq!(cost(&world), "");

    world.wait(2);
    pass(&world);
    assert_eq!((cost(&world), &world.status()["replicas"]), ("1 patch Rollout".into(), &json!(50)));
}

#[test]
fn a_restart_in_the_middle_of_an_analysis_costs_no_read() {
    let mut world = gated();
    world.update_to("v2");
    world.restart();
    world.requests();
    world.finish_runs("Step", "Failed");
    world.settle();
    assert_eq!(cost(&world), "2 patch ReplicaSet, 2 patch Rollout, 1 patch Service");
}

#[test]
fn forty_old_revisions_cost_no_read() {
    let mut world = World::deployed(1, json!({}));
    world.edit(json!({"revisionHistoryLimit": 40}));
    (2..=43).for_each(|number| world.update_to(&format!("v{number}")));
    assert_eq!(world.objects().of(Kind::ReplicaSet).count(), 41);
    assert!(!cost(&world).contains("get"));
}

/// So they cost the same however many objects there are.
#[test]
fn probes_need_neither_the_index_nor_the_api_server() {
    let world = gated();
    world.executor.readiness.set_running(true);
    let (routes, (sender, answers)) =
        (Probe { executor: world.executor.clone() }.health_routes(), std::sync::mpsc::channel());
    let probe =
        move |path| routes.clone().oneshot(http::Request::get(path).body(Body::empty()).unwrap()).now_or_never();
    // The index is locked while it counts.
    let was_locked = world.executor.index.tally(&web(), |_| {
        std::thread::spawn(move || {
            sender.send(["/healthz", "/readyz"].map(|path| probe(path).unwrap().unwrap().status()))
        });
        assert_eq!(answers.recv_timeout(Duration::from_secs(60)).unwrap(), [200; 2]);
    });
    assert_eq!((was_locked, cost(&world)), (true, String::new()));
}
