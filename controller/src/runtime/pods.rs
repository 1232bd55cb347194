//! Pods, which the index does not hold. Argo Rollouts' ClusterRole has no right to get or patch one.

use futures::TryStreamExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::PodStatus;
use serde_json::{Value, json};
use serin_crds::names::{LABEL_POD_TEMPLATE_HASH, STATUS_TRUE};
use serin_scaling::drain;

use super::api::{ApiError, Listing, Request, WatchFilter};
use super::budget::Priority;
use super::executor::{Executor, Failure, truncate_message};
use super::object::{Kind, ObjectRef, RawObject};
use super::pod_status::PodHealth;
use super::write::{Cause, Purpose, Refusal, Write};
use crate::index::Meta;

/// Then the planner runs again, so that an abort does not wait for them all.
const MOST_AT_ONCE: usize = 25;

/// A pod, as far as restarting it, waiting for it and checking its health go.
#[derive(Clone, Debug)]
pub struct Pod {
    pub key: ObjectRef,
    pub uid: String,
    /// The uid of what controls it.
    pub owner: String,
    pub created: Timestamp,
    pub ready_since: Option<Timestamp>,
    /// Why each container that is waiting does so.
    pub waits: Vec<String>,
    pub version: u64,
    /// It has opted in to draining.
    pub drains: bool,
    /// It is being drained, or is about to be.
    pub is_leaving: bool,
    pub health: PodHealth,
}

impl Pod {
    /// `None` if it is leaving, or has ended.
    fn of(raw: &RawObject) -> Option<Self> {
        let status: PodStatus = raw.status().unwrap_or_default();
        let has_ended = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
        let owner = raw.controller()?;
        let health = PodHealth::from_status(&status);
        let ready = status.conditions.into_iter().flatten().find(|it| it.type_ == "Ready" && it.status == STATUS_TRUE);
        let containers = [status.init_container_statuses, status.container_statuses].into_iter().flatten().flatten();
        (!has_ended && raw.metadata.deletion_timestamp.is_none()).then(|| Self {
            key: ObjectRef::of(Kind::Pod, raw),
            uid: raw.uid().into(),
            owner: owner.uid.clone(),
            created: raw.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            ready_since: ready.map(|it| it.last_transition_time.map(|time| time.0).unwrap_or_default()),
            waits: containers.filter_map(|container| container.state?.waiting?.reason).collect(),
            version: raw.version(),
            drains: raw.label(drain::LABEL) == Some("true"),
            is_leaving: [drain::DRAINING, drain::REPLACE, drain::RELEASED]
                .iter()
                .any(|key| raw.annotation(key).is_some()),
            health,
        })
    }
}

fn failure(target: &ObjectRef, purpose: Purpose, error: ApiError) -> Failure {
    let is_denial = match error.code() {
        Some(404 | 409) => return Failure::Outdated,
        // A disruption budget answers 429, and several that overlap 500.
        Some(429 | 500) => purpose == Purpose::Evict,
        code => matches!(code, Some(400 | 403 | 422)),
    };
    if !is_denial {
        return Failure::Unavailable(error);
    }
    Failure::Refused(Refusal { target: target.clone(), purpose, cause: Cause::Denied(truncate_message(&error)) })
}

impl Executor {
    async fn list_pods(&self, namespace: &str, selector: String, priority: Priority) -> Listing {
        self.budget.acquire(namespace, priority).await;
        self.api.list(
            Kind::Pod,
            WatchFilter { namespace: Some(namespace.into()), label_selector: Some(selector), name: None },
            None,
        )
    }

    /// Lists live. A denial is a refusal with `Purpose::List`.
    pub async fn pods(&self, namespace: &str, selector: String, priority: Priority) -> Result<Vec<Pod>, Failure> {
        let listing = self.list_pods(namespace, selector, priority).await;
        let pods = listing.try_filter_map(|raw| std::future::ready(Ok(Pod::of(&raw)))).try_collect().await;
        pods.map_err(|error| failure(&ObjectRef::new(Kind::Pod, namespace, "*"), Purpose::List, error))
    }

    pub(super) async fn evict(&self, subject: &Meta, write: &Write, priority: Priority) -> Result<(), Failure> {
        let mut request = write.change.request();
        if let Request::Evict(eviction) = &mut request {
            eviction["metadata"] = json!({"name": write.target.name(), "namespace": write.target.namespace()});
        }
        match self.send(&subject.key, &write.target, request, priority).await {
            Err(Failure::Unavailable(error)) => Err(failure(&write.target, write.purpose, error)),
            reply => reply.map(drop),
        }
    }

    pub(super) async fn update_pods(
        &self,
        write: &Write,
        (owner, hash, patch): (&str, &str, &Value),
        priority: Priority,
    ) -> Result<(), Failure> {
        let (set, namespace) = (&write.target, write.target.namespace());
        let term = self.held_since(namespace);
        let failure = |error| failure(set, write.purpose, error);
        let mut pods = self.list_pods(namespace, format!("{LABEL_POD_TEMPLATE_HASH}={hash}"), priority).await;
        let mut sent = 0;
        while let Some(pod) = pods.try_next().await.map_err(failure)? {
            let Some(body) = patched(&pod, owner, patch) else { continue };
            if sent == MOST_AT_ONCE || self.held_since(namespace) != term {
                return Err(Failure::Outdated);
            }
            sent += 1;
            match self.send(set, &ObjectRef::of(Kind::Pod, &pod), Request::Replace(body), priority).await {
                Err(Failure::Unavailable(error)) => return Err(failure(error)),
                reply => reply?,
            };
        }
        Ok(())
    }
}

/// `None` if it is another's, is leaving, or has nothing to change.
fn patched(pod: &RawObject, owner: &str, patch: &Value) -> Option<Value> {
    let is_owned = pod.metadata.owner_references.iter().flatten().any(|by| by.uid == owner);
    let mut metadata = json!(pod.metadata);
    let differs =
        |map: &str| patch[map].as_object().into_iter().flatten().any(|(key, value)| metadata[map][key] != *value);
    if !is_owned || pod.metadata.deletion_timestamp.is_some() || !(differs("labels") || differs("annotations")) {
        return None;
    }
    json_patch::merge(&mut metadata, patch);
    Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod.spec::<Value>().ok()?}))
}
