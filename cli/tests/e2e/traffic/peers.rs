//! What Argo Rollouts writes to each router, beside what we do. CONTRIBUTING.md says how to run it.

use std::collections::BTreeSet;
use std::thread::scope;
use std::time::Duration;

use serde_json::{Value, json};

use super::{crds, setups};
use crate::support::*;

/// Argo Rollouts' controller, with its Gateway API plugin. `number` tells its ports from another's.
pub fn start_argo(id: &str, number: usize) -> Controller {
    let location = format!("file://{}", path_from("ARGO_GATEWAY_PLUGIN"));
    start_argo_with_plugins(id, number, json!([{"name": setups::GATEWAY, "location": location}]))
}

pub fn start_argo_with_plugins(id: &str, number: usize, plugins: Value) -> Controller {
    let home = Namespace::new("argo");
    let data = json!({"trafficRouterPlugins": plugins.to_string()});
    home.apply_json(&object_with("ConfigMap", "argo-rollouts-config", json!({"data": data})));
    let folder = LAB.dir().join(id);
    std::fs::create_dir_all(&folder).unwrap();
    let mut command = argo_command();
    command.current_dir(folder).env("POD_NAMESPACE", &home.name);
    command.args(["--instance-id", id, "--leader-elect=false", "--traffic-split-api-version=v1alpha2"]);
    command.args([format!("--metricsPort={}", 18_000 + number), format!("--healthzPort={}", 19_000 + number)]);
    Controller::start(id, Some(id), command)
}

fn differences(path: String, ours: &Value, theirs: &Value, found: &mut Vec<String>) {
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) => {
            for key in a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))) {
                differences(format!("{path}/{key}"), &ours[key], &theirs[key], found);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).enumerate().for_each(|(at, (a, b))| differences(format!("{path}/{at}"), a, b, found));
        }
        _ if ours != theirs => found.push(format!("{path}: ours {ours}, Argo's {theirs}")),
        _ => {}
    }
}

/// Removes from one of a router's objects what differs on purpose. `routers` and the translators' tests assert our side.
fn remove_intended_differences(name: &str, object: &mut Value) {
    let get_service = |path: &Value| path["backend"]["service"]["name"].clone();
    if name.starts_with("VirtualService") {
        // Argo Rollouts puts managed routes first, where they take other applications' requests.
        object["spec"]["http"].as_array_mut().unwrap().sort_by_key(|route| route["name"] != "other");
    } else if name.starts_with("Ingress") {
        for rule in object["spec"]["rules"].as_array_mut().unwrap() {
            // It gives every host a header route for `/*`, and copies other applications' paths to a canary Ingress.
            let is_intended = |path: &Value| {
                get_service(path) == "testers" || (name.ends_with("-canary") && get_service(path) == "other")
            };
            rule["http"]["paths"].as_array_mut().unwrap().retain(|path| !is_intended(path));
        }
    } else if let Some(pattern) = object.pointer_mut("/spec/rules/1/matches/0/headers/1/value") {
        // Before version 0.18, its Gateway API plugin does not anchor a prefix.
        *pattern = text(pattern).trim_start_matches('^').into();
    }
}

#[test]
#[ignore = "needs Argo Rollouts' controller"]
fn every_built_in_router_gets_the_same_objects_as_from_argo() {
    crds::install();
    let controllers = [Controller::dedicated("ours", ""), start_argo_with_plugins("theirs", 0, json!([]))];
    assert_same_objects(&controllers, setups::BUILT_IN);
}

#[test]
#[ignore = "needs Argo Rollouts' controller and its Gateway API plugin"]
fn gateway_api_gets_the_same_objects_as_from_argo() {
    crds::install();
    let controllers = [Controller::dedicated("gateway-ours", ""), start_argo("gateway-theirs", 1)];
    assert_same_objects(&controllers, [setups::gateway, setups::gateway_kinds]);
}

/// `controllers` are Serin and Argo Rollouts.
fn assert_same_objects<const N: usize>(controllers: &[Controller; 2], setups: [fn() -> setups::Setup; N]) {
    let walk = |setup: &setups::Setup, controller: &Controller| {
        let app = App::served_by(controller, setup.name);
        let look = || {
            let weights = app.status()["canary"]["weights"].take();
            let mut routing = setup.routing(&app);
            for (name, object) in routing.as_object_mut().unwrap() {
                remove_intended_differences(name, object);
            }
            json!({"routing": routing, "sizes": app.sizes(), "weights": [weights["canary"], weights["stable"]]})
        };
        // Argo Rollouts reports a phase before it has made the writes that go with it.
        let mut seen = json!(setup.walk(&app, || wait_until_still(Duration::from_secs(3), look)));
        // While an aborted canary has pods, Argo Rollouts moves the canary Service to it and back in every pass.
        seen[3]["routing"]["selectors"][1].take();
        seen
    };
    let (setups, mut found) = (setups.map(|setup| setup()), Vec::new());
    scope(|scope| {
        let walks = setups.each_ref().map(|setup| controllers.each_ref().map(|it| scope.spawn(|| walk(setup, it))));
        for (setup, walks) in setups.iter().zip(walks) {
            match walks.map(|walk| walk.join().ok()) {
                [Some(ours), Some(theirs)] => differences(setup.name.into(), &ours, &theirs, &mut found),
                ended => {
                    found.push(format!("{}: ours and Argo's ended: {:?}", setup.name, ended.map(|it| it.is_some())))
                }
            }
        }
    });
    let log = controllers[1].log();
    let errors: BTreeSet<_> =
        log.lines().filter_map(|line| line.split_once("level=error")?.1.split("\\n").next()).collect();
    assert!(found.is_empty(), "{}\nArgo's errors: {errors:#?}", found.join("\n"));
}
