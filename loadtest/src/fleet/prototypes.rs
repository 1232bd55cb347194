//! Builds the fleet: the controller takes one prototype of each kind through its history, and etcd gets copies.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use serde_json::Value;
use serin_lab::{Lab, Store};

use super::manifests::{Gate, HISTORY_LIMIT, Member, Strategy};
use super::stamp::Stamp;
use super::tracker::Tracker;
use crate::cluster::{Cluster, rollout_path};
use crate::controller::Controller;
use crate::plan::{Plan, Scenario};

const STORM_REPLICAS: u32 = 4;
const FIRST_PROTOTYPE: usize = 99_990;
const PROTOTYPE_PATIENCE: Duration = Duration::from_secs(120);
const STORED_KINDS: [&str; 6] = [
    "namespaces",
    "pods",
    "replicasets",
    "argoproj.io/rollouts",
    "argoproj.io/analysisruns",
    "argoproj.io/analysistemplates",
];
const COLLECTIONS: [&str; 5] = [
    "/apis/argoproj.io/v1alpha1/rollouts",
    "/apis/argoproj.io/v1alpha1/analysisruns",
    "/apis/argoproj.io/v1alpha1/analysistemplates",
    "/apis/apps/v1/replicasets",
    "/api/v1/pods",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Takes part in storms.
    Active,
    /// In the middle of an update, past an analysis step.
    Paused,
    /// In the middle of an update, under background analysis.
    Monitored,
    Resting,
    /// Has no pods.
    Dormant,
}

impl Kind {
    fn of(plan: &Plan, member: usize) -> Self {
        match member {
            _ if plan.scenario == Scenario::LongAnalysis => Self::Monitored,
            _ if member < plan.active() => Self::Active,
            _ if member < plan.active() + plan.paused() => Self::Paused,
            _ if member < plan.with_pods => Self::Resting,
            _ => Self::Dormant,
        }
    }

    fn all_in(plan: &Plan) -> BTreeSet<Self> {
        (0..plan.rollouts).map(|member| Self::of(plan, member)).collect()
    }

    fn prototype(self) -> Member {
        Member::new(FIRST_PROTOTYPE + self as usize, FIRST_PROTOTYPE + self as usize)
    }

    fn has_full_history(self, plan: &Plan) -> bool {
        // In a soak, history that is still filling up would look like a leak.
        matches!(
            (plan.scenario, self),
            (Scenario::OneNamespace, Self::Active | Self::Resting) | (Scenario::Soak, Self::Active)
        )
    }

    fn revisions(self, plan: &Plan) -> usize {
        match self {
            _ if self.has_full_history(plan) => HISTORY_LIMIT + 1,
            Self::Dormant | Self::Monitored => 2,
            _ => 3,
        }
    }

    /// The texts that differ between members of this kind.
    fn words(self, plan: &Plan, member: &Member) -> Result<Vec<String>> {
        let mut words = vec![member.name.clone(), member.namespace.clone()];
        for revision in 1..=self.revisions(plan) {
            words.extend(<[String; 2]>::from(member.past_version(revision)?));
        }
        Ok(words)
    }
}

/// Makes the prototypes through the API server.
pub async fn make(plan: &Plan, lab: &Lab, controller: &Controller) -> Result<()> {
    let cluster = Cluster(lab.client().await?);
    let tracker = Tracker::start(&cluster, "app");
    let workshop = Workshop { plan, prometheus: lab.prometheus_url(), cluster, tracker, controller };
    futures::future::try_join_all(Kind::all_in(plan).into_iter().map(|kind| workshop.make(kind))).await.map(drop)
}

struct Workshop<'a> {
    plan: &'a Plan,
    prometheus: &'a str,
    cluster: Cluster,
    tracker: Tracker,
    controller: &'a Controller,
}

impl Workshop<'_> {
    async fn make(&self, kind: Kind) -> Result<()> {
        let (member, last) = (kind.prototype(), kind.revisions(self.plan));
        let (replicas, lasting_strategy, lasting_gate) = match kind {
            Kind::Active if self.plan.scenario == Scenario::Soak => (STORM_REPLICAS, Strategy::Hurried, Gate::Brief),
            Kind::Active => (STORM_REPLICAS, Strategy::Gated, Gate::Real),
            Kind::Paused => (1, Strategy::Held, Gate::Real),
            Kind::Monitored => (1, Strategy::Monitored, Gate::Endless),
            Kind::Resting => (1, Strategy::Gated, Gate::Real),
            Kind::Dormant => (0, Strategy::Gated, Gate::Real),
        };
        let apply = async |revision, strategy: Strategy, gate: Gate| {
            self.cluster.apply(&member.namespace, &gate.template(self.prometheus)).await?;
            let tag = member.past_version(revision)?.0;
            let rollout = member.rollout(&tag, replicas, &strategy.canary(), kind == Kind::Active)?;
            self.cluster.apply(&member.namespace, &rollout).await
        };
        self.cluster.create_namespace(&member.namespace).await?;
        for revision in 1..=last {
            let stops_halfway = revision == last && matches!(kind, Kind::Paused | Kind::Monitored);
            let passes = !(kind.has_full_history(self.plan) && (2..=6).contains(&revision));
            let (strategy, gate) = match kind {
                Kind::Monitored => (lasting_strategy, lasting_gate),
                Kind::Paused if stops_halfway => (lasting_strategy, Gate::Foregone { passes }),
                Kind::Dormant => (Strategy::Plain, lasting_gate),
                _ => (Strategy::Hurried, Gate::Foregone { passes }),
            };
            let before = self.tracker.progress(&member.name).hash;
            apply(revision, strategy, gate).await?;
            let arrived = || {
                let now = self.tracker.progress(&member.name);
                let ended = now.ended.is_some() && now.aborted.is_none() == passes;
                now.hash != before && if stops_halfway { now.phase == "Paused" } else { ended }
            };
            if !self.controller.wait_until(PROTOTYPE_PATIENCE, arrived).await? {
                let status = &self.cluster.get::<Value>(&rollout_path(&member)).await?["status"];
                anyhow::bail!("revision {revision} of the {kind:?} prototype is stuck, with the status {status}");
            }
        }
        apply(last, lasting_strategy, lasting_gate).await
    }
}

/// Replaces the prototypes with the fleet, and returns how many objects that has.
pub fn multiply(plan: &Plan, lab: &mut Lab, bar: &ProgressBar) -> Result<usize> {
    let mut keys = HashSet::new();
    lab.edit_store(&COLLECTIONS, |store| {
        let stamps = Kind::all_in(plan).into_iter().map(|kind| Ok((kind, take_prototype(plan, kind, store)?)));
        let stamps = stamps.collect::<Result<BTreeMap<_, _>>>()?;
        store.delete("/registry/events/")?;
        let mut records = Vec::new();
        for number in 0..plan.rollouts {
            let kind = Kind::of(plan, number);
            let copy = stamps[&kind].copy(number, &kind.words(plan, &plan.member(number))?)?;
            // Members that share a namespace share its template too.
            records.extend(copy.into_iter().filter(|record| keys.insert(record.key.clone())));
            if records.len() >= 1000 {
                bar.set_message(format!("copying: {number} of {} Rollouts", plan.rollouts));
                store.write(records.drain(..))?;
            }
        }
        bar.set_message("the API server is reading the fleet");
        store.write(records)
    })?;
    Ok(keys.len())
}

fn take_prototype(plan: &Plan, kind: Kind, store: &Store) -> Result<Stamp> {
    let prototype = kind.prototype();
    let mut records = Vec::new();
    for stored_kind in STORED_KINDS {
        let prefix = format!("/registry/{stored_kind}/{}", prototype.namespace);
        records.extend(store.read(&prefix)?);
        store.delete(&prefix)?;
    }
    Stamp::new(records, &kind.words(plan, &prototype)?).context("cannot copy a prototype")
}
