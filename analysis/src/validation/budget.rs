//! Limits on the size of a run's spec and on the work of validating it, which runs on the async runtime.

use serde::Serialize;
use serin_conditions::memory::JsonShape;

use crate::json::scan_serialized;

/// Of a decoded spec. A JSON object of a few bytes takes about 700, so the length of the text is no bound.
const MAX_SPEC_MIB: usize = 4;
/// A step is about the work of reading one byte.
const MAX_STEPS: usize = 10_000_000;

/// The work that validating one run, or all the analyses of one Rollout, may take.
pub struct ValidationBudget {
    remaining_steps: usize,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "validation exceeds the limit of {MAX_STEPS} steps: use fewer or simpler dryRun and measurementRetention patterns, \
     and shorter metrics and arguments"
)]
pub(super) struct Exhausted;

impl Default for ValidationBudget {
    fn default() -> Self {
        Self { remaining_steps: MAX_STEPS }
    }
}

impl ValidationBudget {
    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Exhausted> {
        self.remaining_steps = self.remaining_steps.checked_sub(steps).ok_or(Exhausted)?;
        Ok(())
    }
}

/// Checks the JSON text of a run's spec before it is decoded.
pub fn check_spec_size(json: &str) -> Result<(), String> {
    check_decoded_bytes(JsonShape::scan(json.as_bytes()).estimate_serde_value_bytes())
}

/// The memory that a copy of `part` of a spec takes.
pub(crate) fn estimate_decoded_bytes(part: &impl Serialize) -> usize {
    scan_serialized(part).estimate_serde_value_bytes()
}

pub(crate) fn check_decoded_bytes(bytes: usize) -> Result<(), String> {
    if bytes <= MAX_SPEC_MIB << 20 {
        return Ok(());
    }
    Err(format!("the run's spec exceeds the limit of {MAX_SPEC_MIB} MiB once decoded: use fewer or smaller metrics"))
}
