//! The JobSet of a history, and what its failure policy means.

use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef};

use super::JOBS;
use crate::app::{key, manifest};

/// The driver restarts everything and `other` single Jobs, both under `maxRestarts`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JobSetShape {
    pub max_restarts: i64,
    pub heavy: Budgets,
    pub light: Budgets,
    pub is_blocking: bool,
    pub order: StartOrder,
    /// An AnalysisRun creates it, with a TTL of 0.
    pub is_gate: bool,
}

/// With neither, a ReplicatedJob shares `maxRestarts`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budgets {
    pub in_all: Option<i64>,
    pub per_index: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter)]
pub enum StartOrder {
    AtOnce,
    AfterTheDriver,
    InOrder,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    EndsIt,
    RestartsAll { is_charged: bool },
    RestartsOne { is_charged: bool },
}

pub const ENTRIES: [&str; 4] = ["driver", "heavy", "light", "other"];

/// What the rules below come to.
pub fn effect(entry: &str, reason: &str) -> Effect {
    let is_charged = reason != "DeadlineExceeded";
    match (entry, reason) {
        (_, "PodFailurePolicy") => Effect::EndsIt,
        ("driver", _) => Effect::RestartsAll { is_charged },
        _ => Effect::RestartsOne { is_charged },
    }
}

impl JobSetShape {
    pub(super) fn budgets(&self, entry: &str) -> Budgets {
        match entry {
            "heavy" => self.heavy,
            "light" => self.light,
            _ => Budgets::default(),
        }
    }

    pub(crate) fn manifest(&self) -> (ObjectRef, Value) {
        let mut spec = self.spec();
        if !self.is_gate {
            return manifest(key(Kind::JobSet, "load"), spec);
        }
        spec["ttlSecondsAfterFinished"] = 0.into();
        let metric = json!({"name": "load", "provider": {"plugin": {"serin/jobset": {"spec": spec}}}});
        manifest(key(Kind::AnalysisRun, "gate"), json!({"metrics": [metric]}))
    }

    fn spec(&self) -> Value {
        let entry = |name: &str| {
            let waits = (self.order == StartOrder::AfterTheDriver && name != "driver")
                .then(|| json!({"name": "driver", "status": "Ready"}));
            let pod = json!({"spec": {"containers": [{"name": "main", "image": "load:v1"}]}});
            let replicas = JOBS.iter().filter(|(entry, _)| *entry == name).count();
            json!({"name": name, "replicas": replicas, "dependsOn": waits.as_slice(), "template": {"spec": {"template": pod}}})
        };
        let recreate = |action: &str, name: &str| json!({"action": action, "targetReplicatedJobs": [name], "maxRecreatesPerIndex": self.budgets(name).per_index});
        let (late, fatal) = (["DeadlineExceeded"], ["PodFailurePolicy"]);
        let listed = ENTRIES.into_iter().filter_map(|name| Some((name, self.budgets(name).in_all?)));
        let policy = json!({
            "maxRestarts": self.max_restarts,
            "maxRecreatesPerReplicatedJob": listed.collect::<Value>(),
            "restartStrategy": if self.is_blocking { "BlockingRecreate" } else { "Recreate" },
            "rules": [
                {"action": "FailJobSet", "onJobFailureReasons": fatal},
                {"action": "RestartJobSetAndIgnoreMaxRestarts", "onJobFailureReasons": late, "targetReplicatedJobs": ["driver"]},
                {"action": "RestartJobAndIgnoreMaxRestarts", "onJobFailureReasons": late},
                recreate("RecreateJob", "heavy"),
                recreate("RestartJob", "light"),
                recreate("RestartJob", "other"),
            ],
        });
        let order = if self.order == StartOrder::InOrder { "InOrder" } else { "AnyOrder" };
        json!({"replicatedJobs": ENTRIES.map(entry), "failurePolicy": policy, "startupPolicy": {"startupPolicyOrder": order}})
    }
}
