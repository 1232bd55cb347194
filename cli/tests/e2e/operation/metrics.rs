//! `/metrics`, and the requests that an update costs.

use serde_json::json;

use crate::support::*;

/// The sum of the samples whose line has every part.
fn sum(metrics: &str, parts: &[&str]) -> f64 {
    let samples = metrics.lines().filter(|line| !line.starts_with('#') && parts.iter().all(|part| line.contains(part)));
    samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

fn updated_app(controller: &Controller, prefix: &str) -> App {
    let app = App::served_by(controller, prefix);
    app.add_templates();
    app.deploy(4, json!({"steps": [{"setWeight": 25}, {"analysis": analysis("success-rate")}]}));
    app.set_image("v2");
    app.wait_for_phase("Healthy");
    app
}

#[test]
fn argos_series_describe_an_update_and_end_with_its_objects() {
    let controller = Controller::dedicated("metrics", "");
    let app = updated_app(&controller, "metrics");
    let web = format!(r#"name="web",namespace="{}""#, app.name);
    let is_completed = |metrics: &String| sum(metrics, &["rollout_info{", r#"phase="Completed""#]) == 1.0;
    let metrics = wait_until("the Rollout shows as completed", || controller.metrics(), is_completed);
    for line in [
        format!(r#"rollout_info{{{web},phase="Completed",strategy="canary",traffic_router=""}} 1"#),
        format!("rollout_info_replicas_available{{{web}}} 4"),
        format!("rollout_info_replicas_unavailable{{{web}}} 0"),
        format!(r#"rollout_phase{{{web},phase="Abort",strategy="canary"}} 0"#),
        format!(r#"rollout_events_total{{{web},reason="RolloutStepCompleted",type="Normal"}} 2"#),
    ] {
        assert!(metrics.lines().any(|seen| seen == line), "no {line} in\n{metrics}");
    }
    for parts in [
        &["rollout_reconcile_count{", &web][..],
        &["analysis_run_info{", r#"phase="Successful""#],
        &["analysis_run_metric_phase{", r#"metric="success-rate",phase="Successful",type="Prometheus""#],
        &["analysis_template_metric_info{", r#"type="Prometheus""#],
        &["controller_clientset_k8s_request_total{", &web, r#"kind="rollouts",status_code="200",verb="Patch""#],
        &["controller_clientset_k8s_request_total{", r#"kind="replicasets",status_code="201",verb="Create""#],
        &[r#"workqueue_adds_total{name="AnalysisRuns"}"#],
        &["process_resident_memory_bytes"],
        &["serin_provider_query_duration_seconds_count{", r#"outcome="ok""#],
        &[r#"serin_cpu_seconds_total{activity="watching"}"#],
        &[r#"serin_cpu_seconds_total{activity="planning"}"#],
        &[r#"serin_cpu_seconds_total{activity="writing"}"#],
        &[r#"serin_cpu_seconds_total{activity="measuring"}"#],
    ] {
        assert!(sum(&metrics, parts) > 0.0, "nothing counted for {parts:?} in\n{metrics}");
    }

    // By the API server's own record, for the first deploy and the update together.
    let audit = controller.audit();
    let count = |verb: &str, resource: &str| {
        audit
            .iter()
            .filter(|one| one.verb == verb && one.resource == resource && one.namespace == app.name && one.code < 300)
            .count()
    };
    assert_eq!([count("create", "replicasets"), count("create", "analysisruns"), count("list", "pods")], [2, 1, 1]);

    app.delete("Rollout", "web");
    ["success-rate", "success-watch"].iter().for_each(|name| app.delete("AnalysisTemplate", name));
    wait_until("no series names the namespace", || controller.metrics(), |it| !it.contains(&app.name));
}

#[test]
fn a_flag_drops_the_series_of_each_object() {
    let controller = Controller::dedicated("few-metrics", "--drop-object-metrics");
    let app = updated_app(&controller, "few-metrics");
    let metrics = controller.metrics();
    assert!(!metrics.contains(&app.name), "{metrics}");
    assert!(sum(&metrics, &["controller_clientset_k8s_request_total{", r#"kind="rollouts""#]) > 0.0, "{metrics}");
}
