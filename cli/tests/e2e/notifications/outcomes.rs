//! The notifications of aborts and completions, across crashes of the controller.

use serde_json::{Value, json};

use super::receiver::{Mood, Receiver};
use super::{configure, posting, start, subscribed, wait_for_settings, webhook};
use crate::support::*;

const PENDING: &str = "serin.dev/pending-notifications";

/// Waits until the outbox has `count` entries, each of which has been delivered to exactly one receiver.
#[track_caller]
fn wait_for_entries(app: &App, count: usize) {
    app.wait_until("Rollout", "web", &format!("has {count} pending outcomes"), |rollout| {
        let annotation = rollout["metadata"]["annotations"][PENDING].as_str().unwrap_or("[]");
        let entries: Vec<Value> = serde_json::from_str(annotation).unwrap();
        entries.len() == count && entries.iter().all(|entry| entry["finished"].as_array().map(Vec::len) == Some(1))
    });
}

#[test]
fn an_abort_and_a_completion_are_delivered_after_a_kill_and_only_where_they_are_missing() {
    let (receiver, home) = (Receiver::start(), Namespace::new("outcomes-home"));
    let revision = r#"{{ index .rollout.metadata.annotations "rollout.argoproj.io/revision" }}"#;
    let data = json!({
        "service.webhook.live": webhook(&format!("http://{}/live", receiver.address)),
        "service.webhook.down": webhook(&format!("http://{}/down", receiver.address)),
        "defaultTriggers": "[on-rollout-aborted, on-rollout-completed]",
        "trigger.on-rollout-aborted": "- send: [aborted]",
        "trigger.on-rollout-completed": "- send: [completed]",
        "template.aborted": posting(&["live", "down"], &format!("aborted v{revision} {{{{ .rollout.status.phase }}}}")),
        "template.completed": posting(&["live", "down"], &format!("completed v{revision}")),
    });
    configure(&home, &data, json!({}));
    let mut controller = start("outcomes", &home, "");
    wait_for_settings(&controller, 1);
    let [app, other] = ["outcomes", "outcomes-other"].map(|prefix| App::served_by(&controller, prefix));
    app.add(subscribed(pausing_at(&[50]), &[("live", ""), ("down", "")]));
    other.add(subscribed(json!({}), &[("on-rollout-aborted.live", "")]));
    receiver.wait_for("/down", &["completed v1"]);
    app.wait_for_phase("Healthy");
    wait_for_entries(&app, 0);

    // The completion of a Rollout that does not subscribe to it costs no write: the one patch stores the revision.
    other.wait_for_phase("Healthy");
    let mut patches = controller.audit();
    patches.retain(|entry| entry.namespace == other.name && entry.verb == "patch" && entry.code == 200);
    patches.retain(|entry| entry.resource == "rollouts" && entry.subresource.is_empty());
    assert_eq!(patches.len(), 1, "{patches:?}");

    receiver.set_mood("/down", Mood::Refuses(503));
    app.set_image("v2");
    app.wait_for_pause_at(1);
    app.order("abort");
    wait_for_entries(&app, 1);

    // The next update erases the abort from the status while its notification is still pending.
    controller.kill();
    app.set_image("v3");
    controller.restart();
    app.wait_for_pause_at(1);
    app.order("promote");
    wait_for_entries(&app, 2);

    controller.kill();
    receiver.set_mood("/down", Mood::Accepts);
    controller.restart();
    let mut expected = vec!["completed v1", "aborted v2 Degraded", "completed v3"];
    receiver.wait_for("/down", &expected);
    wait_for_entries(&app, 0);

    // With no entry, as after a takeover, the completion that the status shows is not sent again.
    controller.restart();
    app.set_image("v4");
    app.wait_for_pause_at(1);
    app.order("abort");
    expected.push("aborted v4 Degraded");
    for path in ["/live", "/down"] {
        receiver.wait_for(path, &expected);
    }
    assert!(app.replica_sets().iter().all(|set| set["metadata"]["annotations"][PENDING].is_null()));
}
