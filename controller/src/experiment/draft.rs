//! The plan as it is being put together.

use jiff::Timestamp;
use serin_crds::{AnalysisPhase, ExperimentSpec, ExperimentStatus, duration};

use super::plan::Observed;
use crate::index::Experiment;
use crate::runtime::events::Event;
use crate::runtime::write::{Refusal, Write};

pub struct Draft<'a> {
    pub observed: &'a Observed,
    pub experiment: &'a Experiment,
    pub spec: &'a ExperimentSpec,
    pub now: Timestamp,
    pub writes: Vec<Write>,
    pub status: ExperimentStatus,
    /// Published once the status is stored.
    pub events: Vec<Event>,
    pub wake_at: Option<Timestamp>,
    /// The worst that has befallen a template or analysis, with its message.
    pub setback: Option<(AnalysisPhase, String)>,
    /// Why a run could not be created yet.
    pub obstacle: Option<&'a Refusal>,
}

impl<'a> Draft<'a> {
    pub fn new(observed: &'a Observed, spec: &'a ExperimentSpec, now: Timestamp) -> Self {
        let experiment = &*observed.family.experiment;
        let status = experiment.status.clone();
        Self {
            observed,
            experiment,
            spec,
            now,
            writes: Vec::new(),
            status,
            events: Vec::new(),
            wake_at: None,
            setback: None,
            obstacle: None,
        }
    }

    /// Adds a write, unless it has already been refused in this pass.
    pub fn write(&mut self, write: Write) -> Result<(), &'a Refusal> {
        let refusal = Refusal::among(&self.observed.refusals, &write.target, write.purpose);
        self.writes.extend(refusal.is_none().then_some(write));
        refusal.map_or(Ok(()), Err)
    }

    /// Whether `time` has come. If not, it brings another pass.
    pub fn has_reached(&mut self, time: Timestamp) -> bool {
        if self.now < time {
            self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
        }
        self.now >= time
    }

    /// When its `duration` ends, once that has begun.
    pub fn end(&self) -> Option<Timestamp> {
        let (start, length) = (self.experiment.status.available_at?, duration::parse(&self.spec.duration).ok()?);
        Some(start.0.checked_add(length).unwrap_or(Timestamp::MAX))
    }

    pub fn suffer(&mut self, phase: AnalysisPhase, message: &str) {
        let severity = |phase| {
            [AnalysisPhase::Inconclusive, AnalysisPhase::Error, AnalysisPhase::Failed]
                .iter()
                .position(|it| *it == phase)
        };
        if severity(phase) > self.setback.as_ref().and_then(|(worst, _)| severity(*worst)) {
            self.setback = Some((phase, message.into()));
        }
    }
}

/// Tells of a change of phase, unless there is none.
pub fn transition(kind: &str, subject: &str, [from, to]: [&str; 2], message: &str) -> Option<Event> {
    let detail = if message.is_empty() { String::new() } else { format!(": {message}") };
    (from != to).then(|| Event {
        warning: matches!(to, "Failed" | "Error"),
        reason: format!("{kind}{to}"),
        message: format!("{subject} transitioned from {from} -> {to}{detail}"),
    })
}

/// A refusal may be worded anew each time, and storing each would wake us to be refused again.
pub fn told_once(refusal: &Refusal, stored: &str) -> String {
    if stored.starts_with("Failed to") { stored.into() } else { refusal.to_string() }
}
