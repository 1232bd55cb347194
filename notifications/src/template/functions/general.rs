//! Comparisons, defaults and encodings.

use std::cmp::Ordering;

use base64::prelude::{BASE64_STANDARD, Engine};
use gotmpl::{Result, Value};
use sha1::Digest;

use super::super::budget::error;
use super::super::values::{from_json, text, to_json};
use super::{ANY, Function};

pub const FUNCTIONS: &[Function] = &[
    ("eq", 2..=ANY, |a| Ok(Value::Bool(a[1..].iter().any(|other| is_equal(&a[0], other))))),
    ("ne", 2..=2, |a| Ok(Value::Bool(!is_equal(&a[0], &a[1])))),
    ("lt", 2..=2, |a| compare(a, Ordering::is_lt)),
    ("le", 2..=2, |a| compare(a, Ordering::is_le)),
    ("gt", 2..=2, |a| compare(a, Ordering::is_gt)),
    ("ge", 2..=2, |a| compare(a, Ordering::is_ge)),
    ("default", 1..=2, |a| Ok(a.get(1).filter(|given| given.is_truthy()).unwrap_or(&a[0]).clone())),
    ("empty", 1..=1, |a| Ok(Value::Bool(!a[0].is_truthy()))),
    ("coalesce", 0..=ANY, |a| Ok(a.iter().find(|value| value.is_truthy()).cloned().unwrap_or(Value::Nil))),
    ("ternary", 3..=3, |a| Ok(a[usize::from(!a[2].is_truthy())].clone())),
    ("fail", 1..=1, |a| Err(error(a[0].to_string()))),
    ("kindOf", 1..=1, |a| Ok(kind(&a[0]).into())),
    ("kindIs", 2..=2, |a| Ok(Value::Bool(text(&a[0])? == kind(&a[1])))),
    ("toJson mustToJson", 1..=1, |a| Ok(safe_in_html(&to_json(&a[0]).to_string()))),
    ("toPrettyJson mustToPrettyJson", 1..=1, |a| Ok(safe_in_html(&format!("{:#}", to_json(&a[0]))))),
    ("toRawJson mustToRawJson", 1..=1, |a| Ok(to_json(&a[0]).to_string().into())),
    ("fromJson", 1..=1, |a| Ok(from_json(&serde_json::from_str(text(&a[0])?).unwrap_or_default()))),
    ("mustFromJson", 1..=1, |a| {
        serde_json::from_str(text(&a[0])?).map(|json| from_json(&json)).map_err(|cause| error(cause.to_string()))
    }),
    ("b64enc", 1..=1, |a| Ok(BASE64_STANDARD.encode(text(&a[0])?).into())),
    ("b64dec", 1..=1, |a| match BASE64_STANDARD.decode(text(&a[0])?.trim()) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned().into()),
        Err(_) => Err(error("the text is not base64")),
    }),
    ("sha1sum", 1..=1, |a| Ok(hex::encode(sha1::Sha1::digest(text(&a[0])?)).into())),
    ("sha256sum", 1..=1, |a| Ok(hex::encode(sha2::Sha256::digest(text(&a[0])?)).into())),
];

/// Argo's numbers are floats after an Event and ints otherwise, so a template may compare them with either.
fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        _ => left.as_float()?.partial_cmp(&right.as_float()?),
    }
}

pub fn is_equal(left: &Value, right: &Value) -> bool {
    order(left, right).map_or_else(|| left == right, Ordering::is_eq)
}

fn compare(pair: &[Value], holds: fn(Ordering) -> bool) -> Result<Value> {
    let unordered = || error(format!("cannot compare {} with {}", pair[0].type_name(), pair[1].type_name()));
    order(&pair[0], &pair[1]).map(holds).map(Value::Bool).ok_or_else(unordered)
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Nil => "invalid",
        Value::List(_) => "slice",
        other => other.type_name(),
    }
}

/// As Go writes JSON.
fn safe_in_html(json: &str) -> Value {
    json.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026").into()
}
