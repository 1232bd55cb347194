//! What `serin create` refuses, watches and makes of a template.

use serde_json::{Value, json};

use super::SHOP;
use crate::support::*;

/// Of each object, what its author gave.
pub fn stored(namespace: &Namespace) -> Vec<Value> {
    let kinds = ["Rollout", "Service", "AnalysisTemplate", "AnalysisRun", "Experiment"];
    let given = |object: Value| {
        let metadata = &object["metadata"];
        let name = if metadata["generateName"].is_null() { &metadata["name"] } else { &metadata["generateName"] };
        let annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
        json!([name, metadata["labels"], annotations, object["spec"]])
    };
    kinds.into_iter().flat_map(|kind| namespace.list(kind)).map(given).collect()
}

/// No controller serves it, or its runs.
pub fn template(name: &str, more: Value) -> Value {
    let metric = json!({"name": name, "provider": {"web": {"url": "http://127.0.0.1:1/{{args.path}}"}}});
    let spec = json!({"args": [{"name": "path"}, {"name": "mode", "value": "usual"}], "metrics": [metric]});
    merged(merged(object("AnalysisTemplate", name, spec), instance_label("nobody")), more)
}

#[test]
fn a_malformed_file_creates_nothing_and_a_sound_one_can_be_watched() {
    let (shop, other) = (Namespace::new("create"), Namespace::new("create"));
    let create = |text: &str| shop.serin(&format!("create -f {}", shop.save("a.yaml", text)));
    for (old, new, words) in [
        ("method:", "methods:", "did you mean method?"),
        ("method: POST", "method: POST\n          method: PUT", "is also on line"),
        ("kind: Service\n", "", "no Kubernetes object"),
    ] {
        let outcome = create(&SHOP.replace(old, new));
        assert!(outcome.code == Some(1) && outcome.stderr.contains(words), "{outcome:#?}");
    }
    create(SHOP.split("---").nth(1).unwrap()).fails_with("use kubectl");
    create(&SHOP.replacen("name: web", "name: web\n  namespace: nowhere", 1)).fails_with("nowhere does not exist");
    assert_eq!(stored(&shop), [Value::Null; 0]);

    let elsewhere = SHOP.replacen("name: web", &format!("name: web\n  namespace: {}", other.name), 1);
    let watch = shop.spawn(&format!("create -w --no-color -f {}", shop.save("b.yaml", &elsewhere)));
    watch.wait_for("Strategy:");
    assert!(watch.output().starts_with("rollout.argoproj.io/web created\nservice/web created\n"), "{}", watch.output());
    assert!(watch.output().contains(&other.name) && shop.get("Rollout", "web").is_null());
    create(&elsewhere).fails_with("Rollout/web: it already exists");

    let exported = shop.get("AnalysisTemplate", "health").to_string().replace(&shop.name, &other.name);
    assert_eq!(create(&exported).succeeds(), "analysistemplate.argoproj.io/health created\n");
}

#[test]
fn a_run_is_made_of_a_template_and_those_that_it_includes() {
    let shop = Namespace::new("create-run");
    let shared = shop.save("inner.json", template(&shop.name, json!({"kind": "ClusterAnalysisTemplate"})));
    shop.serin(&format!("create -f {shared}")).succeeds();
    let includes = json!({"metadata": {"annotations": {"serin.dev/no-data": "fail"}}, "spec": {"templates": [{"templateName": shop.name, "clusterScope": true}]}});
    let file = shop.save("outer.json", template("outer", includes));
    shop.serin(&format!("create ar --global --from {}", shop.name)).fails_with("add --argument path=VALUE");
    shop.serin(&format!("create ar --from {} -a path=a", shop.name)).fails_with("not found");

    let said = shop.serin(&format!("create analysisrun --from-file {file} -a path=a=b --instance-id other")).succeeds();

    let [run] = &shop.list("AnalysisRun")[..] else { panic!("expected one run") };
    let (metadata, spec) = (&run["metadata"], &run["spec"]);
    assert_eq!(said, format!("analysisrun.argoproj.io/{} created\n", text(&metadata["name"])));
    assert_eq!((&metadata["generateName"], &metadata["labels"]), (&json!("outer-"), &json!({INSTANCE_LABEL: "other"})));
    assert_eq!(metadata["annotations"], json!({"serin.dev/no-data": "outer=fail"}));
    assert_eq!(spec["args"], json!([{"name": "path", "value": "a=b"}, {"name": "mode", "value": "usual"}]));
    assert_eq!([0, 1].map(|at| &spec["metrics"][at]["name"]), ["outer", &shop.name]);
}
