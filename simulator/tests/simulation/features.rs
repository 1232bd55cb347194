//! Blue-green, Experiments, restarts, rollback windows, `workloadRef`, Jobs and orphans.

use std::time::Duration;

use serin_controller::Kind;
use serin_simulator::Action::{FailWrite, Settle, User, Wait};
use serin_simulator::Image::{Bad, Doubtful, Slow, Unpullable, V1, V2, V3};
use serin_simulator::Order::{
    Abort, DeleteNewSet, DeleteService, OrphanAndRecreate, Pause, Promote, Restart, Retry, Scale, SetImage, Undo,
};
use serin_simulator::WriteFault::Late;
use serin_simulator::{Action, App, BlueGreen, Fault, Features, History, Router, Routing, Step, campaign, play};

use crate::assert_any_fault_is_invisible;

fn blue_green(strategy: BlueGreen) -> App {
    App { replicas: 2, features: Features { blue_green: Some(strategy), ..Features::default() }, ..App::default() }
}

#[test]
fn random_histories_keep_every_promise_and_reach_everything() {
    let (coverage, failures) = campaign(History::random_with_features, 0..400, 2, |_| {});
    assert!(failures.is_empty(), "{}", failures.iter().map(ToString::to_string).collect::<String>());
    assert_eq!(coverage.never_reached(), [""; 0], "{coverage}");
}

#[test]
fn a_fault_at_any_write_of_a_blue_green_update_is_invisible() {
    let app = blue_green(BlueGreen { preview_pods: Some(1), analyses: [true; 2], ..BlueGreen::default() });
    assert_any_fault_is_invisible(
        &History::script(app, [SetImage(V2), Promote]),
        &[
            "Paused at 0; v1=2 v2=1; stable:v1 canary:v2; v2/Pre:Successful",
            "Healthy at 0; v1=0 v2=2; stable:v2 canary:v2; v2/Post:Successful v2/Pre:Successful",
        ],
    );
}

#[test]
fn a_fault_at_any_write_of_an_experiment_with_jobs_is_invisible() {
    let features = Features { uses_jobs: true, ..Features::default() };
    let app = App {
        replicas: 1,
        steps: vec![Step::Experiment],
        background: None,
        has_services: false,
        features,
        ..App::default()
    };
    assert_any_fault_is_invisible(
        &History::script(app, [SetImage(Bad), SetImage(V1)]),
        &["Degraded at 0, aborted; bad=0 v1=1; bad/-:Failed", "Healthy at 1; bad=0 v1=1; bad/-:Failed"],
    );
}

#[track_caller]
fn last_summary(app: App, actions: &[Action]) -> String {
    let mut outcome = play(&History { seed: 0, app, actions: actions.to_vec() }, true);
    assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
    outcome.summaries.pop().unwrap()
}

#[test]
fn a_recreated_rollout_finds_its_orphans_before_the_watch_tells_of_them() {
    let lag = Action::Fault(Fault::DelayWatch(Kind::ReplicaSet, Duration::from_secs(30)));
    let actions = [User(SetImage(V2)), Settle, lag, User(OrphanAndRecreate), Settle];
    let end = last_summary(blue_green(BlueGreen { preview_pods: Some(1), ..BlueGreen::default() }), &actions);
    assert!(end.contains("v2=2; stable:v2"), "{end}");
}

#[test]
fn a_recreated_rollout_moves_traffic_off_its_orphans_only_once_proxies_know_the_new_selector() {
    let at_full_weight = vec![Step::Weight(100), Step::Pause(None)];
    for (router, steps) in [(Router::AlbPingPong, vec![]), (Router::Gateway, at_full_weight)] {
        let routing = Some(Routing { is_dynamic: true, ..Routing::by(router) });
        let app = App { replicas: 1, steps, background: None, routing, ..App::default() };
        let actions = [User(SetImage(V2)), Settle, User(SetImage(Doubtful)), User(OrphanAndRecreate), Settle];
        let end = last_summary(app, &actions);
        assert!(end.starts_with("Healthy") && end.contains("doubtful=1 v1=0 v2=0; stable:doubtful"), "{end}");
    }
}

#[test]
fn a_weight_waits_for_the_selector_if_that_came_from_a_version_without_traffic() {
    let routing = Some(Routing { is_dynamic: true, ..Routing::by(Router::IstioSubsets) });
    let features = Features { uses_workload: true, uses_jobs: true, ..Features::default() };
    let steps = vec![Step::Experiment, Step::Weight(37)];
    let app = App { replicas: 1, steps, background: None, has_services: false, routing, features, ..App::default() };
    let recreate = [User(SetImage(Slow)), User(OrphanAndRecreate), Wait(Duration::from_millis(7375))];
    let end = last_summary(app, &[&recreate[..], &[User(SetImage(V2)), User(Scale(6)), Settle]].concat());
    assert!(end.starts_with("Healthy") && end.contains("v2=6; stable:v2"), "{end}");
}

#[test]
fn an_experiments_weight_does_not_return_to_a_stable_version_that_has_no_pods() {
    let app = App {
        replicas: 1,
        steps: vec![Step::Weight(100), Step::WeightedExperiment],
        background: None,
        routing: Some(Routing { is_dynamic: true, ..Routing::by(Router::Gateway) }),
        ..App::default()
    };
    let end = last_summary(app, &[User(SetImage(Bad)), Settle]);
    assert_eq!(end, "Degraded at 0, aborted; bad=0 v1=1; stable:v1 canary:v1 at 0; bad/-:Failed");
}

/// These races hang on a few milliseconds, which the seed decides.
#[track_caller]
fn assert_ends_with_any_latencies(app: App, actions: &[Action], expected: &str) {
    for seed in 0..40 {
        let outcome = play(&History { seed, app: app.clone(), actions: [actions, &[Settle]].concat() }, true);
        assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
        assert!(outcome.summaries.last().unwrap().starts_with(expected), "{}", outcome.transcript);
    }
}

fn wait(milliseconds: u64) -> Action {
    Wait(Duration::from_millis(milliseconds))
}

fn with_steps(steps: Vec<Step>) -> App {
    App { replicas: 1, steps, background: None, ..App::default() }
}

#[test]
fn a_restart_spares_a_pod_that_turns_ready_after_it_was_listed() {
    for pause in 190..215 {
        let actions = vec![wait(1000 - pause), User(Scale(7)), wait(pause), User(Restart)];
        let outcome = play(&History { seed: 0, app: with_steps(vec![]), actions }, true);
        assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
    }
}

#[test]
fn a_restart_is_not_over_while_a_refusal_keeps_the_pods_orphans() {
    let denial = Action::Fault(Fault::Deny(Kind::ReplicaSet, Duration::from_secs(60)));
    let actions = [User(Restart), denial, User(OrphanAndRecreate), Settle];
    let end = last_summary(blue_green(BlueGreen::default()), &actions);
    assert!(end.starts_with("Healthy at 0; v1=2"), "{end}");
}

#[test]
fn a_restart_that_waits_for_a_pod_that_never_starts_makes_no_requests() {
    let app = App { replicas: 1, ..blue_green(BlueGreen::default()) };
    let actions = vec![User(SetImage(Unpullable)), User(Restart), Settle, User(SetImage(V1))];
    assert_eq!(play(&History { seed: 0, app, actions }, false).broken_promise, None);
}

#[test]
fn a_late_write_does_not_put_back_the_annotations_of_a_replica_set() {
    let mut app = blue_green(BlueGreen::default());
    app.features.uses_workload = true;
    let late = FailWrite(Some(Kind::ReplicaSet), 0, Late);
    let actions = [User(SetImage(V3)), Settle, late, User(DeleteNewSet), User(SetImage(V1)), wait(40_000)];
    assert_ends_with_any_latencies(app, &actions, "Healthy at 0; v1=2");
}

#[test]
fn a_new_leader_with_a_stale_experiment_leaves_its_analysis_alone() {
    let lag = Action::Fault(Fault::DelayWatch(Kind::Experiment, Duration::from_secs(18)));
    let gap = Action::Fault(Fault::BreakWatch(Kind::Experiment));
    let actions = [User(SetImage(Doubtful)), lag, gap, FailWrite(Some(Kind::AnalysisRun), 1, Late), wait(2400)];
    assert_ends_with_any_latencies(with_steps(vec![Step::Experiment]), &actions, "Paused at 0");
}

#[test]
fn a_new_leader_that_missed_a_recreation_knows_the_canary_ingress_for_its_own() {
    let lag = Action::Fault(Fault::DelayWatch(Kind::Rollout, Duration::from_secs(90)));
    let mut app = App { routing: Some(Routing::by(Router::Nginx)), ..with_steps(vec![]) };
    app.features.uses_workload = true;
    let actions = [lag, User(OrphanAndRecreate), wait(30_000), Action::Fault(Fault::Failover)];
    assert_ends_with_any_latencies(app, &actions, "Healthy");
}

#[test]
fn an_experiment_does_not_count_for_another_version_that_gets_its_revision_number() {
    let routing = Some(Routing::by(Router::Gateway));
    let mut app = App { routing, history_limit: 0, ..with_steps(vec![Step::WeightedExperiment]) };
    app.features.labels_pods = true;
    let actions =
        [User(SetImage(Bad)), wait(10), User(SetImage(V2)), wait(170), User(DeleteNewSet), wait(115), User(Undo)];
    assert_ends_with_any_latencies(app, &actions, "Healthy");
}

#[test]
fn an_experiment_keeps_its_pods_while_an_invalid_spec_keeps_its_route_from_being_corrected() {
    let app = App { routing: Some(Routing::by(Router::Gateway)), ..with_steps(vec![Step::WeightedExperiment]) };
    let actions =
        [FailWrite(Some(Kind::HttpRoute), 0, Late), User(SetImage(Doubtful)), wait(2300), User(DeleteService)];
    assert_ends_with_any_latencies(app, &actions, "Degraded at 0");
}

fn settle_after_each(orders: &[serin_simulator::Order]) -> Vec<Action> {
    orders.iter().flat_map(|order| [User(order.clone()), Settle]).collect()
}

#[test]
fn a_rollback_window_skips_gates_only_for_a_revision_that_was_stable() {
    let canary = with_steps(vec![Step::Weight(50), Step::Pause(None)]);
    let routed = App { routing: Some(Routing::by(Router::Gateway)), ..canary.clone() };
    for mut app in [canary, routed, blue_green(BlueGreen::default())] {
        app.features.rollback_window = 3;
        for interruption in [vec![Abort], vec![]] {
            for (image, expected) in [(V2, "Paused"), (V1, "Healthy")] {
                let orders = [vec![SetImage(V2)], interruption.clone(), vec![SetImage(V3), Promote, SetImage(image)]];
                let end = last_summary(app.clone(), &settle_after_each(&orders.concat()));
                assert!(end.starts_with(expected), "{orders:?}: {end}");
            }
        }
    }
}

#[test]
fn a_promotion_accepts_one_inconclusive_result_and_no_other_gate() {
    let experiment = with_steps(vec![Step::Experiment, Step::Pause(None)]);
    let analyzed = blue_green(BlueGreen { analyses: [true; 2], ..BlueGreen::default() });
    for (app, orders, phase, run_count) in [
        (&experiment, vec![Promote], "Paused at 1", 1),
        (&experiment, vec![Pause, Promote], "Paused at 1", 1),
        (&experiment, vec![Abort, Retry], "Paused at 0", 2),
        (&analyzed, vec![Promote], "Paused", 1),
        (&analyzed, vec![Promote, Promote], "Paused", 2),
        (&analyzed, vec![Promote, Promote, Promote], "Healthy", 2),
        (&analyzed, vec![Promote, Abort, Retry], "Paused", 2),
    ] {
        let end = last_summary(app.clone(), &settle_after_each(&[vec![SetImage(Doubtful)], orders.clone()].concat()));
        assert!(end.starts_with(phase) && end.matches(":Inconclusive").count() == run_count, "{orders:?}: {end}");
    }
}
