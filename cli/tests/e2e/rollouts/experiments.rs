//! Experiments, alone and as a step.

use serde_json::{Value, json};

use crate::support::*;
use crate::traffic::setups;

fn part(name: &str, tag: &str) -> Value {
    let container =
        json!({"name": "web", "image": format!("web:{tag}"), "ports": [{"containerPort": 80}, {"containerPort": 81}]});
    let labels = json!({"app": name});
    json!({"name": name, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}}})
}

fn analysis(template: &str, hash_of: &str, namespace: &str) -> Value {
    let args = json!([{"name": "namespace", "value": namespace}, {"name": "hash", "value": format!("{{{{ templates.{hash_of}.podTemplateHash }}}}")}]);
    json!({"name": "judge", "templateName": template, "args": args, "requiredForCompletion": true})
}

fn wait_for(app: &App, phase: &str) -> Value {
    app.wait_until("Experiment", "trial", &format!("is {phase}"), |it| it["status"]["phase"] == phase)["status"].take()
}

#[test]
fn it_runs_its_pods_and_service_until_its_analysis_passes_and_again_after_a_retry() {
    let app = App::new("experiment");
    app.add_templates();
    let templates = [merged(part("a", "v1"), json!({"replicas": 2, "service": {}})), part("b", "v2")];
    let spec = json!({"templates": templates, "analyses": [analysis("success-rate", "b", &app.name)], "scaleDownDelaySeconds": 600});
    app.add(object("Experiment", "trial", spec));
    assert_eq!(wait_for(&app, "Successful")["message"], "Required AnalysisRuns completed");
    assert_eq!(app.sizes(), "v1=2 v2=1");
    let service = app.get("Service", "trial-a")["spec"].take();
    assert_eq!(
        (&service["selector"][HASH_LABEL], &service["ports"][1]["port"]),
        (&json!(app.hash_of("v1")), &json!(81))
    );
    assert_eq!(app.get("AnalysisRun", "trial-judge")["spec"]["args"][1]["value"], app.hash_of("v2"));
    let series = format!(r#"experiment_info{{name="trial",namespace="{}",phase="Successful"}} 1"#, app.name);
    assert!(Controller::shared().metrics().contains(&series));

    // Attempts are told apart by the second in which they began.
    std::thread::sleep(std::time::Duration::from_secs(1));
    let shown = app.serin("get experiment trial").succeeds();
    assert_mentions(&shown, &["Σ trial", "⧉ trial-a", "□ trial-b-", "α trial-judge", "web:v2"]);
    assert!(app.serin("list experiments").succeeds().contains("trial  Successful  -"));
    app.patch("Experiment", "trial", json!({"spec": {"scaleDownDelaySeconds": 0}}));
    assert_eq!(app.serin("retry experiment trial").succeeds(), "experiment 'trial' retried\n");
    assert_eq!(wait_for(&app, "Successful")["analysisRuns"][0]["analysisRun"], "trial-judge.1");
    app.wait_for_sizes("");
    app.wait_until("Service", "trial-a", "is deleted", Value::is_null);
}

#[test]
fn each_way_to_end_has_its_phase_and_reason() {
    let optional = json!([{"name": "long", "templateName": "long"}]);
    let cases = [
        (json!({"duration": "1s", "analyses": optional}), "Successful", ""),
        (
            json!({"progressDeadlineSeconds": 1, "templates": [part("a", "failing")]}),
            "Failed",
            "progressDeadlineSeconds",
        ),
        (json!({"analyses": [{"name": "bad", "templateName": "bad"}]}), "Failed", "assessed Failed"),
        (json!({"analyses": [{"name": "x", "templateName": "absent"}]}), "Error", "'absent' not found"),
        (json!({"analyses": [analysis("long", "nobody", "")]}), "Error", "failed to resolve"),
        (
            json!({"terminate": true, "analyses": [analysis("long", "a", "")]}),
            "Inconclusive",
            "before a required analysis",
        ),
    ];
    for (spec, phase, reason) in cases {
        let app = App::new("endings");
        for (name, tag) in [("long", "slow600"), ("bad", "failing")] {
            app.add(object("AnalysisTemplate", name, json!({"metrics": [job_metric(tag)]})));
        }
        app.add(object(
            "Experiment",
            "trial",
            merged(json!({"templates": [part("a", "v1")], "scaleDownDelaySeconds": 0}), spec),
        ));
        assert_mentions(&wait_for(&app, phase)["message"], &[reason]);
        eventually("no pod runs on", || {
            let running: Vec<_> = app.pods().into_iter().filter(|pod| pod["status"]["phase"] != "Failed").collect();
            running.first().map_or(Ok(()), |pod| Err(format!("{pod:#}")))
        });
    }
}

#[test]
fn an_analysis_that_a_quota_keeps_from_starting_is_no_success() {
    let app = App::new("no-run");
    app.add(object("AnalysisTemplate", "job", json!({"metrics": [job_metric("v1")]})));
    exhaust_quota(
        &app,
        "analysisruns.argoproj.io",
        object("AnalysisRun", "sample", json!({"metrics": [job_metric("v1")]})),
    );
    let spec =
        json!({"templates": [part("a", "v1")], "duration": "11s", "analyses": [{"name": "x", "templateName": "job"}]});
    app.add(object("Experiment", "trial", spec));
    app.wait_until("Experiment", "trial", "says why", |it| text(&it["status"]["message"]).contains("exceeded quota"));
    assert_mentions(&wait_for(&app, "Inconclusive")["message"], &["did not start"]);
}

#[test]
fn an_invalid_one_says_why_and_gets_no_pods() {
    let app = App::new("invalid-experiment");
    app.add(object("Experiment", "trial", json!({"templates": [part("a", "v1"), part("a", "v2")]})));
    let invalid =
        app.wait_until("Experiment", "trial", "is invalid", |it| condition(&it["status"], "InvalidSpec").is_object());
    assert_mentions(
        &condition(&invalid["status"], "InvalidSpec")["message"],
        &["spec.templates[1].name", "rename one"],
    );
    assert_eq!(app.sizes(), "");
    app.add(object("Experiment", "trial", json!({"templates": [part("a", "v1")]})));
    assert!(condition(&wait_for(&app, "Running"), "InvalidSpec").is_null());
    app.patch("Experiment", "trial", json!({"spec": {"terminate": true}}));
    wait_for(&app, "Successful");
}

#[test]
fn a_step_compares_copies_of_both_versions_and_its_verdict_decides() {
    let app = App::new("experiment-step");
    app.add_templates();
    app.add(template("doubtful", json!({"name": "m", "successCondition": "false", "failureCondition": "false", "provider": {"prometheus": {"query": "1"}}})));
    let steps = |template| {
        let templates =
            ["stable", "canary"].map(|it| json!({"name": it, "specRef": it, "metadata": {"labels": {"role": it}}}));
        let experiment = json!({"templates": templates, "analyses": [analysis(template, "canary", &app.name)], "scaleDownDelaySeconds": 0});
        json!({"steps": [{"experiment": experiment}]})
    };
    app.deploy(2, steps("success-rate"));
    app.set_image("v2-errors50");
    assert_mentions(&app.wait_for_abort()["message"], &["Experiment analysis phase is error/failed", "success-rate"]);
    app.wait_for_why("web", "Retry", &["is Failed", "http_requests_total", "result[0] < 0.8"]);
    assert_mentions(&app.serin("get rollout web").succeeds(), &["Σ web-", "≈ success-rate"]);
    let experiment = app.list("Experiment").remove(0);
    assert_eq!(experiment["metadata"]["name"], format!("web-{}-2-0", app.status()["currentPodHash"].as_str().unwrap()));
    assert_eq!(
        [0, 1].map(|at| tag(&json!({"spec": experiment["spec"]["templates"][at]})).to_owned()),
        ["v1", "v2-errors50"]
    );
    app.set_image("v2");
    app.wait_for_phase("Healthy");
    app.wait_for_sizes("v2=2");

    app.edit(json!({"strategy": {"canary": steps("doubtful")}}));
    app.set_image("v3");
    let is_paused =
        |status: &Value| status["message"] == "InconclusiveExperiment" && status["pauseConditions"].is_array();
    app.wait_for_status("waits for a user", is_paused);
    assert_eq!((app.after_more_passes()["currentStepIndex"].as_u64(), app.list("Experiment").len()), (Some(0), 3));
    app.order("promote");
    app.wait_for_phase("Healthy");
    app.wait_for_sizes("v3=2");
    assert_eq!(app.list("Experiment").len(), 3);

    // Argo Rollouts pauses without naming the Experiment, and its clients only clear the pause.
    app.set_image("v4");
    app.wait_for_status("waits for a user again", is_paused);
    app.patch_status("Rollout", "web", json!({"canary": {"currentExperiment": null}}));
    app.wait_for_status("names the Experiment", |status| status["canary"]["currentExperiment"].is_string());
    app.patch_status("Rollout", "web", json!({"pauseConditions": null}));
    app.wait_for_phase("Healthy");
    app.wait_for_sizes("v4=2");
    assert_eq!(app.list("Experiment").len(), 4);
}

#[test]
fn a_weighted_template_gets_traffic_only_while_it_has_pods() {
    let routers = [setups::gateway(), setups::istio_hosts(), setups::istio_subsets(), setups::alb(), setups::smi()];
    std::thread::scope(|scope| routers.iter().for_each(|setup| drop(scope.spawn(|| weigh_an_experiment(setup)))));
}

fn weigh_an_experiment(setup: &setups::Setup) {
    let app = App::new(setup.name);
    setup.add_objects(&app);
    let guest = json!({"name": "guest", "specRef": "canary", "weight": 20, "service": {"name": "guest"}});
    let steps =
        json!([{"setWeight": 25}, {"experiment": {"templates": [guest], "scaleDownDelaySeconds": 0}}, {"pause": {}}]);
    let mut manifest = merged(setup.rollout(), json!({"spec": {"strategy": {"canary": {"steps": steps}}}}));
    manifest["spec"]["template"]["spec"]["containers"][0]["ports"] = json!([{"name": "http", "containerPort": 8080}]);
    app.add(manifest);
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    let running =
        app.wait_for_status("routes to the Experiment", |it| it["canary"]["weights"]["additional"].is_array());
    let weights = &running["canary"]["weights"];
    assert_eq!(
        [&weights["canary"]["weight"], &weights["additional"][0]["weight"], &weights["stable"]["weight"]],
        [25, 20, 55]
    );
    let routing = setup.routing(&app).to_string();
    assert!(["guest", ":20", ":55"].iter().all(|part| routing.contains(part)), "{routing}");

    let name = text(&running["canary"]["currentExperiment"]);
    app.wait_for_why("web", "Experiment", &[name]);
    app.wait_for_why(name, "Running", &["serin terminate experiment"]);
    app.serin(&format!("terminate experiment {name}")).succeeds();
    app.wait_until("Service", "guest", "is deleted", Value::is_null);
    let routing = setup.routing(&app).to_string();
    assert!(!routing.contains("guest") && routing.contains(":75"), "{routing}");
    app.wait_for_pause_at(2);
}

#[test]
fn a_weighted_template_without_a_port_aborts_the_update_and_says_why() {
    let (setup, app) = (setups::gateway(), App::new("no-port"));
    setup.add_objects(&app);
    let templates = json!([{"name": "trial", "specRef": "canary", "weight": 20}]);
    let steps = json!([{"experiment": {"templates": templates, "duration": "1s"}}]);
    app.add(merged(setup.rollout(), json!({"spec": {"strategy": {"canary": {"steps": steps}}}})));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    assert_mentions(&app.wait_for_abort()["message"], &["templates[0].weight", "declare no port", "containerPort"]);
    assert_eq!(app.list("Experiment").len(), 0);
}

#[test]
fn a_long_name_gives_a_valid_service() {
    let app = App::new("long-service");
    let template = merged(part(&"a".repeat(60), "v1"), json!({"service": {}}));
    app.add(object("Experiment", "trial", json!({"templates": [template]})));
    let running = wait_for(&app, "Running");
    let service = app.get("Service", text(&running["templateStatuses"][0]["serviceName"]));
    assert_eq!(service["spec"]["selector"][HASH_LABEL], app.hash_of("v1"));
}

#[test]
fn a_retry_runs_the_corrected_image() {
    let app = App::new("corrected");
    app.add(object("AnalysisTemplate", "bad", json!({"metrics": [job_metric("failing")]})));
    let templates = |tag| json!([merged(part("a", tag), json!({"service": {}})), part("b", "v0")]);
    let analyses = json!([{"name": "bad", "templateName": "bad"}]);
    let spec = json!({"templates": templates("v1"), "analyses": analyses, "scaleDownDelaySeconds": 600});
    app.add(object("Experiment", "trial", spec));
    wait_for(&app, "Failed");
    let unchanged_uid = app.get("ReplicaSet", "trial-b")["metadata"]["uid"].take();
    app.patch("Experiment", "trial", json!({"spec": {"templates": templates("v2"), "analyses": null}}));
    app.serin("retry experiment trial").succeeds();
    wait_for(&app, "Running");
    assert_eq!((app.sizes().as_str(), app.selected_by("trial-a").as_str()), ("v0=1 v2=1", "v2"));
    assert_eq!(app.get("ReplicaSet", "trial-b")["metadata"]["uid"], unchanged_uid);
}
