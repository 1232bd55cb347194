//! The router of a history: its objects, and what they tell a proxy.

use std::sync::Arc;

use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef};

use crate::app::{SERVICES, key, manifest};
use crate::objects::{HASH_LABEL, Objects, int, items, text};

const ALB_ACTION: &str = "alb.ingress.kubernetes.io/actions.root";
const NGINX_WEIGHT: &str = "nginx.ingress.kubernetes.io/canary-weight";
pub const GATEWAY_PLUGIN: &str = "argoproj-labs/gatewayAPI";
pub const SECOND_ROUTE: &str = "extra";
pub const HEADER_ROUTE: &str = "testers";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Routing {
    pub router: Router,
    pub is_dynamic: bool,
    pub limits_surge: bool,
    /// Both the scale-down and the abort delay.
    pub delay_seconds: Option<i64>,
}

/// One of each way to work.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter)]
pub enum Router {
    /// It confirms what it has taken.
    Gateway,
    /// Subsets select the pods, and there are no Services.
    IstioSubsets,
    /// The weight is in an object that the controller creates.
    Nginx,
    /// The two Services swap roles.
    AlbPingPong,
}

impl Routing {
    pub fn by(router: Router) -> Self {
        Self { router, is_dynamic: false, limits_surge: false, delay_seconds: None }
    }

    /// A merge patch for the canary strategy.
    pub fn strategy(&self) -> Value {
        let [stable, canary] = SERVICES;
        let subsets = json!({"name": "web", "stableSubsetName": stable, "canarySubsetName": canary});
        let mut routing = match self.router {
            Router::Gateway => json!({"plugins": {GATEWAY_PLUGIN: {"httpRoute": "web"}}}),
            Router::IstioSubsets => json!({"istio": {"virtualService": {"name": "web"}, "destinationRule": subsets}}),
            Router::Nginx => json!({"nginx": {"stableIngress": "web"}}),
            Router::AlbPingPong => json!({"alb": {"ingress": "web", "servicePort": 80, "rootService": "root"}}),
        };
        routing["managedRoutes"] = json!([{"name": HEADER_ROUTE}]);
        let names_both = matches!(self.router, Router::Gateway | Router::Nginx);
        json!({
            "trafficRouting": routing,
            "stableService": names_both.then_some(stable),
            "canaryService": names_both.then_some(canary),
            "pingPong": (self.router == Router::AlbPingPong).then(|| json!({"pingService": stable, "pongService": canary})),
            "dynamicStableScale": self.is_dynamic,
            "scaleDownDelaySeconds": self.delay_seconds.filter(|_| !self.is_dynamic),
            "abortScaleDownDelaySeconds": self.delay_seconds,
        })
    }
}

impl Router {
    /// The object that holds the weight.
    pub fn route(self) -> ObjectRef {
        match self {
            Self::Gateway => key(Kind::HttpRoute, "web"),
            Self::IstioSubsets => key(Kind::VirtualService, "web"),
            Self::Nginx => key(Kind::Ingress, "web-web-canary"),
            Self::AlbPingPong => key(Kind::Ingress, "web"),
        }
    }

    /// A merge patch that gives `weight` to the Service or subset named `canary`.
    pub fn weighing(self, weight: i64) -> Value {
        let backends =
            |backend: fn(&str, i64) -> Value| json!([backend(SERVICES[0], 100 - weight), backend(SERVICES[1], weight)]);
        match self {
            Self::Gateway => {
                let backends = backends(|name, weight| json!({"name": name, "port": 80, "weight": weight}));
                json!({"spec": {"parentRefs": [{"name": "gateway"}], "rules": [{"backendRefs": backends}]}})
            }
            Self::IstioSubsets => {
                let backends =
                    backends(|name, weight| json!({"destination": {"host": "web", "subset": name}, "weight": weight}));
                json!({"spec": {"http": [{"name": "main", "route": backends}]}})
            }
            Self::Nginx => json!({"metadata": {"annotations": {NGINX_WEIGHT: weight.to_string()}}}),
            Self::AlbPingPong => {
                let groups =
                    backends(|name, weight| json!({"ServiceName": name, "ServicePort": "80", "Weight": weight}));
                let action = json!({"Type": "forward", "ForwardConfig": {"TargetGroups": groups}});
                json!({"metadata": {"annotations": {ALB_ACTION: action.to_string()}}})
            }
        }
    }

    /// What the user creates.
    pub fn objects(self) -> Vec<(ObjectRef, Value)> {
        let route = || manifest(self.route(), self.weighing(0)["spec"].take());
        let ingress = |service: &str| {
            let path = json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": service}}});
            manifest(key(Kind::Ingress, "web"), json!({"rules": [{"http": {"paths": [path]}}]}))
        };
        let subsets = json!({"host": "web", "subsets": SERVICES.map(|name| json!({"name": name}))});
        match self {
            Self::Gateway => vec![route()],
            Self::IstioSubsets => vec![route(), manifest(key(Kind::DestinationRule, "web"), subsets)],
            Self::Nginx => vec![ingress(SERVICES[0])],
            Self::AlbPingPong => vec![ingress("root")],
        }
    }
}

/// What one route tells a proxy.
pub struct Split {
    pub route: ObjectRef,
    /// That of the Service or subset named `canary`.
    pub weight: i64,
    pub has_header_route: bool,
}

pub fn list_splits(objects: &Objects) -> Vec<Split> {
    let routes = objects.0.iter().filter(|(key, _)| key.kind.is_route());
    let read = |(key, route): (&ObjectRef, &Arc<Value>)| {
        let (weight, has_header_route) = read_split(key.kind, route)?;
        Some(Split { route: key.clone(), weight, has_header_route })
    };
    routes.filter_map(read).collect()
}

fn read_split(kind: Kind, route: &Value) -> Option<(i64, bool)> {
    let find_weight = |backends: &Value, name: &str, weight: &str| {
        let is_canary = |backend: &&Value| backend.pointer(name).is_some_and(|name| name == SERVICES[1]);
        items(backends).iter().find(is_canary).map(|backend| int(&backend[weight]))
    };
    let (spec, annotations) = (&route["spec"], &route["metadata"]["annotations"]);
    match kind {
        Kind::HttpRoute => {
            let rules = items(&spec["rules"]);
            Some((find_weight(&rules.first()?["backendRefs"], "/name", "weight")?, rules.len() > 1))
        }
        Kind::VirtualService => {
            let rules = items(&spec["http"]);
            Some((find_weight(&rules.last()?["route"], "/destination/subset", "weight")?, rules.len() > 1))
        }
        _ if annotations[NGINX_WEIGHT].is_string() => Some((text(&annotations[NGINX_WEIGHT]).parse().ok()?, false)),
        _ => {
            let action: Value = serde_json::from_str(text(&annotations[ALB_ACTION])).ok()?;
            let has_header_route = items(&spec["rules"][0]["http"]["paths"]).len() > 1;
            Some((find_weight(&action["ForwardConfig"]["TargetGroups"], "/ServiceName", "Weight")?, has_header_route))
        }
    }
}

/// The objects that hold the weights of the routes in the spec.
pub fn list_named_routes(rollout: &Value) -> Vec<ObjectRef> {
    let routing = &rollout["spec"]["strategy"]["canary"]["trafficRouting"];
    let (gateway, nginx) = (&routing["plugins"][GATEWAY_PLUGIN], &routing["nginx"]);
    let http_routes = items(&gateway["httpRoutes"]).iter().map(|route| &route["name"]).chain([&gateway["httpRoute"]]);
    let http_routes = http_routes.filter_map(Value::as_str).map(|name| key(Kind::HttpRoute, name));
    let ingresses = items(&nginx["stableIngresses"]).iter().chain([&nginx["stableIngress"]]).filter_map(Value::as_str);
    let others = [("istio", Router::IstioSubsets), ("alb", Router::AlbPingPong)].into_iter();
    let others = others.filter(|(field, _)| routing[field].is_object()).map(|(_, router)| router.route());
    http_routes.chain(ingresses.map(|name| key(Kind::Ingress, &format!("web-{name}-canary")))).chain(others).collect()
}

/// The weight of the first route in the spec that exists, and whether it has a header route.
pub fn split(objects: &Objects) -> Option<(i64, bool)> {
    let named = list_named_routes(objects.rollout()?);
    named.iter().find_map(|key| read_split(key.kind, objects.get(key)?))
}

/// The hashes behind `stable` and `canary`. `None` for one that is missing, or selects every version.
pub fn selections(objects: &Objects) -> [Option<&str>; 2] {
    match objects.get(&key(Kind::DestinationRule, "web")) {
        Some(rule) => [0, 1].map(|at| rule["spec"]["subsets"][at]["labels"][HASH_LABEL].as_str()),
        None => SERVICES.map(|service| objects.selected_hash(service)),
    }
}

pub fn is_routed(rollout: &Value) -> bool {
    rollout["spec"]["strategy"]["canary"]["trafficRouting"].is_object()
}

/// Whether the controller says that routes may hold its weights. That lasts beyond an edit that removes the router.
pub fn has_recorded_routes(rollout: &Value) -> bool {
    rollout["metadata"]["annotations"]["serin.dev/applied-routing"].is_string()
}

/// Which of the two is the canary's now: with ping-pong, it may be the one named `stable`.
pub fn canary_side(rollout: &Value) -> usize {
    let swaps = rollout["spec"]["strategy"]["canary"]["pingPong"].is_object();
    usize::from(!swaps || rollout["status"]["canary"]["stablePingPong"] == "ping")
}
