//! Values from and to JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeSeed;
use serde_json::Value as Json;

use super::decoder::Decoder;
use super::format::{self, Writer};
use super::{MapKind, Value, characters, number};
use crate::error::{Error, Result};
use crate::time::RFC3339_NANO;

pub fn read(json: &Json) -> Result<Value> {
    Decoder::new(false).deserialize(json).map_err(|error| Error::new(error.to_string()))
}

/// As Kubernetes' clients read an object.
pub fn read_with_ints(json: &Json) -> Result<Value> {
    Decoder::new(true).deserialize(json).map_err(|error| Error::new(error.to_string()))
}

pub fn parse(text: &str) -> Result<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Decoder::new(false).deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
    value.map_err(|error| Error::new(format!("the string is not JSON: {error}")))
}

/// Go's JSON: indented by two spaces, with keys sorted and HTML characters escaped.
pub fn write(value: &Value, level: usize, out: &mut Writer<'_>) -> Result<()> {
    if let Some(bytes) = value.to_bytes() {
        return write_string(BASE64_STANDARD.encode(bytes).as_bytes(), out);
    }
    match value {
        _ if value.is_nil() => out.push("null"),
        Value::Bool(_) | Value::Int(_) | Value::Int64(_) | Value::Byte(_) => format::write(value, out),
        Value::Duration(nanos) => out.push(nanos.to_string()),
        Value::Month(number) | Value::Weekday(number) => out.push(number.to_string()),
        Value::Float(number) if number.is_finite() => out.push(number::format_json_float(*number)),
        Value::Float(_) => Err(Error::new("JSON has no NaN or infinity")),
        Value::Text(text) => write_string(text, out),
        Value::Time(time) if time.civil.year() >= 0 => write_string(time.format(RFC3339_NANO).as_bytes(), out),
        Value::Zone(_) => out.push("{}"),
        Value::List(list) => write_members(["[", "]"], list.items.iter().map(|item| (None, item)), level, out),
        Value::Map(map) if map.kind == MapKind::Object => {
            write_members(["{", "}"], map.entries().map(|(key, item)| (Some(key), item)), level, out)
        }
        other => Err(Error::new(format!("{} of this kind has no JSON form", other.ty()))),
    }
}

fn write_members<'a>(
    [open, close]: [&str; 2],
    members: impl ExactSizeIterator<Item = (Option<&'a Value>, &'a Value)>,
    level: usize,
    out: &mut Writer<'_>,
) -> Result<()> {
    let count = members.len();
    let new_line = format!("\n{}", "  ".repeat(level));
    out.push(open)?;
    for (place, (key, item)) in members.enumerate() {
        out.push(&new_line)?;
        out.push("  ")?;
        if let Some(key) = key {
            write_string(key.as_text()?, out)?;
            out.push(": ")?;
        }
        write(item, level + 1, out)?;
        out.push(if place + 1 < count { "," } else { &new_line })?;
    }
    out.push(close)
}

fn write_string(text: &[u8], out: &mut Writer<'_>) -> Result<()> {
    out.push("\"")?;
    for (c, bytes) in characters(text) {
        let short = "\"\\\u{8}\u{c}\n\r\t".find(c).map(|place| [b'\\', br#""\bfnrt"#[place]]);
        let invalid = bytes.len() != c.len_utf8();
        match short {
            Some(escape) => out.push(escape)?,
            None if invalid || matches!(c, ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}') => {
                out.push(format!("\\u{:04x}", u32::from(c)))?;
            }
            None => out.push(bytes)?,
        }
    }
    out.push("\"")
}
