//! The controller's profiling flags.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::Args;
use serin_profiling::{Options, Profiler};

use crate::flags;

const LOOPBACK: &str = "127.0.0.1:6060";

#[derive(Args)]
#[command(next_help_heading = "Profiling")]
pub struct ProfilingArgs {
    /// Serve CPU and heap profiles on 127.0.0.1:6060, under /debug/pprof/
    #[arg(long)]
    enable_pprof: bool,
    /// Serve them here instead, with no authentication; ":6060" means every interface, and port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT")]
    enable_pprof_address: Option<String>,
    /// Where profiles are kept [default: serin-profiles in the temporary directory]
    #[arg(long, value_name = "DIRECTORY")]
    pprof_dir: Option<PathBuf>,
    /// Take a CPU profile whenever the CPU limit throttles the controller; implies --enable-pprof
    #[arg(long)]
    pprof_on_throttling: bool,
    /// The least time between two such profiles
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = flags::duration)]
    pprof_cooldown: Duration,
}

impl ProfilingArgs {
    /// `None` unless a flag asks for profiling.
    pub fn start(&self) -> Result<Option<Profiler>> {
        let given = self.enable_pprof_address.as_deref().filter(|address| !address.is_empty());
        let Some(address) = given.or((self.enable_pprof || self.pprof_on_throttling).then_some(LOOPBACK)) else {
            return Ok(None);
        };
        let profiler = Profiler::start(Options {
            address: listen_address(address)?,
            directory: self.pprof_dir.clone().unwrap_or_else(|| std::env::temp_dir().join("serin-profiles")),
            on_throttling: self.pprof_on_throttling.then_some(self.pprof_cooldown),
        })?;
        tracing::info!("Listening on {} (--enable-pprof-address)", profiler.address());
        Ok(Some(profiler))
    }
}

/// As in Go, no host means every interface, and a name's IPv4 address is preferred.
fn listen_address(text: &str) -> Result<SocketAddr> {
    let found = match text.strip_prefix(':') {
        Some(port) => port.parse::<u16>().ok().map(|port| (Ipv4Addr::UNSPECIFIED, port).into()),
        None => text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6)),
    };
    found.with_context(|| format!("--enable-pprof-address {text:?} is not an address; write {LOOPBACK} or :6060"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_go_reads_them() {
        for (text, expected) in [(":6060", "0.0.0.0:6060"), ("localhost:0", "127.0.0.1:0"), ("[::1]:7", "[::1]:7")] {
            assert_eq!(listen_address(text).unwrap().to_string(), expected);
        }
        for bad in ["6060", ":", ":65536", "127.0.0.1", "127.0.0.1:x"] {
            assert!(listen_address(bad).unwrap_err().to_string().contains("write 127.0.0.1:6060"), "{bad}");
        }
    }
}
