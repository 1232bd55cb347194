//! One ConfigMap with its Secret. A key that is broken stops only what uses it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use serin_analysis::Secrets;

use crate::fields::{self, Entry};
use crate::services::{OPEN_RECIPIENT_SECTIONS, Service};
use crate::subscriptions::{self, Standing};
use crate::template::{self, Notification, Template};
use crate::{CONFIG_MAP, Destination, Failure, RetryPolicy, Subject, Trigger, quoted, triggers};

/// Of a ConfigMap or a Secret; also labels and annotations.
pub type Data = BTreeMap<String, String>;

pub(crate) type Entries<T> = BTreeMap<String, Entry<T>>;

/// Has no `Debug`, because it holds secrets.
pub struct Config {
    namespace: String,
    is_tenants: bool,
    pub(crate) services: Entries<Service>,
    pub(crate) templates: Entries<Template>,
    pub(crate) triggers: Entries<Trigger>,
    /// By service, and for all others under the empty name.
    pub(crate) default_triggers: Entries<Vec<String>>,
    pub(crate) subscriptions: Entry<Vec<Standing>>,
    unknown_keys: Vec<String>,
    secret: Value,
}

impl Config {
    /// A tenant's is one in a Rollout's own namespace, for self-service.
    pub fn parse(namespace: &str, is_tenants: bool, data: &Data, secret: Data) -> Self {
        let standing = data.get("subscriptions").map_or("", String::as_str);
        let mut config = Self {
            namespace: namespace.into(),
            is_tenants,
            services: Entries::new(),
            templates: Entries::new(),
            triggers: Entries::new(),
            default_triggers: Entries::new(),
            subscriptions: Entry::read("subscriptions", standing, subscriptions::read_standing),
            unknown_keys: Vec::new(),
            secret: json!(secret),
        };
        let mut room = Service::MOST_BYTES;
        for (key, source) in data {
            let (kind, name) = key.split_once('.').unwrap_or((key, ""));
            match kind {
                "service" if !name.is_empty() => {
                    let (kind, name) = name.split_once('.').unwrap_or((name, name));
                    let entry = Entry::read_map(key, source, |fields| Service::read(kind, fields, &secret, &mut room));
                    config.services.insert(name.into(), entry);
                }
                "template" if !name.is_empty() => {
                    config.templates.insert(name.into(), Entry::read_map(key, source, Template::read));
                }
                "trigger" if !name.is_empty() => {
                    config.triggers.insert(name.into(), Entry::read(key, source, triggers::read));
                }
                "defaultTriggers" => {
                    let entry = Entry::read(key, source, |document, _| fields::texts(document, "it"));
                    config.default_triggers.insert(name.into(), entry);
                }
                "subscriptions" if name.is_empty() => {}
                _ => config.unknown_keys.push(format!("{key}: this key has no effect; correct or remove it")),
            }
        }
        config
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn is_tenants(&self) -> bool {
        self.is_tenants
    }

    /// As messages call it.
    pub fn name(&self) -> String {
        format!("ConfigMap {}/{CONFIG_MAP}", self.namespace)
    }

    /// Everything that is wrong in it, whether or not anyone subscribes to that.
    pub fn complaints(&self) -> Vec<String> {
        fn of<T>(entries: &Entries<T>) -> impl Iterator<Item = &String> {
            entries.values().filter_map(Entry::complaint)
        }
        let own = of(&self.services).chain(of(&self.templates)).chain(of(&self.triggers));
        let own = own.chain(of(&self.default_triggers)).chain(self.subscriptions.complaint()).chain(&self.unknown_keys);
        let sent = self.triggers().flat_map(|(name, it)| it.iter().flat_map(|it| &it.send).map(move |it| (name, it)));
        let absent = sent.filter(|(_, template)| !self.templates.contains_key(*template));
        let absent = absent.map(|(name, template)| format!("trigger.{name}: {}", lacks("template", template)));
        let parts =
            self.templates().flat_map(|(name, it)| it.broken_parts().map(move |it| format!("template.{name}: {it}")));
        own.cloned().chain(absent).chain(parts).collect()
    }

    /// Those that can be read.
    pub fn triggers(&self) -> impl Iterator<Item = (&String, &Trigger)> {
        sound(&self.triggers)
    }

    pub fn templates(&self) -> impl Iterator<Item = (&String, &Template)> {
        sound(&self.templates)
    }

    pub fn trigger(&self, name: &str) -> Result<&Trigger, String> {
        find(&self.triggers, "trigger", name)
    }

    pub fn template(&self, name: &str) -> Result<&Template, String> {
        find(&self.templates, "template", name)
    }

    pub(crate) fn service(&self, name: &str) -> Result<&Service, String> {
        find(&self.services, "service", name)
    }

    pub(crate) fn secret(&self) -> &Value {
        &self.secret
    }

    /// Whether templates see the Secret: not the operator's, if a Rollout's author has chosen who reads the result.
    pub(crate) fn exposes_secret_to(&self, to: &Destination) -> bool {
        let is_open =
            self.service(&to.service).is_ok_and(|service| OPEN_RECIPIENT_SECTIONS.contains(&service.section().name));
        let mut standing = self.subscriptions.content.iter().flatten().flat_map(|entry| &entry.subscriptions);
        self.is_tenants || !is_open || standing.any(|subscription| subscription.destination == *to)
    }

    /// Each template adds to the earlier ones. Only the part for the destination's service is rendered.
    pub fn render(&self, templates: &[String], to: &Destination, subject: &Subject) -> Result<Notification, Failure> {
        template::render(self, templates, Some(self.service(&to.service)?.section()), to, subject)
    }

    /// Renders the parts for all services.
    pub fn preview(&self, templates: &[String], to: &Destination, subject: &Subject) -> Result<Notification, Failure> {
        template::render(self, templates, None, to, subject)
    }

    pub fn retry_policy(&self, to: &Destination) -> RetryPolicy {
        self.service(&to.service).map(Service::retry_policy).unwrap_or_default()
    }

    /// Whether the service reaches each recipient at an address of its own.
    pub fn has_address_for_each(&self, to: &Destination) -> bool {
        self.service(&to.service).is_ok_and(Service::has_address_for_each)
    }

    /// In one line, with no secret. Its cost grows with the size of the Secret.
    pub fn explain(&self, failure: &Failure) -> String {
        let stored = self.secret.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        let written = sound(&self.services).flat_map(|(_, service)| service.credentials());
        failure.without(&Secrets::unnamed(stored.chain(written)))
    }

    /// Whether a complaint would go away if the Secret had more keys.
    pub fn is_about_the_secret(complaint: &str) -> bool {
        complaint.contains(crate::SECRET)
    }
}

fn sound<T>(entries: &Entries<T>) -> impl Iterator<Item = (&String, &T)> {
    entries.iter().filter_map(|(name, entry)| Some((name, entry.content.as_ref().ok()?)))
}

fn find<'a, T>(entries: &'a Entries<T>, kind: &str, name: &str) -> Result<&'a T, String> {
    entries.get(name).ok_or_else(|| lacks(kind, name))?.content.as_ref().map_err(Clone::clone)
}

fn lacks(kind: &str, name: &str) -> String {
    format!("there is no {kind} {}; add it, or correct the name", quoted(name))
}

#[cfg(test)]
mod tests {
    use crate::testing::config;

    #[test]
    fn each_fault_is_named_and_none_quotes_a_value() {
        for (key, source, said) in [
            ("service.opsgenie", "apiUrl: x", "service.opsgenie: Serin has no service of type \"opsgenie\""),
            ("service.slack", "token: $absent", "has no key \"absent\""),
            ("service.slack", "token: [hunter2", "not valid YAML at line"),
            ("service.slack", "token: hunter2\ntokn: x", "\"tokn\" is unknown"),
            ("service.slack", "{}", "token is missing"),
            ("service.webhook.a", "url: $token", "url is not an http or https URL"),
            ("service.webhook.a", "url: $base/hook", "has no key \"base\""),
            (
                "service.webhook.a",
                "url: http://a\nheaders: [{name: A, value: \"hunter2\\nb\"}]",
                "in headers[0], value",
            ),
            ("service.email", "{host: a, port: $token, from: a@b.c}", "port must be a whole number"),
            ("service.email", "{host: a, port: 25, from: $token}", "from is not an email address"),
            (
                "template.a",
                "message: '{{ env \"HOME\" }}'",
                "template.a: message: line 1: there is no function \"env\"",
            ),
            ("template.a", "message: '{{ if }}'", "template.a: message: "),
            ("template.a", "message: {a: b}", "message must be text"),
            ("template.a", "slack: {block: x}", "\"slack.block\" is unknown"),
            ("trigger.a", "- send: [b]", "trigger.a: there is no template \"b\""),
            ("template.a", &format!("github: [&a {}, {}]", "hunter2".repeat(99), "*a,".repeat(20)), "aliases make it"),
            (
                "template.a",
                "github: [&a [1,1,1,1,1], &b [*a,*a,*a,*a,*a], &c [*b,*b,*b,*b,*b], *c,*c]",
                "aliases make it",
            ),
            ("subscriptions", "- selector: a b", "selector is malformed"),
            ("defaultTriggers", "a: b", "must be a list"),
            ("triger.a", "", "this key has no effect"),
        ] {
            let complaints = config(&[(key, source)]).complaints();
            assert!(complaints.len() == 1 && complaints[0].contains(said), "{source}: {complaints:?}");
            assert!(!complaints[0].contains("hunter2"), "{complaints:?}");
        }
    }

    #[test]
    fn what_argo_accepts_draws_no_complaint() {
        let config = config(&[
            ("service.slack", "\u{feff}---\r\ntoken: $token\r\napiUrl: http://a/\r\nsigningSecret: $absent\r\n"),
            ("service.email.gmail", "{host: a, port: $port, from: a@b.c, username: a, password: pa$word}"),
            ("service.teams", "recipientUrls: {a: $absent}\nmaxIdleConns: 5"),
            ("template.a", "message: 1\nmessage: 2\nopsgenie: {description: x}"),
            (
                "template.b",
                "message: &text Rollout {{.rollout.metadata.name}} is up\nemail: {subject: *text, body: *text}",
            ),
            ("template.empty", ""),
        ]);
        assert_eq!(config.complaints(), [""; 0]);
    }
}
