//! Reads container failures from a pod's status, leaving out what the node or the cluster caused.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, PodCondition, PodStatus};
use serin_crds::names::STATUS_TRUE;

/// Termination reasons of a container that the kubelet lost track of, as after a reboot of the node.
const NODE_FAILURE_REASONS: [&str; 2] = ["Unknown", "ContainerStatusUnknown"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodHealth {
    /// At least one container has run. A pod that is unscheduled or pulling its image cannot fail.
    pub has_started: bool,
    /// The pod is about to be evicted or preempted, or its node is shutting down.
    pub is_disrupted: bool,
    /// Exits of all its containers for any reason, except the successful completion of an init container.
    pub exit_count: u32,
    /// The most recent exit that is a failure.
    pub failed_exit: Option<Exit>,
    /// How many containers failed within a second of `failed_exit`. One cause, such as the pod's memory limit, ends them all.
    pub simultaneous_exit_count: u32,
    /// When `ContainersReady` became false, if it is false now. `Ready` is not used: a lost node clears that too.
    pub unready_since: Option<Timestamp>,
    /// A container that was already running at `unready_since`, and is not ready. So the pod was ready before.
    pub unready_container: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exit {
    pub container: String,
    pub code: i32,
    pub reason: String,
    pub time: Timestamp,
}

impl PodHealth {
    pub fn from_status(status: &PodStatus) -> Self {
        let init_containers = status.init_container_statuses.as_deref().unwrap_or_default();
        let containers = || init_containers.iter().chain(status.container_statuses.iter().flatten());
        let completed_count = init_containers
            .iter()
            .filter(|container| get_current_exit(container).is_some_and(|exit| exit.exit_code == 0))
            .count();
        let exit_count = containers().map(count_exits).fold(0, u32::saturating_add);
        let unready_since = find_condition(status, "ContainersReady")
            .filter(|condition| condition.status != STATUS_TRUE)
            .and_then(|condition| Some(condition.last_transition_time.as_ref()?.0));
        let unready_container = containers().find(|container| {
            !container.ready && get_start_time(container).zip(unready_since).is_some_and(|(start, since)| start < since)
        });
        let failed_exits: Vec<_> = containers().filter_map(find_failed_exit).collect();
        let failed_exit = failed_exits.iter().max_by_key(|exit| exit.time);
        let is_simultaneous =
            |exit: &&Exit| failed_exit.is_some_and(|last| last.time.duration_since(exit.time).as_secs() <= 1);
        Self {
            has_started: exit_count > 0 || containers().any(|container| get_start_time(container).is_some()),
            is_disrupted: find_condition(status, "DisruptionTarget")
                .is_some_and(|condition| condition.status == STATUS_TRUE),
            exit_count: exit_count.saturating_sub(u32::try_from(completed_count).unwrap_or(u32::MAX)),
            failed_exit: failed_exit.cloned(),
            simultaneous_exit_count: u32::try_from(failed_exits.iter().filter(is_simultaneous).count())
                .unwrap_or(u32::MAX),
            unready_since,
            unready_container: unready_container.map(|container| container.name.clone()),
        }
    }

    /// Whether the pod is unready now, and has failed at some time.
    pub fn is_down(&self) -> bool {
        self.unready_since.is_some() && (self.failed_exit.is_some() || self.unready_container.is_some())
    }
}

fn find_condition<'a>(status: &'a PodStatus, kind: &str) -> Option<&'a PodCondition> {
    status.conditions.iter().flatten().find(|condition| condition.type_ == kind)
}

fn get_start_time(container: &ContainerStatus) -> Option<Timestamp> {
    Some(container.state.as_ref()?.running.as_ref()?.started_at.as_ref()?.0)
}

fn get_current_exit(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    container.state.as_ref()?.terminated.as_ref()
}

fn get_latest_exit(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    get_current_exit(container).or_else(|| container.last_state.as_ref()?.terminated.as_ref())
}

/// `restartCount` does not include an exit until the container has started again.
fn count_exits(container: &ContainerStatus) -> u32 {
    let awaits_restart = get_start_time(container).is_none() && get_latest_exit(container).is_some();
    u32::try_from(container.restart_count).unwrap_or(0) + u32::from(awaits_restart)
}

/// An exit with code 0 is a failure only in `CrashLoopBackOff`: some workers restart on purpose, but not in a loop.
fn find_failed_exit(container: &ContainerStatus) -> Option<Exit> {
    let waiting_reason = container.state.as_ref().and_then(|state| state.waiting.as_ref()?.reason.as_deref());
    let is_failure = |exit: &&ContainerStateTerminated| match exit.reason.as_deref() {
        Some(reason) if NODE_FAILURE_REASONS.contains(&reason) => false,
        reason => exit.exit_code != 0 || reason == Some("OOMKilled") || waiting_reason == Some("CrashLoopBackOff"),
    };
    // An init container that has succeeded has its last failure in `lastState`.
    let previous_exit = container.last_state.as_ref().and_then(|state| state.terminated.as_ref());
    let exit = get_current_exit(container).filter(is_failure).or(previous_exit.filter(is_failure))?;
    Some(Exit {
        container: container.name.clone(),
        code: exit.exit_code,
        reason: exit.reason.clone().unwrap_or_else(|| "Error".into()),
        time: exit.finished_at.as_ref()?.0,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn format_time(second: i64) -> String {
        Timestamp::from_second(second).unwrap().to_string()
    }

    fn build_exit(code: i32, reason: &str) -> Value {
        json!({"terminated": {"exitCode": code, "reason": reason, "finishedAt": format_time(50)}})
    }

    fn build_running(start_second: i64) -> Value {
        json!({"running": {"startedAt": format_time(start_second)}})
    }

    /// The pod's containers have been unready since second 50.
    fn read_health(field: &str, restart_count: i32, state: Value, last_state: Value) -> PodHealth {
        let container = json!({"name": "web", "restartCount": restart_count, "state": state, "lastState": last_state});
        let condition = json!({"type": "ContainersReady", "status": "False", "lastTransitionTime": format_time(50)});
        PodHealth::from_status(&serde_json::from_value(json!({field: [container], "conditions": [condition]})).unwrap())
    }

    #[test]
    fn only_the_containers_own_exits_are_failures() {
        let (regular, init) = ("containerStatuses", "initContainerStatuses");
        let waiting = |reason: &str| json!({"waiting": {"reason": reason}});
        for (field, restart_count, state, last_state, expected) in [
            (regular, 0, waiting("ImagePullBackOff"), json!({}), (0, None)),
            (regular, 0, build_running(51), json!({}), (0, None)),
            (regular, 0, build_exit(1, "Error"), json!({}), (1, Some(1))),
            (regular, 2, waiting("CrashLoopBackOff"), build_exit(1, "Error"), (3, Some(1))),
            (regular, 3, build_running(51), build_exit(137, "OOMKilled"), (3, Some(137))),
            (regular, 1, build_running(51), build_exit(0, "Completed"), (1, None)),
            (regular, 1, waiting("CrashLoopBackOff"), build_exit(0, "Completed"), (2, Some(0))),
            (regular, 1, build_running(51), build_exit(255, "Unknown"), (1, None)),
            (init, 0, build_exit(0, "Completed"), json!({}), (0, None)),
            (init, 1, waiting("CrashLoopBackOff"), build_exit(2, "Error"), (2, Some(2))),
            (init, 2, build_exit(0, "Completed"), build_exit(2, "Error"), (2, Some(2))),
        ] {
            let health = read_health(field, restart_count, state, last_state);
            assert_eq!((health.exit_count, health.failed_exit.as_ref().map(|exit| exit.code)), expected, "{health:?}");
            assert_eq!(health.unready_container, None);
        }
    }

    #[test]
    fn a_pod_has_lost_readiness_only_if_it_became_unready_after_its_start() {
        let find_container = |start_second| {
            read_health("containerStatuses", 0, build_running(start_second), json!({})).unready_container
        };
        assert_eq!([49, 50, 51].map(find_container), [Some("web".into()), None, None]);
    }

    #[test]
    fn a_lost_node_is_no_failure() {
        let status = json!({
            "containerStatuses": [{"name": "web", "ready": true, "state": build_running(1)}],
            "conditions": [
                {"type": "ContainersReady", "status": "True", "lastTransitionTime": format_time(2)},
                {"type": "Ready", "status": "False", "lastTransitionTime": format_time(50)},
            ],
        });
        let health = PodHealth::from_status(&serde_json::from_value(status).unwrap());
        assert_eq!(health, PodHealth { has_started: true, ..PodHealth::default() });
    }
}
