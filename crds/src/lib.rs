//! The `argoproj.io`, `keda.sh` and `jobset.x-k8s.io` APIs: their types, defaults, validation, hashes and CRDs.
//! Nothing here does I/O.

pub mod affinity;
pub mod decode;
mod defaults;
pub mod definitions;
pub mod duration;
mod error;
mod event;
mod fields;
pub mod gateway;
mod go_json;
pub mod hash;
pub mod jobset;
pub mod keda;
mod kind;
pub mod names;
pub mod outcomes;
mod quantity;
mod raw_object;
pub mod role_metadata;
mod schema;
pub mod spelling;
mod types;
pub mod validation;

pub use error::FieldError;
pub use event::Event;
pub use kind::Kind;
pub use quantity::parse_quantity;
pub use raw_object::{Malformed, RawObject};
pub use types::*;
