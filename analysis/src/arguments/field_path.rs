//! The `fieldPath` of an argument's `fieldRef`.

use serde_json::Value;

const METADATA_PATHS: &str =
    "use metadata.name, metadata.namespace, metadata.uid, metadata.labels['KEY'] or metadata.annotations['KEY']";

/// The text at `path` in a Rollout.
pub(super) fn read(rollout: &Value, path: &str) -> Result<String, String> {
    if path.starts_with("metadata") { downward_api(&rollout["metadata"], path) } else { walk(rollout, path) }
}

fn downward_api(metadata: &Value, path: &str) -> Result<String, String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let field = path.strip_prefix("metadata.").unwrap_or_default();
    match (field, field.strip_suffix("']").and_then(|field| field.split_once("['"))) {
        (_, Some((map @ ("labels" | "annotations"), key))) if !key.is_empty() => Ok(text(&metadata[map][key])),
        ("name" | "namespace" | "uid", _) => Ok(text(&metadata[field])),
        ("labels" | "annotations", _) => {
            let mut entries: Vec<_> = metadata[field].as_object().into_iter().flatten().collect();
            entries.sort_by_key(|(key, _)| *key);
            Ok(entries.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("\n"))
        }
        _ => Err(format!("it is not supported: {METADATA_PATHS}")),
    }
}

fn walk(rollout: &Value, path: &str) -> Result<String, String> {
    let mut value = rollout;
    for part in path.split(['.', '[', ']']).filter(|part| !part.is_empty()) {
        let next = match value {
            Value::Array(items) => part.parse().ok().and_then(|index: usize| items.get(index)),
            _ => value.get(part),
        };
        let missing = || format!("the Rollout has no '{}' there: correct the path", crate::text::excerpt(part));
        value = next.filter(|next| !next.is_null()).ok_or_else(missing)?;
    }
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err("it must end on a string, number or boolean".into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_scalars_and_explains_the_rest() {
        let rollout = json!({
            "metadata": {"name": "web", "generation": 2, "labels": {"b.io/app": "x\"y", "a": "1"}},
            "spec": {"replicas": 3, "paused": false, "containers": [{"image": "web:2"}], "none": null},
        });
        for (path, expected) in [
            ("metadata.name", Ok("web")),
            ("metadata.labels['b.io/app']", Ok("x\"y")),
            ("metadata.labels['absent']", Ok("")),
            ("metadata.annotations['absent']", Ok("")),
            ("metadata.labels", Ok("a=\"1\"\nb.io/app=\"x\\\"y\"")),
            ("spec.replicas", Ok("3")),
            ("spec.paused", Ok("false")),
            ("spec.containers[0].image", Ok("web:2")),
            ("spec.containers.0.image", Ok("web:2")),
            ("metadata.generation", Err("not supported")),
            ("metadata.labels.a", Err("not supported")),
            ("metadata.labels['']", Err("not supported")),
            ("metadata.labels[']", Err("not supported")),
            ("spec.containers[1].image", Err("has no '1'")),
            ("spec.containers[-1]", Err("has no '-1'")),
            ("spec.replicas.more", Err("has no 'more'")),
            ("spec.none", Err("has no 'none'")),
            ("spec.containers", Err("must end on")),
            ("", Err("must end on")),
        ] {
            match (read(&rollout, path), expected) {
                (Ok(value), Ok(expected)) => assert_eq!(value, expected),
                (Err(error), Err(expected)) => assert!(error.contains(expected), "{path}: {error}"),
                (other, _) => panic!("{path}: {other:?}"),
            }
        }
    }
}
