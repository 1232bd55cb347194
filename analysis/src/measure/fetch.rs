//! Plain GETs for others than analyses, on the same connections and within the same limits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serin_crds::WebMetricHeader;
use url::Url;

use super::Measurer;
use crate::budget::{self, Account, Held};
use crate::guard::Credentials;
use crate::net::{Endpoint, Reply, Request, Tls, Transport};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fetch {
    /// As in errors and metrics.
    pub provider: &'static str,
    /// The server whose limits it counts against. It is shown in errors, so it has no credentials.
    pub address: String,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub tls: Tls,
    pub timeout: Duration,
    /// Its credentials may go only to this server, so it follows no redirect.
    pub is_bound: bool,
}

impl Measurer {
    /// Equal fetches that overlap share one request. The wait for a slot is no part of the timeout.
    pub async fn fetch(&self, namespace: &str, fetch: &Fetch) -> Arc<Held<Result<Reply, String>>> {
        let key = match fetch.endpoint(&self.inner.options.credentials, namespace) {
            Ok(endpoint) => (endpoint, fetch.timeout),
            Err(problem) => return Held::uncharged(Err(problem)),
        };
        let (provider, address, services) = (fetch.provider, fetch.address.clone(), self.inner.services.clone());
        let send = move |key: Arc<(Endpoint, Duration)>| async move {
            let sent = Instant::now();
            let fetched = send(&services.transport, &key.0, key.1, &address).await;
            let is_answered = fetched.as_ref().is_ok_and(|reply| reply.status.is_success());
            services.observer.query_ended(provider, is_answered, sent.elapsed());
            Account::resize_reply(fetched.as_ref().map_or(0, |reply| reply.body.len()));
            fetched
        };
        self.send_shared(&self.inner.fetches, namespace, &fetch.address, key, send).await
    }
}

impl Fetch {
    pub fn new(provider: &'static str, address: String, url: Url, timeout: Duration) -> Self {
        Self { provider, address, url, headers: Vec::new(), tls: Tls::default(), timeout, is_bound: false }
    }

    fn endpoint(&self, credentials: &Credentials, namespace: &str) -> Result<Endpoint, String> {
        let headers: Vec<_> = self
            .headers
            .iter()
            .map(|(key, value)| WebMetricHeader { key: key.clone(), value: value.clone() })
            .collect();
        let mut own =
            Endpoint::new(self.provider, self.url.clone()).with_own(&headers, &Default::default(), self.tls.clone())?;
        own.is_bound = self.is_bound;
        own.with_central(credentials, namespace)
    }
}

async fn send(transport: &Transport, endpoint: &Endpoint, timeout: Duration, address: &str) -> Result<Reply, String> {
    let (request, unreachable) = (Request::get(endpoint.url.clone()), format!("cannot reach {address}"));
    let in_time = budget::timeout(timeout, endpoint.send(transport, &request, &unreachable)).await;
    in_time.map_err(|_| format!("{address} did not answer within the timeout of {timeout:?}"))?
}
