//! A Rollout or an Experiment, with its descendants sorted out by owner.

use anyhow::Result;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serin_crds::{AnalysisPhase, AnalysisRunStatus, ExperimentStatus};

use super::kin::Kin;
use super::rollout::RolloutView;
use crate::api::{Api, Kind, Object};

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub rollout: RolloutView,
    pub replica_sets: Vec<Object>,
    /// May include pods of other owners that have the same labels.
    pub pods: Vec<Object>,
    pub runs: Vec<Object>,
    pub experiments: Vec<ExperimentSnapshot>,
}

#[derive(Clone, Debug)]
pub struct ExperimentSnapshot {
    pub object: Object,
    pub status: ExperimentStatus,
    pub replica_sets: Vec<Object>,
    pub pods: Vec<Object>,
    pub runs: Vec<Object>,
}

impl Snapshot {
    pub async fn fetch(api: &Api, name: &str) -> Result<Self> {
        Kin::fetch(api, Kind::Rollout, name).await.map(Self::from)
    }

    /// Gives a snapshot at once and after each change. It ends only after an error, such as the Rollout's deletion.
    pub async fn watch(api: &Api, name: &str) -> Result<BoxStream<'static, Result<Self>>> {
        Ok(Kin::watch(api, Kind::Rollout, name).await?.map_ok(Self::from).boxed())
    }
}

impl From<Kin> for Snapshot {
    fn from(kin: Kin) -> Self {
        let experiments = kin.owned_by(&kin.root, Kind::Experiment);
        Self {
            replica_sets: kin.owned_by(&kin.root, Kind::ReplicaSet),
            pods: kin.all(Kind::Pod).cloned().collect(),
            runs: kin.owned_by(&kin.root, Kind::AnalysisRun),
            experiments: experiments.iter().map(|experiment| ExperimentSnapshot::among(&kin, experiment)).collect(),
            rollout: RolloutView::new(kin.root),
        }
    }
}

impl ExperimentSnapshot {
    pub fn among(kin: &Kin, experiment: &Object) -> Self {
        let replica_sets = kin.owned_by(experiment, Kind::ReplicaSet);
        Self {
            object: experiment.clone(),
            status: experiment_status(experiment),
            pods: replica_sets.iter().flat_map(|set| kin.owned_by(set, Kind::Pod)).collect(),
            runs: kin.owned_by(experiment, Kind::AnalysisRun),
            replica_sets,
        }
    }
}

/// One that cannot be read is an `Error` that says so.
pub fn experiment_status(experiment: &Object) -> ExperimentStatus {
    experiment.status().unwrap_or_else(|error| ExperimentStatus {
        phase: AnalysisPhase::Error,
        message: error.to_string(),
        ..Default::default()
    })
}

/// Likewise.
pub fn run_status(run: &Object) -> AnalysisRunStatus {
    run.status().unwrap_or_else(|error| AnalysisRunStatus {
        phase: AnalysisPhase::Error,
        message: error.to_string(),
        ..Default::default()
    })
}
