//! Decoding that names the field at fault.

use serde::de::DeserializeOwned;
use serde_ignored::Path;
use serde_json::Value;

use crate::error::shorten;
use crate::{FieldError, spelling};

/// Decodes `json`, which is the field `root_path` of its object (empty for a whole object).
///
/// A null field reads as an absent one, as it does on the API server.
pub fn from_json<T: DeserializeOwned>(root_path: &str, json: &str) -> Result<T, FieldError> {
    // Tracking the path is slow, so only a failure pays for it.
    serde_json::from_str(json).or_else(|_| {
        let mut value = serde_json::from_str(json).map_err(|error| not_json(root_path, &error))?;
        drop_null_fields(&mut value);
        serde_path_to_error::deserialize(value).map_err(|error| {
            let path = error.path().to_string();
            let path = if path == "." { String::new() } else { path.escape_debug().to_string() };
            FieldError::new(path, describe(error.inner())).under(root_path)
        })
    })
}

/// Like [`from_json`], but a field that `T` does not define is an error.
pub fn from_json_strict<T: DeserializeOwned>(root_path: &str, json: &str) -> Result<T, FieldError> {
    let (decoded, unknown_field) = from_json_with_unknown_field(root_path, json)?;
    unknown_field.map_or(Ok(decoded), Err)
}

/// Like [`from_json`], and also returns an error for the first field that `T` does not define.
///
/// A newer CRD lets the API server store such fields. Parts of `T` that are kept as JSON, such as a pod template or a
/// plugin's settings, are not checked.
pub fn from_json_with_unknown_field<T: DeserializeOwned>(
    root_path: &str,
    json: &str,
) -> Result<(T, Option<FieldError>), FieldError> {
    if let Ok((decoded, None)) = decode_tracking_unknown_path(json) {
        return Ok((decoded, None));
    }
    let decoded = from_json(root_path, json)?;
    let mut value = serde_json::from_str(json).map_err(|error| not_json(root_path, &error))?;
    drop_null_fields(&mut value);
    let path = decode_tracking_unknown_path::<T>(&value.to_string()).ok().and_then(|(_, path)| path);
    let message = "unknown field: this version of Serin does not support it; remove it, or correct its name";
    Ok((decoded, path.map(|path| FieldError::new(path, message).under(root_path))))
}

fn decode_tracking_unknown_path<T: DeserializeOwned>(json: &str) -> serde_json::Result<(T, Option<String>)> {
    let (mut deserializer, mut first_path) = (serde_json::Deserializer::from_str(json), None);
    let decoded = serde_ignored::deserialize(&mut deserializer, |path| {
        first_path.get_or_insert_with(|| format_path(&path).trim_start_matches('.').to_owned());
    })?;
    deserializer.end().map(|()| (decoded, first_path))
}

/// In the form `.steps[0].pause`.
fn format_path(path: &Path) -> String {
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}[{index}]", format_path(parent)),
        Path::Map { parent, key } => format!("{}.{}", format_path(parent), shorten(key)),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => format_path(parent),
    }
}

pub(crate) fn not_json(path: &str, error: &serde_json::Error) -> FieldError {
    FieldError::new(path, format!("Invalid value: must be JSON nested at most 127 deep: {error}"))
}

fn drop_null_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_null_fields);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_null_fields),
        _ => {}
    }
}

/// Puts serde's complaint in the terms of a manifest.
fn describe(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let Some((found, expected)) = text.rsplit_once(", expected ") else {
        return format!("Invalid value: {}", shorten(&text));
    };
    let unknown = found.strip_prefix("unknown field `").and_then(|name| name.strip_suffix('`'));
    if let Some(meant) = unknown.and_then(|name| spelling::nearest(name, expected.split('`').skip(1).step_by(2))) {
        return format!("Invalid value: {}: did you mean {meant}?", shorten(found));
    }
    let found = found.trim_start_matches("invalid type: ").trim_start_matches("invalid value: ");
    let expected = match expected {
        "i32" => "a 32-bit integer",
        "i64" => "an integer",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "a string" => "a string; put it in quotes",
        other if other.starts_with("struct ") || other == "a map" => "an object",
        other => other,
    };
    format!("Invalid value: {}: must be {expected}", shorten(found))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{AnalysisTemplateSpec, RolloutSpec};

    #[test]
    fn names_the_field() {
        let error = |json| from_json::<RolloutSpec>("spec", json).unwrap_err().to_string();
        assert_eq!(
            error(r#"{"strategy":{"canary":{"steps":[{},{"setWeight":"ten"}]}}}"#),
            r#"spec.strategy.canary.steps[1].setWeight: Invalid value: string "ten": must be a 32-bit integer"#
        );
        assert_eq!(error("7"), "spec: Invalid value: integer `7`: must be an object");
        assert!(error("{").starts_with("spec: Invalid value: must be JSON"));
    }

    #[test]
    fn null_is_absent() {
        let spec: RolloutSpec = from_json("spec", r#"{"paused":null,"strategy":{"canary":{"steps":null}}}"#).unwrap();
        assert_eq!(spec.canary(), Some(&Default::default()));
    }

    #[test]
    fn unknown_fields_are_reported_by_path_and_known_fields_are_still_decoded() {
        for (canary, expected) in [
            (r#"{"steps":[{"setWeight":5},{"pause":{"until":"9:00"}}]}"#, Some("steps[1].pause.until")),
            (r#"{"trafficRouting":{"kong":{}}}"#, Some("trafficRouting.kong")),
            (r#"{"trafficRouting":{"nginx":{"class":"a"}},"steps":null}"#, Some("trafficRouting.nginx.class")),
            (r#"{"trafficRouting":{"kong":null,"plugins":{"a/b":{"novel":1}}}}"#, None),
            (r#"{"steps":[{"plugin":{"name":"a/b","config":{"novel":1}}}]}"#, None),
        ] {
            let json = format!(r#"{{"replicas":3,"template":{{"novel":1}},"strategy":{{"canary":{canary}}}}}"#);
            let (spec, unknown_field) = from_json_with_unknown_field::<RolloutSpec>("spec", &json).unwrap();
            assert_eq!((spec.replicas, spec.template.json()), (Some(3), r#"{"novel":1}"#));
            let expected = expected.map(|path| format!("spec.strategy.canary.{path}"));
            assert_eq!(unknown_field.map(|error| error.path), expected);
        }
    }

    #[test]
    fn strict_decoding_rejects_provider_fields_but_not_job_spec_fields() {
        let decode = |provider: &str| {
            from_json_strict::<AnalysisTemplateSpec>("spec", &format!(r#"{{"metrics":[{{"provider":{provider}}}]}}"#))
        };
        let error = decode(r#"{"newRelic":{"query":"a","accountId":"7"}}"#).unwrap_err().to_string();
        assert!(error.starts_with("spec.metrics[0].provider.newRelic.accountId: unknown field"), "{error}");
        assert!(decode(r#"{"job":{"metadata":{"creationTimestamp":null},"spec":{"novel":1}}}"#).is_ok());
    }
}
