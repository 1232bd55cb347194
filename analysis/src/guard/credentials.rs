//! Credentials that the operator binds to a destination. Tenants' queries there carry them, and nothing else does.

use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;
use serin_crds::{Authentication, FieldError, WebMetricHeader, decode};
use url::Url;

use crate::net::{Endpoint, http_url};

const PROVIDERS: [&str; 4] = ["prometheus", "web", "graphite", "metrics-api"];
const NAMESPACE: &str = "{{namespace}}";

/// Clones are the same set, which can be replaced while it is in use.
#[derive(Clone, Default)]
pub struct Credentials(Arc<RwLock<Vec<Entry>>>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    url: String,
    providers: Option<Vec<String>>,
    namespaces: Option<Vec<String>>,
    headers: Vec<WebMetricHeader>,
    authentication: Authentication,
}

struct Entry {
    prefix: Url,
    settings: Settings,
}

/// What one namespace's queries to one destination carry.
pub(crate) struct Grant {
    pub(crate) headers: Vec<WebMetricHeader>,
    pub(crate) authentication: Authentication,
    /// To keep out of replies.
    pub(crate) secrets: Vec<String>,
}

impl Credentials {
    /// `entries` is a list. After an error the set is as it was, and no error quotes a value.
    pub fn replace(&self, entries: &Value) -> Result<(), FieldError> {
        let discreet = |error: FieldError| FieldError::new(error.path, "it is unknown here, or of the wrong type");
        let all: Vec<Settings> = decode::from_json("", &entries.to_string()).map_err(discreet)?;
        let entries =
            all.into_iter().enumerate().map(|(at, it)| Entry::new(it).map_err(|error| error.under(format!("[{at}]"))));
        *self.0.write() = entries.collect::<Result<_, _>>()?;
        Ok(())
    }

    /// Of the first entry that covers the request.
    pub(crate) fn grant(&self, provider: &str, namespace: &str, url: &Url) -> Option<Grant> {
        self.0.read().iter().find(|entry| entry.covers(provider, namespace, url)).map(|entry| entry.grant(namespace))
    }
}

/// Whether `url` is at the same server as `prefix`, and at or below its path.
pub fn is_within(prefix: &Url, url: &Url) -> bool {
    let rest = url.path().strip_prefix(prefix.path().trim_end_matches('/'));
    // Servers differ in how they read an escape or a `;` in a path, and one might climb out of the prefix.
    let is_below = |rest: &str| (rest.is_empty() || rest.starts_with('/')) && !rest.contains(['%', ';']);
    url.origin() == prefix.origin() && rest.is_some_and(is_below)
}

/// A final `*` in `pattern` matches any suffix.
pub(crate) fn matches_pattern(pattern: &str, text: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == text, |prefix| text.starts_with(prefix))
}

impl Entry {
    fn new(settings: Settings) -> Result<Self, FieldError> {
        let is_plain = |url: &Url| url.query().is_none() && url.username().is_empty() && url.password().is_none();
        let prefix = http_url(&settings.url).filter(is_plain);
        let prefix = prefix.ok_or(FieldError::required("url", "an http or https URL with no parameters or user"))?;
        if settings.providers.iter().flatten().any(|name| !PROVIDERS.contains(&name.as_str())) {
            return Err(FieldError::new("providers", format!("each must be one of {}", PROVIDERS.join(", "))));
        }
        if settings.headers.is_empty() && settings.authentication == Authentication::default() {
            return Err(FieldError::required("", "give it headers or authentication"));
        }
        let entry = Self { prefix, settings };
        let tried = Endpoint::new("credentials", entry.prefix.clone()).with_grant(entry.grant("default"));
        tried.map(|_| entry).map_err(|problem| FieldError::new("", problem))
    }

    fn covers(&self, provider: &str, namespace: &str, url: &Url) -> bool {
        let Settings { providers, namespaces, .. } = &self.settings;
        let matches = |pattern: &String| matches_pattern(pattern, namespace);
        is_within(&self.prefix, url)
            && providers.as_ref().map_or(provider == PROVIDERS[0], |listed| listed.iter().any(|it| it == provider))
            && namespaces.as_ref().is_none_or(|listed| listed.iter().any(matches))
    }

    fn grant(&self, namespace: &str) -> Grant {
        let Settings { headers, authentication, .. } = &self.settings;
        let own = |it: &WebMetricHeader| WebMetricHeader {
            key: it.key.clone(),
            value: it.value.trim().replace(NAMESPACE, namespace),
        };
        // Word by word, since a reply may have the token without its scheme.
        let tokens = headers.iter().flat_map(|it| it.value.split(NAMESPACE)).flat_map(str::split_whitespace);
        let secrets = tokens.chain([&*authentication.basic_auth.password, &authentication.oauth2.client_secret]);
        Grant {
            headers: headers.iter().map(own).collect(),
            authentication: authentication.clone(),
            secrets: secrets.map(Into::into).collect(),
        }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.read().iter().map(|entry| entry.prefix.as_str())).finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn they_go_only_to_their_destination_for_their_providers_and_namespaces() {
        let credentials = Credentials::default();
        let headers = json!([{"key": "X-Scope-OrgID", "value": "{{namespace}}"}]);
        credentials.replace(&json!([{"url": "https://mimir.test/prometheus/", "namespaces": ["shop", "team-*"], "headers": headers}])).unwrap();
        let granted = |provider, namespace, url: &str| {
            credentials.grant(provider, namespace, &url.parse().unwrap()).map(|it| it.headers[0].value.clone())
        };
        assert_eq!(
            granted("prometheus", "team-a", "https://MIMIR.test:443/prometheus/api/v1/query").as_deref(),
            Some("team-a")
        );
        assert_eq!(granted("prometheus", "shopping", "https://mimir.test/prometheus"), None);
        assert_eq!(granted("web", "shop", "https://mimir.test/prometheus"), None);
        for url in [
            "http://mimir.test/prometheus",
            "https://mimir.test:8443/prometheus",
            "https://mimir.test.evil.test/prometheus",
            "https://mimir.test@evil.test/prometheus",
            "https://mimir.test/prometheus-admin",
            "https://mimir.test/prometheus/../admin",
            "https://mimir.test/prometheus/%2e%2e/admin",
            "https://mimir.test/prometheus/..%2fadmin",
            "https://mimir.test/prometheus/..;/admin",
        ] {
            assert_eq!(granted("prometheus", "shop", url), None, "{url}");
        }
    }

    #[test]
    fn a_fault_is_named_without_its_value() {
        for (entry, expected) in [
            (json!({"url": "https://a.test", "headers": "hunter2"}), "[0].headers: it is unknown here"),
            (json!({"url": "https://me:hunter2@a.test"}), "[0].url: Required value"),
            (
                json!({"url": "https://a.test", "authentication": {"basicauth": {"password": "hunter2"}}}),
                "give it headers or authentication",
            ),
            (json!({"url": "https://a.test", "authentication": {"basicAuth": {"password": "hunter2"}}}), "username"),
            (json!({"url": "https://a.test", "headers": [{"key": "A", "value": "hunter2\nb"}]}), "line break"),
        ] {
            let error = Credentials::default().replace(&json!([entry])).unwrap_err().to_string();
            assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
        }
    }
}
