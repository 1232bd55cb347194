//! Notes when a ReplicaSet of an update loses a ready pod, so that pods are listed on demand and never watched.

use std::time::Duration;

use super::{Index, Object, ReplicaSetModel, RolloutModel, State};
use crate::runtime::object::ObjectRef;

/// Held only for a Rollout in mid-update, and only after a loss, a pod list or a restart of the controller.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PodLosses {
    /// The ReplicaSet events that showed a loss. A pod may recover before the planner sees the ReplicaSet.
    count: u32,
    /// The value of `count` before the last pod list whose result was stored.
    listed_count: u32,
    /// The uptime of that list.
    pub listed_at: Option<Duration>,
    /// The update began before this process watched it, so a loss may have been missed.
    pub has_gap: bool,
}

impl PodLosses {
    pub fn has_unlisted_loss(&self) -> bool {
        self.count != self.listed_count
    }
}

impl State {
    pub(super) fn track_update(&mut self, key: &ObjectRef, is_first_event: bool, rollout: Option<&RolloutModel>) {
        if !rollout.is_some_and(|rollout| rollout.status.is_updating()) {
            self.pod_losses.remove(key);
        } else if is_first_event {
            self.pod_losses.entry(key.clone()).or_default().has_gap = true;
        }
    }

    /// Returns whether the change from `old` to `new` is a loss in an update of `owner`.
    pub(super) fn track_pod_loss(
        &mut self,
        owner: &ObjectRef,
        old: &Object<ReplicaSetModel>,
        new: &Object<ReplicaSetModel>,
    ) -> bool {
        // A scale-down removes unready pods first, so it never takes `ready` below the new size.
        let is_loss = new.ready < old.ready.min(old.size).min(new.size)
            && self.rollouts.get(owner).is_some_and(|rollout| {
                rollout.status.is_updating()
                    && (*new.hash == rollout.status.current_pod_hash || *new.hash == rollout.status.stable_rs)
            });
        if is_loss {
            let losses = self.pod_losses.entry(owner.clone()).or_default();
            losses.count = losses.count.wrapping_add(1);
        }
        is_loss
    }
}

impl Index {
    /// Records that the result of a pod list is stored. `before_list` is what the index held when the list began.
    pub fn acknowledge_pod_list(&self, key: &ObjectRef, before_list: PodLosses) {
        let state = &mut *self.state.lock();
        if state.rollouts.get(key).is_some_and(|rollout| rollout.status.is_updating()) {
            let losses = state.pod_losses.entry(key.clone()).or_default();
            *losses = PodLosses {
                count: losses.count,
                listed_count: before_list.count,
                listed_at: Some(self.clock.uptime()),
                has_gap: false,
            };
        }
    }
}
