//! The types that operators take and give.

use super::types::{PICK_AN_ELEMENT, Type};
use crate::error::{Error, Result};
use crate::syntax::{Binary, Unary};
use crate::value::{ListKind, MapKind};

pub fn unary(operator: Unary, operand: &Type) -> Result<Type> {
    match operator {
        Unary::Not if matches!(operand.declared(), Type::Bool | Type::Any) => Ok(Type::Bool),
        Unary::Not => Err(operand.instead_of("a boolean").remedy("`not` binds tightly, so write not (a == b)")),
        _ if operand.is_any() => Ok(Type::Unknown),
        _ if operand.is_number() => Ok(operand.clone()),
        _ => Err(operand.instead_of("a number")),
    }
}

pub fn binary(operator: Binary, left: &Type, right: &Type) -> Result<Type> {
    use Binary::*;
    let both = |test: fn(&Type) -> bool| [left, right].iter().all(|ty| ty.is_any() || test(ty));
    let boolean = |fits: bool| fits.then_some(Type::Bool);
    let ty = match operator {
        Or | And => boolean(both(|ty| *ty == Type::Bool)),
        Equal | NotEqual | Same { .. } => boolean(left.compares_with(right)),
        Less | LessOrEqual | Greater | GreaterOrEqual => boolean(
            both(Type::is_number)
                || both(|ty| *ty == Type::Text)
                || both(|ty| *ty == Type::Time)
                || both(|ty| *ty == Type::Duration),
        ),
        In | Between | Among => boolean(may_hold(right, left)),
        Matches if left.declared() == Type::list(ListKind::Bytes) => {
            boolean(matches!(right.declared(), Type::Text | Type::Any))
        }
        Matches | Contains | StartsWith | EndsWith => boolean(both(|ty| *ty == Type::Text)),
        Range => both(Type::is_integer).then(|| Type::list_of(Type::Int)),
        Remainder => both(Type::is_integer).then_some(Type::Int),
        Divide | Power => both(Type::is_number).then_some(Type::Float),
        Add | Subtract | Multiply => arithmetic(operator, &left.declared(), &right.declared()),
        Coalesce => Some(match (left, right) {
            (Type::Nil, other) | (other, Type::Nil) => other.clone(),
            (_, Type::Unknown) => Type::Unknown,
            _ if left.is_any() || left.declared() == right.declared() => left.clone(),
            _ => Type::Unknown,
        }),
    };
    ty.ok_or_else(|| mismatch(operator, left, right))
}

fn arithmetic(operator: Binary, left: &Type, right: &Type) -> Option<Type> {
    use Binary::{Add, Multiply, Subtract};
    use Type::{Any, Duration, Float, Int, Text, Time};
    match (operator, left, right) {
        _ if left.is_integer() && right.is_integer() => Some(Int),
        _ if left.is_number() && right.is_number() => Some(Float),
        (Add, Text, Text) => Some(Text),
        (Add | Subtract, Time, Duration) | (Add, Duration, Time) => Some(Time),
        (Subtract, Time, Time) | (_, Duration, Duration) => Some(Duration),
        (Multiply, Duration, factor) | (Multiply, factor, Duration) if factor.is_number() => Some(Duration),
        (_, Any, other) | (_, other, Any) => {
            let fits = matches!((operator, other), (_, Any | Duration) | (Add | Subtract, Time) | (Add, Text));
            (fits || other.is_number()).then_some(Type::Unknown)
        }
        _ => None,
    }
}

fn may_hold(container: &Type, item: &Type) -> bool {
    match container {
        Type::Any | Type::Unknown => true,
        Type::List(_, element) => item.compares_with(element),
        Type::Map(kind) => is_key(*kind, item),
        Type::Time | Type::Zone => matches!(item.declared(), Type::Text | Type::Any),
        Type::Text => item.is_any(),
        _ => false,
    }
}

pub fn is_key(kind: MapKind, key: &Type) -> bool {
    kind != MapKind::Object || matches!(key.declared(), Type::Text | Type::Any)
}

/// The type of `test ? then : otherwise`.
pub fn either(then: &Type, otherwise: &Type) -> Type {
    match (then, otherwise) {
        (Type::Nil, other) | (other, Type::Nil) => other.clone(),
        // Go takes a second branch that may hold anything to be like the first.
        (_, Type::Any) => then.clone(),
        _ if otherwise.is_any() || then.declared() != otherwise.declared() => Type::Unknown,
        _ if then.element().declared() != otherwise.element().declared() => Type::list_of(Type::Any),
        _ => then.clone(),
    }
}

/// The error for operands that an operator does not take, whether found before or while running.
pub fn mismatch(operator: Binary, left: &Type, right: &Type) -> Error {
    let error = Error::new(format!("`{}` cannot take {left} and {right}", operator.symbol()));
    let pair =
        |one: fn(&Type) -> bool, other: fn(&Type) -> bool| one(left) && other(right) || one(right) && other(left);
    if matches!(operator, Binary::In | Binary::Among | Binary::And | Binary::Or) {
        error
    } else if pair(Type::is_list, Type::is_number) {
        error.remedy(PICK_AN_ELEMENT)
    } else if pair(|ty| *ty == Type::Text, Type::is_number) {
        error.remedy("convert one side with asFloat() or string()")
    } else if pair(|ty| *ty == Type::Nil, |_| true) {
        error.remedy("give a missing value a default, as in (result.value ?? 0)")
    } else if pair(|ty| matches!(ty, Type::Month | Type::Weekday), Type::is_number)
        || matches!(operator, Binary::Remainder | Binary::Range) && pair(|ty| *ty == Type::Float, |_| true)
    {
        error.remedy("convert with int()")
    } else {
        error
    }
}
