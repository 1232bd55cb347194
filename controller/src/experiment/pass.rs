//! An Experiment's pass: runs the planner against the cluster, with the live read that it asks for.

use super::plan::{Decision, Observed, plan};
use crate::metrics::cpu::Activity;
use crate::runtime::executor::Failure;
use crate::runtime::object::Kind;
use crate::runtime::pass::{Pass, Round, Turn};
use crate::runtime::relabel;
use crate::runtime::write::Refusal;

#[derive(Default)]
pub struct ExperimentPass {
    live: bool,
}

impl Pass for ExperimentPass {
    async fn round(&mut self, turn: Turn<'_>, refusals: &[Refusal]) -> Result<Round, Failure> {
        let Turn { executor, key, priority, .. } = turn;
        let Some(family) = executor.index.experiment_family(key) else {
            return Ok(turn.end_tidying(relabel::send_children(executor, key, priority).await));
        };
        let sees_cluster_templates = executor.index.scope().sees_cluster_templates();
        let trusted = family.read_live.is_some_and(|read| read >= turn.term);
        let observed =
            Observed { family, trusted, live: self.live, refusals: refusals.to_vec(), sees_cluster_templates };
        let experiment = &observed.family.experiment.meta;
        match Activity::Planning.run(|| plan(&observed, executor.clock.now())) {
            Decision::ReadLive(basis) => {
                let started = executor.clock.uptime();
                for key in &basis {
                    match key.kind {
                        Kind::AnalysisRun => relabel::fetch_child(executor, experiment, key, priority).await?,
                        _ => drop(executor.read(key, priority).await?),
                    }
                }
                executor.index.set_read_live(key, Some(started));
                self.live = true;
                Ok(Round::Again)
            }
            Decision::Act(plan) => {
                relabel::apply(executor, experiment, plan.writes, priority).await?;
                Ok(Round::done(plan.wake_at, refusals))
            }
        }
    }
}
