//! The requests that pods pretend to serve. Counters are worked out from elapsed time, so nothing ticks.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use kube::ResourceExt;
use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Binomial, Distribution};

use super::behaviour::Behaviour;
use super::pod::Pod;

const REQUESTS_PER_POD_SECOND: f64 = 100.0;
const LATENCY_BUCKETS: [f64; 11] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];

/// The pods that share a set of series.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Version {
    namespace: String,
    tag: String,
    /// Rendered once, since every scrape repeats them.
    labels: String,
}

impl Version {
    pub fn of(pod: &Pod, tag: &str) -> Self {
        let label = |key| pod.labels().get(key).map_or("", String::as_str);
        Self::new(&pod.namespace().unwrap_or_default(), label("app"), tag, label("rollouts-pod-template-hash"))
    }

    fn new(namespace: &str, app: &str, tag: &str, hash: &str) -> Self {
        // The API server restricts names and labels, but an image may be any text.
        let version = tag.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let labels =
            format!(r#"namespace="{namespace}",app="{app}",version="{version}",rollouts_pod_template_hash="{hash}""#);
        Self { namespace: namespace.to_owned(), tag: tag.to_owned(), labels }
    }
}

struct Counters {
    pods: u32,
    ready_pods: u32,
    error_rate: f64,
    mean_latency: Option<Duration>,
    successes: f64,
    errors: f64,
    as_of: Instant,
    /// The fraction of a request that was left over at `as_of`.
    pending_request: f64,
    random: Xoshiro256PlusPlus,
}

impl Counters {
    /// The sampling noise is seeded by `version`.
    fn new(version: &Version, error_rate: f64, mean_latency: Option<Duration>) -> Self {
        let mut hasher = DefaultHasher::new();
        version.hash(&mut hasher);
        Self {
            pods: 0,
            ready_pods: 0,
            error_rate,
            mean_latency,
            successes: 0.0,
            errors: 0.0,
            as_of: Instant::now(),
            pending_request: 0.0,
            random: Xoshiro256PlusPlus::seed_from_u64(hasher.finish()),
        }
    }

    /// Must come before any change to `ready_pods` or `error_rate`.
    fn advance(&mut self, now: Instant) {
        let pod_seconds = (now - self.as_of).as_secs_f64() * f64::from(self.ready_pods);
        let requests = self.pending_request + pod_seconds * REQUESTS_PER_POD_SECOND;
        // Each request fails independently with the probability `error_rate`.
        let distribution = Binomial::new(requests as u64, self.error_rate.clamp(0.0, 1.0));
        let errors = distribution.map_or(0, |distribution| distribution.sample(&mut self.random)) as f64;
        self.successes += requests.trunc() - errors;
        self.errors += errors;
        (self.as_of, self.pending_request) = (now, requests.fract());
    }
}

#[derive(Default)]
pub(crate) struct Traffic(Mutex<Ledger>);

#[derive(Default)]
struct Ledger {
    versions: HashMap<Version, Counters>,
    /// By namespace and tag.
    error_rates: HashMap<(String, String), f64>,
    /// Other samples, by whose they are.
    exposed: HashMap<String, String>,
}

impl Traffic {
    pub(super) fn join(&self, version: Version, behaviour: &Behaviour) -> Server<'_> {
        let mut ledger = self.0.lock();
        let error_rate = ledger.error_rates.get(&(version.namespace.clone(), version.tag.clone())).copied();
        let counters = ledger.versions.entry(version.clone()).or_insert_with(|| {
            Counters::new(&version, error_rate.unwrap_or(behaviour.error_rate), behaviour.mean_latency)
        });
        counters.pods += 1;
        Server { traffic: self, version, ready: false }
    }

    pub fn set_error_rate(&self, namespace: &str, tag: &str, rate: f64) {
        let mut ledger = self.0.lock();
        ledger.error_rates.insert((namespace.to_owned(), tag.to_owned()), rate);
        for (version, counters) in &mut ledger.versions {
            if version.namespace == namespace && version.tag == tag {
                counters.advance(Instant::now());
                counters.error_rate = rate;
            }
        }
    }

    pub fn expose(&self, name: &str, samples: &str) {
        self.0.lock().exposed.insert(name.into(), samples.into());
    }

    fn render(&self) -> String {
        let mut ledger = self.0.lock();
        let now = Instant::now();
        ledger.versions.values_mut().for_each(|counters| counters.advance(now));
        ledger.to_string()
    }
}

/// Prometheus' text format.
impl Display for Ledger {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "# TYPE http_requests_total counter")?;
        for (Version { labels, .. }, counters) in &self.versions {
            writeln!(out, r#"http_requests_total{{{labels},code="200"}} {}"#, counters.successes)?;
            writeln!(out, r#"http_requests_total{{{labels},code="500"}} {}"#, counters.errors)?;
        }
        let name = "http_request_duration_seconds";
        writeln!(out, "# TYPE {name} histogram")?;
        for (Version { labels, .. }, counters) in &self.versions {
            let Some(mean) = counters.mean_latency.map(|mean| mean.as_secs_f64()) else { continue };
            let count = counters.successes + counters.errors;
            for bound in LATENCY_BUCKETS {
                // Latencies are exponentially distributed.
                writeln!(out, r#"{name}_bucket{{{labels},le="{bound}"}} {}"#, count * (1.0 - (-bound / mean).exp()))?;
            }
            writeln!(out, r#"{name}_bucket{{{labels},le="+Inf"}} {count}"#)?;
            writeln!(out, "{name}_sum{{{labels}}} {}\n{name}_count{{{labels}}} {count}", count * mean)?;
        }
        self.exposed.values().try_for_each(|samples| writeln!(out, "{samples}"))
    }
}

/// One pod's part in its version's traffic. The series end when the last is dropped.
pub(super) struct Server<'a> {
    traffic: &'a Traffic,
    version: Version,
    ready: bool,
}

impl Server<'_> {
    pub fn set_ready(&mut self, ready: bool) {
        if let Some(counters) = self.traffic.0.lock().versions.get_mut(&self.version) {
            counters.advance(Instant::now());
            counters.ready_pods = counters.ready_pods + u32::from(ready) - u32::from(self.ready);
        }
        self.ready = ready;
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.set_ready(false);
        let versions = &mut self.traffic.0.lock().versions;
        if let Some(counters) = versions.get_mut(&self.version) {
            counters.pods -= 1;
            if counters.pods == 0 {
                versions.remove(&self.version);
            }
        }
    }
}

/// Serves `/metrics` on loopback for as long as the runtime lives.
pub(crate) async fn serve_metrics(traffic: Arc<Traffic>) -> Result<SocketAddr> {
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let metrics = axum::routing::get(move || std::future::ready(traffic.render()));
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/metrics", metrics)).into_future());
    Ok(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_start_at_zero_with_escaped_labels_and_end_with_the_last_pod() {
        let traffic = Traffic::default();
        let join = || traffic.join(Version::new("shop", "web", "a\"b\\c\nd", "5f6"), &Behaviour::default());
        let samples = || {
            let text = traffic.render();
            text.lines().filter(|line| !line.starts_with('#')).map(String::from).collect::<Vec<_>>()
        };
        let (first, second) = (join(), join());
        drop(first);
        let labels = r#"namespace="shop",app="web",version="a\"b\\c\nd",rollouts_pod_template_hash="5f6""#;
        assert_eq!(samples(), ["200", "500"].map(|code| format!(r#"http_requests_total{{{labels},code="{code}"}} 0"#)));
        drop(second);
        assert!(samples().is_empty());
    }

    fn build_counters(tag: &str, error_rate: f64) -> Counters {
        Counters { pods: 3, ready_pods: 2, ..Counters::new(&Version::new("shop", "web", tag, "5f6"), error_rate, None) }
    }

    #[test]
    fn only_ready_pods_count_and_a_new_rate_leaves_the_past_alone() {
        let mut counters = build_counters("v1", 0.0);
        // Each of these steps is less than one request.
        for _ in 0..512 {
            counters.advance(counters.as_of + Duration::from_secs(2) / 512);
        }
        assert_eq!((counters.successes, counters.errors), (400.0, 0.0));
        counters.error_rate = 1.0;
        counters.advance(counters.as_of + Duration::from_secs(1));
        assert_eq!((counters.successes, counters.errors), (400.0, 200.0));
    }

    #[test]
    fn errors_are_binomial_and_seeded_by_the_version() {
        let sample_errors = |tag: &str| {
            let mut counters = build_counters(tag, 0.3);
            let advance_one_second = |_| {
                counters.advance(counters.as_of + Duration::from_secs(1));
                std::mem::take(&mut counters.errors)
            };
            (0..2000).map(advance_one_second).collect::<Vec<_>>()
        };
        let samples = sample_errors("v1");
        let mean = samples.iter().sum::<f64>() / 2000.0;
        let variance = samples.iter().map(|errors| (errors - mean).powi(2)).sum::<f64>() / 2000.0;
        // For 200 requests, the mean is 200 × 0.3 and the variance 200 × 0.3 × 0.7.
        assert!((mean - 60.0).abs() < 1.0 && (variance - 42.0).abs() < 6.0, "{mean} {variance}");
        assert!(samples == sample_errors("v1") && samples != sample_errors("v2"));
    }
}
