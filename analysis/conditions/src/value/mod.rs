//! Values. They keep those distinctions between Go's types that a condition can observe.

mod collections;
mod decoder;
mod equality;
pub mod format;
pub mod json;
pub mod number;

use std::borrow::Cow;
use std::rc::Rc;

pub use collections::{Key, List, ListKind, Map, MapKind};
pub use number::Number;

use crate::check::Type;
use crate::error::Result;
use crate::functions::Function;
use crate::time::{Time, Zone};

#[derive(Clone)]
pub enum Value {
    Nil,
    Bool(bool),
    Int(i64),
    /// From `asInt` and methods such as `Unix`. It differs from an int as a map key.
    Int64(i64),
    Byte(u8),
    Float(f64),
    /// Bytes, since a slice may cut a character in two.
    Text(Rc<[u8]>),
    List(Rc<List>),
    Map(Rc<Map>),
    Time(Rc<Time>),
    /// In nanoseconds.
    Duration(i64),
    /// From 1 for January.
    Month(i8),
    /// From 0 for Sunday.
    Weekday(i8),
    Zone(Rc<Zone>),
    Function(&'static Function),
}

impl Value {
    pub fn text(bytes: impl AsRef<[u8]>) -> Self {
        Self::Text(bytes.as_ref().into())
    }

    pub fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Nil => Type::Nil,
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int,
            Self::Int64(_) => Type::Int64,
            Self::Byte(_) => Type::Byte,
            Self::Float(_) => Type::Float,
            Self::Text(_) => Type::Text,
            Self::List(list) => Type::list(list.kind),
            Self::Map(map) => Type::Map(map.kind),
            Self::Time(_) => Type::Time,
            Self::Duration(_) => Type::Duration,
            Self::Month(_) => Type::Month,
            Self::Weekday(_) => Type::Weekday,
            Self::Zone(_) => Type::Zone,
            Self::Function(function) => Type::Function(function),
        }
    }

    pub fn is_nil(&self) -> bool {
        match self {
            Self::List(list) => list.kind == ListKind::Absent,
            other => matches!(other, Self::Nil),
        }
    }

    /// The steps that it takes to read all of the value. Shared parts count each time that they appear.
    pub fn weight(&self) -> usize {
        match self {
            Self::Text(text) => 1 + text.len() / 8,
            Self::List(list) => list.size.weight as usize,
            Self::Map(map) => map.size.weight as usize,
            _ => 1,
        }
    }

    /// Elements, entries or bytes.
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.len()),
            Self::List(list) => Some(list.items.len()),
            Self::Map(map) => Some(map.entries().len()),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<Number> {
        match *self {
            Self::Int(number) | Self::Int64(number) => Some(Number::Int(number)),
            Self::Byte(number) => Some(Number::Int(number.into())),
            Self::Float(number) => Some(Number::Float(number)),
            _ => None,
        }
    }

    /// Like [`Self::number`], but also the number under a duration, month or weekday.
    pub fn numeric(&self) -> Option<Number> {
        match *self {
            Self::Duration(nanos) => Some(Number::Int(nanos)),
            Self::Month(number) | Self::Weekday(number) => Some(Number::Int(number.into())),
            _ => self.number(),
        }
    }

    pub fn as_number(&self) -> Result<Number> {
        self.number().ok_or_else(|| self.ty().instead_of("a number"))
    }

    /// Any number, without its fraction.
    pub fn to_int(&self) -> Result<i64> {
        self.as_number().map(Number::to_int)
    }

    pub fn as_integer(&self) -> Result<i64> {
        match self.number() {
            Some(Number::Int(number)) => Ok(number),
            _ => Err(self.ty().instead_of("an int")),
        }
    }

    pub fn as_bool(&self) -> Result<bool> {
        if let Self::Bool(value) = self { Ok(*value) } else { Err(self.ty().instead_of("a boolean")) }
    }

    pub fn as_text(&self) -> Result<&[u8]> {
        if let Self::Text(text) = self { Ok(text) } else { Err(self.ty().instead_of("a string")) }
    }

    pub fn to_str(&self) -> Result<Cow<'_, str>> {
        self.as_text().map(decode)
    }

    pub fn as_list(&self) -> Result<&List> {
        if let Self::List(list) = self { Ok(list) } else { Err(self.ty().instead_of("a list")) }
    }

    pub fn as_map(&self) -> Result<&Map> {
        if let Self::Map(map) = self { Ok(map) } else { Err(self.ty().instead_of("a map")) }
    }

    /// The content of a `b"…"` value.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let Self::List(list) = self else { return None };
        let byte = |item: &Self| if let Self::Byte(byte) = item { Some(*byte) } else { None };
        (list.kind == ListKind::Bytes).then(|| list.items.iter().filter_map(byte).collect())
    }
}

impl From<Time> for Value {
    fn from(time: Time) -> Self {
        Self::Time(Rc::new(time))
    }
}

/// The characters of a string, each with its bytes. As in Go, each byte that is not UTF-8 is one U+FFFD.
pub fn characters(text: &[u8]) -> impl Iterator<Item = (char, &[u8])> {
    text.utf8_chunks().flat_map(|chunk| {
        let valid = chunk.valid();
        let whole = valid.char_indices().map(move |(at, c)| (c, &valid.as_bytes()[at..at + c.len_utf8()]));
        whole.chain(chunk.invalid().chunks(1).map(|byte| (char::REPLACEMENT_CHARACTER, byte)))
    })
}

pub fn decode(text: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(text).map_or_else(|_| characters(text).map(|(c, _)| c).collect(), Cow::Borrowed)
}
