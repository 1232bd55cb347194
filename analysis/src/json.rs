//! A compact tree for replies. A small object takes a tenth of its size as a [`serde_json::Value`].

use std::{fmt, io};

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;
use serin_conditions::memory::JsonShape;

/// The shape of `value` as JSON, which is never held in memory.
pub(crate) fn scan_serialized(value: &impl Serialize) -> JsonShape {
    struct Scanner(JsonShape);

    impl io::Write for Scanner {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.extend(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut scanner = Scanner(JsonShape::default());
    // The scanner never fails, and neither do the API types.
    let _ = serde_json::to_writer(&mut scanner, value);
    scanner.0
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Null,
    Bool(bool),
    Number(Number),
    String(Box<str>),
    Array(Box<[Node]>),
    /// Sorted by key. Of equal keys, only the last is kept.
    Object(Box<[(Box<str>, Node)]>),
}

impl Node {
    pub fn get_field(&self, name: &str) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        fields.binary_search_by(|(key, _)| (**key).cmp(name)).ok().map(|index| &fields[index].1)
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// The items of an array, or the values of an object.
    pub fn iter_children(&self) -> impl Iterator<Item = &Self> {
        let fields = if let Self::Object(fields) = self { &fields[..] } else { &[] };
        self.as_array().unwrap_or_default().iter().chain(fields.iter().map(|(_, value)| value))
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(fields) => serializer.collect_map(fields.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Node, E> {
        Ok(Node::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Node, E> {
        Ok(Node::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Node, E> {
        Ok(Number::from_f64(number).map_or(Node::Null, Node::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node::String(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            items.push(item);
        }
        Ok(Node::Array(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut fields: Vec<(Box<str>, Node)> = Vec::with_capacity(1);
        while let Some(field) = map.next_entry()? {
            fields.push(field);
        }
        fields.reverse();
        fields.sort_by(|(one, _), (other, _)| one.cmp(other));
        fields.dedup_by(|(one, _), (other, _)| one == other);
        Ok(Node::Object(fields.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_written_like_a_serde_value() {
        let text = r#"{"b": [1, -2, 0.50, 1e3, null, {}, []], "a": 1, "\u0061": "\/é", "c": true}"#;
        let expected = serde_json::from_str::<serde_json::Value>(text).unwrap().to_string();
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Node>(text).unwrap()).unwrap(), expected);
    }
}
