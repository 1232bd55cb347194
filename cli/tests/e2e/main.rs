//! The `serin` binary as users run it, against the lab's real API server.

// Clippy's exemption for tests does not reach their helpers.
#![allow(clippy::unwrap_used)]

mod agreement;
mod analysis;
mod autoscaling;
mod chart;
mod dashboard;
#[cfg(feature = "demo")]
mod demo;
mod examples;
mod job_sets;
mod lint;
mod loadtest;
mod manual;
mod notifications;
mod operation;
mod peers;
mod rollouts;
mod sharding;
mod support;
mod traffic;
mod verbs;
