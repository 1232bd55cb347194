//! The concurrency and rate limits of each provider address.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use parking_lot::Mutex;

use crate::budget::{Slot, Slots};

/// How long an unused rate limit takes to fill up, and so to be no different from a new one.
const REFILL: Duration = Duration::from_secs(1);

type Registry = Mutex<HashMap<String, Weak<Address>>>;

pub(crate) struct Addresses {
    concurrency: usize,
    quota: Quota,
    in_use: Arc<Registry>,
}

struct Address {
    name: String,
    registry: Arc<Registry>,
    slots: Arc<Slots>,
    /// Behind a fair lock, because governor does not serve waiters in order.
    rate: tokio::sync::Mutex<RateLimiter<NotKeyed, InMemoryState, RuntimeClock, NoOpMiddleware<Instant>>>,
}

/// The right to have one request open at an address.
pub(crate) struct Turn {
    _slot: Slot,
    address: Arc<Address>,
}

impl Addresses {
    pub(crate) fn new(concurrency: usize, queries_per_second: u32) -> Self {
        // Governor counts in nanoseconds.
        let rate = NonZeroU32::new(queries_per_second.min(1_000_000)).unwrap_or(NonZeroU32::MIN);
        Self { concurrency, quota: Quota::per_second(rate), in_use: Arc::default() }
    }

    pub(crate) async fn turn(&self, address: &str, namespace: &str) -> Turn {
        let address = self.get(address);
        Turn { _slot: address.slots.acquire(namespace).await, address }
    }

    fn get(&self, name: &str) -> Arc<Address> {
        let mut in_use = self.in_use.lock();
        in_use.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let address = Arc::new(Address {
                name: name.to_owned(),
                registry: self.in_use.clone(),
                slots: Slots::new(self.concurrency),
                rate: RateLimiter::direct_with_clock(self.quota, RuntimeClock).into(),
            });
            in_use.insert(name.to_owned(), Arc::downgrade(&address));
            address
        })
    }
}

impl Turn {
    /// Waits until the address's rate limit allows a query.
    pub(crate) async fn pace(&self) {
        let rate = self.address.rate.lock().await;
        while let Err(refused) = rate.check() {
            tokio::time::sleep_until(refused.earliest_possible().into()).await;
        }
        // Queries that never overlap must still count against one limit.
        let address = self.address.clone();
        tokio::spawn(async move {
            tokio::time::sleep(REFILL).await;
            drop(address);
        });
    }
}

impl Drop for Address {
    fn drop(&mut self) {
        let mut in_use = self.registry.lock();
        // A successor may have taken the entry already.
        if in_use.get(&self.name).is_some_and(|entry| entry.strong_count() == 0) {
            in_use.remove(&self.name);
        }
    }
}

/// Tokio's clock, so that the limit follows a paused one.
struct RuntimeClock;

impl Clock for RuntimeClock {
    type Instant = Instant;

    fn now(&self) -> Instant {
        tokio::time::Instant::now().into_std()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn queries_that_never_overlap_share_a_rate_limit_that_is_then_forgotten() {
        let addresses = Addresses::new(4, 10);
        let start = tokio::time::Instant::now();
        for _ in 0..30 {
            addresses.turn("a", "shop").await.pace().await;
        }
        assert_eq!(start.elapsed().as_secs(), 2, "a burst of 10, then 10 a second");
        assert!(addresses.turn("b", "shop").await.pace().now_or_never().is_some());

        tokio::time::sleep(2 * REFILL).await;
        assert!(addresses.in_use.lock().is_empty());
    }

    #[tokio::test]
    async fn a_full_address_holds_up_only_its_own_queries() {
        let addresses = Addresses::new(1, 10);
        let held = addresses.turn("a", "shop").await;
        assert!(addresses.turn("a", "shop").now_or_never().is_none());
        assert!(addresses.turn("b", "shop").now_or_never().is_some());
        drop(held);
        assert!(addresses.in_use.lock().is_empty());
    }
}
