//! A Rollout and its runs, as triggers and templates see them.

use std::sync::Arc;

use serde_json::{Value, json};
use serin_crds::names::ANNOTATION_REVISION;
use serin_crds::{PodTemplate, RolloutStatus, Time};
use serin_notifications::Data;

use crate::index::{Desired, Object, Pairs, RolloutModel};
use crate::runtime::budget::Priority;
use crate::runtime::executor::{Executor, Failure};
use crate::runtime::object::Kind;

/// Of the newest, this many are read.
const MOST_RUNS: usize = 10;

pub type Rollout = Arc<Object<RolloutModel>>;

pub fn data(pairs: &Pairs) -> Data {
    pairs.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// The spec with the template that its `workloadRef` leads to.
pub fn completed(executor: &Executor, rollout: &Rollout) -> Arc<Desired> {
    let family = rollout.desired.spec.workload_ref.as_ref().and_then(|_| executor.index.family(&rollout.meta.key));
    let found = family.map(|family| family.rollout.desired.clone());
    found.filter(|it| it.spec.template != PodTemplate::default()).unwrap_or_else(|| rollout.desired.clone())
}

pub fn to_json(rollout: &Rollout, desired: &Desired) -> Value {
    let meta = &rollout.meta;
    let mut object = json!({
        "apiVersion": Kind::Rollout.api_version(),
        "kind": Kind::Rollout.name(),
        "metadata": {
            "name": meta.key.name(),
            "namespace": meta.key.namespace(),
            "uid": meta.uid,
            "resourceVersion": meta.version.to_string(),
            "generation": meta.generation,
            "creationTimestamp": Time::new(meta.created),
            "labels": rollout.labels,
            "annotations": rollout.annotations,
        },
        "status": status_to_json(&rollout.status),
    });
    object["spec"] = serde_json::to_value(&desired.spec).unwrap_or_default();
    object
}

pub fn status_to_json(status: &RolloutStatus) -> Value {
    // Argo has both even when they are empty.
    let mut object = json!({"canary": {}, "blueGreen": {}});
    json_patch::merge(&mut object, &json!(status));
    object
}

/// Those of its revision, newest first. They are read live, since the index drops a finished run's measurements.
pub async fn read_runs(executor: &Executor, rollout: &Rollout) -> Result<Value, Failure> {
    let mut known = executor.index.runs_of(&rollout.meta);
    known.retain(|run| run.summary.hash.as_deref() == Some(&rollout.status.current_pod_hash));
    let (revision, mut runs) = (rollout.annotations.get(ANNOTATION_REVISION), Vec::new());
    for known in known.iter().rev().take(MOST_RUNS) {
        let body = executor.fetch(&known.meta.key, Priority::Spare).await?;
        let run = body.and_then(|body| serde_json::from_str::<Value>(&body).ok());
        runs.extend(run.filter(|run| run["metadata"]["annotations"][ANNOTATION_REVISION].as_str() == revision));
    }
    Ok(if runs.is_empty() { Value::Null } else { runs.into() })
}
