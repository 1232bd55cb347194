//! Promises 2, 3 and 5 in a write to a Rollout: no step ends early, and no order is lost.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use serin_controller::ObjectRef;

use super::knowledge::LONGEST_PASS;
use super::{Verdict, Write, require, runs, traffic};
use crate::features::workload_key;
use crate::objects::{available, birth, counted, hash, int, items, owner, size, steps, tag, text, uid, version};
use crate::routing::is_routed;

pub(super) fn check(write: &Write, runs: &mut runs::Ledger, changed_at: &BTreeMap<ObjectRef, Duration>) -> Verdict {
    let (Some(before), Some(after)) = (&write.change.before, &write.change.after) else {
        return Err("a controller created or deleted a Rollout".into());
    };
    require(before["spec"] == after["spec"], || "promise 3: it changed the spec".into())?;
    let (old, new) = (&before["status"], &after["status"]);
    if old == new {
        return Ok(());
    }
    truthful_health(write, after)?;
    timeout_rests_on_live_view(write, old, new, changed_at)?;
    let (from, to, count) = (int(&old["currentStepIndex"]), int(&new["currentStepIndex"]), steps(after).len() as i64);
    let is_promoted = |status: &Value| status["stableRS"] == status["currentPodHash"];
    if ["currentPodHash", "currentStepHash"].iter().any(|field| old[field] != new[field]) {
        let is_right_step =
            to == if is_promoted(new) { count } else { 0 } || (to == count && may_be_in_window(write, after, new));
        let begins_rightly = old["stableRS"] == new["stableRS"] && is_right_step;
        return require(begins_rightly, || format!("promise 2: a new update begins at step {to}"));
    }
    if is_promoted(old) || old["stableRS"].is_null() {
        return require(old["stableRS"].is_null() || is_promoted(new), || "promise 5: a promotion was undone".into());
    }

    let (is_aborted, is_hurried) = (new["abort"] == true, old["promoteFull"] == true);
    require(old["abort"] != true || is_aborted || is_hurried, || "promise 3: an abort was lost".into())?;
    require(!is_hurried || new["promoteFull"] == true || is_promoted(new) || is_aborted, || {
        "promise 3: a full promotion was lost".into()
    })?;
    let is_hurried = is_hurried || may_be_in_window(write, after, old);
    require(to >= from.min(count) || is_aborted, || format!("promise 5: it went back from step {from} to {to}"))?;
    let was_resumed = old["controllerPause"] == true && items(&old["pauseConditions"]).is_empty();
    let step = steps(after).get(from as usize).unwrap_or(&Value::Null);
    require(!(was_resumed && step["pause"].is_object() && to == from && step_pause(new).is_some()), || {
        "promise 3: a resume was lost".into()
    })?;
    if is_promoted(new) {
        require(from >= count || is_hurried, || format!("promise 2: it promoted from step {from} of {count}"))?;
        if !is_hurried {
            runs.check_background(after)?;
        }
        require(ready_canaries(write, after) >= size(after), || {
            "promise 1: it promoted pods that are not there".into()
        })?;
    }
    // A step that is held keeps the end of its pause as a resume does.
    let has_ended_pause = step_pause(old).is_some() && step_pause(new).is_none() && new["controllerPause"] == true;
    if has_ended_pause && to == from && step["pause"].is_object() && items(&new["pauseConditions"]).is_empty() {
        require(is_pause_over(write, old, step), || format!("promise 2: the pause at step {from} was cleared early"))?;
    }
    if to <= from || is_hurried {
        return Ok(());
    }
    require(to == from + 1 && old["abort"] != true && after["spec"]["paused"] != true, || {
        format!("promise 2: it went from step {from} to {to}, or did so while aborted or paused")
    })?;
    if step["analysis"].is_object() {
        runs.pass_gate(after, from)
    } else if step["experiment"].is_object() {
        runs.pass_experiment(after, from, was_resumed)
    } else if step["pause"].is_object() {
        require(was_resumed || is_pause_over(write, old, step), || {
            format!("promise 2: the pause at step {from} ended early")
        })
    } else {
        let by_hand = traffic::scaled_by_hand(before).filter(|_| step["setHeaderRoute"].is_null());
        let needed = by_hand.unwrap_or(size(after) * int(&step["setWeight"]) / 100);
        let recorded = &new["canary"]["weights"]["canary"]["weight"];
        let is_due = is_routed(after) && step["setWeight"].is_i64() && by_hand != Some(0);
        let has_two_versions = write.objects.named_set(after, "stableRS").is_some()
            && write.replica_set_keys().all(|key| !write.may_be_absent(key));
        require(!is_due || !has_two_versions || *recorded == step["setWeight"], || {
            format!("promise 2: step {from} ended at weight {recorded}")
        })?;
        let needed = if has_two_versions { needed } else { needed.min(size(after)) };
        require(ready_canaries(write, after) >= needed, || {
            format!("promise 2: step {from} ended without {needed} pods")
        })
    }
}

/// Whether `status` names as new a version within the Rollout's `rollbackWindow`, by any view that the sender may have.
pub(super) fn may_be_in_window(write: &Write, rollout: &Value, status: &Value) -> bool {
    let births = |field: &'static str| {
        let sets = write.replica_set_keys().flat_map(|key| write.views(key));
        sets.filter(move |set| owner(set) == uid(rollout) && status[field] == hash(set)).map(birth)
    };
    let Some((new, stable)) = births("currentPodHash").min().zip(births("stableRS").max()) else { return false };
    let is_between = |key: &&ObjectRef| {
        !write.may_be_absent(key)
            && write.views(key).all(|set| owner(set) == uid(rollout) && new < birth(set) && birth(set) < stable)
    };
    let between = write.replica_set_keys().filter(is_between).count() as i64;
    new < stable && between < int(&rollout["spec"]["rollbackWindow"]["revisions"])
}

fn is_pause_over(write: &Write, status: &Value, step: &Value) -> bool {
    let began = step_pause(status).and_then(|pause| text(&pause["startTime"]).parse::<Timestamp>().ok());
    let waited = began.map_or(0, |began| write.sender.time_of_day.duration_since(began).as_secs());
    // Its clock may have been set back since it planned.
    waited < 0 || step["pause"]["duration"].as_i64().is_some_and(|duration| waited >= duration)
}

fn step_pause(status: &Value) -> Option<&Value> {
    items(&status["pauseConditions"]).iter().find(|pause| pause["reason"] == "CanaryPauseStep")
}

fn ready_canaries(write: &Write, rollout: &Value) -> i64 {
    let sets = write.replica_set_keys().flat_map(|key| write.views(key));
    sets.filter(|set| rollout["status"]["currentPodHash"] == hash(set))
        .map(|set| counted(set, rollout))
        .max()
        .unwrap_or(0)
}

/// GitOps tools take `Healthy` at the current generation for the verdict on their sync.
fn truthful_health(write: &Write, rollout: &Value) -> Verdict {
    let status = &rollout["status"];
    let is_current = text(&status["observedGeneration"]).parse().ok() == rollout["metadata"]["generation"].as_i64();
    let workload = write.objects.get(&workload_key());
    let is_current = is_current
        && workload.is_none_or(|it| {
            text(&status["workloadObservedGeneration"]).parse().ok() == it["metadata"]["generation"].as_i64()
        });
    let mut sets = write.replica_set_keys().flat_map(|key| write.views(key));
    let has_its_pods = sets.any(|set| tag(set) == tag(workload.unwrap_or(rollout)) && available(set) >= size(rollout))
        || size(rollout) == 0;
    require(status["phase"] != "Healthy" || !is_current || has_its_pods, || "it says Healthy too soon".into())
}

fn timeout_rests_on_live_view(
    write: &Write,
    old: &Value,
    new: &Value,
    changed_at: &BTreeMap<ObjectRef, Duration>,
) -> Verdict {
    let has_timed_out = |status: &Value| text(&status["message"]).contains("has timed out progressing");
    let timed_out_before = items(&old["conditions"]).iter().any(|it| text(&it["message"]).contains("timed out"));
    if !has_timed_out(new) || timed_out_before || write.sender.is_late {
        return Ok(());
    }
    let canaries = write
        .objects
        .0
        .iter()
        .filter(|(key, set)| write.replica_set_keys().any(|it| it == *key) && new["currentPodHash"] == hash(set));
    for (key, set) in canaries.filter(|(key, _)| changed_at[*key] + LONGEST_PASS < write.now) {
        let is_known =
            write.sender.belief.get(key).into_iter().flatten().flatten().any(|it| version(it) == version(set));
        require(is_known, || "it timed out on a stale view of the new ReplicaSet".into())?;
    }
    Ok(())
}
