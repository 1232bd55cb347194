//! What a user would write.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::*;

pub const HASH_LABEL: &str = "rollouts-pod-template-hash";
pub const INSTANCE_LABEL: &str = "argo-rollouts.argoproj.io/controller-instance-id";
pub const REVISION: &str = "rollout.argoproj.io/revision";
pub const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");

pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    object_with(kind, name, json!({"spec": spec}))
}

/// For a kind that has other `fields` than a spec.
pub fn object_with(kind: &str, name: &str, fields: Value) -> Value {
    merged(json!({"apiVersion": api_version(kind), "kind": kind, "metadata": {"name": name}}), fields)
}

pub fn secret(name: &str, data: Value) -> Value {
    object_with("Secret", name, json!({"stringData": data}))
}

/// It selects the pods of the Rollout `web`.
pub fn service(name: &str) -> Value {
    object("Service", name, json!({"clusterIP": "None", "selector": {"app": "web"}, "ports": [{"port": 80}]}))
}

/// A patch.
pub fn instance_label(id: &str) -> Value {
    json!({"metadata": {"labels": {INSTANCE_LABEL: id}}})
}

pub fn with_container(workload: Value, container: &Value) -> Value {
    merged(workload, json!({"spec": {"template": {"spec": {"containers": [container]}}}}))
}

pub fn with_image(workload: Value, tag: &str) -> Value {
    with_container(workload, &json!({"name": "web", "image": format!("web:{tag}")}))
}

/// A canary Rollout of the image `web:v1`, whose only container is `web`.
pub fn rollout(name: &str, replicas: u32, canary: Value) -> Value {
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Rollout",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "web", "image": "web:v1"}]},
            },
            "strategy": {"canary": canary},
        },
    })
}

/// The same with a blue-green strategy, whose Services are `active` and `preview`.
pub fn blue_green(replicas: u32, strategy: Value) -> Value {
    let mut manifest = rollout("web", replicas, Value::Null);
    manifest["spec"]["strategy"] =
        json!({"blueGreen": merged(json!({"activeService": "active", "previewService": "preview"}), strategy)});
    manifest
}

/// Steps that pause at each weight, so the pauses are steps 1, 3, 5 and so on.
pub fn pausing_at(weights: &[u32]) -> Value {
    let steps = weights.iter().flat_map(|weight| [json!({"setWeight": weight}), json!({"pause": {}})]);
    json!({"steps": steps.collect::<Value>()})
}

pub fn source_workload(kind: &str, replicas: u32) -> Value {
    let mut spec = rollout("web", replicas, Value::Null)["spec"].take();
    spec.as_object_mut().unwrap().remove("strategy");
    let object = json!({"kind": kind, "metadata": {"name": "source"}});
    match kind {
        "PodTemplate" => merged(object, json!({"apiVersion": "v1", "template": spec["template"]})),
        _ => merged(object, json!({"apiVersion": "apps/v1", "spec": spec})),
    }
}

pub fn referring_to(workload: &Value, replicas: u32, canary: Value) -> Value {
    let mut manifest = rollout("web", replicas, canary);
    let spec = manifest["spec"].as_object_mut().unwrap();
    spec.retain(|field, _| field != "template" && (field != "selector" || workload["kind"] == "PodTemplate"));
    spec.insert(
        "workloadRef".into(),
        json!({"apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": "source"}),
    );
    manifest
}

/// A metric whose Job succeeds unless the tag says `failing`, after as many seconds as `slowN` says.
pub fn job_metric(tag: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "check", "image": format!("check:{tag}")}]});
    json!({"name": "check", "provider": {"job": {"spec": {"backoffLimit": 0, "template": {"spec": pod}}}}})
}

/// Judges the success rate of the pods with `{{args.hash}}` every second, with no end: 95% passes, under 80% fails.
/// What lies between, and the time before Prometheus has data, is inconclusive, and tolerated for 100 measurements.
pub fn success_rate_metric() -> Value {
    let pods = r#"namespace="{{args.namespace}}",rollouts_pod_template_hash="{{args.hash}}""#;
    let rate = |filter: &str| format!("sum(rate(http_requests_total{{ {pods}{filter} }}[10s]))");
    json!({
        "name": "success-rate",
        "interval": "1s",
        "inconclusiveLimit": 100,
        "successCondition": "len(result) > 0 && result[0] >= 0.95",
        "failureCondition": "len(result) > 0 && result[0] < 0.8",
        "provider": {"prometheus": {"query": format!("{} / ({} > 0)", rate(r#",code="200""#), rate(""))}},
    })
}

/// An AnalysisTemplate with the arguments that [`analysis`] supplies.
pub fn template(name: &str, metric: Value) -> Value {
    object("AnalysisTemplate", name, json!({"args": [{"name": "namespace"}, {"name": "hash"}], "metrics": [metric]}))
}

/// The value of a step's or the strategy's `analysis`, which has `template` judge the canary.
pub fn analysis(template: &str) -> Value {
    json!({
        "templates": [{"templateName": template}],
        "args": [
            {"name": "namespace", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
            {"name": "hash", "valueFrom": {"podTemplateHashValue": "Latest"}},
        ],
    })
}

pub fn example_objects(file: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(&fs::read_to_string(Path::new(EXAMPLES).join(file)).unwrap()).unwrap()
}
