//! Orders for many Rollouts at once.

use serde_json::{Value, json};

use crate::support::*;

/// Deploys the Rollouts with the label `fleet`, whose value no other test has.
fn deploy(app: &App, fleet: &str, names: &[&str], canary: &Value) {
    for name in names {
        app.add(merged(rollout(name, 1, canary.clone()), json!({"metadata": {"labels": {"fleet": fleet}}})));
    }
    app.serin(&format!("status -l fleet={fleet}")).succeeds();
}

fn results(outcome: &Outcome) -> String {
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:#?}"));
    let entry = |it: &Value| format!("{}={}", text(&it["name"]), text(&it["result"]));
    report["rollouts"].as_array().unwrap().iter().map(entry).collect::<Vec<_>>().join(" ")
}

fn tags(app: &App) -> String {
    app.list("Rollout").iter().map(tag).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_update_keeps_to_its_cap_across_namespaces_and_resumes_after_an_interruption() {
    let (east, west) = (App::new("fleet-east"), App::new("fleet-west"));
    let chosen = format!("-A -l fleet={}", east.name);
    deploy(&east, &east.name, &["a", "b"], &pausing_at(&[50]));
    deploy(&west, &east.name, &["c"], &pausing_at(&[50]));
    deploy(&west, "other", &["d"], &json!({}));
    let update = format!("set image {chosen} web=web:v2 --max-in-flight 2");

    let preview = east.serin(&format!("{update} --dry-run")).succeeds();
    assert_mentions(&preview, &["/c  ◷ planned  replace web:v1 with web:v2", "3 Rollouts: 3 planned"]);
    assert_eq!((tags(&east), tags(&west)), ("v1 v1".into(), "v1 v1".into()));
    east.serin(&format!("set image {chosen} wbe=web:v2")).fails_with("none of the Rollouts has that container");

    // As an interrupted run would leave it.
    west.serin("set image c web=web:v2").succeeds();
    let campaign = east.spawn(&update);
    ["/a waits to be promoted", "/c waits to be promoted"].iter().for_each(|line| campaign.wait_for(line));
    assert_eq!(tags(&east), "v2 v1");
    east.serin("pause a --wait").succeeds();
    assert_eq!(results(&east.serin("promote --all -o json")), "a=done b=skipped");
    let resumed = east.wait_until("Rollout", "a", "is observed", is_observed);
    assert_eq!(resumed["status"]["message"], "CanaryPauseStep");
    assert_eq!(results(&east.serin(&format!("promote {chosen} -o json"))), "a=done b=skipped c=done");
    campaign.wait_for("/b waits to be promoted");
    let timed_out = east.serin("status b -t 100ms -o json");
    assert_mentions(&timed_out.stdout, &["no outcome within 100ms", "waits to be promoted"]);
    assert_eq!(results(&east.serin("status --all --accept-pause -o json")), "a=done b=done");

    assert_eq!(results(&east.serin("abort --all --wait -o json")), "a=skipped b=done");
    let report = campaign.finish().ends_with_error(&format!("1 of 3 failed; `serin why b -n {}`", east.name));
    assert_mentions(&report, &["✖ failed   Degraded - RolloutAborted", "3 Rollouts: 2 done, 1 failed"]);
    assert_eq!(tags(&west), "v2 v1");

    assert_eq!(results(&east.serin("retry rollout --all --wait --accept-pause -o json")), "a=skipped b=done");
    assert_eq!(results(&east.serin("promote --full --all --wait -o json")), "a=skipped b=done");
    assert!(east.list("Rollout").iter().all(|it| is_observed(it) && it["status"]["phase"] == "Healthy"));
}

#[test]
fn failures_stop_the_rest_and_a_promotion_skips_no_analysis() {
    let app = App::new("fleet-stop");
    for (name, metric) in [("fails", json!({"successCondition": "false"})), ("waits", json!({"initialDelay": "1h"}))] {
        let metric = merged(json!({"name": "m", "provider": {"prometheus": {"query": "1"}}}), metric);
        app.add(object("AnalysisTemplate", name, json!({"metrics": [metric]})));
    }
    let gated = |name| json!({"steps": [{"analysis": {"templates": [{"templateName": name}]}}]});
    deploy(&app, "bad", &["a", "b", "c"], &gated("fails"));
    let stopped = app.serin("set image -l fleet=bad *=web:v2 --max-in-flight 1 --max-failures 2 -o json");
    assert_eq!((results(&stopped), tags(&app)), ("a=failed b=failed c=notStarted".into(), "v2 v2 v1".into()));
    stopped.fails_with("as many as --max-failures allows");

    deploy(&app, "slow", &["web"], &gated("waits"));
    app.set_image("v2");
    app.wait_for_status("is measured", |status| status["canary"]["currentStepAnalysisRunStatus"].is_object());
    assert_eq!(results(&app.serin("promote -l fleet=slow -o json")), "web=skipped");
    app.serin("pause -l fleet=slow --wait").succeeds();
    assert_eq!(results(&app.serin("promote -l fleet=slow -o json")), "web=done");
    assert_eq!(app.wait_for_phase("Progressing")["currentStepIndex"], 0);
    app.order("pause");
    assert_eq!(results(&app.serin("resume --all -o json")), "a=skipped b=skipped c=skipped web=done");
    assert_eq!(app.wait_for_phase("Progressing")["currentStepIndex"], 0);
    assert!(app.serin("promote web --dry-run").succeeds().contains("skip its step"));

    let before = app.pod_uids();
    assert_eq!(results(&app.serin("restart -l fleet=bad --in 1s --max-in-flight 2 -o json")), "a=done b=done c=done");
    assert_eq!(app.pod_uids().intersection(&before).count(), 1);

    app.serin("abort -l fleet=none").fails_with("no Rollout matches");
    for mistake in [
        "abort --selector=",
        "abort -A",
        "abort web --all",
        "abort --all --max-in-flight 0",
        "promote -a --all",
        "promote -c -A web",
        "restart --all --max-failures 1",
        "set image --all web web=web:v9",
        "set image web",
    ] {
        let outcome = app.serin(mistake);
        assert!(outcome.code == Some(1) && outcome.stderr.contains("--help"), "{mistake}: {outcome:#?}");
    }
    app.serin("abort --all=false").fails_with("use -l or --all");
}

#[test]
fn an_order_waits_for_its_spec_to_be_seen_and_an_outcome_for_the_pods() {
    let ns = mid_update("fleet-stale");
    let status = |status| drop(ns.patch_status("Rollout", "web", status));
    ns.patch(
        "Rollout",
        "web",
        json!({"spec": {"strategy": {"canary": {"steps": [{"setWeight": 5}, {"pause": {"duration": 9}}]}}}}),
    );
    status(json!({"observedGeneration": "2"}));
    assert_eq!(results(&ns.serin("promote --all -o json")), "web=skipped");

    status(json!({"stableRS": "h3"}));
    report_phase(&ns, "Healthy", "");
    let update = ns.spawn("set image --all web=web:4 --wait");
    ns.wait_until("Rollout", "web", "has the image", |it| tag(it) == "4");
    assert!(ns.serin("abort --all --dry-run").succeeds().contains("once the controller has seen"));
    let abort = ns.spawn("abort --all --wait");
    status(json!({"observedGeneration": "3", "currentPodHash": "h4", "phase": "Progressing", "updatedReplicas": 2}));
    ns.wait_until("Rollout", "web", "is aborted", |it| it["status"]["abort"] == true);
    status(json!({"abortedAt": "2026-01-01T00:00:00Z"}));
    assert!(ns.serin("abort web --timeout 300ms").fails_with("1 of 1 failed").contains("no outcome within"));
    status(json!({"updatedReplicas": null}));
    abort.finish().succeeds();

    ns.serin("set image web web=web:3").succeeds();
    status(json!({"abort": null, "abortedAt": null, "currentPodHash": "h3"}));
    report_phase(&ns, "Healthy", "");
    assert!(update.finish().fails_with("1 of 1 failed").contains("someone has changed its image again"));

    let restart = ns.spawn("restart --all --timeout 2s");
    let due = ns.wait_until("Rollout", "web", "is to restart", |it| it["spec"]["restartAt"].is_string());
    status(json!({"restartedAt": due["spec"]["restartAt"], "replicas": 2, "availableReplicas": 1}));
    report_phase(&ns, "Progressing", "updated replicas are still becoming available");
    assert!(restart.finish().fails_with("1 of 1 failed").contains("no outcome within 2s"));
}
