use serde_json::{Value, from_value, json};

use super::*;

fn metric(written: Value, measurements: &[(&str, &str)]) -> Value {
    let spec = json!({"args": [{"name": "least", "value": "0.95"}], "metrics": [written]});
    let measured = |(value, message): &(&str, &str)| json!({"phase": "Failed", "value": value, "message": message});
    let result = json!({"name": "m", "measurements": measurements.iter().map(measured).collect::<Value>()});
    json!(metric::all(&from_value(spec).unwrap(), &from_value(json!({"metricResults": [result]})).unwrap())[0])
}

fn plots(condition: &str, values: &[&str]) -> Value {
    let measurements: Vec<_> = values.iter().map(|value| (*value, "")).collect();
    metric(json!({"name": "m", "successCondition": condition}), &measurements)["plots"].take()
}

fn rollout(strategy: Value, mut status: Value) -> RolloutView {
    status["observedGeneration"] = "1".into();
    RolloutView::new(json!({"metadata": {"generation": 1}, "spec": {"strategy": strategy}, "status": status}).into())
}

#[test]
fn a_plot_has_the_numbers_that_the_condition_compares() {
    assert_eq!(
        plots("result[1] >= {{ args.least }}", &["[1,0.5]", "[1,NaN]", "[]", "", "[+Inf,2]"]),
        json!([{
            "subject": "result[1]",
            "thresholds": [{"condition": "success", "operator": ">=", "value": 0.95}],
            "numbers": [[0.5], [null], [], [], [2.0]],
        }])
    );
    assert_eq!(plots("max(result) < 3", &["[1,-Inf]", "2"])[0]["numbers"], json!([[1.0, null], [2.0]]));
    assert_eq!(plots("asFloat(result.a[0].b) < 3", &[r#"{"a":[{"b":"1.5"}]}"#])[0]["numbers"], json!([[1.5]]));
    assert_eq!(plots("result == true", &["true", "NaN"]), json!([]));
}

#[test]
fn a_comparison_has_each_checks_difference_and_tolerance() {
    let checks = json!([
        {"name": "errors", "tolerance": "25%"},
        {"name": "latency", "histogram": "h", "quantile": 0.75},
        {"name": "idle"},
    ]);
    let message = "idle: not enough traffic yet: 0 canary and 9 stable requests. \
                   errors: the canary is worse: the difference is +50.00 points (between +25.00 and +75.00)";
    let written = json!({"name": "m", "provider": {"plugin": {"serin/compare": {"checks": checks}}}});
    assert_eq!(
        metric(written, &[("[0.500000,0.1,0.000000]", message), ("", "connection refused")])["checks"],
        json!([
            {"name": "errors", "tolerance": 0.25, "difference": 0.5, "interval": [0.25, 0.75]},
            {"name": "latency", "tolerance": 0.125, "difference": 0.1, "interval": null},
            {"name": "idle", "tolerance": 0.005, "difference": null, "interval": null},
        ])
    );
}

/// The defaults and the message's form are the provider's own, so this has it judge two sides that are alike.
#[tokio::test]
async fn a_gauge_agrees_with_the_real_comparison() {
    #[allow(deprecated, reason = "nothing here speaks TLS")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let counts = async |request: axum::extract::Request| {
        let series = |(le, count): (&str, u32)| {
            let values: Value = (0..200).map(|step| json!([step * 10, count.to_string()])).collect();
            json!({"metric": {"le": le}, "values": values})
        };
        let query = request.uri().to_string();
        let body = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
        let result = match query + &String::from_utf8_lossy(&body) {
            query if query.contains("buckets") => [("1", 95_000), ("+Inf", 100_000)].map(series).to_vec(),
            query => vec![series(("", if query.contains("failures") { 1000 } else { 100_000 }))],
        };
        axum::Json(json!({"status": "success", "data": {"resultType": "matrix", "result": result}}))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(counts)).into_future());
    let checks = json!([
        {"name": "errors", "errors": "failures", "requests": "requests"},
        {"name": "latency", "histogram": "buckets"},
    ]);
    let sides = json!({"prometheus": {"address": address}, "canary": "v='a'", "stable": "v='b'", "step": "10s"});
    let mut written = json!({"name": "m", "provider": {"plugin": {"serin/compare": sides}}});
    written["provider"]["plugin"]["serin/compare"]["checks"] = checks;
    let spec = from_value(json!({"metrics": [written]})).unwrap();
    let span = [0, 1900].map(|second| Timestamp::from_second(second).unwrap());
    let mut replayer = serin_analysis::replay::Replayer::new(Default::default());
    let status = replayer.play(&spec, &Default::default(), |_| Default::default(), span).await.status;

    let shown = json!(metric::all(&spec, &status)[0]);
    let message = shown["measurements"][0]["message"].as_str().unwrap();
    for (at, name) in ["errors", "latency"].into_iter().enumerate() {
        let number =
            |path: &str| shown.pointer(&format!("/checks/{at}/{path}")).and_then(Value::as_f64).expect(message);
        let points = (number("tolerance") * 1e8).round() / 1e6;
        assert!(message.contains(&format!("{name}: the canary is within {points} points")), "{points}: {message}");
        assert!(number("interval/0") < number("difference") && number("difference") < number("interval/1"), "{shown}");
        assert!(number("interval/1") < 2.0 * number("tolerance"), "{shown}");
    }
}

#[test]
fn only_a_pause_without_a_timer_awaits_promotion() {
    let canary = json!({"canary": {"steps": [{"pause": {"duration": 90}}, {"pause": {}}]}});
    let paused = |reason: &str, step: i32| {
        let pause = json!({"reason": reason, "startTime": "2026-01-01T00:00:00Z"});
        json!({"phase": "Paused", "currentStepIndex": step, "pauseConditions": [pause]})
    };
    for (strategy, status, expected) in [
        (canary.clone(), paused("CanaryPauseStep", 0), false),
        (canary.clone(), paused("CanaryPauseStep", 1), true),
        (canary.clone(), paused("InconclusiveAnalysisRun", 0), true),
        (json!({"blueGreen": {"autoPromotionSeconds": 9}}), paused("BlueGreenPause", 0), false),
        (json!({"blueGreen": {"autoPromotionEnabled": false}}), paused("BlueGreenPause", 0), true),
    ] {
        assert_eq!(RolloutRow::new(&rollout(strategy, status.clone())).awaits_promotion, expected, "{status}");
    }
    assert_eq!(
        json!(step::all(&rollout(canary, paused("CanaryPauseStep", 0)))),
        json!([
            {"kind": "pause", "detail": "1m 30s", "state": "current", "until": "2026-01-01T00:01:30Z"},
            {"kind": "pause", "detail": "", "state": "ahead"},
        ])
    );
}

#[test]
fn a_routers_weights_become_percentages() {
    let strategy =
        json!({"canary": {"trafficRouting": {"maxTrafficWeight": 1000, "nginx": {}, "plugins": {"a/b": {}}}}});
    let weights = json!({"canary": {"weight": 5}, "stable": {"weight": 995}});
    let status = json!({"currentPodHash": "new", "stableRS": "old", "canary": {"weights": weights}});
    assert_eq!(
        json!(Traffic::new(&rollout(strategy, status), &[])),
        json!({"routers": ["nginx", "a/b"], "verified": null, "shares": [
            {"role": "stable", "hash": "old", "percent": 99.5},
            {"role": "canary", "hash": "new", "percent": 0.5},
        ]})
    );
}
