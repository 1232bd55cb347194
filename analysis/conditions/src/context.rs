//! What one evaluation can see, and what it has spent.

use std::collections::HashMap;
use std::rc::Rc;

use jiff::Timestamp;

use crate::error::{Error, Result};
use crate::functions::argo;
use crate::limits::{MAX_ELEMENTS, MAX_STEPS, MAX_TEXT_BYTES};
use crate::memory::{self, LIST_BYTES, MAP_BYTES, SLOT_BYTES, STRING_BYTES, TIME_BYTES};
use crate::pattern::Pattern;
use crate::value::{List, ListKind, Map, MapKind, Value};

pub struct Context {
    /// Absent in a time expression.
    pub result: Option<Value>,
    /// Of a formula or a trigger.
    pub variables: Vec<(String, Value)>,
    /// The checker is not told the types of the variables.
    pub is_untyped: bool,
    pub now: Timestamp,
    steps: usize,
    elements: usize,
    text_bytes: usize,
    built_bytes: usize,
    patterns: HashMap<Vec<u8>, Rc<Pattern>>,
}

impl Context {
    pub fn new(result: Option<Value>, now: Timestamp) -> Self {
        let (variables, patterns) = (Vec::new(), HashMap::new());
        Self {
            result,
            variables,
            is_untyped: false,
            now,
            steps: 0,
            elements: 0,
            text_bytes: 0,
            built_bytes: 0,
            patterns,
        }
    }

    /// The members of `$env`.
    pub fn globals(&self) -> impl Iterator<Item = (&str, Value)> {
        let on_result = if self.result.is_some() { argo::CONDITION_FUNCTIONS } else { &[] };
        let functions = argo::FLOAT_TESTS.iter().chain(on_result);
        let result = self.result.clone().map(|result| ("result", result));
        let variables = self.variables.iter().map(|(name, value)| (name.as_str(), value.clone()));
        result.into_iter().chain(variables).chain(functions.map(|function| (function.name, Value::Function(function))))
    }

    pub fn global(&self, name: &str) -> Option<Value> {
        self.globals().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub fn spend_steps(&mut self, count: usize) -> Result<()> {
        spend(&mut self.steps, count, MAX_STEPS, "steps")
    }

    pub fn spend_elements(&mut self, count: usize) -> Result<()> {
        spend(&mut self.elements, count, MAX_ELEMENTS, "elements")
    }

    /// Memory is counted when it is allocated, and is not returned when a value is dropped.
    pub fn spend_memory(&mut self, bytes: usize) -> Result<()> {
        self.built_bytes = self.built_bytes.saturating_add(bytes);
        memory::find_exceeded_limit(self.built_bytes).map_or(Ok(()), |limit| Err(over_limit(limit, "bytes of memory")))
    }

    /// For a list that is about to be allocated.
    pub fn spend_list(&mut self, length: usize) -> Result<()> {
        self.spend_elements(length)?;
        self.spend_memory(LIST_BYTES + length * SLOT_BYTES)
    }

    /// Counts the fixed size of a string or time that a function or operator has returned.
    pub fn track_result(&mut self, value: Value) -> Result<Value> {
        match value {
            Value::Text(ref text) if Rc::strong_count(text) == 1 => self.spend_memory(STRING_BYTES)?,
            Value::Time(_) | Value::Zone(_) => self.spend_memory(TIME_BYTES)?,
            _ => {}
        }
        Ok(value)
    }

    pub fn spend_text(&mut self, bytes: usize) -> Result<()> {
        spend(&mut self.text_bytes, bytes, MAX_TEXT_BYTES, "bytes of text")?;
        self.spend_memory(bytes)
    }

    pub fn text(&mut self, bytes: impl AsRef<[u8]>) -> Result<Value> {
        self.spend_text(bytes.as_ref().len())?;
        Ok(Value::text(bytes))
    }

    /// Builds a list, refusing before it grows beyond the limit.
    pub fn list(&mut self, kind: ListKind, items: impl IntoIterator<Item = Value>) -> Result<Value> {
        let items = items.into_iter();
        let promised = items.size_hint().0;
        self.spend_list(promised)?;
        let mut list = Vec::with_capacity(promised);
        for item in items {
            if list.len() >= promised {
                self.spend_elements(1)?;
                self.spend_memory(SLOT_BYTES)?;
            }
            list.push(if kind == ListKind::Texts { self.track_result(item)? } else { item });
        }
        List::value(kind, list)
    }

    /// Builds a map. The last of equal keys wins.
    pub fn map(&mut self, kind: MapKind, entries: Vec<(Value, Value)>) -> Result<Value> {
        self.spend_elements(entries.len())?;
        self.spend_memory(MAP_BYTES + entries.len() * 2 * SLOT_BYTES)?;
        self.spend_steps(entries.iter().map(|(key, _)| key.weight()).fold(0, usize::saturating_add))?;
        Map::value(kind, entries)
    }

    pub fn pattern(&mut self, source: &[u8]) -> Result<Rc<Pattern>> {
        if let Some(pattern) = self.patterns.get(source) {
            return Ok(pattern.clone());
        }
        let pattern = Rc::new(Pattern::compile(source, self)?);
        self.patterns.insert(source.to_vec(), pattern.clone());
        Ok(pattern)
    }
}

fn spend(spent: &mut usize, amount: usize, limit: usize, unit: &str) -> Result<()> {
    *spent = spent.saturating_add(amount);
    if *spent > limit { Err(over_limit(limit, unit)) } else { Ok(()) }
}

pub fn over_limit(limit: usize, unit: &str) -> Error {
    Error::new(format!("the condition goes beyond the limit of {limit} {unit}"))
        .remedy("simplify it, or aggregate in the query")
        .over_limit()
}
