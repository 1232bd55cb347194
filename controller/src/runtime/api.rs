//! The API server, as an interface.

use async_trait::async_trait;
use futures::future::ready;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde_json::Value;

use super::object::{Kind, ObjectRef, RawObject};

#[async_trait]
pub trait Api: Send + Sync {
    /// Sends one request, once, and returns the body of a successful reply.
    async fn send(&self, target: &ObjectRef, request: Request) -> Result<String, ApiError>;

    /// Lists and then follows one kind, for ever. After an error it tries again when next polled.
    fn watch(&self, kind: Kind, filter: WatchFilter) -> BoxStream<'static, Result<WatchEvent, ApiError>>;

    /// The version in which a kind is read and written, once its watch has begun.
    fn api_version(&self, kind: Kind) -> &'static str {
        kind.api_version()
    }

    /// Lists once, and after an error tries again when next polled. With `_cached_since`, any state that is no older
    /// than that version will do.
    fn list(&self, kind: Kind, filter: WatchFilter, _cached_since: Option<u64>) -> Listing {
        first_list(self.watch(kind, filter))
    }
}

pub type Listing = BoxStream<'static, Result<RawObject, ApiError>>;

pub fn first_list(watch: BoxStream<'static, Result<WatchEvent, ApiError>>) -> Listing {
    let object = |event| ready(Ok(if let WatchEvent::Listed(object) = event { Some(object) } else { None }));
    watch.take_while(|event| ready(!matches!(event, Ok(WatchEvent::ListEnded { .. })))).try_filter_map(object).boxed()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Get,
    Create(Value),
    MergePatch(Value),
    MergePatchStatus(Value),
    JsonPatch(Value),
    /// The value is the whole object.
    Replace(Value),
    /// The value is a `DeleteOptions`.
    Delete(Value),
    /// Of a pod. The value is an `Eviction`.
    Evict(Value),
}

/// Spelled as in the `verb` label of Argo's metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Get,
    Create,
    Patch,
    Delete,
    Update,
}

impl Verb {
    pub fn in_rbac(self) -> &'static str {
        ["get", "create", "patch", "delete", "update"][self as usize]
    }
}

impl Request {
    pub fn verb(&self) -> Verb {
        match self {
            Self::Get => Verb::Get,
            Self::Create(_) | Self::Evict(_) => Verb::Create,
            Self::MergePatch(_) | Self::MergePatchStatus(_) | Self::JsonPatch(_) => Verb::Patch,
            Self::Replace(_) => Verb::Update,
            Self::Delete(_) => Verb::Delete,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct WatchFilter {
    /// Every namespace when absent.
    pub namespace: Option<String>,
    pub label_selector: Option<String>,
    /// Every name when absent.
    pub name: Option<String>,
}

#[derive(Debug)]
pub enum WatchEvent<T = RawObject> {
    /// A consistent list is about to be requested.
    ListStarted,
    Listed(T),
    /// `version` is the list's resourceVersion, or 0 if that is unknown.
    ListEnded {
        version: u64,
    },
    /// The watch is open and working, after a list or a reconnect.
    Established,
    Changed(T),
    /// It was deleted, or no longer passes the filter.
    Removed(T),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    #[error("{message}")]
    Answered { code: u16, message: String },
    /// No answer came, so a write may or may not have been applied.
    #[error("{0}")]
    Unanswered(String),
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Answered { code, .. } => Some(*code),
            Self::Unanswered(_) => None,
        }
    }

    /// Whether the error is about the connection or the server's load, and so says nothing about the request.
    pub fn is_transient(&self) -> bool {
        matches!(self.code(), None | Some(429 | 502..=504))
    }
}
