//! What Kubernetes 1.34 says of each field of a pod template and a Job spec. The hash, the digest and the CRDs are all
//! driven by these tables.
//!
//! Fields stand in the order in which Go writes them, on which the pod-template hash depends.

mod container;
mod job;
mod pod;
#[cfg(test)]
pub mod samples;
mod volume;

pub use container::*;
pub use job::*;
pub use pod::*;
pub use volume::*;

use Kind::*;
use Merge::*;

use crate::quantity;

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Bool,
    Int32,
    Int64,
    IntOrString,
    Quantity,
    Object(&'static [Field]),
    List(&'static Kind),
    Map(&'static Kind),
}

/// How server-side apply combines two managers' values.
#[derive(Clone, Copy)]
pub enum Merge {
    Unstated,
    Atomic,
    Set,
    Keys(&'static [&'static str]),
}

/// A default value.
#[derive(Clone, Copy)]
pub enum Literal {
    Text(&'static str),
    Int(i64),
    Bool(bool),
    Empty,
}

/// Marks the few fields whose meaning depends on another field, or on where they stand.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Image,
    /// Its default follows from the image's tag.
    PullPolicy,
    Account,
    /// Stands in for an empty `Account`.
    AccountAlias,
    /// Its labels gain the pod-template hash.
    PodMetadata,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub kind: Kind,
    /// A zero value differs from an absent one.
    pub pointer: bool,
    /// Go writes it even when it is zero or absent.
    pub always_written: bool,
    pub required: bool,
    /// What the API server puts in a ReplicaSet that lacks the field.
    pub default: Option<Literal>,
    /// The CRDs apply that default too.
    pub default_in_schema: bool,
    pub merge: Merge,
    pub atomic_items: bool,
    pub role: Role,
}

const fn field(name: &'static str, kind: Kind) -> Field {
    Field {
        name,
        kind,
        pointer: false,
        always_written: false,
        required: false,
        default: None,
        default_in_schema: false,
        merge: Unstated,
        atomic_items: false,
        role: Role::Plain,
    }
}

const fn pointer(name: &'static str, kind: Kind) -> Field {
    Field { pointer: true, ..field(name, kind) }
}

const fn followed_by<const N: usize>(fields: &[Field], last: Field) -> [Field; N] {
    let mut all = [last; N];
    all.split_at_mut(fields.len()).0.copy_from_slice(fields);
    all
}

impl Field {
    const fn always_written(self) -> Self {
        Self { always_written: true, ..self }
    }

    const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Both required and always written, as most required fields are.
    const fn mandatory(self) -> Self {
        self.required().always_written()
    }

    const fn default(self, value: Literal) -> Self {
        Self { default: Some(value), ..self }
    }

    const fn schema_default(self, value: Literal) -> Self {
        Self { default_in_schema: true, ..self.default(value) }
    }

    const fn merge(self, merge: Merge) -> Self {
        Self { merge, ..self }
    }

    const fn atomic_items(self) -> Self {
        Self { atomic_items: true, ..self }
    }

    const fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

/// A JSON value that is not null and holds no others.
#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    Text(&'a str),
    Int(i64),
    Float(f64),
    Bool(bool),
}

/// A scalar once its field's kind has been checked.
pub enum Checked<'a> {
    Plain(Scalar<'a>),
    Quantity(quantity::Quantity),
}

impl<'a> Scalar<'a> {
    pub fn of(value: &'a serde_json::Value) -> Option<Self> {
        let number = || value.as_i64().map(Self::Int).or_else(|| value.as_f64().map(Self::number));
        value.as_str().map(Self::Text).or_else(|| value.as_bool().map(Self::Bool)).or_else(number)
    }

    /// The API server stores `2.0` as `2`.
    pub fn number(number: f64) -> Self {
        if number.fract() == 0.0 && number.abs() < 9e18 { Self::Int(number as i64) } else { Self::Float(number) }
    }
}

impl Kind {
    pub fn check(self, scalar: Scalar<'_>) -> Option<Checked<'_>> {
        match (self, scalar) {
            (Text | IntOrString, Scalar::Text(_)) | (Bool, Scalar::Bool(_)) | (Int64, Scalar::Int(_)) => {
                Some(Checked::Plain(scalar))
            }
            (Int32 | IntOrString, Scalar::Int(number)) if i32::try_from(number).is_ok() => Some(Checked::Plain(scalar)),
            (Quantity, _) => quantity::Quantity::of(scalar).map(Checked::Quantity),
            _ => None,
        }
    }

    /// Completes "must be".
    pub fn expectation(self) -> &'static str {
        match self {
            Text => "a string; put it in quotes",
            Bool => "true or false",
            Int32 => "a 32-bit integer",
            Int64 => "an integer",
            IntOrString => "a 32-bit integer or a string",
            Quantity => "a quantity of at most 20 digits, such as 250m, 2 or 64Mi",
            Object(_) | Map(_) => "an object",
            List(_) => "a list",
        }
    }
}
