//! Functions on lists.

use super::{ANYTHING, Function, INTEGER, LIST, Parameter, TEXT, first_of, sorting, takes, takes_optional};
use crate::check::Type;
use crate::check::operators::is_key;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::eval::access;
use crate::eval::operators::equal;
use crate::value::{List, ListKind, MapKind, Value, decode};

const SIZED: Parameter = Parameter("a list, a map or a string", |ty| ty.is_list() || ty.is_map() || *ty == Type::Text);
const COUNT: Parameter = Parameter("an int", |ty| matches!(ty, Type::Int | Type::Int64));
const SORTABLE: Parameter = Parameter("a list", |ty| matches!(ty, Type::List(kind, _) if *kind != ListKind::Bytes));

pub const FUNCTIONS: &[Function] = &[
    Function::shallow("len", |a| takes(a, &[SIZED], Type::Int), len),
    Function::shallow("first", an_element, |_, a| Ok(access::member(&a[0], &Value::Int(0)).unwrap_or(Value::Nil))),
    Function::shallow("last", an_element, |_, a| Ok(access::member(&a[0], &Value::Int(-1)).unwrap_or(Value::Nil))),
    Function::shallow("get", get_signature, get),
    Function::shallow("take", |a| takes(a, &[LIST, COUNT], first_of(a)?), take),
    Function::shallow("reverse", rearranged, |c, a| c.list(ListKind::Mixed, items(&a[0])?.rev())),
    Function::new("flatten", rearranged, |c, a| c.list(ListKind::Mixed, leaves(&a[0].as_list()?.items).cloned())),
    Function::shallow("uniq", rearranged, uniq),
    Function::shallow("concat", |a| takes(a, &vec![LIST; a.len().max(1)], Type::list_of(Type::Any)), concat),
    Function::shallow("sort", |a| takes_optional(a, &[SORTABLE], &[TEXT], Type::list_of(Type::Any)), sort),
];

fn an_element(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[LIST], first_of(arguments)?.element().declared())
}

fn rearranged(arguments: &[Type]) -> Result<Type> {
    takes(arguments, &[LIST], Type::list_of(Type::Any))
}

fn get_signature(arguments: &[Type]) -> Result<Type> {
    match arguments {
        [list @ Type::List(..), index] => INTEGER.check(index).map(|()| list.element()),
        [Type::Map(kind), key] if !is_key(*kind, key) => Err(key.instead_of("a string as the key")),
        [Type::Map(MapKind::Groups), _] => Ok(Type::list_of(Type::Any)),
        [Type::Map(_), _] => Ok(Type::Any),
        _ => takes(arguments, &[Parameter("a list or a map", Type::is_map), ANYTHING], Type::Unknown),
    }
}

fn items(list: &Value) -> Result<impl DoubleEndedIterator<Item = Value>> {
    Ok(list.as_list()?.items.iter().cloned())
}

/// All that is not a list, from lists of any depth.
pub fn leaves(values: &[Value]) -> impl Iterator<Item = &Value> {
    let mut open = vec![values.iter()];
    std::iter::from_fn(move || {
        loop {
            match open.last_mut()?.next() {
                Some(Value::List(list)) => open.push(list.items.iter()),
                Some(leaf) => return Some(leaf),
                None => drop(open.pop()),
            }
        }
    })
}

fn len(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let length = match &arguments[0] {
        Value::Text(text) => context.spend_steps(arguments[0].weight()).map(|()| decode(text).chars().count())?,
        other => other.length().ok_or_else(|| other.ty().instead_of(SIZED.0))?,
    };
    Ok(Value::count(length))
}

fn get(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    context.spend_steps(arguments[1].weight())?;
    let found = match &arguments[0] {
        Value::Map(map) => map.get(&arguments[1])?.cloned(),
        list @ (Value::List(_) | Value::Text(_)) => access::element(list, arguments[1].to_int()?).ok(),
        Value::Time(_) | Value::Zone(_) => arguments[1].as_text().map(|_| None)?,
        _ => None,
    };
    Ok(found.unwrap_or(Value::Nil))
}

fn take(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    arguments[0].as_list()?;
    COUNT.check(&arguments[1].ty())?;
    match arguments[1].as_integer()? {
        ..0 => Err(Error::new("the count is negative")),
        count => access::slice(&arguments[0], 0, count, context),
    }
}

fn uniq(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let mut kept: Vec<Value> = Vec::new();
    'items: for item in items(&arguments[0])? {
        for earlier in &kept {
            if equal(&item, earlier, context)? {
                continue 'items;
            }
        }
        kept.push(item);
    }
    context.list(ListKind::Mixed, kept)
}

fn concat(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let lists = arguments.iter().map(items).collect::<Result<Vec<_>>>()?;
    let empty = arguments.iter().all(|list| list.length() == Some(0));
    context.list(if empty { ListKind::Absent } else { ListKind::Mixed }, lists.into_iter().flatten())
}

fn sort(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let sortable = |list: &&List| !matches!(list.kind, ListKind::Bytes | ListKind::Pairs | ListKind::Pair);
    // Go sorts anything else into a list that is absent.
    let list = arguments[0].as_list().ok().filter(sortable);
    let (kind, items) = list.map_or((ListKind::Absent, &[][..]), |list| (ListKind::Mixed, &list.items));
    let places = sorting::order(items, arguments.get(1), context)?;
    context.list(kind, places.into_iter().map(|place| items[place].clone()))
}
