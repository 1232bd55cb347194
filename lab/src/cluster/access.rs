//! Ways in: kubeconfigs, clients and commands, and the record of what they asked.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Lab, connect};
use crate::control_plane::UNAUDITED_USERS;
use crate::pki::Rights;
use crate::{AuditEntry, helm};

impl Lab {
    /// An admin whose requests are not audited.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// An admin whose requests [`Lab::audit`] lists under `user`.
    pub fn kubeconfig_for(&self, user: &str) -> Result<PathBuf> {
        self.audited_kubeconfig(user, Rights::Admin)
    }

    /// Like [`Lab::kubeconfig_for`], with no rights until RBAC grants some to `user`.
    pub fn unprivileged_kubeconfig_for(&self, user: &str) -> Result<PathBuf> {
        self.audited_kubeconfig(user, Rights::None)
    }

    fn audited_kubeconfig(&self, user: &str, rights: Rights) -> Result<PathBuf> {
        ensure!(!user.is_empty(), "a user needs a name");
        ensure!(!UNAUDITED_USERS.contains(&user), "the user name {user:?} is reserved; choose another");
        self.authority.kubeconfig(&self.api_url, user, rights)
    }

    /// Every request that `user` has made. One is logged just after its reply; a watch, when it starts.
    pub fn audit(&self, user: &str) -> Result<Vec<AuditEntry>> {
        self.audit.lock().entries(user)
    }

    /// A new admin client, which belongs to the caller's runtime.
    pub async fn client(&self) -> Result<kube::Client> {
        connect(self.kubeconfig.clone()).await
    }

    /// A command that has the admin's `KUBECONFIG`, no proxy and no stdin, and is killed when the lab ends.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.enclosure.command(program);
        command.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.dir().join("kubectl-cache"));
        // The user's kubectl preferences and proxies are meant for other clusters.
        command.env("KUBERC", "off");
        for proxy in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
            command.env_remove(proxy).env_remove(proxy.to_lowercase());
        }
        command
    }

    /// [`Lab::command`] for kubectl.
    pub fn kubectl(&self) -> Command {
        self.command(self.program("kubectl"))
    }

    /// [`Lab::command`] for Helm, with none of the user's repositories or plugins.
    pub fn helm(&self) -> Result<Command> {
        let mut command = self.command(helm()?);
        command
            .envs(["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"].map(|key| (key, self.dir().join("helm"))));
        Ok(command)
    }
}
