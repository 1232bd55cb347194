//! What can be chosen about a lab.

use std::time::Duration;

use anyhow::{Result, ensure};

#[derive(Clone, Debug)]
pub struct LabOptions {
    /// The controllers that kube-controller-manager runs. With none it is not started.
    pub controllers: Vec<String>,
    /// CRDs, as YAML, to install before kube-controller-manager starts. Its garbage collector knows these at once,
    /// whereas it takes up to 30 s to notice those of [`Lab::install_crds`](crate::Lab::install_crds).
    pub crds: String,
    /// How often Prometheus scrapes the pods' metrics, from 100 ms to 1 minute.
    pub scrape_interval: Duration,
    /// How long a pod takes to start, unless its image tag says.
    pub pod_start_delay: Duration,
    /// Runs pods on a real kubelet, with every controller. Only inside `lab/sandbox`.
    pub real_node: bool,
}

impl Default for LabOptions {
    fn default() -> Self {
        let controllers = [
            "replicaset",
            "deployment",
            "statefulset",
            "job",
            "garbagecollector",
            "namespace",
            "horizontalpodautoscaling",
            "disruption",
        ];
        Self {
            controllers: controllers.map(String::from).into(),
            crds: String::new(),
            scrape_interval: Duration::from_millis(500),
            pod_start_delay: Duration::ZERO,
            real_node: false,
        }
    }
}

impl LabOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            (Duration::from_millis(100)..=Duration::from_secs(60)).contains(&self.scrape_interval),
            "scrape_interval is {:?}; it must be from 100ms to 60s",
            self.scrape_interval
        );
        Ok(())
    }
}
