//! A pod's state, in the words of `kubectl get pods`.

use k8s_openapi::api::core::v1::{ContainerStatus, PodStatus};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::api::Object;
use crate::output::Text;
use crate::output::marks::Mark;

#[derive(Default, Deserialize)]
struct Spec {
    containers: Vec<IgnoredAny>,
}

/// The STATUS and INFO cells.
pub fn describe(pod: &Object) -> (Text, Text) {
    let status: PodStatus = pod.status().unwrap_or_default();
    let total = pod.spec::<Spec>().unwrap_or_default().containers.len();
    let ready = status.container_statuses.iter().flatten().filter(|container| container.ready).count();
    let restarts = restarts(&status);

    let state = if pod.metadata.deletion_timestamp.is_some() { "Terminating".into() } else { state(&status) };
    let mark = match state.trim_start_matches("Init:") {
        "Running" if ready == total => Mark::Good,
        "Completed" | "Succeeded" => Mark::Good,
        "Running" | "Pending" | "ContainerCreating" | "PodInitializing" | "Terminating" => Mark::Working,
        "CrashLoopBackOff" | "Error" | "Failed" | "OOMKilled" | "Evicted" => Mark::Bad,
        _ => Mark::Warning,
    };
    let restarts = if restarts > 0 { format!(",restarts:{restarts}") } else { String::new() };
    (mark.before(&state), format!("ready:{ready}/{total}{restarts}").into())
}

pub fn restarts(status: &PodStatus) -> i64 {
    let containers = status.container_statuses.iter().chain(&status.init_container_statuses).flatten();
    containers.map(|container| i64::from(container.restart_count)).sum()
}

/// Why a pod is not ready.
pub struct Trouble {
    pub reason: String,
    pub detail: String,
    /// The container that has run and ended, whose last log will say more.
    pub crashed: Option<String>,
}

pub fn trouble(pod: &Object) -> Option<Trouble> {
    let status: PodStatus = pod.status().unwrap_or_default();
    let condition = |type_: &str| status.conditions.iter().flatten().find(|condition| condition.type_ == type_);
    let is_ready = condition("Ready").is_some_and(|ready| ready.status == "True");
    if is_ready || pod.metadata.deletion_timestamp.is_some() || status.phase.as_deref() == Some("Succeeded") {
        return None;
    }
    if let Some(refusal) = condition("PodScheduled").filter(|it| it.status == "False") {
        let (reason, detail) =
            (refusal.reason.clone().unwrap_or_default(), refusal.message.clone().unwrap_or_default());
        return Some(Trouble { reason, detail, crashed: None });
    }
    let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let container = containers.find(|it| !it.ready && why_not_running(it).is_none_or(|reason| reason != "Completed"));
    let last_end = container.and_then(|it| Some((&it.name, it.last_state.as_ref()?.terminated.as_ref()?)));
    let waiting = container.and_then(|it| it.state.as_ref()?.waiting.as_ref()?.message.clone());
    let ended = last_end.map(|(name, end)| {
        format!(
            "container {name} last ended with {}, exit code {}",
            end.reason.as_deref().unwrap_or("no reason"),
            end.exit_code
        )
    });
    let detail = ended.or(waiting).or(status.message.clone()).or(condition("Ready").and_then(|it| it.message.clone()));
    let reason =
        Some(state(&status)).filter(|state| state != "Running").unwrap_or_else(|| "Running, but not ready".into());
    Some(Trouble { reason, detail: detail.unwrap_or_default(), crashed: last_end.map(|(name, _)| name.clone()) })
}

fn state(status: &PodStatus) -> String {
    let init = status.init_container_statuses.iter().flatten().filter_map(why_not_running);
    let mut init = init.filter(|reason| !["Completed", "PodInitializing"].contains(&reason.as_str()));
    (init.next().map(|reason| format!("Init:{reason}")))
        .or_else(|| status.container_statuses.iter().flatten().find_map(why_not_running))
        .or_else(|| status.reason.clone().or(status.phase.clone()))
        .unwrap_or_else(|| "Pending".into())
}

fn why_not_running(container: &ContainerStatus) -> Option<String> {
    let state = container.state.as_ref()?;
    match &state.terminated {
        Some(end) => Some(end.reason.clone().unwrap_or_else(|| format!("ExitCode:{}", end.exit_code))),
        None => state.waiting.as_ref()?.reason.clone(),
    }
}
