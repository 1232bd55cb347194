//! The controllers and the runtime that they share.
//!
//! ```text
//! watch -> compact model in an index -> queue -> plan(observed, now) -> Plan -> executor -> API server
//! ```

mod analysis_run;
mod annotations;
mod conditions;
mod controller;
mod endpoints;
mod experiment;
mod index;
mod inquiry;
mod jobset;
mod metrics;
mod notifications;
mod passes;
mod rollout;
mod runtime;
mod scaling;
mod shadow;
mod traffic;
pub mod vetting;

pub use analysis_run::secret_text;
pub use controller::{Controller, Environment, Error, Options};
pub use endpoints::Probe;
pub use index::{JobSetScope, ScalingScope, Scope};
pub use inquiry::Inquiry;
pub use metrics::cpu::stop_accounting;
pub use notifications::{NotificationOptions, NotificationSurvey};
pub use rollout::Waiting;
pub use runtime::api::{Api, ApiError, Listing, Request, WatchEvent, WatchFilter, first_list};
pub use runtime::clock::{Clock, SystemClock, VirtualClock};
pub use runtime::kube_api::KubeApi;
pub use runtime::list_reader::ListReader;
pub use runtime::object::{Kind, ObjectRef, RawObject};
pub use runtime::ownership::{Ownership, SoleOwner};
pub use shadow::{Assessment, Right};
pub use traffic::load_balancers::{LoadBalancer, LoadBalancers, TargetGroup};
