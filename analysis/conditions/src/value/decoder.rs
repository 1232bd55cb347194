//! Builds values directly from a serde deserializer.

use std::collections::HashSet;
use std::fmt;
use std::rc::Rc;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::collections::too_deep;
use super::{List, ListKind, Map, MapKind, Value};
use crate::limits::MAX_VALUE_DEPTH;

/// Records repeat a few keys, which then share one allocation.
const MAX_INTERNED_KEYS: usize = 1024;

pub(super) struct Decoder {
    /// Whether whole numbers become ints. Otherwise every number is a float.
    has_ints: bool,
    depth: usize,
    keys: HashSet<Rc<[u8]>>,
}

impl Decoder {
    pub(super) fn new(has_ints: bool) -> Self {
        Self { has_ints, depth: 0, keys: HashSet::new() }
    }

    fn enter_container<E: Error>(&mut self) -> Result<(), E> {
        self.depth += 1;
        if self.depth > MAX_VALUE_DEPTH { Err(E::custom(too_deep())) } else { Ok(()) }
    }

    fn intern_key(&mut self, key: Value) -> Value {
        let Value::Text(text) = &key else { return key };
        if let Some(interned) = self.keys.get(text) {
            return Value::Text(interned.clone());
        }
        if self.keys.len() < MAX_INTERNED_KEYS {
            self.keys.insert(text.clone());
        }
        key
    }
}

impl<'de> DeserializeSeed<'de> for &mut Decoder {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Decoder {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(if self.has_ints { Value::Int(number) } else { Value::Float(number as f64) })
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Value, E> {
        i64::try_from(number).map_or(Ok(Value::Float(number as f64)), |number| self.visit_i64(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        self.enter_container()?;
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(&mut *self)? {
            items.push(item);
        }
        self.depth -= 1;
        List::value(ListKind::Mixed, items).map_err(Error::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        self.enter_container()?;
        let mut entries = Vec::with_capacity(1);
        while let Some(key) = map.next_key_seed(&mut *self)? {
            entries.push((self.intern_key(key), map.next_value_seed(&mut *self)?));
        }
        self.depth -= 1;
        Map::value(MapKind::Object, entries).map_err(Error::custom)
    }
}
