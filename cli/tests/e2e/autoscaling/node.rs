//! The example worker on a real kubelet, with real Redis and the chart. `scripts/node-tests` runs this, as root.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use serin_lab::Image;

use super::example;
use crate::support::*;

/// The node's address, in the sandbox's own network.
const NODE: &str = "10.244.0.1";
const MESSAGES: usize = 500;
const LONGEST_MESSAGE: Duration = Duration::from_secs(12);

struct Queue {
    port: String,
    random: fastrand::Rng,
    sent: usize,
    _server: Process,
}

impl Queue {
    fn start(port: &str) -> Self {
        let mut command = LAB.command("redis-server");
        command.args(["--bind", NODE, "--port", port, "--protected-mode", "no", "--save", ""]);
        let server = command.start();
        server.wait_for("Ready to accept connections");
        Self { port: port.into(), random: fastrand::Rng::with_seed(9), sent: 0, _server: server }
    }

    fn ask(&self, words: &str) -> String {
        LAB.command("redis-cli").args(["-h", NODE, "-p", &self.port]).args(words.split(' ')).run().succeeds()
    }

    fn list(&self, name: &str) -> Vec<String> {
        self.ask(&format!("LRANGE {name} 0 -1")).split_whitespace().map(Into::into).collect()
    }

    /// One in eight outlasts the pods' grace period several times over.
    fn send(&mut self, count: usize) {
        let message = |id| {
            let lengths = if self.random.u8(..8) == 0 { 5000..LONGEST_MESSAGE.as_millis() } else { 20..300 };
            format!("{id}:{}", self.random.u128(lengths))
        };
        let messages: Vec<_> = (self.sent..self.sent + count).map(message).collect();
        self.ask(&format!("RPUSH waiting {}", messages.join(" ")));
        self.sent += count;
    }

    /// Waits until `holds`, and meanwhile stands in for an exporter of the queue's length.
    #[track_caller]
    fn until(&self, app: &App, what: &str, holds: impl Fn(usize) -> bool) {
        eventually(what, || {
            let waiting = self.list("waiting").len();
            app.set_load(waiting);
            holds(waiting).then_some(()).ok_or_else(|| format!("{waiting} wait; {:#}\n{}", app.status(), app.sizes()))
        });
    }
}

/// Returns the messages that were interrupted.
fn work_through_releases(port: &str, drains: bool) -> Vec<String> {
    let (app, mut queue) = (App::of_instance(None, "workers"), Queue::start(port));
    let [mut rollout, scaler] = <[Value; 2]>::try_from(example("worker.yaml")).unwrap();
    let template = &mut rollout["spec"]["template"];
    template["metadata"]["labels"]["serin.dev/drain"] = drains.to_string().into();
    template["spec"]["terminationGracePeriodSeconds"] = 1.into();
    template["spec"]["containers"][0]["image"] = "localhost/worker:v1".into();
    template["spec"]["containers"][0]["env"][0]["value"] = format!("redis://{NODE}:{port}").into();
    app.add(rollout);
    app.wait_for_phase("Healthy");
    let trigger = merged(app.load_trigger(), json!({"metadata": {"threshold": "5"}}));
    let brisk =
        json!({"horizontalPodAutoscalerConfig": {"behavior": {"scaleDown": {"stabilizationWindowSeconds": 2}}}});
    app.add(merged(
        scaler,
        json!({"spec": {"triggers": [trigger], "pollingInterval": 1, "cooldownPeriod": 3, "advanced": brisk}}),
    ));

    let count = || app.count("Rollout", "web").as_u64().unwrap();
    let is_paused = || app.status()["phase"] == "Paused";
    let set_image = |tag: &str| app.serin(&format!("set image web web=localhost/worker:{tag}")).succeeds();
    queue.send(100);
    queue.until(&app, "the load has risen", |_| count() >= 5);
    queue.until(&app, "the load has fallen", |waiting| waiting == 0 && count() <= 1);

    queue.send(150);
    set_image("v2");
    queue.until(&app, "the canary works", |_| is_paused());
    app.order("promote");
    queue.until(&app, "it is promoted", |_| app.status()["stableRS"] == app.status()["currentPodHash"]);
    let promoted = app.status()["stableRS"].take();

    queue.send(150);
    set_image("v3");
    queue.until(&app, "the next canary works", |_| is_paused());
    app.order("abort");
    queue.until(&app, "it is aborted", |_| text(&app.status()["message"]).starts_with("RolloutAborted"));
    kubectl("delete pods --namespace=serin --all --force --grace-period=0 --wait=false").succeeds();
    queue.until(&app, "the load has fallen", |waiting| waiting == 0 && count() <= 1);

    queue.send(MESSAGES - queue.sent);
    queue.until(&app, "the load has risen", |_| count() >= 4);
    queue.until(&app, "every pod has gone", |waiting| waiting == 0 && app.list("Pod").is_empty());
    assert_eq!(app.status()["stableRS"], promoted);

    let (done, interrupted) = (queue.list("done"), queue.list("working"));
    assert_eq!(BTreeSet::from_iter(done.iter().chain(&interrupted)).len(), MESSAGES);
    let reasons: Vec<_> = app.events("ReplicaSet").iter().map(|event| text(&event["reason"]).to_owned()).collect();
    let told = ["PodDraining", "PodReleased", "PodResumed", "FailedDelete"]
        .map(|it| (it, reasons.iter().filter(|r| *r == it).count()));
    println!("Draining: {drains}. {} done, {} interrupted. Events: {told:?}", done.len(), interrupted.len());
    interrupted
}

#[test]
#[ignore = "needs root and a real node: scripts/node-tests"]
fn no_message_is_interrupted_unless_draining_is_off() {
    let (serin, began) = (Path::new(SERIN), Instant::now());
    import_serin();
    let worker = Image::program(&serin.with_file_name("examples/worker"));
    ["v1", "v2", "v3"].iter().for_each(|tag| LAB.import_image(&format!("localhost/worker:{tag}"), &worker).unwrap());
    kubectl("create namespace serin").succeeds();
    release_chart("install", "replicas=1,scaling.enabled=true");

    assert_eq!(work_through_releases("6379", true), [""; 0]);
    assert_ne!(work_through_releases("6380", false), [""; 0]);
    assert!(LAB.audit("system:serviceaccount:serin:serin").unwrap().iter().all(|entry| entry.code != 403));
    println!("It took {:?}", began.elapsed());
}
