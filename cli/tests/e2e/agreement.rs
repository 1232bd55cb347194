//! The simulator's scripts on the real API server. Both must rest in the same states, so the model cannot drift.

use std::sync::Arc;

use serin_controller::{Kind, ObjectRef};
use serin_simulator::Image::{Bad, Doubtful, Unpullable, V1, V2, V3};
use serin_simulator::Order::{self, *};
use serin_simulator::{App, BlueGreen, Edit, Features, History, NAMESPACE, Objects, Step, play, summary};

use crate::support::*;

fn objects(namespace: &Namespace) -> Objects {
    let kinds = [
        Kind::Rollout,
        Kind::ReplicaSet,
        Kind::AnalysisRun,
        Kind::AnalysisTemplate,
        Kind::Service,
        Kind::Experiment,
        Kind::Deployment,
    ];
    let listed = kinds.into_iter().flat_map(|kind| namespace.list(kind.name()).into_iter().map(move |it| (kind, it)));
    Objects(
        listed
            .map(|(kind, it)| (ObjectRef::new(kind, NAMESPACE, text(&it["metadata"]["name"])), Arc::new(it)))
            .collect(),
    )
}

#[track_caller]
fn assert_agreement(app: App, orders: &[Order]) {
    // The model has deployed the app before a script begins, so the first order gives its resting state.
    let model = play(&History::script(app.clone(), [&[RestoreReferences], orders].concat()), false);
    assert_eq!((model.broken_promise, model.summaries.len()), (None, orders.len() + 1));
    let lab = crate::support::App::new("agreement");
    let give = |order: &Order| {
        for edit in order.edits(&app, &objects(&lab), jiff::Timestamp::now()) {
            match edit {
                Edit::Create(_, object) => drop(lab.apply_json(&object)),
                // Here the garbage collector releases them. Before the delete, the controller would adopt them again.
                Edit::Merge(..) if matches!(order, OrphanAndRecreate) => {}
                Edit::Merge(key, patch) => drop(lab.patch(key.kind.name(), key.name(), patch)),
                Edit::MergeStatus(key, patch) => {
                    drop(lab.patch(key.kind.name(), &format!("{}/status", key.name()), patch))
                }
                Edit::Delete(key) if matches!(order, OrphanAndRecreate) => {
                    lab.kubectl(&format!("delete {} {} --cascade=orphan", key.kind.plural(), key.name())).succeeds();
                }
                Edit::Delete(key) => lab.delete(key.kind.name(), key.name()),
            }
        }
    };
    give(&RestoreReferences);
    for (order, expected) in [&[Recreate(V1)], orders].concat().iter().zip(&model.summaries) {
        give(order);
        wait_until_equal(&format!("after {order:?} the lab shows"), || summary(&objects(&lab)), expected.as_str());
    }
}

#[test]
fn updates_and_orders() {
    let orders = [SetImage(V2), Scale(6), Abort, Retry, Promote, Undo, Pause, Scale(3), PromoteFully];
    assert_agreement(App::default(), &orders);
}

#[test]
fn verdicts_and_history() {
    // Settling takes the model minutes, which would pass a deadline that the lab does not.
    let app = App { background: None, history_limit: 1, deadline_seconds: 1_000_000, ..App::default() };
    assert_agreement(app, &[SetImage(Bad), SetImage(Doubtful), Promote, SetImage(Unpullable), SetImage(V1)]);
}

#[test]
fn deletions() {
    let steps = EditSteps(vec![Step::Weight(50), Step::Pause(None), Step::Analysis]);
    let orders = [
        SetImage(V2),
        DeleteRunningRun,
        steps,
        DeleteNewSet,
        DeleteTemplate,
        Scale(2),
        RestoreReferences,
        Recreate(V3),
    ];
    assert_agreement(App::default(), &orders);
}

#[test]
fn blue_green() {
    let blue_green =
        BlueGreen { preview_pods: Some(1), analyses: [true; 2], delay_seconds: Some(1), ..BlueGreen::default() };
    let features =
        Features { blue_green: Some(blue_green), rollback_window: 1, uses_workload: true, ..Features::default() };
    let orders = [SetImage(V2), Scale(2), Abort, Retry, Promote, SetImage(V1), SetImage(Bad)];
    assert_agreement(App { features, ..App::default() }, &orders);
}

#[test]
fn experiments_and_orphans() {
    let app = App { steps: vec![Step::Experiment, Step::Pause(None)], background: None, ..App::default() };
    assert_agreement(app, &[SetImage(Bad), SetImage(Doubtful), SetImage(V2), Promote, OrphanAndRecreate]);
}
