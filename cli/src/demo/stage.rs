//! The demo's cluster and controller, and the commands that are run against them.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serin_lab::{Lab, LabOptions};
use tokio::process::{Child, Command};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::PATIENCE;
use crate::api::{Api, Cluster};
use crate::output::note;

/// Leaves `default` free for trying the examples.
pub const NAMESPACE: &str = "demo";
pub const CONTROLLER: &str =
    "serin controller --bind-address 127.0.0.1 --metricsPort 0 --healthzPort 0 --leader-elect=false";
const CONTROLLER_LOG: &str = "serin-controller.log";
const LOG_LINES_SHOWN: usize = 15;

macro_rules! embed {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../../../", $path)))),*] };
}
pub const EXAMPLES: [(&str, &str); 7] = embed!(
    "examples/background-analysis.yaml",
    "examples/blue-green.yaml",
    "examples/experiment.yaml",
    "examples/gateway-api.yaml",
    "examples/pauses.yaml",
    "examples/prometheus-steps.yaml",
    "examples/shared-templates.yaml"
);

pub struct Stage {
    pub api: Api,
    pub controller: Child,
    pub lab: Lab,
}

impl Stage {
    pub async fn start() -> Result<Self> {
        let lab = start_lab().await?;
        furnish(&lab).with_context(|| format!("cannot write to {}", lab.dir().display()))?;
        let log = File::create(lab.dir().join(CONTROLLER_LOG))?;
        let controller = command(&lab, CONTROLLER)
            .env("ARGO_ROLLOUTS_PROMETHEUS_ADDRESS", lab.prometheus_url())
            .env_remove("CLICOLOR_FORCE")
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()
            .context("cannot start the controller")?;
        let kubeconfig = lab.kubeconfig().to_str().context("TMPDIR is not UTF-8; set it to another folder")?;
        let api = Cluster::of(kubeconfig, NAMESPACE).api()?.clone();
        Ok(Self { api, controller, lab })
    }

    /// Runs a `kubectl` or `serin` command line, and returns its standard output.
    pub async fn run(&self, line: &str) -> Result<String> {
        let mut command = command(&self.lab, line);
        if console::colors_enabled() {
            command.env("CLICOLOR_FORCE", "1");
        }
        let output = timeout(PATIENCE, command.output())
            .await
            .map_err(|_| anyhow!("`{line}` has not ended after {PATIENCE:?}"))?
            .with_context(|| format!("cannot run `{line}`"))?;
        ensure!(output.status.success(), "`{line}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    pub fn check_controller(&mut self) -> Result<()> {
        match self.controller.try_wait()? {
            Some(status) => bail!("the controller stopped ({status})"),
            None => Ok(()),
        }
    }

    pub fn report_controller_log(&self) {
        let log = fs::read_to_string(self.lab.dir().join(CONTROLLER_LOG)).unwrap_or_else(|error| error.to_string());
        note("The controller's log ends:");
        for line in log.lines().skip(log.lines().count().saturating_sub(LOG_LINES_SHOWN)) {
            note(&format!("  {line}"));
        }
    }

    /// What points a shell's `kubectl` and `serin` at this cluster.
    pub fn shell_setup(&self) -> [String; 2] {
        [
            format!("export KUBECONFIG={}", quoted(self.lab.kubeconfig())),
            format!("export PATH={}:\"$PATH\"", quoted(&self.lab.dir().join("bin"))),
        ]
    }
}

/// On a plain thread, because the runtime would wait for a blocking task before it let Ctrl-C end the process.
async fn start_lab() -> Result<Lab> {
    let options = LabOptions {
        crds: serin_crds::definitions::yaml(),
        // Long enough to see pods start.
        pod_start_delay: Duration::from_secs(1),
        ..Default::default()
    };
    let (sender, started) = oneshot::channel();
    thread::spawn(move || drop(sender.send(Lab::start(options))));
    started.await?.context("cannot start the cluster")
}

/// Puts the two programs and the examples in the lab's folder, so that the demo needs no checkout.
fn furnish(lab: &Lab) -> std::io::Result<()> {
    let bin = lab.dir().join("bin");
    fs::create_dir(&bin)?;
    symlink(std::env::current_exe()?, bin.join("serin"))?;
    symlink(lab.program("kubectl"), bin.join("kubectl"))?;
    fs::create_dir(lab.dir().join("examples"))?;
    EXAMPLES.iter().try_for_each(|(path, yaml)| fs::write(lab.dir().join(path), yaml))
}

fn command(lab: &Lab, line: &str) -> Command {
    let (program, args) = line.split_once(' ').unwrap_or((line, ""));
    let mut command = Command::from(lab.command(lab.dir().join("bin").join(program)));
    command.args(args.split_whitespace()).current_dir(lab.dir()).kill_on_drop(true);
    command
}

fn quoted(path: &Path) -> String {
    format!("'{}'", path.display().to_string().replace('\'', r"'\''"))
}
