//! Order, retries, dead receivers and takeovers, at a local webhook.

use serde_json::json;

use super::receiver::{Mood, Receiver};
use super::{RIGHTS, configure, posting, recorded, start, start_as, subscribed, wait_for_settings, warnings, webhook};
use crate::support::*;

const TOKEN: &str = "zq7Kx91Wv3Tp";
const HOOKS: [&str; 3] = ["live", "hung", "down"];

#[test]
fn dead_receivers_delay_nobody_and_a_successor_sends_only_what_is_owed() {
    let (receiver, home) = (Receiver::start(), Namespace::new("notify-home"));
    receiver.set_mood("/hung", Mood::Hangs);
    receiver.set_mood("/down", Mood::Refuses(503));
    let revision = r#"{{ index .rollout.metadata.annotations "rollout.argoproj.io/revision" }}"#;
    let says = |what: &str| posting(&HOOKS, &format!("{what} v{revision}"));
    let mut data = json!({
        "defaultTriggers": "[on-rollout-updated, on-rollout-step-completed, on-waiting, on-rollout-completed]",
        "trigger.on-rollout-updated": "- send: [updated]",
        "trigger.on-rollout-step-completed": "- send: [step]",
        "trigger.on-rollout-completed": "- send: [completed]",
        "trigger.on-rollout-deleted": "- send: [deleted]",
        "trigger.on-waiting": "- {when: rollout.status.phase == 'Paused', send: [waiting]}",
        "template.updated": says("updated"),
        "template.step": says("step {{ add .rollout.status.currentStepIndex 1 }} of"),
        "template.waiting": says("waiting"),
        "template.completed": says("completed"),
        "template.deleted": says("deleted"),
    });
    for name in HOOKS {
        data[format!("service.webhook.{name}")] = webhook(&format!("http://{}/{name}/$token", receiver.address)).into();
    }
    configure(&home, &data, json!({"token": TOKEN}));
    let mut controller = start("notify", &home, "--loglevel trace --kloglevel 9");
    let shadow = start_as("notify-shadow", "notify", &home, "--shadow");
    let app = App::served_by(&controller, "notify");
    let subscriptions =
        [("live", ""), ("on-rollout-deleted.live", ""), ("on-waiting.hung", ""), ("on-waiting.down", "")];
    app.add(subscribed(pausing_at(&[50, 100]), &subscriptions));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    app.wait_for_pause_at(1);
    let mut expected = vec!["updated v1", "completed v1", "updated v2", "step 1 of v2", "waiting v2"];
    receiver.wait_for("/live", &expected);
    receiver.wait_until_tried("/hung", 1);
    receiver.wait_until_tried("/down", 2);
    let failures =
        warnings(&app, "Rollout", "NotificationFailed", &["on-waiting to \"down\": the receiver answered 503"]);
    assert_eq!(failures.iter().filter(|message| message.contains("\"down\"")).count(), 1, "{failures:#?}");
    let metrics = controller.metrics();
    let web = format!(r#"name="web",namespace="{}""#, app.name);
    for series in [
        format!(r#"notification_send_success{{{web},reason="RolloutUpdated",type="Normal"}} 2"#),
        format!(r#"notification_send_error{{{web},reason="on-waiting",type="Normal"}} "#),
        format!("notification_send_count{{{web}}} "),
        r#"serin_notifications_dropped_total{reason="failed"} 0"#.into(),
    ] {
        assert!(metrics.contains(&series), "no {series} in {metrics}");
    }

    // A changed address applies to a notification that is already queued.
    receiver.set_mood("/busy", Mood::Refuses(429));
    data["service.webhook.down"] = webhook(&format!("http://{}/busy", receiver.address)).into();
    configure(&home, &data, json!({"token": TOKEN}));
    receiver.wait_until_tried("/busy", 1);
    wait_until(
        "only the delivered one is recorded",
        || recorded(&app),
        |keys| keys.len() == 1 && keys[0].ends_with(":live:"),
    );
    std::thread::sleep(std::time::Duration::from_millis(1500));
    controller.kill();
    assert_eq!(receiver.heard("/busy").len(), 1);
    let said = format!("{}{:?}", controller.log(), app.list("Event"));
    assert!(said.contains("*****") && !said.contains(&TOKEN[..6]), "{said}");
    let hung_count = receiver.heard("/hung").len();
    receiver.set_mood("/busy", Mood::Accepts);
    let elected = format!("--leader-elect --leader-election-namespace {}", RIGHTS.namespace.name);
    let mut leader = start_as("notify-leader", "notify", &home, &elected);
    receiver.wait_for("/busy", &["waiting v2"]);
    wait_until("the delivery is recorded", || recorded(&app), |keys| keys.len() == 2);
    let controller = start_as("notify-standby", "notify", &home, &elected);
    wait_for_settings(&controller, 1);
    assert_eq!(leader.terminate(), Some(0));
    app.after_more_passes();
    receiver.wait_for("/live", &expected);
    receiver.wait_for("/busy", &["waiting v2"]);
    // The kill interrupted this attempt, so the successor repeats it.
    receiver.wait_until_tried("/hung", hung_count + 1);

    // A condition that has stopped holding fires again, and a new template needs no restart.
    data["template.waiting"] = says("still waiting").into();
    configure(&home, &data, json!({"token": TOKEN}));
    wait_for_settings(&controller, 2);
    app.order("promote");
    app.wait_for_pause_at(3);
    expected.extend(["step 2 of v2", "step 3 of v2", "still waiting v2"]);
    receiver.wait_for("/live", &expected);
    app.order("promote");
    app.wait_for_phase("Healthy");
    wait_until("nothing is recorded", || recorded(&app), Vec::is_empty);
    app.delete("Rollout", "web");
    expected.extend(["step 4 of v2", "completed v2", "deleted v2"]);
    receiver.wait_for("/live", &expected);
    assert!(!controller.metrics().contains(&web));
    assert!(shadow.audit().iter().all(|entry| entry.resource != "secrets"));
    assert!(controller.audit().iter().all(|entry| entry.code != 403));
}

#[test]
fn a_notification_of_an_event_has_the_status_that_was_stored_with_it() {
    let (receiver, home) = (Receiver::start(), Namespace::new("notify-status-home"));
    let data = json!({
        "service.webhook.hook": webhook(&format!("http://{}/hook", receiver.address)),
        "defaultTriggers": "[on-rollout-step-completed, on-rollout-aborted]",
        "trigger.on-rollout-step-completed": "- send: [step]",
        "trigger.on-rollout-aborted": "- send: [status]",
        "template.step": posting(&["hook"], "step {{ add .rollout.status.currentStepIndex 1 }}"),
        "template.status": posting(&["hook"], "{{ .rollout.status.phase }} {{ .rollout.status.message }}"),
    });
    configure(&home, &data, json!({}));
    let controller = start("notify-status", &home, "");
    let app = App::served_by(&controller, "notify-status");
    let failing = json!({"successCondition": "result[0] < 1", "provider": {"prometheus": {"query": "vector(2)"}}});
    app.add(template("errors", merged(failing, json!({"name": "errors"}))));
    app.add(subscribed(json!({"steps": [{"setWeight": 50}, {"analysis": analysis("errors")}]}), &[("hook", "")]));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    let message = app.wait_for_abort()["message"].take();
    assert_mentions(&message, &[r#"Metric "errors" assessed Failed"#]);
    receiver.wait_for("/hook", &["step 1", &format!("Degraded {}", text(&message))]);
}
