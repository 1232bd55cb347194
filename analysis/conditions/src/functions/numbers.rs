//! Functions on numbers.

use super::{Function, NUMERIC, first_of, takes};
use crate::check::Type;
use crate::context::Context;
use crate::error::Result;
use crate::eval::operators::{binary, ordered};
use crate::syntax::Binary;
use crate::value::{Number, Value};

pub const FUNCTIONS: &[Function] = &[
    Function::new("abs", |a| takes(a, &[NUMERIC], first_of(a)?), abs),
    Function::new("ceil", to_whole, |_, a| round(&a[0], f64::ceil)),
    Function::new("floor", to_whole, |_, a| round(&a[0], f64::floor)),
    Function::new("round", to_whole, |_, a| round(&a[0], f64::round)),
    Function::new("max", aggregate, |c, a| extreme(Binary::Less, a, c)),
    Function::new("min", aggregate, |c, a| extreme(Binary::Greater, a, c)),
    Function::new("mean", aggregate, mean),
    Function::new("median", aggregate, median),
];

/// `sum` of a list literal, whose terms are added from the right.
pub static SUM_OF_TERMS: Function = Function::new("sum", aggregate, |context, terms| {
    let mut terms = terms.iter().rev();
    let last = terms.next().cloned().unwrap_or(Value::Int(0));
    terms.try_fold(last, |total, term| binary(Binary::Add, term, &total, context))
});

fn to_whole(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[NUMERIC], Type::Float)
}

/// Go checks the arguments only up to the first that may be a list, and takes the first one's type for the result.
fn aggregate(arguments: &[Type]) -> Result<Type> {
    for argument in arguments {
        if argument.is_any() || argument.is_list() {
            return Ok(Type::Any);
        }
        NUMERIC.check(argument)?;
    }
    first_of(arguments)
}

fn abs(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    match arguments[0] {
        Value::Int(number) => Ok(Value::Int(number.wrapping_abs())),
        Value::Int64(number) => Ok(Value::Int64(number.wrapping_abs())),
        Value::Float(number) if number < 0.0 => Ok(Value::Float(-number)),
        ref other => other.as_number().map(|_| other.clone()),
    }
}

fn round(value: &Value, how: fn(f64) -> f64) -> Result<Value> {
    Ok(Value::Float(how(value.as_number()?.to_float())))
}

/// The best so far is replaced when it `loses` to a candidate, so NaN wins only by coming first. No numbers give nil.
fn extreme(loses: Binary, values: &[Value], context: &mut Context) -> Result<Value> {
    match values {
        [only] if only.as_list().is_err() => Ok(only.clone()),
        _ => extreme_within(loses, values, Value::numeric, context),
    }
}

/// Durations count as numbers among the arguments, but not within a list.
fn extreme_within(
    loses: Binary,
    values: &[Value],
    as_number: fn(&Value) -> Option<Number>,
    context: &mut Context,
) -> Result<Value> {
    let mut best = Value::Nil;
    for value in values {
        let candidate = match value {
            Value::List(list) => extreme_within(loses, &list.items, Value::number, context)?,
            _ if as_number(value).is_some() => value.clone(),
            _ => return Err(value.ty().instead_of("a number")),
        };
        if best.is_nil() || !candidate.is_nil() && ordered(loses, &best, &candidate, context)? {
            best = candidate;
        }
    }
    Ok(best)
}

fn numeric(value: &Value) -> Result<f64> {
    value.numeric().map(|number| number.to_float()).ok_or_else(|| value.ty().instead_of("a number"))
}

/// Each inner list is summed on its own, which decides how the total rounds.
fn total_and_count(values: &[Value]) -> Result<(f64, usize)> {
    values.iter().try_fold((0.0, 0), |(total, count), value| {
        let (more, counted) = match value {
            Value::List(list) => total_and_count(&list.items)?,
            _ => (numeric(value)?, 1),
        };
        Ok((total + more, count + counted))
    })
}

fn mean(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    let (total, count) = total_and_count(arguments)?;
    Ok(Value::Float(total / count.max(1) as f64))
}

fn median(_: &mut Context, arguments: &[Value]) -> Result<Value> {
    let mut numbers = super::lists::leaves(arguments).map(numeric).collect::<Result<Vec<_>>>()?;
    // NaN sorts first.
    numbers.sort_by(|a, b| a.partial_cmp(b).unwrap_or_else(|| b.is_nan().cmp(&a.is_nan())));
    let middle = numbers.len() / 2;
    Ok(Value::Float(match numbers.len() {
        0 => 0.0,
        count if count % 2 == 1 => numbers[middle],
        _ => (numbers[middle - 1] + numbers[middle]) / 2.0,
    }))
}
