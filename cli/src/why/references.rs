//! Reads what the planner needs beside a Rollout's descendants, and asks it.

use anyhow::Result;
use futures::future::join_all;
use jiff::Timestamp;
use serin_controller::{Inquiry, ObjectRef, Waiting};
use serin_crds::names::LABEL_INSTANCE_ID;

use crate::api::{Api, Kind, Object, Query};
use crate::view::kin::check_experiment_access;
use crate::view::snapshot::Snapshot;

pub struct Answer {
    pub waiting: Option<Waiting>,
    /// Why some objects could not be read.
    pub gaps: Vec<String>,
}

pub async fn ask_the_planner(api: &Api, snapshot: &Snapshot, now: Timestamp) -> Result<Answer> {
    let rollout = &snapshot.rollout.object;
    let (inquiry, key) =
        (Inquiry::new(rollout.label(LABEL_INSTANCE_ID).map(Into::into))?, ObjectRef::of(Kind::Rollout, rollout));
    inquiry.add(Kind::Rollout, rollout);
    snapshot.replica_sets.iter().for_each(|set| inquiry.add(Kind::ReplicaSet, set));
    snapshot.runs.iter().for_each(|run| inquiry.add(Kind::AnalysisRun, run));
    snapshot.experiments.iter().for_each(|experiment| inquiry.add(Kind::Experiment, &experiment.object));

    let mut wanted = inquiry.wanted(&key);
    wanted.retain(|key| !matches!(key.kind, Kind::AnalysisTemplate | Kind::ClusterAnalysisTemplate));
    let mut gaps = Vec::new();
    for (key, read) in wanted.iter().zip(join_all(wanted.iter().map(|key| read(api, key))).await) {
        match read {
            Ok(objects) => objects.iter().for_each(|object| inquiry.add(key.kind, object)),
            Err(error) => gaps.push(format!("{key}: {error}")),
        }
    }
    let mut waiting = inquiry.waiting(&key, now);
    // Without the Experiment that status names, the planner would create another.
    let name = &snapshot.rollout.status.canary.current_experiment;
    if !name.is_empty()
        && snapshot.experiments.is_empty()
        && let Some(reason) = check_experiment_access(api).await?
    {
        gaps.push(format!("Experiment {name}: {reason}"));
        if waiting == Some(Waiting::NextPass) {
            waiting = Some(Waiting::Experiment { name: name.clone() });
        }
    }
    Ok(Answer { waiting, gaps })
}

async fn read(api: &Api, key: &ObjectRef) -> Result<Vec<Object>> {
    let api = api.in_namespace(key.namespace())?;
    match key.name() {
        "" => api.list(&Query::all(key.kind), |_| true).await,
        name => Ok(vec![api.get(key.kind, name).await?]),
    }
}
