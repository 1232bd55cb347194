//! The hosted services cannot run here. Their requests and replies are as their API references describe them.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::json;

use super::*;
use crate::testing::{data, subject};

struct Heard {
    /// The method and the path.
    line: String,
    headers: HeaderMap,
    body: String,
}

/// Gives the replies in turn, each with `Retry-After: 7`, and then 200 with no body.
struct Receiver {
    address: String,
    heard: Arc<Mutex<Vec<Heard>>>,
    courier: Courier,
}

impl Receiver {
    async fn start(replies: &[(u16, &'static str)]) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, heard) = (listener.local_addr().unwrap().to_string(), Arc::new(Mutex::new(Vec::new())));
        let (replies, log) = (Arc::new(Mutex::new(VecDeque::from(replies.to_vec()))), heard.clone());
        let answer = move |method: Method, uri: Uri, headers, body| async move {
            log.lock().push(Heard { line: format!("{method} {uri}"), headers, body });
            let (status, body) = replies.lock().pop_front().unwrap_or((200, ""));
            (StatusCode::from_u16(status).unwrap(), [("retry-after", "7")], body)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        let allowed = ["allowed.test".parse().unwrap()].into_iter().collect();
        Self { address, heard, courier: Courier::new(allowed) }
    }

    /// `HOST` in the settings is this receiver.
    fn config(&self, is_tenants: bool, kind: &str, settings: &str, template: &str) -> Config {
        let settings = settings.replace("HOST", &self.address);
        let entries = data(&[(&format!("service.{kind}.it"), &settings), ("template.t", template)]);
        Config::parse("ops", is_tenants, &entries, data(&[("token", "hunter2-hunter2\n")]))
    }

    async fn send(&self, config: &Config, recipient: &str) -> Result<(), Failure> {
        let to = Destination { service: "it".into(), recipient: recipient.into() };
        self.courier.deliver(config, &to, &config.render(&["t".into()], &to, &subject())?).await
    }
}

#[tokio::test]
async fn each_service_gets_the_request_that_it_documents() {
    let facts = r#"facts: '[{"name": "Pods", "value": {{.rollout.spec.replicas}}}]'"#;
    let title = json!({"type": "TextBlock", "text": "T", "wrap": true, "size": "Large", "weight": "Bolder"});
    let blocks = json!([title, {"type": "TextBlock", "text": "hi web", "wrap": true},
        {"type": "FactSet", "facts": [{"title": "Pods", "value": "4"}]}]);
    for (kind, settings, part, line, authorization, body) in [
        (
            "webhook",
            "{url: 'http://HOST/a/', headers: [{name: Authorization, value: token $token}]}",
            r#"webhook: {it: {method: PUT, path: '/{{.recipient}}?x=1', body: '{"a": 1}'}, other: {body: '{{fail 1}}'}}"#,
            "PUT /a/dev?x=1",
            "token hunter2-hunter2",
            json!({"a": 1}),
        ),
        ("webhook", "url: http://a:b%2B@HOST/a", "", "GET /a", "Basic YTpiKw==", json!("hi web")),
        (
            "teams",
            "recipientUrls: {dev: 'http://HOST/t'}",
            &format!("teams: {{title: T, {facts}}}"),
            "POST /t",
            "",
            json!({"@type": "MessageCard", "@context": "https://schema.org/extensions", "title": "T", "text": "hi web",
                "sections": [{"facts": [{"name": "Pods", "value": 4}]}]}),
        ),
        (
            "teams-workflows",
            "recipientUrls: {dev: 'http://HOST/t'}",
            &format!("teams-workflows: {{title: T, {facts}}}"),
            "POST /t",
            "",
            json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive",
                "content": {"type": "AdaptiveCard", "version": "1.4", "body": blocks}}]}),
        ),
        (
            "googlechat",
            "webhooks: {dev: 'http://HOST/m?key=k'}",
            "googlechat: {threadKey: a&b, cardsV2: '- header: {title: T}'}",
            "POST /m?key=k&threadKey=a%26b&messageReplyOption=REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD",
            "",
            json!({"cardsV2": [{"cardId": "card-0", "card": {"header": {"title": "T"}}}]}),
        ),
        (
            "grafana",
            "{apiUrl: 'http://HOST/api', apiKey: $token}",
            "",
            "POST /api/annotations",
            "Bearer hunter2-hunter2",
            json!({"time": 1_700_000_000_000_i64, "tags": ["dev"], "text": "hi web"}),
        ),
        (
            "alertmanager",
            "{targets: ['127.0.0.1:1', 'HOST'], basicAuth: {username: a, password: b}}",
            "alertmanager: {labels: {rollout: '{{.rollout.metadata.name}}'}}",
            "POST /api/v2/alerts",
            "Basic YTpi",
            json!([{"labels": {"alertname": "t", "rollout": "web"}, "startsAt": "2023-11-14T22:13:20Z"}]),
        ),
        (
            "pagerduty",
            "{token: $token, from: a@b.c, apiURL: 'http://HOST'}",
            "pagerduty: {title: T, urgency: High, body: B, priorityID: P1}",
            "POST /incidents",
            "Token token=hunter2-hunter2",
            json!({"incident": {"type": "incident", "title": "T", "urgency": "high",
                "service": {"id": "dev", "type": "service_reference"}, "body": {"type": "incident_body", "details": "B"},
                "priority": {"id": "P1", "type": "priority_reference"}}}),
        ),
        (
            "pagerdutyv2",
            "{serviceKeys: {dev: $token}, apiURL: 'http://HOST'}",
            "pagerdutyv2: {summary: S, severity: critical, source: web, dedupKey: k}",
            "POST /v2/enqueue",
            "",
            json!({"routing_key": "hunter2-hunter2", "event_action": "trigger", "dedup_key": "k", "client": "Serin",
                "payload": {"summary": "S", "severity": "critical", "source": "web"}}),
        ),
    ] {
        let receiver = Receiver::start(&[]).await;
        let config =
            receiver.config(false, kind, settings, &format!("message: hi {{{{.rollout.metadata.name}}}}\n{part}"));
        assert_eq!(config.complaints(), [""; 0]);
        receiver.send(&config, "dev").await.map_err(|failure| config.explain(&failure)).unwrap();
        let heard = receiver.heard.lock().pop().unwrap();
        let sent = serde_json::from_str(&heard.body).unwrap_or(json!(heard.body));
        let header = heard.headers.get("authorization").map_or("", |value| value.to_str().unwrap());
        assert_eq!((heard.line.as_str(), header, sent), (line, authorization, body), "{kind}");
    }
}

#[tokio::test]
async fn slack_keeps_a_thread_for_each_key() {
    let receiver = Receiver::start(&[(200, r#"{"ok": true, "channel": "C1", "ts": "1.5"}"#); 5]).await;
    for part in
        ["groupingKey: a", "groupingKey: a, deliveryPolicy: PostAndUpdate", "groupingKey: a, deliveryPolicy: Update"]
            .into_iter()
            .chain([r#"groupingKey: b, icon: ':x:', blocks: '[{"type": "divider"}]', notifyBroadcast: true"#])
    {
        let template = format!("{{message: a&b, slack: {{{part}}}}}");
        let config = receiver.config(false, "slack", "{token: $token, apiURL: 'http://HOST/'}", &template);
        receiver.send(&config, "dev").await.unwrap();
    }
    let heard: Vec<_> = receiver.heard.lock().iter().map(|it| format!("{} {}", it.line, it.body)).collect();
    let update = "POST /chat.update text=a%26b&channel=C1&ts=1.5&as_user=true";
    let rich = "icon_emoji=%3Ax%3A&blocks=%5B%7B%22type%22%3A%22divider%22%7D%5D&channel=dev&reply_broadcast=true";
    let post = |rest: &str| format!("POST /chat.postMessage text=a%26b&{rest}");
    assert_eq!(heard, [&post("channel=dev"), update, &post("channel=dev&thread_ts=1.5"), update, &post(rich)]);
}

#[tokio::test]
async fn a_failure_says_whether_to_try_again_and_shows_no_credential() {
    let hook = ("webhook", "{url: 'http://HOST/T0PS3CR3T', headers: [{name: A, value: $token}]}");
    let (slack, teams) =
        (("slack", "{token: t0, apiURL: 'http://HOST/'}"), ("teams", "recipientUrls: {dev: 'http://HOST'}"));
    for ((kind, settings), reply, is_transient, said) in [
        (hook, (429, ""), true, "the receiver answered 429 Too Many Requests"),
        (hook, (503, "no\nway"), true, "answered 503 Service Unavailable: no way"),
        (hook, (401, "hunter2-hunter2 may not /T0PS3CR3T"), false, "Unauthorized: ***** may not *****"),
        (slack, (200, r#"{"ok": false, "error": "channel_not_found"}"#), false, "Slack refused it: channel_not_found"),
        (slack, (200, r#"{"ok": false, "error": "internal_error"}"#), true, "internal_error"),
        (teams, (200, "Microsoft Teams endpoint returned HTTP error 429"), true, "Teams refused it"),
        (("webhook", "url: http://127.0.0.1:1/T0PS3CR3T"), (200, ""), true, "cannot reach the receiver"),
        (("pagerduty", "{token: t0, apiURL: 'http://HOST'}"), (200, ""), false, "has no pagerduty.title"),
    ] {
        let receiver = Receiver::start(&[reply]).await;
        let config = receiver.config(false, kind, settings, "message: hi");
        let failure = receiver.send(&config, "dev").await.unwrap_err();
        let text = config.explain(&failure);
        assert!(text.contains(said) && !text.contains("T0PS") && failure.is_transient() == is_transient, "{text}");
        assert_eq!(failure.retry_after().map(|wait| wait.as_secs()), Some(7).filter(|_| reply.0 != 200));
    }
}

#[tokio::test]
async fn a_tenant_reaches_only_allowed_destinations_also_by_smtp() {
    let mut receiver = Receiver::start(&[]).await;
    let smtp = format!("{{host: 127.0.0.1, port: {}, from: a@b.c}}", receiver.address.rsplit(':').next().unwrap());
    let listed = ["allowed.test".parse().unwrap()].into_iter().collect();
    let unlisted = Destinations::default().with_protected_pod(Some(Default::default()));
    for (allowed, expected) in [(listed, "--allow-destination"), (unlisted, "--allow-loopback")] {
        receiver.courier = Courier::new(allowed);
        for (kind, settings) in
            [("webhook", "url: http://HOST"), ("alertmanager", "targets: ['HOST']"), ("email", &smtp)]
        {
            let config = receiver.config(true, kind, settings, "alertmanager: {labels: {a: b}}");
            let failure = receiver.send(&config, "a@b.c").await.unwrap_err();
            assert!(!failure.is_transient() && config.explain(&failure).contains(expected), "{kind}");
        }
    }
    assert!(receiver.heard.lock().is_empty());
}

#[test]
fn a_path_cannot_climb() {
    let below = |path| http::below(&"http://a.test/api/".parse().unwrap(), path).map(String::from);
    for path in ["..", "/repos/../admin", "x/%2E./y", "x\\..\\y", "x/.\t./y", "x/..?a", "x/.. "] {
        assert!(below(path).is_err_and(|problem| problem.contains("has .. in it")), "{path}");
    }
    assert_eq!(below("/v1..v2/a?from=../b").unwrap(), "http://a.test/api/v1..v2/a?from=../b");
}
