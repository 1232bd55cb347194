//! One pass over a JobSet, as a pure function.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serin_crds::FieldError;
use serin_crds::jobset::{
    COMPLETED, Dependency, DependencyStatus, FailureAction, FailurePolicy, INVALID_SPEC, JobSetSpec, JobSetStatus,
    RESTARTING, RestartStrategy, STARTUP_COMPLETED, STARTUP_IN_PROGRESS, SUSPENDED, SuccessOperator, WRITE_REFUSED,
    is_among,
};

use super::report::Report;
use super::roster::{self, Roster};
use super::{children, failures};
use crate::index::JobSetFamily;
use crate::runtime::object::Kind;
use crate::runtime::write::{Cause, Purpose, Refusal, Write};

/// Then the JobSet goes to the back of the queue, so that a failure or another tenant does not wait for them all.
const MOST_WRITES: usize = 25;
/// Counts alone are written no more often than this.
const COUNTS_INTERVAL: Duration = Duration::from_secs(1);
/// A refusal may quote a new uid or request id at each try, and each status write brings on another try.
const REWORDING_INTERVAL: Duration = Duration::from_secs(60);

pub struct Observed<'a> {
    pub family: &'a JobSetFamily,
    pub refusals: &'a [Refusal],
    /// The JobSet and its claims have just been read live.
    pub is_checked: bool,
    pub unchanged_for: Duration,
}

pub enum Decision {
    Act(Plan),
    /// It would start or suspend work, which a view from before a restart, a resume or a deletion must not do.
    CheckFirst,
}

#[derive(Default)]
pub struct Plan {
    pub writes: Vec<Write>,
    pub wake_at: Option<Timestamp>,
    /// The restarts that these writes count, and the `terminalState` that they are the first to tell.
    pub restarts: Vec<FailureAction>,
    pub end: Option<String>,
}

pub fn plan(observed: &Observed, now: Timestamp) -> Decision {
    let set = &*observed.family.set;
    if set.spec.is_managed_elsewhere() {
        return Decision::Act(Plan::default());
    }
    let (mut report, roster) = (Report::new(set, now), Roster::of(observed.family));
    let problem = problem(observed.family);
    if problem.is_none() {
        report.follow_spec();
        let has_failures = set.status.outcome().is_none() && failures::judge(&roster, &mut report);
        roster.count(&mut report.status);
        if set.spec.failure_policy.as_ref().is_some_and(FailurePolicy::has_separate_budgets) {
            report.status.restart_budgets = set.spec.budgets(&report.status);
        }
        if has_failures {
            return conclude(observed, report, Vec::new(), now);
        }
    }
    if set.status.outcome().is_some() {
        return clean_up(observed, report, now);
    }
    if let Some(problem) = problem {
        report.raise(INVALID_SPEC, INVALID_SPEC, &problem.to_string());
        report.remove(WRITE_REFUSED);
        return conclude(observed, report, Vec::new(), now);
    }
    if has_succeeded(&set.spec, &report.status) {
        report.end(COMPLETED, "AllJobsCompleted", "The success policy is met");
        return conclude(observed, report, Vec::new(), now);
    }
    let Some(writes) = next_writes(observed, &roster, &report.status) else { return Decision::CheckFirst };
    describe_progress(&mut report);
    describe_refusals(observed, &mut report);
    conclude(observed, report, writes, now)
}

pub fn problem(JobSetFamily { set, jobs, .. }: &JobSetFamily) -> Option<FieldError> {
    let is_edited =
        || jobs.iter().any(|job| job.frozen_digest.is_some_and(|digest| !set.derived.frozen_digests.contains(&digest)));
    let detail = "it was edited after its Jobs were created, when only the pods' labels, annotations, nodeSelector, \
                  tolerations and schedulingGates may change; undo the edit, or create the JobSet again";
    set.problem.clone().or_else(|| is_edited().then(|| FieldError::forbidden("spec.replicatedJobs", detail)))
}

impl Observed<'_> {
    /// What refuses a write to one Job would refuse it to the next.
    fn is_refused(&self, purpose: Purpose) -> bool {
        self.refusals.iter().any(|refusal| refusal.purpose == purpose)
    }

    fn batch(&self, writes: impl Iterator<Item = Write>) -> Vec<Write> {
        writes.take_while(|write| !self.is_refused(write.purpose)).take(MOST_WRITES).collect()
    }
}

fn conclude(observed: &Observed, mut report: Report, mut writes: Vec<Write>, now: Timestamp) -> Decision {
    let wait = COUNTS_INTERVAL.saturating_sub(observed.unchanged_for);
    let (mut wake_at, write) = (None, report.write());
    match wait.is_zero() || report.is_pressing() {
        true => writes.extend(write),
        false => wake_at = write.map(|_| now + wait),
    }
    let end = report.status.outcome().filter(|_| report.set.status.outcome().is_none()).map(Into::into);
    Decision::Act(Plan { writes, wake_at, restarts: report.restarts, end })
}

/// Finished Jobs are kept for their logs.
fn clean_up(observed: &Observed, report: Report, now: Timestamp) -> Decision {
    let JobSetFamily { set, jobs, .. } = observed.family;
    let expiry = set
        .status
        .end()
        .zip(set.spec.ttl_seconds_after_finished)
        .and_then(|(end, ttl)| end.last_transition_time.0.checked_add(SignedDuration::from_secs(ttl.into())).ok());
    if expiry.is_some_and(|expiry| expiry <= now)
        && Refusal::among(observed.refusals, &set.meta.key, Purpose::Delete).is_none()
    {
        return Decision::Act(Plan { writes: vec![Write::delete_in_foreground(&set.meta)], ..Plan::default() });
    }
    let running = jobs.iter().filter(|job| !job.is_finished() && !job.is_ending);
    let mut decision = conclude(observed, report, observed.batch(running.map(|job| children::delete_job(job))), now);
    if let Decision::Act(plan) = &mut decision {
        plan.wake_at = plan.wake_at.into_iter().chain(expiry.filter(|expiry| *expiry > now)).min();
    }
    decision
}

fn has_succeeded(spec: &JobSetSpec, status: &JobSetStatus) -> bool {
    let entries = || spec.replicated_jobs.iter().zip(&status.replicated_jobs_status);
    let mut targets = entries().filter(|(entry, _)| is_among(&spec.success_policy.target_replicated_jobs, &entry.name));
    match spec.success_policy.operator {
        SuccessOperator::Any => targets.any(|(_, counts)| counts.succeeded > 0),
        SuccessOperator::All => {
            entries().any(|(_, counts)| counts.succeeded > 0)
                && targets.all(|(entry, counts)| counts.succeeded as usize == entry.replicas())
        }
    }
}

fn has_reached(spec: &JobSetSpec, status: &JobSetStatus, entry: usize, goal: DependencyStatus) -> bool {
    let counts = &status.replicated_jobs_status[entry];
    let others = if goal == DependencyStatus::Ready { counts.ready + counts.failed } else { 0 };
    (counts.succeeded + others) as usize == spec.replicated_jobs[entry].replicas()
}

fn first_unready(spec: &JobSetSpec, status: &JobSetStatus) -> Option<usize> {
    (0..spec.replicated_jobs.len()).find(|entry| !has_reached(spec, status, *entry, DependencyStatus::Ready))
}

/// Those that end work come first. `None` if they have to wait for a check.
fn next_writes(observed: &Observed, roster: &Roster, status: &JobSetStatus) -> Option<Vec<Write>> {
    // These are right from any view, since a stale Job stays stale.
    let deletes = observed.batch(roster.stale(status).filter(|job| !job.is_ending).map(children::delete_job));
    if !deletes.is_empty() {
        return Some(deletes);
    }
    let current = roster.current(status).map(|(_, job)| job).filter(|_| observed.family.set.spec.suspend);
    let running = current.filter(|job| !job.is_suspended && !job.is_finished() && !job.is_ending);
    let mut writes = observed.batch(running.map(children::suspend));
    // It was a check that found this, and only starting needs the claims.
    if observed.refusals.iter().any(|refusal| refusal.target.kind == Kind::PersistentVolumeClaim) {
        return Some(writes);
    }
    if writes.is_empty() {
        writes = observed.batch(starts(observed.family, roster, status));
    }
    (writes.is_empty() || observed.is_checked).then_some(writes)
}

pub fn is_blocking(spec: &JobSetSpec) -> bool {
    spec.failure_policy.as_ref().is_some_and(|it| it.restart_strategy == RestartStrategy::BlockingRecreate)
}

fn starts<'a>(family: &'a JobSetFamily, roster: &'a Roster, status: &'a JobSetStatus) -> impl Iterator<Item = Write> {
    let (set, spec) = (&*family.set, &*family.set.spec);
    let last_in_turn =
        first_unready(spec, status).filter(|_| spec.is_in_order() && !spec.suspend).unwrap_or(usize::MAX);
    let is_met =
        |it: &Dependency| spec.position(&it.name).is_some_and(|entry| has_reached(spec, status, entry, it.status));
    let entries = spec.replicated_jobs.iter().enumerate();
    let may_start: Vec<_> =
        entries.map(|(at, entry)| at <= last_in_turn && entry.depends_on.iter().all(is_met)).collect();
    let is_blocked = is_blocking(spec) && roster.stale(status).next().is_some();

    let service = set.service_key().filter(|_| !family.has_service).map(|key| children::create_service(set, key));
    let jobs =
        roster.places().filter(move |((entry, _), _)| may_start[*entry]).flat_map(move |(place, job)| match job {
            None if !is_blocked => vec![children::create_job(set, place, roster::attempts(status, place))],
            Some(job) if job.is_suspended && !spec.suspend && !job.is_finished() && !job.is_ending => {
                if roster::is_stale(job, status, place) {
                    Vec::new()
                } else {
                    children::resume(set, place, job)
                }
            }
            _ => Vec::new(),
        });
    service.into_iter().chain(jobs)
}

fn describe_progress(report: &mut Report) {
    let spec = &*report.set.spec;
    if spec.suspend {
        report.raise(SUSPENDED, "SuspendedJobs", "The JobSet is suspended");
        return report.lower(RESTARTING, "JobSetSuspended", "The JobSet is suspended");
    }
    report.lower(SUSPENDED, "ResumeJobs", "The JobSet is resumed");
    let all_are_ready = first_unready(spec, &report.status).is_none();
    if all_are_ready {
        report.lower(RESTARTING, "JobsReady", "Every Job is ready");
    }
    if spec.is_in_order() {
        let mut phases = [
            (STARTUP_IN_PROGRESS, "The ReplicatedJobs start in order"),
            (STARTUP_COMPLETED, "Every ReplicatedJob has started"),
        ];
        phases.rotate_left(all_are_ready.into());
        let [(now, message), (before, former_message)] = phases;
        report.lower(before, &format!("InOrder{before}"), former_message);
        report.raise(now, &format!("InOrder{now}"), message);
    }
}

/// Whether only an edit can help.
pub fn is_invalid(refusal: &Refusal) -> bool {
    refusal.purpose == Purpose::Create && matches!(refusal.cause, Cause::Invalid(_))
}

fn describe_refusals(Observed { refusals, unchanged_for, .. }: &Observed, report: &mut Report) {
    let may_reword = *unchanged_for >= REWORDING_INTERVAL;
    match refusals.iter().find(|refusal| is_invalid(refusal)) {
        Some(refusal) => report.raise_refusal(INVALID_SPEC, INVALID_SPEC, refusal, may_reword),
        None => report.remove(INVALID_SPEC),
    }
    let Some(refusal) = refusals.iter().find(|refusal| !is_invalid(refusal)) else {
        return report.remove(WRITE_REFUSED);
    };
    let reason = match (refusal.target.kind, refusal.purpose) {
        (Kind::Service, _) => "HeadlessServiceCreationFailed",
        (Kind::PersistentVolumeClaim, _) => "PVCCreationFailed",
        (_, Purpose::Create) => "JobCreationFailed",
        (_, Purpose::Delete) => "JobDeletionFailed",
        _ => "JobUpdateFailed",
    };
    report.raise_refusal(WRITE_REFUSED, reason, refusal, may_reword);
}
