//! Promise 1: capacity before traffic, between any two writes.

use serde_json::Value;
use serin_controller::{Kind, ObjectRef};

use super::{Verdict, Write, require, writers};
use crate::app::{SERVICES, key, rollout_key};
use crate::objects::{HASH_LABEL, available, hash, name, owner, size, text, uid};

/// The most pods, and the fewest available, that a Rollout allows.
pub fn limits(rollout: &Value) -> (i64, i64) {
    let (replicas, canary) = (size(rollout), &rollout["spec"]["strategy"]["canary"]);
    let count = |limit: &Value, rounding: i64| {
        let percent = || text(limit).trim_end_matches('%').parse().unwrap_or(25);
        limit.as_i64().unwrap_or_else(|| (replicas * percent() + rounding) / 100)
    };
    let (surge, unavailable) = (count(&canary["maxSurge"], 99), count(&canary["maxUnavailable"], 0));
    (replicas + surge, replicas - if surge == 0 { unavailable.max(1) } else { unavailable })
}

impl Write<'_> {
    /// The states of an object that the sender may have acted on, and the true one.
    pub(super) fn views(&self, key: &ObjectRef) -> impl Iterator<Item = &Value> + Clone + use<'_> {
        let believed = self.sender.belief.get(key).into_iter().flatten().flatten();
        believed.map(|object| &**object).chain(self.objects.get(key))
    }

    pub(super) fn may_be_absent(&self, key: &ObjectRef) -> bool {
        self.objects.get(key).is_none() || self.sender.belief.get(key).is_none_or(|states| states.contains(&None))
    }

    /// Those that exist, or that the sender may think do.
    pub(super) fn replica_set_keys(&self) -> impl Iterator<Item = &ObjectRef> + Clone {
        let only_believed = self.sender.belief.keys().filter(|key| self.objects.get(key).is_none());
        self.objects.0.keys().chain(only_believed).filter(|key| key.kind == Kind::ReplicaSet)
    }
}

pub(super) fn check(write: &Write, writers: &writers::Ledger) -> Verdict {
    let (before, after) = (write.change.before.as_deref(), write.change.after.as_deref());
    let Some(object) = after.or(before) else { return Ok(()) };
    if write.change.key.kind == Kind::Service {
        return switched_service(write, before, object);
    }
    let rollouts = write.views(&rollout_key()).filter(|rollout| uid(rollout) == owner(object));
    let (Some(most), Some(fewest)) =
        (rollouts.clone().map(|it| limits(it).0).max(), rollouts.clone().map(|it| limits(it).1).min())
    else {
        return Err(format!("promise 1: it wrote {}, whose owner it knows to be gone", name(object)));
    };
    // The sizes are its own doing, so it has to know them, unless a user or a former leader has interfered.
    let sibling = |key: &ObjectRef| {
        let views = write.views(key).filter(|set| owner(set) == owner(object));
        let truth = write.objects.get(key).filter(|set| owner(set) == owner(object) && !writers.was_written_late(key));
        let may_be_unknown = write.sender.belief.get(key).is_none_or(|states| states.contains(&None));
        let smallest = if may_be_unknown { 0 } else { views.clone().map(size).min().unwrap_or(0) };
        let is_gone = write.objects.get(key).is_none();
        let serving = views.map(|set| available(set).min(size(truth.unwrap_or(set)))).max().unwrap_or(0);
        (truth.map_or(if is_gone { 0 } else { smallest }, size), serving)
    };
    let siblings = write.replica_set_keys().filter(|key| **key != write.change.key).map(sibling);
    let (pods, serving) = siblings.fold((0, 0), |sums, one| (sums.0 + one.0, sums.1 + one.1));
    let (old, new) = (before.map_or(0, size), after.map_or(0, size));
    require(new <= old || pods + new <= most, || {
        format!("promise 1: {} pods break maxSurge, which allows {most}", pods + new)
    })?;

    let fewest_ready = write.views(&write.change.key).chain(before).map(available).min().unwrap_or(0);
    let loses_ready_pods = new < old.min(fewest_ready);
    require(!loses_ready_pods || serving + new >= fewest, || {
        format!("promise 1: {} available pods break maxUnavailable, which needs {fewest}", serving + new)
    })?;
    // Where `maxUnavailable` allows none, the other version may be about to go too.
    for service in SERVICES.into_iter().filter(|_| loses_ready_pods && new == 0 && fewest > 0) {
        let service_key = key(Kind::Service, service);
        let is_surely_there = write.sender.belief.get(&service_key).is_some_and(|states| !states.contains(&None));
        let selects_it = |service: &Value| service["spec"]["selector"][HASH_LABEL] == hash(object);
        let surely_serves = |key: &ObjectRef| {
            let is_known = write.sender.belief.get(key).is_some_and(|states| !states.contains(&None));
            is_known && write.views(key).all(|set| owner(set) == owner(object) && available(set).min(size(set)) > 0)
        };
        let another_could = write.replica_set_keys().any(|key| *key != write.change.key && surely_serves(key));
        require(!(is_surely_there && another_could && write.views(&service_key).all(selects_it)), || {
            format!("promise 1: the {service} Service has lost its last pod, though another version could answer")
        })?;
    }
    Ok(())
}

fn switched_service(write: &Write, before: Option<&Value>, after: &Value) -> Verdict {
    let selected = |service: &Value| text(&service["spec"]["selector"][HASH_LABEL]).to_owned();
    let wanted = selected(after);
    let has_pods = |key| write.views(key).any(|set| hash(set) == wanted && available(set) > 0 && size(set) > 0);
    require(before.map(selected).as_ref() == Some(&wanted) || write.replica_set_keys().any(has_pods), || {
        format!("promise 1: the {} Service now selects {wanted}, which has no available pod", name(after))
    })
}
