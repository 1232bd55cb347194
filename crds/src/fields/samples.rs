//! Pod templates that use every field, for tests.

use serde_json::{Value, json};

use super::{Kind, POD_TEMPLATE_SPEC};

/// What to put in the fields that hold no object.
#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Set,
    Zero,
    Absent,
}

pub fn template(fill: Fill) -> Value {
    sample(Kind::Object(POD_TEMPLATE_SPEC), fill)
}

fn holds_objects(kind: Kind) -> bool {
    matches!(kind, Kind::Object(_) | Kind::List(Kind::Object(_)))
}

fn sample(kind: Kind, fill: Fill) -> Value {
    let (set, zero) = match kind {
        Kind::Object(fields) => {
            let wanted = fields.iter().filter(|field| fill != Fill::Absent || holds_objects(field.kind));
            let wanted = wanted.filter(|field| !field.name.ends_with("Timestamp"));
            return wanted.map(|field| (field.name, sample(field.kind, fill))).collect();
        }
        Kind::List(item) if holds_objects(kind) => return json!([sample(*item, fill)]),
        Kind::List(item) => (json!([sample(*item, fill)]), json!([])),
        Kind::Map(item) => (json!({"key": sample(*item, fill)}), json!({})),
        Kind::Text => (json!("x"), json!("")),
        Kind::Bool => (json!(true), json!(false)),
        Kind::Int32 | Kind::Int64 => (json!(7), json!(0)),
        Kind::IntOrString => (json!("x"), json!(0)),
        Kind::Quantity => (json!("1.5"), json!("0")),
    };
    if fill == Fill::Set { set } else { zero }
}
