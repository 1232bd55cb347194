//! Any HTTP endpoint. Conditions see the first JSONPath match in its reply, or the reply itself if that is not JSON.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use reqwest::Method;
use serin_conditions::memory::JsonShape;
use serin_crds::WebMetric;

use super::{Reading, Trouble, Value, json_path};
use crate::budget;
use crate::guard::Credentials;
use crate::json::Node;
use crate::measure::Services;
use crate::net::{Endpoint, Request, Tls, http_url};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Query {
    endpoint: Endpoint,
    method: Method,
    content_type: Option<&'static str>,
    body: Option<String>,
    json_path: String,
    timeout: Duration,
    /// A request that may change something equals no other, so that it is never shared.
    serial: Option<u64>,
}

pub(super) fn check_support(metric: &WebMetric) -> Result<(), String> {
    let authentication = &metric.authentication;
    if authentication.sigv4 == Default::default() && authentication.basic_auth == Default::default() {
        return Ok(());
    }
    Err("provider.web.authentication takes only oauth2: send other credentials in headers".into())
}

impl Query {
    pub(super) fn new(metric: &WebMetric, credentials: &Credentials, namespace: &str) -> Result<Self, String> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let url = http_url(&metric.url)
            .ok_or("web url is not a URL: give a scheme and host, as in http://checks:8080/health")?;
        let method = match &*metric.method {
            "" | "GET" => Method::GET,
            "POST" => Method::POST,
            "PUT" => Method::PUT,
            _ => return Err("web method must be GET, POST or PUT".into()),
        };
        let (content_type, body) = match (&*metric.body, &metric.json_body) {
            ("", None) => (None, None),
            _ if method == Method::GET => return Err("a web body or jsonBody needs the method POST or PUT".into()),
            (text, None) => (None, Some(text.into())),
            ("", Some(json)) => (Some("application/json"), Some(json.to_string())),
            _ => return Err("web has both body and jsonBody: remove one".into()),
        };
        let tls = Tls { insecure: metric.insecure, ..Tls::default() };
        let endpoint = Endpoint::new("web", url).with_own(&metric.headers, &metric.authentication, tls)?;
        let seconds = u64::try_from(metric.timeout_seconds).ok().filter(|seconds| *seconds > 0);
        Ok(Self {
            endpoint: endpoint.with_central(credentials, namespace)?,
            serial: (method != Method::GET).then(|| SERIAL.fetch_add(1, Ordering::Relaxed)),
            json_path: if metric.json_path.is_empty() { "{$}".into() } else { metric.json_path.clone() },
            timeout: seconds.map_or(DEFAULT_TIMEOUT, Duration::from_secs),
            method,
            content_type,
            body,
        })
    }

    pub(super) fn address(&self) -> String {
        self.endpoint.origin()
    }

    pub(super) async fn send(&self, services: &Services, namespace: &str) -> Result<Reading, Trouble> {
        let Self { endpoint, method, content_type, body, .. } = self;
        let request = Request {
            method: method.clone(),
            url: endpoint.url.clone(),
            content_type: *content_type,
            body: body.clone(),
        };
        let late = |_| format!("{} did not answer within timeoutSeconds ({:?})", self.address(), self.timeout);
        let sent = endpoint.send(&services.transport, &request, "the request failed");
        let reply = budget::timeout(self.timeout, sent).await.map_err(late)??;
        if !reply.status.is_success() {
            let message = format!("received non 2xx response code: {}", reply.status.as_u16());
            return Err(Trouble { message, retry_after: reply.retry_after });
        }
        let path = self.json_path.clone();
        let estimate = |body: &[u8]| JsonShape::scan(body).estimate_value_bytes();
        Ok(services.decode(namespace, reply.body, estimate, move |body| read(body, &path)).await??)
    }
}

fn read(body: &[u8], path: &str) -> Result<Reading, String> {
    let text = String::from_utf8_lossy(body);
    let value = match serde_json::from_str::<Node>(&text) {
        Ok(document) => json_path::read_first_match(path, &document, Value::from_node)?,
        Err(_) => Value::Text(text.into_owned()),
    };
    let warning = (!path.contains('{')).then(|| "jsonPath has no braces, so it is text and not a path".into());
    let reading = Reading::of(value);
    // Such as `{"data": []}`, which is not empty and has no value.
    let has_empty_series = !reading.is_empty && reading.value.count_nan().1 == 0;
    Ok(Reading { has_empty_series, warnings: warning.into_iter().collect(), ..reading })
}
