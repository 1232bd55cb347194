//! `serin controller` as an operator sees it: its scope, logs and ports, and how it starts and stops.

use serde_json::{Value, json};
use serin_lab::{Lab, LabOptions};

use crate::support::*;

#[test]
fn an_instance_serves_only_what_carries_its_id() {
    let blue = Controller::dedicated("blue", "");
    let unlabelled = App::new("instance");
    let app = App::served_by(&blue, "instance");

    app.apply_json(&merged(rollout("nobodys", 1, json!({})), instance_label("green")));
    unlabelled.deploy(1, json!({}));

    app.apply_json(&template("success-rate", merged(success_rate_metric(), json!({"count": 100}))));
    app.add(rollout("web", 2, json!({"steps": [{"setWeight": 50}, {"analysis": analysis("success-rate")}]})));
    app.wait_for_invalid_spec(&["success-rate"]);
    app.add_templates();
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    app.wait_for_phase("Healthy");

    assert_eq!(app.runs()[0]["metadata"]["labels"][INSTANCE_LABEL], "blue");
    assert_eq!(app.get("Rollout", "nobodys")["status"], Value::Null);
    assert!(blue.audit().iter().all(|entry| entry.namespace != unlabelled.name));
    assert!(Controller::shared().audit().iter().all(|entry| entry.namespace != app.name));
    assert!(blue.audit().iter().all(|entry| entry.code != 403));
}

#[test]
fn a_namespaced_controller_needs_rights_in_its_namespace_only() {
    let rights = Rights::of_chart("namespaced", "--set namespaced=true,instances[0].id=tenant");
    rights.grant("tenant");
    let (own, other) = (&rights.namespace, Namespace::new("namespaced"));
    let manifest = merged(rollout("web", 1, json!({})), instance_label("tenant"));
    other.apply_json(&manifest);
    own.apply_json(&manifest);

    let flags = format!("--instance-id tenant --namespaced --namespace {} --leader-elect", own.name);
    let mut command = controller_command("tenant", &flags);
    command.env("POD_NAMESPACE", &own.name);
    let controller = Controller::start("tenant", Some("tenant"), command);
    own.wait_until("Rollout", "web", "is healthy", |rollout| rollout["status"]["phase"] == "Healthy");
    assert_eq!(other.get("Rollout", "web")["status"], Value::Null);
    let mut audit = controller.audit();
    audit.retain(|entry| !entry.resource.is_empty() && (entry.namespace != own.name || entry.code == 403));
    assert_eq!(audit, []);
}

#[test]
fn it_serves_its_ports_logs_json_and_stops_cleanly() {
    let mut controller = Controller::dedicated("ports", "--logformat json --loglevel debug");
    controller.wait_until_ready();
    let app = App::served_by(&controller, "ports");
    let paused = app.deploy_and_pause(2, pausing_at(&[50]));

    assert!(controller.http_get("--healthzPort", "/healthz").ends_with("\r\n\r\nok"));
    let metrics = controller.metrics();
    assert!(metrics.starts_with("HTTP/1.0 200") && metrics.contains("argo_rollouts_controller_info{"), "{metrics}");
    let address = controller.address("--metricsPort");
    let port = address.strip_prefix("127.0.0.1:").unwrap();
    DEFAULT_RIGHTS.grant("port-taken");
    assert_refuses_to_start("port-taken", &format!("--metricsPort {port}"), &[&address, "--metricsPort"]);

    assert_eq!(controller.terminate(), Some(0));
    let lines: Vec<Value> = controller.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["message"].is_string() && line["level"] != "ERROR"), "{lines:#?}");
    assert!(lines.iter().any(|line| line.to_string().contains(&app.name)), "{lines:#?}");

    controller.restart();
    assert_eq!(app.after_more_passes()["pauseConditions"], paused["pauseConditions"]);
    app.order("promote");
    app.wait_for_phase("Healthy");
}

#[test]
fn missing_rights_give_one_message() {
    let controller = assert_refuses_to_start("powerless", "", &["powerless", "list"]);
    // Five kinds, each tried a few times in case the rights were granted a moment ago.
    assert!(controller.audit().len() <= 50, "{:#?}", controller.audit());
}

#[test]
fn an_unreachable_api_server_gives_one_message() {
    let closed = Port::reserve();
    let flags = format!("--server https://{}", closed.address);
    assert_refuses_to_start("cut-off", &flags, &["Cannot reach the API server", "refused"]);
}

#[test]
fn missing_crds_give_one_message() {
    let bare = Lab::start(LabOptions { controllers: Vec::new(), ..Default::default() }).unwrap();
    assert_refuses_to_start("no-crds", &format!("--kubeconfig {}", bare.kubeconfig().display()), &["serin crds"]);
}

#[test]
fn a_deleted_crd_is_logged_with_its_remedy_and_can_be_reinstalled() {
    with_a_lab_of_its_own(|| {
        let controller = Controller::dedicated("deleted-crd", "");
        let app = App::served_by(&controller, "deleted-crd");
        let pods = json!({"name": "guest", "specRef": "canary"});
        let strategy = json!({"steps": [{"experiment": {"duration": "1s", "templates": [pods]}}]});
        app.deploy(1, strategy.clone());
        app.set_image("v2");
        app.wait_for_phase("Healthy");

        kubectl("delete crd rollouts.argoproj.io experiments.argoproj.io").succeeds();
        let expected = ["no CRD for rollouts: install it with `serin crds", "no CRD for experiments"];
        let log = wait_for_text(|| controller.log(), &expected);
        assert!(!log.contains("Cannot reach the API server"), "{log}");

        LAB.install_crds(&app.serin("crds").succeeds()).unwrap();
        let app = App::served_by(&controller, "reinstalled-crd");
        app.deploy(1, strategy);
        app.set_image("v2");
        app.wait_for_phase("Healthy");
    });
}

#[test]
fn requests_keep_to_the_budget() {
    let controller = Controller::dedicated("thrifty", "--qps 2 --burst 1");
    let app = App::served_by(&controller, "budget");
    app.deploy_and_pause(2, pausing_at(&[50]));
    let mut writes = controller.audit();
    writes.retain(|entry| entry.verb == "patch");
    let span = writes.last().unwrap().time.duration_since(writes[0].time).as_secs_f64();
    // The first may have arrived late, which shortens the span.
    assert!(writes.len() > 5 && writes.len() as f64 <= 2.0 * span + 4.0, "{} writes in {span} s", writes.len());
    assert!(controller.sample("serin_api_budget_wait_seconds_total").unwrap() > 0.0);
}
