//! Feeds the index from one kind's watch, and lists that kind again for shards that are gained.

use std::collections::BTreeSet;

use futures::stream::{self, FuturesUnordered};
use futures::{StreamExt, TryStreamExt};
use tokio::sync::oneshot;

use super::api::{ApiError, WatchEvent, WatchFilter};
use super::directory::Directory;
use super::executor::Executor;
use super::notices::{self, WATCH};
use super::object::Kind;
use super::watch_monitor::WatchMonitor;
use crate::index::{Index, Source, Watch};

/// For each kind. Lists are outside the budget, so this is their only limit.
const CONCURRENT_LISTS: usize = 2;

/// Follows `kind` for ever. `synced` hears when the first list is in the index, or why it never will be.
pub async fn follow(executor: &Executor, kind: Kind, synced: oneshot::Sender<Result<(), String>>) {
    let Executor { api, index, .. } = executor;
    let mut synced = Some(synced);
    let mut watch = WatchMonitor::new(executor, kind, api.watch(kind, index.scope().filter(kind)));
    // With one shard there is nothing to leave out of a list.
    let (mut directory, is_sharded) = (Directory::default(), index.listed().out_of() > 1);
    let mut is_listing = true;
    // A list for new shards runs beside the watch, so that the shards already held miss nothing meanwhile.
    let mut extra_list: Option<WatchMonitor> = None;
    loop {
        let coverage_changed = index.coverage_changed();
        if !is_listing && extra_list.is_none() {
            let shards = index.start_extra_list(kind);
            let whole = || vec![(index.scope().namespace.clone(), None)];
            let parts = |shards| if is_sharded { directory.namespaces(shards) } else { whole() };
            extra_list = shards.map(|shards| list_each(executor, kind, parts(shards)));
        }
        let event = tokio::select! {
            biased;
            () = coverage_changed => continue,
            event = watch.next_event() => event,
            Some(event) = async { extra_list.as_mut()?.next_event().await } => {
                match event {
                    Ok(WatchEvent::Listed(object)) => index.ingest_extra(kind, &object),
                    Ok(_) => {
                        extra_list = None;
                        index.end_extra_list(kind);
                    }
                    Err(_) => {}
                }
                continue;
            }
        };
        let event = match event {
            None => return,
            Some(Ok(event)) => event,
            Some(Err(error)) => {
                if let Some(synced) = synced.take_if(|_| watch.failure_count >= attempts_at_start(&error)) {
                    return drop(synced.send(Err(notices::explain(kind, WATCH, &error))));
                }
                // etcd may be restored during an outage. Each kind is then relisted by itself, so for a while the
                // cache mixes old and restored objects.
                if watch.has_listed {
                    index.require_live_reads();
                }
                continue;
            }
        };
        if is_sharded {
            directory.record(&event);
        }
        apply_event(index, kind, &event);
        match event {
            // What the extra list has yet to deliver may have been deleted while the watch was broken.
            WatchEvent::ListStarted => (is_listing, extra_list) = (true, None),
            WatchEvent::ListEnded { .. } => {
                is_listing = false;
                synced.take().map(|synced| synced.send(Ok(())));
            }
            _ => {}
        }
    }
}

fn apply_event(index: &Index, kind: Kind, event: &WatchEvent) {
    match event {
        WatchEvent::ListStarted => index.start_list(kind),
        WatchEvent::Listed(object) => index.ingest(kind, object, Source::List),
        WatchEvent::ListEnded { version } => index.end_list(kind, *version),
        WatchEvent::Established => {}
        WatchEvent::Changed(object) => index.ingest(kind, object, Source::Watch),
        WatchEvent::Removed(object) => index.remove(kind, object),
    }
}

/// Follows each optional kind from when it is first needed. One that fails concerns only the objects that need it.
pub async fn follow_optional_kinds(executor: &Executor) {
    let (mut followed, mut watches) = (BTreeSet::new(), FuturesUnordered::new());
    loop {
        let more_wanted = executor.index.optional_kind_wanted();
        let new_kinds = executor.index.wanted_optional_kinds().into_iter().filter(|kind| followed.insert(*kind));
        watches.extend(new_kinds.map(|kind| follow_optional(executor, kind)));
        tokio::select! {
            biased;
            () = more_wanted => {}
            Some(()) = watches.next() => return,
        }
    }
}

async fn follow_optional(executor: &Executor, kind: Kind) {
    let Executor { api, index, .. } = executor;
    let mut watch = WatchMonitor::new(executor, kind, api.watch(kind, index.scope().filter(kind)));
    while let Some(event) = watch.next_event().await {
        let Ok(event) = event else { continue };
        apply_event(index, kind, &event);
        // With the `list` permission but not `watch`, each list ends and no watch is ever established.
        let is_synced = match event {
            WatchEvent::ListEnded { .. } => !watch.is_failing() || index.watch(kind) == Watch::Starting,
            WatchEvent::Established => true,
            _ => false,
        };
        if is_synced {
            index.set_watch(kind, Watch::Following { api_version: api.api_version(kind) });
        }
    }
}

fn list_each(executor: &Executor, kind: Kind, namespaces: Vec<(Option<String>, Option<u64>)>) -> WatchMonitor<'_> {
    let (api, filter) = (executor.api.clone(), executor.index.scope().filter(kind));
    let list =
        move |(namespace, cached_since)| api.list(kind, WatchFilter { namespace, ..filter.clone() }, cached_since);
    let objects = stream::iter(namespaces).map(list).flatten_unordered(CONCURRENT_LISTS).map_ok(WatchEvent::Listed);
    WatchMonitor::new(executor, kind, objects.chain(stream::iter([Ok(WatchEvent::ListEnded { version: 0 })])).boxed())
}

fn attempts_at_start(error: &ApiError) -> u32 {
    match error.code() {
        // About half a minute, for a busy server.
        Some(410 | 429 | 500..) => 9,
        // About six seconds, for a CRD or a role that was applied together with the controller.
        Some(403 | 404) => 6,
        // A connection may break in the middle of a long list.
        None => 3,
        _ => 1,
    }
}
