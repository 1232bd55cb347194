//! Crashes, lost answers, stale views and refusals.

use std::time::Duration;

use serde_json::{Value, json};

use super::server::Fault;
use super::world::{World, analysis, key, template, web};
use crate::runtime::api::Request;
use crate::runtime::clock::Clock;
use crate::runtime::object::Kind;

fn gated() -> Value {
    let steps =
        json!([{"setWeight": 25}, {"analysis": analysis()}, {"pause": {"duration": 5}}, {"analysis": analysis()}]);
    json!({"steps": steps, "analysis": analysis()})
}

/// An update with `fault` at its `nth` write, whose runs finish even while the controller is down.
/// Returns how it ended, and whether the fault was reached.
fn update_with_fault(verdict: &str, nth: usize, fault: fn() -> Fault) -> (String, bool) {
    let mut world = World::deployed(4, gated());
    let mut writes = 0;
    world.before_each_write(move |_, _, _| {
        writes += 1;
        (writes == nth).then(fault)
    });
    world.edit(json!({"template": template("v2")}));
    for _ in 0..8 {
        world.settle();
        world.finish_runs("Background", "Successful");
        world.finish_runs("Step", verdict);
        world.wait(5);
        if world.server.0.lock().cut_off {
            world.restart();
        }
    }
    let reached = world.requests().iter().filter(|request| !request.starts_with("get")).count() >= nth;
    (format!("{} {} {:?} {:?} {}", world.phase(), world.sizes(), world.served(), world.runs(), world.step()), reached)
}

#[test]
fn a_fault_at_any_write_changes_no_outcome() {
    let faults: [fn() -> Fault; 4] = [
        || Fault::CrashAfter,
        || Fault::AppliedButFailed,
        || Fault::Deny(429, "slow down".into()),
        || Fault::Deny(500, "webhook down".into()),
    ];
    for (verdict, expected) in [
        ("Successful", r#"Healthy v1=0 v2=4 ["v2", "v2"] ["2", "2-1", "2-3"] 4"#),
        ("Failed", r#"Degraded v1=4 v2=0 ["v1", "v1"] ["2", "2-1"] 0"#),
    ] {
        for (kind, fault) in faults.into_iter().enumerate() {
            for nth in 1.. {
                let (outcome, reached) = update_with_fault(verdict, nth, fault);
                assert_eq!(outcome, expected, "fault {kind} at write {nth}");
                if !reached {
                    assert!(nth > 10);
                    break;
                }
            }
        }
    }
}

#[test]
fn an_abort_between_our_read_and_our_write_takes_effect() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 100}, {"analysis": analysis()}]}));
    world.update_to("v2");
    world.finish_runs("Step", "Successful");
    world.deliver_all();
    world.pass();
    // The next write would be the promotion.
    let mut pending = true;
    world.before_each_write(move |objects, _, _| {
        if std::mem::take(&mut pending) {
            objects.merge(&web(), &json!({"status": {"abort": true}}));
        }
        None
    });
    world.settle();
    assert_eq!((world.sizes(), world.phase()), ("v1=4 v2=0".into(), "Degraded".into()));
}

#[test]
fn a_promotion_between_our_read_and_our_write_takes_effect() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 50}, {"pause": {}}]}));
    world.update_to("v2");
    world.edit(json!({"revisionHistoryLimit": 3}));
    let mut pending = true;
    world.before_each_write(move |objects, _, _| {
        if std::mem::take(&mut pending) {
            objects.merge(&web(), &json!({"status": {"pauseConditions": null}}));
        }
        None
    });
    world.settle();
    assert_eq!((world.sizes(), world.phase()), ("v1=0 v2=4".into(), "Healthy".into()));
}

#[test]
fn a_service_that_is_touched_in_mid_update_is_still_switched() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 50}, {"pause": {}}]}));
    world.update_to("v2");
    world.merge(&key(Kind::Service, "canary"), json!({"metadata": {"labels": {"team": "shop"}}}));
    world.order(json!({"abort": true}));
    world.settle();
    assert_eq!((world.sizes(), world.served()), ("v1=4 v2=0".into(), ["v1".into(), "v1".into()]));
}

#[test]
fn a_deadline_is_confirmed_by_a_live_read() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 25}, {"pause": {}}]}));
    world.edit(json!({"progressDeadlineAbort": true}));
    world.update_to("broken");
    world.set_available("broken", 1);
    world.wait(601);
    world.pass();
    assert_eq!(world.phase(), "Paused");

    world.update_to("v1");
    world.update_to("broken");
    world.wait(601);
    world.settle();
    assert_eq!(world.sizes(), "broken=0 v1=4");
    assert!(
        world.message().starts_with("RolloutAborted") && world.message().contains("timed out"),
        "{}",
        world.message()
    );
}

#[test]
fn a_new_owner_reads_before_it_removes_pods_and_a_former_one_writes_nothing() {
    let mut world = World::deployed(2, json!({"maxSurge": 2, "maxUnavailable": 0}));
    world.update_to("broken");
    world.set_available("broken", 2);
    world.deliver_all();
    world.requests();
    *world.tenure.0.lock() = None;
    world.pass();
    assert_eq!(world.requests(), [""; 0]);

    world.set_available("broken", 0);
    world.wait(1);
    *world.tenure.0.lock() = Some(world.clock.uptime());
    world.pass();
    assert_eq!(world.sizes(), "broken=2 v1=2");
}

#[test]
fn ownership_is_checked_before_each_send() {
    let world = World::deployed(2, json!({}));
    let tenure = world.tenure.clone();
    world.before_each_write(move |_, _, _| {
        *tenure.0.lock() = None::<Duration>;
        None
    });
    world.edit(json!({"template": template("v2")}));
    world.deliver_all();
    world.pass();
    assert_eq!(world.requests(), ["create ReplicaSet"]);
}

/// Words each refusal differently, as a webhook that quotes a request id does.
fn deny(world: &World, applies: fn(Kind, &Request) -> bool) {
    let mut id = 0;
    world.before_each_write(move |_, target, request| {
        id += 1;
        applies(target.kind, request).then(|| Fault::Deny(403, format!("policy says no (request {id})")))
    });
}

#[test]
fn a_refused_run_is_reported_and_blocks_no_abort() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 25}, {"analysis": analysis()}]}));
    deny(&world, |kind, _| kind == Kind::AnalysisRun);
    world.update_to("v2");
    assert!(world.settle().retry);
    assert!(world.message().starts_with("Failed to create AnalysisRun") && world.message().contains("policy says no"));
    world.order(json!({"abort": true}));
    assert!(!world.settle().retry);
    assert_eq!((world.sizes(), world.phase()), ("v1=4 v2=0".into(), "Degraded".into()));
}

#[test]
fn a_refused_replica_set_is_reported_times_out_and_recovers() {
    let mut world = World::deployed(2, json!({}));
    deny(&world, |_, request| matches!(request, Request::Create(_)));
    world.update_to("v2");
    world.edit(json!({"replicas": 3}));
    world.settle();
    assert_eq!((world.sizes(), world.phase()), ("v1=3".into(), "Progressing".into()));
    assert!(world.message().contains("policy says no"));
    world.wait(601);
    world.settle();
    assert!(world.message().starts_with("ProgressDeadlineExceeded"), "{}", world.message());

    world.before_each_write(|_, _, _| None);
    world.settle();
    assert_eq!((world.sizes(), world.phase()), ("v1=0 v2=3".into(), "Healthy".into()));
    assert!(!world.status().to_string().contains("Blocked"));
}

#[test]
fn a_template_that_the_server_rejects_is_an_invalid_spec() {
    let mut world = World::deployed(2, json!({}));
    world.before_each_write(|_, _, request| {
        matches!(request, Request::Create(_)).then(|| Fault::Deny(422, "ReplicaSet.apps is invalid".into()))
    });
    world.update_to("v2");
    assert!(!world.settle().retry);
    assert!(
        world.message().starts_with("InvalidSpec") && world.message().contains("spec.template"),
        "{}",
        world.message()
    );
    world.update_to("v1");
    assert_eq!(world.phase(), "Healthy");
}

#[test]
fn a_service_that_cannot_be_switched_keeps_a_pod() {
    let mut world = World::deployed(4, json!({}));
    deny(&world, |kind, _| kind == Kind::Service);
    world.update_to("v2");
    assert_eq!((world.sizes(), world.phase()), ("v1=1 v2=4".into(), "Progressing".into()));
    assert_eq!(world.served(), ["v1", "v1"]);
}
