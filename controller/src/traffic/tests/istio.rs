//! Istio's managed routes and weights in VirtualServices that other applications share.

use serde_json::{Value, json};

use super::cluster::{Cluster, TestRollout, build_stable_service, list_field, merge_json};
use crate::runtime::object::Kind;

fn build_rollout(name: &'static str, routes: &[&str]) -> TestRollout {
    TestRollout::new(name, json!({"istio": {"virtualService": {"name": "web", "routes": routes}}}))
}

/// It matches the prefix `/NAME`, and leads to the Services `PREFIXstable` and `PREFIXcanary`.
fn build_route(name: &str, service_prefix: &str, port: u16) -> Value {
    let build_backend = |side, weight| json!({"destination": {"host": format!("{service_prefix}{side}"), "port": {"number": port}}, "weight": weight});
    json!({"name": name, "match": [{"uri": {"prefix": format!("/{name}")}}], "route": [build_backend("stable", 100), build_backend("canary", 0)]})
}

fn build_cluster(routes: &[Value]) -> Cluster {
    Cluster::new(&[(Kind::VirtualService, json!({"spec": {"http": routes}})), build_stable_service()])
}

fn get_routes(cluster: &mut Cluster) -> Value {
    cluster.get("web")["spec"]["http"].clone()
}

#[test]
fn a_header_route_is_a_restricted_copy_directly_before_each_weighted_route() {
    let settings = json!({"rewrite": {"uri": "/"}, "corsPolicy": {"allowMethods": ["GET"]}, "timeout": "9s", "retries": {"attempts": 2}});
    let original = [
        build_route("search", "search-", 80),
        merge_json(build_route("cart", "", 80), settings.clone()),
        json!({"name": "blog", "delegate": {"name": "blog"}}),
        build_route("admin", "", 81),
    ];
    let (mut cluster, rollout) =
        (build_cluster(&original), build_rollout("web", &["cart", "admin"]).with_tester_header());
    cluster.set_routes(&rollout);
    let routes = get_routes(&mut cluster);
    assert_eq!(list_field(&routes, "/name"), ["search", "testers", "cart", "blog", "testers", "admin"]);
    let build_copy = |prefix, port| {
        json!({
            "name": "testers",
            "match": [{"uri": {"prefix": prefix}, "headers": {"tester": {"exact": "yes"}}}],
            "route": [{"destination": {"host": "canary", "port": {"number": port}}, "weight": 100}],
        })
    };
    assert_eq!([&routes[1], &routes[4]], [&merge_json(build_copy("/cart", 80), settings), &build_copy("/admin", 81)]);
    cluster.remove_routes(&rollout);
    assert_eq!(get_routes(&mut cluster), json!(original));
}

#[test]
fn a_header_route_keeps_the_source_routes_condition_on_the_same_header() {
    let route = merge_json(build_route("cart", "", 80), json!({"match": [{"headers": {"tenant": {"prefix": "eu-"}}}]}));
    for (step_matcher, expected) in [
        (json!({"exact": "eu-1"}), vec![r#"{"exact":"eu-1"}"#]),
        (json!({"prefix": "e"}), vec![r#"{"prefix":"eu-"}"#]),
        (json!({"exact": "us-1"}), vec![]),
    ] {
        let mut cluster = build_cluster(std::slice::from_ref(&route));
        cluster.set_routes(&build_rollout("web", &[]).with_header("Tenant", step_matcher));
        assert_eq!(list_field(&get_routes(&mut cluster), "/match/0/headers/tenant").split_last().unwrap().1, expected);
    }
    let rollout = build_rollout("web", &[]).with_header("tenant", json!({"regex": ".*-1"}));
    assert!(build_cluster(&[route]).get_error(&rollout).contains("cannot be combined"));
}

#[test]
fn a_mirror_route_keeps_the_paths_rewrite_and_mirror_of_its_source() {
    let settings = json!({"rewrite": {"uri": "/v2"}, "mirror": {"host": "audit"}, "mirrorPercentage": {"value": 5}});
    let mut cluster = build_cluster(&[merge_json(build_route("cart", "", 80), settings)]);
    let matches =
        json!([{"path": {"prefix": "/search"}}, {"path": {"prefix": "/cart/items"}}, {"method": {"exact": "GET"}}]);
    cluster.set_routes(&build_rollout("web", &[]).with_step("setMirrorRoute", matches));
    let routes = get_routes(&mut cluster);
    assert_eq!(list_field(&routes, "/match/0/uri/prefix"), ["/cart/items", "/cart", "/cart"]);
    assert_eq!(list_field(&routes, "/match/0/method/exact"), ["", "GET", ""]);
    assert_eq!(list_field(&routes, "/rewrite/uri"), ["/v2/items", "/v2", "/v2"]);
    assert_eq!(list_field(&routes, "/route/1/weight"), ["30"; 3]);
    assert_eq!(list_field(&routes, "/mirror/host"), ["", "", "audit"]);
    assert_eq!(list_field(&routes[0]["mirrors"], "/destination/host"), ["audit", "canary"]);
    assert_eq!(list_field(&routes[0]["mirrors"], "/percentage/value"), ["5", "100"]);
}

#[test]
fn a_mirror_of_every_path_adds_no_uri_that_could_conflict_with_a_delegates_root() {
    let mut cluster = build_cluster(&[merge_json(build_route("cart", "", 80), json!({"match": null}))]);
    let matches = json!([{"path": {"prefix": "/"}, "method": {"regex": ".*"}, "headers": {"tester": {}}}]);
    cluster.set_routes(&build_rollout("web", &[]).with_step("setMirrorRoute", matches));
    assert_eq!(get_routes(&mut cluster)[0]["match"], json!([{"method": {"regex": ".*"}, "headers": {"tester": {}}}]));

    let root = build_cluster(&[json!({"delegate": {"name": "cart"}})]);
    assert!(root.get_error(&build_rollout("web", &[])).contains("name the delegate VirtualService"));
}

#[test]
fn rollouts_with_the_same_managed_route_name_keep_their_own_routes() {
    let mut cluster = build_cluster(&[build_route("search", "search-", 80), build_route("cart", "", 80)]);
    let web = build_rollout("web", &["cart"]).with_tester_header();
    let search = build_rollout("search", &["search"]).with_tester_header();
    assert_eq!([&web, &search, &web].map(|rollout| cluster.set_routes(rollout)), [1, 1, 0]);
    cluster.remove_routes(&web);
    let hosts = list_field(&get_routes(&mut cluster), "/route/0/destination/host");
    assert_eq!(
        (hosts, cluster.set_routes(&search)),
        (["search-canary", "search-stable", "stable"].map(String::from).into(), 0)
    );
}

#[test]
fn a_header_route_of_argo_rollouts_is_replaced() {
    let argo_route = json!({"name": "testers", "match": [{"headers": {"tester": {"exact": "yes"}}}], "route": [{"destination": {"host": "canary"}, "weight": 100}]});
    for (namespace, host) in [("shop", "canary"), ("edge", "canary.shop")] {
        let mut cart = build_route("cart", "", 80);
        cart["route"][0]["destination"]["host"] = json!("stable.shop");
        cart["route"][1]["destination"]["host"] = json!(host);
        let routes = json!([argo_route, build_route("search", "search-", 80), cart]);
        let service = json!({"metadata": {"namespace": namespace}, "spec": {"http": routes}});
        let mut cluster = Cluster::new(&[(Kind::VirtualService, service)]);
        let routing = json!({"istio": {"virtualService": {"name": format!("web.{namespace}"), "routes": ["cart"]}}});
        cluster.set_routes(&TestRollout::new("web", routing).with_tester_header());
        let routes = get_routes(&mut cluster);
        assert_eq!(list_field(&routes, "/match/0/uri/prefix"), ["/search", "/cart", "/cart"]);
        assert_eq!(routes[1]["route"][0]["destination"]["host"], host);
    }
}

#[test]
fn weights_skip_a_host_of_another_namespace_and_a_subset_of_another_host() {
    let build_backend =
        |host, subset: Option<&str>, weight| json!({"destination": {"host": host, "subset": subset}, "weight": weight});
    let by_host = [
        build_backend("canary.blog.svc", None, 10),
        build_backend("stable", None, 90),
        build_backend("canary", None, 0),
    ];
    let by_subset = [
        build_backend("blog", Some("canary"), 10),
        build_backend("web.shop.svc.cluster.local", Some("stable"), 90),
        build_backend("web", Some("canary"), 0),
    ];
    let rule = json!({"metadata": {"name": "rule"}, "spec": {"host": "web", "subsets": [{"name": "stable"}, {"name": "canary"}]}});
    let subsets = json!({"name": "rule", "stableSubsetName": "stable", "canarySubsetName": "canary"});
    for (backends, destination_rule) in [(by_host, Value::Null), (by_subset, subsets)] {
        let service = json!({"spec": {"http": [{"route": backends}]}});
        let mut cluster = Cluster::new(&[(Kind::VirtualService, service), (Kind::DestinationRule, rule.clone())]);
        let routing = json!({"istio": {"virtualService": {"name": "web"}, "destinationRule": destination_rule}});
        cluster.set_routes(&TestRollout::new("web", routing).with_tester_header());
        let routes = get_routes(&mut cluster);
        assert_eq!(list_field(&routes[1]["route"], "/weight"), ["10", "60", "30"]);
        assert_eq!(routes[0]["route"], json!([{"destination": backends[2]["destination"], "weight": 100}]));
    }
}

#[test]
fn an_experiment_gets_the_target_port_of_each_route() {
    let mut cluster = build_cluster(&[build_route("cart", "", 80), build_route("admin", "", 81)]);
    cluster.set_routes(&build_rollout("web", &["cart", "admin"]).with_experiment());
    assert_eq!(list_field(&get_routes(&mut cluster), "/route/2/destination/port/number"), ["8080", "7070"]);
}

#[test]
fn a_large_virtual_service_gets_weights_and_an_oversized_product_of_matches_is_an_error() {
    let names: Vec<_> = (0..5000).map(|index| format!("route-{index}")).collect();
    let mut cluster = build_cluster(&names.iter().map(|name| build_route(name, "", 80)).collect::<Vec<_>>());
    cluster.set_routes(&build_rollout("web", &names.iter().map(String::as_str).collect::<Vec<_>>()));
    assert_eq!(list_field(&get_routes(&mut cluster), "/route/1/weight"), ["30"; 5000]);

    let build_matches = |field: &str| vec![json!({field: {"exact": format!("/{field}")}}); 5000];
    let cluster = build_cluster(&[merge_json(build_route("cart", "", 80), json!({"match": build_matches("uri")}))]);
    let rollout = build_rollout("web", &[]).with_step("setMirrorRoute", build_matches("path").into());
    assert!(cluster.get_error(&rollout).contains("would need over 1500000 bytes"));
}

#[test]
fn migrate_check_reports_a_header_route() {
    let has_finding = |rollout: TestRollout| {
        crate::vetting::has_changed_defaults(&build_cluster(&[]).build_family(&rollout).rollout.desired.spec)
    };
    assert!(has_finding(build_rollout("web", &[]).with_tester_header()));
    assert!(!has_finding(build_rollout("web", &[])));
}
