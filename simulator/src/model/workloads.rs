//! The ReplicaSet and Job controllers, kubelets, the garbage collector and a gateway.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef, Request};

use super::pod::{Environment, Pod};
use crate::app::NAMESPACE;
use crate::coverage::{Coverage, POD_FAULTS};
use crate::features::TRACK;
use crate::objects::{Objects, has_verdict, name, owner, size, tag, uid};
use crate::world::World;

const JOB_TIME: Duration = Duration::from_secs(4);

#[derive(Clone, Default)]
pub struct Workloads {
    /// By the uid of their ReplicaSet.
    pods: BTreeMap<String, Vec<Pod>>,
    /// Likewise, the failures of pods that have been deleted.
    past_failures: BTreeMap<String, Vec<(Duration, bool)>>,
    pods_made: u32,
    /// By name, the one label that the controller may change.
    tracks: BTreeMap<String, Value>,
    /// By uid, when each Job ends.
    job_ends: BTreeMap<String, Duration>,
    pub environment: Environment,
}

impl Workloads {
    /// Returns the writes to make now, and when there may next be one if nothing else changes.
    pub fn step(
        &mut self,
        objects: &Objects,
        now: Duration,
        coverage: &mut Coverage,
    ) -> (Vec<(ObjectRef, Request)>, Option<Duration>) {
        let (mut writes, mut changes) = (Vec::new(), Vec::new());
        let is_alive = |wanted: &str| objects.0.iter().any(|(key, it)| key.kind.is_custom() && uid(it) == wanted);
        for (key, child) in objects.0.iter().filter(|(_, object)| !owner(object).is_empty()) {
            if !is_alive(owner(child)) {
                writes.push((key.clone(), Request::Delete(json!({}))));
            }
        }
        for (key, route) in objects.of(Kind::HttpRoute) {
            let accepted =
                json!({"type": "Accepted", "status": "True", "observedGeneration": route["metadata"]["generation"]});
            let status = json!({"parents": [{"parentRef": route["spec"]["parentRefs"][0], "conditions": [accepted]}]});
            writes.extend(
                (status != route["status"])
                    .then(|| (key.clone(), Request::MergePatchStatus(json!({"status": status})))),
            );
        }
        for (key, job) in objects.of(Kind::Job).filter(|(_, job)| !has_verdict(job)) {
            let end = *self.job_ends.entry(uid(job).into()).or_insert(now + JOB_TIME);
            let conditions = [json!({"type": if tag(job) == "1" { "Complete" } else { "Failed" }, "status": "True"})];
            match now < end {
                true => changes.push(end),
                false => {
                    writes.push((key.clone(), Request::MergePatchStatus(json!({"status": {"conditions": conditions}}))))
                }
            }
        }
        self.pods.retain(|wanted, _| objects.of(Kind::ReplicaSet).any(|(_, set)| uid(set) == wanted));
        for (key, set) in objects.of(Kind::ReplicaSet) {
            let (pods, wanted) = (self.pods.entry(uid(set).into()).or_default(), size(set) as usize);
            if let Some((_, fault)) = POD_FAULTS.iter().find(|(faulty, _)| *faulty == tag(set) && pods.len() < wanted) {
                coverage.count_fault(*fault);
            }
            // Those that are not ready go first, and then the youngest.
            pods.sort_by_key(|pod| (!pod.is_ready(now), pod.number));
            for pod in pods.drain(wanted.min(pods.len())..) {
                self.past_failures.entry(uid(set).into()).or_default().extend(pod.failures);
            }
            pods.resize_with(wanted, || {
                self.pods_made += 1;
                let pod = Pod::new(self.pods_made, now);
                if let track @ Value::String(_) = &set["spec"]["template"]["metadata"]["labels"][TRACK] {
                    self.tracks.insert(pod.get_name(), track.clone());
                }
                pod
            });
            changes.extend(pods.iter_mut().filter_map(|pod| pod.advance(tag(set), &self.environment, now)));
            let (ready, generation) =
                (pods.iter().filter(|pod| pod.is_ready(now)).count(), &set["metadata"]["generation"]);
            let status = json!({"replicas": wanted, "readyReplicas": ready, "availableReplicas": ready, "observedGeneration": generation});
            if status != set["status"] {
                writes.push((key.clone(), Request::MergePatchStatus(json!({"status": status}))));
            }
        }
        (writes, changes.into_iter().min())
    }

    /// As the API server would list them.
    pub fn pods(&self, objects: &Objects, now: Duration) -> Vec<Value> {
        let of_set = |set: &'_ Value| -> Vec<Value> {
            let pod = |pod: &Pod| {
                let (name, time) = (pod.get_name(), format!("{:.0}", World::time_of_day(pod.created)));
                let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "", "uid": uid(set), "controller": true});
                let labels = self.tracks.get(&name).filter(|it| it.is_string()).map(|track| json!({TRACK: track}));
                // An eviction's guard has to tell no more than whether it has turned ready.
                let version = if pod.is_ready(now) { "2" } else { "1" };
                json!({
                    "metadata": {"name": name, "namespace": NAMESPACE, "uid": name, "resourceVersion": version, "creationTimestamp": time, "ownerReferences": [owner], "labels": labels},
                    "status": pod.build_status(now),
                })
            };
            self.get_pods(set).iter().map(pod).collect()
        };
        objects.of(Kind::ReplicaSet).flat_map(|(_, set)| of_set(set)).collect()
    }

    pub fn relabel(&mut self, pod: &Value) {
        self.tracks.insert(name(pod).into(), pod["metadata"]["labels"][TRACK].clone());
    }

    pub fn get_pods(&self, set: &Value) -> &[Pod] {
        self.pods.get(uid(set)).map_or(&[], Vec::as_slice)
    }

    /// Those of its deleted pods too.
    pub fn list_failures(&self, set: &Value) -> Vec<(Duration, bool)> {
        let current = self.get_pods(set).iter().flat_map(|pod| &pod.failures);
        self.past_failures.get(uid(set)).into_iter().flatten().chain(current).copied().collect()
    }

    pub fn evict(&mut self, name: &str) {
        for (owner, pods) in &mut self.pods {
            for pod in pods.extract_if(.., |pod| pod.get_name() == name) {
                self.past_failures.entry(owner.clone()).or_default().extend(pod.failures);
            }
        }
    }

    /// A running pod, each with the same chance.
    pub fn choose_pod(&mut self, random: &mut fastrand::Rng) -> Option<&mut Pod> {
        random.choice(self.pods.values_mut().flatten().filter(|pod| pod.is_running()).collect::<Vec<_>>())
    }
}
