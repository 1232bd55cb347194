//! The `scaling` controller, with the chart's rights and guard.

mod draining;
mod hpa;
mod jobs;
mod node;
mod objects;
mod rollouts;
mod triggers;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::*;

static RIGHTS: LazyLock<Rights> = LazyLock::new(|| {
    let guard = render_chart("--show-only=templates/guard.yaml --set=scaling.enabled=true").run().succeeds();
    LAB.apply(&guard).unwrap();
    Rights::of_chart("scaling", "--set=scaling.enabled=true")
});

/// Has `id` as its instance id. Its ClusterTriggerAuthentications' Secrets are in the namespace of [`DEFAULT_RIGHTS`].
fn controller(id: &str, flags: &str) -> Controller {
    let home = &DEFAULT_RIGHTS.namespace.name;
    RIGHTS.start(id, &format!("--drain-guarded --cluster-object-namespace {home} {flags}"))
}

fn shared() -> &'static Controller {
    static SHARED: LazyLock<Controller> = LazyLock::new(|| controller("scaling", "--controllers rollouts,scaling"));
    &SHARED
}

fn app(prefix: &str) -> App {
    App::served_by(shared(), prefix)
}

fn example(file: &str) -> Vec<Value> {
    example_objects(&format!("scaling/{file}"))
}

/// A Deployment or StatefulSet like [`rollout`].
fn workload(kind: &str, name: &str, replicas: u32) -> Value {
    let mut object = merged(rollout(name, replicas, json!({})), json!({"apiVersion": "apps/v1", "kind": kind}));
    object["spec"].as_object_mut().unwrap().remove("strategy");
    object
}

/// Of the workload of the same name. It polls every second, and waits for nothing before it scales down.
fn scaled_object(kind: &str, name: &str, spec: Value) -> Value {
    let at_once =
        json!({"stabilizationWindowSeconds": 0, "policies": [{"type": "Pods", "value": 100, "periodSeconds": 1}]});
    let base = json!({
        "scaleTargetRef": {"apiVersion": api_version(kind), "kind": kind, "name": name},
        "pollingInterval": 1,
        "cooldownPeriod": 0,
        "advanced": {"horizontalPodAutoscalerConfig": {"behavior": {"scaleUp": at_once, "scaleDown": at_once}}},
    });
    object("ScaledObject", name, merged(base, spec))
}

fn prometheus(query: &str) -> Value {
    json!({"type": "prometheus", "metadata": {"serverAddress": LAB.prometheus_url(), "query": query, "threshold": "1"}})
}

impl App {
    /// Asks for as many pods as [`App::set_load`] says.
    fn load_trigger(&self) -> Value {
        prometheus(&format!(r#"load{{of="{}"}}"#, self.name))
    }

    fn set_load(&self, load: impl std::fmt::Display) {
        LAB.expose(&self.name, &format!(r#"load{{of="{}"}} {load}"#, self.name));
    }

    /// Has the ScaledObject `web` follow the load, once Prometheus has that.
    fn autoscale(&self, kind: &str, load: u32, spec: Value) {
        self.set_load(load);
        let trigger = merged(self.load_trigger(), json!({"metadata": {"ignoreNullValues": "false"}}));
        self.add(scaled_object(kind, "web", merged(json!({"triggers": [trigger]}), spec)));
        self.wait_for_condition("ScaledObject", "web", "Ready", "ScaledObjectReady", "");
    }

    #[track_caller]
    fn wait_for_count(&self, kind: &str, name: &str, count: u32) {
        self.wait_until(kind, name, &format!("has the count {count}"), |it| it["spec"]["replicas"] == count);
    }

    fn count(&self, kind: &str, name: &str) -> Value {
        self.get(kind, name)["spec"]["replicas"].take()
    }

    /// Returns the status.
    #[track_caller]
    fn wait_for_condition(&self, kind: &str, name: &str, type_: &str, reason: &str, mention: &str) -> Value {
        let holds = |it: &Value| {
            let found = condition(&it["status"], type_);
            found["reason"] == reason && text(&found["message"]).contains(mention)
        };
        self.wait_until(kind, name, &format!("is {type_} by {reason} with {mention:?}"), holds)["status"].take()
    }

    fn annotate(&self, kind: &str, name: &str, annotations: Value) {
        self.patch(kind, name, json!({"metadata": {"annotations": annotations}}));
    }

    /// Prints `fields` of each version of each object of a kind, in the API server's order.
    fn record(&self, kind: &str, fields: &str) -> Process {
        let output = format!(r#"--output=jsonpath={fields}{{"\n"}}"#);
        LAB.kubectl().args(["get", kind, "--watch", "--namespace", &self.name, &output]).start()
    }
}
