//! An open page when its server freezes or its RBAC permissions change.

use std::io::Write;
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::dashboard::screenshots::capture;
use crate::dashboard::webdriver::{Browser, ENTER};
use crate::dashboard::{Dashboard, account, send};
use crate::support::*;

/// How long a test waits for an action that must not be carried out.
const SETTLE_TIME: Duration = Duration::from_secs(3);

fn sign_in(browser: &Browser, url: &str, input: &str) {
    browser.open(url);
    browser.wait_for("h1", "Sign in");
    browser.devtools("Input.insertText", json!({"text": input}));
    browser.press(ENTER);
    browser.wait_for("h1", "web");
}

#[track_caller]
fn assert_stays_unpaused(namespace: &Namespace) {
    sleep(SETTLE_TIME);
    assert_ne!(namespace.get("Rollout", "web")["spec"]["paused"], true);
}

#[test]
#[ignore = "needs Chromium"]
fn a_frozen_server_carries_out_no_abandoned_action_and_does_not_delay_sign_out() {
    let namespace = mid_update("frozen");
    let token = account(&namespace, "operator", &["*"]);
    let mut shell = LAB.command("sh");
    shell.args(["-c", r#"echo "pid=$$"; exec "$0" "$@""#, SERIN]);
    let (dashboard, browser) = (Dashboard::of(shell, "--visitor-tokens"), Browser::start());
    let pid = Pid::from_raw(dashboard.process.announced("pid=").parse().unwrap()).unwrap();
    let path = format!("{}/web", namespace.name);
    sign_in(&browser, &format!("{}rollout/{path}", dashboard.url), &format!("Bearer {token}"));

    // One action times out, and one is cancelled.
    kill_process(pid, Signal::STOP).unwrap();
    browser.order("pause");
    browser.wait_for("dialog [role=alert]", "Nothing was changed");
    browser.click("dialog [type=submit]");
    browser.click("dialog [type=button]");
    // The server froze after it had issued a deadline, and the browser has closed the connection.
    let url = url::Url::parse(&dashboard.url).unwrap();
    let body = r#"{"action":"pause"}"#;
    let request = format!(
        "POST /rollouts/api/rollouts/{path} HTTP/1.1\r\nHost: localhost\r\nSerin-Dashboard: 1\r\n\
         Authorization: Bearer {token}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    TcpStream::connect(url.authority()).unwrap().write_all(request.as_bytes()).unwrap();
    kill_process(pid, Signal::CONT).unwrap();
    assert_stays_unpaused(&namespace);
    let expired = dashboard.api(Method::POST, &format!("rollouts/{path}?deadline=2020-01-01T00:00:00Z"));
    assert_eq!(send(expired.bearer_auth(&token).json(&json!({"action": "pause"}))).status(), 408);
    assert_stays_unpaused(&namespace);
    browser.order("pause");
    browser.wait_for("#toast", "paused");

    kill_process(pid, Signal::STOP).unwrap();
    browser.click("#sign-out");
    let shown = browser.text("title, body");
    assert!(shown.contains("Sign in") && !shown.contains("web") && !shown.contains(&namespace.name), "{shown}");
    browser.assert_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn an_action_that_waits_for_the_api_server_is_dropped_by_cancel_and_by_its_timeout() {
    let (namespace, relay) = (mid_update("held-action"), Relay::start());
    let flags = format!("--namespace {} --server {}", namespace.name, relay.address);
    let (dashboard, browser) = (Dashboard::start(&flags), Browser::start());
    browser.open(&dashboard.build_link(&format!("rollout/{}/web", namespace.name)));
    browser.wait_for("h1", "web");

    relay.set(Network::Holding);
    browser.order("pause");
    sleep(SETTLE_TIME);
    browser.click("dialog [type=button]");
    browser.wait_for("#toast", "Cancelled");
    relay.set(Network::Sound);
    assert_stays_unpaused(&namespace);

    relay.set(Network::Holding);
    browser.order("pause");
    browser.wait_for("dialog [role=alert]", "did not answer within 10s");
    relay.set(Network::Sound);
    assert_stays_unpaused(&namespace);
    browser.click("dialog [type=submit]");
    browser.wait_for("#toast", "paused");
    browser.assert_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn an_open_page_follows_changes_of_rbac_permissions() {
    let app = App::new("revoked");
    let token = account(&app, "reader", &["get", "list", "watch"]);
    let grant = |resources: &str| {
        let resources: Vec<_> = resources.split(' ').chain(["rollouts", "replicasets", "analysisruns"]).collect();
        let rule = json!({"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list", "watch"]});
        app.patch("Role", "reader", json!({"rules": [rule]}));
    };
    grant("pods horizontalpodautoscalers");
    app.deploy(1, json!({"steps": [{"experiment": {"templates": [{"name": "guest", "specRef": "canary"}]}}]}));
    app.set_image("v2");
    let target = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web"});
    app.apply_json(&object("HorizontalPodAutoscaler", "sizer", json!({"scaleTargetRef": target, "maxReplicas": 7})));
    let (dashboard, browser) = (Dashboard::start("--visitor-tokens"), Browser::start());
    sign_in(&browser, &format!("{}rollout/{}/web", dashboard.url, app.name), &token);
    let (warning, refusal) = ("[data-key=experiments-problem]", r#"cannot list resource "experiments""#);
    browser.wait_for(warning, refusal);
    browser.wait_for(".why", "cannot be read");
    browser.wait_for(".autoscaler", "sizer");
    capture(&browser, "no-experiments", None);
    assert_mentions(
        &app.serin(&format!("get rollout web --as system:serviceaccount:{}:reader", app.name)).stderr,
        &[refusal],
    );

    grant("pods experiments");
    browser.wait_for(".experiment .pods", "-guest-");
    browser.wait_for("[data-key=Replicas]", "HorizontalPodAutoscalers could not be read");
    assert_eq!([browser.text(warning), browser.text(".autoscaler")], ["", ""]);
    app.order("promote");
    browser.wait_for(".experiment .badge", "Skipped");

    grant("pods");
    browser.wait_for(warning, refusal);
    assert_eq!(browser.text(".experiment"), "");
    browser.wait_for(".pods", "web-");
    grant("experiments");
    browser.wait_for(".notice", r#"cannot list resource "pods""#);
    assert_eq!(browser.text(".pods"), "");
    browser.assert_clean();
}
