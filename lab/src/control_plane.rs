//! How each real program is configured and started. They run in the state folder, so paths are relative to it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::enclosure::Enclosure;
use crate::node;
use crate::programs::Programs;

/// The user behind the lab's own requests, which stay out of the audit log.
pub(crate) const ADMIN: &str = "serin-lab:admin";
/// As in a real cluster, since admission policies tell it from users by this.
pub(crate) const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";
pub(crate) const UNAUDITED_USERS: [&str; 3] = [CONTROLLER_MANAGER, ADMIN, "system:apiserver"];

/// etcd asks for no credentials, so it listens inside the private folder. It wants even a socket named `host:port`.
pub(crate) const ETCD_SOCKET: &str = "etcd:0";

pub(crate) struct Launcher<'a> {
    pub enclosure: &'a Enclosure,
    pub programs: &'a Programs,
    pub real_node: bool,
}

impl Launcher<'_> {
    pub fn spawn(&self, program: &str, args: &[&str]) -> Result<Daemon> {
        Daemon::spawn(self.enclosure, self.programs.path(program), args)
    }

    pub fn write(&self, file: &str, config: &Value) -> Result<()> {
        Ok(fs::write(self.enclosure.dir().join(file), serde_json::to_vec_pretty(config)?)?)
    }

    pub fn etcd(&self) -> Result<Daemon> {
        let args = [
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            "--quota-backend-bytes=8000000000",
            "--enable-grpc-gateway=false",
            &format!("--listen-client-urls=unix://{ETCD_SOCKET}"),
            &format!("--advertise-client-urls=unix://{ETCD_SOCKET}"),
            "--listen-peer-urls=unix://etcd-peer:0",
            "--initial-advertise-peer-urls=unix://etcd-peer:0",
            "--initial-cluster=default=unix://etcd-peer:0",
            // A lone member still sits out an election timeout before it serves.
            "--heartbeat-interval=50",
            "--election-timeout=250",
        ];
        let mut etcd = self.spawn("etcd", &args)?;
        etcd.wait_until(|_| {
            ensure!(self.enclosure.dir().join(ETCD_SOCKET).exists(), "it has made no socket");
            Ok(())
        })?;
        Ok(etcd)
    }

    /// Returns the server and its port.
    pub fn api_server(&self) -> Result<(Daemon, u16)> {
        let policy = json!({
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["RequestReceived"],
            "rules": [{"level": "None", "users": UNAUDITED_USERS}, {"level": "Metadata"}],
        });
        self.write("audit-policy.json", &policy)?;
        Daemon::listen("Serving securely on", |port| self.api_server_on(port, &[]))
    }

    pub fn api_server_on(&self, port: u16, flags: &[&str]) -> Result<Daemon> {
        let args = [
            &format!("--etcd-servers=unix://{ETCD_SOCKET}"),
            &format!("--secure-port={port}"),
            "--tls-cert-file=pki/server.crt",
            "--tls-private-key-file=pki/server.key",
            "--client-ca-file=pki/ca.crt",
            "--authorization-mode=RBAC",
            "--service-account-key-file=pki/tokens.pub",
            "--service-account-signing-key-file=pki/tokens.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            // With it on and etcd before 3.4.31, a watch with no resourceVersion never gets the current state.
            "--feature-gates=WatchList=false",
            "--audit-policy-file=audit-policy.json",
            "--audit-log-path=audit.log",
            // In megabytes: the log must never rotate under its reader.
            "--audit-log-maxsize=1000000",
        ];
        let for_real_node = [
            // Every address of the sandbox, which has no route out.
            "--bind-address=0.0.0.0",
            &format!("--advertise-address={}", node::ADDRESS),
            "--kubelet-client-certificate=pki/kubelet-client.crt",
            "--kubelet-client-key=pki/kubelet-client.key",
            "--kubelet-preferred-address-types=InternalIP",
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
        ];
        let for_simulated_nodes = [
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            // The reconciler refuses a loopback address, and nothing here needs it.
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount",
        ];
        let for_nodes: &[&str] = if self.real_node { &for_real_node } else { &for_simulated_nodes };
        self.spawn("kube-apiserver", &[&args, for_nodes, flags].concat())
    }

    pub fn controller_manager(&self, kubeconfig: &Path, controllers: &[String]) -> Result<Daemon> {
        let args = [
            &format!("--kubeconfig={}", kubeconfig.display()),
            &format!("--controllers={}", if self.real_node { "*".into() } else { controllers.join(",") }),
            "--root-ca-file=pki/ca.crt",
            "--flex-volume-plugin-dir=volume-plugins",
            "--leader-elect=false",
            "--secure-port=0",
            // The default 20 requests a second would make the ReplicaSet controller the limit of any load test.
            "--kube-api-qps=1000",
            "--kube-api-burst=2000",
            "--concurrent-replicaset-syncs=20",
            "--horizontal-pod-autoscaler-sync-period=2s",
        ];
        let mut manager = self.spawn("kube-controller-manager", &args)?;
        manager.wait_for_log("Caches are synced")?;
        Ok(manager)
    }

    /// Returns the server and its URL.
    pub fn prometheus(&self, target: &str, interval: Duration) -> Result<(Daemon, String)> {
        let simulated = json!({"job_name": "pods", "static_configs": [{"targets": [target]}]});
        let jobs: Vec<_> =
            [simulated].into_iter().chain(self.real_node.then(node::scrape_configs).into_iter().flatten()).collect();
        let config =
            json!({"global": {"scrape_interval": format!("{}ms", interval.as_millis())}, "scrape_configs": jobs});
        let host = if self.real_node { node::ADDRESS } else { "127.0.0.1" };
        self.write("prometheus.json", &config)?;
        let start = |port| self.prometheus_on(&format!("{host}:{port}"));
        let (server, port) = Daemon::listen("Server is ready to receive web requests", start)?;
        Ok((server, format!("http://{host}:{port}")))
    }

    pub fn prometheus_on(&self, address: &str) -> Result<Daemon> {
        let listen = format!("--web.listen-address={address}");
        self.spawn("prometheus", &["--config.file=prometheus.json", "--storage.tsdb.path=prometheus", &listen])
    }
}
