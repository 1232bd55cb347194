//! Functions from one type to another.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::{ANYTHING, Function, Parameter, TEXT, takes};
use crate::check::Type;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::memory::JsonShape;
use crate::value::format::{self, Writer};
use crate::value::{Value, json, number};

const CONVERTIBLE: Parameter = Parameter("a number or a string", |ty| ty.is_numeric() || *ty == Type::Text);
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub const FUNCTIONS: &[Function] = &[
    Function::shallow("type", |a| takes(a, &[ANYTHING], Type::Text), |c, a| c.text(type_name(&a[0]))),
    Function::new("int", |a| takes(a, &[CONVERTIBLE], Type::Int), to_int),
    Function::new("float", |a| takes(a, &[CONVERTIBLE], Type::Float), to_float),
    Function::new("string", |a| takes(a, &[ANYTHING], Type::Text), to_string),
    Function::new("toJSON", |a| takes(a, &[ANYTHING], Type::Text), to_json),
    Function::new("fromJSON", |a| takes(a, &[TEXT], Type::Any), from_json),
    Function::new("toBase64", |a| takes(a, &[TEXT], Type::Text), |c, a| c.text(BASE64.encode(a[0].as_text()?))),
    Function::new("fromBase64", |a| takes(a, &[TEXT], Type::Text), from_base64),
];

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Nil => "nil",
        Value::Bool(_) => "bool",
        Value::Int(_) | Value::Int64(_) => "int",
        Value::Byte(_) => "uint",
        Value::Float(_) => "float",
        Value::Text(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "map",
        Value::Time(_) => "time.Time",
        Value::Duration(_) => "time.Duration",
        Value::Month(_) => "time.Month",
        Value::Weekday(_) => "time.Weekday",
        Value::Zone(_) => "time.Location",
        Value::Function(_) => "func",
    }
}

fn to_int(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    match (&arguments[0], arguments[0].numeric()) {
        (_, Some(number)) => Ok(Value::Int(number.to_int())),
        (text @ Value::Text(_), _) => number::parse_int(&text.to_str()?).map(Value::Int),
        (other, _) => Err(other.ty().instead_of(CONVERTIBLE.0)),
    }
}

pub fn to_float(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    match &arguments[0] {
        text @ Value::Text(_) => number::parse_float(&text.to_str()?),
        other => other.as_number().map(number::Number::to_float),
    }
    .map(Value::Float)
}

pub fn to_string(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let mut out = Writer::new(context);
    format::write(&arguments[0], &mut out).map(|()| out.finish())
}

fn to_json(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let mut out = Writer::new(context);
    json::write(&arguments[0], 0, &mut out).map(|()| out.finish())
}

fn from_json(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let text = arguments[0].to_str()?;
    // Paid for in advance: every element follows one of these characters.
    context.spend_elements(text.bytes().filter(|byte| b"[{,".contains(byte)).count())?;
    context.spend_text(text.len())?;
    context.spend_memory(JsonShape::scan(text.as_bytes()).estimate_value_bytes())?;
    json::parse(&text)
}

fn from_base64(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let unwrapped: Vec<u8> = arguments[0].as_text()?.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect();
    context.text(BASE64.decode(unwrapped).map_err(|_| Error::new("the string is not padded Base64"))?)
}
