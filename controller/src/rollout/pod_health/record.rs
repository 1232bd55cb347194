//! The failures of one update, as stored in the annotation `serin.dev/pod-failures`, and how a pod list adds to them.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serin_crds::Time;

use super::HOLD_SECONDS;
use super::baseline::{Baseline, Counted};
use super::rates::{Rates, Sample, Totals};
use crate::runtime::clock::seconds_after;
use crate::runtime::pods::Pod;

/// Keeps the annotation under 64 KiB. A pod beyond these counts at most one failure for each list.
const MAX_TRACKED_PODS: usize = 500;
/// An exit within this time of a pod's creation is a failure at startup.
const STARTUP_SECONDS: i64 = 120;
/// Allowed for each recovered pod when stable has no pods to compare with. A kubelet retries these within 10 s.
const MAX_ASSUMED_STARTUP_FAILURES: u32 = 2;
/// How long an abort waits for a container of the control pod to start.
const CONTROL_START_SECONDS: i64 = 120;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// The pod template hash of the new version.
    pub hash: String,
    pub revision: i64,
    /// Failures before this time are not counted.
    since: Time,
    listed_at: Time,
    #[serde(flatten)]
    pub rates: Rates,
    /// The new version's most recent failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_failure: Option<Failure>,
    /// The hold is timed from here: the last failure or recovery, or the end of a suspension.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_since: Option<Time>,
    /// The Rollout was scaled to zero during a hold.
    pub is_suspended: bool,
    /// In the last list, a pod of the new version had failed and not recovered.
    pub has_down_pod: bool,
    /// In the last list, half or more of stable's pods had failed and not recovered.
    pub is_stable_down: bool,
    /// The time of the failure since which every list has shown the new version to be worse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worse_since: Option<Time>,
    /// Since when one stable pod is run as a control, because most new pods failed while stable had none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_since: Option<Time>,
    /// By pod name, what has been counted already.
    counted: BTreeMap<String, Counted>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    time: Time,
    pod: String,
    container: String,
    /// Absent if the container lost readiness and kept running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    reason: String,
}

impl Record {
    pub fn new(hash: &str, revision: i64, since: Time) -> Self {
        Self { hash: hash.into(), revision, since, listed_at: since, ..Self::default() }
    }

    /// For a retry. `held_since` stays, so that a retry does not shorten the wait after a failure.
    pub fn reset_counts(&mut self, now: Time) {
        (self.since, self.listed_at, self.rates, self.worse_since) = (now, now, Rates::default(), None);
        self.control_since = None;
    }

    /// Returns whether a time was after `now`, as when a clock has been set back. That would prolong a hold.
    pub fn clamp_times(&mut self, now: Time) -> bool {
        let times = [
            Some(&mut self.since),
            Some(&mut self.listed_at),
            self.held_since.as_mut(),
            self.worse_since.as_mut(),
            self.control_since.as_mut(),
        ];
        let mut has_changed = false;
        for time in times.into_iter().flatten().filter(|time| **time > now) {
            (*time, has_changed) = (now, true);
        }
        has_changed
    }

    /// Returns whether the record has changed. The hold starts again when a suspension ends.
    pub fn set_suspended(&mut self, is_suspended: bool, now: Time) -> bool {
        let has_changed = self.held_since.is_some() && self.is_suspended != is_suspended;
        if has_changed {
            (self.is_suspended, self.held_since) = (is_suspended, Some(now));
        }
        has_changed
    }

    /// Counts the failures in a list of both versions' pods. Returns whether the record has to be stored again.
    pub fn add_pod_list(&mut self, new_pods: &[&Pod], stable_pods: &[&Pod], now: Time) -> bool {
        let get_state = |record: &Self| {
            (record.held_since, record.worse_since, record.control_since, record.has_down_pod, record.is_stable_down)
        };
        let (previous, previous_state) = (std::mem::take(&mut self.counted), get_state(self));
        let (new_sample, failure) = self.count_failures(new_pods, true, &previous, now);
        let (stable_sample, _) = self.count_failures(stable_pods, false, &previous, now);
        self.rates.add_samples(new_sample, stable_sample);
        self.estimate_startup_failures(new_pods, stable_pods);
        self.listed_at = now;
        let failure_time = failure.as_ref().map(|failure| failure.time);
        // Time in a restart backoff shows nothing, so the hold is timed from when a failed pod is ready again.
        let failed_pods = new_pods.iter().filter(|pod| self.counted.contains_key(pod.key.name()));
        let recovery_time = failed_pods.filter_map(|pod| pod.ready_since).max().map(|time| Time::new(time).min(now));
        if failure.is_some() || self.has_down_pod {
            self.held_since = self.held_since.max(failure_time).max(recovery_time);
        }
        self.last_failure = failure.or(self.last_failure.take());

        // Stable pods that went down earlier fail seldom or never again, so their rate does not show an outage.
        let is_stable_down = is_half_down(stable_pods);
        if std::mem::replace(&mut self.is_stable_down, is_stable_down) || is_stable_down {
            self.rates.outage_failures = self.rates.outage_failures.saturating_add(new_sample.failure_count);
        }
        self.has_down_pod = self.held_since.is_some() && new_pods.iter().any(|pod| is_down(pod));
        self.update_control(new_pods, stable_pods, now);
        let is_worse = self.rates.is_new_version_worse() && !is_stable_down && !self.awaits_control(stable_pods, now);
        self.worse_since = self.worse_since.or(failure_time).or(Some(now)).filter(|_| is_worse);

        new_sample.failure_count > 0
            || stable_sample.failure_count > 0
            || get_state(self) != previous_state
            || self.counted.iter().any(|(name, counted)| previous.get(name).map_or(0, |old| old.0) != counted.0)
    }

    /// Also returns the most recent of the failures that it counts.
    fn count_failures(
        &mut self,
        pods: &[&Pod],
        is_new_version: bool,
        previous: &BTreeMap<String, Counted>,
        now: Time,
    ) -> (Sample, Option<Failure>) {
        let (mut sample, mut failures) = (Sample::default(), Vec::new());
        for pod in pods.iter().filter(|pod| pod.health.has_started) {
            let baseline = self.get_baseline(pod, is_new_version, previous, now);
            let exit_count = baseline.count_failed_exits(pod);
            // An exit also makes the pod unready, which is the same failure.
            let failure_count = exit_count.max(baseline.has_lost_readiness(pod).into());
            self.track_pod(pod, &baseline, failure_count);
            if is_leaving(pod) {
                continue;
            }
            sample.pod_count += 1;
            sample.pod_seconds += now.0.duration_since(baseline.unlisted_since).as_secs().max(0).unsigned_abs();
            sample.failure_count = sample.failure_count.saturating_add(failure_count);
            if failure_count > 0 {
                failures.extend(Failure::from_pod(pod, exit_count > 0, self.listed_at, now));
            }
        }
        (sample, failures.into_iter().max_by_key(|failure| failure.time))
    }

    fn get_baseline(
        &self,
        pod: &Pod,
        is_new_version: bool,
        previous: &BTreeMap<String, Counted>,
        now: Time,
    ) -> Baseline {
        let counted = previous.get(pod.key.name()).copied();
        // If `previous` is full, the last list may have counted a pod that it lacks.
        let is_untracked = counted.is_none() && previous.len() >= MAX_TRACKED_PODS;
        let since = if is_untracked { seconds_after(self.listed_at.0, 1) } else { self.since.0 };
        // All that has happened to such a pod is in this attempt, whatever its node's clock says.
        let is_new_pod = pod.created >= since;
        // A rollback finds pods that were failing before it began.
        let has_just_recovered = pod.ready_since.is_none_or(|time| now.0 < seconds_after(time, HOLD_SECONDS));
        let is_still_failing = is_new_version && counted.is_none() && !is_untracked && has_just_recovered;
        Baseline {
            counted,
            is_new_pod,
            since: if is_new_pod || is_still_failing { Timestamp::MIN } else { since },
            unlisted_since: pod.created.max(self.listed_at.0),
        }
    }

    /// Stores what has been counted of `pod`, if the next list could otherwise count it again.
    fn track_pod(&mut self, pod: &Pod, baseline: &Baseline, failure_count: u32) {
        let has_history =
            baseline.counted.is_some() || failure_count > 0 || (pod.health.exit_count > 0 && baseline.is_new_pod);
        if has_history && self.counted.len() < MAX_TRACKED_PODS {
            self.counted.insert(pod.key.name().into(), baseline.count_all(pod));
        }
    }

    /// Starts and ends the use of a control pod. An outage fails most pods at once, and is no cause of an OOM kill.
    /// It is assumed only once in an attempt, so a version whose pods fail together again and again is aborted.
    fn update_control(&mut self, new_pods: &[&Pod], stable_pods: &[&Pod], now: Time) {
        if self.control_since.is_none() {
            let is_oom_kill = self.last_failure.as_ref().is_some_and(|failure| failure.reason == "OOMKilled");
            let may_be_outage = is_half_down(new_pods) && !is_oom_kill && self.rates.outage_failures == 0;
            if may_be_outage && stable_pods.iter().all(|pod| is_leaving(pod)) && self.rates.is_new_version_worse() {
                self.control_since = Some(now);
            }
            return;
        }
        let has_recovered =
            !self.has_down_pod && self.held_since.is_none_or(|time| seconds_after(time.0, HOLD_SECONDS) <= now.0);
        if has_recovered || self.is_stable_down {
            self.rates.outage_failures = self.rates.new.failures;
        }
        if has_recovered {
            self.control_since = None;
        }
    }

    /// Whether a control pod has yet to show that the new version fails while stable works.
    fn awaits_control(&self, stable_pods: &[&Pod], now: Time) -> bool {
        let Some(control_since) = self.control_since else { return false };
        let started_pods = || stable_pods.iter().filter(|pod| pod.health.has_started && !is_leaving(pod));
        let working_since = match started_pods().next() {
            Some(_) => started_pods().filter_map(|pod| pod.ready_since).min(),
            // A control pod that cannot start must not prevent the abort.
            None => Some(control_since.0).filter(|time| seconds_after(*time, CONTROL_START_SECONDS) <= now.0),
        };
        let last_failure_time = self.last_failure.as_ref().map(|failure| failure.time.0);
        working_since.is_none() || !(self.has_down_pod || last_failure_time > working_since)
    }

    /// A healthy update is first listed when stable has no pods left. The new pods' own starts then have to do.
    fn estimate_startup_failures(&mut self, new_pods: &[&Pod], stable_pods: &[&Pod]) {
        let is_before_attempt =
            |pod: &Pod| pod.health.failed_exit.as_ref().is_some_and(|exit| exit.time < self.since.0);
        let (counts, pod_count): (Vec<_>, _) = if !stable_pods.is_empty() {
            let earlier_pods = stable_pods.iter().filter(|pod| is_before_attempt(pod));
            (earlier_pods.map(|pod| count_startup_failures(pod)).collect(), stable_pods.len())
        } else if self.rates.stable.pod_seconds == 0 {
            let counts = new_pods.iter().map(|pod| count_startup_failures(pod));
            (counts.filter(|count| *count <= MAX_ASSUMED_STARTUP_FAILURES).collect(), new_pods.len())
        } else {
            return;
        };
        self.rates.startup_failures_per_pod = counts.into_iter().map(f64::from).sum::<f64>() / pod_count.max(1) as f64;
    }

    /// The last failure, and both versions' counts.
    pub fn describe(&self) -> Option<String> {
        let Rates { new, stable, .. } = self.rates;
        let failure = self.last_failure.as_ref()?;
        if new.failures == 0 {
            return Some(format!("{failure}, before the retry"));
        }
        let pluralize = |count: u32| if count == 1 { "" } else { "s" };
        let describe_pods =
            |totals: Totals, role: &str| format!("{} {role} pod{}", totals.pods, pluralize(totals.pods));
        Some(format!(
            "{failure}; {} failure{} in {}, {} in {}",
            new.failures,
            pluralize(new.failures),
            describe_pods(new, "new"),
            stable.failures,
            describe_pods(stable, "stable"),
        ))
    }
}

fn is_leaving(pod: &Pod) -> bool {
    pod.is_leaving || pod.health.is_disrupted
}

fn is_half_down(pods: &[&Pod]) -> bool {
    let down_count = pods.iter().filter(|pod| is_down(pod)).count();
    down_count > 0 && 2 * down_count >= pods.len()
}

fn is_down(pod: &Pod) -> bool {
    pod.health.is_down() && !is_leaving(pod)
}

/// The exits of a pod that failed only while it started, and has recovered.
fn count_startup_failures(pod: &Pod) -> u32 {
    let health = &pod.health;
    let last_exit_age = health.failed_exit.as_ref().map(|exit| exit.time.duration_since(pod.created).as_secs());
    let is_at_startup = last_exit_age.is_some_and(|seconds| seconds <= STARTUP_SECONDS) && !health.is_down();
    if is_at_startup { health.exit_count.div_ceil(health.simultaneous_exit_count.max(1)) } else { 0 }
}

impl Failure {
    /// The time is from the node's clock, so it is clamped to the period since `previous_list`.
    fn from_pod(pod: &Pod, has_exited: bool, previous_list: Time, now: Time) -> Option<Self> {
        let health = &pod.health;
        let (time, container, exit_code, reason) = match health.failed_exit.as_ref().filter(|_| has_exited) {
            Some(exit) => (exit.time, exit.container.clone(), Some(exit.code), exit.reason.clone()),
            None => (health.unready_since?, health.unready_container.clone()?, None, "ContainersNotReady".into()),
        };
        Some(Self {
            time: Time::new(time.max(pod.created)).max(previous_list).min(now),
            pod: pod.key.name().into(),
            container,
            exit_code,
            reason,
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pod, container, reason, .. } = self;
        match self.exit_code {
            Some(code) => write!(formatter, "container {container} of pod {pod} exited with code {code} ({reason})"),
            None => write!(formatter, "container {container} of pod {pod} lost readiness ({reason})"),
        }
    }
}
