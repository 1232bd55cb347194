//! Works through a lane: attempts, waits, and reports.

use std::sync::Arc;
use std::time::Duration;

use serin_notifications::{Failure, RetryPolicy, Sent};

use super::lanes::{About, Lane, Parcel};
use super::ledger::read_annotation;
use super::plan::{Draft, Receipt};
use super::record::Record;
use super::settings::Source;
use super::worker::{catch_panic, drain_queue};
use super::{FAILED, Notifier, ledger};
use crate::index::Meta;
use crate::metrics::notifications::Loss;
use crate::runtime::backoff::doubling_delay;
use crate::runtime::events::Event;

/// No attempt begins later than this after a notification was queued.
const PATIENCE: Duration = Duration::from_mins(10);

/// How a notification left its lane.
#[derive(Clone, Copy, PartialEq)]
enum Disposition {
    Delivered,
    /// It was delivered before, or is another replica's to send.
    Skipped,
    Lost(Loss),
}

enum Attempt {
    Ended(Disposition),
    /// Nothing was sent, for a reason that is not the receiver's.
    Postponed,
    Failed(Failure),
}

impl Notifier {
    pub(super) fn dispatch(self: &Arc<Self>, rollout: &Meta, record: &Arc<Record>, draft: Draft) {
        let Draft { origin, to, trigger, occasion, receipt, notification } = draft;
        let lane = Lane { namespace: rollout.key.namespace().into(), origin, to };
        if let Receipt::State(key) = &receipt {
            record.state.lock().queued.insert(key.clone());
        }
        let about = About { rollout: rollout.clone(), record: record.clone(), trigger, occasion, receipt };
        let notification = match notification {
            Ok(notification) => notification,
            Err(reason) => return self.give_up(&lane, &about, Loss::Failed, &reason),
        };
        match self.lanes.push(&lane, Parcel { about, notification, since: self.executor.clock.uptime() }) {
            Ok(true) => drop(self.tasks.spawn(self.clone().work_through_lane(lane))),
            Ok(false) => {}
            Err(parcel) => self.give_up(&lane, &parcel.about, Loss::QueueFull, "too many are waiting for receivers"),
        }
    }

    async fn work_through_lane(self: Arc<Self>, lane: Lane) {
        drain_queue(|| self.lanes.pop(&lane), |parcel| self.process_parcel(&lane, parcel)).await;
    }

    async fn process_parcel(self: &Arc<Self>, lane: &Lane, parcel: Parcel) {
        let delivery = catch_panic(self.deliver(lane, &parcel)).await.unwrap_or(Err(Loss::Failed));
        let disposition = delivery.unwrap_or_else(Disposition::Lost);
        let About { rollout, record, receipt, .. } = &parcel.about;
        if let (Receipt::State(key), Disposition::Delivered) = (receipt, disposition)
            && self.with_retries(|| ledger::record_sent(self, rollout, record, key)).await.is_none()
        {
            // Otherwise each review would send it again.
            record.state.lock().given_up.insert(key.clone());
        }
        self.dequeue(&parcel.about, disposition);
        match receipt {
            // Its condition may have ended while it was queued. Sent or given up, it must then be able to fire again.
            Receipt::State(_) => self.look_again(&rollout.key),
            Receipt::Outcome { id, .. } => self.store_progress(rollout, record, id).await,
            Receipt::None => {}
        }
    }

    async fn deliver(&self, lane: &Lane, parcel: &Parcel) -> Result<Disposition, Loss> {
        let (clock, about) = (&self.executor.clock, &parcel.about);
        let mut failures = 0_u32;
        loop {
            if clock.uptime().saturating_sub(parcel.since) > PATIENCE {
                if !self.is_in_outbox(about) {
                    self.warn(lane, about, "it was given up after ten minutes", false);
                }
                return Err(Loss::Expired);
            }
            let source = self.parsed(&lane.origin).await.ok_or(Loss::Failed)?;
            let RetryPolicy { first_wait, longest_wait, most_retries } = source.config().retry_policy(&lane.to);
            failures = failures.saturating_add(1);
            let mut wait = doubling_delay(first_wait, longest_wait, failures);
            match self.attempt(lane, parcel, &source).await {
                Attempt::Ended(disposition) => return Ok(disposition),
                Attempt::Postponed => {}
                Attempt::Failed(failure) => {
                    let tries_again = failure.is_transient() && failures <= most_retries;
                    wait = wait.max(failure.retry_after().unwrap_or_default());
                    let reason = self.compute(&lane.namespace, move || source.config().explain(&failure)).await;
                    self.warn(lane, about, &reason.unwrap_or_default(), tries_again);
                    if !tries_again {
                        return Err(Loss::Failed);
                    }
                }
            }
            self.stopping.run_until_cancelled(clock.sleep(wait.min(PATIENCE))).await.ok_or(Loss::Stopped)?;
        }
    }

    /// The settings as they are now, so that a retry has a mended address or a new token.
    async fn parsed(&self, origin: &str) -> Option<Arc<Source>> {
        let source = self.settings.source(origin)?;
        if source.is_parsed() {
            return Some(source);
        }
        self.compute(origin, move || {
            source.config();
            source
        })
        .await
    }

    /// Whether a later review, or another replica, will queue it again if it is not delivered now.
    fn is_in_outbox(&self, about: &About) -> bool {
        matches!(&about.receipt, Receipt::Outcome { id, .. } if self.read_outbox(&about.rollout).get(id).is_some())
    }

    async fn attempt(&self, lane: &Lane, parcel: &Parcel, source: &Source) -> Attempt {
        let (executor, config, About { rollout, record, receipt, .. }) =
            (&*self.executor, source.config(), &parcel.about);
        let _turn = self.lanes.server(lane, config.has_address_for_each(&lane.to)).acquire(&lane.namespace).await;
        let is_owner = executor.held_since(&lane.namespace).is_some();
        let is_skipped = match receipt {
            Receipt::State(key) => {
                !is_owner || read_annotation::<Sent>(executor, rollout).is_none_or(|(sent, _)| sent.has(key))
            }
            // Like the Event itself, one that is only in memory may follow a namespace that was handed over.
            _ => !is_owner && self.is_in_outbox(&parcel.about),
        };
        if is_skipped {
            return Attempt::Ended(Disposition::Skipped);
        }
        if !is_owner && !executor.ownership.is_in_good_standing() {
            return Attempt::Postponed;
        }

        let started = executor.clock.uptime();
        let outcome = self.courier.deliver(config, &lane.to, &parcel.notification).await;
        self.count(&parcel.about, outcome.is_ok(), Some(executor.clock.uptime().saturating_sub(started)));
        let Err(failure) = outcome else {
            let (namespace, name) = (rollout.key.namespace(), rollout.key.name());
            tracing::info!(namespace, name, trigger = parcel.about.trigger, "Notified {}", lane.to);
            [true, false].into_iter().for_each(|it| record.end_warning(&topic(lane, &parcel.about, it)));
            return Attempt::Ended(Disposition::Delivered);
        };
        Attempt::Failed(failure)
    }

    /// Without an attempt.
    fn give_up(&self, lane: &Lane, about: &About, loss: Loss, reason: &str) {
        self.count(about, false, None);
        self.warn(lane, about, reason, loss != Loss::Failed && self.is_in_outbox(about));
        self.dequeue(about, Disposition::Lost(loss));
    }

    fn dequeue(&self, about: &About, disposition: Disposition) {
        let is_finished = matches!(disposition, Disposition::Delivered | Disposition::Lost(Loss::Failed));
        if let Disposition::Lost(loss) = disposition
            && (is_finished || !self.is_in_outbox(about))
        {
            self.executor.metrics.notifications.count_loss(loss);
        }
        match &about.receipt {
            Receipt::State(key) => {
                let state = &mut *about.record.state.lock();
                if state.queued.remove(key) && matches!(disposition, Disposition::Lost(_)) {
                    state.given_up.insert(key.clone());
                }
            }
            Receipt::Outcome { id, digest } => about.record.dequeue_outcome(id, *digest, is_finished),
            Receipt::None => {}
        }
    }

    fn count(&self, About { rollout, occasion, .. }: &About, has_succeeded: bool, took: Option<Duration>) {
        let executor = &self.executor;
        // Under the index's lock, or a series could outlive its Rollout.
        if executor.counts_per_object && executor.held_since(rollout.key.namespace()).is_some() {
            let count =
                |_: &_| executor.metrics.notifications.count_attempt(&rollout.key, occasion, has_succeeded, took);
            executor.index.with_rollout(&rollout.key, count);
        }
    }

    /// Once that it is failing and once that it has failed, until a notification of that trigger has reached that receiver.
    fn warn(&self, lane: &Lane, about: &About, reason: &str, tries_again: bool) {
        if about.record.is_news(&topic(lane, about, tries_again)) {
            let outlook = if tries_again { "; Serin keeps trying" } else { "" };
            let message = format!("Cannot send {} to {}: {reason}{outlook}", about.trigger, lane.to);
            self.executor.publish(&about.rollout, Event::warning(FAILED, message));
        }
    }
}

fn topic(lane: &Lane, about: &About, tries_again: bool) -> String {
    format!("{} {} {} {tries_again}", lane.origin, about.trigger, lane.to)
}
