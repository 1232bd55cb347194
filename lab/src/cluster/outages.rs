//! Failures and restarts of the lab's own programs. They hit every user of that lab.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use tokio::task::AbortHandle;

use super::{Lab, probe_api_server, probe_prometheus};
use crate::Store;
use crate::control_plane::ETCD_SOCKET;

impl Lab {
    /// Kills the API server, and starts it again at the same address with these flags added.
    pub fn restart_api_server(&self, flags: &[&str]) -> Result<()> {
        self.kill("kube-apiserver");
        self.start_api_server_again(flags, &[])
    }

    /// Stops all that uses etcd, lets `edit` change it, and starts them again at the same address, as restoring a
    /// backup does. The controllers start once the API server has cached `collections`, such as `/api/v1/pods`.
    pub fn edit_store(&mut self, collections: &[&str], edit: impl FnOnce(&Store) -> Result<()>) -> Result<()> {
        self.stop_store_clients()?;
        edit(&self.store()?)?;
        self.start_api_server_again(&[], collections)?;
        self.start_controllers()
    }

    /// Copies the data of etcd, with the control plane stopped meanwhile.
    pub fn back_up_store(&self) -> Result<()> {
        self.copy_store_directory("etcd", "etcd-backup")
    }

    /// Returns etcd to the last backup, with no bump of its revision.
    pub fn restore_store(&self) -> Result<()> {
        self.copy_store_directory("etcd-backup", "etcd")
    }

    fn copy_store_directory(&self, source: &str, destination: &str) -> Result<()> {
        self.stop_store_clients()?;
        self.kill("etcd");
        let script = format!("rm -rf {destination} {ETCD_SOCKET} && cp -a {source} {destination}");
        let status = Command::new("sh").args(["-c", &script]).current_dir(self.dir()).status()?;
        ensure!(status.success(), "cannot copy {source} to {destination}");
        let etcd = self.launcher().etcd()?;
        self.daemons.lock().insert(0, etcd);
        self.start_api_server_again(&[], &[])?;
        self.start_controllers()
    }

    fn stop_store_clients(&self) -> Result<()> {
        ensure!(!self.options.real_node, "the store of a lab with a real node cannot be edited");
        self.nodes.lock().take().inspect(AbortHandle::abort);
        self.daemons.lock().retain(|daemon| !daemon.name().starts_with("kube-"));
        Ok(())
    }

    /// Makes etcd forget every past version.
    pub fn compact_store(&self) -> Result<()> {
        self.store()?.compact()
    }

    /// Kills Prometheus, calls `meanwhile`, and starts it again at the same address with the data that it had saved.
    pub fn without_prometheus(&self, meanwhile: impl FnOnce()) -> Result<()> {
        self.kill("prometheus");
        meanwhile();
        let address = self.prometheus_url.strip_prefix("http://").context("Prometheus has no address")?;
        let mut prometheus = self.launcher().prometheus_on(address)?;
        prometheus.wait_until(|_| self.background.run(probe_prometheus(self.prometheus_url.clone())))?;
        self.daemons.lock().push(prometheus);
        Ok(())
    }

    fn start_api_server_again(&self, flags: &[&str], collections: &[&str]) -> Result<()> {
        let mut api_server = self.launcher().api_server_on(self.api_port, flags)?;
        api_server.wait_until(|_| self.background.run(probe_api_server(self.client.clone())))?;
        for collection in collections {
            // Only the cache answers this, and it refuses until it is full.
            let request = http::Request::get(format!("{collection}?resourceVersion=0&labelSelector=serin-lab-none"));
            let request = request.body(Vec::new())?;
            api_server.wait_until(|_| {
                let (client, request) = (self.client.clone(), request.clone());
                self.background.run(async move { Ok(client.request_text(request).await.map(drop)?) })
            })?;
        }
        self.daemons.lock().insert(0, api_server);
        Ok(())
    }

    fn store(&self) -> Result<Store<'_>> {
        Store::connect(&self.background, &self.dir().join(ETCD_SOCKET))
    }

    fn kill(&self, program: &str) {
        self.daemons.lock().retain(|daemon| daemon.name() != program);
    }
}
