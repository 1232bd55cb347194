//! What is remembered of a Rollout that subscribes. Losing it can cause a duplicate, and never a loss.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serin_crds::names::ANNOTATION_NOTIFIED;
use xxhash_rust::xxh3::xxh3_64;

use super::outcomes::Progress;
use super::subject::Rollout;
use crate::annotations::PENDING_NOTIFICATIONS;
use crate::runtime::object::ObjectRef;

/// For one Rollout, until its subscriptions or the settings change.
const MOST_WARNINGS: usize = 32;

#[derive(Default)]
pub struct Record {
    pub state: Mutex<State>,
    /// Held while the annotation is written, so that its receivers do not conflict with each other.
    pub writing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub struct State {
    /// Keys of the annotation whose notification is in a lane.
    pub queued: HashSet<String>,
    /// Those that were given up, or could not be recorded. They are left alone while their condition holds, or nothing would ever settle.
    pub given_up: HashSet<String>,
    /// By the id of the outcome.
    pub outcomes: HashMap<String, Progress>,
    pub reads_the_clock: bool,
    judged: Option<(Rollout, Timestamp)>,
    warnings: HashSet<u64>,
}

fn differ_only_by_our_write(one: &Rollout, other: &Rollout) -> bool {
    let [ours, theirs] = [one, other].map(|rollout| {
        rollout.annotations.iter().filter(|(key, _)| ![ANNOTATION_NOTIFIED, PENDING_NOTIFICATIONS].contains(key))
    });
    (&one.meta.uid, &one.desired, &one.labels, &one.status)
        == (&other.meta.uid, &other.desired, &other.labels, &other.status)
        && ours.eq(theirs)
}

impl Record {
    /// The state and the time for conditions to see. Our own write moves neither on, or one that reads the clock, the
    /// annotations or `resourceVersion` would be fired by each record that it has fired.
    pub fn to_judge(&self, rollout: &Rollout, now: Timestamp) -> (Rollout, Timestamp) {
        let judged = &mut self.state.lock().judged;
        judged.take_if(|(earlier, _)| !differ_only_by_our_write(earlier, rollout));
        judged.get_or_insert_with(|| (rollout.clone(), now)).clone()
    }

    /// Whether a Warning about this is due: only the first time.
    pub fn is_news(&self, topic: &str) -> bool {
        let warnings = &mut self.state.lock().warnings;
        warnings.len() < MOST_WARNINGS && warnings.insert(xxh3_64(topic.as_bytes()))
    }

    pub fn end_warning(&self, topic: &str) {
        self.state.lock().warnings.remove(&xxh3_64(topic.as_bytes()));
    }

    /// After an edit that may have mended what failed.
    pub fn start_afresh(&self) {
        let state = &mut *self.state.lock();
        state.given_up.clear();
        state.judged = None;
        state.warnings.clear();
    }
}

#[derive(Default)]
pub struct Records(Mutex<HashMap<ObjectRef, Arc<Record>>>);

impl Records {
    pub fn of(&self, rollout: &ObjectRef) -> Arc<Record> {
        self.0.lock().entry(rollout.clone()).or_default().clone()
    }

    pub fn get(&self, rollout: &ObjectRef) -> Option<Arc<Record>> {
        self.0.lock().get(rollout).cloned()
    }

    pub fn forget(&self, rollout: &ObjectRef) {
        self.0.lock().remove(rollout);
    }

    /// Moves the time on for those whose conditions read it, and returns them and those with an outcome to retry.
    pub fn tick(&self) -> Vec<ObjectRef> {
        let moves_on = |record: &Record| {
            let State { judged, reads_the_clock, outcomes, .. } = &mut *record.state.lock();
            judged.take_if(|_| *reads_the_clock);
            let mut needs_review = *reads_the_clock;
            for progress in outcomes.values_mut() {
                needs_review |= progress.schedule_retry();
            }
            needs_review
        };
        self.0.lock().iter().filter(|(_, record)| moves_on(record)).map(|(key, _)| key.clone()).collect()
    }
}

/// The first few, for an Event or a cell of a table.
pub fn in_one_line(complaints: &[String]) -> String {
    const MOST_SHOWN: usize = 3;
    let (shown, others) = complaints.split_at(complaints.len().min(MOST_SHOWN));
    let others = Some(others.len()).filter(|count| *count > 0).map(|count| format!(" | and {count} more"));
    (shown.join(" | ") + &others.unwrap_or_default()).replace(char::is_control, " ")
}
