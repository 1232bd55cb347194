//! The controller under test, as a process.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::str::FromStr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serin_lab::Lab;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A controller's name and command line, read from `NAME=COMMAND`.
#[derive(Clone, Debug)]
pub struct Contender {
    pub name: String,
    pub program: String,
    pub args: Vec<String>,
}

impl FromStr for Contender {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, command) = text.split_once('=').context("write NAME=COMMAND, such as 'serin=serin controller'")?;
        // It goes into file names, tables and the chart.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        ensure!(
            (1..=40).contains(&name.len()) && name.chars().all(is_plain),
            "the name before `=` must be 1 to 40 letters, digits, dots, dashes or underscores"
        );
        let mut words = shlex::split(command).context("the command has an unclosed quote")?.into_iter();
        let program = words.next().context("a command must follow `=`")?;
        Ok(Self { name: name.into(), program, args: words.collect() })
    }
}

impl Contender {
    /// The first line of `PROGRAM --version`.
    pub fn version(&self) -> Result<String> {
        let output = (Command::new(&self.program).arg("--version").stdin(Stdio::null()).output())
            .with_context(|| format!("cannot run {}, the program of --controller {}", self.program, self.name))?;
        Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or("unknown").to_owned())
    }
}

/// One that the kernel gives to no other socket before the controller binds it, and that no other replica is given.
fn free_port() -> Result<u16> {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || 20_000 + ((std::process::id() * 100 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 12_000) as u16;
    let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
    std::iter::repeat_with(next).take(1000).find(is_free).context("no port is free from 20000 to 31999")
}

/// Killed when dropped.
pub struct Controller {
    /// Its name in the audit log.
    pub user: String,
    pub id: u32,
    pub metrics_url: String,
    readiness_url: String,
    child: Mutex<Child>,
    log: PathBuf,
}

impl Controller {
    pub fn start(
        lab: &Lab,
        contender: &Contender,
        user: &str,
        qps: Option<u32>,
        flags: &[&str],
        log: &Path,
    ) -> Result<Self> {
        let (metrics, health) = (free_port()?, free_port()?);
        let mut command = lab.command(&contender.program);
        command.args(&contender.args).args(flags);
        // The scenarios' servers are on loopback. Unlike a flag, a variable is ignored by other contenders.
        command.env("SERIN_ALLOW_LOOPBACK", "true");
        command.arg("--kubeconfig").arg(lab.kubeconfig_for(user)?).env_remove("KUBECONFIG");
        command.args([format!("--metricsPort={metrics}"), format!("--healthzPort={health}")]);
        if let Some(qps) = qps {
            command.args([format!("--qps={qps}"), format!("--burst={}", qps.saturating_mul(2))]);
        }
        let file = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
        let child = (command.stdout(file.try_clone()?).stderr(file).spawn())
            .with_context(|| format!("cannot run {}", contender.program))?;
        let metrics_url = format!("http://127.0.0.1:{metrics}/metrics");
        let readiness_url = format!("http://127.0.0.1:{health}/readyz");
        Ok(Self {
            user: user.into(),
            id: child.id(),
            metrics_url,
            readiness_url,
            child: Mutex::new(child),
            log: log.into(),
        })
    }

    pub async fn is_ready(&self, http: &reqwest::Client) -> Result<bool> {
        self.check_alive()?;
        Ok(http.get(&self.readiness_url).send().await.is_ok_and(|reply| reply.status().is_success()))
    }

    /// Serin's first lines say who it is. Later ones may name others.
    pub fn has_identity(&self, holder: &str) -> bool {
        let mut lines = File::open(&self.log).into_iter().flat_map(|log| BufReader::new(log).lines());
        let announcement = lines.find(|line| line.as_ref().map_or(true, |line| line.contains("Standing for election")));
        announcement.is_some_and(|line| line.is_ok_and(|line| line.contains(holder)))
    }

    /// Sends SIGTERM, and waits for a clean exit.
    pub async fn stop(self, patience: Duration) -> Result<()> {
        kill_process(Pid::from_child(&self.child.lock()), Signal::TERM)?;
        let deadline = Instant::now() + patience;
        loop {
            if let Some(status) = self.child.lock().try_wait()? {
                ensure!(status.success(), "the controller stopped badly ({status}); see {}", self.log.display());
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "the controller does not stop; see {}", self.log.display());
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Whether `holds` came true in time. It is an error for the controller to stop meanwhile.
    pub async fn wait_until(&self, patience: Duration, mut holds: impl FnMut() -> bool) -> Result<bool> {
        let start = Instant::now();
        loop {
            self.check_alive()?;
            if holds() {
                return Ok(true);
            } else if start.elapsed() >= patience {
                return Ok(false);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    pub fn check_alive(&self) -> Result<()> {
        match self.child.lock().try_wait()? {
            Some(status) => {
                let log = std::fs::read_to_string(&self.log).unwrap_or_default();
                let last_line = log.lines().last().unwrap_or_default();
                bail!("the controller stopped ({status}); see {}, which ends: {last_line}", self.log.display())
            }
            None => Ok(()),
        }
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = self.child.get_mut().kill();
        let _ = self.child.get_mut().wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_split_as_a_shell_would() {
        let contender: Contender = "v1.9='/my bin/x' --a=b".parse().unwrap();
        assert_eq!((&*contender.name, &*contender.program, &*contender.args[0]), ("v1.9", "/my bin/x", "--a=b"));
        for bad in ["/bin/x", "/bin/x --a=b", "a=", "a='x", "=x"] {
            assert!(bad.parse::<Contender>().is_err(), "{bad}");
        }
    }
}
