//! Self-service, and what an application team is told of settings that cannot work.

use serde_json::json;
use serin_crds::names::LABEL_INSTANCE_ID;
use serin_notifications::CONFIG_MAP;

use super::receiver::{Mood, Receiver};
use super::{RIGHTS, configure, posting, recorded, start, subscribed, warnings, webhook};
use crate::support::*;

const IMAGE: &str = "{{ (first .rollout.spec.template.spec.containers).image }}";

#[test]
fn a_tenant_has_its_own_secret_and_the_guard_and_hears_once_of_each_fault() {
    let (allowed, forbidden, home) = (Receiver::start(), Receiver::start(), Namespace::new("tenant-home"));
    let without_self_service = Rights::of_chart("central", "--set=instances[0].id=,instances[1].id=self-service");
    allowed.set_mood("/no", Mood::Refuses(404));
    let settings = |services: serde_json::Value| {
        let common = json!({
            "trigger.on-up": "- {when: rollout.status.phase == 'Healthy', send: [up]}",
            "template.up": posting(&["central", "own", "outside", "no"], &format!("{{{{ .secrets.word }}}} {{{{ .secrets.central }}}} {IMAGE}")),
        });
        merged(common, services)
    };
    let url = |receiver: &Receiver, path: &str| webhook(&format!("http://{}/{path}", receiver.address));
    let central = json!({"service.webhook.central": url(&forbidden, "central"), "service.opsgenie": "{}"});
    configure(&home, &settings(central), json!({"word": "operator", "central": "only"}));
    let app = App::of_instance(Some("self-service"), "self-service");
    let own = json!({
        "service.webhook.own": url(&allowed, "own"),
        "service.webhook.no": url(&allowed, "no"),
        "service.webhook.outside": url(&forbidden, "outside"),
        "service.webhook.borrowed": url(&allowed, "$central"),
    });
    configure(&app, &settings(own), json!({"word": "tenant"}));
    let flags = format!("--self-service-notification-enabled --allow-destination {}", allowed.address);
    let _controller = start("self-service", &home, &flags);

    let services =
        ["on-up.central", "on-up.own", "on-up.no", "on-up.outside", "on-up.borrowed", "on-up.opsgenie", "on-down.own"];
    // Templates see the pod template that a workloadRef leads to.
    let mut web = subscribed(json!({}), &services.map(|name| (name, "")));
    let template = web["spec"].as_object_mut().unwrap().remove("template");
    let workload = json!({"apiVersion": "v1", "kind": "PodTemplate", "name": "web"});
    app.apply_json(&object_with("PodTemplate", "web", json!({"template": template})));
    app.add(merged(web, json!({"spec": {"workloadRef": workload}})));
    app.wait_for_phase("Healthy");
    forbidden.wait_for("/", &["operator only web:v1"]);
    allowed.wait_for("/own", &["tenant <no value> web:v1"]);
    allowed.wait_for_count("/$central", 1);
    let failures = ["\"outside\": the address is refused", "--allow-destination", "\"no\": the receiver answered 404"];
    warnings(&app, "Rollout", "NotificationFailed", &failures);
    let faults = ["no service of type \"opsgenie\"", "there is no trigger \"on-down\""];
    warnings(&app, "Rollout", "NotificationMisconfigured", &faults);
    eventually("only what has arrived is recorded", || match recorded(&app) {
        keys if keys.len() == 3 && keys.iter().filter(|key| key.starts_with(&app.name)).count() == 2 => Ok(()),
        keys => Err(keys.join(" ")),
    });
    app.after_more_passes();
    let counts =
        ["NotificationFailed", "NotificationMisconfigured"].map(|reason| warnings(&app, "Rollout", reason, &[]).len());
    assert_eq!((counts, allowed.heard("/no").len(), forbidden.heard("/").len()), ([2, 1], 1, 1));

    let check = |account: &str| {
        let flags = format!("--notification-namespace {} --self-service-notification-enabled", home.name);
        app.serin(&format!("migrate check --instance-id self-service --service-account {account}/{account} {flags}"))
    };
    let report = check(&RIGHTS.namespace.name).fails_with("cannot take over 1");
    assert!(faults.iter().all(|fault| report.contains(fault)), "{report}");
    let gone = ["on-up.opsgenie", "on-down.own"]
        .map(|name| (format!("notifications.argoproj.io/subscribe.{name}"), json!(null)));
    app.patch("Rollout", "web", json!({"metadata": {"annotations": serde_json::Value::from_iter(gone)}}));
    let report = check(&RIGHTS.namespace.name).succeeds();
    assert!(report.contains("Note: ") && report.contains("opsgenie"), "{report}");
    check(&without_self_service.namespace.name).fails_with("for notifications, the account cannot list configmaps");

    // Only now is a change sure to be an edit: what a starting controller finds gets no Event.
    app.patch("ConfigMap", CONFIG_MAP, json!({"data": {"template.typo": "message: '{{ uper . }}'"}}));
    warnings(&app, "ConfigMap", "NotificationMisconfigured", &["template.typo: message: line 1: there is no function"]);
}

#[test]
fn without_the_right_to_the_settings_rollouts_go_on_and_subscribers_are_told() {
    let controller = Controller::dedicated("unread", "--notification-namespace default");
    let app = App::served_by(&controller, "unread");
    app.add(subscribed(json!({}), &[("on-rollout-completed.slack", "dev")]));
    app.wait_for_phase("Healthy");
    warnings(&app, "Rollout", "NotificationMisconfigured", &["may not list and watch ConfigMap"]);
    assert_eq!(controller.log().matches("Notifications: Serin may not").count(), 1);
}

#[test]
fn settings_among_the_rollouts_are_guarded_and_what_was_given_up_can_fire_again() {
    let (allowed, forbidden, home) = (Receiver::start(), Receiver::start(), Namespace::new("shared-home"));
    allowed.set_mood("/", Mood::Hesitates);
    let data = json!({
        "service.webhook.own": webhook(&format!("http://{}", allowed.address)),
        "service.webhook.outside": webhook(&format!("http://{}", forbidden.address)),
        "trigger.on-up": "- {when: rollout.metadata.labels.state == 'up', send: [up]}",
        "template.up": posting(&["own", "outside"], "up"),
    });
    configure(&home, &data, json!({}));
    let flags = format!("--namespaced --namespace {} --allow-destination {}", home.name, allowed.address);
    let controller = start("among", &home, &flags);
    let labelled = |state: &str| json!({"metadata": {"labels": {LABEL_INSTANCE_ID: "among", "state": state}}});
    let wait_for_log = |part: &str| wait_for_text(|| controller.log(), &[part]);
    home.apply_json(&merged(subscribed(json!({}), &[("on-up.own", ""), ("on-up.outside", "")]), labelled("new")));
    home.wait_until("Rollout", "web", "has settled", |web| web["status"]["phase"] == "Healthy");
    home.patch("Rollout", "web", labelled("up"));
    wait_for_log("the address is refused");
    allowed.wait_until_tried("/", 1);

    // The condition ends before the attempt does, and the next change is that it holds again.
    home.patch("Rollout", "web", labelled("down"));
    allowed.set_mood("/", Mood::Accepts);
    wait_for_log("the receiver answered 404");
    home.patch("Rollout", "web", labelled("up"));
    allowed.wait_for("/", &["up"]);
    assert!(forbidden.heard("/").is_empty());
}
