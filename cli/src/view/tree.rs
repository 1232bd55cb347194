//! The tree of a Rollout's revisions, each with its ReplicaSet, pods and AnalysisRuns.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serin_analysis::job;
use serin_crds::{AnalysisPhase, Measurement, MetricResult};

use super::replica_set::ReplicaSetView;
use super::skipped::{PHASE_SKIPPED, is_experiment_skipped, is_metric_skipped, is_run_skipped};
use super::snapshot::{ExperimentSnapshot, Snapshot, run_status};
use super::{created, pod, run};
use crate::api::Object;
use crate::output::marks::Mark;
use crate::output::{Text, age, marks};

#[derive(Default)]
struct Node {
    name: Text,
    /// KIND, STATUS, AGE and INFO. Without them the name may run across the columns.
    cells: Vec<Text>,
    children: Vec<Node>,
}

pub fn rows(snapshot: &Snapshot, sets: &[ReplicaSetView], now: Timestamp) -> Vec<Vec<Text>> {
    let mut revisions = BTreeMap::<Option<u64>, Vec<Node>>::new();
    for set in sets {
        revisions.entry(set.object.revision()).or_default().push(replica_set_node(set, &snapshot.pods, now));
    }
    for experiment in &snapshot.experiments {
        revisions.entry(experiment.object.revision()).or_default().push(experiment_node(experiment, now));
    }
    for run in oldest_first(snapshot.runs.iter()) {
        let is_current = snapshot.rollout.is_current_run(run.name());
        revisions.entry(run.revision()).or_default().push(run_node(run, is_current, now));
    }
    let revision_node = |(revision, children): (Option<u64>, _)| {
        let name = format!("# revision:{}", revision.map_or("unknown".into(), |number| number.to_string()));
        Node { name: name.into(), children, ..Default::default() }
    };
    let rollout = &snapshot.rollout;
    let root = Node {
        name: format!("⟳ {}", rollout.object.name()).into(),
        cells: cells("Rollout", marks::phase(&rollout.health().phase), &rollout.object, now, Text::default()),
        children: revisions.into_iter().rev().map(revision_node).collect(),
    };
    root.into_rows()
}

pub fn experiment_rows(experiment: &ExperimentSnapshot, now: Timestamp) -> Vec<Vec<Text>> {
    experiment_node(experiment, now).into_rows()
}

fn experiment_node(experiment: &ExperimentSnapshot, now: Timestamp) -> Node {
    let ExperimentSnapshot { object, status, replica_sets, pods, runs } = experiment;
    let sets = replica_sets.iter().map(|set| replica_set_node(&ReplicaSetView::without_roles(set), pods, now));
    let runs = oldest_first(runs.iter()).into_iter().map(|run| run_node(run, !status.phase.is_final(), now));
    Node {
        name: format!("Σ {}", object.name()).into(),
        cells: cells(
            "Experiment",
            format_phase(status.phase, is_experiment_skipped(experiment)),
            object,
            now,
            Text::default(),
        ),
        children: sets.chain(runs).collect(),
    }
}

fn replica_set_node(set: &ReplicaSetView, pods: &[Object], now: Timestamp) -> Node {
    let pod_node = |pod: &Object| {
        let (status, info) = pod::describe(pod);
        Node {
            name: format!("□ {}", pod.name()).into(), cells: cells("Pod", status, pod, now, info), children: vec![]
        }
    };
    let pods = oldest_first(pods.iter().filter(|pod| pod.is_owned_by(set.object)));
    Node {
        name: Text::from("⧉ ").then(set.name()),
        cells: cells("ReplicaSet", marks::phase(set.phase()), set.object, now, set.info(now)),
        children: pods.into_iter().map(pod_node).chain(set.failure().and_then(Node::remark)).collect(),
    }
}

fn run_node(run: &Object, is_current: bool, now: Timestamp) -> Node {
    let status = run_status(run);
    let mut children = Vec::new();
    let is_skipped = is_run_skipped(run, &status);
    if status.phase != AnalysisPhase::Successful || is_current || is_skipped {
        for metric in &status.metric_results {
            children.push(metric_node(metric, is_metric_skipped(run, &status, metric)));
        }
        children.extend(Node::remark(&status.message));
    }
    Node {
        name: format!("α {}", run.name()).into(),
        cells: cells("AnalysisRun", format_phase(status.phase, is_skipped), run, now, run::counts(&status)),
        children,
    }
}

fn format_phase(phase: AnalysisPhase, is_skipped: bool) -> Text {
    if is_skipped { Mark::Idle.before(PHASE_SKIPPED) } else { marks::phase(phase.as_str()) }
}

fn metric_node(metric: &MetricResult, is_skipped: bool) -> Node {
    Node {
        name: format!("≈ {}", metric.name).into(),
        cells: vec!["Metric".into(), format_phase(metric.phase, is_skipped), Text::default(), run::values(metric)],
        children: metric
            .measurements
            .iter()
            .filter_map(job_node)
            .chain(run::problem(metric).and_then(Node::remark))
            .collect(),
    }
}

fn job_node(measurement: &Measurement) -> Option<Node> {
    let name = format!("⊞ {}", measurement.metadata.get(job::METADATA_NAME)?).into();
    Some(Node {
        name,
        cells: vec!["Job".into(), marks::phase(measurement.phase.as_str()), Text::default()],
        children: vec![],
    })
}

fn cells(kind: &str, status: Text, object: &Object, now: Timestamp, info: Text) -> Vec<Text> {
    vec![
        kind.into(),
        status,
        created(object).map(|time| age(now.duration_since(time))).unwrap_or_default().into(),
        info,
    ]
}

fn oldest_first<'a>(objects: impl Iterator<Item = &'a Object>) -> Vec<&'a Object> {
    let mut objects: Vec<_> = objects.collect();
    objects.sort_by_key(|object| (&object.metadata.creation_timestamp, object.name()));
    objects
}

impl Node {
    fn remark(message: &str) -> Option<Self> {
        (!message.is_empty()).then(|| Self { name: format!("» {message}").into(), ..Default::default() })
    }

    fn into_rows(self) -> Vec<Vec<Text>> {
        let mut rows = vec![["NAME", "KIND", "STATUS", "AGE", "INFO"].map(Text::from).into()];
        self.flatten("", "", &mut rows);
        rows
    }

    fn flatten(self, branch: &str, indent: &str, rows: &mut Vec<Vec<Text>>) {
        rows.push([Text::from(branch).then(self.name)].into_iter().chain(self.cells).collect());
        let count = self.children.len();
        for (index, child) in self.children.into_iter().enumerate() {
            let (branch, below) = if index + 1 == count { ("└──", "   ") } else { ("├──", "│  ") };
            child.flatten(&format!("{indent}{branch}"), &format!("{indent}{below}"), rows);
        }
    }
}
