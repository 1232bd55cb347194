//! The verbs, on Rollouts that no controller serves: the tests write their status.

use std::io::Write;

use serde_json::{Value, json};
use serin_crds::names;

use crate::support::*;

fn image(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]["containers"][0]["image"]
}

#[test]
fn set_image_changes_nothing_else() {
    let ns = mid_update("set-image");
    let volumes = json!([{"name": "data", "notYetInvented": {"size": 9_007_199_254_740_993_i64}}]);
    let mut expected = ns.patch("Rollout", "web", json!({"spec": {"template": {"spec": {"volumes": volumes}}}}));
    assert_eq!(expected["spec"]["template"]["spec"]["volumes"], volumes);

    assert_eq!(ns.serin("set image web --loglevel warn web=web:4").succeeds(), "rollout \"web\" image updated\n");
    expected["spec"]["template"]["spec"]["containers"][0]["image"] = "web:4".into();
    let stored = ns.get("Rollout", "web");
    assert_eq!((&stored["spec"], &stored["status"]), (&expected["spec"], &expected["status"]));

    assert_eq!(ns.serin("set image web web=web:4").succeeds(), "rollout \"web\" image unchanged\n");
    ns.serin("set image web wbe=web:5").fails_with(r#"container named "wbe"; choose one of ["web", "init"]"#);
    assert_eq!(ns.get("Rollout", "web"), stored);
}

#[test]
fn simultaneous_orders_all_take_effect() {
    let ns = mid_update("simultaneous");
    let orders = ["set image web web=web:4", "set image web init=init:4", "abort web"].map(|args| ns.spawn(args));
    for order in orders {
        order.finish().succeeds();
    }
    let stored = ns.get("Rollout", "web");
    assert_eq!(image(&stored), "web:4");
    assert_eq!(stored["spec"]["template"]["spec"]["initContainers"][0]["image"], "init:4");
    assert_eq!(stored["status"]["abort"], true);
}

#[test]
fn set_image_undo_and_status_follow_a_workload_ref() {
    let ns = mid_update("workload-ref");
    let spec = json!({"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": pod_template("web:3")});
    ns.apply_json(&object("Deployment", "base", spec));
    let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "base"});
    let metadata = json!({"annotations": {names::ANNOTATION_WORKLOAD_GENERATION: "1"}});
    ns.patch("Rollout", "web", json!({"metadata": metadata, "spec": {"template": null, "workloadRef": reference}}));
    ns.patch_status("Rollout", "web", json!({"workloadObservedGeneration": "1"}));
    report_phase(&ns, "Healthy", "");

    assert_eq!(ns.serin("set image web *=web:4").succeeds(), "deployment \"base\" image updated\n");
    assert_eq!(image(&ns.get("Deployment", "base")), "web:4");
    assert!(ns.serin("status web --watch=false").succeeds().starts_with("Progressing"));
    report_phase(&ns, "Degraded", "RolloutAborted: of the last image");
    assert!(ns.serin("status web --watch=false").succeeds().starts_with("Progressing"));

    add_replica_set(&ns, 2, 0);
    assert_eq!(ns.serin("undo web --to-revision 2").succeeds(), "rollout 'web' undo to revision 2 (web:2, init:1)\n");
    assert_eq!(image(&ns.get("Deployment", "base")), "web:2");
}

#[test]
fn abort_retry_and_pause_set_their_fields() {
    let ns = mid_update("orders");
    ns.apply_json(&unserved_rollout("api"));
    let both = |pointer| ns.list("Rollout").iter().map(|rollout| rollout.pointer(pointer).cloned()).collect::<Value>();
    assert_eq!(ns.serin("abort web api").succeeds(), "rollout 'web' aborted\nrollout 'api' aborted\n");
    assert_eq!(both("/status/abort"), json!([true, true]));
    assert_eq!(ns.serin("retry ro web").succeeds(), "rollout 'web' retried\n");
    assert_eq!(both("/status/abort"), json!([true, false]));
    assert_eq!(ns.serin("pause web gone api").fails_with("\"gone\" not found"), "rollout 'web' paused\n");
    assert_eq!(both("/spec/paused"), json!([null, true]));

    assert_eq!(ns.serin("restart web --in 1h30m").succeeds(), "rollout 'web' restarts in 1h30m\n");
    let due: jiff::Timestamp = serde_json::from_value(ns.get("Rollout", "web")["spec"]["restartAt"].take()).unwrap();
    assert!((80..=90).contains(&due.duration_since(jiff::Timestamp::now()).as_mins()), "{due}");
    add_failed_run(&ns);
    assert_eq!(ns.serin("terminate ar web-h3-3").succeeds(), "analysisRun 'web-h3-3' terminated\n");
    assert_eq!(ns.get("AnalysisRun", "web-h3-3")["spec"]["terminate"], true);
}

#[test]
fn promote_resumes_then_skips_then_finishes() {
    let ns = mid_update("promote");
    let state = || {
        let Value::Object(rollout) = ns.get("Rollout", "web") else { panic!("the Rollout is gone") };
        let status = &rollout["status"];
        json!([rollout["spec"]["paused"], status["pauseConditions"], status["currentStepIndex"], status["promoteFull"]])
    };
    let at_pause_step = state()[1].clone();
    for verb in ["promote", "resume"] {
        ns.serin("pause web").succeeds();
        assert!(ns.serin(&format!("{verb} web")).succeeds().starts_with("rollout 'web' resumed"));
        assert_eq!(state(), json!([false, at_pause_step, 1, null]));
    }
    assert_eq!(ns.serin("resume web").succeeds(), "rollout 'web' unchanged: it is not paused manually\n");
    assert_eq!(ns.serin("promote web").succeeds(), "rollout 'web' promoted\n");
    assert_eq!(state(), json!([false, null, 1, null]));
    ns.serin("pause web").succeeds();
    ns.serin("promote web").succeeds();
    assert_eq!(state(), json!([false, null, 1, null]));
    ns.serin("promote web --full=false").succeeds();
    assert_eq!(state(), json!([false, null, 2, null]));
    assert_eq!(ns.serin("promote --full web").succeeds(), "rollout 'web' fully promoted\n");
    assert_eq!(state(), json!([false, null, 2, true]));
}

#[test]
fn undo_restores_a_revision() {
    let ns = mid_update("undo");
    ns.serin("undo web").fails_with("no revision found");
    (1..=3).for_each(|revision| add_replica_set(&ns, revision, 0));
    let skipped = ns.serin("undo web --to-revision=3").succeeds();
    assert_eq!(skipped, "skipped rollback (current template already matches revision 3)\n");
    ns.serin("undo web --to-revision 7").fails_with("choose one of [1, 2, 3]");
    assert_eq!(ns.get("Rollout", "web")["metadata"]["generation"], 1);

    assert_eq!(ns.serin("undo web").succeeds(), "rollout 'web' undo to revision 2 (web:2, init:1)\n");
    let rollout = ns.get("Rollout", "web");
    assert_eq!(image(&rollout), "web:2");
    assert_eq!(rollout["spec"]["template"]["metadata"], json!({"labels": {"app": "web"}}));
}

#[test]
fn undo_with_an_unrecorded_history_skips_only_revisions_known_to_have_failed() {
    let ns = mid_update("undo-unrecorded");
    for revision in 1..=4 {
        add_replica_set(&ns, revision, 0);
    }
    add_failed_run(&ns);
    ns.serin("set image web web=web:4").succeeds();
    ns.patch_status("Rollout", "web", json!({"stableRS": "h4", "currentPodHash": "h4"}));
    report_phase(&ns, "Healthy", "");
    assert_mentions(&ns.serin("undo web").succeeds(), &["revision 2 (web:2", "may never have been stable"]);
    // The controller has not observed that update, and status still shows none.
    assert_eq!(ns.serin("undo web").succeeds(), "rollout 'web' undo to revision 4 (web:4, init:1)\n");

    let annotations = json!({"serin.dev/revision-outcomes": "h1=failed,h2=failed"});
    ns.patch("Rollout", "web", json!({"metadata": {"annotations": annotations}}));
    ns.serin("undo web").fails_with("every earlier revision failed");
}

#[test]
fn status_fails_when_the_revision_is_replaced() {
    let source = source_workload("Deployment", 0);
    for manifest in [rollout("web", 2, pausing_at(&[50])), referring_to(&source, 2, pausing_at(&[50]))] {
        let app = App::new("status-replaced");
        app.apply_json(&source);
        app.add(manifest);
        app.wait_for_phase("Healthy");
        app.set_image("v2");
        let waits = ["web", "web --image web:v2", "web --revision 2"].map(|args| app.spawn(&format!("status {args}")));
        let by_label = app.spawn("status --all");
        by_label.wait_for("waits to be promoted");
        app.scale(4);
        for wait in &waits {
            wait.wait_for("Paused");
        }
        app.order("undo");
        for wait in waits {
            wait.finish().fails_with("was replaced");
        }
        assert!(by_label.finish().ends_with_error("1 of 1 failed").contains("was replaced"));

        app.wait_for_phase("Healthy");
        app.serin("status web --image web:v2").fails_with("the pod template has web:v1");
        app.serin("status web --revision 2 --watch=false").fails_with("revision 2 was replaced by revision 3");
        app.serin("status web --revision 4").fails_with("the latest is revision 3");
        app.serin("status --all --image web:v2 --watch=false").ends_with_error("1 of 1 failed");
        app.serin("status web --image web=web:v1 --revision 3").succeeds();
    }
}

#[test]
fn status_waits_out_a_stale_healthy() {
    let ns = mid_update("status");
    report_phase(&ns, "Healthy", "");
    assert_eq!(ns.serin("status web").succeeds(), "Healthy\n");

    ns.serin("set image web web=web:4").succeeds();
    let status = ns.spawn("status web -t 10m");
    status.wait_for("Progressing");
    report_phase(&ns, "Paused", "CanaryPauseStep");
    report_phase(&ns, "Healthy", "");
    assert_eq!(
        status.finish().succeeds(),
        "Progressing - waiting for rollout spec update to be observed\nPaused - CanaryPauseStep\nHealthy\n"
    );
}

#[test]
fn status_fails_on_a_timeout_or_a_degraded_rollout() {
    let ns = mid_update("status-fails");
    assert_eq!(ns.serin("status web --watch=false").succeeds(), "Paused - CanaryPauseStep\n");
    ns.serin("status web -t 200ms").ends_with_error("exceeded timeout");
    report_phase(&ns, "Degraded", "RolloutAborted: no");
    assert_eq!(ns.serin("status web").ends_with_error("RolloutAborted: no"), "Degraded - RolloutAborted: no\n");
    assert_eq!(ns.serin("status web -w=false").ends_with_error("degraded state"), "Degraded - RolloutAborted: no\n");
    ns.serin("promote web --full").succeeds();
    assert!(ns.serin("status web -w=false").succeeds().starts_with("Progressing"));
}

#[test]
fn get_shows_pods_and_measured_values() {
    let ns = mid_update("get");
    for revision in [2, 3] {
        add_replica_set(&ns, revision, 1);
        let available = |set: &Value| set["status"]["availableReplicas"] == 1;
        ns.wait_until("ReplicaSet", &format!("web-h{revision}"), "is available", available);
    }
    add_failed_run(&ns);
    let shown = words(&ns.serin("get rollout web").succeeds());
    for expected in [
        "Step: 1/3 SetWeight: 50 ActualWeight: 50 Images: web:2 (stable) web:3 (canary)",
        "├──# revision:3 │ ├──⧉ web-h3 ReplicaSet ✔ Healthy",
        "≈ success-rate Metric ✖ Failed ✖ [0.7]",
        "» too many [31merrors",
    ] {
        assert!(shown.contains(expected), "no {expected:?} in {shown}");
    }
    assert_eq!(shown.matches("Pod ✔ Running").count(), 2, "{shown}");
    assert!(!shown.contains('\x1b'), "{shown}");

    let is_colored = |args| ns.command(args).env("CLICOLOR_FORCE", "1").output().unwrap().stdout.contains(&0x1b);
    assert_eq!((is_colored("get ro web"), is_colored("get ro web --no-color")), (true, false));
    assert!(ns.serin("get ro web -w --timeout-seconds 1").succeeds().contains("web-h3-3"));
}

#[test]
fn watching_verbs_follow_changes_and_notice_deletion() {
    let ns = mid_update("watch");
    let [get, list, status] = ["get rollout web -w", "list rollouts -w", "status web"].map(|args| ns.spawn(args));
    let all_show = |text| [&get, &list, &status].map(|verb| verb.wait_for(text));
    all_show("Paused");
    report_phase(&ns, "Progressing", "");
    all_show("Progressing");
    add_replica_set(&ns, 3, 1);
    get.wait_for("ready:1/1");
    add_failed_run(&ns);
    get.wait_for("[0.7]");

    ns.delete("Rollout", "web");
    get.finish().fails_with("rollout \"web\" was deleted");
    status.finish().fails_with("rollout \"web\" was deleted");
    list.wait_for("Deleted");
}

#[test]
fn a_malformed_rollout_hides_no_other_and_can_be_aborted() {
    let ns = mid_update("malformed");
    let mut odd = unserved_rollout("odd");
    // The CRD lets this through, but it is no 32-bit number.
    odd["spec"]["strategy"]["canary"]["maxSurge"] = json!(1_i64 << 40);
    ns.apply_json(&odd);
    let (open, close) = ("{a: ".repeat(200), "}".repeat(200));
    let spec = format!("{{strategy: {{canary: {{steps: [{{plugin: {{name: a/b, config: {open}1{close}}}}}]}}}}}}");

    let header = format!(
        "apiVersion: {}\nkind: Rollout\nmetadata: {}",
        names::API_VERSION,
        unserved_rollout("deep")["metadata"]
    );
    let file = ns.save("deep.yaml", format!("{header}\nspec: {spec}"));
    ns.kubectl(&format!("create --validate=false -f {file}")).succeeds();

    let listed = ns.serin("list rollouts");
    assert!(listed.stderr.contains("odd is malformed: spec.strategy.canary.maxSurge"), "{listed:?}");
    let rows = words(&listed.succeeds());
    assert!(rows.contains("odd unknown Degraded - - 0/0 - 0 0") && rows.contains("web Canary Paused 1/3 50"), "{rows}");
    assert!(ns.serin("get rollout odd").succeeds().contains("maxSurge"));
    assert!(rows.contains("deep unknown Degraded"), "{rows}");
    ns.serin("abort odd deep").succeeds();
    ns.serin("set image odd web=web:4").succeeds();
    ns.serin("set image deep web=web:4").fails_with("nested more than 127 levels");
}

#[test]
fn long_lists_come_in_pages() {
    let ns = Namespace::new("pages");
    assert_eq!(ns.serin("list ro").stderr, "No resources found.\n");
    for number in 0..501 {
        let mut rollout = unserved_rollout(&format!("paged-{number}"));
        rollout["spec"] = json!({});
        ns.apply_json(&rollout);
    }
    let kubeconfig = LAB.kubeconfig_for("pager").unwrap();
    assert_eq!(ns.serin(&format!("list ro --kubeconfig {}", kubeconfig.display())).succeeds().lines().count(), 502);
    wait_until("two pages are audited", || LAB.audit("pager").unwrap(), |requests| requests.len() == 2);
    let found = words(&ns.serin("list ro -n default -A --name paged-500").succeeds());
    assert!(found.ends_with(&format!("AVAILABLE {} paged-500 unknown Progressing - - 0/0 1 0 0", ns.name)), "{found}");
}

#[test]
fn a_closed_pipe_stops_no_order_and_fakes_no_success() {
    let ns = mid_update("pipe");
    ns.apply_json(&unserved_rollout("api"));
    for (args, code) in [("crds", 0), ("get ro web -w", 0), ("list ro -w", 0), ("status web", 1), ("abort web api", 0)]
    {
        let (reader, mut writer) = std::io::pipe().unwrap();
        drop(reader);
        // A program that another test is starting holds the reading end for a moment.
        eventually("the pipe is closed", || writer.write(b" ").err().ok_or_else(|| "it is open".to_owned()));
        let output = ns.command(args).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.is_empty()), (Some(code), code == 0), "{args}: {output:?}");
    }
    assert_eq!(ns.get("Rollout", "api")["status"]["abort"], true);
}

#[test]
fn mistakes_exit_1() {
    let ns = Namespace::new("mistakes");
    for args in ["", "get", "abort", "promote a b", "set image web web=", "status web -t 5", "list ro --watch=maybe"] {
        let outcome = ns.serin(args);
        assert!(outcome.code == Some(1) && outcome.stderr.contains("--help"), "{args}: {outcome:?}");
    }
    for args in ["get ro x", "get ro x -w", "status x", "promote x", "abort x", "undo x", "set image x a=b"] {
        ns.serin(args).fails_with(&format!("\"x\" not found in namespace {}", ns.name));
    }
    ns.serin("lint /dev/null --strict").fails_with("no Kubernetes object");
    assert!(ns.serin("--help").succeeds().contains("promote"));
    assert_eq!(ns.serin("version --short").succeeds(), format!("serin: v{}\n", env!("CARGO_PKG_VERSION")));
}
