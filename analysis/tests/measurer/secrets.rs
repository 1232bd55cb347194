use axum::http::StatusCode;
use serde_json::{Value, json};
use serin_analysis::run::RunStep;
use serin_analysis::{MeasurerOptions, Secrets};

use crate::server::{Request, Server, ok, vector};
use crate::{measurer, spec, step};

/// One measurement of a run whose argument `token` is `secret`, and what the run then stores and announces.
async fn run(settings: Value, condition: &str, secret: Option<&str>) -> RunStep {
    let mut spec = spec(settings);
    spec.args = serde_json::from_value(json!([{"name": "token", "valueFrom": {"secretKeyRef": {}}}])).unwrap();
    spec.metrics[0].consecutive_error_limit = Some(0.into());
    spec.metrics[0].success_condition = condition.into();
    let mut secrets = Secrets::default();
    secret.inspect(|secret| secrets.insert("token", *secret));
    let due = step(&spec, &[]).due.remove(0);
    step(&spec, &[measurer(MeasurerOptions::default()).measure("shop", due, secrets).await])
}

fn echo(request: &Request) -> String {
    let query = &request.form["query"];
    let encoded: String = url::form_urlencoded::byte_serialize(query.as_bytes()).collect();
    let login = request.headers["authorization"].to_str().unwrap();
    format!("{query} {query:?} {encoded} {} {login} {}", json!(query), &query[..12])
}

#[tokio::test]
async fn a_secret_reaches_the_provider_and_nothing_else() {
    const SECRET: &str = "ZQX1\"ZQX2 &/ZQX3\n";
    let mut server = Server::start().await;
    let login = json!({"authentication": {"basicAuth": {"username": "me", "password": "{{args.token}}"}}});
    let settings = server.metric("up{a='{{args.token}}'}", login);
    for (refuse, condition) in [(true, ""), (false, "false"), (false, "result[0] > {{args.token}}")] {
        let answer = async {
            let request = server.next().await;
            assert_eq!(request.form["query"], format!("up{{a='{SECRET}'}}"));
            let echo = echo(&request);
            if refuse {
                request.reply((
                    StatusCode::BAD_REQUEST,
                    json!({"status": "error", "errorType": "bad_data", "error": echo}).to_string(),
                ));
            } else {
                request.reply(vector("1", &[&echo]));
            }
        };
        let (step, ()) = tokio::join!(run(settings.clone(), condition, Some(SECRET)), answer);
        assert_eq!(step.status.metric_results[0].metadata["ResolvedPrometheusQuery"], "up{a='*****'}");
        let shown = format!("{step:?}");
        assert!(shown.matches("*****").count() > 5 && !shown.contains("ZQX") && !shown.contains("WlFY"), "{shown}");
    }
}

#[tokio::test]
async fn a_secret_number_is_judged_but_not_shown() {
    let mut server = Server::start().await;
    let running =
        run(server.metric("vector({{args.token}})", json!({})), "result[0] == {{args.token}}", Some("4711.0"));
    let (step, ()) = tokio::join!(running, async { server.next().await.reply(vector("4711", &[])) });
    let measurement = &step.status.metric_results[0].measurements[0];
    assert_eq!((measurement.phase.as_str(), &*measurement.value), ("Successful", "[*****]"));
}

#[tokio::test]
async fn a_secret_that_was_not_handed_over_ends_the_run() {
    let server = Server::start().await;
    let step = run(server.metric("{{args.token}}", json!({})), "", None).await;
    assert_eq!(step.status.message, "Unable to resolve metric arguments: argument \"token\" was not supplied");
    assert!(server.is_idle());
}

#[tokio::test]
async fn a_secret_is_masked_in_a_vendors_value_and_resolved_query() {
    let mut server = Server::start().await;
    let metric = json!({"name": "m", "provider": {"newRelic": {"query": "WHERE id = '{{args.token}}'"}}});
    let spec = json!({"metrics": [metric], "args": [{"name": "token", "valueFrom": {"secretKeyRef": {}}}]});
    let (spec, measurer) = (serde_json::from_value(spec).unwrap(), measurer(MeasurerOptions::default()));
    let keys = [("base-url-nerdgraph", &*server.address), ("personal-api-key", "ZQX-00003"), ("account-id", "77")];
    let mut secrets = Secrets::default();
    secrets.insert("token", "hunter2");
    secrets.set_profile(Ok(keys.map(|(key, value)| (key.into(), value.into())).into()));

    let reply = ok(json!({"data": {"actor": {"account": {"nrql": {"results": [{"id": "hunter2"}]}}}}}));
    let measuring = measurer.measure("shop", step(&spec, &[]).due.remove(0), secrets);
    let (measured, [request]) = server.answer(measuring, [reply]).await;
    assert_eq!(request.json()["variables"]["nrql"], "WHERE id = 'hunter2'");
    let result = step(&spec, &[measured]).status.metric_results.remove(0);
    assert_eq!(result.metadata["ResolvedNewRelicQuery"], "WHERE id = '*****'");
    assert_eq!(result.measurements[0].value, r#"{"id":"*****"}"#);
}
