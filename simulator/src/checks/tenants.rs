//! Promise 7: whatever other tenants do, an edit is taken up at once.

use std::time::Duration;

use serde_json::Value;

use super::{Verdict, require};
use crate::objects::{Objects, int, text, uid};

pub const PROMPTLY: Duration = Duration::from_secs(1);

/// `edited` is the Rollout as it was [`PROMPTLY`] ago.
pub fn was_taken_up(edited: &Value, objects: &Objects) -> Verdict {
    let Some(rollout) = objects.rollout().filter(|rollout| uid(rollout) == uid(edited)) else { return Ok(()) };
    let observed = text(&rollout["status"]["observedGeneration"]).parse().unwrap_or(0);
    require(int(&edited["metadata"]["generation"]) <= observed, || "promise 7: an edit was kept waiting".into())
}
