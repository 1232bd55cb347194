//! ScaledJobs.

mod pass;
mod plan;

pub(super) use self::pass::{JobPass, Memory};
pub(super) use self::plan::{check, deletions};
