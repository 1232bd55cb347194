//! `==`.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{List, ListKind, Value};

impl Value {
    /// Ints equal floats, also within lists, but not within maps.
    pub fn equals(&self, other: &Self) -> bool {
        match (self, other, self.number(), other.number()) {
            (_, _, Some(one), Some(other)) => one.compare(other) == Some(Ordering::Equal),
            (Self::Time(one), Self::Time(other), ..) => one.nanos == other.nanos,
            (Self::List(one), Self::List(other), ..) if compare_by_element(one.kind, other.kind) => {
                pairwise(one, other, Self::equals)
            }
            _ => self.is_nil() && other.is_nil() || self.is_identical(other),
        }
    }

    /// Equal in type as well as in value.
    fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Bool(one), Self::Bool(other)) => one == other,
            (Self::Text(one), Self::Text(other)) => one == other,
            (Self::Time(one), Self::Time(other)) => one.nanos == other.nanos && one.zone.name == other.zone.name,
            (Self::Zone(one), Self::Zone(other)) => one.name == other.name,
            (Self::List(one), Self::List(other)) => {
                Rc::ptr_eq(one, other) || one.kind == other.kind && pairwise(one, other, Self::is_identical)
            }
            (Self::Map(one), Self::Map(other)) => {
                Rc::ptr_eq(one, other)
                    || one.kind == other.kind
                        && one.entries().len() == other.entries().len()
                        && one
                            .entries()
                            .zip(other.entries())
                            .all(|(a, b)| a.0.is_identical(b.0) && a.1.is_identical(b.1))
            }
            _ => match (self.numeric(), other.numeric()) {
                (Some(one), Some(another)) => self.ty() == other.ty() && one.compare(another) == Some(Ordering::Equal),
                _ => false,
            },
        }
    }
}

fn compare_by_element(one: ListKind, other: ListKind) -> bool {
    use ListKind::{Absent, Mixed, Pair, Pairs};
    match (one, other) {
        (Pair | Pairs, _) | (_, Pair | Pairs) => false,
        (Mixed | Absent, _) | (_, Mixed | Absent) => true,
        _ => one == other,
    }
}

fn pairwise(one: &List, other: &List, same: fn(&Value, &Value) -> bool) -> bool {
    one.items.len() == other.items.len() && one.items.iter().zip(&other.items).all(|(one, other)| same(one, other))
}
