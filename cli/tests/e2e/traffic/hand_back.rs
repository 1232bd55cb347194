//! Header and mirror routes and canary Ingresses that differ from Argo Rollouts', across a swap in each direction.

use std::thread::scope;

use serde_json::json;

use super::peers::start_argo_with_plugins;
use super::setups::{self, Setup};
use crate::support::*;

/// Two weighted routes, so each managed route has two copies.
fn build_istio_setup() -> Setup {
    let mut setup = setups::istio_hosts();
    let routes = setup.objects[0]["spec"]["http"].as_array_mut().unwrap();
    routes.insert(1, merged(routes[1].clone(), json!({"name": "cart", "match": [{"uri": {"prefix": "/cart"}}]})));
    setup.strategy["trafficRouting"]["istio"]["virtualService"]["routes"] = json!(["cart", "main"]);
    setup
}

/// Two paths to the stable Service, so the header route has two copies.
fn build_alb_setup() -> Setup {
    let mut setup = setups::alb();
    let paths = setup.objects[0]["spec"]["rules"][0]["http"]["paths"].as_array_mut().unwrap();
    paths.push(merged(paths[0].clone(), json!({"path": "/cart"})));
    setup
}

#[test]
#[ignore = "needs Argo Rollouts' controller"]
fn argo_removes_our_managed_routes_and_we_correct_argos() {
    let mut serin = Controller::dedicated("hand-back", "");
    let setups = [build_istio_setup(), build_alb_setup(), setups::apisix(), setups::nginx()];
    let cases = setups.map(|setup| (App::served_by(&serin, setup.name), setup));
    let run_each = |action: &(dyn Fn(&App, &Setup) + Sync)| {
        scope(|scope| {
            for (app, setup) in &cases {
                scope.spawn(move || action(app, setup));
            }
        })
    };
    run_each(&|app, setup| setup.start_update(app));
    let expected_routing = cases.each_ref().map(|(app, setup)| setup.routing(app));
    serin.kill();

    let mut argo = start_argo_with_plugins("hand-back", 2, json!([]));
    run_each(&|app, setup| {
        app.order("abort");
        app.wait_for_status("has weight 0", |status| status["canary"]["weights"]["canary"]["weight"] == 0);
        let has_no_managed_route = |routing: &String| !routing.contains("testers") && !routing.contains("shadow");
        wait_until("the managed routes are gone", || setup.routing(app).to_string(), has_no_managed_route);
        app.order("retry rollout");
        app.wait_for_pause_at(setup.first_pause());
    });
    argo.kill();
    for ((app, setup), expected) in cases.iter().zip(&expected_routing) {
        assert!(setup.name == "apisix" || setup.routing(app) != *expected, "{} has nothing to correct", setup.name);
    }

    serin.restart();
    for ((app, setup), expected) in cases.iter().zip(expected_routing) {
        wait_until_equal("the routes are Serin's again", || setup.routing(app), expected);
    }
}
