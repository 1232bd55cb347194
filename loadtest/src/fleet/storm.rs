//! Updates many Rollouts at once, and checks what became of each.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{NotUsed, Object, ObjectList};
use serde::Deserialize;
use serin_lab::AuditEntry;

use super::tracker::{Progress, Tracker};
use super::{Fleet, Member};
use crate::cluster::{Cluster, GROUP};
use crate::meter::seconds_between;
use crate::plan::Plan;
use crate::requests::{Requests, is_write};

const CONCURRENT_CHANGES: usize = 32;
/// Keeps a label selector within any limit on a URL.
const HASHES_PER_LIST: usize = 500;

/// One Rollout's change of image.
pub struct Update {
    pub member: Member,
    pub is_bad: bool,
    pub sent: Timestamp,
    old_hash: String,
}

impl Update {
    /// `None` until the controller has noticed the change.
    pub fn progress(&self, tracker: &Tracker) -> Option<Progress> {
        Some(tracker.progress(&self.member.name)).filter(|progress| progress.hash != self.old_hash)
    }

    pub fn ended(&self, tracker: &Tracker) -> Option<Timestamp> {
        self.progress(tracker)?.ended
    }
}

/// Gives `members` the version of this `round`. One in ten is bad, but never one that is updated alone.
pub async fn launch(
    plan: &Plan,
    Fleet { cluster, tracker, .. }: &Fleet,
    members: Range<usize>,
    round: usize,
) -> Result<Vec<Update>> {
    let is_alone = members.len() == 1;
    let change = async |number: usize| {
        let (member, is_bad) = (plan.member(number), !is_alone && (number + round) % 10 == 1);
        let (old_hash, sent) = (tracker.progress(&member.name).hash, Timestamp::now());
        cluster.set_image(&member, &format!("r{round}{}", if is_bad { "-errors50" } else { "" })).await?;
        Ok(Update { member, is_bad, sent, old_hash })
    };
    stream::iter(members).map(change).buffer_unordered(CONCURRENT_CHANGES).try_collect().await
}

#[derive(Clone, Default, Deserialize)]
struct RunStatus {
    #[serde(default)]
    phase: String,
}

/// The phases of the runs that a label selector picks, sorted, by member.
pub async fn run_phases(cluster: &Cluster, selector: &str) -> Result<HashMap<Option<usize>, Vec<String>>> {
    let runs: ObjectList<Object<NotUsed, RunStatus>> =
        cluster.get(&format!("{GROUP}/analysisruns?labelSelector={selector}")).await?;
    let mut phases = HashMap::<_, Vec<_>>::new();
    for run in runs {
        let member = Member::number_in(&run.name_any());
        phases.entry(member).or_default().push(run.status.map(|status| status.phase).unwrap_or_default());
    }
    phases.values_mut().for_each(|phases| phases.sort());
    Ok(phases)
}

/// When each member's ReplicaSets were created.
pub fn replica_sets_created(requests: &Requests) -> HashMap<Option<usize>, Vec<Timestamp>> {
    let mut times = HashMap::<_, Vec<_>>::new();
    for entry in requests.0.iter().filter(|entry| entry.resource == "replicasets" && entry.code == 201) {
        times.entry(Member::number_in(&entry.name)).or_default().push(entry.time);
    }
    times
}

/// What went wrong with the updates. `requests` are those since they were launched.
pub async fn faults(
    Fleet { cluster, tracker, .. }: &Fleet,
    updates: &[Update],
    requests: &Requests,
) -> Result<Vec<String>> {
    let created = replica_sets_created(requests);
    let mut faults = Vec::new();
    for updates in updates.chunks(HASHES_PER_LIST) {
        let hashes: Vec<_> = updates.iter().filter_map(|update| Some(update.progress(tracker)?.hash)).collect();
        let runs = run_phases(cluster, &format!("rollouts-pod-template-hash+in+({})", hashes.join(","))).await?;
        for update in updates {
            let number = Member::number_in(&update.member.name);
            let runs = runs.get(&number).map_or(&[][..], Vec::as_slice);
            let fault = judge(update.is_bad, update.progress(tracker), created.get(&number).map_or(0, Vec::len), runs);
            faults.extend(fault.map(|fault| format!("{} {fault}", update.member.name)));
        }
    }
    Ok(faults)
}

fn judge(is_bad: bool, progress: Option<Progress>, replica_sets: usize, runs: &[String]) -> Option<String> {
    let wanted_runs: &[&str] = if is_bad { &["Failed"] } else { &["Successful", "Successful"] };
    Some(match progress {
        None => "never began its update".into(),
        Some(Progress { ended: None, phase, .. }) => format!("did not end its update, and is {phase:?}"),
        Some(Progress { aborted: None, .. }) if is_bad => "promoted a bad version".into(),
        Some(Progress { aborted: Some(_), .. }) if !is_bad => format!("aborted a good version, with the runs {runs:?}"),
        _ if replica_sets != 1 => format!("got {replica_sets} ReplicaSets for one update"),
        _ if runs != wanted_runs => format!("has the runs {runs:?}, not {wanted_runs:?}"),
        _ => return None,
    })
}

/// The first write of this kind to each of the members that nobody updated.
pub fn disturbances(plan: &Plan, requests: &Requests, matters: impl Fn(&AuditEntry) -> bool) -> Vec<String> {
    let mut faults = BTreeMap::new();
    for entry in requests.0.iter().filter(|entry| is_write(entry) && entry.code < 300 && matters(entry)) {
        if let Some(number) = Member::number_in(&entry.name).filter(|n| (plan.active()..plan.rollouts).contains(n)) {
            let AuditEntry { verb, resource, name, .. } = entry;
            faults.entry(number).or_insert_with(|| format!("nobody updated {name}, yet it got: {verb} {resource}"));
        }
    }
    faults.into_values().collect()
}

/// The median time from an update's change of image until `moment`, among those that have one.
pub fn median_seconds(updates: &[Update], moment: impl Fn(&Update) -> Option<Timestamp>) -> Option<f64> {
    let mut seconds: Vec<_> =
        updates.iter().filter_map(|update| Some(seconds_between(update.sent, moment(update)?))).collect();
    seconds.sort_by(f64::total_cmp);
    Some(f64::midpoint(*seconds.get(seconds.len() / 2)?, seconds[(seconds.len() - 1) / 2]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scenario;

    #[test]
    fn every_wrong_ending_is_a_fault() {
        let now = Some(Timestamp::UNIX_EPOCH);
        let promoted = Progress { ended: now, ..Progress::default() };
        let aborted = Progress { aborted: now, ..promoted.clone() };
        let cases = [
            (false, &promoted, 1, "Successful Successful", None),
            (true, &aborted, 1, "Failed", None),
            (true, &promoted, 1, "Successful Successful", Some("promoted a bad")),
            (false, &aborted, 1, "Error", Some("aborted a good")),
            (true, &aborted, 1, "Error", Some("has the runs")),
            (false, &promoted, 1, "Successful Successful Successful", Some("has the runs")),
            (false, &promoted, 2, "Successful Successful", Some("got 2 ReplicaSets")),
            (false, &Progress::default(), 1, "Running", Some("did not end")),
        ];
        for (is_bad, progress, replica_sets, runs, wanted) in cases {
            let runs: Vec<_> = runs.split(' ').map(String::from).collect();
            let fault = judge(is_bad, Some(progress.clone()), replica_sets, &runs);
            assert_eq!(fault.as_ref().map(|fault| &fault[..wanted.map_or(0, str::len)]), wanted, "{fault:?}");
        }
    }

    #[test]
    fn only_a_write_to_a_bystander_is_a_disturbance() {
        let entry = |verb: &str, name: &str| AuditEntry {
            verb: verb.into(),
            resource: "replicasets".into(),
            subresource: String::new(),
            namespace: String::new(),
            name: name.into(),
            code: 200,
            time: Timestamp::UNIX_EPOCH,
        };
        let entries =
            vec![entry("patch", "shop-00199-a"), entry("get", "shop-00200-a"), entry("patch", "shop-00201-a")];
        let faults = disturbances(&Plan::new(Scenario::Storm), &Requests(entries), |_| true);
        assert_eq!(faults, ["nobody updated shop-00201-a, yet it got: patch replicasets"]);
    }
}
