//! CPU time by activity, from each thread's own clock.

use std::cell::Cell;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy, Debug)]
pub enum Activity {
    /// Decoding lists and watches into the index.
    Watching,
    Planning,
    /// Building requests and taking in their replies, Events included.
    Writing,
    Measuring,
    /// Rendering `/metrics`.
    Reporting,
}

/// In the order of [`Activity`].
const NAMES: [&str; 5] = ["watching", "planning", "writing", "measuring", "reporting"];
static NANOSECONDS: [AtomicU64; NAMES.len()] = [const { AtomicU64::new(0) }; NAMES.len()];
static IS_ON: AtomicBool = AtomicBool::new(true);

thread_local! {
    /// What this thread is doing, and its clock when it began.
    static CURRENT: Cell<Option<(Activity, Duration)>> = const { Cell::new(None) };
}

/// Returns the thread to its earlier activity when dropped. It must not be held across an `await`.
pub struct Span(Option<Activity>);

impl Drop for Span {
    fn drop(&mut self) {
        switch_to(self.0);
    }
}

impl Activity {
    pub fn begin(self) -> Span {
        Span(switch_to(Some(self)))
    }

    /// Charges `work` to this activity, and not to the one around it.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        let _span = self.begin();
        work()
    }

    pub async fn drive<F: Future>(self, work: F) -> F::Output {
        let mut work = pin!(work);
        std::future::poll_fn(|context| self.run(|| work.as_mut().poll(context))).await
    }
}

/// For the whole process. Each switch is a system call, and with no I/O beside them they are a seventh of all work.
pub fn stop_accounting() {
    IS_ON.store(false, Ordering::Relaxed);
}

fn switch_to(next: Option<Activity>) -> Option<Activity> {
    if !IS_ON.load(Ordering::Relaxed) {
        return None;
    }
    let now = read(ClockId::ThreadCPUTime);
    let (previous, since) = CURRENT.replace(next.map(|next| (next, now)))?;
    let spent = u64::try_from(now.saturating_sub(since).as_nanos()).unwrap_or_default();
    NANOSECONDS[previous as usize].fetch_add(spent, Ordering::Relaxed);
    Some(previous)
}

fn read(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

/// Every activity, and last the rest of the process: mostly sockets, TLS and HTTP, which run as tasks of their own.
pub fn by_activity() -> impl Iterator<Item = (&'static str, Duration)> {
    let spent = NANOSECONDS.each_ref().map(|total| Duration::from_nanos(total.load(Ordering::Relaxed)));
    // A thread's work in progress is in the process's clock before it is charged, and a counter must not fall.
    static OTHER: AtomicU64 = AtomicU64::new(0);
    let other = read(ClockId::ProcessCPUTime).saturating_sub(spent.iter().sum());
    OTHER.fetch_max(u64::try_from(other.as_nanos()).unwrap_or_default(), Ordering::Relaxed);
    NAMES.into_iter().zip(spent).chain([("other", Duration::from_nanos(OTHER.load(Ordering::Relaxed)))])
}
