//! Functions of text. Lengths count characters, so that a cut never splits one.

use gotmpl::{Result, Value};
use regex::{Regex, RegexBuilder};

use super::super::budget::{STEP, error, spend};
use super::super::values::{Entries, count, int, items, strings, text};
use super::{ANY, Function};

pub const FUNCTIONS: &[Function] = &[
    ("toString", 1..=1, |a| Ok(a[0].to_string().into())),
    ("upper", 1..=1, |a| Ok(text(&a[0])?.to_uppercase().into())),
    ("lower", 1..=1, |a| Ok(text(&a[0])?.to_lowercase().into())),
    ("title", 1..=1, title),
    ("trim", 1..=1, |a| Ok(text(&a[0])?.trim().into())),
    ("trimAll", 2..=2, |a| {
        let unwanted: std::collections::HashSet<_> = text(&a[0])?.chars().collect();
        Ok(text(&a[1])?.trim_matches(|c| unwanted.contains(&c)).into())
    }),
    ("trimPrefix", 2..=2, |a| Ok(text(&a[1])?.strip_prefix(text(&a[0])?).map_or(a[1].clone(), Value::from))),
    ("trimSuffix", 2..=2, |a| Ok(text(&a[1])?.strip_suffix(text(&a[0])?).map_or(a[1].clone(), Value::from))),
    ("nospace", 1..=1, |a| Ok(text(&a[0])?.replace(char::is_whitespace, "").into())),
    ("contains", 2..=2, |a| Ok(Value::Bool(text(&a[1])?.contains(text(&a[0])?)))),
    ("hasPrefix", 2..=2, |a| Ok(Value::Bool(text(&a[1])?.starts_with(text(&a[0])?)))),
    ("hasSuffix", 2..=2, |a| Ok(Value::Bool(text(&a[1])?.ends_with(text(&a[0])?)))),
    ("trunc", 2..=2, |a| match (int(&a[0]), text(&a[1])?) {
        (0.., whole) => Ok(part(whole, 0, count(&a[0])).into()),
        (from_end, whole) => {
            Ok(part(whole, whole.chars().count().saturating_add_signed(from_end as isize), ANY).into())
        }
    }),
    ("substr", 3..=3, |a| Ok(part(text(&a[2])?, count(&a[0]), limit(&a[1])).into())),
    ("abbrev", 2..=2, |a| match (count(&a[0]), text(&a[1])?) {
        (width @ 4.., whole) if whole.chars().count() > width => Ok((part(whole, 0, width - 3) + "...").into()),
        _ => Ok(a[1].clone()),
    }),
    ("replace", 3..=3, |a| replace(text(&a[2])?, text(&a[0])?, text(&a[1])?).map(Value::from)),
    ("repeat", 2..=2, |a| repeat(text(&a[1])?, count(&a[0])).map(Value::from)),
    ("indent", 2..=2, |a| indent(a).map(Value::from)),
    ("nindent", 2..=2, |a| Ok(format!("\n{}", indent(a)?).into())),
    ("quote", 0..=ANY, |a| join(a, " ", |value| serde_json::Value::from(value.to_string()).to_string())),
    ("squote", 0..=ANY, |a| join(a, " ", |value| format!("'{value}'"))),
    ("cat", 0..=ANY, |a| join(a, " ", Value::to_string)),
    ("join", 2..=2, |a| join(items(&a[1]).unwrap_or(&a[1..]), text(&a[0])?, Value::to_string)),
    ("plural", 3..=3, |a| Ok(a[usize::from(int(&a[2]) != 1)].clone())),
    ("splitList", 2..=2, |a| Ok(strings(split(a, ANY)?))),
    ("split", 2..=2, |a| Ok(numbered(split(a, ANY)?))),
    ("splitn", 3..=3, |a| Ok(numbered(split(a, limit(&a[1]))?))),
    ("base", 1..=1, |a| Ok(text(&a[0])?.trim_end_matches('/').rsplit('/').next().unwrap_or_default().into())),
    ("regexMatch mustRegexMatch", 2..=2, |a| Ok(Value::Bool(regex(a)?.is_match(text(&a[1])?)))),
    ("regexFind mustRegexFind", 2..=2, |a| Ok(regex(a)?.find(text(&a[1])?).map_or("", |it| it.as_str()).into())),
    ("regexFindAll mustRegexFindAll", 3..=3, |a| {
        Ok(strings(regex(a)?.find_iter(text(&a[1])?).take(limit(&a[2])).map(|found| found.as_str())))
    }),
    ("regexSplit mustRegexSplit", 3..=3, |a| Ok(strings(regex(a)?.splitn(text(&a[1])?, limit(&a[2]))))),
    ("regexReplaceAll mustRegexReplaceAll", 3..=3, |a| replace_matches(a, text(&a[2])?)),
    ("regexReplaceAllLiteral", 3..=3, |a| replace_matches(a, &text(&a[2])?.replace('$', "$$"))),
];

fn part(whole: &str, from: usize, to: usize) -> String {
    whole.chars().take(to).skip(from).collect()
}

fn title(arguments: &[Value]) -> Result<Value> {
    let words = text(&arguments[0])?.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
    let capitalised = words.map(|word| part(word, 0, 1).to_uppercase() + &part(word, 1, ANY));
    Ok(capitalised.collect::<String>().into())
}

fn repeat(text: &str, times: usize) -> Result<String> {
    spend(text.len().saturating_mul(times)).map(|()| text.repeat(times))
}

fn replace(whole: &str, old: &str, new: &str) -> Result<String> {
    spend(whole.matches(old).count().saturating_mul(new.len())).map(|()| whole.replace(old, new))
}

fn indent(arguments: &[Value]) -> Result<String> {
    let margin = repeat(" ", count(&arguments[0]))?;
    Ok(format!("{margin}{}", replace(text(&arguments[1])?, "\n", &format!("\n{margin}"))?))
}

fn join(values: &[Value], separator: &str, show: fn(&Value) -> String) -> Result<Value> {
    spend(values.len().saturating_mul(separator.len()))?;
    let present = values.iter().filter(|value| !matches!(value, Value::Nil));
    Ok(present.map(show).collect::<Vec<_>>().join(separator).into())
}

/// The separator is the first argument, and the text the last.
fn split(arguments: &[Value], most: usize) -> Result<Vec<&str>> {
    let (separator, whole) = (text(&arguments[0])?, text(&arguments[arguments.len() - 1])?);
    spend(whole.matches(separator).count().saturating_mul(STEP))?;
    Ok(whole.splitn(most, separator).filter(|part| !separator.is_empty() || !part.is_empty()).collect())
}

fn numbered(parts: Vec<&str>) -> Value {
    parts.into_iter().enumerate().map(|(at, part)| (format!("_{at}").into(), part.into())).collect::<Entries>().into()
}

/// What is negative sets none.
fn limit(value: &Value) -> usize {
    usize::try_from(int(value)).unwrap_or(ANY)
}

/// The first argument, for use on the second. Finding all matches can take the square of its length.
fn regex(arguments: &[Value]) -> Result<Regex> {
    const PRICE_OF_COMPILING: usize = 128 << 10;
    const LARGEST: usize = 1 << 20;
    let (pattern, length) = (text(&arguments[0])?, text(&arguments[1])?.len());
    spend(PRICE_OF_COMPILING + pattern.len() * STEP * STEP + length.saturating_mul(length))?;
    RegexBuilder::new(pattern).size_limit(LARGEST).build().map_err(|_| error("the pattern is malformed or too large"))
}

fn replace_matches(arguments: &[Value], replacement: &str) -> Result<Value> {
    let (pattern, whole) = (regex(arguments)?, text(&arguments[1])?);
    let matches = pattern.find_iter(whole).count();
    spend(matches.saturating_mul(replacement.len()) + replacement.matches('$').count().saturating_mul(whole.len()))?;
    Ok(pattern.replace_all(whole, replacement).into_owned().into())
}
