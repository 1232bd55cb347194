//! How many Jobs a ScaledJob starts.

use serin_crds::keda::ScaledJobSpec;

use crate::trigger::Reading;

/// The unfinished Jobs, and those among them that have yet to begin work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    pub unfinished: i64,
    pub pending: i64,
}

/// What the active triggers ask for together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demand {
    pub is_active: bool,
    /// How many items wait.
    pub queue: i64,
    /// How many Jobs that is.
    pub work: i64,
}

/// The minimum and the maximum.
pub fn bounds(spec: &ScaledJobSpec) -> (i64, i64) {
    let max = spec.max_replica_count.unwrap_or(100);
    (spec.min_replica_count.unwrap_or(0).min(max).into(), max.into())
}

pub fn demand<'a>(spec: &ScaledJobSpec, readings: impl Iterator<Item = &'a Reading>) -> Demand {
    let (min, max) = bounds(spec);
    let cap = (max - min) as f64;
    let of = |reading: &Reading| {
        let target = reading.metrics().iter().map(|it| it.target).sum::<f64>() / reading.metrics().len().max(1) as f64;
        (reading.total(), (reading.total() * 1e3 / target.max(1.0)).min(cap))
    };
    let active: Vec<_> = readings.filter(|reading| reading.is_active()).map(of).collect();
    let (each, by_queue) = (active.iter().copied(), |a: &(f64, f64), b: &(f64, f64)| a.0.total_cmp(&b.0));
    let sum = each.clone().reduce(|a, b| (a.0 + b.0, a.1 + b.1));
    let combined = match spec.scaling_strategy.multiple_scalers_calculation.as_str() {
        "min" => each.min_by(by_queue),
        "sum" => sum,
        "avg" => sum.map(|(queue, work)| (queue / active.len() as f64, work / active.len() as f64)),
        // Of equals, the first.
        _ => each.rev().max_by(by_queue).filter(|(queue, _)| *queue > 0.0),
    };
    let (queue, work) = combined.unwrap_or_default();
    Demand { is_active: combined.is_some() || min > 0, queue: queue.ceil() as i64, work: work.min(cap).ceil() as i64 }
}

/// Never more than the maximum leaves room for.
pub fn to_create(spec: &ScaledJobSpec, demand: Demand, Census { unfinished, pending }: Census) -> i64 {
    let ((min, max), strategy) = (bounds(spec), &spec.scaling_strategy);
    if unfinished < min {
        return min - unfinished;
    }
    let (cap, running, Demand { queue, work, .. }) = (max - min, unfinished - min, demand);
    let fraction = strategy.custom_scaling_running_job_percentage.trim().parse::<f64>().ok();
    let wanted = match (strategy.strategy.as_str(), fraction) {
        ("accurate", _) if work + running - pending > cap => (cap - running).min(queue),
        ("accurate", _) => (work - pending).min(queue),
        ("eager", _) => (cap - running - pending).min(work),
        ("custom", Some(fraction)) => {
            let deduction = i64::from(strategy.custom_scaling_queue_length_deduction.unwrap_or(0));
            (work - deduction).saturating_sub((running as f64 * fraction) as i64).min(queue)
        }
        _ => (work - running).min(queue),
    };
    if demand.is_active { wanted.min(max - unfinished).max(0) } else { 0 }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::trigger::Goal;

    fn spec(min: i32, strategy: Value) -> ScaledJobSpec {
        serde_json::from_value(json!({"minReplicaCount": min, "maxReplicaCount": 10, "scalingStrategy": strategy}))
            .unwrap()
    }

    fn reading(queue: f64, target: f64) -> Reading {
        Reading::of("", queue, Goal { target, activation: 0.0 })
    }

    fn created(spec: &ScaledJobSpec, queue: f64, unfinished: i64, pending: i64) -> i64 {
        to_create(spec, demand(spec, [reading(queue, 1.0)].iter()), Census { unfinished, pending })
    }

    #[test]
    fn each_strategy_with_six_waiting_and_three_running_of_which_one_is_pending() {
        let custom = |fraction| json!({"strategy": "custom", "customScalingQueueLengthDeduction": 1, "customScalingRunningJobPercentage": fraction});
        let named = |name| json!({"strategy": name});
        let strategies = [json!({}), named("accurate"), named("eager"), custom("0.5"), custom("")];
        assert_eq!(strategies.map(|it| created(&spec(0, it), 6.0, 3, 1)), [3, 5, 6, 4, 3]);
    }

    #[test]
    fn accurate_starts_no_more_for_messages_whose_jobs_are_pending() {
        assert_eq!(created(&spec(0, json!({"strategy": "accurate"})), 6.0, 6, 6), 0);
    }

    #[test]
    fn the_minimum_comes_first_and_on_top() {
        assert_eq!(
            [(0.0, 0), (5.0, 1), (5.0, 2), (50.0, 2)].map(|(queue, jobs)| created(&spec(2, json!({})), queue, jobs, 0)),
            [2, 1, 5, 8]
        );
    }

    #[test]
    fn triggers_combine_by_their_queues() {
        let readings = [reading(8.0, 4.0), reading(3.0, 1.0), reading(0.0, 1.0)];
        let combined = |how| {
            let Demand { queue, work, .. } =
                demand(&spec(0, json!({"multipleScalersCalculation": how})), readings.iter());
            (queue, work)
        };
        assert_eq!(["max", "min", "sum", "avg"].map(combined), [(8, 2), (3, 3), (11, 5), (6, 3)]);
    }

    #[test]
    fn no_strategy_passes_the_maximum() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..5000 {
            let strategy = json!({
                "strategy": random.choice(["default", "accurate", "eager", "custom"]),
                "customScalingQueueLengthDeduction": random.i32(..),
                "customScalingRunningJobPercentage": random.choice(["0", "0.5", "-1e300", "NaN"]),
            });
            let (spec, unfinished) = (spec(random.i32(0..12), strategy), random.i64(0..12));
            let count =
                created(&spec, random.choice([0.0, 3.0, 1e300]).unwrap(), unfinished, random.i64(0..=unfinished));
            assert!(count == 0 || (count > 0 && count + unfinished <= 10), "{spec:?}");
        }
    }
}
