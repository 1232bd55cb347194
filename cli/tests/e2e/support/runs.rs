//! AnalysisRuns that are made by hand, on real traffic.

use serde_json::{Value, json};

use super::*;

/// A metric whose result is the namespace's success rate so far.
pub fn rate_metric(app: &App, name: &str, fields: Value) -> Value {
    let rate = |filter: &str| format!(r#"sum(rate(http_requests_total{{namespace="{}"{filter}}}[10m]))"#, app.name);
    let query = format!("{} / ({} > 0)", rate(r#",code="200""#), rate(""));
    merged(json!({"name": name, "provider": {"prometheus": {"query": query}}}), fields)
}

/// A namespace whose success rate Prometheus has seen to be 0.7, within a sampling error of 0.15.
pub fn with_traffic(app: App) -> App {
    app.add(with_image(rollout("web", 1, json!({})), "v1-errors30"));
    let until_data = json!({"interval": "1s", "failureLimit": -1, "consecutiveSuccessLimit": 1, "successCondition": "len(result) > 0"});
    let query = format!(r#"sum(increase(http_requests_total{{namespace="{}"}}[10m])) > 300"#, app.name);
    let enough_requests = json!({"name": "requests", "provider": {"prometheus": {"query": query}}});
    app.start_run("warm-up", merged(enough_requests, until_data));
    assert_eq!(app.verdict("warm-up")["phase"], "Successful");
    app
}

pub fn measurements(status: &Value) -> &[Value] {
    status["metricResults"][0]["measurements"].as_array().map_or(&[], Vec::as_slice)
}
