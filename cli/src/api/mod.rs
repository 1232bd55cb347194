//! The verbs' way to the API server: every request has a deadline, and every failure a remedy.

mod cluster;
mod creation;
mod failure;
mod identity;
mod watch;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use http::header::CONTENT_TYPE;
use http::{Method, Request};
use kube::api::{ListParams, ObjectList};
use kube::{Client, Resource};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

pub use serin_crds::{Kind, RawObject as Object};

pub use self::{cluster::Cluster, failure::status_of, watch::Change};

const PAGE_SIZE: u32 = 500;
const CONFLICT_TRIES: u32 = 10;
const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";

/// A connection to one namespace of a cluster.
#[derive(Clone)]
pub struct Api {
    client: Client,
    server: String,
    namespace: String,
    timeout: Duration,
    flags: String,
    /// Set after a patch or replace succeeds.
    has_written: Arc<AtomicBool>,
}

/// Which objects to list or watch.
#[derive(Clone, Debug)]
pub struct Query {
    pub kind: Kind,
    pub all_namespaces: bool,
    pub name: Option<String>,
    pub labels: Option<String>,
}

impl Query {
    pub fn all(kind: Kind) -> Self {
        Self { kind, all_namespaces: false, name: None, labels: None }
    }

    pub fn named(kind: Kind, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::all(kind) }
    }

    fn fields(&self) -> Result<Option<String>> {
        self.name.as_deref().map(|name| Ok(format!("metadata.name={}", checked(self.kind.name(), name)?))).transpose()
    }
}

impl Api {
    fn connect(args: &Cluster) -> Result<Self> {
        let config = args.config()?;
        let namespace = checked("namespace", &config.default_namespace)?.to_owned();
        let url = &config.cluster_url;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let server = format!("{}{port}", url.host().unwrap_or_default());
        let client = Client::try_from(config).map_err(|error| match error {
            kube::Error::Auth(error) => anyhow!(failure::no_credentials(&server, &error)),
            error => anyhow!("cannot set up a connection to {server}: {error}; check the kubeconfig's certificates"),
        })?;
        Ok(Self {
            client,
            server,
            namespace,
            timeout: args.request_timeout(),
            flags: args.for_a_shell(),
            has_written: Arc::default(),
        })
    }

    /// What a command that we suggest has to end with, or it would go to another cluster.
    pub fn cluster_flags(&self) -> &str {
        &self.flags
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn in_namespace(&self, namespace: &str) -> Result<Self> {
        Ok(Self { namespace: checked("namespace", namespace)?.to_owned(), ..self.clone() })
    }

    /// Returns a clone, and a flag that is set once a patch or replace through that clone has succeeded.
    pub fn track_writes(&self) -> (Self, Arc<AtomicBool>) {
        let has_written = Arc::<AtomicBool>::default();
        (Self { has_written: has_written.clone(), ..self.clone() }, has_written)
    }

    /// Reads an [`Object`], or the whole of one as a [`Value`].
    pub async fn get<T: DeserializeOwned>(&self, kind: Kind, name: &str) -> Result<T> {
        let path = self.path(kind, name)?;
        let get = |version: &str| self.get_at(kind, path.replacen(kind.api_version(), version, 1));
        let mut reply = get(kind.api_version()).await;
        // A router's kind may be served in another version.
        for version in kind.api_versions().skip(1).collect::<Vec<_>>() {
            if reply.as_ref().is_err_and(is_not_found) {
                reply = get(version).await;
            }
        }
        reply
    }

    async fn get_at<T: DeserializeOwned>(&self, kind: Kind, path: String) -> Result<T> {
        self.send(kind, Request::get(path).body(Vec::new())?).await
    }

    /// Lists page by page, holding on to only the objects that `keep` accepts.
    pub async fn list(&self, query: &Query, keep: impl Fn(&Object) -> bool) -> Result<Vec<Object>> {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        (params.field_selector, params.label_selector) = (query.fields()?, query.labels.clone());
        let mut objects = Vec::new();
        loop {
            let page: ObjectList<Object> = self.page(query, &params).await?;
            objects.extend(page.items.into_iter().filter(&keep));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(objects);
            }
        }
    }

    /// Fails as a list would, at the cost of one object.
    pub async fn probe(&self, query: &Query) -> Result<()> {
        self.page::<IgnoredAny>(query, &ListParams::default().limit(1)).await.map(drop)
    }

    async fn page<T: DeserializeOwned>(&self, query: &Query, params: &ListParams) -> Result<T> {
        let requests = kube::core::Request::new(Object::url_path(&query.kind, self.scope(query)));
        self.send(query.kind, requests.list(params)?).await
    }

    pub async fn replace(&self, kind: Kind, name: &str, object: &Value) -> Result<()> {
        self.write(Method::PUT, kind, self.path(kind, name)?, JSON, object).await
    }

    pub async fn json_patch(&self, kind: Kind, name: &str, patch: &Value) -> Result<()> {
        self.write(Method::PATCH, kind, self.path(kind, name)?, "application/json-patch+json", patch).await
    }

    pub async fn merge_patch(&self, kind: Kind, name: &str, patch: &Value) -> Result<()> {
        self.write(Method::PATCH, kind, self.path(kind, name)?, MERGE_PATCH, patch).await
    }

    pub async fn merge_patch_status(&self, kind: Kind, name: &str, patch: &Value) -> Result<()> {
        match self.write(Method::PATCH, kind, self.path(kind, name)? + "/status", MERGE_PATCH, patch).await {
            // Old CRDs have no status subresource.
            Err(error) if is_not_found(&error) => self.merge_patch(kind, name, patch).await,
            result => result,
        }
    }

    async fn write(&self, method: Method, kind: Kind, path: String, media_type: &str, body: &Value) -> Result<()> {
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, media_type);
        self.send::<IgnoredAny>(kind, request.body(serde_json::to_vec(body)?)?).await?;
        self.has_written.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn post<T: DeserializeOwned>(&self, kind: Kind, path: String, body: &Value) -> Result<T> {
        self.send(kind, Request::post(path).header(CONTENT_TYPE, JSON).body(serde_json::to_vec(body)?)?).await
    }

    async fn send<T: DeserializeOwned>(&self, kind: Kind, request: Request<Vec<u8>>) -> Result<T> {
        let reply = tokio::time::timeout(self.timeout, self.client.request(request)).await;
        Ok(reply.map_err(|_| self.timed_out())?.map_err(|error| self.explain(kind, &error))?)
    }

    fn path(&self, kind: Kind, name: &str) -> Result<String> {
        Ok(format!("{}/{}", self.collection(kind), checked(kind.name(), name)?))
    }

    fn collection(&self, kind: Kind) -> String {
        Object::url_path(&kind, (!kind.is_cluster_scoped()).then_some(&self.namespace))
    }

    fn scope(&self, query: &Query) -> Option<&str> {
        (!query.all_namespaces).then_some(&self.namespace)
    }
}

pub fn is_not_found(error: &anyhow::Error) -> bool {
    status_of(error) == Some(404)
}

/// Runs a read-decide-write `attempt` again while other writers get in between.
pub async fn retry_conflicts<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    for tries in 1..CONFLICT_TRIES {
        match attempt().await {
            Err(error) if status_of(&error) == Some(409) => {
                tokio::time::sleep(Duration::from_millis(10) * tries).await;
            }
            result => return result,
        }
    }
    attempt().await
}

/// Names go into URLs and selectors, where other characters would change the meaning of the request.
pub fn checked<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    ensure!(
        name.len() <= 253
            && name.starts_with(alphanumeric)
            && name.chars().all(|c| alphanumeric(c) || "-.".contains(c)),
        "{name:?} is not a {what} name; a name has up to 253 lower-case letters, digits, '-' and '.'"
    );
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_redirect_a_request() {
        assert_eq!(checked("Rollout", "web-2.eu").unwrap(), "web-2.eu");
        for name in ["", "..", "web/status", "web?dryRun=All", "web,a=b", "web%2f", "Web", &"a".repeat(254)] {
            assert!(checked("Rollout", name).is_err(), "{name}");
        }
    }
}
