//! The compact model of the cluster that planners read.

mod coverage;
mod dependencies;
mod experiment;
mod family;
mod intake;
mod job;
mod job_set_spec;
mod job_sets;
mod links;
mod object;
mod optional;
mod pairs;
mod pod_losses;
mod references;
mod replica_set;
mod rollout;
mod routes;
mod run;
mod run_metadata;
mod salvage;
mod scaling;
mod scope;
mod service;
mod store;
mod template;
mod tombstones;
mod wakes;
mod watch_failures;
mod workload;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

use self::coverage::Coverage;
use self::dependencies::Dependencies;
pub use self::experiment::{Experiment, ExperimentModel};
pub use self::family::{ExperimentFamily, Family, Managed};
pub use self::job::JobModel;
pub use self::job_sets::{JobCondition, JobSet, JobSetFamily, SetJob};
use self::links::Links;
pub use self::object::{Meta, Object};
pub use self::optional::Watch;
pub use self::pairs::Pairs;
pub use self::pod_losses::PodLosses;
use self::references::ReferencedStores;
pub use self::references::{Problem, References, optional_kinds, template_key};
pub use self::replica_set::ReplicaSetModel;
pub use self::rollout::{Desired, Identity, RolloutModel};
pub use self::routes::{Route, RouteModel, Sighting};
pub use self::run::{RunModel, RunState, UnfinishedRun};
pub use self::scaling::{
    Authentication, Authentications, Autoscaling, JobFamily, Life, Lowering, PoolFamily, ScaledFamily, ScaledJob,
    ScaledObject, ScalerSpec, Target, WorkJobModel, Worker,
};
pub use self::scope::{JobSetScope, ScalingScope, Scope};
pub use self::service::ServiceModel;
use self::store::Store;
pub use self::store::{Counted, Sequence, Source};
pub use self::template::TemplateModel;
pub use self::workload::WorkloadModel;
use crate::metrics::tally::Tally;
use crate::notifications::Notifier;
use crate::runtime::budget::Priority;
use crate::runtime::clock::Clock;
use crate::runtime::dispatch::Dispatcher;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::ownership::ShardSet;

pub struct Index {
    scope: Scope,
    clock: Arc<dyn Clock>,
    dispatcher: Arc<Dispatcher>,
    state: Mutex<State>,
    /// Not a `watch` channel, which wakes its receivers in a random order: a simulation must repeat exactly.
    coverage_changed: Notify,
    optional_kind_wanted: Notify,
    /// Why the watch of each of these kinds is down. It has its own lock, so that `/readyz` never waits for `state`.
    watch_failures: Mutex<BTreeMap<Kind, Arc<str>>>,
}

#[derive(Default)]
struct State {
    rollouts: Store<RolloutModel>,
    replica_sets: Store<ReplicaSetModel>,
    runs: Store<RunModel>,
    experiments: Store<ExperimentModel>,
    jobs: Store<JobModel>,
    referenced: ReferencedStores,
    scaling: scaling::Stores,
    job_sets: job_sets::Stores,
    /// From each Rollout, the objects whose annotations say that it manages them.
    managed: Links,
    /// From each namespace, its ReplicaSets that nothing controls.
    orphans: Links,
    dependencies: Dependencies,
    coverage: Coverage,
    /// The first lists are live reads, made after this uptime.
    first_listed: Duration,
    /// When a Rollout or Experiment was last read live, if not by the first lists. `None` when something may be missing:
    /// after a write of unknown fate, or when it has come with a run that another instance may still have.
    read_live: HashMap<ObjectRef, Option<Duration>>,
    /// Rollouts that came with a run or an Experiment in their status, until their first pass.
    newcomers: HashSet<ObjectRef>,
    /// From each routed Rollout's last plan.
    sightings: HashMap<ObjectRef, Sighting>,
    pod_losses: HashMap<ObjectRef, PodLosses>,
    /// Rollouts that were deleted while their routes may have had a canary weight, until that is withdrawn.
    deleted_rollouts: HashMap<ObjectRef, Arc<Object<RolloutModel>>>,
    /// Hears of each change to a Rollout, if notifications are on.
    notifier: Weak<Notifier>,
}

/// Every object that has series of its own.
pub struct Census {
    pub rollouts: Vec<Counted<RolloutModel>>,
    pub runs: Vec<Counted<RunModel>>,
    pub experiments: Vec<Counted<ExperimentModel>>,
    pub templates: Vec<Counted<TemplateModel>>,
}

impl Index {
    pub fn new(scope: Scope, clock: Arc<dyn Clock>, dispatcher: Arc<Dispatcher>) -> Self {
        let state = Mutex::new(State { first_listed: clock.uptime(), ..State::default() });
        let (coverage_changed, optional_kind_wanted) = (Notify::new(), Notify::new());
        Self {
            scope,
            clock,
            dispatcher,
            state,
            coverage_changed,
            optional_kind_wanted,
            watch_failures: Mutex::default(),
        }
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub(crate) fn set_notifier(&self, notifier: &Arc<Notifier>) {
        self.state.lock().notifier = Arc::downgrade(notifier);
    }

    pub(crate) fn notifier(&self) -> Option<Arc<Notifier>> {
        self.state.lock().notifier.upgrade()
    }

    pub(crate) fn rollout(&self, key: &ObjectRef) -> Option<Arc<Object<RolloutModel>>> {
        self.state.lock().rollouts.get(key).cloned()
    }

    /// No change can come between the look and what `act` does, which must not call the index.
    pub(crate) fn with_rollout(&self, key: &ObjectRef, act: impl FnOnce(&Arc<Object<RolloutModel>>)) {
        self.state.lock().rollouts.get(key).map(act);
    }

    /// Oldest first.
    pub(crate) fn runs_of(&self, owner: &Meta) -> Vec<Arc<Object<RunModel>>> {
        self.state.lock().runs.children_of(owner)
    }

    pub fn run(&self, key: &ObjectRef) -> Option<Arc<Object<RunModel>>> {
        self.state.lock().runs.get(key).cloned()
    }

    pub fn job(&self, key: &ObjectRef) -> Option<Arc<Object<JobModel>>> {
        self.state.lock().jobs.get(key).cloned()
    }

    pub fn jobs_of(&self, run: &Meta) -> Vec<Arc<Object<JobModel>>> {
        self.state.lock().jobs.children_of(run)
    }

    /// The runs and Experiments whose owner has this name, whatever its uid.
    pub fn followers_of(&self, owner: &ObjectRef) -> Vec<Meta> {
        let state = self.state.lock();
        let runs = state.runs.children_by_name(owner).map(|run| run.meta.clone());
        runs.chain(state.experiments.children_by_name(owner).map(|it| it.meta.clone())).collect()
    }

    /// Has an optional kind watched from now on.
    pub fn want(&self, kind: Kind) {
        if self.state.lock().referenced.watches.want(kind) {
            self.optional_kind_wanted.notify_waiters();
        }
    }

    pub fn wanted_optional_kinds(&self) -> Vec<Kind> {
        self.state.lock().referenced.watches.wanted().collect()
    }

    /// Resolves if there may be another since this call.
    pub fn optional_kind_wanted(&self) -> Notified<'_> {
        self.optional_kind_wanted.notified()
    }

    pub fn watch(&self, kind: Kind) -> Watch {
        self.state.lock().referenced.watches.get(kind)
    }

    pub fn set_watch(&self, kind: Kind, watch: Watch) {
        let state = &mut *self.state.lock();
        if state.referenced.watches.set(kind, watch) {
            wakes::wake_dependents(state, &self.dispatcher, &references::whole_kind(kind));
        }
    }

    /// Of these shards only, so that no two replicas report the same object.
    pub fn census(&self, shards: ShardSet) -> Census {
        let State { rollouts, runs, experiments, referenced, .. } = &*self.state.lock();
        let templates = referenced.templates.counted(shards).chain(referenced.cluster_templates.counted(shards));
        Census {
            rollouts: rollouts.counted(shards).collect(),
            runs: runs.counted(shards).collect(),
            experiments: experiments.counted(shards).collect(),
            templates: templates.collect(),
        }
    }

    /// Counts something of a Rollout, run or Experiment. Returns false if `key` is none of these, or is not held.
    pub fn tally(&self, key: &ObjectRef, count: impl FnOnce(&mut Tally)) -> bool {
        let state = &mut *self.state.lock();
        let tally = match key.kind {
            Kind::Rollout => state.rollouts.tally(key),
            Kind::Experiment => state.experiments.tally(key),
            _ => state.runs.tally(key),
        };
        tally.map(count).is_some()
    }

    pub fn set_read_live(&self, key: &ObjectRef, uptime: Option<Duration>) {
        let mut state = self.state.lock();
        if state.rollouts.get(key).is_some() || state.experiments.get(key).is_some() {
            state.read_live.insert(key.clone(), uptime);
        }
    }

    pub fn set_sighting(&self, rollout: &ObjectRef, sighting: Option<Sighting>) {
        let mut state = self.state.lock();
        match sighting.filter(|_| state.rollouts.get(rollout).is_some()) {
            Some(sighting) => state.sightings.insert(rollout.clone(), sighting),
            None => state.sightings.remove(rollout),
        };
    }

    pub fn wake_everything(&self) {
        let state = self.state.lock();
        // An owner that is not here may have moved to another instance, and then its runs have to follow.
        let owners = state.runs.owners().chain(state.experiments.owners()).chain(state.managed.sources());
        let held = state.rollouts.keys().chain(state.runs.keys()).chain(state.experiments.keys());
        let optional = state.scaling.keys().chain(state.job_sets.sets.keys());
        let keys: BTreeSet<_> = held.chain(owners).chain(optional).cloned().collect();
        keys.into_iter().for_each(|key| self.dispatcher.wake(key, Priority::Normal));
    }
}
