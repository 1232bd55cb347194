//! Finds misspelt `serin.dev/` annotations and labels. The controller ignores a key that it does not know.

use serde_json::Value;
use serin_controller::vetting::{Finding, POD_HEALTH_CHECK, Severity};
use serin_crds::FieldError;
use serin_crds::spelling::nearest;

const PREFIX: &str = "serin.dev/";
const USER_KEYS: &[&str] = &[
    "serin.dev/busy",
    "serin.dev/busy-address",
    "serin.dev/busy-query",
    "serin.dev/destinations",
    "serin.dev/drain",
    "serin.dev/drain-deadline",
    "serin.dev/drain-port",
    "serin.dev/drain-seconds",
    "serin.dev/hpa-excludes-surplus",
    "serin.dev/limit-surge",
    "serin.dev/no-data",
    POD_HEALTH_CHECK,
    "serin.dev/released",
    "serin.dev/take-over",
    "serin.dev/verify-weights",
];
/// Exported objects have these.
const CONTROLLER_KEYS: &[&str] = &[
    "serin.dev/applied-routing",
    "serin.dev/attempt",
    "serin.dev/cancelled",
    "serin.dev/drain-problem",
    "serin.dev/drain-to",
    "serin.dev/draining",
    "serin.dev/former-metadata",
    "serin.dev/instance",
    "serin.dev/listed",
    "serin.dev/measure-at",
    "serin.dev/original-metadata",
    "serin.dev/pending-notifications",
    "serin.dev/pod-failures",
    "serin.dev/progress-mark",
    "serin.dev/replace",
    "serin.dev/replicated-jobs",
    "serin.dev/resuming",
    "serin.dev/revision-outcomes",
    "serin.dev/ttl-seconds-after-recorded",
    "serin.dev/unknown-fields",
];

/// Checks every `annotations` and `labels` map in `object`, which may be of any kind.
pub fn check_keys(object: &Value) -> Vec<Finding> {
    let mut findings = Vec::new();
    for field in ["metadata", "spec", "template"] {
        visit(&object[field], field, &mut findings);
    }
    findings
}

fn visit(value: &Value, path: &str, findings: &mut Vec<Finding>) {
    match value {
        Value::Object(entries) if path.ends_with(".annotations") || path.ends_with(".labels") => {
            findings.extend(entries.keys().filter_map(|key| check_key(path, key)));
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                visit(field, &format!("{path}.{key}"), findings);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                visit(item, &format!("{path}[{index}]"), findings);
            }
        }
        _ => {}
    }
}

fn check_key(map_path: &str, key: &str) -> Option<Finding> {
    let path = format!("{map_path}[{key:.317}]");
    if is_known(key) {
        return None;
    }
    let remedy = match nearest(key, USER_KEYS.iter().copied()) {
        Some(similar) => format!("did you mean {similar}?"),
        None if key.starts_with(PREFIX) => "remove it, or correct its name".into(),
        None => return None,
    };
    let problem = FieldError::new(path, format!("unknown key, which Serin ignores; {remedy}"));
    Some(Finding { severity: Severity::Warning, problem })
}

fn is_known(key: &str) -> bool {
    USER_KEYS.contains(&key) || CONTROLLER_KEYS.contains(&key)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_key_in_the_docs_is_known() {
        let paths =
            fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs")).unwrap().map(|entry| entry.unwrap().path());
        let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
        let text: String = pages.map(|path| fs::read_to_string(path).unwrap()).collect();
        let get_name =
            |rest: &str| rest.chars().take_while(|letter| letter.is_ascii_alphanumeric() || *letter == '-').collect();
        let names: Vec<String> = text.split(PREFIX).skip(1).map(get_name).collect();
        assert!(names.len() > USER_KEYS.len());
        // `serin.dev/v1alpha1` is an API version.
        for name in names.iter().filter(|name| !name.is_empty() && !name.starts_with("v1")) {
            assert!(is_known(&format!("{PREFIX}{name}")), "add {PREFIX}{name} to USER_KEYS or CONTROLLER_KEYS");
        }
    }
}
