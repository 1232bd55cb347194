//! The example gate on a real kubelet, with the chart. `scripts/node-tests` runs this, as root.

use serde_json::json;
use serin_lab::Image;

use super::example;
use super::gate::{SETTINGS, running_set};
use crate::support::*;

/// It notes each worker that reports, and answers its health with `health`.
fn web_server(health: &str) -> Image {
    Image::script(&format!(
        r#"trap exit TERM; cd /tmp; mkdir cgi-bin; echo {health} >health
        printf '#!/bin/sh\ntouch /tmp/done$QUERY_STRING; echo Content-Type: text/plain; echo; echo ok' >cgi-bin/report; chmod +x cgi-bin/report
        httpd -p 8080; while :; do sleep 0.2; done"#
    ))
}

/// The sandbox has no DNS, so both find the canary Service by its variable, and meet there.
const DRIVER: &str = r#"trap exit TERM; get() { wget -qO- "http://$WEB_CANARY_SERVICE_HOST/$1"; }
    until get done0 && get done1 && get done2; do sleep 0.3; done; [ "$(get health)" = good ]"#;
/// Worker 1 goes on until it is killed, except in its third life.
const WORKER: &str = r#"trap 'exit 1' TERM; [ "$INDEX.$LIFE" = 1.0 -o "$INDEX.$LIFE" = 1.1 ] && while :; do sleep 0.2; done
    while :; do wget -qO- "http://$WEB_CANARY_SERVICE_HOST/cgi-bin/report?$INDEX"; sleep 0.3; done"#;

#[test]
#[ignore = "needs root and a real node: scripts/node-tests"]
fn a_canary_is_promoted_although_a_worker_is_killed_twice_and_aborted_when_the_driver_fails() {
    import_serin();
    for (name, image) in [
        ("localhost/web:v1", web_server("good")),
        ("localhost/web:v2", web_server("good")),
        ("localhost/web:v3", web_server("bad")),
        ("localhost/driver:v1", Image::script(DRIVER)),
        ("localhost/workers:v1", Image::script(WORKER)),
    ] {
        LAB.import_image(name, &image).unwrap();
    }
    kubectl("create namespace serin").succeeds();
    release_chart("install", "replicas=1,jobset.enabled=true");

    let app = App::of_instance(None, "shop");
    let mut documents = example("gate.yaml");
    for entry in documents[0].pointer_mut(&format!("{SETTINGS}/spec/replicatedJobs")).unwrap().as_array_mut().unwrap() {
        let image = format!("localhost/{}:v1", text(&entry["name"]));
        let container = &mut entry["template"]["spec"]["template"]["spec"]["containers"][0];
        let variables = [("INDEX", "job-index"), ("LIFE", "job-restart-attempt")].map(|(name, label)| {
            json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": format!("metadata.labels['jobset.sigs.k8s.io/{label}']")}}})
        });
        container["env"].as_array_mut().unwrap().extend(variables);
        container["image"] = image.into();
    }
    documents[2]["spec"]["template"]["spec"]["containers"][0]["image"] = "localhost/web:v1".into();
    documents.into_iter().for_each(|document| drop(app.add(document)));
    app.wait_for_phase("Healthy");

    let release = |tag: &str| {
        app.serin(&format!("set image web web=localhost/web:{tag}")).succeeds();
        let set = running_set(&app);
        for recreations in [1, 2] {
            let pod = app.running_pod(&format!("{set}-workers-1"))["metadata"].take();
            kubectl(&format!("delete pod --namespace={} {}", app.name, text(&pod["name"]))).succeeds();
            let is_counted =
                |set: &serde_json::Value| set["status"]["replicatedJobsStatus"][1]["jobRestarts"][1] == recreations;
            app.wait_until("JobSet", &set, "has counted the kill", is_counted);
        }
        app.wait_until("JobSet", &set, "ends", |set| set["status"]["terminalState"].is_string());
        app.serin(&format!("get jobset {set}")).succeeds()
    };
    let shown = release("v2");
    app.wait_for_sizes("localhost/web:v2=2");
    app.wait_for_phase("Healthy");
    assert_mentions(&shown, &["Completed", "0 of 2"]);
    println!("{shown}");

    let shown = release("v3");
    assert_mentions(&app.wait_for_abort()["message"], &["load-test", "assessed Failed"]);
    app.wait_for_sizes("localhost/web:v2=2");
    assert_mentions(&shown, &["fails the JobSet", "-driver-0)"]);
    println!("{shown}");
    assert!(LAB.audit("system:serviceaccount:serin:serin").unwrap().iter().all(|entry| entry.code != 403));
}
