//! What the real Prometheus makes of the pods' traffic.

use serde_json::Value;

use crate::{LAB, eventually, kubectl, replica_set};

/// The first sample of the result, to two decimals.
async fn query(query: &str) -> Option<String> {
    let url = format!("{}/api/v1/query", LAB.prometheus_url());
    let request = reqwest::Client::builder().no_proxy().build().unwrap().get(url).query(&[("query", query)]);
    let reply: Value = request.send().await.unwrap().error_for_status().unwrap().json().await.unwrap();
    Some(format!("{:.2}", reply["data"]["result"][0]["value"][1].as_str()?.parse::<f64>().unwrap()))
}

async fn await_value(expected: &str, promql: &str) {
    eventually(Some(expected.to_owned()), async || query(promql).await).await;
}

/// Error rates have sampling noise. The `tolerance` is at least three standard deviations over five seconds.
async fn wait_for_success_rate(expected: f64, tolerance: f64, labels: &str) {
    await_value("1.00", &format!("abs({} - {expected}) < bool {tolerance}", success_rate(labels))).await;
}

fn success_rate(labels: &str) -> String {
    let rate = |code| format!("sum(rate(http_requests_total{{{labels}{code}}}[5s]))");
    format!("{} / {}", rate(r#",code="200""#), rate(""))
}

#[tokio::test]
async fn rates_follow_the_tag_then_an_override_and_end_with_the_pods() {
    replica_set("rates", "v2-errors30", 2);
    replica_set("rates-bystander", "v2-errors30", 1);
    let labels = r#"namespace="rates",app="web",version="v2-errors30",rollouts_pod_template_hash="5f6d""#;
    wait_for_success_rate(0.7, 0.05, labels).await;
    await_value("200.00", &format!("round(sum(rate(http_requests_total{{{labels}}}[5s])), 50)")).await;

    LAB.set_error_rate("rates", "v2-errors30", 0.05);
    wait_for_success_rate(0.95, 0.03, labels).await;
    wait_for_success_rate(0.7, 0.07, r#"namespace="rates-bystander""#).await;

    kubectl("delete replicaset web -n rates");
    eventually(None, async || query(&format!("http_requests_total{{{labels}}}")).await).await;
}

#[tokio::test]
async fn a_good_version_has_a_zero_error_series_and_its_latency() {
    replica_set("latency", "v1-latency250", 1);
    await_value("1.00", &success_rate(r#"namespace="latency""#)).await;
    await_value("0.00", r#"http_requests_total{namespace="latency",code="500"}"#).await;
    let rate = |part| format!(r#"rate(http_request_duration_seconds_{part}{{namespace="latency"}}[5s])"#);
    await_value("0.25", &format!("{} / {}", rate("sum"), rate("count"))).await;
    // The true median is 0.173; Prometheus interpolates between the buckets 0.1 and 0.25.
    await_value("0.18", &format!("histogram_quantile(0.5, {})", rate("bucket"))).await;
}
