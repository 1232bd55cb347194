//! Reads one trigger, with what that needs from the API server.

use std::net::SocketAddr;

use k8s_openapi::api::core::v1::{Endpoints, Pod};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serin_scaling::read::Subject;
use serin_scaling::trigger::{Reading, Source, Trigger};
use serin_scaling::usage::{self, PodMetrics};
use tokio::sync::OnceCell;

use super::Context;
use super::target::located;
use crate::runtime::object::{Kind, ObjectRef};

const MOST_ENDPOINTS: usize = 256;

/// A workload's pods and their use, each read at most once in a round.
pub struct Pods<'a> {
    context: &'a Context,
    selector: &'a str,
    pods: OnceCell<Vec<Pod>>,
    samples: OnceCell<Vec<PodMetrics>>,
}

#[derive(Deserialize)]
struct List<T> {
    items: Option<Vec<T>>,
}

impl<'a> Pods<'a> {
    pub fn new(context: &'a Context, selector: &'a str) -> Self {
        Self { context, selector, pods: OnceCell::new(), samples: OnceCell::new() }
    }

    async fn list<T: DeserializeOwned>(&self, api_version: &str, more: &str) -> Result<Vec<T>, String> {
        if self.selector.is_empty() {
            return Err("the workload's scale has no selector, so its pods cannot be found".into());
        }
        let selector: String = url::form_urlencoded::byte_serialize(self.selector.as_bytes()).collect();
        let key = located(&self.context.key, api_version, &format!("pods?labelSelector={selector}{more}"));
        let listed =
            self.context.get::<List<T>>(&key).await.map_err(|it| format!("cannot list pods of {api_version}: {it}"))?;
        let listed =
            listed.ok_or_else(|| format!("the cluster does not serve {api_version}: install metrics-server"))?;
        Ok(listed.items.unwrap_or_default())
    }

    async fn all(&self) -> Result<&Vec<Pod>, String> {
        // From the API server's cache, as a HorizontalPodAutoscaler's are from its own.
        self.pods.get_or_try_init(|| self.list("v1", "&resourceVersion=0")).await
    }

    pub async fn ready(&self) -> Result<i32, String> {
        let ready = self.all().await?.iter().filter(|pod| usage::is_staying(pod) && usage::is_ready(pod));
        Ok(ready.count().try_into().unwrap_or(i32::MAX))
    }
}

impl Context {
    pub fn subject(&self) -> Subject<'_> {
        Subject { namespace: self.key.namespace(), name: self.key.name() }
    }

    /// The error has no credential in it.
    pub async fn read(&self, trigger: &Trigger, pods: &Pods<'_>) -> Result<Reading, String> {
        let now = self.executor.clock.now();
        let reading = async {
            match &trigger.source {
                Source::Cron(schedule) => schedule.read(&trigger.metric, now),
                Source::Resource(resource) => {
                    let samples = pods.samples.get_or_try_init(|| pods.list("metrics.k8s.io/v1beta1", "")).await?;
                    resource.usage(pods.all().await?, samples, now).map(Reading::Usage)
                }
                _ => self.probes.read(self.subject(), trigger, &self.endpoints(trigger).await?).await,
            }
        };
        match reading.await {
            Ok(reading) => Ok(reading),
            Err(error) => Err(self.probes.redact(self.key.namespace(), trigger, error).await),
        }
    }

    async fn endpoints(&self, trigger: &Trigger) -> Result<Vec<SocketAddr>, String> {
        let (Some((namespace, name)), Source::MetricsApi { fetch, .. }) = (trigger.service(), &trigger.source) else {
            return Ok(Vec::new());
        };
        let key = ObjectRef::new(Kind::Endpoints, namespace, name);
        let found = self.get::<Endpoints>(&key).await.map_err(|error| format!("cannot read {key}: {error}"))?;
        let mut endpoints = Vec::new();
        for subset in found.unwrap_or_default().subsets.into_iter().flatten() {
            let ports = || subset.ports.iter().flatten().filter_map(|it| u16::try_from(it.port).ok());
            let port = ports().find(|port| Some(*port) == fetch.url.port_or_known_default()).or(ports().next());
            let addresses = subset.addresses.iter().flatten();
            endpoints.extend(addresses.filter_map(|it| Some(SocketAddr::new(it.ip.parse().ok()?, port?))));
        }
        match endpoints.len() {
            ..=MOST_ENDPOINTS => Ok(endpoints),
            count => Err(format!(
                "the Service has {count} endpoints, and at most {MOST_ENDPOINTS} are asked: use Prometheus"
            )),
        }
    }
}
