//! The annotation that lists the aborts and completions whose notifications have not all been delivered.
//!
//! An entry is written before the status that it describes, so no crash can store an outcome without its entry. It is
//! due once the status shows that outcome. A Rollout without the annotation has nothing due, so a takeover sends nothing.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serin_crds::names::{ANNOTATION_REVISION, REASON_ROLLOUT_ABORTED, REASON_ROLLOUT_COMPLETED};
use serin_crds::{RolloutStatus, Time};

use crate::runtime::events::Event;

/// Beyond this, the oldest entries are dropped.
const MAX_ENTRIES: usize = 8;
const MAX_MESSAGE_BYTES: usize = 1024;
/// After this, delivery is no longer attempted.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outbox(Vec<Outcome>);

/// One abort or completion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// Of its Event.
    pub reason: String,
    revision: String,
    time: Time,
    status: StatusSummary,
    /// Set when the status was stored and may no longer show the outcome.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirmed: bool,
    /// Digests of the notifications that were delivered or permanently rejected.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub finished: BTreeSet<u32>,
}

/// The fields of the status that templates still see after a later update has replaced them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StatusSummary {
    phase: String,
    message: String,
    abort: bool,
    aborted_at: Option<Time>,
    current_pod_hash: String,
    #[serde(rename = "stableRS")]
    stable_rs: String,
}

/// Whether an Event with this `reason` gets an entry.
pub fn is_outcome(reason: &str) -> bool {
    [REASON_ROLLOUT_ABORTED, REASON_ROLLOUT_COMPLETED].contains(&reason)
}

impl Outcome {
    /// `status_patch` is the merge patch that stores the outcome in `stored`.
    pub fn new(reason: &str, revision: &str, stored: &RolloutStatus, status_patch: &Value, now: Timestamp) -> Self {
        let mut status = json!(stored);
        json_patch::merge(&mut status, status_patch);
        let mut status: StatusSummary = serde_json::from_value(status).unwrap_or_default();
        status.message.truncate(status.message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let (reason, revision) = (reason.to_owned(), revision.to_owned());
        Self { reason, revision, time: Time::new(now), status, confirmed: false, finished: BTreeSet::new() }
    }

    /// Unique within one Rollout.
    pub fn id(&self) -> String {
        let aborted_at = self.status.aborted_at.map_or(0, |time| time.0.as_second());
        format!("{}/{}/{}/{aborted_at}", self.reason, self.revision, self.status.current_pod_hash)
    }

    pub fn is_expired(&self, now: Timestamp) -> bool {
        now.duration_since(self.time.0) > MAX_AGE
    }

    fn is_shown_by(&self, status: &RolloutStatus) -> bool {
        if self.reason == REASON_ROLLOUT_ABORTED {
            status.aborted_at.is_some() && status.aborted_at == self.status.aborted_at
        } else {
            status.stable_rs == self.status.stable_rs
        }
    }

    pub fn build_event(&self) -> Event {
        Event { warning: self.reason == REASON_ROLLOUT_ABORTED, ..Event::normal(&self.reason, &self.status.message) }
    }

    /// A merge patch that restores the outcome in a later state of the Rollout.
    pub fn build_amendment(&self) -> Value {
        json!({"metadata": {"annotations": {ANNOTATION_REVISION: self.revision}}, "status": self.status})
    }
}

impl Outbox {
    /// A malformed annotation counts as empty.
    pub fn parse(annotation: Option<&str>) -> Self {
        let mut outcomes: Vec<Outcome> =
            annotation.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        outcomes.retain(|outcome| is_outcome(&outcome.reason));
        outcomes.truncate(MAX_ENTRIES);
        Self(outcomes)
    }

    /// `None` removes the annotation.
    pub fn to_annotation(&self) -> Option<String> {
        serde_json::to_string(&self.0).ok().filter(|_| !self.0.is_empty())
    }

    pub fn get(&self, id: &str) -> Option<&Outcome> {
        self.0.iter().find(|outcome| outcome.id() == id)
    }

    /// The entries whose outcome was stored, oldest first. `status` is from the same version of the Rollout.
    pub fn list_due(&self, status: &RolloutStatus) -> Vec<Outcome> {
        self.0.iter().filter(|outcome| outcome.confirmed || outcome.is_shown_by(status)).cloned().collect()
    }

    /// If the entry exists, only `finished` is added to it.
    pub fn insert(&mut self, outcome: &Outcome) {
        let id = outcome.id();
        if let Some(existing) = self.0.iter_mut().find(|existing| existing.id() == id) {
            existing.finished.extend(&outcome.finished);
            return;
        }
        if self.0.len() == MAX_ENTRIES {
            self.0.remove(0);
        }
        self.0.push(outcome.clone());
    }

    pub fn remove(&mut self, id: &str) {
        self.0.retain(|outcome| outcome.id() != id);
    }

    /// Updates the entries before `status_patch` is applied to `stored`: drops those whose status write never
    /// succeeded, and confirms those that the patch may erase from the status.
    pub fn prepare_for_patch(&mut self, stored: &RolloutStatus, status_patch: &Value) {
        self.0 = self.list_due(stored);
        if ["abortedAt", "stableRS"].iter().any(|field| status_patch.get(field).is_some()) {
            for outcome in &mut self.0 {
                outcome.confirmed = true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn apply_patch(status: &RolloutStatus, patch: &Value) -> RolloutStatus {
        let mut status = json!(status);
        json_patch::merge(&mut status, patch);
        serde_json::from_value(status).unwrap()
    }

    /// The status in mid-update, and for each kind of outcome: its reason, its patch, and a patch that erases it.
    fn build_cases() -> (RolloutStatus, [(&'static str, Value, Value); 2]) {
        let updating = json!({"phase": "Paused", "currentPodHash": "new", "stableRS": "old"});
        let abort = json!({"abort": true, "abortedAt": Time::new(NOW), "phase": "Degraded", "message": "errors"});
        let cases = [
            (REASON_ROLLOUT_ABORTED, abort, json!({"abort": null, "abortedAt": null, "phase": "Progressing"})),
            (REASON_ROLLOUT_COMPLETED, json!({"stableRS": "new"}), json!({"stableRS": "newer"})),
        ];
        (serde_json::from_value(updating).unwrap(), cases)
    }

    #[test]
    fn an_entry_is_due_from_its_status_write_until_it_is_removed() {
        let (updating, cases) = build_cases();
        for (reason, patch, later_patch) in cases {
            let (outcome, mut outbox) = (Outcome::new(reason, "2", &updating, &patch, NOW), Outbox::default());
            outbox.insert(&outcome);
            let mut outbox = Outbox::parse(outbox.to_annotation().as_deref());
            assert_eq!(outbox.list_due(&updating), []);

            let stored = apply_patch(&updating, &patch);
            outbox.prepare_for_patch(&stored, &json!({"readyReplicas": 1}));
            assert_eq!(outbox.list_due(&stored), std::slice::from_ref(&outcome), "a patch of counts changes nothing");

            outbox.prepare_for_patch(&stored, &later_patch);
            let [due] = &outbox.list_due(&apply_patch(&stored, &later_patch))[..] else { panic!("{reason}") };
            assert_eq!((due.id(), &due.build_amendment()["status"]["phase"]), (outcome.id(), &json!(stored.phase)));
            outbox.remove(&outcome.id());
            assert_eq!(outbox.to_annotation(), None);
        }
    }

    #[test]
    fn an_entry_whose_status_write_failed_is_dropped() {
        let (updating, cases) = build_cases();
        for (reason, patch, later_patch) in cases {
            let mut outbox = Outbox::default();
            outbox.insert(&Outcome::new(reason, "2", &updating, &patch, NOW));
            outbox.prepare_for_patch(&updating, &later_patch);
            assert_eq!(outbox, Outbox::default(), "{reason}");
        }
    }

    #[test]
    fn nothing_is_due_without_a_valid_annotation() {
        let (updating, cases) = build_cases();
        for (_, patch, _) in cases {
            for annotation in [None, Some("not JSON"), Some("[{}]")] {
                assert_eq!(Outbox::parse(annotation).list_due(&apply_patch(&updating, &patch)), []);
            }
        }
    }

    #[test]
    fn entries_are_bounded_in_count_size_and_age() {
        let (patch, mut outbox) = (json!({"message": "é".repeat(100_000)}), Outbox::default());
        for revision in 0..100 {
            let revision = revision.to_string();
            outbox.insert(&Outcome::new(REASON_ROLLOUT_COMPLETED, &revision, &RolloutStatus::default(), &patch, NOW));
        }
        assert!(outbox.to_annotation().unwrap().len() < 12 << 10);
        assert_eq!((outbox.0.len(), outbox.0[MAX_ENTRIES - 1].revision.as_str()), (MAX_ENTRIES, "99"));
        let ages = [MAX_AGE, MAX_AGE + SignedDuration::from_secs(1)];
        assert_eq!(ages.map(|age| outbox.0[0].is_expired(NOW + age)), [false, true]);
    }
}
