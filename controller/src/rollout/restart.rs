//! `restartAt`: evicts the pods from before that time, a few at once.

use serde_json::json;
use serin_crds::Time;
use serin_scaling::drain::REPLACE;

use super::adoption;
use super::draft::Draft;
use super::view::View;
use crate::runtime::clock::seconds_after;
use crate::runtime::object::Kind;
use crate::runtime::pods::Pod;
use crate::runtime::write::{Change, Purpose, Write};

/// Then status is written, and an abort gets its turn.
const MOST_AT_ONCE: usize = 25;
/// A disruption budget may protect just some of the pods, or all.
const MOST_REFUSALS: usize = 4;
/// Pods are not watched, and their ReplicaSet may show nothing of a change.
const RECHECK_SECONDS: i64 = 30;

pub fn advance(view: &View, draft: &mut Draft) {
    let Some(due) = view.spec.restart_at.filter(|_| view.identity.is_ok()) else { return };
    if view.now < due.0 {
        return draft.wake_at(due.0);
    }
    evict_old_pods(view, draft, due);
    // A restart that waits for unavailable pods is woken by their ReplicaSet, so it need not poll.
    let awaits_pods = view.replica_sets().any(|set| set.available < set.size);
    if !awaits_pods || draft.has_write(Purpose::Evict) || draft.obstacle.is_some() {
        draft.wake_at(seconds_after(view.now, RECHECK_SECONDS));
    }
}

fn evict_old_pods(view: &View, draft: &mut Draft, due: Time) {
    if let Some(refusal) = view.find_pod_list_refusal() {
        return draft.obstruct(refusal.to_string());
    }
    let refusals: Vec<_> = view.observed.refusals.iter().filter(|it| it.purpose == Purpose::Evict).collect();
    refusals.first().into_iter().for_each(|refusal| draft.obstruct(refusal.to_string()));
    if refusals.len() >= MOST_REFUSALS {
        return;
    }
    // Resizing spends the same allowance, and each write to a ReplicaSet brings another pass.
    if draft.has_write(Purpose::Scale) || view.replica_sets().any(|set| set.pods > set.size) {
        return;
    }
    let Some(listed) = &view.observed.pods else {
        draft.needs_pods = true;
        return;
    };
    let pods = || listed.iter().filter(|pod| view.replica_sets().any(|set| *set.meta.uid == *pod.owner));
    let drains = |pod: &Pod| pod.drains && view.observed.family.autoscaling.drains;
    let is_leaving = |pod: &Pod| drains(pod) && pod.is_leaving;
    let is_available = |pod: &Pod| match (pod.ready_since, view.spec.min_ready_seconds) {
        (Some(since), seconds) => seconds == 0 || seconds_after(since, seconds.into()) <= view.now,
        (None, _) => false,
    };
    let available = pods().filter(|pod| is_available(pod) && !is_leaving(pod)).count() as i64;
    let mut old: Vec<_> = pods().filter(|pod| pod.created < due.0).collect();
    // Counts that have yet to show the last eviction would make it Healthy too soon.
    let counts_agree = view.replica_sets().map(|set| i64::from(set.available)).sum::<i64>() <= available;
    if old.is_empty() && counts_agree && adoption::claims(view).next().is_none() {
        draft.status.restarted_at = Some(due);
    }

    let wanted = view.replica_sets().map(|set| i64::from(set.size)).sum::<i64>().max(view.replicas.into());
    let mut spare = available - (wanted - i64::from(view.spec.restart_allowance()));
    let worker = |pod: &Pod| pod.key.neighbour(Kind::Worker, pod.key.name());
    old.retain(|pod| {
        [&pod.key, &worker(pod)].iter().all(|key| view.refusal(key, Purpose::Evict).is_none()) && !is_leaving(pod)
    });
    old.sort_by_key(|pod| (pod.ready_since.is_some(), pod.created));
    // A pod that is not ready serves nobody, and may be why the restart was asked for.
    old.retain(|pod| {
        spare -= i64::from(pod.ready_since.is_some());
        pod.ready_since.is_none() || spare >= 0
    });
    for pod in old.into_iter().take(MOST_AT_ONCE) {
        let uid = pod.uid.clone();
        if !drains(pod) {
            // It takes nothing from the allowance only for as long as it is not ready.
            let version = pod.ready_since.is_none().then_some(pod.version);
            draft.write(Write::new(pod.key.clone(), Purpose::Evict, Change::Evict { uid, version }));
            continue;
        }
        // The budget is asked now. Once the worker has stopped, a refusal would leave it so for ever.
        draft.write(Write::new(pod.key.clone(), Purpose::Evict, Change::TryEviction { uid }));
        let patch = json!({"metadata": {"annotations": {REPLACE: "true"}}});
        draft.write(Write::new(worker(pod), Purpose::Evict, Change::Merge { version: pod.version, patch }));
    }
}
