//! For each router, what a user writes; and one update to take them all through.

use serde_json::{Value, json};

use super::crds;
use crate::support::*;

pub const GATEWAY: &str = "argoproj-labs/gatewayAPI";

pub struct Setup {
    pub name: &'static str,
    pub objects: Vec<Value>,
    /// Merged into the canary strategy.
    pub strategy: Value,
    /// The kinds that the router writes.
    pub kinds: &'static [&'static str],
    /// `setHeaderRoute` and `setMirrorRoute` steps, for the first pause.
    pub managed: Vec<Value>,
}

fn setup(name: &'static str, kinds: &'static [&'static str], objects: Vec<Value>, routing: Value) -> Setup {
    let strategy = json!({"stableService": "stable", "canaryService": "canary", "trafficRouting": routing});
    Setup { name, objects, strategy, kinds, managed: Vec::new() }
}

fn header_step(values: [Value; 2]) -> Value {
    let [first, second] = values;
    let tests =
        json!([{"headerName": "tester", "headerValue": first}, {"headerName": "region", "headerValue": second}]);
    json!({"setHeaderRoute": {"name": "testers", "match": tests}})
}

fn usual_header_step() -> Value {
    header_step([json!({"exact": "yes"}), json!({"prefix": "eu-"})])
}

fn both(backend: impl Fn(&str, u32) -> Value) -> Value {
    json!([backend("stable", 100), backend("canary", 0)])
}

fn ingress(name: &str, service: &str, port: Value) -> Value {
    let path = |path, service, port: &Value| json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": service, "port": port}}});
    let other = path("/other", "other", &json!({"number": 80}));
    let rules = json!([
        {"host": "shop.example", "http": {"paths": [path("/", service, &port), other]}},
        {"host": "other.example", "http": {"paths": [other]}},
    ]);
    object("Ingress", name, json!({"ingressClassName": "front", "tls": [{"hosts": ["shop.example"]}], "rules": rules}))
}

fn gateway_route(kind: &str, name: &str, rule: Value) -> Value {
    let backends =
        both(|name, weight| json!({"group": "", "kind": "Service", "name": name, "port": 80, "weight": weight}));
    let parent = json!({"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "front"});
    object(kind, name, json!({"parentRefs": [parent], "rules": [merged(rule, json!({"backendRefs": backends}))]}))
}

pub fn gateway() -> Setup {
    let matches = json!({"matches": [{"path": {"type": "PathPrefix", "value": "/"}}]});
    let routing = json!({"plugins": {GATEWAY: {"httpRoute": "web"}}});
    let route = gateway_route("HTTPRoute", "web", matches);
    Setup { managed: vec![usual_header_step()], ..setup("gateway", &["HTTPRoute"], vec![route], routing) }
}

pub fn gateway_kinds() -> Setup {
    let selected =
        merged(gateway_route("HTTPRoute", "labelled", json!({})), json!({"metadata": {"labels": {"app": "web"}}}));
    let method = json!({"matches": [{"method": {"type": "Exact", "service": "shop.Cart"}}]});
    let tls = merged(gateway_route("TLSRoute", "tls", json!({})), json!({"spec": {"hostnames": ["shop.example"]}}));
    let routes =
        vec![selected, gateway_route("GRPCRoute", "grpc", method), gateway_route("TCPRoute", "tcp", json!({})), tls];
    let settings = json!({
        "httpRouteSelector": {"matchLabels": {"app": "web"}},
        "grpcRoutes": [{"name": "grpc", "useHeaderRoutes": true}],
        "tcpRoute": "tcp",
        "tlsRoutes": [{"name": "tls"}],
    });
    let kinds = &["HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute"];
    Setup {
        managed: vec![usual_header_step()],
        ..setup("gateways", kinds, routes, json!({"plugins": {GATEWAY: settings}}))
    }
}

fn mirror_step() -> Value {
    let test =
        json!({"method": {"exact": "GET"}, "path": {"prefix": "/cart"}, "headers": {"tester": {"regex": "a|b"}}});
    json!({"setMirrorRoute": {"name": "shadow", "percentage": 30, "match": [test]}})
}

pub fn istio_hosts() -> Setup {
    let route = both(|name, weight| json!({"destination": {"host": name, "port": {"number": 80}}, "weight": weight}));
    let spec = json!({
        "hosts": ["shop.example"],
        "http": [{"name": "other", "route": [{"destination": {"host": "other"}}]}, {"name": "main", "route": route}],
        "tls": [{"match": [{"port": 443, "sniHosts": ["shop.example"]}], "route": route}],
        "tcp": [{"match": [{"port": 5432}], "route": route}],
    });
    let choice = json!({"name": "web", "routes": ["main"], "tlsRoutes": [{"port": 443, "sniHosts": ["shop.example"]}], "tcpRoutes": [{"port": 5432}]});
    let (objects, routing) =
        (vec![object("VirtualService", "web", spec)], json!({"istio": {"virtualService": choice}}));
    Setup { managed: vec![mirror_step(), usual_header_step()], ..setup("istio", &["VirtualService"], objects, routing) }
}

pub fn istio_subsets() -> Setup {
    let route = both(|name, weight| json!({"destination": {"host": "web", "subset": name}, "weight": weight}));
    let subsets = both(|name, _| json!({"name": name, "labels": {"app": "web"}}));
    let objects = vec![
        object("VirtualService", "web", json!({"hosts": ["web"], "http": [{"name": "main", "route": route}]})),
        object("DestinationRule", "web", json!({"host": "web", "subsets": subsets})),
    ];
    let rule = json!({"name": "web", "stableSubsetName": "stable", "canarySubsetName": "canary"});
    let routing = json!({"istio": {"virtualServices": [{"name": "web", "routes": ["main"]}], "destinationRule": rule}});
    let (kinds, managed) = (&["VirtualService", "DestinationRule"], vec![usual_header_step(), mirror_step()]);
    Setup { name: "subsets", objects, strategy: json!({"trafficRouting": routing}), kinds, managed }
}

pub fn nginx() -> Setup {
    let settings = json!({
        "stableIngresses": ["web", "second"],
        "additionalIngressAnnotations": {"canary-by-header": "tester"},
        "canaryIngressAnnotations": {"example.com/team": "shop"},
    });
    let objects = ["web", "second"].map(|name| ingress(name, "stable", json!({"number": 80}))).into();
    setup("nginx", &["Ingress"], objects, json!({"nginx": settings, "maxTrafficWeight": 200}))
}

/// Its Ingresses have no path of another application, so Argo Rollouts writes the same canary Ingresses as Serin.
pub fn nginx_unshared() -> Setup {
    let mut setup = nginx();
    for ingress in &mut setup.objects {
        ingress["spec"]["rules"][0]["http"]["paths"].as_array_mut().unwrap().pop();
    }
    setup
}

pub fn alb() -> Setup {
    let settings =
        json!({"ingress": "web", "servicePort": 80, "stickinessConfig": {"enabled": true, "durationSeconds": 60}});
    // Argo Rollouts panics on an Ingress that has no annotation.
    let scheme = json!({"metadata": {"annotations": {"alb.ingress.kubernetes.io/scheme": "internal"}}});
    let objects = vec![merged(ingress("web", "stable", json!({"name": "use-annotation"})), scheme)];
    let managed = vec![header_step([json!({"exact": "yes"}), json!({"exact": "eu"})])];
    Setup { managed, ..setup("alb", &["Ingress"], objects, json!({"alb": settings})) }
}

pub fn alb_ping_pong() -> Setup {
    let routing = json!({"alb": {"ingresses": ["web"], "servicePort": 80, "rootService": "root"}});
    let strategy = json!({"pingPong": {"pingService": "stable", "pongService": "canary"}, "trafficRouting": routing});
    let objects = vec![ingress("web", "root", json!({"name": "use-annotation"}))];
    Setup { name: "pingpong", objects, strategy, kinds: &["Ingress"], managed: Vec::new() }
}

pub fn traefik() -> Setup {
    let services = both(|name, weight| json!({"name": name, "port": 80, "weight": weight}));
    let service = object("TraefikService", "web", json!({"weighted": {"services": services}}));
    setup("traefik", &["TraefikService"], vec![service], json!({"traefik": {"weightedTraefikServiceName": "web"}}))
}

pub fn apisix() -> Setup {
    let backends = both(|name, weight| json!({"serviceName": name, "servicePort": 80, "weight": weight}));
    let rule = json!({"name": "main", "match": {"paths": ["/*"], "hosts": ["shop.example"]}, "backends": backends});
    let (objects, routing) = (
        vec![object("ApisixRoute", "web", json!({"http": [rule]}))],
        json!({"apisix": {"route": {"name": "web", "rules": ["main"]}}}),
    );
    Setup { managed: vec![usual_header_step()], ..setup("apisix", &["ApisixRoute"], objects, routing) }
}

pub fn smi() -> Setup {
    setup("smi", &["TrafficSplit"], Vec::new(), json!({"smi": {"rootService": "root"}}))
}

pub fn several() -> Setup {
    let (first, second) = (traefik(), smi());
    let strategy = merged(merged(first.strategy, second.strategy), json!({"dynamicStableScale": true}));
    Setup { name: "several", strategy, kinds: &["TraefikService", "TrafficSplit"], ..first }
}

/// The routers that Argo Rollouts supports with no plugin.
pub const BUILT_IN: [fn() -> Setup; 9] =
    [istio_hosts, istio_subsets, nginx, alb, alb_ping_pong, traefik, apisix, smi, several];

impl Setup {
    /// A Rollout of four pods that pauses at weight 25, with its header and mirror routes, and at 50 without.
    pub fn rollout(&self) -> Value {
        let name_of = |step: &Value| step.as_object().unwrap().values().next().unwrap()["name"].clone();
        let removal = |step: &Value| json!({step.as_object().unwrap().keys().next().unwrap(): {"name": name_of(step)}});
        let first = [json!({"setWeight": 25})].into_iter().chain(self.managed.clone()).chain([json!({"pause": {}})]);
        let second = self.managed.iter().map(removal).chain([json!({"setWeight": 50}), json!({"pause": {}})]);
        let mut canary = merged(self.strategy.clone(), json!({"steps": first.chain(second).collect::<Value>()}));
        canary["abortScaleDownDelaySeconds"] = json!(600);
        if !self.managed.is_empty() {
            canary["trafficRouting"]["managedRoutes"] =
                self.managed.iter().rev().map(|it| json!({"name": name_of(it)})).collect();
        }
        if canary["dynamicStableScale"] != true {
            canary["scaleDownDelaySeconds"] = json!(600);
        }
        // No gateway runs here to accept a route.
        let annotations = json!({"serin.dev/drain-seconds": "1", "serin.dev/verify-weights": "false"});
        merged(rollout("web", 4, canary), json!({"metadata": {"annotations": annotations}}))
    }

    pub fn add_objects(&self, app: &App) {
        crds::install();
        app.add_services(&["stable", "canary"]);
        self.objects.iter().for_each(|object| drop(app.apply_json(object)));
    }

    /// Deploys, and updates as far as the first pause.
    pub fn start_update(&self, app: &App) {
        self.add_objects(app);
        app.add(self.rollout());
        app.wait_for_phase("Healthy");
        app.set_image("v2");
        app.wait_for_pause_at(self.first_pause());
    }

    pub fn first_pause(&self) -> u32 {
        1 + self.managed.len() as u32
    }

    /// Calls `look` when deployed, at each pause, when aborted, and when promoted after a retry.
    pub fn walk<T>(&self, app: &App, mut look: impl FnMut() -> T) -> [T; 5] {
        self.add_objects(app);
        app.add(self.rollout());
        app.wait_for_phase("Healthy");
        let deployed = look();
        app.set_image("v2");
        app.wait_for_pause_at(self.first_pause());
        let first = look();
        app.order("promote");
        app.wait_for_pause_at(self.first_pause() * 2 + 1);
        let second = look();
        app.order("abort");
        app.wait_for_status("has lost its traffic", |it| {
            it["abortedAt"].is_string() && it["canary"]["weights"]["canary"]["weight"] == 0
        });
        let aborted = look();
        app.order("retry rollout");
        app.wait_for_pause_at(self.first_pause());
        app.order("promote --full");
        app.wait_for_phase("Healthy");
        [deployed, first, second, aborted, look()]
    }

    /// All that a proxy reads, with image tags for hashes.
    pub fn routing(&self, app: &App) -> Value {
        let mut seen = json!({});
        for object in self.kinds.iter().flat_map(|kind| app.list(kind).into_iter().map(move |object| (kind, object))) {
            let (kind, Value::Object(mut object)) = object else { unreachable!() };
            let metadata = object.remove("metadata").unwrap();
            let owner = &metadata["ownerReferences"][0]["kind"];
            seen[format!("{kind} {}", text(&metadata["name"]))] = json!({"labels": metadata["labels"], "annotations": metadata["annotations"], "owner": owner, "spec": object["spec"]});
        }
        seen["selectors"] =
            ["stable", "canary"].map(|name| app.get("Service", name)["spec"]["selector"][HASH_LABEL].take()).into();
        let by_tag = |seen: String, set: &Value| seen.replace(text(&set["metadata"]["labels"][HASH_LABEL]), tag(set));
        serde_json::from_str(&app.replica_sets().iter().fold(seen.to_string(), by_tag)).unwrap()
    }
}
