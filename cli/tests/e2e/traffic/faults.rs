//! Routes that are missing, mis-shaped, edited by others or left behind, and routers that arrive late.

use serde_json::{Value, json};

use super::crds;
use super::setups::{self, Setup};
use crate::support::*;

const MAIN_ROUTE: &str = "/spec/http/2/route";

fn wait_for_weight(app: &App, kind: &str, pointer: &str, weight: u32) -> Value {
    app.wait_until(kind, "web", &format!("has weight {weight}"), |it| it.pointer(pointer) == Some(&json!(weight)))
}

#[test]
fn a_missing_or_mis_shaped_route_is_named_and_changes_nothing_until_it_is_mended() {
    let (app, setup) = (App::new("bad-route"), setups::istio_subsets());
    setup.start_update(&app);
    let before = setup.routing(&app);
    app.delete("DestinationRule", "web");
    app.wait_for_invalid_spec(&["trafficRouting.istio", r#"DestinationRule "web""#, "does not exist"]);
    app.order("promote");
    app.apply_json(&merged(setup.objects[1].clone(), json!({"spec": {"subsets": [{"name": "stable"}]}})));
    app.wait_for_invalid_spec(&["must have two subsets", r#""canary""#]);
    assert_eq!(
        (app.sizes(), &setup.routing(&app)["VirtualService web"]),
        ("v1=4 v2=1".into(), &before["VirtualService web"])
    );
    app.scale(8);
    app.wait_for_sizes("v1=8 v2=2");

    app.apply_json(&setup.objects[1]);
    app.wait_for_pause_at(7);
    assert_eq!(setup.routing(&app)["DestinationRule web"], before["DestinationRule web"]);
    assert_eq!(app.sizes(), "v1=8 v2=4");
}

#[test]
fn an_abort_empties_the_routes_that_it_can_and_abort_wait_names_the_rest() {
    let (app, setup) = (App::new("partial-abort"), setups::nginx());
    setup.start_update(&app);
    app.delete("Ingress", "second");
    app.edit(json!({"strategy": {"canary": {"trafficRouting": {"ambassador": {"mappings": ["web"]}}}}}));
    app.wait_for_invalid_spec(&["ambassador"]);
    let outcome = app.serin("abort web --wait --timeout 2m");
    assert!(outcome.code == Some(1) && outcome.stdout.contains("ambassador is not supported"), "{outcome:#?}");
    for name in ["web-web-canary", "web-second-canary"] {
        let annotations = &app.get("Ingress", name)["metadata"]["annotations"];
        assert_eq!(annotations["nginx.ingress.kubernetes.io/canary-weight"], "0");
    }
    app.wait_for_why("web", "ValidSpec", &["The abort is incomplete"]);

    app.edit(json!({"strategy": {"canary": {"trafficRouting": {"ambassador": null}}}}));
    app.serin("abort web --wait --timeout 2m").succeeds();
}

#[test]
fn each_router_says_what_it_expects() {
    let foreign_split =
        object("TrafficSplit", "web", json!({"service": "x", "backends": [{"service": "y", "weight": 1}]}));
    let cases: [(Setup, Vec<Value>, &[&str]); 6] = [
        (setups::gateway(), vec![], &[r#"HTTPRoute "web""#, "backendRefs", r#""stable" and "canary""#]),
        (setups::istio_hosts(), vec![], &[r#"VirtualService "web""#, "spec.http[1]", r#""stable" and "canary""#]),
        (setups::nginx(), vec![], &[r#"Ingress "web""#, r#"a path to the Service "stable""#]),
        (setups::alb(), vec![], &[r#"Ingress "web""#, "use-annotation"]),
        (setups::apisix(), vec![], &[r#"ApisixRoute "web""#, r#"rule "main""#]),
        (setups::smi(), vec![foreign_split], &[r#"TrafficSplit "web""#, "is not this Rollout's"]),
    ];
    for (mut setup, extra, mentions) in cases {
        let misspell =
            |object: &Value| serde_json::from_str(&object.to_string().replace(r#""stable""#, r#""stabel""#)).unwrap();
        setup.objects = setup.objects.iter().map(misspell).chain(extra).collect();
        let app = App::new("misshaped");
        setup.add_objects(&app);
        app.add(setup.rollout());
        app.wait_for_invalid_spec(mentions);
        assert_eq!(app.sizes(), "");
    }
}

#[test]
fn drift_is_repaired_and_after_the_update_a_gitops_tool_can_edit_the_routes_again() {
    let (app, setup) = (App::new("drift"), setups::istio_subsets());
    setup.start_update(&app);
    app.apply_json(&setup.objects[0]);
    wait_for_weight(&app, "VirtualService", &format!("{MAIN_ROUTE}/1/weight"), 25);

    app.order("promote --full");
    app.wait_for_phase("Healthy");
    let mut edited = setup.objects[0].clone();
    (edited["metadata"]["namespace"], edited["spec"]["http"][0]["timeout"]) = (json!(app.name), json!("5s"));
    let apply = format!("apply --server-side --field-manager=test -f {}", app.save("route.json", &edited));
    eventually("an apply with no force succeeds", || kubectl(&apply).ok());
    app.after_more_passes();
    assert_eq!(app.get("VirtualService", "web")["spec"], edited["spec"]);
}

#[test]
fn a_step_waits_until_the_gateway_has_accepted_its_weight() {
    let (app, setup) = (App::new("accepted"), Setup { managed: Vec::new(), ..setups::gateway() });
    let accept = |route: &Value| {
        let condition = json!({
            "type": "Accepted", "status": "True", "reason": "Accepted", "message": "",
            "observedGeneration": route["metadata"]["generation"], "lastTransitionTime": "2026-01-01T00:00:00Z",
        });
        let parent =
            json!({"parentRef": {"name": "front"}, "controllerName": "example.com/test", "conditions": [condition]});
        app.patch_status("HTTPRoute", "web", json!({"parents": [parent]}));
    };
    setup.add_objects(&app);
    accept(&app.get("HTTPRoute", "web"));
    app.add(merged(setup.rollout(), json!({"metadata": {"annotations": {"serin.dev/verify-weights": "true"}}})));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    let route = wait_for_weight(&app, "HTTPRoute", "/spec/rules/0/backendRefs/1/weight", 25);
    let status = app.after_more_passes();
    assert_eq!([&status["currentStepIndex"], &status["canary"]["weights"]["verified"]], [&json!(0), &json!(false)]);
    assert_eq!(status["message"], "waiting for the weights to be verified: the gateway has not accepted HTTPRoute web");
    app.wait_for_why("web", "Router", &["the gateway has not accepted HTTPRoute web"]);
    accept(&route);
    assert_eq!(app.wait_for_pause_at(1)["canary"]["weights"]["verified"], true);
}

#[test]
fn rollouts_that_share_a_busy_route_neither_fight_nor_hold_each_other_up() {
    let (app, mut setup) = (App::new("shared-route"), setups::gateway());
    let rename = |object: &Value| -> Value {
        let names = [("stable", "stable2"), ("canary", "canary2"), ("testers", "testers2")];
        let rename = |text: String, (from, to)| text.replace(&format!(r#":"{from}""#), &format!(r#":"{to}""#));
        serde_json::from_str(&names.into_iter().fold(object.to_string(), rename)).unwrap()
    };
    let rules = setup.objects[0]["spec"]["rules"].as_array_mut().unwrap();
    rules.push(rename(&rules[0]));
    setup.start_update(&app);
    app.add_services(&["stable2", "canary2"]);
    app.add(merged(rename(&setup.rollout()), json!({"metadata": {"name": "other"}})));
    app.wait_until("Rollout", "other", "is healthy", |it| it["status"]["phase"] == "Healthy");
    app.serin("set image other web=web:v3").succeeds();
    app.wait_until("Rollout", "other", "pauses", |it| it["status"]["phase"] == "Paused");
    let route = app.get("HTTPRoute", "web");
    app.after_more_passes();
    assert_eq!(app.get("HTTPRoute", "web")["metadata"]["generation"], route["metadata"]["generation"]);

    app.edit(json!({"strategy": {"canary": {"abortScaleDownDelaySeconds": 0}}}));
    app.order("abort");
    let mut edits = 0..;
    eventually("the canary goes while the route keeps changing", || {
        app.patch(
            "HTTPRoute",
            "web",
            json!({"metadata": {"annotations": {"edit": edits.next().unwrap().to_string()}}}),
        );
        Some(app.sizes()).filter(|sizes| sizes.contains("v2")).map_or(Ok(()), Err)
    });
    app.wait_until("HTTPRoute", "web", "is labelled for the other", |it| {
        it["metadata"]["labels"] == route["metadata"]["labels"]
    });
}

#[test]
fn invalid_steps_move_no_traffic() {
    let (app, setup) = (App::new("invalid-steps"), setups::gateway());
    setup.start_update(&app);
    let before = (setup.routing(&app), app.sizes());
    let steps = json!([{"setWeight": 80}, {"analysis": {"templates": [{"templateName": "missing"}]}}, {"pause": {}}]);
    app.edit(json!({"strategy": {"canary": {"steps": steps}}}));
    app.wait_for_invalid_spec(&["missing"]);
    app.after_more_passes();
    assert_eq!((setup.routing(&app), app.sizes()), before);

    let plugin = json!({setups::GATEWAY: {"httpRoute": null, "httpRoutes": [{"name": "web"}]}});
    app.edit(json!({"strategy": {"canary": {"steps": setup.managed, "trafficRouting": {"plugins": plugin}}}}));
    app.wait_for_invalid_spec(&["steps[0]", "useHeaderRoutes"]);
}

#[test]
fn marks_on_a_users_objects_go_with_the_rollout_or_its_reference() {
    let (subsets, app) = (setups::istio_subsets(), App::new("released"));
    subsets.start_update(&app);
    app.edit(json!({"strategy": {"canary": {"trafficRouting": null, "scaleDownDelaySeconds": null, "steps": null}}}));
    app.wait_until("DestinationRule", "web", "is as the user wrote it", |rule| {
        rule["spec"] == subsets.objects[1]["spec"]
            && rule["metadata"]["annotations"].as_object().is_none_or(|it| it.is_empty())
    });
    assert_eq!(app.wait_for_phase("Healthy")["canary"]["weights"], Value::Null);

    let (alb, app) = (setups::alb(), App::new("released"));
    alb.start_update(&app);
    app.delete("Rollout", "web");
    let ingress =
        app.wait_until("Ingress", "web", "is as the user wrote it", |it| it["spec"] == alb.objects[0]["spec"]);
    let action = r#"{"Type":"forward","ForwardConfig":{"TargetGroups":[{"ServiceName":"stable","ServicePort":"80","Weight":100}]}}"#;
    assert_eq!(
        ingress["metadata"]["annotations"],
        json!({"alb.ingress.kubernetes.io/actions.stable": action, "alb.ingress.kubernetes.io/scheme": "internal"})
    );
}

#[test]
fn a_route_in_another_namespace_is_driven_and_a_restart_writes_nothing() {
    let mut controller = Controller::dedicated("faraway", "");
    let (app, edge) = (App::served_by(&controller, "faraway"), App::served_by(&controller, "edge"));
    let mut setup = setups::gateway();
    for backend in setup.objects[0]["spec"]["rules"][0]["backendRefs"].as_array_mut().unwrap() {
        backend["namespace"] = json!(app.name);
    }
    setup.add_objects(&edge);
    setup.objects.clear();
    setup.strategy["trafficRouting"]["plugins"][setups::GATEWAY]["namespace"] = json!(edge.name);
    setup.start_update(&app);
    wait_for_weight(&edge, "HTTPRoute", "/spec/rules/0/backendRefs/1/weight", 25);
    let watched: Vec<_> =
        controller.audit().into_iter().filter(|it| it.verb == "watch").map(|it| it.resource).collect();
    assert!(watched.contains(&"httproutes".into()) && !watched.contains(&"ingresses".into()), "{watched:?}");

    app.after_more_passes();
    controller.restart();
    let restarted = jiff::Timestamp::now();
    app.edit(json!({"revisionHistoryLimit": 5}));
    app.wait_for_pause_at(2);
    let writes = controller.audit().into_iter().filter(|it| it.time > restarted && !is_read(it));
    assert_eq!(writes.map(|it| it.resource).filter(|it| it != "events").collect::<Vec<_>>(), ["rollouts"]);
}

/// Argo Rollouts' ClusterRole lets it get, watch and update TraefikServices, and no more.
#[test]
fn a_crd_and_rights_may_come_later_and_need_not_include_list_or_patch() {
    with_a_lab_of_its_own(|| {
        Rights::of_chart("late", "--set-json rbac.routers=[]").grant("late");
        let controller = Controller::start("late", None, controller_command("late", ""));
        let (app, setup) = (App::served_by(&controller, "late"), setups::traefik());
        app.add_services(&["stable", "canary"]);
        app.add(setup.rollout());
        app.wait_for_invalid_spec(&["trafficRouting.traefik", "no CRD for traefikservices"]);
        controller.wait_until_ready();

        LAB.install_crds(&crds::stand_in("TraefikService").to_string()).unwrap();
        app.apply_json(&merged(setup.objects[0].clone(), json!({"metadata": {"finalizers": ["example.com/keep"]}})));
        app.wait_for_invalid_spec(&["lacks the right", "traefikservices"]);
        let grant = "create clusterrole weights --verb=get,watch,update --resource=traefikservices.traefik.io";
        for command in [grant, "create clusterrolebinding weights --clusterrole=weights --user=late"] {
            kubectl(command).succeeds();
        }
        app.wait_for_phase("Healthy");
        app.set_image("v2");
        app.wait_for_pause_at(1);
        app.apply_json(&merged(setup.objects[0].clone(), json!({"metadata": {"finalizers": ["example.com/keep"]}})));
        let service = wait_for_weight(&app, "TraefikService", "/spec/weighted/services/1/weight", 25);
        assert_eq!(text(&service["metadata"]["finalizers"][0]), "example.com/keep");
    });
}

#[test]
fn where_traefik_serves_both_of_its_groups_a_flag_picks_the_old_one() {
    const OLD: &str = "traefik.containo.us";
    let (setup, old) = (setups::traefik(), |object: &Value| object.to_string().replace("traefik.io", OLD));
    crds::install();
    LAB.install_crds(&old(&crds::stand_in("TraefikService"))).unwrap();
    let controller = Controller::dedicated("old-traefik", &format!("--traefik-api-group {OLD}"));
    let app = App::served_by(&controller, "old-traefik");
    setup.add_objects(&app);
    app.add(setup.rollout());
    app.wait_for_why("web", "ValidSpec", &["does not exist in traefik.containo.us/v1alpha1", "--traefik-api-group"]);
    let service = json!({"metadata": {"name": "web"}, "spec": app.get("TraefikService", "web")["spec"]});
    let file = app.save("old.json", old(&merged(object("TraefikService", "web", json!({})), service)));
    app.kubectl(&format!("apply --filename {file}")).succeeds();
    app.wait_for_phase("Healthy");
}
