//! The services, one to a file, and what they share.

mod alertmanager;
mod email;
mod google_chat;
mod grafana;
mod http;
mod pagerduty;
mod pagerduty_v2;
mod secret_keys;
mod slack;
mod teams;
mod teams_workflows;
#[cfg(test)]
mod tests;
mod webhook;

use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::Value;
use serin_analysis::guard::Destinations;
use serin_analysis::net::Outbound;

use crate::fields::Fields;
use crate::{Config, Data, Destination, Failure, Notification, quoted};

/// For one attempt.
const TIMEOUT: Duration = Duration::from_secs(10);

/// A type of service, and its part of a template, which has the same name.
pub(crate) struct Section {
    pub name: &'static str,
    pub texts: &'static [&'static str],
    pub maps: &'static [&'static str],
    /// The part has those fields under the name of each service.
    pub is_by_service: bool,
    /// A later template's empty field erases an earlier one's.
    pub is_replaced_whole: bool,
    read: fn(&mut Fields) -> Result<Box<dyn Sender>, String>,
}

impl Section {
    const fn new(
        name: &'static str,
        texts: &'static [&'static str],
        read: fn(&mut Fields) -> Result<Box<dyn Sender>, String>,
    ) -> Self {
        Self { name, texts, maps: &[], is_by_service: false, is_replaced_whole: false, read }
    }
}

pub(crate) const SECTIONS: &[Section] = &[
    alertmanager::SECTION,
    email::SECTION,
    google_chat::SECTION,
    grafana::SECTION,
    pagerduty::SECTION,
    pagerduty_v2::SECTION,
    slack::SECTION,
    teams::SECTION,
    teams_workflows::SECTION,
    webhook::SECTION,
];
/// For these, a subscription can name any channel, mailbox, service or tag, and so choose who reads the notification.
pub(crate) const OPEN_RECIPIENT_SECTIONS: [&str; 4] =
    [email::SECTION.name, grafana::SECTION.name, pagerduty::SECTION.name, slack::SECTION.name];
/// A template may have parts for services that only Argo has.
pub(crate) const FOREIGN_SECTIONS: [&str; 7] =
    ["awssqs", "gcppubsub", "github", "mattermost", "newrelic", "opsgenie", "rocketchat"];
/// Settings of Go's connection pool, and those that Argo itself never uses to send.
const WITHOUT_MEANING: [&str; 7] = [
    "maxIdleConns",
    "maxIdleConnsPerHost",
    "maxConnsPerHost",
    "idleConnTimeout",
    "signingSecret",
    "channels",
    "serviceId",
];

type Sending<'a> = BoxFuture<'a, Result<(), Failure>>;

trait Sender: Send + Sync {
    /// Makes one attempt.
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a>;

    fn check_recipient(&self, _recipient: &str) -> Result<(), String> {
        Ok(())
    }

    fn has_address_for_each(&self) -> bool {
        false
    }

    fn retry_policy(&self) -> RetryPolicy {
        RetryPolicy::default()
    }

    fn timeout(&self) -> Duration {
        TIMEOUT
    }
}

/// A notification on its way.
#[derive(Clone, Copy)]
struct Letter<'a> {
    notification: &'a Notification,
    /// What the templates have for this service.
    part: &'a Value,
    to: &'a Destination,
    /// Of the configuration.
    namespace: &'a str,
    outbound: &'a Outbound,
    threads: &'a slack::Threads,
}

impl<'a> Letter<'a> {
    fn field(&self, name: &str) -> &'a str {
        self.part[name].as_str().unwrap_or_default()
    }

    fn field_or(&self, name: &str, default: &'a str) -> &'a str {
        self.part[name].as_str().unwrap_or(default)
    }

    fn required(&self, section: &Section, name: &str) -> Result<&'a str, Failure> {
        self.part[name].as_str().ok_or_else(|| format!("the template has no {}.{name}; add it", section.name).into())
    }

    /// A field that holds JSON. Null if it is absent.
    fn json(&self, name: &str) -> Result<Value, Failure> {
        let malformed =
            |error| Failure::permanent(format!("{name} is not JSON; pass values through toJson")).quoting(error);
        serde_json::from_str(Some(self.field(name).trim()).filter(|it| !it.is_empty()).unwrap_or("null"))
            .map_err(malformed)
    }

    fn json_list(&self, name: &str) -> Result<Vec<Value>, Failure> {
        Ok(crate::fields::list(self.json(name)?, name)?)
    }
}

/// Leaves out the fields that are null, or an empty text or list.
fn without_empty(mut object: Value) -> Value {
    let is_empty = |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !is_empty(value)));
    object
}

/// After a failure that may pass, the wait doubles from the first to the longest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RetryPolicy {
    pub first_wait: Duration,
    pub longest_wait: Duration,
    pub most_retries: u32,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { first_wait: Duration::from_secs(1), longest_wait: Duration::from_secs(60), most_retries: u32::MAX }
    }
}

pub(crate) struct Service {
    section: &'static Section,
    sender: Box<dyn Sender>,
    credentials: Vec<String>,
}

impl Service {
    /// Of what all services of a ConfigMap take from its Secret.
    pub const MOST_BYTES: usize = 1 << 20;

    pub fn read(kind: &str, fields: &mut Fields, secret: &Data, room: &mut usize) -> Result<Self, String> {
        let section = SECTIONS.iter().find(|section| section.name == kind).ok_or_else(|| {
            let known: Vec<_> = SECTIONS.iter().map(|section| section.name).collect();
            format!("Serin has no service of type {}; use one of {}", quoted(kind), known.join(", "))
        })?;
        WITHOUT_MEANING.iter().for_each(|name| drop(fields.take(name)));
        let filled = secret_keys::fill(fields, secret, room)?;
        let sender = (section.read)(fields).map_err(|problem| filled.explain(problem))?;
        Ok(Self { section, sender, credentials: filled.credentials })
    }

    pub fn section(&self) -> &'static Section {
        self.section
    }

    pub fn check_recipient(&self, recipient: &str) -> Result<(), String> {
        self.sender.check_recipient(recipient)
    }

    pub fn has_address_for_each(&self) -> bool {
        self.sender.has_address_for_each()
    }

    pub fn retry_policy(&self) -> RetryPolicy {
        self.sender.retry_policy()
    }

    /// What has to be masked even if it was written into the ConfigMap.
    pub fn credentials(&self) -> impl Iterator<Item = &str> {
        self.credentials.iter().map(String::as_str)
    }
}

/// Holds the connections, and Slack's threads.
pub struct Courier {
    for_operator: Outbound,
    for_tenants: Outbound,
    threads: slack::Threads,
}

impl Courier {
    /// `allowed` binds tenants' configurations. They cannot reach its protected pod. No configuration may name a link-local address.
    pub fn new(allowed: Destinations) -> Self {
        let for_operator = Outbound::new(Destinations::default());
        Self {
            for_operator,
            for_tenants: Outbound::new(allowed.for_arbitrary_requests()),
            threads: slack::Threads::default(),
        }
    }

    /// `allowed` binds the operator's configuration too.
    pub fn binding_all(allowed: Destinations) -> Self {
        Self { for_operator: Outbound::new(allowed.for_arbitrary_requests()), ..Self::new(allowed) }
    }

    /// Makes one attempt.
    pub async fn deliver(&self, config: &Config, to: &Destination, notification: &Notification) -> Result<(), Failure> {
        let Service { section, sender, .. } = config.service(&to.service)?;
        sender.check_recipient(&to.recipient)?;
        let part = notification.part(section);
        let letter = Letter {
            notification,
            part: if section.is_by_service { &part[&to.service] } else { part },
            to,
            namespace: config.namespace(),
            outbound: if config.is_tenants() { &self.for_tenants } else { &self.for_operator },
            threads: &self.threads,
        };
        in_time(sender.timeout(), sender.send(letter)).await
    }
}

async fn in_time(limit: Duration, sending: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    let late = |_| Failure::transient(format!("the receiver did not answer within {} s", limit.as_secs()));
    tokio::time::timeout(limit, sending).await.map_err(late)?
}
