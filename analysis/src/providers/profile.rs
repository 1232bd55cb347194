//! The Secret in which a vendor's provider finds its address and keys.

use std::collections::BTreeMap;

use serin_crds::MetricProvider;

use crate::Due;
use crate::arguments::Substitution;
use crate::secrets::MASK;

pub type ProfileKeys = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Profile {
    pub secret: String,
    /// It is in the run's namespace, and not in the controller's.
    pub is_namespaced: bool,
    /// Datadog's variables take its place, if all three are set.
    yields_to_environment: bool,
}

impl Profile {
    pub fn of(provider: &MetricProvider) -> Option<Self> {
        let named = |given: &str, usual: &str| Self {
            secret: if given.is_empty() { usual } else { given }.into(),
            is_namespaced: false,
            yields_to_environment: false,
        };
        match provider {
            MetricProvider { datadog: Some(metric), .. } => Some(Self {
                is_namespaced: metric.secret_ref.namespaced,
                yields_to_environment: metric.secret_ref.name.is_empty(),
                ..named(&metric.secret_ref.name, "datadog")
            }),
            MetricProvider { new_relic: Some(metric), .. } => Some(named(&metric.profile, "newrelic")),
            MetricProvider { influxdb: Some(metric), .. } => Some(named(&metric.profile, "influxdb")),
            _ => None,
        }
    }

    pub fn from_environment(&self) -> Option<ProfileKeys> {
        let variables = [("api-key", "DD_API_KEY"), ("app-key", "DD_APP_KEY"), ("address", "DD_ADDRESS")];
        let keys = variables.into_iter().map(|(key, variable)| Some((key.into(), std::env::var(variable).ok()?)));
        self.yields_to_environment.then(|| keys.collect()).flatten()
    }
}

impl Due {
    /// What has to be read into [`Secrets::set_profile`](crate::Secrets::set_profile) before it is measured.
    pub fn profile(&self) -> Option<Profile> {
        Profile::of(&self.unresolved.provider)?;
        Profile::of(&Substitution::new(&self.args, |_| Some(MASK)).ok()?.metric(&self.unresolved).ok()?.provider)
    }
}

/// A Secret made from a file often ends in a line break.
pub(super) fn optional<'a>(keys: &'a ProfileKeys, key: &str) -> Option<&'a str> {
    keys.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
}

pub(super) fn required<'a>(provider: &str, keys: &'a ProfileKeys, key: &str) -> Result<&'a str, String> {
    optional(keys, key).ok_or_else(|| format!("the {provider} Secret has no key {key}: add it"))
}

pub(super) fn url(provider: &str, key: &str, text: &str) -> Result<url::Url, String> {
    crate::net::http_url(text)
        .ok_or_else(|| format!("{key} in the {provider} Secret is not a URL: give a scheme and host"))
}
