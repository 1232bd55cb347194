//! Each interval's requests, from Prometheus's counters.

use std::collections::BTreeMap;

use super::statistics::Counts;
use crate::providers::Series;

/// A series that has had no sample for this long is taken for a new one, which began at 0.
const MEMORY: &str = "1h";

/// How far the counters rose in the `step` seconds up to each instant, by `le`.
///
/// `increase` would extrapolate, and so count some requests twice and miss a series' first. Here each interval ends on
/// the very sample that the next begins with. A counter that has fallen, or is new, counts with its whole value, but
/// only if some series of `requests` goes on: when all look new, it is Prometheus or the labels that have changed.
pub(super) fn query(selector: &str, requests: &str, step: i64) -> String {
    let now = format!("last_over_time({selector}[{step}s])");
    let risen = format!("{now} - last_over_time({selector}[{MEMORY}] offset {step}s) >= 0");
    format!("sum by (le) (({risen}) or ({now} and on () ({requests} and {requests} offset {step}s)))")
}

/// The requests of the half hour before each interval, by `le`.
pub(super) fn query_before(buckets: &str, step: i64) -> String {
    format!("sum by (le) (increase({buckets}[30m] offset {step}s))")
}

pub(super) fn total(series: &[Series], at: i64) -> f64 {
    series.iter().filter_map(|it| it.points.get(&at)).sum()
}

/// For each bound, the requests that took no longer. Bounds are keyed by their bits, since `1` and `1.0` are one.
pub(super) struct Histogram(BTreeMap<u64, f64>);

impl Histogram {
    pub(super) fn at(series: &[Series], at: i64) -> Result<Self, String> {
        let mut buckets = BTreeMap::new();
        for Series { le, points, .. } in series {
            let bound = le.as_ref().and_then(|text| text.parse::<f64>().ok()).filter(|bound| *bound >= 0.0);
            let bound =
                bound.ok_or("histogram selects a series with no label le: name the one that ends in _bucket")?;
            points.get(&at).into_iter().for_each(|count| *buckets.entry(bound.abs().to_bits()).or_default() += count);
        }
        Ok(Self(buckets))
    }

    fn within(&self, bound: f64) -> Option<f64> {
        self.0.get(&bound.to_bits()).copied()
    }

    pub(super) fn requests(&self) -> f64 {
        self.within(f64::INFINITY).unwrap_or(0.0)
    }

    /// The bound that has closest to `quantile` of the requests within it, and at least the half of them.
    pub(super) fn bound_near(&self, quantile: f64) -> Option<f64> {
        let mut finite = self
            .0
            .iter()
            .map(|(bits, within)| (f64::from_bits(*bits), within / self.requests()))
            .filter(|it| it.0.is_finite());
        let nearest = finite
            .clone()
            .filter(|(_, share)| *share >= 0.5)
            .min_by(|a, b| (a.1 - quantile).abs().total_cmp(&(b.1 - quantile).abs()));
        nearest.or(finite.next_back()).map(|(bound, _)| bound)
    }

    /// Those that took longer than `bound` are the bad ones.
    pub(super) fn counts(&self, bound: f64) -> Result<Counts, String> {
        match (self.requests(), self.within(bound)) {
            (all, Some(within)) => Ok(Counts { bad: all - within, all }),
            (0.0, None) => Ok(Counts::default()),
            _ => Err(format!("one version's histogram has no bucket le={bound}: both need the same buckets")),
        }
    }
}
