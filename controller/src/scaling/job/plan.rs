//! A ScaledJob's writes, as a pure function of what has been observed.
//!
//! Jobs are numbered, and created one at a time. So a create whose fate is unknown, even a dead process's, has the name
//! that is tried next, and at most one of the two exists.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use serin_crds::keda::{ANNOTATION_JOB_EXCLUDED_LABELS, ANNOTATION_JOB_GENERATION, LABEL_SCALED_JOB, ScaledJobSpec};
use serin_crds::names::STATUS_TRUE;
use serin_crds::{Event, FieldError};
use serin_scaling::jobs::{self, Census};
use serin_scaling::{Activity, validation};
use xxhash_rust::xxh3::xxh3_64;

use crate::index::{JobFamily, Object, ScaledJob, WorkJobModel};
use crate::runtime::object::Kind;
use crate::runtime::write::Write;
use crate::scaling::poll::Outcome;
use crate::scaling::report::{ACTIVE, Report, SCALING};
use crate::scaling::{check_authentications, finalizer};

/// Leaves room in a label for the digest and ten digits.
const LONGEST_STEM: usize = 46;
/// Then other keys get a turn.
const MOST_WRITES: usize = 100;
const DEFAULT_HISTORY: i32 = 100;

pub struct Observed<'a> {
    pub family: &'a JobFamily,
    /// With `None` while it is paused.
    pub checked: &'a Result<Option<Arc<ScaledJobSpec>>, FieldError>,
    pub outcome: Option<&'a Outcome>,
    /// Of the Jobs that the last poll asked for and that do not exist yet.
    pub numbers: RangeInclusive<u32>,
    pub last_active: Option<Timestamp>,
    /// Why a Job could not be created, when that was last tried.
    pub refusal: Option<&'a str>,
    pub tells_details: bool,
}

pub fn check(family: &JobFamily) -> Result<Option<Arc<ScaledJobSpec>>, FieldError> {
    let (scaler, spec) = (&family.scaler, family.scaler.spec.clone()?);
    validation::scaled_job(scaler.name(), &spec)?;
    let pause = |key: &str| scaler.annotations.get(key).filter(|_| key == serin_crds::keda::ANNOTATION_PAUSED);
    if validation::switches(pause)?.is_paused || scaler.life.is_ending {
        return Ok(None);
    }
    check_authentications(&family.authentications).map(|()| Some(spec))
}

/// The digest sets its Jobs apart from those of a deleted namesake, and of one whose name begins alike.
fn prefix(scaler: &ScaledJob) -> String {
    let stem = &scaler.name()[..scaler.name().floor_char_boundary(LONGEST_STEM)];
    format!("{}-{:05x}-", stem.trim_end_matches(['-', '.']), xxh3_64(scaler.meta.uid.as_bytes()) & 0xf_ffff)
}

pub fn number(scaler: &ScaledJob, job: &str) -> Option<u32> {
    job.strip_prefix(&prefix(scaler))?.parse().ok()
}

pub fn highest_number(family: &JobFamily) -> u32 {
    let prefix = prefix(&family.scaler);
    family.jobs.iter().filter_map(|job| job.name().strip_prefix(&prefix)?.parse().ok()).max().unwrap_or(0)
}

pub fn census(family: &JobFamily) -> Census {
    let unfinished = family.jobs.iter().filter(|job| job.outcome.is_none()).count();
    Census { unfinished: unfinished as i64, pending: family.pending as i64 }
}

/// Jobs come first: somebody is waiting for them.
pub fn plan(observed: &Observed) -> Vec<Write> {
    let (family, scaler) = (observed.family, &*observed.family.scaler);
    if scaler.life.is_ending {
        let deleted = Event::normal("ScaledJobDeleted", "ScaledJob was deleted");
        return finalizer::set(&scaler.meta, &scaler.life, false)
            .map(|it| it.with_events([deleted]))
            .into_iter()
            .collect();
    }
    let mut report = Report::new(&scaler.meta, &scaler.status);
    let (spec, polled) = match (observed.checked, observed.outcome) {
        (Ok(Some(spec)), Some(Ok(polled))) => (spec, polled),
        (Ok(Some(_)), None) => return Vec::new(),
        (Err(problem), _) | (_, Some(Err(problem))) => {
            report.fail("CheckFailed", &problem.to_string());
            return report.finish(true).into_iter().collect();
        }
        (Ok(None), _) => {
            report.paused(Some("It is held by autoscaling.keda.sh/paused"));
            return report.finish(true).into_iter().collect();
        }
    };
    let (Census { unfinished, pending }, (_, max)) = (census(family), jobs::bounds(spec));
    let room = usize::try_from(max - unfinished).unwrap_or(0).min(MOST_WRITES);
    let mut writes: Vec<_> = observed.numbers.clone().take(room).map(|number| create(scaler, spec, number)).collect();
    let created = writes.len();
    writes
        .last_mut()
        .into_iter()
        .for_each(|last| last.events.push(Event::normal("KEDAJobsCreated", format!("Created {created} jobs"))));

    let demand = jobs::demand(spec, polled.round.readings.iter().flatten());
    report.describe_triggers(&spec.triggers);
    let (_, errors) = report.readings(&spec.triggers, polled);
    match (observed.refusal.filter(|_| created > 0), errors) {
        (Some(refusal), _) => report.fail("UpdateFailed", refusal),
        (None, Some(errors)) => report.trigger_errors(&errors, !demand.is_active),
        (None, None) => report.ready(),
    }
    report.activity(if demand.is_active { Activity::Active } else { Activity::Inactive }, observed.last_active);
    if demand.is_active != report.held(ACTIVE) {
        let (reason, message) =
            if demand.is_active { ("Active", "Work has arrived") } else { ("Inactive", "There is no work") };
        report.events.push(Event::normal(format!("ScaledJob{reason}"), message));
    }
    report.paused(None);
    let reason = if unfinished >= max && demand.is_active { "TooManyReplicas" } else { "AsProposed" };
    let message = format!(
        "{unfinished} of at most {max} Jobs are unfinished, {pending} of them pending, for {} items",
        demand.queue
    );
    report.set(SCALING, STATUS_TRUE, reason, &message);
    writes.extend(report.finish(observed.tells_details && created == 0));
    writes
}

/// What an edit has outdated, and history beyond the limits.
pub fn deletions(family: &JobFamily, spec: &ScaledJobSpec) -> Vec<Write> {
    let is_outdated = |job: &Object<WorkJobModel>| {
        spec.rollout_strategy() != "gradual" && job.generation < Some(family.scaler.meta.generation)
    };
    let (outdated, mut kept): (Vec<_>, Vec<_>) =
        family.jobs.iter().filter(|job| !job.is_ending).partition(|job| is_outdated(job));
    let delete =
        if spec.rollout.propagation_policy == "foreground" { Write::delete_in_foreground } else { Write::delete };
    let mut writes: Vec<_> = outdated.iter().map(|job| delete(&job.meta)).collect();
    let done = Event::normal("ScaledJobRolloutCleanupCompleted", "Deleted the Jobs of an earlier generation");
    writes.last_mut().into_iter().for_each(|last| last.events.push(done.clone()));

    // Newest first. A Job that failed has no completion time.
    kept.sort_by_key(|job| std::cmp::Reverse((job.completed, job.meta.created, job.name().len(), job.name())));
    for (outcome, limit) in [(true, spec.successful_jobs_history_limit), (false, spec.failed_jobs_history_limit)] {
        let finished = kept.iter().filter(|job| job.outcome == Some(outcome));
        writes.extend(
            finished.skip(limit.unwrap_or(DEFAULT_HISTORY).unsigned_abs() as usize).map(|job| Write::delete(&job.meta)),
        );
    }
    writes
}

fn create(scaler: &ScaledJob, spec: &ScaledJobSpec, number: u32) -> Write {
    let (name, generation) = (scaler.name(), scaler.meta.generation.to_string());
    let excluded = scaler.annotations.get(ANNOTATION_JOB_EXCLUDED_LABELS).unwrap_or_default();
    let own = scaler.labels.iter().filter(|(key, _)| !excluded.split(',').any(|excluded| excluded.trim() == *key));
    let usual = [
        ("app.kubernetes.io/name", name),
        ("app.kubernetes.io/part-of", name),
        ("app.kubernetes.io/version", env!("CARGO_PKG_VERSION")),
        ("app.kubernetes.io/managed-by", "keda-operator"),
    ];
    let labels: BTreeMap<_, _> = usual.into_iter().chain(own).chain([(LABEL_SCALED_JOB, name)]).collect();
    let annotations: BTreeMap<_, _> =
        scaler.annotations.iter().chain([(ANNOTATION_JOB_GENERATION, &*generation)]).collect();
    let mut job = json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec.job_target_ref});
    // Validation has shown that what is indexed here is an object, or absent.
    let template = &mut job["spec"]["template"];
    template["metadata"]["labels"][LABEL_SCALED_JOB] = name.into();
    if template["spec"]["restartPolicy"].as_str().is_none_or(str::is_empty) {
        template["spec"]["restartPolicy"] = "OnFailure".into();
    }
    Write::create_child(
        &scaler.meta,
        scaler.meta.key.neighbour(Kind::WorkJob, &format!("{}{number}", prefix(scaler))),
        job,
    )
}
