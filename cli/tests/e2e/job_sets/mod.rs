//! The `jobset` controller, with the chart's rights and Kubernetes' own Job controller.

mod bad_input;
mod children;
mod gate;
mod life;
mod node;
mod restarts;
mod upstream;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::*;

/// On the simulated nodes, a pod that runs until something ends it.
const RUNNING: &str = "slow3600";

fn controller(id: &str, controllers: &str) -> Controller {
    static RIGHTS: LazyLock<Rights> = LazyLock::new(|| Rights::of_chart("jobset", "--set=jobset.enabled=true"));
    RIGHTS.start(id, &format!("--controllers {controllers}"))
}

fn shared() -> &'static Controller {
    static SHARED: LazyLock<Controller> = LazyLock::new(|| controller("jobset", "rollouts,jobset"));
    &SHARED
}

fn app(prefix: &str) -> App {
    App::served_by(shared(), prefix)
}

fn example(file: &str) -> Vec<Value> {
    example_objects(&format!("jobsets/{file}"))
}

/// A ReplicatedJob whose Jobs end with their one pod.
fn entry(name: &str, replicas: u32, tag: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": format!("work:{tag}")}]});
    json!({"name": name, "replicas": replicas, "template": {"spec": {"backoffLimit": 0, "template": {"spec": pod}}}})
}

fn job_set(name: &str, entries: &[Value], more: Value) -> Value {
    let spec = merged(json!({"replicatedJobs": entries}), more);
    object("JobSet", name, spec)
}

fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|object| text(&object["metadata"]["name"])).collect()
}

impl App {
    /// Returns the JobSet's status once a condition has this reason.
    #[track_caller]
    fn wait_for_reason(&self, name: &str, type_: &str, reason: &str) -> Value {
        let holds = |set: &Value| condition(&set["status"], type_)["reason"] == reason;
        self.wait_until("JobSet", name, &format!("has {type_} by {reason}"), holds)["status"].take()
    }

    #[track_caller]
    fn wait_for_jobs(&self, expected: &[&str]) -> Vec<Value> {
        wait_until(&format!("the Jobs are {expected:?}"), || self.list("Job"), |jobs| names(jobs) == expected)
    }

    #[track_caller]
    fn running_pod(&self, job: &str) -> Value {
        let is_it = |pod: &Value| pod["status"]["phase"] == "Running" && pod["metadata"]["labels"]["job-name"] == job;
        wait_for_some(&format!("a pod of {job} runs"), || self.pods().into_iter().find(is_it))
    }

    /// As a kubelet would report it. `phase` is `Failed` or `Succeeded`.
    #[track_caller]
    fn end_pod(&self, job: &str, phase: &str) {
        let status = json!({"phase": phase, "conditions": [{"type": "Ready", "status": "False"}]});
        self.patch_status("Pod", text(&self.running_pod(job)["metadata"]["name"]), status);
    }

    /// Of each Job, such as `1.0` after one restart of all and none of its own.
    fn attempts(&self) -> Vec<String> {
        let describe = |job: &Value| {
            let label = |key: &str| text(&job["metadata"]["labels"][format!("jobset.sigs.k8s.io/{key}")]);
            format!("{}.{}", label("restart-attempt"), label("job-restart-attempt"))
        };
        self.list("Job").iter().map(describe).collect()
    }

    #[track_caller]
    fn wait_for_attempts(&self, expected: &str) {
        wait_until_equal("the Jobs' attempts are", || self.attempts().join(" "), expected);
    }
}
