//! The chart and real pods on a real kubelet. `scripts/node-tests` runs these, as root.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use serin_lab::Image;

use crate::support::*;

/// Serves counters of requests, of which this share fail.
fn web_server(errors_in_ten: u32) -> Image {
    Image::script(&format!(
        r#"trap exit TERM; cd /tmp; httpd -p 8080
        while :; do
            tick=$((tick + 1))
            printf 'http_requests_total{{code="200"}} %d\nhttp_requests_total{{code="500"}} %d\n' \
                $((tick * (10 - {errors_in_ten}))) $((tick * {errors_in_ten})) >next
            mv next metrics; sleep 0.2
        done"#
    ))
}

/// Each pod's uid and restarts.
fn pods(app: &App) -> BTreeSet<String> {
    let describe =
        |pod: &Value| format!("{} {}", pod["metadata"]["uid"], pod["status"]["containerStatuses"][0]["restartCount"]);
    app.list("Pod").iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()).map(describe).collect()
}

#[test]
#[ignore = "needs root and a real node: scripts/node-tests"]
fn the_chart_takes_real_pods_through_a_gated_canary_and_is_upgraded_meanwhile() {
    import_serin();
    for (tag, errors) in [("v1", 0), ("v2", 0), ("v3", 5)] {
        LAB.import_image(&format!("localhost/web:{tag}"), &web_server(errors)).unwrap();
    }
    kubectl("create namespace serin").succeeds();
    kubectl("label namespace serin pod-security.kubernetes.io/enforce=restricted").succeeds();
    release_chart("install", "replicas=2");

    let app = App::of_instance(None, "shop");
    app.add_templates();
    app.add(template("success-watch", merged(success_rate_metric(), json!({"inconclusiveLimit": 1000}))));
    let gate = json!({"analysis": analysis("success-rate")});
    let steps = json!([{"setWeight": 50}, gate, {"pause": {}}, {"setWeight": 100}, gate]);
    let container = json!({
        "name": "web",
        "image": "localhost/web:v1",
        "ports": [{"name": "metrics", "containerPort": 8080}],
        "readinessProbe": {"httpGet": {"path": "/metrics", "port": "metrics"}, "periodSeconds": 1},
    });
    let manifest = rollout("web", 2, json!({"steps": steps, "analysis": analysis("success-watch")}));
    app.add(with_container(manifest, &container));
    app.wait_for_phase("Healthy");
    app.serin("set image web web=localhost/web:v2").succeeds();
    let paused = app.wait_for_pause_at(2);
    let (pods_before, background) = (pods(&app), text(&paused["canary"]["currentBackgroundAnalysisRunStatus"]["name"]));

    for (values, shards) in [("replicas=2,pprof.enabled=true", 1), ("replicas=2,shards=4", 4)] {
        let old_controllers = kubectl("get pods --namespace=serin --output=name").succeeds();
        release_chart("upgrade", values);
        eventually("new controllers serve every shard", || {
            let (controllers, shown) =
                (kubectl("get pods --namespace=serin --output=name").succeeds(), app.serin("shards"));
            let are_new = old_controllers.lines().all(|old| !controllers.contains(old));
            (are_new && shown.stdout.matches(" live ").count() == shards)
                .then_some(())
                .ok_or(controllers + &shown.stdout)
        });
        let count = |run: &Value| run["status"]["metricResults"][0]["count"].as_u64();
        let before = count(&app.get("AnalysisRun", background));
        app.wait_until("AnalysisRun", background, "is measured again", |run| count(run) > before);
        assert_eq!((app.status(), pods(&app), app.runs().len()), (paused.clone(), pods_before.clone(), 2));
    }

    app.order("promote");
    let promoted = app.wait_for_phase("Healthy");
    assert_eq!(promoted["stableRS"], paused["currentPodHash"]);
    app.serin("set image web web=localhost/web:v3").succeeds();
    assert!(text(&app.wait_for_abort()["message"]).contains("success-rate"));
    app.wait_for_sizes("localhost/web:v2=2");

    let logs = kubectl("logs --namespace=serin --selector=app.kubernetes.io/name=serin --tail=-1").succeeds();
    assert!(logs.contains("Holding shards") && !logs.contains("ERROR"), "{logs}");
    let requests = LAB.audit("system:serviceaccount:serin:serin").unwrap();
    assert!(requests.iter().any(|entry| entry.resource == "replicasets" && entry.code == 201));
    assert!(requests.iter().all(|entry| entry.code != 403));
}
