//! Updates when nothing goes wrong with the controller.

use serde_json::json;

use super::world::{World, analysis, key, template};
use crate::runtime::object::Kind;

#[test]
fn a_gated_update_needs_no_read_and_then_nothing() {
    let steps = json!([{"setWeight": 25}, {"analysis": analysis()}, {"setWeight": 50}, {"pause": {"duration": "1h"}}]);
    let mut world = World::deployed(4, json!({"steps": steps}));
    world.update_to("v2");
    assert_eq!((world.sizes(), world.step()), ("v1=3 v2=1".into(), 1));
    assert_eq!(world.served(), ["v1", "v2"]);

    world.finish_runs("Step", "Successful");
    let paused = world.settle();
    assert_eq!((world.sizes(), world.phase()), ("v1=2 v2=2".into(), "Paused".into()));
    assert_eq!(world.seconds_until(paused), Some(3600));

    world.wait(3600);
    let settled = world.settle();
    assert_eq!((world.sizes(), world.phase()), ("v1=0 v2=4".into(), "Healthy".into()));
    assert_eq!(world.served(), ["v2", "v2"]);
    assert!(settled.wake_at.is_none() && !settled.retry);
    assert!(!world.requests().iter().any(|request| request.starts_with("get")));

    world.wait(1_000_000);
    world.restart();
    world.settle();
    assert_eq!(world.requests(), [""; 0]);
}

#[test]
fn a_resume_under_spec_paused_is_kept_until_it_can_act() {
    let mut world = World::deployed(2, json!({"steps": [{"pause": {}}, {"pause": {}}]}));
    world.update_to("v2");
    world.edit(json!({"paused": true}));
    world.order(json!({"pauseConditions": null}));
    world.settle();
    assert_eq!(world.step(), 0);
    world.edit(json!({"paused": false}));
    world.settle();
    assert_eq!((world.step(), world.message()), (1, "CanaryPauseStep".into()));
}

#[test]
fn the_later_of_abort_and_full_promotion_wins() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 25}, {"pause": {}}]}));
    world.update_to("broken");
    world.order(json!({"promoteFull": true}));
    world.settle();
    world.order(json!({"abort": true}));
    world.settle();
    assert_eq!((world.sizes(), world.phase()), ("broken=0 v1=4".into(), "Degraded".into()));

    world.update_to("v2");
    world.order(json!({"abort": true}));
    world.settle();
    world.order(json!({"promoteFull": true}));
    world.settle();
    assert_eq!((world.sizes(), world.phase()), ("broken=0 v1=0 v2=4".into(), "Healthy".into()));
}

#[test]
fn each_attempt_gets_its_own_verdict() {
    let mut world = World::deployed(2, json!({"steps": [{"analysis": analysis()}]}));
    world.update_to("v2");
    world.finish_runs("Step", "Failed");
    world.settle();
    world.order(json!({"abort": false}));
    world.settle();
    world.finish_runs("Step", "Inconclusive");
    world.settle();
    assert_eq!(world.message(), "InconclusiveAnalysisRun");
    world.order(json!({"pauseConditions": null}));
    world.settle();
    assert_eq!((world.runs(), world.step()), (vec!["2-0".into(), "2-0.1".into(), "2-0.2".into()], 0));
}

#[test]
fn a_run_that_we_cancelled_opens_no_gate() {
    let mut world = World::deployed(2, json!({"steps": [{"analysis": analysis()}]}));
    world.update_to("v2");
    let name = world.status()["canary"]["currentStepAnalysisRunStatus"]["name"].as_str().unwrap().to_owned();
    let cancelled =
        json!({"metadata": {"annotations": {"serin.dev/cancelled": "true"}}, "status": {"phase": "Successful"}});
    world.merge(&key(Kind::AnalysisRun, &name), cancelled);
    world.settle();
    assert_eq!((world.runs(), world.step()), (vec!["2-0".into(), "2-0.1".into()], 0));
}

#[test]
fn losing_the_stable_replica_set_opens_no_gate() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 25}, {"analysis": analysis()}]}));
    world.update_to("v2");
    world.delete(&key(Kind::ReplicaSet, &format!("web-{}", world.status()["stableRS"].as_str().unwrap())));
    world.settle();
    assert_eq!((world.sizes(), world.step()), ("v2=4".into(), 1));
    assert_eq!(world.served(), ["v2", "v2"]);
}

#[test]
fn an_invalid_spec_still_scales_and_still_aborts() {
    let mut world = World::deployed(3, json!({"steps": [{"setWeight": 33}, {"analysis": analysis()}]}));
    world.update_to("v2");
    world.delete(&key(Kind::AnalysisTemplate, "errors"));
    world.edit(json!({"replicas": 6}));
    world.settle();
    assert_eq!(world.sizes(), "v1=4 v2=2");
    assert!(world.message().starts_with("InvalidSpec: ") && world.message().contains("errors"), "{}", world.message());

    world.finish_runs("Step", "Failed");
    world.settle();
    assert_eq!((world.sizes(), world.served()), ("v1=6 v2=0".into(), ["v1".into(), "v1".into()]));
    world.add_template();
    world.settle();
    assert!(world.message().starts_with("RolloutAborted: "), "{}", world.message());
}

#[test]
fn a_template_that_its_watch_has_not_delivered_is_not_missing() {
    let mut world = World::deployed(1, json!({}));
    world.merge(&key(Kind::AnalysisTemplate, "late"), json!({"spec": {"templates": [{"templateName": "errors"}]}}));
    world.edit(json!({"strategy": {"canary": {"analysis": {"templates": [{"templateName": "late"}]}}}}));
    world.deliver([Kind::Rollout]);
    world.pass();
    assert_eq!((world.phase(), world.events()), ("Healthy".into(), vec![]));
}

#[test]
fn flapping_pods_do_not_put_off_the_deadline_or_clear_it() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 50}], "maxUnavailable": 0, "maxSurge": 2}));
    world.update_to("broken");
    let mut phases = Vec::new();
    for minute in 0..30 {
        world.set_available("broken", minute % 2);
        world.deliver_all();
        world.pass();
        world.set_available("v1", 4);
        world.deliver_all();
        world.pass();
        world.wait(2);
        world.pass();
        phases.push(world.phase());
        world.wait(58);
    }
    // The first time that one pod is up, in the second minute, is the last progress.
    assert_eq!(phases.iter().position(|phase| phase == "Degraded"), Some(11), "{phases:?}");
    assert!(phases[11..].iter().all(|phase| phase == "Degraded"), "{phases:?}");
}

#[test]
fn time_spent_in_a_skipped_analysis_is_not_charged_to_the_next_step() {
    let mut world = World::deployed(4, json!({"steps": [{"analysis": analysis()}, {"setWeight": 50}]}));
    world.update_to("broken");
    world.wait(3600);
    world.order(json!({"currentStepIndex": 1}));
    world.settle();
    let phases = [600, 1].map(|seconds| {
        world.wait(seconds);
        world.pass();
        world.phase()
    });
    assert_eq!(phases, ["Progressing", "Degraded"]);
}

#[test]
fn pods_added_by_an_autoscaler_are_not_charged_to_the_deadline() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 50}]}));
    world.update_to("broken");
    world.wait(599);
    world.edit(json!({"replicas": 8}));
    world.deliver_all();
    world.pass();
    world.wait(5);
    world.pass();
    assert_eq!(world.phase(), "Progressing");
}

#[test]
fn a_new_generation_is_never_reported_with_the_old_health() {
    let mut world = World::deployed(0, json!({"steps": [{"pause": {}}]}));
    world.edit(json!({"template": template("v2")}));
    world.deliver_all();
    world.pass();
    assert_eq!((&world.status()["observedGeneration"], world.phase()), (&json!("2"), "Progressing".into()));
    assert_eq!(world.events(), ["RolloutUpdated", "NewReplicaSetCreated", "RolloutNotCompleted"]);
}

#[test]
fn pods_that_are_leaving_do_not_make_it_healthy() {
    let world = World::deployed(3, json!({}));
    for replicas in [0, 3] {
        world.edit(json!({"replicas": replicas}));
        world.deliver_all();
        world.pass();
    }
    assert_eq!(world.phase(), "Progressing");
}

#[test]
fn a_paused_update_returns_from_zero_at_its_last_completed_weight() {
    for (steps_taken, expected) in [(0, "v1=4 v2=0"), (1, "v1=3 v2=1")] {
        let mut world = World::deployed(4, json!({"steps": [{"setWeight": 25}, {"pause": {}}]}));
        world.edit(json!({"paused": steps_taken == 0}));
        world.update_to("v2");
        for replicas in [0, 4] {
            world.edit(json!({"paused": true, "replicas": replicas}));
            world.settle();
        }
        assert_eq!((world.sizes(), world.step()), (expected.into(), steps_taken));
    }
}

#[test]
fn an_unreadable_status_is_reported_once_and_nothing_is_touched() {
    let mut world = World::deployed(2, json!({}));
    world.order(json!({"collisionCount": "many"}));
    world.update_to("v2");
    assert!(world.message().contains("status.collisionCount"), "{}", world.message());
    assert_eq!(world.requests(), ["patch Rollout"]);
    world.order(json!({"collisionCount": null}));
    world.settle();
    assert_eq!((world.sizes(), world.phase()), ("v1=0 v2=2".into(), "Healthy".into()));
}

#[test]
fn an_abort_outlives_a_full_promotion_that_had_not_acted() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 25}, {"analysis": analysis()}]}));
    world.update_to("v2");
    world.delete(&key(Kind::AnalysisTemplate, "errors"));
    for order in ["promoteFull", "abort"] {
        world.order(json!({order: true}));
        world.settle();
    }
    world.add_template();
    world.settle();
    assert_eq!((world.sizes(), world.phase()), ("v1=4 v2=0".into(), "Degraded".into()));
}

#[test]
fn a_held_share_does_not_drift_with_an_autoscaler() {
    let mut world = World::deployed(20, json!({"steps": [{"setWeight": 20}, {"pause": {}}]}));
    world.update_to("v2");
    for replicas in (1..20).rev().chain([20]) {
        world.edit(json!({"paused": true, "replicas": replicas}));
        world.settle();
    }
    assert_eq!(world.sizes(), "v1=16 v2=4");
}

#[test]
fn the_stable_service_returns_only_when_stable_is_the_larger_side() {
    let mut world = World::deployed(20, json!({"steps": [{"setWeight": 100}, {"pause": {}}]}));
    world.update_to("v2");
    world.order(json!({"abort": true}));
    for available in [0, 1] {
        world.set_available("v1", available);
        world.deliver_all();
        world.pass();
    }
    assert_eq!(world.served(), ["v2", "v1"]);
    world.settle();
    assert_eq!((world.sizes(), world.served()), ("v1=20 v2=0".into(), ["v1".into(), "v1".into()]));
}

#[test]
fn an_abort_moves_a_service_whose_name_the_spec_misspells() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 100}, {"pause": {}}]}));
    world.update_to("v2");
    world.edit(json!({"strategy": {"canary": {"stableService": "typo"}}}));
    world.order(json!({"abort": true}));
    world.settle();
    assert_eq!((world.sizes(), world.served()), ("v1=4 v2=0".into(), ["v1".into(), "v1".into()]));
}

#[test]
fn equal_analyses_count_once_toward_the_limit_on_metrics() {
    let step = |n: usize| json!({"analysis": {"templates": analysis()["templates"], "args": [{"name": "n", "value": n.to_string()}]}});
    let mut world = World::deployed(1, json!({"steps": vec![step(0); 501]}));
    world.edit(json!({"strategy": {"canary": {"steps": (0..501).map(step).collect::<Vec<_>>()}}}));
    world.settle();
    assert!(world.message().contains("steps[500].analysis: Forbidden"), "{}", world.message());
}

#[test]
fn new_highs_in_ready_and_available_pods_do_not_renew_each_other() {
    let mut world = World::deployed(4, json!({"steps": [{"setWeight": 50}], "maxUnavailable": 0, "maxSurge": 2}));
    world.update_to("broken");
    let objects = world.objects();
    let canary = objects.of(Kind::ReplicaSet).find(|set| super::world::image(set) == "broken").unwrap();
    let canary_key = key(Kind::ReplicaSet, canary["metadata"]["name"].as_str().unwrap());
    // Two pods that flap out of phase, with `minReadySeconds`.
    for (ready, available) in [(2, 0), (1, 1)].into_iter().cycle().take(30) {
        world.merge(&canary_key, json!({"status": {"readyReplicas": ready, "availableReplicas": available}}));
        world.deliver_all();
        world.pass();
        world.wait(30);
    }
    assert!(world.message().starts_with("ProgressDeadlineExceeded"), "{:#}", world.status());
}
