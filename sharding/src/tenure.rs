//! What a replica may write and has to keep in memory, as the controller sees it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use crate::plan::{Deadlines, Stage};
use crate::shards::{ShardSet, shard_of};

/// A clock that never goes backwards.
pub type Uptime = Arc<dyn Fn() -> Duration + Send + Sync>;

/// With the controller's own 5 s, this fits in a pod's default grace period of 30 s.
const LONGEST_HAND_OVER: Duration = Duration::from_secs(20);
const LONGEST_RELEASE: Duration = Duration::from_secs(3);

pub struct Tenure {
    pub(crate) uptime: Uptime,
    state: Mutex<State>,
    pub(crate) stage: watch::Sender<Stage>,
    changed: Notify,
    /// Calls for a round of the election at once.
    pub(crate) news: Notify,
}

struct State {
    /// For each shard, since and until when it is ours.
    terms: Vec<Range<Duration>>,
    standing_until: Duration,
    wanted: ShardSet,
    listed: ShardSet,
}

impl Tenure {
    pub(crate) fn new(shards: u8, uptime: Uptime) -> Self {
        let (terms, none) = (vec![Range::default(); shards.into()], ShardSet::of(shards, |_| false));
        Self {
            uptime,
            state: Mutex::new(State { terms, standing_until: Duration::ZERO, wanted: none, listed: none }),
            stage: watch::Sender::new(Stage::Joining),
            changed: Notify::new(),
            news: Notify::new(),
        }
    }

    /// The uptime since which `namespace` has been ours without a break. It ends at the deadline even if the election
    /// has had no chance to run.
    pub fn held_since(&self, namespace: &str) -> Option<Duration> {
        let state = self.state.lock();
        let term = state.terms.get(usize::from(shard_of(namespace, state.wanted.out_of())))?;
        ((self.uptime)() < term.end).then_some(term.start)
    }

    /// Whether no rival of this replica or its siblings can have begun to lead, other than by our release.
    pub fn is_in_good_standing(&self) -> bool {
        (self.uptime)() < self.state.lock().standing_until
    }

    pub fn held(&self) -> ShardSet {
        let (state, now) = (self.state.lock(), (self.uptime)());
        ShardSet::of(state.wanted.out_of(), |shard| now < state.terms[usize::from(shard)].end)
    }

    /// The shards to keep in memory.
    pub fn wanted(&self) -> ShardSet {
        self.state.lock().wanted
    }

    /// Says which shards are wholly in memory. No other is taken.
    pub fn set_listed(&self, listed: ShardSet) {
        if std::mem::replace(&mut self.state.lock().listed, listed) != listed {
            self.news.notify_one();
        }
    }

    /// Resolves when what is held or wanted has changed since it last resolved.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Begins a clean stop, and resolves when every shard that another replica can take has gone to it.
    pub async fn hand_over(&self) {
        self.go_through(Stage::HandingOver, Stage::HandedOver, LONGEST_HAND_OVER).await;
    }

    /// Ends a clean stop.
    pub async fn release(&self) {
        self.go_through(Stage::Releasing, Stage::Released, LONGEST_RELEASE).await;
    }

    async fn go_through(&self, begin: Stage, end: Stage, patience: Duration) {
        self.reach(begin);
        self.news.notify_one();
        // Without an answer from the API server, the Leases expire as after a crash.
        let _ = tokio::time::timeout(patience, self.stage.subscribe().wait_for(|stage| *stage >= end)).await;
        self.reach(end);
    }

    pub(crate) fn reach(&self, next: Stage) {
        self.stage.send_modify(|stage| *stage = next.max(*stage));
    }

    pub(crate) fn listed(&self) -> ShardSet {
        let state = self.state.lock();
        state.listed & state.wanted
    }

    pub(crate) fn set_wanted(&self, wanted: ShardSet) {
        if std::mem::replace(&mut self.state.lock().wanted, wanted) != wanted {
            self.changed.notify_one();
        }
    }

    pub(crate) fn set_deadlines(&self, deadlines: Deadlines) {
        let state = &mut *self.state.lock();
        // Read under the lock, so that whoever was refused at a deadline hears of the new term.
        let now = (self.uptime)();
        // Events that are queued may still leave after a release, until the deadline that we had.
        if *self.stage.borrow() < Stage::Releasing {
            state.standing_until = deadlines.standing.unwrap_or_default();
        }
        for (term, deadline) in state.terms.iter_mut().zip(deadlines.shards) {
            let (was_held, until) = (now < term.end, deadline.unwrap_or_default());
            *term = if was_held { term.start } else { now }..until;
            if was_held != (now < until) {
                self.changed.notify_one();
            }
        }
    }
}
