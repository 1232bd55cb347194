//! A private folder and a process group that both end with their owner, however it ends.
//!
//! Destructors do not run after `kill -9` or for a `static`, but the kernel closes pipes in every case. So two shells
//! each wait for the end of a pipe. The *reaper* leads the process group, and kills it once the owner is gone. The
//! *sweeper* removes the folder once the owner and every daemon are gone, so nothing can write there afterwards.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::{self, PipeWriter};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

pub(crate) struct Enclosure {
    dir: PathBuf,
    // Dropped in this order.
    reaper: Watcher,
    sweeper: Watcher,
}

impl Enclosure {
    pub fn new() -> Result<Self> {
        let temp = (tempfile::Builder::new().prefix("serin-lab-").permissions(Permissions::from_mode(0o700)).tempdir())
            .context("cannot create the lab's state folder; set TMPDIR to a folder that you can write")?;
        let dir = path::absolute(temp.path())?;
        let sweeper = Watcher::spawn(r#"command -p rm -rf -- "$1""#, &dir)?;
        let reaper = Watcher::spawn("kill -s KILL 0", &dir)?;
        let _ = temp.keep();
        Ok(Self { dir, reaper, sweeper })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// A command that is killed when the enclosure ends.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.process_group(self.reaper.shell.id().cast_signed()).stdin(Stdio::null());
        command
    }

    /// A command that runs in the folder, whose removal waits for it to die.
    pub fn daemon_command(&self, program: &Path) -> Result<Command> {
        let mut command = self.command(program);
        let pipe = self.sweeper.pipe.as_ref().context("the lab is stopping")?;
        command.current_dir(&self.dir).stdin(pipe.try_clone()?);
        Ok(command)
    }
}

/// A shell, in a new process group, that runs a script when the last copy of `pipe` is closed.
struct Watcher {
    shell: Child,
    pipe: Option<PipeWriter>,
}

impl Watcher {
    fn spawn(script: &str, dir: &Path) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        let shell = Command::new("/bin/sh")
            .args(["-c", &format!("trap '' HUP INT TERM; while read -r _; do :; done; {script}"), "serin-lab"])
            .arg(dir)
            .current_dir("/")
            .process_group(0)
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run /bin/sh")?;
        Ok(Self { shell, pipe: Some(writer) })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.pipe = None;
        let _ = self.shell.wait();
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn dropping_kills_the_processes_and_removes_the_private_folder() {
        let enclosure = Enclosure::new().unwrap();
        let dir = enclosure.dir().to_owned();
        assert_eq!(dir.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        let mut child = enclosure.daemon_command(Path::new("sleep")).unwrap().arg("600").spawn().unwrap();
        drop(enclosure);
        assert!(!dir.exists());
        assert_eq!(child.wait().unwrap().signal(), Some(9));
    }
}
