//! Lists and maps, which know their size so that limits can be checked without walking them.

use std::cmp::Ordering;
use std::rc::Rc;

use super::Value;
use crate::error::{Error, Result};
use crate::limits::MAX_VALUE_DEPTH;

/// Go's type for a list, which decides what it can equal and which functions take it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    Mixed,
    Floats,
    Ints,
    Texts,
    Bytes,
    /// What `toPairs` gives, and one of its elements.
    Pairs,
    Pair,
    /// An empty list that is also nil, such as a group that `groupBy` did not make.
    Absent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MapKind {
    /// With strings as keys: a JSON object or a literal.
    Object,
    /// From `fromPairs`.
    Paired,
    /// From `groupBy`.
    Groups,
}

pub struct List {
    pub kind: ListKind,
    pub items: Vec<Value>,
    pub(super) size: Size,
}

pub struct Map {
    pub kind: MapKind,
    /// Sorted by key. A B-tree would take over 800 bytes for a single entry.
    entries: Box<[(Value, Value)]>,
    pub(super) size: Size,
}

pub(super) struct Size {
    /// Saturates far above `MAX_STEPS`.
    pub weight: u32,
    depth: u8,
}

impl Size {
    fn of<'a>(parts: impl Iterator<Item = &'a Value>) -> Result<Self> {
        let mut size = Self { weight: 1, depth: 1 };
        for part in parts {
            size.weight = size.weight.saturating_add(part.weight().try_into().unwrap_or(u32::MAX));
            match part {
                Value::List(list) => size.depth = size.depth.max(list.size.depth + 1),
                Value::Map(map) => size.depth = size.depth.max(map.size.depth + 1),
                _ => {}
            }
        }
        if usize::from(size.depth) > MAX_VALUE_DEPTH { Err(too_deep()) } else { Ok(size) }
    }
}

pub(super) fn too_deep() -> Error {
    Error::new(format!("a value goes beyond the limit of {MAX_VALUE_DEPTH} levels of lists and maps"))
}

impl List {
    pub fn value(kind: ListKind, mut items: Vec<Value>) -> Result<Value> {
        items.shrink_to_fit();
        let size = Size::of(items.iter())?;
        Ok(Value::List(Rc::new(Self { kind, items, size })))
    }
}

impl Map {
    /// The last of equal keys wins.
    pub fn value(kind: MapKind, mut entries: Vec<(Value, Value)>) -> Result<Value> {
        for (key, _) in &entries {
            rank_key(key)?;
        }
        entries.sort_by(|(one, _), (other, _)| compare_keys(one, other));
        entries.dedup_by(|later, kept| {
            let is_duplicate = !is_nan(&later.0) && compare_keys(&later.0, &kept.0).is_eq();
            if is_duplicate {
                std::mem::swap(&mut later.1, &mut kept.1);
            }
            is_duplicate
        });
        let size = Size::of(entries.iter().flat_map(|(key, value)| [key, value]))?;
        Ok(Value::Map(Rc::new(Self { kind, entries: entries.into(), size })))
    }

    pub fn get(&self, key: &Value) -> Result<Option<&Value>> {
        let key = match (self.kind, key) {
            (MapKind::Object, Value::Nil) => Value::text(""),
            (MapKind::Object, other) if other.as_text().is_err() => {
                return Err(other.ty().instead_of("a string as the key"));
            }
            _ => key.clone(),
        };
        rank_key(&key)?;
        let index = self.entries.binary_search_by(|(candidate, _)| compare_keys(candidate, &key)).ok();
        Ok(index.filter(|_| !is_nan(&key)).map(|index| &self.entries[index].1))
    }

    /// In the order of the keys.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&Value, &Value)> {
        self.entries.iter().map(|(key, value)| (key, value))
    }
}

fn is_nan(key: &Value) -> bool {
    matches!(key, Value::Float(number) if number.is_nan())
}

/// The type, then the order within it. Keys of different types differ, so `1` does not find `1.0`.
fn rank_key(key: &Value) -> Result<(u8, i128)> {
    Ok(match *key {
        Value::Nil => (0, 0),
        Value::Text(_) => (1, 0),
        Value::Int(number) => (2, number.into()),
        Value::Int64(number) => (3, number.into()),
        Value::Byte(number) => (4, number.into()),
        Value::Float(number) if number.is_nan() => (5, 0),
        Value::Float(number) => (6, i128::from(number.abs().to_bits()) * number.signum() as i128),
        Value::Bool(truth) => (7, truth.into()),
        Value::Duration(nanos) => (8, nanos.into()),
        Value::Month(number) => (9, number.into()),
        Value::Weekday(number) => (10, number.into()),
        Value::Time(ref time) => (11, time.nanos),
        _ => return Err(Error::new(format!("{} cannot be a map key", key.ty()))),
    })
}

/// Orders keys that [`rank_key`] accepts. All NaNs compare as equal.
fn compare_keys(one: &Value, other: &Value) -> Ordering {
    match (one, other) {
        (Value::Text(one), Value::Text(other)) => one.cmp(other),
        (Value::Time(one), Value::Time(other)) => (one.nanos, &one.zone.name).cmp(&(other.nanos, &other.zone.name)),
        _ => rank_key(one).ok().cmp(&rank_key(other).ok()),
    }
}

/// A value that can be a map key.
pub struct Key {
    pub value: Value,
    /// Tells one NaN from another, since none equals any.
    nan_index: usize,
}

impl Key {
    pub fn new(value: Value, index: usize) -> Result<Self> {
        rank_key(&value)?;
        Ok(Self { nan_index: if is_nan(&value) { index } else { 0 }, value })
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        compare_keys(&self.value, &other.value).then(self.nan_index.cmp(&other.nan_index))
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key {}
