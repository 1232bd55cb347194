//! The JSON merge patch (RFC 7386) between two values.

use serde::Serialize;
use serde_json::{Map, Value};

/// Only fields that differ are named, so a field that our types lack is never touched.
pub fn between<T: Serialize>(before: &T, after: &T) -> Value {
    let [before, after] = [before, after].map(|side| serde_json::to_value(side).unwrap_or_default());
    difference(before, after).unwrap_or_else(|| Value::Object(Map::new()))
}

fn difference(before: Value, after: Value) -> Option<Value> {
    match (before, after) {
        (Value::Object(mut before), Value::Object(after)) => {
            let mut patch: Map<String, Value> = after
                .into_iter()
                .filter_map(|(key, new)| Some((difference(before.remove(&key).unwrap_or_default(), new)?, key)))
                .map(|(change, key)| (key, change))
                .collect();
            patch.extend(before.into_iter().map(|(key, _)| (key, Value::Null)));
            (!patch.is_empty()).then_some(Value::Object(patch))
        }
        (before, after) => (before != after).then_some(after),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_only_what_changed() {
        let before = json!({"same": 1, "gone": true, "nested": {"same": [1], "old": 1}, "list": [1, 2]});
        let after = json!({"same": 1, "new": 0, "nested": {"same": [1], "old": 2}, "list": [1]});
        assert_eq!(between(&before, &after), json!({"gone": null, "new": 0, "nested": {"old": 2}, "list": [1]}));
        assert_eq!(between(&before, &before), json!({}));
    }
}
