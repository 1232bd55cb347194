//! The server, asked as a browser would ask: hosts, origins, tokens and limits.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Dashboard, account, frame_with, send};
use crate::support::*;

const READ: [&str; 3] = ["get", "list", "watch"];

#[track_caller]
fn expect(request: RequestBuilder, code: u16, words: &str) {
    let response = send(request);
    assert_eq!(response.status(), code, "{:?}", RUNTIME.block_on(response.text()));
    let body = RUNTIME.block_on(response.text()).unwrap();
    assert!(body.contains(words), "expected {words:?} in {body}");
}

#[test]
fn locally_only_its_own_pages_may_ask_and_a_promotion_names_the_step_that_was_seen() {
    let app = App::new("dashboard");
    for flag in ["--address 0.0.0.0", "--allow-host ops.example"] {
        app.serin(&format!("dashboard --kubeconfig /absent --port 0 {flag}")).fails_with("add --visitor-tokens");
    }
    app.deploy_and_pause(1, pausing_at(&[20, 60]));
    let dashboard = Dashboard::start("--root-path /team/ops");
    let origin = dashboard.url.strip_suffix("/team/ops/").unwrap();
    let get = |path: &str| dashboard.http.get(format!("{origin}{path}"));
    let policy = send(get("/team/ops/rollout/a/b")).headers()["content-security-policy"].clone();
    assert_mentions(&policy.to_str().unwrap(), &["default-src 'none'", "frame-ancestors 'none'"]);
    assert_eq!(send(get("/")).headers()["location"], "/team/ops/");
    expect(get("/team/ops/"), 200, r#"src="/team/ops/assets/main.js""#);
    expect(get("/team/ops/").header("host", "other.example"), 403, "--allow-host");
    expect(get("/-/healthy").header("host", "10.0.0.7:3100"), 200, "ok");
    expect(get("/team/ops/api/fleet"), 403, "Serin-Dashboard");
    expect(dashboard.api(Method::GET, "session"), 200, r#""allNamespaces":true"#);

    let path = format!("rollouts/{}/web", app.name);
    let (other_dashboard, api_url) = (Dashboard::start(""), format!("{}api", dashboard.url));
    for token in
        [None, other_dashboard.access_token.as_deref(), dashboard.access_token.as_ref().map(|token| &token[1..])]
    {
        for (method, path) in
            [(Method::GET, "session"), (Method::GET, "fleet"), (Method::GET, &path), (Method::POST, &path)]
        {
            let request = dashboard.http.request(method, format!("{api_url}/{path}")).header("serin-dashboard", "1");
            let request = token.iter().fold(request.json(&json!({"action": "abort"})), RequestBuilder::bearer_auth);
            expect(request, 401, "open the URL");
        }
    }
    assert!(
        !RUNTIME.block_on(send(get("/team/ops/")).text()).unwrap().contains(dashboard.access_token.as_ref().unwrap())
    );
    let order = |body: Value| dashboard.api(Method::POST, &path).json(&body);
    let seen = frame_with(&mut send(dashboard.api(Method::GET, &path)), r#""seen":"#)["seen"].take();
    let promote = || order(json!({"action": "promote", "full": false, "seen": seen}));
    let set_image =
        |image: &str| order(json!({"action": "setImage", "container": "web", "image": image, "seen": seen}));
    expect(promote().header("origin", "http://localhost:1"), 403, "another origin");
    expect(dashboard.api(Method::POST, &path).body(r#"{"action":"abort"}"#), 415, "application/json");
    expect(order(json!({"action": "abort", "dryRun": true})), 422, "dryRun");
    expect(set_image(""), 422, "an image");
    expect(set_image(&"a".repeat(5000)), 413, "limit");
    expect(dashboard.api(Method::GET, &format!("{path}%2Fstatus")), 422, "is not a Rollout name");
    expect(dashboard.api(Method::GET, &format!("{path}-2")), 404, "not found");
    let older = merged(seen.clone(), json!({"version": {"hash": "older"}}));
    expect(order(json!({"action": "abort", "seen": older})), 422, "moved on");

    let mut fleet = send(dashboard.api(Method::GET, &format!("fleet?namespace={}", app.name)));
    assert_eq!(frame_with(&mut fleet, "/web")["rows"][0][7], 1);
    expect(promote().header("origin", origin), 200, "promoted");
    app.wait_for_pause_at(3);
    expect(promote(), 422, "moved on");
    assert_eq!(app.status()["currentStepIndex"], 3);

    let target = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web"});
    let spec = json!({"scaleTargetRef": target, "maxReplicas": 7});
    let kind = "HorizontalPodAutoscaler";
    app.apply_json(&object(kind, "h", spec));
    let mut page = send(dashboard.api(Method::GET, &path));
    assert_eq!(frame_with(&mut page, r#"{"HorizontalPod"#)[kind]["found"][0]["max"], 7);
    let spec = json!({"scaleTargetRef": target, "triggers": [{"type": "cron", "metadata": {}}]});
    app.apply_json(&object("ScaledObject", "s", spec));
    let scaler = frame_with(&mut page, r#""sources":["cron"]"#)["ScaledObject"]["found"][0].take();
    assert_eq!([&scaler["name"], &scaler["why"]["kind"]], ["s", "ScaledObject"]);
    expect(order(json!({"action": "pause"})), 200, "paused");
    let shown = frame_with(&mut page, r#""held":true"#)["rollout"].take();
    assert_eq!(
        [&shown["steps"][3]["state"], &shown["revisions"][1]["replicaSets"][0]["roles"][0]],
        ["current", "stable"]
    );
    expect(order(json!({"action": "resume"})), 200, "resumed");
    assert_eq!(frame_with(&mut page, r#""held":false"#)["rollout"]["step"], 3);
    assert_eq!(app.after_more_passes()["currentStepIndex"], 3);
    expect(order(json!({"action": "restart"})), 200, "restart");
    assert!(app.get("Rollout", "web")["spec"]["restartAt"].is_string());
    app.delete("Rollout", "web");
    assert_eq!(frame_with(&mut fleet, r#""gone":[""#)["gone"][0], format!("{}/web", app.name));
    assert_mentions(&frame_with(&mut page, r#"{"problem""#)["problem"]["message"], &["was deleted"]);
}

#[test]
fn each_visitor_has_only_the_rights_of_their_own_token_and_only_while_it_lasts() {
    let (shop, bank) = (Namespace::new("visitors"), Namespace::new("visitors"));
    let mut unserved = rollout("web", 0, json!({}));
    unserved["metadata"]["labels"] = json!({INSTANCE_LABEL: "nobody"});
    shop.apply_json(&unserved);
    let [reader, writer, other] =
        [account(&shop, "reader", &READ), account(&shop, "writer", &["*"]), account(&bank, "other", &READ)];
    // The kubeconfig is the admin's, with a client certificate, which the API server would prefer to any token.
    let dashboard =
        Dashboard::start("--visitor-tokens --max-visitors 2 --allow-host ops.example --loglevel trace -v 9");
    let get = |path: &str, token: &str| dashboard.api(Method::GET, path).bearer_auth(token);
    let (fleet, web) = (format!("fleet?namespace={}", shop.name), format!("rollouts/{}/web", shop.name));
    let pause = |token: &str| dashboard.api(Method::POST, &web).bearer_auth(token).json(&json!({"action": "pause"}));
    let open = |token: &str| wait_until("the role is honoured", || send(get(&web, token)), |it| it.status() == 200);

    expect(dashboard.api(Method::GET, &fleet), 401, "sign in");
    expect(get(&fleet, " x y"), 401, "sign in");
    expect(get(&fleet, "not-a-token"), 401, "rejected");
    let mut readers_page = open(&reader);
    let home = format!(r#""allNamespaces":false,"namespace":"{}""#, shop.name);
    expect(get("session", &reader).header("host", "ops.example"), 200, &home);
    expect(pause(&reader), 403, "cannot patch resource");
    let mut readers_fleet = send(get(&fleet, &reader));
    assert_eq!(frame_with(&mut readers_fleet, "/web")["rows"][0][0], format!("{}/web", shop.name));

    // A second token of theirs would take the last place.
    let second = shop.kubectl("create token reader --duration=2h").succeeds();
    expect(get("session", second.trim()), 429, "half of");

    // That table is in memory now, and is not theirs.
    for path in [&fleet, "fleet"] {
        let body = RUNTIME.block_on(send(get(path, &other)).text()).unwrap();
        assert!(body.contains(r#""code":403"#) && !body.contains("/web"), "{body}");
    }
    expect(get(&web, &other), 403, "cannot get resource");

    // An idle visitor gives way, and those with a page open do not.
    let mut writers_page = open(&writer);
    expect(get("session", &other), 429, "--max-visitors");
    expect(pause(&writer), 200, "paused");
    let streams: Vec<_> = (1..16).map(|_| send(get(&fleet, &writer))).collect();
    assert!(streams.iter().all(|stream| stream.status() == 200));
    expect(get(&fleet, &writer), 429, "16 live pages");
    drop(streams);
    wait_until_equal("closed pages give their seats back", || send(get(&fleet, &writer)).status(), 200);

    shop.delete("ServiceAccount", "reader");
    shop.delete("RoleBinding", "writer");
    for (stream, code) in [(&mut writers_page, 403), (&mut readers_fleet, 401), (&mut readers_page, 401)] {
        assert_eq!(frame_with(stream, r#"{"problem""#)["problem"]["code"], code);
        assert_eq!(RUNTIME.block_on(stream.chunk()).unwrap(), None);
    }
    let log = dashboard.process.output();
    assert!(log.contains(":writer") && [reader, writer, other].iter().all(|token| !log.contains(token)), "{log}");
}
