//! What a Rollout's page says about analyses, pauses, pod failures and actions.

use serde_json::json;

use super::STATUS;
use crate::dashboard::Dashboard;
use crate::dashboard::screenshots::capture;
use crate::dashboard::webdriver::{Browser, ENTER, ESCAPE};
use crate::support::*;

#[test]
#[ignore = "needs Chromium"]
fn an_analysis_that_is_skipped_after_a_failed_measurement_is_not_successful() {
    let app = App::new("skipped");
    let metric = json!({
        "name": "latency", "interval": "1s", "count": 1000, "failureLimit": 1000,
        "successCondition": "result[0] <= 500", "provider": {"prometheus": {"query": "vector(500.04)"}},
    });
    app.add(template("latency", metric));
    app.deploy(1, json!({"steps": [{"analysis": analysis("latency")}, {"pause": {}}]}));
    app.set_image("v2");
    let (dashboard, browser) = (Dashboard::start(""), Browser::start());
    browser.open(&dashboard.build_link(&format!("rollout/{}/web", app.name)));
    browser.wait_for(".plot", "pass ≤ 500");
    assert_eq!(browser.text(".metric header > strong"), "500.04");

    browser.order("promote");
    browser.wait_for(".run summary .badge", "Skipped");
    assert_eq!(browser.text(".metric h3"), "Skipped: latency");
    capture(&browser, "skipped", None);
    let tree = words(&app.serin("get rollout web").succeeds());
    assert_mentions(&tree, &["AnalysisRun • Skipped", "Metric • Skipped", "✖ [500.04]"]);
    assert!(!tree.contains("Successful"), "{tree}");

    let cases = "[[0.94999, 0.95], [0.950001, 0.95], [-1.00001, -1], [12345.6, 9], [10000001, 1e7], [1 / 3, 1]]";
    let format = format!("({{brief}}) => {cases}.map(([number, threshold]) => brief(number, [threshold]))");
    assert_eq!(
        browser.evaluate(&format!("import('../../assets/format.js').then({format})")),
        json!(["0.9499", "0.950001", "-1.00001", "12,345", "1.0000001e+7", "0.3333"])
    );
    let check = "{name: 'errors', tolerance: 0.005, difference: 0.00504, interval: [-0.00001, 0.01]}";
    let gauge = format!("import('../../assets/plot.js').then(({{gauge}}) => gauge({check}).textContent)");
    assert_mentions(&browser.evaluate(&gauge), &["+0.504 points, between +0.00 and +1.00", "tolerance +0.50"]);
    browser.assert_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn a_paused_rollout_shows_its_pod_failures_and_what_each_action_will_do() {
    let namespace = mid_update("paused-page");
    add_replica_set(&namespace, 2, 1);
    add_replica_set(&namespace, 3, 1);
    let (dashboard, browser) = (Dashboard::start(&format!("--namespace {}", namespace.name)), Browser::start());
    browser.open(&dashboard.build_link(&format!("rollout/{}/web", namespace.name)));
    browser.wait_for(".why header", "For ");

    let message = "container web of pod web-h3-x2k exited with code 1 (Error); 1 failure in 2 new pods";
    let report_pod_failures = |status: &str| {
        let time = "2026-01-01T00:00:00Z";
        let condition = |kind: &str, status: &str| {
            json!({
                "type": kind, "status": status, "reason": kind, "message": message,
                "lastUpdateTime": time, "lastTransitionTime": time,
            })
        };
        let conditions = [condition("Paused", "True"), condition("PodFailures", status)];
        let generation = namespace.get("Rollout", "web")["metadata"]["generation"].to_string();
        namespace.patch_status("Rollout", "web", json!({"conditions": conditions, "observedGeneration": generation}));
    };
    namespace.serin("pause web").succeeds();
    report_pod_failures("True");
    browser.wait_for("[data-key=pod-failures]", &message[1..]);
    browser.wait_for("[data-action=resume]", "Resume");
    assert_eq!([browser.text(STATUS), browser.text(".why header > span")], ["Paused", ""]);
    assert_eq!(browser.text("[data-action=promote][aria-disabled]"), "Promote");
    capture(&browser, "pod-failures", None);
    browser.click(".brand");
    browser.wait_for(".rows .cell-message", message);
    assert_eq!(browser.text(".rows .cell-since"), "");
    browser.click(".rows a");
    browser.wait_for("[data-key=pod-failures]", "exited");
    report_pod_failures("False");
    wait_until_equal("the warning is", || browser.text("[data-key=pod-failures]"), "");

    browser.propose("undo");
    assert_mentions(&browser.text("dialog"), &["revision 2, with web:2 and init:1 (init)", "will not move"]);
    capture(&browser, "roll-back", Some(600));
    browser.press(ESCAPE);
    browser.propose("setImage");
    browser.click("dialog option[value=init]");
    assert_eq!(browser.evaluate("document.querySelector('dialog input').value"), "init:1");
    browser.click("dialog input");
    browser.evaluate("document.activeElement.select()");
    browser.press(&format!("init:2{ENTER}"));
    browser.wait_for("#toast", "image updated");
    let pod = namespace.get("Rollout", "web")["spec"]["template"]["spec"].take();
    assert_eq!([&pod["initContainers"][0]["image"], &pod["containers"][0]["image"]], ["init:2", "web:3"]);
    browser.assert_clean();
}
