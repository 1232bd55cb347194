//! Order, suspension, success and the end of a JobSet.

use serde_json::{Value, json};

use super::{RUNNING, app, entry, job_set, shared};
use crate::support::*;

#[test]
fn dependencies_hold_jobs_back_and_a_restart_replays_the_order() {
    let app = app("order");
    let after =
        |entry, name: &str, status: &str| merged(entry, json!({"dependsOn": [{"name": name, "status": status}]}));
    let entries = [
        entry("a", 1, RUNNING),
        after(entry("b", 1, RUNNING), "a", "Complete"),
        after(entry("c", 2, RUNNING), "b", "Ready"),
    ];
    let any = json!({"operator": "Any", "targetReplicatedJobs": ["c"]});
    app.add(job_set("load", &entries, json!({"failurePolicy": {"maxRestarts": 1}, "successPolicy": any})));
    for (attempt, end) in [(0, "Failed"), (1, "Succeeded")] {
        let is_alone = |set: &Value| {
            set["status"]["restarts"] == attempt && set["status"]["replicatedJobsStatus"][0]["ready"] == 1
        };
        app.wait_until("JobSet", "load", "has its first Job ready", is_alone);
        app.wait_for_jobs(&["load-a-0"]);
        app.end_pod("load-a-0", "Succeeded");
        app.end_pod("load-c-1", end);
    }
    assert_eq!(app.wait_for_reason("load", "Completed", "AllJobsCompleted")["terminalState"], "Completed");
    app.wait_for_jobs(&["load-a-0", "load-c-1"]);
}

#[test]
fn a_queue_can_suspend_it_move_it_and_resume_it_in_order() {
    let app = app("suspend");
    let placed = |suspend: bool, selector: Value, gates: Value| {
        let template = json!({"metadata": {"annotations": {"queue/zone": selector.to_string()}}, "spec": {"nodeSelector": selector, "schedulingGates": gates}});
        let entries = ["driver", "workers"]
            .map(|name| merged(entry(name, 1, RUNNING), json!({"template": {"spec": {"template": template}}})));
        app.add(job_set(
            "load",
            &entries,
            json!({"suspend": suspend, "startupPolicy": {"startupPolicyOrder": "InOrder"}}),
        ));
    };
    let suspensions = || app.list("Job").iter().map(|job| job["spec"]["suspend"] == true).collect::<Vec<_>>();
    let wait_for = |entry: usize, count: &str| {
        app.wait_until("JobSet", "load", count, |set| set["status"]["replicatedJobsStatus"][entry][count] == 1)["status"].take()
    };
    placed(true, json!({}), json!([]));
    assert_eq!(condition(&wait_for(1, "suspended"), "Suspended")["reason"], "SuspendedJobs");
    app.wait_for_why("load", "SuspendedJobs", &["kubectl patch jobset load", "workers: of 1"]);
    let uids = || app.list("Job").iter().map(|job| job["metadata"]["uid"].clone()).collect::<Vec<_>>();
    let first = uids();

    // A gate keeps the driver's pod from getting ready.
    placed(false, json!({"old": "pool"}), json!([{"name": "example.com/wait"}]));
    let status = wait_for(0, "active");
    assert_eq!(
        (suspensions(), &condition(&status, "StartupPolicyInProgress")["status"]),
        (vec![false, true], &json!("True"))
    );
    placed(true, json!({"old": "pool"}), json!([]));
    wait_for(0, "suspended");
    placed(false, json!({"new": "pool"}), json!([]));
    let status = app.wait_for_reason("load", "StartupPolicyCompleted", "InOrderStartupPolicyCompleted");
    let template = app.get("Job", "load-driver-0")["spec"]["template"].take();
    assert_eq!(template["spec"]["nodeSelector"], json!({"new": "pool"}));
    assert_eq!(template["metadata"]["annotations"]["queue/zone"], r#"{"new":"pool"}"#);
    assert_eq!(
        (uids(), &status["restarts"], &condition(&status, "Suspended")["reason"]),
        (first, &json!(0), &json!("ResumeJobs"))
    );
}

#[test]
fn a_ttl_deletes_it_and_one_that_is_managed_elsewhere_is_left_alone() {
    let app = app("ttl");
    app.add(job_set("queued", &[entry("main", 1, "v1")], json!({"managedBy": "kueue.x-k8s.io/multikueue"})));
    app.add(job_set("brief", &[entry("main", 2, "v1")], json!({"ttlSecondsAfterFinished": 2})));
    app.add(job_set("kept", &[entry("main", 1, "failing")], json!({"network": {"enableDNSHostnames": false}})));
    app.wait_for_reason("kept", "Failed", "FailedJobs");
    app.wait_for_why("jobset/kept", "FailedJobs", &["kept-main-0", "1 failed"]);
    app.wait_for_why("queued", "ManagedElsewhere", &["multikueue"]);
    app.wait_until("JobSet", "brief", "is deleted", Value::is_null);
    app.wait_for_event("JobSet", "AllJobsCompleted");
    app.wait_for_jobs(&["kept-main-0"]);
    assert!(app.get("JobSet", "queued")["status"].is_null() && app.get("Service", "kept").is_null());
    assert!(shared().audit().iter().all(|it| it.namespace != app.name || !it.name.starts_with("queued")));
}
