//! The frames of one Rollout's page. Each replaces the fields that it has.

use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::Interval;

use super::actions::Seen;
use super::problem::Problem;
use super::{autoscalers, live};
use crate::api::{Api, Kind, Query};
use crate::view::kin::{DESCENDANT_KINDS, check_experiment_access, children, has_experiment_step};
use crate::view::report::RolloutReport;
use crate::view::snapshot::Snapshot;
use crate::why;

/// An explanation costs a few requests, so a busy Rollout gets only so many.
const LEAST_INTERVAL: Duration = Duration::from_millis(300);

pub async fn frames(api: Api, name: String) -> Result<impl Stream<Item = Result<String, Problem>>> {
    let reports = Reports {
        api: api.clone(),
        snapshots: Snapshot::watch(&api, &name).await?,
        last: None,
        is_explained: false,
        experiments_problem: None,
        check_timer: live::start_check_timer(),
    };
    let reports = stream::try_unfold(reports, Reports::next);
    let scalers =
        [Kind::HorizontalPodAutoscaler, Kind::ScaledObject].map(|kind| autoscalers::frames(&api, kind, &name));
    let checks = live::checks(move || {
        let (api, name) = (api.clone(), name.clone());
        async move { check_access(&api, &name).await }
    });
    let sources = [
        reports.map_err(Problem::from).boxed(),
        checks.map_ok(|stale| json!({"stale": stale})).boxed(),
        stream::select_all(scalers).map(Ok).boxed(),
    ];
    Ok(stream::select_all(sources).map_ok(|frame| frame.to_string()))
}

/// Fails if the Rollout, or a kind that its page requires, can no longer be read.
async fn check_access(api: &Api, name: &str) -> Result<()> {
    api.get::<IgnoredAny>(Kind::Rollout, name).await?;
    for kind in DESCENDANT_KINDS {
        api.probe(&Query::all(kind)).await?;
    }
    Ok(())
}

struct Reports {
    api: Api,
    snapshots: BoxStream<'static, Result<Snapshot>>,
    /// That of the last frame.
    last: Option<Snapshot>,
    is_explained: bool,
    /// Why Experiments cannot be listed, for a Rollout that has an experiment step.
    experiments_problem: Option<String>,
    check_timer: Interval,
}

impl Reports {
    async fn next(mut self) -> Result<Option<(Value, Self)>> {
        let snapshot = loop {
            if self.last.is_some() {
                tokio::time::sleep(LEAST_INTERVAL).await;
            }
            let Some(snapshot) = self.wait_for_snapshot().await? else { return Ok(None) };
            match &self.last {
                Some(last) if reach(last) != reach(&snapshot) => {
                    (self.snapshots, self.last) = (Snapshot::watch(&self.api, last.rollout.object.name()).await?, None);
                }
                // With an experiment step, any Rollout's pod in the namespace brings a snapshot.
                Some(last) if self.is_explained && versions(last).eq(versions(&snapshot)) => {}
                _ => break snapshot,
            }
        };
        if self.last.is_none() {
            self.experiments_problem = match has_experiment_step(&snapshot.rollout.spec) {
                true => check_experiment_access(&self.api).await?,
                false => None,
            };
        }
        let experiment = &snapshot.rollout.status.canary.current_experiment;
        // The planner would take an Experiment that cannot be read for one that the controller has yet to create.
        let why = match self.experiments_problem.is_some() && !experiment.is_empty() {
            true => Err(anyhow!("the current Experiment, {experiment}, cannot be read")),
            false => why::of_rollout(&self.api, &snapshot).await,
        };
        let frame = json!({
            "rollout": RolloutReport::new(&snapshot, Timestamp::now()),
            "seen": Seen::of(&snapshot.rollout),
            "experimentsProblem": self.experiments_problem,
            "why": why.as_ref().ok(),
            "whyProblem": why.as_ref().err().map(|error| format!("{error:#}")),
        });
        (self.last, self.is_explained) = (Some(snapshot), why.is_ok());
        Ok(Some((frame, self)))
    }

    /// Restarts the watches if the permission to list Experiments is granted or revoked meanwhile.
    async fn wait_for_snapshot(&mut self) -> Result<Option<Snapshot>> {
        while let Some(last) = self.last.as_ref().filter(|last| has_experiment_step(&last.rollout.spec)) {
            tokio::select! {
                snapshot = self.snapshots.try_next() => return snapshot,
                _ = self.check_timer.tick() => {}
            }
            // `check_access` reports an outage.
            if check_experiment_access(&self.api).await.is_ok_and(|problem| problem != self.experiments_problem) {
                (self.snapshots, self.last) = (Snapshot::watch(&self.api, last.rollout.object.name()).await?, None);
            }
        }
        self.snapshots.try_next().await
    }
}

/// What the watches were chosen by when they began.
fn reach(Snapshot { rollout, .. }: &Snapshot) -> (Option<String>, bool) {
    (children(&rollout.object, Kind::Pod).labels, has_experiment_step(&rollout.spec))
}

/// Those of the Rollout and its own descendants.
fn versions(snapshot: &Snapshot) -> impl Iterator<Item = &Option<String>> {
    let Snapshot { rollout, replica_sets, pods, runs, experiments } = snapshot;
    let pods = pods.iter().filter(|pod| replica_sets.iter().any(|set| pod.is_owned_by(set)));
    let trials =
        experiments.iter().flat_map(|it| it.replica_sets.iter().chain(&it.pods).chain(&it.runs).chain([&it.object]));
    let all = [&rollout.object].into_iter().chain(replica_sets).chain(pods).chain(runs).chain(trials);
    all.map(|object| &object.metadata.resource_version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_pods_are_news() {
        let with_pods = |pods: &[(&str, &str)]| {
            let pod = |(owner, version): &(&str, &str)| {
                let owner = json!({"apiVersion": "", "kind": "", "name": "", "uid": owner, "controller": true});
                json!({"metadata": {"resourceVersion": version, "ownerReferences": [owner]}}).into()
            };
            let snapshot = Snapshot {
                rollout: crate::view::rollout::RolloutView::new(json!({"metadata": {}}).into()),
                replica_sets: vec![json!({"metadata": {"uid": "ours"}}).into()],
                pods: pods.iter().map(pod).collect(),
                runs: Vec::new(),
                experiments: Vec::new(),
            };
            versions(&snapshot).cloned().collect::<Vec<_>>()
        };
        let before = with_pods(&[("ours", "1")]);
        assert_eq!(before, with_pods(&[("ours", "1"), ("theirs", "2")]));
        assert!(before != with_pods(&[("ours", "2")]) && before != with_pods(&[]));
    }
}
