//! Promises 1 and 2 for blue-green: the active Service reaches only a full version that has passed its gates.

use serde_json::Value;
use serin_controller::Kind;

use super::progress::may_be_in_window;
use super::{Verdict, Write, require, runs};
use crate::app::{SERVICES, key, rollout_key};
use crate::model::Change;
use crate::objects::{HASH_LABEL, Objects, available, hash, items, name, owner, size, tag, text, uid};

/// Of the attempt under way.
#[derive(Clone, Default)]
pub struct Ledger {
    /// The server's version when it began.
    began: u64,
    was_resumed: bool,
    /// A user has promoted past an inconclusive analysis before the switch, and after it.
    was_accepted: [bool; 2],
    /// It goes back to a version that still had a scale-down deadline.
    is_warm: bool,
}

fn selected(service: &Value) -> &str {
    text(&service["spec"]["selector"][HASH_LABEL])
}

fn strategy(rollout: &Value) -> &Value {
    &rollout["spec"]["strategy"]["blueGreen"]
}

impl Ledger {
    pub fn record_order(&mut self, change: &Change) {
        let (Some(before), Some(after)) = (change.before.as_deref(), change.after.as_deref()) else { return };
        let ends_pause = |reason: &str| {
            let is_paused = |rollout: &Value| {
                items(&rollout["status"]["pauseConditions"]).iter().any(|pause| pause["reason"] == reason)
            };
            is_paused(before) && !is_paused(after)
        };
        self.was_resumed |= ends_pause("BlueGreenPause");
        for (was_accepted, slot) in self.was_accepted.iter_mut().zip(["pre", "post"]) {
            let run = &before["status"]["blueGreen"][format!("{slot}PromotionAnalysisRunStatus")];
            *was_accepted |= run["status"] == "Inconclusive" && ends_pause("InconclusiveAnalysisRun");
        }
    }

    pub(super) fn check(&mut self, write: &Write, runs: &runs::Ledger) -> Verdict {
        let (Some(before), Some(after)) = (write.change.before.as_deref(), write.change.after.as_deref()) else {
            return Ok(());
        };
        match write.change.key.kind {
            Kind::Rollout => self.reported(write, runs, [&before["status"], &after["status"]], after),
            _ if write.sender.is_late => Ok(()),
            Kind::ReplicaSet => resized(write, before, after),
            Kind::Service if name(after) == SERVICES[0] && selected(before) != selected(after) => {
                self.switched(write, runs, before, after)
            }
            _ => Ok(()),
        }
    }

    fn is_exempt(&self, write: &Write, rollout: &Value) -> bool {
        rollout["status"]["promoteFull"] == true || self.is_warm || may_be_in_window(write, rollout, &rollout["status"])
    }

    fn reported(&mut self, write: &Write, runs: &runs::Ledger, [old, new]: [&Value; 2], rollout: &Value) -> Verdict {
        let is_reset = old["currentPodHash"] != new["currentPodHash"];
        if is_reset || (old["abortedAt"].is_null() && new["abortedAt"].is_string()) {
            let mut sets = write.replica_set_keys().flat_map(|key| write.views(key));
            let has_deadline = |set: &Value| set["metadata"]["annotations"]["scale-down-deadline"].is_string();
            let is_warm = is_reset && sets.any(|set| new["currentPodHash"] == hash(set) && has_deadline(set));
            *self = Self { began: write.change.version, is_warm, ..Self::default() };
        }
        if old["stableRS"] == new["stableRS"] || old["stableRS"].is_null() {
            return Ok(());
        }
        let is_active =
            write.views(&key(Kind::Service, SERVICES[0])).any(|service| new["stableRS"] == selected(service));
        require(is_active, || "promise 1: it promoted a version that is not the active one".into())?;
        let is_judged = strategy(rollout)["postPromotionAnalysis"].is_null()
            || old["promoteFull"] == true
            || self.is_exempt(write, write.change.before.as_deref().unwrap_or(rollout))
            || self.was_accepted[1]
            || runs.has_passed(rollout, "PostPromotion", self.began);
        require(is_judged, || "promise 2: it promoted with no verdict after the switch".into())
    }

    fn switched(&self, write: &Write, runs: &runs::Ledger, before: &Value, after: &Value) -> Verdict {
        let (wanted, rollout_key) = (selected(after), rollout_key());
        let rollouts = write.views(&rollout_key);
        let pods = |hash_wanted: &str| {
            let sets = write.replica_set_keys().flat_map(|key| write.views(key)).filter(|set| hash(set) == hash_wanted);
            sets.map(|set| available(set).min(size(set))).collect::<Vec<_>>()
        };
        let most = pods(wanted).into_iter().max().unwrap_or(0);
        let is_full = rollouts.clone().any(|rollout| most >= size(rollout));
        if rollouts.clone().any(|rollout| rollout["status"]["stableRS"] == wanted) {
            let may_be_gone =
                write.replica_set_keys().all(|key| !key.name().ends_with(selected(before)) || write.may_be_absent(key));
            let is_no_worse = most > 0 && (may_be_gone || pods(selected(before)).into_iter().any(|had| had <= most));
            return require(is_full || is_no_worse, || {
                format!("promise 1: the active Service went back to {most} pods")
            });
        }
        require(is_full, || format!("promise 1: the active Service switched to {most} pods"))?;
        let has_passed = |rollout: &Value| {
            let is_judged = strategy(rollout)["prePromotionAnalysis"].is_null()
                || self.was_accepted[0]
                || runs.has_passed(rollout, "PrePromotion", self.began);
            let is_released = strategy(rollout)["autoPromotionEnabled"] == true || self.was_resumed;
            let is_free = rollout["status"]["abort"] != true || rollout["status"]["promoteFull"] == true;
            is_free
                && rollout["spec"]["paused"] != true
                && (self.is_exempt(write, rollout) || (is_judged && is_released))
        };
        let has_had_no_version = selected(before).is_empty();
        require(has_had_no_version || rollouts.clone().any(has_passed), || {
            "promise 2: the active Service switched past a gate".into()
        })
    }
}

fn resized(write: &Write, before: &Value, after: &Value) -> Verdict {
    let (rollout_key, active) = (rollout_key(), key(Kind::Service, SERVICES[0]));
    let fewest = write.views(&rollout_key).filter(|it| uid(it) == owner(after)).map(size).min().unwrap_or(0);
    let is_active =
        !write.may_be_absent(&active) && write.views(&active).all(|service| selected(service) == hash(after));
    require(!is_active || size(after) >= size(before).min(fewest), || {
        format!("promise 1: the active version is down to {} pods of {fewest}", size(after))
    })
}

/// With faults gone.
pub fn at_rest(rollout: &Value, objects: &Objects) -> Verdict {
    let (status, replicas) = (&rollout["status"], size(rollout));
    let selected = objects.selected_hash(SERVICES[0]);
    let (stable, new) = (objects.named_set(rollout, "stableRS"), objects.named_set(rollout, "currentPodHash"));
    let is_over = status["abort"] == true || status["stableRS"] == status["currentPodHash"];
    if let Some(stable) = stable.filter(|stable| is_over && tag(stable) != "unpullable") {
        require(selected == Some(hash(stable)), || {
            "promise 3: with no update, the active Service is not on stable".into()
        })?;
    }
    for set in objects.children(Kind::ReplicaSet, rollout) {
        let is_needed = Some(set) == stable || selected == Some(hash(set));
        require(!is_needed || size(set) == replicas, || {
            format!("promise 4: {} has {} pods for {replicas}", name(set), size(set))
        })?;
        let keeps_aborted =
            strategy(rollout)["abortScaleDownDelaySeconds"] == 0 || stable.is_none_or(|it| available(it) < replicas);
        let may_stay = is_needed
            || selected.is_none()
            || if Some(set) == new {
                !is_over || keeps_aborted
            } else {
                objects.selected_hash(SERVICES[1]) == Some(hash(set))
            };
        require(may_stay || size(set) == 0, || format!("promise 6: {} is left with pods", name(set)))?;
    }
    Ok(())
}
