//! What a provider may use to answer a query: the transport, and worker threads within the budgets.

use std::sync::Arc;

use jiff::Timestamp;
use serin_conditions::limits::MAX_BUILT_BYTES;
use serin_conditions::memory::try_with_limit;

use super::Observer;
use crate::budget::{Account, Budgets, SMALL_INPUT_BYTES, SMALL_WORK_BYTES, check_decoded_size};
use crate::net::Transport;

pub(crate) struct Services {
    pub(crate) transport: Transport,
    pub(super) budgets: Budgets,
    pub(super) observer: Arc<dyn Observer>,
}

impl Services {
    pub(crate) fn now(&self) -> Timestamp {
        self.transport.now()
    }

    /// Runs work that takes little memory, off the async runtime and in the turn of `namespace`.
    pub(crate) async fn compute<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        self.compute_within(namespace, 0, work).await
    }

    /// Runs `decode` on `body`, once the budget has the memory that `estimate` says it takes.
    pub(crate) async fn decode<B: AsRef<[u8]> + Send + 'static, T: Send + 'static>(
        &self,
        namespace: &str,
        body: B,
        estimate: fn(&[u8]) -> usize,
        decode: impl FnOnce(&[u8]) -> T + Send + 'static,
    ) -> Result<T, String> {
        let (bytes, body) = match body.as_ref().len() <= SMALL_INPUT_BYTES {
            true => (estimate(body.as_ref()), body),
            false => self.compute(namespace, move || (estimate(body.as_ref()), body)).await?,
        };
        self.compute_within(namespace, check_decoded_size(bytes)?, move || decode(body.as_ref())).await
    }

    /// Runs `work`, which evaluates expressions on a `result` of `input_bytes`.
    ///
    /// What an expression builds is known only once it runs. So `work` first runs with a small limit, which nearly
    /// always suffices, and otherwise again with the whole limit reserved.
    pub(crate) async fn evaluate<T: Send + 'static>(
        &self,
        namespace: &str,
        input_bytes: usize,
        work: impl Fn() -> T + Send + 'static,
    ) -> Result<T, String> {
        let first_attempt = move || try_with_limit(SMALL_WORK_BYTES, &work).ok_or(work);
        match self.compute_within(namespace, input_bytes, first_attempt).await? {
            Ok(output) => Ok(output),
            Err(work) => self.compute_within(namespace, input_bytes + MAX_BUILT_BYTES, work).await,
        }
    }

    async fn compute_within<T: Send + 'static>(
        &self,
        namespace: &str,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        let slots = Account::pause_timeout(async {
            let mut memory = None;
            if bytes > SMALL_WORK_BYTES {
                memory = Some(self.budgets.work.acquire_many(namespace, bytes).await);
            }
            (memory, self.budgets.workers.acquire(namespace).await)
        });
        let (slots, observer) = (slots.await, self.observer.clone());
        let worker = tokio::task::spawn_blocking(move || {
            let (_held_even_if_cancelled, _span) = (slots, observer.computing());
            work()
        });
        worker.await.map_err(|_| "internal error: the measurement could not be evaluated".into())
    }
}
