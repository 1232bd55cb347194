//! Asks triggers and workers. This is the only part that does I/O.

mod connections;
mod external;
pub(crate) mod location;
mod worker;

use std::net::SocketAddr;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::BoxStream;
use jiff::Timestamp;
use serin_analysis::budget::Held;
use serin_analysis::net::Reply;
use serin_analysis::{Fetch, Measurer, estimate_prometheus_reply_bytes, read_prometheus_series};

use self::connections::Connections;
use self::location::Location;
use crate::drain::{Signal, Verb, Word};
use crate::trigger::{Aggregation, Reading, Source, Trigger};

const CONCURRENT_ENDPOINTS: usize = 8;

/// The ScaledObject, ScaledJob or pod that a request is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
}

/// Everything outside the cluster's API that scaling listens to. A simulation stands in for it.
#[async_trait]
pub trait Probes: Send + Sync {
    /// For every trigger but cron, cpu and memory. `endpoints` are those of [`Trigger::service`].
    async fn read(&self, subject: Subject<'_>, trigger: &Trigger, endpoints: &[SocketAddr]) -> Result<Reading, String>;

    /// Opens a push scaler's stream, once. Each item says whether there is work.
    async fn pushes(
        &self,
        subject: Subject<'_>,
        trigger: &Trigger,
    ) -> Result<BoxStream<'static, Result<bool, String>>, String>;

    /// A worker ignores a request whose `order` is below one that it has seen.
    async fn ask(&self, pod: Subject<'_>, signal: &Signal, verb: Verb, order: u64) -> Result<Word, String>;

    async fn evaluate(
        &self,
        namespace: &str,
        formula: String,
        variables: Vec<(String, Option<f64>)>,
        now: Timestamp,
    ) -> Result<f64, String>;

    /// Removes the credentials of `trigger` from `error`, in time proportional to their size.
    async fn redact(&self, _namespace: &str, trigger: &Trigger, error: String) -> String {
        trigger.secrets.redact(&error)
    }
}

pub fn evaluate(formula: &str, variables: &[(String, Option<f64>)], now: Timestamp) -> Result<f64, String> {
    let value = serin_conditions::evaluate_number(formula, variables, now).map_err(|error| error.to_string())?;
    if value.is_finite() { Ok(value) } else { Err(format!("it gives {value}: guard against dividing by 0")) }
}

/// The body of a reply that has arrived, which stays charged to its namespace while it is decoded.
struct FetchedBody(Arc<Held<Result<Reply, String>>>);

impl AsRef<[u8]> for FetchedBody {
    fn as_ref(&self) -> &[u8] {
        Result::as_ref(&self.0).map_or(&[], |reply| &reply.body)
    }
}

/// The real ones.
pub struct Network {
    measurer: Measurer,
    default_prometheus: Option<String>,
    connections: Connections,
    workers: worker::Client,
}

impl Network {
    /// Queries share the connections and limits of `measurer`.
    pub fn new(measurer: Measurer, default_prometheus: Option<String>) -> Self {
        Self { measurer, default_prometheus, connections: Connections::default(), workers: worker::Client::default() }
    }

    /// The one sample of a query, if it has one that is a finite number.
    async fn sample(&self, namespace: &str, fetch: &Fetch) -> Result<Option<f64>, String> {
        let samples = self.decode(namespace, fetch, estimate_prometheus_reply_bytes, read_prometheus_series).await?;
        match samples[..] {
            [] => Ok(None),
            [sample] => Ok(sample.is_finite().then_some(sample)),
            _ => Err(format!("the query gives {} series: make them one, as sum(…) does", samples.len())),
        }
    }

    async fn decode<T: Send + 'static>(
        &self,
        namespace: &str,
        fetch: &Fetch,
        estimate: fn(&[u8]) -> usize,
        decode: impl FnOnce(http::StatusCode, &[u8]) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        /// A reply up to this size takes less time to decode than to hand to another thread.
        const SMALL_REPLY: usize = 4 << 10;
        let fetched = self.measurer.fetch(namespace, fetch).await;
        let reply = Result::as_ref(&fetched).map_err(Clone::clone)?;
        let status = reply.status;
        if fetch.provider == "prometheus" && reply.body.len() <= SMALL_REPLY {
            return decode(status, &reply.body);
        }
        self.measurer.decode(namespace, FetchedBody(fetched), estimate, move |body| decode(status, body)).await?
    }

    async fn value(&self, namespace: &str, fetch: &Fetch, location: &Location) -> Result<f64, String> {
        let (estimate, location) = (location.get_memory_estimator(), location.clone());
        let find = move |status: http::StatusCode, body: &[u8]| match status.as_u16() {
            200 => location.find(&String::from_utf8_lossy(body)),
            _ => Err(format!("the server answered {status}")),
        };
        self.decode(namespace, fetch, estimate, find).await
    }

    /// Fails only if every endpoint does.
    async fn aggregate(
        &self,
        namespace: &str,
        (fetch, location, aggregation): (&Fetch, &Location, Aggregation),
        endpoints: &[SocketAddr],
    ) -> Result<f64, String> {
        let ask = async |endpoint: SocketAddr| {
            let mut fetch = fetch.clone();
            // Neither fails for an HTTP address.
            let _ = (fetch.url.set_ip_host(endpoint.ip()), fetch.url.set_port(Some(endpoint.port())));
            self.value(namespace, &fetch, location).await
        };
        let asked: Vec<_> = endpoints.iter().copied().map(&ask).collect();
        let answers: Vec<_> = futures::stream::iter(asked).buffered(CONCURRENT_ENDPOINTS).collect().await;
        let values = answers.iter().flatten().copied();
        let combined = values.clone().reduce(match aggregation {
            Aggregation::Max => f64::max,
            Aggregation::Min => f64::min,
            Aggregation::Sum | Aggregation::Average => |a, b| a + b,
        });
        let divisor = if aggregation == Aggregation::Average { values.count() } else { 1 };
        let first_error = || answers.iter().find_map(|answer| answer.clone().err());
        combined
            .map(|it| it / divisor as f64)
            .ok_or_else(|| first_error().unwrap_or("the Service has no ready endpoint".into()))
    }
}

#[async_trait]
impl Probes for Network {
    async fn read(&self, subject: Subject<'_>, trigger: &Trigger, endpoints: &[SocketAddr]) -> Result<Reading, String> {
        let (value, goal) = match &trigger.source {
            Source::Prometheus { fetch, goal, ignores_null } => {
                let sample = self.sample(subject.namespace, fetch).await?.or(ignores_null.then_some(0.0));
                (sample.ok_or("the result is empty or not a number, and ignoreNullValues is false")?, goal)
            }
            Source::MetricsApi { fetch, goal, location, aggregation: None } => {
                (self.value(subject.namespace, fetch, location).await?, goal)
            }
            Source::MetricsApi { fetch, goal, location, aggregation: Some(aggregation) } => {
                (self.aggregate(subject.namespace, (fetch, location, *aggregation), endpoints).await?, goal)
            }
            Source::External(scaler) => {
                let channel = self.connections.get_channel(scaler, &self.measurer, subject.namespace).await?;
                return external::read(channel, subject, scaler).await;
            }
            Source::Cron(_) | Source::Resource(_) => return Err("this trigger has no server to ask".into()),
        };
        Ok(Reading::of(&trigger.metric, value, *goal))
    }

    async fn pushes(
        &self,
        subject: Subject<'_>,
        trigger: &Trigger,
    ) -> Result<BoxStream<'static, Result<bool, String>>, String> {
        let Source::External(scaler) = &trigger.source else { return Err("this trigger does not push".into()) };
        let channel = self.connections.get_channel(scaler, &self.measurer, subject.namespace).await?;
        external::pushes(channel, subject, scaler).await
    }

    async fn ask(&self, pod: Subject<'_>, signal: &Signal, verb: Verb, order: u64) -> Result<Word, String> {
        let (address, query) = match signal {
            Signal::Handshake(address) => return self.workers.ask(pod, *address, verb, order).await,
            Signal::Query { address, query } => (address.as_deref().or(self.default_prometheus.as_deref()), query),
            Signal::Says { .. } | Signal::Missing(_) => return Err("it has no server to ask".into()),
        };
        let base = address.and_then(|address| address.parse().ok());
        let base = base.ok_or_else(|| format!("set {} to the URL of a Prometheus", crate::drain::BUSY_ADDRESS))?;
        let fetch = crate::trigger::prometheus_fetch(base, query, worker::TIMEOUT);
        match self.sample(pod.namespace, &fetch).await?.ok_or("its busy query gives no number")? {
            busy if busy > 0.0 => Ok(Word::Busy),
            _ => Ok(if verb == Verb::Drain { Word::Drained } else { Word::Idle }),
        }
    }

    async fn evaluate(
        &self,
        namespace: &str,
        formula: String,
        variables: Vec<(String, Option<f64>)>,
        now: Timestamp,
    ) -> Result<f64, String> {
        self.measurer.evaluate(namespace, move || evaluate(&formula, &variables, now)).await?
    }

    async fn redact(&self, namespace: &str, trigger: &Trigger, error: String) -> String {
        let secrets = trigger.secrets.clone();
        self.measurer.compute(namespace, move || secrets.redact(&error)).await.unwrap_or_else(|problem| problem)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    async fn endpoint(reply: &'static str) -> SocketAddr {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(reply)).into_future());
        address
    }

    #[tokio::test]
    async fn endpoints_are_aggregated_unless_all_fail() {
        let network = Network::new(Measurer::new(Default::default(), Arc::new(Timestamp::now)), None);
        let endpoints = [endpoint("broken").await, endpoint(r#"{"size": 2}"#).await, endpoint(r#"{"size": 6}"#).await];
        let read = async |how: &str, endpoints| {
            let metadata = json!({
                "url": "http://queue.shop/stats",
                "valueLocation": "size",
                "targetValue": "1",
                "aggregateFromKubeServiceEndpoints": "true",
                "aggregationType": how,
            });
            let spec = serde_json::from_value(json!({"type": "metrics-api", "metadata": metadata})).unwrap();
            let trigger = Trigger::new(&spec, &Default::default()).unwrap();
            assert_eq!(trigger.service(), Some(("shop", "queue")));
            network.read(Subject { namespace: "shop", name: "web" }, &trigger, endpoints).await.map(|it| it.total())
        };
        for (how, expected) in [("average", 4.0), ("sum", 8.0), ("max", 6.0), ("min", 2.0)] {
            assert_eq!(read(how, &endpoints[..]).await, Ok(expected));
        }
        assert!(read("sum", &endpoints[..1]).await.unwrap_err().contains("not JSON"));
        assert!(read("sum", &[]).await.unwrap_err().contains("no ready endpoint"));
    }
}
