//! `serin dashboard`. Only `guards` runs by default; the others need Chromium and ChromeDriver on `PATH`.

mod benchmark;
mod browser;
mod fleet;
mod guards;
mod screenshots;
mod webdriver;

use std::process::Command;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::support::*;

fn http() -> reqwest::Client {
    #[allow(deprecated, reason = "nothing here speaks TLS")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(120));
    client.redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// A running dashboard, killed when dropped.
struct Dashboard {
    process: Process,
    /// With a slash at its end.
    url: String,
    /// From the printed URL. There is none with `--visitor-tokens`.
    access_token: Option<String>,
    http: reqwest::Client,
}

impl Dashboard {
    /// With the admin's kubeconfig. `flags` is split at spaces.
    fn start(flags: &str) -> Self {
        Self::of(LAB.command(SERIN), flags)
    }

    fn of(mut serin: Command, flags: &str) -> Self {
        let process = serin.args(["dashboard", "--port=0"]).args(flags.split_whitespace()).start();
        let printed = process.announced("The dashboard is at ");
        let (url, access_token) = match printed.split_once("#token=") {
            Some((url, token)) => (url.to_owned(), Some(token.to_owned())),
            None => (printed, None),
        };
        Self { process, url, access_token, http: http() }
    }

    /// The URL of the page at `path`, with the access token.
    fn build_link(&self, path: &str) -> String {
        let fragment = self.access_token.as_ref().map(|token| format!("#token={token}")).unwrap_or_default();
        format!("{}{path}{fragment}", self.url)
    }

    /// As the page would send it, without a visitor's token.
    fn api(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}api/{path}", self.url)).header("serin-dashboard", "1");
        self.access_token.iter().fold(request, RequestBuilder::bearer_auth)
    }
}

fn send(request: RequestBuilder) -> Response {
    RUNTIME.block_on(async { request.send().await }).unwrap()
}

/// The first frame that has `words`, after which the stream can be read further.
#[track_caller]
fn frame_with(stream: &mut Response, words: &str) -> Value {
    let (mut unread, mut text) = (Vec::new(), String::new());
    loop {
        let Some(chunk) = RUNTIME.block_on(stream.chunk()).unwrap() else {
            panic!("the stream ended without {words:?}, after {text}")
        };
        unread.extend(chunk);
        let whole_lines = unread.iter().rposition(|byte| *byte == b'\n').unwrap_or(0);
        text = String::from_utf8(unread.drain(..whole_lines).collect()).unwrap();
        if let Some(frame) = text.lines().filter_map(|line| line.strip_prefix("data:")).find(|it| it.contains(words)) {
            return serde_json::from_str(frame).unwrap();
        }
    }
}

/// The token of a new service account that has `verbs` on all that a Rollout's page shows, in this namespace only.
fn account(namespace: &Namespace, name: &str, verbs: &[&str]) -> String {
    let add = |kind: &str, fields: Value| namespace.apply_json(&object_with(kind, name, fields));
    let resources = ["rollouts", "rollouts/status", "analysisruns", "replicasets", "pods"];
    let rule = json!({"apiGroups": ["", "apps", "argoproj.io"], "resources": resources, "verbs": verbs});
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name});
    let subject = json!({"kind": "ServiceAccount", "name": name, "namespace": namespace.name});
    add("ServiceAccount", json!({}));
    add("Role", json!({"rules": [rule]}));
    add("RoleBinding", json!({"roleRef": role, "subjects": [subject]}));
    namespace.kubectl(&format!("create token {name}")).succeeds().trim().into()
}
