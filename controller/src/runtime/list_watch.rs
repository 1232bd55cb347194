//! The list-and-watch protocol for one collection.
//!
//! kube's watcher is not used because it buffers whole pages, needs the `list` permission (which Argo Rollouts'
//! ClusterRole lacks for three route kinds), ignores `Retry-After`, and resumes from a resourceVersion that a restore
//! of etcd has put in the future.

use std::collections::VecDeque;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::Resource;
use kube::api::{ListParams, VersionMatch, WatchEvent as KubeEvent, WatchParams};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::api::{ApiError, WatchEvent, WatchFilter};
use super::kube_api::{KubeApi, ResponseBody, to_unanswered, with_timeout};
use super::list_reader::{ListReader, MAX_OBJECT_BYTES};
use super::object::Kind;

const PAGE_SIZE: u32 = 250;
/// Just above the API server's own timeout for a page.
const LIST_TIMEOUT: Duration = Duration::from_secs(65);
/// The server ends each watch after this long. That is also how a dead connection is found: kube has no keep-alive.
const WATCH_SECONDS: u32 = 60;
const WATCH_DURATION: Duration = Duration::from_secs(WATCH_SECONDS as u64);
/// How much sooner or later than `WATCH_DURATION` a healthy watch may end.
const WATCH_TOLERANCE: Duration = Duration::from_secs(5);
/// A watch that stays open for this long is established. One with no resourceVersion begins with every object and
/// does not mark their end, so this long without an event ends those too.
const IDLE_PERIOD: Duration = Duration::from_secs(1);

/// Never ends. After an error it tries again when it is next polled. With `cached_since`, the first attempt to list
/// may be served by the API server's cache, at that resourceVersion or a later one.
pub fn list_and_watch<T: Resource + DeserializeOwned + Send + 'static>(
    api: KubeApi,
    kind: Kind,
    filter: WatchFilter,
    cached_since: Option<u64>,
) -> BoxStream<'static, Result<WatchEvent<T>, ApiError>> {
    let watch = ListWatch { api, kind, filter, cached_since, events: VecDeque::new(), stage: Stage::New, version: 0 };
    futures::stream::unfold(watch, |mut watch| async { Some((watch.read_event().await, watch)) }).boxed()
}

struct ListWatch<T> {
    api: KubeApi,
    kind: Kind,
    filter: WatchFilter,
    cached_since: Option<u64>,
    /// Decoded and not yet returned.
    events: VecDeque<WatchEvent<T>>,
    stage: Stage,
    /// The resourceVersion to resume from.
    version: u64,
}

enum Stage {
    New,
    RequestingPage {
        continue_token: Option<String>,
    },
    ReadingPage(ListReader<ResponseBody>),
    ListingByWatch(Connection),
    /// The watch ended abnormally, so etcd may have been restored.
    CheckingRevision,
    Resuming,
    Watching(Connection),
}

struct Connection {
    lines: FramedRead<ResponseBody, LinesCodec>,
    opened_at: Instant,
    is_established: bool,
}

impl<T: Resource + DeserializeOwned> ListWatch<T> {
    async fn read_event(&mut self) -> Result<WatchEvent<T>, ApiError> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            let stage = std::mem::replace(&mut self.stage, Stage::New);
            let was_watching = matches!(stage, Stage::Watching(_));
            let was_reconnecting = matches!(stage, Stage::CheckingRevision | Stage::Resuming);
            match self.advance(stage).await {
                Ok(next_stage) => self.stage = next_stage,
                Err(error) => {
                    // Any other failure to reconnect is followed by a relist. A restore of etcd makes the server
                    // unavailable, and afterwards the revision may already have passed `version` again.
                    if (was_watching && !matches!(error.code(), Some(404 | 410)))
                        || (was_reconnecting && error.code() == Some(429))
                    {
                        self.stage = Stage::CheckingRevision;
                    }
                    return Err(error);
                }
            }
        }
    }

    async fn advance(&mut self, stage: Stage) -> Result<Stage, ApiError> {
        match stage {
            Stage::New => self.start_list().await,
            Stage::RequestingPage { continue_token } => self.request_page(continue_token).await,
            Stage::ReadingPage(page) => self.read_page(page).await,
            Stage::ListingByWatch(connection) => self.read_initial_event(connection).await,
            Stage::CheckingRevision => self.check_revision().await,
            Stage::Resuming => self.connect(&self.version.to_string()).await.map(Stage::Watching),
            Stage::Watching(connection) => self.read_change(connection).await,
        }
    }

    async fn start_list(&mut self) -> Result<Stage, ApiError> {
        if self.kind.is_route() {
            self.api.discover(self.kind).await?;
        }
        self.version = 0;
        self.events.push_back(WatchEvent::ListStarted);
        Ok(Stage::RequestingPage { continue_token: None })
    }

    async fn request_page(&mut self, continue_token: Option<String>) -> Result<Stage, ApiError> {
        let label_selector = self.filter.label_selector.clone();
        let params = ListParams { label_selector, continue_token, ..ListParams::default() };
        let params = match self.cached_since.take() {
            Some(version) => params.at(&version.to_string()).matching(VersionMatch::NotOlderThan),
            None => params.limit(PAGE_SIZE),
        };
        match self.send_list(params).await {
            Err(error) if error.code() == Some(403) && self.kind.is_route() => {
                self.connect("").await.map(Stage::ListingByWatch)
            }
            page => page.map(Stage::ReadingPage),
        }
    }

    async fn read_page(&mut self, mut page: ListReader<ResponseBody>) -> Result<Stage, ApiError> {
        if let Some(object) = read_item(&mut page).await? {
            self.events.push_back(WatchEvent::Listed(object));
            return Ok(Stage::ReadingPage(page));
        }
        if page.metadata.continue_.as_ref().is_some_and(|token| !token.is_empty()) {
            return Ok(Stage::RequestingPage { continue_token: page.metadata.continue_ });
        }
        self.version = parse_list_version(&page.metadata);
        self.events.push_back(WatchEvent::ListEnded { version: self.version });
        Ok(Stage::Resuming)
    }

    async fn read_initial_event(&mut self, mut connection: Connection) -> Result<Stage, ApiError> {
        let event = match timeout_at(Instant::now() + IDLE_PERIOD, connection.read_event()).await {
            Ok(event) => Some(event?.ok_or_else(build_closed_error)?),
            Err(_) => None,
        };
        if let Some(KubeEvent::Added(object)) = event {
            self.record_version(&object);
            self.events.push_back(WatchEvent::Listed(object));
            return Ok(Stage::ListingByWatch(connection));
        }
        self.events.push_back(WatchEvent::ListEnded { version: 0 });
        if let Some(event) = event {
            self.queue_change(event);
        }
        Ok(Stage::Watching(connection))
    }

    async fn read_change(&mut self, mut connection: Connection) -> Result<Stage, ApiError> {
        let latest_end = connection.opened_at + WATCH_DURATION + WATCH_TOLERANCE;
        let deadline = match connection.is_established {
            true => latest_end.max(Instant::now() + WATCH_TOLERANCE),
            false => connection.opened_at + IDLE_PERIOD,
        };
        match timeout_at(deadline, connection.read_event()).await {
            Ok(Ok(Some(event))) => self.queue_change(event),
            Ok(Ok(None)) if !connection.is_established => return Err(build_closed_error()),
            Ok(Ok(None)) => {
                let is_normal_end = connection.opened_at.elapsed().abs_diff(WATCH_DURATION) <= WATCH_TOLERANCE;
                return Ok(if is_normal_end { Stage::Resuming } else { Stage::CheckingRevision });
            }
            Ok(Err(error)) => return Err(error),
            Err(_) if connection.is_established => {
                return Err(ApiError::Unanswered(format!("the watch did not end after its {WATCH_SECONDS} s")));
            }
            Err(_) => {}
        }
        if !std::mem::replace(&mut connection.is_established, true) {
            self.events.push_back(WatchEvent::Established);
        }
        Ok(Stage::Watching(connection))
    }

    /// The API server accepts a watch from a future resourceVersion, and sends nothing until it gets there.
    async fn check_revision(&mut self) -> Result<Stage, ApiError> {
        let mut page = self.send_list(ListParams::default().limit(1)).await?;
        while read_item::<T>(&mut page).await?.is_some() {}
        let (current, seen) = (parse_list_version(&page.metadata), self.version);
        if current >= seen {
            return Ok(Stage::Resuming);
        }
        let message = format!("the resourceVersion of {} fell from {seen} to {current}", self.kind.plural());
        tracing::warn!("Relisting because etcd was restored: {message}");
        Err(ApiError::Answered { code: 410, message })
    }

    fn queue_change(&mut self, event: KubeEvent<T>) {
        match event {
            KubeEvent::Added(object) | KubeEvent::Modified(object) => {
                self.record_version(&object);
                self.events.push_back(WatchEvent::Changed(object));
            }
            KubeEvent::Deleted(object) => {
                self.record_version(&object);
                self.events.push_back(WatchEvent::Removed(object));
            }
            KubeEvent::Bookmark(bookmark) => {
                self.version = self.version.max(parse_version(Some(&bookmark.metadata.resource_version)));
            }
            // `Connection::read_event` returns it as an error.
            KubeEvent::Error(_) => {}
        }
    }

    fn record_version(&mut self, object: &T) {
        self.version = self.version.max(parse_version(object.meta().resource_version.as_deref()));
    }

    fn get_collection(&self) -> kube::core::Request {
        kube::core::Request::new(self.api.collection_path(self.kind, self.filter.namespace.as_deref()))
    }

    fn get_field_selector(&self) -> Option<String> {
        self.filter.name.as_ref().map(|name| format!("metadata.name={name}"))
    }

    async fn send_list(&mut self, params: ListParams) -> Result<ListReader<ResponseBody>, ApiError> {
        let params = ListParams { field_selector: self.get_field_selector(), ..params };
        let request = self.get_collection().list(&params).map_err(to_unanswered)?;
        self.api.read_collection(self.kind, request, LIST_TIMEOUT).await.map(ListReader::new)
    }

    async fn connect(&mut self, version: &str) -> Result<Connection, ApiError> {
        let params = WatchParams {
            label_selector: self.filter.label_selector.clone(),
            field_selector: self.get_field_selector(),
            ..WatchParams::default().timeout(WATCH_SECONDS)
        };
        let request = self.get_collection().watch(&params, version).map_err(to_unanswered)?;
        let body = self.api.read_collection(self.kind, request, LIST_TIMEOUT).await?;
        let lines = FramedRead::new(body, LinesCodec::new_with_max_length(MAX_OBJECT_BYTES));
        Ok(Connection { lines, opened_at: Instant::now(), is_established: false })
    }
}

impl Connection {
    /// Returns `None` when the server has ended the watch. Cancel-safe.
    async fn read_event<T: DeserializeOwned>(&mut self) -> Result<Option<KubeEvent<T>>, ApiError> {
        let Some(line) = self.lines.next().await else { return Ok(None) };
        match serde_json::from_str(&line.map_err(to_unanswered)?).map_err(to_unanswered)? {
            KubeEvent::Error(status) => Err(ApiError::Answered { code: status.code, message: status.message }),
            event => Ok(Some(event)),
        }
    }
}

async fn read_item<T: DeserializeOwned>(page: &mut ListReader<ResponseBody>) -> Result<Option<T>, ApiError> {
    with_timeout(LIST_TIMEOUT, async { page.read_item().await.map_err(to_unanswered) }).await
}

fn parse_list_version(metadata: &ListMeta) -> u64 {
    parse_version(metadata.resource_version.as_deref())
}

fn parse_version(text: Option<&str>) -> u64 {
    text.and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn build_closed_error() -> ApiError {
    ApiError::Unanswered("the watch was closed as soon as it was opened".into())
}
