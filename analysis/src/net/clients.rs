//! Pooled HTTP clients, each of which connects only to the addresses that its requests may reach.

use std::sync::Arc;

use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::redirect::{Attempt, Policy};
use tokio::sync::OnceCell;
use url::{Host, Url};

use super::lookups::{resolve_name, run_lookup};
use super::{Tls, causes};
use crate::budget::{Account, FairCache, Slots};
use crate::guard::{Destinations, Reach};

/// Beyond this, the namespace with the most pools loses its least recently used one.
const MAX_POOLS: usize = 256;
const MAX_CONCURRENT_BUILDS: usize = 2;
const MAX_REDIRECTS: usize = 10;

/// A connection pool for each combination of settings, built on first use.
pub(crate) struct Clients {
    routes: Arc<Routes>,
    pools: Mutex<FairCache<Pool, CachedClient>>,
    builders: Arc<Slots>,
}

/// An error follows from the settings, so it is cached too.
type CachedClient = Arc<OnceCell<Result<Client, String>>>;

struct Routes {
    destinations: Destinations,
    proxies: Matcher,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Pool {
    tls: Tls,
    /// Of the names that it resolves. Through a proxy, those are the proxy's.
    reach: Reach,
    is_direct: bool,
    follows_redirects: bool,
}

impl Clients {
    pub(crate) fn new(destinations: Destinations) -> Self {
        Self {
            routes: Arc::new(Routes { destinations, proxies: Matcher::from_env() }),
            pools: Mutex::new(FairCache::new(MAX_POOLS)),
            builders: Slots::new(MAX_CONCURRENT_BUILDS),
        }
    }

    pub(crate) fn destinations(&self) -> &Destinations {
        &self.routes.destinations
    }

    pub(crate) async fn get(&self, url: &Url, tls: &Tls, follows_redirects: bool) -> Result<Client, String> {
        let (mut reach, is_direct) = (self.routes.destinations.reach(url)?, is_loopback(url));
        let namespace = Account::get_current_namespace();
        if !is_direct && self.routes.is_proxied(url) {
            // The proxy resolves the name again, so this is all that we can do.
            if let Some(name) = url.domain() {
                let (reach, owned_name) = (reach.clone(), name.to_owned());
                let checked = run_lookup(&namespace, async move { reach.check_all(&owned_name).await }).await;
                checked.map_err(|error| format!("cannot check {name}: {error}"))?;
            }
            reach = Reach::Anywhere;
        }
        let pool = Pool { tls: tls.clone(), reach, is_direct, follows_redirects };
        let cell = self.pools.lock().get_or_insert_default(&namespace, pool.clone(), tls.get_cache_weight());
        let routes = self.routes.clone();
        let build = || async {
            let slot = self.builders.acquire(&namespace).await;
            let built = tokio::task::spawn_blocking(move || (pool.build(routes), slot).0).await;
            let built = built.unwrap_or_else(|error| Err(causes(&error)));
            built.map_err(|error| format!("cannot set up an HTTP client: {error}"))
        };
        match cell.get() {
            Some(client) => client.clone(),
            None => Account::pause_timeout(cell.get_or_init(build)).await.clone(),
        }
    }
}

impl Routes {
    fn is_proxied(&self, url: &Url) -> bool {
        url.origin().ascii_serialization().parse().is_ok_and(|origin| self.proxies.intercept(&origin).is_some())
    }

    /// A redirect stays in its pool, so that pool's checks have to be strict enough for the new name too.
    fn check_redirect(&self, pool: &Pool, attempt: &Attempt) -> Result<(), String> {
        let url = attempt.url();
        if attempt.previous().len() > MAX_REDIRECTS {
            return Err("too many redirects".into());
        }
        let reach = self.destinations.reach(url)?;
        let is_checked = match pool.is_direct || !self.is_proxied(url) {
            true => reach.includes(&pool.reach),
            false => reach.is_decided_by_name(),
        };
        let is_same = attempt.previous().first().is_some_and(|first| first.origin() == url.origin());
        match url.domain().filter(|_| !is_checked && !is_same) {
            Some(name) => Err(format!("{name} is not allowed in the same way as the first address: ask it directly")),
            None => Ok(()),
        }
    }
}

impl Resolve for Reach {
    fn resolve(&self, name: Name) -> Resolving {
        let (reach, namespace) = (self.clone(), Account::get_current_namespace());
        Box::pin(async move {
            Ok(Box::new(resolve_name(reach, name.as_str().into(), &namespace).await?.into_iter()) as Addrs)
        })
    }
}

impl Pool {
    fn build(self, routes: Arc<Routes>) -> Result<Client, String> {
        let builder = Client::builder()
            .user_agent(concat!("serin/", env!("CARGO_PKG_VERSION")))
            .referer(false)
            .dns_resolver(self.reach.clone())
            .tls_backend_preconfigured(self.tls.build_client_config()?);
        let builder = if self.is_direct { builder.no_proxy() } else { builder };
        let redirects = Policy::custom(move |attempt| match routes.check_redirect(&self, &attempt) {
            _ if !self.follows_redirects => attempt.error("these credentials are bound to their address"),
            Ok(()) => attempt.follow(),
            Err(refusal) => attempt.error(refusal),
        });
        builder.redirect(redirects).build().map_err(|error| causes(&error))
    }
}

/// Go, and so Argo, never sends these to a proxy.
fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
