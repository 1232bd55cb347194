//! Watches that outlive a dropped connection, but not a cluster that stays away.

use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use kube::runtime::watcher::{self, Event, watcher};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::failure::Failure;
use super::{Api, Kind, Object, PAGE_SIZE, Query};

const RECONNECT_DELAY: Duration = Duration::from_secs(1);
/// Long enough for an API server to restart.
const LONGEST_OUTAGE: Duration = Duration::from_secs(120);
/// After a restart, all of a dashboard's visitors would list the fleet at once, and swamp the API server.
static CLUSTER_WIDE_LISTS: Semaphore = Semaphore::const_new(4);

pub enum Change<T = Object> {
    /// All that exists now. It comes first, and again after each reconnection.
    Listed(Vec<T>),
    Applied(T),
    Deleted(T),
}

impl Api {
    /// The stream is endless; an error in it means that watching further is pointless.
    pub fn watch(&self, query: &Query) -> Result<BoxStream<'static, Result<Change>>> {
        self.watch_as(query, |object| object)
    }

    /// Passes each object through `shrink` as it arrives, so that no more than a page of whole ones is ever held.
    pub fn watch_as<T: Send + 'static>(
        &self,
        query: &Query,
        shrink: impl FnMut(Object) -> T + Send + 'static,
    ) -> Result<BoxStream<'static, Result<Change<T>>>> {
        let objects = match self.scope(query) {
            Some(namespace) => kube::Api::namespaced_with(self.client.clone(), namespace, &query.kind),
            None => kube::Api::all_with(self.client.clone(), &query.kind),
        };
        let mut config = watcher::Config::default().page_size(PAGE_SIZE);
        (config.field_selector, config.label_selector) = (query.fields()?, query.labels.clone());
        let shrink = Box::new(shrink);
        let is_cluster_wide = self.scope(query).is_none();
        let watch =
            Watch { api: self.clone(), kind: query.kind, objects, is_cluster_wide, config, shrink, events: None };
        Ok(stream::try_unfold(watch, async |mut watch| Ok(Some((watch.next().await?, watch)))).boxed())
    }

    /// Each version of `object` from the present one on, and an error once it is deleted.
    pub fn follow(&self, kind: Kind, object: &Object) -> Result<BoxStream<'static, Result<Object>>> {
        let (name, uid) = (object.name().to_owned(), object.metadata.uid.clone());
        let changes = self.watch(&Query::named(kind, &name))?;
        let version = move |change: Result<Change>| {
            let latest = match change? {
                Change::Listed(mut objects) => objects.pop(),
                Change::Applied(object) => Some(object),
                Change::Deleted(_) => None,
            };
            // Another UID means that it was deleted and created again while the watch was down.
            latest
                .filter(|latest| latest.metadata.uid == uid && latest.metadata.deletion_timestamp.is_none())
                .ok_or_else(|| anyhow!("{} {name:?} was deleted", kind.name().to_lowercase()))
        };
        Ok(changes.map(version).boxed())
    }
}

struct Watch<T> {
    api: Api,
    kind: Kind,
    objects: kube::Api<Object>,
    is_cluster_wide: bool,
    config: watcher::Config,
    shrink: Box<dyn FnMut(Object) -> T + Send>,
    /// Absent until the first list has arrived.
    events: Option<BoxStream<'static, watcher::Result<Event<Object>>>>,
}

impl<T> Watch<T> {
    async fn next(&mut self) -> Result<Change<T>> {
        let Some(events) = &mut self.events else { return Ok(self.list().await?) };
        match events.next().await {
            Some(Ok(Event::Apply(object))) => Ok(Change::Applied((self.shrink)(object))),
            Some(Ok(Event::Delete(object))) => Ok(Change::Deleted((self.shrink)(object))),
            Some(Err(watcher::Error::WatchFailed(kube::Error::Api(status)))) if status.is_forbidden() => {
                Err(self.api.refused(self.kind, &status).into())
            }
            _ => self.reconnect().await,
        }
    }

    /// Lists afresh rather than resuming: a resumed watch gives no sign that it works until something changes.
    async fn reconnect(&mut self) -> Result<Change<T>> {
        let lost_at = Instant::now();
        let mut warned = false;
        loop {
            sleep(RECONNECT_DELAY).await;
            match self.list().await {
                Ok(listed) => return Ok(listed),
                Err(failure) if lost_at.elapsed() > LONGEST_OUTAGE => return Err(failure.into()),
                // One line is enough when several watches fail together.
                Err(_) if warned || self.kind != Kind::Rollout => {}
                Err(_) => {
                    tracing::warn!("lost the watch on {}; trying for {LONGEST_OUTAGE:?} to resume it", self.api.server);
                    warned = true;
                }
            }
        }
    }

    async fn list(&mut self) -> Result<Change<T>, Failure> {
        let _turn = if self.is_cluster_wide { CLUSTER_WIDE_LISTS.acquire().await.ok() } else { None };
        let mut events = watcher(self.objects.clone(), self.config.clone()).boxed();
        let mut objects = Vec::new();
        while let Some(event) = timeout(self.api.timeout, events.next()).await.map_err(|_| self.api.timed_out())? {
            match event {
                Ok(Event::InitApply(object)) => objects.push((self.shrink)(object)),
                Ok(Event::InitDone) => break,
                Ok(_) => {}
                Err(watcher::Error::InitialListFailed(error)) => return Err(self.api.explain(self.kind, &error)),
                Err(other) => return Err(self.api.explain(self.kind, &kube::Error::Service(other.into()))),
            }
        }
        self.events = Some(events);
        Ok(Change::Listed(objects))
    }
}
