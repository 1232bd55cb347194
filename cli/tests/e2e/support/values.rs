//! Reading and editing JSON, and what programs print.

use serde::Serialize;
use serde_json::{Value, json};

/// Applies a JSON merge patch that removes nothing.
pub fn merged(mut base: Value, patch: Value) -> Value {
    match patch {
        Value::Object(fields) if base.is_object() => {
            for (key, value) in fields {
                base[&key] = merged(base[&key].take(), value);
            }
            base
        }
        other => other,
    }
}

/// The string, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The image tag of a Rollout or ReplicaSet.
pub fn tag(workload: &Value) -> &str {
    text(&workload["spec"]["template"]["spec"]["containers"][0]["image"]).trim_start_matches("web:")
}

/// Whether a Rollout's status describes its present spec.
pub fn is_observed(rollout: &Value) -> bool {
    text(&rollout["status"]["observedGeneration"]).parse().ok() == rollout["metadata"]["generation"].as_u64()
}

/// Null if the status has no such condition.
pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    status["conditions"].as_array().into_iter().flatten().find(|found| found["type"] == kind).unwrap_or(&Value::Null)
}

/// With one space between them, whatever the columns.
pub fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_mentions(message: &(impl Serialize + ?Sized), parts: &[&str]) {
    let message = json!(message);
    for part in parts {
        assert!(text(&message).contains(part), "expected {part:?} in\n{}", text(&message));
    }
}
