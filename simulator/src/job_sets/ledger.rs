//! Counts each failure of a Job by itself, and holds every write of the controller against that.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use serin_controller::Kind;

use super::shape::{Budgets, Effect, JobSetShape, StartOrder, effect};
use super::{Cluster, JOBS, is_deleted, job_set};
use crate::checks::{Sender, Verdict, require};
use crate::coverage::Coverage;
use crate::model::Change;
use crate::objects::{Objects, has_verdict, int, items, name, owner, text, uid};
use crate::world::World;

pub const OUTCOMES: [&str; 8] = [
    "RestartedAll",
    "RestartedOne",
    "CountedTogether",
    "Completed",
    "EndedByRule",
    "SpentMaxRestarts",
    "SpentInAll",
    "SpentPerIndex",
];

/// Counters as `[all, charged]`. A `usize` is a position in [`JOBS`].
#[derive(Default)]
pub struct Ledger {
    /// The first JobSet's. A create that arrives late may make a second.
    uid: String,
    restarts: [i64; 2],
    recreations: [[i64; 2]; JOBS.len()],
    /// Failures of current Jobs that status has yet to count.
    uncounted: BTreeMap<usize, Effect>,
    end: String,
    /// The uids of Jobs whose create arrived late, which no controller can have known of.
    latecomers: BTreeSet<String>,
    /// The `restarts` at which the driver was last ready.
    driver_was_ready: Option<i64>,
}

fn place(job: &Value) -> Option<usize> {
    JOBS.iter().position(|(entry, index)| name(job).ends_with(&format!("-{entry}-{index}")))
}

fn recreations(status: &Value, job: usize) -> [i64; 2] {
    let (entry, index) = JOBS[job];
    let entry = items(&status["replicatedJobsStatus"]).iter().find(|it| it["name"] == entry).unwrap_or(&Value::Null);
    ["jobRestarts", "jobRestartsCountTowardsMax"].map(|field| int(&entry[field][index]))
}

fn plus_one([all, charged]: [i64; 2], is_charged: bool) -> [i64; 2] {
    [all + 1, charged + i64::from(is_charged)]
}

/// Sees every change. There is a `sender` if a controller under test made it.
pub fn after(world: &mut World, change: &Change, sender: Option<&Sender>) -> Verdict {
    let World { job_sets: Some(Cluster { shape, ledger, .. }), server, coverage, .. } = world else { return Ok(()) };
    let [before, after] = [&change.before, &change.after].map(|side| side.as_deref().unwrap_or(&Value::Null));
    match change.key.kind {
        Kind::JobSet if ledger.uid.is_empty() => ledger.uid = uid(after).into(),
        Kind::JobSet if uid(after) == ledger.uid => ledger.follow_status(shape, &after["status"], coverage)?,
        Kind::JobSet if uid(before) == ledger.uid => {
            let is_recorded = server.objects.of(Kind::AnalysisRun).any(|(_, run)| run["status"]["phase"] != "Running");
            require(is_recorded, || "jobset: it was deleted before its result was recorded".into())?;
        }
        Kind::SetJob if owner(after) == ledger.uid => match sender {
            Some(sender) => ledger.judge_write(shape, [before, after], sender, &server.objects)?,
            None => ledger.follow_job([before, after]),
        },
        _ => {}
    }
    Ok(())
}

impl Ledger {
    fn is_current(&self, job: &Value) -> bool {
        let label = |key: &str| text(&job["metadata"]["labels"][format!("jobset.sigs.k8s.io/{key}")]).parse().ok();
        let own = place(job).map(|job| self.recreations[job][0]);
        [label("restart-attempt"), label("job-restart-attempt")] == [Some(self.restarts[0]), own]
    }

    fn follow_job(&mut self, [before, after]: [&Value; 2]) {
        let Some(job) = place(after).filter(|_| self.is_current(after)) else { return };
        if job == 0 && int(&after["status"]["ready"]) > 0 {
            self.driver_was_ready = Some(self.restarts[0]);
        }
        let condition = &after["status"]["conditions"][0];
        if !has_verdict(before) && condition["type"] == "Failed" {
            self.uncounted.insert(job, effect(JOBS[job].0, text(&condition["reason"])));
        }
    }

    fn judge_write(
        &mut self,
        shape: &JobSetShape,
        [before, job]: [&Value; 2],
        sender: &Sender,
        objects: &Objects,
    ) -> Verdict {
        let (is_current, name) = (self.is_current(job), name(job));
        if is_deleted(job) && !is_deleted(before) {
            return require(!is_current || !self.end.is_empty(), || {
                format!("jobset: {name} was deleted for no reason")
            });
        }
        if !before.is_null() || sender.is_late {
            self.latecomers.extend(before.is_null().then(|| uid(job).into()));
            return Ok(());
        }
        require(is_current && self.end.is_empty(), || {
            format!("jobset: {name} was created for an attempt that is over")
        })?;
        let is_in_the_way = |job: &Value| !self.is_current(job) && !self.latecomers.contains(uid(job));
        let is_blocked = shape.is_blocking && objects.of(Kind::SetJob).any(|(_, job)| is_in_the_way(job));
        require(!is_blocked, || format!("jobset: {name} was created beside an earlier attempt's Job"))?;
        let waits = shape.order != StartOrder::AtOnce && place(job) != Some(0) && job["spec"]["suspend"] != true;
        require(!waits || self.driver_was_ready == Some(self.restarts[0]), || {
            format!("jobset: {name} started before the driver")
        })
    }

    /// The outcome that names the budget which a restart would overdraw, if there is one.
    fn overdrawn(&self, shape: &JobSetShape, job: usize) -> Option<&'static str> {
        let spent = |counts: &dyn Fn(&str) -> bool| -> i64 {
            JOBS.iter()
                .zip(self.recreations)
                .filter(|((entry, _), _)| counts(entry))
                .map(|(_, [_, charged])| charged)
                .sum()
        };
        let (entry, own) = (JOBS[job].0, shape.budgets(JOBS[job].0));
        if own == Budgets::default() {
            let shared = self.restarts[1] + spent(&|other| shape.budgets(other) == Budgets::default());
            return (shared >= shape.max_restarts).then_some("SpentMaxRestarts");
        }
        let alone = own.per_index.is_some_and(|limit| self.recreations[job][1] >= limit).then_some("SpentPerIndex");
        alone.or(own.in_all.is_some_and(|limit| spent(&|other| other == entry) >= limit).then_some("SpentInAll"))
    }

    /// Takes the failure of `job` off the books, and gives its counters as they have to be then.
    fn count(
        &mut self,
        shape: &JobSetShape,
        job: usize,
        counters: [i64; 2],
        is_for_all: bool,
    ) -> Result<[i64; 2], String> {
        let is_charged = match self.uncounted.remove(&job) {
            Some(Effect::RestartsAll { is_charged }) if is_for_all => is_charged,
            Some(Effect::RestartsOne { is_charged }) if !is_for_all => is_charged,
            _ => return Err(format!("jobset: a restart was counted for {:?}, which has no such failure", JOBS[job])),
        };
        let overdrawn = self.overdrawn(shape, job).filter(|_| is_charged);
        require(overdrawn.is_none(), || format!("jobset: {:?} was restarted in spite of {overdrawn:?}", JOBS[job]))?;
        Ok(plus_one(counters, is_charged))
    }

    fn follow_status(&mut self, shape: &JobSetShape, status: &Value, coverage: &mut Coverage) -> Verdict {
        let restarts = ["restarts", "restartsCountTowardsMax"].map(|field| int(&status[field]));
        let changed: Vec<_> =
            (0..JOBS.len()).filter(|job| recreations(status, *job) != self.recreations[*job]).collect();
        let is_unchanged = changed.is_empty() && restarts == self.restarts && status["terminalState"] == *self.end;
        if !self.end.is_empty() {
            return require(is_unchanged, || "jobset: its verdict or counters changed after its end".into());
        }
        (changed.len() > 1).then(|| coverage.count_job_set_outcome("CountedTogether"));
        for job in changed {
            self.recreations[job] = self.count(shape, job, self.recreations[job], false)?;
            coverage.count_job_set_outcome("RestartedOne");
            require(recreations(status, job) == self.recreations[job], || {
                format!("jobset: {:?} was miscounted", JOBS[job])
            })?;
        }
        if restarts != self.restarts {
            self.restarts = self.count(shape, 0, self.restarts, true)?;
            self.uncounted.clear();
            coverage.count_job_set_outcome("RestartedAll");
            require(restarts == self.restarts, || "jobset: a restart of all was miscounted".into())?;
        }
        self.end = text(&status["terminalState"]).into();
        let cause = match &*self.end {
            "" => return Ok(()),
            "Completed" => {
                let succeeded: i64 =
                    items(&status["replicatedJobsStatus"]).iter().map(|it| int(&it["succeeded"])).sum();
                (succeeded == JOBS.len() as i64 && self.uncounted.is_empty()).then_some("Completed")
            }
            _ => self.uncounted.iter().find_map(|(job, effect)| match effect {
                Effect::EndsIt => Some("EndedByRule"),
                Effect::RestartsAll { is_charged } | Effect::RestartsOne { is_charged } => {
                    self.overdrawn(shape, *job).filter(|_| *is_charged)
                }
            }),
        };
        cause.into_iter().for_each(|cause| coverage.count_job_set_outcome(cause));
        require(cause.is_some(), || format!("jobset: it is {} without cause", self.end))
    }
}

/// For a JobSet that is not suspended. If `has_to_end`, each of its Jobs has had the chance to succeed.
pub fn at_rest(objects: &Objects, Cluster { ledger, shape, .. }: &Cluster, has_to_end: bool) -> Verdict {
    let jobs: Vec<_> = objects.of(Kind::SetJob).map(|(_, job)| &**job).collect();
    let verdict = objects.of(Kind::AnalysisRun).next().map(|(_, run)| text(&run["status"]["phase"]));
    let expected =
        [("", "Running"), ("Completed", "Successful"), ("Failed", "Failed")].into_iter().find(|it| it.0 == ledger.end);
    require(verdict.is_none() || verdict == expected.map(|it| it.1), || format!("jobset: its run is {verdict:?}"))?;
    if !ledger.end.is_empty() {
        require(!shape.is_gate || job_set(objects).is_none(), || "jobset: it has outlived its TTL".into())?;
        return require(jobs.iter().all(|job| has_verdict(job)), || "jobset: a Job runs on after its end".into());
    }
    require(!has_to_end, || "jobset: every Job has succeeded, and it has not ended".into())?;
    require(ledger.uncounted.is_empty(), || format!("jobset: failures were never counted: {:?}", ledger.uncounted))?;
    let is_well = |job: &Value| ledger.is_current(job) && (has_verdict(job) || int(&job["status"]["ready"]) > 0);
    require(jobs.len() == JOBS.len() && jobs.iter().all(|job| is_well(job)), || {
        "jobset: at rest, a Job is missing or idle".into()
    })?;
    let entries = job_set(objects).map_or(&[][..], |(_, set)| items(&set["status"]["replicatedJobsStatus"]));
    let counted: i64 = entries.iter().map(|entry| int(&entry["ready"]) + int(&entry["succeeded"])).sum();
    require(counted == JOBS.len() as i64, || "jobset: at rest, its counts are out of date".into())?;
    require(objects.of(Kind::Service).count() == 1, || "jobset: at rest, it has no Service".into())
}
