//! Reads stored objects as plain JSON. The checks use these, and none of the controller's types.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use serin_controller::{Kind, ObjectRef};

use crate::app::{SERVICES, key, rollout_key};
use crate::routing;

pub const HASH_LABEL: &str = "rollouts-pod-template-hash";

#[derive(Clone, Default)]
pub struct Objects(pub BTreeMap<ObjectRef, Arc<Value>>);

impl Objects {
    pub fn get(&self, key: &ObjectRef) -> Option<&Value> {
        self.0.get(key).map(Arc::as_ref)
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = (&ObjectRef, &Arc<Value>)> {
        self.0.iter().filter(move |(key, _)| key.kind == kind)
    }

    pub fn rollout(&self) -> Option<&Value> {
        self.get(&rollout_key())
    }

    pub fn children<'a>(&'a self, kind: Kind, rollout: &'a Value) -> impl Iterator<Item = &'a Value> + Clone {
        let of_kind = self.0.iter().filter(move |(key, _)| key.kind == kind).map(|(_, object)| &**object);
        of_kind.filter(|child| owner(child) == uid(rollout))
    }

    /// The ReplicaSet that a field of status names by its hash.
    pub fn named_set<'a>(&'a self, rollout: &'a Value, field: &str) -> Option<&'a Value> {
        self.children(Kind::ReplicaSet, rollout).find(|set| hash(set) == text(&rollout["status"][field]))
    }

    /// `None` if there is no such Service, or it selects every version.
    pub fn selected_hash(&self, service: &str) -> Option<&str> {
        self.get(&key(Kind::Service, service))?["spec"]["selector"][HASH_LABEL].as_str()
    }
}

pub fn int(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

pub fn version(object: &Value) -> u64 {
    text(&object["metadata"]["resourceVersion"]).parse().unwrap_or(0)
}

pub fn owner(object: &Value) -> &str {
    text(&object["metadata"]["ownerReferences"][0]["uid"])
}

pub fn hash(object: &Value) -> &str {
    text(&object["metadata"]["labels"][HASH_LABEL])
}

pub fn size(workload: &Value) -> i64 {
    int(&workload["spec"]["replicas"])
}

pub fn available(set: &Value) -> i64 {
    int(&set["status"]["availableReplicas"])
}

/// Its available pods, or all if it is the new version and they meet the Rollout's threshold.
pub fn counted(set: &Value, rollout: &Value) -> i64 {
    let threshold = rollout["spec"]["strategy"]["canary"]["replicaProgressThreshold"]["value"].as_i64();
    let is_met = threshold.is_some_and(|percent| available(set) * 100 >= percent * size(set));
    let is_new = rollout["status"]["currentPodHash"] == hash(set);
    if is_met && is_new { available(set).max(size(set)) } else { available(set) }
}

pub fn tag(workload: &Value) -> &str {
    text(&workload["spec"]["template"]["spec"]["containers"][0]["image"]).trim_start_matches("web:")
}

pub fn steps(rollout: &Value) -> &[Value] {
    items(&rollout["spec"]["strategy"]["canary"]["steps"])
}

pub fn is_finished(run: &Value) -> bool {
    ["Successful", "Failed", "Error", "Inconclusive"].contains(&text(&run["status"]["phase"]))
}

pub fn has_verdict(job: &Value) -> bool {
    job["status"]["conditions"].is_array()
}

pub fn is_blue_green(rollout: &Value) -> bool {
    rollout["spec"]["strategy"]["blueGreen"].is_object()
}

/// Orders objects by their creation.
pub fn birth(object: &Value) -> u64 {
    uid(object).trim_start_matches("uid-").parse().unwrap_or(0)
}

/// What a user would see, with no name or time that differs between clusters. Such as
/// `Paused at 2; v1=3 v2=1; stable:v1 canary:v2; v2/-:Running v2/1:Successful`.
pub fn summary(objects: &Objects) -> String {
    let Some(rollout) = objects.rollout() else { return "no Rollout".into() };
    let (status, sets) = (&rollout["status"], objects.children(Kind::ReplicaSet, rollout));
    let tag_of = |wanted: &str| sets.clone().find(|set| hash(set) == wanted).map_or("?", tag);
    let sorted = |words: &mut dyn Iterator<Item = String>| {
        let mut words: Vec<_> = words.collect();
        words.sort();
        words.join(" ")
    };
    let describe_run = |run: &Value| {
        let labels = &run["metadata"]["labels"];
        let step =
            labels["step-index"].as_str().or(text(&labels["rollout-type"]).strip_suffix("Promotion")).unwrap_or("-");
        let phase = if run["spec"]["terminate"] == true { "Cancelled" } else { text(&run["status"]["phase"]) };
        format!("{}/{step}:{phase}", tag_of(hash(run)))
    };
    let services = SERVICES
        .iter()
        .zip(routing::selections(objects))
        .filter_map(|(name, hash)| Some(format!("{name}:{}", tag_of(hash?))));
    let split = routing::split(objects)
        .map(|(weight, header)| format!("at {weight}{}", if header { " and by header" } else { "" }));
    let is_observed = text(&status["observedGeneration"]).parse().ok() == rollout["metadata"]["generation"].as_i64();
    let phase = if is_observed { text(&status["phase"]) } else { "Unobserved" };
    let aborted = if status["abort"] == true { ", aborted" } else { "" };
    let parts = [
        format!("{phase} at {}{aborted}", int(&status["currentStepIndex"])),
        sorted(&mut sets.clone().map(|set| format!("{}={}", tag(set), size(set)))),
        services.chain(split).collect::<Vec<_>>().join(" "),
        sorted(&mut objects.children(Kind::AnalysisRun, rollout).map(describe_run)),
        sorted(&mut objects.children(Kind::Experiment, rollout).map(describe_run)),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}
