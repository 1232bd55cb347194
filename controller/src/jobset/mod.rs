//! The `jobset` controller.
//!
//! A restart is only a counter in status, written under the version that it was planned from. Each Job is labelled
//! with the counters at its creation, so that one write both counts a failure and makes its Job stale. Deleting and
//! creating follow from that, however often they are interrupted.

mod assess;
mod children;
mod claims;
mod failures;
mod pass;
mod plan;
mod report;
mod roster;
#[cfg(test)]
mod tests;

pub use self::assess::assess;
pub use self::pass::JobSetPass;
