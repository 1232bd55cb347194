//! The pages, in Chromium.

mod fleet_list;
mod rollout_page;
mod session;

use serde_json::{Value, json};

use super::webdriver::{BACKSPACE, Browser, ENTER, ESCAPE};
use super::{Dashboard, account, fleet};
use crate::support::*;

const MARKUP: &str = "<img src=x onerror=alert(1)><b>bold</b>";
const STATUS: &str = ".title .badge";
const CURRENT_STEP: &str = "[aria-current=step] .node";

impl Browser {
    #[track_caller]
    fn propose(&self, action: &str) {
        self.click(&format!("[data-action={action}]:not([aria-disabled])"));
    }

    #[track_caller]
    fn order(&self, action: &str) {
        self.propose(action);
        self.click("dialog [type=submit]");
    }

    fn focused_row(&self) -> Value {
        self.evaluate("document.activeElement.closest('li')?.dataset.key")
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert_eq!(self.evaluate("document.querySelectorAll('main img, main [onerror]').length"), 0);
        assert_eq!(self.faults(), [Value::Null; 0]);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn an_update_is_watched_live_promoted_aborted_and_rolled_back() {
    let app = App::new("live");
    app.add(template("watch", merged(success_rate_metric(), json!({"name": MARKUP}))));
    app.deploy(2, merged(pausing_at(&[20, 50, 80]), json!({"analysis": analysis("watch")})));
    let (dashboard, browser) = (Dashboard::start(""), Browser::start());
    browser.open(&dashboard.build_link(&format!("?namespace={}", app.name)));
    browser.wait_for(".rows", "Healthy");
    app.set_image("v2");
    browser.wait_for(".rows", "Step 2 of 6");
    browser.click(".rows a");
    browser.wait_for(".why", "serin promote web");
    browser.wait_for(".legend .role-canary", "web:v2");
    browser.wait_for(".plot", "pass ≥ 0.95");
    browser.wait_for(".plot .point.good", "Successful");
    browser.wait_for(".metric h3", MARKUP);

    browser.order("promote");
    app.wait_for_pause_at(3);
    browser.wait_for(CURRENT_STEP, "4");
    browser.wait_for(STATUS, "Paused");
    assert_eq!(browser.evaluate("document.activeElement.dataset.action"), "promote");

    // Someone else promotes while the dialog is open.
    browser.press(ENTER);
    browser.wait_for("dialog", "past step 4");
    let held_down = json!({"type": "keyDown", "key": "Enter", "text": "\r", "autoRepeat": true});
    browser.devtools("Input.dispatchKeyEvent", held_down);
    assert_eq!(app.after_more_passes()["currentStepIndex"], 3);
    app.order("promote");
    browser.wait_for(CURRENT_STEP, "6");
    browser.press(ENTER);
    browser.wait_for("dialog [role=alert]", "moved on");
    browser.press(ESCAPE);
    app.wait_for_pause_at(5);

    browser.order("pause");
    browser.order("resume");
    browser.wait_for("[data-action=pause]", "Pause");
    assert_eq!(app.after_more_passes()["currentStepIndex"], 5);
    browser.order("abort");
    app.wait_for_abort();
    browser.wait_for(STATUS, "Aborted");
    browser.wait_for(".why h2", "aborted");
    browser.order("retry");
    browser.wait_for(CURRENT_STEP, "2");
    browser.order("promoteFull");
    browser.wait_for(STATUS, "Healthy");
    browser.order("undo");
    browser.wait_for(".title", "Revision 3");
    assert_eq!(tag(&app.get("Rollout", "web")), "v1");
    browser.propose("setImage");
    browser.evaluate("document.activeElement.select()");
    browser.press(&format!("web:v4-failing{ENTER}"));
    browser.wait_for(".pods", "CrashLoopBackOff");
    browser.assert_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn a_preview_and_an_experiment_are_shown() {
    let (preview, trial) = (App::new("preview"), App::new("trial"));
    preview.add_services(&["active", "preview"]);
    preview.add(blue_green(2, json!({"autoPromotionEnabled": false})));
    trial.add(template("watch", success_rate_metric()));
    let mut watch = analysis("watch");
    let watch = json!({"name": "watch", "templateName": "watch", "args": watch["args"].take()});
    let experiment = json!({"templates": [{"name": "guest", "specRef": "canary"}], "analyses": [watch]});
    trial.deploy(1, pausing_at(&[50]));
    preview.wait_for_phase("Healthy");
    preview.set_image("v2");

    let (dashboard, browser) = (Dashboard::start(""), Browser::start());
    browser.open(&dashboard.build_link(&format!("rollout/{}/web", preview.name)));
    browser.wait_for(STATUS, "Paused");
    browser.wait_for(".legend", "100%activeweb:v10%previewweb:v2");
    // An abort leaves a blue-green Rollout's hash and step as they were.
    browser.propose("promoteFull");
    preview.order("abort");
    browser.click("dialog [type=submit]");
    browser.wait_for("dialog [role=alert]", "moved on");
    browser.press(ESCAPE);
    browser.order("retry");
    browser.wait_for(STATUS, "Paused");
    browser.order("promote");
    browser.wait_for(".legend", "100%activeweb:v2");
    browser.open(&format!("{}rollout/{}/web", dashboard.url, trial.name));
    browser.wait_for(STATUS, "Healthy");
    trial.patch("Rollout", "web", json!({"spec": {"strategy": {"canary": {"steps": [{"experiment": experiment}]}}}}));
    trial.set_image("v2");
    browser.wait_for(".experiment .pods", "-guest-");
    browser.wait_for(".run summary", "Experiment");
    browser.wait_for("[data-action=promote]", "Skip step");
    let labels = "import('../../assets/format.js').then(it => [0.99995, 12345, 1.2345e-7].map(it.exact).join(' '))";
    assert_eq!(browser.evaluate(labels), "0.99995 12,345 1.2345e-7");
    let hide = |is_hidden: bool| {
        let hidden = format!("Object.defineProperty(document, 'hidden', {{value: {is_hidden}, configurable: true}})");
        browser.evaluate(&format!("{hidden}.dispatchEvent(new Event('visibilitychange'))"));
    };
    hide(true);
    browser.wait_for("#connection", "Connecting");
    hide(false);
    browser.wait_for("#connection", "Live");
    trial.delete("Rollout", "web");
    browser.wait_for(".notice", "web");
    browser.assert_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn a_team_signs_in_sees_its_namespace_and_is_refused_what_it_may_not_do() {
    let app = App::new("team");
    let token = account(&app, "reader", &["get", "list", "watch"]);
    app.deploy_and_pause(1, pausing_at(&[50]));
    let (dashboard, browser) = (Dashboard::start("--visitor-tokens --root-path /"), Browser::start());
    browser.open(&dashboard.url);
    browser.wait_for("h1", "Sign in");
    browser.press(&format!("not-a-token{ENTER}"));
    browser.wait_for("form [role=alert]", "does not accept that token");
    browser.devtools("Input.insertText", json!({"text": token}));
    browser.press(ENTER);
    browser.wait_for("#user", ":reader");
    browser.wait_for(".rows", &app.name);

    browser.press(&format!("j{ENTER}"));
    browser.order("promote");
    browser.wait_for("dialog [role=alert]", r#"cannot patch resource "rollouts/status""#);
    assert_eq!(app.after_more_passes()["currentStepIndex"], 1);
    browser.open(&format!("{}kube-system", dashboard.url));
    browser.wait_for(".notice", r#"cannot list resource "rollouts""#);
    browser.click("#sign-out");
    browser.wait_for("h1", "Sign in");
    assert_eq!(browser.evaluate("sessionStorage.length + document.cookie.length"), 0);
    browser.assert_clean();
}

#[test]
#[ignore = "needs Chromium"]
fn the_list_puts_trouble_first_works_by_keyboard_and_shows_markup_as_text() {
    let namespace = Namespace::new("list");
    let key = |name: &str| format!("{}/{name}", namespace.name);
    for number in 0..80 {
        fleet::add(&namespace, &format!("app-{number:02}"), &fleet::State::Healthy, number);
    }
    let degrade = |name| namespace.patch_status("Rollout", name, json!({"phase": "Degraded", "message": MARKUP}));
    degrade("app-70");
    let relay = Relay::start();
    let flags = format!("--namespace {} --server {}", namespace.name, relay.address);
    let (dashboard, browser) = (Dashboard::start(&flags), Browser::start());
    browser.open(&dashboard.build_link(""));
    browser.wait_for(".tally", "80 Rollouts");
    browser.wait_for(".rows li:first-child", MARKUP);
    assert!(browser.text(".rows li").lines().count() < 50);

    // The focus stays with its Rollout as that moves to the top, and is there again after a visit to its page.
    browser.press("jjjjk");
    assert_eq!(browser.focused_row(), key("app-01"));
    degrade("app-01");
    browser.wait_for(".tile.bad strong", "2");
    assert_eq!(browser.focused_row(), key("app-01"));
    browser.press(ENTER);
    browser.wait_for(".why", MARKUP);
    browser.assert_clean();
    browser.back();
    wait_until_equal("the focus is back on", || browser.focused_row(), key("app-01"));

    browser.press(&format!("/APP-7 -79x{BACKSPACE}"));
    browser.wait_for(".tally", "9 of 80");
    browser.click(".tile.good");
    browser.open(&wait_for_text(|| text(&browser.evaluate("location.href")).into(), &["state=healthy"]));
    browser.wait_for(".tally", "8 of 80");

    relay.set(Network::Cut);
    browser.wait_for("#banner", "reach the API server");
    relay.set(Network::Sound);
    let port = url::Url::parse(&dashboard.url).unwrap().port().unwrap();
    drop(dashboard);
    browser.wait_for("#banner", "server does not answer");
    browser.wait_for(".rows", "app-71");
    namespace.delete("Rollout", "app-71");
    let restarted = Dashboard::start(&format!("{flags} --port {port}"));
    browser.wait_for("body", "open the URL");
    let address = text(&browser.evaluate("location.href")).to_owned();
    assert!(!address.contains("token"), "{address}");
    browser.open(&format!("{address}#token={}", restarted.access_token.as_ref().unwrap()));
    browser.wait_for(".tally", "7 of 79");
    assert_eq!([browser.text("#connection"), browser.text("#banner")], ["Live", ""]);
    browser.assert_clean();
}
