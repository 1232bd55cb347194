//! Metric providers. Each has a module, and an arm in the matches below; limits, sharing,
//! conditions and redaction are applied around it by the measurer.

mod cloud_watch;
mod datadog;
mod graphite;
mod influxdb;
pub mod job;
pub mod job_set;
mod json_path;
mod new_relic;
mod pod_secrets;
mod profile;
mod prometheus;
mod reading;
mod vendor;
mod web;

use serin_crds::{Metric, MetricProvider, PrometheusMetric};

pub use self::json_path::first_match as first_json_path_match;
pub use self::profile::{Profile, ProfileKeys};
pub(crate) use self::prometheus::{Grid, find_partial_reason};
pub use self::prometheus::{estimate_prometheus_reply_bytes, read_prometheus_reply, read_prometheus_series};
pub(crate) use self::reading::{Reading, Series, Trouble, Value};
use crate::measure::{MeasurerOptions, Services};
use crate::net::{check_sigv4, http_url};
use crate::text::excerpt;
use crate::{Secrets, compare};

/// Everything that decides a provider's answer, credentials included: equal queries may share a request.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Query {
    Prometheus(prometheus::Query),
    Web(web::Query),
    Vendor(vendor::Query),
}

impl Query {
    pub(crate) async fn new(
        provider: &MetricProvider,
        options: &MeasurerOptions,
        services: &Services,
        namespace: &str,
        secrets: &Secrets,
    ) -> Result<Self, String> {
        let of_vendor = match provider {
            MetricProvider { prometheus: Some(metric), .. } => {
                return prometheus::Query::new(metric, None, options, namespace).map(Self::Prometheus);
            }
            MetricProvider { web: Some(metric), .. } => {
                return web::Query::new(metric, &options.credentials, namespace).map(Self::Web);
            }
            MetricProvider { datadog: Some(metric), .. } => datadog::query(metric, secrets.profile()?),
            MetricProvider { new_relic: Some(metric), .. } => new_relic::query(metric, secrets.profile()?),
            MetricProvider { influxdb: Some(metric), .. } => influxdb::query(metric, secrets.profile()?),
            MetricProvider { graphite: Some(metric), .. } => graphite::query(metric, &options.credentials, namespace),
            MetricProvider { cloud_watch: Some(metric), .. } => cloud_watch::query(metric, services).await,
            _ => Err(unsupported(provider)),
        };
        of_vendor.map(Self::Vendor)
    }

    /// One whose answer is a [`Value::Series`].
    pub(crate) fn over(
        metric: &PrometheusMetric,
        grid: Grid,
        options: &MeasurerOptions,
        namespace: &str,
    ) -> Result<Self, String> {
        prometheus::Query::new(metric, Some(grid), options, namespace).map(Self::Prometheus)
    }

    pub(crate) fn provider(&self) -> &'static str {
        match self {
            Self::Prometheus(_) => "prometheus",
            Self::Web(_) => "web",
            Self::Vendor(query) => query.provider(),
        }
    }

    /// The server whose limits this query counts against.
    pub(crate) fn address(&self) -> String {
        match self {
            Self::Prometheus(query) => query.address(),
            Self::Web(query) => query.address(),
            Self::Vendor(query) => query.endpoint.origin(),
        }
    }

    pub(crate) async fn send(&self, services: &Services, namespace: &str) -> Result<Reading, Trouble> {
        match self {
            Self::Prometheus(query) => query.send(services, namespace).await,
            // Boxed, so that the usual query's future stays small.
            Self::Web(query) => Box::pin(query.send(services, namespace)).await,
            Self::Vendor(query) => Box::pin(query.send(services, namespace)).await,
        }
    }
}

/// The key under which a metric's result shows its query, which is empty if it does not; and that query.
pub(crate) fn query_text(provider: &MetricProvider) -> Option<(&'static str, &str)> {
    Some(match provider {
        MetricProvider { prometheus: Some(metric), .. } => ("ResolvedPrometheusQuery", &metric.query),
        MetricProvider { new_relic: Some(metric), .. } => ("ResolvedNewRelicQuery", &metric.query),
        MetricProvider { datadog: Some(metric), .. } => ("", metric.queries.values().next().unwrap_or(&metric.query)),
        MetricProvider { graphite: Some(metric), .. } => ("", &metric.query),
        MetricProvider { influxdb: Some(metric), .. } => ("", &metric.query),
        _ => return None,
    })
}

/// Requires exactly one provider, and nothing in it that would be ignored.
pub(crate) fn check_support(provider: &MetricProvider) -> Result<(), String> {
    const MEASURED: [&str; 6] = ["datadog", "newRelic", "cloudWatch", "graphite", "influxdb", "plugin serin/compare"];
    match (names(provider).as_slice(), provider) {
        ([], _) => Err("no provider specified".into()),
        ([_], MetricProvider { web: Some(metric), .. }) => web::check_support(metric),
        // An address from an argument or a flag is judged when it is known.
        ([_], MetricProvider { prometheus: Some(metric), .. }) => http_url(&metric.address)
            .filter(|_| !metric.address.contains("{{"))
            .map_or(Ok(()), |url| check_sigv4(&metric.authentication.sigv4, &url, metric.insecure)),
        ([name], _) if MEASURED.contains(&name.as_str()) || job::runs_pods(provider) => Ok(()),
        ([_], _) => Err(unsupported(provider)),
        (several, _) => Err(format!("multiple providers specified ({}): keep one", excerpt(&several.join(", ")))),
    }
}

/// What can be said against a provider's settings before anything is asked. `metric` has its arguments in place.
pub(crate) fn validate(metric: &Metric) -> Result<(), String> {
    check_support(&metric.provider)?;
    match &metric.provider {
        MetricProvider { datadog: Some(metric), .. } => datadog::validate(metric).map(drop),
        MetricProvider { new_relic: Some(metric), .. } => new_relic::validate(metric).map(drop),
        MetricProvider { cloud_watch: Some(metric), .. } => cloud_watch::validate(metric).map(drop),
        provider => job::validate(provider)
            .and_then(|()| job_set::validate(provider))
            .and_then(|()| compare::validate(metric))
            .map_err(|error| error.to_string()),
    }
}

/// Why this version cannot measure a run that another controller could.
pub fn unsupported_provider(spec: &serin_crds::AnalysisRunSpec) -> Option<String> {
    let mut refusals = spec.metrics.iter().filter_map(|metric| Some((metric, check_support(&metric.provider).err()?)));
    refusals.find(|(metric, _)| names(&metric.provider).len() == 1).map(|(_, refusal)| refusal)
}

fn unsupported(provider: &MetricProvider) -> String {
    format!(
        "this version of Serin does not support provider {}: use prometheus, web, job, datadog, newRelic, cloudWatch, \
         graphite, influxdb, or the plugins serin/compare and serin/jobset",
        excerpt(&names(provider).join(", "))
    )
}

fn names(provider: &MetricProvider) -> Vec<String> {
    let plugins = provider.plugin.keys().map(|name| format!("plugin {name}"));
    let mut names: Vec<_> = provider.keys().filter(|key| *key != "plugin").map(Into::into).chain(plugins).collect();
    names.sort();
    names
}
