//! What empty and NaN results become under each policy.

use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use jiff::SignedDuration;
use parking_lot::Mutex;
use serde_json::json;
use serin_analysis::no_data::NoData::{Conditions, Fail, Pass, Pause, Wait};
use serin_analysis::no_data::get_deadline;
use serin_analysis::run::{RunInput, advance};
use serin_analysis::{Measurer, MeasurerOptions, Secrets};
use serin_crds::AnalysisRunStatus;

use crate::providers::Providers;
use crate::server::{Server, ok, one, status, vector};
use crate::{NOW, assert_error, assert_value, due, measurer, spec, take};

fn empty() -> Response {
    ok(json!({"status": "success", "data": {"resultType": "vector", "result": []}}))
}

#[tokio::test]
async fn the_metrics_policy_or_else_the_controllers_decides_in_place_of_the_conditions() {
    let mut server = Server::start().await;
    let provider = json!({"prometheus": server.metric("errors", json!({}))});
    for (own, general, phases) in [
        (None, None, ["Error", "Failed"]),
        (None, Some(Fail), ["Failed"; 2]),
        (Some(Conditions), Some(Pass), ["Error", "Failed"]),
        (Some(Wait), None, ["Running"; 2]),
        (Some(Pause), None, ["Inconclusive"; 2]),
        (Some(Pass), Some(Fail), ["Successful"; 2]),
    ] {
        let measurer = measurer(MeasurerOptions { no_data: general, ..Default::default() });
        for ((kind, reply), phase) in [("empty", empty()), ("NaN", ok(vector("NaN", &[])))].into_iter().zip(phases) {
            let mut due = due(provider.clone(), "result[0] < 1");
            due.no_data = own;
            let (measurement, _) = server.answer(take(&measurer, "shop", due, Secrets::default()), [reply]).await;
            assert_eq!((measurement.phase.as_str(), &*measurement.metadata["noData"]), (phase, kind), "{own:?}");
            assert!(measurement.message.contains("no data") && measurement.message.contains("query: errors"));
        }
    }
}

#[tokio::test]
async fn a_policy_covers_a_vendors_empty_reply_but_no_error_and_no_result_with_a_number() {
    let mut server = Server::start().await;
    let providers = Providers::at(&server, MeasurerOptions { no_data: Some(Pass), ..Default::default() });
    assert_value(&server.answer(providers.measure("graphite", "false"), [ok("[]")]).await.0, "[]");
    assert_error(&server.answer(providers.measure("prometheus", "false"), [status(500, "")]).await.0, "500");

    let mixed = ok(r#"{"data":{"resultType":"matrix","result":[{"values":[[1,"NaN"],[2,"0"]]}]}}"#);
    let (measurement, _) = server.answer(providers.measure("prometheus", "false"), [mixed]).await;
    assert_eq!((measurement.phase.as_str(), measurement.metadata.get("noData")), ("Failed", None));
}

#[tokio::test]
async fn waiting_counts_for_nothing_until_data_comes_or_patience_ends() {
    let mut server = Server::start().await;
    let nan = || ok(vector("NaN", &[]));
    for (policy, replies, seconds, phase) in [
        (Some(Wait), vec![empty(), empty(), one()], 22, "Successful"),
        (Some(Wait), vec![empty(), status(500, ""), empty(), empty()], 25, "Inconclusive"),
        (None, vec![nan(), nan(), one()], 22, "Successful"),
        (None, vec![nan(), empty(), nan(), status(500, "")], 25, "Inconclusive"),
    ] {
        let (mut spec, clock) = (spec(server.metric("up", json!({}))), Arc::new(Mutex::new(NOW)));
        spec.metrics[0].success_condition = "result[0] != 0".into();
        let options =
            MeasurerOptions { no_data: policy, no_data_patience: Duration::from_secs(25), ..Default::default() };
        let now = clock.clone();
        let measurer = Measurer::new(options, Arc::new(move || *now.lock()));
        let next = |status: &AnalysisRunStatus, measured: &[_]| {
            advance(&RunInput { spec: &spec, status, measured, in_flight: &[], now: *clock.lock() })
        };
        let mut status = AnalysisRunStatus::default();
        for reply in replies {
            let measuring = measurer.measure("shop", next(&status, &[]).due.remove(0), Secrets::default());
            let step = next(&status, &[server.answer(measuring, [reply]).await.0]);
            assert!(step.due.is_empty(), "{step:?}");
            let latest = step.status.metric_results[0].measurements.last().unwrap();
            let deadline = get_deadline(latest).map(|time| time.as_second() - NOW.as_second());
            assert_eq!(deadline, (!latest.phase.is_final()).then_some(25), "{latest:?}");
            step.wake_at.inspect(|time| *clock.lock() = *time + SignedDuration::from_millis(250));
            status = step.status;
        }
        let result = &status.metric_results[0];
        assert_eq!((status.phase.as_str(), result.count, result.measurements.len()), (phase, 1, 1), "{status:?}");
        assert!((seconds..seconds + 2).contains(&(clock.lock().as_second() - NOW.as_second())), "{status:?}");
        let expected_start = if phase == "Successful" { *clock.lock() } else { NOW };
        assert_eq!(result.measurements[0].started_at.unwrap().0.as_second(), expected_start.as_second());
    }
}

#[tokio::test]
async fn the_controllers_policy_leaves_a_webhooks_empty_reply_alone() {
    let mut server = Server::start().await;
    let web = json!({"web": {"url": server.metric("", json!({}))["address"]}});
    let measurer = measurer(MeasurerOptions { no_data: Some(Fail), ..Default::default() });
    let (measurement, _) = server.answer(take(&measurer, "shop", due(web, ""), Secrets::default()), [ok("")]).await;
    assert_eq!(measurement.phase.as_str(), "Successful");
}

#[tokio::test]
async fn a_partial_reply_can_fail_and_passes_only_under_the_conditions_policy() {
    let mut server = Server::start().await;
    let thanos = vector("1", &["receive series from store-1: connection refused"]);
    let victoria_metrics = r#"{"isPartial":true,"data":{"resultType":"vector","result":[{"value":[1,"1"]}]}}"#;
    let series = |status_code| json!([{"Id": "a", "Values": [1], "StatusCode": status_code}]);
    let partial_series = json!({"MetricDataResults": series("PartialData")});
    let exceeded = json!({"MetricDataResults": series("Complete"), "Messages": [{"Code": "MaxMetricsExceeded"}]});
    for (name, reply) in [
        ("prometheus", thanos),
        ("prometheus", victoria_metrics.into()),
        ("cloudWatch", partial_series.to_string()),
        ("cloudWatch", exceeded.to_string()),
    ] {
        for (policy, condition, expected) in [
            (None, "len(result) > 0", "Running"),
            (None, "false", "Failed"),
            (Some(Wait), "false", "Failed"),
            (Some(Pause), "true", "Inconclusive"),
            (Some(Pass), "true", "Running"),
            (Some(Conditions), "true", "Successful"),
        ] {
            let providers = Providers::at(&server, MeasurerOptions { no_data: policy, ..Default::default() });
            let (measurement, _) = server.answer(providers.measure(name, condition), [ok(&reply)]).await;
            assert_eq!(measurement.phase.as_str(), expected, "{reply} {policy:?} {condition}");
        }
    }
}

#[tokio::test]
async fn only_a_test_for_the_providers_own_form_of_missing_data_lets_it_pass() {
    let (mut server, providers) = Providers::start().await;
    let cloud_watch = json!({"MetricDataResults": [{"Id": "a", "Values": [0]}, {"Id": "b", "Values": []}]}).to_string();
    let new_relic = json!({"data": {"actor": {"account": {"nrql": {"results": [{"errors": null}]}}}}}).to_string();
    for (name, reply, unguarded, guarded) in [
        ("web", "", "result != 'red'", ""),
        ("web", "", "result != 'red'", "result == ''"),
        ("web", "{}", "result.state != 'red'", "result.state == nil"),
        ("web", "[]", "all(result, len(.errors) == 0)", "len(result) == 0"),
        ("web", r#""NaN""#, "!(asFloat(result) > 1)", "isNaN(asFloat(result))"),
        ("web", r#"{"rate":"NaN"}"#, "!(asFloat(result.rate) > 1)", "result.rate == 'NaN'"),
        ("web", r#"{"data":[]}"#, "all(result.data, .errors < 1)", "len(result.data) == 0"),
        ("web", r#"{"ok":true,"data":[]}"#, "all(result.data, .errors < 1)", "result.ok"),
        ("web", r#"{"ok":true,"data":[]}"#, "sum(result.data) < 1", "(first(result.data) ?? 0) < 1"),
        ("web", r#"{"a":[1],"b":[]}"#, "len(result.a) > 0 && all(result.b, # < 1)", "len(result.b) == 0"),
        ("web", r#"[{"a":[0]},{"a":[]}]"#, "all(result, all(.a, # < 1))", "any(result, .a == [])"),
        ("web", r#"{"rate":"+Inf","le":"+Inf"}"#, "asFloat(result.rate) > 1", "result.rate == '+Inf'"),
        ("web", "[null]", "result[0] != 'red'", "result[0] == nil"),
        ("datadog", r#"{"series": []}"#, "result != 1", "default(result, 0) < 1"),
        ("newRelic", &new_relic, "len(result) > 0 && result.errors != 1", "(result.errors ?? 0) < 1"),
        ("cloudWatch", &cloud_watch, "len(result) > 0 && all(result[1].Values, # < 1)", "len(result[1].Values) == 0"),
    ] {
        for (condition, expected) in [(unguarded, "Running"), (guarded, "Successful")] {
            let (measurement, _) = server.answer(providers.measure(name, condition), [ok(reply)]).await;
            assert_eq!(measurement.phase.as_str(), expected, "{name} {condition}: {measurement:?}");
        }
    }
}
