//! Functions on strings. Positions are in bytes, as in Go.

use std::collections::HashSet;

use memchr::memmem;

use super::{Function, INTEGER, Parameter, TEXT, takes, takes_optional};
use crate::check::Type;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::value::format::Writer;
use crate::value::{List, ListKind, Value, characters};

const TEXTS: Parameter = Parameter("a list of strings", |ty| {
    matches!(ty, Type::List(ListKind::Mixed | ListKind::Texts | ListKind::Absent, _))
});

pub const FUNCTIONS: &[Function] = &[
    Function::new("trim", trimming, trim),
    Function::new("trimPrefix", trimming, |c, a| strip(c, a, <[u8]>::strip_prefix)),
    Function::new("trimSuffix", trimming, |c, a| strip(c, a, <[u8]>::strip_suffix)),
    Function::new("upper", |a| takes(a, &[TEXT], Type::Text), |c, a| recase(c, &a[0], upper)),
    Function::new("lower", |a| takes(a, &[TEXT], Type::Text), |c, a| recase(c, &a[0], lower)),
    Function::new("split", splitting, |c, a| split(c, a, false)),
    Function::new("splitAfter", splitting, |c, a| split(c, a, true)),
    Function::new("replace", |a| takes_optional(a, &[TEXT; 3], &[INTEGER], Type::Text), replace),
    Function::new("repeat", |a| takes(a, &[TEXT, INTEGER], Type::Text), repeat),
    Function::new("join", |a| takes_optional(a, &[TEXTS], &[TEXT], Type::Text), join),
    Function::new("indexOf", |a| takes(a, &[TEXT; 2], Type::Int), |_, a| position(a, memmem::find)),
    Function::new("lastIndexOf", |a| takes(a, &[TEXT; 2], Type::Int), |_, a| position(a, memmem::rfind)),
    Function::new("hasPrefix", |a| takes(a, &[TEXT; 2], Type::Bool), |_, a| test(a, <[u8]>::starts_with)),
    Function::new("hasSuffix", |a| takes(a, &[TEXT; 2], Type::Bool), |_, a| test(a, <[u8]>::ends_with)),
];

fn trimming(arguments: &[Type]) -> Result<Type> {
    takes_optional(arguments, &[TEXT], &[TEXT], Type::Text)
}

fn splitting(arguments: &[Type]) -> Result<Type> {
    takes_optional(arguments, &[TEXT; 2], &[INTEGER], Type::list(ListKind::Texts))
}

fn trim(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let text = arguments[0].as_text()?;
    let set: Option<HashSet<char>> = arguments.get(1).map(Value::to_str).transpose()?.map(|set| set.chars().collect());
    let (mut kept, mut at) = (None, 0);
    for (c, bytes) in characters(text) {
        if !set.as_ref().map_or(c.is_whitespace(), |set| set.contains(&c)) {
            kept.get_or_insert(at..at).end = at + bytes.len();
        }
        at += bytes.len();
    }
    context.text(&text[kept.unwrap_or_default()])
}

fn strip(
    context: &mut Context,
    arguments: &[Value],
    cut: for<'a> fn(&'a [u8], &[u8]) -> Option<&'a [u8]>,
) -> Result<Value> {
    let text = arguments[0].as_text()?;
    let affix = arguments.get(1).map_or(Ok(&b" "[..]), Value::as_text)?;
    context.text(cut(text, affix).unwrap_or(text))
}

fn recase(context: &mut Context, text: &Value, change: fn(char) -> char) -> Result<Value> {
    context.text(text.to_str()?.chars().map(change).collect::<String>())
}

/// Go maps one character to one, so `ß` stays as it is.
fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    let shifted = |by| char::from_u32(u32::from(c) + by).unwrap_or(c);
    match c {
        // Greek letters with an iota below have a capital of one character besides the usual two.
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ if mapped.len() == 1 => mapped.next().unwrap_or(c),
        _ => c,
    }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Where `part` occurs. The empty string occurs around each character.
fn occurrences<'a>(text: &'a [u8], part: &'a [u8]) -> Box<dyn Iterator<Item = usize> + 'a> {
    if !part.is_empty() {
        return Box::new(memmem::find_iter(text, part));
    }
    let ends = characters(text).scan(0, |at, (_, bytes)| {
        *at += bytes.len();
        Some(*at)
    });
    Box::new(std::iter::once(0).chain(ends))
}

/// A count that is absent or negative sets no bound.
fn bound(count: Option<&Value>) -> Result<usize> {
    Ok(count.map(Value::to_int).transpose()?.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX))
}

fn split(context: &mut Context, arguments: &[Value], keep_separator: bool) -> Result<Value> {
    let (text, separator) = (arguments[0].as_text()?, arguments[1].as_text()?);
    let Some(cuts) = bound(arguments.get(2))?.checked_sub(1) else { return List::value(ListKind::Absent, Vec::new()) };
    context.spend_text(text.len())?;
    let inner = |at: &usize| !separator.is_empty() || (1..text.len()).contains(at);
    let last = (!text.is_empty() || !separator.is_empty()).then_some(text.len());
    let mut start = 0;
    let pieces = occurrences(text, separator).filter(inner).take(cuts).chain(last).map(|at| {
        let next = text.len().min(at + separator.len());
        Value::text(&text[std::mem::replace(&mut start, next)..if keep_separator { next } else { at }])
    });
    context.list(ListKind::Texts, pieces)
}

fn replace(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let (text, old, new) = (arguments[0].as_text()?, arguments[1].as_text()?, arguments[2].as_text()?);
    let mut out = Writer::new(context);
    let mut start = 0;
    for at in occurrences(text, old).take(bound(arguments.get(3))?) {
        out.push(&text[start..at])?;
        out.push(new)?;
        start = at + old.len();
    }
    out.push(&text[start..]).map(|()| out.finish())
}

fn repeat(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let text = arguments[0].as_text()?;
    let count = usize::try_from(arguments[1].to_int()?).ok().filter(|&count| count <= 1_000_000);
    let count = count.ok_or_else(|| Error::new("the count must be from 0 to the limit of 1000000"))?;
    context.spend_elements(text.len().saturating_mul(count))?;
    context.text(text.repeat(count))
}

fn join(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    TEXTS.check(&arguments[0].ty())?;
    let separator = arguments.get(1).map_or(Ok(&b""[..]), Value::as_text)?;
    let mut out = Writer::new(context);
    for (place, item) in arguments[0].as_list()?.items.iter().enumerate() {
        out.push(if place == 0 { &[] } else { separator })?;
        out.push(item.as_text()?)?;
    }
    Ok(out.finish())
}

fn position(arguments: &[Value], find: fn(&[u8], &[u8]) -> Option<usize>) -> Result<Value> {
    Ok(find(arguments[0].as_text()?, arguments[1].as_text()?).map_or(Value::Int(-1), Value::count))
}

fn test(arguments: &[Value], holds: fn(&[u8], &[u8]) -> bool) -> Result<Value> {
    Ok(Value::Bool(holds(arguments[0].as_text()?, arguments[1].as_text()?)))
}
