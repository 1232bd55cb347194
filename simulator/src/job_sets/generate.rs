//! Random histories of a JobSet.

use fastrand::Rng;
use serin_controller::Kind;
use strum::IntoEnumIterator;

use super::{Budgets, JobSetShape, Mishap, StartOrder};
use crate::app::App;
use crate::features::Features;
use crate::generate::{one_of, span};
use crate::history::{Action, Fault, History, WriteFault};

impl History {
    /// A JobSet, by itself or as a gate, whose Jobs fail alone and together.
    pub fn random_with_job_set(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let mut budgets = || Budgets {
            in_all: random.bool().then(|| random.i64(0..8)),
            per_index: random.bool().then(|| random.i64(0..4)),
        };
        let shape = JobSetShape {
            heavy: budgets(),
            light: budgets(),
            max_restarts: random.i64(0..12),
            is_blocking: random.bool(),
            order: one_of(random, StartOrder::iter()),
            is_gate: random.u8(..3) == 0,
        };
        let mut actions = Vec::new();
        for _ in 0..random.usize(3..=12) {
            while random.bool() {
                actions.push(fault(random));
            }
            let jobs = if random.bool() { 1 << random.u8(..8) } else { random.u8(..) & random.u8(..) };
            actions.push(Action::Mishap(match random.u8(..32) {
                0 => Mishap::FailJobs(jobs, "PodFailurePolicy"),
                1..7 => Mishap::FailJobs(jobs, "DeadlineExceeded"),
                7..9 => Mishap::SucceedJobs(one_of(random, [jobs, u8::MAX])),
                9..11 => Mishap::DeleteJobs(jobs),
                11 => Mishap::DeleteSubdomain,
                12..16 => Mishap::Suspend(random.u8(..3) == 0),
                _ => Mishap::FailJobs(jobs, "BackoffLimitExceeded"),
            }));
            actions.push(Action::Wait(span(random)));
        }
        Self { seed, ..Self::of_job_set(shape, actions) }
    }

    /// The JobSet is running when the actions begin.
    pub fn of_job_set(shape: JobSetShape, actions: Vec<Action>) -> Self {
        let features = Features { job_set: Some(shape), ..Features::default() };
        Self { seed: 0, app: App { features, steps: Vec::new(), ..App::default() }, actions }
    }
}

fn fault(random: &mut Rng) -> Action {
    let kind =
        one_of(random, [Kind::JobSet, Kind::JobSet, Kind::SetJob, Kind::SetJob, Kind::Service, Kind::AnalysisRun]);
    Action::Fault(match random.u8(..16) {
        0..6 => {
            return Action::FailWrite(
                random.bool().then_some(kind),
                random.u32(..6),
                one_of(random, WriteFault::iter()),
            );
        }
        6 => Fault::Crash,
        7 | 8 => Fault::Failover,
        9..12 => Fault::DelayWatch(kind, span(random)),
        12 => Fault::BreakWatch(kind),
        13 => Fault::StallKubernetes(span(random)),
        14 => Fault::Deny(kind, span(random)),
        _ => Fault::StepClock(random.i64(-60..60)),
    })
}
