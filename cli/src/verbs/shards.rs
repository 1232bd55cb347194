//! `shards`: who serves what, from the Leases.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Deserialize;
use serin_crds::AnalysisPhase;
use serin_crds::jobset::{JobSetSpec, JobSetStatus};
use serin_crds::names::LABEL_INSTANCE_ID;
use serin_sharding::{Group, host_of};

use crate::api::{Api, Kind, Object, Query, status_of};
use crate::output::{Table, Text, print};
use crate::seats::Seat;

const COLUMNS: [&str; 8] = ["INSTANCE", "LEASES", "SHARD", "HOLDER", "STATE", "ROLLOUTS", "RUNS", "JOBSETS"];
/// Those of the last columns.
const COUNTED: [Kind; 3] = [Kind::Rollout, Kind::AnalysisRun, Kind::JobSet];
const MOST_NAMED: usize = 50;

#[derive(Args)]
pub struct ShardsArgs {
    /// Look for Leases and objects in one namespace only
    #[arg(long)]
    namespaced: bool,
    /// Name every object that is not served, and not only the first 50
    #[arg(long)]
    all: bool,
}

impl ShardsArgs {
    pub async fn run(self, api: &Api) -> Result<()> {
        let query = |kind| Query { all_namespaces: !self.namespaced, ..Query::all(kind) };
        let survey = RefCell::new(Survey::new(Seat::list(api, !self.namespaced).await?));
        for kind in COUNTED {
            // Counted as they come, since a large fleet is hundreds of megabytes.
            let count = |object: &Object| {
                survey.borrow_mut().count(kind, object);
                false
            };
            match api.list(&query(kind), count).await {
                // Most clusters lack that CRD, and most users the right to it.
                Err(error) if kind == Kind::JobSet && matches!(status_of(&error), Some(403 | 404)) => {}
                listed => drop(listed?),
            }
        }
        let survey = survey.into_inner();
        print(&survey.render(if self.all { usize::MAX } else { MOST_NAMED }))?;
        if let Some(contested) = survey.contested {
            bail!("{contested}; stop one, and start it with the other's --leader-election-namespace");
        }
        ensure!(
            survey.unserved.is_empty(),
            "objects that no holder of a Lease serves: {}; start a controller for them, or correct their \
             {LABEL_INSTANCE_ID} label (a controller with --leader-elect=false is not seen)",
            survey.unserved.len()
        );
        Ok(())
    }
}

struct Survey {
    /// Each with the number of its objects.
    seats: Vec<(Seat, HashMap<Kind, usize>)>,
    unserved: Vec<Vec<Text>>,
    /// An object that two controllers lead, and where their Leases are.
    contested: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RunStatus {
    phase: AnalysisPhase,
}

fn needs_a_controller(kind: Kind, object: &Object) -> bool {
    match kind {
        Kind::AnalysisRun => !object.status().is_ok_and(|it: RunStatus| it.phase.is_final()),
        Kind::JobSet => {
            !object.status().is_ok_and(|it: JobSetStatus| it.outcome().is_some())
                && !object.spec().is_ok_and(|it: JobSetSpec| it.is_managed_elsewhere())
        }
        _ => true,
    }
}

fn cells(seat: &Seat, counts: &HashMap<Kind, usize>) -> Vec<Text> {
    let shard = match (seat.group.shards, &seat.group.namespace) {
        (Some(count), _) => format!("{} of {count}", seat.shard),
        (None, Some(namespace)) => format!("only {namespace}"),
        (None, None) => "all".into(),
    };
    let holder = match Group::of(&seat.holder) {
        _ if seat.holder.is_empty() => "-".into(),
        Some(_) => host_of(&seat.holder).into(),
        None => format!("{} (not Serin)", host_of(&seat.holder)),
    };
    let instance = seat.group.instance_id.clone().unwrap_or("-".into());
    let counts = COUNTED.map(|kind| counts.get(&kind).unwrap_or(&0).to_string());
    let state = seat.trouble.unwrap_or("live").into();
    [instance, seat.lease_namespace.clone(), shard, holder, state].into_iter().chain(counts).map(Text::from).collect()
}

impl Survey {
    fn new(seats: Vec<Seat>) -> Self {
        let seats = seats.into_iter().map(|seat| (seat, HashMap::new())).collect();
        Self { seats, unserved: Vec::new(), contested: None }
    }

    fn count(&mut self, kind: Kind, object: &Object) {
        let (namespace, mut live, mut reason) = (object.namespace(), Vec::<&Seat>::new(), None);
        let covering =
            self.seats.iter_mut().filter(|(seat, _)| seat.covers(object.label(LABEL_INSTANCE_ID), namespace));
        for (seat, counts) in covering {
            *counts.entry(kind).or_default() += 1;
            reason = seat.trouble.map(|trouble| match seat.group.shards {
                Some(_) => format!("shard {} is {trouble}", seat.shard),
                None => format!("the Lease is {trouble}"),
            });
            live.extend(seat.trouble.is_none().then_some(&*seat));
        }
        // Argo Rollouts may be confined to its namespace, but then so must we be, to leave that one alone.
        let is_rival = |one: &Seat, other: &Seat| {
            one.surely_covers(namespace) && other.surely_covers(namespace)
                || Group::of(&one.holder).is_some_and(|ours| ours.namespace.is_none())
        };
        if let [one, other, ..] = live[..]
            && kind == Kind::Rollout
            && (is_rival(one, other) || is_rival(other, one))
        {
            let (name, one, other) = (object.name(), &one.lease_namespace, &other.lease_namespace);
            self.contested.get_or_insert_with(|| {
                format!("Rollout {namespace}/{name} has two leaders, with Leases in {one} and {other}")
            });
        }
        if live.is_empty() && needs_a_controller(kind, object) {
            let (instance, reason) = (object.label(LABEL_INSTANCE_ID), reason.as_deref());
            let cells =
                [kind.name(), object.namespace(), object.name(), instance.unwrap_or("-"), reason.unwrap_or("no Lease")];
            self.unserved.push(cells.map(Text::from).into());
        }
    }

    fn render(&self, most_named: usize) -> String {
        let has_job_sets = self.seats.iter().any(|(_, counts)| counts.contains_key(&Kind::JobSet));
        let shown = COLUMNS.len() - usize::from(!has_job_sets);
        let mut text = Table::headed(
            &COLUMNS[..shown],
            self.seats.iter().map(|(seat, counts)| cells(seat, counts)[..shown].into()),
            false,
        );
        if !self.unserved.is_empty() {
            let named = self.unserved.iter().take(most_named).cloned();
            text.extend(["\n", &Table::headed(&["NOT SERVED", "NAMESPACE", "NAME", "INSTANCE", "WHY"], named, false)]);
        }
        if self.unserved.len() > most_named {
            text += &format!("and {} more, which --all names\n", self.unserved.len() - most_named);
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;
    use serin_sharding::LEADER_LEASE;

    use super::*;

    #[test]
    fn each_object_is_counted_where_it_belongs_or_named_with_the_reason() {
        let lease = |name: &str, holder: &str, renewed: &str| {
            let renewed = format!("2026-01-01T00:00:{renewed}.000000Z");
            let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": renewed});
            Object::from(json!({"metadata": {"name": name, "namespace": "ops"}, "spec": spec}))
        };
        let leases = [
            lease("argo-rollouts-controller-lock", "argo-1_uuid", "50"),
            lease("argo-rollouts-controller-lock-blue", "a_1_serin,id=blue,shards=1", "50"),
            lease("serin-shard-0-of-1-blue", "b_2_serin,id=blue,shards=1", "10"),
            lease("argo-rollouts-controller-lock-red", "c_3_serin,id=red,namespace=other", "50"),
            lease("argo-rollouts-controller-locksmith", "d", "50"),
        ];
        let mut survey = Survey::new(Seat::all_in(&leases, "2026-01-01T00:00:59Z".parse().unwrap()));
        for (kind, id, phase) in [
            (Kind::Rollout, None, "Healthy"),
            (Kind::Rollout, Some("blue"), "Healthy"),
            (Kind::AnalysisRun, Some("blue"), "Failed"),
            (Kind::AnalysisRun, Some("red"), "Running"),
            (Kind::Rollout, Some("typo"), "Healthy"),
        ] {
            let labels = id.map(|id| json!({LABEL_INSTANCE_ID: id}));
            let metadata = json!({"name": "web", "namespace": "shop", "labels": labels});
            survey.count(kind, &json!({"metadata": metadata, "status": {"phase": phase}}).into());
        }
        assert_eq!(
            survey.render(2),
            "INSTANCE  LEASES  SHARD       HOLDER              STATE    ROLLOUTS  RUNS\n\
             -         ops     all         argo-1 (not Serin)  live     1         0\n\
             blue      ops     0 of 1      b                   expired  1         1\n\
             red       ops     only other  c                   live     0         0\n\
             \n\
             NOT SERVED   NAMESPACE  NAME  INSTANCE  WHY\n\
             Rollout      shop       web   blue      shard 0 is expired\n\
             AnalysisRun  shop       web   red       no Lease\n\
             and 1 more, which --all names\n"
        );
    }

    #[test]
    fn two_leaders_of_one_rollout_are_found_unless_each_may_have_a_namespace_of_its_own() {
        let contested = |holders: [&str; 2]| {
            let leases = [("ops", holders[0]), ("shop", holders[1])].map(|(namespace, holder)| {
                let spec = json!({"holderIdentity": holder, "renewTime": "1970-01-01T00:00:00.000000Z"});
                Object::from(json!({"metadata": {"name": LEADER_LEASE, "namespace": namespace}, "spec": spec}))
            });
            let mut survey = Survey::new(Seat::all_in(&leases, Timestamp::UNIX_EPOCH));
            survey.count(Kind::Rollout, &json!({"metadata": {"name": "web", "namespace": "shop"}}).into());
            survey.contested
        };
        let (argo, serin, confined) = ("argo_1", "a_1_serin", "b_2_serin,namespace=shop");
        for holders in [[argo, serin], [serin, argo], [serin, serin], [serin, confined]] {
            assert_eq!(contested(holders).unwrap(), "Rollout shop/web has two leaders, with Leases in ops and shop");
        }
        assert_eq!([[argo, argo], [argo, confined], [serin, ""]].map(contested), [None, None, None]);
    }

    #[test]
    fn job_sets_get_a_column_and_need_a_holder_while_they_are_ours_to_run() {
        let lease = json!({"metadata": {"name": LEADER_LEASE, "namespace": "ops"}});
        let mut survey = Survey::new(Seat::all_in(&[lease.into()], Timestamp::UNIX_EPOCH));
        let end = json!({"type": "Completed", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"});
        for (name, spec, status) in [
            ("running", json!({}), json!({})),
            ("ended", json!({}), json!({"terminalState": "Completed", "conditions": [end]})),
            ("queued", json!({"managedBy": "kueue.x-k8s.io/multikueue"}), json!({})),
        ] {
            let set = json!({"metadata": {"name": name, "namespace": "shop"}, "spec": spec, "status": status});
            survey.count(Kind::JobSet, &set.into());
        }
        assert_eq!(
            survey.render(9),
            "INSTANCE  LEASES  SHARD  HOLDER  STATE   ROLLOUTS  RUNS  JOBSETS\n\
             -         ops     all    -       vacant  0         0     3\n\
             \n\
             NOT SERVED  NAMESPACE  NAME     INSTANCE  WHY\n\
             JobSet      shop       running  -         the Lease is vacant\n"
        );
    }
}
