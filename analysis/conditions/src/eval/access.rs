//! Fields, elements and slices.

use crate::check::no_members;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::value::{List, ListKind, MapKind, Value};

/// `object[key]`. A missing key gives nil, but a missing element is an error.
pub fn member(object: &Value, key: &Value) -> Result<Value> {
    match (object, key) {
        (Value::Map(map), _) => match map.get(key)? {
            Some(value) => Ok(value.clone()),
            None if map.kind == MapKind::Groups => List::value(ListKind::Absent, Vec::new()),
            None => Ok(Value::Nil),
        },
        (Value::List(_) | Value::Text(_), Value::Text(_)) => Err(no_members(&object.ty())),
        (Value::List(_) | Value::Text(_), _) => element(object, key.to_int()?),
        _ => Err(no_members(&object.ty())),
    }
}

/// An element of a list or a byte of a string, counted from the end if `index` is negative.
pub fn element(list: &Value, index: i64) -> Result<Value> {
    let length = list.length().unwrap_or(0);
    let place = usize::try_from(from_start(index, length)).unwrap_or(usize::MAX);
    let found = match list {
        Value::List(list) => list.items.get(place).cloned(),
        Value::Text(text) => text.get(place).copied().map(Value::Byte),
        other => return Err(other.ty().instead_of("a list")),
    };
    found.ok_or_else(|| Error::index_out_of_range(index, length))
}

/// `list[from:to]`. Bounds beyond either end are moved to it.
pub fn slice(list: &Value, from: i64, to: i64, context: &mut Context) -> Result<Value> {
    let length = list.length().unwrap_or(0);
    let [from, to] = [from, to].map(|bound| from_start(bound, length).clamp(0, length as i64) as usize);
    let range = from.min(to)..to;
    match list {
        Value::Text(text) => context.text(&text[range]).and_then(|text| context.track_result(text)),
        Value::List(list) => {
            let kind = if list.kind == ListKind::Pair { ListKind::Mixed } else { list.kind };
            context.list(kind, list.items[range].iter().cloned())
        }
        other => Err(other.ty().instead_of("a list or a string")),
    }
}

fn from_start(index: i64, length: usize) -> i64 {
    if index < 0 { index + length as i64 } else { index }
}
