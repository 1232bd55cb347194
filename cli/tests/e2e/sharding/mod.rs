//! Replicas, shards and instance ids.

mod election;
mod relabel;
mod shards;
