//! Each revision's ReplicaSet, pods and analyses.

use std::collections::BTreeMap;

use serde::Serialize;
use serin_crds::{AnalysisPhase, AnalysisRunSpec, Time, names};

use super::metric::{self, Metric};
use crate::api::Object;
use crate::view::replica_set::{ReplicaSetView, Role};
use crate::view::rollout::RolloutView;
use crate::view::skipped::{is_experiment_skipped, is_metric_skipped, is_run_skipped};
use crate::view::snapshot::{ExperimentSnapshot, Snapshot, run_status};
use crate::view::{created, pod};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    revision: Option<u64>,
    replica_sets: Vec<ReplicaSet>,
    /// Newest first.
    analysis_runs: Vec<Run>,
    experiments: Vec<Experiment>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Experiment {
    name: String,
    phase: AnalysisPhase,
    skipped: bool,
    message: String,
    replica_sets: Vec<ReplicaSet>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ReplicaSet {
    name: String,
    hash: String,
    created_at: Option<Time>,
    phase: &'static str,
    failure: Option<String>,
    roles: Vec<&'static str>,
    images: Vec<String>,
    init_images: Vec<String>,
    desired: i32,
    available: i32,
    scale_down_at: Option<String>,
    pods: Vec<Pod>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Pod {
    name: String,
    created_at: Option<Time>,
    /// `Ready`, `Terminating`, or why it is not ready.
    status: String,
    detail: String,
    restarts: i64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    name: String,
    created_at: Option<Time>,
    /// `Step`, `Background`, `PrePromotion`, `PostPromotion` or `Experiment`.
    purpose: Option<String>,
    step: Option<i32>,
    current: bool,
    phase: AnalysisPhase,
    /// Whether it was terminated before a verdict, whatever `phase` is.
    skipped: bool,
    message: String,
    metrics: Vec<Metric>,
}

pub fn all(snapshot: &Snapshot, sets: &[ReplicaSetView]) -> Vec<Revision> {
    let mut revisions = BTreeMap::<Option<u64>, Revision>::new();
    for set in sets {
        revisions.entry(set.object.revision()).or_default().replica_sets.push(ReplicaSet::new(set, &snapshot.pods));
    }
    for run in &snapshot.runs {
        revisions.entry(run.revision()).or_default().analysis_runs.push(Run::new(run, &snapshot.rollout));
    }
    for experiment in &snapshot.experiments {
        let ExperimentSnapshot { object, status, replica_sets, pods, runs } = experiment;
        let revision = revisions.entry(object.revision()).or_default();
        let current = snapshot.rollout.status.canary.current_experiment == object.name();
        let run = |run| Run { purpose: Some("Experiment".into()), current, ..Run::new(run, &snapshot.rollout) };
        // Its pods may have the hash of stable or canary, without their role.
        let set = |set| ReplicaSet::new(&ReplicaSetView::without_roles(set), pods);
        revision.analysis_runs.extend(runs.iter().map(run));
        revision.experiments.push(Experiment {
            name: object.name().into(),
            phase: status.phase,
            skipped: is_experiment_skipped(experiment),
            message: status.message.clone(),
            replica_sets: replica_sets.iter().map(set).collect(),
        });
    }
    let numbered = |(revision, mut parts): (_, Revision)| {
        parts.analysis_runs.sort_by(|a, b| (b.created_at, &b.name).cmp(&(a.created_at, &a.name)));
        Revision { revision, ..parts }
    };
    revisions.into_iter().rev().map(numbered).collect()
}

fn created_at(object: &Object) -> Option<Time> {
    created(object).map(Time::new)
}

impl ReplicaSet {
    fn new(set: &ReplicaSetView, pods: &[Object]) -> Self {
        let mut pods: Vec<_> = pods.iter().filter(|pod| pod.is_owned_by(set.object)).map(Pod::new).collect();
        pods.sort_by(|a, b| (a.created_at, &a.name).cmp(&(b.created_at, &b.name)));
        Self {
            name: set.object.name().into(),
            hash: set.hash().into(),
            created_at: created_at(set.object),
            phase: set.phase(),
            failure: set.failure().map(Into::into),
            roles: set.roles.iter().copied().map(Role::name).collect(),
            images: set.images().map(Into::into).collect(),
            init_images: set.init_images().map(Into::into).collect(),
            desired: set.desired(),
            available: set.available(),
            scale_down_at: set.object.annotation(names::ANNOTATION_SCALE_DOWN_DEADLINE).map(Into::into),
            pods,
        }
    }
}

impl Pod {
    fn new(pod: &Object) -> Self {
        let untroubled = if pod.metadata.deletion_timestamp.is_some() { "Terminating" } else { "Ready" };
        let (state, detail) = pod::trouble(pod).map_or((untroubled.into(), String::new()), |it| (it.reason, it.detail));
        Self {
            name: pod.name().into(),
            created_at: created_at(pod),
            status: state,
            detail,
            restarts: pod::restarts(&pod.status().unwrap_or_default()),
        }
    }
}

impl Run {
    fn new(run: &Object, rollout: &RolloutView) -> Self {
        let status = run_status(run);
        let mut metrics = metric::all(&run.spec::<AnalysisRunSpec>().unwrap_or_default(), &status);
        for metric in &mut metrics {
            let result = status.metric_results.iter().find(|result| result.name == metric.name);
            metric.skipped = result.is_some_and(|result| is_metric_skipped(run, &status, result));
        }
        Self {
            name: run.name().into(),
            created_at: created_at(run),
            purpose: run.label(names::LABEL_ROLLOUT_TYPE).map(Into::into),
            step: run.label(names::LABEL_STEP_INDEX).and_then(|index| index.parse().ok()),
            current: rollout.is_current_run(run.name()),
            phase: status.phase,
            skipped: is_run_skipped(run, &status),
            metrics,
            message: status.message,
        }
    }
}
