//! A fixed set of histories, and a fault at every write of a few.

// Clippy's exemption for tests does not reach their helpers.
#![allow(clippy::unwrap_used)]

mod api_faults;
mod background;
mod features;
mod job_sets;
mod pod_health;
mod scaling;
mod traffic;

use std::time::Duration;

use serin_controller::Kind;
use serin_simulator::{Action, App, Fault, History, Image, Order, Step, WriteFault, campaign, play};
use strum::IntoEnumIterator;

#[test]
fn random_histories_keep_every_promise_and_reach_everything() {
    let (coverage, failures) = campaign(History::random, 0..400, 2, |_| {});
    assert!(failures.is_empty(), "{}", failures.iter().map(ToString::to_string).collect::<String>());
    assert_eq!(coverage.never_reached(), [""; 0], "{coverage}");
}

#[test]
fn a_history_repeats_exactly() {
    for history in (0..10).map(History::random) {
        let transcript = play(&history, true).transcript;
        assert!(transcript.contains("controller"), "{transcript}");
        assert_eq!(transcript, play(&history, true).transcript);
    }
}

/// Promise 5: whichever write is hit, every resting state is that of an undisturbed run.
#[test]
fn a_fault_at_any_write_is_invisible() {
    let orders = [Order::SetImage(Image::V2), Order::Promote, Order::SetImage(Image::Bad)];
    let script = History::script(App { replicas: 2, background: None, ..App::default() }, orders);
    assert_any_fault_is_invisible(
        &script,
        &[
            "Paused at 2; v1=2 v2=1; stable:v1 canary:v2; v2/1:Successful",
            "Healthy at 5; v1=0 v2=2; stable:v2 canary:v2; v2/1:Successful v2/4:Successful",
            "Degraded at 0, aborted; bad=0 v1=0 v2=2; stable:v2 canary:v2; bad/1:Failed v2/1:Successful v2/4:Successful",
        ],
    );
}

#[track_caller]
fn assert_any_fault_is_invisible(script: &History, expected: &[&str]) {
    let undisturbed = play(script, false);
    assert_eq!(undisturbed.summaries, expected);
    for (write, fault) in (0..undisturbed.writes as u32).flat_map(|write| WriteFault::iter().map(move |it| (write, it)))
    {
        let armed = [Action::FailWrite(None, write, fault)];
        let history = History { actions: [&armed[..], &script.actions].concat(), ..script.clone() };
        let outcome = play(&history, false);
        let is_right = outcome.broken_promise.is_none() && outcome.summaries == undisturbed.summaries;
        assert!(is_right, "{fault:?} at write {write}: {:#?}\n{}", outcome.summaries, play(&history, true).transcript);
    }
}

#[track_caller]
fn assert_promises_hold(app: App, actions: &[Action]) {
    let outcome = play(&History { seed: 0, app, actions: actions.to_vec() }, true);
    assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
}

fn wait(seconds: u64) -> Action {
    Action::Wait(Duration::from_secs(seconds))
}

fn late(writes_before: u32) -> Action {
    Action::FailWrite(Some(Kind::ReplicaSet), writes_before, WriteFault::Late)
}

fn scale(replicas: i64) -> Action {
    Action::User(Order::Scale(replicas))
}

fn image(image: Image) -> Action {
    Action::User(Order::SetImage(image))
}

#[test]
fn a_late_resize_does_not_undo_the_successors() {
    assert_promises_hold(App::default(), &[late(0), scale(2), wait(5), scale(6), wait(60)]);
}

#[test]
fn a_late_annotation_does_not_undo_the_successors() {
    // At weight 25 the canary has one pod of three, four or five, so only its annotation changes.
    assert_promises_hold(App::default(), &[image(Image::V2), wait(20), late(1), scale(5), wait(5), scale(3), wait(60)]);
}

#[test]
fn a_plan_does_not_outlive_its_term_even_if_the_lease_comes_back() {
    let app = App { replicas: 1, steps: Vec::new(), limits: [0.into(), 1.into()], ..App::default() };
    let moment = Action::Wait(Duration::from_millis(700));
    let actions =
        [image(Image::Unpullable), wait(9), late(1), image(Image::V2), scale(7), moment, late(0), scale(5), wait(90)];
    assert_promises_hold(app, &actions);
}

#[test]
fn a_service_falls_back_on_a_superseded_version_when_no_other_has_pods() {
    let app = App { replicas: 5, steps: Vec::new(), limits: [2.into(), 2.into()], ..App::default() };
    let actions = vec![image(Image::Bad), Action::User(Order::DeleteStableSet), wait(3), image(Image::Doubtful)];
    // Whether the last version grows before its analysis pauses it depends on latencies.
    for seed in 0..10 {
        let outcome = play(&History { seed, app: app.clone(), actions: actions.clone() }, true);
        assert!(outcome.broken_promise.is_none(), "{}", outcome.transcript);
    }
}

#[test]
fn a_deadline_is_confirmed_by_a_live_read() {
    let lag = Action::Fault(Fault::DelayWatch(Kind::ReplicaSet, Duration::from_secs(60)));
    assert_promises_hold(App { deadline_seconds: 20, ..App::default() }, &[lag, image(Image::V2), wait(90)]);
}

#[test]
fn a_successor_reads_the_replica_sets_that_only_the_live_status_names() {
    let app = App { replicas: 1, steps: Vec::new(), limits: [0.into(), 1.into()], ..App::default() };
    let lag = |kind| Action::Fault(Fault::DelayWatch(kind, Duration::from_secs(20)));
    let failover = || Action::Fault(Fault::Failover);
    let first = [image(Image::V2), lag(Kind::Rollout), failover(), lag(Kind::ReplicaSet), wait(3)];
    assert_promises_hold(app, &[&first[..], &[failover(), image(Image::V3), wait(60)]].concat());
}

#[test]
fn a_successor_finds_a_replica_set_that_came_and_was_superseded_while_it_lagged() {
    let app = App { steps: vec![Step::Weight(50), Step::Pause(None)], background: None, ..App::default() };
    let lag = Action::Fault(Fault::DelayWatch(Kind::ReplicaSet, Duration::from_secs(60)));
    // The refusals keep the superseded version's pods from being removed.
    let refusals = Action::Fault(Fault::Deny(Kind::ReplicaSet, Duration::from_secs(3)));
    let moment = Action::Wait(Duration::from_millis(25));
    let actions = [lag, image(Image::V2), wait(5), image(Image::V3), moment, refusals, wait(2)];
    assert_promises_hold(app, &[&actions[..], &[Action::Fault(Fault::Failover), wait(90)]].concat());
}

#[test]
fn a_noisy_neighbour_keeps_no_edit_waiting() {
    let actions = [Action::Fault(Fault::NoisyNeighbour), wait(5), image(Image::V2), wait(40), scale(2), wait(5)];
    assert_promises_hold(App::default(), &actions);
}

#[test]
fn a_held_update_does_not_count_on_pods_that_are_leaving() {
    let app = App { replicas: 2, steps: vec![Step::Analysis], limits: [0.into(), 1.into()], ..App::default() };
    let lag = Action::Fault(Fault::DelayWatch(Kind::ReplicaSet, Duration::from_secs(12)));
    assert_promises_hold(App { background: None, ..app }, &[image(Image::V3), lag, wait(19), image(Image::Doubtful)]);
}

#[test]
fn a_successor_does_not_take_an_earlier_attempts_run_for_the_new_one() {
    let steps = vec![Step::Weight(25), Step::Analysis, Step::Pause(None)];
    let lag = Action::Fault(Fault::DelayWatch(Kind::AnalysisRun, Duration::from_secs(60)));
    let first = [lag, image(Image::V2), wait(5), Action::User(Order::Abort), wait(5), Action::Fault(Fault::Failover)];
    let second = [wait(5), Action::User(Order::Retry), wait(90)];
    assert_promises_hold(App { steps, background: None, ..App::default() }, &[&first[..], &second].concat());
}

#[test]
fn a_late_annotation_does_not_undo_the_successors_even_if_that_has_put_the_old_value_back() {
    assert_promises_hold(App::default(), &[image(Image::V2), wait(20), late(1), scale(3), wait(5), scale(4), wait(60)]);
}
