//! What scaling promises, as checks on stored JSON and on the workers themselves.

use std::time::Duration;

use serde_json::Value;
use serin_controller::Kind;

use super::kubernetes::{annotation, is_running};
use super::{Cluster, MAX, Workload};
use crate::checks::{Verdict, require};
use crate::coverage::Coverage;
use crate::model::Change;
use crate::objects::{Objects, has_verdict, name, size, steps, text, uid};
use crate::world::World;

/// Sees every change. `is_ours` if a controller under test made it.
pub fn after(world: &mut World, change: &Change, is_ours: bool) -> Verdict {
    let (now, World { scaling, server, coverage, is_disturbed, .. }) = (world.uptime(), world);
    let Some(cluster) = scaling else { return Ok(()) };
    let [before, after] = [&change.before, &change.after].map(|side| side.as_deref().unwrap_or(&Value::Null));
    match change.key.kind {
        Kind::Worker => {
            let is_protected = cluster.scaling.is_guarded || is_ours || !(*is_disturbed || cluster.has_foreign_surplus);
            pod_changed(cluster, [before, after], is_protected, now, coverage)
        }
        Kind::WorkJob => {
            let unfinished = server.objects.of(Kind::WorkJob).filter(|(_, job)| !has_verdict(job)).count() as i64;
            (unfinished == MAX).then(|| coverage.count_outcome("JobsAtMaximum"));
            require(unfinished <= MAX, || format!("scaling: {unfinished} Jobs are unfinished, past the maximum"))
        }
        Kind::Rollout | Kind::ScaledDeployment | Kind::StatefulSet if is_ours => {
            require(size(after) <= MAX.max(size(before)), || {
                format!("scaling: the count {} is past the maximum", size(after))
            })?;
            let (was, is) = (&before["status"], &after["status"]);
            let is_promoted = !text(&was["stableRS"]).is_empty() && was["stableRS"] != is["stableRS"];
            let is_untested = size(before) == 0 && is_tested(before) && was["promoteFull"] != true;
            require(!(is_promoted && is_untested), || "scaling: an update was promoted at zero replicas".into())
        }
        _ => Ok(()),
    }
}

fn is_tested(rollout: &Value) -> bool {
    let blue_green = &rollout["spec"]["strategy"]["blueGreen"];
    let has_gate = blue_green["prePromotionAnalysis"].is_object() || blue_green["postPromotionAnalysis"].is_object();
    !steps(rollout).is_empty() || has_gate
}

fn pod_changed(
    cluster: &Cluster,
    [before, after]: [&Value; 2],
    is_protected: bool,
    now: Duration,
    coverage: &mut Coverage,
) -> Verdict {
    let Some(worker) = cluster.workers.running.get(uid(before)) else { return Ok(()) };
    let (is_busy, pod) = (worker.busy_until > now, name(before));
    if after.is_null() {
        return require(!(is_busy && is_protected), || format!("scaling: the busy pod {pod} was deleted"));
    }
    let has = |key| [before, after].map(|pod| !annotation(pod, key).is_null());
    match (has("serin.dev/draining"), has("serin.dev/released")) {
        (_, [false, true]) => {
            coverage.count_outcome("Released");
            return require(worker.is_stopped && !is_busy, || {
                format!("scaling: {pod} was released, and can still work")
            });
        }
        ([false, true], _) if is_busy => coverage.count_outcome("DrainedWhileBusy"),
        ([true, false], _) => coverage.count_outcome("Resumed"),
        _ => {}
    }
    Ok(())
}

/// As many pods as there is work for, and each of them takes it.
pub fn at_rest(objects: &Objects, cluster: &Cluster) -> Verdict {
    let pods: Vec<_> = objects.of(Kind::Worker).map(|(_, pod)| &**pod).collect();
    for pod in &pods {
        let is_stopped = cluster.workers.running.get(uid(pod)).is_none_or(|worker| worker.is_stopped);
        let is_marked = ["draining", "released", "replace"]
            .iter()
            .any(|key| !annotation(pod, &format!("serin.dev/{key}")).is_null());
        require(is_running(pod) && !is_stopped && !is_marked, || {
            format!("scaling: at rest, {} takes no work", name(pod))
        })?;
    }
    let wanted = cluster.workers.load.min(MAX);
    let count = objects.get(&cluster.scaling.workload_key()).map_or(0, size);
    let is_right = cluster.scaling.workload == Workload::Jobs || [count, pods.len() as i64] == [wanted; 2];
    require(is_right, || format!("scaling: at rest, the count is {count} with {} pods, not {wanted}", pods.len()))
}
