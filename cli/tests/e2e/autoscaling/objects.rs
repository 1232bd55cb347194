//! ScaledObjects on real Prometheus.

use std::time::Duration;

use serde_json::{Value, json};

use super::{app, controller, example, prometheus, scaled_object, shared, workload};
use crate::support::*;

const SO: &str = "ScaledObject";

/// Shares `work`, in whole GPUs, among the ready pods, as the DCGM exporter would report it.
fn expose_gpus(app: &App, work: f64) -> u64 {
    let deployment = app.get("Deployment", "gpu-test");
    let ready = deployment["status"]["readyReplicas"].as_u64().unwrap_or(0);
    let busy = (work / ready as f64).min(1.0);
    let series =
        (0..ready).map(|gpu| format!("DCGM_FI_PROF_GR_ENGINE_ACTIVE{{container=\"gpu-test\",gpu=\"{gpu}\"}} {busy}\n"));
    LAB.expose("gpus", &series.collect::<String>());
    deployment["spec"]["replicas"].as_u64().unwrap()
}

#[track_caller]
fn follow_gpus(app: &App, work: f64, expected: u64) {
    eventually(&format!("{work} GPUs of work have {expected} pods"), || match expose_gpus(app, work) {
        count if count == expected => Ok(()),
        count => Err(format!("{count}: {}", app.get(SO, "gpu-test")["status"])),
    });
}

#[test]
fn the_gpu_manifest_runs_as_under_keda_and_its_correction_follows_the_load() {
    let app = app("gpu");
    let series = r#"DCGM_FI_PROF_GR_ENGINE_ACTIVE{container="gpu-test"}"#;
    let metadata = json!({
        "serverAddress": LAB.prometheus_url(),
        "metricName": "engine_active",
        "threshold": "0.8",
        "query": format!("sum({series}) / count({series})"),
    });
    let spec =
        json!({"scaleTargetRef": {"name": "gpu-test"}, "triggers": [{"type": "prometheus", "metadata": metadata}]});
    app.add(workload("Deployment", "gpu-test", 1));
    // However much work there is, a mean of at most 1 over 0.8 asks for two.
    for (work, sample, count) in [(9.0, "1", 2), (0.0, "0", 0)] {
        app.wait_until("Deployment", "gpu-test", "is ready", |it| {
            it["status"]["readyReplicas"] == it["spec"]["replicas"]
        });
        expose_gpus(&app, work);
        wait_for_answer("avg(DCGM_FI_PROF_GR_ENGINE_ACTIVE)", &format!(r#","{sample}"]"#));
        app.add(object(SO, "gpu-test", spec.clone()));
        app.wait_for_count("Deployment", "gpu-test", count);
        let status =
            app.wait_for_condition(SO, "gpu-test", "Scaling", if count == 0 { "Idle" } else { "AsProposed" }, "");
        assert_eq!(status["triggersActivity"], json!({"s0-prometheus": {"isActive": count > 0}}));
        assert_eq!(status["scaleTargetKind"], "apps/v1.Deployment");
        app.delete(SO, "gpu-test");
    }
    assert!(app.list("HorizontalPodAutoscaler").is_empty());
    assert!(!read_path("/apis/apiregistration.k8s.io/v1/apiservices").to_string().contains("external.metrics"));

    // Only the address and the waiting times differ from the example's.
    let mut corrected = example("gpu.yaml").remove(0);
    corrected["spec"]["triggers"][0]["metadata"]["serverAddress"] = LAB.prometheus_url().into();
    let brisk =
        json!({"horizontalPodAutoscalerConfig": {"behavior": {"scaleDown": {"stabilizationWindowSeconds": 3}}}});
    app.add(merged(corrected, json!({"spec": {"pollingInterval": 1, "advanced": brisk}})));
    for (work, count) in [(0.5, 1), (9.0, 10), (0.5, 1)] {
        follow_gpus(&app, work, count);
    }
}

#[test]
fn any_workload_with_a_scale_goes_from_zero_to_its_maximum_and_back() {
    let apps = ["Deployment", "StatefulSet", "ReplicaSet", "Rollout"].map(|kind| {
        let app = app("kinds");
        app.add(if kind == "Rollout" { rollout("web", 2, json!({})) } else { workload(kind, "web", 2) });
        app.autoscale(kind, 0, json!({"maxReplicaCount": 5, "cooldownPeriod": 2}));
        (app, kind)
    });
    for (load, count) in [(0, 0), (3, 3), (50, 5), (0, 0)] {
        apps.iter().for_each(|(app, _)| app.set_load(load));
        apps.iter().for_each(|(app, kind)| app.wait_for_count(kind, "web", count));
    }
    let (app, _) = &apps[2];
    let status = app.wait_for_condition(SO, "web", "Active", "ScalerNotActive", "");
    assert_eq!(
        (&status["originalReplicaCount"], &status["scaleTargetGVKR"]["resource"]),
        (&json!(2), &json!("replicasets"))
    );
    for reason in ["ScaledObjectReady", "KEDAScaleTargetActivated", "SuccessfulRescale", "KEDAScaleTargetDeactivated"] {
        app.wait_for_event(SO, reason);
    }
    assert_mentions(&app.serin("why web").succeeds(), &["0 replicas: there is no work", "query: load{", "Since:"]);
    let shown = app.serin("get so web").succeeds();
    assert_mentions(
        &shown,
        &["ReplicaSet web", "0 to 5", "0 replicas: there is no work", "s0-prometheus", "Last active:"],
    );
}

#[test]
fn steady_load_costs_no_request_and_scaling_that_is_off_none_at_all() {
    let quiet = controller("quiet", "--controllers scaling");
    let app = App::served_by(&quiet, "quiet");
    app.add(workload("Deployment", "web", 3));
    app.autoscale("Deployment", 3, json!({}));
    app.wait_for_condition(SO, "web", "Active", "ScalerActive", "");
    app.wait_for_event(SO, "ScaledObjectReady");
    let polls = || quiet.sample(r#"workqueue_adds_total{name="ScaledObjects"}"#).unwrap() as u32;
    let requests = || quiet.audit().iter().filter(|entry| entry.verb != "watch").count();
    let wait_for_polls = |count| {
        let target = polls() + count;
        wait_until("it has polled", polls, |polls| *polls >= target);
    };
    wait_for_polls(2);
    let before = requests();
    wait_for_polls(4);
    assert_eq!(requests(), before);
    assert!(quiet.audit().iter().all(|entry| entry.resource != "rollouts" && entry.code != 403));

    Controller::shared().wait_until_ready();
    let scalings = ["scaledobjects", "scaledjobs", "statefulsets", "horizontalpodautoscalers"];
    assert!(Controller::shared().audit().iter().all(|entry| !scalings.contains(&entry.resource.as_str())));
}

#[test]
fn an_empty_or_nan_answer_holds_the_count_and_then_falls_back() {
    let app = app("fallback");
    app.add(workload("Deployment", "web", 1));
    app.autoscale("Deployment", 6, json!({}));
    app.wait_for_count("Deployment", "web", 6);
    app.set_load("NaN");
    app.wait_for_condition(SO, "web", "Ready", "TriggerError", "ignoreNullValues");
    assert_eq!(app.count("Deployment", "web"), 6);

    LAB.expose(&app.name, "");
    app.patch(SO, "web", json!({"spec": {"fallback": {"failureThreshold": 2, "replicas": 4}}}));
    app.wait_for_count("Deployment", "web", 4);
    let status = app.wait_for_condition(SO, "web", "Fallback", "FallbackExists", "");
    app.wait_for_why("so/web", "FallbackExists", &["spec.triggers[0]", "kubectl edit scaledobject web"]);
    assert_eq!(status["health"], json!({"s0-prometheus": {"numberOfFailures": 3, "status": "Failing"}}));
    assert_mentions(&condition(&status, "Ready")["message"], &["spec.triggers[0]", "empty or not a number"]);
    app.set_load(2);
    app.wait_for_count("Deployment", "web", 2);
    app.wait_for_event(SO, "ScaledObjectFallbackDeactivated");
}

#[test]
fn idle_count_pauses_and_deletion() {
    let app = app("pauses");
    app.add(workload("Deployment", "web", 7));
    let spec =
        json!({"idleReplicaCount": 1, "minReplicaCount": 3, "advanced": {"restoreToOriginalReplicaCount": true}});
    app.autoscale("Deployment", 0, spec);
    app.wait_for_count("Deployment", "web", 1);
    let switch =
        |name: &str, value: Value| app.annotate(SO, "web", json!({format!("autoscaling.keda.sh/{name}"): value}));
    switch("force-activation", json!("true"));
    app.wait_for_count("Deployment", "web", 3);
    switch("paused-replicas", json!("9"));
    app.wait_for_count("Deployment", "web", 9);
    assert_eq!(app.wait_for_condition(SO, "web", "Paused", "ScaledObjectPaused", "9")["pausedReplicaCount"], 9);
    app.wait_for_why("so/web", "ScaledObjectPaused", &["autoscaling.keda.sh/paused-replicas-"]);
    switch("paused-scale-in", json!("true"));
    switch("paused-replicas", Value::Null);
    app.wait_for_condition(SO, "web", "Scaling", "DirectionPaused", "9 replicas");
    switch("paused-scale-in", Value::Null);
    app.wait_for_count("Deployment", "web", 3);

    app.wait_for_event(SO, "ScaledObjectUnpaused");
    app.patch("Deployment", "web", json!({"spec": {"replicas": 5}}));
    app.wait_for_event(SO, "CompetingWriter");
    app.delete(SO, "web");
    app.wait_until(SO, "web", "is gone", Value::is_null);
    assert_eq!(app.count("Deployment", "web"), 7);
}

#[test]
fn bad_input_is_named_and_the_count_stays() {
    let app = app("bad-scalers");
    let with = |trigger: Value| json!({"triggers": [merged(prometheus("vector(9)"), trigger)]});
    let from_secret = json!({"secretTargetRef": [{"parameter": "bearerToken", "name": "absent", "key": "token"}]});
    app.add(object("TriggerAuthentication", "secret", from_secret));
    app.add(object("TriggerAuthentication", "cloud", json!({"podIdentity": {"provider": "aws"}})));
    let hpa =
        json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "hpa"}, "maxReplicas": 2});
    app.add(object("HorizontalPodAutoscaler", "rival", hpa));
    let target = |target: Value| merged(with(json!({})), json!({"scaleTargetRef": target}));
    let cases = [
        ("kafka", with(json!({"type": "kafka"})), r#"spec.triggers[0].type: Invalid value: "kafka""#),
        ("threshold", with(json!({"metadata": {"threshold": "high"}})), "spec.triggers[0].metadata.threshold"),
        ("no-auth", with(json!({"authenticationRef": {"name": "absent"}})), "TriggerAuthentication does not exist"),
        ("no-secret", with(json!({"authenticationRef": {"name": "secret"}})), "/absent does not exist"),
        ("cloud", with(json!({"authenticationRef": {"name": "cloud"}})), "spec.podIdentity"),
        ("no-variable", with(json!({"metadata": {"queryFromEnv": "QUERY"}})), "has no variable QUERY"),
        ("no-target", target(json!({"name": "absent"})), "no such Deployment"),
        ("no-kind", target(json!({"apiVersion": "example.com/v1"})), "no such namespaced kind"),
        ("no-scale", target(json!({"apiVersion": "v1", "kind": "Secret"})), "no scale subresource"),
        ("path", target(json!({"kind": "ReplicaSet", "name": "../../secrets/a"})), "must name a workload"),
        (
            "bounds",
            merged(with(json!({})), json!({"minReplicaCount": 3, "idleReplicaCount": 5})),
            "spec.idleReplicaCount",
        ),
        ("hpa", with(json!({})), r#"HorizontalPodAutoscaler "rival" already scales it"#),
    ];
    for (name, spec, _) in &cases {
        app.add(workload("Deployment", name, 2));
        app.add(scaled_object("Deployment", name, spec.clone()));
    }
    for (name, _, mention) in cases {
        app.wait_for_condition(SO, name, "Ready", "ScaledObjectCheckFailed", mention);
        assert_eq!(app.count("Deployment", name), 2, "{name}");
    }
    let check = app.serin(&format!("migrate check --controllers scaling --instance-id {}", shared().user));
    assert_mentions(&check.stdout, &["scaledobject/kafka", "refused", "no such trigger", "12 Rollouts and scalers"]);

    // Each mends itself, and the younger of two scalers waits for the older to go.
    app.add(secret("absent", json!({"token": "t"})));
    app.wait_for_count("Deployment", "no-secret", 9);
    let second = json!({"triggers": [prometheus("vector(4)")], "scaleTargetRef": {"name": "no-secret"}});
    app.add(scaled_object("Deployment", "a-second", second));
    app.wait_for_condition(
        SO,
        "a-second",
        "Ready",
        "ScaledObjectCheckFailed",
        r#"ScaledObject "no-secret" already scales it"#,
    );
    assert_eq!(app.count("Deployment", "no-secret"), 9);
    app.delete(SO, "no-secret");
    app.wait_for_count("Deployment", "no-secret", 4);
}

#[test]
fn what_keda_runs_is_taken_over_only_when_asked_and_only_in_listed_namespaces() {
    let [listed, other] = ["listed", "unlisted"].map(|prefix| App::of_instance(Some("sharing"), prefix));
    for app in [&listed, &other] {
        app.add(workload("Deployment", "web", 2));
        let manifest = scaled_object("Deployment", "web", json!({"triggers": [prometheus("vector(5)")]}));
        let stored = app.add(merged(manifest, json!({"metadata": {"finalizers": ["finalizer.keda.sh"]}})));
        let conditions = [json!({"type": "HPAActive", "status": "True"})];
        app.patch_status(
            SO,
            "web",
            json!({"hpaName": "keda-hpa-web", "originalReplicaCount": 1, "conditions": conditions}),
        );
        let owner = json!({"apiVersion": "keda.sh/v1alpha1", "kind": SO, "name": "web", "uid": stored["metadata"]["uid"], "controller": true});
        let spec = json!({"scaleTargetRef": stored["spec"]["scaleTargetRef"], "maxReplicas": 2});
        let metadata = json!({"name": "keda-hpa-web", "ownerReferences": [owner]});
        app.add(json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec}));
    }
    let sharing = controller("sharing", &format!("--controllers scaling --scaling-namespaces {}", listed.name));
    listed.wait_for_event(SO, "ScaledObjectLeftToKEDA");
    assert!(
        sharing.audit().iter().all(|entry| ["list", "watch"].contains(&&*entry.verb) || entry.resource == "events")
    );
    assert!(listed.serin("get so web").succeeds().contains("KEDA, with the HorizontalPodAutoscaler keda-hpa-web"));

    [&other, &listed].iter().for_each(|app| app.annotate(SO, "web", json!({"serin.dev/take-over": "true"})));
    listed.wait_for_count("Deployment", "web", 5);
    let status = listed.get(SO, "web")["status"].take();
    assert!(listed.list("HorizontalPodAutoscaler").is_empty() && status["hpaName"].is_null(), "{status}");
    assert!(status["originalReplicaCount"] == 1 && condition(&status, "HPAActive").is_null(), "{status}");
    listed.delete(SO, "web");
    listed.wait_until(SO, "web", "is gone", Value::is_null);
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(text(&other.get(SO, "web")["status"]["hpaName"]), "keda-hpa-web");
}

#[test]
fn replicas_share_the_scalers_and_take_over_each_others() {
    let rights = Rights::of_chart("scaling-shards", "--set=scaling.enabled=true,shards=4");
    let flags = format!(
        "--controllers scaling --leader-elect --shards 4 --leader-election-namespace {}",
        rights.namespace.name
    );
    let mut replicas = ["split-a", "split-b"].map(|user| rights.start_as(user, "split", &flags));
    let apps = [(); 8].map(|()| App::served_by(&replicas[0], "split"));
    for app in &apps {
        app.add(workload("Deployment", "web", 0));
        app.autoscale("Deployment", 0, json!({}));
    }
    let follow = |load| {
        apps.iter().for_each(|app| app.set_load(load));
        apps.iter().for_each(|app| app.wait_for_count("Deployment", "web", load));
    };
    let mut loads = [1, 0].into_iter().cycle();
    eventually("each has scaled something", || {
        follow(loads.next().unwrap());
        let has_scaled = |replica: &Controller| replica.audit().iter().any(|entry| entry.subresource == "scale");
        replicas.iter().all(has_scaled).then_some(()).ok_or_else(String::new)
    });
    assert_eq!(replicas[0].terminate(), Some(0));
    follow(2);
}
