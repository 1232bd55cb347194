//! Decides whether the new version's pods fail clearly more often than the stable version's.

use serde::{Deserialize, Serialize};

/// Until stable has shown its own rate, it is assumed to have had this many failures in two pod-hours.
const PRIOR_FAILURE_COUNT: f64 = 3.0;
const PRIOR_POD_SECONDS: f64 = 2.0 * 3600.0;
/// The new version is worse with more than `RATE_FACTOR × expected + TOLERATED_FAILURE_COUNT` failures. This is the
/// boundary of a sequential probability ratio test for a tenfold rate at a significance of 1%, so it may be
/// evaluated after every failure.
const RATE_FACTOR: f64 = 4.0;
const TOLERATED_FAILURE_COUNT: f64 = 2.0;

/// What one version did between two pod lists.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub pod_count: u32,
    pub pod_seconds: u64,
    pub failure_count: u32,
}

/// The sum of a version's samples.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Totals {
    /// In the latest sample.
    pub pods: u32,
    pub pod_seconds: u64,
    pub failures: u32,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rates {
    pub new: Totals,
    pub stable: Totals,
    /// Stable's failures, each multiplied by the ratio of new to stable pods when it happened.
    scaled_stable_failures: f64,
    /// How often a stable pod failed while it started. The new version's pods may do the same.
    pub startup_failures_per_pod: f64,
    /// The new version's failures while stable was down too. They do not count toward an abort.
    pub outage_failures: u32,
}

impl Totals {
    fn add_sample(&mut self, sample: Sample) {
        self.pods = sample.pod_count;
        self.pod_seconds = self.pod_seconds.saturating_add(sample.pod_seconds);
        self.failures = self.failures.saturating_add(sample.failure_count);
    }
}

impl Rates {
    pub fn add_samples(&mut self, new: Sample, stable: Sample) {
        self.new.add_sample(new);
        self.stable.add_sample(stable);
        self.scaled_stable_failures +=
            f64::from(stable.failure_count) * f64::from(new.pod_count) / f64::from(stable.pod_count.max(1));
    }

    /// The failures that the new version would have had if it were like stable. Stable's mean rate still applies
    /// once stable has no pods; the scaled failures cover an outage, which is short and hits the pods that exist then.
    fn estimate_expected_failures(&self) -> f64 {
        let stable_rate = (f64::from(self.stable.failures) + PRIOR_FAILURE_COUNT)
            / (self.stable.pod_seconds as f64 + PRIOR_POD_SECONDS);
        (stable_rate * self.new.pod_seconds as f64).max(self.scaled_stable_failures)
    }

    /// Whether the new version fails more often than an abort requires when nothing is known of stable.
    pub fn are_failures_frequent(&self) -> bool {
        f64::from(self.new.failures)
            > RATE_FACTOR * PRIOR_FAILURE_COUNT / PRIOR_POD_SECONDS * self.new.pod_seconds as f64
    }

    /// With 1 new and 4 stable pods for a minute, and no stable failure, 0.024 failures are expected: 3 are worse.
    /// If each stable pod also failed once, 1 is expected, and it takes 7.
    pub fn is_new_version_worse(&self) -> bool {
        let startup_failures = self.startup_failures_per_pod * f64::from(self.new.pods);
        f64::from(self.new.failures.saturating_sub(self.outage_failures)) - startup_failures
            > RATE_FACTOR * self.estimate_expected_failures() + TOLERATED_FAILURE_COUNT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UPDATE_COUNT: u32 = 2000;

    /// `[new pods, stable pods, seconds]`.
    type Stage = [u32; 3];

    /// Plays `stages` with independent failures, at `hourly_rates` for each new and each stable pod.
    fn is_aborted(random: &mut fastrand::Rng, stages: &[Stage], hourly_rates: [f64; 2]) -> bool {
        let mut rates = Rates::default();
        for &[new_pods, stable_pods, seconds] in stages {
            let new_rate = f64::from(new_pods) * hourly_rates[0] / 3600.0;
            let total_rate = new_rate + f64::from(stable_pods) * hourly_rates[1] / 3600.0;
            let mut remaining_seconds = f64::from(seconds);
            while remaining_seconds > 0.0 {
                let gap = -(1.0 - random.f64()).ln() / total_rate;
                let (is_failure, is_new) = (gap < remaining_seconds, random.f64() * total_rate < new_rate);
                let build_sample = |pod_count: u32, has_failed: bool| Sample {
                    pod_count,
                    pod_seconds: (f64::from(pod_count) * gap.min(remaining_seconds)).round() as u64,
                    failure_count: (is_failure && has_failed).into(),
                };
                rates.add_samples(build_sample(new_pods, is_new), build_sample(stable_pods, !is_new));
                if rates.is_new_version_worse() {
                    return true;
                }
                remaining_seconds -= gap;
            }
        }
        false
    }

    fn measure_abort_share(stages: &[Stage], hourly_rates: [f64; 2]) -> f64 {
        let random = &mut fastrand::Rng::with_seed(1);
        let abort_count = (0..UPDATE_COUNT).filter(|_| is_aborted(random, stages, hourly_rates)).count();
        abort_count as f64 / f64::from(UPDATE_COUNT)
    }

    #[test]
    fn at_most_one_percent_of_good_updates_are_aborted() {
        let mut worst_share: f64 = 0.0;
        for new_pods in [1, 2, 5, 20, 50, 200] {
            // An hour beside 0 to 200 stable pods; then ten minutes alone. The last is a canary of one pod for eight hours.
            let mut updates =
                [0, 1, 4, new_pods, 200].map(|stable| vec![[new_pods, stable, 3600], [new_pods, 0, 600]]).to_vec();
            updates.push(vec![[1, new_pods, 8 * 3600]]);
            for (stages, rate) in updates.iter().flat_map(|stages| [0.1, 0.5, 1.0].map(|rate| (stages, rate))) {
                let share = measure_abort_share(stages, [rate; 2]);
                assert!(share <= 0.01, "{share} of {stages:?} at {rate} failures per pod-hour");
                worst_share = worst_share.max(share);
            }
        }
        println!("at most {:.2}% of {UPDATE_COUNT} updates were aborted", 100.0 * worst_share);
    }

    #[test]
    fn a_version_that_fails_far_more_often_is_aborted() {
        for (stage, hourly_rates) in [
            ([1, 4, 600], [90.0, 1.0]),
            ([1, 1, 600], [90.0, 1.0]),
            ([5, 0, 300], [90.0, 0.0]),
            ([50, 50, 900], [6.0, 0.1]),
            ([200, 200, 1800], [1.0, 0.0]),
        ] {
            let share = measure_abort_share(&[stage], hourly_rates);
            assert!(share >= 0.99, "{share} of {stage:?} at {hourly_rates:?} failures per pod-hour");
        }
    }

    #[test]
    fn an_outage_is_compared_at_the_pod_counts_of_its_time() {
        let build_sample = |pod_count: u32, seconds: u32, failure_count| Sample {
            pod_count,
            pod_seconds: (pod_count * seconds).into(),
            failure_count,
        };
        let mut rates = Rates::default();
        rates.add_samples(build_sample(1, 3600, 0), build_sample(99, 3600, 0));
        rates.add_samples(build_sample(90, 60, 90), build_sample(10, 60, 10));
        assert!(!rates.is_new_version_worse());
    }
}
