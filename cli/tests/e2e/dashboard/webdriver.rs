//! As much of WebDriver as the tests need, against ChromeDriver and a headless Chromium.

use std::env;
use std::path::PathBuf;

use reqwest::Method;
use serde_json::{Value, json};

use super::{http, send};
use crate::support::*;

pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const BACKSPACE: &str = "\u{e003}";
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --no-proxy-server --hide-scrollbars --disable-lcd-text \
    --remote-debugging-pipe";

/// Closed when dropped, and in any case killed with the lab.
pub struct Browser {
    session: String,
    http: reqwest::Client,
    _driver: Process,
}

fn on_path(program: &str) -> PathBuf {
    let found = env::split_paths(&env::var_os("PATH").unwrap()).map(|it| it.join(program)).find(|it| it.is_file());
    found.unwrap_or_else(|| panic!("{program} is not on PATH; on Debian, apt-get install chromium chromium-driver"))
}

impl Browser {
    pub fn start() -> Self {
        let (chromium, mut command) = (on_path("chromium"), LAB.command(on_path("chromedriver")));
        let driver = command.arg("--port=0").env("TMPDIR", LAB.dir()).start();
        let port = driver.announced("started successfully on port ");
        let mut flags: Vec<_> = FLAGS.split_whitespace().collect();
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": {"binary": chromium, "args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
            "timeouts": {"script": 110_000},
        });
        let session = format!("http://127.0.0.1:{}/session", port.trim_end_matches('.'));
        let mut browser = Self { session, http: http(), _driver: driver };
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", text(&started["sessionId"]));
        browser.resize(1360, 860);
        browser
    }

    fn try_post(&self, path: &str, body: Value) -> Result<Value, String> {
        let response = send(self.http.post(format!("{}{path}", self.session)).json(&body));
        let succeeded = response.status().is_success();
        let value = RUNTIME.block_on(response.json::<Value>()).unwrap()["value"].take();
        if succeeded { Ok(value) } else { Err(value["message"].to_string()) }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.try_post(path, body).unwrap()
    }

    /// A command of Chromium's DevTools protocol.
    #[track_caller]
    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    pub fn resize(&self, width: u64, height: u64) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", size);
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    pub fn back(&self) {
        self.post("/back", json!({}));
    }

    /// The value of an expression, once it has settled if it is a promise.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return ({expression})"), "args": []}))
    }

    /// Of all that match, a line each.
    pub fn text(&self, selector: &str) -> String {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        text(&self.evaluate(&format!("{all}.map(it => it.textContent).join('\\n')"))).into()
    }

    #[track_caller]
    pub fn wait_for(&self, selector: &str, words: &str) {
        eventually(&format!("{selector} shows {words:?}"), || match self.text(selector) {
            shown if shown.contains(words) => Ok(()),
            shown => Err(format!("{shown}\nin {}\n{:?}", self.text("body"), self.faults())),
        });
    }

    /// With the pointer, once there is such an element and nothing covers it.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        eventually(&format!("{selector} can be clicked"), || {
            let element = self.try_post("/element", json!({"using": "css selector", "value": selector}))?;
            // ChromeDriver takes what is under the bar at the top for visible.
            let reveal = "arguments[0].scrollIntoView({block: 'nearest'})";
            self.try_post("/execute/sync", json!({"script": reveal, "args": [element]}))?;
            self.try_post(&format!("/element/{}/click", text(&element[ELEMENT])), json!({}))
        });
    }

    /// Into whatever has the focus.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Value>()});
        self.post("/actions", json!({"actions": [keyboard]}));
    }

    /// Exceptions, and breaches of the content security policy, since the last call.
    pub fn faults(&self) -> Vec<Value> {
        let mut entries: Vec<Value> = serde_json::from_value(self.post("/se/log", json!({"type": "browser"}))).unwrap();
        entries.retain(|entry| entry["source"] != "network");
        entries
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = RUNTIME.block_on(async { self.http.request(Method::DELETE, &self.session).send().await });
    }
}
