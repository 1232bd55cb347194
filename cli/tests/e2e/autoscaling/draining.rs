//! Draining, against Kubernetes' real controllers and the chart's guard. The pods are simulated, so one server answers
//! the handshake for them all; `node.rs` has real workers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Query;
use axum::routing::any;
use http::Method;
use serde_json::{Value, json};

use super::{app, workload};
use crate::support::*;

type Names = BTreeSet<String>;

pub struct Workers {
    /// Those that are busy, and those that take no work.
    state: Arc<Mutex<(Names, Names)>>,
    server: Mock,
}

pub fn opted_in(workload: Value, annotations: Value) -> Value {
    let metadata = json!({"labels": {"serin.dev/drain": "true"}, "annotations": annotations});
    merged(workload, json!({"spec": {"template": {"metadata": metadata}}}))
}

pub fn names(app: &App) -> Names {
    app.pods().iter().map(|pod| text(&pod["metadata"]["name"]).to_owned()).collect()
}

impl Workers {
    pub fn start() -> Self {
        let state = Arc::<Mutex<(Names, Names)>>::default();
        let shared = state.clone();
        let answer = move |method: Method, Query(query): Query<BTreeMap<String, String>>| {
            let ((busy, stopped), pod) = (&mut *shared.lock().unwrap(), &query["pod"]);
            let _ = (method == Method::PUT && stopped.insert(pod.clone()))
                || (method == Method::DELETE && stopped.remove(pod));
            std::future::ready(match (busy.contains(pod), stopped.contains(pod)) {
                (true, _) => "busy\n",
                (false, true) => "drained\n",
                (false, false) => "idle\n",
            })
        };
        Self { state, server: Mock::serve(Router::new().route("/drain", any(answer))) }
    }

    pub fn run(&self, workload: Value) -> Value {
        opted_in(workload, json!({"serin.dev/drain-port": self.server.address.rsplit(':').next()}))
    }

    /// Waits for this many running pods, and gives them the server's address.
    #[track_caller]
    pub fn connect(&self, app: &App, count: usize) -> Names {
        let running = || app.pods().into_iter().filter(|pod| pod["status"]["phase"] == "Running");
        let names = || running().map(|pod| text(&pod["metadata"]["name"]).to_owned()).collect::<Names>();
        let names = wait_until(&format!("{count} pods run"), names, |names| names.len() == count);
        for name in &names {
            app.patch_status("Pod", name, json!({"podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}]}));
        }
        names
    }

    pub fn set_busy<'a>(&self, pods: impl IntoIterator<Item = &'a String>) {
        self.state.lock().unwrap().0 = pods.into_iter().cloned().collect();
    }

    /// Of the pods that exist.
    pub fn stopped(&self, app: &App) -> Names {
        let existing = names(app);
        &self.state.lock().unwrap().1 & &existing
    }
}

#[test]
fn idle_pods_go_first_and_busy_ones_finish_or_resume() {
    let (app, workers) = (app("drain"), Workers::start());
    app.add(workers.run(workload("Deployment", "web", 5)));
    let busy: Names = workers.connect(&app, 5).into_iter().skip(1).take(3).collect();
    workers.set_busy(&busy);
    app.autoscale("Deployment", 3, json!({}));
    wait_until("only the busy ones are left", || names(&app), |left| *left == busy);
    app.wait_for_count("Deployment", "web", 3);
    assert_eq!(workers.stopped(&app), Names::new());

    app.set_load(0);
    let all: Vec<_> = busy.iter().map(String::as_str).collect();
    app.wait_for_condition("ScaledObject", "web", "Draining", "WaitingForWork", &all.join(", "));
    wait_until("all take no work", || workers.stopped(&app), |stopped| *stopped == busy);
    assert_eq!(app.count("Deployment", "web"), 3);
    assert!(app.serin("get so web").succeeds().contains(all[0]));
    app.wait_for_why("so/web", "WaitingForWork", &all);

    app.set_load(2);
    let still = wait_until("two resume", || workers.stopped(&app), |stopped| stopped.len() == 1);
    // One that stays falls idle, and goes in place of the one that is still busy.
    let idle = (&busy - &still).pop_first().unwrap();
    workers.set_busy(busy.iter().filter(|pod| **pod != idle));
    wait_until("the idle one has gone", || names(&app), |left| left.len() == 2 && !left.contains(&idle));
    wait_until("the other resumes", || workers.stopped(&app), Names::is_empty);
    app.wait_until("ScaledObject", "web", "waits for nothing", |it| {
        condition(&it["status"], "Draining").is_null() && it["metadata"]["annotations"].is_null()
    });
    assert_eq!(app.count("Deployment", "web"), 2);
}

#[test]
fn the_guard_keeps_busy_pods_through_kubectl_scale_and_a_rolling_update() {
    for kind in ["Deployment", "StatefulSet"] {
        let (app, workers) = (app("guard"), Workers::start());
        app.add(workers.run(workload(kind, "web", 2)));
        let (old, uids) = (workers.connect(&app, 2), app.pod_uids());
        workers.set_busy(&old);
        app.patch(kind, "web/scale", json!({"spec": {"replicas": 1}}));
        let going = wait_until("one is drained", || workers.stopped(&app), |stopped| stopped.len() == 1);
        assert!(kind == "Deployment" || going.contains("web-1"));
        app.wait_for_event(if kind == "Deployment" { "ReplicaSet" } else { kind }, "FailedDelete");
        assert_eq!(app.pod_uids(), uids);
        let staying = &old - &going;
        workers.set_busy(&staying);
        wait_until("it has gone", || names(&app), |left| *left == staying);

        let last = app.pod_uids();
        app.patch(
            kind,
            "web",
            json!({"spec": {"template": {"spec": {"containers": [{"name": "web", "image": "web:v2"}]}}}}),
        );
        wait_until("the old one is drained", || workers.stopped(&app), |stopped| *stopped == staying);
        assert!(app.pod_uids().is_superset(&last));
        workers.set_busy([]);
        wait_until("it is replaced", || app.pod_uids(), |uids| uids.len() == 1 && *uids != last);
    }
}

#[test]
fn a_statefulset_is_lowered_from_its_highest_pod() {
    let (app, workers) = (app("ordinals"), Workers::start());
    app.add(workers.run(workload("StatefulSet", "web", 4)));
    workers.connect(&app, 4);
    workers.set_busy([&"web-2".to_owned()]);
    app.autoscale("StatefulSet", 1, json!({}));
    app.wait_for_count("StatefulSet", "web", 3);
    wait_until("both take no work", || workers.stopped(&app), |stopped| stopped.len() == 2);
    assert!(app.get("Pod", "web-1")["metadata"]["annotations"]["serin.dev/released"].is_null());
    assert_eq!(app.count("StatefulSet", "web"), 3);
    workers.set_busy([]);
    wait_until("one is left", || names(&app), |left| left.len() == 1 && left.contains("web-0"));
}

#[test]
fn pods_that_serve_no_http_report_by_annotation_or_query_and_a_deadline_ends_the_wait() {
    let query = r#"busy{at="{{namespace}}",pod="{{pod}}"}"#;
    for (annotations, mention) in [
        (json!({"serin.dev/busy": "true"}), "best effort"),
        (json!({"serin.dev/busy-query": query}), "gives no number"),
        (json!({"serin.dev/drain-port": "1"}), "it has no address"),
    ] {
        let app = app("signals");
        app.add(opted_in(workload("Deployment", "web", 1), annotations));
        app.wait_until("Deployment", "web", "is ready", |it| it["status"]["readyReplicas"] == 1);
        let pod = names(&app).pop_first().unwrap();
        app.autoscale("Deployment", 0, json!({}));
        app.wait_for_condition("ScaledObject", "web", "Draining", "WaitingForWork", mention);
        assert_eq!(app.count("Deployment", "web"), 1);
        match mention {
            "best effort" => app.annotate("Pod", &pod, json!({"serin.dev/busy": "false"})),
            "gives no number" => LAB.expose(&pod, &format!(r#"busy{{at="{}",pod="{pod}"}} 0"#, app.name)),
            _ => {
                app.annotate("Pod", &pod, json!({"serin.dev/drain-deadline": "2s"}));
                app.wait_for_event("ReplicaSet", "DrainDeadlineExceeded");
            }
        }
        app.wait_for_count("Deployment", "web", 0);
        wait_until("it has gone", || names(&app), Names::is_empty);
    }
}
