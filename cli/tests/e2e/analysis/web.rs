//! The web provider against a real server, and its JSONPath beside kubectl's.

use serde_json::{Value, json};
use serin_analysis::first_json_path_match;

use crate::support::*;

#[test]
fn conditions_see_the_first_match_or_the_text() {
    let app = App::new("web");
    let query = format!("{}/api/v1/query", LAB.prometheus_url());
    let form = json!([{"key": "Content-Type", "value": "application/x-www-form-urlencoded"}]);
    let cases = [
        (
            json!({"url": format!("{query}?query=7"), "jsonPath": "{$.data.result[1]}"}),
            "asInt(result) == 7",
            "Successful",
            r#""7""#,
        ),
        (
            json!({"url": query, "method": "POST", "headers": form, "body": "query=1", "jsonPath": "{.status}"}),
            "result != 'success'",
            "Failed",
            r#""success""#,
        ),
        (
            json!({"url": format!("{}/-/healthy", LAB.prometheus_url())}),
            "result contains 'Sick'",
            "Failed",
            "is Healthy.\n",
        ),
        (json!({"url": format!("{query}?query=7"), "jsonPath": "{$.absent}"}), "true", "Error", "absent is not found"),
        (json!({"url": query}), "true", "Error", "received non 2xx response code: 400"),
    ];
    for (number, (web, condition, phase, shown)) in cases.into_iter().enumerate() {
        let metric =
            json!({"name": "m", "successCondition": condition, "consecutiveErrorLimit": 0, "provider": {"web": web}});
        app.add(object("AnalysisRun", &format!("run-{number}"), json!({"metrics": [metric]})));
        let measurement = app.verdict(&format!("run-{number}"))["metricResults"][0]["measurements"][0].take();
        let said = measurement[if phase == "Error" { "message" } else { "value" }].as_str().unwrap();
        assert!(measurement["phase"] == phase && said.ends_with(shown), "{measurement}");
    }
}

#[test]
fn json_path_agrees_with_kubectl() {
    let document = json!({
        "apiVersion": "v1", "kind": "Document", "metadata": {"name": "n"},
        "rows": [
            {"name": "a", "load": 0.5, "ok": true, "tags": ["x", "y"], "extra": {"deep": {"leaf": "first"}}},
            {"name": "b b", "load": 2.5, "ok": false, "tags": []},
            {"name": "c", "load": -1.5, "ok": true, "tags": ["z"], "late": "only here"},
        ],
        "labels": {"app.kubernetes.io/name": "web", "k8s-app": "dns"}, "one": {"only": "child"}, "none": [],
    });
    let file = LAB.dir().join("document.json");
    std::fs::write(&file, document.to_string()).unwrap();
    let paths = r#"
        {.kind} | {$.kind} | {@.kind} | { .kind } | {.one} | {.one.*} | {.labels.k8s-app} | {.labels.app\.kubernetes\.io/name}
        {['kind']} | {['one.only']} | {.one['only']} | {.labels['app\.kubernetes\.io/name']} | {.labels['app.kubernetes.io/name']}
        {.rows[0].name} | {.rows[-1].name} | {.rows[3]} | {.rows[-4]} | {.rows[1:].name} | {.rows[:1].name} | {.rows[-2:].name}
        {.rows[1:3:2].name} | {.rows[1:1]} | {.rows[2:1]} | {.rows[0:4]} | {.rows[*].late} | {.rows[*].tags[*]} | {.rows[2,0].name}
        {.rows[0]['load','name']} | {.rows.*.name} | {.none[*]} | {.none[0]} | {.none[*].a} | {.one[0]} | {.one[*]} | {.absent} | {.kind.a}
        {..leaf} | {.rows..late} | {..absent} | {.rows[?(@.late)].name} | {.rows[?(@.ok==false)].name} | {.rows[?(@.name=="b b")].load}
        {.rows[?(@.name=='c')].load} | {.rows[?(@.name!="a")].name} | {.rows[?(@.load>0.5)].name} | {.rows[?(@.load >= 0.5)].name}
        {.rows[?(@.load<-1.0)].name} | {.rows[?(@.load<=-9.5)]} | {.rows[?(@.load>1)]} | {.rows[?(@.name>"a")].name} | {.rows[?(@.name==1.5)]}
        {.rows[?(@.late=="x")]} | {.rows[?(@.ok>false)]} | {.rows[0].tags[?(@=="y")]} | {.one[?(@.a)]} | {.rows[?(@.load<>1.5)]}
        {range .rows[1:]}{.name}{end} | {.none[*]}{.kind} | {.kind}{.absent} | {"text"} | {kind} | {.kind | {end} | {.rows[a]}
    "#;
    for path in paths.split(['|', '\n']).map(str::trim).filter(|path| !path.is_empty()) {
        let mut kubectl = LAB.kubectl();
        kubectl.args(["label", "--local", "a-", "--allow-missing-template-keys=false", "-f"]).arg(&file);
        let output = kubectl.arg(format!("--output=jsonpath-as-json={path}")).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        let lists =
            serde_json::Deserializer::from_str(&printed[printed.find('[').unwrap_or(0)..]).into_iter::<Vec<Value>>();
        let theirs = lists.map_while(Result::ok).flatten().next().filter(|_| output.status.success());
        let ours = first_json_path_match(path, &document);
        assert_eq!(ours.clone().ok(), theirs, "{path}: {ours:?}; kubectl: {}", String::from_utf8_lossy(&output.stderr));
    }
}
