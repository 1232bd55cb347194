//! A Rollout that is paused at weight 50 behind each router.

use serde_json::{Value, json};
use serin_crds::gateway::PLUGIN;

use super::world::{World, count, key, web};
use crate::runtime::object::{Kind, ObjectRef};

pub const NGINX_PREFIX: &str = "nginx.ingress.kubernetes.io";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Router {
    Alb,
    Apisix,
    Gateway,
    Istio,
    Nginx,
    Smi,
    Traefik,
}

pub const ALL_ROUTERS: [Router; 7] =
    [Router::Alb, Router::Apisix, Router::Gateway, Router::Istio, Router::Nginx, Router::Smi, Router::Traefik];
/// These have the routes `a` and `b`. The others have only `a`.
pub const MULTI_ROUTE_ROUTERS: [Router; 4] = [Router::Alb, Router::Gateway, Router::Istio, Router::Nginx];

impl Router {
    pub fn get_kind(self) -> Kind {
        match self {
            Self::Alb | Self::Nginx => Kind::Ingress,
            Self::Apisix => Kind::ApisixRoute,
            Self::Gateway => Kind::HttpRoute,
            Self::Istio => Kind::VirtualService,
            Self::Smi => Kind::TrafficSplit,
            Self::Traefik => Kind::TraefikService,
        }
    }

    pub fn build_routing(self, names: &[&str]) -> Value {
        let named: Value = names.iter().map(|name| json!({"name": name})).collect();
        match self {
            Self::Alb => json!({"alb": {"ingresses": names, "servicePort": 80}}),
            Self::Apisix => json!({"apisix": {"route": {"name": "a"}}}),
            Self::Gateway => json!({"plugins": {PLUGIN: {"httpRoutes": named}}}),
            Self::Istio => json!({"istio": {"virtualServices": named}}),
            Self::Nginx => json!({"nginx": {"stableIngresses": names}}),
            Self::Smi => json!({"smi": {"trafficSplitName": "a"}}),
            Self::Traefik => json!({"traefik": {"weightedTraefikServiceName": "a"}}),
        }
    }

    pub fn build_routes(self) -> Vec<(ObjectRef, Value)> {
        let backends = |field: &str| json!([{field: "stable", "weight": 100}, {field: "canary", "weight": 0}]);
        let destination = |host, weight| json!({"destination": {"host": host}, "weight": weight});
        let backend = json!({"service": {"name": "stable", "port": {"name": "use-annotation"}}});
        let spec = match self {
            Self::Alb | Self::Nginx => json!({"rules": [{"http": {"paths": [{"path": "/", "backend": backend}]}}]}),
            Self::Apisix => json!({"http": [{"name": "a", "backends": backends("serviceName")}]}),
            Self::Gateway => json!({"rules": [{"backendRefs": backends("name")}]}),
            Self::Istio => {
                json!({"http": [{"name": "main", "route": [destination("stable", 100), destination("canary", 0)]}]})
            }
            Self::Smi => return Vec::new(),
            Self::Traefik => json!({"weighted": {"services": backends("name")}}),
        };
        ["a", "b"].map(|name| (key(self.get_kind(), name), json!({"spec": spec}))).into()
    }

    /// The canary's weight, or `None` if the object that holds it does not exist.
    pub fn get_weight(self, world: &World, name: &str) -> Option<i64> {
        let name = if self == Self::Nginx { format!("web-{name}-canary") } else { name.into() };
        let route = world.objects().all.get(&key(self.get_kind(), &name))?.clone();
        let (spec, annotations) = (&route["spec"], &route["metadata"]["annotations"]);
        let parse = |text: &Value| serde_json::from_str::<Value>(text.as_str().unwrap()).unwrap();
        Some(count(&match self {
            Self::Alb => {
                let action = parse(&annotations["alb.ingress.kubernetes.io/actions.stable"]);
                let mut groups = action["ForwardConfig"]["TargetGroups"].as_array().unwrap().iter();
                groups.find(|group| group["ServiceName"] == "canary").map_or(json!(0), |group| group["Weight"].clone())
            }
            Self::Apisix => spec["http"][0]["backends"][1]["weight"].clone(),
            Self::Gateway => spec["rules"][0]["backendRefs"][1]["weight"].clone(),
            Self::Istio => spec["http"].as_array().unwrap().last().unwrap()["route"][1]["weight"].clone(),
            Self::Nginx => parse(&annotations[format!("{NGINX_PREFIX}/canary-weight")]),
            Self::Smi => parse(&spec["backends"][0]["weight"]),
            Self::Traefik => spec["weighted"]["services"][1]["weight"].clone(),
        }))
    }

    /// With `dynamicStableScale`, so that each version has two of the four pods.
    pub fn start_update(self) -> World {
        self.start_update_with(json!({}))
    }

    /// `patch` is a merge patch for the canary strategy.
    pub fn start_update_with(self, patch: Value) -> World {
        let (steps, routing) = (json!([{"setWeight": 50}, {"pause": {}}]), self.build_routing(&["a", "b"]));
        let mut canary = json!({"steps": steps, "dynamicStableScale": true, "trafficRouting": routing});
        json_patch::merge(&mut canary, &patch);
        let mut world = World::deploy_with_routes(4, canary, &self.build_routes());
        world.merge(&web(), json!({"metadata": {"annotations": {"serin.dev/verify-weights": "false"}}}));
        world.update_to("v2");
        world.wait_for_drains();
        assert_eq!((world.sizes(), self.get_weight(&world, "a")), ("v1=2 v2=2".into(), Some(50)), "{self:?}");
        world
    }
}

impl World {
    /// Settles, and lets several drain periods pass.
    pub fn wait_for_drains(&mut self) {
        for _ in 0..6 {
            self.settle();
            self.wait(11);
        }
        self.settle();
    }

    pub fn edit_canary(&self, patch: Value) {
        self.edit(json!({"strategy": {"canary": patch}}));
    }

    /// Its reason and message, or nothing.
    pub fn get_condition(&self, kind: &str) -> String {
        let status = self.status();
        let condition = status["conditions"].as_array().unwrap().iter().find(|condition| condition["type"] == kind);
        let read = |field: &str| condition.and_then(|condition| condition[field].as_str()).unwrap_or_default();
        format!("{} {}", read("reason"), read("message")).trim().into()
    }
}
