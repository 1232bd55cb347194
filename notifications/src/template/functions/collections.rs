//! Functions of lists and maps. None changes its argument.

use gotmpl::{Result, Value};

use super::super::budget::{error, spend_on};
use super::super::values::{Entries, entries, int, items, strings, text};
use super::general::is_equal;
use super::{ANY, Function};

pub const FUNCTIONS: &[Function] = &[
    ("list tuple", 0..=ANY, |a| list(a)),
    ("first mustFirst", 1..=1, |a| Ok(items(&a[0])?.first().cloned().unwrap_or(Value::Nil))),
    ("last mustLast", 1..=1, |a| Ok(items(&a[0])?.last().cloned().unwrap_or(Value::Nil))),
    ("rest", 1..=1, |a| list(items(&a[0])?.iter().skip(1))),
    ("initial", 1..=1, |a| list(items(&a[0])?.split_last().map_or(&[][..], |(_, initial)| initial))),
    ("append", 2..=2, |a| list(items(&a[0])?.iter().chain(&a[1..]))),
    ("prepend", 2..=2, |a| list(a[1..].iter().chain(items(&a[0])?))),
    ("concat", 0..=ANY, |a| list(a.iter().map(items).collect::<Result<Vec<_>>>()?.into_iter().flatten())),
    ("reverse", 1..=1, |a| list(items(&a[0])?.iter().rev())),
    ("compact", 1..=1, |a| list(items(&a[0])?.iter().filter(|item| item.is_truthy()))),
    ("has", 2..=2, |a| has(items(&a[1])?, &a[0]).map(Value::Bool)),
    ("uniq", 1..=1, |a| keep(items(&a[0])?, |kept, item| Ok(!has(kept, item)?))),
    ("without", 1..=ANY, |a| keep(items(&a[0])?, |_, item| Ok(!has(&a[1..], item)?))),
    ("slice", 1..=3, |a| a[0].slice(a.get(1).map(int), a.get(2).map(int))),
    ("toStrings", 1..=1, |a| Ok(strings(texts(&a[0])?.iter().map(String::as_str)))),
    ("sortAlpha", 1..=1, |a| {
        let mut texts = texts(&a[0])?;
        texts.sort();
        Ok(strings(texts.iter().map(String::as_str)))
    }),
    ("dict", 0..=ANY, |a| {
        let entry = |pair: &[Value]| (pair[0].to_string().into(), pair.get(1).cloned().unwrap_or("".into()));
        Ok(a.chunks(2).map(entry).collect::<Entries>().into())
    }),
    ("get", 2..=2, |a| Ok(entries(&a[0])?.get(text(&a[1])?).cloned().unwrap_or("".into()))),
    ("hasKey", 2..=2, |a| Ok(Value::Bool(entries(&a[0])?.contains_key(text(&a[1])?)))),
    ("keys", 0..=ANY, |a| Ok(strings(maps(a)?.flat_map(Entries::keys).map(|key| &**key)))),
    ("values", 1..=1, |a| list(entries(&a[0])?.values())),
    ("pluck", 1..=ANY, |a| text(&a[0]).and_then(|key| list(maps(&a[1..])?.filter_map(|map| map.get(key))))),
    ("pick", 1..=ANY, |a| sift(a, true)),
    ("omit", 1..=ANY, |a| sift(a, false)),
    ("dig", 3..=ANY, |a| match a {
        [keys @ .., default, map] => {
            let found = keys.iter().try_fold(map, |map, key| map.field(key.as_str()?));
            Ok(found.unwrap_or(default).clone())
        }
        _ => Err(error("it needs keys, a default and a map")),
    }),
];

fn list<'a>(items: impl IntoIterator<Item = &'a Value>) -> Result<Value> {
    Ok(Value::List(items.into_iter().cloned().collect()))
}

fn texts(list: &Value) -> Result<Vec<String>> {
    Ok(items(list)?.iter().map(Value::to_string).collect())
}

fn maps(values: &[Value]) -> Result<impl Iterator<Item = &Entries>> {
    values.iter().map(entries).collect::<Result<Vec<_>>>().map(Vec::into_iter)
}

fn has(items: &[Value], wanted: &Value) -> Result<bool> {
    items.iter().try_for_each(spend_on).map(|()| items.iter().any(|item| is_equal(item, wanted)))
}

/// `is_kept` also gets those that have been kept so far.
fn keep(items: &[Value], is_kept: impl Fn(&[Value], &Value) -> Result<bool>) -> Result<Value> {
    let mut kept = Vec::new();
    for item in items {
        if is_kept(&kept, item)? {
            kept.push(item.clone());
        }
    }
    Ok(kept.into())
}

fn sift(arguments: &[Value], keeps_the_named: bool) -> Result<Value> {
    let mut sifted = Entries::new();
    for (key, value) in entries(&arguments[0])? {
        if has(&arguments[1..], &key.clone().into())? == keeps_the_named {
            sifted.insert(key.clone(), value.clone());
        }
    }
    Ok(sifted.into())
}
