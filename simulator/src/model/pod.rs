//! One pod under a kubelet: when it is ready, when its container exits, and the status that shows this.

use std::ops::Range;
use std::time::Duration;

use serde_json::{Value, json};

use crate::world::World;

const START: Duration = Duration::from_millis(200);
const SLOW_START: Duration = Duration::from_secs(25);
const FLAP: Duration = Duration::from_secs(5);
const RESTART_DELAY: Duration = Duration::from_secs(3);
const MAX_BACKOFF_SECONDS: u64 = 300;
/// Each pod's readiness probe notices an outage at its own time within this period.
pub const PROBE_PERIOD_SECONDS: u32 = 10;

/// What affects all pods. Times are uptimes.
#[derive(Clone, Default)]
pub struct Environment {
    /// A dependency of every version is down.
    pub outage: Range<Duration>,
    /// Flapping and crash-looping pods have become healthy.
    pub has_recovered: bool,
}

#[derive(Clone)]
pub struct Pod {
    pub number: u32,
    pub created: Duration,
    /// When its container last started, if it is running.
    started: Option<Duration>,
    containers_are_ready: bool,
    readiness_changed: Duration,
    exit_count: u32,
    exited: Duration,
    /// Until then, its node does not report.
    pub node_lost_until: Duration,
    /// Each time that its container exited or lost readiness, and whether an outage was the cause.
    pub failures: Vec<(Duration, bool)>,
}

impl Pod {
    pub fn new(number: u32, now: Duration) -> Self {
        Self {
            number,
            created: now,
            started: None,
            containers_are_ready: false,
            readiness_changed: now,
            exit_count: 0,
            exited: Duration::ZERO,
            node_lost_until: Duration::ZERO,
            failures: Vec::new(),
        }
    }

    pub fn get_name(&self) -> String {
        format!("pod-{}", self.number)
    }

    pub fn is_running(&self) -> bool {
        self.started.is_some()
    }

    pub fn is_ready(&self, now: Duration) -> bool {
        self.containers_are_ready && self.node_lost_until <= now
    }

    pub fn crash(&mut self, now: Duration) {
        (self.started, self.exit_count, self.exited) = (None, self.exit_count + 1, now);
        self.failures.push((now, false));
        self.set_ready(false, now);
    }

    fn set_ready(&mut self, is_ready: bool, now: Duration) {
        if std::mem::replace(&mut self.containers_are_ready, is_ready) != is_ready {
            self.readiness_changed = now;
        }
    }

    /// Brings the pod up to `now`, and returns when it may next change. `tag` is that of its image.
    pub fn advance(&mut self, tag: &str, environment: &Environment, now: Duration) -> Option<Duration> {
        if now < self.node_lost_until {
            return Some(self.node_lost_until);
        }
        let is_crash_looping = tag == "failing" && !environment.has_recovered;
        let next_start = match self.exit_count {
            _ if tag == "unpullable" => return None,
            0 => self.created + if tag == "slow" { SLOW_START } else { START },
            count if is_crash_looping => {
                self.exited + Duration::from_secs((5 << count.min(6)).min(MAX_BACKOFF_SECONDS))
            }
            _ => self.exited + RESTART_DELAY,
        };
        if !self.is_running() && now < next_start {
            return Some(next_start);
        }
        if is_crash_looping {
            self.crash(now);
            return self.advance(tag, environment, now);
        }
        let started = *self.started.get_or_insert(now);
        let probe_delay = Duration::from_secs((self.number * 7 % PROBE_PERIOD_SECONDS).into());
        let outage = environment.outage.start + probe_delay..environment.outage.end;
        let flap_count = (tag == "flapping" && !environment.has_recovered)
            .then(|| ((now - self.created).as_secs() / FLAP.as_secs()) as u32);
        let is_ready = !outage.contains(&now) && flap_count.is_none_or(|count| count.is_multiple_of(2));
        // Status has whole seconds, so it cannot show a loss within the second of the start.
        if self.containers_are_ready && !is_ready && now.as_secs() > started.as_secs() {
            self.failures.push((now, outage.contains(&now)));
        }
        self.set_ready(is_ready, now);
        let next_flap = flap_count.map(|count| self.created + FLAP * (count + 1));
        [outage.start, outage.end].into_iter().chain(next_flap).filter(|time| *time > now).min()
    }

    pub fn build_status(&self, now: Duration) -> Value {
        let format_time = |uptime| format!("{:.0}", World::time_of_day(uptime));
        let format_truth = |holds| if holds { "True" } else { "False" };
        let state = match self.started {
            Some(started) => json!({"running": {"startedAt": format_time(started)}}),
            None => {
                json!({"waiting": {"reason": if self.exit_count > 0 { "CrashLoopBackOff" } else { "ContainerCreating" }}})
            }
        };
        let exit = json!({"exitCode": 137, "reason": "OOMKilled", "finishedAt": format_time(self.exited)});
        let container = json!({
            "name": "web",
            "ready": self.containers_are_ready,
            "restartCount": self.exit_count.saturating_sub(self.started.is_none().into()),
            "state": state,
            "lastState": {"terminated": (self.exit_count > 0).then_some(exit)},
        });
        let containers_ready = json!({
            "type": "ContainersReady",
            "status": format_truth(self.containers_are_ready),
            "lastTransitionTime": format_time(self.readiness_changed),
        });
        let ready = json!({"type": "Ready", "status": format_truth(self.is_ready(now)), "lastTransitionTime": format_time(self.readiness_changed)});
        json!({"conditions": [ready, containers_ready], "containerStatuses": [container]})
    }
}
