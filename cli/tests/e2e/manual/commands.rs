//! Each line of a shell block that calls `serin`, `kubectl` or `helm`, typed into a shell on a cluster that begins empty.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::json;
use serin_lab::{Lab, LabOptions};
use tempfile::TempDir;

use super::{Page, ROOT};
use crate::support::*;

const FIRST_PAGE: &str = "docs/install.md";
/// It begins with another controller installed.
const MIGRATION: &str = "docs/migration.md";
/// Its examples name objects of every kind in every state, so a unit test only parses them.
const REFERENCE: &str = "docs/cli-reference.md";

/// Commands that may not end by themselves, and what they print once they work.
const ENDLESS: [(&str, &str); 5] = [
    ("serin controller", "(--healthzPort)"),
    ("serin dashboard", "/rollouts/"),
    ("serin get rollout", "ReplicaSet"),
    ("serin get jobset", "BUDGET"),
    ("serin create -f", "ReplicaSet"),
];

/// What a page takes its reader to have. `block-N.yaml` are its own YAML blocks.
fn premise(page: &str) -> &'static str {
    match page.trim_start_matches("docs/") {
        "README.md" => "helm uninstall serin -n argo-rollouts; kubectl apply -f web.json; serin status web",
        "cli.md" | "sharding.md" => "kubectl apply -f web.json -f success-rate.json; serin status web",
        "fleet.md" => "sed s/web/proxy/g web.json | kubectl apply -f -; kubectl label rollout proxy team=shop",
        "install.md" => {
            "helm template serin charts/serin -n argo-rollouts --set image.repository=registry.example/serin >install.yaml"
        }
        "lint.md" => "cp web.json rollout.yaml; kubectl apply -f success-rate.json",
        "notifications.md" => {
            "cp block-0.yaml config.yaml; kubectl apply -n argo-rollouts -f config.yaml; kubectl apply -f web.json"
        }
        "tenants.md" => "cp block-1.yaml credentials.yaml",
        "testing-analyses.md" => "kubectl apply -f error-rate.json",
        _ => ":",
    }
}

struct Terminal {
    lab: Lab,
    /// The working folder, whose `bin` is first on `PATH`.
    folder: TempDir,
}

impl Terminal {
    fn new() -> Self {
        let (lab, folder) = (Lab::start(LabOptions::default()).unwrap(), TempDir::new().unwrap());
        let bin = folder.path().join("bin");
        fs::create_dir(&bin).unwrap();
        for shared in ["charts", "examples"] {
            symlink(Path::new(ROOT).join(shared), folder.path().join(shared)).unwrap();
        }
        symlink(lab.program("kubectl"), bin.join("kubectl")).unwrap();
        symlink(serin_lab::helm().unwrap(), bin.join("helm")).unwrap();
        // Only the ports differ from what is typed, since the usual ones may be taken.
        let wrapper = format!(
            r#"#!/bin/sh
            case "$*" in controller*--bind-address*) ;; controller*) set -- "$@" --bind-address 127.0.0.1 ;; esac
            case "$*" in controller*--enable-pprof*) set -- "$@" --enable-pprof-address 127.0.0.1:0 ;; esac
            case $1 in controller) set -- "$@" --metricsPort 0 --healthzPort 0 ;; dashboard) set -- "$@" --port 0 ;; esac
            exec '{SERIN}' "$@""#
        );
        fs::write(bin.join("serin"), wrapper).unwrap();
        fs::set_permissions(bin.join("serin"), fs::Permissions::from_mode(0o755)).unwrap();
        fs::copy(lab.kubeconfig(), folder.path().join("kubeconfig")).unwrap();
        let provider = json!({"prometheus": {"address": lab.prometheus_url(), "query": "vector(1)"}});
        let spec = json!({
            "args": [{"name": "hash", "value": ""}, {"name": "service", "value": ""}],
            "metrics": [{"name": "one", "successCondition": "result[0] == 1", "provider": provider}],
        });
        let templates = ["success-rate", "error-rate"].map(|name| object("AnalysisTemplate", name, spec.clone()));
        for manifest in templates.iter().chain([&rollout("web", 2, json!({}))]) {
            let file = folder.path().join(text(&manifest["metadata"]["name"])).with_extension("json");
            fs::write(file, manifest.to_string()).unwrap();
        }
        let pod = json!({"containers": [{"name": "web", "image": "web:v1"}]});
        let metadata = json!({"name": "measured", "namespace": "default", "labels": {HASH_LABEL: "5f6d"}});
        lab.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}).to_string()).unwrap();
        Self { lab, folder }
    }

    fn start(&self, script: &str) -> Process {
        let (home, prometheus) = (self.folder.path(), self.lab.prometheus_url());
        let mut shell = self.lab.command("bash");
        shell.args(["-eo", "pipefail", "-c", &script.replace("http://localhost:9090", prometheus)]).current_dir(home);
        shell.env("PATH", format!("{}/bin:/usr/bin:/bin", home.display())).env("KUBECONFIG", home.join("kubeconfig"));
        shell.env("HOME", home).env("PROMETHEUS_URL", prometheus).start()
    }

    /// In a namespace of its own.
    fn follow(&self, page: &Page) {
        let lines = lines(page);
        if lines.is_empty() {
            return;
        }
        for (number, block) in page.blocks("yaml").iter().enumerate() {
            fs::write(self.folder.path().join(format!("block-{number}.yaml")), block).unwrap();
        }
        let namespace = page.name.to_lowercase().replace(['/', '.'], "-");
        let enter =
            format!("kubectl create ns {namespace}; kubectl config set-context --current --namespace {namespace}");
        self.start(&format!("{enter}; {}", premise(&page.name))).finish().succeeds();
        for line in lines {
            println!("{}: {line}", page.name);
            let process = self.start(&line);
            let watches = line.split(' ').any(|word| ["-w", "--watch", "controller", "dashboard"].contains(&word));
            match ENDLESS.iter().find(|(words, _)| watches && line.starts_with(words)) {
                Some((_, sign)) => process.wait_for(sign),
                None => {
                    let outcome = process.finish();
                    let may_exist = line.contains("# ") && outcome.stderr.contains("AlreadyExists");
                    let expected = i32::from(may_exist || line.contains("exits 1"));
                    assert_eq!(outcome.code, Some(expected), "{}: {line}: {outcome:#?}", page.name);
                }
            }
            if line.starts_with("helm ") || line.starts_with("serin crds") {
                self.wait_for_crds();
            }
        }
    }

    /// A new CRD is served after a moment, which a reader spends typing.
    fn wait_for_crds(&self) {
        eventually("each CRD is served", || {
            self.start("kubectl get $(kubectl get crds -o name | cut -d/ -f2 | paste -sd,)").finish().ok()
        });
    }
}

fn lines(page: &Page) -> Vec<String> {
    let script = page.blocks("sh").concat().replace("\\\n", "");
    let calls = script.lines().filter(|line| ["serin ", "kubectl ", "helm "].iter().any(|it| line.starts_with(it)));
    // The lab's pods have no network.
    calls.filter(|line| !line.starts_with("kubectl port-forward")).map(String::from).collect()
}

#[test]
fn each_works_as_typed() {
    let terminal = Terminal::new();
    terminal.follow(&Page::read(FIRST_PAGE));
    // The chart's pods run nothing here, so this process stands for them.
    terminal
        .start("helm upgrade serin charts/serin -n argo-rollouts --force-conflicts --set jobset.enabled=true")
        .finish()
        .succeeds();
    let controller =
        terminal.start("serin controller --controllers rollouts,jobset --prometheus-address $PROMETHEUS_URL");
    controller.wait_for("(--healthzPort)");
    for page in Page::all().iter().filter(|page| ![FIRST_PAGE, MIGRATION, REFERENCE].contains(&page.name.as_str())) {
        terminal.follow(page);
    }
}

#[test]
fn those_of_the_migration_guide_leave_every_pod_as_it_was() {
    let terminal = Terminal::new();
    let run = |script: &str| terminal.start(script).finish().succeeds();
    run(
        "serin crds | kubectl apply --server-side -f -; kubectl create namespace shop; kubectl create namespace argo-rollouts",
    );
    terminal.wait_for_crds();
    // Objects of Argo Rollouts' names, and two processes for the pods that hold the Leases.
    run("for object in 'deployment argo-rollouts --image=argo' 'service clusterip argo-rollouts-metrics --tcp=8090' \
           'serviceaccount argo-rollouts' 'clusterrole argo-rollouts --verb=get --resource=pods' \
           'clusterrolebinding argo-rollouts --clusterrole=cluster-admin --serviceaccount=argo-rollouts:argo-rollouts'
         do kubectl create -n argo-rollouts $object; done");
    let controllers = ["", "--instance-id serin"].map(|flag| terminal.start(&format!("serin controller {flag}")));
    controllers.iter().for_each(|controller| controller.wait_for("the controller is running"));
    run("kubectl apply -n shop -f web.json; serin status web -n shop");
    let pods = || run("kubectl get pods -n shop -o jsonpath={..uid}");
    let before = pods();
    terminal.follow(&Page::read(MIGRATION));
    run("serin status web -n shop");
    assert_eq!(pods(), before);
}
