//! Promise 9: a Rollout changes only its own routes, and takes back what it wrote. Promise 3: an abort takes traffic
//! off every route that can be written.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use serin_controller::{Kind, ObjectRef};

use super::traffic::PROXY_LAG;
use super::{Verdict, Write, require};
use crate::app::{SERVICES, key, rollout_key};
use crate::model::Change;
use crate::objects::{Objects, available, hash, items, size, text};
use crate::routing::{Router, canary_side, list_named_routes, list_splits};

#[derive(Clone, Default)]
pub struct Ledger {
    /// The routes that any spec has named.
    ever_named: BTreeSet<ObjectRef>,
    /// The routes whose last writer is the current Rollout's controller, and no user or former leader.
    written: BTreeSet<ObjectRef>,
    /// When one of those last stopped sending traffic to the canary.
    withdrawn_at: Option<Duration>,
    had_traffic: bool,
}

/// Whether the route sends the canary a weight or a header route. Without its router, a ping-pong pair has no sides.
fn has_canary_traffic(route: &ObjectRef, rollout: &Value, objects: &Objects) -> bool {
    let has_no_sides = *route == Router::AlbPingPong.route() && !list_named_routes(rollout).contains(route);
    list_splits(objects).into_iter().filter(|split| split.route == *route).any(|split| {
        let weights = [100 - split.weight, split.weight];
        split.has_header_route || if has_no_sides { !weights.contains(&0) } else { weights[canary_side(rollout)] > 0 }
    })
}

impl Ledger {
    pub fn record(&mut self, change: &Change, is_meddling: bool, objects: &Objects, now: Duration) {
        let Some(rollout) = objects.rollout() else {
            self.written.clear();
            return;
        };
        self.ever_named.extend(list_named_routes(rollout));
        if change.key.kind.is_route() && is_meddling {
            self.written.remove(&change.key);
        } else if change.key.kind.is_route() {
            self.written.insert(change.key.clone());
        }
        let has_traffic = self.written.iter().any(|route| has_canary_traffic(route, rollout, objects));
        if std::mem::replace(&mut self.had_traffic, has_traffic) && !has_traffic && !is_meddling {
            self.withdrawn_at = Some(now);
        }
    }

    /// The routes that the spec does not name, and that still send the canary traffic which the controller gave it.
    pub fn list_leftovers(&self, objects: &Objects) -> Vec<&ObjectRef> {
        let Some(rollout) = objects.rollout() else { return Vec::new() };
        let named = list_named_routes(rollout);
        let is_left = |route: &&ObjectRef| !named.contains(route) && has_canary_traffic(route, rollout, objects);
        self.written.iter().filter(is_left).collect()
    }

    pub(super) fn check(&self, write: &Write) -> Verdict {
        let target = &write.change.key;
        require(
            !target.kind.is_route() || target.kind == Kind::DestinationRule || self.ever_named.contains(target),
            || format!("promise 9: it wrote {target}, which no spec has named"),
        )?;
        let (Some(before), Some(after)) = (&write.change.before, &write.change.after) else { return Ok(()) };
        // Any strategy without a router begins by removing the weights from status.
        let has_weights = |rollout: &Value| rollout["status"]["canary"]["weights"].is_object();
        if *target != rollout_key() || !has_weights(before) || has_weights(after) {
            return Ok(());
        }
        let is_drained = size(after) == 0 || self.withdrawn_at.is_none_or(|time| time + PROXY_LAG <= write.now);
        require(self.list_leftovers(write.objects).is_empty() && is_drained, || {
            "promise 9: the new strategy began before the former routes had drained".into()
        })
    }

    /// With faults gone.
    pub fn check_at_rest(&self, objects: &Objects) -> Verdict {
        let Some(rollout) = objects.rollout() else { return Ok(()) };
        let (status, replicas) = (&rollout["status"], size(rollout));
        let Some(stable) = objects.named_set(rollout, "stableRS") else { return Ok(()) };
        let is_aborted = status["abort"] == true && status["stableRS"] != status["currentPodHash"];
        let is_routed = !list_named_routes(rollout).is_empty();
        require(!is_aborted || !is_routed || size(stable) >= replicas, || {
            format!("promise 3: after an abort, stable has {} pods for {replicas} replicas", size(stable))
        })?;
        // Capacity comes before traffic.
        if available(stable) < replicas {
            return Ok(());
        }
        // An unsupported spec is not followed at all, short of an abort.
        let is_unsupported = rollout["spec"]["strategy"]["canary"]["trafficRouting"]["ambassador"].is_object();
        let has_stable_service = rollout["spec"]["strategy"]["canary"]["trafficRouting"]["istio"].is_object()
            || objects.get(&key(Kind::Service, SERVICES[1 - canary_side(rollout)])).is_some();
        if let Some(route) = self.list_leftovers(objects).first().filter(|_| is_aborted || !is_unsupported) {
            return Err(format!("promise 9: {route} is no longer named, and still sends traffic to the canary"));
        }
        if !is_aborted || !is_routed {
            return Ok(());
        }
        let report = items(&status["conditions"]).iter().find(|condition| condition["type"] == "AbortIncomplete");
        let reason = report.map_or("", |condition| text(&condition["reason"]));
        // It cannot be expected to correct a user's weight in a route that it has only seen in an invalid spec.
        let is_valid = !text(&status["message"]).starts_with("InvalidSpec");
        for route in list_named_routes(rollout).iter().filter(|route| is_valid || self.written.contains(route)) {
            require(!has_canary_traffic(route, rollout, objects) || (!has_stable_service && report.is_some()), || {
                format!("promise 3: after an abort, {route} still sends traffic to the canary")
            })?;
        }
        let others = objects.children(Kind::ReplicaSet, rollout).filter(|set| hash(set) != hash(stable));
        require(others.map(size).sum::<i64>() == 0 || !["", "RouteNotFound"].contains(&reason), || {
            "promise 3: an aborted version keeps its pods, and status gives no reason".into()
        })
    }
}
