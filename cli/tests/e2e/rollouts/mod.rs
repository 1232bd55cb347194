//! Updates of Rollouts, and Experiments.

mod adoption;
mod autoscaler;
mod bad_input;
mod blue_green;
mod canary;
mod crashes;
mod deadline;
mod experiments;
mod gitops;
mod history;
mod node;
mod orders;
mod outages;
mod pod_health;
mod pod_metadata;
pub mod releases;
mod restarts;
mod rollbacks;
mod scaling;
mod services;
mod takeover;
mod workloads;
