//! The pod health check on a real kubelet, with the chart. `scripts/node-tests` runs this, as root.

use serde_json::{Value, json};
use serin_lab::Image;

use crate::support::*;

fn evict_canary_pod(app: &App) {
    let is_ready_canary = |pod: &Value| {
        pod["spec"]["containers"][0]["image"] == "localhost/web:good"
            && condition(&pod["status"], "Ready")["status"] == "True"
    };
    let pod = wait_for_some("a canary pod is ready", || app.pods().into_iter().find(is_ready_canary));
    let name = text(&pod["metadata"]["name"]);
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
    let file = app.save("eviction.json", eviction);
    app.kubectl(&format!("create --raw /api/v1/namespaces/{}/pods/{name}/eviction -f {file}", app.name)).succeeds();
}

#[test]
#[ignore = "needs root and a real node: scripts/node-tests"]
fn failing_canaries_are_aborted_and_an_evicted_one_is_promoted() {
    import_serin();
    // It exits with an error on SIGTERM, as many servers do.
    let server = "trap 'exit 143' TERM; touch /tmp/ready; while :; do sleep 0.2; done";
    let flapping = "trap exit TERM; while :; do touch /tmp/ready; sleep 3; rm /tmp/ready; sleep 3; done";
    for (tag, script) in [("v1", server), ("good", server), ("crashing", "exit 3"), ("flapping", flapping)] {
        LAB.import_image(&format!("localhost/web:{tag}"), &Image::script(script)).unwrap();
    }
    kubectl("create namespace serin").succeeds();
    release_chart("install", "replicas=1");
    let app = App::of_instance(None, "shop");
    let probe = json!({"exec": {"command": ["test", "-f", "/tmp/ready"]}, "periodSeconds": 1, "failureThreshold": 1});
    let container = json!({"name": "web", "image": "localhost/web:v1", "readinessProbe": probe});
    app.add(with_container(rollout("web", 4, pausing_at(&[25])), &container));
    app.wait_for_phase("Healthy");

    for (tag, cause) in [("crashing", "exited with code 3 (Error)"), ("flapping", "lost readiness")] {
        let start = jiff::Timestamp::now();
        app.serin(&format!("set image web web=localhost/web:{tag}")).succeeds();
        let message = app.wait_for_abort()["message"].take();
        let seconds = jiff::Timestamp::now().duration_since(start).as_secs();
        println!("{tag}: aborted after {seconds}s: {message}");
        assert_mentions(&message, &["container web of pod web-", cause]);
        assert!(seconds <= 90);
    }

    app.serin("set image web web=localhost/web:good").succeeds();
    app.wait_for_pause_at(1);
    evict_canary_pod(&app);
    evict_canary_pod(&app);
    app.order("promote");
    app.wait_for_phase("Healthy");
    assert_eq!(app.event_reasons().iter().filter(|reason| *reason == "RolloutPodFailed").count(), 2);
}
