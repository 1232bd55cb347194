//! The API budget (`--qps`, `--burst`), and who gets it first when it runs short.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Weak};
use std::time::Duration;

use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use tokio::sync::Mutex;

use super::clock::Clock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Events, which nothing waits for.
    Spare,
    Normal,
    /// Aborts and users' orders.
    Urgent,
}

/// Users can send orders without end, so ordinary work gets a turn after this many.
pub const MOST_URGENT_IN_A_ROW: u32 = 4;

pub struct Budget {
    limiter: RateLimiter<NotKeyed, InMemoryState, Uptime, NoOpMiddleware<Duration>>,
    period: Duration,
    clock: Arc<dyn Clock>,
    /// A line for each priority. governor serves waiters in no order, and tokio's mutex does.
    lines: [Mutex<()>; 3],
    /// Only the holder of its namespace's mutex waits in a line, so namespaces are served round-robin.
    namespace_mutexes: parking_lot::Mutex<NamespaceMutexes>,
}

type NamespaceMutexes = BTreeMap<(Priority, String), Weak<Mutex<()>>>;

struct Uptime(Arc<dyn Clock>);

impl governor::clock::Clock for Uptime {
    type Instant = Duration;

    fn now(&self) -> Duration {
        self.0.uptime()
    }
}

impl Budget {
    /// `period` is the time that one request costs: the inverse of `--qps`.
    pub fn new(period: Duration, burst: NonZeroU32, clock: Arc<dyn Clock>) -> Self {
        let quota = Quota::with_period(period).unwrap_or(Quota::per_second(NonZeroU32::MAX)).allow_burst(burst);
        let limiter = RateLimiter::direct_with_clock(quota, Uptime(clock.clone()));
        Self { limiter, period, clock, lines: Default::default(), namespace_mutexes: Default::default() }
    }

    pub async fn acquire(&self, namespace: &str, priority: Priority) {
        let _namespace_guard = self.get_namespace_mutex(namespace, priority).lock_owned().await;
        let _turn = self.lines[priority as usize].lock().await;
        let outranked = || self.lines[priority as usize + 1..].iter().any(|line| line.try_lock().is_err());
        let mut turns_given = 0;
        loop {
            if outranked() && (priority == Priority::Spare || turns_given < MOST_URGENT_IN_A_ROW) {
                turns_given += 1;
                self.clock.sleep(self.period).await;
                continue;
            }
            match self.limiter.check() {
                Ok(()) => return,
                Err(exhausted) => self.clock.sleep(exhausted.wait_time_from(self.clock.uptime())).await,
            }
        }
    }

    fn get_namespace_mutex(&self, namespace: &str, priority: Priority) -> Arc<Mutex<()>> {
        let mut mutexes = self.namespace_mutexes.lock();
        mutexes.retain(|_, mutex| mutex.strong_count() > 0);
        let entry = mutexes.entry((priority, namespace.to_owned())).or_default();
        let mutex = entry.upgrade().unwrap_or_default();
        *entry = Arc::downgrade(&mutex);
        mutex
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use jiff::Timestamp;

    use super::*;
    use crate::runtime::clock::VirtualClock;

    const PERIOD: Duration = Duration::from_millis(100);

    /// Spends the burst, and returns for each request the period in which it is served.
    fn serve_requests(requests: &[(&str, Priority)]) -> Vec<usize> {
        let clock = Arc::new(VirtualClock::starting_at(Timestamp::UNIX_EPOCH));
        let budget = Budget::new(PERIOD, NonZeroU32::new(2).unwrap(), clock.clone());
        for _ in 0..2 {
            assert!(budget.acquire("shop", Priority::Normal).now_or_never().is_some());
        }
        let acquisitions = requests.iter().map(|(namespace, priority)| budget.acquire(namespace, *priority).boxed());
        let mut pending: Vec<_> = acquisitions.enumerate().collect();
        let mut periods = vec![usize::MAX; requests.len()];
        for period in 0..=requests.len() {
            for _ in 0..2 {
                pending.retain_mut(|(index, acquisition)| {
                    periods[*index] = period;
                    acquisition.now_or_never().is_none()
                });
            }
            clock.advance(PERIOD);
        }
        assert!(pending.is_empty());
        periods
    }

    #[test]
    fn a_burst_is_free_and_then_the_rate_holds_with_the_urgent_first() {
        let priorities = [Priority::Spare, Priority::Normal, Priority::Normal, Priority::Urgent];
        assert_eq!(serve_requests(&priorities.map(|priority| ("shop", priority))), [4, 2, 3, 1]);
    }

    #[test]
    fn namespaces_are_served_round_robin() {
        let namespaces = ["busy", "busy", "busy", "busy", "shop", "shop"];
        assert_eq!(serve_requests(&namespaces.map(|namespace| (namespace, Priority::Normal))), [1, 3, 5, 6, 2, 4]);
    }
}
