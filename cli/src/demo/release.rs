//! What the cluster's objects say about the release of one image.

use serin_crds::{AnalysisRunSpec, AnalysisRunStatus, Measurement, names};

use crate::api::Object;
use crate::view::replica_set::ReplicaSetView;
use crate::view::rollout::RolloutView;
use crate::view::snapshot::Snapshot;

pub struct Release<'a> {
    pub image: &'a str,
    pub rollout: &'a RolloutView,
    /// Newest first.
    pub versions: Vec<Version>,
    /// Only this image's, in the order of their steps.
    pub runs: Vec<Run>,
}

/// A ReplicaSet.
pub struct Version {
    pub image: String,
    pub hash: String,
    pub pods: i32,
    pub available: i32,
}

pub struct Run {
    pub name: String,
    pub step: Option<usize>,
    pub spec: AnalysisRunSpec,
    pub status: AnalysisRunStatus,
}

impl<'a> Release<'a> {
    pub fn new(snapshot: &'a Snapshot, image: &'a str) -> Self {
        let mut sets: Vec<_> = snapshot.replica_sets.iter().collect();
        sets.sort_by_key(|set| set.revision());
        let versions = sets.into_iter().rev().map(Version::new).collect();
        let mut release = Self { image, rollout: &snapshot.rollout, versions, runs: Vec::new() };
        if let Some(version) = release.version(image) {
            let is_own = |run: &&Object| run.label(names::LABEL_POD_TEMPLATE_HASH) == Some(&version.hash);
            release.runs = snapshot.runs.iter().filter(is_own).map(Run::new).collect();
            release.runs.sort_by_key(|run| run.step);
        }
        release
    }

    pub fn version(&self, image: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.image == image)
    }

    /// Until this holds, the Rollout's status tells of the release before.
    pub fn has_begun(&self) -> bool {
        self.version(self.image).is_some_and(|version| version.hash == self.rollout.status.current_pod_hash)
    }

    pub fn is_stable(&self, image: &str) -> bool {
        self.version(image).is_some_and(|version| version.hash == self.rollout.status.stable_rs)
    }

    /// The furthest step begun, or the number of steps after the last. An abort resets the index, but runs remain.
    pub fn step_reached(&self) -> Option<usize> {
        let index = self.rollout.status.current_step_index.and_then(|index| usize::try_from(index).ok());
        self.runs.iter().filter_map(|run| run.step).chain(index).max().filter(|_| self.has_begun())
    }

    pub fn run_of_step(&self, step: usize) -> Option<&Run> {
        self.runs.iter().find(|run| run.step == Some(step))
    }

    /// Such as `1 of web:v2, 4 of web:v1`.
    pub fn available_pods(&self) -> String {
        let serving = self.versions.iter().filter(|version| version.available > 0);
        let counts: Vec<_> = serving.map(|version| format!("{} of {}", version.available, version.image)).collect();
        if counts.is_empty() { "none".into() } else { counts.join(", ") }
    }
}

impl Version {
    fn new(set: &Object) -> Self {
        let set = ReplicaSetView::without_roles(set);
        let image = set.images().next().unwrap_or_default().into();
        Self { image, hash: set.hash().into(), pods: set.pods(), available: set.available() }
    }
}

impl Run {
    fn new(run: &Object) -> Self {
        Self {
            name: run.name().into(),
            step: run.label(names::LABEL_STEP_INDEX).and_then(|index| index.parse().ok()),
            spec: run.spec().unwrap_or_default(),
            status: run.status().unwrap_or_default(),
        }
    }

    pub fn measurements(&self) -> impl Iterator<Item = &Measurement> {
        self.status.metric_results.iter().flat_map(|metric| &metric.measurements)
    }
}

/// The number in a result such as `[0.99]`.
pub fn measured(measurement: &Measurement) -> Option<f64> {
    measurement.value.trim_matches(['[', ']']).parse().ok().filter(|value: &f64| value.is_finite())
}
