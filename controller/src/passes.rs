//! Which pass a key gets.

use std::sync::Arc;

use crate::analysis_run::RunController;
use crate::experiment::ExperimentPass;
use crate::jobset::JobSetPass;
use crate::metrics::cpu::Activity;
use crate::rollout::RolloutPass;
use crate::runtime::budget::Priority;
use crate::runtime::executor::Executor;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::pass::Turn;
use crate::runtime::queue::Finished;
use crate::scaling::ScalingController;
use crate::shadow::Shadow;

pub struct Passes {
    pub executor: Arc<Executor>,
    pub runs: RunController,
    /// Idle unless the scope asks for it: none of its kinds is then watched.
    pub scaling: ScalingController,
    pub duty: Duty,
}

pub enum Duty {
    Everything,
    OnlyRuns,
    Shadow(Arc<Shadow>),
}

impl Passes {
    pub async fn run(self: Arc<Self>, key: ObjectRef, priority: Priority) -> Finished {
        let (executor, started) = (&self.executor, self.executor.clock.uptime());
        let finished = match (&self.duty, Turn::begin(executor, &key, priority)) {
            (Duty::Shadow(shadow), _) => Activity::Planning.run(|| shadow.pass(executor, &key)),
            (_, Some(turn)) => Activity::Writing.drive(self.of_its_kind(turn)).await,
            (_, None) => self.forget(&key),
        };
        let took = executor.clock.uptime().saturating_sub(started);
        executor.tally(&key, |tally| tally.count_pass(took, finished.retry));
        finished
    }

    async fn of_its_kind(&self, turn: Turn<'_>) -> Finished {
        match turn.key.kind {
            // Boxed, so that the optional controllers add nothing to the size of every pass.
            kind if kind.is_for_scaling() => Box::pin(self.scaling.pass(turn)).await,
            Kind::JobSet => Box::pin(turn.run(JobSetPass::default())).await,
            Kind::AnalysisRun => turn.run(&self.runs).await,
            _ if matches!(self.duty, Duty::OnlyRuns) => Finished::SETTLED,
            Kind::Experiment => turn.run(ExperimentPass::default()).await,
            _ => turn.run(RolloutPass::default()).await,
        }
    }

    /// Stops whatever runs off the pass for an object that is not ours.
    fn forget(&self, key: &ObjectRef) -> Finished {
        self.executor.verifier.forget(key);
        self.runs.forget(key);
        self.scaling.forget(key);
        Finished::SETTLED
    }
}
