//! A JobSet's status as it is being put together, with the Events that its changes call for.

use jiff::Timestamp;
use serin_crds::jobset::{
    FAILED, FailureAction, INVALID_SPEC, JobSetCondition, JobSetStatus, RESTARTING, ReplicatedJobStatus, WRITE_REFUSED,
};
use serin_crds::names::{STATUS_FALSE, STATUS_TRUE};
use serin_crds::{Event, Time};

use super::roster::without_counts;
use crate::conditions::{self, Condition};
use crate::index::JobSet;
use crate::runtime::merge_patch;
use crate::runtime::write::{Refusal, Write};

pub struct Report<'a> {
    pub set: &'a JobSet,
    now: Time,
    /// Unless the spec is invalid, it has an entry for each ReplicatedJob, in their order.
    pub status: JobSetStatus,
    pub events: Vec<Event>,
    /// The restarts that this status is the first to count.
    pub restarts: Vec<FailureAction>,
}

impl<'a> Report<'a> {
    /// With the status as it is stored.
    pub fn new(set: &'a JobSet, now: Timestamp) -> Self {
        Self { set, now: now.into(), status: set.status.clone(), events: Vec::new(), restarts: Vec::new() }
    }

    pub fn follow_spec(&mut self) {
        let stored = |name: &String| {
            self.set
                .status
                .of(name)
                .cloned()
                .unwrap_or_else(|| ReplicatedJobStatus { name: name.clone(), ..Default::default() })
        };
        self.status.replicated_jobs_status = self.set.spec.replicated_jobs.iter().map(|it| stored(&it.name)).collect();
    }

    pub fn raise(&mut self, type_: &str, reason: &str, message: &str) {
        self.set_condition(type_, STATUS_TRUE, reason, message);
    }

    /// Unless `may_reword`, the stored words stay for as long as the same write of the same generation is refused.
    pub fn raise_refusal(&mut self, type_: &str, reason: &str, refusal: &Refusal, may_reword: bool) {
        let (message, generation) = (refusal.to_string(), Some(self.set.meta.generation));
        let is_same = |old: &&JobSetCondition| {
            old.observed_generation == generation && Refusal::are_alike(&old.message, &message)
        };
        if may_reword || self.set.status.holding(type_).filter(is_same).is_none() {
            self.raise(type_, reason, &message);
            let raised = self.status.conditions.iter_mut().filter(|condition| condition.type_ == type_);
            raised.for_each(|condition| condition.observed_generation = generation);
        }
    }

    /// A condition is first added only when it holds.
    pub fn lower(&mut self, type_: &str, reason: &str, message: &str) {
        if self.status.holding(type_).is_some() {
            self.set_condition(type_, STATUS_FALSE, reason, message);
        }
    }

    pub fn remove(&mut self, type_: &str) {
        conditions::remove(&mut self.status, type_);
    }

    fn set_condition(&mut self, kind: &str, status: &str, reason: &str, message: &str) {
        let condition = Condition { kind, status, reason, message };
        let is_trouble = status == STATUS_TRUE && [FAILED, INVALID_SPEC, WRITE_REFUSED].contains(&kind);
        if condition.is_news(&self.set.status) {
            self.events.push(Event { warning: is_trouble, ..Event::normal(reason, message) });
        } else if !is_trouble && kind != RESTARTING {
            // Another controller's words for the same state are as good as ours.
            return;
        }
        condition.renew(&mut self.status, self.now);
    }

    /// `state` is `Completed` or `Failed`.
    pub fn end(&mut self, state: &str, reason: &str, message: &str) {
        self.status.terminal_state = state.into();
        self.raise(state, reason, message);
        self.lower(RESTARTING, &format!("JobSet{state}"), "The JobSet has ended");
        [INVALID_SPEC, WRITE_REFUSED].into_iter().for_each(|type_| self.remove(type_));
    }

    /// Whether more has changed than the counts of Jobs.
    pub fn is_pressing(&self) -> bool {
        essence(&self.status) != essence(&self.set.status)
    }

    pub fn write(&mut self) -> Option<Write> {
        let (stored, status) = (&self.set.status, &self.status);
        if sorted(status.clone()) == sorted(stored.clone()) {
            return None;
        }
        let mut patch = merge_patch::between(stored, status);
        // It is shown even at 0, unless that may only stand for a status that cannot be read.
        if self.set.problem.is_none() {
            patch["restarts"] = status.restarts.into();
        }
        Some(Write::status(&self.set.meta, patch).with_events(self.events.drain(..)))
    }
}

/// Upstream's controller writes the entries in any order.
fn sorted(mut status: JobSetStatus) -> JobSetStatus {
    status.replicated_jobs_status.sort_by(|a, b| a.name.cmp(&b.name));
    status
}

fn essence(status: &JobSetStatus) -> JobSetStatus {
    let replicated_jobs_status = status.replicated_jobs_status.iter().map(without_counts).collect();
    sorted(JobSetStatus { replicated_jobs_status, ..status.clone() })
}
