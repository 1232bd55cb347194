//! Between weights and pod counts.

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub replicas: i32,
    /// The weight that stands for all traffic. It is at least 1.
    pub total: i32,
    /// For a version that has any.
    pub fewest_pods: i32,
}

impl Scale {
    /// The pods that a weight needs. Of 10 replicas, 25 needs 3.
    pub fn pods(self, weight: i32) -> i32 {
        ratio_up(self.replicas, weight.clamp(0, self.total), self.total)
    }

    pub fn at_least_fewest(self, pods: i32) -> i32 {
        if pods == 0 { 0 } else { pods.max(self.fewest_pods.min(self.replicas)) }
    }

    /// The weight that pods can carry. Of 4 replicas, 3 carry 75.
    pub fn carried_by(self, pods: i32) -> i32 {
        if pods >= self.replicas {
            return self.total;
        }
        i32::try_from(i64::from(self.total) * i64::from(pods.max(0)) / i64::from(self.replicas)).unwrap_or(0)
    }
}

/// `count` × `part` / `whole`, rounded up.
pub fn ratio_up(count: i32, part: i32, whole: i32) -> i32 {
    let [count, part, whole] = [count, part, whole].map(|number| u64::from(number.max(0).unsigned_abs()));
    i32::try_from((count * part).div_ceil(whole.max(1))).unwrap_or(i32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pods_for_a_weight_carry_it_and_one_fewer_do_not() {
        for (replicas, total) in (1..40).flat_map(|replicas| [(replicas, 100), (replicas, 1000), (replicas, 7)]) {
            let scale = Scale { replicas, total, fewest_pods: 1 };
            for weight in 1..=total {
                let pods = scale.pods(weight);
                assert!(scale.carried_by(pods) >= weight && scale.carried_by(pods - 1) < weight, "{scale:?} {weight}");
            }
        }
    }

    #[test]
    fn the_fewest_pods_apply_only_to_a_version_that_has_some() {
        let scale = Scale { replicas: 10, total: 100, fewest_pods: 2 };
        assert_eq!([0, 5, 25].map(|weight| scale.at_least_fewest(scale.pods(weight))), [0, 2, 3]);
        assert_eq!(Scale { replicas: 1, ..scale }.at_least_fewest(1), 1);
    }
}
