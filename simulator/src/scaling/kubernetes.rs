//! The Deployment, ReplicaSet, StatefulSet and Job controllers, kubelets, and the guard.

use std::cmp::Reverse;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef, Request};

use super::Cluster;
use crate::app::key;
use crate::objects::{Objects, has_verdict, int, name, size, tag, text, uid, version};
use crate::world::World;

const START: Duration = Duration::from_millis(200);
const JOB_TIME: Duration = Duration::from_secs(8);

type Writes = Vec<(ObjectRef, Request)>;

pub fn is_running(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running"
}

fn is_ready(pod: &Value) -> bool {
    pod["status"]["conditions"][0]["status"] == "True"
}

pub fn annotation<'a>(pod: &'a Value, key: &str) -> &'a Value {
    &pod["metadata"]["annotations"][key]
}

fn child(owner: &Value, kind: Kind, name: &str, mut object: Value) -> (ObjectRef, Request) {
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "uid": uid(owner), "controller": true});
    json_patch::merge(
        &mut object,
        &json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": {"name": name, "ownerReferences": [reference]}}),
    );
    (key(kind, name), Request::Create(object))
}

/// The model's times have whole seconds, so the pod carries the uptime at which it starts.
fn pod(owner: &Value, name: &str, now: Duration) -> (ObjectRef, Request) {
    let mut pod = owner["spec"]["template"].clone();
    let revision = json!({"labels": {"controller-revision-hash": tag(owner)}});
    json_patch::merge(
        &mut pod,
        &json!({"metadata": revision, "spec": {"nodeName": "node", "startsAt": (now + START).as_millis() as u64}}),
    );
    child(owner, Kind::Worker, name, pod)
}

fn updated(workload: &Value, pods: &[&Value]) -> usize {
    pods.iter().filter(|pod| pod["metadata"]["labels"]["controller-revision-hash"] == tag(workload)).count()
}

fn report(writes: &mut Writes, key: &ObjectRef, object: &Value, pods: &[&Value], more: Value) {
    let ready = pods.iter().filter(|pod| is_ready(pod)).count();
    let mut status = json!({"replicas": pods.len(), "readyReplicas": ready, "availableReplicas": ready, "observedGeneration": object["metadata"]["generation"]});
    json_patch::merge(&mut status, &more);
    writes.extend(
        (status != object["status"]).then(|| (key.clone(), Request::MergePatchStatus(json!({"status": status})))),
    );
}

impl Cluster {
    /// Returns the writes to make now, and when there may next be one if nothing else changes.
    pub fn step(&mut self, objects: &Objects, now: Duration, random: &mut Rng) -> (Writes, Option<Duration>) {
        let (mut writes, mut changes) = (Vec::new(), Vec::new());
        self.run_pods(objects, now, &mut writes, &mut changes);
        changes.extend(self.workers.take_work(now, random));
        objects.of(Kind::ReplicaSet).for_each(|(key, set)| self.replicate(objects, key, set, now, &mut writes));
        objects.of(Kind::ScaledDeployment).for_each(|(key, it)| self.deploy(objects, key, it, &mut writes));
        objects.of(Kind::StatefulSet).for_each(|(key, set)| self.keep_order(objects, key, set, now, &mut writes));
        for (key, job) in objects.of(Kind::WorkJob).filter(|(_, job)| !has_verdict(job)) {
            let created = text(&job["metadata"]["creationTimestamp"]).parse().unwrap_or_default();
            let end = World::time_of_day(Duration::ZERO).duration_until(created).unsigned_abs() + JOB_TIME;
            let complete = json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}});
            if now < end { changes.push(end) } else { writes.push((key.clone(), Request::MergePatchStatus(complete))) }
        }
        (writes, changes.into_iter().min())
    }

    fn run_pods(&mut self, objects: &Objects, now: Duration, writes: &mut Writes, changes: &mut Vec<Duration>) {
        self.workers.running.retain(|wanted, _| objects.of(Kind::Worker).any(|(_, pod)| uid(pod) == wanted));
        for (key, pod) in objects.of(Kind::Worker) {
            let starts = Duration::from_millis(int(&pod["spec"]["startsAt"]) as u64);
            if now < starts {
                changes.push(starts);
                continue;
            }
            // It takes work only once it is seen to run: nothing can protect it before that.
            let is_stopped = is_running(pod) && self.workers.running.entry(uid(pod).into()).or_default().is_stopped;
            let ready = json!({"type": "Ready", "status": if is_stopped && self.scaling.drains_unready { "False" } else { "True" }});
            let status = json!({"phase": "Running", "podIP": "10.0.0.1", "conditions": [ready], "containerStatuses": [{"state": {"running": {}}}]});
            writes.extend(
                (status != pod["status"]).then(|| (key.clone(), Request::MergePatchStatus(json!({"status": status})))),
            );
        }
    }

    /// As a controller of Kubernetes does, subject to the guard.
    fn delete(&self, pod: &Value) -> Option<(ObjectRef, Request)> {
        let is_kept = self.scaling.is_guarded && is_running(pod) && annotation(pod, "serin.dev/released").is_null();
        let conditions = json!({"preconditions": {"resourceVersion": version(pod).to_string()}});
        (!is_kept).then(|| (key(Kind::Worker, name(pod)), Request::Delete(conditions)))
    }

    fn replicate(&self, objects: &Objects, key: &ObjectRef, set: &Value, now: Duration, writes: &mut Writes) {
        let mut pods: Vec<_> = objects.children(Kind::Worker, set).collect();
        let cost =
            |pod| text(annotation(pod, "controller.kubernetes.io/pod-deletion-cost")).parse::<i32>().unwrap_or(0);
        pods.sort_by_key(|pod| (is_running(pod), is_ready(pod), cost(pod), Reverse(int(&pod["spec"]["startsAt"]))));
        let surplus = pods.len() as i64 - size(set);
        writes.extend(pods.iter().take(surplus.max(0) as usize).filter_map(|pod| self.delete(pod)));
        writes.extend((0..-surplus).map(|at| pod(set, &format!("{}-{}x{at}", name(set), now.as_millis()), now)));
        report(writes, key, set, &pods, json!({}));
    }

    /// Surges by one, and shrinks an old ReplicaSet once others can stand in.
    fn deploy(&mut self, objects: &Objects, key: &ObjectRef, deployment: &Value, writes: &mut Writes) {
        let sets = objects.children(Kind::ReplicaSet, deployment);
        let pods: Vec<_> = sets.clone().flat_map(|set| objects.children(Kind::Worker, set)).collect();
        report(writes, key, deployment, &pods, json!({"updatedReplicas": updated(deployment, &pods)}));
        let template = &deployment["spec"]["template"];
        let Some(new) = sets.clone().find(|set| tag(set) == tag(deployment)) else {
            let set = json!({"metadata": {"labels": template["metadata"]["labels"]}, "spec": {"replicas": 0, "template": template}});
            return writes.push(child(deployment, Kind::ReplicaSet, &format!("web-{}", tag(deployment)), set));
        };
        let (wanted, total) = (size(deployment), sets.clone().map(size).sum::<i64>());
        let old = sets.clone().find(|set| uid(set) != uid(new) && size(set) > 0);
        self.has_foreign_surplus |= old.is_some();
        let new_is_ready = int(&new["status"]["readyReplicas"]) >= size(new);
        let (set, replicas) = match old {
            Some(old) if total > wanted + 1 || (total > wanted && new_is_ready) => (old, size(old) - 1),
            Some(_) if total > wanted => return,
            Some(_) => (new, size(new) + 1),
            None => (new, wanted),
        };
        let patch = Request::MergePatch(json!({"spec": {"replicas": replicas}}));
        writes.extend((replicas != size(set)).then(|| (key.neighbour(Kind::ReplicaSet, name(set)), patch)));
    }

    /// One pod at a time, as with `OrderedReady`.
    fn keep_order(&mut self, objects: &Objects, key: &ObjectRef, set: &Value, now: Duration, writes: &mut Writes) {
        let pods: Vec<_> = objects.children(Kind::Worker, set).collect();
        report(writes, key, set, &pods, json!({"updateRevision": tag(set), "updatedReplicas": updated(set, &pods)}));
        let at = |ordinal: i64| objects.get(&key.neighbour(Kind::Worker, &format!("web-{ordinal}")));
        let outdated = (0..size(set))
            .rev()
            .filter_map(at)
            .find(|pod| pod["metadata"]["labels"]["controller-revision-hash"] != tag(set));
        self.has_foreign_surplus |= outdated.is_some();
        match (0..size(set)).find(|ordinal| !at(*ordinal).is_some_and(is_ready)) {
            Some(ordinal) => writes.extend(at(ordinal).is_none().then(|| pod(set, &format!("web-{ordinal}"), now))),
            None => writes.extend((size(set)..10).rev().find_map(at).or(outdated).and_then(|pod| self.delete(pod))),
        }
    }
}
