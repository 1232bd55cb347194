//! Time, as an interface, so that the same code runs in a cluster and under test.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

pub trait Clock: Send + Sync {
    /// The time of day, which is what objects store. It may jump.
    fn now(&self) -> Timestamp;
    /// Time since the clock was made. It never goes backwards.
    fn uptime(&self) -> Duration;
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;
}

pub struct SystemClock {
    started: Instant,
}

impl Default for SystemClock {
    fn default() -> Self {
        Self { started: Instant::now() }
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        tokio::time::sleep(duration).boxed()
    }
}

/// A clock that moves only when told to.
pub struct VirtualClock {
    origin: Timestamp,
    state: Mutex<VirtualState>,
}

#[derive(Default)]
struct VirtualState {
    uptime: Duration,
    sleepers: BTreeMap<Duration, Vec<oneshot::Sender<()>>>,
}

impl VirtualClock {
    pub fn starting_at(origin: Timestamp) -> Self {
        Self { origin, state: Mutex::default() }
    }

    /// Moves time on, and wakes every sleeper that is then due.
    pub fn advance(&self, duration: Duration) {
        let mut state = self.state.lock();
        state.uptime += duration;
        let uptime = state.uptime;
        while let Some(due) = state.sleepers.first_entry().filter(|entry| *entry.key() <= uptime) {
            for sleeper in due.remove() {
                // A sleeper that was dropped needs no waking.
                let _ = sleeper.send(());
            }
        }
    }

    /// How far away the earliest sleeper's wake-up is.
    pub fn next_wake(&self) -> Option<Duration> {
        let state = self.state.lock();
        let mut awaited = state.sleepers.iter().filter(|(_, sleepers)| sleepers.iter().any(|one| !one.is_closed()));
        awaited.next().map(|(due, _)| due.saturating_sub(state.uptime))
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Timestamp {
        self.origin + self.uptime()
    }

    fn uptime(&self) -> Duration {
        self.state.lock().uptime
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        if duration.is_zero() {
            return futures::future::ready(()).boxed();
        }
        let (wake, woken) = oneshot::channel();
        let mut state = self.state.lock();
        let due = state.uptime.saturating_add(duration);
        state.sleepers.entry(due).or_default().push(wake);
        woken.map(drop).boxed()
    }
}

/// `seconds` after `start`, or the end of time if a user's number reaches past it.
pub fn seconds_after(start: Timestamp, seconds: i64) -> Timestamp {
    start.checked_add(jiff::SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_virtual_sleeper_wakes_exactly_when_due() {
        let clock = VirtualClock::starting_at(Timestamp::UNIX_EPOCH);
        let mut sleeper = clock.sleep(Duration::from_secs(60));
        drop(clock.sleep(Duration::from_secs(1)));
        assert_eq!(clock.next_wake(), Some(Duration::from_secs(60)));

        clock.advance(Duration::from_secs(59));
        assert!((&mut sleeper).now_or_never().is_none());
        clock.advance(Duration::from_secs(1));
        assert!(sleeper.now_or_never().is_some());
        assert_eq!(clock.now().as_second(), 60);
    }

    #[test]
    fn an_absurd_delay_is_the_end_of_time() {
        assert_eq!(seconds_after(Timestamp::UNIX_EPOCH, i64::MAX), Timestamp::MAX);
    }
}
