//! Kubernetes' rules for names, labels and selectors.

use super::{Verdict, each, ensure, forbid, require};
use crate::{FieldError, LabelSelector};

/// Whether `text` starts and ends with an `edge` character, and has only those and `inner` ones between.
fn is_word(text: &str, edge: fn(char) -> bool, inner: &str) -> bool {
    text.starts_with(edge) && text.ends_with(edge) && text.chars().all(|c| edge(c) || inner.contains(c))
}

fn is_lower_case_word(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

fn is_label_word(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

pub fn is_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => prefix.len() <= 253 && prefix.split('.').all(is_lower_case_word) && is_label_word(name),
        None => is_label_word(key),
    }
}

pub fn dns_label(path: &str, name: &str) -> Verdict {
    require(name.is_empty(), path, "give it a name")?;
    let detail = "must be at most 63 lower-case letters, digits and '-', and start and end with a letter or digit";
    ensure(name.len() <= 63 && is_lower_case_word(name), path, name, detail)
}

pub fn subdomain(path: &str, name: &str) -> Verdict {
    let detail =
        "must be at most 253 lower-case letters, digits, '-' and '.', and start and end with a letter or digit";
    ensure(name.len() <= 253 && name.split('.').all(is_lower_case_word), path, name, detail)
}

pub fn service_name(path: &str, name: &str) -> Verdict {
    dns_label(path, name)?;
    ensure(name.starts_with(|c: char| c.is_ascii_lowercase()), path, name, "must start with a letter")
}

pub fn port_name(path: &str, name: &str) -> Verdict {
    let valid = name.len() <= 15
        && is_lower_case_word(name)
        && name.contains(|c: char| c.is_ascii_lowercase())
        && !name.contains("--");
    ensure(valid, path, name, "must be at most 15 lower-case letters, digits and single inner '-', with a letter")
}

const KEY_RULE: &str = "a key must be at most 63 letters, digits, '-', '_' and '.', start and end with a letter or \
                        digit, and may follow a DNS name and '/'";

pub fn annotation_key(path: &str, key: &str) -> Verdict {
    ensure(is_key(&key.to_lowercase()), path, key, KEY_RULE)
}

pub fn label(path: &str, key: &str, value: &str) -> Verdict {
    ensure(is_key(key), path, key, KEY_RULE)?;
    let detail = "a label's value must be at most 63 letters, digits, '-', '_' and '.', and start and end with a \
                  letter or digit";
    ensure(value.is_empty() || is_label_word(value), path, value, detail)
}

pub fn selector(selector: &LabelSelector) -> Verdict {
    selector.match_labels.iter().try_for_each(|(key, value)| label("matchLabels", key, value))?;
    each("matchExpressions", &selector.match_expressions, |test| {
        label("key", &test.key, "")?;
        each("values", &test.values, |value| label("", &test.key, value))?;
        match test.operator.as_str() {
            "In" | "NotIn" => require(test.values.is_empty(), "values", "In and NotIn need at least one value"),
            "Exists" | "DoesNotExist" => forbid(!test.values.is_empty(), "values", "this operator takes no values"),
            other => Err(FieldError::invalid("operator", other, "must be In, NotIn, Exists or DoesNotExist")),
        }
    })
}
