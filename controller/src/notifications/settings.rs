//! The ConfigMaps and Secrets that are in force.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serin_notifications::{Config, Data};
use tokio::sync::watch;

use super::NotificationOptions;
use crate::Scope;

/// One namespace's. It is parsed only once a Rollout needs it.
pub struct Source {
    pub namespace: String,
    is_tenants: bool,
    data: Data,
    secret: Data,
    uses: Uses,
    config: OnceLock<Config>,
}

/// What the text of a ConfigMap may hold, so that most changes to Rollouts are dismissed without a look at it.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub standing_subscriptions: bool,
    pub conditions: bool,
    pub deletions: bool,
}

impl Source {
    pub fn new(namespace: &str, is_tenants: bool, data: Data, secret: Data) -> Self {
        let mut triggers = data.iter().filter(|(key, _)| key.starts_with("trigger."));
        let uses = Uses {
            standing_subscriptions: data.contains_key("subscriptions"),
            conditions: triggers.any(|(_, text)| text.to_ascii_lowercase().contains("when")),
            deletions: data.contains_key("trigger.on-rollout-deleted"),
        };
        Self { namespace: namespace.into(), is_tenants, data, secret, uses, config: OnceLock::new() }
    }

    /// Unless [`Self::is_parsed`], it costs what a tenant chooses.
    pub fn config(&self) -> &Config {
        self.config.get_or_init(|| Config::parse(&self.namespace, self.is_tenants, &self.data, self.secret.clone()))
    }

    pub fn is_parsed(&self) -> bool {
        self.config.get().is_some()
    }
}

/// What one pair of watches covers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Every namespace when absent.
    pub namespace: Option<String>,
    pub is_tenants: bool,
}

pub struct Settings {
    pub home: String,
    tenants: Option<Place>,
    /// The operator's is always there, if only as an empty one.
    sources: Mutex<HashMap<String, Arc<Source>>>,
    /// For each place that has been read, why some of it could not be.
    read: watch::Sender<BTreeMap<Place, Option<String>>>,
}

impl Settings {
    pub fn new(NotificationOptions { namespace: home, self_service }: NotificationOptions, scope: &Scope) -> Self {
        let has_tenants = self_service && scope.namespace.as_ref() != Some(&home);
        let empty = Arc::new(Source::new(&home, false, Data::new(), Data::new()));
        Self {
            tenants: has_tenants.then(|| Place { namespace: scope.namespace.clone(), is_tenants: true }),
            sources: Mutex::new([(home.clone(), empty)].into()),
            read: watch::Sender::default(),
            home,
        }
    }

    pub fn places(&self) -> Vec<Place> {
        [Place { namespace: Some(self.home.clone()), is_tenants: false }]
            .into_iter()
            .chain(self.tenants.clone())
            .collect()
    }

    pub fn source(&self, namespace: &str) -> Option<Arc<Source>> {
        self.sources.lock().get(namespace).cloned()
    }

    /// The operator's, and then the namespace's own.
    pub fn serving(&self, namespace: &str) -> Vec<Arc<Source>> {
        let own = self.source(namespace).filter(|source| source.is_tenants);
        self.source(&self.home).into_iter().chain(own).collect()
    }

    /// Everything, for as long as that is not known.
    pub fn uses(&self, namespace: &str) -> Uses {
        let (sources, is_unknown) = (self.serving(namespace), !self.is_complete(&self.read.borrow()));
        let any = |uses: fn(&Uses) -> bool| is_unknown || sources.iter().any(|source| uses(&source.uses));
        Uses {
            standing_subscriptions: any(|uses| uses.standing_subscriptions),
            conditions: any(|uses| uses.conditions),
            deletions: any(|uses| uses.deletions),
        }
    }

    /// `None` if there is no ConfigMap. Returns whether anything has changed.
    pub fn set(&self, namespace: &str, data: Option<&Data>, secret: Option<&Data>) -> bool {
        let (is_tenants, mut sources) = (namespace != self.home, self.sources.lock());
        if data.is_none() && is_tenants {
            return sources.remove(namespace).is_some();
        }
        let [data, secret] = [data, data.and(secret)].map(|it| it.cloned().unwrap_or_default());
        let is_news = sources.get(namespace).is_none_or(|old| (&old.data, &old.secret) != (&data, &secret));
        if is_news {
            sources.insert(namespace.into(), Arc::new(Source::new(namespace, is_tenants, data, secret)));
        }
        is_news
    }

    /// Returns whether the trouble is another than before.
    pub fn set_read(&self, place: &Place, trouble: Option<String>) -> bool {
        let is_news = self.read.borrow().get(place).cloned().flatten() != trouble;
        self.read.send_modify(|read| drop(read.insert(place.clone(), trouble)));
        is_news
    }

    pub fn troubles(&self) -> Vec<String> {
        self.read.borrow().values().flatten().cloned().collect()
    }

    pub fn is_read(&self) -> bool {
        self.is_complete(&self.read.borrow())
    }

    pub async fn until_read(&self) {
        // The sender is ours, so it cannot be gone.
        let _ = self.read.subscribe().wait_for(|read| self.is_complete(read)).await;
    }

    fn is_complete(&self, read: &BTreeMap<Place, Option<String>>) -> bool {
        read.len() > usize::from(self.tenants.is_some())
    }
}
