//! Which shard a namespace is in.

use std::fmt::{self, Display, Formatter};
use std::ops::{BitAnd, BitOr};

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub const MOST_SHARDS: u8 = u128::BITS as u8;

/// Replicas of different releases share a fleet during an upgrade, so this function can never change.
pub fn shard_of(namespace: &str, count: u8) -> u8 {
    (xxh3_64_with_seed(namespace.as_bytes(), 1) % u64::from(count.max(1))) as u8
}

/// Some of an instance's shards. An unsharded instance has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShardSet {
    count: u8,
    members: u128,
}

impl ShardSet {
    pub const WHOLE: Self = Self { count: 1, members: 1 };

    /// Those of `count` shards that `is_member` accepts.
    pub(crate) fn of(count: u8, mut is_member: impl FnMut(u8) -> bool) -> Self {
        let count = count.clamp(1, MOST_SHARDS);
        Self { count, members: (0..count).filter(|shard| is_member(*shard)).map(|shard| 1 << shard).sum() }
    }

    /// Reads what `Display` writes, and skips whatever else is there.
    pub fn parse(count: u8, text: &str) -> Self {
        let named: Vec<u8> = text.split(',').filter_map(|shard| shard.parse().ok()).collect();
        Self::of(count, |shard| named.contains(&shard))
    }

    pub fn emptied(self) -> Self {
        Self { members: 0, ..self }
    }

    /// How many shards the instance has.
    pub fn out_of(self) -> u8 {
        self.count
    }

    pub(crate) fn has(self, shard: u8) -> bool {
        shard < self.count && self.members >> shard & 1 == 1
    }

    pub fn covers(self, namespace: &str) -> bool {
        self.has(shard_of(namespace, self.count))
    }

    pub fn includes(self, other: Self) -> bool {
        other.members & !self.members == 0
    }

    pub fn without(self, other: Self) -> Self {
        Self { members: self.members & !other.members, ..self }
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..self.count).filter(move |shard| self.has(*shard))
    }
}

impl BitAnd for ShardSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { members: self.members & other.members, ..self }
    }
}

impl BitOr for ShardSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { members: self.members | other.members, ..self }
    }
}

impl Display for ShardSet {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(&self.iter().map(|shard| shard.to_string()).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_fixed_for_every_release() {
        let shards = ["default", "shop", "team-00042", "kube-system"].map(|name| [16, 7].map(|n| shard_of(name, n)));
        assert_eq!(shards, [[12, 3], [3, 4], [13, 6], [6, 2]]);
    }

    #[test]
    fn like_names_spread_evenly() {
        let mut sizes = [0; 16];
        (0..16_000).for_each(|number| sizes[usize::from(shard_of(&format!("team-{number:05}"), 16))] += 1);
        assert!(sizes.iter().all(|size| (900..1100).contains(size)), "{sizes:?}");
    }

    #[test]
    fn a_set_survives_an_annotation_whatever_else_is_written_there() {
        let set = ShardSet::of(MOST_SHARDS, |shard| [0, 5, 127].contains(&shard));
        assert_eq!(set.to_string(), "0,5,127");
        assert_eq!(ShardSet::parse(MOST_SHARDS, "0,,x,5,-1,127,128,99999"), set);
        assert!(!set.has(200));
    }
}
