//! The CustomResourceDefinitions.

use k8s_openapi::Resource;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::fields::{Kind, OBJECT_META, VOLUME};
use crate::schema::of_kind;
use crate::{
    AnalysisRun, AnalysisTemplate, ClusterAnalysisTemplate, ClusterTriggerAuthentication, Experiment, JobSet, Rollout,
    ScaledJob, ScaledObject, TriggerAuthentication,
};

/// Those of Rollouts and analyses, ready to send to an API server.
pub fn all() -> Vec<Value> {
    let phase = || vec![column("Status", "string", ".status.phase", "The verdict, or Pending or Running")];
    let counts = vec![
        column("Desired", "integer", ".spec.replicas", "Pods asked for"),
        column("Current", "integer", ".status.replicas", "Pods of all versions"),
        column("Up-to-date", "integer", ".status.updatedReplicas", "Pods of the newest version"),
        column("Available", "integer", ".status.availableReplicas", "Pods that have been ready for minReadySeconds"),
    ];
    let mut rollout = definition::<Rollout>("ro", "Namespaced", counts);
    rollout["spec"]["versions"][0]["subresources"] = json!({
        "status": {},
        "scale": {
            "specReplicasPath": ".spec.replicas",
            "statusReplicasPath": ".status.HPAReplicas",
            "labelSelectorPath": ".status.selector",
        },
    });
    vec![
        rollout,
        definition::<AnalysisRun>("ar", "Namespaced", phase()),
        definition::<AnalysisTemplate>("at", "Namespaced", Vec::new()),
        definition::<ClusterAnalysisTemplate>("cat", "Cluster", Vec::new()),
        definition::<Experiment>("exp", "Namespaced", phase()),
    ]
}

/// Those of the `scaling` controller.
pub fn for_scaling() -> Vec<Value> {
    let condition = |name: &str, meaning| {
        column(name, "string", &format!(r#".status.conditions[?(@.type=="{name}")].status"#), meaning)
    };
    let scaler_columns = || {
        vec![
            column("Min", "integer", ".spec.minReplicaCount", "The lowest count"),
            column("Max", "integer", ".spec.maxReplicaCount", "The highest count"),
            condition("Ready", "Whether it is valid and its triggers answer"),
            condition("Active", "Whether there is work"),
            condition("Paused", "Whether an annotation holds it"),
            column("Triggers", "string", ".status.triggersTypes", "The types of its triggers"),
        ]
    };
    let target = vec![
        column("ScaleTargetKind", "string", ".status.scaleTargetKind", "The kind that it sizes"),
        column("ScaleTargetName", "string", ".spec.scaleTargetRef.name", "The workload that it sizes"),
    ];
    let fallback = vec![condition("Fallback", "Whether a failing trigger is stood in for")];
    let mut definitions = vec![
        definition::<ScaledObject>("so", "Namespaced", [target, scaler_columns(), fallback].concat()),
        definition::<ScaledJob>("sj", "Namespaced", scaler_columns()),
        definition::<TriggerAuthentication>("ta triggerauth", "Namespaced", Vec::new()),
        definition::<ClusterTriggerAuthentication>("cta clustertriggerauth", "Cluster", Vec::new()),
    ];
    definitions.iter_mut().for_each(|it| it["spec"]["versions"][0]["subresources"] = json!({"status": {}}));
    definitions
}

/// That of the `jobset` controller.
pub fn for_job_sets() -> Vec<Value> {
    let columns = vec![
        column("TerminalState", "string", ".status.terminalState", "How it ended"),
        column("Restarts", "string", ".status.restarts", "Restarts of all its Jobs together"),
        column("Completed", "string", r#".status.conditions[?(@.type=="Completed")].status"#, "Whether it succeeded"),
        column("Suspended", "string", ".spec.suspend", "Whether it is suspended"),
    ];
    let mut job_set = definition::<JobSet>("", "Namespaced", columns);
    job_set["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    vec![job_set]
}

/// The schema of an object's `metadata`, which no CRD spells out.
pub fn metadata_schema() -> Value {
    let mut schema = of_kind(Kind::Object(OBJECT_META)).to_value();
    schema["properties"]["managedFields"] = json!({"type": "array"});
    schema
}

/// The schema of a pod's field that the CRDs leave unchecked.
pub fn unchecked_pod_field_schema(name: &str) -> Option<Value> {
    match name {
        "volumes" => Some(of_kind(Kind::List(&Kind::Object(VOLUME))).to_value()),
        "limits" | "requests" => Some(of_kind(Kind::Map(&Kind::Quantity)).to_value()),
        _ => None,
    }
}

/// [`all`] as YAML documents, for `kubectl apply`.
pub fn yaml() -> String {
    to_yaml(&all())
}

pub fn to_yaml(definitions: &[Value]) -> String {
    serde_saphyr::to_string_multiple(definitions).expect("JSON can always be written as YAML")
}

fn column(name: &str, type_: &str, path: &str, description: &str) -> Value {
    json!({"name": name, "type": type_, "jsonPath": path, "description": description})
}

fn definition<K: Resource + JsonSchema>(short_names: &str, scope: &str, mut columns: Vec<Value>) -> Value {
    columns.push(column("Age", "date", ".metadata.creationTimestamp", "Time since creation"));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", K::URL_PATH_SEGMENT, K::GROUP)},
        "spec": {
            "group": K::GROUP,
            "scope": scope,
            "names": {
                "kind": K::KIND,
                "listKind": format!("{}List", K::KIND),
                "plural": K::URL_PATH_SEGMENT,
                "singular": K::KIND.to_lowercase(),
                "shortNames": short_names.split_whitespace().collect::<Value>(),
            },
            "versions": [{
                "name": K::VERSION,
                "served": true,
                "storage": true,
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": schema::<K>()},
            }],
        },
    })
}

fn schema<K: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07().for_serialize();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<K>().to_value();
    make_structural(&mut schema);
    for (name, type_) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        schema["properties"][name] = json!({"type": type_});
    }
    schema
}

/// Turns a derived schema into the subset that CRDs allow. A null is pruned by the API server, so none is declared.
fn make_structural(schema: &mut Value) {
    let Some(node) = schema.as_object_mut() else { return };
    node.remove("title");
    // The API server prunes what a schema does not name.
    node.retain(|key, value| key != "additionalProperties" || *value != false);
    if let Some(Value::Array(choices)) = node.get("anyOf")
        && let [Value::Object(inner), null] = choices.as_slice()
        && null["type"] == "null"
    {
        let inner = inner.clone();
        node.remove("anyOf");
        for (key, value) in inner {
            node.entry(key).or_insert(value);
        }
    }
    if let Some(Value::Array(types)) = node.get("type") {
        node["type"] = types[0].clone();
    }
    if let Some(Value::String(description)) = node.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    let required = node.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    for (name, property) in node.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        // The zero that decoding falls back on is not a default for the API server to store.
        if let Some(property) = property.as_object_mut()
            && (required.iter().any(|entry| entry == name) || property.get("default").is_some_and(Value::is_object))
        {
            property.remove("default");
        }
        make_structural(property);
    }
    for (_, child) in node.iter_mut().filter(|(key, _)| matches!(key.as_str(), "items" | "additionalProperties")) {
        make_structural(child);
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

    use super::*;

    fn root(definition: &Value) -> &Value {
        &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    }

    fn assert_structural(node: &Value, path: &str) {
        let is_untyped = ["x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields"].map(|key| &node[key]);
        assert!(node["type"].is_string() || is_untyped.contains(&&json!(true)), "{path} has no type");
        for (name, property) in node["properties"].as_object().into_iter().flatten() {
            let is_kubernetes = path.contains(".template.")
                || path.contains(".job.spec")
                || path.contains(".templates.spec")
                || path.is_empty();
            assert!(is_kubernetes || property["description"].is_string(), "{path}.{name} has no description");
            assert_structural(property, &format!("{path}.{name}"));
        }
        for child in ["items", "additionalProperties"].iter().filter_map(|key| node.get(key)) {
            assert_structural(child, path);
        }
    }

    #[test]
    fn each_is_structural_described_and_fits_in_the_last_applied_annotation() {
        for definition in [all(), for_job_sets()].concat() {
            let typed: CustomResourceDefinition = serde_json::from_value(definition.clone()).unwrap();
            assert_eq!(json!(typed), definition);
            assert_structural(root(&definition), "");
            assert!(definition.to_string().len() < 256 * 1024);
        }
    }

    #[test]
    fn a_rollout_keeps_the_markers_that_apply_and_the_hash_rely_on() {
        let definitions = all();
        let rollout = root(&definitions[0]);
        let spec = &rollout["properties"]["spec"];
        assert_eq!((&rollout["required"], &spec["required"]), (&json!(["spec"]), &Value::Null));
        assert_eq!(spec["properties"]["selector"]["x-kubernetes-validations"][0]["rule"], "self == oldSelf");
        let container = &spec["properties"]["template"]["properties"]["spec"]["properties"]["containers"]["items"];
        let ports = &container["properties"]["ports"];
        assert_eq!(ports["x-kubernetes-list-map-keys"], json!(["containerPort", "protocol"]));
        assert_eq!(ports["items"]["properties"]["protocol"]["default"], "TCP");
        assert_eq!(container["properties"]["terminationMessagePolicy"], json!({"type": "string"}));
    }

    #[test]
    fn the_yaml_says_the_same() {
        assert_eq!(serde_saphyr::from_multiple::<Value>(&yaml()).unwrap(), all());
    }
}
