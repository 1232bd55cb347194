//! A CPU profile of the moments when the CPU limit bites, which nobody is there to ask for.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use crate::{
    cgroup::{self, Throttling},
    cpu::Sampler,
    store::Kind,
};

const WINDOW: Duration = Duration::from_secs(2);
const PROFILE_DURATION: Duration = Duration::from_secs(10);

pub(crate) async fn profile_when_throttled(sampler: Arc<Sampler>, cooldown: Duration) {
    if cgroup::throttling().is_none() {
        tracing::warn!("--pprof-on-throttling has no effect: this process's cgroup reports no CPU throttling");
        return;
    }
    loop {
        let before = cgroup::throttling();
        sleep(WINDOW).await;
        if !before.zip(cgroup::throttling()).is_some_and(|(before, after)| is_sustained(before, after)) {
            continue;
        }
        // A refusal means that someone is already profiling this moment.
        if let Ok(profile) = sampler.start(Kind::Throttled, PROFILE_DURATION) {
            tracing::warn!("The CPU limit is throttling the controller");
            let _ = profile.await;
            sleep(cooldown).await;
        }
    }
}

/// Periods count only while the cgroup runs, so a share alone would fire on one short burst.
fn is_sustained(before: Throttling, after: Throttling) -> bool {
    let throttled = after.throttled_periods.saturating_sub(before.throttled_periods);
    throttled >= 5 && throttled >= after.periods.saturating_sub(before.periods).div_ceil(4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sustained_throttling_counts() {
        let totals = |periods, throttled_periods| Throttling { periods, throttled_periods, ..Default::default() };
        for (after, expected) in [
            (totals(1020, 520), true),
            (totals(1020, 505), true),
            (totals(1020, 500), false),
            (totals(1002, 502), false),
            (totals(1200, 510), false),
            (totals(0, 0), false),
        ] {
            assert_eq!(is_sustained(totals(1000, 500), after), expected, "{after:?}");
        }
    }
}
