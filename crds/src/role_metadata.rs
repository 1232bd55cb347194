//! What `canaryMetadata` and the like have changed in a ReplicaSet's pod template, and how to reverse it.

use serde_json::{Map, Value};

use crate::names::ANNOTATION_EPHEMERAL_METADATA;
use crate::{PodTemplateMetadata, RawObject, RolloutSpec};

/// On a ReplicaSet: the pod template's own values for the keys that a role overrides, as `{"labels", "annotations"}`.
pub const ANNOTATION_ORIGINAL: &str = "serin.dev/original-metadata";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoleMetadata {
    /// What the current role has set.
    pub injected: PodTemplateMetadata,
    /// The values that apply where no role overrides them.
    pub original: PodTemplateMetadata,
}

impl RoleMetadata {
    pub fn from_replica_set(replica_set: &RawObject) -> Self {
        let parse = |key| replica_set.annotation(key).and_then(|text| serde_json::from_str(text).ok());
        let [injected, original] =
            [ANNOTATION_EPHEMERAL_METADATA, ANNOTATION_ORIGINAL].map(|key| parse(key).unwrap_or_default());
        let mut metadata = Self { injected, original };
        let injected = metadata.injected.clone();
        metadata.recover_labels(&injected, |key| replica_set.label(key));
        metadata
    }

    /// Adds the original values of the labels in `role`. A ReplicaSet's own labels are a copy of its template's from
    /// before any role was applied, so `get_label` finds values that its creator did not record.
    pub fn recover_labels<'a>(&mut self, role: &PodTemplateMetadata, get_label: impl Fn(&str) -> Option<&'a str>) {
        for key in role.labels.keys() {
            if let Some(value) = get_label(key) {
                self.original.labels.entry(key.clone()).or_insert_with(|| value.into());
            }
        }
    }

    /// Gives the ReplicaSet's `template` the labels and annotations that the user wrote.
    pub fn restore_template(&self, template: &mut Value) {
        let Some(metadata) = template.get_mut("metadata").and_then(Value::as_object_mut) else { return };
        for ((field, injected), (_, original)) in self.injected.get_maps().into_iter().zip(self.original.get_maps()) {
            let mut entries = match metadata.remove(field) {
                Some(Value::Object(entries)) => entries,
                _ => Map::new(),
            };
            entries.retain(|key, _| !injected.contains_key(key));
            entries.extend(original.iter().map(|(key, value)| (key.clone(), value.as_str().into())));
            if !entries.is_empty() {
                metadata.insert(field.into(), entries.into());
            }
        }
    }
}

impl PodTemplateMetadata {
    /// Each map with its field name in `metadata`.
    pub fn get_maps(&self) -> [(&'static str, &std::collections::BTreeMap<String, String>); 2] {
        [("labels", &self.labels), ("annotations", &self.annotations)]
    }

    /// Returns `self` with the entries of `overrides` added or replaced.
    #[must_use]
    pub fn merge(mut self, overrides: &Self) -> Self {
        self.labels.extend(overrides.labels.clone());
        self.annotations.extend(overrides.annotations.clone());
        self
    }
}

impl RolloutSpec {
    /// The labels and annotations of both roles. Where both set a key, the value is the stable role's.
    pub fn merge_role_metadata(&self) -> PodTemplateMetadata {
        let roles = [false, true].into_iter().filter_map(|is_stable| self.pod_metadata(is_stable));
        roles.fold(PodTemplateMetadata::default(), PodTemplateMetadata::merge)
    }
}
