//! Delivers the notifications of the entries in a Rollout's [`Outbox`], and removes each entry afterwards.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::inbox::{Cause, Item};
use super::ledger::{self, read_annotation};
use super::outbox::{Outbox, Outcome};
use super::plan::{Draft, Receipt};
use super::record::Record;
use super::subject::Rollout;
use super::{FAILED, Notifier};
use crate::index::Meta;
use crate::metrics::notifications::Loss;
use crate::runtime::events::Event;

/// The state of one outcome's notifications, each identified by its digest.
pub struct Progress {
    outcome: Outcome,
    /// Neither delivered nor permanently rejected.
    unfinished: BTreeSet<u32>,
    /// The subset of `unfinished` that is in a lane.
    queued: BTreeSet<u32>,
    needs_retry: bool,
}

impl Progress {
    /// Returns whether a retry is needed: for a notification that left its lane unfinished, or to remove the entry.
    pub fn schedule_retry(&mut self) -> bool {
        self.needs_retry = self.queued.is_empty() || self.queued != self.unfinished;
        self.needs_retry
    }
}

impl Notifier {
    /// The outbox in the cache. It is empty if the Rollout was deleted.
    pub(super) fn read_outbox(&self, rollout: &Meta) -> Outbox {
        read_annotation(&self.executor, rollout).map(|(outbox, _)| outbox).unwrap_or_default()
    }

    /// One item for each due entry of `rollout` that this process is not delivering.
    pub(super) fn list_redeliveries(&self, rollout: &Rollout) -> Vec<Item> {
        let due =
            Outbox::parse(rollout.annotations.get(crate::annotations::PENDING_NOTIFICATIONS)).list_due(&rollout.status);
        let record = self.records.get(&rollout.meta.key);
        if due.is_empty() && record.as_ref().is_none_or(|record| record.state.lock().outcomes.is_empty()) {
            return Vec::new();
        }
        // Progress is removed only after its entry has left the cache, so it has to be read first.
        let record = record.unwrap_or_default();
        let is_idle = |outcome: &Outcome| {
            record.state.lock().outcomes.get(&outcome.id()).is_none_or(|progress| progress.needs_retry)
        };
        let idle: Vec<_> = due.into_iter().filter(is_idle).collect();
        let outbox = self.read_outbox(&rollout.meta);
        record.state.lock().outcomes.retain(|id, progress| !progress.queued.is_empty() || outbox.get(id).is_some());
        let build_item = |outcome: &Outcome| {
            let (event, amendment) = (outcome.build_event(), outcome.build_amendment());
            let cause =
                Cause::Event { event, amendment, stored_status: None, outcome: Some(Box::new(outcome.clone())) };
            Item { rollout: rollout.clone(), cause }
        };
        idle.iter().filter_map(|outcome| outbox.get(&outcome.id())).map(build_item).collect()
    }

    /// Queues those `drafts` of `outcome` that are neither finished nor queued.
    pub(super) async fn dispatch_outcome(
        self: &Arc<Self>,
        rollout: &Meta,
        record: &Arc<Record>,
        mut outcome: Outcome,
        mut drafts: Vec<Draft>,
    ) {
        let id = outcome.id();
        outcome.confirmed = true;
        if outcome.is_expired(self.executor.clock.now()) {
            drafts.clear();
            self.executor.metrics.notifications.count_loss(Loss::Expired);
            let message =
                format!("The notification of {} was not delivered within 24h, and is dropped", outcome.reason);
            self.executor.publish(rollout, Event::warning(FAILED, message));
        } else if drafts.is_empty() && !self.settings.troubles().is_empty() {
            // An unreadable ConfigMap or Secret looks like having no subscriber, so the entry stays.
            return;
        }
        {
            let outcomes = &mut record.state.lock().outcomes;
            let progress = outcomes.entry(id.clone()).or_insert_with(|| Progress {
                outcome,
                unfinished: BTreeSet::new(),
                queued: BTreeSet::new(),
                needs_retry: false,
            });
            drafts.retain(|draft| match draft.receipt {
                Receipt::Outcome { digest, .. } => {
                    !progress.outcome.finished.contains(&digest) && progress.queued.insert(digest)
                }
                _ => true,
            });
            progress.unfinished = progress.queued.clone();
            progress.needs_retry = false;
        }
        for draft in drafts {
            self.dispatch(rollout, record, draft);
        }
        // Also adds the entry, if the write before the status failed.
        self.store_progress(rollout, record, &id).await;
    }

    /// Writes the progress of the outcome `id` to the outbox. After a failure, the periodic review tries again.
    pub(super) async fn store_progress(&self, rollout: &Meta, record: &Record, id: &str) {
        let update = |outbox: &mut Outbox| match record.state.lock().outcomes.get(id) {
            Some(progress) if progress.unfinished.is_empty() => outbox.remove(id),
            Some(progress) => outbox.insert(&progress.outcome),
            None => {}
        };
        self.with_retries(|| ledger::edit(self, rollout, record, update)).await;
        if self.read_outbox(rollout).get(id).is_none() {
            record.state.lock().outcomes.retain(|other, progress| other != id || !progress.unfinished.is_empty());
        }
    }
}

impl Record {
    /// Notes that the notification `digest` of the outcome `id` has left its lane.
    pub fn dequeue_outcome(&self, id: &str, digest: u32, is_finished: bool) {
        if let Some(progress) = self.state.lock().outcomes.get_mut(id) {
            progress.queued.remove(&digest);
            if is_finished {
                progress.unfinished.remove(&digest);
                progress.outcome.finished.insert(digest);
            }
        }
    }
}
