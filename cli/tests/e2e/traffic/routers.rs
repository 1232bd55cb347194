//! Each router through a whole update, under the chart's rights.

use serde_json::{Value, json};

use super::setups::{self, Setup};
use crate::support::*;

/// Every weight in the router's objects and annotations, in order, and then what the Services and subsets select.
fn digest(routing: &Value) -> String {
    fn collect(key: &str, value: &Value, out: &mut Vec<String>) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, value)| collect(key, value, out)),
            Value::Array(items) => items.iter().for_each(|item| collect(key, item, out)),
            Value::String(text) if key.contains("/actions.") => collect("", &serde_json::from_str(text).unwrap(), out),
            Value::String(text) if key.ends_with("weight") || key.ends_with("-hash") || key == "selectors" => {
                out.push(text.clone())
            }
            Value::Number(number) if key.eq_ignore_ascii_case("weight") => out.push(number.to_string()),
            _ => {}
        }
    }
    let mut words = Vec::new();
    collect("", routing, &mut words);
    words.join(" ")
}

/// Returns the objects at the first pause.
#[track_caller]
fn assert_walk(setup: Setup, expected: [&str; 5]) -> Value {
    let app = App::new(setup.name);
    let seen = setup.walk(&app, || setup.routing(&app));
    assert_eq!(seen.each_ref().map(digest), expected);
    assert!(app.event_reasons().iter().all(|reason| reason != "ReconciliationError"));
    let weights = app.status()["canary"]["weights"].take();
    assert_eq!(
        [&weights["canary"]["weight"], &weights["stable"]["podTemplateHash"]],
        [&json!(0), &json!(app.hash_of("v2"))]
    );
    seen[1].clone()
}

#[test]
fn gateway_api() {
    let expected = ["100 0 v1 v1", "75 25 1 v1 v2", "50 50 v1 v2", "100 0 v1 v1", "100 0 v2 v2"];
    let route = &assert_walk(setups::gateway(), expected)["HTTPRoute web"];
    assert_eq!(route["labels"], json!({"rollouts.argoproj.io/gatewayapi-canary": "in-progress"}));
    let headers = json!([
        {"name": "tester", "type": "Exact", "value": "yes"},
        {"name": "region", "type": "RegularExpression", "value": "^eu-.*"},
    ]);
    let rule = &route["spec"]["rules"][1];
    assert_eq!([&rule["name"], &rule["matches"][0]["headers"]], [&json!("testers"), &headers]);
}

#[test]
fn gateway_api_with_each_kind_of_route_and_a_selector() {
    let at_rest = |tag| format!("100 0 100 0 100 0 100 0 {tag} {tag}");
    let (first, second) = ("75 25 1 75 25 75 25 75 25 v1 v2", "50 50 50 50 50 50 50 50 v1 v2");
    assert_walk(setups::gateway_kinds(), [&at_rest("v1"), first, second, &at_rest("v1"), &at_rest("v2")]);
}

#[test]
fn istio_with_two_hosts() {
    let at_rest = |tag| format!("100 0 100 0 100 0 {tag} {tag}");
    let (first, second) = ("100 75 25 75 25 75 25 75 25 v1 v2", "50 50 50 50 50 50 v1 v2");
    let seen = assert_walk(setups::istio_hosts(), [&at_rest("v1"), first, second, &at_rest("v1"), &at_rest("v2")]);
    let routes = seen["VirtualService web"]["spec"]["http"].as_array().unwrap();
    assert_eq!(
        routes.iter().map(|route| text(&route["name"])).collect::<Vec<_>>(),
        ["other", "testers", "shadow", "main"]
    );
    assert_eq!(
        routes[1]["match"],
        json!([{"headers": {"tester": {"exact": "yes"}}}, {"headers": {"region": {"prefix": "eu-"}}}])
    );
    assert_eq!(routes[2]["mirror"], json!({"host": "canary", "port": {"number": 80}}));
    assert_eq!(
        [&routes[2]["mirrorPercentage"]["value"], &routes[2]["match"][0]["uri"]["prefix"]],
        [&json!(30), &json!("/cart")]
    );
}

#[test]
fn istio_with_subsets() {
    let expected = ["v1 v1 100 0", "v1 v2 75 25 100 75 25", "v1 v2 50 50", "v1 v2 100 0", "v2 v2 100 0"];
    let seen = assert_walk(setups::istio_subsets(), expected);
    assert_eq!(
        seen["VirtualService web"]["spec"]["http"][1]["route"][0]["destination"],
        json!({"host": "web", "subset": "canary"})
    );
}

#[test]
fn nginx() {
    let seen = assert_walk(setups::nginx(), ["0 0 v1 v1", "25 25 v1 v2", "50 50 v1 v2", "0 0 v1 v1", "0 0 v2 v2"]);
    let (stable, canary) = (&seen["Ingress web"], &seen["Ingress web-web-canary"]);
    let annotations = json!({
        "example.com/team": "shop",
        "nginx.ingress.kubernetes.io/canary": "true",
        "nginx.ingress.kubernetes.io/canary-by-header": "tester",
        "nginx.ingress.kubernetes.io/canary-weight": "25",
        "nginx.ingress.kubernetes.io/canary-weight-total": "200",
    });
    assert_eq!(
        [&canary["annotations"], &canary["owner"], &stable["annotations"]],
        [&annotations, &json!("Rollout"), &Value::Null]
    );
    let mut spec = stable["spec"].clone();
    spec["rules"].as_array_mut().unwrap().pop();
    spec["rules"][0]["http"]["paths"].as_array_mut().unwrap().pop();
    spec["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] = json!("canary");
    assert_eq!(canary["spec"], spec);
}

#[test]
fn alb() {
    let expected = ["0 100 v1 v1", "25 75 100 v1 v2", "50 50 v1 v2", "0 100 v1 v1", "0 100 v2 v2"];
    let ingress = &assert_walk(setups::alb(), expected)["Ingress web"];
    assert_eq!(
        ingress["annotations"]["alb.ingress.kubernetes.io/actions.stable"],
        concat!(
            r#"{"Type":"forward","ForwardConfig":{"TargetGroups":[{"ServiceName":"canary","ServicePort":"80","Weight":25},"#,
            r#"{"ServiceName":"stable","ServicePort":"80","Weight":75}],"#,
            r#""TargetGroupStickinessConfig":{"Enabled":true,"DurationSeconds":60}}}"#
        )
    );
    let mut expected = setups::alb().objects[0]["spec"].take();
    let paths = expected["rules"][0]["http"]["paths"].as_array_mut().unwrap();
    paths.insert(0, merged(paths[0].clone(), json!({"backend": {"service": {"name": "testers"}}})));
    assert_eq!(ingress["spec"], expected);
}

/// The canary's group comes first, and after the promotion that is the Service named `stable`.
#[test]
fn alb_with_ping_pong() {
    assert_walk(setups::alb_ping_pong(), ["0 100 v1", "25 75 v1 v2", "50 50 v1 v2", "0 100 v1 v2", "0 100 v1 v2"]);
}

#[test]
fn apisix() {
    let expected = ["100 0 v1 v1", "100 75 25 v1 v2", "50 50 v1 v2", "100 0 v1 v1", "100 0 v2 v2"];
    let copy = &assert_walk(setups::apisix(), expected)["ApisixRoute testers"]["spec"]["http"][0];
    let test = json!({"subject": {"scope": "Header", "name": "region"}, "op": "RegexMatch", "value": "^eu-.*"});
    assert_eq!([&copy["priority"], &copy["match"]["exprs"][1]], [&json!(1), &test]);
}

#[test]
fn traefik_and_smi_at_once() {
    let expected =
        ["100 0 0 100 v1 v1", "75 25 25 75 v1 v2", "50 50 50 50 v1 v2", "100 0 0 100 v1 v1", "100 0 0 100 v2 v2"];
    assert_eq!(assert_walk(setups::several(), expected)["TrafficSplit web"]["spec"]["service"], "root");
}
