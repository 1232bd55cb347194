//! `string(value)`, which is Go's `%v`.

use super::{Value, number};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::time::{self, duration};

/// Text that is paid for as it grows.
pub struct Writer<'a> {
    context: &'a mut Context,
    text: Vec<u8>,
}

impl<'a> Writer<'a> {
    pub fn new(context: &'a mut Context) -> Self {
        Self { context, text: Vec::new() }
    }

    pub fn push(&mut self, piece: impl AsRef<[u8]>) -> Result<()> {
        self.context.spend_text(piece.as_ref().len())?;
        self.text.extend_from_slice(piece.as_ref());
        Ok(())
    }

    pub fn finish(self) -> Value {
        Value::text(self.text)
    }
}

pub fn write(value: &Value, out: &mut Writer<'_>) -> Result<()> {
    match value {
        Value::Nil => out.push("<nil>"),
        Value::Bool(truth) => out.push(truth.to_string()),
        Value::Int(number) | Value::Int64(number) => out.push(number.to_string()),
        Value::Byte(number) => out.push(number.to_string()),
        Value::Float(number) => out.push(number::format_float(*number)),
        Value::Text(text) => out.push(text),
        Value::Time(time) => out.push(time.format("2006-01-02 15:04:05.999999999 -0700 MST")),
        Value::Duration(nanos) => out.push(duration::format(*nanos)),
        Value::Month(month) => out.push(time::MONTHS[*month as usize - 1]),
        Value::Weekday(day) => out.push(time::WEEKDAYS[*day as usize]),
        Value::List(list) => {
            out.push("[")?;
            for (place, item) in list.items.iter().enumerate() {
                out.push(if place == 0 { "" } else { " " })?;
                write(item, out)?;
            }
            out.push("]")
        }
        Value::Map(map) => {
            out.push("map[")?;
            for (place, (key, item)) in map.entries().enumerate() {
                out.push(if place == 0 { "" } else { " " })?;
                write(key, out)?;
                out.push(":")?;
                write(item, out)?;
            }
            out.push("]")
        }
        // Go prints addresses and internal tables for these.
        Value::Zone(_) | Value::Function(_) => Err(Error::new(format!("{} cannot be made a string", value.ty()))),
    }
}
