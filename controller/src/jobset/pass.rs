//! A JobSet's pass: runs the planner against the cluster, with the check that it asks for.

use std::time::Duration;

use serin_crds::jobset::LABEL_NAME;

use super::plan::{self, Decision, Observed};
use super::{claims, failures};
use crate::index::JobSetFamily;
use crate::metrics::cpu::Activity;
use crate::runtime::budget::Priority;
use crate::runtime::executor::{Executor, Failure};
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::pass::{Pass, Round, Turn};
use crate::runtime::queue::Finished;
use crate::runtime::write::{Cause, Refusal};

/// So that hundreds of Jobs, whose names become free one by one, do not cost a live read each.
const CHECK_LASTS: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct JobSetPass {
    is_checked: bool,
}

impl Pass for JobSetPass {
    async fn round(&mut self, turn: Turn<'_>, refusals: &[Refusal]) -> Result<Round, Failure> {
        match self.plan_and_act(turn, refusals).await {
            Err(Failure::Refused(refusal)) if is_already_there(turn.executor, turn.key, &refusal) => Ok(Round::Again),
            outcome => outcome,
        }
    }
}

impl JobSetPass {
    async fn plan_and_act(&mut self, turn: Turn<'_>, refusals: &[Refusal]) -> Result<Round, Failure> {
        let Turn { executor, key, priority, term } = turn;
        let Some(family) = executor.index.job_set_family(key) else { return Ok(Round::SETTLED) };
        let (set, uptime) = (&family.set.meta, executor.clock.uptime());
        let is_fresh = |at: Duration| at >= term && (self.is_checked || uptime.saturating_sub(at) < CHECK_LASTS);
        let observed = Observed {
            family: &family,
            refusals,
            is_checked: family.checked_at.is_some_and(is_fresh),
            unchanged_for: uptime.saturating_sub(set.changed),
        };
        let Decision::Act(plan) = Activity::Planning.run(|| plan::plan(&observed, executor.clock.now())) else {
            check(executor, key, priority).await?;
            self.is_checked = true;
            return Ok(Round::Again);
        };
        // Each write's reply wakes the JobSet again, if there is more to do.
        executor.apply(set, plan.writes, priority).await?;
        plan.restarts.into_iter().for_each(|it| executor.metrics.count_job_set_restart(&failures::name_of(it)));
        plan.end.into_iter().for_each(|state| executor.metrics.count_job_set_end(&state));
        if family.set.status.outcome().is_some() {
            refusals.iter().for_each(|refusal| executor.notices.refused(refusal));
        }
        Ok(Round::Last(Finished { wake_at: plan.wake_at, retry: !refusals.iter().all(plan::is_invalid) }))
    }
}

/// Whether a create only found what it was to make, ahead of the watch.
fn is_already_there(executor: &Executor, key: &ObjectRef, Refusal { target, cause, .. }: &Refusal) -> bool {
    let has_it = |family: JobSetFamily| match target.kind {
        Kind::SetJob => family.jobs.iter().any(|job| job.meta.key == *target),
        Kind::Service => family.has_service,
        // The next check reads it.
        _ => true,
    };
    *cause == Cause::NameTaken && executor.index.job_set_family(key).is_none_or(has_it)
}

/// Reads live what new Jobs rest on, and sees to their claims.
async fn check(executor: &Executor, key: &ObjectRef, priority: Priority) -> Result<(), Failure> {
    let began = executor.clock.uptime();
    executor.read(key, priority).await?;
    let Some(family) = executor.index.job_set_family(key) else { return Ok(()) };
    let set = &*family.set;
    if set.status.outcome().is_some() || set.spec.is_managed_elsewhere() || plan::problem(&family).is_some() {
        return Ok(());
    }
    let restarts = set.status.restarts;
    // A watch that lags may not show that an earlier attempt's Job was ever created.
    if plan::is_blocking(&set.spec) && restarts > 0 && family.jobs.iter().all(|job| job.attempts[0] < restarts) {
        executor.read_all(key, Kind::SetJob, Some(format!("{LABEL_NAME}={}", set.name())), priority).await?;
    }
    let has_begun = !family.jobs.is_empty()
        || restarts > 0
        || set.status.replicated_jobs_status.iter().any(|it| !it.job_restarts.is_empty());
    for claim in set.spec.claims() {
        let live = executor.read(&claims::key(set, claim.0), priority).await?;
        let write = claims::plan(set, claim, live.as_ref(), has_begun).map_err(Failure::Refused)?;
        executor.apply(&set.meta, write.into_iter().collect(), priority).await?;
    }
    executor.index.set_job_set_checked(&set.meta, began);
    Ok(())
}
