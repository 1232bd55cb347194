//! Records of deleted objects, which keep late responses and watch events from adding them to the cache again.

use std::borrow::Borrow;
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::time::Duration;

use super::store::Sequence;

/// Far longer than a response or a healthy watch can lag.
const LIFETIME: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tombstone {
    /// Watch events up to this resourceVersion are stale.
    pub version: u64,
    /// A request that began after this outranks the tombstone.
    pub recorded: Sequence,
}

pub struct Tombstones<K> {
    by_key: HashMap<K, (Tombstone, Duration)>,
    /// Each key with the uptime at which it was inserted, oldest first.
    insertions: VecDeque<(K, Duration)>,
}

impl<K> Default for Tombstones<K> {
    fn default() -> Self {
        Self { by_key: HashMap::new(), insertions: VecDeque::new() }
    }
}

impl<K: Clone + Eq + Hash> Tombstones<K> {
    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<Tombstone>
    where
        K: Borrow<Q>,
    {
        self.by_key.get(key).map(|(tombstone, _)| *tombstone)
    }

    pub fn remove(&mut self, key: &K) {
        self.by_key.remove(key);
    }

    /// Also removes the tombstones that are older than [`LIFETIME`].
    pub fn insert(&mut self, key: K, tombstone: Tombstone, now: Duration) {
        let is_expired = |inserted: &Duration| now.saturating_sub(*inserted) > LIFETIME;
        while let Some((old_key, _)) = self.insertions.pop_front_if(|(_, inserted)| is_expired(inserted)) {
            if self.by_key.get(&old_key).is_some_and(|(_, inserted)| is_expired(inserted)) {
                self.by_key.remove(&old_key);
            }
        }
        self.insertions.push_back((key.clone(), now));
        self.by_key.insert(key, (tombstone, now));
    }

    /// Lowers each tombstone's version to at most `max_version`.
    pub fn cap_versions(&mut self, max_version: u64) {
        for (tombstone, _) in self.by_key.values_mut() {
            tombstone.version = tombstone.version.min(max_version);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tombstone_expires_one_lifetime_after_its_last_insertion() {
        let tombstone = Tombstone { version: 7, recorded: Sequence::default() };
        let mut tombstones = Tombstones::default();
        for (key, uptime) in [("old", Duration::ZERO), ("renewed", Duration::ZERO), ("renewed", LIFETIME)] {
            tombstones.insert(key, tombstone, uptime);
        }
        tombstones.insert("new", tombstone, LIFETIME * 2);
        assert_eq!(["old", "renewed", "new"].map(|key| tombstones.get(key).is_some()), [false, true, true]);
        assert_eq!((tombstones.by_key.len(), tombstones.insertions.len()), (2, 2));
    }
}
