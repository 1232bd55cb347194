//! All the state of one history, behind one lock: the cluster, the faults in force, the checks and the transcript.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use serin_controller::{ApiError, Kind, ObjectRef, Request};
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use crate::backup::Backup;
use crate::checks::{self, Checks, Sender};
use crate::coverage::Coverage;
use crate::history::{Outage, WriteFault};
use crate::job_sets;
use crate::model::{Change, Server, Workloads};
use crate::objects::{name, summary};
use crate::scaling::{self, Cluster};

/// 2026-01-01T00:00:00Z.
const ORIGIN: Timestamp = Timestamp::constant(1_767_225_600, 0);

pub type Shared = Arc<Mutex<World>>;

pub struct World {
    began: Instant,
    pub random: fastrand::Rng,
    pub server: Server,
    pub workloads: Workloads,
    /// In a history of scaling, it takes the place of `workloads` and `checks`.
    pub scaling: Option<Cluster>,
    /// And this in a history of a JobSet.
    pub job_sets: Option<job_sets::Cluster>,
    /// Wakes the task that runs `workloads`.
    pub changed: Arc<Notify>,
    pub watches: Vec<(Kind, mpsc::UnboundedSender<(Instant, Change)>)>,
    pub faults: Faults,
    pub backup: Option<Backup>,
    pub restore_count: u64,
    /// Makes each controller process check its cache.
    pub cache_check: Arc<Notify>,
    /// There has been a fault that is no other tenant's doing.
    pub is_disturbed: bool,
    pub checks: Checks,
    pub coverage: Coverage,
    /// How many requests the controllers have sent, watches aside.
    pub requests: u64,
    /// How many of those listed pods.
    pub pod_list_count: u64,
    /// Kept only when someone is going to read it.
    pub transcript: Option<String>,
    pub broken_promise: Option<String>,
}

/// The durations are the uptimes at which each ends.
#[derive(Default)]
pub struct Faults {
    /// Each with the number of writes still to pass.
    pub armed: Vec<(Option<Kind>, u32, WriteFault)>,
    pub watch_delays: BTreeMap<Kind, Duration>,
    pub denied_until: BTreeMap<Kind, Duration>,
    pub slow_lists_until: BTreeMap<Kind, Duration>,
    pub not_found_until: BTreeMap<Kind, Duration>,
    pub unreachable_until: Duration,
    pub kubernetes_stalled_until: Duration,
    pub outage: Option<(Outage, Duration)>,
}

impl Faults {
    /// The error that any request for `kind` gets at the uptime `now`.
    pub fn get_request_error(&self, kind: Kind, now: Duration) -> Option<ApiError> {
        if now < self.unreachable_until {
            return Some(ApiError::Unanswered("connection refused".into()));
        }
        let is_not_found = self.not_found_until.get(&kind).is_some_and(|until| now < *until);
        is_not_found.then(|| ApiError::Answered { code: 404, message: "404 page not found".into() })
    }

    pub fn for_next_write(&mut self, kind: Kind) -> Option<WriteFault> {
        let counts = |wanted: &Option<Kind>| wanted.is_none_or(|wanted| wanted == kind);
        let due = self.armed.iter().position(|(wanted, left, _)| counts(wanted) && *left == 0);
        let due = due.map(|at| self.armed.remove(at).2);
        self.armed
            .iter_mut()
            .filter(|(wanted, ..)| counts(wanted))
            .for_each(|(_, left, _)| *left = left.saturating_sub(1));
        due
    }
}

impl World {
    pub fn new(seed: u64, keeps_transcript: bool) -> Self {
        Self {
            began: Instant::now(),
            random: fastrand::Rng::with_seed(seed),
            server: Server::default(),
            workloads: Workloads::default(),
            scaling: None,
            job_sets: None,
            changed: Arc::default(),
            watches: Vec::new(),
            faults: Faults::default(),
            backup: None,
            restore_count: 0,
            cache_check: Arc::default(),
            is_disturbed: false,
            checks: Checks::default(),
            coverage: Coverage::default(),
            requests: 0,
            pod_list_count: 0,
            transcript: keeps_transcript.then(String::new),
            broken_promise: None,
        }
    }

    pub fn began(&self) -> Instant {
        self.began
    }

    pub fn uptime(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn time_of_day(uptime: Duration) -> Timestamp {
        ORIGIN + uptime
    }

    pub fn latency(&mut self) -> Duration {
        Duration::from_millis(self.random.u64(1..10))
    }

    pub fn note(&mut self, line: impl FnOnce(&Self) -> String) {
        if self.transcript.is_some() && self.broken_promise.is_none() {
            let (line, seconds) = (line(self), self.uptime().as_secs_f64());
            self.transcript.iter_mut().for_each(|text| *text += &format!("{seconds:9.3}  {line}\n"));
        }
    }

    pub fn summary(&self) -> String {
        if self.job_sets.is_some() { job_sets::summary(&self.server.objects) } else { summary(&self.server.objects) }
    }

    pub fn judge(&mut self, verdict: Result<(), String>) {
        if let Err(broken) = verdict {
            self.note(|world| format!("BROKEN: {broken}\n           {}", world.summary()));
            self.broken_promise.get_or_insert(broken);
        }
    }

    fn evict(&mut self, key: &ObjectRef, eviction: &Value) -> Result<Arc<Value>, u16> {
        self.note(|_| format!("  controller: evict {}", key.name()));
        let pods = self.workloads.pods(&self.server.objects, self.uptime());
        let pod = pods.iter().find(|pod| name(pod) == key.name()).ok_or(404_u16)?;
        let version = &eviction["deleteOptions"]["preconditions"]["resourceVersion"];
        if !version.is_null() && *version != pod["metadata"]["resourceVersion"] {
            return Err(409);
        }
        // A fault may have taken pods since they were listed.
        if !self.is_disturbed {
            self.judge(checks::may_evict(pod, &pods, &self.server.objects));
        }
        self.workloads.evict(key.name());
        self.changed.notify_one();
        Ok(Arc::new(pod.clone()))
    }

    /// Pods have no true versions here, so a late write stands for one that its guard refuses.
    fn relabel(&mut self, pod: &Value, sender: Option<&Sender>) -> Result<Arc<Value>, u16> {
        if sender.is_some_and(|sender| sender.is_late) {
            return Err(409);
        }
        self.note(|_| format!("  controller: label {} {}", name(pod), pod["metadata"]["labels"]));
        self.workloads.relabel(pod);
        Ok(Arc::new(pod.clone()))
    }

    /// Serves a request, checks it if `sender` is a controller, and tells the watches.
    pub fn serve(&mut self, key: &ObjectRef, request: &Request, sender: Option<&Sender>) -> Result<Arc<Value>, u16> {
        let now = self.uptime();
        let translated = self.scaling.as_ref().map(|cluster| cluster.translate(key, request));
        let (key, request) = translated.as_ref().map_or((key, request), |(key, request)| (key, request));
        if let Request::Evict(eviction) = request {
            return self.evict(key, eviction);
        }
        if let (Kind::Pod, Request::Replace(pod)) = (key.kind, request) {
            return self.relabel(pod, sender);
        }
        let served = self.server.serve(key, request, Self::time_of_day(now));
        if let Some(sender) = sender {
            let answer = served.as_ref().map_or_else(ToString::to_string, |_| "ok".into());
            self.note(|_| format!("  controller {}: {}: {answer}", sender.process, describe(key, request)));
        }
        let (object, change) = served?;
        if let Some(change) = change {
            self.coverage.writes += u64::from(sender.is_some());
            let verdict = match self.scaling {
                Some(_) => scaling::after(self, &change, sender.is_some()),
                None if self.job_sets.is_some() => job_sets::after(self, &change, sender),
                None => self.checks.after(&change, sender, &self.server.objects, &self.workloads, now),
            };
            self.judge(verdict);
            for at in 0..self.watches.len() {
                let watched = self.watches[at].0;
                if scaling::stored_kind(watched) == key.kind {
                    let due = Instant::now() + self.faults.watch_delays.get(&watched).copied().unwrap_or_default();
                    let latency = self.latency();
                    drop(self.watches[at].1.send((due + latency, change.clone())));
                }
            }
            self.changed.notify_one();
        }
        Ok(object)
    }
}

/// One line, without what only repeats the rest.
pub fn describe(key: &ObjectRef, request: &Request) -> String {
    let (kind, name) = (key.kind, key.name());
    match request {
        Request::Get => format!("read {kind} {name}"),
        Request::Create(object) => format!("create {kind} {name} {}", crate::objects::tag(object)),
        Request::Replace(object) => format!("replace {kind} {name} {}", object["spec"]),
        Request::Evict(_) => format!("evict {kind} {name}"),
        Request::Delete(_) => format!("delete {kind} {name}"),
        Request::JsonPatch(operations) => {
            let changes = crate::objects::items(operations).iter().filter(|operation| operation["op"] != "test");
            let field = |operation: &Value| {
                crate::objects::text(&operation["path"]).rsplit(['/', '1']).next().map(String::from)
            };
            let changes: Vec<_> =
                changes.map(|it| format!("{}={}", field(it).unwrap_or_default(), it["value"])).collect();
            format!("patch {kind} {name} {}", changes.join(" "))
        }
        Request::MergePatch(patch) | Request::MergePatchStatus(patch) => {
            let mut patch = patch.clone();
            let noise = serde_json::json!({
                "conditions": null, "metricResults": null, "runSummary": null, "dryRunSummary": null,
                "HPAReplicas": null, "readyReplicas": null, "startedAt": null, "completedAt": null,
            });
            patch.get_mut("status").into_iter().for_each(|status| json_patch::merge(status, &noise));
            json_patch::merge(&mut patch, &serde_json::json!({"metadata": {"resourceVersion": null}}));
            format!("patch {kind} {name} {}", patch.to_string().replace(r#""metadata":{},"#, "").replace('"', ""))
        }
    }
}
