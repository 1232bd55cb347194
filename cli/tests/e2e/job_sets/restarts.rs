//! Failure policies and budgets.

use serde_json::json;

use super::{RUNNING, app, controller, entry, example, job_set, shared};
use crate::support::*;

#[test]
fn each_budget_in_each_spelling_ends_the_job_set_at_exactly_its_failure() {
    let app = app("budgets");
    let recreate = |action: &str, target: &str, limit: Option<u32>| {
        let mut rule = json!({"action": action, "targetReplicatedJobs": [target]});
        json_patch::merge(&mut rule, &json!({"maxRecreatesPerIndex": limit}));
        rule
    };
    let rules = |heavy, light| {
        [
            recreate("RecreateJob", "workers-heavy", heavy),
            recreate("RestartJob", "workers-light", light),
            recreate("RestartJob", "other", None),
        ]
    };
    let limits = json!({"workers-heavy": 4, "workers-light": 10});
    let summed = json!({"maxRestarts": 3, "maxRecreatesPerReplicatedJob": limits, "rules": rules(None, None)});
    let per_index = json!({"maxRestarts": 3, "rules": rules(Some(4), Some(10))});
    let cases = [
        ("a", &summed, "workers-heavy", 5, "maxRecreatesPerReplicatedJob for workers-heavy"),
        ("b", &summed, "workers-light", 11, "maxRecreatesPerReplicatedJob for workers-light"),
        ("c", &summed, "other", 4, "maxRestarts"),
        ("d", &per_index, "workers-heavy", 5, "maxRecreatesPerIndex of rule failurePolicyRule0 for Job 0"),
        ("e", &per_index, "workers-light", 11, "maxRecreatesPerIndex of rule failurePolicyRule1 for Job 0"),
        ("f", &per_index, "driver", 4, "maxRestarts"),
    ];
    for (name, policy, failing, ..) in cases {
        let entries = ["driver", "workers-heavy", "workers-light", "other"]
            .map(|it| entry(it, 1, if it == failing { "failing" } else { RUNNING }));
        app.add(job_set(name, &entries, json!({"failurePolicy": policy})));
    }
    for (name, _, failing, failures, budget) in cases {
        let (status, job) = (app.wait_for_reason(name, "Failed", "ReachedMaxRestarts"), format!("{name}-{failing}-0"));
        assert_mentions(&condition(&status, "Failed")["message"], &[budget, &format!("(first failed job: {job})")]);
        let creates =
            shared().audit().into_iter().filter(|it| it.namespace == app.name && it.name == job && it.code == 201);
        assert_eq!(creates.count(), failures, "{job}");
        assert_eq!(status["restartBudgets"][0]["remaining"], if budget == "maxRestarts" { 0 } else { 3 }, "{status}");
    }
    let failed = cases.map(|(name, _, failing, ..)| format!("{name}-{failing}-0"));
    app.wait_for_jobs(&failed.each_ref().map(String::as_str));
}

#[test]
fn the_example_recreates_one_worker_or_everything_across_a_crash_and_shows_what_is_left() {
    let mut controller = controller("jobset-alone", "jobset");
    let app = App::served_by(&controller, "training");
    app.add(example("budgets.yaml").remove(0));
    app.end_pod("training-workers-heavy-1", "Failed");
    app.end_pod("training-workers-light-2", "Failed");
    app.wait_for_attempts("0.0 0.0 0.1 0.0 0.0 0.1");
    controller.kill();
    app.end_pod("training-driver-0", "Failed");
    controller.restart();
    app.wait_for_attempts("1.0 1.0 1.1 1.0 1.0 1.1");
    app.wait_for_reason("training", "RestartingJobSet", "JobsReady");

    let shown = words(&app.serin("get jobset training").succeeds());
    let budgets = "maxRestarts 2 of 3 maxRecreatesPerReplicatedJob for workers-heavy 3 of 4 \
                   maxRecreatesPerIndex of rule light for Job 2 of workers-light 9 of 10";
    assert_mentions(&shown, &["Running Restarts: 1", "workers-light 3 3 3 0 0 0 1", budgets]);
    let labels = format!(r#"jobset_name="training",namespace="{}""#, app.name);

    let remaining =
        format!(r#"serin_jobset_restarts_remaining{{{labels},budget="maxRestarts",replicated_job="",rule=""}} 2"#);
    assert_mentions(
        &controller.metrics(),
        &[&remaining, r#"serin_jobset_restarts_total{action="RestartJobSet"} 1"#, r#"name="JobSets""#],
    );

    app.end_pod("training-driver-0", "Succeeded");
    app.wait_for_jobs(&["training-driver-0"]);
    assert_mentions(
        &controller.metrics(),
        &[&format!("jobset_completed_total{{{labels}}} 1"), r#"finished_total{state="Completed"} 1"#],
    );
    ["RestartJobSetFailurePolicyAction", "DefaultFailurePolicy", "AllJobsCompleted"]
        .iter()
        .for_each(|it| app.wait_for_event("JobSet", it));
    assert!(controller.audit().iter().all(|it| it.code != 403 && it.resource != "rollouts"));
}

#[test]
fn blocking_recreate_waits_for_every_old_job_and_recreate_only_for_its_own() {
    for (strategy, meanwhile) in [("BlockingRecreate", "0.0"), ("Recreate", "1.0 0.0")] {
        let app = app("strategy");
        let rule = json!({"action": "RestartJobSetAndIgnoreMaxRestarts", "onJobFailureReasons": ["BackoffLimitExceeded"], "onJobFailureMessagePatterns": ["backoff limit$"]});
        let policy = json!({"restartStrategy": strategy, "rules": [rule]});
        app.add(job_set("load", &[entry("workers", 2, RUNNING)], json!({"failurePolicy": policy})));
        app.running_pod("load-workers-1");
        app.patch("Job", "load-workers-1", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
        app.end_pod("load-workers-0", "Failed");
        app.wait_for_reason("load", "RestartingJobSet", "FailurePolicy_failurePolicyRule0");
        app.wait_until("Job", "load-workers-1", "has lost its pod", |job| {
            job["metadata"]["deletionTimestamp"].is_string()
                && job["metadata"]["finalizers"] == json!(["example.com/hold"])
        });
        app.wait_for_attempts(meanwhile);
        app.patch("Job", "load-workers-1", json!({"metadata": {"finalizers": null}}));
        app.wait_for_attempts("1.0 1.0");
    }
}
