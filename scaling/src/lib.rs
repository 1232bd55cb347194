//! Autoscaling, knowing nothing of controllers.
//!
//! [`trigger`] turns a spec into something that [`read`] can ask. From the readings, [`Scaler`] finds a workload's count
//! and [`jobs`] a number of Jobs. [`drain`] chooses which pods may go. Only `read` does I/O.

mod behavior;
pub mod drain;
pub mod jobs;
mod proposal;
pub mod read;
mod scaler;
pub mod traps;
pub mod trigger;
pub mod usage;
pub mod validation;

pub use behavior::Rule;
pub use scaler::{Activity, Facts, Round, Scaler, Switches, Verdict};
