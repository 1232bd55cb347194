//! Functions and methods, by family. Those that take a predicate are in the evaluator.

pub mod argo;
mod bits;
mod conversions;
mod dates;
mod lists;
mod maps;
pub mod numbers;
pub mod sorting;
mod strings;

pub use self::dates::TIME_PACKAGE;
use crate::check::Type;
use crate::context::Context;
use crate::error::{Error, Result, quoted};
use crate::value::Value;

type Signature = fn(&[Type]) -> Result<Type>;
type Body = fn(&mut Context, &[Value]) -> Result<Value>;

pub struct Function {
    pub name: &'static str,
    /// Refuses wrong arguments, so the body can count on their number, and gives the type of the result.
    signature: Signature,
    /// A method gets its receiver first.
    body: Body,
    /// Whether the work grows with the size of the arguments.
    reads_arguments: bool,
}

impl Function {
    const fn new(name: &'static str, signature: Signature, body: Body) -> Self {
        Self { name, signature, body, reads_arguments: true }
    }

    /// A function that pays for its own work, if it does any to speak of.
    const fn shallow(name: &'static str, signature: Signature, body: Body) -> Self {
        Self { name, signature, body, reads_arguments: false }
    }

    pub fn check(&self, arguments: &[Type]) -> Result<Type> {
        (self.signature)(arguments).map_err(|error| error.within(self.name))
    }

    pub fn run(&self, context: &mut Context, arguments: &[Value]) -> Result<Value> {
        if self.reads_arguments {
            let steps =
                |argument: &Value| if let Value::Text(text) = argument { text.len() } else { argument.weight() };
            arguments.iter().try_for_each(|argument| context.spend_steps(steps(argument)))?;
        }
        (self.body)(context, arguments)
            .and_then(|value| context.track_result(value))
            .map_err(|error| error.within(self.name))
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

pub fn builtin(name: &str) -> Option<&'static Function> {
    let families = [
        bits::FUNCTIONS,
        conversions::FUNCTIONS,
        dates::FUNCTIONS,
        lists::FUNCTIONS,
        maps::FUNCTIONS,
        numbers::FUNCTIONS,
        strings::FUNCTIONS,
    ];
    families.into_iter().flatten().find(|function| function.name == name)
}

pub fn method(receiver: &Type, name: &str) -> Result<&'static Function> {
    let found = dates::methods(receiver).iter().find(|method| method.name == name);
    found.ok_or_else(|| Error::new(format!("{receiver} has no method {}", quoted(name))))
}

/// What a parameter accepts, besides a value whose type is not yet known.
#[derive(Clone, Copy)]
struct Parameter(&'static str, fn(&Type) -> bool);

const ANYTHING: Parameter = Parameter("a value", |_| true);
const TEXT: Parameter = Parameter("a string", |ty| *ty == Type::Text);
const INTEGER: Parameter = Parameter("an int", Type::is_integer);
const NUMERIC: Parameter = Parameter("a number", Type::is_numeric);
const LIST: Parameter = Parameter("a list", Type::is_list);
const MAP: Parameter = Parameter("a map", Type::is_map);

impl Parameter {
    fn check(self, argument: &Type) -> Result<()> {
        if argument.is_any() || self.1(argument) { Ok(()) } else { Err(argument.instead_of(self.0)) }
    }
}

fn takes(arguments: &[Type], parameters: &[Parameter], result: Type) -> Result<Type> {
    takes_optional(arguments, parameters, &[], result)
}

fn takes_optional(arguments: &[Type], required: &[Parameter], optional: &[Parameter], result: Type) -> Result<Type> {
    let (least, most, found) = (required.len(), required.len() + optional.len(), arguments.len());
    if !(least..=most).contains(&found) {
        let wanted = match (least, most) {
            (1, 1) => "1 argument".into(),
            _ if least == most => format!("{least} arguments"),
            _ => format!("{least} to {most} arguments"),
        };
        return Err(Error::new(format!("expected {wanted}, found {found}")));
    }
    required.iter().chain(optional).zip(arguments).try_for_each(|(parameter, argument)| parameter.check(argument))?;
    Ok(result)
}

/// The type of the first argument, for a function that needs at least one.
fn first_of(arguments: &[Type]) -> Result<Type> {
    arguments.first().map(Type::declared).ok_or_else(|| Error::new("expected an argument, found none"))
}
