//! Promise 6: once the faults have ended, each controller's cache equals the API server's objects.

use std::collections::BTreeMap;

use serde_json::Value;
use serin_controller::{Kind, ObjectRef, Probe};

use super::{Verdict, require};
use crate::objects::{Objects, hash, version};

const KINDS: [Kind; 10] = [
    Kind::Rollout,
    Kind::ReplicaSet,
    Kind::Service,
    Kind::AnalysisRun,
    Kind::AnalysisTemplate,
    Kind::Experiment,
    Kind::Ingress,
    Kind::HttpRoute,
    Kind::VirtualService,
    Kind::DestinationRule,
];

pub fn check_cache(probe: &Probe, objects: &Objects) -> Verdict {
    if let Some(problem) = probe.get_readiness_problem() {
        return Err(format!("promise 6: the controller is not ready at rest: {problem}"));
    }
    for kind in KINDS {
        let Some(cached) = probe.list_cached_versions(kind) else { continue };
        // A Deployment's ReplicaSets do not pass the watch's label selector.
        let is_watched = |object: &Value| kind != Kind::ReplicaSet || !hash(object).is_empty();
        let watched = objects.of(kind).filter(|(_, object)| is_watched(object));
        let stored: BTreeMap<ObjectRef, u64> = watched.map(|(key, object)| (key.clone(), version(object))).collect();
        require(cached == stored, || format!("promise 6: the cache has {cached:?}, and the server has {stored:?}"))?;
    }
    Ok(())
}
