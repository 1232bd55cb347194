//! Takes measurements, off the path that decides about runs.

mod addresses;
mod fetch;
mod missing_data;
mod services;
mod sharing;
mod taking;
mod untested;
mod verdict;

use std::hash::Hash;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;

use self::addresses::Addresses;
pub use self::fetch::Fetch;
pub(crate) use self::missing_data::MissingData;
pub(crate) use self::services::Services;
use self::sharing::InFlight;
pub(crate) use self::taking::MAX_RETRY_AFTER;
pub use self::verdict::judge_again;
pub(crate) use self::verdict::phase;
use crate::budget::{Account, Budgets, Held, SMALL_INPUT_BYTES};
use crate::guard::{Credentials, Destinations};
use crate::net::{Aws, Clock, Endpoint, Reply, Transport};
use crate::no_data::NoData;
use crate::providers::{Query, Reading, Trouble};

#[derive(Clone, Debug)]
pub struct MeasurerOptions {
    /// For Prometheus metrics that name no address.
    pub default_address: Option<String>,
    /// 0 counts as 1.
    pub concurrency_per_address: usize,
    /// Also the size of a burst. 0 counts as 1.
    pub queries_per_second_per_address: u32,
    /// For metrics that have no policy of their own.
    pub no_data: Option<NoData>,
    /// How long [`NoData::Wait`] waits.
    pub no_data_patience: Duration,
    pub destinations: Destinations,
    pub credentials: Credentials,
    /// Where the Secrets are that vendors' providers name.
    pub profile_namespace: String,
    pub aws: Option<Arc<dyn Aws>>,
}

impl Default for MeasurerOptions {
    fn default() -> Self {
        Self {
            default_address: None,
            concurrency_per_address: 32,
            queries_per_second_per_address: 500,
            no_data: None,
            no_data_patience: Duration::from_mins(10),
            destinations: Destinations::default(),
            credentials: Credentials::default(),
            profile_namespace: "argo-rollouts".into(),
            aws: None,
        }
    }
}

/// Hears what measuring costs.
pub trait Observer: Send + Sync {
    /// A query was sent, and took this long. Waiting for a slot is not included.
    fn query_ended(&self, _provider: &'static str, _answered: bool, _took: Duration) {}

    /// Work begins on a thread of its own, and lasts until the returned value is dropped.
    fn computing(&self) -> Option<Box<dyn std::any::Any>> {
        None
    }
}

/// Answers in place of every provider, for a simulation. Nothing then leaves the caller's thread.
pub trait StandIn: Send + Sync {
    fn answer(&self, query: &str) -> BoxFuture<'static, Result<Vec<f64>, String>>;
}

struct Unobserved;

impl Observer for Unobserved {}

/// Clones share connections and limits.
#[derive(Clone)]
pub struct Measurer {
    inner: Arc<Inner>,
    stand_in: Option<Arc<dyn StandIn>>,
}

type Answer = Arc<Held<Result<Reading, Trouble>>>;
type Requests<K, T> = InFlight<K, Arc<Held<T>>, Weak<Account>>;

struct Inner {
    options: MeasurerOptions,
    addresses: Addresses,
    in_flight: Requests<Query, Result<Reading, Trouble>>,
    fetches: Requests<(Endpoint, Duration), Result<Reply, String>>,
    services: Arc<Services>,
}

impl Measurer {
    pub fn new(options: MeasurerOptions, now: Clock) -> Self {
        Self::observed(options, now, Arc::new(Unobserved))
    }

    pub fn observed(options: MeasurerOptions, now: Clock, observer: Arc<dyn Observer>) -> Self {
        let inner = Inner {
            addresses: Addresses::new(options.concurrency_per_address, options.queries_per_second_per_address),
            in_flight: InFlight::default(),
            fetches: InFlight::default(),
            services: Arc::new(Services {
                transport: Transport::new(options.destinations.clone(), options.aws.clone(), now),
                observer,
                budgets: Budgets::default(),
            }),
            options,
        };
        Self { inner: Arc::new(inner), stand_in: None }
    }

    pub fn answered_by(self, stand_in: Option<Arc<dyn StandIn>>) -> Self {
        Self { stand_in, ..self }
    }

    /// Runs work that takes little memory, off the async runtime and in the turn of `namespace`.
    pub async fn compute<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        self.inner.services.compute(namespace, work).await
    }

    /// As [`Self::compute`], for work that evaluates expressions. It may run twice.
    pub async fn evaluate<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl Fn() -> T + Send + 'static,
    ) -> Result<T, String> {
        self.inner.services.evaluate(namespace, 0, work).await
    }

    /// As [`Self::compute`], once the budget has the memory that `estimate` says it takes to `decode` the `body`.
    pub async fn decode<B: AsRef<[u8]> + Send + 'static, T: Send + 'static>(
        &self,
        namespace: &str,
        body: B,
        estimate: fn(&[u8]) -> usize,
        decode: impl FnOnce(&[u8]) -> T + Send + 'static,
    ) -> Result<T, String> {
        self.inner.services.decode(namespace, body, estimate, decode).await
    }

    /// Reserves memory for `bytes` of Secret values, until the result is dropped. `None` if the budget has no room now.
    pub fn try_reserve_secrets(&self, namespace: &str, bytes: usize) -> Option<impl Send + Sync + use<>> {
        if bytes <= SMALL_INPUT_BYTES {
            return Some(None);
        }
        self.inner.services.budgets.secrets.try_acquire_many(namespace, bytes).map(Some)
    }

    pub fn options(&self) -> &MeasurerOptions {
        &self.inner.options
    }

    async fn ask(&self, namespace: &str, query: Query) -> Answer {
        let (address, services, owner) = (query.address(), self.inner.services.clone(), namespace.to_owned());
        let send = move |query: Arc<Query>| async move {
            let sent = Instant::now();
            let answer = query.send(&services, &owner).await;
            services.observer.query_ended(query.provider(), answer.is_ok(), sent.elapsed());
            Account::resize_reply(
                answer.as_ref().map_or_else(|trouble| trouble.message.len(), Reading::estimate_bytes),
            );
            answer
        };
        self.send_shared(&self.inner.in_flight, namespace, &address, query, send).await
    }

    /// Calls `send` within the limits of `address` and `namespace`, unless a request for an equal `key` is in flight.
    async fn send_shared<K, T, F>(
        &self,
        requests: &Requests<K, T>,
        namespace: &str,
        address: &str,
        key: K,
        send: impl FnOnce(Arc<K>) -> F + Send + 'static,
    ) -> Arc<Held<T>>
    where
        K: Eq + Hash + Send + Sync + 'static,
        T: Send + Sync + 'static,
        F: Future<Output = T> + Send,
    {
        let (key, mut may_join) = (Arc::new(key), true);
        loop {
            if may_join && let Some((request, account)) = requests.join(&key) {
                let Some(blocked) = account.upgrade().map(|account| account.wait_until_blocked(namespace)) else {
                    return request.await;
                };
                // A request that waits for another namespace's budget is left to that namespace.
                tokio::select! {
                    biased;
                    answer = request => return answer,
                    () = blocked => may_join = false,
                }
            }
            // A request is shared only once it has its slots, or one namespace could end up waiting in another's queue.
            let turn = self.inner.addresses.turn(address, namespace).await;
            let account = Account::open(&self.inner.services.budgets, namespace).await;
            if may_join && requests.join(&key).is_some() {
                continue;
            }
            let (shared_account, request_key) = (Arc::downgrade(&account), key.clone());
            let request = account.charge(async move {
                turn.pace().await;
                send(request_key).await
            });
            return requests.start(key, shared_account, request).await;
        }
    }
}
