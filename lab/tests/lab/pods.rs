//! Each behaviour of the simulated nodes, as the real controllers and kubectl see it.

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::apps::v1::ReplicaSet;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, PodCondition};
use kube::Api;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::json;

use crate::{LAB, apply_in, eventually, kubectl, replica_set};

async fn await_available(namespace: &str, replicas: i32) {
    let api = Api::<ReplicaSet>::namespaced(LAB.client().await.unwrap(), namespace);
    eventually(Some(replicas), async || api.get("web").await.unwrap().status?.available_replicas).await;
}

/// The READY and STATUS columns of `kubectl get pods`.
fn listed(namespace: &str) -> Vec<String> {
    let table = kubectl(&format!("get pods -n {namespace} --no-headers"));
    table.lines().map(|row| row.split_whitespace().skip(1).take(2).collect::<Vec<_>>().join(" ")).collect()
}

fn readiness(pod: &Pod) -> Option<&PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == "Ready")
}

#[tokio::test]
async fn plain_pods_become_available_and_go_when_deleted() {
    replica_set("plain", "v1", 3);
    await_available("plain", 3).await;
    assert_eq!(listed("plain"), ["2/2 Running"; 3]);
    kubectl("delete replicaset web -n plain");
    eventually(0, async || listed("plain").len()).await;
}

#[tokio::test]
async fn a_slow_pod_waits() {
    replica_set("slow", "v1-slow4", 1);
    await_available("slow", 1).await;
    let pods = Api::<Pod>::namespaced(LAB.client().await.unwrap(), "slow");
    let pod = &pods.list(&Default::default()).await.unwrap().items[0];
    let created = pod.metadata.creation_timestamp.as_ref().unwrap().0;
    let ready = readiness(pod).unwrap().last_transition_time.as_ref().unwrap().0;
    assert!(ready.duration_since(created).as_secs() >= 4, "created {created}, ready {ready}");
}

#[tokio::test]
async fn a_failing_pod_crash_loops_until_its_image_is_mended() {
    replica_set("failing", "v1-failing", 1);
    eventually(["0/2 CrashLoopBackOff"], async || listed("failing")).await;
    kubectl("set image pods --all -n failing web=web:v2");
    await_available("failing", 1).await;
}

#[tokio::test]
async fn a_flapping_pod_loses_and_regains_readiness() {
    replica_set("flapping", "v1-flapping1", 1);
    let pods = Api::<Pod>::namespaced(LAB.client().await.unwrap(), "flapping");
    let changes = watcher(pods, Default::default())
        .applied_objects()
        .try_filter_map(async |pod| Ok(readiness(&pod).map(|ready| ready.status == "True")))
        .try_skip_while(|ready| std::future::ready(Ok(!ready)))
        .take(3)
        .try_collect::<Vec<_>>();
    let changes = tokio::time::timeout(std::time::Duration::from_secs(180), changes).await;
    assert_eq!(changes.unwrap().unwrap(), [true, false, true]);
    kubectl("delete replicaset web -n flapping");
}

#[tokio::test]
async fn a_pod_that_names_a_node_goes_when_deleted() {
    apply_in("bound", "v1", "Pod", json!({"nodeName": "a", "containers": [{"name": "web", "image": "web"}]}));
    eventually(["1/1 Running"], async || listed("bound")).await;
    kubectl("delete pod web -n bound --timeout=180s");
    assert!(listed("bound").is_empty());
}

#[tokio::test]
async fn a_job_sees_its_deleted_pod_stop() {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "job", "image": "job:slow3600"}]});
    apply_in("job-deleted", "batch/v1", "Job", json!({"podReplacementPolicy": "Failed", "template": {"spec": pod}}));
    eventually(["1/1 Running"], async || listed("job-deleted")).await;
    kubectl("delete pods --all -n job-deleted --wait=false");
    let jobs = Api::<Job>::namespaced(LAB.client().await.unwrap(), "job-deleted");
    eventually(Some(1), async || jobs.get("web").await.unwrap().status?.failed).await;
}

#[tokio::test]
async fn jobs_finish() {
    for (tag, verdict, row) in [
        ("v1", "Complete", "0/1 Completed"),
        ("slow1", "Complete", "0/1 Completed"),
        ("v1-failing", "Failed", "0/1 Error"),
    ] {
        let namespace = &format!("job-{tag}");
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "job", "image": format!("job:{tag}")}]});
        apply_in(namespace, "batch/v1", "Job", json!({"backoffLimit": 0, "template": {"spec": pod}}));
        let jobs = Api::<Job>::namespaced(LAB.client().await.unwrap(), namespace);
        let last_condition = async || Some(jobs.get("web").await.unwrap().status?.conditions?.pop()?.type_);
        eventually(Some(verdict.to_owned()), last_condition).await;
        assert_eq!(listed(namespace), [row]);
    }
}
