use super::*;
use crate::index::object::Owner;
use crate::runtime::object::Kind;

const NOW: Duration = Duration::ZERO;
/// To a request that began before everything else.
const EARLY_REPLY: Source = Source::Reply(Sequence(0));

fn meta(kind: Kind, name: &str, uid: &str, version: u64) -> Meta {
    let key = ObjectRef::new(kind, "shop", name);
    Meta { key, uid: uid.into(), version, generation: 1, created: Default::default(), owner: None, changed: NOW }
}

fn key(name: &str) -> ObjectRef {
    ObjectRef::new(Kind::ReplicaSet, "shop", name)
}

fn offer(store: &mut Store<()>, name: &str, uid: &str, version: u64, source: Source) {
    let owner = Owner { key: ObjectRef::new(Kind::Rollout, "shop", "web"), uid: "parent".into() };
    let meta = Meta { owner: Some(owner), ..meta(Kind::ReplicaSet, name, uid, version) };
    if store.admits(&meta.key, uid, version, source) {
        store.insert(Arc::new(Object { meta, model: () }), source);
    }
}

fn version(store: &Store<()>, name: &str) -> Option<u64> {
    store.get(&key(name)).map(|object| object.meta.version)
}

#[test]
fn a_lagging_watch_does_not_undo_a_reply() {
    let mut store = Store::default();
    offer(&mut store, "a", "1", 7, EARLY_REPLY);
    offer(&mut store, "a", "1", 5, Source::Watch);
    assert_eq!((version(&store, "a"), store.is_followed(&key("a"))), (Some(7), false));
    offer(&mut store, "a", "1", 7, Source::Watch);
    assert!(store.is_followed(&key("a")));
}

#[test]
fn neither_a_late_reply_nor_a_late_event_raises_the_dead() {
    let mut store = Store::default();
    store.remove(&key("a"), "1", 9, NOW);
    offer(&mut store, "a", "1", 8, EARLY_REPLY);
    assert_eq!(version(&store, "a"), None);

    offer(&mut store, "b", "2", 10, Source::Watch);
    store.remove(&key("b"), "2", u64::MAX, NOW);
    offer(&mut store, "b", "2", 11, Source::Watch);
    assert_eq!(version(&store, "b"), None);
}

#[test]
fn an_object_that_left_the_filter_can_return() {
    let mut store = Store::default();
    offer(&mut store, "a", "1", 1, Source::Watch);
    store.remove(&key("a"), "1", 2, NOW);
    offer(&mut store, "a", "1", 3, Source::Watch);
    offer(&mut store, "a", "1", 4, EARLY_REPLY);
    assert_eq!(version(&store, "a"), Some(4));
}

#[test]
fn the_death_of_a_namesake_spares_its_successor() {
    let mut store = Store::default();
    offer(&mut store, "a", "new", 5, EARLY_REPLY);
    assert!(store.remove(&key("a"), "old", 4, NOW).is_none());
    assert_eq!(version(&store, "a"), Some(5));
}

#[test]
fn the_death_of_a_successor_does_not_bring_its_namesake_back() {
    let mut store = Store::default();
    offer(&mut store, "a", "new", 5, EARLY_REPLY);
    store.remove(&key("a"), "new", u64::MAX, NOW);
    offer(&mut store, "a", "old", 3, Source::Watch);
    assert_eq!(version(&store, "a"), None);
    offer(&mut store, "a", "newest", 9, Source::Watch);
    assert_eq!(version(&store, "a"), Some(9));
}

#[test]
fn a_relist_drops_only_what_vanished() {
    let mut store = Store::default();
    for (name, version) in [("same", 1), ("vanished", 2), ("written", 3), ("restored", 40)] {
        offer(&mut store, name, name, version, Source::Watch);
    }
    store.start_list();
    offer(&mut store, "created", "created", 50, EARLY_REPLY);
    offer(&mut store, "written", "written", 51, EARLY_REPLY);
    for (name, version) in [("same", 1), ("written", 3), ("restored", 4)] {
        offer(&mut store, name, name, version, Source::List);
    }
    let vanished = store.end_list(10, NOW);

    assert_eq!(vanished.iter().map(|object| object.meta.key.name()).collect::<Vec<_>>(), ["vanished"]);
    let held = ["same", "vanished", "written", "restored", "created"].map(|name| version(&store, name));
    assert_eq!(held, [Some(1), None, Some(51), Some(4), Some(50)]);
}

#[test]
fn what_was_evicted_leaves_nothing_behind_and_can_return_unchanged() {
    let mut store = Store::default();
    offer(&mut store, "a", "1", 7, Source::Watch);
    assert_eq!(store.evict(|key| key.namespace() == "shop").len(), 1);
    assert!(store.entries.is_empty() && store.by_owner.is_empty());
    offer(&mut store, "a", "1", 7, Source::Watch);
    assert_eq!(version(&store, "a"), Some(7));
}

#[test]
fn children_belong_to_a_uid_and_leave_nothing_behind() {
    let mut store = Store::default();
    offer(&mut store, "a", "1", 1, Source::Watch);
    assert_eq!(store.children_of(&meta(Kind::Rollout, "web", "parent", 1)).len(), 1);
    assert!(store.children_of(&meta(Kind::Rollout, "web", "recreated", 1)).is_empty());

    store.remove(&key("a"), "1", 2, NOW);
    assert!(store.by_owner.is_empty());
}

fn list(store: &mut Store<()>, objects: &[(&str, u64)], list_version: u64) {
    store.start_list();
    for (name, version) in objects {
        offer(store, name, name, *version, Source::List);
    }
    store.end_list(list_version, NOW);
}

#[test]
fn a_read_or_list_that_began_later_outranks_a_tombstone() {
    for deleted_version in [9, u64::MAX] {
        let mut store = Store::default();
        list(&mut store, &[("read", 1), ("listed", 2)], 2);
        let earlier = store.begin_request();
        for name in ["read", "listed"] {
            store.remove(&key(name), name, deleted_version, NOW);
        }
        offer(&mut store, "read", "read", 1, Source::Reply(earlier));
        assert_eq!(version(&store, "read"), None);

        let later = store.begin_request();
        offer(&mut store, "read", "read", 1, Source::Reply(later));
        assert_eq!(version(&store, "read"), Some(1));
        list(&mut store, &[("listed", 2)], 2);
        assert_eq!(version(&store, "listed"), Some(2));
    }
}

#[test]
fn an_initial_event_that_arrives_after_a_list_by_watch_has_ended_restores_its_object() {
    let mut store = Store::default();
    list(&mut store, &[("a", 7)], 7);
    list(&mut store, &[], 0);
    offer(&mut store, "a", "a", 7, Source::Watch);
    assert_eq!(version(&store, "a"), Some(7));
}

#[test]
fn after_a_restore_lower_versions_replace_entries_and_reuse_names() {
    let mut store = Store::default();
    list(&mut store, &[("changed", 90), ("deleted", 91), ("created", 92)], 92);
    store.remove(&key("deleted"), "deleted", 93, NOW);
    let read = store.begin_request();
    offer(&mut store, "changed", "changed", 5, Source::Reply(read));
    assert_eq!(version(&store, "changed"), Some(5));

    list(&mut store, &[("changed", 5)], 10);
    offer(&mut store, "deleted", "new-1", 11, Source::Watch);
    offer(&mut store, "created", "new-2", 12, Source::Watch);
    assert_eq!(["deleted", "created"].map(|name| version(&store, name)), [Some(11), Some(12)]);
}

#[test]
fn an_object_that_was_written_and_deleted_before_a_slow_list_is_removed() {
    let mut store = Store::default();
    store.start_list();
    let write = store.begin_request();
    offer(&mut store, "a", "a", 5, Source::Reply(write));
    store.end_list(6, NOW);
    assert_eq!(version(&store, "a"), None);
}
