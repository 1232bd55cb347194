//! Notifications, from a real controller with the chart's rights to real servers.

mod alertmanager;
mod chart;
mod delivery;
mod mail;
mod outcomes;
mod peers;
mod receiver;
mod tenants;
mod verbs;

use std::sync::LazyLock;

use serde_json::{Value, json};
use serin_notifications::{CONFIG_MAP, SECRET};

use crate::support::*;

/// They let a controller read the settings in every namespace, so each test can have its own.
static RIGHTS: LazyLock<Rights> = LazyLock::new(|| {
    let instances =
        "instances[0].id=,instances[1].id=notify,instances[2].id=self-service,instances[3].id=notify-status";
    Rights::of_chart("notifying", &format!("--set=notifications.selfService=true,{instances}"))
});

const EXAMPLE: &str = "notifications/config.yaml";
const NOTIFIED: &str = "notified.notifications.argoproj.io";

/// The operator's settings are in `home`.
fn start(id: &str, home: &Namespace, flags: &str) -> Controller {
    start_as(id, id, home, flags)
}

fn start_as(user: &str, id: &str, home: &Namespace, flags: &str) -> Controller {
    RIGHTS.start_as(user, id, &format!("--notification-namespace {} {flags}", home.name))
}

/// The Secret comes first, so the settings change once.
fn configure(namespace: &Namespace, data: &Value, keys: Value) {
    namespace.apply_json(&secret(SECRET, keys));
    namespace.apply_json(&object_with("ConfigMap", CONFIG_MAP, json!({"data": data})));
}

/// With other values for some keys of its Secret.
fn configure_as_in_the_example(namespace: &Namespace, secret: Value) {
    let example = example_objects(EXAMPLE);
    configure(namespace, &example[0]["data"], merged(example[1]["stringData"].clone(), secret));
}

fn example_file() -> String {
    format!("{EXAMPLES}/{EXAMPLE}")
}

/// Waits until the controller has taken in that many versions of settings.
#[track_caller]
fn wait_for_settings(controller: &Controller, versions: usize) {
    wait_until(
        "the settings are in force",
        || controller.log(),
        |log| log.matches("settings are in force").count() >= versions,
    );
}

/// The Rollout `web`. Each key of `subscriptions` is what follows `subscribe.`.
fn subscribed(canary: Value, subscriptions: &[(&str, &str)]) -> Value {
    let annotation = |(key, value): &(&str, &str)| (format!("notifications.argoproj.io/subscribe.{key}"), json!(value));
    let annotations: Value = subscriptions.iter().map(annotation).collect();
    merged(rollout("web", 2, canary), json!({"metadata": {"annotations": annotations}}))
}

/// A webhook that posts the text of each template that [`posting`] makes.
fn webhook(url: &str) -> String {
    json!({"url": url, "retryWaitMax": "1s"}).to_string()
}

fn posting(services: &[&str], body: &str) -> String {
    let parts: Value = services.iter().map(|name| (*name, json!({"method": "POST", "body": body}))).collect();
    json!({"webhook": parts}).to_string()
}

fn recorded(app: &App) -> Vec<String> {
    let annotation = app.get("Rollout", "web")["metadata"]["annotations"][NOTIFIED].take();
    let sent: Value = serde_json::from_str(annotation.as_str().unwrap_or("{}")).unwrap();
    sent.as_object().unwrap().keys().cloned().collect()
}

/// The messages of the Events that have this reason, once one of them has each part.
#[track_caller]
fn warnings(app: &App, kind: &str, reason: &str, parts: &[&str]) -> Vec<String> {
    eventually(&format!("{reason} mentions {parts:?}"), || {
        let events = app.events(kind).into_iter().filter(|it| it["reason"] == reason && it["type"] == "Warning");
        let messages: Vec<_> = events.map(|event| text(&event["message"]).to_owned()).collect();
        let is_said = |part: &&str| messages.iter().any(|message| message.contains(part));
        if parts.iter().all(is_said) { Ok(messages) } else { Err(format!("{messages:#?}")) }
    })
}
