//! Random histories of scaling.

use std::time::Duration;

use fastrand::Rng;
use serin_controller::Kind;
use strum::IntoEnumIterator;

use super::{Scaling, Stimulus, Workload};
use crate::app::Image;
use crate::generate::{app, features, one_of, routing, span};
use crate::history::{Action, Fault, History, Outage, WriteFault};
use crate::routing::{Router, Routing};
use crate::user::Order;

impl History {
    /// A Rollout, Deployment or StatefulSet whose pods drain, under a ScaledObject; or a ScaledJob.
    pub fn random_with_scaling(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let workload = one_of(random, Workload::iter().chain([Workload::Rollout]));
        let strategy = if workload == Workload::Rollout { random.u8(..4) } else { 0 };
        let routing = (strategy == 2).then(|| Routing { router: Router::Nginx, ..routing(random) });
        let mut app = app(random, routing);
        app.features.blue_green = features(random).blue_green.filter(|_| strategy == 3);
        app.has_services |= strategy == 3;
        app.features.scaling =
            Some(Scaling { workload, is_guarded: random.u8(..4) > 0, drains_unready: random.bool() });
        let (mut actions, is_calm) = (Vec::new(), random.u8(..4) == 0);
        for _ in 0..random.usize(3..=10) {
            while !is_calm && random.bool() {
                actions.push(fault(random, workload));
            }
            let image = one_of(random, [Image::V1, Image::V2, Image::V2, Image::Bad]);
            match random.u8(..10) {
                0 => {
                    let idle = [Action::Stimulus(Stimulus::SetLoad(0)), Action::Wait(Duration::from_secs(60))];
                    actions.extend(idle.into_iter().chain([Action::User(Order::SetImage(image))]));
                }
                1..5 => actions.push(Action::Stimulus(Stimulus::SetLoad(one_of(random, [0, 0, 1, 2, 4, 6, 9])))),
                5..7 => actions.push(Action::User(Order::SetImage(image))),
                7 => actions.push(Action::Stimulus(Stimulus::ScaleByHand(random.i64(0..=8)))),
                _ => actions
                    .push(Action::User(one_of(random, [Order::Promote, Order::Abort, Order::Retry, Order::Restart]))),
            }
            for _ in 0..random.usize(..3) {
                actions.extend([Action::Stimulus(Stimulus::Push), Action::Wait(span(random) / 10)]);
            }
            actions.push(Action::Wait(span(random)));
        }
        Self { seed, app, actions }
    }
}

fn fault(random: &mut Rng, workload: Workload) -> Action {
    let kinds = match workload {
        Workload::Jobs => vec![Kind::WorkJob, Kind::WorkJob, Kind::ScaledJob],
        Workload::Rollout => {
            vec![Kind::Worker, Kind::ScaledObject, Kind::Rollout, Kind::ReplicaSet, Kind::WorkerReplicaSet]
        }
        Workload::Deployment => vec![Kind::Worker, Kind::ScaledObject, Kind::ScaledDeployment, Kind::WorkerReplicaSet],
        Workload::StatefulSet => vec![Kind::Worker, Kind::ScaledObject, Kind::StatefulSet],
    };
    let kind = one_of(random, kinds);
    Action::Fault(match random.u8(..16) {
        0..5 => {
            return Action::FailWrite(
                random.bool().then_some(kind),
                random.u32(..5),
                one_of(random, WriteFault::iter()),
            );
        }
        5 => return Action::Stimulus(Stimulus::LateHandshake),
        6 => return Action::Stimulus(Stimulus::WorkersUnreachable(span(random))),
        7 => Fault::Crash,
        8 => Fault::Failover,
        9 | 10 => Fault::DelayWatch(kind, span(random)),
        11 => Fault::BreakWatch(kind),
        12 => Fault::StallKubernetes(span(random)),
        13 => Fault::Deny(one_of(random, [kind, Kind::Located]), span(random)),
        14 => Fault::StepClock(random.i64(-60..60)),
        _ => Fault::Provider(Outage::ProviderHangs, span(random)),
    })
}
