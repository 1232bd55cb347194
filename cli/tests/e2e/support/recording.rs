//! Every write to a namespace's Rollouts, ReplicaSets and Services, and what must hold between any two of them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use kube::core::WatchEvent;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use super::*;

const KINDS: [&str; 3] = ["Rollout", "ReplicaSet", "Service"];

/// The latest version of each object, by kind and name.
type State = BTreeMap<(String, String), Value>;

pub struct Recording<'a> {
    app: &'a App,
    /// By resource version, which the lab's one etcd orders across kinds.
    writes: Arc<Mutex<BTreeMap<u64, Value>>>,
    _watches: Runtime,
}

impl<'a> Recording<'a> {
    /// Start it while the namespace is empty.
    pub fn start(app: &'a App) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let client = runtime.block_on(LAB.client()).unwrap();
        let writes = Arc::new(Mutex::new(BTreeMap::new()));
        for kind in KINDS {
            let path = format!("{}?watch=1&resourceVersion=0", app.path(kind, "").trim_end_matches('/'));
            let request = http::Request::get(path).body(Vec::new()).unwrap();
            let events = runtime.block_on(client.request_events::<Value>(request)).unwrap();
            let writes = writes.clone();
            runtime.spawn(events.for_each(move |event| {
                if let Ok(WatchEvent::Added(object) | WatchEvent::Modified(object)) = event {
                    writes.lock().unwrap().insert(version(&object), object);
                }
                std::future::ready(())
            }));
        }
        Self { app, writes, _watches: runtime }
    }

    /// The versions of the objects of one kind so far, in order.
    pub fn versions_of(&self, kind: &str) -> Vec<Value> {
        self.so_far().into_iter().filter(|object| object["kind"] == kind).collect()
    }

    /// No write grows the total beyond `most`, or takes available pods away below `least`.
    pub fn assert_pods_stay_within(&self, least: u64, most: u64) {
        let totals = |state: &State| {
            let sizes = of_kind(state, "ReplicaSet").map(|set| (size(set), size(set).min(available(set))));
            sizes.fold((0, 0), |sum, set| (sum.0 + set.0, sum.1 + set.1))
        };
        self.replay(|before, after, _| {
            let ((total_before, available_before), (total, available)) = (totals(before), totals(after));
            assert!(total <= most, "{total} pods break maxSurge: {}", describe(after));
            let took_pods = total < total_before && available < available_before;
            assert!(!took_pods || available >= least, "{available} pods break maxUnavailable: {}", describe(after));
        });
    }

    /// A Service that selects a revision always has an available pod.
    pub fn assert_services_keep_a_pod(&self) {
        self.replay(|_, state, _| {
            for service in of_kind(state, "Service") {
                let hash = &service["spec"]["selector"][HASH_LABEL];
                let serves = with_hash(state, hash).is_some_and(|set| size(set).min(available(set)) > 0);
                assert!(
                    hash.is_null() || serves,
                    "{} selects {hash}: {}",
                    service["metadata"]["name"],
                    describe(state)
                );
            }
        });
    }

    /// Whenever a Rollout says `Healthy` of its present spec, that spec's pods, and only they, are there.
    pub fn assert_healthy_is_never_outdated(&self) {
        let mut checked = 0;
        self.replay(|_, state, written| {
            if written["kind"] != "Rollout" || !is_observed(written) || written["status"]["phase"] != "Healthy" {
                return;
            }
            let stable = with_hash(state, &written["status"]["stableRS"]).unwrap();
            let total: u64 = of_kind(state, "ReplicaSet").map(size).sum();
            let found = (tag(stable), size(stable), available(stable).min(size(stable)), total);
            assert_eq!(found, (tag(written), size(written), size(written), size(written)), "{:#}", written["status"]);
            checked += 1;
        });
        assert!(checked > 0);
    }

    fn replay(&self, mut check: impl FnMut(&State, &State, &Value)) {
        let mut state = State::new();
        for written in self.so_far() {
            let before = state.clone();
            state.insert((text(&written["kind"]).into(), text(&written["metadata"]["name"]).into()), written.clone());
            check(&before, &state, &written);
        }
    }

    fn so_far(&self) -> Vec<Value> {
        let start = KINDS.iter().flat_map(|kind| self.app.list(kind)).map(|object| version(&object)).max();
        // Listed again, so that no kind lacks a write that is older than `start`.
        let present: Vec<_> = KINDS.iter().flat_map(|kind| self.app.list(kind)).collect();
        eventually("the watches catch up", || {
            let writes = self.writes.lock().unwrap();
            match present.iter().find(|object| !writes.contains_key(&version(object))) {
                Some(missing) => Err(missing.to_string()),
                None => Ok(writes.range(..=start.unwrap()).map(|(_, object)| object.clone()).collect()),
            }
        })
    }
}

fn version(object: &Value) -> u64 {
    text(&object["metadata"]["resourceVersion"]).parse().unwrap()
}

fn size(workload: &Value) -> u64 {
    workload["spec"]["replicas"].as_u64().unwrap()
}

fn available(set: &Value) -> u64 {
    set["status"]["availableReplicas"].as_u64().unwrap_or(0)
}

fn of_kind<'a>(state: &'a State, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    state.values().filter(move |object| object["kind"] == kind)
}

fn with_hash<'a>(state: &'a State, hash: &Value) -> Option<&'a Value> {
    of_kind(state, "ReplicaSet").find(|set| set["metadata"]["labels"][HASH_LABEL] == *hash)
}

fn describe(state: &State) -> String {
    let sets = of_kind(state, "ReplicaSet").map(|set| format!("{} has {} of {}", tag(set), available(set), size(set)));
    sets.collect::<Vec<_>>().join(", ")
}
