//! The count that one metric asks for. The arithmetic is a HorizontalPodAutoscaler's, except that pods beyond the
//! count, such as a canary's, never raise it.

use crate::trigger::Metric;
use crate::usage::Usage;

#[derive(Clone, Copy)]
pub struct Basis {
    pub count: i32,
    pub ready: i32,
    /// How far below and above 1 a ratio may be.
    pub tolerance: (f64, f64),
}

impl Basis {
    fn tolerates(self, ratio: f64) -> bool {
        (1.0 - self.tolerance.0..=1.0 + self.tolerance.1).contains(&ratio)
    }

    /// For `pods` that are each at `ratio` of their target.
    fn scaled(self, ratio: f64, pods: i32) -> i32 {
        match ratio {
            _ if self.tolerates(ratio) => self.count,
            ..1.0 => ((ratio * f64::from(pods)).ceil() as i32).min(self.count),
            _ => (ratio * f64::from(pods.min(self.count))).ceil() as i32,
        }
    }

    /// For a metric that is all the work there is: 950 at 100 a pod keeps 9, and 1,000 asks for 10.
    pub fn for_total(self, metric: &Metric) -> i32 {
        match self.tolerates(metric.value / (metric.target * f64::from(self.count))) {
            true => self.count,
            false => (metric.value / metric.target).ceil() as i32,
        }
    }

    /// For a metric that is a level: 4 pods at 0.95 with a target of 0.8 ask for 5.
    pub fn for_level(self, metric: &Metric) -> i32 {
        self.scaled(metric.value / metric.target, self.ready)
    }

    pub fn for_usage(self, usage: &Usage) -> i32 {
        let ratio_of = |pods: &[(f64, f64)]| {
            let (used, requested) = pods.iter().fold((0.0, 0.0), |sum, pod| (sum.0 + pod.0, sum.1 + pod.1));
            let level = if usage.is_utilization { used * 100.0 / requested } else { used / pods.len() as f64 };
            level.trunc() / usage.target
        };
        let ratio = ratio_of(&usage.measured);
        // Whatever is not known is assumed to speak against the change.
        let at_target = |request: f64| match usage.is_utilization {
            true => (request * usage.target.max(100.0) / 100.0).trunc(),
            false => usage.target,
        };
        let mut pods = usage.measured.clone();
        if ratio > 1.0 {
            pods.extend(usage.starting.iter().chain(&usage.unmeasured).map(|request| (0.0, *request)));
        } else if ratio < 1.0 {
            pods.extend(usage.unmeasured.iter().map(|request| (at_target(*request), *request)));
        }
        let corrected = ratio_of(&pods);
        let proposal = self.scaled(corrected, i32::try_from(pods.len()).unwrap_or(i32::MAX));
        let is_reversed = (ratio < 1.0) != (corrected < 1.0) || (corrected > 1.0 && proposal < self.count);
        if is_reversed && pods.len() > usage.measured.len() { self.count } else { proposal }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn basis(count: i32, ready: i32) -> Basis {
        Basis { count, ready, tolerance: (0.1, 0.1) }
    }

    fn cpu(used: &[f64], starting: usize, unmeasured: usize) -> Usage {
        let measured = used.iter().map(|used| (*used, 1000.0)).collect();
        let (starting, unmeasured) = (vec![1000.0; starting], vec![1000.0; unmeasured]);
        Usage { target: 50.0, is_utilization: true, measured, starting, unmeasured }
    }

    #[test]
    fn a_total_and_a_level() {
        let total = |value| basis(9, 9).for_total(&Metric::new("", value, 100.0));
        assert_eq!(
            [0.0, 800.0, 810.0, 950.0, 1000.0, f64::NAN, -5.0, 1e300].map(total),
            [0, 8, 9, 9, 10, 0, 0, i32::MAX]
        );
        let level = |value| basis(4, 4).for_level(&Metric::new("", value, 0.8));
        assert_eq!([0.1, 0.75, 0.87, 0.95].map(level), [1, 4, 4, 5]);
    }

    #[test]
    fn a_canarys_pods_never_raise_the_count() {
        let with_canary = basis(10, 16);
        assert_eq!(with_canary.for_total(&Metric::new("", 10.0, 1.0)), 10);
        assert_eq!(
            [0.5, 0.75, 1.0, 1.2].map(|ratio| with_canary.for_level(&Metric::new("", ratio, 1.0))),
            [8, 10, 10, 12]
        );
        assert_eq!(with_canary.for_usage(&cpu(&[375.0; 16], 0, 0)), 10);
    }

    #[test]
    fn what_is_not_measured_speaks_against_the_change() {
        for (usage, count, expected) in [
            (cpu(&[1000.0; 2], 0, 0), 2, 4),
            (cpu(&[1000.0; 2], 2, 0), 4, 4),
            (cpu(&[600.0; 2], 2, 0), 4, 4),
            (cpu(&[2000.0; 2], 1, 1), 4, 8),
            (cpu(&[100.0; 4], 2, 0), 6, 1),
            (cpu(&[100.0; 4], 0, 1), 5, 3),
            (cpu(&[400.0; 2], 0, 2), 4, 4),
        ] {
            assert_eq!(basis(count, count).for_usage(&usage), expected, "{usage:?}");
        }
    }
}
