//! The cached objects of one kind. Watches, lists and responses all race to update them.
//!
//! The higher resourceVersion wins a race. A request that began after an entry or tombstone was recorded is in no race
//! with it, and wins whatever its version. That is how the cache recovers from a restore of etcd.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::object::{Meta, Object};
use super::tombstones::{Tombstone, Tombstones};
use crate::metrics::tally::Tally;
use crate::runtime::object::ObjectRef;
use crate::runtime::ownership::ShardSet;

/// A logical clock, which advances when a request for the store's kind begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sequence(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    List,
    Watch,
    /// The response to a read or write that began at this [`Store::begin_request`].
    Reply(Sequence),
}

pub struct Store<M> {
    entries: HashMap<ObjectRef, Entry<M>>,
    by_owner: HashMap<ObjectRef, Vec<ObjectRef>>,
    /// An object that only left the watch's filter can return with a later version.
    tombstones_by_uid: Tombstones<Box<str>>,
    /// These reject stale events for an earlier object of the same name.
    tombstones_by_name: Tombstones<ObjectRef>,
    sequence: Sequence,
    /// When the latest list began, and so the watch that follows it.
    list_began: Sequence,
}

struct Entry<M> {
    object: Arc<Object<M>>,
    recorded: Sequence,
    /// The latest list has returned this key.
    is_listed: bool,
    /// Only a reply has told of this version so far.
    is_ahead_of_watch: bool,
    tally: Option<Arc<Tally>>,
}

/// An object with its counters, if anything has been counted.
pub type Counted<M> = (Arc<Object<M>>, Option<Arc<Tally>>);

impl<M> Default for Store<M> {
    fn default() -> Self {
        Self {
            entries: HashMap::new(),
            by_owner: HashMap::new(),
            tombstones_by_uid: Tombstones::default(),
            tombstones_by_name: Tombstones::default(),
            sequence: Sequence::default(),
            list_began: Sequence::default(),
        }
    }
}

impl<M> Store<M> {
    pub fn get(&self, key: &ObjectRef) -> Option<&Arc<Object<M>>> {
        self.entries.get(key).map(|entry| &entry.object)
    }

    /// Whether the watch has delivered the version that is held, and so every change to this kind before it.
    pub fn is_followed(&self, key: &ObjectRef) -> bool {
        self.entries.get(key).is_some_and(|entry| !entry.is_ahead_of_watch)
    }

    pub fn keys(&self) -> impl Iterator<Item = &ObjectRef> {
        self.entries.keys()
    }

    pub fn list_versions(&self) -> BTreeMap<ObjectRef, u64> {
        self.entries.iter().map(|(key, entry)| (key.clone(), entry.object.meta.version)).collect()
    }

    pub fn owners(&self) -> impl Iterator<Item = &ObjectRef> {
        self.by_owner.keys()
    }

    pub fn tally(&mut self, key: &ObjectRef) -> Option<&mut Tally> {
        Some(Arc::make_mut(self.entries.get_mut(key)?.tally.get_or_insert_default()))
    }

    pub fn counted(&self, shards: ShardSet) -> impl Iterator<Item = Counted<M>> {
        let entries = self.entries.iter().filter(move |(key, _)| shards.covers(key.namespace()));
        entries.map(|(_, entry)| (entry.object.clone(), entry.tally.clone()))
    }

    pub fn children_by_name(&self, parent: &ObjectRef) -> impl Iterator<Item = &Arc<Object<M>>> + use<'_, M> {
        self.by_owner.get(parent).into_iter().flatten().filter_map(|key| self.get(key))
    }

    /// Oldest first.
    pub fn children_of(&self, parent: &Meta) -> Vec<Arc<Object<M>>> {
        let named = self.children_by_name(&parent.key);
        let mut children: Vec<_> = named.filter(|child| child.meta.is_child_of(parent)).cloned().collect();
        children.sort_by(|a, b| (a.meta.created, &a.meta.key).cmp(&(b.meta.created, &b.meta.key)));
        children
    }

    pub fn begin_request(&mut self) -> Sequence {
        self.sequence.0 += 1;
        self.sequence
    }

    /// Whether this version is news. Asking first saves decoding the echo of each of our own writes.
    pub fn admits(&mut self, key: &ObjectRef, uid: &str, version: u64, source: Source) -> bool {
        let (began, is_reply) = match source {
            Source::Reply(began) => (began, true),
            Source::List | Source::Watch => (self.list_began, false),
        };
        let applies = |tombstone: &Tombstone| tombstone.recorded >= began;
        let by_uid = self.tombstones_by_uid.get(uid).filter(applies);
        if by_uid.is_some_and(|tombstone| is_reply || version <= tombstone.version) {
            return false;
        }
        let Some(entry) = self.entries.get_mut(key) else {
            let by_name = self.tombstones_by_name.get(key).filter(applies);
            return source == Source::List || by_name.is_none_or(|tombstone| version > tombstone.version);
        };
        let cached_version = entry.object.meta.version;
        entry.is_listed |= source == Source::List;
        entry.is_ahead_of_watch &= is_reply || version < cached_version;
        let began_later = source != Source::Watch && began > entry.recorded;
        version > cached_version || (began_later && version < cached_version)
    }

    /// Stores an object that [`Store::admits`], and returns the one that it replaces.
    pub fn insert(&mut self, object: Arc<Object<M>>, source: Source) -> Option<Arc<Object<M>>> {
        let meta = &object.meta;
        self.tombstones_by_uid.remove(&meta.uid);
        self.tombstones_by_name.remove(&meta.key);
        let same = self.entries.get_mut(&meta.key).filter(|old| old.object.meta.uid == meta.uid);
        let entry = Entry {
            object: object.clone(),
            recorded: self.sequence,
            is_listed: source == Source::List || same.as_ref().is_some_and(|old| old.is_listed),
            is_ahead_of_watch: matches!(source, Source::Reply(_)),
            tally: same.and_then(|old| old.tally.take()),
        };
        let old = self.entries.insert(meta.key.clone(), entry).map(|entry| entry.object);
        if old.as_ref().map(|old| &old.meta.owner) != Some(&meta.owner) {
            if let Some(old) = &old {
                self.disown(&old.meta);
            }
            if let Some(owner) = &meta.owner {
                self.by_owner.entry(owner.key.clone()).or_default().push(meta.key.clone());
            }
        }
        old
    }

    /// Records that the object `uid` is gone as of `version`, and returns it if it was cached.
    pub fn remove(&mut self, key: &ObjectRef, uid: &str, version: u64, now: Duration) -> Option<Arc<Object<M>>> {
        let cached_version = self.get(key).filter(|cached| *cached.meta.uid == *uid).map(|cached| cached.meta.version);
        if cached_version.is_some_and(|cached_version| cached_version > version) {
            return None;
        }
        let version = self.tombstones_by_uid.get(uid).map_or(version, |earlier| earlier.version.max(version));
        let tombstone = Tombstone { version, recorded: self.sequence };
        self.tombstones_by_uid.insert(uid.into(), tombstone, now);
        self.remove_entry(key, Tombstone { version: cached_version?, ..tombstone }, now)
    }

    fn remove_entry(&mut self, key: &ObjectRef, tombstone: Tombstone, now: Duration) -> Option<Arc<Object<M>>> {
        let old = self.entries.remove(key)?.object;
        self.disown(&old.meta);
        self.tombstones_by_name.insert(key.clone(), tombstone, now);
        Some(old)
    }

    /// Records that a live read found nothing of this name.
    pub fn note_absence(&mut self, key: &ObjectRef, now: Duration) {
        if !self.was_vacated(key) {
            let tombstone = Tombstone { version: 0, recorded: self.sequence };
            self.tombstones_by_name.insert(key.clone(), tombstone, now);
        }
    }

    pub fn was_vacated(&self, key: &ObjectRef) -> bool {
        self.tombstones_by_name.get(key).is_some()
    }

    pub fn start_list(&mut self) {
        self.list_began = self.begin_request();
        for entry in self.entries.values_mut() {
            entry.is_listed = false;
        }
    }

    /// Removes and returns the objects that were deleted while the watch was down. `version` is that of the list.
    pub fn end_list(&mut self, version: u64, now: Duration) -> Vec<Arc<Object<M>>> {
        let is_newer_than_list =
            |entry: &Entry<M>| entry.recorded >= self.list_began && entry.object.meta.version > version;
        let deleted = self.entries.values().filter(|entry| !entry.is_listed && !is_newer_than_list(entry));
        let mut deleted: Vec<_> = deleted.map(|entry| entry.object.clone()).collect();
        deleted.sort_by(|a, b| a.meta.key.cmp(&b.meta.key));
        let tombstone = Tombstone { version, recorded: self.sequence };
        for Object { meta, .. } in deleted.iter().map(Arc::as_ref) {
            self.tombstones_by_uid.insert(meta.uid.clone(), tombstone, now);
            self.remove_entry(&meta.key, tombstone, now);
        }
        // A version from before a restore of etcd would hide the next object of that name.
        self.tombstones_by_name.cap_versions(version);
        deleted
    }

    /// Forgets whole namespaces. The objects still exist, so they get no tombstones and can be listed again.
    pub fn evict(&mut self, is_dropped: impl Fn(&ObjectRef) -> bool) -> Vec<Arc<Object<M>>> {
        let evicted = self.entries.extract_if(|key, _| is_dropped(key)).map(|(_, entry)| entry.object);
        let mut evicted: Vec<_> = evicted.collect();
        evicted.sort_by(|a, b| a.meta.key.cmp(&b.meta.key));
        self.by_owner.retain(|owner, _| !is_dropped(owner));
        self.entries.shrink_to_fit();
        self.by_owner.shrink_to_fit();
        evicted
    }

    fn disown(&mut self, child: &Meta) {
        let Some(owner) = &child.owner else { return };
        let Some(children) = self.by_owner.get_mut(&owner.key) else { return };
        children.retain(|key| *key != child.key);
        if children.is_empty() {
            self.by_owner.remove(&owner.key);
        }
    }
}

#[cfg(test)]
mod tests;
