//! ScaledObjects whose triggers each have TLS settings of their own.

use anyhow::Result;
use axum::Router;
use serde_json::{Value, json};

use super::{Tenants, build_object, build_workload_spec, create_object};
use crate::cluster::Cluster;
use crate::scenarios::serve;

const TRIGGERS_PER_OBJECT: usize = 32;
const MISMATCHED_KEY_NAMESPACE: &str = "mismatched-keys";

/// A Deployment, and its ScaledObject. `build_trigger` gets a text that makes its certificate unlike any other.
fn build_scaled_workload(index: usize, build_trigger: impl Fn(String) -> Value) -> Vec<Value> {
    let name = format!("worker-{index}");
    let triggers: Vec<_> =
        (0..TRIGGERS_PER_OBJECT).map(|trigger| build_trigger(format!("# {index} {trigger}\n"))).collect();
    let spec = json!({"scaleTargetRef": {"name": name}, "pollingInterval": 5, "triggers": triggers});
    vec![
        build_object("apps/v1", "Deployment", &name, build_workload_spec(&name, 1)),
        build_object("keda.sh/v1alpha1", "ScaledObject", &name, spec),
    ]
}

pub(super) async fn create_scaled_objects(tenants: &mut Tenants<'_>) -> Result<()> {
    let certificate = rcgen::generate_simple_self_signed(["client".into()])?.cert.pem();
    let other_key = rcgen::KeyPair::generate()?.serialize_pem();
    let reply = r#"{"status":"success","data":{"resultType":"vector","result":[{"value":[1,"1"]}]}}"#;
    let url = serve(Router::new().fallback(move |_request_body: String| async move { reply })).await?;

    let build_external = |comment: String| {
        let address = url.trim_start_matches("http://");
        let metadata = json!({"scalerAddress": address, "tlsClientCert": comment + &certificate});
        json!({"type": "external", "metadata": metadata, "authenticationRef": {"name": "client"}})
    };
    tenants.populate(MISMATCHED_KEY_NAMESPACE, 20, |index| build_scaled_workload(index, build_external)).await?;
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "client"}, "stringData": {"key": other_key}});
    let references = json!({"secretTargetRef": [{"parameter": "tlsClientKey", "name": "client", "key": "key"}]});
    for object in [secret, build_object("keda.sh/v1alpha1", "TriggerAuthentication", "client", references)] {
        create_object(tenants.cluster, MISMATCHED_KEY_NAMESPACE, &object).await?;
    }

    let build_prometheus = |comment: String| {
        let metadata = json!({"serverAddress": url, "query": "up", "threshold": "1", "ca": comment + &certificate});
        json!({"type": "prometheus", "metadata": metadata})
    };
    tenants.populate("connection-settings", 10, |index| build_scaled_workload(index, build_prometheus)).await
}

/// An object with a mismatched key must say so, and every other must be active.
pub(super) async fn find_pending_object(cluster: &Cluster) -> Result<Option<String>> {
    let objects: Value = cluster.get("/apis/keda.sh/v1alpha1/scaledobjects").await?;
    let is_done = |object: &Value| {
        let conditions = &object["status"]["conditions"];
        if object["metadata"]["namespace"] == MISMATCHED_KEY_NAMESPACE {
            return conditions.to_string().contains("KeyMismatch");
        }
        conditions
            .as_array()
            .into_iter()
            .flatten()
            .any(|condition| condition["type"] == "Active" && condition["status"] == "True")
    };
    let pending = objects["items"].as_array().into_iter().flatten().find(|object| !is_done(object));
    Ok(pending.map(|object| {
        let metadata = &object["metadata"];
        format!(
            "ScaledObject {} in {} has the conditions {}",
            metadata["name"], metadata["namespace"], object["status"]["conditions"]
        )
    }))
}
