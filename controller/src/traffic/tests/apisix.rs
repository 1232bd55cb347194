//! APISIX header routes for an ApisixRoute that other applications share.

use serde_json::{Value, json};

use super::cluster::{Cluster, TestRollout, list_field, merge_json};
use crate::runtime::object::Kind;

fn build_rollout(name: &'static str) -> TestRollout {
    TestRollout::new(name, json!({"apisix": {"route": {"name": "web", "rules": [name]}}})).with_tester_header()
}

/// It leads to the Services `PREFIXstable` and `PREFIXcanary`.
fn build_rule(name: &str, path: &str, service_prefix: &str) -> Value {
    let build_backend = |side, weight| json!({"serviceName": format!("{service_prefix}{side}"), "weight": weight});
    json!({"name": name, "match": {"paths": [path]}, "backends": [build_backend("stable", 100), build_backend("canary", 0)]})
}

fn build_cluster(rules: &[Value]) -> Cluster {
    let spec = json!({"ingressClassName": "apisix", "http": rules, "stream": [{"name": "database"}]});
    Cluster::new(&[(Kind::ApisixRoute, json!({"spec": spec}))])
}

#[test]
fn a_header_route_has_only_our_rules_with_their_conditions_and_only_the_canary() {
    let build_expression =
        |name, value| json!({"subject": {"scope": "Header", "name": name}, "op": "Equal", "value": value});
    let tenant = build_expression("X-Tenant", "internal");
    let settings =
        json!({"priority": 4, "timeout": {"read": "9s"}, "match": {"exprs": [tenant]}, "upstreams": [{"name": "old"}]});
    let mut source = merge_json(build_rule("web", "/cart", ""), settings);
    source["backends"].as_array_mut().unwrap().push(json!({"serviceName": "legacy", "weight": 5}));
    let mut cluster = build_cluster(&[build_rule("search", "/search", "search-"), source]);
    cluster.set_routes(&build_rollout("web"));
    let rule = json!({
        "name": "web",
        "priority": 5,
        "timeout": {"read": "9s"},
        "match": {"paths": ["/cart"], "exprs": [tenant, build_expression("tester", "yes")]},
        "backends": [{"serviceName": "canary", "weight": 100}],
    });
    assert_eq!(cluster.get("testers")["spec"], json!({"ingressClassName": "apisix", "http": [rule]}));
}

#[test]
fn a_header_route_that_would_tie_with_another_applications_rule_is_an_error() {
    let other_rule = merge_json(build_rule("blog", "/*", "blog-"), json!({"priority": 1}));
    let error = build_cluster(&[other_rule, build_rule("web", "/*", "")]).get_error(&build_rollout("web"));
    assert!(error.contains(r#""blog", that would tie with a header route at priority 1"#), "{error}");
}

#[test]
fn rollouts_with_the_same_managed_route_name_keep_their_own_objects() {
    let mut cluster = build_cluster(&[build_rule("web", "/cart", ""), build_rule("search", "/search", "search-")]);
    let [web, search] = ["web", "search"].map(build_rollout);
    assert_eq!([&web, &search, &web].map(|rollout| cluster.set_routes(rollout)), [2, 2, 0]);
    cluster.remove_routes(&web);
    assert_eq!(cluster.set_routes(&search), 0);
    let copy_name = cluster.list_names()[1].to_owned();
    assert_eq!(list_field(&cluster.get(&copy_name)["spec"]["http"], "/backends/0/serviceName"), ["search-canary"]);
    cluster.remove_routes(&search);
    assert_eq!(cluster.list_names(), ["web"]);
}
