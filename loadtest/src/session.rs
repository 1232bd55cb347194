//! One controller in one scenario: what it is given, and how its lab and process start.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use serde_json::Value;
use serin_crds::definitions;
use serin_lab::{Lab, LabOptions};

use crate::cluster::Cluster;
use crate::controller::{Contender, Controller};
use crate::outcome::Outcome;
use crate::plan::Plan;

/// Renewals would keep the audit log from ever going quiet.
pub const ALONE: &str = "--leader-elect=false";

/// What all sessions share.
pub struct Setup {
    /// The folder for results, logs and metrics.
    pub out: PathBuf,
    /// YAML to install in place of Serin's CRDs.
    pub crds: Option<String>,
    /// Fetched as the subject's first storm begins.
    pub profile_url: Option<String>,
    /// The longest that a start or a storm may take.
    pub patience: Duration,
    pub bar: ProgressBar,
}

impl Setup {
    /// With Serin's CRDs, no profile and no progress bar.
    pub fn new(out: PathBuf, patience: Duration) -> Self {
        Self { out, crds: None, profile_url: None, patience, bar: ProgressBar::hidden() }
    }

    /// A hidden bar means that there is no terminal, and then each stage gets a line.
    pub(crate) fn announce(&self, stage: &str) {
        self.bar.set_message(stage.to_owned());
        if self.bar.is_hidden() {
            eprintln!("[{:4} s] {}: {stage}", self.bar.elapsed().as_secs(), self.bar.prefix());
        }
    }

    /// For plain HTTP on loopback.
    pub(crate) fn http(&self) -> Result<reqwest::Client> {
        Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(self.patience).build()?)
    }
}

pub struct Session<'a> {
    pub setup: &'a Setup,
    pub plan: &'a Plan,
    pub contender: &'a Contender,
    pub outcome: Outcome,
}

impl Session<'_> {
    /// `crds` are installed unless the user has given others.
    pub async fn start_lab(&mut self, crds: &[Value], options: LabOptions) -> Result<(Lab, Cluster)> {
        self.setup.announce("starting the lab");
        let crds = self.setup.crds.clone().unwrap_or_else(|| definitions::to_yaml(crds));
        let lab = Lab::start(LabOptions { crds, ..options })?;
        let cluster = Cluster(lab.client().await?);
        self.outcome.kubernetes = cluster.0.apiserver_version().await?.git_version;
        Ok((lab, cluster))
    }

    pub fn start_controller(&self, lab: &Lab, flags: &[&str]) -> Result<Controller> {
        Controller::start(lab, self.contender, "controller", self.plan.qps, flags, &self.file("log"))
    }

    pub fn file(&self, extension: &str) -> PathBuf {
        self.outcome.path(&self.setup.out, extension)
    }
}
