//! Templates and arguments, from a Rollout to the query.

use serde_json::{Value, json};

use crate::support::*;

fn gated(analysis: Value) -> Value {
    json!({"steps": [{"setWeight": 50}, {"analysis": analysis}]})
}

#[test]
fn cluster_and_nested_templates_merge_into_one_run() {
    let app = App::new("nested");
    app.add_templates();
    let shared = format!("{}-shared", app.name);
    let scraped = |name| json!({"name": name, "provider": {"prometheus": {"query": "max_over_time(up[10m])"}}});
    let includes = json!([{"templateName": "success-rate"}]);
    let never = merged(scraped("advisory"), json!({"successCondition": "result[0] == 0"}));
    app.add(object("ClusterAnalysisTemplate", &shared, json!({"metrics": [never], "templates": includes})));
    app.add(object("AnalysisTemplate", "outer", json!({"metrics": [scraped("up")], "templates": includes})));
    let step = json!({
        "templates": [{"templateName": shared, "clusterScope": true}, {"templateName": "outer"}],
        "dryRun": [{"metricName": "advisory"}],
        "analysisRunMetadata": {"labels": {"team": "shop"}, "annotations": {"ticket": "7"}},
    });
    app.deploy(2, gated(merged(analysis(""), step)));
    app.set_image("v2");
    app.wait_for_phase("Healthy");

    let [run] = &app.runs()[..] else { panic!("expected one run") };
    let names: Vec<_> = run["spec"]["metrics"].as_array().unwrap().iter().map(|it| text(&it["name"])).collect();
    assert_eq!(names, ["success-rate", "up", "advisory"]);
    assert_eq!(run["status"]["runSummary"], json!({"count": 2, "successful": 2}));
    assert_eq!(run["status"]["dryRunSummary"], json!({"count": 1, "failed": 1}));
    assert_eq!([&run["metadata"]["labels"]["team"], &run["metadata"]["annotations"]["ticket"]], ["shop", "7"]);

    app.delete("ClusterAnalysisTemplate", &shared);
    app.set_image("v3");
    app.wait_for_invalid_spec(&[&shared]);
}

#[test]
fn each_source_of_an_argument_reaches_the_query() {
    let app = App::new("arguments");
    let field = |path| json!({"fieldRef": {"fieldPath": path}});
    let mut step = analysis("echo");
    step["args"].as_array_mut().unwrap().extend([
        json!({"name": "replaced", "value": "new"}),
        json!({"name": "stable", "valueFrom": {"podTemplateHashValue": "Stable"}}),
        json!({"name": "team", "valueFrom": field("metadata.labels['team']")}),
        json!({"name": "image", "valueFrom": field("spec.template.spec.containers[0].image")}),
        json!({"name": "undeclared", "value": "dropped"}),
    ]);
    let mut metric = merged(success_rate_metric(), json!({"count": "{{args.count}}", "consecutiveSuccessLimit": 1}));
    let query = &mut metric["provider"]["prometheus"]["query"];
    *query = json!(text(query).to_owned() + " # {{ args.replaced }} {{args.stable}} {{args.team}} {{args.image}}");
    let mut echo = template("echo", metric);
    let declared = echo["spec"]["args"].as_array_mut().unwrap();
    declared.extend([json!({"name": "count", "value": "100"}), json!({"name": "replaced", "value": "old"})]);
    declared.extend(["stable", "team", "image"].map(|name| json!({"name": name})));
    app.add(echo);
    app.add(merged(rollout("web", 2, gated(step)), json!({"metadata": {"labels": {"team": "shop"}}})));
    app.wait_for_phase("Healthy");
    app.set_image("v2");
    app.wait_for_phase("Healthy");

    let run = &app.runs()[0];
    let comment = format!("# new {} shop web:v2", app.hash_of("v1"));
    let query = &run["status"]["metricResults"][0]["metadata"]["ResolvedPrometheusQuery"];
    assert_mentions(query, &[&app.name, &app.hash_of("v2"), &comment]);
    assert!(!run["spec"]["args"].to_string().contains("undeclared"));
}

#[test]
fn a_secret_reaches_prometheus_but_not_status_events_or_logs() {
    const VERSION: &str = "v1-errors30";
    let controller = Controller::dedicated("secrets", "--loglevel trace --kloglevel 10");
    let app = with_traffic(App::served_by(&controller, "secrets"));
    // The controller may name the image; it has no cause to name this.
    const TOKEN: &str = "hunter2hunter2";
    let data = json!({"version": VERSION, "token": TOKEN});
    app.apply_json(&secret("keys", data));

    let version =
        format!(r#"count(rate(http_requests_total{{namespace="{}",version="{{{{args.key}}}}"}}[10m]))"#, app.name);
    let cases = [
        ("used", "keys", "version", version.as_str(), "Successful", "*****"),
        ("echoed", "keys", "token", "up {{args.key}}", "Error", "*****"),
        ("no-data", "keys", "token", r#"up{job="{{args.key}}"}"#, "Error", "*****"),
        ("no-key", "keys", "absent", "{{args.key}}", "Error", "absent"),
        ("no-secret", "missing", "token", "{{args.key}}", "Error", "missing"),
    ];
    for (run, secret, key, query, phase, mention) in cases {
        let fields = json!({"consecutiveErrorLimit": 0, "successCondition": "result[0] == 2",
            "provider": {"prometheus": {"query": query}}});
        let args = json!([{"name": "key", "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}]);
        app.add(object("AnalysisRun", run, json!({"args": args, "metrics": [rate_metric(&app, "rate", fields)]})));
        let status = app.verdict(run);
        assert!(status["phase"] == phase && status.to_string().contains(mention), "{run}: {status:#}");
    }
    assert_eq!(measurements(&app.verdict("used"))[0]["value"], "[2]");

    let stored = json!([app.runs(), app.list("Event")]).to_string();
    assert!(!stored.contains(VERSION), "{stored}");
    for shown in [stored, controller.log()] {
        // The second is how the API server sends it.
        assert!(!shown.contains(TOKEN) && !shown.contains("aHVudGVyMmh1bnRlcjI"), "{shown}");
    }
    assert!(controller.audit().iter().filter(|entry| entry.resource == "secrets").all(|entry| entry.verb == "get"));
}
