//! Measurements that a Job takes. Nothing of them is in memory: status names the Job, and the watch tells of its end.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serin_analysis::job::{self, METADATA_NAME};
use serin_analysis::{Due, Measured};
use serin_crds::AnalysisPhase;

use super::secrets;
use crate::index::{JobModel, Object, RunModel, RunState, Watch};
use crate::runtime::budget::Priority;
use crate::runtime::executor::{Executor, Failure};
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::{Cause, Write};

type Job = Arc<Object<JobModel>>;

/// A Job whose pod waits for one of these never fails by itself.
const IMAGE_TROUBLES: [&str; 3] = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName"];
const SOONEST_LOOK: SignedDuration = SignedDuration::from_secs(2);
const LATEST_LOOK: SignedDuration = SignedDuration::from_secs(30);

pub enum Look {
    News(Measured),
    /// There is none, until the Job changes or this time comes.
    Nothing(Option<Timestamp>),
}

/// Starts the measurement's Job, or says what has become of it.
pub async fn look(executor: &Executor, run: &Object<RunModel>, due: &Due, priority: Priority) -> Result<Look, Failure> {
    let (index, now) = (&executor.index, executor.clock.now());
    let recorded = due.under_way.as_ref().and_then(|measurement| measurement.metadata.get(METADATA_NAME));
    let namespace = index.scope().job_namespace.as_deref().unwrap_or(run.meta.key.namespace());
    let key = ObjectRef::new(Kind::Job, namespace, &recorded.cloned().unwrap_or_else(|| due.job_name(&run.meta.uid)));
    let report = |phase, message: &str| Ok(Look::News(due.job_report([namespace, key.name()], phase, message, now)));
    match index.watch(Kind::Job) {
        Watch::Starting => return Ok(Look::Nothing(Some(now + SignedDuration::from_millis(200)))),
        // Its Job goes on meanwhile, and has a verdict to give.
        Watch::Failing(_) if recorded.is_some() => return Ok(Look::Nothing(Some(now + LATEST_LOOK))),
        Watch::Failing(reason) => return report(AnalysisPhase::Error, &reason),
        Watch::Following { .. } => {}
    }
    let held = || index.job(&key).filter(|job| job.meta.is_child_of(&run.meta) && *job.metric == *due.metric);
    if held().is_none() && recorded.is_some() {
        executor.read(&key, priority).await?;
    } else if let Some(unfinished) = run.unfinished().filter(|_| held().is_none()) {
        let subject = job::Run {
            namespace: run.meta.key.namespace(),
            name: run.name(),
            uid: &run.meta.uid,
            job_namespace: namespace,
        };
        // A pod whose Secret is missing would wait for ever.
        let secrets = secrets::read(executor, &run.meta.key, &unfinished.spec, priority).await?;
        let object = match secrets.and_then(|_| due.job(subject)) {
            Ok(object) => object,
            Err(problem) => return Ok(Look::News(secrets::unresolved(due, problem))),
        };
        match executor.apply(&run.meta, vec![Write::create_child(&run.meta, key.clone(), object)], priority).await {
            // It was created just before a crash.
            Err(Failure::Refused(refusal)) if refusal.cause == Cause::NameTaken && held().is_some() => {}
            Err(Failure::Refused(refusal)) => return report(AnalysisPhase::Error, &refusal.to_string()),
            outcome => outcome?,
        }
    }
    let Some(job) = held() else {
        return report(AnalysisPhase::Error, &format!("Job {:?} was deleted before it ended", key.name()));
    };
    if let Some((phase, message)) = &job.verdict {
        return report(*phase, message);
    }
    if recorded.is_none() {
        return report(AnalysisPhase::Running, "");
    }
    if !job.has_unready_pods {
        return Ok(Look::Nothing(None));
    }
    // Without the right to list pods, the Job is only waited for.
    let pods = executor.pods(namespace, format!("job-name={}", key.name()), priority).await.unwrap_or_default();
    let mut waits = pods.iter().filter(|pod| *pod.owner == *job.meta.uid).flat_map(|pod| &pod.waits);
    match waits.find(|reason| IMAGE_TROUBLES.contains(&reason.as_str())) {
        Some(reason) => {
            let message = format!("the pod of Job {:?} cannot start: {reason}; correct its image", key.name());
            report(AnalysisPhase::Inconclusive, &message)
        }
        None => {
            Ok(Look::Nothing(Some(now + (now.duration_since(job.meta.created) / 4).clamp(SOONEST_LOOK, LATEST_LOOK))))
        }
    }
}

/// Of a Job or JobSet.
#[derive(PartialEq)]
pub enum Standing {
    Awaited,
    /// It has ended, and status has its measurement.
    Recorded,
    /// It runs on after its measurement has ended, or that is no longer kept.
    Spent,
}

/// `name` ends in the number of its measurement.
pub fn standing(run: &RunModel, metric: &str, name: &str, has_ended: bool) -> Standing {
    let RunState::Unfinished(run) = &run.state else {
        return if has_ended { Standing::Recorded } else { Standing::Spent };
    };
    let number = name.rsplit(['.', '-']).next().and_then(|number| number.parse::<i32>().ok());
    let result = run.status.metric_results.iter().find(|result| result.name == metric);
    let Some(result) = result.filter(|it| number.is_some_and(|number| number <= it.count.saturating_add(it.error)))
    else {
        return Standing::Awaited;
    };
    let is_kept = result.measurements.iter().filter_map(job::taken_by).any(|kept| kept == name);
    if has_ended && is_kept { Standing::Recorded } else { Standing::Spent }
}

pub fn clean_up(run: &RunModel, jobs: &[Job]) -> Vec<Write> {
    let is_spent = |job: &&Job| standing(run, &job.metric, job.name(), job.verdict.is_some()) == Standing::Spent;
    jobs.iter().filter(is_spent).map(|job| Write::delete(&job.meta)).collect()
}
