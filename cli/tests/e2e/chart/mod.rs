//! The Helm chart, through the real Helm, API server and Prometheus. `node.rs` runs its pods.

mod node;

use std::fs;

use serde_json::{Value, json};
use serin_crds::definitions;
use serin_lab::{Lab, LabOptions};

use crate::support::*;

const EVERYTHING: &str = "shards=16,replicas=3,pprof.enabled=true,pprof.onThrottling=true,metrics.perObject=false,\
    metrics.dashboard.enabled=true,controller.prometheusAddress=http://prometheus:9090,controller.qps=500,\
    instances[0].id=,instances[1].id=Team_A.1,instances[1].shards=0,instances[1].replicas=1,instances[2].id=blue,\
    scaling.enabled=true,scaling.installCRDs=false,scaling.namespaces={a,b},scaling.takeOver=true,\
    jobset.enabled=true,jobset.installCRDs=false,controller.noData=wait,controller.noDataPatience=5m,\
    controller.allowedDestinations={prometheus:9090,*.example.com,10.1.0.0/16:80},\
    controller.providerCredentialsSecret=keys,controller.providerSecretsNamespace=vendors,\
    controller.allowLoopback=true,controller.allowedAwsIdentities={arn:aws:iam::1:role/metrics-*},\
    controller.shareClusterTemplates=true,\
    podLabels.team=ops,podAnnotations.a=b,nodeSelector.pool=system,priorityClassName=high,extraArgs={--provider-qps=9},\
    extraEnv[0].name=A,extraEnv[0].value=b,tolerations[0].operator=Exists,imagePullSecrets[0].name=registry";

fn template(namespace: &str, values: &str) -> Outcome {
    render_chart(&format!("--namespace {namespace}")).arg(format!("--set=crds.install=false,{values}")).run()
}

fn of_kind(manifests: &str, kind: &str) -> Vec<Value> {
    serde_saphyr::from_multiple::<Value>(manifests).unwrap().into_iter().filter(|it| it["kind"] == kind).collect()
}

#[test]
fn the_chart_carries_this_versions_crds_and_number() {
    for (file, controller, wanted) in [
        ("crds.yaml", "rollouts", definitions::all()),
        ("scaling-crds.yaml", "scaling", definitions::for_scaling()),
        ("jobset-crds.yaml", "jobset", definitions::for_job_sets()),
    ] {
        let is_current = fs::read_to_string(format!("{CHART}/files/{file}")).unwrap() == definitions::to_yaml(&wanted);
        assert!(is_current, "run `cargo run -- crds --controllers {controller} > charts/serin/files/{file}`");
    }
    let chart: Value = serde_saphyr::from_str(&fs::read_to_string(format!("{CHART}/Chart.yaml")).unwrap()).unwrap();
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
}

#[test]
fn every_form_is_valid_and_restricted_and_has_flags_that_the_controller_takes() {
    let namespace = Namespace::new("chart");
    kubectl(&format!("label namespace {} pod-security.kubernetes.io/warn=restricted", namespace.name)).succeeds();
    for (values, deployments, budgets) in [
        ("replicas=2", 1, 1),
        (EVERYTHING, 3, 2),
        ("namespaced=true,scaling.enabled=true,scaling.installCRDs=false", 1, 1),
        ("namespaced=true,rbac.readSecrets=false,replicas=1,leaderElection.enabled=false", 1, 0),
        ("instances[0].id=blue,leaderElection.unsuffixed=true,leaderElection.namespace=default", 1, 1),
    ] {
        let manifests = template(&namespace.name, values).succeeds();
        let file = namespace.save("chart.yaml", &manifests);
        kubectl(&format!("create --dry-run=server --warnings-as-errors --filename {file}")).succeeds();

        let counts = ["Deployment", "PodDisruptionBudget"].map(|kind| of_kind(&manifests, kind).len());
        assert_eq!(counts, [deployments, budgets], "{values}");
        for deployment in of_kind(&manifests, "Deployment") {
            let args = deployment["spec"]["template"]["spec"]["containers"][0]["args"].as_array().unwrap();
            let mut command = namespace.command("--kubeconfig /absent");
            command.args(args.iter().map(text)).args(["--enable-pprof-address=127.0.0.1:0", "--loglevel=error"]);
            command.run().fails_with("/absent");
        }
    }
}

#[test]
fn the_dashboard_has_no_rights_no_token_and_none_of_the_controllers_labels() {
    let namespace = Namespace::new("chart");
    let values = "dashboard.enabled=true,dashboard.hosts={a.example,b.example},dashboard.rootPath=,namespaced=true";
    let manifests = template(&namespace.name, values).succeeds();
    let objects: Vec<Value> = serde_saphyr::from_multiple(&manifests).unwrap();
    let (own, others): (Vec<_>, Vec<_>) = objects.iter().partition(|it| it["metadata"]["name"] == "serin-dashboard");
    assert_eq!(own.iter().map(|it| text(&it["kind"])).collect::<Vec<_>>(), ["ServiceAccount", "Service", "Deployment"]);
    assert!(!json!(others).to_string().contains("serin-dashboard"), "nothing binds its account");
    let pod = &own[2]["spec"]["template"];
    assert_eq!(own[1]["spec"]["selector"], pod["metadata"]["labels"]);
    // Each selector of the controller's pods and Services asks for this name.
    assert!([&pod["metadata"], &own[1]["metadata"]].iter().all(|it| it["labels"]["app.kubernetes.io/name"] != "serin"));
    assert_eq!(pod["spec"]["automountServiceAccountToken"], false);
    assert!(!pod["spec"]["volumes"].to_string().contains("serviceAccountToken"));

    kubectl(&format!("label namespace {} pod-security.kubernetes.io/enforce=restricted", namespace.name)).succeeds();
    namespace.apply_json(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": pod["spec"]}));
    own.iter().for_each(|object| _ = namespace.apply_json(object));
    let args = pod["spec"]["containers"][0]["args"].as_array().unwrap();
    assert!(args.contains(&json!("--visitor-tokens")));
    let mut command = namespace.command("--kubeconfig /absent");
    command.args(args.iter().map(text)).args(["--address=127.0.0.1", "--port=0"]);
    command.run().fails_with("/absent");
}

#[test]
fn rights_follow_the_features() {
    let rights = |values| {
        let manifests = template("ops", values).succeeds();
        let roles = [of_kind(&manifests, "ClusterRole"), of_kind(&manifests, "Role")].concat();
        json!(roles.iter().map(|role| [&role["kind"], &role["rules"]]).collect::<Vec<_>>()).to_string()
    };
    let (leases, sharded_leases) = (r#"["argo-rollouts-controller-lock"]"#, r#"["get","update","list","delete"]"#);
    let usual = rights("replicas=2");
    assert!([leases, "secrets", "ClusterRole"].iter().all(|word| usual.contains(word)), "{usual}");
    assert!(rights("instances[0].id=a,instances[0].shards=2").contains(sharded_leases));
    let for_istio = rights("rbac.routers={istio}");
    assert!(usual.contains("ingresses") && for_istio.contains("virtualservices") && !for_istio.contains("ingresses"));
    assert!(!usual.contains("jobsets") && rights("jobset.enabled=true").contains("jobsets/status"));
    let least = rights("namespaced=true,rbac.readSecrets=false,replicas=1,leaderElection.enabled=false");
    assert!(!["leases", "secrets", "luster"].iter().any(|word| least.contains(word)), "{least}");
}

#[test]
fn values_that_cannot_work_are_refused_by_name() {
    for (values, mention) in [
        ("replica=3", "replica"),
        ("shards=129", "/shards"),
        ("instances[0].id=a b", "/instances/0/id"),
        ("leaderElection.leaseDuration=15", "/leaderElection/leaseDuration"),
        ("instances[0].id=a,instances[1].id=a", "instances[1].id: \"a\" is listed twice"),
        ("dashboard.hosts={https://a.example}", "/dashboard/hosts/0"),
        ("dashboard.enabled=true,instances[0].id=dashboard", "dashboard.enabled: the instance"),
        ("controller.noData=abort", "/controller/noData"),
        ("controller.allowedDestinations={http://prometheus}", "/controller/allowedDestinations/0"),
        ("namespaced=true,controller.providerSecretsNamespace=vendors", "no right to read Secrets there"),
        ("leaderElection.enabled=false", "set replicas to 1"),
        ("leaderElection.unsuffixed=true,instances[0].id=a,instances[1].id=b", "only one instance"),
    ] {
        let outcome = template("ops", values);
        assert!(outcome.code == Some(1) && outcome.stderr.contains(mention), "{values}: {outcome:#?}");
    }
}

#[test]
fn an_unsafe_upgrade_is_refused_uninstalling_keeps_the_crds_and_the_plain_manifest_applies() {
    let lab = Lab::start(LabOptions { controllers: Vec::new(), ..Default::default() }).unwrap();
    let run = |mut command: std::process::Command, args: &str| {
        command.args(args.split(' ').map(|arg| if arg == "CHART" { CHART } else { arg })).run().succeeds()
    };
    run(lab.helm().unwrap(), "lint --strict CHART");
    run(lab.helm().unwrap(), "install serin CHART --namespace ops --create-namespace");
    // Moving the Leases is refused while pods hold the old ones.
    let with_pods = |count| {
        format!(
            r#"patch deployment serin -n ops --subresource status --type merge -p {{"status":{{"replicas":{count}}}}}"#
        )
    };
    let move_leases = ["upgrade", "serin", CHART, "--namespace=ops", "--set=leaderElection.namespace=default"];
    for (pods, code) in [(2, 1), (0, 0)] {
        run(lab.kubectl(), &with_pods(pods));
        let outcome = lab.helm().unwrap().args(move_leases).run();
        assert_eq!((outcome.code, outcome.stderr.contains("to 0 first")), (Some(code), code == 1), "{outcome:#?}");
    }
    run(lab.helm().unwrap(), "uninstall serin --namespace ops");
    assert_eq!(run(lab.kubectl(), "get crds --output name").lines().count(), 5);
    assert_eq!(run(lab.kubectl(), "get deployments --namespace ops --output name"), "");

    lab.apply(&run(lab.helm().unwrap(), "template serin CHART --namespace ops")).unwrap();
    assert_eq!(run(lab.kubectl(), "get deployments --namespace ops --output name"), "deployment.apps/serin\n");
}

#[test]
fn it_is_not_installed_beside_a_leader_elsewhere_and_lets_editors_give_orders() {
    let controllers = vec!["clusterrole-aggregation".into()];
    let lab = Lab::start(LabOptions { controllers, ..Default::default() }).unwrap();
    let hold_lease = |renewed: jiff::Timestamp| {
        let spec =
            json!({"holderIdentity": "argo_1", "leaseDurationSeconds": 600, "renewTime": format!("{renewed:.6}")});
        let metadata = json!({"name": "argo-rollouts-controller-lock", "namespace": "default"});
        let lease =
            json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec});
        lab.apply(&lease.to_string()).unwrap();
    };
    let install = |flags: &str| {
        let mut helm = lab.helm().unwrap();
        helm.args(["install", "serin", CHART, "--namespace=ops", "--create-namespace"]).args(flags.split(' ')).run()
    };
    let trial = |value: &str| install(&format!("--dry-run=server --set=crds.install=false,{value}"));
    hold_lease(jiff::Timestamp::UNIX_EPOCH);
    trial("replicas=2").succeeds();
    hold_lease(jiff::Timestamp::now());
    let refused = trial("replicas=2");
    assert_mentions(&refused.stderr, &["holds the Lease argo-rollouts-controller-lock in default"]);
    for value in ["instances[0].id=serin", "extraArgs={--shadow}", "leaderElection.refuseRivals=false"] {
        trial(value).succeeds();
    }
    install("--set=leaderElection.namespace=default").succeeds();

    let kubectl = |args: &str| lab.kubectl().args(args.split(' ')).run();
    for role in ["view", "edit", "admin"] {
        kubectl(&format!("create rolebinding {role} --clusterrole={role} --user={role}")).succeeds();
    }
    eventually("the built-in roles have the rights", || {
        let rights = ["list rollouts", "patch rollouts --subresource=status", "create clusteranalysistemplates"];
        let may = |role| rights.map(|right| kubectl(&format!("auth can-i {right} --as={role}")).code == Some(0));
        match ["view", "edit", "admin"].map(may) {
            [[true, false, false], [true, true, false], [true, true, false]] => Ok(()),
            answers => Err(format!("{answers:?}")),
        }
    });
}

/// The Prometheus Operator does not run here, so its rules go to Prometheus as a file, with the labels that it gives.
#[test]
fn alerts_notice_a_lost_lease_and_a_dead_controller_and_every_query_names_real_series() {
    let instance = Instance::new("alerts", "");
    let mut replica = instance.start(None, "");
    let values = "metrics.alerts.enabled=true,metrics.dashboard.enabled=true,metrics.serviceMonitor.enabled=true";
    let manifests = template("ops", values).succeeds();
    let rules = &of_kind(&manifests, "PrometheusRule")[0]["spec"];
    let service = &of_kind(&manifests, "Service")[0];
    let monitor = &of_kind(&manifests, "ServiceMonitor")[0]["spec"];
    assert_eq!(monitor["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    let selector = monitor["selector"]["matchLabels"].as_object().unwrap();
    assert!(selector.iter().all(|(key, value)| service["metadata"]["labels"][key] == *value));

    let target = json!({"targets": [replica.address("--metricsPort")], "labels": {"namespace": "ops"}});
    let config = json!({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.json"],
        "scrape_configs": [{"job_name": service["metadata"]["name"], "static_configs": [target]}],
    });
    let prometheus = Prometheus::start(&[("rules.json", rules.to_string()), ("prometheus.yml", config.to_string())]);
    let query = |expression: &str| {
        let encoded: String = url::form_urlencoded::byte_serialize(expression.as_bytes()).collect();
        let reply = get_json(&prometheus.address, &format!("/api/v1/query?query={encoded}"));
        assert_eq!(reply["status"], "success", "{expression}: {reply}");
        reply["data"]["result"].as_array().unwrap().clone()
    };
    let wait_for_alerts = |expected: &[&str]| {
        eventually(&format!("the alerts are {expected:?}"), || {
            let alerts = query("ALERTS");
            let names: Vec<_> = alerts.iter().map(|alert| text(&alert["metric"]["alertname"])).collect();
            if names == expected && !query("up").is_empty() { Ok(()) } else { Err(format!("{names:?}")) }
        });
    };

    let app = App::served_by(&replica, "alerts");
    app.deploy(1, json!({}));
    let metric = json!({"name": "up", "provider": {"prometheus": {"query": "1"}}});
    app.add(object("AnalysisRun", "once", json!({"metrics": [metric]})));
    app.verdict("once");
    wait_for_alerts(&[]);

    let dashboard: Value =
        serde_json::from_str(text(&of_kind(&manifests, "ConfigMap")[0]["data"]["serin.json"])).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let (metrics, manual) = (replica.metrics(), include_str!("../../../../docs/operating.md"));
    for entry in targets.chain(rules["groups"][0]["rules"].as_array().unwrap()) {
        let expression = text(&entry["expr"]).replace("$job", "serin").replace("$__rate_interval", "1m");
        query(&expression);
        let names = expression.split("{job").filter_map(|before| before.rsplit(['(', ' ']).next());
        // Those of a CPU limit exist only under one, and `up` is Prometheus' own.
        for name in
            names.take(expression.matches("{job").count()).filter(|name| *name != "up" && !name.contains("periods"))
        {
            assert!(metrics.contains(&format!("\n{name}")), "{expression} names {name}");
        }
        assert!(manual.contains(text(&entry["alert"])), "the manual lacks {entry}");
    }

    instance.rights.revoke_leases(&replica.user);
    wait_for_alerts(&["SerinShardsUnheld"]);
    replica.kill();
    wait_for_alerts(&["SerinDown"]);
}
