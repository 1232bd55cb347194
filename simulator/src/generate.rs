//! Random histories.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use serin_controller::Kind;
use strum::IntoEnumIterator;

use crate::app::{App, Background, Image, Step};
use crate::features::{BlueGreen, Features};
use crate::history::{Action, Fault, History, Outage, WriteFault};
use crate::routing::{Router, Routing};
use crate::user::Order;

const WRITTEN: [Kind; 4] = [Kind::Rollout, Kind::ReplicaSet, Kind::AnalysisRun, Kind::Service];

impl History {
    pub fn random(seed: u64) -> Self {
        Self::generate(seed, false)
    }

    pub fn random_with_router(seed: u64) -> Self {
        Self::generate(seed, true)
    }

    /// Blue-green, or a canary with Experiments and perhaps a router; and the rest of [`Features`], restarts and orphans.
    pub fn random_with_features(seed: u64) -> Self {
        let random = &mut Rng::with_seed(!seed);
        let features = features(random);
        let is_blue_green = features.blue_green.is_some();
        let mut history = Self::generate(seed, !is_blue_green && random.bool());
        let app = &mut history.app;
        app.features = features;
        app.has_services |= is_blue_green;
        let takes_weights = app.routing.is_some_and(|it| it.router == Router::Gateway);
        let experiment = if takes_weights { Step::WeightedExperiment } else { Step::Experiment };
        app.steps.insert(random.usize(..=app.steps.len()), experiment);
        for action in history.actions.iter_mut().skip(1) {
            let kinds = [Kind::Experiment, Kind::Job, Kind::Deployment, Kind::Pod];
            match (action, random.u8(..12)) {
                (Action::User(order @ Order::EditSteps(_)), _) if is_blue_green => *order = Order::Promote,
                (Action::User(order @ Order::DeleteRunningRun), 0..8) => {
                    *order = one_of(random, [Order::DeleteRunningExperiment, Order::DeleteRunningJob]);
                }
                (Action::User(order), 0..3) => {
                    *order = one_of(random, [Order::Restart, Order::Undo, Order::Promote, Order::OrphanAndRecreate]);
                }
                (Action::Fault(Fault::DelayWatch(kind, _) | Fault::BreakWatch(kind) | Fault::Deny(kind, _)), 0..4) => {
                    *kind = one_of(random, kinds);
                }
                _ => {}
            }
        }
        history
    }

    fn generate(seed: u64, has_router: bool) -> Self {
        let random = &mut Rng::with_seed(seed);
        let routing = has_router.then(|| routing(random));
        let (app, router) = (app(random, routing), routing.map(|routing| routing.router));
        let (mut actions, edit_random) = (Vec::new(), &mut random.clone().fork());
        for turn in 0..random.usize(2..=8) {
            // Faults are armed just before an order, so that there are writes for them to hit.
            while random.bool() {
                actions.extend(faults(random, router));
            }
            if turn > 0 && has_router && edit_random.u8(..4) == 0 {
                for order in choose_strategy_edits(edit_random) {
                    actions.extend([Action::User(order), Action::Wait(span(edit_random))]);
                }
            }
            actions.push(Action::User(if turn == 0 { Order::SetImage(image(random)) } else { order(random, router) }));
            actions.push(Action::Wait(span(random)));
        }
        Self { seed, app, actions }
    }
}

pub(crate) fn one_of<T>(random: &mut Rng, choices: impl IntoIterator<Item = T>) -> T {
    let mut choices: Vec<_> = choices.into_iter().collect();
    choices.swap_remove(random.usize(..choices.len()))
}

/// From within one pass to past a deadline.
pub(crate) fn span(random: &mut Rng) -> Duration {
    let longest = one_of(random, [30, 300, 3000, 3000, 20_000, 90_000]);
    Duration::from_millis(random.u64(..longest))
}

pub(crate) fn routing(random: &mut Rng) -> Routing {
    Routing {
        router: one_of(random, Router::iter()),
        is_dynamic: random.bool(),
        limits_surge: random.u8(..4) == 0,
        delay_seconds: one_of(random, [None, None, Some(0), Some(70)]),
    }
}

pub(crate) fn app(random: &mut Rng, routing: Option<Routing>) -> App {
    let limits = [[json!(1), json!(0)], [json!(0), json!(1)], [json!(2), json!(2)], [json!("25%"), json!("25%")]];
    App {
        replicas: random.i64(1..=6),
        steps: steps(random, routing.map(|routing| routing.router)),
        background: one_of(random, [None, None, Some(Background::Brief), Some(Background::Lasting)]),
        limits: one_of(random, limits),
        has_services: routing.map_or_else(|| random.bool(), |routing| routing.router != Router::IstioSubsets),
        deadline_seconds: one_of(random, [20, 60]),
        aborts_at_deadline: random.u8(..3) == 0,
        history_limit: one_of(random, [0, 1, 10]),
        routing,
        features: Features::default(),
    }
}

pub(crate) fn features(random: &mut Rng) -> Features {
    let blue_green = BlueGreen {
        preview_pods: one_of(random, [None, None, Some(0), Some(1), Some(3)]),
        pause_seconds: one_of(random, [None, None, Some(0), Some(10)]),
        analyses: [random.bool(), random.bool()],
        delay_seconds: one_of(random, [None, None, Some(0), Some(70)]),
        delay_limit: one_of(random, [None, None, Some(0), Some(1)]),
    };
    Features {
        blue_green: random.bool().then_some(blue_green),
        rollback_window: one_of(random, [0, 0, 1, 2]),
        uses_workload: random.u8(..4) == 0,
        uses_jobs: random.u8(..3) == 0,
        has_anti_affinity: random.u8(..4) == 0,
        labels_pods: random.u8(..3) == 0,
        scaling: None,
        job_set: None,
        has_threshold: random.u8(..3) == 0,
    }
}

fn steps(random: &mut Rng, router: Option<Router>) -> Vec<Step> {
    let count = random.usize(..=5);
    let step = |_| match random.u8(..if router.is_some() { 15 } else { 10 }) {
        10 => Step::Scale(random.i64(0..=3)),
        11 if router != Some(Router::Nginx) => Step::Header(random.u8(..4) > 0),
        0..3 | 11.. => Step::Weight(random.i64(1..100)),
        3 => Step::Weight(one_of(random, [0, 100])),
        4 | 5 => Step::Pause(None),
        6 => Step::Pause(Some(random.i64(0..30))),
        _ => Step::Analysis,
    };
    (0..count).map(step).collect()
}

fn image(random: &mut Rng) -> Image {
    one_of(random, Image::iter().chain([Image::V2, Image::V3, Image::Bad]))
}

fn order(random: &mut Rng, router: Option<Router>) -> Order {
    match random.u8(..if router.is_some() { 39 } else { 31 }) {
        31 | 32 => Order::DriftRoute(one_of(random, [0, 50, 100])),
        33 => Order::DeleteRoute,
        34 => Order::TouchService,
        35 => Order::Undo,
        0..5 | 36.. => Order::SetImage(image(random)),
        5..8 => Order::Scale(random.i64(0..=8)),
        8 => Order::Pause,
        9..13 => Order::Promote,
        13 => Order::PromoteFully,
        14..17 => Order::Abort,
        17..19 => Order::Retry,
        19 => Order::Undo,
        20 => Order::EditSteps(steps(random, router)),
        21 => Order::DeleteTemplate,
        22 => Order::DeleteService,
        23 => Order::RestoreReferences,
        24 => Order::DeleteStableSet,
        25 => Order::DeleteNewSet,
        26..=29 => Order::DeleteRunningRun,
        _ => Order::Recreate(image(random)),
    }
}

fn choose_strategy_edits(random: &mut Rng) -> Vec<Order> {
    let first = [Order::RemoveRouting, Order::SwitchRouter, Order::SwitchToBlueGreen, Order::AddUnsupportedRouter];
    let edits = match random.u8(..3) {
        0 => vec![Order::AddSecondRoute, one_of(random, [Order::RemoveSecondRoute, Order::DeleteSecondRoute])],
        _ => vec![one_of(random, first)],
    };
    edits.into_iter().chain(one_of(random, [None, Some(Order::Abort), Some(Order::RestoreStrategy)])).collect()
}

/// The router's own objects get their share.
fn or_route(random: &mut Rng, kind: Kind, router: Option<Router>) -> Kind {
    match router.filter(|_| random.u8(..3) == 0) {
        Some(Router::IstioSubsets) if random.bool() => Kind::DestinationRule,
        Some(router) => router.route().kind,
        None => kind,
    }
}

fn written(random: &mut Rng, router: Option<Router>) -> Kind {
    let kind = one_of(random, WRITTEN);
    or_route(random, kind, router)
}

fn faults(random: &mut Rng, router: Option<Router>) -> Vec<Action> {
    // Most writes are of status, so the others are aimed at.
    let (kind, passing) = one_of(random, [(None, 8), (Some(Kind::ReplicaSet), 4), (Some(Kind::AnalysisRun), 3)]);
    let kind = kind.map(|kind| or_route(random, kind, router));
    let failure = one_of(random, WriteFault::iter().chain([WriteFault::Late]));
    let lag = Fault::DelayWatch(written(random, router), span(random) + Duration::from_secs(10));
    match random.u8(..12) {
        0..3 => vec![Action::FailWrite(kind, random.u32(..passing), failure)],
        // A standby that lags is the successor most likely to do harm.
        3 => vec![
            Action::Fault(lag),
            Action::User(order(random, router)),
            Action::Wait(span(random)),
            Action::Fault(Fault::Failover),
        ],
        4 => vec![Action::Fault(Fault::SlowList(written(random, router), span(random) + Duration::from_secs(1)))],
        5 => vec![Action::Fault(Fault::NotFound(written(random, router), span(random) + Duration::from_secs(2)))],
        6 => vec![
            Action::Fault(Fault::BackUpEtcd),
            Action::User(order(random, router)),
            Action::Wait(span(random)),
            Action::Fault(Fault::RestoreEtcd),
        ],
        _ => vec![Action::Fault(fault(random, router))],
    }
}

fn fault(random: &mut Rng, router: Option<Router>) -> Fault {
    let watched = one_of(random, WRITTEN.into_iter().chain([Kind::AnalysisTemplate]));
    let watched = or_route(random, watched, router);
    match random.u8(..20) {
        0 => Fault::Crash,
        1 | 2 => Fault::Failover,
        3..7 => Fault::DelayWatch(watched, span(random)),
        7 => Fault::BreakWatch(watched),
        8 => Fault::StepClock(one_of(random, [-90, -2, 2, 90])),
        9 => Fault::LosePod,
        10 => Fault::StallKubernetes(span(random)),
        11 => Fault::Deny(written(random, router), span(random)),
        12 if random.bool() => Fault::NoisyNeighbour,
        16 | 17 => Fault::CrashPod,
        18 => Fault::LoseNode(span(random)),
        19 => Fault::SharedOutage(span(random) + Duration::from_secs(5)),
        _ => Fault::Provider(one_of(random, Outage::iter()), span(random) + Duration::from_secs(5)),
    }
}
