//! The same series for a real HorizontalPodAutoscaler and for us. Only the metrics APIs are stand-ins.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use super::{app, workload};
use crate::support::*;

/// By namespace.
static LEVELS: Mutex<BTreeMap<String, f64>> = Mutex::new(BTreeMap::new());
/// Longer than each short period below, and than both loops.
const SETTLING: Duration = Duration::from_secs(5);
const BARE_PODS: usize = 4;

struct Case {
    /// `AverageValue`, `Value`, `cpu` or `memory`. The target is 100.
    metric: &'static str,
    behavior: Value,
    start: u32,
    /// Each level, with the counts that it leads through.
    series: &'static [(f64, &'static [u32])],
}

fn level(path: &str) -> f64 {
    let namespace = path.split('/').skip_while(|part| *part != "namespaces").nth(1).unwrap_or_default();
    LEVELS.lock().unwrap().get(namespace).copied().unwrap_or_default()
}

fn cases() -> Vec<Case> {
    let policy = |type_, value| json!({"type": type_, "value": value, "periodSeconds": 3});
    let rules = |select, policies: &[Value]| json!({"stabilizationWindowSeconds": 0, "selectPolicy": select, "policies": policies});
    let both = |rules: Value| json!({"scaleUp": rules, "scaleDown": rules});
    let (mixed, free) = ([policy("Pods", 3), policy("Percent", 50)], both(rules("Max", &[policy("Pods", 100)])));
    let total = |behavior, start, series| Case { metric: "AverageValue", behavior, start, series };
    let of_pods = |metric, series| Case { metric, behavior: free.clone(), start: 4, series };
    vec![
        total(Value::Null, 1, &[(2000.0, &[4, 8, 16, 20]), (100.0, &[])]),
        total(json!({}), 1, &[(2000.0, &[5, 10, 20])]),
        total(free.clone(), 9, &[(950.0, &[]), (1000.0, &[10]), (901.0, &[]), (800.0, &[8]), (1.0, &[1])]),
        total(both(rules("Max", &mixed)), 2, &[(1500.0, &[5, 8, 12, 15]), (100.0, &[7, 3, 1])]),
        total(both(rules("Min", &mixed)), 2, &[(1000.0, &[3, 5, 8, 10]), (100.0, &[7, 4, 2, 1])]),
        total(json!({"scaleDown": rules("Disabled", &mixed)}), 3, &[(500.0, &[5]), (100.0, &[])]),
        total(free.clone(), 25, &[(9000.0, &[20]), (0.0, &[1])]),
        of_pods("Value", &[(150.0, &[6]), (225.0, &[9]), (105.0, &[]), (30.0, &[2])]),
        of_pods("cpu", &[(109.0, &[]), (160.0, &[7]), (45.0, &[2])]),
        of_pods("memory", &[(260.0, &[11]), (95.0, &[]), (70.0, &[3])]),
    ]
}

impl Case {
    /// A level depends on how many pods are ready, so those cases have four that no controller adds to.
    fn kind(&self) -> (&str, &str) {
        if self.metric == "AverageValue" { ("apps/v1", "Deployment") } else { ("v1", "ReplicationController") }
    }

    fn set(&self, app: &App, level: f64) {
        LEVELS.lock().unwrap().insert(app.name.clone(), level);
        app.set_load(level);
    }

    fn deploy(&self, app: &App) {
        let (api_version, kind) = self.kind();
        for name in ["ours", "theirs"] {
            let mut object = merged(workload(kind, name, self.start), json!({"apiVersion": api_version}));
            if kind != "Deployment" {
                object["spec"]["selector"] = json!({"app": name});
                let container = json!({"name": "web", "image": "web:v1", "resources": {"requests": {"cpu": "100m"}}});
                for pod in (0..BARE_PODS).map(|number| format!("{name}-{number}")) {
                    let metadata = json!({"name": pod, "labels": {"app": name}});
                    app.add(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}}));
                    app.wait_until("Pod", &pod, "runs", |it| it["status"]["phase"] == "Running");
                }
            }
            app.add(object);
            app.wait_until(kind, name, "has its pods", |it| {
                kind != "Deployment" || it["status"]["replicas"] == self.start
            });
        }
    }

    fn autoscale(&self, app: &App) {
        let (api_version, kind) = self.kind();
        let resource = |type_, value: &str, target: Value| {
            let theirs = json!({"type": "Resource", "resource": {"name": self.metric, "target": merged(json!({"type": type_}), target)}});
            (json!({"type": self.metric, "metricType": type_, "metadata": {"value": value}}), theirs)
        };
        let external = |target: Value| {
            let ours =
                json!({"metricType": self.metric, "metadata": {"threshold": "100", "ignoreNullValues": "false"}});
            let target = merged(json!({"type": self.metric}), target);
            (
                merged(app.load_trigger(), ours),
                json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": target}}),
            )
        };
        let (trigger, metric) = match self.metric {
            "cpu" => resource("Utilization", "100", json!({"averageUtilization": 100})),
            "memory" => resource("AverageValue", "100Mi", json!({"averageValue": "100Mi"})),
            "Value" => external(json!({"value": "100"})),
            _ => external(json!({"averageValue": "100"})),
        };
        let target = |name| json!({"apiVersion": api_version, "kind": kind, "name": name});
        let mut ours = json!({"scaleTargetRef": target("ours"), "minReplicaCount": 1, "maxReplicaCount": 20, "pollingInterval": 2, "triggers": [trigger]});
        let mut theirs = json!({"scaleTargetRef": target("theirs"), "maxReplicas": 20, "metrics": [metric]});
        if !self.behavior.is_null() {
            ours["advanced"] = json!({"horizontalPodAutoscalerConfig": {"behavior": self.behavior}});
            theirs["behavior"] = self.behavior.clone();
        }
        app.add(object("ScaledObject", "ours", ours));
        app.add(object("HorizontalPodAutoscaler", "theirs", theirs));
    }

    fn play(&self) {
        let (app, kind) = (app("hpa"), self.kind().1);
        self.set(&app, self.series[0].0);
        self.deploy(&app);
        let record = app.record(kind, "{.metadata.name} {.spec.replicas}");
        record.wait_for("theirs");
        self.autoscale(&app);
        let mut expected = vec![self.start];
        for (level, counts) in self.series {
            self.set(&app, *level);
            expected.extend(*counts);
            ["ours", "theirs"].iter().for_each(|name| app.wait_for_count(kind, name, expected[expected.len() - 1]));
            std::thread::sleep(SETTLING);
        }
        let counts_of = |name| {
            let mut counts: Vec<u32> =
                record.output().lines().filter_map(|line| line.strip_prefix(name)?.parse().ok()).collect();
            counts.dedup();
            counts
        };
        assert_eq!(
            [counts_of("ours "), counts_of("theirs ")],
            [expected.clone(), expected],
            "{} {}",
            self.metric,
            self.behavior
        );
    }
}

#[test]
fn our_counts_are_a_real_horizontal_pod_autoscalers() {
    with_a_lab_of_its_own(|| {
        serve_api("external.metrics.k8s.io/v1beta1", |path| external_metric(level(path)));
        serve_api("metrics.k8s.io/v1beta1", |path| {
            let (level, name) = (level(path), if path.contains("ours") { "ours" } else { "theirs" });
            let container =
                json!({"name": "web", "usage": {"cpu": format!("{level}m"), "memory": format!("{level}Mi")}});
            let now = format!("{:.0}", jiff::Timestamp::now());
            let pod = |number| json!({"metadata": {"name": format!("{name}-{number}")}, "timestamp": now, "window": "0s", "containers": [container]});
            json!({"kind": "PodMetricsList", "items": (0..BARE_PODS).map(pod).collect::<Value>()})
        });
        let cases = cases();
        std::thread::scope(|scope| cases.iter().for_each(|case| drop(scope.spawn(|| case.play()))));
    });
}
