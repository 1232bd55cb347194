//! Promises 4 and 6: what holds once the faults have ended and nothing more happens.

use serde_json::Value;
use serin_controller::Kind;

use super::capacity::limits;
use super::{Verdict, blue_green, pod_labels, require, restarts, traffic};
use crate::app::SERVICES;
use crate::model::Workloads;
use crate::objects::{Objects, available, hash, int, is_blue_green, is_finished, items, name, size, steps, tag, text};
use crate::routing::{canary_side, has_recorded_routes, is_routed};

pub fn at_rest(objects: &Objects, workloads: &Workloads) -> Verdict {
    let Some(rollout) = objects.rollout() else { return Ok(()) };
    let (status, replicas, sets) = (&rollout["status"], size(rollout), objects.children(Kind::ReplicaSet, rollout));
    let is_observed = text(&status["observedGeneration"]).parse().ok() == rollout["metadata"]["generation"].as_i64();
    require(is_observed, || "promise 6: the spec was never observed".into())?;
    let (pods, ready): (i64, i64) = (sets.clone().map(size).sum(), sets.clone().map(available).sum());
    let active =
        sets.clone().find(|set| is_blue_green(rollout) && objects.selected_hash(SERVICES[0]) == Some(hash(set)));
    require(
        (int(&status["replicas"]), int(&status["availableReplicas"])) == (pods, active.map_or(ready, available)),
        || "promise 6: the counts in status are not the final ones".into(),
    )?;

    let is_invalid = text(&status["message"]).starts_with("InvalidSpec");
    let (stable, new) = (objects.named_set(rollout, "stableRS"), objects.named_set(rollout, "currentPodHash"));
    let current =
        ["Step", "Background"].map(|slot| &status["canary"][format!("current{slot}AnalysisRunStatus")]["name"]);
    for run in objects.children(Kind::AnalysisRun, rollout).filter(|run| !is_finished(run)) {
        require(*current[1] == name(run), || format!("promise 6: {} is left running", name(run)))?;
    }
    for (_, experiment) in objects.of(Kind::Experiment) {
        // While the routes cannot be changed, the pods that they may lead to have to stay.
        let must_stay = is_invalid && !status["canary"]["weights"].is_null();
        let has_pods = !must_stay && objects.children(Kind::ReplicaSet, experiment).any(|set| size(set) > 0);
        let has_runs = objects.children(Kind::AnalysisRun, experiment).any(|run| !is_finished(run));
        require(is_finished(experiment) && !has_pods && !has_runs, || {
            format!("promise 6: {} is left running", name(experiment))
        })?;
    }
    restarts::at_rest(rollout, objects, workloads)?;
    if !is_invalid {
        pod_labels::at_rest(rollout, objects, workloads)?;
    }
    let is_stuck = || format!("promise 6: it is stuck: {}", status["message"]);
    // The former routes keep their weight until stable has its pods, and their record until the spec is valid.
    if has_recorded_routes(rollout) && !is_routed(rollout) {
        let lacks_pods = stable.or(new).is_none_or(|set| available(set) < size(set));
        return require(is_invalid || lacks_pods, is_stuck);
    }
    if is_blue_green(rollout) {
        return blue_green::at_rest(rollout, objects)
            .and(require(is_invalid || has_reason_to_wait(rollout, objects), is_stuck));
    }
    if is_routed(rollout) {
        let is_by_hand = traffic::scaled_by_hand(rollout).is_some();
        require(pods >= replicas || (is_invalid && (stable.is_none() || is_by_hand)), || {
            format!("promise 4: there are {pods} pods for {replicas} replicas")
        })?;
        if is_invalid {
            return Ok(());
        }
        return traffic::at_rest(rollout, objects).and(require(has_reason_to_wait(rollout, objects), is_stuck));
    }
    // An invalid spec makes no ReplicaSet, so there may be none to scale.
    let can_scale = !is_invalid || stable.or(new).is_some();
    // A Service that is missing may be a misspelling of one that selects the canary, which so keeps a pod.
    let kept = i64::from(is_invalid && text(&status["message"]).contains("Service"));
    require(!can_scale || (replicas..=limits(rollout).0.max(replicas + kept)).contains(&pods), || {
        format!("promise 4: there are {pods} pods for {replicas} replicas")
    })?;
    if let Some(stable) = stable.filter(|stable| status["abort"] == true && tag(stable) != "unpullable") {
        require(size(stable) >= replicas - kept && pods - size(stable) <= kept, || {
            "promise 3: the abort was not carried out".into()
        })?;
    }

    if is_invalid {
        return Ok(());
    }
    for (service, selected) in SERVICES.iter().filter_map(|name| Some((name, objects.selected_hash(name)?))) {
        let answers = sets.clone().any(|set| hash(set) == selected && size(set) > 0);
        let another_could = stable.into_iter().chain(new).any(|set| available(set) > 0);
        let is_spare =
            rollout["spec"]["strategy"]["canary"]["pingPong"].is_object() && *service == SERVICES[canary_side(rollout)];
        require(answers || is_spare || !another_could, || {
            format!("promise 1: the {service} Service is left with no pods")
        })?;
    }
    require(has_reason_to_wait(rollout, objects), is_stuck)
}

fn has_reason_to_wait(rollout: &Value, objects: &Objects) -> bool {
    let status = &rollout["status"];
    let step = steps(rollout).get(int(&status["currentStepIndex"]) as usize).unwrap_or(&Value::Null);
    let is_endless = |pause: &Value| match text(&pause["reason"]) {
        "CanaryPauseStep" => step["pause"] == serde_json::json!({}),
        "BlueGreenPause" => rollout["spec"]["strategy"]["blueGreen"]["autoPromotionEnabled"] == false,
        _ => true,
    };
    let has_failing_pods =
        objects.children(Kind::ReplicaSet, rollout).any(|set| tag(set) == "unpullable" && size(set) > 0);
    status["phase"] == "Healthy"
        || status["abort"] == true
        || rollout["spec"]["paused"] == true
        || items(&status["pauseConditions"]).iter().any(is_endless)
        || has_failing_pods
        || (size(rollout) == 0 && items(&status["conditions"]).iter().any(|held| held["type"] == "PodFailures"))
}
