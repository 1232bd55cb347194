//! Promise 1 for an Experiment's share of the traffic.

use serde_json::Value;
use serin_controller::Kind;

use super::{Verdict, Write, require};
use crate::app::{SERVICES, key};
use crate::objects::{available, int, items, name, owner, size, text, uid};
use crate::routing::Router;

/// Each Experiment's Service is named as its ReplicaSet.
fn guests(route: &Value) -> Vec<&str> {
    let backends = items(&route["spec"]["rules"][0]["backendRefs"]).iter().filter(|it| int(&it["weight"]) > 0);
    backends.map(|it| text(&it["name"])).filter(|name| !SERVICES.contains(name)).collect()
}

pub(super) fn check(write: &Write) -> Verdict {
    let [before, after] = [&write.change.before, &write.change.after].map(|it| it.as_deref().unwrap_or(&Value::Null));
    match write.change.key.kind {
        Kind::HttpRoute => guests(after).into_iter().filter(|it| !guests(before).contains(it)).try_for_each(|guest| {
            let has_pods = write.views(&key(Kind::ReplicaSet, guest)).any(|set| available(set) > 0);
            require(has_pods, || format!("promise 1: {guest} gets traffic and has no pod"))
        }),
        Kind::ReplicaSet if size(before) > 0 && size(after) == 0 => {
            let route = Router::Gateway.route();
            let is_routed_to =
                !write.may_be_absent(&route) && write.views(&route).all(|it| guests(it).contains(&name(before)));
            let serves_a_rollout = write.objects.rollout().is_some_and(|rollout| {
                let experiment = key(Kind::Experiment, text(&before["metadata"]["ownerReferences"][0]["name"]));
                write.objects.get(&experiment).is_some_and(|it| owner(it) == uid(rollout))
            });
            require(!is_routed_to || !serves_a_rollout, || {
                format!("promise 1: {} loses its pods while it gets traffic", name(before))
            })
        }
        _ => Ok(()),
    }
}
