//! Arithmetic. Whatever is no number counts as 0.

use gotmpl::{Result, Value};

use super::super::budget::{STEP, error, spend};
use super::super::values::{count, float, int};
use super::{ANY, Function};

pub const FUNCTIONS: &[Function] = &[
    ("int int64 atoi", 1..=1, |a| Ok(Value::Int(int(&a[0])))),
    ("float64", 1..=1, |a| Ok(Value::Float(float(&a[0])))),
    ("add", 1..=ANY, |a| ints(a, i64::wrapping_add)),
    ("add1", 1..=1, |a| Ok(Value::Int(int(&a[0]).wrapping_add(1)))),
    ("sub", 2..=2, |a| ints(a, i64::wrapping_sub)),
    ("mul", 1..=ANY, |a| ints(a, i64::wrapping_mul)),
    ("div", 2..=2, |a| divided(int(&a[0]).checked_div(int(&a[1])))),
    ("mod", 2..=2, |a| divided(int(&a[0]).checked_rem(int(&a[1])))),
    ("max", 1..=ANY, |a| ints(a, i64::max)),
    ("min", 1..=ANY, |a| ints(a, i64::min)),
    ("addf", 1..=ANY, |a| floats(a, |left, right| left + right)),
    ("subf", 1..=ANY, |a| floats(a, |left, right| left - right)),
    ("mulf", 1..=ANY, |a| floats(a, |left, right| left * right)),
    ("divf", 1..=ANY, |a| floats(a, |left, right| left / right)),
    ("floor", 1..=1, |a| Ok(Value::Float(float(&a[0]).floor()))),
    ("ceil", 1..=1, |a| Ok(Value::Float(float(&a[0]).ceil()))),
    ("round", 2..=2, |a| {
        let scale = 10_f64.powf(float(&a[1]).trunc());
        Ok(Value::Float((float(&a[0]) * scale).round() / scale))
    }),
    ("until", 1..=1, |a| {
        spend(count(&a[0]).saturating_mul(STEP))?;
        Ok(Value::List((0..int(&a[0])).map(Value::Int).collect()))
    }),
];

fn ints(values: &[Value], combine: fn(i64, i64) -> i64) -> Result<Value> {
    Ok(Value::Int(values.iter().map(int).reduce(combine).unwrap_or(0)))
}

/// Sprig computes these in decimal, where 0.1 and 0.2 make 0.3.
fn floats(values: &[Value], combine: fn(f64, f64) -> f64) -> Result<Value> {
    let result = values.iter().map(float).reduce(combine).unwrap_or(0.0);
    Ok(Value::Float(format!("{result:.14e}").parse().unwrap_or(result)))
}

fn divided(result: Option<i64>) -> Result<Value> {
    result.map(Value::Int).ok_or_else(|| error("division by zero"))
}
