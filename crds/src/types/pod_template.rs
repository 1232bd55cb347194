//! Pod templates, kept as the JSON that they came in.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// A pod template as raw JSON, so that unknown fields survive and a bad one does not fail its owner's decoding.
///
/// Clones share the text. Only `serde_json` can read and write it: take YAML through a [`Value`].
#[derive(Clone, Debug, Default)]
pub struct PodTemplate(Option<Arc<RawValue>>);

impl PodTemplate {
    /// The template's text, which is `{}` for an absent one.
    pub fn json(&self) -> &str {
        self.0.as_deref().map_or("{}", RawValue::get)
    }

    /// Whether it holds no value, only empty objects and lists at most.
    pub fn is_empty(&self) -> bool {
        fn hollow(value: &Value) -> bool {
            match value {
                Value::Object(fields) => fields.values().all(hollow),
                Value::Array(items) => items.is_empty(),
                other => other.is_null(),
            }
        }
        serde_json::from_str(self.json()).is_ok_and(|value| hollow(&value))
    }

    /// The pods' labels. Malformed ones, which validation reports, read as none.
    pub fn labels(&self) -> BTreeMap<String, String> {
        #[derive(Deserialize)]
        struct Template {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            labels: BTreeMap<String, String>,
        }
        serde_json::from_str::<Template>(self.json()).map(|template| template.metadata.labels).unwrap_or_default()
    }

    /// The template as a tree. One nested more than 128 deep, which validation reports, gives null.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(self.json()).unwrap_or_default()
    }
}

impl PartialEq for PodTemplate {
    fn eq(&self, other: &Self) -> bool {
        let parse = |template: &Self| serde_json::from_str::<Value>(template.json()).ok();
        self.json() == other.json() || parse(self).is_some_and(|value| Some(value) == parse(other))
    }
}

impl From<&Value> for PodTemplate {
    fn from(value: &Value) -> Self {
        Self(serde_json::value::to_raw_value(value).ok().filter(|_| !value.is_null()).map(Arc::from))
    }
}

impl From<Value> for PodTemplate {
    fn from(value: Value) -> Self {
        Self::from(&value)
    }
}

impl From<&PodTemplate> for Value {
    fn from(template: &PodTemplate) -> Self {
        template.to_value()
    }
}

impl Serialize for PodTemplate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(raw) => raw.serialize(serializer),
            None => serde_json::Map::new().serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for PodTemplate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::<Box<RawValue>>::deserialize(deserializer)?.map(Arc::from)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Rollout;

    #[test]
    fn unknown_and_malformed_pod_fields_survive() {
        let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": 7, "novel": [1]}});
        let object = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "web"},
            "spec": {"template": template},
        });
        let rollout: Rollout = serde_json::from_str(&format!("{object:#}")).unwrap();
        assert_eq!(json!(rollout), object);
        assert_eq!(rollout, serde_json::from_value(object).unwrap());
        assert_eq!(rollout.spec.template.labels()["app"], "web");
        assert!(!rollout.spec.template.is_empty());
        assert!(super::PodTemplate::from(json!({"metadata": {}, "spec": {"containers": []}})).is_empty());
    }
}
