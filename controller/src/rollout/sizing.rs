//! The next size of each ReplicaSet, within `maxSurge` and `maxUnavailable`. Counts are `i64`, so no sum overflows.

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub replicas: i64,
    /// `replicas` plus `maxSurge`.
    pub most_pods: i64,
    /// `replicas` less `maxUnavailable`.
    pub fewest_available: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Group {
    pub size: i64,
    /// As last seen, which may be more than `size` just after shrinking.
    pub available: i64,
    /// The Rollout's `replicas` when the group was last sized.
    pub sized_for: Option<i64>,
    pub is_stable: bool,
}

impl Group {
    /// A ReplicaSet removes its unavailable pods first.
    pub fn serving(&self) -> i64 {
        self.size.min(self.available)
    }
}

pub fn total(groups: &[Group]) -> i64 {
    groups.iter().map(|group| group.size).sum()
}

fn serving(groups: &[Group]) -> i64 {
    groups.iter().map(Group::serving).sum()
}

/// One safe move toward `targets`. Groups shrink from first to last, and grow from last to first.
///
/// With 10 replicas, 3 of surge and 2 unavailable, a full promotion goes from (new 0, stable 10) to (5, 8), when those
/// are available to (10, 3), and then to (10, 0).
pub fn approach(groups: &mut [Group], targets: &[i64], limits: Limits) {
    for (position, target) in targets.iter().enumerate() {
        let group = groups[position];
        let needed = limits.fewest_available - (serving(groups) - group.serving());
        // Stable pods that are unready may be about to return, and are what an abort falls back on.
        let floor = if group.is_stable { needed } else { needed.min(group.serving()) };
        groups[position].size = group.size.min(floor.max(*target));
    }
    trim_unavailable(groups, limits.most_pods, 0);
    let mut room = (limits.most_pods - total(groups)).max(0);
    for (group, target) in groups.iter_mut().zip(targets).rev() {
        let growth = (target - group.size).clamp(0, room);
        group.size += growth;
        room -= growth;
    }
}

/// Whether `replicas` has changed, or something else has added or removed pods, since the groups were sized.
pub fn is_outdated(groups: &[Group], limits: Limits) -> bool {
    !(limits.replicas..=limits.most_pods).contains(&total(groups))
        || groups.iter().any(|group| group.size > 0 && group.sized_for != Some(limits.replicas))
}

/// `replicas` in the groups' present proportions. What rounding leaves over goes to the last, which is stable.
pub fn proportions(groups: &[Group], replicas: i64) -> Vec<i64> {
    let pods = total(groups).max(1);
    let mut shares: Vec<_> = groups.iter().map(|group| group.size * replicas / pods).collect();
    let left_over = replicas - shares.iter().sum::<i64>();
    shares.last_mut().into_iter().for_each(|last| *last += left_over);
    shares
}

/// Goes to `shares` in one move, for an update that is held and so gets no second one.
pub fn jump(groups: &mut [Group], shares: &[i64], limits: Limits) {
    let before = groups.to_vec();
    for (group, share) in groups.iter_mut().zip(shares) {
        // Pods that are leaving do not come back when it grows.
        (group.size, group.available) = (*share, group.serving());
    }
    // Availability outranks the shares.
    for (at, was) in before.iter().enumerate().rev() {
        let shortfall = (limits.fewest_available - serving(groups)).max(0);
        groups[at].size += (was.serving() - groups[at].size).clamp(0, shortfall);
    }
    trim_unavailable(groups, limits.replicas, 1);
    trim_unavailable(groups, limits.most_pods, 0);
    // The one pod that each side of a single replica gets may still be too many.
    let excess = (total(groups) - limits.most_pods).max(0);
    groups.iter_mut().find(|group| group.size > 0).into_iter().for_each(|first| first.size -= excess.min(first.size));
}

/// Follows a change of `replicas` for a strategy whose pods need not add up to it: each group keeps its ratio.
pub fn hold_ratios(groups: &mut [Group], replicas: i64) {
    if total(groups) == 0 {
        groups.last_mut().into_iter().for_each(|last| last.size = replicas);
        return;
    }
    for group in groups {
        if let Some(sized_for) = group.sized_for.filter(|sized_for| *sized_for > 0) {
            group.size = (group.size * replicas + sized_for - 1) / sized_for;
        }
    }
}

/// Removes unavailable pods, first group first, until there are `most` in all or each group is down to `keep`.
fn trim_unavailable(groups: &mut [Group], most: i64, keep: i64) {
    let mut excess = (total(groups) - most).max(0);
    for group in groups {
        let cut = (group.size - group.serving().max(keep)).clamp(0, excess);
        group.size -= cut;
        excess -= cut;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(replicas: i64, surge: i64, unavailable: i64) -> Limits {
        Limits { replicas, most_pods: replicas + surge, fewest_available: replicas - unavailable }
    }

    /// From (size, available) pairs, the stable group last.
    fn groups(counts: &[(i64, i64)], sized_for: i64) -> Vec<Group> {
        let group = |(at, &(size, available))| Group {
            size,
            available,
            sized_for: Some(sized_for),
            is_stable: at == counts.len() - 1,
        };
        counts.iter().enumerate().map(group).collect()
    }

    fn sizes(groups: &[Group]) -> Vec<i64> {
        groups.iter().map(|group| group.size).collect()
    }

    /// Every move until the targets are reached, with all pods turning available between moves.
    fn moves(mut groups: Vec<Group>, targets: &[i64], limits: Limits) -> Vec<Vec<i64>> {
        let mut moves = Vec::new();
        while sizes(&groups) != targets {
            approach(&mut groups, targets, limits);
            groups.iter_mut().for_each(|group| group.available = group.size);
            moves.push(sizes(&groups));
            assert!(moves.len() < 100, "stuck at {groups:?} short of {targets:?} under {limits:?}");
        }
        moves
    }

    #[test]
    fn a_full_promotion_keeps_both_limits() {
        let start = || groups(&[(0, 0), (10, 10)], 10);
        assert_eq!(moves(start(), &[10, 0], limits(10, 3, 2)), [[5, 8], [10, 3], [10, 0]]);
        assert_eq!(moves(start(), &[10, 0], limits(10, 1, 0))[..3], [[1, 10], [2, 9], [3, 8]]);
    }

    #[test]
    fn scaling_a_stuck_update_leaves_stable_alone() {
        let mut stuck = groups(&[(2, 0), (4, 4)], 4);
        approach(&mut stuck, &[8, 0], limits(8, 2, 0));
        assert_eq!(sizes(&stuck), [6, 4]);
        approach(&mut stuck, &[4, 0], limits(4, 2, 0));
        assert_eq!(sizes(&stuck), [2, 4]);
    }

    #[test]
    fn an_abort_removes_a_broken_canary_even_when_stable_is_short() {
        let mut aborted = groups(&[(3, 0), (7, 5)], 10);
        approach(&mut aborted, &[0, 10], limits(10, 0, 2));
        assert_eq!(sizes(&aborted), [0, 10]);
    }

    fn hold(groups: &mut [Group], limits: Limits) {
        let shares = proportions(groups, limits.replicas);
        jump(groups, &shares, limits);
    }

    #[test]
    fn shares_follow_replicas() {
        for (counts, to, expected) in [
            (&[(1, 1), (2, 2)], 6, [2, 4]),
            (&[(1, 1), (3, 3)], 8, [2, 6]),
            (&[(2, 2), (8, 8)], 2, [0, 2]),
            (&[(2, 2), (8, 8)], 0, [0, 0]),
            (&[(0, 0), (0, 0)], 3, [0, 3]),
            (&[(5, 0), (5, 5)], 5, [1, 4]),
        ] {
            let mut held = groups(counts, 99);
            hold(&mut held, limits(to, (to + 3) / 4, to / 4));
            assert_eq!(sizes(&held), expected, "{counts:?} to {to}");
        }
    }

    #[test]
    fn pods_that_a_former_leader_added_are_removed_even_while_held() {
        let mut held = groups(&[(4, 4), (4, 4)], 4);
        assert!(is_outdated(&held, limits(4, 0, 1)));
        hold(&mut held, limits(4, 0, 1));
        assert_eq!(total(&held), 4);
    }

    #[test]
    fn ratios_follow_replicas() {
        let mut routed = groups(&[(3, 3), (10, 10)], 10);
        hold_ratios(&mut routed, 15);
        assert_eq!(sizes(&routed), [5, 15]);
    }

    #[test]
    fn no_move_breaks_a_limit_and_every_approach_arrives() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20_000 {
            let replicas = random.i64(0..12);
            let surge = random.i64(0..4);
            let limits = limits(replicas, surge, random.i64(i64::from(surge == 0)..4).min(replicas));
            let counts: Vec<_> = (0..3).map(|_| random.i64(0..9)).collect();
            let counts: Vec<_> = counts.into_iter().map(|size| (size, random.i64(0..=size + 1))).collect();
            let before = groups(&counts, replicas + 1);
            let canary = random.i64(0..=replicas);
            let targets = [0, canary, replicas - canary];

            let (mut approached, mut held) = (before.clone(), before.clone());
            approach(&mut approached, &targets, limits);
            hold(&mut held, limits);
            for after in [&approached, &held] {
                let case = format!("{before:?} to {after:?} under {limits:?}");
                assert!(after.iter().all(|group| group.size >= 0), "{case}");
                let still_serving: i64 = before.iter().zip(after).map(|(was, is)| was.serving().min(is.size)).sum();
                assert!(still_serving >= limits.fewest_available.min(serving(&before)), "{case}");
                assert!(total(after) <= limits.most_pods, "{case}");
            }
            assert!(total(&held) >= replicas, "{before:?} to {held:?} under {limits:?}");
            moves(before, &targets, limits);
        }
    }
}
