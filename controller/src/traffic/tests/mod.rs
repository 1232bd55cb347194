//! The routers on objects that the end-to-end tests do not have, and on any objects at all.

mod alb;
mod apisix;
mod cluster;
mod gateway;
mod istio;

use serde_json::{Value, json};

use self::cluster::{Cluster, TestRollout};
use super::*;
use crate::index::Family;
use crate::runtime::write::Change;

/// The body of the first write for weight 30, with a header route if one is managed.
fn written(routing: &Value, objects: &[(Kind, Value)]) -> Result<Option<Value>, String> {
    let Family { rollout, references, .. } =
        &Cluster::new(objects).build_family(&TestRollout::new("web", routing.clone()));
    let canary = rollout
        .desired
        .identity
        .as_ref()
        .map_err(ToString::to_string)
        .map(|_| rollout.desired.spec.canary().unwrap())?;
    let tests: Vec<_> =
        serde_json::from_value(json!([{"headerName": "tester", "headerValue": {"prefix": "a.b"}}])).unwrap();
    let managed = Vec::from_iter(brief::managed_names(canary).map(|name| ManagedRoute::Header(name, &tests)));
    let (services, shift) = (Sides { canary: "canary", stable: "stable" }, Shift { wanted: 30, most: 100, least: 0 });
    let brief = Brief {
        rollout: &rollout.meta,
        canary,
        references,
        order: Order { services, total: 100, shift, managed: &managed, guests: &Default::default() },
    };
    let edit = routers(canary)[0].translate(brief).map_err(|error| error.to_string())?.remove(0);
    Ok(edit.write.map(|write| match write.change {
        Change::Create(body) | Change::Merge { patch: body, .. } | Change::Replace { patch: body, .. } => body,
        other => panic!("{other:?}"),
    }))
}

fn gateway(settings: Value) -> Value {
    json!({"plugins": {serin_crds::gateway::PLUGIN: settings}, "managedRoutes": [{"name": "testers"}]})
}

fn virtual_service(routes: &[&[(&str, i32)]]) -> (Kind, Value) {
    let backend = |(host, weight): &(&str, i32)| json!({"destination": {"host": host}, "weight": weight});
    let route = |backends: &&[(&str, i32)]| json!({"route": backends.iter().map(backend).collect::<Value>()});
    (Kind::VirtualService, json!({"spec": {"http": routes.iter().map(route).collect::<Value>()}}))
}

#[test]
fn other_destinations_keep_their_weight_at_stables_cost() {
    let routing = json!({"istio": {"virtualService": {"name": "web.shop.cluster.local"}}});
    let before = virtual_service(&[&[("stable.shop.svc", 90), ("canary", 0), ("legacy", 10)]]);
    let after = virtual_service(&[&[("stable.shop.svc", 60), ("canary", 30), ("legacy", 10)]]);
    assert_eq!(written(&routing, &[before]), Ok(Some(after.1.clone())));
    assert_eq!(written(&routing, &[after]), Ok(None));

    let two = virtual_service(&[&[("stable", 100), ("canary", 0)], &[("other", 100)]]);
    assert!(written(&routing, &[two]).unwrap_err().contains("has 2 http routes; say in routes which"));
}

#[test]
fn the_first_version_of_a_traffic_split_has_its_weights_as_text() {
    let split = written(&json!({"smi": {}}), &[]).unwrap().unwrap();
    let backends = json!([{"service": "canary", "weight": "30"}, {"service": "stable", "weight": "70"}]);
    assert_eq!(split["spec"], json!({"service": "stable", "backends": backends}));
}

#[test]
fn a_header_rule_whose_name_the_crd_dropped_is_not_written_again_and_a_users_rule_is_left_alone() {
    let preview = json!({"matches": [{"path": {"value": "/preview"}}], "backendRefs": [{"name": "canary"}]});
    let route = json!({"spec": {"rules": [{"backendRefs": [{"name": "stable"}, {"name": "canary"}]}, preview]}});
    let routing = gateway(json!({"httpRoute": "web"}));
    let mut stored = written(&routing, &[(Kind::HttpRoute, route)]).unwrap().unwrap();
    let rules = &mut stored["spec"]["rules"];
    assert_eq!((&rules[1], &rules[2]["matches"][0]["headers"][0]["value"]), (&preview, &json!(r"^a\.b.*")));
    assert_eq!(rules[2].as_object_mut().unwrap().remove("name"), Some(json!("testers")));
    assert_eq!(written(&routing, &[(Kind::HttpRoute, stored)]), Ok(None));
}

#[test]
fn gateway_settings_that_lead_nowhere_are_named() {
    for (settings, expected) in [
        (json!({"httpRout": "web"}), "httpRout"),
        (json!({"httpRoutes": ["web"]}), "httpRoutes[0]"),
        (json!({"httpRouteSelector": {"matchLabels": {"a": "b"}}}), "no route is selected"),
        (json!({"httpRoute": "web", "namespace": "edge"}), r#"HTTPRoute "web" in namespace "edge" does not exist"#),
    ] {
        let error = written(&gateway(settings), &[(Kind::HttpRoute, json!({}))]).unwrap_err();
        assert!(
            error.starts_with("spec.strategy.canary.trafficRouting.plugins[") && error.contains(expected),
            "{error}"
        );
    }
}

/// Replaces one value at any depth.
fn damage(value: &mut Value, random: &mut fastrand::Rng) {
    let children: Vec<&mut Value> = match &mut *value {
        _ if random.u8(..5) == 0 => Vec::new(),
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    match random.choice(children) {
        Some(child) => damage(child, random),
        None => {
            *value = random
                .choice([json!(null), json!([]), json!([1]), json!({}), json!("x"), json!(-1), json!(i64::MAX)])
                .unwrap()
        }
    }
}

#[test]
fn a_damaged_object_gives_an_error_or_a_write_after_which_there_is_nothing_more_to_write() {
    let both = |field: &str| json!([{field: "stable", "weight": 100}, {field: "canary", "weight": 0}]);
    let ingress = json!({"rules": [{"http": {"paths": [{"backend": {"service": {"name": "stable"}}}]}}]});
    let rule = json!({"name": "web", "priority": 1, "match": {"paths": ["/"]}, "backends": both("serviceName")});
    let matches = json!([{"headers": [{"name": "a"}]}]);
    let cases = [
        (
            gateway(json!({"httpRoute": "web"})),
            Kind::HttpRoute,
            json!({"rules": [{"matches": matches, "backendRefs": both("name")}]}),
        ),
        (
            json!({"istio": {"virtualService": {"name": "web"}}}),
            Kind::VirtualService,
            virtual_service(&[&[("stable", 1), ("canary", 1)]]).1["spec"].take(),
        ),
        (
            json!({"traefik": {"weightedTraefikServiceName": "web"}}),
            Kind::TraefikService,
            json!({"weighted": {"services": both("name")}}),
        ),
        (json!({"apisix": {"route": {"name": "web"}}}), Kind::ApisixRoute, json!({"http": [rule]})),
        (json!({"alb": {"ingress": "web"}}), Kind::Ingress, ingress.clone()),
        (json!({"nginx": {"stableIngress": "web"}}), Kind::Ingress, ingress),
    ];
    let random = &mut fastrand::Rng::with_seed(1);
    for (mut routing, kind, spec) in cases {
        routing["managedRoutes"] = json!([{"name": "testers"}]);
        let mut refused = 0;
        for _ in 0..100 {
            let mut object = json!({"spec": spec});
            damage(&mut object["spec"], random);
            match written(&routing, &[(kind, object.clone())]) {
                Ok(Some(patch)) if patch["kind"].is_null() => {
                    json_patch::merge(&mut object, &patch);
                    assert_eq!(written(&routing, &[(kind, object.clone())]), Ok(None), "{object}");
                }
                outcome => refused += usize::from(outcome.is_err()),
            }
        }
        assert!(refused > 10, "{routing}");
    }
}

#[test]
fn a_third_backend_of_a_router_with_relative_weights_costs_stable_nothing() {
    let services = |weights: [i32; 3]| {
        let backends = ["stable", "canary", "legacy"].into_iter().zip(weights);
        json!({"spec": {"weighted": {"services": backends.map(|(name, weight)| json!({"name": name, "weight": weight})).collect::<Value>()}}})
    };
    let routing = json!({"traefik": {"weightedTraefikServiceName": "web"}});
    assert_eq!(
        written(&routing, &[(Kind::TraefikService, services([100, 0, 100]))]),
        Ok(Some(services([70, 30, 100])))
    );
}

#[test]
fn another_namespaces_services_of_the_same_names_are_not_ours() {
    let elsewhere = |(kind, mut object): (Kind, Value)| {
        object["metadata"] = json!({"namespace": "edge"});
        [(kind, object)]
    };
    let istio = json!({"istio": {"virtualService": {"name": "web.edge"}}, "managedRoutes": [{"name": "testers"}]});
    let error = written(&istio, &elsewhere(virtual_service(&[&[("stable", 100), ("canary", 0)]]))).unwrap_err();
    assert!(error.ends_with(r#"of namespace "shop""#), "{error}");
    let patch =
        written(&istio, &elsewhere(virtual_service(&[&[("stable.shop", 100), ("canary.shop", 0)]]))).unwrap().unwrap();
    assert_eq!(patch["spec"]["http"][0]["route"][0]["destination"]["host"], "canary.shop");

    let route = json!({"spec": {"rules": [{"backendRefs": [{"name": "stable"}, {"name": "canary"}]}]}});
    let routing = gateway(json!({"httpRoute": "web", "namespace": "edge"}));
    assert!(written(&routing, &elsewhere((Kind::HttpRoute, route))).unwrap_err().ends_with(r#"of namespace "shop""#));
}

#[test]
fn an_nginx_total_of_the_users_own_stays() {
    let ingress = json!({"spec": {"rules": [{"http": {"paths": [{"backend": {"service": {"name": "stable"}}}]}}]}});
    let routing =
        json!({"nginx": {"stableIngress": "web", "additionalIngressAnnotations": {"canary-weight-total": "1000"}}});
    let annotations =
        written(&routing, &[(Kind::Ingress, ingress)]).unwrap().unwrap()["metadata"]["annotations"].take();
    let read = |key| &annotations[format!("nginx.ingress.kubernetes.io/canary-{key}")];
    assert_eq!([read("weight"), read("weight-total")], ["30", "1000"]);
}

#[test]
fn a_canary_ingress_has_only_the_paths_of_the_stable_service() {
    let build_path =
        |path, service| json!({"path": path, "backend": {"service": {"name": service, "port": {"number": 81}}}});
    let build_rule = |host, paths: &[Value]| json!({"host": host, "http": {"paths": paths}});
    let search = build_path("/search", "search");
    let rules = [build_rule("shop", &[search.clone(), build_path("/cart", "stable")]), build_rule("blog", &[search])];
    let mut cluster = Cluster::new(&[(Kind::Ingress, json!({"spec": {"rules": rules}}))]);
    let rollout = TestRollout::new("web", json!({"nginx": {"stableIngress": "web"}}));
    cluster.set_routes(&rollout);
    let expected = json!([build_rule("shop", &[build_path("/cart", "canary")])]);
    assert_eq!(cluster.get("web-web-canary")["spec"]["rules"], expected);

    // Argo Rollouts copies the whole rule.
    cluster.get("web-web-canary")["spec"]["rules"][0] = rules[0].clone();
    cluster.set_routes(&rollout);
    assert_eq!(cluster.get("web-web-canary")["spec"]["rules"], expected);
}

#[test]
fn traefik_weights_skip_a_service_of_the_same_name_in_another_namespace() {
    let build_service = |stable_weight, canary_weight| {
        let services = json!([
            {"name": "canary", "namespace": "blog", "weight": 7},
            {"name": "stable", "namespace": "shop", "weight": stable_weight},
            {"name": "canary", "weight": canary_weight},
        ]);
        json!({"spec": {"weighted": {"services": services}}})
    };
    let routing = json!({"traefik": {"weightedTraefikServiceName": "web"}});
    assert_eq!(written(&routing, &[(Kind::TraefikService, build_service(100, 0))]), Ok(Some(build_service(70, 30))));
}
