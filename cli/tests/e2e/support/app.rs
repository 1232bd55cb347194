//! A Rollout named `web` in a namespace of its own, and what a user would look at while it updates.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use serde_json::{Value, json};

use super::*;

pub struct App {
    namespace: Namespace,
    instance_id: Option<String>,
}

impl Deref for App {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.namespace
    }
}

impl Drop for App {
    fn drop(&mut self) {
        if self.name != "default" {
            self.delete_active_objects();
        }
    }
}

impl App {
    /// An empty namespace, served by the shared controller.
    pub fn new(prefix: &str) -> Self {
        Self::served_by(Controller::shared(), prefix)
    }

    pub fn served_by(controller: &Controller, prefix: &str) -> Self {
        Self::of_instance(controller.instance_id.as_deref(), prefix)
    }

    pub fn of_instance(instance_id: Option<&str>, prefix: &str) -> Self {
        Self { namespace: Namespace::new(prefix), instance_id: instance_id.map(Into::into) }
    }

    /// For manifests that name that namespace.
    pub fn in_default() -> Self {
        Self { namespace: Namespace { name: "default".into() }, instance_id: None }
    }

    /// Applies the object, labelled for this app's controller.
    #[track_caller]
    pub fn add(&self, mut object: Value) -> Value {
        if let Some(id) = &self.instance_id {
            object["metadata"]["labels"][INSTANCE_LABEL] = json!(id);
        }
        self.apply_json(&object)
    }

    /// Adds `success-rate`, for steps, which ends at its first verdict, and `success-watch`, for the background.
    pub fn add_templates(&self) {
        let until_a_verdict = json!({"count": 100, "consecutiveSuccessLimit": 1});
        self.add(template("success-rate", merged(success_rate_metric(), until_a_verdict)));
        self.add(template("success-watch", success_rate_metric()));
    }

    pub fn add_services(&self, names: &[&str]) {
        names.iter().for_each(|name| drop(self.apply_json(&service(name))));
    }

    /// Deploys `web:v1`, and waits until it is healthy.
    #[track_caller]
    pub fn deploy(&self, replicas: u32, canary: Value) -> Value {
        self.add(rollout("web", replicas, canary));
        self.wait_for_phase("Healthy")
    }

    /// Runs a verb such as `promote --full` on `web`.
    #[track_caller]
    pub fn order(&self, verb: &str) {
        self.serin(&format!("{verb} web")).succeeds();
    }

    #[track_caller]
    pub fn set_image(&self, tag: &str) {
        self.serin(&format!("set image web web=web:{tag}")).succeeds();
    }

    /// Merges `spec` into the Rollout's.
    #[track_caller]
    pub fn edit(&self, spec: Value) {
        self.patch("Rollout", "web", json!({"spec": spec}));
    }

    /// Scales as an autoscaler does, through the subresource.
    #[track_caller]
    pub fn scale(&self, replicas: u32) {
        self.patch("Rollout", "web/scale", json!({"spec": {"replicas": replicas}}));
    }

    /// Asks for a restart of every pod that there is now.
    pub fn restart(&self) {
        // Creation times have whole seconds.
        self.edit(json!({"restartAt": format!("{:.0}", jiff::Timestamp::now() + std::time::Duration::from_secs(1))}));
    }

    /// Those that are not leaving.
    pub fn pods(&self) -> Vec<Value> {
        self.list("Pod").into_iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()).collect()
    }

    pub fn pod_uids(&self) -> BTreeSet<String> {
        self.pods().iter().map(|pod| text(&pod["metadata"]["uid"]).to_owned()).collect()
    }

    pub fn status(&self) -> Value {
        self.get("Rollout", "web")["status"].take()
    }

    /// Returns the status once it describes the present spec and `holds` accepts it.
    #[track_caller]
    pub fn wait_for_status(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        self.wait_until("Rollout", "web", what, |rollout| is_observed(rollout) && holds(&rollout["status"]))["status"]
            .take()
    }

    #[track_caller]
    pub fn wait_for_phase(&self, phase: &str) -> Value {
        self.wait_for_status(&format!("is {phase}"), |status| status["phase"] == phase)
    }

    /// Waits until the controller has paused at this step, counted from 0.
    #[track_caller]
    pub fn wait_for_pause_at(&self, step: u32) -> Value {
        self.wait_for_status(&format!("is paused at step {step}"), |status| {
            status["phase"] == "Paused" && status["currentStepIndex"] == step && status["pauseConditions"].is_array()
        })
    }

    #[track_caller]
    pub fn wait_for_abort(&self) -> Value {
        self.wait_for_status("is aborted", |status| text(&status["message"]).starts_with("RolloutAborted"))
    }

    #[track_caller]
    pub fn wait_for_invalid_spec(&self, parts: &[&str]) -> Value {
        self.wait_for_status(&format!("is invalid, with {parts:?}"), |status| {
            let message = text(&status["message"]);
            status["phase"] == "Degraded"
                && condition(status, "InvalidSpec")["status"] == "True"
                && parts.iter().all(|part| message.contains(part))
        })
    }

    /// Makes the controller look again, through harmless edits, and returns the status after that. It stands in for a
    /// sleep wherever a test asserts that nothing happens.
    #[track_caller]
    pub fn after_more_passes(&self) -> Value {
        for limit in [21, 22, 23] {
            self.edit(json!({"revisionHistoryLimit": limit}));
            self.wait_for_status("is observed", |_| true);
        }
        self.status()
    }

    /// Deploys `web:v1`, and updates to `web:v2` as far as the pause at step 1.
    #[track_caller]
    pub fn deploy_and_pause(&self, replicas: u32, canary: Value) -> Value {
        self.deploy(replicas, canary);
        self.set_image("v2");
        self.wait_for_pause_at(1)
    }

    pub fn start_run(&self, run: &str, metric: Value) {
        self.add(object("AnalysisRun", run, json!({"metrics": [metric]})));
    }

    /// Returns the run's status once it is final.
    #[track_caller]
    pub fn verdict(&self, run: &str) -> Value {
        let is_final =
            |run: &Value| ["Successful", "Failed", "Error", "Inconclusive"].contains(&text(&run["status"]["phase"]));
        self.wait_until("AnalysisRun", run, "ends", is_final)["status"].take()
    }

    /// Lowest revision first.
    pub fn replica_sets(&self) -> Vec<Value> {
        let mut replica_sets = self.list("ReplicaSet");
        replica_sets.sort_by_key(|set| text(&set["metadata"]["annotations"][REVISION]).parse::<u32>().ok());
        replica_sets
    }

    #[track_caller]
    pub fn hash_of(&self, image_tag: &str) -> String {
        let replica_set = self.replica_sets().into_iter().find(|set| tag(set) == image_tag).unwrap();
        text(&replica_set["metadata"]["labels"][HASH_LABEL]).to_owned()
    }

    /// The `spec.replicas` of each ReplicaSet that has any, by image tag, such as `v1=3 v2=1`.
    pub fn sizes(&self) -> String {
        let mut sizes = BTreeMap::<String, u64>::new();
        for set in self.list("ReplicaSet") {
            *sizes.entry(tag(&set).to_owned()).or_default() += set["spec"]["replicas"].as_u64().unwrap();
        }
        let sizes = sizes.iter().filter(|(_, size)| **size > 0).map(|(tag, size)| format!("{tag}={size}"));
        sizes.collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn wait_for_sizes(&self, expected: &str) {
        eventually(&format!("the sizes in {} are {expected:?}", self.name), || match self.sizes() {
            sizes if sizes == expected => Ok(()),
            sizes => Err(format!("{sizes}\n{:#}", self.status())),
        });
    }

    /// By name.
    pub fn runs(&self) -> Vec<Value> {
        self.list("AnalysisRun")
    }

    /// The image tag that a Service selects; empty if it selects no revision.
    pub fn selected_by(&self, service: &str) -> String {
        let hash = self.get("Service", service)["spec"]["selector"][HASH_LABEL].take();
        let selected = self.replica_sets().into_iter().find(|set| set["metadata"]["labels"][HASH_LABEL] == hash);
        selected.map_or_else(|| text(&hash).to_owned(), |set| tag(&set).to_owned())
    }

    /// The Events of the namespace's objects of one kind, in the order in which they were stored.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let mut events = self.list("Event");
        events.retain(|event| event["involvedObject"]["kind"] == kind);
        events.sort_by_key(|event| text(&event["metadata"]["resourceVersion"]).parse::<u64>().unwrap());
        events
    }

    #[track_caller]
    pub fn wait_for_event(&self, kind: &str, reason: &str) {
        let reasons = || self.events(kind).iter().map(|event| text(&event["reason"]).to_owned()).collect::<Vec<_>>();
        wait_until(&format!("there is an Event {reason}"), reasons, |all| all.iter().any(|it| it == reason));
    }

    pub fn event_reasons(&self) -> Vec<String> {
        self.events("Rollout").iter().map(|event| text(&event["reason"]).to_owned()).collect()
    }
}

/// Forbids any further object of a kind, given as `count/…` names it, and waits until `sample` is refused.
pub fn exhaust_quota(app: &App, resource: &str, sample: Value) {
    let none = json!({format!("count/{resource}"): "0"});
    let quota = object_with("ResourceQuota", resource, json!({"spec": {"hard": none}}));
    app.apply_json(&quota);
    // The lab runs no quota controller.
    app.patch_status("ResourceQuota", resource, json!({"hard": none, "used": none}));
    let file = app.save("sample.json", sample);
    wait_for_text(
        || app.kubectl(&format!("create --dry-run=server --validate=false -f {file}")).stderr,
        &["exceeded quota"],
    );
}
