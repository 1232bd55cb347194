//! ALB header routes in an Ingress that other applications share.

use serde_json::{Value, json};

use super::cluster::{Cluster, TestRollout, build_stable_service, list_field};
use crate::runtime::object::Kind;

fn build_rollout(name: &'static str) -> TestRollout {
    TestRollout::new(name, json!({"alb": {"ingress": "web", "servicePort": 80}})).with_tester_header()
}

fn build_path(path: &str, path_type: &str, action: &str) -> Value {
    json!({"path": path, "pathType": path_type, "backend": {"service": {"name": action, "port": {"name": "use-annotation"}}}})
}

fn build_cluster(paths_by_host: &[&[Value]]) -> Cluster {
    let rules: Vec<_> = paths_by_host.iter().map(|paths| json!({"http": {"paths": paths}})).collect();
    Cluster::new(&[(Kind::Ingress, json!({"spec": {"rules": rules}})), build_stable_service()])
}

fn get_paths(cluster: &mut Cluster, rule_index: usize) -> Value {
    cluster.get("web")["spec"]["rules"][rule_index]["http"]["paths"].clone()
}

fn get_annotation<'a>(cluster: &'a mut Cluster, name: &str) -> &'a mut Value {
    &mut cluster.get("web")["metadata"]["annotations"][format!("alb.ingress.kubernetes.io/{name}")]
}

fn parse_annotation(cluster: &mut Cluster, name: &str) -> Value {
    serde_json::from_str(get_annotation(cluster, name).as_str().unwrap()).unwrap()
}

#[test]
fn a_header_route_replaces_argos_catch_all_with_a_copy_of_each_path_to_the_root_action() {
    let catch_all = build_path("/*", "ImplementationSpecific", "testers");
    let search = build_path("/search", "Prefix", "search");
    let unweighted = json!({"path": "/metrics", "backend": {"service": {"name": "stable", "port": {"number": 9090}}}});
    let [root, root_copy] = ["stable", "testers"].map(|action| build_path("/", "Prefix", action));
    let [cart, cart_copy] = ["stable", "testers"].map(|action| build_path("/cart", "Exact", action));
    let shop_paths = [catch_all.clone(), search.clone(), root.clone(), unweighted.clone(), cart.clone()];
    let (mut cluster, rollout) = (build_cluster(&[&shop_paths, &[catch_all, search.clone()]]), build_rollout("web"));
    cluster.set_routes(&rollout);
    assert_eq!(get_paths(&mut cluster, 0), json!([search, root_copy, root, unweighted, cart_copy, cart]));
    assert_eq!(get_paths(&mut cluster, 1), json!([search]));
    cluster.remove_routes(&rollout);
    assert_eq!(get_paths(&mut cluster, 0), json!(shop_paths[1..]));
}

#[test]
fn a_header_route_keeps_the_conditions_and_transforms_of_the_root_action() {
    let (mut cluster, rollout) = (build_cluster(&[&[build_path("/", "Prefix", "stable")]]), build_rollout("web"));
    let source_ip = json!({"field": "source-ip", "sourceIpConfig": {"values": ["10.0.0.0/8"]}});
    *get_annotation(&mut cluster, "conditions.stable") = json!([source_ip]).to_string().into();
    *get_annotation(&mut cluster, "transforms.stable") = json!(r#"[{"type":"url-rewrite"}]"#);
    cluster.set_routes(&rollout);
    let header = json!({"field": "http-header", "httpHeaderConfig": {"httpHeaderName": "tester", "values": ["yes"]}});
    assert_eq!(parse_annotation(&mut cluster, "conditions.testers"), json!([source_ip, header]));
    assert_eq!(parse_annotation(&mut cluster, "transforms.testers"), json!([{"type": "url-rewrite"}]));
    cluster.remove_routes(&rollout);
    assert!(!cluster.get("web").to_string().contains("testers"));
}

#[test]
fn rollouts_with_the_same_managed_route_name_keep_their_own_actions() {
    let paths = [build_path("/cart", "Prefix", "stable"), build_path("/search", "Prefix", "search-stable")];
    let mut cluster = build_cluster(&[&paths]);
    let [web, search] = ["web", "search"].map(build_rollout);
    assert_eq!([&web, &search, &web].map(|rollout| cluster.set_routes(rollout)), [1, 1, 0]);
    let actions = list_field(&get_paths(&mut cluster, 0), "/backend/service/name");
    let services = [&actions[0], &actions[2]].map(|action| {
        parse_annotation(&mut cluster, &format!("actions.{action}"))["ForwardConfig"]["TargetGroups"][0]["ServiceName"].take()
    });
    assert_eq!(services, ["canary", "search-canary"]);
    cluster.remove_routes(&web);
    assert_eq!(cluster.set_routes(&search), 0);
    cluster.remove_routes(&search);
    assert!(!cluster.get("web").to_string().contains("testers"));
}

#[test]
fn an_experiment_gets_the_target_port_of_the_service_port() {
    let mut cluster = build_cluster(&[&[build_path("/", "Prefix", "stable")]]);
    cluster.set_routes(&build_rollout("web").with_experiment());
    let action = parse_annotation(&mut cluster, "actions.stable");
    assert_eq!(list_field(&action["ForwardConfig"]["TargetGroups"], "/ServicePort"), ["80", "8080", "80"]);
}
