//! Notifications, configured as for Argo Rollouts.
//!
//! A [`Config`] is a ConfigMap and its Secret. [`Routing`] finds what a Rollout subscribes to in some of those, a
//! [`Condition`] decides whether to send, [`Config::render`] makes the message, and a [`Courier`] delivers it. Only the
//! last does I/O. Nothing here knows of controllers.

mod config;
mod failure;
mod fields;
mod routing;
mod selector;
mod sent;
mod services;
mod subject;
mod subscriptions;
mod template;
mod triggers;

pub use config::{Config, Data};
pub use failure::Failure;
pub use routing::{Route, Routing};
pub use sent::Sent;
pub use services::{Courier, RetryPolicy};
pub use subject::Subject;
pub use subscriptions::{ANNOTATION_PREFIX, Destination};
pub use template::{Notification, Template};
pub use triggers::{Condition, Judge, Trigger, trigger_of_event};

pub const CONFIG_MAP: &str = "argo-rollouts-notification-configmap";
pub const SECRET: &str = "argo-rollouts-notification-secret";

/// A user's name or key, short and printable.
fn quoted(name: &str) -> String {
    const LONGEST: usize = 100;
    format!("{:?}", &name[..name.floor_char_boundary(LONGEST)])
}

#[cfg(test)]
mod testing {
    use serde_json::{Value, json};

    use super::*;

    pub const NOW: jiff::Timestamp = jiff::Timestamp::constant(1_700_000_000, 0);

    pub fn data(pairs: &[(&str, &str)]) -> Data {
        pairs.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect()
    }

    pub fn config(entries: &[(&str, &str)]) -> Config {
        Config::parse("ops", false, &data(entries), data(&[("token", "hunter2-hunter2"), ("port", "25")]))
    }

    pub fn subject() -> Subject {
        let rollout = json!({
            "metadata": {"name": "web", "generation": 7, "annotations": {"a/b": "c"}},
            "spec": {"replicas": 4, "template": {"spec": {"containers": [{"name": "web", "image": "hub/web:v2"}]}}},
            "status": {"phase": "Paused", "currentStepIndex": 1, "abortedAt": "2023-11-14T22:03:20Z"},
        });
        Subject { rollout, analysis_runs: Value::Null, now: NOW }
    }
}
