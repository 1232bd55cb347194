//! A namespace for each test, and the objects in it.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use http::header::CONTENT_TYPE;
use http::{Method, Request};
use serde_json::{Value, json};

use super::*;

static CLIENT: LazyLock<kube::Client> = LazyLock::new(|| {
    let lab = &*LAB;
    RUNTIME.block_on(lab.client()).unwrap()
});

/// A fresh namespace. Its methods name a kind as manifests do (`"Rollout"`), and panic if the API server refuses.
pub struct Namespace {
    pub name: String,
}

impl Namespace {
    pub fn new(prefix: &str) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("{prefix}-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        send(Method::POST, "/api/v1/namespaces", "application/json", &json!({"metadata": {"name": name}})).unwrap();
        Self { name }
    }

    /// Applies server-side, forcing conflicts, and returns the object as stored.
    #[track_caller]
    pub fn apply_json(&self, object: &Value) -> Value {
        let path = self.path(object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
        send(Method::PATCH, &(path + "?fieldManager=test&force=true"), "application/apply-patch+yaml", object).unwrap()
    }

    /// Null if there is no such object.
    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Value {
        match send(Method::GET, &self.path(kind, name), "", &Value::Null) {
            Err(kube::Error::Api(status)) if status.is_not_found() => Value::Null,
            reply => reply.unwrap(),
        }
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        serde_json::from_value(self.get(kind, "")["items"].take()).unwrap()
    }

    /// Sends a JSON merge patch.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: Value) -> Value {
        send(Method::PATCH, &self.path(kind, name), "application/merge-patch+json", &patch).unwrap()
    }

    /// Merges `status` through the status subresource, which AnalysisRuns do not have.
    #[track_caller]
    pub fn patch_status(&self, kind: &str, name: &str, status: Value) -> Value {
        self.patch(kind, &format!("{name}/status"), json!({"status": status}))
    }

    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        send(Method::DELETE, &self.path(kind, name), "", &Value::Null).unwrap();
    }

    /// Returns the object once `holds` accepts it.
    #[track_caller]
    pub fn wait_until(&self, kind: &str, name: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{kind} {}/{name} {what}", self.name), || {
            let mut object = self.get(kind, name);
            if holds(&object) {
                return Ok(object);
            }
            object.pointer_mut("/metadata/managedFields").map(Value::take);
            Err(format!("{object:#}"))
        })
    }

    /// `serin` with the admin's kubeconfig and this namespace. `args` is split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = LAB.command(SERIN);
        command.env_remove("CLICOLOR_FORCE").args(["--namespace", &self.name]).args(args.split_whitespace());
        command
    }

    pub fn spawn(&self, args: &str) -> Process {
        self.command(args).start()
    }

    /// Runs `serin` to its end.
    #[track_caller]
    pub fn serin(&self, args: &str) -> Outcome {
        self.spawn(args).finish()
    }

    /// As [`kubectl`], in this namespace.
    #[track_caller]
    pub fn kubectl(&self, args: &str) -> Outcome {
        kubectl(&format!("--namespace {} {args}", self.name))
    }

    /// Writes a file for this test alone, and returns its path.
    pub fn save(&self, name: &str, text: impl ToString) -> String {
        let file = LAB.dir().join(format!("{}-{name}", self.name));
        fs::write(&file, text.to_string()).unwrap();
        file.display().to_string()
    }

    /// Returns the explanation once it has this reason, and its text has all the `parts`.
    #[track_caller]
    pub fn wait_for_why(&self, subject: &str, reason: &str, parts: &[&str]) -> Value {
        eventually(&format!("{subject} is explained by {reason}, with {parts:?}"), || {
            let why: Value = serde_json::from_str(&self.serin(&format!("why {subject} -o json")).succeeds()).unwrap();
            let said = why.to_string();
            if why["reason"] == reason && parts.iter().all(|part| said.contains(part)) { Ok(why) } else { Err(said) }
        })
    }

    /// Deletes the objects that would keep the shared controllers and the API server busy after their test: scalers,
    /// Rollouts with flapping pods or a running background analysis, and running AnalysisRuns. Errors are ignored.
    pub(super) fn delete_active_objects(&self) {
        let is_active = |object: &&Value| {
            let status = &object["status"];
            text(&object["kind"]).starts_with("Scaled")
                || status["phase"] == "Running"
                || status["canary"]["currentBackgroundAnalysisRunStatus"]["status"] == "Running"
                || object["spec"]["template"].to_string().contains("flapping")
        };
        for kind in ["ScaledObject", "ScaledJob", "Rollout", "AnalysisRun"] {
            let list = send(Method::GET, &self.path(kind, ""), "", &Value::Null).unwrap_or_default();
            for object in list["items"].as_array().into_iter().flatten().filter(is_active) {
                drop(send(Method::DELETE, &self.path(kind, text(&object["metadata"]["name"])), "", &Value::Null));
            }
        }
    }

    pub(super) fn path(&self, kind: &str, name: &str) -> String {
        let version = api_version(kind);
        let root = if version.contains('/') { "apis" } else { "api" };
        let scope = if kind.starts_with("Cluster") { String::new() } else { format!("/namespaces/{}", self.name) };
        format!("/{root}/{version}{scope}/{}/{name}", plural(kind))
    }
}

/// Reads a path of the API server.
pub fn read_path(path: &str) -> Value {
    send(Method::GET, path, "", &Value::Null).unwrap()
}

fn send(method: Method, path: &str, media_type: &str, body: &Value) -> kube::Result<Value> {
    let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
    let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, media_type).body(body).unwrap();
    let client = &*CLIENT;
    RUNTIME.block_on(client.request(request))
}
