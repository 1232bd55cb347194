//! Schemas of the types that cannot derive one.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use crate::fields::{Field, JOB_SPEC, Kind, Literal, Merge, PERSISTENT_VOLUME_CLAIM_SPEC, POD_TEMPLATE_SPEC, Role};
use crate::{AnalysisPhase, IntOrString, PodTemplate, Time};

const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const LIST_TYPE: &str = "x-kubernetes-list-type";

/// The grammar that Kubernetes publishes for a quantity.
const QUANTITY_PATTERN: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";

macro_rules! schema {
    ($type:ty, $schema:expr) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

schema!(Time, json_schema!({"type": "string", "format": "date-time"}));
schema!(AnalysisPhase, of_kind(Kind::Text));
schema!(IntOrString, of_kind(Kind::IntOrString));
schema!(PodTemplate, of_kind(Kind::Object(POD_TEMPLATE_SPEC)));

pub(crate) fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", PRESERVE_UNKNOWN: true})
}

pub(crate) fn anything(_: &mut SchemaGenerator) -> Schema {
    json_schema!({PRESERVE_UNKNOWN: true})
}

pub(crate) fn job_spec(_: &mut SchemaGenerator) -> Schema {
    of_kind(Kind::Object(JOB_SPEC))
}

pub(crate) fn claim_spec(_: &mut SchemaGenerator) -> Schema {
    of_kind(Kind::Object(PERSISTENT_VOLUME_CLAIM_SPEC))
}

pub(crate) fn immutable(schema: &mut Schema) {
    let rule =
        json!({"rule": "self == oldSelf", "message": "Value is immutable; delete the object and create it again"});
    schema.insert("x-kubernetes-validations".into(), json!([rule]));
}

pub(crate) fn of_kind(kind: Kind) -> Schema {
    match kind {
        Kind::Text => json_schema!({"type": "string"}),
        Kind::Bool => json_schema!({"type": "boolean"}),
        Kind::Int32 => json_schema!({"type": "integer", "format": "int32"}),
        Kind::Int64 => json_schema!({"type": "integer", "format": "int64"}),
        Kind::IntOrString => {
            json_schema!({"anyOf": [{"type": "integer"}, {"type": "string"}], "x-kubernetes-int-or-string": true})
        }
        Kind::Quantity => {
            let mut schema = of_kind(Kind::IntOrString);
            schema.insert("pattern".into(), QUANTITY_PATTERN.into());
            schema
        }
        Kind::List(item) => json_schema!({"type": "array", "items": of_kind(*item)}),
        Kind::Map(item) => json_schema!({"type": "object", "additionalProperties": of_kind(*item)}),
        Kind::Object(fields) => {
            let properties: Map<_, _> = fields.iter().map(|field| (field.name.into(), of_field(field))).collect();
            let required: Vec<_> = fields.iter().filter(|field| field.required).map(|field| field.name).collect();
            let mut schema = json_schema!({"type": "object", "properties": properties});
            if !required.is_empty() {
                schema.insert("required".into(), required.into());
            }
            schema
        }
    }
}

fn of_field(field: &Field) -> Value {
    if field.role == Role::PodMetadata {
        let strings = of_kind(Kind::Map(&Kind::Text));
        return json!({
            "type": "object",
            "description": "The pods' labels and annotations.",
            "properties": {"labels": strings, "annotations": strings},
        });
    }
    let mut schema = of_kind(field.kind).to_value();
    match field.name {
        "spec" => schema["description"] = "The pods' spec. `kubectl explain pod.spec` describes its fields.".into(),
        // These two go unchecked: a quantity's schema would refuse `cpu: 0.5`, and volumes hold quantities too.
        "volumes" => return json!({PRESERVE_UNKNOWN: true}),
        "containers" | "initContainers" | "ephemeralContainers" => {
            for name in ["limits", "requests"] {
                schema["items"]["properties"]["resources"]["properties"][name] = json!({PRESERVE_UNKNOWN: true});
            }
        }
        _ => {}
    }
    match field.merge {
        Merge::Unstated => {}
        Merge::Atomic if matches!(field.kind, Kind::List(_)) => schema[LIST_TYPE] = "atomic".into(),
        Merge::Atomic => schema[MAP_TYPE] = "atomic".into(),
        Merge::Set => schema[LIST_TYPE] = "set".into(),
        Merge::Keys(keys) => {
            schema[LIST_TYPE] = "map".into();
            schema["x-kubernetes-list-map-keys"] = keys.into();
        }
    }
    if field.atomic_items {
        schema["items"][MAP_TYPE] = "atomic".into();
    }
    if let Some(default) = field.default.filter(|_| field.default_in_schema) {
        schema["default"] = match default {
            Literal::Text(text) => text.into(),
            Literal::Int(number) => number.into(),
            Literal::Bool(flag) => flag.into(),
            Literal::Empty => json!({}),
        };
    }
    schema
}
