//! Drain, release, guard: which pods are to go, and when each may. `docs/draining.md` has the protocol.
//!
//! All state is in annotations, which are stored in clusters, so their meaning never changes.

mod choice;
mod pod;
mod step;

pub use self::choice::{Fate, Ordinals, Pool};
pub use self::pod::{Containers, Pod, Signal};
pub use self::step::{Answer, Step, Verb, Word};

/// The label, with the value `true`, by which a pod opts in.
pub const LABEL: &str = "serin.dev/drain";

pub const PORT: &str = "serin.dev/drain-port";
pub(crate) const DEADLINE: &str = "serin.dev/drain-deadline";
pub(crate) const BUSY: &str = "serin.dev/busy";
pub(crate) const BUSY_QUERY: &str = "serin.dev/busy-query";
pub(crate) const BUSY_ADDRESS: &str = "serin.dev/busy-address";

/// Since when the pod is to take no work. The time also tells one drain from the next.
pub const DRAINING: &str = "serin.dev/draining";
/// The drain is called off, and the worker has yet to confirm that.
pub(crate) const RESUMING: &str = "serin.dev/resuming";
/// The pod may be deleted. Any value counts; ours is the time.
pub const RELEASED: &str = "serin.dev/released";
/// The pod is to go whatever the count, for a restart.
pub const REPLACE: &str = "serin.dev/replace";
/// Why it is not known whether the pod is busy.
pub(crate) const PROBLEM: &str = "serin.dev/drain-problem";
/// On a ReplicaSet or ScaledObject: a [`Goal`].
pub const GOAL: &str = "serin.dev/drain-to";
pub(crate) const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

/// The count that a workload is to have once its busy pods have finished, written as `3 of 10`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Goal {
    pub count: i32,
    /// The stored count at the time. A higher one is someone else's word, and voids the goal.
    pub out_of: i32,
}

impl Goal {
    pub fn parse(text: &str) -> Option<Self> {
        let (count, out_of) = text.split_once(" of ")?;
        Some(Self { count: count.parse().ok().filter(|count| *count >= 0)?, out_of: out_of.parse().ok()? })
    }

    /// As an annotation's value, which is absent once the count is reached.
    pub fn text(count: i32, out_of: i32) -> Option<String> {
        (count < out_of).then(|| format!("{count} of {out_of}"))
    }

    /// The count that is meant, when `stored` is in the spec.
    pub fn intended(goal: Option<Self>, stored: i32) -> i32 {
        goal.filter(|goal| stored <= goal.out_of).map_or(stored, |goal| goal.count.min(stored))
    }
}

#[cfg(test)]
mod tests;
