//! A running cluster: how it starts, and where its parts are.

mod access;
mod manifests;
mod options;
mod outages;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Namespace;
use kube::config::{KubeConfigOptions, Kubeconfig};
use parking_lot::Mutex;
use tokio::task::AbortHandle;

pub use self::options::LabOptions;
use crate::audit::AuditLog;
use crate::background::Background;
use crate::control_plane::{ADMIN, CONTROLLER_MANAGER, Launcher};
use crate::daemon::Daemon;
use crate::enclosure::Enclosure;
use crate::node;
use crate::pki::{self, Authority, Rights};
use crate::programs::Programs;
use crate::simulated::{self, Traffic};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// A running cluster. Its processes and files go when it is dropped or when this process ends.
///
/// It works on threads of its own, so one `static` lab can serve many runtimes. Every method but [`Lab::client`]
/// blocks, and may be called from any thread, inside a runtime or not.
pub struct Lab {
    programs: Programs,
    authority: Authority,
    options: LabOptions,
    api_port: u16,
    api_url: String,
    prometheus_url: String,
    kubeconfig: PathBuf,
    audit: Mutex<AuditLog>,
    traffic: Arc<Traffic>,
    /// The simulated ones.
    nodes: Mutex<Option<AbortHandle>>,
    /// For use on `background` only.
    client: kube::Client,
    // Dropped in this order: the nodes, the programs, their folder.
    background: Background,
    pub(crate) daemons: Mutex<Vec<Daemon>>,
    pub(crate) enclosure: Enclosure,
}

impl Lab {
    /// Installs any missing program, starts the cluster, and returns once Prometheus has scraped it.
    pub fn start(options: LabOptions) -> Result<Self> {
        options.validate()?;
        pki::install_tls_provider();
        let real_node = options.real_node;
        real_node.then(node::check_sandbox).transpose()?;
        let programs = Programs::for_lab(real_node)?;
        let enclosure = Enclosure::new()?;
        let background = Background::new()?;
        let launcher = Launcher { enclosure: &enclosure, programs: &programs, real_node };

        let traffic = Arc::new(Traffic::default());
        let target = background.run(simulated::serve_metrics(traffic.clone()))?;
        let start_prometheus = || launcher.prometheus(&target.to_string(), options.scrape_interval);
        // It takes 5 s to notice its target, which passes while the rest starts. To find real pods it needs a kubeconfig.
        let early_prometheus = (!real_node).then(start_prometheus).transpose()?;

        let authority = Authority::create(enclosure.dir().join("pki"))?;
        let etcd = launcher.etcd()?;
        let (mut api_server, api_port) = launcher.api_server()?;
        let api_url = format!("https://127.0.0.1:{api_port}");
        let kubeconfig = enclosure.dir().join("kubeconfig");
        fs::copy(authority.kubeconfig(&api_url, ADMIN, Rights::Admin)?, &kubeconfig)?;
        let client = background.run(connect(kubeconfig.clone()))?;
        api_server.wait_until(|_| background.run(probe_api_server(client.clone())))?;
        let (mut prometheus, prometheus_url) = early_prometheus.map_or_else(start_prometheus, Ok)?;

        let mut lab = Self {
            audit: Mutex::new(AuditLog::new(enclosure.dir().join("audit.log"))),
            daemons: Mutex::new(vec![api_server, etcd]),
            programs,
            authority,
            options,
            api_port,
            api_url,
            prometheus_url,
            kubeconfig,
            traffic,
            nodes: Mutex::default(),
            client,
            background,
            enclosure,
        };
        if !lab.options.crds.is_empty() {
            lab.install_crds(&lab.options.crds)?;
        }
        lab.start_controllers()?;
        if real_node {
            lab.start_node()?;
        }
        prometheus.wait_until(|_| lab.background.run(probe_prometheus(lab.prometheus_url.clone())))?;
        lab.daemons.lock().push(prometheus);
        Ok(lab)
    }

    pub(crate) fn launcher(&self) -> Launcher<'_> {
        Launcher { enclosure: &self.enclosure, programs: &self.programs, real_node: self.options.real_node }
    }

    fn start_controllers(&self) -> Result<()> {
        if !self.options.real_node {
            let nodes = simulated::run(self.client.clone(), self.traffic.clone(), self.options.pod_start_delay);
            *self.nodes.lock() = Some(self.background.spawn(nodes));
        }
        if !self.options.controllers.is_empty() {
            let kubeconfig = self.authority.kubeconfig(&self.api_url, CONTROLLER_MANAGER, Rights::Admin)?;
            self.daemons.lock().push(self.launcher().controller_manager(&kubeconfig, &self.options.controllers)?);
        }
        Ok(())
    }

    /// The process id of `etcd`, `kube-apiserver`, `kube-controller-manager` or `prometheus`, if it was started.
    pub fn process_id(&self, program: &str) -> Option<u32> {
        self.daemons.lock().iter().find(|daemon| daemon.name() == program).map(Daemon::id)
    }

    /// The private state folder, which holds each program's log.
    pub fn dir(&self) -> &Path {
        self.enclosure.dir()
    }

    /// Such as `https://127.0.0.1:40123`.
    pub fn api_url(&self) -> &str {
        &self.api_url
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn prometheus_url(&self) -> &str {
        &self.prometheus_url
    }

    /// Where `etcd`, `kube-apiserver`, `kube-controller-manager`, `kubectl` or `prometheus` is.
    ///
    /// # Panics
    /// On any other name.
    pub fn program(&self, name: &str) -> &Path {
        self.programs.path(name)
    }

    /// From now on Prometheus also scrapes `samples`, in its text format, in place of the last ones of this name.
    pub fn expose(&self, name: &str, samples: &str) {
        self.traffic.expose(name, samples);
    }

    /// From now on, this share of requests answers 500 in the namespace's pods with this image tag, whatever the
    /// tag says.
    ///
    /// # Panics
    /// Unless `rate` is from 0.0 to 1.0.
    pub fn set_error_rate(&self, namespace: &str, tag: &str, rate: f64) {
        assert!((0.0..=1.0).contains(&rate), "an error rate is from 0.0 to 1.0, not {rate}");
        self.traffic.set_error_rate(namespace, tag, rate);
    }
}

async fn connect(kubeconfig: PathBuf) -> Result<kube::Client> {
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    config.disable_compression = true;
    Ok(config.try_into()?)
}

async fn probe_api_server(client: kube::Client) -> Result<()> {
    let probe = async {
        client.request_text(http::Request::get("/readyz").body(Vec::new())?).await?;
        kube::Api::<Namespace>::all(client.clone()).get_metadata("default").await?;
        Ok(())
    };
    tokio::time::timeout(PROBE_TIMEOUT, probe).await?
}

async fn probe_prometheus(url: String) -> Result<()> {
    // Plain HTTP, so the machine needs no root certificates.
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PROBE_TIMEOUT).build()?;
    let reply: serde_json::Value = client.get(format!("{url}/api/v1/query?query=max(up)")).send().await?.json().await?;
    ensure!(reply["data"]["result"][0]["value"][1] == "1", "it has not scraped the pods");
    Ok(())
}
