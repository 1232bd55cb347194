//! JSON byte for byte as Go writes it, which is what the hashes are taken over.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::Formatter;

use crate::FieldError;
use crate::error::shorten;
use crate::fields::{Checked, Field, Kind, Scalar};

struct GoFormatter;

impl Formatter for GoFormatter {
    fn write_f64<W: Write + ?Sized>(&mut self, out: &mut W, number: f64) -> io::Result<()> {
        out.write_all(float(number).as_bytes())
    }

    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, mut text: &str) -> io::Result<()> {
        while let Some((at, c)) =
            text.char_indices().find(|(_, c)| matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}'))
        {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(c))?;
            text = &text[at + c.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}

pub fn float(number: f64) -> String {
    match number.abs() {
        1e21.. => format!("{number:e}").replace('e', "e+"),
        0.0 | 1e-6.. => number.to_string(),
        _ => format!("{number:e}"),
    }
}

pub fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    value
        .serialize(&mut serde_json::Serializer::with_formatter(out, GoFormatter))
        .expect("the API types have only string keys, and writing to memory cannot fail");
}

/// Writes `value` as it would be after decoding into the Go type that `kind` describes. Null is that type's zero.
pub fn write_as(out: &mut Vec<u8>, kind: Kind, value: &Value) -> Result<(), FieldError> {
    match (kind, value) {
        (Kind::Object(fields), Value::Object(_) | Value::Null) => {
            out.push(b'{');
            for field in fields {
                write_field(out, field, &value[field.name]).map_err(|error| error.under(field.name))?;
            }
            close(out, b'}');
        }
        (Kind::List(item), Value::Array(items)) => {
            out.push(b'[');
            for (index, value) in items.iter().enumerate() {
                write_as(out, *item, value).map_err(|error| error.under(format_args!("[{index}]")))?;
                out.push(b',');
            }
            close(out, b']');
        }
        (Kind::Map(item), Value::Object(entries)) => {
            out.push(b'{');
            for (key, value) in entries {
                write(out, key);
                out.push(b':');
                write_as(out, *item, value).map_err(|error| error.under(format_args!("[{}]", shorten(key))))?;
                out.push(b',');
            }
            close(out, b'}');
        }
        (_, Value::Null) => out.extend_from_slice(zero(kind)),
        _ => match Scalar::of(value).and_then(|scalar| Some((scalar, kind.check(scalar)?))) {
            Some((scalar, Checked::Quantity(quantity))) => write(out, &quantity.text(scalar)),
            Some((Scalar::Int(number), _)) => write(out, &number),
            Some(_) => write(out, value),
            None => return Err(FieldError::invalid("", value, format_args!("must be {}", kind.expectation()))),
        },
    }
    Ok(())
}

fn write_field(out: &mut Vec<u8>, field: &Field, value: &Value) -> Result<(), FieldError> {
    // Go has no empty struct to omit, and quantities and int-or-strings are structs.
    let is_struct = matches!(field.kind, Kind::Object(_) | Kind::Quantity | Kind::IntOrString);
    let omit_empty = !field.always_written && (field.pointer || !is_struct);
    if omit_empty && value.is_null() {
        return Ok(());
    }
    let start = out.len();
    out.extend([b"\"", field.name.as_bytes(), b"\":"].into_iter().flatten());
    let value_start = out.len();
    if field.pointer && value.is_null() {
        out.extend_from_slice(b"null");
    } else {
        write_as(out, field.kind, value)?;
    }
    if omit_empty && !field.pointer && matches!(&out[value_start..], b"\"\"" | b"0" | b"false" | b"[]" | b"{}") {
        out.truncate(start);
    } else {
        out.push(b',');
    }
    Ok(())
}

fn zero(kind: Kind) -> &'static [u8] {
    match kind {
        Kind::Text => b"\"\"",
        Kind::Bool => b"false",
        Kind::Int32 | Kind::Int64 | Kind::IntOrString => b"0",
        Kind::Quantity => b"\"0\"",
        Kind::Object(_) | Kind::List(_) | Kind::Map(_) => b"null",
    }
}

fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}
