//! ScaledJobs, with the real Job controller.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use serin_lab::ExternalScaler;

use super::{app, controller, example, prometheus};
use crate::support::*;

const SJ: &str = "ScaledJob";

fn job(tag: &str) -> Value {
    json!({"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "work", "image": format!("work:{tag}")}]}}})
}

#[track_caller]
fn wait_for_jobs(app: &App, what: &str, holds: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    eventually(what, || {
        let jobs = app.list("Job");
        if holds(&jobs) { Ok(jobs) } else { Err(format!("{} Jobs; {:?}", jobs.len(), app.list(SJ))) }
    })
}

#[test]
fn five_push_scalers_never_pass_the_maximum_with_late_watches_and_a_restart() {
    const MAX: usize = 7;
    let (scalers, relay) = ([(); 5].map(|()| ExternalScaler::start().unwrap()), Relay::start());
    let mut controller = controller("pushed", &format!("--controllers scaling --server https://{}", relay.address));
    let app = App::served_by(&controller, "pushed");
    let record = app.record("jobs", "{.metadata.name} {.status.completionTime}");
    let mut manifest = example("jobs.yaml").remove(0);
    let trigger = |scaler: &ExternalScaler| json!({"type": "external-push", "metadata": {"scalerAddress": scaler.address.to_string()}});
    let strategy = json!({"strategy": "eager", "multipleScalersCalculation": "sum"});
    let triggers: Value = scalers.iter().map(trigger).collect();
    // No poll comes by itself, so every Job is a push's.
    let spec = json!({"triggers": triggers, "jobTargetRef": job("slow4"), "maxReplicaCount": MAX, "pollingInterval": 3600, "scalingStrategy": strategy});
    manifest = merged(manifest, json!({"spec": spec}));
    app.add(manifest);

    let wait_for_streams =
        || wait_until_equal("open streams", || scalers.each_ref().map(|it| it.open_streams()), [1; 5]);
    let fire = || {
        std::thread::scope(|scope| scalers.iter().for_each(|scaler| drop(scope.spawn(|| scaler.push()))));
        std::thread::sleep(Duration::from_millis(20));
    };
    wait_for_streams();
    relay.set(Network::LateWatches);
    scalers.iter().for_each(|scaler| scaler.set_queue(100.0));
    for round in 1..=1000 {
        fire();
        // The first comes while Jobs are being created.
        if round == 2 || round == 500 {
            controller.restart();
            wait_for_streams();
        }
    }
    wait_for_jobs(&app, "the Jobs have turned over", |jobs| {
        fire();
        jobs.len() >= 3 * MAX
    });

    let (output, mut unfinished, mut most) = (record.output(), BTreeSet::new(), 0);
    for (name, completed) in output.lines().filter_map(|line| line.split_once(' ')) {
        let _ = if completed.is_empty() { unfinished.insert(name) } else { unfinished.remove(name) };
        most = most.max(unfinished.len());
    }
    assert_eq!(most, MAX, "{output}");
}

#[test]
fn accurate_starts_nothing_more_for_messages_whose_pods_are_pending() {
    let app = app("accurate");
    let gated =
        merged(job("v1"), json!({"template": {"spec": {"schedulingGates": [{"name": "example.com/no-room"}]}}}));
    let spec = json!({"jobTargetRef": gated, "triggers": [app.load_trigger()], "pollingInterval": 1, "scalingStrategy": {"strategy": "accurate"}});
    let metadata = json!({"labels": {"team": "a", "private": "b"}, "annotations": {"scaledjob.keda.sh/job-excluded-labels": "private"}});
    app.set_load(3);
    app.add(merged(object(SJ, "work", spec), json!({"metadata": metadata})));
    wait_for_jobs(&app, "there are three", |jobs| jobs.len() == 3);
    std::thread::sleep(Duration::from_secs(3));
    app.set_load(4);
    app.wait_for_event(SJ, "KEDAJobsCreated");
    let jobs = wait_for_jobs(&app, "there is one more", |jobs| jobs.len() >= 4);
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(app.list("Job").len(), 4);
    let metadata = &jobs[0]["metadata"];
    assert!(metadata["labels"]["team"] == "a" && metadata["labels"]["private"].is_null(), "{metadata}");
    assert_eq!(metadata["annotations"]["scaledjob.keda.sh/generation"], "1");
    assert_eq!(metadata["ownerReferences"][0]["kind"], SJ);
    assert!(app.pods().iter().all(|pod| pod["metadata"]["labels"]["scaledjob.keda.sh/name"] == "work"));
    assert_mentions(&app.serin("get sj work").succeeds(), &["0 to 100", "s0-prometheus", "True"]);
    assert_mentions(&app.serin("why work").succeeds(), &["ScaledJob", "It follows its triggers", "threshold"]);
}

#[test]
fn edits_pauses_history_and_refusals() {
    let app = app("job-edits");
    let spec = json!({"jobTargetRef": job("slow999"), "triggers": [prometheus("vector(2)")], "pollingInterval": 1, "rollout": {"strategy": "gradual"}});
    app.add(object(SJ, "work", spec));
    let generations = |jobs: &[Value]| -> String {
        jobs.iter().map(|job| text(&job["metadata"]["annotations"]["scaledjob.keda.sh/generation"])).collect()
    };
    let edit = |spec: Value| app.patch(SJ, "work", json!({"spec": spec}));
    wait_for_jobs(&app, "two run", |jobs| generations(jobs) == "11");
    edit(json!({"triggers": [prometheus("vector(3)")]}));
    wait_for_jobs(&app, "a gradual edit spares them", |jobs| generations(jobs) == "112");
    edit(json!({"rollout": {"strategy": "immediate", "propagationPolicy": "foreground"}}));
    wait_for_jobs(&app, "an immediate edit replaces them", |jobs| generations(jobs) == "333");

    edit(json!({"jobTargetRef": job("failing"), "failedJobsHistoryLimit": 1}));
    wait_for_jobs(&app, "several have failed", |jobs| {
        jobs.iter().any(|job| text(&job["metadata"]["name"]).ends_with("-15"))
    });
    edit(json!({"triggers": [prometheus("vector(0)")], "rollout": {"strategy": "gradual"}}));
    wait_for_jobs(&app, "history is trimmed", |jobs| jobs.len() == 1);

    edit(json!({"triggers": [prometheus("vector(1)")], "jobTargetRef": {"parallelism": -1}}));
    app.wait_for_condition(SJ, "work", "Ready", "ScaledJobUpdateFailed", "spec.parallelism");
    app.annotate(SJ, "work", json!({"autoscaling.keda.sh/paused": "true"}));
    app.wait_for_condition(SJ, "work", "Paused", "ScaledJobPaused", "");
    edit(json!({"triggers": [{"type": "kafka", "metadata": {}}]}));
    app.wait_for_condition(SJ, "work", "Ready", "ScaledJobCheckFailed", "kafka");
}
