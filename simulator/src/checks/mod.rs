//! The promises, as checks on stored JSON. They share no code with the planners.

mod blue_green;
mod cache;
mod capacity;
mod guests;
mod knowledge;
mod ownership;
mod pod_health;
mod pod_labels;
mod progress;
mod rest;
mod restarts;
mod runs;
mod tenants;
mod traffic;
mod writers;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use serin_controller::{Kind, ObjectRef};

pub use self::cache::check_cache;
pub use self::knowledge::{Belief, Knowledge};
pub use self::rest::at_rest;
pub use self::restarts::may_evict;
pub use self::tenants::{PROMPTLY, was_taken_up};
use crate::app::rollout_key;
use crate::model::{Change, Workloads};
use crate::objects::{Objects, is_blue_green};
use crate::routing::{has_recorded_routes, is_routed};

/// Which promise is broken, and how.
pub type Verdict = Result<(), String>;

/// Who sent a write, and what it knew then.
pub struct Sender {
    pub process: u32,
    pub term: u32,
    pub time_of_day: Timestamp,
    /// It has lost the Lease since.
    pub is_late: bool,
    pub belief: Belief,
}

/// One applied write of a controller. `objects` are as it left them.
struct Write<'a> {
    change: &'a Change,
    sender: &'a Sender,
    objects: &'a Objects,
    now: Duration,
}

#[derive(Clone, Default)]
pub struct Checks {
    blue_green: blue_green::Ledger,
    pub pod_health: pod_health::Ledger,
    pub ownership: ownership::Ledger,
    runs: runs::Ledger,
    writers: writers::Ledger,
    traffic: traffic::Ledger,
    changed_at: BTreeMap<ObjectRef, Duration>,
}

impl Checks {
    /// Sees every change. `sender` is absent for those of users and Kubernetes.
    pub fn after(
        &mut self,
        change: &Change,
        sender: Option<&Sender>,
        objects: &Objects,
        workloads: &Workloads,
        now: Duration,
    ) -> Verdict {
        self.changed_at.insert(change.key.clone(), now);
        self.runs.record(change);
        let (kind, is_meddling) = (change.key.kind, sender.is_none_or(|sender| sender.is_late));
        let concerns_traffic = kind.is_route() || matches!(kind, Kind::Service | Kind::ReplicaSet);
        self.ownership.record(change, is_meddling, objects, now);
        let leftovers = self.ownership.list_leftovers(objects);
        let loads = (concerns_traffic || kind == Kind::Rollout)
            .then(|| self.traffic.record(change, is_meddling, objects, &leftovers, now));
        let Some(sender) = sender else {
            self.blue_green.record_order(change);
            self.runs.record_order(change);
            return Ok(());
        };
        let write = Write { change, sender, objects, now };
        self.writers.check(&write)?;
        self.ownership.check(&write)?;
        if matches!(kind, Kind::Rollout | Kind::Service) {
            self.pod_health.check(&write, workloads)?;
        }
        let has_routes = |rollout: &Value| is_routed(rollout) || has_recorded_routes(rollout);
        let is_routed = !leftovers.is_empty() || objects.rollout().is_some_and(has_routes);
        // It cannot be blamed for following a strategy whose replacement it has not been told of.
        let get_kind = |rollout: &Value| (has_routes(rollout), is_blue_green(rollout));
        let kinds: BTreeSet<_> = write.views(&rollout_key()).map(get_kind).collect();
        if concerns_traffic && kinds.len() > 1 {
            return Ok(());
        }
        if let Some(loads_before) = loads.filter(|_| is_routed && concerns_traffic && !sender.is_late) {
            guests::check(&write)?;
            return self.traffic.check(&write, &loads_before);
        }
        let object = change.after.as_deref().or(change.before.as_deref()).unwrap_or(&Value::Null);
        let is_blue_green = objects.rollout().is_some_and(is_blue_green);
        if is_blue_green {
            self.blue_green.check(&write, &self.runs)?;
        }
        match kind {
            // An Experiment's pods count toward no limit, and an orphan's toward none that is known.
            Kind::ReplicaSet if object["metadata"]["ownerReferences"][0]["kind"] != "Rollout" => Ok(()),
            Kind::ReplicaSet | Kind::Service if is_blue_green => Ok(()),
            Kind::Experiment => self.runs.check_experiment(&write),
            Kind::ReplicaSet | Kind::Service if !sender.is_late => capacity::check(&write, &self.writers),
            Kind::Rollout => progress::check(&write, &mut self.runs, &self.changed_at),
            Kind::AnalysisRun => self.runs.check(&write),
            _ => Ok(()),
        }
    }

    pub fn count_answer(&mut self, numbers: &[f64]) {
        self.runs.count_answer(numbers);
    }
}

pub fn require(holds: bool, broken: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(broken()) }
}
