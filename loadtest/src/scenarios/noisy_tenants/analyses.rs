//! AnalysisRuns with expensive patterns, replies and conditions, and the servers that answer them.

use std::convert::Infallible;

use anyhow::{Result, ensure};
use axum::Router;
use axum::body::{Body, Bytes};
use futures::stream;
use serde_json::{Value, json};

use super::{Tenants, build_object};
use crate::cluster::{Cluster, GROUP};
use crate::scenarios::serve;

/// The largest reply that the controller reads, less room for an envelope.
const REPLY_BYTES: usize = (4 << 20) - 128;
const PROMETHEUS_SERVER_COUNT: usize = 5;
/// Enough for an unoptimized controller on a busy machine.
const TIMEOUT_SECONDS: u32 = 120;
const PATTERN_NAMESPACE: &str = "patterns";

/// An array of as many copies of `item` as fit in a reply.
fn fill_array(item: &str) -> String {
    format!("[{}]", vec![item; REPLY_BYTES / (item.len() + 1)].join(","))
}

/// Answers every request with `body`, chunked, so that the controller cannot know its size in advance.
async fn serve_body(body: String) -> Result<String> {
    let body = Bytes::from(body);
    let answer =
        move |_request_body: Bytes| async move { Body::from_stream(stream::iter([Ok::<_, Infallible>(body)])) };
    serve(Router::new().fallback(answer)).await
}

fn build_run(index: usize, spec: Value) -> Vec<Value> {
    vec![build_object("argoproj.io/v1alpha1", "AnalysisRun", &format!("run-{index}"), spec)]
}

/// Measures for as long as the scenario lasts.
fn build_endless_run(index: usize, provider: Value, condition: &str) -> Vec<Value> {
    let metric = json!({"name": "check", "interval": "10s", "successCondition": condition, "provider": provider});
    build_run(index, json!({"metrics": [metric]}))
}

/// Has 100 metrics with names of 1 KB, and 200 patterns whose automata have a state for nearly each byte of those.
fn build_pattern_run(index: usize, url: &str) -> Vec<Value> {
    let mut random = fastrand::Rng::with_seed(1);
    let build_metric = |_| {
        let name: String = (0..1000).map(|_| if random.bool() { 'a' } else { 'b' }).chain(['z']).collect();
        json!({"name": name, "provider": {"web": {"url": url}}})
    };
    let metrics: Vec<_> = (0..100).map(build_metric).collect();
    let pattern = "[ab]*a[ab]{200}[cd]|z";
    let (dry_run, retention) =
        (vec![json!({"metricName": pattern}); 100], vec![json!({"metricName": pattern, "limit": 5}); 100]);
    build_run(index, json!({"metrics": metrics, "dryRun": dry_run, "measurementRetention": retention}))
}

/// Each run has a URL or query of its own, so that no request is shared.
pub(super) async fn create_runs(tenants: &mut Tenants<'_>) -> Result<()> {
    let small_url = serve_body("1".into()).await?;
    tenants.populate(PATTERN_NAMESPACE, 1, |index| build_pattern_run(index, &small_url)).await?;

    let record = r#"{"id":1234567,"name":"checkout-service","region":"eu-west-1","healthy":true,"latency":0.125}"#;
    for (namespace, run_count, url, condition) in [
        ("dense-replies", 1, serve_body(fill_array(r#"{"v":1}"#)).await?, "result[0].v == 1"),
        ("record-replies", 50, serve_body(fill_array(record)).await?, "all(result, .healthy)"),
        ("conditions", 8, small_url, "len(map(1..240000, {({a: #})})) > 0"),
    ] {
        let build = |index| {
            build_endless_run(
                index,
                json!({"web": {"url": format!("{url}/{index}"), "timeoutSeconds": TIMEOUT_SECONDS}}),
                condition,
            )
        };
        tenants.populate(namespace, run_count, build).await?;
    }

    let series = fill_array(r#"{"metric":{"pod":"checkout-5d8f7c9b6-x2x4z"},"value":[1800000000,"1"]}"#);
    let reply = format!(r#"{{"status":"success","data":{{"resultType":"vector","result":{series}}}}}"#);
    let mut addresses = Vec::new();
    for _ in 0..PROMETHEUS_SERVER_COUNT {
        addresses.push(serve_body(reply.clone()).await?);
    }
    let build = |index: usize| {
        let settings = json!({"address": addresses[index % addresses.len()], "query": format!("up > -{index}"), "timeout": TIMEOUT_SECONDS});
        build_endless_run(index, json!({"prometheus": settings}), "result[0] == 1")
    };
    tenants.populate("prometheus-replies", 150, build).await
}

/// A run with patterns must be refused for its cost. Every other is within the limits, and must pass with no error.
pub(super) async fn find_pending_run(cluster: &Cluster) -> Result<Option<String>> {
    let runs: Value = cluster.get(&format!("{GROUP}/analysisruns")).await?;
    let mut pending = None;
    for run in runs["items"].as_array().into_iter().flatten() {
        let (metadata, status) = (&run["metadata"], &run["status"]);
        let name = format!("AnalysisRun {} in {}", metadata["name"], metadata["namespace"]);
        let result = &status["metricResults"][0];
        let is_done = if metadata["namespace"] == PATTERN_NAMESPACE {
            status["message"].as_str().is_some_and(|message| message.contains("exceeds the limit"))
        } else {
            ensure!(
                status["phase"] != "Error"
                    && result["error"].as_u64() <= Some(0)
                    && result["failed"].as_u64() <= Some(0),
                "{name} did not pass: {status}"
            );
            result["successful"].as_u64() > Some(0)
        };
        if !is_done {
            pending = Some(format!("{name} has no result"));
        }
    }
    Ok(pending)
}
