//! Finds the lab's programs on PATH or in the cache, and installs those in neither.

mod install;
mod pins;
mod progress;
mod unpack;

use std::collections::HashMap;
use std::env;
use std::path::{self, Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use rattler_conda_types::{Channel, ChannelConfig};
use rustix::fs::Access;

use install::Installer;
pub(crate) use install::sha256;
use pins::Package;

pub(crate) struct Programs(HashMap<&'static str, PathBuf>);

/// Where `helm` is. It is installed on first use, like the lab's own programs.
pub fn helm() -> Result<PathBuf> {
    Ok(Programs::find_or_install([&pins::HELM])?.path("helm").into())
}

/// Where `mailpit`, an SMTP server, is. It too is installed on first use.
pub fn mailpit() -> Result<PathBuf> {
    Ok(Programs::find_or_install([&pins::MAILPIT])?.path("mailpit").into())
}

pub(crate) fn traefik() -> Result<PathBuf> {
    Ok(Programs::find_or_install([&pins::TRAEFIK])?.path("traefik").into())
}

/// Installs every program that any lab needs, for use later where there is no network.
pub fn install_programs() -> Result<()> {
    Programs::for_lab(true).and(helm()).and(mailpit()).and(traefik()).map(drop)
}

impl Programs {
    pub fn for_lab(has_real_node: bool) -> Result<Self> {
        let for_node: &[Package] = if has_real_node { &pins::NODE_PACKAGES } else { &[] };
        let common = pins::PACKAGES.iter().filter(|package| for_node.iter().all(|other| other.name != package.name));
        Self::find_or_install(common.chain(for_node))
    }

    fn find_or_install<'a>(packages: impl IntoIterator<Item = &'a Package<'static>>) -> Result<Self> {
        let mut found = HashMap::new();
        let mut missing = Vec::new();
        for package in packages {
            found.extend(package.programs.iter().filter_map(|&name| Some((name, on_path(name)?))));
            if package.programs.iter().any(|name| !found.contains_key(name)) {
                missing.push(package);
            }
        }
        if missing.is_empty() {
            return Ok(Self(found));
        }

        require_pins((env::consts::OS, env::consts::ARCH), &missing)?;
        let installer = Installer::new(cache_dir()?.join(pins::SUBDIR), channel_url()?);
        thread::scope(|scope| {
            let installs: Vec<_> = missing.iter().map(|package| scope.spawn(|| installer.ensure(package))).collect();
            for (package, install) in missing.iter().zip(installs) {
                let dir = install.join().map_err(|_| anyhow!("the installer of {} panicked", package.name))??;
                for &name in package.programs {
                    found.entry(name).or_insert_with(|| dir.join(name));
                }
            }
            Ok(Self(found))
        })
    }

    pub fn path(&self, name: &str) -> &Path {
        self.0.get(name).unwrap_or_else(|| panic!("the lab has no program {name:?}, only {:?}", self.0.keys()))
    }
}

pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .filter_map(|dir| path::absolute(dir.join(name)).ok())
        .find(|path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok())
}

fn require_pins(platform @ (os, arch): (&str, &str), missing: &[&Package]) -> Result<()> {
    let programs: Vec<_> = missing.iter().flat_map(|package| package.programs).copied().collect();
    ensure!(
        platform == pins::PLATFORM,
        "the lab has no pinned packages for {os} on {arch}; install these and put them on PATH: {}",
        programs.join(", ")
    );
    Ok(())
}

fn cache_dir() -> Result<PathBuf> {
    match env::var_os("SERIN_LAB_CACHE").filter(|dir| !dir.is_empty()) {
        Some(dir) => Ok(path::absolute(dir)?),
        None => Ok(dirs::cache_dir().context("this user has no cache folder; set SERIN_LAB_CACHE")?.join("serin/lab")),
    }
}

fn channel_url() -> Result<String> {
    let channel = env::var("SERIN_LAB_CHANNEL").ok().filter(|channel| !channel.is_empty());
    let config = ChannelConfig::default_with_root_dir("/".into());
    let channel = Channel::from_str(channel.as_deref().unwrap_or(pins::CHANNEL), &config)
        .context("SERIN_LAB_CHANNEL must be the name or URL of a conda channel")?;
    ensure!(channel.base_url.as_str().starts_with("http"), "SERIN_LAB_CHANNEL must be served over HTTP or HTTPS");
    Ok(format!("{}{}", channel.base_url.as_str(), pins::SUBDIR))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_platform_without_pins_is_told_what_to_install() {
        let missing = [&pins::PACKAGES[1]];
        require_pins(("linux", "x86_64"), &missing).unwrap();
        assert_eq!(
            require_pins(("macos", "aarch64"), &missing).unwrap_err().to_string(),
            "the lab has no pinned packages for macos on aarch64; \
             install these and put them on PATH: kube-apiserver, kube-controller-manager"
        );
    }
}
