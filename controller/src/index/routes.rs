//! The objects of traffic routers. A kind is watched only once a Rollout names it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use serin_crds::names::ANNOTATION_LAST_APPLIED;

use super::object::{Model, Object};
use super::pairs::Pairs;
use super::store::Store;
use crate::runtime::object::{Kind, ObjectRef, RawObject};
use crate::traffic;

/// Of a gateway's message, which is quoted in the Rollout's status.
const MAX_MESSAGE_BYTES: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub struct RouteModel {
    pub labels: Pairs,
    /// Without kubectl's copy of the manifest.
    pub annotations: Pairs,
    /// As JSON.
    pub spec: Box<str>,
    /// Each gateway that has reported on this Gateway API route has accepted this generation, and one has.
    pub is_accepted: bool,
    /// A condition by which a gateway says that it cannot serve all of this generation, with its reason and message.
    pub gateway_error: Option<Box<str>>,
    /// Of an Ingress, its load balancer's.
    pub hostname: Option<Box<str>>,
    /// The position of our entry in `managedFields`.
    pub field_claim: Option<usize>,
}

pub type Route = Object<RouteModel>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    parents: Vec<Value>,
    load_balancer: Value,
}

impl Model for RouteModel {
    fn decode(raw: &RawObject, _previous: Option<&Self>) -> Self {
        let status: Status = serde_json::from_str(raw.status_json()).unwrap_or_default();
        let annotations = raw.metadata.annotations.iter().flatten().filter(|(key, _)| *key != ANNOTATION_LAST_APPLIED);
        let reports = list_current_reports(raw, &status.parents);
        let is_accepting = |condition: &Value| condition["type"] == "Accepted" && condition["status"] == "True";
        let mut conditions = reports.iter().flat_map(|report| list_current_conditions(raw, report));
        Self {
            labels: raw.metadata.labels.iter().flatten().collect(),
            annotations: annotations.collect(),
            spec: raw.spec_json().into(),
            is_accepted: !reports.is_empty()
                && reports.iter().all(|report| list_current_conditions(raw, report).any(is_accepting)),
            gateway_error: conditions.find_map(describe_error),
            hostname: status.load_balancer["ingress"][0]["hostname"].as_str().map(Into::into),
            field_claim: raw.field_claim,
        }
    }
}

/// The entries of `status.parents` that count. A gateway that the route has left may never withdraw its entry.
fn list_current_reports<'a>(raw: &RawObject, reports: &'a [Value]) -> Vec<&'a Value> {
    if reports.is_empty() {
        return Vec::new();
    }
    let spec: Value = serde_json::from_str(raw.spec_json()).unwrap_or_default();
    let identify_parent = |parent: &Value| {
        (parent["namespace"].as_str().unwrap_or(raw.namespace()).to_owned(), parent["name"].to_string())
    };
    let parents: HashSet<_> = traffic::items(&spec["parentRefs"]).map(identify_parent).collect();
    // A default gateway is not in `parentRefs`, so only its report on this generation shows that it is still a parent.
    let uses_default_gateways = spec["useDefaultGateways"].as_str().is_some_and(|scope| scope != "None");
    let is_current = |report: &&Value| {
        parents.contains(&identify_parent(&report["parentRef"]))
            || (uses_default_gateways && list_current_conditions(raw, report).next().is_some())
    };
    reports.iter().filter(is_current).collect()
}

fn list_current_conditions<'a>(raw: &RawObject, report: &'a Value) -> impl Iterator<Item = &'a Value> + use<'a> {
    let generation = raw.metadata.generation;
    traffic::items(&report["conditions"])
        .filter(move |condition| condition["observedGeneration"].as_i64() == generation)
}

fn describe_error(condition: &Value) -> Option<Box<str>> {
    let [condition_type, status, reason, message] = ["type", "status", "reason", "message"].map(|field| {
        let text = condition[field].as_str().unwrap_or_default();
        &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)]
    });
    let is_error =
        matches!((condition_type, status), ("Accepted" | "ResolvedRefs", "False") | ("PartiallyInvalid", "True"));
    is_error.then(|| format!("{condition_type}={status} ({reason}): {message}").into())
}

/// One Rollout's part of its routes, and the uptime since which that has stood.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    pub digest: u64,
    pub since: Duration,
    /// Since the first deploy, the canary side has had no weight and no canary, so nothing has to drain from it.
    pub is_unused: bool,
}

#[derive(Default)]
pub struct Routes {
    stores: BTreeMap<Kind, Store<RouteModel>>,
    /// By a key with no name, the keys of that kind and namespace.
    keys_by_namespace: HashMap<ObjectRef, BTreeSet<ObjectRef>>,
}

impl Routes {
    pub fn store(&mut self, kind: Kind) -> &mut Store<RouteModel> {
        self.stores.entry(kind).or_default()
    }

    pub fn get(&self, key: &ObjectRef) -> Option<&Arc<Route>> {
        self.stores.get(&key.kind)?.get(key)
    }

    /// Has to be called when a route enters or leaves its store.
    pub fn update_namespace_index(&mut self, key: &ObjectRef, exists: bool) {
        let namespace = key.neighbour(key.kind, "");
        let keys = self.keys_by_namespace.entry(namespace.clone()).or_default();
        if exists {
            keys.insert(key.clone());
        } else if keys.remove(key) && keys.is_empty() {
            self.keys_by_namespace.remove(&namespace);
        }
    }

    /// The routes of the kind and namespace of `namespace`, a key with no name. It visits no other route.
    pub fn list_in_namespace(&self, namespace: &ObjectRef) -> impl Iterator<Item = &Arc<Route>> + use<'_> {
        self.keys_by_namespace.get(namespace).into_iter().flatten().filter_map(|key| self.get(key))
    }
}
