//! Beside Argo Rollouts' own controller and plugin. CONTRIBUTING.md says how to run these.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use serin_notifications::CONFIG_MAP;

use super::receiver::{Heard, Receiver};
use super::{configure, recorded, start, subscribed};
use crate::support::*;

const ID: &str = "notify-peer";
const SERVICES: [&str; 7] = ["hook", "slack", "teams", "teams-workflows", "googlechat", "grafana", "alertmanager"];

/// Beside Argo's `install.yaml`.
fn shipped_file() -> String {
    Path::new(&path_from("ARGO_INSTALL")).with_file_name("notifications-install.yaml").display().to_string()
}

/// The shipped triggers and templates as they are, and one of ours for each service.
fn settings(address: &str) -> Value {
    let shipped = serde_saphyr::from_multiple::<Value>(&fs::read_to_string(shipped_file()).unwrap()).unwrap();
    let shipped = shipped.into_iter().find(|object| object["kind"] == "ConfigMap").unwrap()["data"].take();
    let name = "{{ .rollout.metadata.name }}";
    let card = json!({"title": name, "themeColor": "Good", "facts": r#"[{"name": "a", "value": "b"}]"#,
        "potentialAction": r#"[{"@type": "OpenUri", "name": "See", "targets": [{"os": "default", "uri": "http://a.test"}]}]"#});
    let template = json!({
        "message": format!("{name} waits at step {{{{ .rollout.status.currentStepIndex }}}}"),
        "webhook": {"hook": {"method": "PUT", "path": "/{{ .recipient }}", "body": "{{ toJson .rollout.spec.strategy }}"}},
        "slack": {"icon": ":x:", "blocks": r#"[{"type": "divider"}]"#},
        "teams": card,
        "teams-workflows": card,
        "googlechat": {"threadKey": name, "cardsV2": format!("- header: {{title: {name}}}")},
        "alertmanager": {"labels": {"rollout": name}, "annotations": {"a": "b"}, "generatorURL": "http://a.test"},
    });
    let ours = json!({
        "service.webhook.hook": format!("{{url: 'http://{address}/hook', basicAuth: {{username: a, password: $token}}}}"),
        "service.slack": format!("{{apiURL: 'http://{address}/slack/', token: $token, username: Bot}}"),
        "service.teams": format!("recipientUrls: {{dev: 'http://{address}/teams'}}"),
        "service.teams-workflows": format!("recipientUrls: {{dev: 'http://{address}/powerautomate/'}}"),
        "service.googlechat": format!("webhooks: {{dev: 'http://{address}/chat?key=$token'}}"),
        "service.grafana": format!("{{apiUrl: 'http://{address}/grafana', apiKey: $token}}"),
        "service.alertmanager": format!("{{targets: ['{address}'], bearerToken: $token}}"),
        "defaultTriggers": "[on-rollout-updated, on-rollout-step-completed, on-rollout-paused, on-scaling-replica-set]",
        "trigger.on-waiting": "- send: [waiting]\n- {when: rollout.status.phase == 'Paused', send: [waiting]}",
        "trigger.on-once": "- {when: 'rollout.status.currentStepIndex == 1 ', oncePer: rollout.metadata.generation, send: [rollout-paused]}",
        "template.waiting": template.to_string(),
    });
    merged(shipped, ours)
}

/// Without what differs by design or by time: empty fields, IDs, times, and where Slack's token goes.
fn essence(heard: &Heard) -> String {
    fn prune(value: &mut Value) {
        const VARYING: [&str; 7] = ["startsAt", "time", "isRegion", "cardId", "context", "@context", "token"];
        value.as_array_mut().into_iter().flatten().for_each(prune);
        let Some(fields) = value.as_object_mut() else { return };
        // Either controller may scale before or after its status has counted the new pod.
        if fields.get("title").is_some_and(|title| title == "Updated replicas") {
            fields.remove("value");
        }
        fields.values_mut().for_each(prune);
        fields.retain(|key, value| {
            !VARYING.contains(&key.as_str()) && ![json!(""), json!([]), json!(null)].contains(value)
        });
    }
    let parsed = |text: &str| serde_json::from_str(text).unwrap_or(json!(text));
    let is_slack = heard.path.starts_with("/slack");
    let form =
        || url::form_urlencoded::parse(heard.body.as_bytes()).map(|(key, value)| (key, parsed(&value))).collect();
    let mut body = if is_slack { form() } else { parsed(&heard.body) };
    prune(&mut body);
    let url = url::Url::parse(&format!("http://a{}", heard.path)).unwrap();
    let headers = ["content-type", "authorization"].map(|name| heard.headers.get(name).filter(|_| !is_slack));
    format!("{} {} {:?} {headers:?} {body}", heard.method, url.path(), url.query_pairs().collect::<BTreeMap<_, _>>())
}

/// Takes a new Rollout to its first pause, and returns the distinct requests about it.
fn update(receiver: &Receiver) -> (App, Vec<String>) {
    let (app, before) = (App::of_instance(Some(ID), ID), receiver.heard("/").len());
    let own = json!({
        "service.webhook.own": format!("url: http://{}/own", receiver.address),
        "trigger.on-own": "- {when: rollout.status.phase == 'Paused', oncePer: rollout.spec.replicas, send: [own]}",
        "template.own": "message: '{{ .serviceType }}'",
    });
    configure(&app, &own, json!({}));
    let waiting = SERVICES.map(|service| format!("on-waiting.{service}"));
    let others = [("slack", "events"), ("on-once.slack", "once"), ("on-own.own", "")];
    let subscriptions: Vec<_> = waiting.iter().map(|name| (name.as_str(), "dev")).chain(others).collect();
    app.add(subscribed(pausing_at(&[50]), &subscriptions));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    app.wait_for_pause_at(1);
    wait_until("all is recorded", || recorded(&app), |keys| keys.len() == 9);
    std::thread::sleep(std::time::Duration::from_secs(3));
    let mut requests: Vec<_> = receiver.heard("/")[before..].iter().map(essence).collect();
    requests.sort();
    requests.dedup();
    (app, requests)
}

#[test]
#[ignore = "needs Argo Rollouts' controller"]
fn serin_sends_what_argo_sends_and_neither_repeats_the_other() {
    let (receiver, home) = (Receiver::start(), Namespace::new(ID));
    configure(&home, &settings(&receiver.address), json!({"token": "open-sesame"}));
    let mut command = argo_command();
    command.env("POD_NAMESPACE", &home.name).args(["--instance-id", ID, "--leader-elect=false"]);
    command.args(["--self-service-notification-enabled", "--metricsPort=18300", "--healthzPort=19300"]);
    let mut argo = Controller::start("notify-argo", Some(ID), command);
    let (first, theirs) = update(&receiver);
    argo.kill();

    let (keys, count) = (recorded(&first), receiver.heard("/").len());
    let mut serin = start(ID, &home, "--self-service-notification-enabled");
    let stays_quiet = |app: &App, count: usize| {
        // An edit of the spec would be another `oncePer`.
        app.patch("Rollout", "web", json!({"metadata": {"labels": {"touched": count.to_string()}}}));
        std::thread::sleep(std::time::Duration::from_secs(8));
        assert_eq!(receiver.heard("/")[count..].iter().map(essence).collect::<Vec<_>>(), [""; 0]);
    };
    serin.wait_until_ready();
    stays_quiet(&first, count);
    assert_eq!(recorded(&first), keys);
    let (second, ours) = update(&receiver);
    let only =
        |these: &[String], those: &[String]| these.iter().filter(|it| !those.contains(it)).cloned().collect::<Vec<_>>();
    assert!(ours == theirs, "only Serin: {:#?}\nonly Argo: {:#?}", only(&ours, &theirs), only(&theirs, &ours));
    println!("{} requests are alike:\n{}", ours.len(), ours.join("\n"));
    assert!(!serin.log().contains("WARN"), "{}", serin.log());

    assert_eq!(serin.terminate(), Some(0));
    // Argo announces each Rollout that it finds, but nobody subscribes to that.
    let count = receiver.heard("/").len();
    argo.restart();
    wait_for_text(|| argo.log(), &["already sent"]);
    stays_quiet(&second, count);
}

#[test]
#[ignore = "needs Argo Rollouts' kubectl plugin"]
fn the_verbs_and_template_functions_answer_as_argos_plugin_does() {
    assert_private_network();
    let folder = tempfile::tempdir().unwrap();
    let table = include_str!("../../../../notifications/tests/templates.txt");
    let (templates, expected): (Vec<_>, Vec<_>) = table.lines().filter_map(|line| line.split_once(" => ")).unzip();
    let data = json!({"template.all": json!({"message": templates.join("\n")}).to_string()});
    let config = object_with("ConfigMap", CONFIG_MAP, json!({"data": data}));
    let subject = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Rollout",
        "metadata": {"name": "web", "annotations": {"a/b": "c"}},
        "spec": {"replicas": 4, "template": {"spec": {"containers": [{"name": "web", "image": "hub/web:v2"}]}}},
        "status": {"phase": "Paused", "currentStepIndex": 1, "abortedAt": "2023-11-14T22:03:20Z"},
    });
    fs::write(folder.path().join("config"), config.to_string()).unwrap();
    fs::write(folder.path().join("web"), subject.to_string()).unwrap();
    let run_both = |args: &str, config: &str| {
        [path_from("ARGO_PLUGIN"), SERIN.into()].map(|program| {
            let mut command = LAB.command(program);
            command.current_dir(&folder).args(["notifications", "--secret=:empty", "--config-map", config]);
            command.args(args.split_whitespace()).run()
        })
    };

    for outcome in run_both("template notify all web", "config") {
        let printed: Value = serde_saphyr::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:#?}"));
        assert_eq!(printed["message"].as_str().unwrap_or(&outcome.stderr).lines().collect::<Vec<_>>(), expected);
    }
    for args in [
        "template",
        "template get",
        "template get absent",
        "template get -o name",
        "template get -o x",
        "template notify absent web",
        "template notify rollout-paused absent",
        "template notify rollout-paused web --recipient absent:a",
        "trigger get",
        "trigger get -o json",
        "trigger run on-rollout-paused web",
        "trigger run absent web",
        "trigger run on-rollout-paused",
    ] {
        let [theirs, ours] = run_both(args, &shipped_file());
        let sorted = |text: &str| serde_json::from_str::<Value>(text).map_or(text.into(), |json| json.to_string());
        let words = |text: &str| sorted(text).split_whitespace().map(String::from).collect::<Vec<_>>();
        assert_eq!((ours.code, words(&ours.stdout)), (theirs.code, words(&theirs.stdout)), "{args}");
    }
}
