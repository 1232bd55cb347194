//! The wire types. Their doc comments are the descriptions that `kubectl explain` shows.
//!
//! A field that is always serialised is required by the CRD, unless a `schemars` attribute says that it may be skipped.

mod analysis;
mod experiment;
mod objects;
mod pod_template;
mod provider;
mod provider_label;
mod rollout;
mod rollout_status;
mod scalars;
mod selector;
mod step;
mod strategy;
mod traffic;

pub use analysis::*;
pub use experiment::*;
pub use objects::*;
pub use pod_template::*;
pub use provider::*;
pub use rollout::*;
pub use rollout_status::*;
pub use scalars::*;
pub use selector::*;
pub use step::*;
pub use strategy::*;
pub use traffic::*;

pub(crate) fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
