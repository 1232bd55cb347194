//! The kinds whose watch is down, and the Rollouts that are affected.

use std::sync::Arc;

use super::{Index, Object, RolloutModel, optional_kinds};
use crate::runtime::budget::Priority;
use crate::runtime::object::Kind;

impl Index {
    /// `None` records that the watch works again.
    pub fn set_watch_failure(&self, kind: Kind, message: Option<Arc<str>>) {
        let is_failing = message.is_some();
        let was_failing = match message {
            Some(message) => self.watch_failures.lock().insert(kind, message).is_some(),
            None => self.watch_failures.lock().remove(&kind).is_some(),
        };
        if is_failing == was_failing {
            return;
        }
        let state = self.state.lock();
        let is_affected = |key: &&_| state.rollouts.get(key).is_some_and(|rollout| depends_on(rollout, kind));
        let mut affected: Vec<_> = state.rollouts.keys().filter(is_affected).collect();
        affected.sort();
        for key in affected {
            self.dispatcher.wake(key.clone(), Priority::Normal);
        }
    }

    /// The message of one watch that is down, if there is any.
    pub fn get_watch_failure(&self) -> Option<Arc<str>> {
        self.watch_failures.lock().values().next().cloned()
    }

    /// The same, among the watches that `rollout` needs now.
    pub fn get_watch_failure_for(&self, rollout: &Object<RolloutModel>) -> Option<Arc<str>> {
        let failures = self.watch_failures.lock();
        failures.iter().find(|(kind, _)| depends_on(rollout, **kind)).map(|(_, message)| message.clone())
    }
}

/// A Rollout with no update in progress depends on no watch, so that an outage costs no status write for each one.
fn depends_on(rollout: &Object<RolloutModel>, kind: Kind) -> bool {
    let (spec, status) = (&rollout.desired.spec, &rollout.status);
    let is_idle = status.stable_rs == status.current_pod_hash
        && status.observed_generation == rollout.meta.generation.to_string();
    !is_idle
        && match kind {
            Kind::ReplicaSet => true,
            Kind::Service => spec.services().next().is_some(),
            Kind::AnalysisRun | Kind::AnalysisTemplate | Kind::ClusterAnalysisTemplate | Kind::Job => {
                !spec.analysis_templates().is_empty()
            }
            _ => optional_kinds(&rollout.meta.key, &rollout.desired).contains(&kind),
        }
}
