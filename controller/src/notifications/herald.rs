//! Passes a plan's Events to the notifier, with the status that the plan stored, and keeps the outbox ahead of that status.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use serin_crds::RolloutStatus;
use serin_crds::names::ANNOTATION_REVISION;
use serin_notifications::{Routing, trigger_of_event};
use tokio::sync::mpsc::UnboundedSender;

use super::inbox::{Cause, Item, has_outbox, subscriptions};
use super::outbox::{Outbox, Outcome, is_outcome};
use super::subject::{self, Rollout};
use super::{Notifier, ledger};
use crate::annotations::PENDING_NOTIFICATIONS;
use crate::index::{Index, Meta};
use crate::runtime::events::Event;
use crate::runtime::object::{Kind, RawObject};
use crate::runtime::write::{Change, Write};

/// The longest that matching subscriptions may delay the status write of an abort.
const ROUTING_TIMEOUT: Duration = Duration::from_millis(250);

/// Sends the recorded Events when dropped: the status is a plan's last write, and any write may fail.
pub struct Herald {
    notifier: Arc<Notifier>,
    events: UnboundedSender<Item>,
    rollout: Rollout,
    amendment: Value,
    /// Argo takes another pass for what follows a step.
    next_step: Value,
    recorded_events: Vec<Event>,
    outcome: Option<Outcome>,
    /// From the reply to the latest write of the Rollout.
    stored_status: Option<RolloutStatus>,
}

impl Herald {
    /// Absent if nobody could want to hear.
    pub fn before(index: &Index, subject: &Meta, writes: &[Write]) -> Option<Self> {
        if subject.key.kind != Kind::Rollout {
            return None;
        }
        let (notifier, rollout) = (index.notifier()?, index.rollout(&subject.key)?);
        let has_events = writes.iter().any(|write| !write.events.is_empty());
        let needs_outbox =
            has_outbox(&rollout) && writes.iter().any(|write| matches!(write.change, Change::MergeStatus { .. }));
        let is_needed = needs_outbox || (has_events && notifier.may_subscribe(&rollout));
        if !is_needed {
            return None;
        }
        let (mut amendment, mut next_step) = (json!({}), Value::Null);
        for write in writes.iter().filter(|write| write.target == subject.key) {
            match &write.change {
                Change::Merge { patch, .. } => json_patch::merge(&mut amendment, patch),
                Change::MergeStatus { status, .. } => next_step = status["currentStepIndex"].clone(),
                _ => {}
            }
        }
        let events = notifier.expect_events(&subject.key);
        Some(Self {
            events,
            notifier,
            rollout,
            amendment,
            next_step,
            recorded_events: Vec::new(),
            outcome: None,
            stored_status: None,
        })
    }

    /// The update of the outbox that has to precede `write`, if that is the Rollout's status write. It has the same
    /// precondition. Its failure must not stop `write`.
    pub async fn build_outbox_write(&mut self, write: &Write) -> Option<Write> {
        let Change::MergeStatus { version, status: patch } = &write.change else { return None };
        if write.target != self.rollout.meta.key {
            return None;
        }
        let rollout = self.rollout.clone();
        let stored = Outbox::parse(rollout.annotations.get(PENDING_NOTIFICATIONS));
        let mut outbox = stored.clone();
        outbox.prepare_for_patch(&rollout.status, patch);
        if let Some(event) = write.events.iter().rfind(|event| is_outcome(&event.reason)) {
            let amended_revision = self.amendment["metadata"]["annotations"][ANNOTATION_REVISION].as_str();
            let revision = amended_revision.or(rollout.annotations.get(ANNOTATION_REVISION)).unwrap_or_default();
            let now = self.notifier.executor.clock.now();
            let outcome = Outcome::new(&event.reason, revision, &rollout.status, patch, now);
            if self.has_subscriber(&event.reason).await {
                outbox.insert(&outcome);
            }
            self.outcome = Some(outcome);
        }
        (outbox != stored).then(|| ledger::build_write(&Meta { version: *version, ..rollout.meta.clone() }, &outbox))
    }

    /// After [`ROUTING_TIMEOUT`], any subscription annotation counts.
    async fn has_subscriber(&self, reason: &str) -> bool {
        let (notifier, namespace) = (&self.notifier, self.rollout.meta.key.namespace());
        let (rollout, trigger) = (self.rollout.clone(), trigger_of_event(reason));
        let match_routes = async {
            notifier.settings.until_read().await;
            let sources = notifier.settings.serving(namespace);
            let has_route = move || {
                let configs: Vec<_> = sources.iter().map(|source| source.config()).collect();
                let (labels, annotations) = (subject::data(&rollout.labels), subject::data(&rollout.annotations));
                Routing::of(&configs, &labels, &annotations).routes.iter().any(|route| route.trigger == trigger)
            };
            notifier.compute(namespace, has_route).await
        };
        let has_route = tokio::time::timeout(ROUTING_TIMEOUT, match_routes).await.ok().flatten();
        has_route.unwrap_or_else(|| subscriptions(&self.rollout).next().is_some())
    }

    /// Records a write that succeeded, and the API server's `reply` to it.
    pub fn record_write(&mut self, write: &Write, reply: Option<&RawObject>) {
        self.recorded_events.extend_from_slice(&write.events);
        if let Some(reply) = reply.filter(|_| write.target == self.rollout.meta.key) {
            self.stored_status = reply.status().ok();
        }
    }
}

impl Drop for Herald {
    fn drop(&mut self) {
        for event in self.recorded_events.drain(..) {
            let (amendment, mut stored_status) = (self.amendment.clone(), self.stored_status.clone().map(Box::new));
            if event.reason == "RolloutStepCompleted" && !self.next_step.is_null() {
                // Argo's shipped template adds 1 to `currentStepIndex`, so it stays the index of the completed step.
                if let Some(status) = &mut stored_status {
                    status.current_step_index = self.rollout.status.current_step_index;
                }
                self.amendment["status"]["currentStepIndex"] = self.next_step.take();
            }
            let outcome = self.outcome.take_if(|outcome| outcome.reason == event.reason).map(Box::new);
            let cause = Cause::Event { event, amendment, stored_status, outcome };
            self.notifier.tell(&self.events, Item { rollout: self.rollout.clone(), cause });
        }
    }
}
