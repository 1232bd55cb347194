//! Autoscaling and draining.

use std::time::Duration;

use serin_controller::Kind;
use serin_simulator::{
    Action, App, Fault, Features, History, Image, Order, Scaling, Stimulus, Workload, WriteFault, campaign, play,
};
use strum::IntoEnumIterator;

#[test]
fn random_histories_with_scaling_keep_every_promise_and_reach_everything() {
    let (coverage, failures) = campaign(History::random_with_scaling, 0..100, 2, |_| {});
    assert!(failures.is_empty(), "{}", failures.iter().map(ToString::to_string).collect::<String>());
    assert_eq!(coverage.never_reached(), [""; 0], "{coverage}");
}

#[test]
fn an_update_that_loses_its_load_halfway_goes_on_when_that_returns() {
    let scaling = Some(Scaling { workload: Workload::Rollout, is_guarded: true, drains_unready: false });
    let app = App { background: None, features: Features { scaling, ..Features::default() }, ..App::default() };
    let load = |load| [Action::Stimulus(Stimulus::SetLoad(load)), Action::Wait(Duration::from_secs(900)), Action::Look];
    let order = |order| [Action::User(order), Action::Wait(Duration::from_secs(900)), Action::Look];
    let actions = [order(Order::SetImage(Image::V2)), load(0), order(Order::Promote), load(4)].concat();
    let outcome = play(&History { seed: 0, app, actions }, false);
    assert_eq!(outcome.broken_promise, None);
    assert_eq!(
        outcome.summaries,
        [
            "Paused at 2; v1=3 v2=1; stable:v1 canary:v2; v2/1:Successful",
            "Paused at 2; v1=0 v2=0; stable:v1 canary:v2; v2/1:Successful",
            "Progressing at 2; v1=0 v2=0; stable:v1 canary:v2; v2/1:Successful",
            "Healthy at 5; v1=0 v2=4; stable:v2 canary:v2; v2/1:Successful v2/4:Successful",
        ]
    );
}

#[test]
fn no_fault_at_a_create_lets_pushes_pass_the_maximum() {
    let scaling = Some(Scaling { workload: Workload::Jobs, is_guarded: false, drains_unready: false });
    let app = App { replicas: 0, features: Features { scaling, ..Features::default() }, ..App::default() };
    for (fault, passing) in WriteFault::iter().flat_map(|fault| [(fault, 0), (fault, 5)]) {
        let mut actions = vec![
            Action::Fault(Fault::DelayWatch(Kind::WorkJob, Duration::from_secs(2))),
            Action::FailWrite(Some(Kind::WorkJob), passing, fault),
            Action::Stimulus(Stimulus::SetLoad(9)),
        ];
        // A lost write holds the reconcile until its timeout.
        let push_count = if fault == WriteFault::Lost { 160 } else { 80 };
        (0..push_count)
            .for_each(|_| actions.extend([Action::Stimulus(Stimulus::Push), Action::Wait(Duration::from_millis(500))]));
        let outcome = play(&History { seed: 0, app: app.clone(), actions }, false);
        assert!(outcome.broken_promise.is_none() && outcome.writes > 18, "{fault:?} after {passing}: {outcome:?}");
    }
}
