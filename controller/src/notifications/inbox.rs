//! What has happened to each Rollout, in order. One task at a time works through a Rollout's inbox.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use serin_crds::RolloutStatus;
use serin_notifications::ANNOTATION_PREFIX;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Notifier;
use super::outbox::Outcome;
use super::subject::Rollout;
use super::worker::{catch_panic, drain_queue};
use crate::annotations::PENDING_NOTIFICATIONS;
use crate::index::{Object, RolloutModel};
use crate::metrics::notifications::Loss;
use crate::runtime::events::Event;
use crate::runtime::object::ObjectRef;
use crate::runtime::ownership::ShardSet;

/// Beyond this much mail, a new state replaces the last one, and Events are dropped.
const CAPACITY: usize = 256;
pub const DELETED: &str = "RolloutDeleted";

pub struct Item {
    pub rollout: Rollout,
    pub cause: Cause,
}

pub enum Cause {
    /// The Rollout is as it was, but this replica, the settings or the time is new.
    Review,
    Change,
    /// With a merge patch for what triggers and templates see of the Rollout.
    Event {
        event: Event,
        amendment: Value,
        /// The status that was stored with the Event, which templates see. `None` if the Rollout was not written.
        stored_status: Option<Box<RolloutStatus>>,
        /// For an abort or a completion.
        outcome: Option<Box<Outcome>>,
    },
}

impl Cause {
    pub fn event(&self) -> Option<&Event> {
        if let Self::Event { event, .. } = self { Some(event) } else { None }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        if let Self::Event { outcome, .. } = self { outcome.as_deref() } else { None }
    }
}

enum Mail {
    State(Item),
    /// Those of one plan, as it is carried out.
    Events(UnboundedReceiver<Item>),
}

/// A Rollout has an entry for as long as a task works for it.
#[derive(Default)]
pub struct Inboxes(Mutex<HashMap<ObjectRef, VecDeque<Mail>>>);

pub fn has_outbox(rollout: &RolloutModel) -> bool {
    rollout.annotations.get(PENDING_NOTIFICATIONS).is_some()
}

pub fn subscriptions(rollout: &RolloutModel) -> impl Iterator<Item = (&str, &str)> {
    rollout.annotations.iter().filter(|(key, _)| key.starts_with(ANNOTATION_PREFIX))
}

impl Notifier {
    pub(super) fn may_subscribe(&self, rollout: &Object<RolloutModel>) -> bool {
        subscriptions(rollout).next().is_some()
            || self.settings.uses(rollout.meta.key.namespace()).standing_subscriptions
    }

    /// The index calls this under its lock, so it must be quick and must not call the index.
    pub fn rollout_changed(self: &Arc<Self>, old: Option<&Object<RolloutModel>>, new: Option<&Rollout>) {
        let successor = new.filter(|new| old.is_some_and(|old| old.meta.uid == new.meta.uid));
        match (old, successor) {
            (Some(old), Some(new)) => {
                let has_resubscribed = !subscriptions(old).eq(subscriptions(new));
                if has_resubscribed {
                    self.records.get(&new.meta.key).inspect(|record| record.start_afresh());
                }
                return self.offer(new, Cause::Change, has_resubscribed);
            }
            (Some(old), None) => self.rollout_left(old),
            _ => {}
        }
        // What comes before the settings is looked at when they do.
        new.filter(|_| self.settings.is_read()).into_iter().for_each(|new| self.offer(new, Cause::Review, false));
    }

    fn rollout_left(self: &Arc<Self>, old: &Object<RolloutModel>) {
        let namespace = old.meta.key.namespace();
        self.forget(&old.meta.key);
        if self.may_subscribe(old) && self.settings.uses(namespace).deletions && self.owns(namespace) {
            let cause = Cause::Event {
                event: Event::normal(DELETED, ""),
                amendment: json!({}),
                stored_status: None,
                outcome: None,
            };
            self.tell(&self.expect_events(&old.meta.key), Item { rollout: Arc::new(old.clone()), cause });
        }
    }

    fn owns(&self, namespace: &str) -> bool {
        self.executor.ownership.held_since(namespace).is_some()
    }

    fn forget(&self, rollout: &ObjectRef) {
        self.records.forget(rollout);
        self.executor.metrics.notifications.forget(rollout);
    }

    /// Posts a state, unless nothing could come of it.
    fn offer(self: &Arc<Self>, rollout: &Rollout, cause: Cause, has_resubscribed: bool) {
        let namespace = rollout.meta.key.namespace();
        let matters = self.may_subscribe(rollout) && (has_resubscribed || self.settings.uses(namespace).conditions);
        if (matters || has_outbox(rollout)) && self.owns(namespace) {
            self.post(&rollout.meta.key, Mail::State(Item { rollout: rollout.clone(), cause }));
        }
    }

    pub(super) fn look_again(self: &Arc<Self>, key: &ObjectRef) {
        self.executor.index.with_rollout(key, |rollout| self.offer(rollout, Cause::Review, false));
    }

    pub fn ownership_changed(self: &Arc<Self>) {
        for key in &self.rollouts() {
            if self.owns(key.namespace()) { self.look_again(key) } else { self.forget(key) }
        }
    }

    pub(super) fn settings_changed(self: &Arc<Self>, concerns: impl Fn(&str) -> bool) {
        for key in self.rollouts().iter().filter(|key| concerns(key.namespace())) {
            self.records.get(key).inspect(|record| record.start_afresh());
            self.look_again(key);
        }
    }

    /// None until the settings have been read, which is itself a change.
    fn rollouts(&self) -> Vec<ObjectRef> {
        if !self.settings.is_read() {
            return Vec::new();
        }
        self.executor.index.census(ShardSet::WHOLE).rollouts.iter().map(|(it, _)| it.meta.key.clone()).collect()
    }

    /// Keeps a place for Events, so that they come before the states that their own writes bring about.
    pub(super) fn expect_events(self: &Arc<Self>, rollout: &ObjectRef) -> UnboundedSender<Item> {
        let (sender, events) = unbounded_channel();
        self.post(rollout, Mail::Events(events));
        sender
    }

    fn post(self: &Arc<Self>, rollout: &ObjectRef, mail: Mail) {
        match (self.inboxes.0.lock().entry(rollout.clone()), mail) {
            (Entry::Vacant(inbox), mail) => {
                inbox.insert([mail].into());
                self.tasks.spawn(self.clone().work_through(rollout.clone()));
            }
            (Entry::Occupied(mut inbox), mail) if inbox.get().len() < CAPACITY => inbox.get_mut().push_back(mail),
            (Entry::Occupied(mut inbox), state @ Mail::State(_)) => {
                inbox.get_mut().pop_back_if(|last| matches!(last, Mail::State(_)));
                inbox.get_mut().push_back(state);
            }
            // Their sender will find the channel closed.
            (Entry::Occupied(_), Mail::Events(_)) => {}
        }
    }

    pub(super) fn tell(&self, events: &UnboundedSender<Item>, item: Item) {
        if events.send(item).is_err() {
            self.executor.metrics.notifications.count_loss(Loss::QueueFull);
        }
    }

    async fn process_mail(self: &Arc<Self>, mail: Mail) {
        match mail {
            Mail::State(item) => {
                if self.owns(item.rollout.meta.key.namespace()) {
                    for redelivery in self.list_redeliveries(&item.rollout) {
                        catch_panic(self.handle(redelivery)).await;
                    }
                }
                self.handle(item).await;
            }
            Mail::Events(mut events) => {
                while let Some(item) = events.recv().await {
                    catch_panic(self.handle(item)).await;
                }
            }
        }
    }

    async fn work_through(self: Arc<Self>, key: ObjectRef) {
        self.settings.until_read().await;
        let next = || {
            let mut inboxes = self.inboxes.0.lock();
            inboxes.get_mut(&key)?.pop_front().or_else(|| inboxes.remove(&key).and(None))
        };
        drain_queue(next, |mail| self.process_mail(mail)).await;
        if self.executor.index.uid_of(&key).is_none() {
            self.forget(&key);
        }
    }
}
