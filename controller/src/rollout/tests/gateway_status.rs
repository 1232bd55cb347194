//! How the conditions of a Gateway API route hold an update.

use serde_json::{Value, json};

use super::world::{World, key, template};
use crate::index::Watch;
use crate::runtime::object::Kind;

/// A route whose gateway accepts each generation, and adds `extra_condition`.
struct Gateway {
    world: World,
    extra_condition: Value,
}

impl Gateway {
    /// Settled on `v1`. `parents` are the fields of the route's spec that attach it.
    fn deploy(mut parents: Value, steps: Value) -> Self {
        let world = World::deployed(4, json!({}));
        let backends = json!([{"name": "stable", "weight": 100}, {"name": "canary", "weight": 0}]);
        parents["rules"] = json!([{"backendRefs": backends}]);
        world.merge(&key(Kind::HttpRoute, "web"), json!({"spec": parents}));
        let routing = json!({"plugins": {serin_crds::gateway::PLUGIN: {"httpRoute": "web"}}});
        world.edit(json!({"strategy": {"canary": {"trafficRouting": routing, "steps": steps}}}));
        world.deliver_all();
        world
            .executor
            .index
            .set_watch(Kind::HttpRoute, Watch::Following { api_version: Kind::HttpRoute.api_version() });
        let mut gateway = Self { world, extra_condition: json!({"type": "ResolvedRefs", "status": "True"}) };
        gateway.run();
        gateway
    }

    /// Runs for longer than the drain periods and scale-down delays.
    fn run(&mut self) {
        for _ in 0..12 {
            let generation = self.get_route()["metadata"]["generation"].take();
            let mut conditions = [json!({"type": "Accepted", "status": "True"}), self.extra_condition.clone()];
            for condition in &mut conditions {
                condition["observedGeneration"] = generation.clone();
            }
            let status = json!({"parents": [{"parentRef": {"name": "front"}, "conditions": conditions}]});
            self.world.merge(&key(Kind::HttpRoute, "web"), json!({"status": status}));
            self.world.deliver([Kind::HttpRoute]);
            self.world.settle();
            self.world.wait(11);
        }
    }

    fn start_update(&mut self) {
        self.world.edit(json!({"template": template("v2")}));
        self.run();
    }

    fn get_route(&self) -> Value {
        self.world.objects().all[&key(Kind::HttpRoute, "web")].clone()
    }

    fn get_step_and_weight(&self) -> (i64, i64) {
        (self.world.step(), self.get_route()["spec"]["rules"][0]["backendRefs"][1]["weight"].as_i64().unwrap())
    }
}

fn build_parent_refs() -> Value {
    json!({"parentRefs": [{"name": "front"}]})
}

fn build_error(condition_type: &str, status: &str) -> Value {
    json!({"type": condition_type, "status": status, "reason": "RefNotPermitted", "message": "no grant for canary"})
}

#[test]
fn a_route_with_an_error_holds_a_rising_weight_and_not_an_abort() {
    for (condition_type, status) in [("ResolvedRefs", "False"), ("PartiallyInvalid", "True")] {
        let steps = json!([{"setWeight": 25}, {"setWeight": 50}, {"pause": {}}]);
        let mut gateway = Gateway::deploy(build_parent_refs(), steps);
        gateway.extra_condition = build_error(condition_type, status);
        gateway.start_update();
        assert_eq!(gateway.get_step_and_weight(), (0, 25));
        let (message, expected) = (gateway.world.message(), format!("{condition_type}={status} (RefNotPermitted)"));
        assert!(message.ends_with(&format!("HTTPRoute web: {expected}: no grant for canary")), "{message}");

        gateway.world.order(json!({"abort": true}));
        gateway.run();
        assert_eq!((gateway.get_step_and_weight().1, gateway.world.sizes()), (0, "v1=4 v2=0".into()));
    }
}

#[test]
fn a_route_with_an_error_does_not_hold_a_step_that_lowers_the_weight() {
    let pause = json!({"pause": {"duration": "1h"}});
    let steps = json!([{"setWeight": 50}, pause, {"setWeight": 25}, {"setWeight": 75}, {"pause": {}}]);
    let mut gateway = Gateway::deploy(build_parent_refs(), steps);
    gateway.start_update();
    assert_eq!(gateway.get_step_and_weight(), (1, 50));
    gateway.extra_condition = build_error("ResolvedRefs", "False");
    gateway.world.wait(3600);
    gateway.run();
    assert_eq!(gateway.get_step_and_weight(), (3, 75));

    gateway.extra_condition = json!({"type": "ResolvedRefs", "status": "True"});
    gateway.run();
    assert_eq!(gateway.get_step_and_weight(), (4, 75));
}

#[test]
fn the_report_of_a_gateway_outside_parent_refs_counts_only_with_default_gateways() {
    for (scope, expected_step) in [("All", 1), ("None", 0)] {
        let mut gateway =
            Gateway::deploy(json!({"useDefaultGateways": scope}), json!([{"setWeight": 25}, {"pause": {}}]));
        gateway.start_update();
        assert_eq!(gateway.world.step(), expected_step, "{scope}");
    }
}
