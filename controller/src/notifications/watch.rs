//! Keeps the settings up to date. A watch that fails concerns only notifications.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, OptionFuture};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::runtime::watcher::Event as Change;
use kube::{Resource, ResourceExt};
use serin_notifications::{CONFIG_MAP, Data, SECRET};

use super::settings::Place;
use super::{MISCONFIGURED, Notifier, record};
use crate::analysis_run::secret_text;
use crate::runtime::api::ApiError;
use crate::runtime::backoff::WatchBackoff;
use crate::runtime::clock::Clock;
use crate::runtime::events::Event;
use crate::runtime::object::{Kind, ObjectRef};

const LAST_RETRY: Duration = Duration::from_secs(60);
/// After this many, or after a refusal, notifications stop waiting for the first list.
const MOST_FAILURES: u32 = 6;

struct Content {
    namespace: String,
    uid: String,
    data: Data,
}

/// The ConfigMaps or the Secrets of one place, by namespace.
struct Watched {
    what: String,
    changes: BoxStream<'static, Result<Change<Content>, ApiError>>,
    pause: Option<BoxFuture<'static, ()>>,
    held: HashMap<String, Content>,
    listing: HashMap<String, Content>,
    has_listed: bool,
    backoff: WatchBackoff,
    trouble: Option<String>,
}

impl Watched {
    fn new<K: Resource<DynamicType = ()> + 'static>(
        changes: BoxStream<'static, Result<Change<K>, ApiError>>,
        what: String,
        data: fn(K) -> Data,
    ) -> Self {
        let content = move |object: K| Content {
            namespace: object.namespace().unwrap_or_default(),
            uid: object.uid().unwrap_or_default(),
            data: data(object),
        };
        let changes = changes.map_ok(move |change| match change {
            Change::Init => Change::Init,
            Change::InitApply(object) => Change::InitApply(content(object)),
            Change::InitDone => Change::InitDone,
            Change::Apply(object) => Change::Apply(content(object)),
            Change::Delete(object) => Change::Delete(content(object)),
        });
        Self {
            what,
            changes: changes.boxed(),
            pause: None,
            held: HashMap::new(),
            listing: HashMap::new(),
            has_listed: false,
            backoff: WatchBackoff::up_to(LAST_RETRY),
            trouble: None,
        }
    }

    /// Takes in one change, and returns the namespaces that it concerns.
    async fn next(&mut self, clock: &dyn Clock) -> Vec<String> {
        OptionFuture::from(self.pause.as_mut()).await;
        self.pause = None;
        let ended = || Err(ApiError::Unanswered("the watch ended".into()));
        match self.changes.next().await.unwrap_or_else(ended) {
            Ok(Change::Init) => self.listing.clear(),
            Ok(Change::InitApply(content)) => drop(self.listing.insert(content.namespace.clone(), content)),
            Ok(Change::InitDone) => {
                (self.has_listed, self.trouble) = (true, None);
                let former = std::mem::replace(&mut self.held, std::mem::take(&mut self.listing));
                return former.into_keys().chain(self.held.keys().cloned()).collect();
            }
            Ok(Change::Apply(content)) => {
                let namespace = content.namespace.clone();
                self.trouble = None;
                self.held.insert(namespace.clone(), content);
                return vec![namespace];
            }
            Ok(Change::Delete(content)) => {
                return self.held.remove(&content.namespace).map(|it| it.namespace).into_iter().collect();
            }
            Err(error) => self.fail(&error, clock),
        }
        Vec::new()
    }

    fn fail(&mut self, error: &ApiError, clock: &dyn Clock) {
        self.pause = Some(clock.sleep(self.backoff.fail(clock.uptime())));
        // The text of an error about decoding could quote a Secret.
        self.trouble = match error.code() {
            Some(403) => Some(format!("Serin may not list and watch {}; grant that to its account", self.what)),
            _ if !self.has_listed && self.backoff.failures >= MOST_FAILURES => {
                Some(format!("Serin cannot list {}", self.what))
            }
            _ => self.trouble.take(),
        };
    }

    fn is_read(&self) -> bool {
        self.has_listed || self.trouble.is_some()
    }

    fn data(&self, namespace: &str) -> Option<&Data> {
        self.held.get(namespace).map(|content| &content.data)
    }
}

/// Follows one place for ever. Its Secrets are not asked for until it has a ConfigMap.
pub async fn follow(notifier: &Arc<Notifier>, place: Place) {
    let Notifier { api, settings, executor, .. } = &**notifier;
    let (namespace, clock) = (place.namespace.as_deref(), &*executor.clock);
    let what = |kind, name| format!("{kind} {name} in {}", namespace.unwrap_or("all namespaces"));
    let maps = api.watch_named::<ConfigMap>(Kind::ConfigMap, namespace, CONFIG_MAP);
    let mut maps = Watched::new(maps, what("ConfigMap", CONFIG_MAP), |map| map.data.unwrap_or_default());
    let mut secrets =
        Watched::new(api.watch_named::<Secret>(Kind::Secret, namespace, SECRET), what("Secret", SECRET), secret_text);
    let (mut changed, mut needs_secrets, mut is_first) = (BTreeSet::new(), false, true);
    loop {
        changed.extend(tokio::select! {
            namespaces = maps.next(clock) => namespaces,
            namespaces = secrets.next(clock), if needs_secrets => namespaces,
        });
        changed.retain(|namespace| place.is_tenants != (*namespace == settings.home));
        needs_secrets |= changed.iter().any(|namespace| maps.held.contains_key(namespace));
        if !maps.is_read() || (needs_secrets && !secrets.is_read()) {
            continue;
        }
        let mut news = std::mem::take(&mut changed);
        news.retain(|namespace| settings.set(namespace, maps.data(namespace), secrets.data(namespace)));
        let trouble = maps.trouble.clone().or_else(|| secrets.trouble.clone());
        if settings.set_read(&place, trouble.clone()) {
            tracing::warn!("Notifications: {}", trouble.as_deref().unwrap_or("the settings can be read again"));
        }
        if is_first || !news.is_empty() {
            notifier.settings_changed(|namespace| is_first || !place.is_tenants || news.contains(namespace));
        }
        for namespace in news.iter().filter(|it| !maps.held.contains_key(*it)) {
            tracing::warn!(namespace, "ConfigMap {CONFIG_MAP} is gone, so its notifications are no longer sent");
        }
        // At a start, the tenants' would be a flood that tells nothing new.
        for content in news.iter().filter_map(|it| maps.held.get(it)).filter(|_| !is_first || !place.is_tenants) {
            let review = review(notifier.clone(), content.namespace.clone(), content.uid.clone(), !is_first);
            notifier.tasks.spawn(review);
        }
        is_first = false;
    }
}

/// Logs that a ConfigMap is in force. After an edit, what is wrong with it also goes into an Event on it.
async fn review(notifier: Arc<Notifier>, namespace: String, uid: String, is_edit: bool) {
    let Some(source) = notifier.settings.source(&namespace) else { return };
    let complaints = notifier.compute(&namespace, move || source.config().complaints()).await.unwrap_or_default();
    tracing::info!(namespace, "Notification settings are in force");
    if complaints.is_empty() {
        return;
    }
    let (executor, message) = (&notifier.executor, record::in_one_line(&complaints));
    tracing::warn!(namespace, "ConfigMap {CONFIG_MAP}: {message}");
    if is_edit && executor.held_since(&namespace).is_some() {
        let subject = ObjectRef::new(Kind::ConfigMap, &namespace, CONFIG_MAP);
        executor.post(subject, uid, Event::warning(MISCONFIGURED, message));
    }
}
