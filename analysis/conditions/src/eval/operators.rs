//! What operators do to values. Ints wrap, as in Go.

use std::cmp::Ordering;

use crate::check::operators::mismatch;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::syntax::{Binary, Unary};
use crate::value::{ListKind, Number, Value, number};

pub fn unary(operator: Unary, operand: &Value) -> Result<Value> {
    Ok(match (operator, operand) {
        (Unary::Not, _) => Value::Bool(!operand.as_bool()?),
        (Unary::Plus, _) => operand.clone(),
        (Unary::Minus, Value::Int(n)) => Value::Int(n.wrapping_neg()),
        (Unary::Minus, Value::Int64(n)) => Value::Int64(n.wrapping_neg()),
        (Unary::Minus, Value::Byte(n)) => Value::Byte(n.wrapping_neg()),
        (Unary::Minus, Value::Float(n)) => Value::Float(-n),
        (Unary::Minus, other) => return Err(other.ty().instead_of("a number")),
    })
}

/// For `&&`, `||` and `??`, the caller has found that the left operand does not settle the answer.
pub fn binary(operator: Binary, left: &Value, right: &Value, context: &mut Context) -> Result<Value> {
    use Binary::*;
    let refused = || mismatch(operator, &left.ty(), &right.ty());
    let answer = match operator {
        And | Or | Coalesce => return Ok(right.clone()),
        Add | Subtract | Multiply | Divide | Remainder | Power => {
            let value = arithmetic(operator, left, right, context)?.ok_or_else(refused)?;
            return context.track_result(value);
        }
        Range => return range(left.to_int()?, right.to_int()?, context),
        Equal | NotEqual => equal(left, right, context)? == (operator == Equal),
        Same { negated, text } => match (text, left, right) {
            (false, Value::Int(_), Value::Int(_)) | (true, Value::Text(_), Value::Text(_)) => {
                equal(left, right, context)? != negated
            }
            _ => return Err(refused()),
        },
        Less | LessOrEqual | Greater | GreaterOrEqual => ordered(operator, left, right, context)?,
        In => contains(right, left, context)?.ok_or_else(refused)?,
        Between => match &right.as_list()?.items[..] {
            [low, high] => ordered(GreaterOrEqual, left, low, context)? && ordered(LessOrEqual, left, high, context)?,
            _ => return Err(refused()),
        },
        Among => among(left, right, context)?,
        Matches | Contains | StartsWith | EndsWith => text_test(operator, left, right, context)?,
    };
    Ok(Value::Bool(answer))
}

pub fn equal(left: &Value, right: &Value, context: &mut Context) -> Result<bool> {
    context.spend_steps(left.weight().min(right.weight()))?;
    Ok(left.equals(right))
}

/// `<`, `<=`, `>` or `>=`. All are false with NaN.
pub fn ordered(operator: Binary, left: &Value, right: &Value, context: &mut Context) -> Result<bool> {
    let ordering = match (left, right, left.number(), right.number()) {
        (_, _, Some(left), Some(right)) => left.compare(right),
        (Value::Text(one), Value::Text(other), ..) => {
            context.spend_steps(left.weight().min(right.weight()))?;
            Some(one.cmp(other))
        }
        (Value::Time(left), Value::Time(right), ..) => Some(left.nanos.cmp(&right.nanos)),
        (Value::Duration(left), Value::Duration(right), ..) => Some(left.cmp(right)),
        _ => return Err(mismatch(operator, &left.ty(), &right.ty())),
    };
    Ok(ordering.is_some_and(match operator {
        Binary::Less => Ordering::is_lt,
        Binary::LessOrEqual => Ordering::is_le,
        Binary::Greater => Ordering::is_gt,
        _ => Ordering::is_ge,
    }))
}

/// `None` if the operator does not take these types.
fn arithmetic(operator: Binary, left: &Value, right: &Value, context: &mut Context) -> Result<Option<Value>> {
    use Binary::{Add, Multiply, Remainder, Subtract};
    use Value::{Duration, Text, Time};
    if let (Some(left), Some(right)) = (left.number(), right.number()) {
        if let (Remainder, Number::Int(_), Number::Int(0)) = (operator, left, right) {
            return Err(Error::new("integer division by zero"));
        }
        return Ok(calculate(operator, left, right).map(Value::from));
    }
    let as_duration = |number| match number {
        Number::Int(nanos) => Duration(nanos),
        // Go leaves a duration times a float as a float.
        Number::Float(nanos) => Value::Float(nanos),
    };
    Ok(match (operator, left, right) {
        (Add, Text(left), Text(right)) => {
            context.spend_text(left.len() + right.len())?;
            Some(Value::text([&left[..], &right[..]].concat()))
        }
        (Add, Time(time), Duration(span)) | (Add, Duration(span), Time(time)) => Some(time.add(*span)?.into()),
        (Subtract, Time(time), Duration(span)) => Some(time.add(span.wrapping_neg())?.into()),
        (Subtract, Time(left), Time(right)) => Some(Duration(left.since(right))),
        (Add | Subtract | Multiply, Duration(left), Duration(right)) => {
            calculate(operator, Number::Int(*left), Number::Int(*right)).map(as_duration)
        }
        (Multiply, Duration(span), factor) | (Multiply, factor, Duration(span)) => {
            factor.number().and_then(|factor| calculate(Multiply, Number::Int(*span), factor)).map(as_duration)
        }
        _ => None,
    })
}

fn calculate(operator: Binary, left: Number, right: Number) -> Option<Number> {
    use Number::{Float, Int};
    Some(match (operator, left, right) {
        (Binary::Add, Int(left), Int(right)) => Int(left.wrapping_add(right)),
        (Binary::Subtract, Int(left), Int(right)) => Int(left.wrapping_sub(right)),
        (Binary::Multiply, Int(left), Int(right)) => Int(left.wrapping_mul(right)),
        (Binary::Remainder, Int(left), Int(right)) if right != 0 => Int(left.wrapping_rem(right)),
        (Binary::Add, ..) => Float(left.to_float() + right.to_float()),
        (Binary::Subtract, ..) => Float(left.to_float() - right.to_float()),
        (Binary::Multiply, ..) => Float(left.to_float() * right.to_float()),
        (Binary::Divide, ..) => Float(left.to_float() / right.to_float()),
        (Binary::Power, ..) => Float(number::power(left.to_float(), right.to_float())),
        _ => return None,
    })
}

fn range(first: i64, last: i64, context: &mut Context) -> Result<Value> {
    // Go computes the length in an int, where it may wrap.
    let length = last.wrapping_sub(first).wrapping_add(1).max(0);
    context.list(ListKind::Ints, (0..length).map(|step| Value::Int(first.wrapping_add(step))))
}

fn contains(container: &Value, item: &Value, context: &mut Context) -> Result<Option<bool>> {
    Ok(match (container, item) {
        (Value::List(list), _) => {
            for candidate in &list.items {
                if equal(candidate, item, context)? {
                    return Ok(Some(true));
                }
            }
            Some(false)
        }
        (Value::Map(map), _) => {
            context.spend_steps(item.weight())?;
            Some(map.get(item)?.is_some())
        }
        (Value::Nil, _) | (Value::Time(_) | Value::Zone(_), Value::Text(_)) => Some(false),
        _ => None,
    })
}

/// Go makes a set of the literals, in which nil stands for 0 or "".
fn among(item: &Value, literals: &Value, context: &mut Context) -> Result<bool> {
    let zero = match literals.as_list()?.items.first() {
        Some(Value::Int(_)) => Value::Int(0),
        _ => Value::text(""),
    };
    let item = if let Value::Nil = item { &zero } else { item };
    if item.ty() != zero.ty() {
        return Err(Error::new(format!("`in` cannot compare {} with {}", item.ty(), zero.ty())));
    }
    Ok(contains(literals, item, context)? == Some(true))
}

fn text_test(operator: Binary, left: &Value, right: &Value, context: &mut Context) -> Result<bool> {
    if left.is_nil() || right.is_nil() {
        return Ok(false);
    }
    context.spend_steps(left.weight().saturating_add(right.weight()))?;
    let bytes = left.to_bytes().filter(|_| operator == Binary::Matches);
    let (text, part) = (bytes.as_deref().map_or_else(|| left.as_text(), Ok)?, right.as_text()?);
    Ok(match operator {
        Binary::Contains => memchr::memmem::find(text, part).is_some(),
        Binary::StartsWith => text.starts_with(part),
        Binary::EndsWith => text.ends_with(part),
        _ => {
            let pattern = context.pattern(part)?;
            context.spend_steps(pattern.cost(text))?;
            pattern.is_match(text)
        }
    })
}
