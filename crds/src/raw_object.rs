//! Objects as they arrive, decoded no further than their identity.

use std::borrow::Cow;
use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference, Time};
use kube::Resource;
use kube::core::DynamicResourceScope;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::names::ANNOTATION_REVISION;
use crate::{FieldError, Kind, decode};

/// Any object, with its spec and status left as text: whatever they hold, its list page still decodes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Wire")]
pub struct RawObject {
    pub metadata: ObjectMeta,
    /// The position in `managedFields` of the entry for what Serin has written.
    pub field_claim: Option<usize>,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

impl RawObject {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// The `resourceVersion`, which within one kind is an increasing integer.
    pub fn version(&self) -> u64 {
        self.metadata.resource_version.as_deref().and_then(|text| text.parse().ok()).unwrap_or_default()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.as_ref()?.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    pub fn is_owned_by(&self, owner: &Self) -> bool {
        self.metadata.owner_references.iter().flatten().any(|by| by.uid == owner.uid())
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        self.metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
    }

    pub fn revision(&self) -> Option<u64> {
        self.annotation(ANNOTATION_REVISION)?.parse().ok()
    }

    pub fn spec<T: DeserializeOwned>(&self) -> Result<T, Malformed> {
        decode::from_json("spec", self.spec_json()).map_err(|problem| self.malformed(problem))
    }

    pub fn status<T: DeserializeOwned>(&self) -> Result<T, Malformed> {
        decode::from_json("status", self.status_json()).map_err(|problem| self.malformed(problem))
    }

    fn malformed(&self, problem: FieldError) -> Malformed {
        Malformed { object: format!("{}/{}", self.namespace(), self.name()), problem }
    }

    pub fn spec_json(&self) -> &str {
        self.spec.as_deref().map_or("{}", RawValue::get)
    }

    pub fn status_json(&self) -> &str {
        self.status.as_deref().map_or("{}", RawValue::get)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{object} is malformed: {problem}")]
pub struct Malformed {
    object: String,
    problem: FieldError,
}

#[derive(Deserialize)]
struct Wire {
    metadata: Kept,
    /// A PodTemplate has nothing else.
    #[serde(alias = "template")]
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Kept {
    name: Option<String>,
    generate_name: Option<String>,
    finalizers: Option<Vec<String>>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    generation: Option<i64>,
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    labels: Option<BTreeMap<String, String>>,
    annotations: Option<BTreeMap<String, String>>,
    owner_references: Option<Vec<OwnerReference>>,
    managed_fields: Option<Vec<Claim>>,
}

/// `managedFields` is often half of an object and nests as deeply, so all but the names are skipped rather than built.
#[derive(Deserialize)]
struct Claim {
    manager: Option<Manager>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Manager {
    Serin,
    #[serde(other)]
    Other,
}

impl From<Wire> for RawObject {
    fn from(Wire { metadata: kept, spec, status }: Wire) -> Self {
        let field_claim = kept.managed_fields.iter().flatten().position(|claim| claim.manager == Some(Manager::Serin));
        let metadata = ObjectMeta {
            name: kept.name,
            generate_name: kept.generate_name,
            finalizers: kept.finalizers,
            namespace: kept.namespace,
            uid: kept.uid,
            resource_version: kept.resource_version,
            generation: kept.generation,
            creation_timestamp: kept.creation_timestamp,
            deletion_timestamp: kept.deletion_timestamp,
            labels: kept.labels,
            annotations: kept.annotations,
            owner_references: kept.owner_references,
            ..ObjectMeta::default()
        };
        Self { metadata, field_claim, spec, status }
    }
}

impl Resource for RawObject {
    type DynamicType = Kind;
    type Scope = DynamicResourceScope;

    fn kind(kind: &Kind) -> Cow<'_, str> {
        kind.name().into()
    }

    fn group(kind: &Kind) -> Cow<'_, str> {
        kind.api_version().split_once('/').map_or("", |(group, _)| group).into()
    }

    fn version(kind: &Kind) -> Cow<'_, str> {
        kind.api_version().rsplit('/').next().unwrap_or_default().into()
    }

    fn plural(kind: &Kind) -> Cow<'_, str> {
        kind.plural().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

impl From<serde_json::Value> for RawObject {
    /// What is not an object with metadata becomes one with no name.
    fn from(value: serde_json::Value) -> Self {
        serde_json::from_value(value).unwrap_or_default()
    }
}
