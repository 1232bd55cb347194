//! The routers' CRDs: those in the file that `SERIN_TEST_ROUTER_CRDS` names, and for the rest stand-ins that accept anything.

use std::sync::Once;

use serde_json::{Value, json};

use crate::support::*;

pub fn stand_in(kind: &str) -> Value {
    let (group, version) = api_version(kind).split_once('/').unwrap();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{}.{group}", plural(kind)),
            "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in for tests"},
        },
        "spec": {
            "group": group,
            "scope": if kind == "GatewayClass" { "Cluster" } else { "Namespaced" },
            "names": {"kind": kind, "plural": plural(kind)},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}],
        },
    })
}

pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let real = std::env::var_os("SERIN_TEST_ROUTER_CRDS").map(|file| std::fs::read_to_string(file).unwrap());
        let kinds = ROUTER_KINDS.iter().flat_map(|(_, kinds)| kinds.split(' '));
        let real = real.unwrap_or_default();
        let lacking =
            kinds.map(stand_in).filter(|crd| !real.contains(&format!("name: {}", text(&crd["metadata"]["name"]))));
        LAB.install_crds(&lacking.fold(real.clone(), |all, crd| format!("{all}\n---\n{crd}"))).unwrap();
    });
}
