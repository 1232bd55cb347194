//! Instant and range queries against Prometheus and the servers that share its API.

mod reply;

pub(crate) use self::reply::find_partial_reason;
pub use self::reply::{estimate_prometheus_reply_bytes, read_prometheus_reply, read_prometheus_series};

use std::time::Duration;

use jiff::Timestamp;
use prometheus_http_query::{Client, Error};
use reqwest::header::HeaderMap;
use reqwest::{Method, Response, StatusCode};
use serin_crds::{PrometheusMetric, PrometheusRangeQueryArgs, duration};
use url::Url;
use url::form_urlencoded::Serializer;

use super::{Reading, Trouble};
use crate::budget::{self, SMALL_INPUT_BYTES};
use crate::measure::{MeasurerOptions, Services};
use crate::net::{Endpoint, Reply, Request, Tls, describe, http_url};

const DEFAULT_TIMEOUT_SECONDS: i64 = 30;

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Query {
    endpoint: Endpoint,
    promql: String,
    range: Option<Range>,
    grid: Option<Grid>,
    timeout: Duration,
}

/// Instants in Unix seconds, from `start` to `end` inclusive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Grid {
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) step: i64,
}

/// The bounds are expressions, evaluated when the query is sent.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Range {
    start: String,
    end: String,
    step: Duration,
}

/// In Unix seconds.
#[derive(Clone, Copy)]
enum Window {
    Instant(f64),
    Range { start: i64, end: i64, step: f64 },
}

impl Query {
    /// With a `grid`, the answer keeps its series and their times.
    pub(super) fn new(
        metric: &PrometheusMetric,
        grid: Option<Grid>,
        options: &MeasurerOptions,
        namespace: &str,
    ) -> Result<Self, String> {
        let address =
            if metric.address.is_empty() { options.default_address.as_deref().unwrap_or("") } else { &metric.address };
        let tls = Tls { insecure: metric.insecure, ..Tls::default() };
        let endpoint =
            Endpoint::new("prometheus", base_url(address)?).with_own(&metric.headers, &metric.authentication, tls)?;
        let seconds = u64::try_from(metric.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS)).ok().filter(|n| *n > 0);
        Ok(Self {
            endpoint: endpoint.with_central(&options.credentials, namespace)?,
            promql: metric.query.clone(),
            range: metric.range_query.as_ref().map(Range::new).transpose()?,
            grid,
            timeout: Duration::from_secs(seconds.ok_or("prometheus timeout must be a number of seconds above 0")?),
        })
    }

    /// Without credentials.
    pub(super) fn address(&self) -> String {
        self.endpoint.origin() + self.endpoint.url.path().trim_end_matches('/')
    }

    pub(super) async fn send(&self, services: &Services, namespace: &str) -> Result<Reading, Trouble> {
        let now = services.now();
        let window = match (self.grid, self.range.clone()) {
            (Some(Grid { start, end, step }), _) => Window::Range { start, end, step: step as f64 },
            (None, Some(range)) => services.evaluate(namespace, 0, move || range.at(now)).await??,
            (None, None) => Window::Instant(now.as_millisecond() as f64 / 1000.0),
        };
        let late =
            |_| format!("Prometheus at {} did not answer within the timeout of {:?}", self.address(), self.timeout);
        let Reply { status, body, retry_after } =
            budget::timeout(self.timeout, self.exchange(services, window)).await.map_err(late)??;
        let decode = if self.grid.is_some() { reply::decode_series } else { reply::decode };
        // A small reply takes less time to decode than to hand to another thread.
        let reading = match body.len() <= SMALL_INPUT_BYTES {
            true => decode(status, &body),
            false => {
                services
                    .decode(namespace, body, estimate_prometheus_reply_bytes, move |body| decode(status, body))
                    .await?
            }
        };
        reading.map_err(|message| Trouble { message, retry_after })
    }

    async fn exchange(&self, services: &Services, window: Window) -> Result<Reply, String> {
        if self.endpoint.aws.is_some() {
            return Box::pin(self.send_signed(services, window)).await;
        }
        let send = |pool: reqwest::Client, headers: HeaderMap| async move {
            let client = Client::from(pool, self.endpoint.url.as_str()).map_err(|error| error.to_string())?;
            let response = self.request(&client, &headers, window, Method::POST).await?;
            match response.status() {
                StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED => {
                    self.request(&client, &headers, window, Method::GET).await
                }
                _ => Ok(response),
            }
        };
        self.endpoint.exchange(&services.transport, send).await
    }

    async fn request(
        &self,
        client: &Client,
        headers: &HeaderMap,
        window: Window,
        method: Method,
    ) -> Result<Response, String> {
        // The client's two builders have these methods in common, but no trait.
        macro_rules! send {
            ($builder:expr) => {{
                let builder = headers.iter().fold($builder, |builder, (name, value)| builder.header(name, value));
                if method == Method::POST { builder.post_raw().await } else { builder.get_raw().await }
            }};
        }
        let sent = match window {
            Window::Instant(time) => send!(client.query(&self.promql).query("time", time)),
            Window::Range { start, end, step } => send!(client.query_range(&self.promql, start, end, step)),
        };
        sent.map_err(|error| {
            let cause = if let Error::Client(error) = &error { error.inner().map(describe) } else { None };
            format!("cannot query Prometheus at {}: {}", self.address(), cause.unwrap_or_else(|| error.to_string()))
        })
    }

    /// A signature covers the body, which the client does not show.
    async fn send_signed(&self, services: &Services, window: Window) -> Result<Reply, String> {
        let (path, times) = match window {
            Window::Instant(time) => ("/api/v1/query", vec![("time", time)]),
            Window::Range { start, end, step } => {
                ("/api/v1/query_range", vec![("start", start as f64), ("end", end as f64), ("step", step)])
            }
        };
        let times = times.into_iter().map(|(name, seconds)| (name, seconds.to_string()));
        let form = Serializer::new(String::new()).append_pair("query", &self.promql).extend_pairs(times).finish();
        let request = Request::post(self.endpoint.at(path), "application/x-www-form-urlencoded", form);
        self.endpoint
            .send(&services.transport, &request, &format!("cannot query Prometheus at {}", self.address()))
            .await
    }
}

impl Range {
    fn new(args: &PrometheusRangeQueryArgs) -> Result<Self, String> {
        let step = duration::parse(&args.step).ok().filter(|step| step.is_positive());
        let step = step.ok_or("failed to parse rangeQuery.step as duration: give one above 0, such as 1m")?;
        Ok(Self { start: args.start.clone(), end: args.end.clone(), step: step.unsigned_abs() })
    }

    fn at(&self, now: Timestamp) -> Result<Window, String> {
        let bound = |field, expression| {
            serin_conditions::evaluate_time(expression, now)
                .map_err(|error| format!("failed to parse rangeQuery.{field} as time: {error}"))
        };
        Ok(Window::Range {
            start: bound("start", &self.start)?.as_second(),
            end: bound("end", &self.end)?.as_second(),
            step: self.step.as_secs_f64(),
        })
    }
}

fn base_url(address: &str) -> Result<Url, String> {
    if address.is_empty() {
        return Err("prometheus address is not configured: set provider.prometheus.address, \
                    or give Serin --prometheus-address"
            .into());
    }
    let mut url = http_url(address)
        .ok_or("prometheus address is not a URL: give a scheme and host, as in http://prometheus:9090")?;
    // The client would turn a trailing slash into `//api`.
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);
    // It would also drop these parameters, and they may be what selects a tenant's data.
    if path.is_empty() && url.query().is_some() {
        return Err("prometheus address has URL parameters but no path: move them into headers or the query".into());
    }
    Ok(url)
}
