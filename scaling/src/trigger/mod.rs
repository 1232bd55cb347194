//! A trigger whose settings and credentials are all known, and what reading it gives.

mod access;
mod rehearsal;
mod schedule;
mod settings;

use std::collections::BTreeMap;
use std::time::Duration;

use serin_analysis::net::Tls;
use serin_analysis::{Fetch, Secrets, guard};
use serin_crds::FieldError;
use serin_crds::keda::TriggerSpec;
use url::Url;

pub use self::rehearsal::rehearse;
pub use self::schedule::Schedule;
pub use self::settings::Parameters;
use self::settings::Settings;
use crate::read::location::Location;
use crate::usage::{Resource, Usage};

/// With bound credentials, only their own parameters may set these.
const CHANGE_THE_CALLER_OR_SERVER: [&str; 8] =
    ["customHeaders", "customAuthHeader", "customAuthValue", "keyParamName", "username", "ca", "caCert", "enableTLS"];

/// The settings that name a trigger's server.
pub const ADDRESS_KEYS: [&str; 3] = ["serverAddress", "url", "scalerAddress"];
const GRPC_SCHEME: &str = "dns:///";

pub(crate) const TYPES: [&str; 7] = ["prometheus", "cron", "metrics-api", "cpu", "memory", "external", "external-push"];

#[derive(Clone, PartialEq)]
pub struct Trigger {
    pub source: Source,
    /// Without the position in front. An external scaler gives its own.
    pub metric: String,
    /// To keep out of errors.
    pub secrets: Secrets,
}

#[derive(Clone, PartialEq)]
pub enum Source {
    Prometheus { fetch: Fetch, goal: Goal, ignores_null: bool },
    MetricsApi { fetch: Fetch, goal: Goal, location: Location, aggregation: Option<Aggregation> },
    Cron(Box<Schedule>),
    Resource(Resource),
    External(External),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Goal {
    pub target: f64,
    pub activation: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregation {
    Average,
    Sum,
    Max,
    Min,
}

#[derive(Clone, PartialEq)]
pub struct External {
    /// A host and port.
    pub address: String,
    pub tls: Option<Tls>,
    pub metadata: BTreeMap<String, String>,
    pub timeout: Duration,
    pub pushes: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    Metrics { metrics: Vec<Metric>, is_active: bool },
    Usage(Usage),
}

/// The numbers are in thousandths, as a HorizontalPodAutoscaler gets them.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    pub name: String,
    pub value: f64,
    pub target: f64,
}

impl Metric {
    pub(crate) fn new(name: &str, value: f64, target: f64) -> Self {
        let thousandths = |number: f64| if number.is_finite() && number > 0.0 { (number * 1e3).round() } else { 0.0 };
        Self { name: name.into(), value: thousandths(value), target: thousandths(target).max(1.0) }
    }
}

impl Reading {
    pub fn of(metric: &str, value: f64, goal: Goal) -> Self {
        Self::Metrics { metrics: vec![Metric::new(metric, value, goal.target)], is_active: value > goal.activation }
    }

    pub fn is_active(&self) -> bool {
        matches!(self, Self::Metrics { is_active: true, .. })
    }

    pub fn metrics(&self) -> &[Metric] {
        match self {
            Self::Metrics { metrics, .. } => metrics,
            Self::Usage(_) => &[],
        }
    }

    /// The sum of its metrics, in whole units.
    pub fn total(&self) -> f64 {
        self.metrics().iter().map(|metric| metric.value).sum::<f64>() / 1e3
    }
}

impl Trigger {
    /// The error's path begins within the trigger, and it quotes no credential.
    pub fn new(spec: &TriggerSpec, parameters: &Parameters) -> Result<Self, FieldError> {
        let secrets = parameters.secrets();
        let parsed = source(spec, &Settings { metadata: &spec.metadata, parameters, asked: None });
        let (source, metric) =
            parsed.map_err(|problem| FieldError { message: secrets.redact(&problem.message), ..problem })?;
        Ok(Self { source, metric: secrets.redact(&metric).replace(['/', '.', ':', '%', '(', ')'], "-"), secrets })
    }

    /// For credentials that may go only to `places`: URLs, or for an external scaler `HOST:PORT`.
    pub fn bind<'a>(&mut self, spec: &TriggerSpec, mut places: impl Iterator<Item = &'a str>) -> Result<(), String> {
        let mut keys = spec.metadata.keys().map(|key| key.trim_end_matches(settings::FROM_ENV));
        if let Some(key) = keys.find(|key| CHANGE_THE_CALLER_OR_SERVER.contains(key)) {
            return Err(format!("its credentials are bound to their address, so metadata cannot set {key}: remove it"));
        }
        let (is_listed, is_insecure) = match &mut self.source {
            Source::Prometheus { fetch, .. } | Source::MetricsApi { fetch, aggregation: None, .. } => {
                fetch.is_bound = true;
                let is_within = |place: &str| place.parse().is_ok_and(|prefix| guard::is_within(&prefix, &fetch.url));
                (places.any(is_within), fetch.tls.insecure)
            }
            Source::External(External { address, tls, .. }) => (
                places.any(|place| place.trim_start_matches(GRPC_SCHEME).eq_ignore_ascii_case(address)),
                tls.as_ref().is_some_and(|tls| tls.insecure),
            ),
            // Whoever writes a Service's Endpoints would choose where they go.
            Source::MetricsApi { .. } | Source::Cron(_) | Source::Resource(_) => (false, false),
        };
        // The authentication's owner may turn verification off; the trigger's author may not.
        let sets_unsafe_ssl = spec.metadata.keys().any(|key| key.trim_end_matches(settings::FROM_ENV) == "unsafeSsl");
        match (is_listed, is_insecure && sets_unsafe_ssl) {
            (true, false) => Ok(()),
            (true, true) => Err("its credentials are bound to their address, so metadata cannot set unsafeSsl: remove it".into()),
            (false, _) => {
                Err("its credentials may go only to an address that it supplies, or lists in its annotation serin.dev/destinations".into())
            }
        }
    }

    pub fn pushes(&self) -> bool {
        matches!(self.source, Source::External(External { pushes: true, .. }))
    }

    /// The namespace and name of the Service, each of whose endpoints is to be asked.
    pub fn service(&self) -> Option<(&str, &str)> {
        let Source::MetricsApi { fetch, aggregation: Some(_), .. } = &self.source else { return None };
        service_of(&fetch.url)
    }
}

/// Also returns the metric's name.
fn source(spec: &TriggerSpec, settings: &Settings) -> Result<(Source, String), FieldError> {
    match spec.type_.as_str() {
        "prometheus" => prometheus(settings),
        "metrics-api" => metrics_api(settings),
        "cron" => Schedule::new(settings).map(|(schedule, name)| (Source::Cron(Box::new(schedule)), name)),
        "cpu" | "memory" => resource(spec, settings),
        "external" | "external-push" => external(settings, spec.type_ == "external-push"),
        other => Err(unknown_type(other)),
    }
}

pub(crate) fn unknown_type(name: &str) -> FieldError {
    FieldError::invalid("type", name, format!("Serin has no such trigger: use one of {}", TYPES.join(", ")))
}

fn service_of(url: &Url) -> Option<(&str, &str)> {
    let mut parts = url.domain()?.split('.');
    parts.next().zip(parts.next()).map(|(name, namespace)| (namespace, name))
}

/// An instant query at `base`, which counts against the same limits as analyses' queries there.
pub(crate) fn prometheus_fetch(mut base: Url, query: &str, timeout: Duration) -> Fetch {
    let path = base.path().trim_end_matches('/').to_owned();
    let address = format!("{}{path}", base.origin().ascii_serialization());
    base.set_path(&format!("{path}/api/v1/query"));
    base.query_pairs_mut().append_pair("query", query);
    Fetch::new("prometheus", address, base, timeout)
}

fn prometheus(settings: &Settings) -> Result<(Source, String), FieldError> {
    settings.refuse(&["awsRegion", "cloud", "credentials"], "Serin signs no cloud requests: use a proxy that does")?;
    let mut fetch = prometheus_fetch(settings.url("serverAddress")?, settings.required("query")?, settings.timeout()?);
    let namespace = settings.get("namespace").map(|name| ("namespace".to_owned(), name.to_owned()));
    fetch.url.query_pairs_mut().extend_pairs(namespace.into_iter().chain(settings.pairs("queryParameters")?));
    fetch.headers = settings.pairs("customHeaders")?;
    access::authenticate(&mut fetch, settings, "custom")?;
    let goal = settings.goal("threshold", "activationThreshold")?;
    Ok((
        Source::Prometheus { fetch, goal, ignores_null: settings.flag("ignoreNullValues", true)? },
        "prometheus".into(),
    ))
}

fn metrics_api(settings: &Settings) -> Result<(Source, String), FieldError> {
    let (url, path) = (settings.url("url")?, settings.required("valueLocation")?);
    let location = Location::new(settings.get("format").unwrap_or("json"), path)?;
    let choices = [
        ("average", Aggregation::Average),
        ("sum", Aggregation::Sum),
        ("max", Aggregation::Max),
        ("min", Aggregation::Min),
    ];
    let aggregation = settings.choice("aggregationType", &choices)?;
    let aggregation = settings.flag("aggregateFromKubeServiceEndpoints", false)?.then_some(aggregation);
    if aggregation.is_some() && service_of(&url).is_none() {
        return Err(FieldError::new(
            "metadata.url",
            "Invalid value: to ask each endpoint, write the host as SERVICE.NAMESPACE",
        ));
    }
    let mut fetch = Fetch::new("metrics-api", url.origin().ascii_serialization(), url, settings.timeout()?);
    access::authenticate(&mut fetch, settings, "apiKey")?;
    let goal = settings.goal("targetValue", "activationTargetValue")?;
    Ok((Source::MetricsApi { fetch, goal, location, aggregation }, format!("metric-api-{path}")))
}

fn resource(spec: &TriggerSpec, settings: &Settings) -> Result<(Source, String), FieldError> {
    settings.refuse(&["type"], "it has moved: set the trigger's metricType")?;
    let (text, is_utilization) = (settings.required("value")?, spec.metric_type == "Utilization");
    let (target, expected) = match is_utilization {
        true => (text.parse::<u32>().ok().map(f64::from), "a whole percentage above 0"),
        false => (serin_crds::parse_quantity(text).map(|it| (it * 1e3).round()), "a quantity above 0, such as 500m"),
    };
    let target = target.filter(|target| *target > 0.0);
    let target = target.ok_or_else(|| FieldError::invalid("metadata.value", text, format!("must be {expected}")))?;
    let container = settings.get("containerName").map(Into::into);
    let resource = Resource { name: spec.type_.clone(), container, target, is_utilization };
    Ok((Source::Resource(resource), spec.type_.clone()))
}

fn external(settings: &Settings, pushes: bool) -> Result<(Source, String), FieldError> {
    let given = settings.required("scalerAddress")?;
    let address = given.strip_prefix(GRPC_SCHEME).unwrap_or(given);
    if !address.parse().is_ok_and(|it: http::uri::Authority| it.port().is_some() && !address.contains('@')) {
        return Err(FieldError::invalid("metadata.scalerAddress", given, "must be HOST:PORT"));
    }
    let tls = access::tls(settings, ["caCert", "tlsClientCert", "tlsClientKey"])?;
    let has_certificates = tls.authority.is_some() || tls.identity.is_some();
    let tls = (settings.flag("enableTLS", false)? || has_certificates).then_some(tls);
    let (metadata, timeout) = (settings.for_scaler(), settings.timeout()?);
    Ok((Source::External(External { address: address.into(), tls, metadata, timeout, pushes }), "external".into()))
}

#[cfg(test)]
mod tests;
