//! CPU and heap profiles that outlive the connection that asked for them.

mod automatic;
pub mod cgroup;
mod cpu;
mod flamegraph;
mod heap;
mod routes;
mod store;

use std::{
    io,
    net::{SocketAddr, TcpListener},
    path::PathBuf,
    sync::Arc,
    thread,
    time::Duration,
};

/// The global allocator that heap profiles need. Linking this crate configures it.
pub use tikv_jemallocator::Jemalloc as Allocator;

use crate::{cpu::Sampler, store::Store};

pub struct Options {
    pub address: SocketAddr,
    /// Where captures are kept. It is made if missing.
    pub directory: PathBuf,
    /// Profile when the cgroup is throttled, with this cool-down.
    pub on_throttling: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {0}; choose another address with --enable-pprof-address")]
    Listen(SocketAddr, #[source] io::Error),
    #[error("cannot keep profiles in {0:?}; name a writable directory with --pprof-dir")]
    Directory(PathBuf, #[source] io::Error),
    #[error("profiling needs a writable temporary directory; mount a volume at {0:?}, or set TMPDIR")]
    Temporary(PathBuf, #[source] io::Error),
    #[error("cannot start profiling")]
    Other(#[from] io::Error),
}

/// Serves `/debug/pprof/` until the process ends. Dropping it cuts a running CPU profile short and saves it.
pub struct Profiler {
    address: SocketAddr,
    sampler: Arc<Sampler>,
}

impl Profiler {
    /// Call it early, and outside any runtime: heap profiles show only what is allocated afterwards.
    pub fn start(options: Options) -> Result<Self, StartError> {
        // Both profilers spill to temporary files. Better to learn now than during an incident.
        tempfile::tempfile().map_err(|error| StartError::Temporary(std::env::temp_dir(), error))?;
        let store = Store::open(&options.directory).map_err(|error| StartError::Directory(options.directory, error))?;
        let listener =
            TcpListener::bind(options.address).map_err(|error| StartError::Listen(options.address, error))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        heap::start_sampling()?;
        if !cfg!(frame_pointers) {
            tracing::warn!("{}", cpu::NO_FRAME_POINTERS);
        }

        let store = Arc::new(store);
        let sampler = Arc::new(Sampler::new(store.clone()));
        // A runtime of its own answers however busy the controller's is.
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.max_blocking_threads(2).thread_name("pprof").enable_all().build()?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        if let Some(cooldown) = options.on_throttling {
            runtime.spawn(automatic::profile_when_throttled(sampler.clone(), cooldown));
        }
        let server = axum::serve(listener, routes::router(store, sampler.clone()));
        thread::Builder::new().name("pprof".into()).spawn(move || runtime.block_on(server.into_future()))?;
        Ok(Self { address, sampler })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        self.sampler.shut_down();
    }
}
