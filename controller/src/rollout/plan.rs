//! One pass over a Rollout, as a pure function.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use serin_crds::names::PHASE_DEGRADED;
use serin_crds::{FieldError, RolloutDurationStatus, RolloutStatus};

use super::draft::Draft;
use super::revision::Revision;
use super::view::{ReplicaSet, View};
use super::waiting::Waiting;
use super::{
    abort, adoption, autoscaled, background, capacity, duration, economy, ephemeral, experiments, gates, history,
    orders, outcomes, pod_health, progress, release, restart, revision, route_record, status, steps, workload,
};
use crate::index::{Family, Sighting, Watch};
use crate::runtime::object::{Kind, ObjectRef, RawObject};
use crate::runtime::pods::Pod;
use crate::runtime::write::{Purpose, Refusal, Write};
use crate::traffic::load_balancers::{Answer, Question};

/// Missing references are read one by one. The first few are enough to find one that is truly missing.
const MOST_MISSING_READS: usize = 16;
/// For this long after a start, an abort that has already been answered waits for the first lists. Otherwise each
/// restart would read the routes of every aborted Rollout.
const STARTUP_LIST_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Observed {
    pub family: Family,
    /// Nothing in `family` predates our ownership, and no write of ours has an unknown fate.
    pub trusted: bool,
    /// `family` was read live during this pass.
    pub live: bool,
    /// The writes that failed during this pass.
    pub refusals: Vec<Refusal>,
    pub sees_cluster_templates: bool,
    /// How many objects are waiting for a pass, or in one.
    pub backlog: usize,
    /// To compare with when each object changed.
    pub uptime: Duration,
    pub verifies_load_balancers: bool,
    /// To the last question that a plan asked.
    pub load_balancer_answer: Option<Arc<Answer>>,
    /// The ReplicaSets of the live read, with their templates.
    pub live_sets: Vec<RawObject>,
    /// Just listed, if a plan asked for them.
    pub pods: Option<Vec<Pod>>,
    /// Without this, the pod health check asks for no list, and goes by the failures that are stored.
    pub checks_pods: bool,
    /// How long an update waits for a result of its background analysis.
    pub no_data_timeout: Duration,
    /// Those of [`Plan::unwatched_routes`] for which a live read in this pass returned 404.
    pub absent_routes: Vec<ObjectRef>,
    /// Why a kind that the Rollout needs may be stale in `family`.
    pub watch_failure: Option<Arc<str>>,
}

impl Observed {
    /// Takes `family` for the truth, with nothing else going on.
    pub fn as_is(family: Family) -> Self {
        Self {
            family,
            trusted: true,
            live: true,
            refusals: Vec::new(),
            sees_cluster_templates: true,
            backlog: 0,
            uptime: Duration::ZERO,
            verifies_load_balancers: false,
            load_balancer_answer: None,
            live_sets: Vec::new(),
            pods: None,
            checks_pods: false,
            no_data_timeout: Duration::MAX,
            absent_routes: Vec::new(),
            watch_failure: None,
        }
    }
}

#[derive(Debug)]
pub enum Decision {
    Act(Box<Plan>),
    /// Read these objects live, and ask again.
    ReadLive(Vec<ObjectRef>),
    /// List the pods that have these labels, and ask again.
    ListPods(String),
}

#[derive(Debug)]
pub struct Plan {
    /// In order. Each may rely on those before it, and status comes last.
    pub writes: Vec<Write>,
    pub status: RolloutStatus,
    pub wake_at: Option<Timestamp>,
    pub waiting: Waiting,
    /// For AWS, once the writes are made.
    pub question: Option<Question>,
    /// For the next plan.
    pub sighting: Option<Sighting>,
    /// The attempts that end once the writes are made.
    pub attempts: Vec<RolloutDurationStatus>,
    /// Routes to withdraw from whose kind has no working watch. They are worth a live read, and then another plan.
    pub unwatched_routes: Vec<ObjectRef>,
}

impl Plan {
    fn only(writes: Vec<Write>, status: RolloutStatus, waiting: Waiting) -> Self {
        Self {
            writes,
            status,
            wake_at: None,
            waiting,
            question: None,
            sighting: None,
            attempts: Vec::new(),
            unwatched_routes: Vec::new(),
        }
    }
}

pub fn plan(observed: &Observed, now: Timestamp) -> Decision {
    let rollout = &observed.family.rollout;
    if let Some(problem) = rollout.status_problem.as_ref().filter(|_| !rollout.status.abort) {
        return Decision::Act(Box::new(report_unreadable_status(observed, problem)));
    }
    let view = View::new(observed, now);
    let mut draft = Draft::new(&view);
    decide(&view, &mut draft);
    let (mut needs_live_view, mut needs_pods) = (draft.needs_live_view, draft.needs_pods);
    let mut plan = draft.finish();
    let list_wait = get_remaining_list_wait(&view);
    if view.awaits_list && !(view.is_aborted(&plan.status) && list_wait.is_zero()) {
        (plan, needs_live_view, needs_pods) = (retain_scaling(&view, plan), false, false);
        plan.wake_at = now.checked_add(list_wait).ok().filter(|_| !list_wait.is_zero());
    }
    if !observed.live && (needs_live_view || (!observed.trusted && !plan.writes.is_empty())) {
        return Decision::ReadLive(basis(&view));
    }
    match view.spec.selector.as_ref().filter(|_| needs_pods) {
        Some(selector) => Decision::ListPods(selector.to_string()),
        None => Decision::Act(Box::new(plan)),
    }
}

/// How much longer an abort waits for the first lists: not at all, unless another process began it and it has routes.
fn get_remaining_list_wait(view: &View) -> Duration {
    let Observed { family, uptime, .. } = view.observed;
    let has_routes = view.has_router() || view.applied_routing.is_some();
    if view.stored.aborted_at.is_none() || family.sighting.is_some() || !has_routes {
        return Duration::ZERO;
    }
    let first_seen = view.replica_sets().map(|set| set.meta.changed).fold(view.rollout.meta.changed, Duration::min);
    (first_seen + STARTUP_LIST_TIMEOUT).saturating_sub(*uptime)
}

/// While a list is awaited, only an abort and a change of `spec.replicas` are acted on.
fn retain_scaling(view: &View, mut plan: Plan) -> Plan {
    let is_resized = |set: &ReplicaSet| set.desired_replicas.is_some_and(|replicas| replicas != view.replicas);
    let has_new_replicas =
        view.stable.is_some_and(is_resized) || view.replica_sets().any(|set| set.size > 0 && is_resized(set));
    plan.writes
        .retain(|write| has_new_replicas && matches!(write.purpose, Purpose::Switch | Purpose::Route | Purpose::Scale));
    let mut draft = Draft::new(view);
    if view.observed.watch_failure.is_some() {
        status::set_blocked(view, &mut draft);
    }
    let report = draft.finish();
    plan.writes.extend(report.writes);
    Plan::only(plan.writes, report.status, Waiting::Routes)
}

fn decide(view: &View, draft: &mut Draft) {
    // The scale subresource cannot serve an absent size. The write makes a new generation, which the next pass reports.
    if view.spec.replicas.is_none() && !workload::is_unresolved(view) && draft.write(default_replicas(view)) {
        return;
    }
    if adoption::adopt(view, draft) {
        return;
    }
    let revision = revision::reconcile(view, draft);
    match revision {
        Revision::Collided => return,
        // All else relies on the reset, so it waits until that is stored.
        Revision::Started => {
            route_record::update(view, draft);
        }
        Revision::Unchanged => {
            orders::obey(view, draft);
            if !(view.awaits_load && autoscaled::was_awaiting(view)) {
                gates::consult(view, draft);
                experiments::consult(view, draft);
            }
            pod_health::check(view, draft);
            ephemeral::update_templates(view, draft);
            if route_record::update(view, draft) {
                draft.store_annotations();
            }
            let capacity = capacity::reconcile(view, draft);
            steps::advance(view, draft, &capacity);
            autoscaled::suspend(view, draft);
            restart::advance(view, draft);
            history::prune(view, draft);
            release::unnamed(view, draft);
            ephemeral::update_pods(view, draft);
        }
    }
    pod_health::report(view, draft);
    background::report(view, draft);
    outcomes::record(view, draft);
    status::count_pods(view, draft);
    if !view.awaits_list {
        workload::follow(view, draft);
    }
    progress::track(view, draft);
    duration::track(view, draft);
    abort::set_condition(view, draft);
    status::conclude(view, draft);
    economy::defer_counts(view, draft);
}

fn default_replicas(view: &View) -> Write {
    Write::merge(&view.rollout.meta, Purpose::Annotate, json!({"spec": {"replicas": view.replicas}}))
}

/// The objects that a decision rests on, including those that status names and the index lacks.
fn basis(view: &View) -> Vec<ObjectRef> {
    let Family { rollout, replica_sets, references, .. } = &view.observed.family;
    let key = &rollout.meta.key;
    let hashes = [&view.stored.stable_rs, &view.stored.current_pod_hash].into_iter().filter(|hash| !hash.is_empty());
    let named_sets = hashes.map(|hash| view.replica_set_key(hash));
    let sets_in_use = replica_sets.iter().filter(|set| !set.drained).map(|set| set.meta.key.clone());
    let runs = view.stored.current_runs().map(|name| key.neighbour(Kind::AnalysisRun, name));
    let services = references.services.iter().map(|(key, _)| key);
    let is_followed = |key: &&ObjectRef| matches!(references.watch(key.kind), Watch::Following { .. });
    let experiment = Some(&view.stored.canary.current_experiment).filter(|name| !name.is_empty());
    let experiment = experiment.map(|name| key.neighbour(Kind::Experiment, name));
    let routes = references.route_keys().chain(references.workload_key()).chain(&experiment).filter(is_followed);
    let routes = routes.filter(|route| view.observed.sees_cluster_templates || route.namespace() == key.namespace());
    let readable = |key: &&ObjectRef| view.observed.sees_cluster_templates || key.kind != Kind::ClusterAnalysisTemplate;
    let missing = references.missing().filter(readable).take(MOST_MISSING_READS);

    let mut keys: Vec<_> =
        named_sets.chain(sets_in_use).chain(runs).chain(services.chain(missing).chain(routes).cloned()).collect();
    keys.extend(adoption::may_be_orphans(view));
    keys.push(key.clone());
    keys.sort();
    keys.dedup();
    keys
}

/// Status holds the step and the user's orders, so nothing is safe to do without it.
fn report_unreadable_status(observed: &Observed, problem: &FieldError) -> Plan {
    let rollout = &observed.family.rollout;
    let message = format!("The status cannot be read, so nothing is changed: {problem}; correct or remove that field");
    let status = RolloutStatus { phase: PHASE_DEGRADED.into(), message, ..RolloutStatus::default() };
    let patch = json!({"phase": status.phase, "message": status.message});
    let write = (status != rollout.status).then(|| Write::status(&rollout.meta, patch));
    Plan::only(write.into_iter().collect(), status, Waiting::ValidSpec(problem.clone()))
}
