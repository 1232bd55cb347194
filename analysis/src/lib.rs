//! Analysis templates, scheduling, assessment and metric providers.
//!
//! [`templates`] and [`arguments`] make the spec of a run, [`run::advance`] decides what that run does next, and a
//! [`Measurer`] takes the measurements that it asks for. Only the last does I/O, through [`net`].

pub mod arguments;
pub mod budget;
pub mod compare;
pub mod guard;
pub mod json;
pub mod lint;
mod measure;
pub mod net;
pub mod no_data;
mod providers;
pub mod replay;
pub mod run;
mod secrets;
pub mod templates;
#[cfg(test)]
mod testing;
mod text;
mod validation;

pub use budget::Slots;
pub use measure::{Fetch, Measurer, MeasurerOptions, Observer, StandIn, judge_again};
pub use providers::{
    Profile, ProfileKeys, estimate_prometheus_reply_bytes, first_json_path_match, job, job_set, read_prometheus_reply,
    read_prometheus_series, unsupported_provider,
};
pub use run::{Due, Measured, Outcome};
pub use secrets::Secrets;
pub use validation::{ValidationBudget, check_spec_size, validate_for_rollout};
