//! Label selectors.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_zero;

/// Picks the objects whose labels pass every test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct LabelSelector {
    /// Labels that must have exactly these values.
    #[serde(skip_serializing_if = "is_zero")]
    pub match_labels: BTreeMap<String, String>,
    /// Further tests of labels.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub match_expressions: Vec<LabelSelectorRequirement>,
}

/// A test of one label.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LabelSelectorRequirement {
    /// The label's key.
    pub key: String,
    /// `In`, `NotIn`, `Exists` or `DoesNotExist`.
    pub operator: String,
    /// The values for `In` and `NotIn`.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub values: Vec<String>,
}

impl LabelSelector {
    pub(crate) fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    /// An empty selector matches everything, and one with an unknown operator nothing.
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|test| test.passes(labels.get(&test.key)))
    }
}

impl LabelSelectorRequirement {
    fn passes(&self, value: Option<&String>) -> bool {
        let listed = value.is_some_and(|value| self.values.contains(value));
        match self.operator.as_str() {
            "In" => listed,
            "NotIn" => !listed,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            _ => false,
        }
    }
}

impl fmt::Display for LabelSelectorRequirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut values: Vec<&str> = self.values.iter().map(String::as_str).collect();
        values.sort_unstable();
        match self.operator.as_str() {
            "Exists" => f.write_str(&self.key),
            "DoesNotExist" => write!(f, "!{}", self.key),
            operator => write!(f, "{} {} ({})", self.key, operator.to_lowercase(), values.join(",")),
        }
    }
}

/// The form that `kubectl --selector` takes, sorted by key as Kubernetes prints it.
impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| (key, format!("{key}={value}")));
        let mut tests: Vec<_> = labels.chain(self.match_expressions.iter().map(|e| (&e.key, e.to_string()))).collect();
        tests.sort_by_key(|(key, _)| *key);
        f.write_str(&tests.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn matches_and_prints_every_operator() {
        let selector: LabelSelector = from_value(json!({"matchLabels": {"c": "1"}, "matchExpressions": [
            {"key": "e", "operator": "DoesNotExist"},
            {"key": "a", "operator": "In", "values": ["y", "x"]},
            {"key": "d", "operator": "NotIn", "values": ["z"]},
            {"key": "b", "operator": "Exists"},
        ]}))
        .unwrap();
        assert_eq!(selector.to_string(), "a in (x,y),b,c=1,d notin (z),!e");

        let labels: BTreeMap<String, String> = from_value(json!({"a": "x", "b": "", "c": "1"})).unwrap();
        assert!(selector.matches(&labels));
        for (key, value) in [("a", "z"), ("c", "2"), ("d", "z"), ("e", "")] {
            let mut labels = labels.clone();
            labels.insert(key.into(), value.into());
            assert!(!selector.matches(&labels), "{key}={value}");
        }
    }
}
