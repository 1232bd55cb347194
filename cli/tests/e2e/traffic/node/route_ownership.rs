//! A Rollout moves only its own traffic and takes back what it wrote, by Gateway API and by ingress-nginx's annotations.

use std::collections::BTreeSet;
use std::thread::{scope, sleep};
use std::time::Duration;

use serde_json::{Value, json};

use super::proxy::{REQUEST_INTERVAL, add_service, build_gateway, send_request, start_proxy, with_web_server};
use crate::support::*;
use crate::traffic::setups::GATEWAY;

const SAMPLE_SIZE: usize = 20;
/// Longer than Traefik takes to apply a change, plus the time for which a terminating pod serves.
const OBSERVATION_PERIOD: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, PartialEq)]
enum Router {
    Gateway,
    Nginx,
}

/// A namespace whose routes each have a host of their own. A Rollout's Services are `NAME-stable` and `NAME-canary`.
struct Site {
    app: App,
    router: Router,
}

fn run_with_each_router(test: fn(&Site)) {
    start_proxy();
    scope(|scope| {
        for (router, name) in [(Router::Gateway, "gateway"), (Router::Nginx, "nginx")] {
            scope.spawn(move || {
                let app = App::new(name);
                if router == Router::Gateway {
                    app.apply_json(&build_gateway());
                }
                test(&Site { app, router });
            });
        }
    });
}

impl Site {
    fn get_host(&self, route: &str) -> String {
        format!("{route}.{}.example", self.app.name)
    }

    fn get_route_kind(&self) -> &'static str {
        if self.router == Router::Gateway { "HTTPRoute" } else { "Ingress" }
    }

    /// `paths` has each path prefix with the name of its Rollout.
    fn add_route(&self, name: &str, paths: &[(&str, &str)]) {
        let mut rules = Vec::new();
        for (path, rollout_name) in paths {
            let [stable, canary] = ["stable", "canary"].map(|side| format!("{rollout_name}-{side}"));
            add_service(&self.app, &stable, rollout_name);
            add_service(&self.app, &canary, rollout_name);
            rules.push(match self.router {
                Router::Gateway => json!({
                    "matches": [{"path": {"type": "PathPrefix", "value": path}}],
                    "backendRefs": [{"name": stable, "port": 80, "weight": 100}, {"name": canary, "port": 80, "weight": 0}],
                }),
                Router::Nginx => {
                    json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": stable, "port": {"number": 80}}}})
                }
            });
        }
        let host = self.get_host(name);
        let spec = match self.router {
            Router::Gateway => {
                let parent = json!({"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "front"});
                json!({"parentRefs": [parent], "hostnames": [host], "rules": rules})
            }
            Router::Nginx => json!({"ingressClassName": "nginx", "rules": [{"host": host, "http": {"paths": rules}}]}),
        };
        self.app.apply_json(&object(self.get_route_kind(), name, spec));
    }

    /// Deploys the first of `tags`, and updates to the second until a step pauses. `canary` is merged into the strategy.
    fn start_update(&self, name: &str, replicas: u32, routes: &[&str], canary: Value, tags: [&str; 2]) {
        let http_routes: Value = routes.iter().map(|name| json!({"name": name, "useHeaderRoutes": true})).collect();
        let routing = match self.router {
            Router::Gateway => json!({"plugins": {GATEWAY: {"httpRoutes": http_routes}}}),
            Router::Nginx => json!({"nginx": {"stableIngresses": routes}}),
        };
        let strategy = json!({"stableService": format!("{name}-stable"), "canaryService": format!("{name}-canary"), "trafficRouting": routing});
        let mut manifest = with_web_server(rollout(name, replicas, merged(strategy, canary)), tags[0]);
        // Without a router, stable shrinks while its Service selects it, as a Deployment does. Traefik's ingress-nginx
        // provider sends requests to a terminating pod for as long as its readiness probe passes.
        manifest["spec"]["template"]["spec"]["containers"][0]["lifecycle"] =
            json!({"preStop": {"exec": {"command": ["/bin/sh", "-c", "rm /tmp/ready; sleep 6"]}}});
        self.app.add(manifest);
        self.app.wait_until("Rollout", name, "is healthy", |rollout| rollout["status"]["phase"] == "Healthy");
        self.app.serin(&format!("set image {name} web=localhost/web:{}", tags[1])).succeeds();
        self.app.wait_until("Rollout", name, "is paused", |rollout| rollout["status"]["phase"] == "Paused");
    }

    /// The distinct image tags and errors of a sample of requests, such as `v1 v2`.
    fn sample_tags(&self, route: &str, path: &str, header: Option<&str>) -> String {
        let get_tag = |_| match send_request(&self.get_host(route), path, header) {
            Ok(body) => body.split(' ').next().unwrap().to_owned(),
            Err(error) => error,
        };
        Vec::from_iter((0..SAMPLE_SIZE).map(get_tag).collect::<BTreeSet<_>>()).join(" ")
    }

    #[track_caller]
    fn wait_for_tags(&self, route: &str, path: &str, header: Option<&str>, expected: &str) {
        let description = format!("{}{path} with {header:?} reaches {expected}", self.get_host(route));
        wait_until_equal(&description, || self.sample_tags(route, path, header), expected);
    }

    /// Starts a canary with weight 0 that gets the requests whose header `group` starts with `prefix`.
    fn start_header_update(&self, name: &str, prefix: &str, tags: [&str; 2]) {
        let (scale, pause) = (json!({"setCanaryScale": {"replicas": 1}}), json!({"pause": {}}));
        let canary = match self.router {
            Router::Gateway => {
                let route =
                    json!({"name": "testers", "match": [{"headerName": "group", "headerValue": {"prefix": prefix}}]});
                json!({"steps": [scale, {"setHeaderRoute": route}, pause], "trafficRouting": {"managedRoutes": [{"name": "testers"}]}})
            }
            Router::Nginx => {
                let annotations =
                    json!({"canary-by-header": "group", "canary-by-header-pattern": format!("^{prefix}")});
                json!({"steps": [scale, pause], "trafficRouting": {"nginx": {"additionalIngressAnnotations": annotations}}})
            }
        };
        self.start_update(name, 1, &["shop"], canary, tags);
    }
}

#[test]
#[ignore = "needs root and a real node: scripts/node-tests"]
fn a_header_route_reaches_the_canary_for_our_path_and_for_no_other() {
    run_with_each_router(|site| {
        site.add_route("shop", &[("/search", "search"), ("/cart", "web")]);
        scope(|scope| {
            scope.spawn(|| site.start_header_update("web", "beta", ["v1", "v2"]));
            scope.spawn(|| site.start_header_update("search", "alpha", ["v3", "v4"]));
        });
        site.wait_for_tags("shop", "/cart/", Some("group: beta-1"), "v2");
        site.wait_for_tags("shop", "/search/", Some("group: alpha"), "v4");
        for (path, header, expected) in [
            ("/cart/", None, "v1"),
            ("/cart/", Some("group: not-beta"), "v1"),
            ("/cart/", Some("group: alpha"), "v1"),
            ("/search/", None, "v3"),
            ("/search/", Some("group: beta-1"), "v3"),
            ("/", Some("group: beta-1"), "404"),
        ] {
            assert_eq!(site.sample_tags("shop", path, header), expected, "{}: {path} with {header:?}", site.app.name);
        }
    });
}

#[test]
#[ignore = "needs root and a real node: scripts/node-tests"]
fn removing_the_router_in_mid_update_fails_no_request() {
    run_with_each_router(|site| {
        site.add_route("shop", &[("/", "web")]);
        site.start_update("web", 2, &["shop"], pausing_at(&[50]), ["v1", "v2"]);
        site.wait_for_tags("shop", "/", None, "v1 v2");
        let mut replies = Vec::new();
        scope(|scope| {
            let removal = scope.spawn(|| {
                site.app.edit(json!({"strategy": {"canary": {"trafficRouting": null}}}));
                site.app.wait_for_sizes("localhost/web:v1=1 localhost/web:v2=1");
                site.wait_for_tags("shop", "/", None, "v1");
                sleep(OBSERVATION_PERIOD);
            });
            while !removal.is_finished() {
                replies.push(send_request(&site.get_host("shop"), "/", None));
                sleep(REQUEST_INTERVAL);
            }
        });
        let errors: Vec<_> = replies.iter().filter_map(|reply| reply.as_ref().err()).collect();
        assert!(errors.is_empty(), "{}: of {} requests, these failed: {errors:?}", site.app.name, replies.len());
        assert_eq!(site.sample_tags("shop", "/", None), "v1");
    });
}

#[test]
#[ignore = "needs root and a real node: scripts/node-tests"]
fn an_abort_with_one_of_two_routes_deleted_empties_the_canary() {
    run_with_each_router(|site| {
        let routes = ["deleted", "remaining"];
        for route in routes {
            site.add_route(route, &[("/", "web")]);
        }
        let canary = merged(pausing_at(&[50]), json!({"abortScaleDownDelaySeconds": 0}));
        site.start_update("web", 2, &routes, canary, ["v1", "v2"]);
        site.wait_for_tags("remaining", "/", None, "v1 v2");
        site.app.delete(site.get_route_kind(), "deleted");
        site.app.wait_for_invalid_spec(&["deleted"]);
        site.app.order("abort");
        site.wait_for_tags("remaining", "/", None, "v1");
        site.app.wait_for_sizes("localhost/web:v1=2");
        let list_images = || site.app.pods().iter().map(|pod| pod["spec"]["containers"][0]["image"].clone()).collect();
        wait_until_equal::<Vec<_>, _>("the canary's pods are gone", list_images, ["localhost/web:v1"; 2]);
        assert_eq!(site.sample_tags("remaining", "/", None), "v1");
    });
}
