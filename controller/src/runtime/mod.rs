//! What every controller shares: watch, queue and executor, over interfaces for time, the API and ownership.

pub mod api;
pub mod backoff;
pub mod budget;
pub mod clock;
mod directory;
pub mod dispatch;
pub mod events;
pub mod executor;
pub mod kube_api;
pub mod list_reader;
mod list_watch;
pub mod merge_patch;
mod named_watch;
pub mod notices;
pub mod object;
pub mod ownership;
pub mod panics;
pub mod pass;
pub mod pod_status;
pub mod pods;
pub mod queue;
pub mod readiness;
mod reads;
pub mod relabel;
#[cfg(test)]
mod tests;
pub mod watch;
mod watch_monitor;
pub mod write;
mod write_backoff;
