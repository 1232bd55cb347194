//! Each file in `examples/`, taken through the updates that its first lines suggest.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::*;

struct Example {
    namespace: Namespace,
    rollout: &'static str,
    text: String,
}

impl Example {
    /// Applies the file with kubectl, whose strict validation refuses a misspelt field.
    fn deploy(file: &str, rollout: &'static str) -> Self {
        Controller::shared();
        let (namespace, path) = (Namespace::new("example"), Path::new(EXAMPLES).join(file));
        LAB.kubectl().args(["apply", "--namespace", &namespace.name, "-f"]).arg(&path).run().succeeds();
        namespace.serin(&format!("status {rollout}")).succeeds();
        Self { namespace, rollout, text: fs::read_to_string(path).unwrap() }
    }

    fn run_suggested(&self, args: &str) {
        assert!(self.text.contains(&format!("#   serin {args}")), "the example does not suggest `serin {args}`");
        self.namespace.serin(args).succeeds();
    }

    fn set_tag(&self, tag: &str) {
        self.run_suggested(&format!("set image {0} {0}={0}:{tag}", self.rollout));
    }

    /// Returns the stable hash.
    fn is_promoted(&self) -> Value {
        self.namespace.serin(&format!("status {}", self.rollout)).succeeds();
        let status = self.namespace.get("Rollout", self.rollout)["status"].take();
        assert_eq!(status["stableRS"], status["currentPodHash"]);
        status["stableRS"].clone()
    }

    fn is_aborted_by(&self, metric: &str) {
        self.namespace
            .serin(&format!("status {}", self.rollout))
            .ends_with_error(&format!("{metric:?} assessed Failed"));
    }

    /// Each metric of each successful run.
    fn passed_metrics(&self) -> Vec<String> {
        let runs = self.namespace.list("AnalysisRun").into_iter().filter(|run| run["status"]["phase"] == "Successful");
        let metrics = runs.flat_map(|run| run["status"]["metricResults"].as_array().unwrap().clone());
        let passed = metrics.filter(|metric| metric["successful"].as_i64() > Some(0));
        let mut names: Vec<_> = passed.map(|metric| metric["name"].as_str().unwrap().to_owned()).collect();
        names.sort();
        names
    }
}

#[test]
fn pauses() {
    let blog = Example::deploy("pauses.yaml", "blog");
    blog.set_tag("v2");
    let paused = blog.namespace.wait_until("Rollout", "blog", "pauses", |blog| blog["status"]["phase"] == "Paused");
    assert_eq!(paused["status"]["updatedReplicas"], 1);
    blog.run_suggested("promote blog");
    assert_eq!(blog.is_promoted(), paused["status"]["currentPodHash"]);
}

#[test]
fn prometheus_steps() {
    let web = Example::deploy("prometheus-steps.yaml", "web");
    web.set_tag("v2");
    let stable = web.is_promoted();
    assert_eq!(web.passed_metrics(), ["success-rate", "success-rate"]);
    // The same pod template, and so the same hash, is healthy in another namespace.
    let twin = Namespace::new("example-twin");
    LAB.set_error_rate(&twin.name, "v3-errors30", 0.0);
    let healthy = web.text.replace("web:v1", "web:v3-errors30").replace("replicas: 5", "replicas: 30");
    twin.kubectl(&format!("apply -f {}", twin.save("twin.yaml", healthy))).succeeds();
    twin.serin("status web").succeeds();
    web.set_tag("v3-errors30");
    web.is_aborted_by("success-rate");
    for service in ["web-stable", "web-canary"] {
        web.namespace.wait_until("Service", service, "selects the stable version", |service| {
            service["spec"]["selector"]["rollouts-pod-template-hash"] == stable
        });
    }
}

#[test]
fn background_analysis() {
    let search = Example::deploy("background-analysis.yaml", "search");
    search.set_tag("v2");
    search.is_promoted();
    search.set_tag("v3-errors30");
    search.is_aborted_by("error-rate");
    assert_eq!(search.passed_metrics(), ["error-rate"]);
}

#[test]
fn blue_green() {
    let api = Example::deploy("blue-green.yaml", "api");
    let first = api.is_promoted();
    api.set_tag("v2");
    api.namespace.wait_until("Rollout", "api", "pauses", |api| api["status"]["phase"] == "Paused");
    api.run_suggested("promote api");
    assert_ne!(api.is_promoted(), first);
    api.run_suggested("undo api");
    assert_eq!((api.is_promoted(), api.passed_metrics()), (first, vec!["smoke-test".into()]));
}

#[test]
fn experiment() {
    let feed = Example::deploy("experiment.yaml", "feed");
    feed.set_tag("v2");
    feed.is_promoted();
    feed.set_tag("v3-errors30");
    feed.is_aborted_by("extra-errors");
    assert_eq!(feed.passed_metrics(), ["extra-errors"]);
}

#[test]
fn shared_templates() {
    let cart = Example::deploy("shared-templates.yaml", "cart");
    cart.set_tag("v2-latency50");
    cart.is_promoted();
    assert_eq!(cart.passed_metrics(), ["availability", "p95-latency"]);
    cart.set_tag("v3-latency900");
    cart.is_aborted_by("p95-latency");
    assert!(!Value::from(cart.namespace.list("AnalysisRun")).to_string().contains("replace-me"));
}

#[test]
fn gateway_api() {
    crate::traffic::crds::install();
    let store = Example::deploy("gateway-api.yaml", "store");
    store.set_tag("v2");
    for (step, weight) in [(2, 0), (4, 5)] {
        let is_paused = |it: &Value| it["status"]["currentStepIndex"] == step && it["status"]["phase"] == "Paused";
        store.namespace.wait_until("Rollout", "store", "pauses", is_paused);
        let rules = store.namespace.get("HTTPRoute", "store")["spec"]["rules"].take();
        assert!(rules[0]["backendRefs"][1]["weight"] == weight && rules[1]["name"] == "testers", "{rules}");
        store.run_suggested("promote store");
    }
    store.is_promoted();
}

#[test]
fn every_example_is_listed_and_tested() {
    let index = fs::read_to_string(Path::new(EXAMPLES).join("README.md")).unwrap();
    let names = fs::read_dir(EXAMPLES).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let by_topic = [
        include_str!("job_sets/gate.rs"),
        include_str!("job_sets/restarts.rs"),
        include_str!("autoscaling/objects.rs"),
        include_str!("autoscaling/jobs.rs"),
        include_str!("autoscaling/node.rs"),
    ];
    let topics = ["scaling", "jobsets", "analysis", "notifications"];
    let files = |topic| fs::read_dir(Path::new(EXAMPLES).join(topic)).unwrap().map(move |file| (topic, file));
    for (topic, file) in topics.into_iter().flat_map(files) {
        let name = file.unwrap().file_name().into_string().unwrap();
        assert!(index.contains(&format!("({topic}/{name})")), "README.md does not link to {name}");
        // `analysis/tools.rs` lints and applies whatever is in its folder, and the crate of notifications sends by its own.
        let is_tested =
            matches!(topic, "analysis" | "notifications") || by_topic.concat().contains(&format!("example({name:?}"));
        assert!(is_tested, "no test deploys {name}");
    }
    for name in names.filter(|name| name != "README.md" && !topics.contains(&name.as_str())) {
        assert!(index.contains(&format!("({name})")), "README.md does not link to {name}");
        assert!(include_str!("examples.rs").contains(&format!("deploy({name:?}")), "no test deploys {name}");
    }
}
