use serde_json::{Value, json};

use super::*;
use crate::testing::{metric, parse};

fn problem(spec: Value) -> String {
    plan(&parse(spec)).unwrap_err().to_string()
}

#[test]
fn each_rule_for_a_metric_has_its_message() {
    let prometheus = |settings| json!({"provider": {"prometheus": settings}});
    for (fields, expected) in [
        (json!({"consecutiveSuccessLimit": -1}), "consecutiveSuccessLimit must be >= 0"),
        (json!({"failureLimit": -2}), "failureLimit must be >= 0, or -1"),
        (json!({"failureLimit": "-1"}), "cannot both be disabled"),
        (json!({"inconclusiveLimit": -1}), "inconclusiveLimit must be >= 0"),
        (json!({"consecutiveErrorLimit": -1}), "consecutiveErrorLimit must be >= 0"),
        (json!({"count": 2, "failureLimit": 2, "consecutiveSuccessLimit": 1}), "count (2) must be >= failureLimit +"),
        (json!({"count": 1, "failureLimit": i32::MAX, "consecutiveSuccessLimit": i32::MAX}), "count (1) must be >="),
        (json!({"count": 1, "failureLimit": "4294967296"}), "count (1) must be >="),
        (json!({"count": 1, "failureLimit": -1, "consecutiveSuccessLimit": 2}), "count must be >= consecutiveSucc"),
        (json!({"count": 1, "inconclusiveLimit": 2}), "count must be >= inconclusiveLimit"),
        (json!({"count": 2}), "interval must be specified when count > 1"),
        (json!({"interval": "1d"}), "invalid interval string: \"1d\""),
        (json!({"initialDelay": "5"}), "invalid initialDelay string: \"5\""),
        (json!({"name": "a"}), "duplicate name 'a'"),
        (json!({"name": "b".repeat(1025)}), "name must be at most 1024 bytes"),
        (json!({"provider": {}}), "no provider specified"),
        (json!({"provider": {"prometheus": {}, "web": {}}}), "multiple providers specified (prometheus, web)"),
        (json!({"provider": {"plugin": {"x/a": {}, "x/b": {}}}}), "multiple providers specified"),
        (json!({"provider": {"kayenta": {}}}), "does not support provider kayenta"),
        (json!({"provider": {"plugin": {"x/a": {}}}}), "does not support provider plugin x/a"),
        (prometheus(json!({"address": "http://p", "authentication": {"sigv4": {"region": "r"}}})), "signs only for"),
    ] {
        let problem = problem(json!({"metrics": [metric("a", json!({})), metric("b", fields)]}));
        assert!(problem.starts_with("Analysis spec invalid: metrics[1]: ") && problem.contains(expected), "{problem}");
    }
}

#[test]
fn each_rule_for_a_run_has_its_message() {
    let metrics = [metric("a", json!({}))];
    let rule = |pattern: &str| json!([{"metricName": pattern}]);
    for (spec, expected) in [
        (json!({}), "Analysis spec invalid: no metrics specified"),
        (json!({"metrics": vec![&metrics[0]; 101]}), "metrics: has 101 entries; keep at most 100"),
        (json!({"metrics": metrics, "args": [{"name": "x"}]}), "arguments: argument \"x\" was not supplied"),
        (json!({"metrics": [metric("{{args.x}}", json!({}))]}), "arguments: failed to resolve {{args.x}}"),
        (json!({"metrics": metrics, "dryRun": rule("b")}), "dryRun[0]: Rule didn't match any metric name(s)"),
        (json!({"metrics": metrics, "dryRun": rule("*")}), "dryRun[0]: metricName '*' is not a regular expression"),
        (json!({"metrics": metrics, "dryRun": rule("((a{999}){999})?")}), "or is too large"),
        (json!({"metrics": metrics, "measurementRetention": rule("^$")}), "measurementRetention[0]: Rule didn't"),
    ] {
        let problem = problem(spec);
        assert!(problem.contains(expected), "{problem}");
    }
}

#[test]
fn arguments_reach_names_counts_and_durations() {
    let fields = json!({"count": "{{args.n}}", "interval": "{{args.n}}m", "failureLimit": "{{args.secret}}"});
    let plans = plan(&parse(json!({
        "metrics": [metric("p{{args.n}}", fields)],
        "args": [{"name": "n", "value": "3"}, {"name": "secret", "valueFrom": {"secretKeyRef": {}}}],
        "dryRun": [{"metricName": r"^p\d$"}],
    })));
    let plan = &plans.unwrap()[0];
    assert_eq!((&*plan.name, plan.count, plan.interval.as_secs()), ("p3", Some(3), 180));
    assert_eq!((plan.failure_limit, plan.dry_run), (Some(0), true));
}

#[test]
fn a_rollout_hears_of_metrics_by_name() {
    let check = |fields, may_be_endless| {
        validate_for_rollout(&parse(json!({"metrics": [metric("a", fields)]})), may_be_endless)
            .map_err(|e| e.to_string())
    };
    assert_eq!(check(json!({"interval": "1m"}), true), Ok(()));
    assert_eq!(check(json!({"interval": "1m", "count": 3}), false), Ok(()));
    assert!(
        check(json!({"interval": "1m"}), false).unwrap_err().starts_with("templates: metric 'a' runs indefinitely")
    );
    assert_eq!(
        check(json!({"count": 2}), true).unwrap_err(),
        "templates: metric 'a': interval must be specified when count > 1"
    );
}

/// A run of 100 metrics, each with one rule of each kind.
fn build_full_spec(build_name: impl Fn(usize) -> String, build_pattern: impl Fn(usize) -> String) -> Value {
    let metrics: Vec<_> = (0..MAX_METRICS).map(|index| metric(&build_name(index), json!({}))).collect();
    let rules: Vec<_> = (0..MAX_RULES).map(|index| json!({"metricName": build_pattern(index), "limit": 5})).collect();
    json!({"metrics": metrics, "dryRun": rules, "measurementRetention": rules})
}

#[test]
fn expensive_patterns_are_refused_with_the_limit() {
    let build_name = |index: usize| {
        let bits = (0..1000).map(|bit| xxhash_rust::xxh3::xxh3_64(format!("{index} {bit}").as_bytes()) % 2);
        bits.map(|bit| if bit == 0 { 'a' } else { 'b' }).chain(['z']).collect()
    };
    let problem = problem(build_full_spec(build_name, |_| "[ab]*a[ab]{200}[cd]|z".into()));
    assert!(problem.contains("dryRun[0]: validation exceeds the limit of 10000000 steps"), "{problem}");

    let unicode = json!({"metrics": [metric("a", json!({}))], "dryRun": [{"metricName": r"(?iu)[a-\x{10ffff}]"}]});
    assert!(self::problem(unicode).contains("is not a regular expression"));
}

#[test]
fn the_most_metrics_and_ordinary_patterns_are_within_the_limit() {
    let build_name = |index| format!("checkout-error-rate-of-region-{index}");
    let spec = build_full_spec(build_name, |index| format!("^checkout-.*-region-{index}$"));
    assert!(plan(&parse(spec)).unwrap().iter().all(|plan| plan.dry_run && plan.retention == 5));
}

#[test]
fn the_analyses_of_a_rollout_share_one_budget() {
    let spec = parse(json!({"metrics": [metric("a", json!({"successCondition": " ".repeat(1 << 20)}))]}));
    let mut budget = ValidationBudget::default();
    let error = (0..500).find_map(|_| budget.validate_run(&spec, false).err()).unwrap();
    assert!(error.message.contains("exceeds the limit of 10000000 steps"), "{error}");
}

#[test]
fn a_spec_of_many_small_objects_is_refused_by_its_decoded_size() {
    let web = json!({"url": "http://a", "method": "POST", "jsonBody": vec![json!({"v": 1}); 10_000]});
    let spec = json!({"metrics": [metric("a", json!({"provider": {"web": web}}))]});
    assert!(check_spec_size(&spec.to_string()).unwrap_err().contains("limit of 4 MiB once decoded"));
    assert!(problem(spec).contains("limit of 4 MiB once decoded"));
}
