//! Each vendor's requests and replies, as its API documents them.

use axum::http::Method;
use axum::response::Response;
use serde_json::{Value, json};

use crate::providers::Providers;
use crate::server::{ok, status};
use crate::{assert_error, assert_value, step};

fn series(points: Value) -> Response {
    ok(json!({"status": "ok", "message": "", "series": [{"metric": "errors", "pointlist": points}]}))
}

fn columns(columns: Value) -> Response {
    ok(json!({"data": {"type": "scalar_response", "attributes": {"columns": columns}}}))
}

fn rows(rows: Value) -> Response {
    ok(json!({"data": {"actor": {"account": {"nrql": {"results": rows}}}}}))
}

fn result(id: &str, values: &[f64], state: &str) -> Value {
    let times = vec![1_799_999_940; values.len()];
    json!({"Id": id, "Label": id, "Timestamps": times, "Values": values, "StatusCode": state})
}

fn table(kind: &str, values: &[&str]) -> String {
    let rows: String = values.iter().map(|value| format!(",_result,0,{value}\r\n")).collect();
    format!("#datatype,string,long,{kind}\r\n,result,table,_value\r\n{rows}\r\n")
}

#[tokio::test]
async fn datadog_v1_judges_the_last_point_of_the_first_series() {
    let (mut server, providers) = Providers::start().await;
    let provider = json!({"datadog": {"query": "sum:errors{a:b&c}", "interval": "10m"}});
    let reply = ok(json!({"status": "ok", "series": [{"pointlist": [[1e12, 9], [2e12, 0.5]]}, {"pointlist": []}]}));
    let (measurement, [request]) = server.answer(providers.measure_with(provider, "result == 0.5", &[]), [reply]).await;
    assert_eq!((&request.method, request.uri.path()), (&Method::GET, "/api/v1/query"));
    assert_eq!(json!(request.form), json!({"query": "sum:errors{a:b&c}", "from": "1799999400", "to": "1800000000"}));
    assert_eq!([&request.headers["dd-api-key"], &request.headers["dd-application-key"]], ["ZQX-00001", "ZQX-00002"]);
    assert_value(&measurement, "0.5");
    assert!(measurement.metadata["warnings"].contains("2 series"));
}

#[tokio::test]
async fn datadog_v2_sends_a_formula_and_judges_each_group() {
    let (mut server, providers) = Providers::start().await;
    let settings = json!({"apiVersion": "v2", "queries": {"a": "x", "b": "y"}, "formula": "a/b", "aggregator": "sum"});
    let reply = columns(json!([
        {"type": "group", "name": "zone", "values": [["east"], ["north"], ["west"]]},
        {"type": "number", "name": "a/b", "values": [0.5, null, 2]},
    ]));
    let measuring = providers.measure_with(json!({"datadog": settings}), "result[1] == 2", &[]);
    let (measurement, [request]) = server.answer(measuring, [reply]).await;
    assert_eq!((&request.method, request.uri.path()), (&Method::POST, "/api/v2/query/scalar"));
    assert_eq!(request.headers["content-type"], "application/json");
    let query = |name, query| json!({"aggregator": "sum", "data_source": "metrics", "name": name, "query": query});
    let attributes = json!({
        "from": 1_799_999_700_000_i64,
        "to": 1_800_000_000_000_i64,
        "queries": [query("a", "x"), query("b", "y")],
        "formulas": [{"formula": "a/b"}],
    });
    assert_eq!(request.json(), json!({"data": {"type": "scalar_request", "attributes": attributes}}));
    // The group north has no value.
    assert_eq!((measurement.phase.as_str(), &*measurement.value), ("Running", "[0.5,2]"));
    assert_eq!(measurement.metadata["groups"], r#"[{"name":"east","value":0.5},{"name":"west","value":2.0}]"#);
}

#[tokio::test]
async fn new_relic_gets_its_query_as_a_variable() {
    let (mut server, providers) = Providers::start().await;
    let nrql = r#"FROM Transaction SELECT count(*) WHERE name = "a""#;
    let measuring =
        providers.measure_with(json!({"newRelic": {"query": nrql, "timeout": 20}}), "result.count == 3", &[]);
    let (measurement, [request]) = server.answer(measuring, [rows(json!([{"count": 3}]))]).await;
    assert_eq!((&request.method, request.uri.path()), (&Method::POST, "/graphql"));
    assert_eq!(request.headers["api-key"], "ZQX-00003");
    assert_eq!(request.json()["variables"], json!({"account": 77, "nrql": nrql, "timeout": 20}));
    assert_value(&measurement, r#"{"count":3}"#);
}

#[tokio::test]
async fn cloud_watch_signs_each_page_and_joins_them() {
    let (mut server, providers) = Providers::start().await;
    let metric = json!({"namespace": "shop", "metricName": "Errors", "dimensions": [{"name": "a", "value": "b"}]});
    let queries = json!([
        {"id": "a", "metricStat": {"metric": metric, "period": "60", "stat": "Sum"}, "returnData": true},
        {"id": "b", "expression": "a * 2"},
    ]);
    let notice = json!([{"Code": "MaxMetricsExceeded", "Value": "too many"}]);
    let pages = [
        ok(json!({"MetricDataResults": [result("a", &[1.0], "PartialData")], "NextToken": "more", "Messages": notice})),
        ok(json!({"MetricDataResults": [result("a", &[2.5], "Complete"), result("b", &[3.0], "PartialData")]})),
    ];
    let condition = "result[0].Values[1] == 2.5 && result[1].Id == 'b' && len(result[0].Timestamps) == 2";
    let measuring = providers.measure_with(json!({"cloudWatch": {"metricDataQueries": queries}}), condition, &[]);
    let (measurement, [first, second]) = server.answer(measuring, pages).await;

    let metric = json!({"Namespace": "shop", "MetricName": "Errors", "Dimensions": [{"Name": "a", "Value": "b"}]});
    let queries = json!([
        {"Id": "a", "MetricStat": {"Metric": metric, "Period": 60, "Stat": "Sum"}, "ReturnData": true},
        {"Id": "b", "Expression": "a * 2"},
    ]);
    let mut body = json!({"MetricDataQueries": queries, "StartTime": 1_799_999_700, "EndTime": 1_800_000_000});
    assert_eq!(first.json(), body);
    body["NextToken"] = "more".into();
    assert_eq!(second.json(), body);
    for request in [first, second] {
        assert_eq!(request.headers["x-amz-target"], "GraniteServiceVersion20100801.GetMetricData");
        assert_eq!(request.headers["content-type"], "application/x-amz-json-1.0");
        let signed = format!("monitoring// {}/ x-amz-target;content-type {}", server.address, request.body.len());
        assert_eq!(request.headers["authorization"], signed);
    }
    assert_eq!((&*measurement.value, &*measurement.metadata["noData"]), ("[[1 2.5] [3]]", "partial"));
    assert_eq!(measurement.metadata["warnings"], r#""b is incomplete""#);
    assert_eq!(measurement.metadata["messages"], "MaxMetricsExceeded: too many");

    let endless = [(); 10].map(|()| ok(json!({"MetricDataResults": [], "NextToken": "more"})));
    assert_error(&server.answer(providers.measure("cloudWatch", ""), endless).await.0, "more than 10 pages");
}

#[tokio::test]
async fn graphite_gets_its_query_without_whitespace_and_always_answers_in_json() {
    let (mut server, providers) = Providers::start().await;
    let query = "target=sumSeries(\n  a.*,\n  b)&from=-5min&format=csv";
    let provider = json!({"graphite": {"address": format!("{}/graphite/", server.address), "query": query}});
    let reply = ok(json!([{"target": "a", "datapoints": [[1, 60], [null, 120], [2.5, 180]]}]));
    let (measurement, [request]) =
        server.answer(providers.measure_with(provider, "result[1] == 2.5", &[]), [reply]).await;
    assert_eq!((&request.method, request.uri.path()), (&Method::GET, "/graphite/render"));
    assert_eq!(request.uri.query(), Some("target=sumSeries%28a.*%2Cb%29&from=-5min&format=json"));
    assert_value(&measurement, "[1.000000,2.500000]");
}

#[tokio::test]
async fn influxdb_gives_the_values_of_all_tables() {
    let (mut server, providers) = Providers::start().await;
    let reply =
        ok(table("long", &["1"]) + "#datatype,string,double,long\r\n,result,_value,table\r\n,_result,2.5,1\r\n");
    let (measurement, [request]) = server.answer(providers.measure("influxdb", "result[1] == 2.5"), [reply]).await;
    assert_eq!((&request.method, &*request.uri.to_string()), (&Method::POST, "/api/v2/query?org=a%26b"));
    assert_eq!(request.headers["authorization"], "Token ZQX-00004==");
    assert_eq!(request.json(), json!({"query": "errors", "type": "flux", "dialect": {"annotations": ["datatype"]}}));
    assert_value(&measurement, "[1 2.5]");
}

#[tokio::test]
async fn conditions_see_each_shape_of_result() {
    let (mut server, providers) = Providers::start().await;
    for (name, reply, condition, value) in [
        ("datadog", series(json!([])), "default(result, 7) == 7", "null"),
        ("datadog v2", columns(json!([{"type": "number", "values": [0.25]}])), "result == 0.25", "0.25"),
        ("newRelic", rows(json!([{"a": 0}, {"a": 1}])), "result[1].a == 1", r#"[{"a":0},{"a":1}]"#),
        ("graphite", ok(r#"[{"datapoints": [[1e9999, 60], [-1e9999, 120]]}]"#), "all(result, isInf(#))", "[+Inf,-Inf]"),
        ("influxdb", ok(table("double", &["+Inf", "NaN"])), "isInf(result[0]) && isNaN(result[1])", "[+Inf NaN]"),
        ("influxdb", ok(table("double", &["", "1"])), "result[0] == nil && result[1] == 1", "[<nil> 1]"),
        ("influxdb", ok(table("string", &["\"a,b\""])), "result[0] == 'a,b'", "[a,b]"),
        ("influxdb", ok(table("boolean", &["true"])), "result[0] == true", "[true]"),
    ] {
        let (measurement, _) = server.answer(providers.measure(name, condition), [reply]).await;
        assert_value(&measurement, value);
    }
}

#[tokio::test]
async fn an_empty_reply_is_named_and_never_passes_without_a_policy() {
    let (mut server, providers) = Providers::start().await;
    let no_groups = json!([{"type": "group", "values": []}, {"type": "number", "values": []}]);
    for (name, reply, phase) in [
        ("datadog", ok(json!({"status": "ok", "series": []})), "Running"),
        ("datadog", series(json!([[1e12, null]])), "Running"),
        ("datadog v2", columns(json!([])), "Running"),
        ("datadog v2", columns(no_groups), "Running"),
        ("datadog v2", columns(json!([{"type": "number", "values": [null]}])), "Running"),
        ("newRelic", rows(json!([])), "Error"),
        ("newRelic", rows(json!([{"average.duration": null}])), "Running"),
        ("newRelic", rows(json!([{"percentile.duration": {"95": null}}])), "Running"),
        ("newRelic", rows(json!([{"beginTimeSeconds": 0, "endTimeSeconds": 60, "average.duration": null}])), "Running"),
        ("cloudWatch", ok(json!({"MetricDataResults": [result("a", &[], "Complete")]})), "Running"),
        ("graphite", ok("[]"), "Error"),
        ("graphite", ok(json!([{"datapoints": [[null, 60]]}])), "Running"),
        ("influxdb", ok("\r\n"), "Error"),
        ("influxdb", ok(table("double", &[])), "Error"),
        ("influxdb", ok(table("double", &[""])), "Running"),
    ] {
        let (measurement, _) = server.answer(providers.measure(name, ""), [reply]).await;
        let found = (measurement.phase.as_str(), measurement.metadata.get("noData").map(String::as_str));
        assert_eq!(found, (phase, Some("empty")), "{name}: {measurement:?}");
    }
}

#[tokio::test]
async fn an_error_has_the_vendors_reason_even_with_the_status_200() {
    let (mut server, providers) = Providers::start().await;
    let late = table("long", &["1"]) + "#datatype,string,string\r\n,error,reference\r\n,out of memory,\r\n";
    let graphql = json!({"data": {"actor": {"account": {"nrql": null}}}, "errors": [{"message": "NRQL Syntax Error"}]});
    for (name, reply, message) in [
        (
            "datadog",
            ok(json!({"status": "error", "error": "Error parsing query", "series": []})),
            "Error parsing query",
        ),
        ("datadog", status(403, json!({"errors": ["Forbidden"]})), "403 Forbidden: Forbidden; check its credentials"),
        ("datadog v2", ok(json!({"data": {"attributes": {"columns": []}}, "errors": "timed out"})), "timed out"),
        ("datadog v2", status(400, json!({"errors": [{"detail": "bad formula"}]})), "400 Bad Request: bad formula"),
        ("newRelic", ok(graphql), "newRelic: NRQL Syntax Error"),
        ("cloudWatch", status(400, json!({"__type": "Throttling", "message": "Rate exceeded"})), "Rate exceeded"),
        ("cloudWatch", ok(json!({"MetricDataResults": [result("a", &[], "Forbidden")]})), "Forbidden for the query a"),
        ("graphite", status(400, "Invalid parameters (Unknown day reference: x)"), "Unknown day reference"),
        ("influxdb", status(400, json!({"code": "invalid", "message": "compilation failed"})), "compilation failed"),
        ("influxdb", ok(late), "influxdb: out of memory"),
        ("influxdb", ok(table("long", &["1"]).replace("_value", "mean")), "no column _value"),
    ] {
        assert_error(&server.answer(providers.measure(name, ""), [reply]).await.0, message);
    }
}

#[test]
fn settings_that_cannot_work_end_the_run_before_it_measures() {
    for (provider, message) in [
        (json!({"datadog": {"queries": {"a": "x"}}}), "need apiVersion v2"),
        (json!({"datadog": {"apiVersion": "v2", "queries": {"a": "x", "b": "y"}}}), "need a formula"),
        (json!({"datadog": {"query": "x", "interval": "1d"}}), "interval must be a duration"),
        (json!({"newRelic": {"query": "x", "timeout": -1}}), "timeout must be from 1"),
        (json!({"cloudWatch": {"metricDataQueries": [{"id": "a"}]}}), "needs either expression or metricStat"),
        (json!({"wavefront": {"query": "x"}}), "does not support provider wavefront"),
    ] {
        let step =
            step(&serde_json::from_value(json!({"metrics": [{"name": "m", "provider": provider}]})).unwrap(), &[]);
        assert!(step.due.is_empty() && step.status.message.contains(message), "{step:?}");
    }
}
