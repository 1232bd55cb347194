//! How long to wait after a failure.

use std::time::Duration;

pub const FIRST_WATCH_RETRY: Duration = Duration::from_millis(200);

/// The wait after `failures` in a row.
pub fn doubling_delay(first: Duration, longest: Duration, failures: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1))).min(longest)
}

/// The failures of one watch. A quiet watch gives no sign of working, so time without a failure stands for one.
pub struct WatchBackoff {
    longest: Duration,
    last_failure: Duration,
    pub failures: u32,
}

impl WatchBackoff {
    pub fn up_to(longest: Duration) -> Self {
        Self { longest, last_failure: Duration::ZERO, failures: 0 }
    }

    /// Counts a failure at this uptime, and returns the wait.
    pub fn fail(&mut self, uptime: Duration) -> Duration {
        let is_repeated = uptime.saturating_sub(self.last_failure) <= self.longest * 3;
        (self.failures, self.last_failure) = (if is_repeated { self.failures.saturating_add(1) } else { 1 }, uptime);
        doubling_delay(FIRST_WATCH_RETRY, self.longest, self.failures)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watch_waits_longer_after_each_failure_and_starts_afresh_after_a_quiet_time() {
        let mut backoff = WatchBackoff::up_to(Duration::from_secs(1));
        let waits = [0, 1, 2, 3, 4, 8].map(|uptime| backoff.fail(Duration::from_secs(uptime)).as_millis());
        assert_eq!(waits, [200, 400, 800, 1000, 1000, 200]);
    }
}
