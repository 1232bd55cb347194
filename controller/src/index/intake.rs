//! How objects of any kind enter and leave the index: by watches, lists and replies, within the shards that are wanted.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::futures::Notified;

use super::coverage::{self, Coverage};
use super::store::{Sequence, Source, Store};
use super::wakes::Wakes;
use super::{Index, Object, State, scaling};
use crate::runtime::object::{Kind, ObjectRef, RawObject};
use crate::runtime::ownership::ShardSet;

/// Runs `$body` with `$store` selecting the store of `$kind` from the state.
macro_rules! with_store {
    ($kind:expr, $store:ident => $body:expr) => {
        with_store!(@match $kind, $store, $body,
            Rollout: rollouts,
            ReplicaSet: replica_sets,
            AnalysisRun: runs,
            Experiment: experiments,
            Job: jobs,
            JobSet: job_sets.sets,
            SetJob: job_sets.jobs,
            Service: referenced.services,
            AnalysisTemplate: referenced.templates,
            ClusterAnalysisTemplate: referenced.cluster_templates,
            ScaledObject: scaling.objects,
            ScaledJob: scaling.scaled_jobs,
            TriggerAuthentication: scaling.authentications,
            ClusterTriggerAuthentication: scaling.cluster_authentications,
            HorizontalPodAutoscaler: scaling.autoscalers,
            ScaledDeployment: scaling.deployments,
            StatefulSet: scaling.stateful_sets,
            WorkerReplicaSet: scaling.replica_sets,
            Worker: scaling.workers,
            WorkJob: scaling.jobs,
            WorkJobPod: scaling.job_pods)
    };
    (@match $kind:expr, $store:ident, $body:expr, $($variant:ident: $($field:ident).+),*) => {
        match $kind {
            $(Kind::$variant => {
                let $store = select(|state| &mut state.$($field).+);
                $body
            })*
            kind if kind.is_route() => {
                let $store = select(move |state| state.referenced.routes.store(kind));
                $body
            }
            kind if kind.is_workload() => {
                let $store = select(move |state| state.referenced.workloads.entry(kind).or_default());
                $body
            }
            _ => Default::default(),
        }
    };
}

trait Select<M>: Fn(&mut State) -> &mut Store<M> {}

impl<M, F: Fn(&mut State) -> &mut Store<M>> Select<M> for F {}

/// Gives a closure the lifetimes that it needs.
fn select<M, F: Fn(&mut State) -> &mut Store<M>>(store: F) -> F {
    store
}

impl Index {
    pub fn uid_of(&self, key: &ObjectRef) -> Option<Box<str>> {
        with_store!(key.kind, store => store(&mut self.state.lock()).get(key).map(|held| held.meta.uid.clone()))
    }

    pub fn list_versions(&self, kind: Kind) -> BTreeMap<ObjectRef, u64> {
        with_store!(kind, store => store(&mut self.state.lock()).list_versions())
    }

    /// Whether the watch has caught up with this object, and so with every earlier change to its kind.
    pub fn is_followed(&self, key: &ObjectRef) -> bool {
        with_store!(key.kind, store => store(&mut self.state.lock()).is_followed(key))
    }

    pub fn ingest(&self, kind: Kind, raw: &RawObject, source: Source) {
        // A JobSet's Job keeps its name from its successor for as long as it is there.
        let is_gone = raw.metadata.deletion_timestamp.is_some() && kind != Kind::SetJob && !scaling::lingers(kind, raw);
        if is_gone || !self.scope.covers(kind, raw) {
            return self.remove(kind, raw);
        }
        with_store!(kind, store => self.insert(store, kind, raw, source));
    }

    pub fn remove(&self, kind: Kind, raw: &RawObject) {
        with_store!(kind, store => self.take_out(store, &ObjectRef::of(kind, raw), raw.uid(), raw.version()));
    }

    /// Called before a request is sent whose response will be ingested.
    pub fn begin_request(&self, kind: Kind) -> Sequence {
        with_store!(kind, store => store(&mut self.state.lock()).begin_request())
    }

    /// Records that we deleted an object or found it gone. `cached_uid` is what was cached before the request was
    /// sent: an object of that name that has arrived since exists.
    pub fn record_deletion(&self, key: &ObjectRef, cached_uid: Option<Box<str>>) {
        match cached_uid {
            Some(uid) => with_store!(key.kind, store => self.take_out(store, key, &uid, u64::MAX)),
            None => {
                with_store!(key.kind, store => store(&mut self.state.lock()).note_absence(key, self.clock.uptime()))
            }
        }
    }

    pub fn start_list(&self, kind: Kind) {
        let state = &mut *self.state.lock();
        state.coverage.start_list(kind);
        with_store!(kind, store => store(state).start_list());
    }

    /// Makes each Rollout and Experiment read its objects live before its next write.
    pub fn require_live_reads(&self) {
        let state = &mut *self.state.lock();
        let keys = state.rollouts.keys().chain(state.experiments.keys());
        state.read_live.extend(keys.map(|key| (key.clone(), None)));
    }

    /// `version` is the list's resourceVersion.
    pub fn end_list(&self, kind: Kind, version: u64) {
        let state = &mut *self.state.lock();
        with_store!(kind, store => for vanished in store(state).end_list(version, self.clock.uptime()) {
            Wakes::wake(state, &self.dispatcher, Some(&*vanished), None);
        });
        state.coverage.end_list(kind);
        self.coverage_changed.notify_waiters();
    }

    /// Starts a list that only adds shards while the watch goes on, and returns those, if `kind` lacks any.
    pub fn start_extra_list(&self, kind: Kind) -> Option<ShardSet> {
        self.state.lock().coverage.start_extra_list(kind)
    }

    /// Of a shard that has been wanted only since the list began, the object may be dead and its deletion ignored.
    /// Otherwise the watch tells of deletions, and only the version says which copy is newer.
    pub fn ingest_extra(&self, kind: Kind, raw: &RawObject) {
        if self.state.lock().coverage.is_listing(kind, raw.namespace()) {
            self.ingest(kind, raw, Source::Watch);
        }
    }

    pub fn end_extra_list(&self, kind: Kind) {
        self.state.lock().coverage.end_list(kind);
        self.coverage_changed.notify_waiters();
    }

    /// Called just before the first lists are asked for.
    pub fn expect_lists(&self, wanted: ShardSet) {
        let state = &mut *self.state.lock();
        (state.coverage, state.first_listed) = (Coverage::expect(wanted, self.scope.kinds()), self.clock.uptime());
    }

    /// From now on admits these shards only, and forgets the others.
    pub fn keep(&self, wanted: ShardSet) {
        let state = &mut *self.state.lock();
        if state.coverage.want(wanted) {
            let is_dropped = |key: &ObjectRef| !coverage::belongs(key.namespace(), wanted);
            for kind in self.scope.kinds() {
                with_store!(kind, store => for dropped in store(state).evict(is_dropped) {
                    Wakes::wake(state, &self.dispatcher, Some(&*dropped), None);
                });
            }
        }
        self.coverage_changed.notify_waiters();
    }

    /// The shards of which every object is here.
    pub fn listed(&self) -> ShardSet {
        self.state.lock().coverage.listed()
    }

    /// Resolves if what is wanted or listed may have changed since this call.
    pub fn coverage_changed(&self) -> Notified<'_> {
        self.coverage_changed.notified()
    }

    fn insert<M: Wakes>(&self, store: impl Select<M>, kind: Kind, raw: &RawObject, source: Source) {
        let key = ObjectRef::of(kind, raw);
        let admits = |state: &mut State| {
            state.coverage.admits(&key) && store(state).admits(&key, raw.uid(), raw.version(), source)
        };
        let previous = {
            let state = &mut *self.state.lock();
            if !admits(state) {
                return;
            }
            store(state).get(&key).cloned()
        };
        // Decoding is the costly part, so it runs without the lock, and the answer above may have changed meanwhile.
        let mut object = Object::decode(kind, raw, previous.as_deref());
        // A Service has no generation to show that it has changed and changed back while its watch lagged.
        let is_news = previous.is_none_or(|previous| previous.differs_from(&object))
            || (kind == Kind::Service && source != Source::Watch);
        if is_news {
            object.meta.changed = self.clock.uptime();
        }
        let object = Arc::new(object);
        let state = &mut *self.state.lock();
        if !admits(state) {
            return;
        }
        // A 404 has no version, so a lagging watch can still deliver what it was about. Only a live read can tell.
        if source == Source::Watch && store(state).was_vacated(&key) {
            let owner =
                object.meta.owner.as_ref().map(|owner| &owner.key).filter(|it| state.rollouts.get(it).is_some());
            if let Some(rollout) = owner.or((kind == Kind::Rollout).then_some(&key)) {
                state.read_live.insert(rollout.clone(), None);
            }
        }
        let old = store(state).insert(object.clone(), source);
        if old.as_ref().is_none_or(|old| old.differs_from(&object)) {
            M::wake(state, &self.dispatcher, old.as_deref(), Some(&object));
        } else {
            state.dependencies.outdate(&key);
        }
        if object
            .needed_kinds(&key)
            .into_iter()
            .fold(false, |is_new, kind| state.referenced.watches.want(kind) | is_new)
        {
            self.optional_kind_wanted.notify_waiters();
        }
    }

    fn take_out<M: Wakes>(&self, store: impl Select<M>, key: &ObjectRef, uid: &str, version: u64) {
        let state = &mut *self.state.lock();
        if state.coverage.admits(key)
            && let Some(old) = store(state).remove(key, uid, version, self.clock.uptime())
        {
            M::wake(state, &self.dispatcher, Some(&old), None);
        }
    }
}
