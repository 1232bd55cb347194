//! Which namespaces have objects of one kind, in every shard. With it, gaining a shard costs a list of that shard, and
//! not of the cluster.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use super::api::WatchEvent;
use super::ownership::ShardSet;

/// A list from the API server's cache comes in one piece, so a larger namespace is listed in pages.
const MOST_IN_ONE_PIECE: usize = 250;

#[derive(Default)]
pub struct Directory {
    /// The sorted digests of each namespace's names, so that one which has been emptied is forgotten.
    names: HashMap<Box<str>, Vec<u64>>,
    newest_version: u64,
}

impl Directory {
    pub fn record(&mut self, event: &WatchEvent) {
        let (object, exists) = match event {
            WatchEvent::ListStarted => return *self = Self::default(),
            WatchEvent::ListEnded { .. } | WatchEvent::Established => return,
            WatchEvent::Listed(object) | WatchEvent::Changed(object) => (object, true),
            WatchEvent::Removed(object) => (object, false),
        };
        self.newest_version = self.newest_version.max(object.version());
        let (names, name) =
            (self.names.entry(object.namespace().into()).or_default(), xxh3_64(object.name().as_bytes()));
        match (names.binary_search(&name), exists) {
            (Err(position), true) => names.insert(position, name),
            (Ok(position), false) => drop(names.remove(position)),
            _ => {}
        }
        if names.is_empty() {
            self.names.remove(object.namespace());
        }
    }

    /// The namespaces to list for `shards`. A small one may come from any cache that has every event which we dropped.
    pub fn namespaces(&self, shards: ShardSet) -> Vec<(Option<String>, Option<u64>)> {
        let covered = self.names.iter().filter(|(namespace, _)| !namespace.is_empty() && shards.covers(namespace));
        let cached_since = |names: &[u64]| (names.len() <= MOST_IN_ONE_PIECE).then_some(self.newest_version);
        let mut namespaces: Vec<_> =
            covered.map(|(name, names)| (Some(name.to_string()), cached_since(names))).collect();
        namespaces.sort();
        namespaces
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::runtime::object::RawObject;

    fn object(namespace: &str, name: usize, version: u64) -> RawObject {
        let (name, version) = (name.to_string(), version.to_string());
        json!({"metadata": {"namespace": namespace, "name": name, "resourceVersion": version}}).into()
    }

    #[test]
    fn it_knows_the_namespaces_that_have_objects_now_and_which_are_large() {
        let mut directory = Directory::default();
        directory.record(&WatchEvent::Listed(object("before-the-relist", 0, 99)));
        directory.record(&WatchEvent::ListStarted);
        (0..=MOST_IN_ONE_PIECE).for_each(|name| directory.record(&WatchEvent::Listed(object("large", name, 1))));
        for (namespace, name) in [("", 0), ("emptied", 0), ("emptied", 0), ("shop", 0), ("shop", 1)] {
            directory.record(&WatchEvent::Changed(object(namespace, name, 2)));
        }
        for namespace in ["emptied", "shop", "unknown"] {
            directory.record(&WatchEvent::Removed(object(namespace, 0, 3)));
        }
        assert_eq!(
            directory.namespaces(ShardSet::WHOLE),
            [(Some("large".into()), None), (Some("shop".into()), Some(3))]
        );
        assert_eq!(directory.namespaces(ShardSet::parse(16, "3")), [(Some("shop".into()), Some(3))]);
    }
}
