//! The lab as its users see it. Tests share one lab and take a namespace each.

#![allow(clippy::unwrap_used)]

mod access;
mod cleanup;
mod metrics;
mod pods;
mod store;

use std::fmt::Debug;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use serin_lab::{Lab, LabOptions};

static LAB: LazyLock<Lab> =
    LazyLock::new(|| Lab::start(LabOptions { crds: crd("Gadget"), ..LabOptions::default() }).unwrap());

/// Polls until `observe` gives `expected`.
async fn eventually<T: PartialEq<E> + Debug, E: Debug>(expected: E, mut observe: impl AsyncFnMut() -> T) {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        let observed = observe().await;
        if observed == expected {
            return;
        }
        assert!(Instant::now() < deadline, "expected {expected:?}, last saw {observed:?}");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

fn kubectl(args: &str) -> String {
    let output = LAB.kubectl().args(args.split(' ')).output().unwrap();
    assert!(output.status.success(), "kubectl {args}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Applies the object, named `web`, in a namespace that is made if need be.
fn apply_in(namespace: &str, api_version: &str, kind: &str, spec: Value) {
    let metadata = json!({"name": "web", "namespace": namespace});
    let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
    LAB.apply(&format!("---\n{namespace}\n---\n{object}")).unwrap();
}

fn replica_set(namespace: &str, tag: &str, replicas: u32) {
    let labels = json!({"app": "web", "rollouts-pod-template-hash": "5f6d"});
    let containers = json!([{"name": "web", "image": format!("web:{tag}")}, {"name": "side", "image": "side:failing"}]);
    let spec = json!({
        "replicas": replicas,
        "minReadySeconds": 1,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}},
    });
    apply_in(namespace, "apps/v1", "ReplicaSet", spec);
}

fn crd(kind: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    format!(
        "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {plural}.serin.dev}}
spec:
  group: serin.dev
  scope: Namespaced
  names: {{kind: {kind}, plural: {plural}}}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}
"
    )
}
