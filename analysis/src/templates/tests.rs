use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::testing::parse;

/// References to the named templates, where a leading `*` means cluster scope.
fn refs(names: &[&str]) -> Value {
    let reference =
        |name: &&str| json!({"templateName": name.trim_start_matches('*'), "clusterScope": name.starts_with('*')});
    names.iter().map(reference).collect()
}

fn template(metric: &str, includes: &[&str]) -> Value {
    json!({"metrics": [{"name": metric}], "templates": refs(includes)})
}

/// `block` has the fields of a template, as a Rollout's analysis block does.
fn build(block: Value, library: Value) -> Result<AnalysisRunSpec, String> {
    let AnalysisTemplateSpec { templates, args, dry_run, measurement_retention, .. } = &parse(block);
    let library: BTreeMap<String, AnalysisTemplateSpec> = parse(library);
    let malformed = FieldError::new("spec.metrics", "expected a list");
    let lookup = |reference: &AnalysisTemplateRef| match reference.template_name.as_str() {
        "malformed" => Some(Err(&malformed)),
        name if reference.cluster_scope == Some(true) => library.get(&format!("*{name}")).map(Ok),
        name => library.get(name).map(Ok),
    };
    build_run_spec(&RunRequest { templates, args, dry_run, measurement_retention }, lookup).map_err(|e| e.to_string())
}

#[test]
fn namespaced_templates_come_first_each_once_in_depth_first_order() {
    let library = json!({
        "*a": template("cluster a", &["a", "*b"]),
        "*b": template("cluster b", &["c"]),
        "a": template("a", &["c"]),
        "b": template("b", &["c"]),
        "c": template("c", &[]),
    });
    let spec = build(json!({"templates": refs(&["*a", "b", "a"])}), library).unwrap();
    let names: Vec<_> = spec.metrics.iter().map(|metric| &metric.name).collect();
    assert_eq!(names, ["a", "c", "b", "cluster a", "cluster b"]);
}

#[test]
fn arguments_merge_by_name_and_the_caller_wins() {
    let secret = json!({"secretKeyRef": {"name": "s", "key": "k"}});
    let library = json!({
        "a": {"args": [{"name": "late"}, {"name": "early", "value": "1"}, {"name": "given", "value": "default"}]},
        "b": {"args": [{"name": "early"}, {"name": "late", "value": "2"}, {"name": "late", "value": "2"}, {"name": "key"}]},
    });
    let given =
        json!([{"name": "given", "value": ""}, {"name": "key", "valueFrom": secret}, {"name": "x", "value": "3"}]);
    let spec = build(json!({"templates": refs(&["a", "b"]), "args": given}), library).unwrap();
    let expected = json!([
        {"name": "late", "value": "2"},
        {"name": "early", "value": "1"},
        {"name": "given", "value": ""},
        {"name": "key", "valueFrom": secret},
    ]);
    assert_eq!(spec.args, parse::<Vec<_>>(expected));
}

#[test]
fn the_callers_rules_come_first_and_may_not_be_repeated() {
    let rules = |name| json!([{"metricName": name}]);
    let library = json!({"a": {"dryRun": rules("theirs"), "measurementRetention": rules("theirs")}});
    let with = |field: &str, rules| build(json!({"templates": refs(&["a"]), field: rules}), library.clone());

    let spec = with("dryRun", rules("ours")).unwrap();
    assert_eq!(spec.dry_run.iter().map(|rule| &rule.metric_name).collect::<Vec<_>>(), ["ours", "theirs"]);
    assert_eq!(
        with("measurementRetention", rules("theirs")).unwrap_err(),
        "templates[0]: AnalysisTemplate 'a': two measurementRetention rules have the same name 'theirs': remove one"
    );
    assert!(with("dryRun", json!([{}, {}])).unwrap_err().starts_with("dryRun[1]: two dryRun rules"));
}

#[test]
fn errors_name_the_field_and_the_template() {
    let numbered =
        |count, entry: &dyn Fn(String) -> Value| (0..count).map(|n| entry(format!("n{n}"))).collect::<Vec<_>>();
    let named = |name| json!({"name": name, "value": ""});
    let mut library = json!({
        "ok": {"metrics": [{"name": "m"}], "args": [{"name": "x", "value": "1"}]},
        "twin": template("m", &[]),
        "rival": {"args": [{"name": "x", "value": "2"}]},
        "needy": {"args": [{"name": "service"}]},
        "field": {"args": [{"name": "service", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]},
        "broken": template("b", &["*gone"]),
        "ping": template("ping", &["*pong"]),
        "*pong": template("pong", &["ping"]),
        "metrics": {"metrics": numbered(100, &named)},
        "args": {"args": numbered(500, &named)},
        "rules": {"dryRun": numbered(101, &|name| json!({"metricName": name}))},
        "wide": {"templates": numbered(100, &|name| json!({"templateName": name}))},
    });
    for n in 0..100 {
        library[format!("n{n}")] = json!({});
        library[format!("deep{n}")] = json!({"templates": refs(&[&format!("deep{}", n + 1)])});
    }
    for (name, expected) in [
        ("gone", "templates[1]: AnalysisTemplate 'gone' not found: create it"),
        (
            "broken",
            "'gone' not found: create it, or correct templateName and clusterScope in AnalysisTemplate 'broken'",
        ),
        ("malformed", "templates[1]: AnalysisTemplate 'malformed' is malformed: spec.metrics: expected a list"),
        ("ping", "templates[1]: AnalysisTemplate 'ping' includes itself (ping -> pong -> ping)"),
        (
            "twin",
            "templates[1]: two metrics have the same name 'm', in AnalysisTemplate 'ok' and AnalysisTemplate 'twin'",
        ),
        ("rival", "templates[1]: Argument `x` specified multiple times with different values"),
        ("needy", "args: args.service was not resolved: AnalysisTemplate 'needy' needs it"),
        ("field", "args: args.service was not resolved: AnalysisTemplate 'field' needs it"),
        ("metrics", "past 100 metrics"),
        ("args", "past 500 arguments"),
        ("rules", "more than 100 dryRun rules"),
        ("wide", "past 100 templates"),
        ("deep0", "'deep10' is nested more than 10 templates deep"),
    ] {
        let error = build(json!({"templates": refs(&["ok", name])}), library.clone()).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_run_is_the_same_whatever_its_orders_and_empty_fields() {
    let run = |prometheus: Value, terminate| -> AnalysisRunSpec {
        parse(json!({"metrics": [{"name": "m", "provider": {"prometheus": prometheus}}], "terminate": terminate}))
    };
    let ours = run(json!({"query": "up"}), false);
    assert!(same_run(&ours, &run(json!({"query": "up", "authentication": {"sigv4": {}, "oauth2": {}}}), true)));
    assert!(!same_run(&ours, &run(json!({"query": "down"}), false)));
}
