//! A Rollout's pass: runs the planner against the cluster, with the live reads that it asks for.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::live_read::LiveRead;
use super::plan::{Decision, Observed, Plan, plan};
use super::{release, route_record};
use crate::index::{Family, Meta, PodLosses};
use crate::metrics::cpu::Activity;
use crate::runtime::budget::Priority;
use crate::runtime::executor::{Executor, Failure};
use crate::runtime::object::{ObjectRef, RawObject};
use crate::runtime::pass::{Pass, Round, Turn};
use crate::runtime::pods::Pod;
use crate::runtime::relabel;
use crate::runtime::write::{Cause, Refusal, Write};
use crate::traffic::load_balancers::Verifier;

/// An abort goes on without the routes whose live read takes longer.
const ROUTE_READ_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_ROUTE_READS: usize = 100;

#[derive(Default)]
pub struct RolloutPass {
    live_read: Option<LiveRead>,
    pods: Option<Vec<Pod>>,
    /// What the index held when `pods` were listed.
    losses_before_list: PodLosses,
    /// `None` until the routes without a watch have been read.
    absent_routes: Option<Vec<ObjectRef>>,
}

impl Pass for RolloutPass {
    async fn round(&mut self, turn: Turn<'_>, refusals: &[Refusal]) -> Result<Round, Failure> {
        let Turn { executor, key, priority, .. } = turn;
        let Some(family) = executor.index.family(key) else {
            executor.verifier.forget(key);
            let sent = relabel::send_children(executor, key, priority).await;
            let released = release_marks(executor, key, priority).await;
            return Ok(turn.end_tidying(sent.and(released).and(withdraw_deleted(executor, key, priority).await)));
        };
        let observed = self.observe(turn, family, refusals);
        let outcome = self.plan_and_act(turn, &observed).await;
        if let Err(Failure::Unavailable(_)) = outcome {
            executor.index.set_read_live(key, None);
        }
        outcome
    }
}

impl RolloutPass {
    fn observe(&mut self, turn: Turn, family: Family, refusals: &[Refusal]) -> Observed {
        let Executor { index, clock, dispatcher, verifier, .. } = &**turn.executor;
        let live_read = self.live_read.as_ref();
        Observed {
            watch_failure: index.get_watch_failure_for(&family.rollout),
            trusted: family.read_live.is_some_and(|read| read >= turn.term),
            family,
            live: live_read.is_some(),
            backlog: dispatcher.backlog(),
            uptime: clock.uptime(),
            verifies_load_balancers: verifier.is_enabled(),
            load_balancer_answer: verifier.answer(turn.key),
            refusals: refusals.iter().chain(live_read.into_iter().flat_map(|read| &read.refusals)).cloned().collect(),
            live_sets: live_read.map(|read| read.replica_sets.clone()).unwrap_or_default(),
            pods: self.pods.take(),
            checks_pods: true,
            absent_routes: self.absent_routes.clone().unwrap_or_default(),
            no_data_timeout: turn.executor.no_data_timeout,
            sees_cluster_templates: index.scope().sees_cluster_templates(),
        }
    }

    async fn plan_and_act(&mut self, turn: Turn<'_>, observed: &Observed) -> Result<Round, Failure> {
        let Turn { executor, key, priority, .. } = turn;
        match Activity::Planning.run(|| plan(observed, executor.clock.now())) {
            Decision::ReadLive(basis) => {
                if !observed.trusted {
                    executor.index.set_sighting(key, None);
                }
                self.live_read = Some(LiveRead::read_objects(executor, observed, &basis, priority).await?);
            }
            Decision::ListPods(selector) => {
                self.losses_before_list = observed.family.pod_losses;
                self.pods = Some(executor.pods(key.namespace(), selector, priority).await?);
            }
            Decision::Act(plan) if !plan.unwatched_routes.is_empty() && self.absent_routes.is_none() => {
                self.absent_routes = Some(read_unwatched_routes(executor, &plan.unwatched_routes, priority).await);
            }
            Decision::Act(mut plan) => {
                if let Some(live_read) = &self.live_read {
                    live_read.restrict_plan(observed, &mut plan)?;
                }
                let (writes, waiting) = (plan.writes.len(), <&str>::from(&plan.waiting));
                tracing::debug!(rollout = %key, writes, waiting, detail = ?plan.waiting, "Planned");
                let Plan { writes, question, sighting, wake_at, attempts, unwatched_routes, .. } = *plan;
                if sighting != observed.family.sighting {
                    executor.index.set_sighting(key, sighting);
                }
                let (unwatched, writes): (Vec<_>, _) =
                    writes.into_iter().partition(|write| unwatched_routes.contains(&write.target));
                write_unwatched_routes(executor, &observed.family.rollout.meta, unwatched, priority).await?;
                relabel::apply(executor, &observed.family.rollout.meta, writes, priority).await?;
                if observed.pods.is_some() {
                    executor.index.acknowledge_pod_list(key, self.losses_before_list);
                }
                attempts.iter().for_each(|attempt| executor.metrics.count_attempt(attempt));
                Verifier::ask(executor, key, question);
                return Ok(Round::done(wake_at, &observed.refusals));
            }
        }
        Ok(Round::Again)
    }
}

/// For a Rollout that is not in the index. It may be another instance's, so only a live read shows that it is gone.
async fn release_marks(executor: &Executor, key: &ObjectRef, priority: Priority) -> Result<(), Failure> {
    let managed = executor.index.left_by(key);
    let writes = release::writes(&managed, key.name(), |_| true);
    if writes.is_empty()
        || executor.read(key, priority).await?.is_some_and(|it| it.metadata.deletion_timestamp.is_none())
    {
        return Ok(());
    }
    for (subject, write) in writes {
        executor.apply(subject, vec![write], priority).await?;
    }
    Ok(())
}

/// Sets the canary weight to 0 in the routes of a Rollout that was deleted in mid-update.
async fn withdraw_deleted(executor: &Executor, key: &ObjectRef, priority: Priority) -> Result<(), Failure> {
    let Some(family) = executor.index.get_deleted_family(key) else { return Ok(()) };
    let writes = route_record::withdraw_all(&family);
    let is_alive = |object: RawObject| object.metadata.deletion_timestamp.is_none();
    if !writes.is_empty() && !executor.read(key, priority).await?.is_some_and(is_alive) {
        for write in writes {
            match executor.apply(&family.rollout.meta, vec![write], priority).await {
                // There is no status to report it in, and its namespace may be terminating.
                Err(Failure::Refused(refusal)) => executor.notices.refused(&refusal),
                applied => applied?,
            }
        }
    }
    executor.index.forget_deleted_rollout(key);
    Ok(())
}

/// Reads `keys` into the index, ignoring errors. Returns those that do not exist.
async fn read_unwatched_routes(executor: &Executor, keys: &[ObjectRef], priority: Priority) -> Vec<ObjectRef> {
    let reads = FuturesUnordered::new();
    for key in keys.iter().take(MAX_ROUTE_READS) {
        reads.push(async move { matches!(executor.read(key, priority).await, Ok(None)).then(|| key.clone()) });
    }
    let mut reads = std::pin::pin!(reads.take_until(executor.clock.sleep(ROUTE_READ_TIMEOUT)));
    let mut absent_keys = Vec::new();
    while let Some(absent_key) = reads.next().await {
        absent_keys.extend(absent_key);
    }
    absent_keys
}

/// Their kind may be unavailable as a whole. That counts as a refusal, so that the rest of the plan goes on without them.
async fn write_unwatched_routes(
    executor: &Executor,
    rollout: &Meta,
    writes: Vec<Write>,
    priority: Priority,
) -> Result<(), Failure> {
    for write in writes {
        let (target, purpose) = (write.target.clone(), write.purpose);
        executor.apply(rollout, vec![write], priority).await.map_err(|failure| match failure {
            Failure::Unavailable(_) => {
                let cause = Cause::Denied("the API server does not serve this kind at present".into());
                Failure::Refused(Refusal { target, purpose, cause })
            }
            other => other,
        })?;
    }
    Ok(())
}
