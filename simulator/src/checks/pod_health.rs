//! Promise 2 for pods: a recent failure holds the update, and only the new version's own failures abort it.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::knowledge::LONGEST_PASS;
use super::progress::may_be_in_window;
use super::{Verdict, Write, require};
use crate::model::Workloads;
use crate::objects::{HASH_LABEL, int, is_blue_green, text, uid};

const HOLD: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Ledger {
    /// When the attempt under way began.
    attempt_start: Duration,
    /// A fault may have kept the controller from seeing a failure, or from seeing it in time.
    pub has_control_plane_fault: bool,
}

impl Ledger {
    pub(super) fn check(&mut self, write: &Write, workloads: &Workloads) -> Verdict {
        let (Some(before), Some(after)) = (write.change.before.as_deref(), write.change.after.as_deref()) else {
            return Ok(());
        };
        let Some(rollout) = write.objects.rollout() else { return Ok(()) };
        let (old, new) = (&before["status"], &after["status"]);
        let is_rollout = uid(after) == uid(rollout);
        if is_rollout && (old["currentPodHash"] != new["currentPodHash"] || old["abortedAt"] != new["abortedAt"]) {
            self.attempt_start = write.now;
        }
        if is_rollout
            && old["abortedAt"].is_null()
            && text(&new["message"]).contains(" new pod")
            && new["abort"] == true
        {
            return self.check_abort(write, workloads, rollout);
        }

        let stored = if is_rollout { old } else { &rollout["status"] };
        let advances = if is_rollout {
            let is_same_update = ["currentPodHash", "currentStepHash"].iter().all(|field| old[field] == new[field]);
            is_same_update
                && (int(&new["currentStepIndex"]) > int(&old["currentStepIndex"]) || old["stableRS"] != new["stableRS"])
        } else {
            let selects_new = |service: &Value| service["spec"]["selector"][HASH_LABEL] == stored["currentPodHash"];
            is_blue_green(rollout)
                && after["metadata"]["name"] == rollout["spec"]["strategy"]["blueGreen"]["activeService"]
                && selects_new(after)
                && !selects_new(before)
                && !write.sender.is_late
        };
        let is_exempt = stored["stableRS"].is_null()
            || stored["stableRS"] == stored["currentPodHash"]
            || stored["promoteFull"] == true
            // Such a rollback skips its steps, but is not promoted.
            || (is_rollout && old["stableRS"] == new["stableRS"] && may_be_in_window(write, rollout, stored));
        if !advances || is_exempt {
            return Ok(());
        }
        if is_rollout {
            check_stored_failure(write, rollout)?;
        }
        let Some(set) = write.objects.named_set(rollout, "currentPodHash") else { return Ok(()) };
        let is_recent = |time: &Duration| {
            *time > self.attempt_start + Duration::from_secs(1)
                && (*time + LONGEST_PASS..*time + HOLD).contains(&write.now)
        };
        let pods = workloads.get_pods(set);
        let has_recent_failure = pods.iter().flat_map(|pod| &pod.failures).any(|(time, _)| is_recent(time));
        require(!has_recent_failure || self.has_control_plane_fault, || {
            "promise 2: it advanced within a minute of a pod's failure".into()
        })
    }

    fn check_abort(&self, write: &Write, workloads: &Workloads, rollout: &Value) -> Verdict {
        let Some(set) = write.objects.named_set(rollout, "currentPodHash") else { return Ok(()) };
        let failures = workloads.list_failures(set);
        require(failures.len() >= 3, || format!("it aborted after {} pod failures", failures.len()))?;
        let stable_pods = write.objects.named_set(rollout, "stableRS").map(|stable| workloads.get_pods(stable));
        let has_stable_failed =
            stable_pods.is_some_and(|pods| !pods.is_empty() && pods.iter().all(|pod| !pod.failures.is_empty()));
        let is_shared_outage = failures.iter().all(|(_, is_outage)| *is_outage) && has_stable_failed;
        require(!is_shared_outage || self.has_control_plane_fault, || {
            "it aborted for an outage of both versions".into()
        })
    }
}

/// Whatever faults there are, a failure that a controller has stored holds every later one.
fn check_stored_failure(write: &Write, rollout: &Value) -> Verdict {
    let annotations = &rollout["metadata"]["annotations"];
    let record: Value = serde_json::from_str(text(&annotations["serin.dev/pod-failures"])).unwrap_or_default();
    let is_current = record["hash"] == rollout["status"]["currentPodHash"]
        && annotations["rollout.argoproj.io/revision"].as_str() == Some(&record["revision"].to_string());
    let time = text(&record["lastFailure"]["time"]).parse::<Timestamp>().ok().filter(|_| is_current);
    // The sender's clock may have been set back since it planned.
    let is_held = time.is_some_and(|time| (time..time + HOLD).contains(&write.sender.time_of_day));
    require(!is_held, || "promise 2: it advanced within a minute of a failure that it had stored".into())
}
