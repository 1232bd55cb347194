//! The Rollout controller. [`plan`] decides, with no client or clock of its own; `pass` runs it against the cluster.

mod abort;
mod adoption;
mod autoscaled;
mod background;
mod blue_green;
mod capacity;
mod draft;
mod duration;
mod economy;
mod ephemeral;
mod experiments;
mod gates;
mod history;
mod live_read;
mod orders;
mod outcomes;
mod pass;
mod plan;
mod pod_health;
mod progress;
mod release;
mod restart;
mod revision;
mod route_record;
mod routed;
mod runs;
mod services;
mod sizing;
mod status;
mod steps;
#[cfg(test)]
mod tests;
mod timestamps;
mod validate;
mod view;
mod waiting;
mod weight;
mod workload;

pub(crate) use background::find_deadline as find_background_deadline;
pub(crate) use pass::RolloutPass;
pub(crate) use routed::check as check_routes;
pub(crate) use validate::{analysis_verdicts, service_faults};

pub use plan::{Decision, Observed, Plan, plan};
pub use waiting::Waiting;
