//! A real node: containerd, kubelet, kube-proxy and the scheduler, inside the namespaces that `lab/sandbox` makes.

mod images;
mod traefik;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub use self::images::Image;
pub use self::traefik::TRAEFIK_ADDRESS;
use crate::Lab;
use crate::daemon::Daemon;
use crate::programs::on_path;

/// The pods' bridge. `lab/sandbox` has the same addresses.
pub(crate) const ADDRESS: &str = "10.244.0.1";
pub(crate) const API_SERVICE_ADDRESS: &str = "10.96.0.1";
const POD_RANGE: &str = "10.244.0.0/24";
const SERVICE_RANGE: &str = "10.96.0.0/16";
const PAUSE_IMAGE: &str = "localhost/pause:1";
const CNI_PLUGINS: &str = "/usr/lib/cni";
/// Only the sandbox's own `/run` has it.
const SANDBOX_MARK: &str = "/run/serin-sandbox";

/// Whether this process runs under `lab/sandbox`.
pub fn is_in_sandbox() -> bool {
    Path::new(SANDBOX_MARK).exists()
}

/// A kubelet outside the sandbox would rewrite the machine's firewall, cgroups and `/var/lib`.
pub(crate) fn check_sandbox() -> Result<()> {
    ensure!(is_in_sandbox(), "a real node runs only inside lab/sandbox; use scripts/node-tests");
    Ok(())
}

/// Scrapes each running pod's port named `metrics`, with the labels that simulated pods have; and Traefik.
pub(crate) fn scrape_configs() -> [Value; 2] {
    let meta = |name: &str| json!([format!("__meta_kubernetes_{name}")]);
    let keep = |name, value| json!({"action": "keep", "source_labels": meta(name), "regex": value});
    let copy = |name, label| json!({"source_labels": meta(name), "target_label": label});
    let pods = json!({
        "job_name": "real-pods",
        "kubernetes_sd_configs": [{"role": "pod", "kubeconfig_file": "kubeconfig"}],
        "relabel_configs": [
            keep("pod_container_port_name", "metrics"),
            keep("pod_phase", "Running"),
            copy("namespace", "namespace"),
            copy("pod_name", "pod"),
            copy("pod_label_app", "app"),
            copy("pod_label_rollouts_pod_template_hash", "rollouts_pod_template_hash"),
        ],
    });
    [pods, json!({"job_name": "traefik", "static_configs": [{"targets": [traefik::METRICS_ADDRESS]}]})]
}

impl Lab {
    pub(crate) fn start_node(&mut self) -> Result<()> {
        let containerd = self.start_containerd()?;
        self.daemons.lock().push(containerd);
        self.import_image(PAUSE_IMAGE, &Image::script("trap exit TERM INT; sleep 2147483647 & wait"))?;

        let launcher = self.launcher();
        let config = json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"x509": {"clientCAFile": self.dir().join("pki/ca.crt")}},
            "cgroupDriver": "cgroupfs",
            "failSwapOn": false,
            // A negative score needs a capability that many sandboxes lack.
            "oomScoreAdj": 0,
            "resolvConf": "",
            "volumePluginDir": "/var/lib/kubelet/volume-plugins",
            // A collected image could not be pulled again, and the disk is shared with others.
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"memory.available": "100Mi"},
        });
        launcher.write("kubelet.json", &config)?;
        let access = &*format!("--kubeconfig={}", self.kubeconfig().display());
        let proxy_flags = [
            access,
            "--proxy-mode=iptables",
            &format!("--cluster-cidr={POD_RANGE}"),
            // The table's size is the whole machine's.
            "--conntrack-max-per-core=0",
            "--oom-score-adj=0",
        ];
        let mut kubelet =
            launcher.spawn("kubelet", &[access, "--config=kubelet.json", &format!("--node-ip={ADDRESS}")])?;
        let scheduler = launcher.spawn("kube-scheduler", &[access, "--leader-elect=false", "--secure-port=0"])?;
        let mut proxy = launcher.spawn("kube-proxy", &proxy_flags)?;

        kubelet.wait_until(|_| {
            let ready =
                r#"--output=jsonpath={.items[*].spec.taints}{.items[*].status.conditions[?(@.type=="Ready")].status}"#;
            let state = output(self.kubectl().args(["get", "nodes", ready]))?;
            ensure!(state == "True", "the node is not schedulable: {state}");
            Ok(())
        })?;
        let through_service = [&format!("--server=https://{API_SERVICE_ADDRESS}"), "--request-timeout=1s"];
        proxy.wait_until(|_| output(self.kubectl().args(through_service).args(["get", "--raw=/readyz"])).map(drop))?;
        self.daemons.lock().extend([kubelet, scheduler, proxy]);
        self.never_pull_again()
    }

    /// There is no registry, so `imagePullPolicy: Always` would keep an imported image from starting.
    fn never_pull_again(&self) -> Result<()> {
        let object = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": kind, "metadata": {"name": "no-pull"}, "spec": spec});
        let expression = "Object{spec: Object.spec{containers: object.spec.containers.filter(c, c.imagePullPolicy == 'Always')\
                          .map(c, Object.spec.containers{name: c.name, imagePullPolicy: 'IfNotPresent'})}}";
        let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
        let policy = json!({
            "matchConstraints": {"resourceRules": [pods]},
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}],
        });
        self.apply(&object("MutatingAdmissionPolicy", policy).to_string())?;
        self.apply(&object("MutatingAdmissionPolicyBinding", json!({"policyName": "no-pull"})).to_string())
    }

    fn start_containerd(&self) -> Result<Daemon> {
        let networks = self.dir().join("cni");
        fs::create_dir(&networks)?;
        let addresses = json!({"type": "host-local", "subnet": POD_RANGE, "routes": [{"dst": SERVICE_RANGE}]});
        let bridge =
            json!({"type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true, "ipam": addresses});
        let network = json!({"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]});
        self.launcher().write("cni/lab.conflist", &network)?;
        let config = format!(
            r#"version = 2
            # It would create /opt/containerd.
            disabled_plugins = ["io.containerd.internal.v1.opt"]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{PAUSE_IMAGE}"
            restrict_oom_score_adj = true
            cni = {{ bin_dir = "{CNI_PLUGINS}", conf_dir = {networks:?} }}
            "#
        );
        fs::write(self.dir().join("containerd.toml"), config)?;
        let program = on_path("containerd").context("containerd is not on PATH; docs/lab.md lists the packages")?;
        let mut containerd = Daemon::spawn(&self.enclosure, &program, &["--config=containerd.toml"])?;
        containerd.wait_for_log("containerd successfully booted")?;
        Ok(containerd)
    }
}

fn output(command: &mut std::process::Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}
