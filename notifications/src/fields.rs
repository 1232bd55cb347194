//! Reads the YAML in a ConfigMap's value as leniently as Go does. No error quotes a value, which may be a secret.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, Error};

use crate::quoted;

/// How many times its own size aliases may make a text.
const MOST_GROWTH: usize = 10;

/// Null if there is no document.
pub fn yaml(text: &str) -> Result<Value, String> {
    // The parser's own limits are for each text, and a ConfigMap has room for thousands.
    let size = text.len() + 8;
    let budget = serde_saphyr::budget! { max_nodes: 2 * size, max_total_scalar_bytes: MOST_GROWTH * size };
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins, budget: budget };
    match serde_saphyr::from_multiple_with_options::<Value>(text.trim_start_matches('\u{feff}'), options) {
        Ok(documents) => Ok(documents.into_iter().find(|document| !document.is_null()).unwrap_or_default()),
        Err(error) if matches!(error.without_snippet(), Error::Budget { .. } | Error::AliasError { .. }) => {
            Err("it nests too deeply, or its aliases make it too large; write it out".into())
        }
        Err(error) => {
            let place = error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            Err(format!(
                "it is not valid YAML{}; check its indentation, and quote a value that begins with {{{{",
                place.unwrap_or_default()
            ))
        }
    }
}

pub fn text(value: Value, name: &str) -> Result<String, String> {
    match value {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        _ => Err(format!("{name} must be text; quote it, or begin it with |")),
    }
}

pub fn list(value: Value, name: &str) -> Result<Vec<Value>, String> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => Ok(items),
        _ => Err(format!("{name} must be a list; write it as [a, b]")),
    }
}

pub fn texts(value: Value, name: &str) -> Result<Vec<String>, String> {
    list(value, name)?.into_iter().map(|item| text(item, &format!("each of {name}"))).collect()
}

pub fn map(value: Value, name: &str) -> Result<Map<String, Value>, String> {
    match value {
        Value::Null => Ok(Map::new()),
        Value::Object(entries) => Ok(entries),
        _ => Err(format!("{name} must be a map; write it as lines of key: value")),
    }
}

/// A map whose fields are taken one by one, in any case of letters. An absent field is empty.
pub struct Fields {
    entries: Map<String, Value>,
    /// Of the maps within it.
    unknown: Vec<String>,
}

impl Fields {
    pub fn of(value: Value, name: &str) -> Result<Self, String> {
        Ok(Self { entries: map(value, name)?, unknown: Vec::new() })
    }

    pub fn take(&mut self, name: &str) -> Value {
        let key = self.entries.keys().find(|key| key.eq_ignore_ascii_case(name)).cloned();
        key.and_then(|key| self.entries.remove(&key)).unwrap_or_default()
    }

    pub fn text(&mut self, name: &str) -> Result<String, String> {
        text(self.take(name), name)
    }

    pub fn required(&mut self, name: &str) -> Result<String, String> {
        Some(self.text(name)?).filter(|text| !text.trim().is_empty()).ok_or(format!("{name} is missing; add it"))
    }

    pub fn text_or(&mut self, name: &str, default: &str) -> Result<String, String> {
        self.text(name).map(|text| if text.is_empty() { default.to_owned() } else { text })
    }

    pub fn flag(&mut self, name: &str) -> Result<bool, String> {
        self.text_or(name, "false")?.trim().parse().map_err(|_| format!("{name} must be true or false"))
    }

    /// Zero stands for the default, and so is absent.
    pub fn number(&mut self, name: &str) -> Result<Option<u16>, String> {
        let number = self.text_or(name, "0")?.trim().parse().map(|number| Some(number).filter(|number| *number > 0));
        number.map_err(|_| format!("{name} must be a whole number from 0 to {}", u16::MAX))
    }

    pub fn texts(&mut self, name: &str) -> Result<Vec<String>, String> {
        texts(self.take(name), name)
    }

    pub fn pairs(&mut self, name: &str) -> Result<BTreeMap<String, String>, String> {
        let pair = |(key, value): (String, Value)| text(value, &format!("{name}.{}", quoted(&key))).map(|it| (key, it));
        map(self.take(name), name)?.into_iter().map(pair).collect()
    }

    /// Reads `value`, a map within this one.
    pub fn within<T>(
        &mut self,
        value: Value,
        name: &str,
        read: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        let mut inner = Self::of(value, name)?;
        let read = read(&mut inner).map_err(|problem| format!("in {name}, {problem}"));
        self.unknown.extend(inner.unknown().into_iter().map(|field| format!("{name}.{field}")));
        read
    }

    /// Reads each map of a list.
    pub fn each<T>(
        &mut self,
        value: Value,
        name: &str,
        mut read: impl FnMut(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let items = list(value, if name.is_empty() { "it" } else { name })?.into_iter().enumerate();
        items.map(|(index, item)| self.within(item, &format!("{name}[{index}]"), &mut read)).collect()
    }

    /// Every string, however deep, with the name of the field that it is under.
    pub fn edit_strings(&mut self, mut edit: impl FnMut(&str, &mut String)) {
        for (name, value) in &mut self.entries {
            let mut pending = vec![value];
            while let Some(value) = pending.pop() {
                match value {
                    Value::String(text) => edit(name, text),
                    Value::Array(items) => pending.extend(items),
                    Value::Object(entries) => pending.extend(entries.values_mut()),
                    _ => {}
                }
            }
        }
    }

    /// The fields that nothing has taken.
    pub fn unknown(self) -> Vec<String> {
        self.entries.into_iter().map(|(key, _)| key).chain(self.unknown).collect()
    }
}

/// What was read of one key of a ConfigMap, or of an annotation.
pub struct Entry<T> {
    pub content: Result<T, String>,
    /// About fields that mean nothing. As in Argo, they stop nothing.
    pub remark: Option<String>,
}

impl<T> Entry<T> {
    /// `read` gets the document, and an empty map in which to note what is unknown.
    pub fn read(key: &str, source: &str, read: impl FnOnce(Value, &mut Fields) -> Result<T, String>) -> Self {
        const MOST_SHOWN: usize = 5;
        let mut notes = Fields { entries: Map::new(), unknown: Vec::new() };
        let content = yaml(source).and_then(|document| read(document, &mut notes));
        let unknown: Vec<_> = notes.unknown().iter().take(MOST_SHOWN).map(|field| quoted(field)).collect();
        let remark = (content.is_ok() && !unknown.is_empty())
            .then(|| format!("{key}: {} is unknown and has no effect; correct or remove it", unknown.join(", ")));
        Self { content: content.map_err(|problem| format!("{key}: {problem}")), remark }
    }

    /// For a document that is one map.
    pub fn read_map(key: &str, source: &str, read: impl FnOnce(&mut Fields) -> Result<T, String>) -> Self {
        Self::read(key, source, |document, fields| {
            fields.entries = map(document, "it")?;
            read(fields)
        })
    }

    pub fn complaint(&self) -> Option<&String> {
        self.content.as_ref().err().or(self.remark.as_ref())
    }
}
