//! An abort acts through slow lists, 404 bursts and restores of etcd.

use std::time::Duration;

use serin_controller::Kind;
use serin_simulator::{Action, Fault, Image, Order, Router};

use crate::traffic::{outcome, paused_at};
use crate::{image, wait};

const ABORT: Action = Action::User(Order::Abort);
const LONG_OUTAGE: Duration = Duration::from_secs(300);
const PAUSED: &str = "Paused at 1; v1=4 v2=2; stable:v1 canary:v2 at 50";
const ABORTED: &str = "Degraded at 0, aborted; v1=4 v2=0; stable:v1 canary:v1 at 0";

/// Plays `actions` once an update has paused at weight 50, and returns the summaries and the last writes.
#[track_caller]
fn play_in_mid_update(actions: &[Action]) -> (Vec<String>, String) {
    let actions = [&[image(Image::V2), Action::Settle], actions].concat();
    let (mut summaries, writes) = outcome(paused_at(50, Router::Nginx, false), &actions);
    assert_eq!(summaries.remove(0), PAUSED);
    (summaries, writes)
}

#[test]
fn an_abort_and_scaling_act_while_the_first_list_of_routes_keeps_failing() {
    let slow_list = Action::Fault(Fault::SlowList(Kind::Ingress, LONG_OUTAGE));
    let restart = [slow_list, Action::Fault(Fault::Crash), wait(20)];
    let (summaries, writes) = play_in_mid_update(&[&restart[..], &[ABORT, wait(60), Action::Look]].concat());
    assert_eq!(summaries, [ABORTED], "{writes}");

    let scale = [Action::User(Order::Scale(6)), wait(5), Action::Look];
    let (summaries, writes) = play_in_mid_update(&[&restart[..], &scale].concat());
    assert!(summaries[0].contains("v1=6"), "{summaries:?}\n{writes}");
}

#[test]
fn a_failing_watch_is_reported_on_a_rollout_that_needs_it() {
    for actions in [vec![], vec![Action::Fault(Fault::Crash)]] {
        let slow_list = vec![Action::Fault(Fault::SlowList(Kind::Ingress, LONG_OUTAGE))];
        let (summaries, writes) = play_in_mid_update(&[slow_list, actions, vec![Action::Settle]].concat());
        assert_eq!(summaries, [PAUSED], "{writes}");
        assert_eq!(writes.matches("Event ReconciliationError").count(), 1, "{writes}");
    }
}

#[test]
fn an_abort_acts_after_a_burst_of_404s() {
    for kind in [Kind::Ingress, Kind::Service, Kind::ReplicaSet, Kind::Rollout] {
        let burst = Action::Fault(Fault::NotFound(kind, Duration::from_secs(2)));
        let (summaries, writes) = play_in_mid_update(&[burst, ABORT, wait(60), Action::Look]);
        assert_eq!(summaries, [ABORTED], "{kind}\n{writes}");
    }
}

#[test]
fn an_abort_empties_the_route_while_services_and_runs_cannot_be_read() {
    let outages = [Kind::Service, Kind::AnalysisRun].map(|kind| Action::Fault(Fault::NotFound(kind, LONG_OUTAGE)));
    let abort = [Action::Fault(Fault::BreakWatch(Kind::AnalysisRun)), wait(1), ABORT, wait(5), Action::Look];
    let (summaries, writes) = play_in_mid_update(&[&outages[..], &abort].concat());
    assert_eq!(summaries, ["Degraded at 0, aborted; v1=4 v2=2; stable:v1 canary:v2 at 0"], "{writes}");
}

#[test]
fn an_abort_acts_after_etcd_is_restored_to_before_the_rollout_was_deleted() {
    let (summaries, writes) = play_in_mid_update(&[
        Action::Fault(Fault::BackUpEtcd),
        Action::User(Order::Recreate(Image::V3)),
        Action::Settle,
        Action::Fault(Fault::RestoreEtcd),
        ABORT,
        wait(60),
        Action::Look,
    ]);
    assert_eq!(summaries[1], ABORTED, "{writes}");
}
