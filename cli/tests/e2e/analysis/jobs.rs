//! The job provider.

use serde_json::{Value, json};

use crate::support::*;

fn start(app: &App, metric: Value, more: Value) -> Value {
    app.add(object("AnalysisRun", "run", merged(json!({"metrics": [metric]}), more)))
}

fn the_job(namespace: &Namespace) -> Value {
    wait_for_some("there is a Job", || namespace.list("Job").pop())
}

fn wait_for_jobs(app: &App, count: usize) {
    wait_until_equal("Jobs left", || app.list("Job").len(), count);
}

#[test]
fn each_measurement_is_a_job_and_only_those_that_are_kept_stay() {
    let app = App::new("jobs");
    let metric = merged(job_metric("{{args.tag}}"), json!({"count": 3, "interval": "1s"}));
    let more = json!({"args": [{"name": "tag", "value": "v7"}], "measurementRetention": [{"metricName": "check", "limit": 2}]});
    let uid = start(&app, metric, more)["metadata"]["uid"].take();
    let status = app.verdict("run");
    assert_eq!((&status["phase"], &status["metricResults"][0]["successful"]), (&json!("Successful"), &json!(3)));
    wait_for_jobs(&app, 2);
    let (job, name) = (the_job(&app), format!("{}.check.3", text(&uid)));
    assert_eq!(
        [&job["metadata"]["name"], &status["metricResults"][0]["measurements"][1]["metadata"]["job-name"]],
        [&json!(name); 2]
    );
    assert_eq!(job["spec"]["template"]["spec"]["containers"][0]["image"], "check:v7");
    app.delete("AnalysisRun", "run");
    wait_for_jobs(&app, 0);
}

#[test]
fn a_job_that_fails_is_refused_or_vanishes_is_no_success() {
    let failing = App::new("failing-job");
    start(&failing, job_metric("failing"), json!({}));
    assert_eq!(failing.verdict("run")["phase"], "Failed");

    let twins = App::new("twin-jobs");
    let metrics = [("checkout", "v1"), ("cart", "failing-slow1")]
        .map(|(name, tag)| merged(job_metric(tag), json!({"name": format!("integration-test-suite-{name}")})));
    twins.add(object("AnalysisRun", "run", json!({"metrics": metrics})));
    assert_eq!((&twins.verdict("run")["phase"], twins.list("Job").len()), (&json!("Failed"), 2));

    let strict = json!({"consecutiveErrorLimit": 0});
    let refused = App::new("refused-job");
    let policy = json!({"provider": {"job": {"spec": {"template": {"spec": {"restartPolicy": "Sometimes"}}}}}});
    start(&refused, merged(merged(job_metric("v1"), strict.clone()), policy), json!({}));
    assert_mentions(&refused.verdict("run")["message"], &["assessed Error", "restartPolicy"]);

    let vanishing = App::new("deleted-job");
    start(&vanishing, merged(job_metric("slow600"), strict), json!({}));
    vanishing.wait_until("AnalysisRun", "run", "is under way", |run| run["status"]["phase"] == "Running");
    vanishing.delete("Job", text(&the_job(&vanishing)["metadata"]["name"]));
    assert_mentions(&vanishing.verdict("run")["message"], &["assessed Error", "was deleted"]);
}

fn build_secret_run(metric: Value) -> Value {
    let args = json!([{"name": "s", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]);
    json!({"args": args, "metrics": [metric]})
}

fn build_secret_metric() -> Value {
    let mut metric = job_metric("v1");
    metric["provider"]["job"]["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["--token={{args.s}}"]);
    metric
}

#[test]
fn a_secret_argument_reaches_a_job_only_by_reference() {
    let app = App::new("job-secret");
    app.add(object("AnalysisRun", "missing", build_secret_run(build_secret_metric())));
    assert_mentions(&app.verdict("missing")["message"], &["args.s", "does not exist"]);

    app.apply_json(&secret("s", json!({"k": "hunter2"})));
    app.add(object("AnalysisRun", "image", build_secret_run(job_metric("{{args.s}}"))));
    assert_mentions(&app.verdict("image")["message"], &["containers[0].image", "a secret argument would be stored"]);

    app.add(object("AnalysisRun", "run", build_secret_run(build_secret_metric())));
    assert_eq!(app.verdict("run")["phase"], "Successful");
    let container = the_job(&app)["spec"]["template"]["spec"]["containers"][0].take();
    let variable = json!({"name": "SERIN_SECRET_ARG_0", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
    assert_eq!(
        [&container["args"], &container["env"]],
        [&json!(["--token=$(SERIN_SECRET_ARG_0)"]), &json!([variable])]
    );
    let stored = format!("{:?}", [app.list("Job"), app.pods(), app.runs(), app.list("Event")]);
    assert!(!stored.contains("hunter2"), "{stored}");
}

#[test]
fn a_job_survives_a_crash_in_another_namespace_and_terminating_removes_it() {
    let elsewhere = Namespace::new("job-home");
    let mut controller =
        Controller::dedicated("jobs", &format!("--controllers analysis --job-namespace {}", elsewhere.name));
    let app = App::served_by(&controller, "moved-job");
    app.add(rollout("web", 1, json!({})));
    start(&app, job_metric("slow600"), json!({}));
    app.wait_until("AnalysisRun", "run", "is under way", |run| run["status"]["phase"] == "Running");
    let job = the_job(&elsewhere)["metadata"].take();
    assert!(job["ownerReferences"].is_null());
    controller.restart();
    controller.wait_until_ready();
    assert_eq!(the_job(&elsewhere)["metadata"]["uid"], job["uid"]);

    app.patch("AnalysisRun", "run", json!({"spec": {"terminate": true}}));
    assert_eq!(app.verdict("run")["metricResults"][0]["measurements"][0]["phase"], "Inconclusive");
    elsewhere.wait_until("Job", text(&job["name"]), "is deleted", Value::is_null);
    assert!(app.status().is_null(), "it runs only the analysis controller");

    app.apply_json(&secret("s", json!({"k": "hunter2"})));
    app.add(object("AnalysisRun", "secret", build_secret_run(build_secret_metric())));
    assert_mentions(&app.verdict("secret")["message"], &["--job-namespace", "its own secretKeyRef"]);
}

#[test]
fn an_image_that_cannot_be_pulled_is_inconclusive() {
    let app = App::new("job-image");
    start(&app, job_metric("slow600"), json!({}));
    let pod = wait_for_some("the pod runs", || app.pods().pop().filter(|pod| pod["status"]["phase"] == "Running"));
    // The simulated nodes pull nothing, so this is what a kubelet would report.
    let container = json!({"name": "check", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": {"waiting": {"reason": "ImagePullBackOff"}}});
    let status = json!({"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [container]});
    app.patch_status("Pod", text(&pod["metadata"]["name"]), status);
    assert_mentions(&app.verdict("run")["message"], &["assessed Inconclusive", "ImagePullBackOff"]);
}
