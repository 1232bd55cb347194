//! Reads and writes Leases. Every write names the version that it was decided from, so of two rivals one fails.
//!
//! `kube-leader-election` makes the writes, but it patches with no precondition and believes the holder's clock. So it
//! gets a client of ours, which shows it the Lease that we judged and turns its patch into a guarded PUT.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, Request, Response, StatusCode, header};
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{DeleteParams, ListParams, Preconditions};
use kube::client::Body;
use kube::{Api, Client, ResourceExt};
use kube_leader_election::{LeaseLock, LeaseLockParams, LeaseLockResult};
use serde_json::{Value, json};
use tower::BoxError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Settings(String),
    /// Another replica wrote first, which is how elections are decided.
    #[error("The Lease has changed since it was read")]
    Outrun,
    #[error(
        "Serin lacks a right on Leases ({0}): grant get, create and update, and with --shards also list and delete"
    )]
    Forbidden(String),
    #[error(
        "There is no namespace {0:?} to hold the Lease: create it, name another with --leader-election-namespace, or \
         pass --leader-elect=false if this is the only controller"
    )]
    NoNamespace(String),
    #[error("The API server refuses a request for a Lease: {0}")]
    Refused(String),
    #[error("Cannot reach the API server for a Lease ({0}): check that it is up, and --kubeconfig and --context")]
    Unanswered(String),
}

/// The Leases of one namespace, as one holder uses them.
pub struct Locks {
    client: Client,
    namespace: String,
    holder: String,
    duration: Duration,
}

impl Locks {
    pub fn new(client: Client, namespace: &str, holder: &str, duration: Duration) -> Self {
        Self { client, namespace: namespace.into(), holder: holder.into(), duration }
    }

    pub async fn get(&self, name: &str) -> Result<Option<Lease>, Error> {
        self.api().get_opt(name).await.map_err(|error| self.explain(error))
    }

    pub async fn list(&self, labels: &str) -> Result<Vec<Lease>, Error> {
        let list = self.api().list(&ListParams::default().labels(labels)).await;
        Ok(list.map_err(|error| self.explain(error))?.items)
    }

    /// Takes or renews a Lease that is still as `seen`, whoever holds it. `metadata` is merged into its own.
    pub async fn claim(&self, name: &str, seen: Option<&Lease>, metadata: Value) -> Result<Lease, Error> {
        match self.lock(name, seen, metadata).try_acquire_or_renew().await {
            Ok(LeaseLockResult::Acquired(lease)) => Ok(lease),
            Ok(LeaseLockResult::NotAcquired(_)) => Err(Error::Outrun),
            Err(error) => Err(self.explain_lock(error)),
        }
    }

    pub async fn release(&self, seen: &Lease) -> Result<(), Error> {
        self.lock(&seen.name_any(), Some(seen), json!({})).step_down().await.map_err(|error| self.explain_lock(error))
    }

    pub async fn delete(&self, seen: &Lease) -> Result<(), Error> {
        let unchanged = Preconditions { resource_version: seen.resource_version(), uid: seen.uid() };
        let deleted = self.api().delete(&seen.name_any(), &DeleteParams::default().preconditions(unchanged)).await;
        deleted.map(drop).map_err(|error| self.explain(error))
    }

    fn api(&self) -> Api<Lease> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    fn lock(&self, name: &str, seen: Option<&Lease>, metadata: Value) -> LeaseLock {
        let fence = Arc::new(Fence { client: self.client.clone(), seen: seen.cloned(), metadata });
        let fenced = Client::new(tower::service_fn(move |request| fence.clone().pass(request)), &self.namespace);
        let params =
            LeaseLockParams { lease_name: name.into(), holder_id: self.holder.clone(), lease_ttl: self.duration };
        LeaseLock::new(fenced, &self.namespace, params)
    }

    fn explain_lock(&self, error: kube_leader_election::Error) -> Error {
        use kube_leader_election::Error::{AcquireLease, CreateLease, ReleaseLease, RenewLease};
        match error {
            AcquireLease(error) | CreateLease(error) | ReleaseLease(error) | RenewLease(error) => self.explain(error),
            other => Error::Refused(other.to_string()),
        }
    }

    fn explain(&self, error: kube::Error) -> Error {
        let kube::Error::Api(status) = error else {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |&error| error.source());
            return Error::Unanswered(causes.last().map(ToString::to_string).unwrap_or_default());
        };
        match status.code {
            404 if status.details.as_ref().is_some_and(|details| details.kind == "namespaces") => {
                Error::NoNamespace(self.namespace.clone())
            }
            404 | 409 => Error::Outrun,
            403 => Error::Forbidden(status.message),
            _ => Error::Refused(status.message),
        }
    }
}

/// Stands between one use of a `LeaseLock` and the API server.
struct Fence {
    client: Client,
    seen: Option<Lease>,
    metadata: Value,
}

impl Fence {
    async fn pass(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let (head, body) = request.into_parts();
        if head.method == Method::GET {
            let (status, shown) = self.shown();
            return Ok(Response::builder().status(status).body(serde_json::to_vec(&shown)?.into())?);
        }
        let mut lease = serde_json::to_value(&self.seen)?;
        json_patch::merge(&mut lease, &serde_json::from_slice(&body.collect_bytes().await?)?);
        json_patch::merge(&mut lease["metadata"], &self.metadata);
        // A PUT carries the version that was seen, and is the verb that Argo Rollouts' role grants.
        let request = Request::builder()
            .method(if self.seen.is_some() { Method::PUT } else { Method::POST })
            .uri(head.uri.path())
            .header(header::CONTENT_TYPE, "application/json")
            .body(serde_json::to_vec(&lease)?.into())?;
        Ok(self.client.send(request).await?)
    }

    /// The Lease as long expired, and with every field that the crate insists on.
    fn shown(&self) -> (StatusCode, Value) {
        let Some(lease) = &self.seen else {
            return (StatusCode::NOT_FOUND, json!({"status": "Failure", "code": 404, "reason": "NotFound"}));
        };
        let spec = lease.spec.clone().unwrap_or_default();
        let spec = json!({
            "holderIdentity": spec.holder_identity.unwrap_or_default(),
            "leaseTransitions": spec.lease_transitions.unwrap_or_default().min(i32::MAX - 1),
            "leaseDurationSeconds": 0,
            "renewTime": "1970-01-01T00:00:00.000000Z",
        });
        (StatusCode::OK, json!({"metadata": {"name": lease.name_any()}, "spec": spec}))
    }
}
