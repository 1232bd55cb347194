//! Takes the manual's pictures, and puts each page in both themes and widths in `target/screenshots`.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::webdriver::Browser;
use super::{Dashboard, fleet};
use crate::support::*;

const STABLE: &str = "2.13.1";
const CANARY: &str = "2.14.0";

/// `height` is that of the whole page unless given.
pub fn capture(browser: &Browser, name: &str, height: Option<u64>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/screenshots");
    fs::create_dir_all(&folder).unwrap();
    for (theme, width) in [("dark", 390), ("light", 390), ("dark", 1360), ("light", 1360)] {
        let features = json!([{"name": "prefers-color-scheme", "value": theme}]);
        browser.devtools("Emulation.setEmulatedMedia", json!({"features": features}));
        browser.resize(width, 600);
        browser.resize(width, height.or(browser.evaluate("document.body.scrollHeight").as_u64()).unwrap());
        browser.evaluate("new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))");
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true, "{name} {width}");
        let picture = STANDARD.decode(text(&browser.devtools("Page.captureScreenshot", json!({}))["data"])).unwrap();
        fs::write(folder.join(format!("{name}-{theme}-{width}.png")), picture).unwrap();
    }
}

/// A real update, whose canary has a rough patch on the way to its pause.
fn release(shop: &Namespace) {
    let mut watch =
        template("health", merged(success_rate_metric(), json!({"initialDelay": "4s", "failureLimit": 20})));
    let metrics = watch["spec"]["metrics"].as_array_mut().unwrap();
    let canary = r#"rollouts_pod_template_hash="{{args.hash}}""#;
    let query = format!(r#"sum(rate(http_requests_total{{ {canary},code="500" }}[4s])) or vector(0)"#);
    metrics[0]["failureCondition"] = "len(result) > 0 && result[0] < 0.9".into();
    metrics.push(json!({
        "name": "errors-per-second", "interval": "2s", "initialDelay": "4s", "failureLimit": 5,
        "successCondition": "result[0] < 20", "provider": {"prometheus": {"query": query}},
    }));
    watch["spec"]["measurementRetention"] = json!([{"metricName": ".*", "limit": 40}]);
    shop.apply_json(&watch);
    let check = json!({
        "name": "errors", "tolerance": "2%",
        "requests": "http_requests_total", "errors": r#"http_requests_total{code="500"}"#,
    });
    let settings =
        json!({"canary": canary, "stable": canary.replace('=', "!="), "step": "2s", "delay": "2s", "checks": [check]});
    let comparison = json!({"name": "against-stable", "provider": {"plugin": {"serin/compare": settings}}});
    shop.apply_json(&template("against-stable", comparison));
    let steps = json!([
        {"setWeight": 10}, {"pause": {"duration": "5s"}}, {"setWeight": 25}, {"analysis": analysis("against-stable")},
        {"pause": {}}, {"setWeight": 50}, {"pause": {"duration": "10m"}}, {"setWeight": 100},
    ]);
    let deploy = |tag: &str| {
        let containers = json!([{"name": "checkout", "image": format!("registry.example/checkout:{tag}")}]);
        let manifest = rollout("checkout", 8, json!({"steps": steps, "analysis": analysis("health")}));
        shop.apply_json(&merged(manifest, json!({"spec": {"template": {"spec": {"containers": containers}}}})));
    };
    deploy(STABLE);
    shop.wait_until("Rollout", "checkout", "is healthy", |it| it["status"]["phase"] == "Healthy");
    let metadata = json!({"serverAddress": LAB.prometheus_url(), "query": "vector(780)", "threshold": "100"});
    let spec = json!({
        "scaleTargetRef": {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "checkout"},
        "minReplicaCount": 4, "maxReplicaCount": 20,
        "triggers": [{"type": "prometheus", "name": "requests", "metadata": metadata}],
    });
    shop.apply_json(&object("ScaledObject", "checkout", spec));
    deploy(CANARY);
    let has_stopped = |it: &Value| it["status"]["currentStepIndex"] == 4 || it["status"]["abort"] == true;
    let status = shop.wait_until("Rollout", "checkout", "awaits promotion", has_stopped)["status"].take();
    assert!(status["abort"].is_null(), "{status:#}");
    for (rate, seconds) in [(0.02, 6), (0.14, 4), (0.01, 10), (0.004, 8)] {
        LAB.set_error_rate(&shop.name, CANARY, rate);
        thread::sleep(Duration::from_secs(seconds));
    }
}

#[test]
#[ignore = "needs Chromium, and rewrites the pictures in docs"]
fn take() {
    let members = fleet::create(1200);
    let shop = &members[0].namespace;
    let _controller = shop.spawn(&format!(
        "controller --controllers rollouts,scaling --leader-elect=false --bind-address 127.0.0.1 --metricsPort 0 \
         --healthzPort 0 --prometheus-address {}",
        LAB.prometheus_url()
    ));
    let (dashboard, browser) = (Dashboard::start(""), Browser::start());
    release(shop);
    let page = dashboard.build_link(&format!("rollout/{}/checkout", shop.name));
    browser.open(&page);
    browser.wait_for(".plot", "pass");
    capture(&browser, "rollout", None);
    browser.click("[data-action=promote]");
    capture(&browser, "dialog", Some(600));
    browser.open(&dashboard.url);
    browser.wait_for(".tally", "1,201 Rollouts");
    capture(&browser, "fleet", Some(824));

    browser.open(&page);
    LAB.without_prometheus(|| browser.wait_for(".title", "Aborted")).unwrap();
    capture(&browser, "aborted", None);
    drop(dashboard);
    browser.wait_for("#banner", "Connection lost");
    capture(&browser, "offline", Some(600));
    let dashboard = Dashboard::start("--visitor-tokens");
    browser.open(&dashboard.url);
    browser.wait_for("h1", "Sign in");
    capture(&browser, "sign-in", Some(600));

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for (taken, kept) in [("fleet", "dashboard"), ("rollout", "dashboard-rollout")] {
        let taken = root.join(format!("target/screenshots/{taken}-light-1360.png"));
        fs::copy(taken, root.join(format!("docs/{kept}.png"))).unwrap();
    }
}
