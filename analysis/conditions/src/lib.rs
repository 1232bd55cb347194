//! The language of `successCondition` and `failureCondition`: expr 1.17 with Argo Rollouts' environment.
//!
//! A condition is parsed, type-checked against the actual `result`, simplified and then evaluated, all within
//! [`limits`]. Nothing here reads a clock or does I/O, except to look up a named time zone.

mod check;
mod context;
mod error;
mod eval;
mod functions;
pub mod go_time;
mod guards;
pub mod limits;
pub mod memory;
mod pattern;
mod simplify;
mod syntax;
mod time;
mod value;
mod variables;

use jiff::Timestamp;

use context::Context;
pub use error::Error;
pub use guards::{Case, Guards, Member};
use value::{List, ListKind, Value};
pub use variables::Variables;

/// What a provider measured, which a condition sees as `result`.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// One number.
    Scalar(f64),
    /// A list of numbers, even when it holds one or none.
    Vector(&'a [f64]),
    /// Any JSON value. Its numbers are floats, and `null` is `nil`.
    Json(&'a serde_json::Value),
    /// The same as text, which is decoded with no intermediate copy.
    JsonText(&'a str),
}

/// Evaluates a condition. An answer other than `true` or `false` is an error.
pub fn evaluate(condition: &str, result: Input<'_>, now: Timestamp) -> Result<bool, Error> {
    let result = match result {
        Input::Scalar(number) => Value::Float(number),
        Input::Vector(numbers) => List::value(ListKind::Floats, numbers.iter().copied().map(Value::Float).collect())?,
        Input::Json(json) => value::json::read(json)?,
        Input::JsonText(text) => value::json::parse(text)?,
    };
    truth(run(condition, Context::new(Some(result), now))?)
}

fn truth(answer: Value) -> Result<bool, Error> {
    match answer {
        Value::Bool(answer) => Ok(answer),
        other => Err(Error::new(format!("the condition gives {}, not true or false", other.ty()))
            .remedy("compare the value with something")),
    }
}

/// Evaluates an expression that gives a time, such as `now() - duration("5m")`. It has no `result`.
pub fn evaluate_time(expression: &str, now: Timestamp) -> Result<Timestamp, Error> {
    match run(expression, Context::new(None, now))? {
        Value::Time(time) => time.timestamp(),
        other => Err(Error::new(format!("the expression gives {}, not a time", other.ty()))
            .remedy(r#"write something like now() - duration("5m")"#)),
    }
}

/// Evaluates an expression that gives a number. A variable that has no value is `nil`.
pub fn evaluate_number(formula: &str, variables: &[(String, Option<f64>)], now: Timestamp) -> Result<f64, Error> {
    let mut context = Context::new(None, now);
    context.variables =
        variables.iter().map(|(name, value)| (name.clone(), value.map_or(Value::Nil, Value::Float))).collect();
    let answer = run(formula, context)?;
    answer.number().map(|number| number.to_float()).ok_or_else(|| {
        Error::new(format!("the formula gives {}, not a number", answer.ty())).remedy("write something like a + b")
    })
}

/// Checks that a condition parses. Names and types are checked by [`evaluate`], since they depend on `result`.
pub fn check_syntax(condition: &str) -> Result<(), Error> {
    syntax::parse(condition).map(drop).map_err(|error| error.locate(condition))
}

/// A regular expression in Go's syntax (RE2).
pub struct Regex(pattern::Pattern);

impl Regex {
    /// Together they may cost what one condition may.
    pub fn compile_all<'a>(sources: impl IntoIterator<Item = &'a String>) -> Vec<Result<Self, Error>> {
        let mut context = Context::new(None, Timestamp::UNIX_EPOCH);
        let compile = |source: &String| pattern::Pattern::compile_small(source.as_bytes(), &mut context);
        sources.into_iter().map(compile).map(|compiled| compiled.map(Self)).collect()
    }

    /// Whether it occurs anywhere in `text`.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text.as_bytes())
    }
}

fn run(source: &str, mut context: Context) -> Result<Value, Error> {
    syntax::parse(source)
        .and_then(|mut tree| {
            let types = check::check(&mut tree, &mut context)?;
            simplify::simplify(&mut tree, &types, source, &mut context)?;
            eval::evaluate(&tree, context)
        })
        .map_err(|error| error.locate(source))
}
