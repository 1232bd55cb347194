//! What the kernel says about this process's CPU limit, under cgroup v1 or v2.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

/// Totals since the cgroup was made. They stay at zero while it has no CPU limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Throttling {
    /// Enforcement periods in which the cgroup ran.
    pub periods: u64,
    /// Those in which it used up its quota.
    pub throttled_periods: u64,
    /// How long it was kept from running.
    pub throttled: Duration,
}

/// Reads the counters of this process's own cgroup. `None` where no CPU controller governs it.
pub fn throttling() -> Option<Throttling> {
    static STAT_FILE: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let read = |path| fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Some(cpu_directory(&read("/proc/self/cgroup")?, &read("/proc/self/mountinfo")?)?.join("cpu.stat"))
    });
    parse_stat(&fs::read_to_string(STAT_FILE.as_ref()?).ok()?)
}

fn cpu_directory(memberships: &str, mounts: &str) -> Option<PathBuf> {
    let has_cpu = |list: &str| list.split(',').any(|name| name == "cpu");
    let groups = || memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    // Where both versions are mounted, a controller that v1 holds is absent from v2.
    let v1 = groups().find(|(controllers, _)| has_cpu(controllers));
    let (_, group) = v1.or_else(|| groups().find(|(controllers, _)| controllers.is_empty()))?;
    mounts.lines().rev().find_map(|line| {
        let (mount, filesystem) = line.split_once(" - ")?;
        let governs_cpu = match filesystem.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup", _, options] => v1.is_some() && has_cpu(options),
            ["cgroup2", ..] => v1.is_none(),
            _ => false,
        };
        let mut paths = mount.split(' ').skip(3).map(|path| path.replace(r"\040", " ").replace(r"\134", r"\"));
        let (root, mount_point) = (paths.next()?, paths.next()?);
        // A container is often given only its own part of the hierarchy.
        let below_root = Path::new(group).strip_prefix(root).ok()?;
        governs_cpu.then(|| Path::new(&mount_point).join(below_root))
    })
}

fn parse_stat(stat: &str) -> Option<Throttling> {
    let field = |name: &str| stat.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok());
    let v2_time = field("throttled_usec").map(Duration::from_micros);
    Some(Throttling {
        periods: field("nr_periods")?,
        throttled_periods: field("nr_throttled")?,
        throttled: v2_time.or_else(|| field("throttled_time").map(Duration::from_nanos))?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const V2: &str = "42 36 0:38 / /sys/fs/cgroup rw,relatime shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
    const HYBRID: &str = "\
        36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw,mode=755\n\
        37 36 0:33 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n\
        39 36 0:35 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n\
        46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
    const V1_CONTAINER: &str = r"9 8 0:33 /pods/a\134x2db /sys/fs/cgroup/cpu ro master:9 - cgroup cgroup rw,cpu";

    #[test]
    fn the_own_group_is_found_on_hosts_and_in_containers() {
        for (memberships, mounts, expected) in [
            ("0::/\n", V2, Some("/sys/fs/cgroup")),
            ("0::/system.slice/a:b.service\n", V2, Some("/sys/fs/cgroup/system.slice/a:b.service")),
            ("3:cpuset:/x\n2:cpu,cpuacct:/jobs/a\n0::/y\n", HYBRID, Some("/sys/fs/cgroup/cpu,cpuacct/jobs/a")),
            ("3:cpuset:/x\n0::/y\n", HYBRID, Some("/sys/fs/cgroup/unified/y")),
            (r"1:cpu:/pods/a\x2db", V1_CONTAINER, Some("/sys/fs/cgroup/cpu")),
            ("1:cpu:/pods/another", V1_CONTAINER, None),
            ("1:cpu:/\n0::/\n", V2, None),
            ("", "", None),
        ] {
            assert_eq!(cpu_directory(memberships, mounts), expected.map(PathBuf::from), "{memberships}");
        }
    }

    #[test]
    fn both_versions_give_the_same_counters() {
        let expected = Some(Throttling { periods: 90, throttled_periods: 7, throttled: Duration::from_millis(1500) });
        assert_eq!(parse_stat("nr_periods 90\nnr_throttled 7\nthrottled_time 1500000000\nnr_bursts 0\n"), expected);
        assert_eq!(parse_stat("usage_usec 5\nnr_periods 90\nnr_throttled 7\nthrottled_usec 1500000\n"), expected);
        assert_eq!(parse_stat("usage_usec 5\nuser_usec 3\nsystem_usec 2\n"), None);
    }
}
