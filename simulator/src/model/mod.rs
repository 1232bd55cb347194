//! The model cluster: an API server, and what Kubernetes does to ReplicaSets, pods and orphans.

mod pod;
mod server;
mod workloads;

pub use pod::PROBE_PERIOD_SECONDS;
pub use server::{Change, Server};
pub use workloads::Workloads;
