//! Functions on maps.

use super::{Function, LIST, MAP, takes};
use crate::check::Type;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::value::{List, ListKind, MapKind, Value};

pub const FUNCTIONS: &[Function] = &[
    Function::shallow("keys", listed, |c, a| c.list(ListKind::Mixed, a[0].as_map()?.entries().map(|e| e.0.clone()))),
    Function::shallow("values", listed, |c, a| c.list(ListKind::Mixed, a[0].as_map()?.entries().map(|e| e.1.clone()))),
    Function::shallow("toPairs", listed, to_pairs),
    Function::shallow("fromPairs", |a| takes(a, &[LIST], Type::Map(MapKind::Paired)), from_pairs),
];

fn listed(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[MAP], Type::list_of(Type::Any))
}

fn to_pairs(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let entries = arguments[0].as_map()?.entries();
    for _ in 0..entries.len() {
        context.spend_list(2)?;
    }
    let pairs = entries.map(|(key, value)| List::value(ListKind::Pair, vec![key.clone(), value.clone()]));
    context.list(ListKind::Pairs, pairs.collect::<Result<Vec<_>>>()?)
}

fn from_pairs(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let entries = arguments[0].as_list()?.items.iter().map(|pair| match &pair.as_list()?.items[..] {
        [key, value] => Ok((key.clone(), value.clone())),
        _ => Err(Error::new("a pair must have 2 elements")),
    });
    context.map(MapKind::Paired, entries.collect::<Result<_>>()?)
}
