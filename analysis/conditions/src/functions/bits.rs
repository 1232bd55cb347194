//! Bitwise functions.

use super::{Function, INTEGER, takes};
use crate::check::Type;
use crate::error::{Error, Result};
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    Function::new("bitand", two_ints, |_, a| combine(a, |x, y| x & y)),
    Function::new("bitor", two_ints, |_, a| combine(a, |x, y| x | y)),
    Function::new("bitxor", two_ints, |_, a| combine(a, |x, y| x ^ y)),
    Function::new("bitnand", two_ints, |_, a| combine(a, |x, y| x & !y)),
    Function::new("bitnot", |a| takes(a, &[INTEGER], Type::Int), |_, a| Ok(Value::Int(!a[0].as_integer()?))),
    Function::new("bitshl", two_ints, |_, a| shift(a, i64::unbounded_shl)),
    Function::new("bitshr", two_ints, |_, a| shift(a, i64::unbounded_shr)),
    Function::new("bitushr", two_ints, |_, a| shift(a, |x, by| x.cast_unsigned().unbounded_shr(by).cast_signed())),
];

fn two_ints(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[INTEGER; 2], Type::Int)
}

fn combine(arguments: &[Value], operation: fn(i64, i64) -> i64) -> Result<Value> {
    Ok(Value::Int(operation(arguments[0].as_integer()?, arguments[1].as_integer()?)))
}

fn shift(arguments: &[Value], operation: fn(i64, u32) -> i64) -> Result<Value> {
    let by = u32::try_from(arguments[1].as_integer()?.min(64)).map_err(|_| Error::new("the shift is negative"))?;
    Ok(Value::Int(operation(arguments[0].as_integer()?, by)))
}
