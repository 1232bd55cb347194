//! Editing etcd, on a lab of its own since the API server is stopped for it.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, ResourceExt};
use serde_json::json;
use serin_lab::{Lab, LabOptions, Record};

#[tokio::test]
async fn what_is_written_to_the_store_is_served_afterwards() {
    let mut lab = Lab::start(LabOptions { controllers: Vec::new(), ..LabOptions::default() }).unwrap();
    lab.apply("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: old, namespace: default}").unwrap();
    let prefix = "/registry/configmaps/default/";
    // Enough to pass both of a transaction's limits: small ones by their number, and large ones by their size.
    let record = |number: usize| {
        let metadata = json!({"name": format!("new-{number}"), "namespace": "default"});
        let data = json!({"text": "x".repeat(if number < 200 { 1 } else { 100_000 })});
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        Record { key: format!("{prefix}new-{number}"), value: object.to_string().into() }
    };

    lab.edit_store(&["/api/v1/configmaps"], |store| {
        let keys: Vec<_> = store.read(prefix)?.into_iter().map(|record| record.key).collect();
        assert_eq!(keys, [format!("{prefix}old")]);
        store.delete(prefix)?;
        store.write((0..220).map(record))
    })
    .unwrap();

    let maps = Api::<ConfigMap>::namespaced(lab.client().await.unwrap(), "default");
    let names: Vec<_> = maps.list_metadata(&Default::default()).await.unwrap().iter().map(|it| it.name_any()).collect();
    assert_eq!(names.len(), 220);
    assert!(names.iter().all(|name| name.starts_with("new-")), "{names:?}");
}
