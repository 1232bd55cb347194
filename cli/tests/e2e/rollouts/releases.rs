//! Good and bad releases through each kind of gate, with default settings. `docs/pod-health.md` shows the results.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

/// Each release's row in the docs, and its image tag. The stable version answers 1% of its requests with an error.
const RELEASES: [(&str, &str); 6] = [
    ("good", "v2-errors1"),
    ("crash loop", "v2-failing"),
    ("flaps every 3 s", "v2-errors1-flapping3"),
    ("flaps every 20 s", "v2-errors1-flapping20"),
    ("30% errors", "v2-errors30"),
    ("no metrics", "v2-silent"),
];
const GATES: [Gate; 4] = [Gate::ThresholdStep, Gate::CompareStep, Gate::Background, Gate::None];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Gate {
    ThresholdStep,
    CompareStep,
    Background,
    None,
}

/// A table's rows, each with its cells in the order of `GATES`.
pub type Table = Vec<Vec<String>>;

fn build_metric(gate: Gate) -> Value {
    let build_selector =
        |hash: &str| format!(r#"namespace="{{{{args.namespace}}}}",rollouts_pod_template_hash="{{{{args.{hash}}}}}""#);
    if gate == Gate::CompareStep {
        let errors = r#"http_requests_total{code=~"5.."}"#;
        let settings = json!({
            "canary": build_selector("hash"), "stable": build_selector("stable-hash"),
            "checks": [{"name": "errors", "requests": "http_requests_total", "errors": errors, "tolerance": "5%"}],
            "step": "2s", "delay": "2s", "maxDuration": "60s",
        });
        return json!({"name": "errors", "provider": {"plugin": {"serin/compare": settings}}});
    }
    let build_rate =
        |filter: &str| format!("sum(rate(http_requests_total{{ {}{filter} }}[10s]))", build_selector("hash"));
    json!({
        "name": "errors",
        "interval": "5s",
        "count": if gate == Gate::ThresholdStep { 2 } else { 0 },
        "failureCondition": "any(result, # > 0.1)",
        "provider": {"prometheus": {
            "address": LAB.prometheus_url(),
            "query": format!("{} / {}", build_rate(r#",code=~"5..""#), build_rate("")),
        }},
    })
}

fn deploy_with_gate(controller: &Controller, gate: Gate) -> App {
    let app = App::served_by(controller, "release");
    let args = json!([{"name": "namespace"}, {"name": "hash"}, {"name": "stable-hash"}]);
    app.add(object("AnalysisTemplate", "gate", json!({"args": args, "metrics": [build_metric(gate)]})));
    let mut gate_analysis = analysis("gate");
    let stable_hash = json!({"name": "stable-hash", "valueFrom": {"podTemplateHashValue": "Stable"}});
    gate_analysis["args"].as_array_mut().unwrap().push(stable_hash);
    let mut steps = vec![json!({"setWeight": 20}), json!({"pause": {"duration": 30}})];
    if matches!(gate, Gate::ThresholdStep | Gate::CompareStep) {
        steps.push(json!({"analysis": gate_analysis}));
    }
    let mut canary = json!({"steps": steps});
    if gate == Gate::Background {
        canary["analysis"] = gate_analysis;
    }
    app.add(with_image(rollout("web", 5, canary), "v1-errors1"));
    app
}

fn get_result(app: &App) -> String {
    let rollout = app.get("Rollout", "web");
    let status = &rollout["status"];
    let result = match status["pauseConditions"].to_string() {
        _ if !is_observed(&rollout) => "stuck",
        _ if status["abort"] == true => "aborted",
        _ if status["stableRS"] == status["currentPodHash"] => "promoted",
        pauses if pauses.contains("Inconclusive") => "paused",
        _ => "stuck",
    };
    result.into()
}

/// Starts every release at once, and returns a function that reads their results. A gate that `controller` lacks is `-`.
pub fn start_releases(controller: &Controller, has_compare: bool) -> impl Fn() -> Table + use<> {
    let deploy_row =
        |_| GATES.map(|gate| (has_compare || gate != Gate::CompareStep).then(|| deploy_with_gate(controller, gate)));
    let rows = RELEASES.map(deploy_row);
    for ((_, tag), row) in RELEASES.iter().zip(&rows) {
        for app in row.iter().flatten() {
            app.wait_for_phase("Healthy");
            app.edit(with_image(json!({}), tag)["spec"].take());
        }
    }
    move || rows.iter().map(|row| row.iter().map(|app| app.as_ref().map_or("-".into(), get_result)).collect()).collect()
}

/// Each cell of the docs' table is `Serin's result / Argo's result`; `side` is 0 or 1.
pub fn read_documented_results(side: usize) -> Table {
    let page = include_str!("../../../../docs/pod-health.md");
    let read_row = |(name, _): &(&str, &str)| {
        let cells =
            page.lines().find_map(|line| line.strip_prefix(&format!("| {name} | "))?.strip_suffix(" |")).unwrap();
        cells.split(" | ").map(|cell| cell.split(" / ").nth(side).unwrap().trim_matches('*').to_owned()).collect()
    };
    RELEASES.iter().map(read_row).collect()
}

#[test]
fn no_release_is_promoted_whose_fault_its_gates_can_observe() {
    let expected = read_documented_results(0);
    for ((release, _), row) in RELEASES.iter().zip(&expected) {
        for (gate, result) in GATES.iter().zip(row) {
            let is_unobservable = *gate == Gate::None && ["30% errors", "no metrics"].contains(release);
            assert_eq!(result == "promoted", *release == "good" || is_unobservable, "{release} with {gate:?}");
        }
    }
    // The timeout only says how long a release with no metrics waits before it pauses.
    let controller = Controller::dedicated("releases", "--no-data-patience 60s");
    let read_results = start_releases(&controller, true);
    // Pods that flap every 20 s fail for the third time after 100 s.
    wait_with_timeout(Duration::from_secs(400), "each release has its documented result", || {
        std::thread::sleep(Duration::from_secs(2));
        let results = read_results();
        if results == expected { Ok(()) } else { Err(format!("{results:?}")) }
    });
}
