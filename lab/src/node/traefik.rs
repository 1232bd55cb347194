//! A real proxy in front of the real node's pods.

use anyhow::Result;

use crate::Lab;
use crate::daemon::Daemon;
use crate::programs::traefik;

/// Where [`Lab::start_traefik`] takes requests, on its entry point `web`.
pub const TRAEFIK_ADDRESS: &str = "127.0.0.1:8000";
pub(crate) const METRICS_ADDRESS: &str = "127.0.0.1:8082";

impl Lab {
    /// Starts Traefik for ingress-nginx's Ingresses, and for Gateway API and its own CRDs, which must all be installed.
    /// Prometheus scrapes it.
    pub fn start_traefik(&self) -> Result<()> {
        super::check_sandbox()?;
        let mut args = vec![
            "--global.checkNewVersion=false".to_owned(),
            "--global.sendAnonymousUsage=false".into(),
            "--log.level=INFO".into(),
            format!("--entryPoints.web.address={TRAEFIK_ADDRESS}"),
            format!("--entryPoints.metrics.address={METRICS_ADDRESS}"),
            "--metrics.prometheus.entryPoint=metrics".into(),
            "--providers.kubernetesIngressNGINX.httpEntryPoint=web".into(),
        ];
        for provider in ["kubernetesGateway", "kubernetesCRD", "kubernetesIngressNGINX"] {
            args.push(format!("--providers.{provider}=true"));
        }
        let args: Vec<_> = args.iter().map(String::as_str).collect();
        let mut proxy = Daemon::spawn_with(&self.enclosure, &traefik()?, &args, Some(self.kubeconfig()))?;
        proxy.wait_for_log("Starting provider")?;
        self.daemons.lock().push(proxy);
        Ok(())
    }
}
