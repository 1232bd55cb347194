//! The series of notifications. Few Rollouts have any, so they are kept here and not in the index.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};
use strum::IntoEnumIterator;

use super::registered;
use super::tally::PASS_BUCKETS;
use crate::runtime::object::ObjectRef;

/// Why a notification was given up.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Loss {
    QueueFull,
    /// Its template failed, or its receiver said no.
    Failed,
    Expired,
    Stopped,
}

/// The `type` and `reason` of the Event behind a notification, or `Normal` and the name of its trigger.
pub(crate) type Occasion = (&'static str, String);

pub(crate) struct NotificationMetrics {
    durations: HistogramVec,
    successes: IntCounterVec,
    errors: IntCounterVec,
    losses: IntCounterVec,
    series: Mutex<HashMap<ObjectRef, BTreeSet<Occasion>>>,
}

impl NotificationMetrics {
    pub(super) fn new(registry: &Registry) -> prometheus::Result<Self> {
        let counter =
            |name: &str, help: &str, labels| registered(registry, IntCounterVec::new(Opts::new(name, help), labels));
        let labels = &["namespace", "name", "type", "reason"];
        let durations = HistogramOpts::new("notification_send", "Seconds for an attempt to deliver a notification.");
        let durations = HistogramVec::new(durations.buckets(PASS_BUCKETS.into()), &labels[..2]);
        let losses = counter("serin_notifications_dropped_total", "Notifications that were given up.", &["reason"])?;
        Loss::iter().for_each(|loss| drop(losses.with_label_values(&[<&str>::from(loss)])));
        Ok(Self {
            durations: registered(registry, durations)?,
            successes: counter("notification_send_success", "Notifications that were delivered.", labels)?,
            errors: counter("notification_send_error", "Attempts at a notification that failed.", labels)?,
            losses,
            series: Mutex::default(),
        })
    }

    /// It took no time if nothing could be sent.
    pub fn count_attempt(&self, rollout: &ObjectRef, occasion: &Occasion, has_succeeded: bool, took: Option<Duration>) {
        let mut series = self.series.lock();
        series.entry(rollout.clone()).or_default().insert(occasion.clone());
        let labels = [rollout.namespace(), rollout.name(), occasion.0, &occasion.1];
        if has_succeeded { &self.successes } else { &self.errors }.with_label_values(&labels).inc();
        took.inspect(|took| self.durations.with_label_values(&labels[..2]).observe(took.as_secs_f64()));
    }

    pub fn count_loss(&self, loss: Loss) {
        self.losses.with_label_values(&[<&str>::from(loss)]).inc();
    }

    pub fn forget(&self, rollout: &ObjectRef) {
        for (kind, reason) in self.series.lock().remove(rollout).into_iter().flatten() {
            let labels = [rollout.namespace(), rollout.name(), kind, &reason];
            // Each is absent unless it has been counted.
            let _ = self.successes.remove_label_values(&labels);
            let _ = self.errors.remove_label_values(&labels);
            let _ = self.durations.remove_label_values(&labels[..2]);
        }
    }
}
