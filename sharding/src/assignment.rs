//! Who should hold each shard. Every replica works this out for itself, from the same Leases.

use std::collections::{BTreeMap, BTreeSet};

/// Gives each of the `live` replicas an even share, and moves as few shards as that takes. The answer stays the same
/// while it is being carried out, so nobody lists a shard in vain.
pub fn assign<'a>(live: &BTreeSet<&'a str>, holders: &[&str]) -> Vec<Option<&'a str>> {
    let Some(least) = holders.len().checked_div(live.len()) else { return vec![None; holders.len()] };
    // The remainder goes first to those who have more than the least already.
    let mut ranked: Vec<&str> = live.iter().copied().collect();
    ranked.sort_by_key(|replica| holders.iter().filter(|holder| *holder == replica).count() <= least);
    let share = |rank: usize| least + usize::from(rank < holders.len() % live.len());
    let mut room: BTreeMap<&str, usize> = ranked.into_iter().zip((0..).map(share)).collect();

    let keep = |holder: &&str| {
        let replica = *live.get(*holder)?;
        let left = room.get_mut(replica)?;
        *left = left.checked_sub(1)?;
        Some(replica)
    };
    let kept: Vec<_> = holders.iter().map(keep).collect();
    let mut takers = room.into_iter().flat_map(|(replica, left)| std::iter::repeat_n(replica, left));
    kept.into_iter().map(|kept| kept.or_else(|| takers.next())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLICAS: [&str; 9] = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];

    #[test]
    fn shares_are_even_and_a_join_or_leave_moves_only_its_own() {
        let mut random = fastrand::Rng::with_seed(5);
        for count in [1, 2, 7, 16, 128] {
            let (mut live, mut holders) = (BTreeSet::new(), vec![""; count]);
            for _ in 0..200 {
                let toggled = REPLICAS[random.usize(..REPLICAS.len())];
                if !live.remove(toggled) {
                    live.insert(toggled);
                }
                let wanted: Vec<_> = assign(&live, &holders).into_iter().map(Option::unwrap_or_default).collect();
                let shares = live.iter().map(|replica| wanted.iter().filter(|holder| *holder == replica).count());
                assert!(shares.clone().max().unwrap_or(0) - shares.min().unwrap_or(0) <= 1, "{wanted:?}");
                let moved = holders.iter().zip(&wanted).filter(|(old, new)| old != new);
                assert!(moved.clone().all(|(old, new)| [*old, *new].contains(&toggled)), "{holders:?} to {wanted:?}");
                holders = wanted;
            }
        }
    }

    #[test]
    fn the_answer_holds_through_hand_overs_in_any_order() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let live: BTreeSet<_> = REPLICAS.into_iter().filter(|name| *name == "a" || random.bool()).collect();
            let mut holders: Vec<_> = (0..random.usize(1..24)).map(|_| REPLICAS[random.usize(..5)]).collect();
            let wanted = assign(&live, &holders);
            while let Some(shard) = {
                let misplaced: Vec<_> = (0..holders.len()).filter(|at| Some(holders[*at]) != wanted[*at]).collect();
                random.choice(misplaced)
            } {
                holders[shard] = if holders[shard].is_empty() { wanted[shard].unwrap() } else { "" };
                assert_eq!(assign(&live, &holders), wanted, "{holders:?}");
            }
        }
    }
}
