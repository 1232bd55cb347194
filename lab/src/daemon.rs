//! One long-running program, with its log in the state folder.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::enclosure::Enclosure;

/// Only a hang waits this long: a program that exits is noticed at once.
pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(300);
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(100);
const TAIL_LINES: usize = 15;
const PORT_TRIES: usize = 5;

pub(crate) struct Daemon {
    name: String,
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn spawn(enclosure: &Enclosure, program: &Path, args: &[&str]) -> Result<Self> {
        Self::spawn_with(enclosure, program, args, None)
    }

    /// For a program that has no flag for its kubeconfig.
    pub fn spawn_with(enclosure: &Enclosure, program: &Path, args: &[&str], kubeconfig: Option<&Path>) -> Result<Self> {
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let log = enclosure.dir().join(format!("{name}.log"));
        let file = File::create(&log)?;
        let mut command = enclosure.daemon_command(program)?;
        command.envs(kubeconfig.map(|file| ("KUBECONFIG", file)));
        // etcd takes settings from its environment, and refuses to start if one is also a flag.
        for (key, _) in std::env::vars_os().filter(|(key, _)| key.as_encoded_bytes().starts_with(b"ETCD_")) {
            command.env_remove(key);
        }
        let child = (command.args(args).stdout(file.try_clone()?).stderr(file).spawn())
            .with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Self { name, child, log })
    }

    /// Starts a program on a free loopback port, and on another if something takes that one first.
    /// The program logs `bound` once the port is its own; until then nothing may be sent there.
    pub fn listen(bound: &str, mut spawn: impl FnMut(u16) -> Result<Self>) -> Result<(Self, u16)> {
        let mut tries = 1;
        loop {
            let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
            let mut daemon = spawn(port)?;
            match daemon.wait_for_log(bound) {
                Err(_) if tries < PORT_TRIES && daemon.read_log().contains("address already in use") => tries += 1,
                outcome => return outcome.map(|()| (daemon, port)),
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn wait_for_log(&mut self, text: &str) -> Result<()> {
        self.wait_until(|daemon| {
            ensure!(daemon.read_log().contains(text), "it has not logged {text:?}");
            Ok(())
        })
    }

    pub fn wait_until(&mut self, mut check: impl FnMut(&Self) -> Result<()>) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            if let Some(status) = self.child.try_wait()? {
                bail!("{} stopped ({status}). Its log ends:\n{}", self.name, self.log_tail());
            }
            match check(self) {
                Ok(()) => return Ok(()),
                Err(error) if Instant::now() > deadline => bail!(
                    "{} is not ready after {START_TIMEOUT:?}: {error:#}. Its log ends:\n{}",
                    self.name,
                    self.log_tail()
                ),
                Err(_) => thread::sleep(POLL_INTERVAL),
            }
        }
    }

    fn read_log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    fn log_tail(&self) -> String {
        let log = self.read_log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLASH: &str = "echo 'bind: address already in use'; exit 1";

    /// Runs the scripts in turn, one per try, and returns the outcome with the number of tries.
    fn listen(scripts: &[&str]) -> (Result<(), String>, usize) {
        let enclosure = Enclosure::new().unwrap();
        let mut tries = 0;
        let outcome = Daemon::listen("serving", |_| {
            tries += 1;
            Daemon::spawn(&enclosure, Path::new("/bin/sh"), &["-c", scripts[tries - 1]])
        });
        (outcome.map(drop).map_err(|error| error.to_string()), tries)
    }

    #[test]
    fn a_port_clash_is_retried_but_not_for_ever() {
        assert_eq!(listen(&[CLASH, CLASH, "echo serving; exec sleep 600"]), (Ok(()), 3));
        let (outcome, tries) = listen(&[CLASH; 9]);
        assert!(outcome.unwrap_err().contains("address already in use"));
        assert_eq!(tries, PORT_TRIES);
    }

    #[test]
    fn a_death_at_start_shows_the_end_of_the_log() {
        let (outcome, tries) = listen(&["seq 100; echo 'unknown flag' >&2; exit 3"]);
        let error = outcome.unwrap_err();
        assert!(error.starts_with("sh stopped (exit status: 3). Its log ends:\n87\n"), "{error}");
        assert!(error.ends_with("100\nunknown flag"), "{error}");
        assert_eq!(tries, 1);
    }
}
