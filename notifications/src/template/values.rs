//! Between JSON and the values of templates, and the conversions that Sprig makes unasked.

use std::collections::BTreeMap;
use std::sync::Arc;

use gotmpl::{Result, Value};
use serde_json::Value as Json;

use super::budget::error;
use super::functions;
use crate::{Destination, Subject};

pub type Entries = BTreeMap<Arc<str>, Value>;

/// The dot of a template.
pub fn root(subject: &Subject, secret: &Json, to: &Destination) -> Value {
    let objects = subject.variables().into_iter().chain([("secrets", secret)]).map(|(name, it)| (name, from_json(it)));
    let others = [
        ("time", functions::time_package()),
        ("serviceType", to.service.as_str().into()),
        ("recipient", to.recipient.as_str().into()),
    ];
    objects.chain(others).map(|(name, value)| (name.into(), value)).collect::<Entries>().into()
}

pub fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(it) => it.as_i64().map_or_else(|| Value::Float(it.as_f64().unwrap_or_default()), Value::Int),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(items.iter().map(from_json).collect()),
        Json::Object(map) => {
            map.iter().map(|(key, it)| (key.as_str().into(), from_json(it))).collect::<Entries>().into()
        }
    }
}

pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number) => (*number).into(),
        Value::Uint(number) => (*number).into(),
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => (*number as i64).into(),
        Value::Float(number) => (*number).into(),
        Value::String(text) => (**text).into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(entries) => entries.iter().map(|(key, value)| (key.to_string(), to_json(value))).collect(),
        _ => Json::Null,
    }
}

fn instead_of(value: &Value, wanted: &str) -> gotmpl::TemplateError {
    let remedy = if matches!(value, Value::Nil) { "; the field is absent, so use default or if" } else { "" };
    error(format!("it needs {wanted}, and got {}{remedy}", value.type_name()))
}

pub fn text(value: &Value) -> Result<&str> {
    value.as_str().ok_or_else(|| instead_of(value, "a string"))
}

/// Nil is an empty one.
pub fn items(value: &Value) -> Result<&[Value]> {
    match value {
        Value::List(items) => Ok(items),
        Value::Nil => Ok(&[]),
        other => Err(instead_of(other, "a list")),
    }
}

pub fn entries(value: &Value) -> Result<&Entries> {
    static EMPTY: Entries = Entries::new();
    match value {
        Value::Map(entries) => Ok(entries),
        Value::Nil => Ok(&EMPTY),
        other => Err(instead_of(other, "a map")),
    }
}

/// What is no number is 0.
pub fn float(value: &Value) -> f64 {
    match value {
        Value::String(text) => text.parse().unwrap_or(0.0),
        Value::Bool(truth) => f64::from(*truth),
        other => other.as_float().unwrap_or(0.0),
    }
}

pub fn int(value: &Value) -> i64 {
    match value {
        Value::String(text) => text.trim_end_matches(".0").parse().unwrap_or(0),
        Value::Bool(truth) => i64::from(*truth),
        other => other.as_int().unwrap_or(0),
    }
}

/// What is negative is 0.
pub fn count(value: &Value) -> usize {
    usize::try_from(int(value)).unwrap_or(0)
}

pub fn strings<'a>(parts: impl IntoIterator<Item = &'a str>) -> Value {
    Value::List(parts.into_iter().map(Value::from).collect())
}
