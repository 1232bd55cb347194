//! How many old ReplicaSets and runs are kept.

use serde_json::json;

use crate::support::*;

#[track_caller]
fn wait_for_history(app: &App, expected: &str) {
    eventually(&format!("the history is {expected:?}"), || {
        let mut runs = app.runs();
        runs.sort_by_key(|run| text(&run["metadata"]["annotations"][REVISION]).to_owned());
        let runs = runs.iter().map(|run| {
            format!("{}:{}", text(&run["metadata"]["annotations"][REVISION]), text(&run["status"]["phase"]))
        });
        let sets = app.replica_sets().into_iter().map(|set| tag(&set).to_owned());
        Some(sets.chain(runs).collect::<Vec<_>>().join(" ")).filter(|found| found != expected).map_or(Ok(()), Err)
    });
}

#[test]
fn the_oldest_replica_sets_and_runs_go_first() {
    let app = App::new("history");
    app.add_templates();
    app.deploy(1, json!({"steps": [{"setWeight": 50}, {"analysis": analysis("success-rate")}]}));
    for (image, phase) in [("v2", "Healthy"), ("v3-errors", "Degraded"), ("v4-errors", "Degraded"), ("v5", "Healthy")] {
        app.set_image(image);
        app.wait_for_phase(phase);
    }
    wait_for_history(&app, "v1 v2 v3-errors v4-errors v5 2:Successful 3:Failed 4:Failed 5:Successful");

    let reads = || {
        let audit = Controller::shared().audit();
        audit.iter().filter(|entry| entry.namespace == app.name && ["get", "list"].contains(&&*entry.verb)).count()
    };
    let before = reads();
    app.after_more_passes();
    assert_eq!(reads(), before, "a pass over a history reads nothing");

    app.edit(json!({"analysis": {"successfulRunHistoryLimit": 1, "unsuccessfulRunHistoryLimit": 1}}));
    wait_for_history(&app, "v1 v2 v3-errors v4-errors v5 4:Failed 5:Successful");
    app.edit(json!({"revisionHistoryLimit": 1}));
    wait_for_history(&app, "v4-errors v5 4:Failed 5:Successful");
    app.edit(json!({"revisionHistoryLimit": 0}));
    wait_for_history(&app, "v5 5:Successful");
    assert_eq!(app.sizes(), "v5=1");
}
