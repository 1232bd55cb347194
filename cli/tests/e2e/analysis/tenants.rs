//! What a tenant's analyses may reach and see, and results with no data. Every server is on loopback.

use std::fs;

use axum::{Json, Router};
use http::HeaderMap;
use serde_json::{Value, json};

use crate::support::*;

fn once(provider: Value, condition: &str) -> Value {
    json!({"name": "probe", "consecutiveErrorLimit": 0, "successCondition": condition, "provider": provider})
}

#[test]
fn only_allowed_destinations_are_asked_and_central_credentials_are_used_unseen() {
    let echo = |headers: HeaderMap| async move {
        let sent = |name| headers.get(name).map(|value| value.to_str().unwrap().to_owned());
        Json(json!({"key": sent("x-key"), "tenant": sent("x-tenant")}))
    };
    let [listed, unlisted] = [(); 2].map(|()| Mock::serve(Router::new().fallback(echo)));
    let file = LAB.dir().join("central.yaml");
    let entry = |key: &str| {
        let headers = json!([{"key": "x-key", "value": key}, {"key": "x-tenant", "value": "{{namespace}}"}]);
        json!([{"url": format!("{}/central", listed.address), "providers": ["web"], "headers": headers}]).to_string()
    };
    fs::write(&file, entry("s3cret-of-all")).unwrap();
    let flags = format!("--allow-destination {} --provider-credentials {}", &listed.address[7..], file.display());
    let controller = Controller::dedicated("tenants", &flags);
    let app = App::served_by(&controller, "tenants");
    let ask = |run: &str, url: String, condition| {
        app.start_run(run, once(json!({"web": {"url": url}}), condition));
        app.verdict(run)
    };

    assert_mentions(&ask("unlisted", unlisted.address.clone(), "true")["message"], &["--allow-destination"]);
    assert_eq!(ask("beside", format!("{}/central-2", listed.address), "result.key == nil")["phase"], "Successful");
    let central = format!("{}/central", listed.address);
    let used = ask("central", central.clone(), "result.key != nil && not (result.key startsWith 's3')");
    assert_eq!(used["phase"], "Successful", "{used:#}");
    assert_mentions(&measurements(&used)[0]["value"], &["*****"]);

    fs::write(&file, "[]").unwrap();
    let mut attempts = 0..;
    eventually("the file is read again", || {
        let status = ask(&format!("later-{}", attempts.next().unwrap()), central.clone(), "result.key == nil");
        (status["phase"] == "Successful").then_some(()).ok_or(status.to_string())
    });
    let told = format!("{:?}{:?}{}", app.runs(), app.list("Event"), controller.log());
    assert!(!told.contains("s3cret"), "{told}");
}

#[test]
fn by_default_a_tenant_reads_neither_the_controllers_pod_nor_its_secrets() {
    let app = App::of_instance(Some("own-pod"), "own-pod");
    DEFAULT_RIGHTS.grant("own-pod");
    let flags = "--instance-id own-pod --controllers analysis --provider-credentials-secret central";
    let mut command = controller_command("own-pod", flags);
    command.env_remove(ALLOW_LOOPBACK_VARIABLE).env("POD_NAMESPACE", &app.name);
    let controller = Controller::start("own-pod", Some("own-pod"), command);

    let url = format!("http://{}/metrics", controller.address("--metricsPort"));
    app.start_run("web", once(json!({"web": {"url": url}}), "true"));
    assert_mentions(&app.verdict("web")["message"], &["the controller's own pod", "--allow-loopback"]);
    let prometheus = once(json!({"prometheus": {"query": "vector(1)"}}), "result[0] == 1");
    app.start_run("prometheus", prometheus.clone());
    assert_eq!(app.verdict("prometheus")["phase"], "Successful");

    for name in ["central", serin_notifications::SECRET] {
        app.apply_json(&secret(name, json!({"key": "s3cret"})));
        let args = json!([{"name": "key", "valueFrom": {"secretKeyRef": {"name": name, "key": "key"}}}]);
        app.add(object("AnalysisRun", name, json!({"args": args, "metrics": [prometheus]})));
        assert_mentions(&app.verdict(name)["message"], &["is reserved for the controller"]);
    }
}

#[test]
fn a_vendors_keys_come_from_either_namespace_and_reach_no_status() {
    let datadog = |headers: HeaderMap| async move {
        let value = if headers["dd-api-key"] == "s3cret-of-the-platform" { 1 } else { 2 };
        Json(json!({"status": "ok", "series": [{"pointlist": [[0, value]]}]}))
    };
    let (mock, app) = (Mock::serve(Router::new().fallback(datadog)), App::new("vendor"));
    let keys = |key: &str| {
        let data = json!({"address": mock.address, "api-key": key, "app-key": "s3cret-too\n"});
        secret(&app.name, data)
    };
    DEFAULT_RIGHTS.namespace.apply_json(&keys("s3cret-of-the-platform"));
    app.apply_json(&keys("s3cret-of-the-team"));
    for (run, name, namespaced, condition, phase) in [
        ("shared", &*app.name, false, "result == 1", "Successful"),
        ("own", &app.name, true, "result == 2", "Successful"),
        ("absent", "no-such", true, "true", "Error"),
    ] {
        let provider = json!({"datadog": {"query": "avg:a{*}", "secretRef": {"name": name, "namespaced": namespaced}}});
        app.start_run(run, once(provider, condition));
        let status = app.verdict(run);
        assert!(status["phase"] == phase && !status.to_string().contains("s3cret"), "{run}: {status:#}");
    }
    assert_mentions(&app.verdict("absent")["message"], &["Secret", "no-such"]);
}

#[test]
fn a_templates_policy_for_no_data_pauses_what_its_condition_would_pass() {
    let app = App::new("no-data");
    let metric = once(json!({"prometheus": {"query": "no_such_series"}}), "all(result, # < 0.05)");
    let template = object("AnalysisTemplate", "careful", json!({"metrics": [metric]}));
    app.add(merged(template, json!({"metadata": {"annotations": {"serin.dev/no-data": "pause"}}})));
    app.deploy(2, json!({"steps": [{"setWeight": 50}, {"analysis": {"templates": [{"templateName": "careful"}]}}]}));

    app.set_image("v2");

    assert_eq!(app.wait_for_pause_at(1)["pauseConditions"][0]["reason"], "InconclusiveAnalysisRun");
    let status = app.verdict(text(&app.runs()[0]["metadata"]["name"]));
    assert_eq!(measurements(&status)[0]["metadata"]["noData"], "empty", "{status:#}");
}
