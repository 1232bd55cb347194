//! The counters of one object. They live in its entry of the index, so none outlives it.

use std::time::Duration;

use crate::runtime::api::{ApiError, Verb};

/// Argo's, in seconds.
pub const PASS_BUCKETS: [f64; 5] = [0.01, 0.15, 0.25, 0.5, 1.0];

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub passes: u32,
    /// For each of [`PASS_BUCKETS`], the passes that took no longer.
    pub passes_within: [u32; PASS_BUCKETS.len()],
    pub pass_seconds: f64,
    pub failed_passes: u32,
    /// By whether it is a warning, and reason.
    pub events: Vec<((bool, Box<str>), u32)>,
    pub requests: Vec<(RequestClass, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestClass {
    pub verb: Verb,
    /// 0 when no answer came.
    pub code: u16,
}

impl RequestClass {
    pub fn of(verb: Verb, error: Option<&ApiError>) -> Self {
        let success = if verb == Verb::Create { 201 } else { 200 };
        Self { verb, code: error.map_or(success, |error| error.code().unwrap_or(0)) }
    }
}

impl Tally {
    pub fn count_pass(&mut self, took: Duration, failed: bool) {
        let seconds = took.as_secs_f64();
        self.passes = self.passes.wrapping_add(1);
        self.pass_seconds += seconds;
        self.failed_passes = self.failed_passes.wrapping_add(failed.into());
        for (count, bound) in self.passes_within.iter_mut().zip(PASS_BUCKETS) {
            *count = count.wrapping_add((seconds <= bound).into());
        }
    }

    pub fn count_event(&mut self, warning: bool, reason: &str) {
        increase(&mut self.events, (warning, reason.into()));
    }

    pub fn count_request(&mut self, class: RequestClass) {
        increase(&mut self.requests, class);
    }
}

fn increase<K: PartialEq>(counts: &mut Vec<(K, u32)>, key: K) {
    match counts.iter_mut().find(|(known, _)| *known == key) {
        Some((_, count)) => *count = count.wrapping_add(1),
        None => counts.push((key, 1)),
    }
}
