//! One gRPC connection for each external scaler's address and TLS settings.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use parking_lot::Mutex;
use serin_analysis::Measurer;
use serin_analysis::budget::FairCache;
use serin_analysis::net::{Tls, resolve_name};
use tokio::sync::OnceCell;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint, Identity};

use crate::trigger::External;

/// Beyond this, the namespace with the most connections loses its least recently used one. An open stream keeps its own.
const MOST_CONNECTIONS: usize = 4096;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Finds a peer that has vanished under a quiet stream. gRPC's own pings would make Go's servers hang up.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// A channel connects lazily, so an error follows from the settings alone, and is cached too.
type CachedChannel = Arc<OnceCell<Result<Channel, String>>>;

pub struct Connections(Mutex<FairCache<(String, Option<Tls>), CachedChannel>>);

impl Default for Connections {
    fn default() -> Self {
        Self(Mutex::new(FairCache::new(MOST_CONNECTIONS)))
    }
}

impl Connections {
    pub async fn get_channel(
        &self,
        scaler: &External,
        measurer: &Measurer,
        namespace: &str,
    ) -> Result<Channel, String> {
        let (key, weight) =
            ((scaler.address.clone(), scaler.tls.clone()), scaler.tls.as_ref().map_or(1, Tls::get_cache_weight));
        let cell = self.0.lock().get_or_insert_default(namespace, key, weight);
        // Boxed, since it is rare and would make every poll's future larger.
        cell.get_or_init(|| Box::pin(create_channel(scaler, measurer, namespace))).await.clone()
    }
}

async fn create_channel(scaler: &External, measurer: &Measurer, namespace: &str) -> Result<Channel, String> {
    let (address, tls) = (scaler.address.clone(), scaler.tls.clone());
    let endpoint = measurer.compute(namespace, move || build_endpoint(&address, tls.as_ref())).await?;
    let endpoint = endpoint.map_err(|error| format!("cannot use {}: {error}", scaler.address))?;
    let url = endpoint.uri().to_string().parse().map_err(|error| format!("cannot use {}: {error}", scaler.address))?;
    let (reach, namespace) = (measurer.options().destinations.reach(&url)?, namespace.to_owned());
    let mut connector = HttpConnector::new_with_resolver(tower::service_fn(move |name: Name| {
        let (reach, namespace) = (reach.clone(), namespace.clone());
        async move { resolve_name(reach, name.as_str().into(), &namespace).await.map(Vec::into_iter) }
    }));
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector.set_keepalive(Some(KEEP_ALIVE));
    connector.set_keepalive_interval(Some(KEEP_ALIVE));
    connector.set_keepalive_retries(Some(3));
    Ok(endpoint.connect_with_connector_lazy(connector))
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// Parses certificates and keys, so it must not run on the async runtime.
fn build_endpoint(address: &str, tls: Option<&Tls>) -> Result<Endpoint, String> {
    let scheme = if tls.is_some() { "https" } else { "http" };
    let endpoint = Endpoint::from_shared(format!("{scheme}://{address}")).map_err(|error| root_cause(&error))?;
    let Some(tls) = tls else { return Ok(endpoint) };
    let identity = tls.identity.iter().map(|(chain, key)| Identity::from_pem(chain, key));
    let config = identity.fold(ClientTlsConfig::new().timeout(CONNECT_TIMEOUT), ClientTlsConfig::identity);
    let trusts_system_roots = tls.authority.is_none();
    endpoint
        .tls_config_with_verifier(config, tls.build_verifier(trusts_system_roots)?)
        .map_err(|error| root_cause(&error))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use serde_json::json;
    use serin_analysis::Observer;

    use super::*;
    use crate::trigger::{Source, Trigger};

    #[derive(Default)]
    struct WorkerJobCount(AtomicUsize);

    impl Observer for WorkerJobCount {
        fn computing(&self) -> Option<Box<dyn std::any::Any>> {
            self.0.fetch_add(1, Ordering::Relaxed);
            None
        }
    }

    #[tokio::test]
    async fn a_mismatched_client_key_is_parsed_once_on_a_worker_thread() {
        let [one, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["client".into()]).unwrap());
        let spec = serde_json::from_value(json!({"type": "external", "metadata": {"scalerAddress": "127.0.0.1:1"}}));
        let Source::External(mut scaler) = Trigger::new(&spec.unwrap(), &Default::default()).unwrap().source else {
            panic!("the trigger should be external");
        };
        scaler.tls =
            Some(Tls { identity: Some((one.cert.pem(), other.signing_key.serialize_pem())), ..Tls::default() });
        let (job_count, connections) = (Arc::new(WorkerJobCount::default()), Connections::default());
        let measurer = Measurer::observed(Default::default(), Arc::new(jiff::Timestamp::now), job_count.clone());
        for _ in 0..640 {
            let error = connections.get_channel(&scaler, &measurer, "shop").await.unwrap_err();
            assert!(error.contains("KeyMismatch"), "{error}");
        }
        assert_eq!(job_count.0.load(Ordering::Relaxed), 1);
    }
}
