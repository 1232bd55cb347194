//! What taking over each Rollout would mean, from one reading of the cluster.

use std::collections::BTreeSet;

use serin_crds::FieldError;

use super::intent::Intent;
use super::rights::{self, Right};
use crate::index::Family;
use crate::runtime::executor::Executor;
use crate::runtime::object::ObjectRef;
use crate::runtime::ownership::ShardSet;

#[derive(Debug)]
pub struct Assessment {
    /// A Rollout, ScaledObject, ScaledJob or JobSet.
    pub object: ObjectRef,
    /// What Serin would refuse, or not do.
    pub problem: Option<FieldError>,
    pub rights: BTreeSet<Right>,
    /// What it would do at once to pods, traffic or the course of an update, also through runs and Experiments.
    pub actions: Vec<String>,
    /// It would write counts, annotations or history.
    pub has_bookkeeping: bool,
}

/// Sorted by namespace and name.
pub fn assess(executor: &Executor) -> Vec<Assessment> {
    let mut keys: Vec<_> =
        executor.index.census(ShardSet::WHOLE).rollouts.iter().map(|(it, _)| it.meta.key.clone()).collect();
    keys.sort();
    keys.iter().filter_map(|key| Some(assess_one(executor, &executor.index.family(key)?))).collect()
}

fn assess_one(executor: &Executor, family: &Family) -> Assessment {
    let rollout = family.rollout.meta.key.clone();
    let Intent { mut actions, mut has_bookkeeping, invalidity, .. } = Intent::of(executor, &rollout);
    for child in family.runs.iter().map(|run| &run.meta.key).chain(family.experiments.iter().map(|it| &it.meta.key)) {
        let intent = Intent::of(executor, child);
        actions.extend(intent.actions.iter().map(|action| format!("for {} {}, {action}", child.kind, child.name())));
        has_bookkeeping |= intent.has_bookkeeping;
    }
    let rights = rights::needed(family, |kind| executor.api.api_version(kind));
    Assessment { object: rollout, problem: invalidity, rights, actions, has_bookkeeping }
}
