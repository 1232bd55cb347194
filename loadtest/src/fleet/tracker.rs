//! One watch of the Rollouts that are updated, which notes when each update ends.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use jiff::Timestamp;
use kube::api::{ApiResource, GroupVersionKind, Object};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::task::JoinSet;

use crate::cluster::Cluster;

#[derive(Clone, Debug, Deserialize)]
struct Spec {
    replicas: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    abort: bool,
    current_pod_hash: String,
    #[serde(rename = "stableRS")]
    stable_hash: String,
    observed_generation: String,
    replicas: u32,
    updated_replicas: u32,
    available_replicas: u32,
}

/// A Rollout's newest revision.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub hash: String,
    pub phase: String,
    pub aborted: Option<Timestamp>,
    /// Since when it has been promoted or aborted, with the other version's pods gone.
    pub ended: Option<Timestamp>,
}

impl Progress {
    fn observe(&mut self, rollout: Object<Spec, Status>) {
        let status = rollout.status.unwrap_or_default();
        if self.hash != status.current_pod_hash {
            *self = Self { hash: status.current_pod_hash, ..Self::default() };
        }
        let (wanted, now) = (rollout.spec.replicas, Timestamp::now());
        let is_current = status.observed_generation.parse().ok() == rollout.metadata.generation;
        let is_decided = if status.abort {
            status.updated_replicas == 0
        } else {
            status.phase == "Healthy" && status.stable_hash == self.hash && status.updated_replicas == wanted
        };
        let has_ended = is_current && is_decided && status.replicas == wanted && status.available_replicas == wanted;
        self.aborted = status.abort.then(|| self.aborted.unwrap_or(now));
        self.ended = has_ended.then(|| self.ended.unwrap_or(now));
        self.phase = status.phase;
    }
}

pub struct Tracker {
    by_name: Arc<Mutex<HashMap<String, Progress>>>,
    _watch: JoinSet<()>,
}

impl Tracker {
    pub fn start(cluster: &Cluster, labels: &str) -> Self {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("argoproj.io", "v1alpha1", "Rollout"));
        let api = Api::<Object<Spec, Status>>::all_with(cluster.0.clone(), &resource);
        let config = watcher::Config::default().labels(labels).any_semantic();
        let mut rollouts = watcher(api, config).default_backoff().applied_objects().boxed();
        let by_name = Arc::<Mutex<HashMap<String, Progress>>>::default();
        let (shared, mut watch) = (by_name.clone(), JoinSet::new());
        watch.spawn(async move {
            while let Some(event) = rollouts.next().await {
                // After an error the watcher resumes by itself.
                if let Ok(rollout) = event {
                    shared.lock().entry(rollout.name_any()).or_default().observe(rollout);
                }
            }
        });
        Self { by_name, _watch: watch }
    }

    pub fn progress(&self, name: &str) -> Progress {
        self.by_name.lock().get(name).cloned().unwrap_or_default()
    }
}
