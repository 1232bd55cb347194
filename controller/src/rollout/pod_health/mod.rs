//! The pod health check: a failure of the new version's pods holds the update, and a failure rate clearly above
//! stable's aborts it. Pods are listed on demand, so a healthy update costs one list, before its promotion.

mod baseline;
mod rates;
mod record;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use serin_crds::Time;
use serin_crds::names::{CONDITION_POD_FAILURES, CONDITION_PROGRESSING, STATUS_TRUE};

use self::record::Record;
use super::draft::Draft;
use super::orders;
use super::view::{ReplicaSet, View, is_promoted};
use crate::annotations::{self, POD_FAILURES, POD_HEALTH_CHECK};
use crate::conditions::{self, Condition};
use crate::runtime::clock::seconds_after;
use crate::runtime::events::Event;
use crate::runtime::pods::Pod;

/// No step ends until the new version has had no failure for this long. Times in a pod's status are truncated to
/// seconds, so one is added.
const HOLD_SECONDS: i64 = 60 + 1;
/// The new version has to stay worse for this long. In an outage, stable's probes may fail a period later than its own.
const CONFIRMATION_SECONDS: i64 = 20;
/// A pod that crashes before it is ever ready changes no count of its ReplicaSet, so unready pods are polled.
const POLL_INTERVAL: Duration = Duration::from_secs(30);
/// Polling stops this long after the last progress or failure. It is twice a kubelet's longest restart backoff.
const POLLING_SECONDS: i64 = 600;
/// Bounds the requests of an update whose pods fail continuously.
const MIN_LIST_INTERVAL: Duration = Duration::from_secs(2);

/// The result of [`check`], for the later stages of the plan.
#[derive(Default)]
pub enum Verdict {
    /// The check is off, or no version is being tested.
    #[default]
    Skipped,
    /// Nothing indicates a recent failure.
    Passed,
    /// There may have been a failure that no list has shown.
    Unverified,
    /// The pods cannot be listed.
    Denied,
    Held(Hold),
}

pub struct Hold {
    /// `None` while it waits for a failed pod to recover.
    pub until: Option<Timestamp>,
    pub stops_deadline: bool,
    /// The failures are frequent. Rare ones in a large version would otherwise stall its scale-up for hours.
    pub stops_scaling: bool,
    /// Stable is to have a pod even at full weight, which shows whether the failures are an outage of both versions.
    needs_control_pod: bool,
    message: String,
}

pub fn check(view: &View, draft: &mut Draft) {
    let Some(new) = find_checked_replica_set(view, draft) else { return };
    let was_held = conditions::holds(view.stored, CONDITION_POD_FAILURES);
    let (mut record, mut has_changed) = load_record(view, draft, new);
    // Time without pods is not time without a failure.
    has_changed |= record.set_suspended(was_held && view.replicas == 0, view.time());
    let pods = view.observed.pods.as_deref();
    if let Some(pods) = pods {
        has_changed |= record.add_pod_list(&select_pods(pods, Some(new)), &select_pods(pods, view.stable), view.time());
    }
    if has_changed {
        store_record(draft, &record);
    }

    // Without a stable ReplicaSet, an abort has nothing to return to.
    let worse_since = record.worse_since.filter(|_| view.stable.is_some());
    let confirmation_time = worse_since.map(|time| seconds_after(time.0, CONFIRMATION_SECONDS));
    if pods.is_some() && confirmation_time.is_some_and(|time| time <= view.now) {
        return orders::abort(view, draft, record.describe());
    }

    let hold = find_hold(view, new, &record);
    let release_time = (was_held && hold.is_none()).then_some(view.now);
    let poll_time = get_next_list_time(view, new, record.held_since.map(|time| time.0));
    match [confirmation_time, release_time, poll_time].into_iter().flatten().min() {
        Some(time) if time > view.now => draft.wake_at(time),
        Some(_) => request_list(view, draft),
        None => {}
    }
    if let Some(until) = hold.as_ref().and_then(|hold| hold.until) {
        draft.wake_at(until);
    }
    let losses = view.observed.family.pod_losses;
    draft.pod_health = match (hold, view.find_pod_list_refusal()) {
        (Some(hold), _) => Verdict::Held(hold),
        (None, Some(refusal)) => {
            draft.obstruct(format!("{refusal}; allow that, or set the annotation {POD_HEALTH_CHECK} to \"false\""));
            Verdict::Denied
        }
        (None, None) if losses.has_gap || losses.has_unlisted_loss() || new.ready < new.size => Verdict::Unverified,
        (None, None) => Verdict::Passed,
    };
}

fn find_hold(view: &View, new: &ReplicaSet, record: &Record) -> Option<Hold> {
    let end = seconds_after(record.held_since?.0, HOLD_SECONDS);
    let until = Some(end).filter(|end| view.now < *end && !record.is_suspended);
    // `replicaProgressThreshold` says how many pods may stay down.
    let awaits_recovery = record.has_down_pod && new.ready < new.size && view.counted_as_available(new) < new.size;
    let needs_control_pod = record.control_since.is_some() && view.stable.is_some();
    let is_outage =
        (record.is_stable_down || needs_control_pod) && view.stable.is_some_and(|stable| stable.ready < stable.size);
    let stops_deadline = until.is_some() || record.is_suspended || (awaits_recovery && is_outage);
    let hold = Hold {
        until,
        stops_deadline,
        stops_scaling: record.rates.are_failures_frequent() && !needs_control_pod,
        needs_control_pod,
        message: record.describe()?,
    };
    (stops_deadline || awaits_recovery).then_some(hold)
}

impl Verdict {
    pub fn is_blocking(&self) -> bool {
        matches!(self, Self::Held(_) | Self::Denied)
    }

    pub fn needs_control_pod(&self) -> bool {
        matches!(self, Self::Held(hold) if hold.needs_control_pod)
    }

    /// With a router, the size below which a hold keeps `dynamicStableScale` from taking `stable`.
    pub fn get_min_stable_size(&self, stable: &ReplicaSet, replicas: i32) -> i32 {
        match self {
            Self::Held(hold) => stable.size.max(hold.needs_control_pod.into()).min(replicas),
            _ => 0,
        }
    }
}

/// Has the plan made again with a pod list, unless it has one. Called when a step is about to end.
pub fn verify_step_end(view: &View, draft: &mut Draft) {
    if matches!(draft.pod_health, Verdict::Unverified) {
        request_list(view, draft);
    }
}

/// The same for a promotion, which never relies on counts alone: a container can restart between two of their updates.
pub fn verify_promotion(view: &View, draft: &mut Draft) {
    if !matches!(draft.pod_health, Verdict::Skipped) {
        request_list(view, draft);
    }
}

/// Sets or removes the condition `PodFailures`, and removes the record of an update that is over.
pub fn report(view: &View, draft: &mut Draft) {
    match &draft.pod_health {
        Verdict::Held(Hold { message, .. }) if !draft.status.abort => {
            let condition =
                Condition { kind: CONDITION_POD_FAILURES, status: STATUS_TRUE, reason: "PodFailed", message };
            if condition.is_news(&draft.status) {
                draft.events.push(Event::warning("RolloutPodFailed", message));
            }
            condition.restate(&mut draft.status, view.time());
        }
        _ => conditions::remove(&mut draft.status, CONDITION_POD_FAILURES),
    }
    // Edited steps start an aborted update again, in a plan that skips `check`.
    if let Some(new) = view.new.filter(|_| draft.news.is_reset)
        && let (record, true) = load_record(view, draft, new)
    {
        store_record(draft, &record);
    }
    // The stored status decides, since the annotation is written first and the status write may fail.
    if is_promoted(view.stored) {
        draft.annotate(POD_FAILURES, None);
    }
}

fn find_checked_replica_set<'a>(view: &View<'a>, draft: &Draft) -> Option<&'a ReplicaSet> {
    let is_enabled = annotations::is_pod_health_check_enabled(&view.rollout.annotations) != Ok(false);
    let has_valid_selector = view.rollout.desired.identity.is_ok();
    // A rollback that skips its gates is checked too: a version that was once stable may fail now.
    view.new.filter(|_| is_enabled && has_valid_selector && draft.status.is_updating() && !draft.status.promote_full)
}

/// Also returns whether it differs from the stored one. One that is unreadable, or of an earlier update, is ignored.
fn load_record(view: &View, draft: &Draft, new: &ReplicaSet) -> (Record, bool) {
    let is_retry = view.stored.aborted_at.is_some() && draft.status.aborted_at.is_none();
    let stored = view.rollout.annotations.get(POD_FAILURES).and_then(|json| serde_json::from_str::<Record>(json).ok());
    let Some(mut record) = stored.filter(|record| record.hash == *new.hash && record.revision == new.revision) else {
        let attempt_start = view.stored.duration.as_ref().and_then(|attempt| attempt.rollout_started_at);
        let since = attempt_start.unwrap_or_default().max(Time::new(new.meta.created));
        return (Record::new(&new.hash, new.revision, if is_retry { view.time() } else { since }), false);
    };
    if is_retry {
        record.reset_counts(view.time());
    }
    let had_future_time = record.clamp_times(view.time());
    (record, is_retry || had_future_time)
}

fn store_record(draft: &mut Draft, record: &Record) {
    draft.annotate(POD_FAILURES, serde_json::to_string(record).ok());
}

fn select_pods<'a>(pods: &'a [Pod], owner: Option<&ReplicaSet>) -> Vec<&'a Pod> {
    pods.iter().filter(|pod| owner.is_some_and(|set| *set.meta.uid == *pod.owner)).collect()
}

/// When a loss or an unready pod calls for a list, which may be in the past.
fn get_next_list_time(view: &View, new: &ReplicaSet, held_since: Option<Timestamp>) -> Option<Timestamp> {
    let observed = view.observed;
    let losses = observed.family.pod_losses;
    let is_listed = observed.pods.is_some();
    let since_list = losses.listed_at.map_or(Duration::MAX, |uptime| observed.uptime.saturating_sub(uptime));
    let add_interval = |interval: Duration| {
        let remaining = if is_listed { interval } else { interval.saturating_sub(since_list) };
        view.now.checked_add(remaining).ok()
    };
    if losses.has_unlisted_loss() && !is_listed {
        return add_interval(MIN_LIST_INTERVAL);
    }
    if new.ready >= new.size {
        return None;
    }
    // A rollback has found pods that were awaiting their scale-down, and lost readiness while nothing noted that.
    if new.scale_down_deadline.is_some() && losses.listed_at.is_none() && !is_listed {
        return Some(view.now);
    }
    let progress_time = conditions::find(view.stored, CONDITION_PROGRESSING)?.last_update_time.0;
    let poll_time = add_interval(POLL_INTERVAL)?.max(progress_time.checked_add(POLL_INTERVAL).ok()?);
    let polling_end = seconds_after(progress_time.max(held_since.unwrap_or_default()), POLLING_SECONDS);
    (poll_time <= polling_end).then_some(poll_time)
}

fn request_list(view: &View, draft: &mut Draft) {
    let observed = view.observed;
    draft.needs_pods |= observed.checks_pods && observed.pods.is_none() && view.find_pod_list_refusal().is_none();
}
