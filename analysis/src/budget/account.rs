//! What one request holds of the budgets. It is task-local, so that every provider's request is charged alike.

use std::ops::Deref;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::{Budgets, SMALL_INPUT_BYTES, Slot, Slots};

tokio::task_local! {
    static CURRENT: Arc<Account>;
}

pub(crate) struct Account {
    namespace: Arc<str>,
    _request_slot: Slot,
    replies: Arc<Slots>,
    reply_slot: Mutex<Option<Slot>>,
    waits: watch::Sender<Waits>,
}

/// Time spent waiting for a budget, which is no part of a provider's timeout.
#[derive(Default)]
struct Waits {
    finished: Duration,
    current_since: Option<Instant>,
}

/// A reply or its decoded form, which counts against its namespace's budgets until it is dropped.
pub struct Held<T> {
    value: T,
    _account: Option<Arc<Account>>,
}

impl<T> Held<T> {
    pub(crate) fn uncharged(value: T) -> Arc<Self> {
        Arc::new(Self { value, _account: None })
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl Account {
    /// Waits until `namespace` may open another request.
    pub(crate) async fn open(budgets: &Budgets, namespace: &str) -> Arc<Self> {
        Arc::new(Self {
            _request_slot: budgets.requests.acquire(namespace).await,
            namespace: namespace.into(),
            replies: budgets.replies.clone(),
            reply_slot: Mutex::default(),
            waits: watch::Sender::default(),
        })
    }

    /// Runs `request` as the current account. Its output keeps the account open.
    pub(crate) async fn charge<T>(self: Arc<Self>, request: impl Future<Output = T>) -> Arc<Held<T>> {
        Arc::new(Held { value: CURRENT.scope(self.clone(), request).await, _account: Some(self) })
    }

    fn get_current() -> Option<Arc<Self>> {
        CURRENT.try_with(Arc::clone).ok()
    }

    /// Empty outside [`Self::charge`].
    pub(crate) fn get_current_namespace() -> Arc<str> {
        Self::get_current().map(|account| account.namespace.clone()).unwrap_or_default()
    }

    /// Waits until the current account may hold a reply of `bytes`, in place of any earlier one.
    pub(crate) async fn reserve_reply(bytes: usize) {
        let Some(account) = Self::get_current() else { return };
        *account.reply_slot.lock() = None;
        let slot = match account.replies.try_acquire_many(&account.namespace, bytes) {
            Some(slot) => slot,
            None => Self::pause_timeout(account.replies.acquire_many(&account.namespace, bytes)).await,
        };
        *account.reply_slot.lock() = Some(slot);
    }

    /// Corrects the current account's reservation, once the size of the reply or of its decoded form is known.
    pub(crate) fn resize_reply(bytes: usize) {
        let Some(account) = Self::get_current() else { return };
        let mut reply_slot = account.reply_slot.lock();
        match &mut *reply_slot {
            Some(slot) if bytes > SMALL_INPUT_BYTES => slot.resize(bytes),
            _ => *reply_slot = None,
        }
    }

    /// Stops the clock of [`timeout`] while `wait` runs.
    pub(crate) async fn pause_timeout<T>(wait: impl Future<Output = T>) -> T {
        let Some(account) = Self::get_current() else { return wait.await };
        let started = Instant::now();
        account.waits.send_modify(|waits| waits.current_since = Some(started));
        let output = wait.await;
        account.waits.send_modify(|waits| (waits.finished, waits.current_since) = (waits.get_total(), None));
        output
    }

    /// Completes when the request waits for the budget of a namespace other than `namespace`. It does not keep the
    /// account open.
    pub(crate) fn wait_until_blocked(&self, namespace: &str) -> impl Future<Output = ()> + use<> {
        /// Longer than a worker usually takes to become free.
        const GRACE_PERIOD: Duration = Duration::from_millis(250);
        let (is_foreign, mut waits) = (*self.namespace != *namespace, self.waits.subscribe());
        async move {
            while is_foreign && waits.wait_for(|waits| waits.current_since.is_some()).await.is_ok() {
                if tokio::time::timeout(GRACE_PERIOD, waits.changed()).await.is_err() {
                    return;
                }
            }
            std::future::pending().await
        }
    }
}

impl Waits {
    fn get_total(&self) -> Duration {
        self.finished + self.current_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

/// Like [`tokio::time::timeout`], but the time that the current account waits for a budget does not count.
pub(crate) async fn timeout<T>(limit: Duration, request: impl Future<Output = T>) -> Result<T, ()> {
    const MIN_RECHECK_INTERVAL: Duration = Duration::from_millis(100);
    let account = Account::get_current();
    let get_waited = || account.as_ref().map_or(Duration::ZERO, |account| account.waits.borrow().get_total());
    let (started, waited_before) = (Instant::now(), get_waited());
    let (mut request, mut remaining) = (pin!(request), limit);
    loop {
        if let Ok(output) = tokio::time::timeout(remaining, &mut request).await {
            return Ok(output);
        }
        let waited = get_waited().saturating_sub(waited_before);
        let used = started.elapsed().saturating_sub(waited);
        if used >= limit {
            return Err(());
        }
        remaining = (limit - used).max(MIN_RECHECK_INTERVAL);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn waiting_for_a_budget_is_no_part_of_the_timeout() {
        for (server_seconds, expected) in [(4, Ok(())), (6, Err(()))] {
            let request = async {
                sleep(Duration::from_secs(5)).await;
                Account::pause_timeout(sleep(Duration::from_secs(3600))).await;
                sleep(Duration::from_secs(server_seconds)).await;
            };
            let account = Account::open(&Budgets::default(), "shop").await;
            assert_eq!(**account.charge(timeout(Duration::from_secs(10), request)).await, expected);
        }
    }
}
