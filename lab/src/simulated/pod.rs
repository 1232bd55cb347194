//! The little of a pod that a node reads, and the status that it writes.

use std::borrow::Cow;

use jiff::Timestamp;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::behaviour::State;

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Pod {
    #[serde(deserialize_with = "slim_metadata")]
    pub metadata: ObjectMeta,
    pub spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    containers: Vec<Container>,
    restart_policy: String,
    pub scheduling_gates: Vec<IgnoredAny>,
}

#[derive(Clone, Debug, Deserialize)]
struct Container {
    name: String,
    image: String,
}

/// Skips managed fields and annotations, which are most of a pod's bytes.
fn slim_metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Slim {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        labels: Option<std::collections::BTreeMap<String, String>>,
        finalizers: Option<Vec<String>>,
        deletion_grace_period_seconds: Option<i64>,
    }
    let Slim { name, namespace, uid, resource_version, labels, finalizers, deletion_grace_period_seconds } =
        Slim::deserialize(deserializer)?;
    Ok(ObjectMeta {
        name,
        namespace,
        uid,
        resource_version,
        labels,
        finalizers,
        deletion_grace_period_seconds,
        ..ObjectMeta::default()
    })
}

impl kube::Resource for Pod {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        "Pod".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        "".into()
    }

    fn version((): &()) -> Cow<'_, str> {
        "v1".into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "pods".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

impl Pod {
    pub fn image(&self) -> &str {
        self.spec.containers.first().map_or("", |container| &container.image)
    }

    pub fn is_running(&self) -> bool {
        self.status.phase == "Running"
    }

    /// Whether it is meant to finish, as a Job's pod is.
    pub fn runs_once(&self) -> bool {
        self.spec.restart_policy != "Always"
    }

    /// A strategic merge patch that gives this pod, and no successor of the same name, the status of `lifecycle`.
    pub fn status_patch(&self, lifecycle: &Lifecycle) -> Value {
        let Lifecycle { state, exit_count, .. } = *lifecycle;
        let times = [lifecycle.created_at, lifecycle.started_at, lifecycle.exited_at, lifecycle.readiness_changed_at];
        let [created, started, exited, readiness_changed] = times.map(|time| format!("{time:.0}"));
        let build_exit =
            |code: u8, reason: &str| json!({"terminated": {"exitCode": code, "reason": reason, "finishedAt": exited}});
        let (phase, container_state) = match state {
            State::Pending => ("Pending", json!({"waiting": {"reason": "ContainerCreating"}})),
            State::Unpullable => ("Pending", json!({"waiting": {"reason": "ImagePullBackOff"}})),
            State::Ready | State::Unready => ("Running", json!({"running": {"startedAt": started}})),
            State::CrashLooping => ("Running", json!({"waiting": {"reason": "CrashLoopBackOff"}})),
            State::Succeeded => ("Succeeded", build_exit(0, "Completed")),
            State::Failed => ("Failed", build_exit(1, "Error")),
        };
        let last_state = match exit_count {
            0 => json!({}),
            _ if lifecycle.is_oom_killed => build_exit(137, "OOMKilled"),
            _ => build_exit(1, "Error"),
        };
        let ready = state == State::Ready;
        let containers = self.spec.containers.iter().map(|container| {
            json!({
                "name": container.name,
                "image": container.image,
                "imageID": "",
                "ready": ready,
                "started": matches!(state, State::Ready | State::Unready),
                "restartCount": exit_count - u32::from(state == State::CrashLooping),
                "state": container_state,
                "lastState": last_state,
            })
        });
        let condition = |kind: &str, holds: bool, since: &str| json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": since});
        json!({
            "metadata": {"uid": self.metadata.uid},
            "status": {
                "phase": phase,
                "startTime": created,
                "containerStatuses": containers.collect::<Value>(),
                "conditions": [
                    condition("Initialized", true, &created),
                    condition("ContainersReady", ready, &readiness_changed),
                    condition("Ready", ready, &readiness_changed),
                ],
            },
        })
    }
}

/// What has happened to a pod's containers so far.
#[derive(Clone, Copy)]
pub(super) struct Lifecycle {
    pub state: State,
    pub exit_count: u32,
    is_oom_killed: bool,
    created_at: Timestamp,
    started_at: Timestamp,
    exited_at: Timestamp,
    readiness_changed_at: Timestamp,
}

impl Lifecycle {
    pub fn new(state: State, is_oom_killed: bool) -> Self {
        let [created_at, started_at, exited_at, readiness_changed_at] = [Timestamp::now(); 4];
        Self { state, exit_count: 0, is_oom_killed, created_at, started_at, exited_at, readiness_changed_at }
    }

    pub fn set_state(&mut self, state: State) {
        let now = Timestamp::now();
        if (state == State::Ready) != (self.state == State::Ready) {
            self.readiness_changed_at = now;
        }
        match (self.state, state) {
            (_, State::CrashLooping) => (self.exit_count, self.exited_at) = (self.exit_count + 1, now),
            (_, State::Succeeded | State::Failed) => self.exited_at = now,
            (State::CrashLooping, _) => self.started_at = now,
            _ => {}
        }
        self.state = state;
    }
}
