//! Large ReplicaSets, contested Services and routes chosen by selector; and the Rollout that is aborted beside them.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use serin_crds::names::LABEL_POD_TEMPLATE_HASH;

use super::{Tenants, build_object, build_workload_spec, create_object};
use crate::cluster::{Cluster, GROUP};
use crate::controller::Controller;
use crate::requests::{Requests, is_write};

const REPLICA_SET_BYTES: usize = 500_000;
const ROUTES_PER_ROLLOUT: usize = 50;
const CONTESTED_NAMESPACE: &str = "contested-services";
const ROUTE_NAMESPACE: &str = "selected-routes";
const BYSTANDER: &str = "bystander";
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Accepts any HTTPRoute.
pub(super) fn build_route_crd() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": "httproutes.gateway.networking.k8s.io",
            "annotations": {"api-approved.kubernetes.io": "unapproved, for the load test"},
        },
        "spec": {
            "group": "gateway.networking.k8s.io",
            "names": {"kind": "HTTPRoute", "plural": "httproutes"},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn build_rollout(name: &str, replicas: u32, canary: Value) -> Value {
    let mut spec = build_workload_spec(name, replicas);
    spec["strategy"] = json!({"canary": canary});
    build_object("argoproj.io/v1alpha1", "Rollout", name, spec)
}

fn build_service(name: &str, app: &str) -> Value {
    build_object("v1", "Service", name, json!({"selector": {"app": app}, "ports": [{"port": 80}]}))
}

fn build_large_replica_set(index: usize) -> Vec<Value> {
    let name = format!("large-{index}");
    let mut spec = build_workload_spec(&name, 0);
    spec["template"]["spec"]["containers"][0]["args"] = json!(["x".repeat(REPLICA_SET_BYTES)]);
    vec![build_object("apps/v1", "ReplicaSet", &name, spec)]
}

fn build_contested_rollout(index: usize) -> Vec<Value> {
    let name = format!("app-{index}");
    vec![build_service(&name, &name), build_rollout(&name, 1, json!({"stableService": name}))]
}

/// The selector matches only the first of its routes.
fn build_routed_rollout(index: usize) -> Vec<Value> {
    let (name, canary_name) = (format!("app-{index}"), format!("app-{index}-canary"));
    let backends = json!([{"name": name, "port": 80, "weight": 1}, {"name": canary_name, "port": 80, "weight": 1}]);
    let build_route = |route| {
        let spec = json!({"rules": [{"backendRefs": backends}]});
        build_object("gateway.networking.k8s.io/v1", "HTTPRoute", &format!("{name}-{route}"), spec)
    };
    let plugin = json!({"httpRouteSelector": {"matchLabels": {"app": format!("{name}-0")}}});
    let routing = json!({"plugins": {"argoproj-labs/gatewayAPI": plugin}});
    let canary = json!({"stableService": name, "canaryService": canary_name, "trafficRouting": routing});
    let others = [build_service(&name, &name), build_service(&canary_name, &name), build_rollout(&name, 1, canary)];
    (0..ROUTES_PER_ROLLOUT).map(build_route).chain(others).collect()
}

pub(super) async fn create_objects(tenants: &mut Tenants<'_>) -> Result<()> {
    tenants.populate("large-replica-sets", 250, build_large_replica_set).await?;
    tenants.populate(CONTESTED_NAMESPACE, 10, build_contested_rollout).await?;
    tenants.populate(ROUTE_NAMESPACE, 10, build_routed_rollout).await?;
    tenants.cluster.create_namespace(BYSTANDER).await?;
    let rollout = build_rollout(BYSTANDER, 2, json!({"steps": [{"setWeight": 50}, {"pause": {}}]}));
    create_object(tenants.cluster, BYSTANDER, &rollout).await
}

/// Removes the hash from a contested Service's selector whenever the controller adds it, as a GitOps tool may.
pub(super) async fn reset_selectors(cluster: Cluster) {
    let services = kube::Api::<Service>::namespaced(cluster.0.clone(), CONTESTED_NAMESPACE);
    let mut changes = watcher(services, watcher::Config::default()).default_backoff().applied_objects().boxed();
    while let Some(change) = changes.next().await {
        let Ok(service) = change else { continue };
        let selector = service.spec.as_ref().and_then(|spec| spec.selector.as_ref());
        if selector.is_some_and(|selector| selector.contains_key(LABEL_POD_TEMPLATE_HASH)) {
            let path =
                format!("/api/v1/namespaces/{CONTESTED_NAMESPACE}/services/{}?fieldManager=gitops", service.name_any());
            // `check_requests` notices if these fail.
            let _ = cluster.merge_patch(&path, &json!({"spec": {"selector": {LABEL_POD_TEMPLATE_HASH: null}}})).await;
        }
    }
}

/// Checks that the Services were contested, and that the selected routes were found.
pub(super) fn check_requests(requests: &Requests) -> Result<()> {
    let first_service_writes = requests.count(|entry| {
        is_write(entry)
            && entry.namespace == CONTESTED_NAMESPACE
            && entry.resource == "services"
            && entry.name == "app-0"
    });
    ensure!(first_service_writes > 1.0, "the controller never restored a selector in {CONTESTED_NAMESPACE}");
    let route_writes = requests.count(|entry| is_write(entry) && entry.resource == "httproutes");
    ensure!(route_writes > 0.0, "the controller wrote no route in {ROUTE_NAMESPACE}");
    Ok(())
}

/// The Rollout of a tenant that causes no load.
pub(super) struct Bystander<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) controller: &'a Controller,
    pub(super) timeout: Duration,
}

impl Bystander<'_> {
    fn get_path() -> String {
        format!("{GROUP}/namespaces/{BYSTANDER}/rollouts/{BYSTANDER}")
    }

    pub(super) async fn wait_for_phase(&self, phase: &str) -> Result<()> {
        let started = Instant::now();
        loop {
            self.controller.check_alive()?;
            let status = &self.cluster.get::<Value>(&Self::get_path()).await?["status"];
            if status["phase"] == phase {
                return Ok(());
            }
            ensure!(started.elapsed() < self.timeout, "the Rollout {BYSTANDER} did not become {phase}: {status}");
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Starts an update, and aborts it at its pause. Status is the last write of a reconcile, so it ends the timing.
    pub(super) async fn time_abort(&self, revision: usize) -> Result<Duration> {
        let containers = json!([{"name": "app", "image": format!("app:v{revision}")}]);
        self.cluster
            .merge_patch(&Self::get_path(), &json!({"spec": {"template": {"spec": {"containers": containers}}}}))
            .await?;
        self.wait_for_phase("Paused").await?;
        let started = Instant::now();
        self.cluster.merge_patch(&(Self::get_path() + "/status"), &json!({"status": {"abort": true}})).await?;
        self.wait_for_phase("Degraded").await?;
        Ok(started.elapsed())
    }
}
