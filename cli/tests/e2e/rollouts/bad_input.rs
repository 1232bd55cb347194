//! A bad object or a refused write marks that one object, with the field and the remedy, and mending it is enough.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_invalid_or_unsupported_spec_leaves_the_pods_and_the_neighbours_alone() {
    let (app, neighbours) = (App::new("invalid"), App::new("neighbours"));
    let stable = app.deploy_and_pause(4, pausing_at(&[25]))["stableRS"].take();
    let good = app.get("Rollout", "web")["spec"].take();
    let canary = |fields| json!({"strategy": {"canary": fields}});
    let container = |fields| json!({"template": {"spec": {"containers": [fields]}}});
    let greedy = json!({"name": "web", "image": "web:v3", "resources": {"limits": {"memory": "lots"}}});
    let cases = [
        (canary(json!({"steps": [{"setWeight": 101}]})), ["steps[0].setWeight", "100"]),
        (canary(json!({"steps": [{"pause": {"duration": "1 day"}}]})), ["steps[0].pause.duration", "1 day"]),
        (canary(json!({"steps": [{}]})), ["steps[0]", "setWeight"]),
        (canary(json!({"maxSurge": 0, "maxUnavailable": 0})), ["maxUnavailable", "axSurge"]),
        (canary(json!({"maxSurge": "many"})), ["maxSurge", "many"]),
        (json!({"minReadySeconds": 700}), ["progressDeadlineSeconds", "minReadySeconds"]),
        (json!({"template": {"metadata": {"labels": {"app": "other"}}}}), ["labels", "selector"]),
        (container(greedy), ["memory", "lots"]),
        (json!({"template": {"spec": {"volumes": [{"name": 5}]}}}), ["volumes[0]", "name"]),
        (json!({"workloadRef": {"kind": "Deployment"}}), ["spec.template", "must be empty"]),
        (canary(json!({"canaryMetadata": {"labels": {"a b": "c"}}})), ["canaryMetadata.labels", "a b"]),
        (canary(json!({"trafficRouting": {"plugins": {"a/b": {}}}})), ["trafficRouting", "not supported"]),
        (canary(json!({"steps": [{"plugin": {"name": "a/b"}}]})), ["steps[0].plugin", "not supported"]),
    ];
    let set_spec = |spec: Value| app.add(merged(rollout("web", 4, json!({})), json!({"spec": spec})));
    for (index, (fault, mentions)) in cases.into_iter().enumerate() {
        set_spec(merged(good.clone(), fault));
        let status = app.wait_for_invalid_spec(&[]);
        assert_mentions(&status["message"], &["InvalidSpec: The Rollout \"web\" is invalid: spec."]);
        assert_mentions(&status["message"], &mentions);
        let neighbour = format!("neighbour-{index}");
        neighbours.add(rollout(&neighbour, 0, json!({})));
        neighbours.wait_until("Rollout", &neighbour, "is healthy", |it| it["status"]["phase"] == "Healthy");
        set_spec(good.clone());
        let status = app.wait_for_pause_at(1);
        assert_eq!((condition(&status, "InvalidSpec"), &status["stableRS"]), (&Value::Null, &stable), "{mentions:?}");
        assert_eq!((app.sizes().as_str(), app.replica_sets().len()), ("v1=3 v2=1", 2), "{mentions:?}");
    }

    set_spec(merged(good, json!({"minReadySeconds": 700})));
    app.wait_for_invalid_spec(&["minReadySeconds"]);
    app.order("abort");
    app.wait_for_sizes("v1=4");
}

#[test]
fn a_rollout_that_is_invalid_from_the_start_gets_no_pods() {
    let app = App::new("blue-green");
    let mut manifest = rollout("web", 1, json!({}));
    manifest["spec"]["strategy"] = json!({"blueGreen": {"activeService": "web"}});
    app.add(manifest);
    app.wait_for_invalid_spec(&["spec.strategy.blueGreen.activeService", "does not exist"]);
    app.serin("status web").ends_with_error("blueGreen");
    assert!(app.replica_sets().is_empty());
    app.deploy(1, json!({}));
}

#[test]
fn a_bad_template_is_reported_on_the_rollout_before_any_pod_changes() {
    let app = App::new("bad-template");
    let with = |fields| template("check", merged(merged(success_rate_metric(), json!({"count": 100})), fields));
    app.add(with(json!({})));
    app.deploy(2, json!({"steps": [{"setWeight": 50}, {"analysis": analysis("check")}]}));

    let including = |name, other| object("AnalysisTemplate", name, json!({"templates": [{"templateName": other}]}));
    app.add(including("loop", "check"));
    let mut needy = with(json!({}));
    needy["spec"]["args"].as_array_mut().unwrap().push(json!({"name": "region"}));
    let cases = [
        (needy, ["region", "check"]),
        (including("check", "loop"), ["loop", "check"]),
        (with(json!({"interval": "often"})), ["interval", "often"]),
        (template("check", success_rate_metric()), ["success-rate", "count"]),
        (
            template("check", json!({"name": "hook", "provider": {"wavefront": {"query": "up"}}})),
            ["provider wavefront", "use prometheus"],
        ),
    ];
    for (bad, mentions) in cases {
        app.add(bad);
        app.wait_for_invalid_spec(&mentions);
    }
    app.set_image("v2");
    app.wait_for_invalid_spec(&["provider wavefront"]);
    assert_eq!(app.sizes(), "v1=2");

    app.add(with(json!({"consecutiveSuccessLimit": 1})));
    app.wait_for_phase("Healthy");
    assert_eq!(app.sizes(), "v2=2");
}

#[test]
fn a_bad_run_ends_in_an_error_that_names_the_field() {
    let app = App::new("bad-run");
    let deep = format!("{}true{}", "(".repeat(5000), ")".repeat(5000));
    let greedy = "all(1..5000, all(1..5000, all(1..5000, # > 0)))";
    let cases = [
        (json!({"successCondition": "result[0] >"}), "successCondition"),
        (json!({"failureCondition": "result[0]"}), "failureCondition"),
        (json!({"successCondition": deep}), "successCondition"),
        (json!({"successCondition": greedy}), "successCondition"),
        (json!({"count": 2}), "interval"),
        (json!({"initialDelay": "1d"}), "initialDelay"),
        (json!({"failureLimit": -2}), "failureLimit"),
        (json!({"provider": {"prometheus": {"query": "{{args.unknown}}"}}}), "args.unknown"),
        (json!({"provider": {"prometheus": {"address": "not a URL"}}}), "address"),
    ];
    let good = json!({"name": "probe", "consecutiveErrorLimit": 0, "provider": {"prometheus": {"query": "vector(1)"}}});
    for (index, (fault, field)) in cases.into_iter().enumerate() {
        let name = format!("case-{index}");
        app.start_run(&name, merged(good.clone(), fault));
        let status = app.verdict(&name);
        assert_eq!(status["phase"], "Error", "{status:#}");
        assert_mentions(&status["message"], &[field]);
    }
    app.start_run("good", good);
    assert_eq!(app.verdict("good")["phase"], "Successful");
}

#[test]
fn a_quota_denial_shows_in_status_and_never_blocks_an_abort() {
    let app = App::new("quota");
    app.add_templates();
    app.deploy_and_pause(
        4,
        json!({"steps": [{"setWeight": 25}, {"pause": {}}, {"analysis": analysis("success-rate")}]}),
    );
    let wait_for_denial = |resource: &str| {
        let status = app.wait_for_status("is blocked", |status| text(&status["message"]).contains(resource));
        assert_mentions(&status["message"], &["exceeded quota"]);
        assert_eq!(condition(&status, "Blocked")["status"], "True");
    };

    let run = object("AnalysisRun", "sample", json!({"metrics": [success_rate_metric()]}));
    exhaust_quota(&app, "analysisruns.argoproj.io", run);
    app.order("promote");
    wait_for_denial("count/analysisruns");
    app.order("abort");
    app.wait_for_abort();
    app.wait_for_sizes("v1=4");
    app.order("retry rollout");
    app.wait_for_pause_at(1);

    let spec = app.replica_sets()[0]["spec"].clone();
    let set = object("ReplicaSet", "sample", spec);
    exhaust_quota(&app, "replicasets.apps", set);
    app.set_image("v3");
    wait_for_denial("count/replicasets");
    app.order("abort");
    app.wait_for_sizes("v1=4");
    app.scale(6);
    app.wait_for_sizes("v1=6");

    app.delete("ResourceQuota", "replicasets.apps");
    app.order("retry rollout");
    let status = app.wait_for_pause_at(1);
    assert_eq!(condition(&status, "Blocked"), &Value::Null);
    assert!(app.sizes().contains("v3="));
}
