//! Counts the failures of one pod that no earlier list has counted.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::runtime::pods::Pod;

/// A kubelet reports `CrashLoopBackOff` for a container that exits again within this time, whatever its exit code.
const BACKOFF_RESET_SECONDS: i64 = 600;

/// A pod's exit count, and the Unix time at which it last became unready.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Counted(pub u32, i64);

/// What earlier lists have established about one pod.
pub struct Baseline {
    pub counted: Option<Counted>,
    /// It was created in this attempt.
    pub is_new_pod: bool,
    /// Failures before this time are not counted.
    pub since: Timestamp,
    /// The last stored list, or the pod's creation if that is later.
    pub unlisted_since: Timestamp,
}

impl Baseline {
    /// A pod's status has the number of its exits, but the code and time of only the last. The earlier ones may have
    /// been clean, so they count only if they were frequent enough to be a crash loop.
    pub fn count_failed_exits(&self, pod: &Pod) -> u32 {
        let health = &pod.health;
        let Some(last_exit) = health.failed_exit.as_ref().filter(|exit| exit.time >= self.since) else { return 0 };
        let container_exit_count = match self.counted {
            Some(Counted(counted_exits, _)) => health.exit_count.saturating_sub(counted_exits),
            None if self.is_new_pod => health.exit_count,
            // The others may be from before the update.
            None => 1,
        };
        let exit_count = container_exit_count.div_ceil(health.simultaneous_exit_count.max(1));
        let unlisted_seconds = last_exit.time.duration_since(self.unlisted_since).as_secs();
        let is_crash_loop = unlisted_seconds <= BACKOFF_RESET_SECONDS * i64::from(exit_count.saturating_sub(1));
        if is_crash_loop { exit_count } else { exit_count.min(1) }
    }

    pub fn has_lost_readiness(&self, pod: &Pod) -> bool {
        let counted_second = self.counted.map(|Counted(_, second)| second);
        let is_uncounted = |time: Timestamp| time >= self.since && Some(time.as_second()) != counted_second;
        pod.health.unready_container.is_some() && pod.health.unready_since.is_some_and(is_uncounted)
    }

    /// The baseline of the next list.
    pub fn count_all(&self, pod: &Pod) -> Counted {
        let unready_second = pod.health.unready_since.map(Timestamp::as_second);
        Counted(pod.health.exit_count, unready_second.unwrap_or(self.counted.unwrap_or_default().1))
    }
}
