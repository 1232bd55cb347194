//! [`Api`] over a real API server.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use http::{Method, header};
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResourceList, Status};
use kube::client::Body;
use parking_lot::Mutex;
use tokio::io::AsyncRead;
use tokio::time::Instant;
use tokio_util::io::StreamReader;

use super::api::{Api, ApiError, Listing, Request, WatchEvent, WatchFilter, first_list};
use super::list_watch::list_and_watch;
use super::object::{Kind, ObjectRef};

/// Just above the API server's own 34 s limit on a write, so that its reason arrives first.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);
pub(super) const FIELD_MANAGER: &str = "serin";

pub(super) type ResponseBody = Box<dyn AsyncRead + Send + Unpin>;

#[derive(Clone)]
pub struct KubeApi {
    client: kube::Client,
    /// Of the routers' kinds, as discovered.
    versions: Arc<Mutex<BTreeMap<Kind, &'static str>>>,
    preferred_group: Option<Arc<str>>,
    retry_times: Arc<Mutex<HashMap<RetryScope, Instant>>>,
}

/// The requests that one `Retry-After` header delays. It is not all of them, because the API server also sends that
/// header for a single kind whose watch cache cannot start.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RetryScope {
    Objects(Kind),
    Collections(Kind),
    /// The header may come from one tenant's PodDisruptionBudget, so it delays no other request.
    Eviction,
}

impl KubeApi {
    pub fn connect(mut config: kube::Config) -> Result<Self, kube::Error> {
        // kube would repeat a POST for minutes, outside the budget. The queue retries instead, from a new plan.
        config.default_retry = false;
        Ok(Self::new(config.try_into()?))
    }

    pub(crate) fn new(client: kube::Client) -> Self {
        Self { client, versions: Arc::default(), preferred_group: None, retry_times: Arc::default() }
    }

    /// For a kind that two API groups may serve, each with objects of its own, as Traefik's do.
    #[must_use]
    pub fn preferring_group(self, group: Option<&str>) -> Self {
        Self { preferred_group: group.map(Into::into), ..self }
    }

    /// Finds the best version of a router's kind that the cluster serves.
    pub(super) async fn discover(&self, kind: Kind) -> Result<(), ApiError> {
        let mut versions: Vec<_> = kind.api_versions().collect();
        versions.sort_by_key(|version| version.split('/').next() != self.preferred_group.as_deref());
        for version in versions {
            let request = http::Request::get(format!("/apis/{version}")).body(Vec::new()).map_err(to_unanswered)?;
            let served: APIResourceList = match self.read_text(RetryScope::Collections(kind), request).await {
                Err(error) if error.code() == Some(404) => continue,
                text => serde_json::from_str(&text?).map_err(to_unanswered)?,
            };
            if served.resources.iter().any(|resource| resource.name == kind.plural()) {
                self.versions.lock().insert(kind, version);
                return Ok(());
            }
        }
        Err(ApiError::Answered { code: 404, message: format!("the API server serves no {}", kind.plural()) })
    }

    pub(super) fn collection_path(&self, kind: Kind, namespace: Option<&str>) -> String {
        collection_path(self.api_version(kind), kind, namespace)
    }

    /// Sends a LIST or WATCH. `timeout` covers the response's headers.
    pub(super) async fn read_collection(
        &self,
        kind: Kind,
        request: http::Request<Vec<u8>>,
        timeout: Duration,
    ) -> Result<ResponseBody, ApiError> {
        let scope = RetryScope::Collections(kind);
        self.wait_for_retry_time(scope).await;
        let body = with_timeout(timeout, self.send_http(scope, request)).await?;
        Ok(Box::new(StreamReader::new(body.into_data_stream().map_err(std::io::Error::other))))
    }

    async fn read_text(&self, scope: RetryScope, request: http::Request<Vec<u8>>) -> Result<String, ApiError> {
        self.wait_for_retry_time(scope).await;
        with_timeout(REQUEST_TIMEOUT, async { collect_text(self.send_http(scope, request).await?).await }).await
    }

    async fn wait_for_retry_time(&self, scope: RetryScope) {
        let get_retry_time = || self.retry_times.lock().get(&scope).copied().filter(|time| *time > Instant::now());
        while let Some(retry_time) = get_retry_time() {
            tokio::time::sleep_until(retry_time).await;
        }
    }

    /// Returns the body of a successful response.
    async fn send_http(&self, scope: RetryScope, request: http::Request<Vec<u8>>) -> Result<Body, ApiError> {
        let (head, body) = self.client.send(request.map(Body::from)).await.map_err(to_unanswered)?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let retry_after = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        if let Some(seconds) = retry_after
            && scope != RetryScope::Eviction
        {
            self.retry_times.lock().insert(scope, Instant::now() + Duration::from_secs(seconds).min(MAX_RETRY_AFTER));
        }
        // A proxy, Priority and Fairness, and a path with no CRD all answer in plain text.
        let text = collect_text(body).await?;
        let message = serde_json::from_str::<Status>(&text).ok().and_then(|status| status.message).unwrap_or(text);
        let message = if message.trim().is_empty() { head.status.to_string() } else { message.trim().to_owned() };
        Err(ApiError::Answered { code: head.status.as_u16(), message })
    }
}

#[async_trait]
impl Api for KubeApi {
    async fn send(&self, target: &ObjectRef, request: Request) -> Result<String, ApiError> {
        let scope = match request {
            Request::Evict(_) => RetryScope::Eviction,
            _ => RetryScope::Objects(target.kind),
        };
        let request = http_request(self.api_version(target.kind), target, request).map_err(to_unanswered)?;
        self.read_text(scope, request).await
    }

    fn watch(&self, kind: Kind, filter: WatchFilter) -> BoxStream<'static, Result<WatchEvent, ApiError>> {
        list_and_watch(self.clone(), kind, filter, None)
    }

    fn api_version(&self, kind: Kind) -> &'static str {
        self.versions.lock().get(&kind).copied().unwrap_or(kind.api_version())
    }

    fn list(&self, kind: Kind, filter: WatchFilter, cached_since: Option<u64>) -> Listing {
        first_list(list_and_watch(self.clone(), kind, filter, cached_since))
    }
}

/// A name or namespace may come from a tenant's spec, and must not reach another path.
fn segment(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn collection_path(api_version: &str, kind: Kind, namespace: Option<&str>) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let namespace = namespace.map(|namespace| format!("namespaces/{}/", segment(namespace))).unwrap_or_default();
    format!("/{root}/{api_version}/{namespace}{}", kind.plural())
}

fn http_request(
    api_version: &str,
    target: &ObjectRef,
    request: Request,
) -> Result<http::Request<Vec<u8>>, http::Error> {
    const JSON: &str = "application/json";
    const MERGE_PATCH: &str = "application/merge-patch+json";
    let namespace = Some(target.namespace()).filter(|namespace| !namespace.is_empty());
    let collection = collection_path(api_version, target.kind, namespace);
    let object = match target.kind {
        Kind::Located => target.name().to_owned(),
        _ => format!("{collection}/{}", segment(target.name())),
    };
    let managed = |path: &str| format!("{path}?fieldManager={FIELD_MANAGER}");
    let (method, uri, content_type, body) = match request {
        Request::Get => (Method::GET, object, JSON, None),
        Request::Create(body) => (Method::POST, managed(&collection), JSON, Some(body)),
        Request::MergePatch(body) => (Method::PATCH, managed(&object), MERGE_PATCH, Some(body)),
        Request::MergePatchStatus(body) => (Method::PATCH, managed(&(object + "/status")), MERGE_PATCH, Some(body)),
        Request::JsonPatch(body) => (Method::PATCH, managed(&object), "application/json-patch+json", Some(body)),
        Request::Replace(body) => (Method::PUT, managed(&object), JSON, Some(body)),
        Request::Evict(body) => (Method::POST, object + "/eviction", JSON, Some(body)),
        Request::Delete(body) => (Method::DELETE, object, JSON, Some(body)),
    };
    http::Request::builder()
        .method(method)
        .uri(uri)
        .header(header::CONTENT_TYPE, content_type)
        .body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default())
}

async fn collect_text(body: Body) -> Result<String, ApiError> {
    String::from_utf8(body.collect_bytes().await.map_err(to_unanswered)?.into()).map_err(to_unanswered)
}

pub(super) async fn with_timeout<T>(
    timeout: Duration,
    request: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    let timed_out = |_| Err(ApiError::Unanswered(format!("no answer within {} s", timeout.as_secs())));
    tokio::time::timeout(timeout, request).await.unwrap_or_else(timed_out)
}

/// The innermost cause is the informative one, such as "Connection refused".
pub(super) fn to_unanswered(error: impl Error + 'static) -> ApiError {
    let root = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last().unwrap_or(&error);
    ApiError::Unanswered(root.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn uri(kind: Kind, name: &str, request: Request) -> String {
        http_request(kind.api_version(), &ObjectRef::new(kind, "shop", name), request).unwrap().uri().to_string()
    }

    #[test]
    fn paths_follow_group_and_scope() {
        assert_eq!(uri(Kind::Service, "web", Request::Get), "/api/v1/namespaces/shop/services/web");
        assert_eq!(
            uri(Kind::ClusterAnalysisTemplate, "errors", Request::Get),
            "/apis/argoproj.io/v1alpha1/clusteranalysistemplates/errors"
        );
        assert_eq!(
            uri(Kind::Rollout, "web", Request::MergePatchStatus(json!({}))),
            "/apis/argoproj.io/v1alpha1/namespaces/shop/rollouts/web/status?fieldManager=serin"
        );
    }

    #[test]
    fn a_name_stays_one_path_segment() {
        assert_eq!(
            uri(Kind::Secret, "../../other/secrets/x?y", Request::Get),
            "/api/v1/namespaces/shop/secrets/..%2F..%2Fother%2Fsecrets%2Fx%3Fy"
        );
    }
}
