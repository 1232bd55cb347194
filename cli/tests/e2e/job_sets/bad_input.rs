//! What upstream's webhook would refuse, and what the cluster does.

use serde_json::{Value, json};

use super::{RUNNING, app, entry, job_set};
use crate::support::*;

#[test]
fn a_fault_is_named_before_anything_is_created_delays_nobody_and_can_be_mended() {
    let app = app("refused");
    let sound = || [entry("main", 1, RUNNING)];
    let exclusive = json!({"metadata": {"annotations": {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}}});
    let long = "x".repeat(60);
    let cases = [
        (merged(job_set("exclusive", &sound(), json!({})), exclusive), "exclusive-topology]: Forbidden"),
        (
            job_set("in-place", &sound(), json!({"failurePolicy": {"restartStrategy": "InPlaceRestart"}})),
            "restartStrategy",
        ),
        (job_set(&long, &sound(), json!({})), "longer than 63 characters"),
        (job_set("huge", &[entry("main", 2_000_000_000, RUNNING)], json!({})), "at most 10000 Jobs"),
        (
            job_set("typo", &sound(), json!({"coordinator": {"replicatedJob": "mian"}})),
            "spec.coordinator.replicatedJob",
        ),
    ];
    cases.iter().for_each(|(manifest, _)| drop(app.add(manifest.clone())));
    app.add(job_set("sound", &sound(), json!({})));
    for (manifest, mention) in &cases {
        let status = app.wait_for_reason(manifest["metadata"]["name"].as_str().unwrap(), "InvalidSpec", "InvalidSpec");
        assert_mentions(&condition(&status, "InvalidSpec")["message"], &[mention]);
    }
    app.wait_for_jobs(&["sound-main-0"]);
    assert_eq!(app.list("Service").len(), 1);
    assert!(app.serin("get jobset typo").succeeds().contains("must be the name of one of spec.replicatedJobs"));
    let survey = app.serin("migrate check --controllers jobset --instance-id jobset").stdout;
    assert_mentions(&survey, &["jobset/in-place", "InPlaceRestart needs an agent", "jobset/sound"]);
    // The Leases are elsewhere.
    let unserved = words(&app.serin("shards --namespaced").fails_with("no holder of a Lease serves: 6"));
    assert_mentions(&unserved, &[&format!("JobSet {} sound jobset no Lease", app.name)]);

    app.patch("JobSet", "typo", json!({"spec": {"coordinator": null}}));
    app.wait_for_jobs(&["sound-main-0", "typo-main-0"]);
    app.wait_until("JobSet", "typo", "is valid", |set| condition(&set["status"], "InvalidSpec").is_null());
}

#[test]
fn an_edit_to_running_jobs_is_refused_until_it_is_undone() {
    let app = app("edited");
    let manifest =
        |replicas| job_set("load", &[entry("main", replicas, RUNNING)], json!({"failurePolicy": {"maxRestarts": 1}}));
    app.add(manifest(1));
    app.wait_for_jobs(&["load-main-0"]);
    app.add(manifest(3));
    let status = app.wait_for_reason("load", "InvalidSpec", "InvalidSpec");
    assert_mentions(
        &condition(&status, "InvalidSpec")["message"],
        &["spec.replicatedJobs: Forbidden", "undo the edit"],
    );
    app.end_pod("load-main-0", "Failed");
    assert_eq!(app.attempts(), ["0.0"]);
    app.add(manifest(1));
    app.wait_for_attempts("1.0");
}

#[test]
fn a_name_that_is_taken_or_a_job_that_kubernetes_rejects_is_reported() {
    let app = app("taken");
    let spec = entry("", 1, RUNNING)["template"]["spec"].take();
    app.apply_json(&object("Job", "load-main-0", spec));
    app.add(job_set("load", &[entry("main", 1, RUNNING)], json!({})));
    let status = app.wait_for_reason("load", "WriteRefused", "JobCreationFailed");
    assert_mentions(&condition(&status, "WriteRefused")["message"], &["load-main-0", "the name is taken"]);
    app.delete("Job", "load-main-0?propagationPolicy=Background");
    let is_running = |set: &Value| set["status"]["replicatedJobsStatus"][0]["ready"] == 1;
    assert!(app.wait_until("JobSet", "load", "runs", is_running)["status"]["conditions"].is_null());

    let rejected = merged(entry("main", 1, RUNNING), json!({"template": {"spec": {"podReplacementPolicy": "Never"}}}));
    app.add(job_set("odd", &[entry("first", 1, RUNNING), rejected], json!({})));
    let status = app.wait_for_reason("odd", "InvalidSpec", "InvalidSpec");
    assert_mentions(&condition(&status, "InvalidSpec")["message"], &["odd-main-0", "spec.podReplacementPolicy"]);
    app.add(job_set("odd", &[entry("first", 1, RUNNING), entry("main", 1, RUNNING)], json!({})));
    app.wait_for_jobs(&["load-main-0", "odd-first-0", "odd-main-0"]);

    app.kubectl(r#"patch jobset odd --type=merge --patch={"spec":{"managedBy":"a/b"}}"#)
        .fails_with("managedBy cannot be added or removed");
}
