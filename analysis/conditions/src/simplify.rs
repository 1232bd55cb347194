//! The shortcuts of Go's optimizer that change answers.
//!
//! `result[0] > 1 || true` is true there even with no data, and `result.code in ["200"]` is an error, not false, when
//! the code is a number. The purpose here is agreement, not speed.

use crate::check::Type;
use crate::context::Context;
use crate::error::Result;
use crate::eval::operators;
use crate::functions::numbers::SUM_OF_TERMS;
use crate::syntax::{Binary, Expr, Id, Loop, LoopCall, Member, Tree, same_tokens};
use crate::value::{ListKind, Value};

pub fn simplify(tree: &mut Tree, types: &[Type], source: &str, context: &mut Context) -> Result<()> {
    // Each pass sees what the one before left, as in Go: `x in ["a" + "b"]` is not a list of literals.
    rewrite(tree, |tree, id| Ok(specialize(tree, types, id)))?;
    rewrite(tree, |tree, id| fold(tree, id, context))?;
    rewrite(tree, |tree, id| between(tree, types, id, context))?;
    rewrite(tree, |tree, id| Ok(shorten_loop(tree, id)))?;
    rewrite(tree, |tree, id| Ok(merge_loops(tree, source, id)))?;
    rewrite(tree, |tree, id| Ok(stop_counting(tree, id)))
}

fn rewrite(tree: &mut Tree, mut rule: impl FnMut(&mut Tree, Id) -> Result<Option<Expr>>) -> Result<()> {
    for id in 0..tree.nodes.len() {
        if let Some(simpler) = rule(tree, id).map_err(|error| error.at(tree.nodes[id].at))? {
            tree[id] = simpler;
        }
    }
    Ok(())
}

/// Picks the strict forms of `==` and `in`.
fn specialize(tree: &Tree, types: &[Type], id: Id) -> Option<Expr> {
    let Expr::Binary(operator, left, right) = tree[id] else { return None };
    let strict = match (operator, &types[left], &tree[right]) {
        (Binary::Equal | Binary::NotEqual, ty @ (Type::Int | Type::Text), _) if *ty == types[right] => {
            Binary::Same { negated: operator == Binary::NotEqual, text: *ty == Type::Text }
        }
        (Binary::In, ty, Expr::List(items)) if !items.is_empty() => {
            let all = |wanted: Type| items.iter().all(|&item| tree.literal(item).is_some_and(|v| v.ty() == wanted));
            let int = matches!(ty, Type::Int | Type::Month | Type::Weekday);
            (all(Type::Text) || int && all(Type::Int)).then_some(Binary::Among)?
        }
        _ => return None,
    };
    Some(Expr::Binary(strict, left, right))
}

fn fold(tree: &mut Tree, id: Id, context: &mut Context) -> Result<Option<Expr>> {
    let constant = match tree[id] {
        Expr::Unary(operator, operand) => match tree.literal(operand) {
            Some(value) => operators::unary(operator, value)?,
            None => return Ok(None),
        },
        Expr::Binary(operator @ (Binary::And | Binary::Or), left, right) => {
            let decisive = operator == Binary::Or;
            let (known, other) = match (tree.literal(left), tree.literal(right)) {
                (Some(&Value::Bool(known)), _) => (known, right),
                (_, Some(&Value::Bool(known))) => (known, left),
                _ => return Ok(None),
            };
            if known != decisive {
                tree.nodes[id].at = tree.nodes[other].at;
                return Ok(Some(tree[other].clone()));
            }
            Value::Bool(decisive)
        }
        Expr::Binary(operator, left, right) => match (tree.literal(left), tree.literal(right)) {
            (Some(left), Some(right)) if folds(operator, left, right) => {
                operators::binary(operator, left, right, context)?
            }
            _ => return Ok(None),
        },
        Expr::List(ref items) => {
            let plain = |&item: &Id| tree.literal(item).filter(|v| !matches!(v, Value::Nil | Value::List(_))).cloned();
            match items.iter().map(plain).collect::<Option<Vec<_>>>() {
                Some(items) => context.list(ListKind::Mixed, items)?,
                None => return Ok(None),
            }
        }
        _ => return Ok(None),
    };
    Ok(Some(Expr::Literal(constant)))
}

fn folds(operator: Binary, left: &Value, right: &Value) -> bool {
    use Binary::*;
    use Value::{Bool, Float, Int, Text};
    matches!(
        (operator, left, right),
        (Add | Subtract | Multiply | Divide | Power, Int(_) | Float(_), Int(_) | Float(_))
            | (Remainder | Same { negated: false, .. }, Int(_), Int(_))
            | (Add | Same { negated: false, .. }, Text(_), Text(_))
            | (Equal, Bool(_), Bool(_))
    )
}

/// An int `in` a literal range is compared with the bounds, and the range is never built.
fn between(tree: &mut Tree, types: &[Type], id: Id, context: &mut Context) -> Result<Option<Expr>> {
    if let Expr::Binary(Binary::In, item, range) = tree[id]
        && types[item] == Type::Int
        && let Expr::Binary(Binary::Range, low, high) = tree[range]
        && let (Some(low @ Value::Int(_)), Some(high @ Value::Int(_))) = (tree.literal(low), tree.literal(high))
    {
        let bounds = Expr::Literal(context.list(ListKind::Ints, [low.clone(), high.clone()])?);
        return Ok(Some(Expr::Binary(Binary::Between, item, tree.push(bounds, tree.nodes[range].at))));
    }
    Ok(None)
}

fn loop_at(tree: &Tree, id: Id, function: Loop) -> Option<LoopCall> {
    match &tree[id] {
        Expr::Loop(call) if call.function == function => Some(call.clone()),
        _ => None,
    }
}

/// Only as much of a `filter` runs as its user needs, and `sum([a, b, c])` is `a + (b + c)`.
fn shorten_loop(tree: &mut Tree, id: Id) -> Option<Expr> {
    let (list, backwards) = match tree[id].clone() {
        Expr::Builtin(function, arguments) => match (function.name, *arguments.first()?) {
            ("len", list) => {
                return Some(Expr::Loop(LoopCall { function: Loop::Count, ..loop_at(tree, list, Loop::Filter)? }));
            }
            ("first", list) => (list, false),
            ("last", list) => (list, true),
            _ => return None,
        },
        Expr::Member(Member { object, key, optional: false, .. }) => match tree.literal(key)? {
            Value::Int(index @ (0 | -1)) => (object, *index == -1),
            _ => return None,
        },
        Expr::Loop(LoopCall { function: Loop::Sum, list, predicate: None, .. }) => {
            let Expr::List(items) = &tree[list] else { return None };
            return (items.len() >= 2).then(|| Expr::Builtin(&SUM_OF_TERMS, items.clone()));
        }
        _ => return None,
    };
    // A `map` in between makes no difference, unless it uses `#index`.
    let counts = |map: &LoopCall| (map.list..list).any(|id| matches!(tree[id], Expr::Position(_)));
    let list = loop_at(tree, list, Loop::Map).filter(|map| !counts(map)).map_or(list, |map| map.list);
    tree[list] = Expr::Loop(LoopCall { enough: Some(1), backwards, ..loop_at(tree, list, Loop::Filter)? });
    None
}

/// `all(a, p) && all(a, q)` makes one pass, and so do `any || any` and `none && none`.
fn merge_loops(tree: &mut Tree, source: &str, id: Id) -> Option<Expr> {
    let Expr::Binary(operator, left, right) = tree[id] else { return None };
    let Expr::Loop(first) = tree[left].clone() else { return None };
    let second = loop_at(tree, right, first.function)?;
    let joint = match (first.function, operator) {
        (Loop::All, Binary::And) => Binary::And,
        (Loop::Any, Binary::Or) | (Loop::None, Binary::And) => Binary::Or,
        _ => return None,
    };
    if !same_tokens(&source[first.list_source.clone()], &source[second.list_source]) {
        return None;
    }
    let predicate = tree.push(Expr::Binary(joint, first.predicate?, second.predicate?), tree.nodes[id].at);
    Some(Expr::Loop(LoopCall { predicate: Some(predicate), ..first }))
}

/// A `count` that is compared with a literal stops once the comparison is settled.
fn stop_counting(tree: &mut Tree, id: Id) -> Option<Expr> {
    let Expr::Binary(operator, count, bound) = tree[id] else { return None };
    let &Value::Int(bound) = tree.literal(bound)? else { return None };
    let bound = usize::try_from(bound).ok()?;
    let enough = match operator {
        Binary::Greater | Binary::LessOrEqual => bound + 1,
        Binary::GreaterOrEqual | Binary::Less => bound,
        _ => return None,
    };
    let call = loop_at(tree, count, Loop::Count).filter(|call| call.predicate.is_some())?;
    if enough > 1 || enough == 1 && matches!(operator, Binary::Greater | Binary::GreaterOrEqual) {
        // A chained comparison shares the count, so this one gets a copy.
        let shortened = tree.push(Expr::Loop(LoopCall { enough: Some(enough), ..call }), tree.nodes[count].at);
        if let Expr::Binary(_, left, _) = &mut tree[id] {
            *left = shortened;
        }
    }
    None
}
