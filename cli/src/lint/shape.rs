//! Holds an object against its CRD's schema, as the API server does for kubectl.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};
use serin_controller::vetting::{Finding, Severity};
use serin_crds::spelling::nearest;
use serin_crds::{FieldError, definitions};

use super::types::mismatch;
use crate::api::Kind;

/// Of each severity, in one object.
const MOST_FINDINGS: usize = 100;
const MOST_NAMES_LISTED: usize = 8;
/// Each is a field of a type that later versions of Kubernetes add to: a pod's spec, and a Job's.
const SIGNS_OF_KUBERNETES: [&str; 2] = ["containers", "backoffLimit"];

static METADATA: LazyLock<Value> = LazyLock::new(definitions::metadata_schema);

fn schema(kind: Kind) -> &'static Value {
    static ARGO: LazyLock<Vec<Value>> = LazyLock::new(|| completed(definitions::all()));
    static KEDA: LazyLock<Vec<Value>> = LazyLock::new(|| completed(definitions::for_scaling()));
    static JOB_SETS: LazyLock<Vec<Value>> = LazyLock::new(|| completed(definitions::for_job_sets()));
    let schemas = match kind {
        Kind::JobSet => &JOB_SETS,
        kind if kind.is_for_scaling() => &KEDA,
        _ => &ARGO,
    };
    schemas.iter().find(|schema| schema["title"] == kind.name()).unwrap_or(&Value::Null)
}

fn completed(definitions: Vec<Value>) -> Vec<Value> {
    let complete = |mut definition: Value| {
        let mut schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take();
        schema["title"] = definition["spec"]["names"]["kind"].take();
        // An exported object has a status, which is not its author's.
        (schema["properties"]["metadata"], schema["properties"]["status"]) = (METADATA.clone(), json!({}));
        schema
    };
    definitions.into_iter().map(complete).collect()
}

/// Mends `object` as far as what was meant is plain, and removes the rest. Returns the paths of that rest.
pub fn check(kind: Kind, object: &mut Value, findings: &mut Vec<Finding>) -> Vec<String> {
    let mut walk = Walk { findings, spoilt: Vec::new() };
    let root =
        Site { path: String::new(), schema: schema(kind), around: None, is_kubernetes: false, is_unchecked: false };
    walk.value(object, &root);
    walk.spoilt
}

/// A field, and those around it.
struct Site<'a> {
    path: String,
    schema: &'a Value,
    around: Option<&'a Site<'a>>,
    is_kubernetes: bool,
    /// The CRD lets anything through, for a pod to be judged by.
    is_unchecked: bool,
}

fn has_field(schema: &Value, name: &str) -> bool {
    schema.get("items").unwrap_or(schema)["properties"].get(name).is_some()
}

impl<'a> Site<'a> {
    fn inner(&'a self, path: String, schema: &'a Value) -> Self {
        let is_kubernetes = self.is_kubernetes || SIGNS_OF_KUBERNETES.iter().any(|sign| has_field(schema, sign));
        Self { path, schema, around: Some(self), is_kubernetes, is_unchecked: self.is_unchecked }
    }

    fn path_of(&self, key: &str) -> String {
        let is_word = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-') && !key.is_empty();
        let path = if is_word { format!("{}.{key}", self.path) } else { format!("{}[{key:.317}]", self.path) };
        path.trim_start_matches('.').into()
    }

    fn fields(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + Clone + use<'a> {
        self.schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| (name.as_str(), schema))
    }

    /// Advice for a field that is known one level in, further out or in a namesake, and whether that place is Kubernetes' too.
    fn home_of(&self, name: &str) -> Option<(String, bool)> {
        let mut outer = std::iter::successors(self.around, |site| site.around);
        let outer = outer.find(|site| site.schema["properties"].get(name).is_some()).map(|site| {
            let home = if site.path.is_empty() { "at the top".into() } else { format!("in {}", site.path) };
            (format!("if it belongs {home}, indent it less"), site.is_kubernetes)
        });
        let inner: Vec<_> = self.fields().filter(|(_, it)| has_field(it, name)).map(|(name, _)| name).collect();
        let inner =
            (1..=3).contains(&inner.len()).then(|| (format!("it may belong under {}", inner.join(" or ")), true));
        inner.or(outer).or_else(|| self.namesake_with(name))
    }

    /// As a container's `securityContext` is taken for the pod's.
    fn namesake_with(&self, name: &str) -> Option<(String, bool)> {
        let own = self.path.rsplit('.').next()?;
        let mut outer = std::iter::successors(self.around, |site| site.around);
        let site = outer.find(|site| has_field(&site.schema["properties"][own], name))?;
        Some((format!("it belongs in {}", site.path_of(own)), site.is_kubernetes))
    }
}

struct Walk<'a> {
    findings: &'a mut Vec<Finding>,
    spoilt: Vec<String>,
}

impl Walk<'_> {
    fn note(&mut self, severity: Severity, problem: FieldError) {
        if self.findings.iter().filter(|earlier| earlier.severity == severity).count() < MOST_FINDINGS {
            self.findings.push(Finding { severity, problem });
        }
    }

    fn spoil(&mut self, problem: FieldError) {
        self.spoilt.push(problem.path.clone());
        self.note(Severity::Error, problem);
    }

    /// Returns whether it is now of the right type.
    fn value(&mut self, value: &mut Value, site: &Site) -> bool {
        if let Some((advice, meant)) = mismatch(value, site.schema, site.is_unchecked) {
            let problem = FieldError::new(&site.path, format!("Invalid value: {advice}"));
            let Some(meant) = meant else {
                self.spoil(problem);
                return false;
            };
            self.note(Severity::Error, problem);
            *value = meant;
        }
        match value {
            Value::Array(items) if site.schema["items"].is_object() => self.items(items, site),
            Value::Object(fields) if site.schema["type"] == "object" => self.fields(fields, site),
            _ => {}
        }
        true
    }

    fn items(&mut self, items: &mut [Value], site: &Site) {
        let (schema, mut seen) = (&site.schema["items"], HashSet::new());
        let keys: Vec<_> = site.schema["x-kubernetes-list-map-keys"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        for (at, item) in items.iter_mut().enumerate() {
            let inner = site.inner(format!("{}[{at}]", site.path), schema);
            if !self.value(item, &inner) {
                // Later entries keep their positions.
                *item = if schema["type"] == "object" { json!({}) } else { "".into() };
                continue;
            }
            let part = |key: &&str| item.get(key).unwrap_or(&schema["properties"][key]["default"]).clone();
            let (identity, what) = match site.schema["x-kubernetes-list-type"].as_str() {
                Some("map") => (keys.iter().map(part).collect(), keys.join(" and ")),
                Some("set") => (item.clone(), "value".into()),
                _ => continue,
            };
            if !seen.insert(identity.to_string()) && !site.is_unchecked {
                let message = format!("Duplicate value: an earlier entry has the same {what}; remove or change one");
                self.spoil(FieldError::new(inner.path, message));
            }
        }
    }

    fn fields(&mut self, fields: &mut Map<String, Value>, site: &Site) {
        if site.schema["x-kubernetes-preserve-unknown-fields"] == true {
            return;
        }
        let given: HashSet<_> = fields.keys().cloned().collect();
        let mut spoilt = HashSet::new();
        for (key, mut value) in std::mem::take(fields) {
            let path = site.path_of(&key);
            let schema_of = |key: &str| site.schema["properties"].get(key).or(site.schema.get("additionalProperties"));
            let key = if schema_of(&key).is_some() { Some(key) } else { self.unknown(key, &given, site) };
            let Some(key) = key else { continue };
            let is_kept = match schema_of(&key) {
                None => true,
                Some(_) if value.is_null() && site.is_unchecked => true,
                Some(schema) if value.is_null() => {
                    let is_typed = !schema["type"].is_null() || schema["x-kubernetes-int-or-string"] == true;
                    if site.path.starts_with("spec") && is_typed {
                        let advice = "it has no value, which a server-side apply refuses; remove it, or fill it in";
                        self.note(Severity::Warning, FieldError::new(path, advice));
                    }
                    continue;
                }
                Some(schema) => match definitions::unchecked_pod_field_schema(&key)
                    .filter(|_| site.is_kubernetes && schema["type"].is_null())
                {
                    Some(own) => self.value(&mut value, &Site { is_unchecked: true, ..site.inner(path, &own) }),
                    None => self.value(&mut value, &site.inner(path, schema)),
                },
            };
            if is_kept {
                fields.insert(key, value);
            } else {
                spoilt.insert(key);
            }
        }
        let required = site.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for name in required.filter(|name| !site.is_unchecked && !fields.contains_key(*name) && !spoilt.contains(*name))
        {
            let schema = &site.schema["properties"][name];
            if schema.get("default").is_none() {
                let meaning = schema["description"].as_str().map(|text| format!(". {text}")).unwrap_or_default();
                self.spoil(FieldError::required(site.path_of(name), format_args!("add it{meaning}")));
            }
        }
    }

    /// The key under which its value is to be kept, if any.
    fn unknown(&mut self, key: String, given: &HashSet<String>, site: &Site) -> Option<String> {
        let (path, names) = (site.path_of(&key), site.fields().map(|(name, _)| name));
        let unknown = |advice: String| FieldError::new(&path, format!("unknown field; {advice}"));
        if site.path.ends_with(".metadata") && METADATA["properties"].get(&key).is_some() {
            // Older versions of kubectl generate this one, as null, which `apply` drops.
            let (severity, refuser) = if key == "creationTimestamp" {
                (Severity::Warning, "kubectl create")
            } else {
                (Severity::Error, "kubectl")
            };
            let message = format!("only labels and annotations are kept here, and {refuser} refuses this; remove it");
            self.note(severity, FieldError::new(&path, message));
            return None;
        }
        let home = site.home_of(&key);
        match nearest(&key, names.clone()) {
            Some(meant) if !given.contains(meant) => {
                self.note(Severity::Error, unknown(format!("did you mean {meant}?")));
                return Some(meant.into());
            }
            Some(meant) if home.is_none() => self.spoil(unknown(format!("did you mean {meant}, which is set too?"))),
            _ if site.is_kubernetes && home.as_ref().is_none_or(|(_, is_kubernetes)| !is_kubernetes) => {
                let advice = home.map_or("otherwise remove it".into(), |(advice, _)| advice);
                let message = format!(
                    "unknown to Kubernetes 1.34; a newer field is passed on if the cluster's CRD has it; {advice}"
                );
                self.note(Severity::Warning, FieldError::new(&path, message));
                return Some(key);
            }
            _ => {
                let names: Vec<_> = names.collect();
                let advice = home.map(|(advice, _)| advice).unwrap_or_else(|| match names.len() {
                    1..=MOST_NAMES_LISTED => format!("remove it, or use one of {}", names.join(", ")),
                    _ => "remove it".into(),
                });
                self.spoil(unknown(advice));
            }
        }
        None
    }
}
