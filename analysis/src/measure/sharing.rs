//! Lets identical queries in flight share one request.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared};
use parking_lot::Mutex;

/// A request lives for as long as anyone awaits it, whoever started it.
pub(crate) type Request<T> = Shared<BoxFuture<'static, T>>;

type Requests<K, T, M> = Mutex<HashMap<Arc<K>, (WeakShared<BoxFuture<'static, T>>, M)>>;

/// `M` is what the starter of a request tells those who join it.
pub(crate) struct InFlight<K, T, M>(Arc<Requests<K, T, M>>);

impl<K, T, M> Default for InFlight<K, T, M> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Eq + Hash + Send + Sync + 'static, T: Clone + Send + Sync + 'static, M: Clone + Send + 'static>
    InFlight<K, T, M>
{
    pub(crate) fn join(&self, key: &K) -> Option<(Request<T>, M)> {
        let requests = self.0.lock();
        let (request, metadata) = requests.get(key)?;
        Some((request.upgrade()?, metadata.clone()))
    }

    /// Makes `send` the request that is joined for `key` from now on.
    pub(crate) fn start(&self, key: Arc<K>, metadata: M, send: impl Future<Output = T> + Send + 'static) -> Request<T> {
        let entry = Entry { requests: self.0.clone(), key: key.clone() };
        let request = send.inspect(move |_| drop(entry)).boxed().shared();
        let mut requests = self.0.lock();
        // `insert` alone would keep a predecessor's key, by which `Entry` knows its own.
        requests.remove(&key);
        requests.extend(request.downgrade().map(|weak| (key, (weak, metadata))));
        request
    }
}

/// Forgets a request when it is answered or abandoned.
struct Entry<K: Eq + Hash, T, M> {
    requests: Arc<Requests<K, T, M>>,
    key: Arc<K>,
}

impl<K: Eq + Hash, T, M> Drop for Entry<K, T, M> {
    fn drop(&mut self) {
        let mut requests = self.requests.lock();
        if requests.get_key_value(&self.key).is_some_and(|(key, _)| Arc::ptr_eq(key, &self.key)) {
            requests.remove(&self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    #[tokio::test]
    async fn a_request_outlives_its_starter_but_not_its_answer() {
        let in_flight = InFlight::default();
        let starter = in_flight.start(Arc::new("up"), (), ready(1));
        let [(joiner, ()), (slow_joiner, ())] = [(); 2].map(|()| in_flight.join(&"up").unwrap());
        assert_eq!(in_flight.start(Arc::new("down"), (), ready(3)).await, 3);
        drop(starter);
        assert_eq!(joiner.await, 1);
        assert!(in_flight.0.lock().is_empty());
        assert_eq!(slow_joiner.await, 1);
    }

    #[test]
    fn an_abandoned_request_is_forgotten() {
        let in_flight = InFlight::<_, (), _>::default();
        drop(in_flight.start(Arc::new("up"), (), pending()));
        assert!(in_flight.0.lock().is_empty());
    }
}
