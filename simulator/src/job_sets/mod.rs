//! Histories of the `jobset` controller: one JobSet, whose Jobs fail when the history says so.

mod generate;
mod kubernetes;
mod ledger;
mod shape;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef, Request};

use self::ledger::Ledger;
pub use self::ledger::{OUTCOMES, after, at_rest};
pub use self::shape::{Budgets, JobSetShape, StartOrder};
use crate::app::key;
use crate::objects::{Objects, has_verdict, int, items, name, text};

/// In the order of the bits of a [`Mishap`].
pub const JOBS: [(&str, usize); 8] =
    [("driver", 0), ("heavy", 0), ("heavy", 1), ("light", 0), ("light", 1), ("light", 2), ("other", 0), ("other", 1)];

/// What happens to a JobSet. A `u8` is a set of [`JOBS`], of which only those that are running are hit.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
pub enum Mishap {
    /// With this reason.
    FailJobs(u8, &'static str),
    SucceedJobs(u8),
    DeleteJobs(u8),
    DeleteSubdomain,
    Suspend(bool),
}

type Writes = Vec<(ObjectRef, Request)>;

/// The part of the world that only these histories have.
pub struct Cluster {
    pub shape: JobSetShape,
    ledger: Ledger,
    /// By uid, when the pods of a deleted Job will have gone.
    leaving: BTreeMap<String, Duration>,
}

fn job_set(objects: &Objects) -> Option<(&ObjectRef, &Value)> {
    objects.of(Kind::JobSet).next().map(|(key, set)| (key, &**set))
}

fn is_deleted(job: &Value) -> bool {
    !job["metadata"]["deletionTimestamp"].is_null()
}

impl Cluster {
    pub fn new(shape: JobSetShape) -> Self {
        Self { shape, ledger: Ledger::default(), leaving: BTreeMap::new() }
    }
}

impl Mishap {
    pub(crate) fn writes(self, objects: &Objects, now: jiff::Timestamp) -> Writes {
        let Some((set_key, set)) = job_set(objects) else { return Vec::new() };
        let end = |type_: &str, reason: &str| {
            let condition =
                json!({"type": type_, "status": "True", "reason": reason, "lastTransitionTime": format!("{now:.0}")});
            Request::MergePatchStatus(json!({"status": {"active": 0, "ready": 0, "conditions": [condition]}}))
        };
        let (chosen, request) = match self {
            Self::FailJobs(chosen, reason) => (chosen, end("Failed", reason)),
            Self::SucceedJobs(chosen) => (chosen, end("Complete", "")),
            Self::DeleteJobs(chosen) => (chosen, Request::Delete(json!({}))),
            Self::DeleteSubdomain => return vec![(key(Kind::Service, name(set)), Request::Delete(json!({})))],
            Self::Suspend(wanted) => {
                return vec![(set_key.clone(), Request::MergePatch(json!({"spec": {"suspend": wanted}})))];
            }
        };
        let hit = JOBS.iter().enumerate().filter(|(bit, _)| chosen >> bit & 1 == 1);
        let keys = hit.map(|(_, (entry, index))| key(Kind::SetJob, &format!("{}-{entry}-{index}", name(set))));
        let is_running = |job: &Value| !has_verdict(job) && int(&job["status"]["active"]) > 0;
        keys.filter(|key| objects.get(key).is_some_and(is_running)).map(|key| (key, request.clone())).collect()
    }
}

/// Such as `Running; restarts 1 (1 counted); heavy [2,0]; 8 Jobs`.
pub fn summary(objects: &Objects) -> String {
    let Some((_, set)) = job_set(objects) else { return "no JobSet".into() };
    let status = &set["status"];
    let recreated = items(&status["replicatedJobsStatus"]).iter().filter(|entry| !entry["jobRestarts"].is_null());
    format!(
        "{}; restarts {} ({} counted); {}{} Jobs",
        status["terminalState"].as_str().unwrap_or("Running"),
        int(&status["restarts"]),
        int(&status["restartsCountTowardsMax"]),
        recreated.map(|entry| format!("{} {}; ", text(&entry["name"]), entry["jobRestarts"])).collect::<String>(),
        objects.of(Kind::SetJob).count()
    )
}
