//! Measurements that a JobSet takes. As with a Job, status names it, and the watch tells of its end.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use serin_analysis::job_set::{METADATA_NAME, NEEDS_CONTROLLER};
use serin_analysis::{Due, Measured};
use serin_crds::AnalysisPhase;
use serin_crds::jobset::{COMPLETED, FailurePolicy, INVALID_SPEC, JobSetSpec, SUSPENDED, WRITE_REFUSED};
use serin_crds::names::LABEL_INSTANCE_ID;

use super::jobs::{Standing, standing};
use super::secrets;
use crate::index::{JobSet, Object, RunModel};
use crate::runtime::budget::Priority;
use crate::runtime::executor::{Executor, Failure};
use crate::runtime::object::Kind;
use crate::runtime::relabel;
use crate::runtime::write::{Cause, Purpose, Write};

/// A quota may free up, but a policy that denies the Jobs would hold the release for ever.
const LONGEST_REFUSAL: SignedDuration = SignedDuration::from_mins(5);

/// Reads live each JobSet that status names and the index lacks, and claims it if the run has come from another instance.
pub async fn fetch_missing(executor: &Executor, run: &Object<RunModel>, priority: Priority) -> Result<(), Failure> {
    let status = run.unfinished().map(|run| &run.status).filter(|_| executor.index.scope().serves(Kind::JobSet));
    let latest = status.into_iter().flat_map(|status| &status.metric_results).filter_map(|it| it.measurements.last());
    let names = latest.filter(|it| it.finished_at.is_none()).filter_map(|it| it.metadata.get(METADATA_NAME));
    let keys: Vec<_> = names.map(|name| run.meta.key.neighbour(Kind::JobSet, name)).collect();
    for key in keys.iter().filter(|key| executor.index.job_set(key).is_none()) {
        relabel::fetch_child(executor, &run.meta, key, priority).await?;
    }
    Ok(())
}

/// Starts the measurement's JobSet, or says what has become of it, and when to look again even if nothing changes.
pub async fn look(
    executor: &Executor,
    run: &Object<RunModel>,
    due: &Due,
    priority: Priority,
) -> Result<(Measured, Option<Timestamp>), Failure> {
    let (index, meta) = (&executor.index, &run.meta);
    let recorded = due.under_way.as_ref().and_then(|measurement| measurement.metadata.get(METADATA_NAME));
    let key = meta.key.neighbour(Kind::JobSet, &recorded.cloned().unwrap_or_else(|| due.job_set_name(&meta.uid)));
    let now = executor.clock.now();
    let report = |phase, message: &str| Ok((due.job_set_report(key.name(), phase, message, now), None::<Timestamp>));
    let error = |message: &str| report(AnalysisPhase::Error, message);
    if !index.scope().serves(Kind::JobSet) {
        return error(NEEDS_CONTROLLER);
    }
    let held = || index.job_set(&key).filter(|set| set.meta.is_child_of(meta) && *set.metric == *due.metric);
    if recorded.is_none() {
        // A pod whose Secret is missing would wait for ever.
        if let Some(unfinished) = run.unfinished().filter(|_| held().is_none())
            && let Err(problem) = secrets::read(executor, &meta.key, &unfinished.spec, priority).await?
        {
            return Ok((secrets::unresolved(due, problem), None));
        }
        let (mut metadata, spec) = match due.job_set(&meta.uid) {
            Ok(both) => both,
            Err(problem) => return error(&problem),
        };
        metadata.labels.remove(LABEL_INSTANCE_ID);
        metadata.labels.extend(index.scope().instance_id.clone().map(|id| (LABEL_INSTANCE_ID.into(), id)));
        let create = || Write::create_child(meta, key.clone(), json!({"metadata": metadata, "spec": spec}));
        match executor.apply(meta, held().is_none().then(create).into_iter().collect(), priority).await {
            // It was created just before a crash, or by the instance that the run has left.
            Err(Failure::Refused(refusal)) if refusal.cause == Cause::NameTaken && held().is_none() => {
                relabel::fetch_child(executor, meta, &key, priority).await?;
                return error(&refusal.to_string());
            }
            Err(Failure::Refused(refusal)) if refusal.cause == Cause::NameTaken => {}
            Err(Failure::Refused(refusal)) => return error(&refusal.to_string()),
            outcome => outcome?,
        }
        if has_separate_budgets(&spec)
            && held().is_some_and(|set| set.problem.is_none() && !has_separate_budgets(&set.spec))
        {
            return error("the cluster's JobSet CRD drops separate budgets: install Serin's, or remove them");
        }
    }
    let Some(set) = held() else { return error(&format!("JobSet {:?} was deleted before it ended", key.name())) };
    let said = |type_| set.status.holding(type_).map(|it| format!("JobSet {:?}: {}", key.name(), it.message));
    match (set.status.outcome(), said(INVALID_SPEC)) {
        (Some(COMPLETED), _) => report(AnalysisPhase::Successful, ""),
        (Some(state), _) => report(AnalysisPhase::Failed, &said(state).unwrap_or_default()),
        (None, Some(problem)) => error(&problem),
        (None, None) => {
            let since = set.status.holding(WRITE_REFUSED).map(|refusal| refusal.last_transition_time.0);
            let deadline = since.and_then(|since| since.checked_add(LONGEST_REFUSAL).ok());
            let phase =
                if deadline.is_some_and(|it| it <= now) { AnalysisPhase::Error } else { AnalysisPhase::Running };
            let message = said(WRITE_REFUSED).or_else(|| said(SUSPENDED)).unwrap_or_default();
            report(phase, &message).map(|(news, _)| (news, deadline.filter(|it| *it > now)))
        }
    }
}

fn has_separate_budgets(spec: &JobSetSpec) -> bool {
    spec.failure_policy.as_ref().is_some_and(FailurePolicy::has_separate_budgets)
}

/// Deletes as for Jobs, and lets the TTL of a JobSet begin once its measurement is recorded.
pub fn clean_up(run: &RunModel, sets: &[Arc<JobSet>]) -> Vec<Write> {
    let write = |set: &Arc<JobSet>| match standing(run, &set.metric, set.name(), set.status.outcome().is_some()) {
        Standing::Awaited => None,
        Standing::Spent => Some(Write::delete(&set.meta)),
        Standing::Recorded => {
            let ttl = set.deferred_ttl.filter(|_| set.spec.ttl_seconds_after_finished.is_none())?;
            Some(Write::merge(&set.meta, Purpose::Annotate, json!({"spec": {"ttlSecondsAfterFinished": ttl}})))
        }
    };
    sets.iter().filter_map(write).collect()
}
