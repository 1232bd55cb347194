//! Which shards the index admits, and which of them each kind has been listed for.

use std::collections::BTreeMap;

use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::ownership::ShardSet;

pub struct Coverage {
    wanted: ShardSet,
    /// Empty until [`Coverage::expect`], for an index that is filled by other means than lists.
    kinds: BTreeMap<Kind, Progress>,
}

struct Progress {
    listed: ShardSet,
    /// What the list under way has admitted from its first page on.
    listing: ShardSet,
}

/// Cluster-scoped objects, which have no namespace, belong to every shard.
pub fn belongs(namespace: &str, shards: ShardSet) -> bool {
    namespace.is_empty() || shards.covers(namespace)
}

impl Default for Coverage {
    fn default() -> Self {
        Self { wanted: ShardSet::WHOLE, kinds: BTreeMap::new() }
    }
}

impl Coverage {
    /// Starts afresh, with nothing listed.
    pub fn expect(wanted: ShardSet, kinds: impl Iterator<Item = Kind>) -> Self {
        let nothing = || Progress { listed: wanted.emptied(), listing: wanted.emptied() };
        Self { wanted, kinds: kinds.map(|kind| (kind, nothing())).collect() }
    }

    /// An optional kind is listed once, whichever shards are gained later, and a route may be named from any of them.
    pub fn admits(&self, key: &ObjectRef) -> bool {
        key.kind.is_optional() || belongs(key.namespace(), self.wanted)
    }

    /// Returns whether a shard was dropped.
    pub fn want(&mut self, wanted: ShardSet) -> bool {
        for Progress { listed, listing } in self.kinds.values_mut() {
            (*listed, *listing) = (*listed & wanted, *listing & wanted);
        }
        !wanted.includes(std::mem::replace(&mut self.wanted, wanted))
    }

    pub fn start_list(&mut self, kind: Kind) {
        self.kinds.entry(kind).and_modify(|progress| progress.listing = self.wanted);
    }

    pub fn is_listing(&self, kind: Kind, namespace: &str) -> bool {
        self.kinds.get(&kind).is_some_and(|progress| progress.listing.covers(namespace))
    }

    pub fn end_list(&mut self, kind: Kind) {
        self.kinds.entry(kind).and_modify(|progress| progress.listed = progress.listed | progress.listing);
    }

    /// Starts a list of the shards that `kind` lacks, and returns them, if there are any.
    pub fn start_extra_list(&mut self, kind: Kind) -> Option<ShardSet> {
        let progress = self.kinds.get_mut(&kind).filter(|progress| !progress.listed.includes(self.wanted))?;
        progress.listing = self.wanted.without(progress.listed);
        Some(progress.listing)
    }

    /// The shards of which nothing is missing.
    pub fn listed(&self) -> ShardSet {
        self.kinds.values().fold(self.wanted, |listed, progress| listed & progress.listed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shards(text: &str) -> ShardSet {
        ShardSet::parse(4, text)
    }

    #[test]
    fn a_list_counts_only_for_shards_that_were_wanted_from_its_start_to_its_end() {
        let mut coverage = Coverage::expect(shards("0,1"), [Kind::Rollout, Kind::Service].into_iter());
        coverage.start_list(Kind::Rollout);
        assert!(coverage.want(shards("0")));
        assert!(!coverage.want(shards("0,1,2")));
        // These are in shards 0 and 1.
        assert!(coverage.is_listing(Kind::Rollout, "default") && !coverage.is_listing(Kind::Rollout, "team-00042"));
        coverage.end_list(Kind::Rollout);
        assert_eq!(coverage.listed(), shards(""));

        coverage.start_list(Kind::Service);
        coverage.end_list(Kind::Service);
        assert_eq!(coverage.listed(), shards("0"));
        assert_eq!(
            [Kind::Rollout, Kind::Service].map(|kind| coverage.start_extra_list(kind)),
            [Some(shards("1,2")), None]
        );
    }
}
