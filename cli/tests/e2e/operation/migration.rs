//! Argo Rollouts' flags, shadow mode and `serin migrate`. Another Serin stands for the other controller; `peers` has the real one.

use serde_json::json;

use crate::support::*;

#[test]
fn under_argos_name_it_takes_argos_arguments_and_says_which_do_nothing() {
    let program = LAB.dir().join("rollouts-controller");
    std::os::unix::fs::symlink(SERIN, &program).unwrap();
    let without_effect = "--rollout-resync=900 --rollout-threads=10 --experiment-threads=10 --analysis-threads=30 --service-threads=10 \
        --ingress-threads=10 --ephemeral-metadata-threads=10 --ephemeral-metadata-update-pod-retries=3 --istio-api-version=v1alpha3 \
        --traffic-split-api-version=v1alpha1 --appmesh-crd-version=v1beta2 --ambassador-api-version=getambassador.io/v2 \
        --ingress-api-version=networking/v1 --traefik-api-version=traefik.io/v1alpha1 \
        --alb-ingress-classes=alb --alb-ingress-classes=other --nginx-ingress-classes=nginx \
        --aws-target-group-binding-api-version=elbv2.k8s.aws/v1beta1";
    let others = "--instance-id=flags --loglevel=info --logformat=text --kloglevel=0 --qps=40 --burst=80 --metricsport=0 --healthzPort=0 \
        --traefik-api-group=traefik.io --leader-elect=false --leader-election-lease-duration=15s --namespaced=false --self-service-notification-enabled --bind-address=127.0.0.1";
    let mut command = LAB.command(&program);
    command.args(without_effect.split(' ')).args(others.split(' '));
    let controller = Controller::start("flags", Some("flags"), command);
    App::served_by(&controller, "flags").deploy(1, json!({}));
    for flag in without_effect.split(' ').filter_map(|flag| flag.split('=').next()) {
        assert_eq!(
            controller.log().matches(&format!("{flag} has no effect")).count(),
            1,
            "{flag}: {}",
            controller.log()
        );
    }
    let mut version = LAB.command(program);
    version.arg("--version");
    assert!(version.run().succeeds().contains(env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_shadow_reports_what_the_other_controller_leaves_undone_until_it_is_done() {
    let mut other = Controller::dedicated("shadowed", "");
    let app = App::served_by(&other, "shadowed");
    app.deploy_and_pause(2, pausing_at(&[50]));
    let shadow = start_shadow("shadowed", "1s");
    other.kill();
    app.scale(4);
    app.add(misjudged_run());
    let expected = [
        format!("scale ReplicaSet web-{} from 1 to 2", app.hash_of("v2")),
        r#"metric "m" Failed, not Successful"#.into(),
    ];
    eventually("both are reported", || {
        let log = reported_differences(&shadow).join("\n").replace('\\', "");
        if expected.iter().all(|part| log.contains(part)) { Ok(()) } else { Err(shadow.log()) }
    });
    wait_for_text(|| shadow.log(), &["Shadowing 1 Rollouts; objects on which Serin would act differently: "]);
    let standing = || shadow.metrics().matches("\nserin_shadow_difference{").count();
    assert_eq!((standing(), app.sizes().as_str()), (2, "v1=1 v2=1"));
    other.restart();
    app.delete("AnalysisRun", "misjudged");
    eventually("both end", || if standing() == 0 { Ok(()) } else { Err(shadow.log()) });
    assert_only_reads(&shadow);
}

#[test]
fn check_tells_the_ready_from_the_refused_the_busy_and_those_that_lack_rights() {
    let rights = Rights::of_chart("checked", "--set=instances[0].id=,instances[1].id=checked");
    let mut controller = Controller::dedicated("checked", "");
    let app = App::served_by(&controller, "checked");
    for name in ["ready", "busy", "plugin", "notified"] {
        app.add(rollout(name, 1, json!({})));
        app.wait_until("Rollout", name, "is healthy", |it| it["status"]["phase"] == "Healthy");
    }
    controller.kill();
    app.patch("Rollout", "busy", json!({"spec": {"replicas": 2}}));
    app.patch("Rollout", "plugin", json!({"spec": {"strategy": {"canary": {"steps": [{"plugin": {"name": "a/b"}}]}}}}));
    app.patch(
        "Rollout",
        "notified",
        json!({"metadata": {"annotations": {"notifications.argoproj.io/subscribe.on-rollout-aborted.slack": "x"}}}),
    );
    let check = |account: &str| app.serin(&format!("migrate check --instance-id checked --service-account {account}"));

    let account = format!("{0}/{0}", rights.namespace.name);
    let before = app.list("Rollout");
    let report = check(&account).fails_with("cannot take over 2");
    let words = words(&report);
    for part in [
        "ready ready",
        "busy acts would scale ReplicaSet",
        "plugin refused spec.strategy.canary.steps[0].plugin",
        "notified refused notifications: ConfigMap",
        "there is no service \"slack\"",
        "4 Rollouts, 2 refused, 1 acts, 1 ready",
    ] {
        assert!(words.contains(part), "no {part:?} in:\n{report}");
    }
    assert_eq!(app.list("Rollout"), before);
    ["plugin", "notified"].into_iter().for_each(|name| app.delete("Rollout", name));
    check(&account).succeeds();
    assert!(check("default/nobody").fails_with("leases").contains("patch rollouts/status"));
}

#[test]
fn check_names_what_behaves_differently_and_still_succeeds() {
    let rights = Rights::of_chart("changed", "--set=instances[0].id=,instances[1].id=changed");
    let controller = Controller::dedicated("changed", "");
    let app = App::served_by(&controller, "changed");
    let metric = json!({
        "name": "errors", "interval": "1m", "initialDelay": "2h", "failureCondition": "any(result, # > 1)",
        "provider": {"prometheus": {"query": "a / b"}},
    });
    app.add(template("watch", metric));
    app.deploy(1, json!({"analysis": analysis("watch")}));
    app.edit(json!({"rollbackWindow": {"revisions": 2}}));

    let (account, namespace) = (&rights.namespace.name, &app.name);
    let report =
        app.serin(&format!("migrate check --instance-id changed --service-account {account}/{account}")).succeeds();
    assert_mentions(
        &report,
        &[
            "Note: the pod health check is on by default",
            &format!("Note: Rollout {namespace}/web: spec.rollbackWindow: only a revision"),
            "waits for one successful measurement of metric \"errors\" (after its initialDelay of 2h)",
            &format!(
                "Note: AnalysisTemplate {namespace}/watch: spec.metrics[0].failureCondition: on an empty result or NaN"
            ),
        ],
    );
}

#[test]
fn a_field_of_a_newer_crd_is_an_error_that_names_it() {
    with_a_lab_of_its_own(|| {
        let controller = Controller::dedicated("newer", "");
        let app = App::served_by(&controller, "newer");
        let add_field = |plural: &str, parent: &str, field: &str| {
            let path = format!(
                "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/{parent}/properties/{field}"
            );
            let patch = json!([{"op": "add", "path": path, "value": {"type": "string"}}]);
            let mut command = LAB.command(LAB.program("kubectl"));
            command.args(["patch", "crd", &format!("{plural}.argoproj.io"), "--type=json", "-p", &patch.to_string()]);
            command.run().succeeds();
        };
        add_field("analysistemplates", "metrics/items/properties/provider/properties/newRelic", "accountId");
        add_field("rollouts", "strategy/properties/canary/properties/steps/items/properties/pause", "until");
        app.deploy_and_pause(4, pausing_at(&[25]));
        let set_step = |step| app.edit(json!({"strategy": {"canary": {"steps": [{"setWeight": 25}, step]}}}));

        app.add(template("account", json!({"name": "m", "provider": {"newRelic": {"query": "a", "accountId": "7"}}})));
        set_step(json!({"analysis": analysis("account")}));
        app.wait_for_invalid_spec(&["AnalysisTemplate 'account'", "newRelic.accountId: unknown field"]);
        let report = app.serin("migrate check --instance-id newer").stdout;
        assert_mentions(&report, &["refused", "/account: spec.metrics[0].provider.newRelic.accountId: unknown field"]);

        set_step(json!({"pause": {"until": "09:00"}}));
        app.wait_for_invalid_spec(&["spec.strategy.canary.steps[1].pause.until: unknown field"]);
        assert_eq!(app.sizes(), "v1=3 v2=1");
        app.scale(8);
        app.wait_for_sizes("v1=6 v2=2");
        app.order("abort");
        app.wait_for_sizes("v1=8");
    });
}

#[test]
fn move_hands_an_update_over_with_its_templates_and_live_run_and_back() {
    let [old, new] = ["move-from", "move-to"].map(|id| Controller::dedicated(id, ""));
    let app = App::served_by(&old, "moved");
    // These controllers hold no Lease.
    let hand_over = |flags: &str| app.serin(&format!("migrate move --even-if-unserved --settle 200ms {flags}"));
    app.add_templates();
    let paused =
        app.deploy_and_pause(2, merged(pausing_at(&[50, 100]), json!({"analysis": analysis("success-watch")})));
    let (pods, run) = (app.pod_uids(), text(&paused["canary"]["currentBackgroundAnalysisRunStatus"]["name"]));
    assert!(hand_over("--from move-from --to move-to --dry-run").succeeds().contains("2 analysistemplates would move"));

    for (from, to) in [(&old, &new), (&new, &old)] {
        hand_over(&format!("--from {} --to {}", from.user, to.user)).succeeds();
        let count = |run: &serde_json::Value| run["status"]["metricResults"][0]["count"].as_u64();
        let before = count(&app.get("AnalysisRun", run));
        let measured = app.wait_until("AnalysisRun", run, "is measured again", |it| count(it) > before);
        assert_eq!(measured["metadata"]["labels"][INSTANCE_LABEL], to.user);
        assert_eq!((app.status(), app.pod_uids(), app.runs().len()), (paused.clone(), pods.clone(), 1));
    }

    // As in the middle of a move, for long enough that the new controller has seen the run.

    app.patch("Rollout", "web", instance_label("serin-moving"));
    let sent = app.patch("AnalysisRun", run, instance_label("move-to"))["status"]["metricResults"][0]["count"].as_u64();
    app.wait_until("AnalysisRun", run, "stays", |it| {
        it["status"]["metricResults"][0]["count"].as_u64() > sent.map(|n| n + 1)
    });
    hand_over("--from move-to --to move-from").succeeds();

    app.add(object(
        "ClusterAnalysisTemplate",
        &app.name,
        json!({"metrics": [{"name": "m", "provider": {"prometheus": {"query": "1"}}}]}),
    ));
    app.edit(json!({"strategy": {"canary": {"analysis": {"templates": [{"templateName": app.name, "clusterScope": true}]}}}}));
    hand_over("--from move-from --to move-shared").fails_with("--share-cluster-templates");
    let _sharing = Controller::dedicated("move-shared", "--share-cluster-templates");
    hand_over("--from move-from --to move-shared --share-cluster-templates").succeeds();
    app.order("promote");
    app.wait_for_pause_at(3);

    app.edit(json!({"strategy": {"canary": {"trafficRouting": {"alb": {"ingress": "web", "servicePort": 80}}}}}));
    hand_over("--from move-shared --to move-from").fails_with("uses ALB");
}

#[test]
fn a_move_is_checked_with_the_lease_of_its_goal_and_no_misspelling_passes_for_a_success() {
    let (old, instance) = (Controller::dedicated("departure", ""), Instance::new("arrival", ""));
    let app = App::served_by(&old, "departure");
    app.deploy(1, json!({}));
    let _new = instance.start(None, "");
    let home = &instance.rights.namespace.name;
    let check = |flags: &str| app.serin(&format!("migrate check --service-account {home}/{home} {flags}"));
    assert_mentions(&check("--instance-id departure --to arrival").succeeds(), &["1 Rollouts"]);
    assert_mentions(&check("--instance-id arrival").succeeds(), &["Note: nothing was found to check"]);
    check("--instance-id departure").fails_with("cannot get leases");
    eventually("the Lease is held", || match instance.holder_of(&instance.leader_lease()).is_empty() {
        true => Err("it is vacant".into()),
        false => Ok(()),
    });
    let elsewhere = app.serin("migrate check --to arrival --instance-id departure --service-account default/nobody");
    assert_mentions(&elsewhere.stdout, &[&format!("the Lease is held in {home}, not default")]);

    let hand_over = |flags: &str| app.serin(&format!("migrate move --settle 200ms {flags}"));
    hand_over("--from departure --to arival").fails_with("no controller holds a Lease for the instance id \"arival\"");
    assert_mentions(&hand_over("--from departur --to arrival").stderr, &["they have {\"departure\"}"]);
    assert_mentions(&hand_over("--to arrival -n absent").stderr, &["no Rollout in namespace absent"]);
    assert_mentions(&hand_over("--from departure --to arrival").succeeds(), &["1 rollouts moved"]);
}
