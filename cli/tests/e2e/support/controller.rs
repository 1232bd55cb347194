//! `serin controller` as a process, with no more rights than the chart grants.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process};
use serin_lab::AuditEntry;

use super::*;

pub const ALLOW_LOOPBACK_VARIABLE: &str = "SERIN_ALLOW_LOOPBACK";
const DEFAULT_FLAGS: [(&str, &str); 5] = [
    ("--bind-address", "127.0.0.1"),
    ("--metricsPort", "0"),
    ("--healthzPort", "0"),
    ("--qps", "500"),
    ("--burst", "1000"),
];

/// A running controller, killed when dropped.
pub struct Controller {
    /// Its name in the audit log.
    pub user: String,
    pub instance_id: Option<String>,
    command: Command,
    child: Child,
    log: PathBuf,
}

impl Controller {
    /// Serves every object that has no instance id. Starts on first use.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Controller> = LazyLock::new(|| {
            DEFAULT_RIGHTS.grant("shared");
            Controller::start("shared", None, controller_command("shared", "--leader-elect"))
        });
        &SHARED
    }

    /// With the default rights.
    pub fn dedicated(id: &str, flags: &str) -> Self {
        DEFAULT_RIGHTS.start(id, flags)
    }

    /// Runs a [`controller_command`] as it is, and grants no rights.
    pub fn start(user: &str, instance_id: Option<&str>, mut command: Command) -> Self {
        let log = LAB.dir().join(format!("controller-{user}.log"));
        let file = File::options().create(true).append(true).open(&log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { user: user.into(), instance_id: instance_id.map(Into::into), command, child, log }
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Sends SIGTERM, and returns the exit code.
    #[track_caller]
    pub fn terminate(&mut self) -> Option<i32> {
        self.signal(Signal::TERM);
        self.exit_code()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the process to end. There is no code if a signal ended it.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the controller ends", || self.child.try_wait().unwrap().ok_or_else(|| self.log())).code()
    }

    /// Kills the process if it still runs, and starts another with an empty log.
    pub fn restart(&mut self) {
        self.kill();
        File::create(&self.log).unwrap();
        self.child = self.command.spawn().unwrap();
    }

    /// Standard output and standard error since the last start.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn audit(&self) -> Vec<AuditEntry> {
        LAB.audit(&self.user).unwrap()
    }

    /// Where `--metricsPort` or `--healthzPort` listens, such as `127.0.0.1:40123`.
    #[track_caller]
    pub fn address(&self, flag: &str) -> String {
        eventually(&format!("the controller logs its {flag}"), || {
            let log = self.log();
            let before = log.split_once(&format!(" ({flag})")).map(|(before, _)| before);
            before.and_then(|text| text.rsplit(' ').next()).map(str::to_owned).ok_or(log)
        })
    }

    /// Waits until `/readyz` says that the first lists have been read.
    #[track_caller]
    pub fn wait_until_ready(&self) {
        eventually("the controller is ready", || match self.http_get("--healthzPort", "/readyz") {
            reply if reply.starts_with("HTTP/1.0 200") => Ok(()),
            reply => Err(reply + &self.log()),
        });
    }

    #[track_caller]
    pub fn metrics(&self) -> String {
        self.http_get("--metricsPort", "/metrics")
    }

    /// `series` is a name with all its labels.
    #[track_caller]
    pub fn sample(&self, series: &str) -> Option<f64> {
        self.metrics().lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    /// The whole reply, from its status line on.
    #[track_caller]
    pub fn http_get(&self, flag: &str, path: &str) -> String {
        http_get(&self.address(flag), path)
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        self.kill();
    }
}

/// `serin controller` as an unprivileged `user`, on loopback, with no election. `flags` is split at spaces and replaces
/// the defaults of the same name.
pub fn controller_command(user: &str, flags: &str) -> Command {
    let mut command = LAB.command(SERIN);
    command.env("KUBECONFIG", LAB.unprivileged_kubeconfig_for(user).unwrap()).env_remove("CLICOLOR_FORCE");
    command.env("POD_NAMESPACE", &DEFAULT_RIGHTS.namespace.name);
    // Every test's servers are on loopback.
    command.env(ALLOW_LOOPBACK_VARIABLE, "true");
    // Otherwise each restart after a kill would wait for a Lease to expire.
    command.args(["controller", "--leader-elect=false"]).args(flags.split_whitespace());
    for (flag, value) in DEFAULT_FLAGS.into_iter().chain([("--prometheus-address", LAB.prometheus_url())]) {
        if !flags.split_whitespace().any(|given| given == flag) {
            command.args([flag, value]);
        }
    }
    command
}

/// The controller ends with code 1, having printed one line beyond its start-up notes.
#[track_caller]
pub fn assert_refuses_to_start(user: &str, flags: &str, mentions: &[&str]) -> Controller {
    let command = controller_command(user, &format!("--instance-id {user} --loglevel warn {flags}"));
    let mut controller = Controller::start(user, Some(user), command);
    let (code, log) = (controller.exit_code(), controller.log());
    assert_eq!((code, log.lines().count()), (Some(1), 1), "{log}");
    assert!(mentions.iter().all(|mention| log.contains(mention)), "expected {mentions:?} in {log}");
    controller
}

pub fn is_read(entry: &AuditEntry) -> bool {
    ["get", "list", "watch"].contains(&&*entry.verb)
}
