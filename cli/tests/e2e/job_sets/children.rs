//! The Jobs, Service and claims that a JobSet makes.

use serde_json::{Value, json};

use super::{RUNNING, app, entry, job_set, names};
use crate::support::*;

#[test]
fn jobs_have_upstreams_names_labels_and_defaults_and_come_back_with_their_service() {
    let app = app("children");
    let plain = json!({"metadata": {"labels": {"team": "a"}}, "spec": {"completions": 2, "parallelism": 2}});
    let mut entries = [
        merged(entry("driver", 1, RUNNING), json!({"template": plain})),
        merged(entry("loaders", 2, RUNNING), json!({"groupName": "input"})),
        entry("workers", 2, RUNNING),
    ];
    entries[0]["template"]["spec"]["template"]["spec"].as_object_mut().unwrap().remove("restartPolicy");
    let more = json!({"network": {"subdomain": "mesh"}, "coordinator": {"replicatedJob": "driver", "podIndex": 1}});
    let stored = app.add(job_set("load", &entries, more));
    let all = ["load-driver-0", "load-loaders-0", "load-loaders-1", "load-workers-0", "load-workers-1"];
    let jobs = app.wait_for_jobs(&all);
    let (driver, last) = (&jobs[0], &jobs[4]);
    for (key, value) in [
        ("jobset-name", "load"),
        ("jobset-uid", stored["metadata"]["uid"].as_str().unwrap()),
        ("replicatedjob-name", "workers"),
        ("group-name", "default"),
        ("job-index", "1"),
        ("replicatedjob-replicas", "2"),
        ("job-group-index", "2"),
        ("group-replicas", "3"),
        ("job-global-index", "4"),
        ("global-replicas", "5"),
        ("restart-attempt", "0"),
        ("coordinator", "load-driver-0-1.mesh"),
    ] {
        let places =
            [&last["metadata"], &last["spec"]["template"]["metadata"]].map(|it| [&it["labels"], &it["annotations"]]);
        places
            .as_flattened()
            .iter()
            .for_each(|map| assert_eq!(map[format!("jobset.sigs.k8s.io/{key}")], value, "{key}"));
    }
    let pod = &driver["spec"]["template"]["spec"];
    assert_eq!(
        [
            &driver["metadata"]["labels"]["team"],
            &driver["spec"]["completionMode"],
            &pod["restartPolicy"],
            &pod["subdomain"]
        ],
        ["a", "Indexed", "OnFailure", "mesh"]
    );
    let service = app.get("Service", "mesh")["spec"].take();
    assert_eq!(
        [&service["clusterIP"], &service["selector"], &service["publishNotReadyAddresses"]],
        [&json!("None"), &json!({"jobset.sigs.k8s.io/jobset-name": "load"}), &json!(true)]
    );

    app.delete("Service", "mesh");
    app.delete("Job", "load-workers-1?propagationPolicy=Background");
    app.wait_until("Service", "mesh", "is back", Value::is_object);
    app.wait_for_jobs(&all);
    assert_eq!(app.get("JobSet", "load")["spec"], stored["spec"], "a default was written back");
    app.delete("JobSet", "load");
    app.wait_for_jobs(&[]);
}

#[test]
fn claims_are_shared_kept_or_deleted_as_asked_and_one_that_does_not_fit_is_not_used() {
    let app = app("claims");
    let claim = |name: &str, size: &str| json!({"metadata": {"name": name}, "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": size}}}});
    let manifest = |size| {
        let mut workers = entry("workers", 1, RUNNING);
        workers["template"]["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
            json!([{"name": "scratch", "mountPath": "/a"}, {"name": "results", "mountPath": "/b"}]);
        let kept = json!({"templates": [claim("results", size)], "retentionPolicy": {"whenDeleted": "Retain"}});
        job_set(
            "load",
            &[entry("driver", 1, RUNNING), workers],
            json!({"volumeClaimPolicies": [{"templates": [claim("scratch", "1Gi")]}, kept]}),
        )
    };
    // The lab does not run the controller that lifts a claim's protection.
    let let_scratch_go = || {
        app.wait_until("PersistentVolumeClaim", "scratch-load", "is deleted", |it| {
            it["metadata"]["deletionTimestamp"].is_string()
        });
        app.patch("PersistentVolumeClaim", "scratch-load", json!({"metadata": {"finalizers": null}}));
    };
    let says = |words: &str| {
        let has_words = |set: &Value| condition(&set["status"], "WriteRefused")["message"].to_string().contains(words);
        let status = app.wait_until("JobSet", "load", words, has_words)["status"].take();
        assert_eq!(
            (&condition(&status, "WriteRefused")["reason"], app.list("Job").len()),
            (&json!("PVCCreationFailed"), 0)
        );
    };
    app.add(manifest("1024Mi"));
    let jobs = app.wait_for_jobs(&["load-driver-0", "load-workers-0"]);
    let [none, volumes] = [0, 1].map(|at| &jobs[at]["spec"]["template"]["spec"]["volumes"]);
    assert!(
        none.is_null()
            && volumes[1] == json!({"name": "results", "persistentVolumeClaim": {"claimName": "results-load"}})
    );
    let results = app.list("PersistentVolumeClaim");
    assert_eq!(names(&results), ["results-load", "scratch-load"]);

    app.delete("JobSet", "load");
    app.wait_for_jobs(&[]);
    app.add(manifest("2Gi"));
    says("the Jobs wait until it has gone");
    let_scratch_go();
    says("results-load\\\": one of that name exists with another spec");
    app.delete("JobSet", "load");
    let_scratch_go();
    app.add(manifest("1024Mi"));
    app.wait_for_jobs(&["load-driver-0", "load-workers-0"]);
    assert_eq!(app.get("PersistentVolumeClaim", "results-load")["metadata"], results[0]["metadata"]);
}
