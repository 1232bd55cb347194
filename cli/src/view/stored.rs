//! For `-o`, an object whose own status tells everything.

use serde::Serialize;
use serde_json::Value;

use crate::api::{Kind, Object};

#[derive(Serialize)]
pub struct Stored {
    kind: &'static str,
    namespace: String,
    name: String,
    /// Null if it is nested too deeply to read.
    spec: Value,
    status: Value,
}

impl Stored {
    pub fn new(kind: Kind, object: &Object) -> Self {
        let (namespace, name) = (object.namespace().into(), object.name().into());
        let (spec, status) = (object.spec().unwrap_or_default(), object.status().unwrap_or_default());
        Self { kind: kind.name(), namespace, name, spec, status }
    }
}
