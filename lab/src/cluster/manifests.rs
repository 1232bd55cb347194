//! Applies YAML through kubectl, so that it is read as a user's would be.

use std::io::{Seek, Write};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::Lab;
use crate::daemon::{POLL_INTERVAL, START_TIMEOUT};

impl Lab {
    /// Applies the documents server-side, as field manager `serin-lab`, forcing conflicts as GitOps tools do.
    pub fn apply(&self, yaml: &str) -> Result<()> {
        self.apply_and_name(yaml).map(drop)
    }

    /// Applies CRDs, and waits until the API server serves and advertises them.
    pub fn install_crds(&self, yaml: &str) -> Result<()> {
        let names = self.apply_and_name(yaml)?;
        let mut pending: Vec<_> = names
            .lines()
            .filter_map(|name| name.strip_prefix("customresourcedefinition.apiextensions.k8s.io/"))
            .collect();
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let served = self.background.run(served_resources(self.client.clone()))?;
            pending.retain(|name| !served.iter().any(|served| served == name));
            if pending.is_empty() {
                return Ok(());
            }
            ensure!(
                Instant::now() < deadline,
                "not served after {START_TIMEOUT:?}: {}; `kubectl describe crd` says why",
                pending.join(", ")
            );
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn apply_and_name(&self, yaml: &str) -> Result<String> {
        let mut input = tempfile::tempfile_in(self.dir())?;
        input.write_all(yaml.as_bytes())?;
        input.rewind()?;
        let output = (self.kubectl().stdin(input))
            .args(["apply", "--server-side", "--force-conflicts", "--field-manager=serin-lab", "-o=name", "-f=-"])
            .output()
            .context("cannot run kubectl")?;
        ensure!(output.status.success(), "kubectl apply failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// Every resource in discovery, as `plural.group`. A CRD gets there only once it is established.
async fn served_resources(client: kube::Client) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for group in client.list_api_groups_aggregated().await?.items {
        let group_name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        let resources = group.versions.into_iter().flat_map(|version| version.resources);
        names.extend(resources.filter_map(|resource| Some(format!("{}.{group_name}", resource.resource?))));
    }
    Ok(names)
}
