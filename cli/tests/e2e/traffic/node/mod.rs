//! Real requests through a real Traefik to real pods, while they are updated in every way.

mod proxy;
mod route_ownership;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use serde_json::json;

use self::proxy::{REQUEST_INTERVAL, add_service, build_gateway, send_request, start_proxy, with_web_server};
use super::peers::start_argo;
use super::setups::{self, Setup};
use crate::support::*;

const REPLICAS: u32 = 4;
const SAMPLE: usize = 200;
/// About two seconds of requests.
const WINDOW: usize = 80;

fn through_gateway(host: &str) -> Setup {
    let mut setup = setups::gateway();
    setup.objects[0]["spec"]["hostnames"] = json!([host]);
    setup.objects.push(build_gateway());
    setup
}

fn through_traefiks_crd(host: &str) -> Setup {
    let mut setup = setups::traefik();
    let route = json!({"kind": "Rule", "match": format!("Host(`{host}`)"), "services": [{"kind": "TraefikService", "name": "web"}]});
    setup.objects.push(object("IngressRoute", "web", json!({"entryPoints": ["web"], "routes": [route]})));
    setup
}

fn kill_and_start(controller: &mut Controller) {
    // Argo Rollouts' plugin outlives it here, as it would not in a pod, and keeps its file from being written again.
    let _ = std::fs::remove_dir_all(LAB.dir().join(&controller.user).join("plugin-bin"));
    controller.restart();
}

struct Run<'a> {
    app: &'a App,
    answers: &'a Mutex<Vec<Result<String, String>>>,
    /// How far the measured share was from each step's weight, in points.
    errors: Vec<f64>,
    /// By scenario, the requests that failed.
    failures: Vec<(&'static str, BTreeMap<String, usize>)>,
    requests: usize,
    /// By scenario, the greatest percentage of a window that one pod served. These pods can bear any, and real ones cannot.
    busiest: Vec<usize>,
}

impl Run<'_> {
    fn set_image(&self, tag: &str) {
        self.app.serin(&format!("set image web web=localhost/web:{tag}")).succeeds();
    }

    fn measure(&mut self, step: u32, tag: &str, weight: f64) {
        self.app.wait_for_pause_at(step);
        // Traefik takes up a change at most every two seconds.
        sleep(Duration::from_secs(3));
        let from = self.answers.lock().unwrap().len();
        let sample = wait_for_some("enough requests are answered", || {
            self.answers.lock().unwrap().get(from..from + SAMPLE).map(<[_]>::to_vec)
        });
        let share = sample.iter().filter(|answer| answer.as_ref().is_ok_and(|body| body.starts_with(tag))).count()
            as f64
            * 100.0
            / SAMPLE as f64;
        self.errors.push((share - weight).abs());
    }

    /// From the first pause to the second.
    fn raise(&mut self, tag: &str) {
        self.app.order("promote");
        self.measure(3, tag, 75.0);
    }

    fn end(&mut self, scenario: &'static str, sizes: &str) {
        self.app.wait_for_sizes(&sizes.replace('v', "localhost/web:v"));
        sleep(Duration::from_secs(5));
        let (answers, mut failures) = (std::mem::take(&mut *self.answers.lock().unwrap()), BTreeMap::new());
        self.requests += answers.len();
        let most_by_one = |window: &[Result<String, String>]| {
            window.iter().flatten().map(|pod| window.iter().flatten().filter(|other| *other == pod).count()).max()
        };
        self.busiest.push(answers.windows(WINDOW).step_by(4).filter_map(most_by_one).max().unwrap_or(0) * 100 / WINDOW);
        answers.into_iter().filter_map(Result::err).for_each(|failure| *failures.entry(failure).or_default() += 1);
        self.failures.push((scenario, failures));
    }

    fn scenarios(&mut self, controller: &mut Controller, is_dynamic: bool) {
        self.set_image("v2");
        self.measure(1, "v2", 25.0);
        self.raise("v2");
        self.app.order("promote");
        self.end("promote", "v2=4");

        self.set_image("v3");
        self.measure(1, "v3", 25.0);
        self.raise("v3");
        self.app.order("abort");
        self.end("abort", "v2=4");

        self.app.order("retry rollout");
        self.app.wait_for_pause_at(1);
        self.raise("v3");
        self.set_image("v4");
        self.measure(1, "v4", 25.0);
        self.end("supersede", if is_dynamic { "v2=3 v4=1" } else { "v2=4 v4=1" });

        self.raise("v4");
        self.set_image("v2");
        self.end("roll back", "v2=4");

        self.set_image("v1");
        self.app.wait_for_pause_at(1);
        self.app.order("promote");
        self.app.wait_for_status("has moved traffic", |status| status["canary"]["weights"]["canary"]["weight"] == 75);
        kill_and_start(controller);
        self.app.wait_for_pause_at(3);
        self.app.order("promote");
        self.app.wait_for_status("is promoted", |status| status["stableRS"] == status["currentPodHash"]);
        kill_and_start(controller);
        self.end("promote, killed twice", "v1=4");

        self.set_image("broken");
        let message = self.app.wait_for_abort()["message"].take();
        assert!(text(&message).contains("server-errors"), "{message}");
    }
}

/// Returns the greatest error of a split, the number of failed requests, and the greatest percentage that one pod served.
fn drive(mut controller: Controller, setup: fn(&str) -> Setup, is_dynamic: bool) -> (f64, usize, usize) {
    let app = App::served_by(&controller, &controller.user);
    let host = format!("{}.example", app.name);
    let setup = setup(&host);
    setup.objects.iter().for_each(|object| drop(app.apply_json(object)));
    for name in ["stable", "canary"] {
        add_service(&app, name, "web");
    }
    let query =
        format!(r#"sum(traefik_service_requests_total{{service=~".*{}.*",code="500"}}) or vector(0)"#, app.name);
    let provider = json!({"prometheus": {"address": LAB.prometheus_url(), "query": query}});
    let metric =
        json!({"name": "server-errors", "interval": "5s", "successCondition": "result[0] == 0", "provider": provider});
    app.add(object("AnalysisTemplate", "errors", json!({"metrics": [metric]})));
    let steps = json!([{"setWeight": 25}, {"pause": {}}, {"setWeight": 75}, {"pause": {}}]);
    let mut canary =
        merged(setup.strategy, json!({"steps": steps, "analysis": {"templates": [{"templateName": "errors"}]}}));
    let delays = json!({"scaleDownDelaySeconds": 10, "abortScaleDownDelaySeconds": 10});
    canary = merged(canary, if is_dynamic { json!({"dynamicStableScale": true}) } else { delays });
    app.add(with_web_server(rollout("web", REPLICAS, canary), "v1"));
    app.wait_for_phase("Healthy");
    eventually("Traefik sends to every pod", || {
        let pods = (0..20).map(|_| send_request(&host, "/", None)).collect::<Result<BTreeSet<_>, _>>()?;
        if pods.len() == REPLICAS as usize { Ok(()) } else { Err(format!("only to {pods:?}")) }
    });

    let (answers, is_over) = (Mutex::default(), AtomicBool::new(false));
    let mut run = Run {
        app: &app,
        answers: &answers,
        errors: Vec::new(),
        failures: Vec::new(),
        requests: 0,
        busiest: Vec::new(),
    };
    let ended = scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                let answer = send_request(&host, "/", None);
                answers.lock().unwrap().push(answer);
                sleep(REQUEST_INTERVAL);
            }
        });
        let ended = scope.spawn(|| run.scenarios(&mut controller, is_dynamic)).join();
        is_over.store(true, Ordering::Relaxed);
        ended
    });
    let Run { errors, failures, requests, busiest, .. } = run;
    println!(
        "{}: {requests} requests; failed: {failures:?}; busiest pod: {busiest:?}; splits off by {errors:?}",
        controller.user
    );
    ended.unwrap();
    let failed = failures.iter().flat_map(|(_, kinds)| kinds.values()).sum();
    (errors.into_iter().fold(0.0, f64::max), failed, busiest.into_iter().max().unwrap())
}

/// Through Gateway API and Traefik's own CRD, each with and without `dynamicStableScale`.
fn drive_all(start: fn(&str, usize) -> Controller) -> Vec<(f64, usize, usize)> {
    start_proxy();
    let routers = [("gateway", through_gateway as fn(&str) -> Setup), ("traefik", through_traefiks_crd)];
    let cases = routers.into_iter().flat_map(|router| [(router, "static"), (router, "dynamic")]).enumerate();
    scope(|scope| {
        let drive = |(number, ((name, setup), scaling))| {
            scope.spawn(move || drive(start(&format!("{name}-{scaling}"), number), setup, scaling == "dynamic"))
        };
        cases.map(drive).collect::<Vec<_>>().into_iter().map(|run| run.join().unwrap()).collect()
    })
}

#[test]
#[ignore = "needs root and a real node: scripts/node-tests"]
fn no_request_fails_and_each_split_is_within_two_points() {
    let outcomes = drive_all(|id, _| Controller::dedicated(id, ""));
    assert!(
        outcomes.iter().all(|(error, failed, busiest)| *error <= 2.0 && *failed == 0 && *busiest <= 50),
        "{outcomes:?}"
    );
}

/// For the figures that it prints.
#[test]
#[ignore = "needs a real node, and Argo Rollouts' controller and Gateway API plugin"]
fn argo_reaches_the_same_splits() {
    let outcomes = drive_all(start_argo);
    assert!(outcomes.iter().all(|(error, ..)| *error <= 2.0), "{outcomes:?}");
}
