//! Users, their audit trail, and applying manifests.

use std::path::Path;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::config::Kubeconfig;
use kube::{Api, Client, Config};
use serde_json::json;

use crate::{LAB, apply_in, crd, eventually, kubectl};

async fn config_maps(kubeconfig: &Path) -> Api<ConfigMap> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await.unwrap();
    config.proxy_url = None;
    Api::default_namespaced(Client::try_from(config).unwrap())
}

fn trail(user: &str) -> Vec<String> {
    let mut entries = LAB.audit(user).unwrap();
    entries.sort_by_key(|entry| entry.time);
    let lines = entries.iter().map(|e| format!("{} {} {}/{} {}", e.verb, e.resource, e.namespace, e.name, e.code));
    lines.collect()
}

#[tokio::test]
async fn the_audit_log_lists_a_users_requests() {
    let user = "team/\"é\" <x>";
    let api = config_maps(&LAB.kubeconfig_for(user).unwrap()).await;
    let map = serde_json::from_value(json!({"metadata": {"name": "audited"}})).unwrap();
    api.create(&Default::default(), &map).await.unwrap();
    api.get("absent").await.unwrap_err();
    let _watch = api.watch(&Default::default(), "0").await.unwrap();
    let expected =
        ["create configmaps default/audited 201", "get configmaps default/absent 404", "watch configmaps default/ 200"];
    eventually(expected, async || trail(user)).await;
    assert!(trail("nobody").is_empty());
    assert!(LAB.kubeconfig_for("serin-lab:admin").unwrap_err().to_string().contains("reserved"));
}

#[tokio::test]
async fn an_unprivileged_user_has_what_rbac_grants() {
    let api = config_maps(&LAB.unprivileged_kubeconfig_for("guest").unwrap()).await;
    api.list(&Default::default()).await.unwrap_err();
    eventually(["list configmaps default/ 403"], async || trail("guest")).await;
    kubectl("create role reader --verb=list --resource=configmaps");
    kubectl("create rolebinding reader --role=reader --user=guest");
    eventually(true, async || api.list(&Default::default()).await.is_ok()).await;
}

#[test]
fn crds_are_usable_once_installed() {
    LAB.install_crds(&crd("Widget")).unwrap();
    for kind in ["Widget", "Gadget"] {
        apply_in("crds", "serin.dev/v1", kind, json!({"size": 3}));
        assert_eq!(kubectl(&format!("get {kind} web -n crds -o jsonpath={{.spec.size}}")), "3");
    }
}

#[test]
fn a_refused_manifest_gives_the_servers_reason() {
    let error = LAB.apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: Not_A_Name}").unwrap_err().to_string();
    assert!(error.contains("metadata.name: Invalid value"), "{error}");
}
