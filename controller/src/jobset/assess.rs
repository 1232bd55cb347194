//! What taking over each JobSet would mean, from one reading of the cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use super::plan::{Decision, Observed, plan, problem};
use crate::index::JobSetFamily;
use crate::runtime::executor::Executor;
use crate::runtime::object::Kind;
use crate::runtime::ownership::ShardSet;
use crate::runtime::write::Purpose;
use crate::shadow::{Assessment, Right};

const MOST_ACTIONS: usize = 3;

/// Sorted by namespace and name.
pub fn assess(executor: &Executor) -> Vec<Assessment> {
    let mut sets = executor.index.job_sets(ShardSet::WHOLE);
    sets.retain(|set| !set.spec.is_managed_elsewhere());
    sets.sort_by(|a, b| a.meta.key.cmp(&b.meta.key));
    sets.iter().filter_map(|set| assess_one(executor, &executor.index.job_set_family(&set.meta.key)?)).collect()
}

fn assess_one(executor: &Executor, family: &JobSetFamily) -> Option<Assessment> {
    let observed = Observed { family, refusals: &[], is_checked: true, unchanged_for: Duration::MAX };
    let Decision::Act(plan) = plan(&observed, executor.clock.now()) else { return None };
    let (reports, writes): (Vec<_>, Vec<_>) = plan.writes.iter().partition(|write| write.purpose == Purpose::Report);
    let writes = writes.iter().map(|write| format!("{} {} {}", write.purpose, write.target.kind, write.target.name()));
    let restart = plan.restarts.first().map(|_| "count a restart".to_owned());
    let actions = restart.into_iter().chain(plan.end.map(|state| format!("make it {state}"))).chain(writes);
    let has_claims = family.set.spec.claims().next().is_some();
    let needs = [
        (Kind::JobSet, "", "get list watch delete"),
        (Kind::JobSet, "status", "patch"),
        (Kind::SetJob, "", "get list watch create patch delete"),
        (Kind::SetJob, "status", "patch"),
        (Kind::Service, "", "get list watch create"),
        (Kind::PersistentVolumeClaim, "", if has_claims { "get create" } else { "" }),
    ];
    let rights: BTreeSet<_> =
        needs.into_iter().flat_map(|(kind, subresource, verbs)| Right::each(kind, subresource, verbs)).collect();
    Some(Assessment {
        object: family.set.meta.key.clone(),
        problem: problem(family).filter(|_| family.set.status.outcome().is_none()),
        rights,
        actions: actions.take(MOST_ACTIONS).collect(),
        has_bookkeeping: !reports.is_empty(),
    })
}
