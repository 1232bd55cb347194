//! Writes the annotations that record what has been sent, and what is still to be sent.
//!
//! A notification is recorded only after its receiver has accepted it. So a successor sends whatever may not have
//! arrived, and a crash between the two causes a duplicate instead of a loss.

use serde_json::json;
use serin_crds::names::ANNOTATION_NOTIFIED;
use serin_notifications::Sent;

use super::Notifier;
use super::outbox::Outbox;
use super::record::Record;
use super::subject::Rollout;
use crate::annotations::PENDING_NOTIFICATIONS;
use crate::index::Meta;
use crate::runtime::budget::Priority;
use crate::runtime::executor::{Executor, Failure};
use crate::runtime::pass::MOST_ROUNDS;
use crate::runtime::write::{Cause, Purpose, Refusal, Write};

/// The decoded value of one annotation.
pub trait Annotation: Clone + PartialEq {
    const KEY: &str;

    fn decode(text: Option<&str>) -> Self;

    /// `None` removes the annotation.
    fn encode(&self) -> Option<String>;
}

impl Annotation for Sent {
    const KEY: &str = ANNOTATION_NOTIFIED;

    fn decode(text: Option<&str>) -> Self {
        Self::read(text)
    }

    fn encode(&self) -> Option<String> {
        self.annotation()
    }
}

impl Annotation for Outbox {
    const KEY: &str = PENDING_NOTIFICATIONS;

    fn decode(text: Option<&str>) -> Self {
        Self::parse(text)
    }

    fn encode(&self) -> Option<String> {
        self.to_annotation()
    }
}

/// The cached Rollout and its annotation. `None` if `rollout` was deleted.
pub fn read_annotation<A: Annotation>(executor: &Executor, rollout: &Meta) -> Option<(A, Rollout)> {
    let latest = executor.index.rollout(&rollout.key).filter(|latest| latest.meta.uid == rollout.uid)?;
    Some((A::decode(latest.annotations.get(A::KEY)), latest))
}

/// A write of `value` whose precondition is the resourceVersion of `rollout`.
pub fn build_write<A: Annotation>(rollout: &Meta, value: &A) -> Write {
    Write::merge(rollout, Purpose::Annotate, json!({"metadata": {"annotations": {A::KEY: value.encode()}}}))
}

pub async fn record_sent(notifier: &Notifier, rollout: &Meta, record: &Record, key: &str) -> Result<bool, Failure> {
    let add = |sent: &mut Sent| {
        if !sent.has(key) {
            sent.add(key, notifier.executor.clock.now());
        }
    };
    edit(notifier, rollout, record, add).await
}

/// A key that has another time by now was written for a later state than the one that was judged.
pub async fn erase(
    notifier: &Notifier,
    rollout: &Meta,
    record: &Record,
    keys: &[(String, i64)],
) -> Result<bool, Failure> {
    let remove = |sent: &mut Sent| {
        for (key, time) in keys {
            if sent.time(key) == Some(*time) {
                sent.remove(key);
            }
        }
    };
    edit(notifier, rollout, record, remove).await
}

/// Returns whether there was something to write.
pub async fn edit<A: Annotation>(
    notifier: &Notifier,
    rollout: &Meta,
    record: &Record,
    change: impl Fn(&mut A),
) -> Result<bool, Failure> {
    let _alone = record.writing.lock().await;
    let (executor, _turn) = (&notifier.executor, notifier.writers.acquire(rollout.key.namespace()).await);
    let latest = || read_annotation::<A>(executor, rollout);
    for _ in 0..MOST_ROUNDS {
        executor.held_since(rollout.key.namespace()).ok_or(Failure::NotOwner)?;
        let Some((before, observed)) = latest() else { return Ok(false) };
        let mut after = before.clone();
        change(&mut after);
        if after == before {
            return Ok(false);
        }
        match executor.apply(&observed.meta, vec![build_write(&observed.meta, &after)], Priority::Normal).await {
            Err(Failure::Outdated) => {}
            // A mutating webhook that drops it would have us send for ever.
            Ok(()) if latest().is_some_and(|(stored, _)| stored == before) => {
                let cause = Cause::Denied(format!("something undoes changes to the annotation {}", A::KEY));
                return Err(Failure::Refused(Refusal {
                    target: rollout.key.clone(),
                    purpose: Purpose::Annotate,
                    cause,
                }));
            }
            outcome => return outcome.map(|()| true),
        }
    }
    Err(Failure::Outdated)
}
