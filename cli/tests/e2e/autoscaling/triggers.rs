//! The triggers other than Prometheus, and credentials.

use std::net::TcpListener;

use axum::Router;
use axum::routing::get;
use http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use serin_lab::ExternalScaler;

use super::{app, prometheus, scaled_object, workload};
use crate::support::*;

const SO: &str = "ScaledObject";

fn scale_by(app: &App, name: &str, spec: Value) {
    app.add(workload("Deployment", name, 0));
    app.add(scaled_object("Deployment", name, spec));
}

fn external(type_: &str, address: impl ToString) -> Value {
    json!({"type": type_, "metadata": {"scalerAddress": address.to_string()}})
}

#[test]
fn cron_is_a_floor_and_a_formula_combines_triggers() {
    let app = app("formulas");
    let hour = jiff::Timestamp::now().in_tz("Asia/Tokyo").unwrap().hour();
    let window = |from: i8, to: i8| {
        let [start, end] = [from, to].map(|offset| format!("0 {} * * *", (hour + offset).rem_euclid(24)));
        json!({"type": "cron", "metadata": {"timezone": "Asia/Tokyo", "start": start, "end": end, "desiredReplicas": "4"}})
    };
    scale_by(&app, "open", json!({"triggers": [window(-1, 2), prometheus("vector(2)")]}));
    scale_by(&app, "closed", json!({"triggers": [window(2, 4), prometheus("vector(2)")]}));
    let named = |name: &str, query| merged(prometheus(query), json!({"name": name}));
    let formula = |formula| json!({"scalingModifiers": {"formula": formula, "target": "2"}});
    scale_by(
        &app,
        "sum",
        json!({"triggers": [named("a", "vector(4)"), named("b", "vector(6)")], "advanced": formula("a + b")}),
    );
    let fallback = json!({"failureThreshold": 1, "replicas": 1, "behavior": "scalingModifiers"});
    let triggers = [named("a", "not a query"), named("b", "vector(6)")];
    scale_by(&app, "nil", json!({"triggers": triggers, "advanced": formula("a ?? b"), "fallback": fallback}));
    scale_by(&app, "typo", json!({"triggers": [named("a", "vector(4)")], "advanced": formula("a + c")}));
    for (name, count) in [("open", 4), ("closed", 2), ("sum", 5), ("nil", 3)] {
        app.wait_for_count("Deployment", name, count);
    }
    app.wait_for_condition(SO, "typo", "Ready", "TriggerError", "unknown name");
}

#[test]
fn credentials_come_from_every_source_and_reach_no_status() {
    let guarded = |headers: HeaderMap, uri: Uri| async move {
        let has = |name: &str, value: &str| headers.get(name).is_some_and(|sent| sent == value);
        let is_known = has("authorization", "Bearer s3cret-token")
            || has("authorization", "Basic bWU6cHc=")
            || has("x-api-key", "from-the-cluster")
            || uri.query() == Some("key=a%26b");
        if is_known { Ok(r#"{"queue": {"length": 6}}"#) } else { Err(StatusCode::UNAUTHORIZED) }
    };
    let echo = |headers: HeaderMap| async move {
        json!({"status": "error", "errorType": "bad_data", "error": headers["authorization"].to_str().unwrap()})
            .to_string()
    };
    let mock = Mock::serve(Router::new().route("/", get(guarded)).route("/api/v1/query", get(echo)));
    let app = app("credentials");
    app.add(secret("token", json!({"token": "s3cret-token\n", "password": "pw", "KEY": "a&b"})));
    app.add(object_with("ConfigMap", "user", json!({"data": {"name": "me"}})));
    DEFAULT_RIGHTS.namespace.apply_json(&secret("shared-key", json!({"key": "from-the-cluster", "url": mock.address})));
    let source = |parameter, name, key| json!([{"parameter": parameter, "name": name, "key": key}]);
    app.add(object("TriggerAuthentication", "bearer", json!({"secretTargetRef": source("token", "token", "token")})));
    let basic = json!({"configMapTargetRef": source("username", "user", "name"), "env": [{"parameter": "password", "name": "PASSWORD"}]});
    app.add(object("TriggerAuthentication", "basic", basic));
    let (key, url) = (source("apiKey", "shared-key", "key")[0].take(), source("url", "shared-key", "url")[0].take());
    let unbound_name = format!("{}-unbound", app.name);
    app.add(object("ClusterTriggerAuthentication", &app.name, json!({"secretTargetRef": [key, url]})));
    app.add(object("ClusterTriggerAuthentication", &unbound_name, json!({"secretTargetRef": [key]})));

    let password = json!({"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "token", "key": "password"}}});
    let container = json!({"name": "web", "image": "web:v1", "env": [password], "envFrom": [{"prefix": "API_", "secretRef": {"name": "token"}}]});
    let api = json!({"type": "metrics-api", "metadata": {"url": mock.address, "valueLocation": "queue.length", "targetValue": "2"}});
    let shared = json!({"name": app.name, "kind": "ClusterTriggerAuthentication"});
    let cases = [
        ("bearer", json!({"metadata": {"authMode": "bearer"}, "authenticationRef": {"name": "bearer"}})),
        ("basic", json!({"metadata": {"authMode": "basic"}, "authenticationRef": {"name": "basic"}})),
        ("cluster", json!({"metadata": {"authMode": "apiKey", "url": ""}, "authenticationRef": shared})),
        (
            "variable",
            json!({"metadata": {"authMode": "apiKey", "method": "query", "keyParamName": "key", "apiKeyFromEnv": "API_KEY"}}),
        ),
    ];
    for (name, trigger) in &cases {
        app.add(with_container(workload("Deployment", name, 0), &container));
        app.add(scaled_object("Deployment", name, json!({"triggers": [merged(api.clone(), trigger.clone())]})));
    }
    cases.iter().for_each(|(name, _)| app.wait_for_count("Deployment", name, 3));
    let tenants_server = TcpListener::bind("127.0.0.1:0").unwrap();
    let metadata = json!({"authMode": "apiKey", "url": format!("http://{}", tenants_server.local_addr().unwrap())});
    for (name, authentication) in [("diverted", &app.name), ("unbound", &unbound_name)] {
        let reference = json!({"name": authentication, "kind": "ClusterTriggerAuthentication"});
        let trigger = merged(api.clone(), json!({"metadata": metadata, "authenticationRef": reference}));
        scale_by(&app, name, json!({"triggers": [trigger]}));
        app.wait_until(SO, name, "is refused", |scaler| {
            scaler["status"].to_string().contains("serin.dev/destinations")
        });
    }
    tenants_server.set_nonblocking(true).unwrap();
    assert!(tenants_server.accept().is_err());
    scale_by(&app, "anonymous", json!({"triggers": [api]}));
    app.wait_for_condition(SO, "anonymous", "Ready", "TriggerError", "401");

    let leaky = json!({"metadata": {"serverAddress": mock.address, "authModes": "bearer"}, "authenticationRef": {"name": "bearer"}});
    scale_by(&app, "echo", json!({"triggers": [merged(prometheus("up"), leaky)]}));
    app.wait_for_condition(SO, "echo", "Ready", "TriggerError", "Bearer *****");
    app.wait_until("TriggerAuthentication", "bearer", "names its users", |it| {
        it["status"]["scaledobjects"] == "bearer,echo"
    });
    let told = format!("{:?}{:?}{}", app.list(SO), app.list("Event"), super::shared().log());
    assert!(!told.contains("s3cret"), "{told}");
}

#[test]
fn an_external_scaler_is_polled_pushes_and_has_a_fallback() {
    let (app, scaler) = (app("external"), ExternalScaler::start().unwrap());
    let trigger = merged(external("external-push", scaler.address), json!({"metadata": {"queueName": "mail"}}));
    scale_by(&app, "pushed", json!({"triggers": [trigger], "pollingInterval": 3600, "cooldownPeriod": 300}));
    let status = app.wait_for_condition(SO, "pushed", "Active", "ScalerNotActive", "");
    assert_eq!(status["externalMetricNames"], json!(["s0-queue"]));
    let expected = json!({"name": "pushed", "namespace": app.name, "queueName": "mail", "scalerAddress": scaler.address.to_string()});
    assert_eq!(json!(scaler.metadata()), expected);
    wait_until_equal("open streams", || scaler.open_streams(), 1);
    scaler.set_queue(3.0);
    scaler.push();
    app.wait_for_count("Deployment", "pushed", 3);
    app.delete(SO, "pushed");
    wait_until_equal("open streams", || scaler.open_streams(), 0);

    // It accepts connections, and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let trigger = merged(external("external", silent.local_addr().unwrap()), json!({"metadata": {"timeout": "200"}}));
    scale_by(&app, "unreachable", json!({"triggers": [trigger], "fallback": {"failureThreshold": 1, "replicas": 2}}));
    app.wait_for_count("Deployment", "unreachable", 2);
    app.wait_for_condition(SO, "unreachable", "Ready", "PartialTriggerError", "GetMetricSpec");
}

#[test]
fn an_external_scaler_can_ask_for_certificates() {
    let [server, client] =
        ["127.0.0.1", "client"].map(|name| rcgen::generate_simple_self_signed([name.into()]).unwrap());
    let scaler =
        ExternalScaler::start_with_tls(&server.cert.pem(), &server.signing_key.serialize_pem(), &client.cert.pem())
            .unwrap();
    scaler.set_queue(2.0);
    let app = app("grpc-tls");
    let pems = json!({"caCert": server.cert.pem(), "tlsClientCert": client.cert.pem(), "tlsClientKey": client.signing_key.serialize_pem()});
    app.add(secret("pems", pems));
    for (name, keys, is_unsafe) in [
        ("trusted", "caCert tlsClientCert tlsClientKey", false),
        ("waived", "tlsClientCert tlsClientKey", true),
        ("unknown", "tlsClientCert tlsClientKey", false),
        ("anonymous", "caCert", false),
    ] {
        let sources: Value = keys.split(' ').map(|key| json!({"parameter": key, "name": "pems", "key": key})).collect();
        app.add(object("TriggerAuthentication", name, json!({"secretTargetRef": sources})));
        let trigger = json!({"metadata": {"unsafeSsl": is_unsafe.to_string()}, "authenticationRef": {"name": name}});
        scale_by(&app, name, json!({"triggers": [merged(external("external", scaler.address), trigger)]}));
    }
    ["trusted", "waived"].iter().for_each(|name| app.wait_for_count("Deployment", name, 2));
    ["unknown", "anonymous"]
        .iter()
        .for_each(|name| drop(app.wait_for_condition(SO, name, "Ready", "TriggerError", "")));
}

#[test]
fn prometheus_can_ask_for_a_certificate_and_a_workload_ref_supplies_variables() {
    let [server, client] =
        ["127.0.0.1", "client"].map(|name| rcgen::generate_simple_self_signed([name.into()]).unwrap());
    let tls = "{cert_file: cert.pem, key_file: key.pem, client_ca_file: client.pem, client_auth_type: RequireAndVerifyClientCert}";
    let prometheus = Prometheus::start(&[
        ("cert.pem", server.cert.pem()),
        ("key.pem", server.signing_key.serialize_pem()),
        ("client.pem", client.cert.pem()),
        ("web.yaml", format!("tls_server_config: {tls}")),
    ]);
    let socket = &prometheus.address;

    let app = app("mutual-tls");
    app.add(secret(
        "pems",
        json!({"ca": server.cert.pem(), "cert": client.cert.pem(), "key": client.signing_key.serialize_pem()}),
    ));
    let sources = ["ca", "cert", "key"].map(|key| json!({"parameter": key, "name": "pems", "key": key}));
    app.add(object("TriggerAuthentication", "pems", json!({"secretTargetRef": sources})));
    let container = json!({"name": "web", "image": "web:v1", "env": [{"name": "QUERY", "value": "vector(2)"}]});
    app.add(with_container(workload("Deployment", "web", 0), &container));
    let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    app.add(object("Rollout", "web", json!({"replicas": 0, "workloadRef": reference, "strategy": {"canary": {}}})));
    let metadata = json!({"serverAddress": format!("https://{socket}"), "queryFromEnv": "QUERY", "threshold": "1"});
    let mut trigger = json!({"type": "prometheus", "metadata": metadata, "authenticationRef": {"name": "pems"}});
    app.add(scaled_object("Rollout", "web", json!({"triggers": [trigger]})));
    app.wait_for_condition(SO, "web", "Ready", "TriggerError", "cannot reach");
    trigger["metadata"]["authModes"] = "tls".into();
    app.add(scaled_object("Rollout", "web", json!({"triggers": [trigger]})));
    app.wait_for_count("Rollout", "web", 2);
}

#[test]
fn triggers_reach_only_allowed_destinations_and_bound_credentials_only_their_own() {
    let [listed, unlisted] = [(); 2].map(|()| Mock::serve(Router::new().fallback(|| async { r#"{"length": 6}"# })));
    let flags = format!("--controllers scaling --allow-destination {}", &listed.address[7..]);
    let controller = super::controller("destinations", &flags);
    let (app, scaler) = (App::served_by(&controller, "destinations"), ExternalScaler::start().unwrap());
    app.add(secret("token", json!({"token": "s3cret"})));
    let source = json!({"secretTargetRef": [{"parameter": "token", "name": "token", "key": "token"}]});
    let bound = json!({"metadata": {"annotations": {"serin.dev/destinations": format!("{}/own", listed.address)}}});
    app.add(merged(object("TriggerAuthentication", "bound", source), bound));
    let api = |url: String| json!({"type": "metrics-api", "metadata": {"url": url, "valueLocation": "length", "targetValue": "2"}});
    let with_token = |path: &str| {
        let token = json!({"metadata": {"authMode": "bearer"}, "authenticationRef": {"name": "bound"}});
        merged(api(format!("{}/{path}", listed.address)), token)
    };

    scale_by(&app, "own", json!({"triggers": [with_token("own/queue")]}));
    app.wait_for_count("Deployment", "own", 3);
    for (name, trigger, remedy) in [
        ("other", with_token("own/../other"), "serin.dev/destinations"),
        ("as-another", merged(with_token("own"), json!({"metadata": {"usernameFromEnv": " "}})), "cannot set username"),
        ("http", api(unlisted.address.clone()), "--allow-destination"),
        ("grpc", external("external", scaler.address), "--allow-destination"),
    ] {
        scale_by(&app, name, json!({"triggers": [trigger]}));
        app.wait_until(SO, name, remedy, |it| it["status"]["conditions"].to_string().contains(remedy));
    }
    // An annotation makes no new generation, and still binds a scaler that is already at work.
    let narrower = json!({"serin.dev/destinations": format!("{}/elsewhere", listed.address)});
    app.patch("TriggerAuthentication", "bound", json!({"metadata": {"annotations": narrower}}));
    app.wait_until(SO, "own", "is refused", |it| {
        it["status"]["conditions"].to_string().contains("serin.dev/destinations")
    });
}
