//! Expressions over named values, as in the triggers of notifications.

use jiff::Timestamp;

use crate::context::Context;
use crate::error::Error;
use crate::functions::TIME_PACKAGE;
use crate::value::format::{self, Writer};
use crate::value::{Map, MapKind, Value, json};
use crate::{check, run, syntax};

/// JSON values by name, and `time` with `Now()` and `Parse()`. Whole numbers are ints. Their types are known only once
/// an expression runs, so `a != nil && a[0] > 1` is valid whatever `a` is.
pub struct Variables {
    values: Vec<(String, Value)>,
    now: Timestamp,
}

impl Variables {
    pub fn new<'a>(
        named: impl IntoIterator<Item = (&'a str, &'a serde_json::Value)>,
        now: Timestamp,
    ) -> Result<Self, Error> {
        let functions = TIME_PACKAGE.iter().map(|function| (Value::text(function.name), Value::Function(function)));
        let time = Map::value(MapKind::Object, functions.collect()).map(|time| ("time".to_owned(), time));
        let values = named.into_iter().map(|(name, value)| Ok((name.to_owned(), json::read_with_ints(value)?)));
        Ok(Self { values: values.chain([time]).collect::<Result<_, _>>()?, now })
    }

    /// Finds the errors that do not depend on the values: of syntax, and unknown names.
    pub fn check(&self, expression: &str) -> Result<(), Error> {
        let checked = syntax::parse(expression).and_then(|mut tree| check::check(&mut tree, &mut self.context()));
        checked.map(drop).map_err(|error| error.locate(expression))
    }

    /// As the condition's answer, nil is false.
    pub fn holds(&self, condition: &str) -> Result<bool, Error> {
        match run(condition, self.context())? {
            Value::Nil => Ok(false),
            other => crate::truth(other),
        }
    }

    /// The expression's value, as Go's `%v` prints it.
    pub fn text(&self, expression: &str) -> Result<String, Error> {
        let (value, mut context) = (run(expression, self.context())?, self.context());
        let mut writer = Writer::new(&mut context);
        format::write(&value, &mut writer)?;
        Ok(writer.finish().to_str()?.into_owned())
    }

    fn context(&self) -> Context {
        let mut context = Context::new(None, self.now);
        (context.variables, context.is_untyped) = (self.values.clone(), true);
        context
    }
}
