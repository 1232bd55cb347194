//! A memory limit for the controller under test, in cgroup v1 or v2.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::controller::Contender;

const MOUNT_POINT: &str = "/sys/fs/cgroup";

/// Removed when dropped, which must be after its processes have exited.
pub struct MemoryCgroup {
    directory: PathBuf,
}

#[derive(Debug, PartialEq)]
enum Version {
    V1,
    V2,
}

impl MemoryCgroup {
    pub fn create(limit_mib: u64) -> Result<Self> {
        Self::try_create(limit_mib << 20).with_context(|| {
            format!(
                "cannot set a memory limit of {limit_mib} MiB: run as root or in a cgroup with the memory controller \
                 delegated, or pass --memory-limit 0"
            )
        })
    }

    fn try_create(limit_bytes: u64) -> Result<Self> {
        let (version, parent) = find_parent(&fs::read_to_string("/proc/self/cgroup")?)?;
        let directory = parent.join(format!("serin-loadtest-{}", std::process::id()));
        fs::create_dir(&directory).with_context(|| format!("cannot create {}", directory.display()))?;
        let cgroup = Self { directory };
        let (limit_file, swap_file, swap_limit) = match version {
            Version::V1 => ("memory.limit_in_bytes", "memory.memsw.limit_in_bytes", limit_bytes),
            Version::V2 => ("memory.max", "memory.swap.max", 0),
        };
        cgroup.write_setting(limit_file, limit_bytes)?;
        // It is absent if the kernel does not account for swap.
        if cgroup.directory.join(swap_file).exists() {
            cgroup.write_setting(swap_file, swap_limit)?;
        }
        Ok(cgroup)
    }

    /// Never creates `file`, so a directory that is no cgroup is an error.
    fn write_setting(&self, file: &str, value: u64) -> Result<()> {
        let path = self.directory.join(file);
        let written = fs::metadata(&path).and_then(|_| fs::write(&path, value.to_string()));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    /// The command of `contender`, which joins this cgroup before its first allocation and keeps its process id.
    pub fn wrap_command(&self, contender: &Contender) -> Contender {
        let process_list = self.directory.join("cgroup.procs").display().to_string();
        let wrapper = ["-c".into(), r#"echo $$ > "$0" && exec "$@""#.into(), process_list, contender.program.clone()];
        let args = wrapper.into_iter().chain(contender.args.iter().cloned()).collect();
        Contender { name: contender.name.clone(), program: "sh".into(), args }
    }
}

impl Drop for MemoryCgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.directory);
    }
}

/// Where to create the cgroup, given the text of `/proc/self/cgroup`.
fn find_parent(memberships: &str) -> Result<(Version, PathBuf)> {
    let find_path = |controller: &str| {
        memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|name| name == controller).then(|| Path::new(path.trim_start_matches('/')))
        })
    };
    if let Some(own) = find_path("memory") {
        return Ok((Version::V1, Path::new(MOUNT_POINT).join("memory").join(own)));
    }
    // In v2, a cgroup that has processes cannot limit its children, so the new one is a sibling.
    let own = find_path("").context("this process is in no cgroup with a memory controller")?;
    Ok((Version::V2, Path::new(MOUNT_POINT).join(own.parent().unwrap_or(own))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parent_is_found_in_either_version() {
        for (memberships, version, parent) in [
            ("4:memory:/a/b\n1:cpu:/\n0::/\n", Version::V1, "/sys/fs/cgroup/memory/a/b"),
            ("0::/user.slice/session-1.scope\n", Version::V2, "/sys/fs/cgroup/user.slice"),
            ("0::/\n", Version::V2, "/sys/fs/cgroup"),
        ] {
            assert_eq!(find_parent(memberships).unwrap(), (version, parent.into()));
        }
        assert!(find_parent("1:cpu:/\n").is_err());
    }
}
