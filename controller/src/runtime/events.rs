//! Kubernetes Events, sent off the critical path and in order for each object.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
pub use serin_crds::Event;
use serin_crds::Time;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::api::Request;
use super::backoff::doubling_delay;
use super::budget::Priority;
use super::executor::{Executor, Failure};
use super::object::{Kind, ObjectRef};

/// A namespace always uses the same lane, which keeps its objects' order and contains its floods.
const LANES: usize = 4;
/// Room for a storm of 300 updates in one namespace.
const LANE_CAPACITY: usize = 8192;
/// Clients find our Events by this, so it is Argo's.
const COMPONENT: &str = "rollouts-controller";
const LONGEST_MESSAGE: usize = 1024;
/// Leaves room for the suffix within a name's 253 characters.
const LONGEST_NAME_STEM: usize = 230;

/// Events wait while more keys than this are queued, but no longer than the delay, nor until their lane is full.
const QUIET_BACKLOG: usize = 16;
const LONGEST_DELAY: Duration = Duration::from_secs(60);
const BACKLOG_POLL: Duration = Duration::from_millis(250);

/// An Event whose request fails transiently is sent again until it is this old.
const RETRY_TIMEOUT: Duration = Duration::from_secs(120);
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(200);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(10);

/// An Event with the object that it is about.
pub struct Occurrence {
    pub subject: ObjectRef,
    pub uid: String,
    pub event: Event,
    pub time: Timestamp,
}

pub struct Outbox {
    lanes: Vec<mpsc::Sender<(ObjectRef, Occurrence)>>,
    last_serial: AtomicU64,
}

pub type Lane = mpsc::Receiver<(ObjectRef, Occurrence)>;

impl Outbox {
    pub fn new() -> (Self, Vec<Lane>) {
        let (lanes, receivers) = (0..LANES).map(|_| mpsc::channel(LANE_CAPACITY)).unzip();
        (Self { lanes, last_serial: AtomicU64::new(0) }, receivers)
    }

    /// Returns false if the Event was dropped because its lane is full.
    pub fn post(&self, occurrence: Occurrence) -> bool {
        let subject = &occurrence.subject;
        let stem = &subject.name()[..subject.name().floor_char_boundary(LONGEST_NAME_STEM)];
        let name = format!("{}.{:016x}", stem.trim_end_matches(['-', '.']), self.next_serial(occurrence.time));
        let lane = xxh3_64(subject.namespace().as_bytes()) as usize % LANES;
        self.lanes[lane].try_send((subject.neighbour(Kind::Event, &name), occurrence)).is_ok()
    }

    /// Nanoseconds that never repeat, so that names sort in the order of events.
    fn next_serial(&self, time: Timestamp) -> u64 {
        let nanoseconds = u64::try_from(time.as_nanosecond()).unwrap_or_default();
        self.last_serial.fetch_max(nanoseconds, Ordering::Relaxed);
        self.last_serial.fetch_add(1, Ordering::Relaxed)
    }
}

/// Sends one lane's Events with the budget that passes leave over, until `stop` finds the lane empty.
pub async fn deliver(executor: &Executor, mut lane: Lane, stop: CancellationToken) {
    let Executor { dispatcher, clock, metrics, .. } = executor;
    loop {
        let (target, occurrence) = tokio::select! {
            biased;
            Some(next) = lane.recv() => next,
            () = stop.cancelled() => return,
        };
        // In a storm the API server is the limit, and an Event costs it a quarter of a status write.
        let patience = occurrence.time + LONGEST_DELAY;
        while dispatcher.backlog() > QUIET_BACKLOG
            && clock.now() < patience
            && lane.capacity() > lane.max_capacity() / 4
            && !stop.is_cancelled()
        {
            stop.run_until_cancelled(clock.sleep(BACKLOG_POLL)).await;
        }
        if !send_event(executor, &target, &occurrence, &stop).await {
            metrics.count_dropped_event();
        }
    }
}

/// Returns whether the Event was stored.
async fn send_event(executor: &Executor, key: &ObjectRef, occurrence: &Occurrence, stop: &CancellationToken) -> bool {
    let (clock, mut failure_count) = (&executor.clock, 0);
    loop {
        let request = Request::Create(occurrence.object(key.name()));
        match executor.send(key, key, request, Priority::Spare).await {
            Ok(_) => return true,
            // An earlier attempt was applied.
            Err(Failure::Unavailable(error)) if error.code() == Some(409) => return true,
            Err(Failure::Unavailable(error)) if error.is_transient() => failure_count += 1,
            Err(_) => return false,
        }
        if stop.is_cancelled() || clock.now() > occurrence.time + RETRY_TIMEOUT {
            return false;
        }
        stop.run_until_cancelled(clock.sleep(doubling_delay(FIRST_RETRY_DELAY, MAX_RETRY_DELAY, failure_count))).await;
    }
}

impl Occurrence {
    pub fn object(&self, name: &str) -> Value {
        let Self { subject, uid, event, time } = self;
        let time = Time::new(*time);
        json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": subject.namespace()},
            "involvedObject": {
                "apiVersion": subject.kind.api_version(),
                "kind": subject.kind.name(),
                "namespace": subject.namespace(),
                "name": subject.name(),
                "uid": uid,
            },
            "type": if event.warning { "Warning" } else { "Normal" },
            "reason": event.reason,
            "message": event.message[..event.message.floor_char_boundary(LONGEST_MESSAGE)],
            "source": {"component": COMPONENT},
            "reportingComponent": COMPONENT,
            "firstTimestamp": time,
            "lastTimestamp": time,
            "count": 1,
        })
    }
}
