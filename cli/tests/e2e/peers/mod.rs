//! Argo Rollouts' own programs against Serin. CONTRIBUTING.md says how to run these.

mod hashes;
mod releases;
mod shadow;
mod suite;
mod swap;
mod verbs;

use serde_json::json;

use crate::support::*;

/// `number` tells its ports from another's.
fn start_argo(id: &str, number: usize) -> Controller {
    let mut command = argo_command();
    command.args(["--instance-id", id, "--leader-elect=false", "--qps=1000", "--burst=2000"]);
    command.args([format!("--metricsPort={}", 18_100 + number), format!("--healthzPort={}", 19_100 + number)]);
    Controller::start(id, Some(id), command)
}

/// Calls `work` for each item, several at a time.
fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    let work = &work;
    std::thread::scope(|scope| {
        items.chunks(items.len().div_ceil(8)).for_each(|chunk| drop(scope.spawn(move || chunk.iter().for_each(work))));
    });
}

#[test]
#[ignore = "needs Argo Rollouts' kubectl plugin"]
fn argos_plugin_drives_serin() {
    let app = App::new("plugin");
    let shows = |lines: &[&str]| {
        let tree = plugin(&app, "get rollout web --no-color").succeeds();
        let words = words(&tree);
        lines.iter().for_each(|line| assert!(words.contains(line), "no {line:?} in:\n{tree}"));
    };
    let ends_with = |code: i32, last_line: &str| {
        let outcome = plugin(&app, "status web");
        assert_eq!(outcome.code, Some(code), "{outcome:#?}");
        assert!(outcome.stdout.lines().last().unwrap().starts_with(last_line), "{outcome:#?}");
    };
    app.add_templates();
    app.deploy(4, json!({"steps": [{"setWeight": 25}, {"pause": {}}, {"analysis": analysis("success-rate")}]}));
    ends_with(0, "Healthy");

    plugin(&app, "set image web web=web:v2").succeeds();
    app.wait_for_pause_at(1);
    shows(&["Paused", "Step: 1/3", "SetWeight: 25", "ActualWeight: 25", "web:v1 (stable)", "web:v2 (canary)"]);
    plugin(&app, "abort web").succeeds();
    app.wait_for_phase("Degraded");
    ends_with(1, "Degraded - RolloutAborted: Rollout aborted update to revision 2");
    app.wait_for_sizes("v1=4");

    plugin(&app, "retry rollout web").succeeds();
    app.wait_for_pause_at(1);
    plugin(&app, "promote web").succeeds();
    ends_with(0, "Healthy");
    assert_eq!(app.sizes(), "v2=4");
    shows(&["Step: 3/3", "web:v2 (stable)", "AnalysisRun ✔ Successful"]);

    plugin(&app, "set image web web=web:v3-errors50").succeeds();
    app.wait_for_pause_at(1);
    plugin(&app, "promote web").succeeds();
    ends_with(1, "Degraded - RolloutAborted: Metric \"success-rate\" assessed Failed");
    shows(&["AnalysisRun ✖ Failed"]);

    plugin(&app, "undo web").succeeds();
    ends_with(0, "Healthy");
    assert_eq!(app.sizes(), "v2=4");
    plugin(&app, "undo web --to-revision 1").succeeds();
    app.wait_for_pause_at(1);
    plugin(&app, "promote web --full").succeeds();
    ends_with(0, "Healthy");
    assert_eq!((app.sizes(), app.replica_sets().len()), ("v1=4".into(), 3));
}
