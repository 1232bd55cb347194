//! CPU profiles, one at a time, each on a thread that no connection can cancel.

use std::{
    io::{self, Read},
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use cpu_time::ProcessTime;
use flate2::{Compression, read::GzEncoder};
use parking_lot::{Condvar, Mutex};
use pprof::{Frames, ProfilerGuardBuilder, Report, Symbol, protos::Message};
use tokio::sync::oneshot;

use crate::store::{Kind, Name, Saved, Store};

pub(crate) const NO_FRAME_POINTERS: &str = "This build has no frame pointers, so the stacks in its CPU profiles are \
    incomplete; build it with RUSTFLAGS=\"-C force-frame-pointers=yes\"";

/// Not 100, so that samples do not fall in step with timers.
const SAMPLES_PER_SECOND: i32 = 99;
/// The signal handler calls into these, and could deadlock if it had interrupted them.
const UNSAFE_TO_SAMPLE: [&str; 4] = ["libc", "libgcc", "pthread", "vdso"];
const UNSAMPLED: &str = "[kernel and C library]";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("a CPU profile is already running; when it ends it will be at /debug/pprof/captures/{0}")]
    Busy(Name),
    #[error("the controller is stopping")]
    Stopping,
    #[error("cannot start the profiler's thread: {0}")]
    Thread(io::Error),
}

pub(crate) struct Sampler {
    store: Arc<Store>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    running: Option<Name>,
    stopping: bool,
}

/// Frees the sampler when dropped, even by a panic.
struct Turn(Arc<Sampler>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.state.lock().running = None;
        self.0.changed.notify_all();
    }
}

impl Sampler {
    pub(crate) fn new(store: Arc<Store>) -> Self {
        Self { store, state: Mutex::default(), changed: Condvar::new() }
    }

    pub(crate) fn running(&self) -> Option<Name> {
        self.state.lock().running
    }

    /// The profile is saved whether or not the receiver is kept.
    pub(crate) fn start(
        self: &Arc<Self>,
        kind: Kind,
        duration: Duration,
    ) -> Result<oneshot::Receiver<io::Result<Saved>>, Refusal> {
        let name = Name::now(kind);
        match &mut *self.state.lock() {
            State { stopping: true, .. } => return Err(Refusal::Stopping),
            State { running: Some(other), .. } => return Err(Refusal::Busy(*other)),
            State { running, .. } => *running = Some(name),
        }
        let turn = Turn(self.clone());
        let (sender, receiver) = oneshot::channel();
        let capture = move || {
            let saved = turn.0.sample(duration).map(|profile| turn.0.store.keep(name, profile));
            if let Err(error) = &saved {
                tracing::error!(%error, "Cannot take a CPU profile");
            }
            backtrace::clear_symbol_cache();
            drop(turn);
            let _ = sender.send(saved);
        };
        thread::Builder::new().name("pprof-cpu".into()).spawn(capture).map_err(Refusal::Thread)?;
        Ok(receiver)
    }

    /// Ends a running profile early, and waits until it is saved.
    pub(crate) fn shut_down(&self) {
        let mut state = self.state.lock();
        state.stopping = true;
        self.changed.notify_all();
        self.changed.wait_while(&mut state, |state| state.running.is_some());
    }

    fn sample(&self, duration: Duration) -> io::Result<Vec<u8>> {
        let builder = ProfilerGuardBuilder::default().frequency(SAMPLES_PER_SECOND).blocklist(&UNSAFE_TO_SAMPLE);
        let guard = builder.build().map_err(io::Error::other)?;
        let cpu_at_start = ProcessTime::try_now()?;
        tracing::info!(seconds = duration.as_secs(), "Taking a CPU profile");
        self.changed.wait_while_for(&mut self.state.lock(), |state| !state.stopping, duration);
        let cpu_used = cpu_at_start.try_elapsed()?;
        let mut report = guard.report().build().map_err(io::Error::other)?;
        drop(guard);

        add_unsampled_time(&mut report, cpu_used);
        let mut profile = report.pprof().map_err(io::Error::other)?;
        if !cfg!(frame_pointers) {
            profile.comment.push(profile.string_table.len() as i64);
            profile.string_table.push(NO_FRAME_POINTERS.into());
        }
        let mut gzipped = Vec::new();
        GzEncoder::new(&profile.encode_to_vec()[..], Compression::default()).read_to_end(&mut gzipped)?;
        Ok(gzipped)
    }
}

/// Samples in [`UNSAFE_TO_SAMPLE`], which include all system calls, are dropped. One entry stands for them, so that
/// the profile adds up to what the process used.
fn add_unsampled_time(report: &mut Report, cpu_used: Duration) {
    let expected = (cpu_used.as_secs_f64() * f64::from(SAMPLES_PER_SECOND)) as isize;
    let missing = expected - report.data.values().sum::<isize>();
    if missing > 0 {
        let symbol = Symbol { name: Some(UNSAMPLED.into()), addr: None, lineno: None, filename: None };
        let (frames, thread_name) = (vec![vec![symbol]], "any".into());
        report.data.insert(Frames { frames, thread_name, thread_id: 0, sample_timestamp: SystemTime::now() }, missing);
    }
}
