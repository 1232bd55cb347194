//! A Rollout as data: what `-o json` prints and the dashboard draws.

mod gauge;
mod metric;
mod revision;
mod row;
mod step;
#[cfg(test)]
mod tests;
mod threshold;

use jiff::Timestamp;
use serde::Serialize;

pub(super) use self::metric::fill;
use self::revision::Revision;
use self::row::PodContainers;
pub use self::row::RolloutRow;
use self::step::Step;
use super::replica_set::{ReplicaSetView, available_canary_pods};
use super::rollout::RolloutView;
use super::snapshot::Snapshot;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RolloutReport {
    #[serde(flatten)]
    row: RolloutRow,
    observed_at: Timestamp,
    pod_hash: String,
    stable_hash: String,
    /// Whether `spec.paused` is set.
    held: bool,
    actual_weight: Option<i64>,
    draining: Option<String>,
    #[serde(flatten)]
    containers: PodContainers,
    steps: Vec<Step>,
    traffic: Traffic,
    /// Newest first.
    revisions: Vec<Revision>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Traffic {
    /// Without any, a Service spreads requests over the available pods.
    routers: Vec<String>,
    /// Whether the router has confirmed the weights, where it is asked to.
    verified: Option<bool>,
    shares: Vec<Share>,
}

#[derive(Debug, Serialize)]
struct Share {
    role: &'static str,
    hash: String,
    percent: f64,
}

impl RolloutReport {
    pub fn new(snapshot: &Snapshot, now: Timestamp) -> Self {
        let rollout = &snapshot.rollout;
        let status = &rollout.status;
        let sets: Vec<_> = snapshot.replica_sets.iter().map(|set| ReplicaSetView::new(set, rollout)).collect();

        let mut containers = row::containers(rollout.spec.template.json());
        if containers.containers.is_empty() {
            // With a `workloadRef` the template is elsewhere, and the newest ReplicaSet has a copy.
            let newest = snapshot.replica_sets.iter().max_by_key(|set| set.revision());
            let spec = newest.and_then(|set| set.spec::<serde_json::Value>().ok()).unwrap_or_default();
            containers = row::containers(&spec["template"].to_string());
        }
        Self {
            row: RolloutRow::new(rollout),
            observed_at: now,
            pod_hash: status.current_pod_hash.clone(),
            stable_hash: status.stable_rs.clone(),
            held: rollout.spec.paused,
            actual_weight: rollout.actual_weight(available_canary_pods(&sets)),
            draining: rollout.condition("Draining").map(|it| it.message.clone()),
            containers,
            steps: step::all(rollout),
            traffic: Traffic::new(rollout, &sets),
            revisions: revision::all(snapshot, &sets),
        }
    }
}

impl Traffic {
    fn new(rollout: &RolloutView, sets: &[ReplicaSetView]) -> Self {
        let status = &rollout.status;
        let routing = rollout.spec.canary().and_then(|canary| canary.traffic_routing.as_deref());
        let weights = status.canary.weights.as_deref().filter(|_| routing.is_some());
        let mut parts: Vec<(&'static str, &str, i32)> = Vec::new();
        if rollout.spec.blue_green().is_some() {
            parts.push(("active", &status.blue_green.active_selector, 1));
            if status.blue_green.preview_selector != status.blue_green.active_selector {
                parts.push(("preview", &status.blue_green.preview_selector, 0));
            }
        } else if let Some(weights) = weights.filter(|_| status.current_pod_hash != status.stable_rs) {
            parts.push(("stable", &status.stable_rs, weights.stable.weight));
            parts.push(("canary", &status.current_pod_hash, weights.canary.weight));
            parts.extend(weights.additional.iter().map(|it| ("experiment", it.pod_template_hash.as_str(), it.weight)));
        } else if routing.is_some() {
            parts.push(("stable", &status.stable_rs, 1));
        } else {
            let serving = sets.iter().filter(|set| set.available() > 0 || !set.roles.is_empty());
            let role = |set: &ReplicaSetView| set.roles.first().map_or("old", |role| role.name());
            parts.extend(serving.map(|set| (role(set), set.hash(), set.available())));
            parts.sort_by_key(|(role, ..)| *role != "stable");
        }
        parts.retain(|(_, hash, _)| !hash.is_empty());
        let total: f64 = parts.iter().map(|(.., weight)| f64::from(*weight.max(&0))).sum();
        let share = |(role, hash, weight): (_, &str, i32)| Share {
            role,
            hash: hash.into(),
            percent: (f64::from(weight.max(0)) * 1e4 / total.max(1.0)).round() / 100.0,
        };
        let settings = serde_json::to_value(routing).unwrap_or_default();
        let built_in = settings.as_object().into_iter().flatten().filter(|(_, value)| value.is_object());
        let plugins = routing.into_iter().flat_map(|routing| routing.plugins.keys());
        Self {
            routers: built_in.map(|(name, _)| name).filter(|name| *name != "plugins").chain(plugins).cloned().collect(),
            verified: weights.and_then(|weights| weights.verified),
            shares: parts.into_iter().map(share).collect(),
        }
    }
}
