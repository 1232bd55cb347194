//! The functions of templates: Go's own, and those of Sprig that make sense in a message. None reads the environment.
//!
//! Each pays for its arguments and its result. One whose result can be far larger than its arguments pays beforehand.

mod collections;
mod general;
mod numbers;
mod printing;
mod strings;
mod times;

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use gotmpl::{Result, Template, TemplateError, Value};

pub use self::times::{is_time_method, time_package};
use super::budget::{self, STEP, error};
use super::values::count;

/// These are added to a template after it has been parsed. No template can spell them.
pub const SPEND: &str = "%spend";
pub const METHOD: &str = "%method";

/// Its names, separated by spaces; how many arguments it takes; and its body.
type Function = (&'static str, RangeInclusive<usize>, fn(&[Value]) -> Result<Value>);

const ANY: usize = usize::MAX;
/// gotmpl's are used for these, which cost the same for any argument.
const BUILT_IN: [&str; 6] = ["and", "or", "not", "len", "index", "call"];
const FAMILIES: [&[Function]; 6] = [
    collections::FUNCTIONS,
    general::FUNCTIONS,
    numbers::FUNCTIONS,
    printing::FUNCTIONS,
    strings::FUNCTIONS,
    times::FUNCTIONS,
];

fn all() -> impl Iterator<Item = (&'static str, &'static Function)> {
    FAMILIES.into_iter().flatten().flat_map(|function| function.0.split(' ').map(move |name| (name, function)))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|(name, _)| name).chain(BUILT_IN)
}

pub fn exists(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| names().collect());
    NAMES.contains(name)
}

/// An empty template that has every function.
pub fn engine() -> Template {
    static ENGINE: LazyLock<Template> = LazyLock::new(|| {
        let spend = |steps: &[Value]| budget::spend(STEP * steps.iter().map(count).sum::<usize>()).map(|()| "".into());
        let engine = Template::new("").func(SPEND, spend);
        all().fold(engine, |engine, (name, function)| engine.func(name, move |given| call(name, function, given)))
    });
    ENGINE.clone()
}

fn call(name: &str, (_, arity, body): &Function, arguments: &[Value]) -> Result<Value> {
    if !arity.contains(&arguments.len()) {
        return Err(error(format!("{name} cannot take {} arguments", arguments.len())));
    }
    arguments.iter().try_for_each(budget::spend_on)?;
    let result = body(arguments).map_err(|cause| match cause {
        TemplateError::Exec(message) if name != METHOD => error(format!("{name}: {message}")),
        other => other,
    })?;
    budget::spend_on(&result).map(|()| result)
}
