//! Live reads, for what a watch may not have shown yet or does not hold.

use futures::TryStreamExt;

use super::api::{ApiError, Request, WatchFilter};
use super::budget::Priority;
use super::executor::{Executor, Failure};
use super::object::{Kind, ObjectRef, RawObject};
use crate::index::{Sequence, Source};

impl Executor {
    /// Reads an object live, into the index.
    pub async fn read(&self, target: &ObjectRef, priority: Priority) -> Result<Option<RawObject>, Failure> {
        let (cached_uid, began) = (self.index.uid_of(target), self.index.begin_request(target.kind));
        if let Some(body) = self.fetch(target, priority).await? {
            return self.take_in(target, &body, began).map(Some);
        }
        // A proxy or a starting API server may answer 404 in error, but not with an empty list. The watch would never
        // undo a false deletion, and the absence of a Rollout or ReplicaSet moves Services and pods.
        let needs_confirmation = cached_uid.is_some() || matches!(target.kind, Kind::Rollout | Kind::ReplicaSet);
        if needs_confirmation && is_valid_name(target.name()) {
            let namespace = Some(target.namespace().to_owned()).filter(|namespace| !namespace.is_empty());
            let filter = WatchFilter { namespace, name: Some(target.name().into()), ..WatchFilter::default() };
            if let Some(object) = self.list_into_index(target, filter, priority).await? {
                return Ok(Some(object));
            }
        }
        self.index.record_deletion(target, cached_uid);
        Ok(None)
    }

    /// Reads live, into the index, the objects in the namespace of `beside` that have these labels.
    pub async fn read_all(
        &self,
        beside: &ObjectRef,
        kind: Kind,
        label_selector: Option<String>,
        priority: Priority,
    ) -> Result<(), Failure> {
        let filter = WatchFilter { namespace: Some(beside.namespace().into()), label_selector, name: None };
        self.list_into_index(&beside.neighbour(kind, ""), filter, priority).await.map(drop)
    }

    /// Lists the kind of `target`, and returns `target` if the list has it.
    async fn list_into_index(
        &self,
        target: &ObjectRef,
        filter: WatchFilter,
        priority: Priority,
    ) -> Result<Option<RawObject>, Failure> {
        self.budget.acquire(target.namespace(), priority).await;
        let (began, mut found) = (self.index.begin_request(target.kind), None);
        let mut listing = self.api.list(target.kind, filter, None);
        while let Some(object) = listing.try_next().await.map_err(Failure::Unavailable)? {
            self.index.ingest(target.kind, &object, Source::Reply(began));
            if ObjectRef::of(target.kind, &object) == *target {
                found = Some(object);
            }
        }
        Ok(found)
    }

    /// Reads an object live, and keeps nothing of it.
    pub async fn fetch(&self, target: &ObjectRef, priority: Priority) -> Result<Option<String>, Failure> {
        // The API server reads these as other paths. No object has such a name.
        let is_odd = |part: &str| matches!(part, "." | "..") || part.contains(['/', '%']);
        let has_odd_name = target.kind != Kind::Located && (target.name().is_empty() || is_odd(target.name()));
        if has_odd_name || is_odd(target.namespace()) {
            return Ok(None);
        }
        match self.send(target, target, Request::Get, priority).await {
            Err(Failure::Unavailable(error)) if error.code() == Some(404) => Ok(None),
            reply => reply.map(Some),
        }
    }

    pub(super) fn take_in(&self, target: &ObjectRef, body: &str, began: Sequence) -> Result<RawObject, Failure> {
        let object: RawObject = serde_json::from_str(body).map_err(|error| {
            Failure::Unavailable(ApiError::Unanswered(format!("its reply is not an object: {error}")))
        })?;
        self.index.ingest(target.kind, &object, Source::Reply(began));
        Ok(object)
    }
}

/// A name may come from a tenant's status, and must not add terms to a field selector.
fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}
