//! Leases, shards, and who owns which namespace. `docs/sharding.md` explains the rules.
//!
//! ```text
//! read the Leases -> sightings -> plan(sightings, now) -> fenced writes -> deadlines -> Tenure
//! ```

mod assignment;
mod candidate;
mod election;
mod locks;
mod names;
mod plan;
mod shards;
mod sightings;
mod tenure;
#[cfg(test)]
mod tests;

pub use candidate::{Candidate, Timing};
pub use election::Election;
pub use locks::{Error, Locks};
pub use names::{Group, LEADER_LEASE, host_of};
pub use shards::{MOST_SHARDS, ShardSet, shard_of};
pub use tenure::{Tenure, Uptime};
