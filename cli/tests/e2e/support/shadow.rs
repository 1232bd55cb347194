//! A controller in shadow mode, and what it reports.

use serde_json::json;

use super::*;

/// A shadow of the instance `id`, whose account may only read.
pub fn start_shadow(id: &str, patience: &str) -> Controller {
    let user = format!("shadow-{id}");
    kubectl(&format!("create clusterrole {user} --verb=get,list,watch --resource=*.*")).succeeds();
    kubectl(&format!("create clusterrolebinding {user} --clusterrole={user} --user={user}")).succeeds();
    wait_for_right(&user, "list rollouts --all-namespaces");
    let flags = format!("--shadow --shadow-patience {patience} --instance-id {id} --leader-elect");
    let shadow = Controller::start(&user, Some(id), controller_command(&user, &flags));
    shadow.wait_until_ready();
    shadow
}

/// The lines of its log that tell of one.
pub fn reported_differences(shadow: &Controller) -> Vec<String> {
    shadow.log().lines().filter(|line| line.contains("Difference: ")).map(Into::into).collect()
}

#[track_caller]
pub fn assert_only_reads(shadow: &Controller) {
    let requests = shadow.audit();
    assert!(!requests.is_empty() && requests.iter().all(is_read), "{requests:#?}");
}

/// A finished run whose one measurement has a phase that its value has not earned.
pub fn misjudged_run() -> serde_json::Value {
    let metric =
        json!({"name": "m", "successCondition": "result[0] > 0.9", "provider": {"prometheus": {"query": "1"}}});
    let measurement = json!({"phase": "Successful", "value": "[0.5]", "finishedAt": "2026-01-01T00:00:00Z"});
    let status = json!({"phase": "Successful", "metricResults": [{"name": "m", "phase": "Successful", "measurements": [measurement]}]});
    merged(object("AnalysisRun", "misjudged", json!({"metrics": [metric]})), json!({"status": status}))
}
