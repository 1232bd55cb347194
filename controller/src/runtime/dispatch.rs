//! Hands keys from the queue to a bounded number of passes.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::budget::Priority;
use super::clock::Clock;
use super::object::{Kind, ObjectRef};
use super::queue::{Finished, Limits, Queue};
use crate::metrics::Metrics;

/// Passes mostly wait for the API server, so this bounds connections rather than CPU.
const WORKERS: Limits = Limits { in_all: 32, per_namespace: 8, reserved: 16 };

const PEAK_MEMORY: Duration = Duration::from_secs(2);

pub struct Dispatcher {
    state: Mutex<State>,
    work_added: Notify,
    clock: Arc<dyn Clock>,
    metrics: Arc<Metrics>,
}

struct State {
    queue: Queue,
    /// By kind, when each waiting key was woken.
    waiting_since: HashMap<Kind, HashMap<ObjectRef, Duration>>,
    /// For each running key, how long it waited and when it started.
    running: HashMap<ObjectRef, (Duration, Duration)>,
    peak_backlog: usize,
    peak_seen: Duration,
}

#[derive(Default)]
pub struct Load {
    pub waiting: usize,
    pub running_time: Duration,
    pub longest_running: Duration,
}

impl Dispatcher {
    pub fn new(clock: Arc<dyn Clock>, metrics: Arc<Metrics>) -> Self {
        let state = State {
            queue: Queue::new(WORKERS),
            waiting_since: HashMap::new(),
            running: HashMap::new(),
            peak_backlog: 0,
            peak_seen: Duration::ZERO,
        };
        Self { state: Mutex::new(state), work_added: Notify::new(), clock, metrics }
    }

    pub fn wake(&self, key: ObjectRef, priority: Priority) {
        self.add(&mut self.state.lock(), key, priority);
        self.work_added.notify_one();
    }

    fn add(&self, state: &mut State, key: ObjectRef, priority: Priority) {
        state.waiting_since.entry(key.kind).or_default().entry(key.clone()).or_insert_with(|| {
            self.metrics.count_added(key.kind);
            self.clock.uptime()
        });
        state.queue.add(key, priority);
    }

    /// Of one kind, or of all.
    pub fn load(&self, kind: Option<Kind>) -> Load {
        let (state, now) = (self.state.lock(), self.clock.uptime());
        let counts = |of: Kind| kind.is_none_or(|kind| kind == of);
        let running = state.running.iter().filter(|(key, _)| counts(key.kind));
        let ages = running.map(|(_, (_, started))| now.saturating_sub(*started));
        Load {
            waiting: state.waiting_since.iter().filter(|(kind, _)| counts(**kind)).map(|(_, keys)| keys.len()).sum(),
            running_time: ages.clone().sum(),
            longest_running: ages.max().unwrap_or_default(),
        }
    }

    /// The most keys that have lately been waiting or running at once. A storm has lulls, which are not its end.
    pub fn backlog(&self) -> usize {
        let (state, now) = (&mut *self.state.lock(), self.clock.uptime());
        let backlog = state.running.len() + state.waiting_since.values().map(HashMap::len).sum::<usize>();
        if backlog >= state.peak_backlog || now.saturating_sub(state.peak_seen) > PEAK_MEMORY {
            (state.peak_backlog, state.peak_seen) = (backlog, now);
        }
        state.peak_backlog
    }

    /// Runs passes until `stop`, and then lets the running ones end.
    pub async fn run<F>(&self, stop: &CancellationToken, pass: impl Fn(ObjectRef, Priority) -> F)
    where
        F: Future<Output = Finished> + Send + 'static,
    {
        let mut passes = JoinSet::new();
        while !stop.is_cancelled() {
            let next_timer = self.fire_timers();
            while let Some((key, priority)) = self.start() {
                // Boxed once, or its kilobytes would be copied through each wrapper.
                passes.spawn(contained(key.clone(), Box::pin(pass(key, priority))));
            }
            tokio::select! {
                biased;
                () = stop.cancelled() => {}
                Some(Ok((key, finished))) = passes.join_next() => self.finish(key, finished),
                () = self.work_added.notified() => {}
                // Made only when nothing else is ready, which under load is seldom.
                Some(()) = async { self.clock.sleep(next_timer?).await; Some(()) } => {}
            }
        }
        while passes.join_next().await.is_some() {}
    }

    /// Returns the time until the next one.
    fn fire_timers(&self) -> Option<Duration> {
        let (state, now) = (&mut *self.state.lock(), self.clock.now());
        while let Some(key) = state.queue.take_due(now) {
            self.add(state, key, Priority::Normal);
        }
        state.queue.next_timer().map(|due| due.duration_since(now).unsigned_abs())
    }

    fn start(&self) -> Option<(ObjectRef, Priority)> {
        let state = &mut *self.state.lock();
        let (key, priority) = state.queue.start()?;
        let now = self.clock.uptime();
        let woken = state.waiting_since.get_mut(&key.kind).and_then(|keys| keys.remove(&key));
        state.running.insert(key.clone(), (now.saturating_sub(woken.unwrap_or(now)), now));
        Some((key, priority))
    }

    fn finish(&self, key: ObjectRef, finished: Finished) {
        let state = &mut *self.state.lock();
        if let Some((waited, started)) = state.running.remove(&key) {
            self.metrics.count_pass(key.kind, waited, self.clock.uptime().saturating_sub(started), finished.retry);
        }
        state.queue.finish(key, finished, self.clock.now());
    }
}

/// A bug that one object triggers costs that object a retry, and nobody else anything.
async fn contained(key: ObjectRef, pass: impl Future<Output = Finished>) -> (ObjectRef, Finished) {
    let finished = AssertUnwindSafe(pass).catch_unwind().await.unwrap_or_else(|_| {
        tracing::error!(object = %key, "A pass panicked, which is a bug in Serin; it will be tried again");
        Finished::RETRY
    });
    (key, finished)
}
