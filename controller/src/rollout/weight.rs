//! From a step's weight to pod counts, when pods are all that divides traffic.

use serin_crds::CanaryStep;

pub const FULL_WEIGHT: i32 = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    pub canary: i32,
    pub stable: i32,
}

/// The latest `setWeight` at or before `index`; nothing before the first step, and everything past the last.
pub fn at_step(steps: &[CanaryStep], index: Option<i32>) -> i32 {
    match index.and_then(|index| steps.get(..usize::try_from(index.saturating_add(1)).ok()?)) {
        Some(reached) => reached.iter().rev().find_map(|step| step.set_weight).unwrap_or(0),
        None => FULL_WEIGHT,
    }
}

/// The split whose share is nearest `weight`, with one extra pod if surge allows it and that comes nearer. Between 0
/// and 100 neither side is left empty, unless there is room for only one pod.
pub fn split(replicas: i32, weight: i32, may_surge: bool) -> Split {
    let (replicas, weight) = (i64::from(replicas), i64::from(weight));
    let hundredths = replicas * weight;
    let (down, up) = (hundredths / 100, (hundredths + 99) / 100);
    let may_be_empty = weight == 0 || weight == 100 || (replicas == 1 && !may_surge);
    let may_surge = may_surge && replicas > 0;
    // An exact half rounds up, if it can.
    let can_round_up = up < replicas || may_be_empty || may_surge;
    let may_round_down = |total: i64| (total * weight % 100 != 50 || !can_round_up) && (down > 0 || may_be_empty);
    let candidates = [
        (up, replicas, up < replicas || may_be_empty),
        (down, replicas, may_round_down(replicas)),
        (up, replicas + 1, may_surge),
        (down, replicas + 1, may_surge && may_round_down(replicas + 1)),
    ];
    let error = |&(canary, total, _): &(i64, i64, bool)| ((canary * 100) as f64 / total as f64 - weight as f64).abs();
    let allowed = candidates.into_iter().filter(|(_, total, allowed)| *allowed && *total > 0);
    let (canary, total, _) = allowed.min_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or((0, replicas, true));
    let count = |pods: i64| i32::try_from(pods).unwrap_or(i32::MAX);
    Split { canary: count(canary), stable: count(total - canary) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_examples() {
        for (replicas, weight, may_surge, canary, stable) in [
            (10, 20, true, 2, 8),
            (10, 25, true, 3, 8),
            (10, 25, false, 3, 7),
            (5, 90, false, 4, 1),
            (10, 1, true, 1, 10),
            (10, 99, true, 10, 1),
            (4, 40, true, 2, 3),
            (1, 20, true, 1, 1),
            (1, 20, false, 0, 1),
            (1, 50, false, 1, 0),
            (0, 50, true, 0, 0),
            (i32::MAX, 100, true, i32::MAX, 0),
        ] {
            assert_eq!(split(replicas, weight, may_surge), Split { canary, stable }, "{replicas} at {weight}");
        }
    }

    #[test]
    fn capacity_is_kept_and_the_ends_are_exact() {
        for (replicas, may_surge) in (1..=60).flat_map(|replicas| [(replicas, false), (replicas, true)]) {
            assert_eq!(split(replicas, 0, may_surge), Split { canary: 0, stable: replicas });
            assert_eq!(split(replicas, 100, may_surge), Split { canary: replicas, stable: 0 });
            for weight in 1..100 {
                let Split { canary, stable } = split(replicas, weight, may_surge);
                assert!((replicas..=replicas + i32::from(may_surge)).contains(&(canary + stable)));
                assert!((replicas == 1 && !may_surge) || (canary > 0 && stable > 0), "{replicas} at {weight}");
            }
        }
    }

    #[test]
    fn the_weight_in_force() {
        let weight = |set_weight| CanaryStep { set_weight, ..CanaryStep::default() };
        let steps = [weight(None), weight(Some(20)), weight(None)];
        assert_eq!([-1, 0, 1, 2, 3].map(|index| at_step(&steps, Some(index))), [0, 0, 20, 20, 100]);
        assert_eq!(at_step(&[], None), 100);
    }
}
