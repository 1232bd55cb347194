//! The functions that Argo Rollouts adds to the language.

use super::conversions::to_float;
use super::{ANYTHING, Function, Parameter, takes};
use crate::check::Type;
use crate::context::Context;
use crate::error::Result;
use crate::value::{Value, number};

const FLOAT: Parameter = Parameter("a float", Type::is_number);

pub const FLOAT_TESTS: &[Function] = &[
    Function::new("isNaN", |a| takes(a, &[FLOAT], Type::Bool), |_, a| test(&a[0], f64::is_nan)),
    Function::new("isInf", |a| takes(a, &[FLOAT], Type::Bool), |_, a| test(&a[0], f64::is_infinite)),
];

/// A time expression does not have these. `isNil` and `default` ignore their first argument and look at `result`.
pub const CONDITION_FUNCTIONS: &[Function] = &[
    Function::new("asInt", |a| takes(a, &[ANYTHING], Type::Int64), as_int),
    Function::new("asFloat", |a| takes(a, &[ANYTHING], Type::Float), to_float),
    Function::shallow("isNil", |a| takes(a, &[ANYTHING], Type::Bool), |c, _| Ok(Value::Bool(result(c).is_none()))),
    Function::shallow(
        "default",
        |a| takes(a, &[ANYTHING; 2], Type::Any),
        |c, a| Ok(result(c).unwrap_or(&a[1]).clone()),
    ),
];

fn result(context: &Context) -> Option<&Value> {
    context.result.as_ref().filter(|result| !result.is_nil())
}

fn test(value: &Value, holds: fn(f64) -> bool) -> Result<Value> {
    match value {
        Value::Float(number) => Ok(Value::Bool(holds(*number))),
        other => Err(other.ty().instead_of("a float")),
    }
}

fn as_int(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    match &arguments[0] {
        text @ Value::Text(_) => number::parse_int(&text.to_str()?),
        other => other.to_int(),
    }
    .map(Value::Int64)
}
