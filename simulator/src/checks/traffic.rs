//! Promise 1 with a router, against proxies that learn of weights and of selectors late, and not together.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde_json::Value;
use serin_controller::{Kind, ObjectRef};

use super::knowledge::LONGEST_PASS;
use super::{Verdict, Write, require};
use crate::app::rollout_key;
use crate::model::Change;
use crate::objects::{Objects, available, counted, hash, int, name, owner, size, steps, uid, version};
use crate::routing::{canary_side, list_named_routes, list_splits, selections, split};

/// Just short of the default drain period.
pub const PROXY_LAG: Duration = Duration::from_secs(9);

#[derive(Clone, PartialEq)]
struct Config {
    /// One for each route that is in the spec, or has not been withdrawn from.
    weights: Vec<i64>,
    hashes: [Option<String>; 2],
}

#[derive(Clone, Default)]
pub struct Ledger {
    /// Each that a proxy may still be using, with when it was replaced.
    former: VecDeque<(Duration, Config)>,
    current: Option<Config>,
    /// The version and time of each route's or Service's last change by a user or a former leader.
    meddled: BTreeMap<ObjectRef, (u64, Duration)>,
}

impl Ledger {
    /// Returns the most traffic that each version could have been getting before the change.
    pub fn record(
        &mut self,
        change: &Change,
        is_meddling: bool,
        objects: &Objects,
        leftovers: &[&ObjectRef],
        now: Duration,
    ) -> BTreeMap<String, i64> {
        while self.former.pop_front_if(|(replaced, _)| *replaced + PROXY_LAG < now).is_some() {}
        let before = self.loads();
        let named = objects.rollout().map(list_named_routes).unwrap_or_default();
        let splits = list_splits(objects).into_iter();
        let in_use = splits.filter(|split| named.contains(&split.route) || leftovers.contains(&&split.route));
        let config = Config {
            weights: in_use.map(|split| split.weight).collect(),
            hashes: selections(objects).map(|selection| selection.map(Into::into)),
        };
        if let Some(former) = self.current.replace(config.clone()).filter(|former| *former != config) {
            self.former.push_back((now, former));
            if is_meddling {
                self.meddled.insert(change.key.clone(), (change.version, now));
            }
        }
        before
    }

    fn loads(&self) -> BTreeMap<String, i64> {
        let configs = self.former.iter().map(|(_, config)| config).chain(&self.current);
        let mut loads = BTreeMap::new();
        for weight in configs.clone().flat_map(|config| config.weights.iter().copied()) {
            for hash in configs.clone().flat_map(|config| config.hashes.iter().flatten()) {
                let may_select =
                    |side: usize| i64::from(configs.clone().any(|it| it.hashes[side].as_ref() == Some(hash)));
                let load: &mut i64 = loads.entry(hash.clone()).or_default();
                *load = (*load).max(may_select(0) * (100 - weight) + may_select(1) * weight);
            }
        }
        loads
    }

    /// It cannot be blamed for a change that it has not been told of, nor for where proxies stand just after one.
    fn is_excused(&self, write: &Write) -> bool {
        self.meddled.iter().any(|(key, (changed, at))| {
            let knows = |state: &Option<std::sync::Arc<Value>>| match state {
                Some(object) => version(object) >= *changed,
                None => write.objects.get(key).is_none(),
            };
            let is_known = write.sender.belief.get(key).is_some_and(|states| states.iter().all(knows));
            !is_known || (*at + PROXY_LAG + LONGEST_PASS > write.now && write.change.key.kind != Kind::ReplicaSet)
        })
    }

    pub(super) fn check(&self, write: &Write, loads_before: &BTreeMap<String, i64>) -> Verdict {
        let rollouts: Vec<_> = write.views(&rollout_key()).collect();
        let Some(replicas) = rollouts.iter().map(|it| size(it)).min().filter(|_| !self.is_excused(write)) else {
            return Ok(());
        };
        let is_by_hand = |hash: &str| {
            rollouts.iter().any(|it| it["status"]["currentPodHash"] == hash && scaled_by_hand(it).is_some())
        };
        let needed = |hash: &str, load: i64| {
            if is_by_hand(hash) { load.min(replicas).min(1) } else { (replicas * load + 99) / 100 }
        };
        let loads = self.loads();
        if write.change.key.kind == Kind::ReplicaSet {
            let (Some(before), after) = (write.change.before.as_deref(), write.change.after.as_deref()) else {
                return Ok(());
            };
            let (new, load) = (after.map_or(0, size), loads.get(hash(before)).copied().unwrap_or(0));
            let fewest_ready = write.views(&write.change.key).chain([before]).map(available).min().unwrap_or(0);
            let is_owned = rollouts.iter().any(|rollout| uid(rollout) == owner(before));
            // Fewer replicas say that there is less traffic.
            let sized_for = before["metadata"]["annotations"]["rollout.argoproj.io/desired-replicas"].as_str();
            let sized_for = sized_for.and_then(|text| text.parse::<i64>().ok()).unwrap_or(0);
            let is_harmless = new >= size(before).min(fewest_ready) || new * sized_for >= size(before) * replicas;
            return require(!is_owned || is_harmless || new >= needed(hash(before), load), || {
                format!("promise 1: {} is down to {new} pods while it may still get {load} percent", name(before))
            });
        }

        let pods = |wanted: &str| {
            let sets = write.replica_set_keys().flat_map(|key| write.views(key)).filter(|set| hash(set) == wanted);
            let counts = sets.flat_map(|set| rollouts.iter().map(move |rollout| counted(set, rollout).min(size(set))));
            let may_be_gone =
                write.replica_set_keys().any(|key| key.name().ends_with(wanted) && write.may_be_absent(key));
            (if may_be_gone { 0 } else { counts.clone().min().unwrap_or(0) }, counts.max().unwrap_or(0))
        };
        // Too few pods are better than none.
        let is_rescue = loads_before.iter().any(|(hash, load)| *load > 0 && pods(hash).0 == 0);
        for (hash, load) in loads.iter().filter(|(hash, load)| **load > loads_before.get(*hash).copied().unwrap_or(0)) {
            let is_adoption = self
                .former
                .iter()
                .map(|(_, config)| config)
                .chain(&self.current)
                .any(|config| config.weights.is_empty() || config.hashes.contains(&None));
            require(pods(hash).1 >= needed(hash, *load) || is_rescue || is_adoption, || {
                format!(
                    "promise 1: {} pods of {hash} may now get {load} percent of the traffic for {replicas}",
                    pods(hash).1
                )
            })?;
        }
        Ok(())
    }
}

/// The pods that a `setCanaryScale` asks for, if one may be in force.
pub fn scaled_by_hand(rollout: &Value) -> Option<i64> {
    let reached = steps(rollout).iter().take(int(&rollout["status"]["currentStepIndex"]) as usize + 1);
    reached.filter_map(|step| step["setCanaryScale"]["replicas"].as_i64()).next_back()
}

/// With faults gone and a valid spec: every request finds enough pods, and the weight is that of the step.
pub fn at_rest(rollout: &Value, objects: &Objects) -> Verdict {
    let (status, replicas) = (&rollout["status"], size(rollout));
    let sets = objects.children(Kind::ReplicaSet, rollout);
    let (Some((weight, has_header_route)), true) =
        (split(objects), sets.clone().all(|set| available(set) == size(set)))
    else {
        return Ok(());
    };
    let weights = [100 - weight, weight];
    for (selected, weight) in selections(objects).into_iter().zip(weights).filter(|(_, weight)| weight * replicas > 0) {
        let pods = sets.clone().filter(|set| Some(hash(set)) == selected).map(size).sum::<i64>();
        let is_by_hand = status["currentPodHash"].as_str() == selected && scaled_by_hand(rollout).is_some();
        require(pods * 100 >= replicas * weight || (is_by_hand && pods > 0), || {
            format!("promise 1: {pods} pods are left with {weight} percent of the traffic for {replicas}")
        })?;
    }
    let (weight, total) = (weights[canary_side(rollout)], sets.clone().map(size).sum::<i64>());
    if objects.named_set(rollout, "stableRS").is_none() {
        return Ok(());
    }
    if status["stableRS"] == status["currentPodHash"] || status["abort"] == true {
        return require((weight, has_header_route, total) == (0, false, replicas), || {
            format!("promise 6: with no update there are {total} pods, weight {weight}, or a header route")
        });
    }
    let completed = steps(rollout).iter().take(int(&status["currentStepIndex"]) as usize);
    let asked = completed.filter_map(|step| step["setWeight"].as_i64()).next_back().unwrap_or(0);
    let is_at_pause_step = status["message"] == "CanaryPauseStep" && status["promoteFull"] != true;
    require(!is_at_pause_step || weight == asked || scaled_by_hand(rollout) == Some(0), || {
        format!("promise 6: it rests at weight {weight}, where the steps ask for {asked}")
    })
}
