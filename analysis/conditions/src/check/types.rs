//! What is known of a value before the condition runs.

use std::fmt;
use std::rc::Rc;

use crate::error::Error;
use crate::functions::Function;
use crate::value::{ListKind, MapKind};

#[derive(Clone, PartialEq)]
pub enum Type {
    /// Declared to hold anything, like a field of a JSON object.
    Any,
    /// Worked out from a value of any type. It passes the same checks, but combines differently with other types.
    Unknown,
    Nil,
    Bool,
    Int,
    Int64,
    Byte,
    Float,
    Text,
    Time,
    Duration,
    Month,
    Weekday,
    Zone,
    /// The type of the elements may say more than the kind does: `[1, 2]` could hold anything, but holds ints.
    List(ListKind, Rc<Type>),
    Map(MapKind),
    Function(&'static Function),
}

impl Type {
    /// A list of which only the kind is known.
    pub fn list(kind: ListKind) -> Self {
        let element = match kind {
            ListKind::Floats => Self::Float,
            ListKind::Ints => Self::Int,
            ListKind::Texts => Self::Text,
            ListKind::Bytes => Self::Byte,
            ListKind::Mixed | ListKind::Absent | ListKind::Pairs | ListKind::Pair => Self::Any,
        };
        Self::List(kind, Rc::new(element))
    }

    pub fn list_of(element: Self) -> Self {
        Self::List(ListKind::Mixed, Rc::new(element))
    }

    pub fn element(&self) -> Self {
        match self {
            Self::List(_, element) => (**element).clone(),
            _ => Self::Unknown,
        }
    }

    /// The type without what was inferred about it.
    pub fn declared(&self) -> Self {
        match self {
            Self::List(kind, _) => Self::list(*kind),
            Self::Unknown => Self::Any,
            other => other.clone(),
        }
    }

    pub fn is_any(&self) -> bool {
        matches!(self, Self::Any | Self::Unknown)
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Int | Self::Int64 | Self::Byte)
    }

    pub fn is_number(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float)
    }

    /// Numbers, and the types that are numbers underneath.
    pub fn is_numeric(&self) -> bool {
        self.is_number() || matches!(self, Self::Duration | Self::Month | Self::Weekday)
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(..))
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    /// Whether `==` accepts the two.
    pub fn compares_with(&self, other: &Self) -> bool {
        [self, other].iter().any(|ty| ty.is_any() || **ty == Self::Nil)
            || self.is_number() && other.is_number()
            || self.is_list() && other.is_list()
            || self == other
    }

    /// Whether the two are stored alike, which is all that Go asks of the elements of a list literal.
    pub fn resembles(&self, other: &Self) -> bool {
        let storage = |ty: &Self| match ty {
            Self::Month | Self::Weekday => std::mem::discriminant(&Self::Int),
            Self::Unknown => std::mem::discriminant(&Self::Nil),
            Self::Duration => std::mem::discriminant(&Self::Int64),
            other => std::mem::discriminant(other),
        };
        storage(self) == storage(other)
    }

    /// The error for a value of this type where another was needed.
    pub fn instead_of(&self, wanted: &str) -> Error {
        let error = Error::new(format!("expected {wanted}, found {self}"));
        match self {
            Self::List(ListKind::Floats, _) => error.remedy(PICK_AN_ELEMENT),
            _ => error,
        }
    }
}

pub const PICK_AN_ELEMENT: &str = "a list stays a list even with one element, so use result[0] or all(result, …)";

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any | Self::Unknown => "a value",
            Self::Nil => "nil",
            Self::Bool => "a boolean",
            Self::Int => "an int",
            Self::Int64 => "an int64",
            Self::Byte => "a byte",
            Self::Float => "a float",
            Self::Text => "a string",
            Self::Time => "a time",
            Self::Duration => "a duration",
            Self::Month => "a month",
            Self::Weekday => "a weekday",
            Self::Zone => "a time zone",
            Self::List(ListKind::Floats, _) => "a list of floats",
            Self::List(..) => "a list",
            Self::Map(_) => "a map",
            Self::Function(_) => "a function",
        })
    }
}
