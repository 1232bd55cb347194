//! What triggers and templates are about.

use jiff::Timestamp;
use serde_json::Value;

pub(crate) const RUNS: &str = "analysisRuns";

pub struct Subject {
    pub rollout: Value,
    /// Those of its revision, newest first. Null if there are none.
    pub analysis_runs: Value,
    pub now: Timestamp,
}

impl Subject {
    pub(crate) fn variables(&self) -> [(&'static str, &Value); 2] {
        [("rollout", &self.rollout), (RUNS, &self.analysis_runs)]
    }
}
