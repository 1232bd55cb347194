//! Promise 1 for `restartAt`, and that a restart is whole.

use std::time::Duration;

use serde_json::Value;
use serin_controller::Kind;

use super::{Verdict, require};
use crate::model::Workloads;
use crate::objects::{Objects, is_blue_green, owner, size, tag, text, uid};

fn is_ready(pod: &Value) -> bool {
    pod["status"]["conditions"][0]["status"] == "True"
}

fn belongs(pod: &Value, rollout: &Value, objects: &Objects) -> bool {
    objects.children(Kind::ReplicaSet, rollout).any(|set| uid(set) == owner(pod))
}

/// These times sort as text.
fn is_old(pod: &Value, time: &Value) -> bool {
    text(&pod["metadata"]["creationTimestamp"]) < text(time)
}

pub fn may_evict(pod: &Value, pods: &[Value], objects: &Objects) -> Verdict {
    let Some(rollout) = objects.rollout().filter(|rollout| belongs(pod, rollout, objects)) else { return Ok(()) };
    require(is_old(pod, &rollout["spec"]["restartAt"]), || {
        "promise 5: it evicted a pod that was restarted already".into()
    })?;
    let sets = objects.children(Kind::ReplicaSet, rollout);
    let wanted: i64 = sets.clone().map(size).sum();
    let limit =
        if is_blue_green(rollout) { &Value::Null } else { &rollout["spec"]["strategy"]["canary"]["maxUnavailable"] };
    let allowance = limit.as_i64().unwrap_or(wanted.max(size(rollout)) / 4).max(1);
    let left =
        pods.iter().filter(|other| *other != pod && is_ready(other) && belongs(other, rollout, objects)).count() as i64;
    // Another pod may have stopped being ready since it was listed.
    let is_volatile = sets.clone().any(|set| tag(set) == "flapping");
    require(!is_ready(pod) || is_volatile || left >= wanted - allowance, || {
        format!("promise 1: an eviction leaves {left} ready pods of {wanted}")
    })
}

pub fn at_rest(rollout: &Value, objects: &Objects, workloads: &Workloads) -> Verdict {
    let done = &rollout["status"]["restartedAt"];
    let pods = if done.is_null() { Vec::new() } else { workloads.pods(objects, Duration::from_secs(u32::MAX.into())) };
    require(!pods.iter().any(|pod| belongs(pod, rollout, objects) && is_old(pod, done)), || {
        "a restart left an old pod".into()
    })
}
