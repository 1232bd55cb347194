//! Gateway API header rules and weights in routes that other applications share.

use serde_json::{Value, json};

use super::cluster::{Cluster, TestRollout, build_stable_service, list_field, merge_json};
use crate::runtime::object::Kind;

fn build_rollout(name: &'static str, settings: Value) -> TestRollout {
    TestRollout::new(name, json!({"plugins": {serin_crds::gateway::PLUGIN: settings}}))
}

fn build_http_rollout(name: &'static str) -> TestRollout {
    build_rollout(name, json!({"httpRoute": "web"}))
}

/// It leads to the Services `PREFIXstable` and `PREFIXcanary`.
fn build_rule(rule_match: Value, service_prefix: &str, port: u16) -> Value {
    let build_backend =
        |side, weight| json!({"name": format!("{service_prefix}{side}"), "port": port, "weight": weight});
    json!({"matches": [rule_match], "backendRefs": [build_backend("stable", 100), build_backend("canary", 0)]})
}

fn build_match(path: &str, headers: &[(&str, &str)]) -> Value {
    let headers: Vec<_> =
        headers.iter().map(|(name, value)| json!({"name": name, "type": "Exact", "value": value})).collect();
    merge_json(
        json!({"path": {"type": "PathPrefix", "value": path}}),
        json!({"headers": (!headers.is_empty()).then_some(headers)}),
    )
}

fn build_cluster(rules: &[Value]) -> Cluster {
    Cluster::new(&[(Kind::HttpRoute, json!({"spec": {"rules": rules}})), build_stable_service()])
}

fn get_rules(cluster: &mut Cluster) -> Value {
    cluster.get("web")["spec"]["rules"].clone()
}

#[test]
fn a_header_rule_has_every_setting_of_its_source_and_an_anchored_prefix() {
    let settings = json!({
        "name": "cart",
        "filters": [{"type": "URLRewrite"}],
        "timeouts": {"request": "120s"},
        "retry": {"attempts": 2},
        "sessionPersistence": {"type": "Cookie"},
    });
    let grpc_match = json!({"method": {"type": "Exact", "service": "shop.Cart"}});
    for (kind, field, rule_match) in
        [(Kind::HttpRoute, "httpRoute", build_match("/cart", &[])), (Kind::GrpcRoute, "grpcRoute", grpc_match)]
    {
        let mut source = merge_json(build_rule(rule_match.clone(), "", 80), settings.clone());
        let foreign_backend = json!({"name": "canary", "namespace": "blog", "port": 1, "weight": 5});
        source["backendRefs"].as_array_mut().unwrap().insert(0, foreign_backend);
        let mut cluster = Cluster::new(&[(kind, json!({"spec": {"rules": [source]}}))]);
        let rollout = build_rollout("web", json!({field: "web"})).with_header("group", json!({"prefix": "beta"}));
        cluster.set_routes(&rollout);
        let headers = json!({"headers": [{"name": "group", "type": "RegularExpression", "value": "^beta.*"}]});
        let expected = json!({
            "name": "testers",
            "matches": [merge_json(rule_match, headers)],
            "backendRefs": [{"name": "canary", "port": 80, "weight": 1}],
        });
        assert_eq!(get_rules(&mut cluster)[1], merge_json(settings.clone(), expected));
        assert_eq!(list_field(&get_rules(&mut cluster)[0]["backendRefs"], "/weight"), ["5", "70", "30"]);
        cluster.remove_routes(&rollout);
        assert_eq!(get_rules(&mut cluster), json!([source]));
    }
}

#[test]
fn a_header_rule_keeps_the_source_rules_condition_on_the_same_header() {
    let any_region = json!({"headers": [{"name": "Region", "type": "RegularExpression", "value": "eu-.*"}]});
    let rules = [build_rule(build_match("/a", &[("region", "us-1")]), "", 80), build_rule(any_region, "", 80)];
    let mut cluster = build_cluster(&rules);
    cluster.set_routes(&build_http_rollout("web").with_header("region", json!({"exact": "eu-1"})));
    // The copy has no more matchers than its source, so it has to come first.
    let rules = get_rules(&mut cluster);
    assert_eq!(list_field(&rules, "/name"), ["", "testers", ""]);
    assert_eq!(rules[1]["matches"], json!([{"headers": [{"name": "Region", "type": "Exact", "value": "eu-1"}]}]));
}

#[test]
fn a_header_rule_never_outranks_another_applications_rule_that_outranks_its_source() {
    let rollout = build_http_rollout("web").with_tester_header();
    let own_rule = build_rule(build_match("/", &[]), "", 80);
    let mut by_header =
        build_cluster(&[own_rule.clone(), build_rule(build_match("/", &[("app", "blog")]), "blog-", 80)]);
    by_header.set_routes(&rollout);
    assert_eq!(list_field(&get_rules(&mut by_header), "/name"), ["", "", "testers"]);

    let mut shadowed = build_cluster(&[build_rule(build_match("/", &[]), "blog-", 80), own_rule.clone()]);
    shadowed.set_routes(&rollout);
    assert_eq!(list_field(&get_rules(&mut shadowed), "/name"), ["", ""]);

    let query_match = merge_json(build_match("/", &[]), json!({"queryParams": [{"name": "app", "value": "blog"}]}));
    let error = build_cluster(&[own_rule, build_rule(query_match, "blog-", 80)]).get_error(&rollout);
    assert!(error.contains(r#"spec.rules[1], that would lose requests to the header route "testers""#), "{error}");
}

#[test]
fn a_rule_for_another_value_of_the_same_header_is_no_conflict() {
    let [blog_rule, own_rule] =
        ["blog-", ""].map(|prefix| build_rule(build_match("/", &[("app", prefix)]), prefix, 80));
    let mut cluster = build_cluster(&[blog_rule, own_rule]);
    cluster.set_routes(&build_http_rollout("web").with_tester_header());
    assert_eq!(list_field(&get_rules(&mut cluster), "/name"), ["", "", "testers"]);
}

#[test]
fn rollouts_with_the_same_managed_route_name_keep_their_own_rules() {
    let rules = [build_rule(build_match("/cart", &[]), "", 80), build_rule(build_match("/search", &[]), "search-", 80)];
    let mut cluster = build_cluster(&rules);
    let [web, search] = ["web", "search"].map(|name| build_http_rollout(name).with_tester_header());
    assert_eq!([&web, &search, &web].map(|rollout| cluster.set_routes(rollout)), [1, 1, 0]);
    assert_eq!(list_field(&get_rules(&mut cluster), "/name"), ["", "", "testers", "testers-1"]);
    cluster.remove_routes(&web);
    cluster.set_routes(&search);
    assert_eq!(list_field(&get_rules(&mut cluster), "/name"), ["", "", "testers-1"]);
    cluster.remove_routes(&search);
    assert_eq!(get_rules(&mut cluster), json!(rules));
}

#[test]
fn an_experiment_gets_the_target_port_of_each_rule() {
    let mut rules = [build_rule(build_match("/cart", &[]), "", 80), build_rule(build_match("/admin", &[]), "", 81)];
    // The first port of the Experiment's pods, as an earlier release chose it.
    rules[0]["backendRefs"].as_array_mut().unwrap().push(json!({"name": "trial", "port": 9090, "weight": 10}));
    let mut cluster = build_cluster(&rules);
    cluster.set_routes(&build_http_rollout("web").with_experiment());
    assert_eq!(list_field(&get_rules(&mut cluster), "/backendRefs/2/port"), ["8080", "7070"]);
}

#[test]
fn a_selector_finds_only_routes_of_its_namespace_and_kind() {
    let build_route = |kind, namespace, name, app| {
        (kind, json!({"metadata": {"namespace": namespace, "name": name, "labels": {"app": app}}}))
    };
    let cluster = Cluster::new(&[
        build_route(Kind::HttpRoute, "shop", "selected", "web"),
        build_route(Kind::HttpRoute, "shop", "other-label", "blog"),
        build_route(Kind::HttpRoute, "shop-2", "other-namespace", "web"),
        build_route(Kind::GrpcRoute, "shop", "other-kind", "web"),
    ]);
    let family =
        cluster.build_family(&build_rollout("web", json!({"httpRouteSelector": {"matchLabels": {"app": "web"}}})));
    assert_eq!(family.references.route_keys().map(|key| key.name()).collect::<Vec<_>>(), ["selected"]);
}
