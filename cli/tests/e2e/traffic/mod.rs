//! Routed canaries.

#[cfg(feature = "aws")]
mod aws;
pub mod crds;
mod faults;
mod hand_back;
mod node;
mod peers;
mod routers;
pub mod setups;
