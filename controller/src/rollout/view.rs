//! What a pass knows before it decides anything: validity, and the role of each ReplicaSet.

use std::sync::Arc;

use jiff::Timestamp;
use serin_crds::names::{PAUSE_INCONCLUSIVE_ANALYSIS, PAUSE_INCONCLUSIVE_EXPERIMENT};
use serin_crds::{CanaryStep, FieldError, RolloutSpec, RolloutStatus, Time};

use super::plan::Observed;
use super::{autoscaled, outcomes, revision, route_record, validate, workload};
use crate::index::{Identity, Object, ReplicaSetModel, RolloutModel};
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::{Cause, Purpose, Refusal};
use crate::traffic::applied::AppliedRouting;

pub type ReplicaSet = Object<ReplicaSetModel>;

pub struct View<'a> {
    pub observed: &'a Observed,
    pub rollout: &'a Object<RolloutModel>,
    pub spec: &'a RolloutSpec,
    /// The status as the cluster has it.
    pub stored: &'a RolloutStatus,
    pub identity: Result<&'a Identity, FieldError>,
    pub replicas: i32,
    /// The ReplicaSet of the desired template. With an invalid spec, that of the last valid one.
    pub new: Option<&'a ReplicaSet>,
    /// The same as `new` once that is promoted.
    pub stable: Option<&'a ReplicaSet>,
    /// It is autoscaled, and has no pods on which its update could be tested.
    pub awaits_load: bool,
    /// A kind that it needs has not been listed yet. `identity` is then an error, which status does not report.
    pub awaits_list: bool,
    /// The routes that may hold its weights, unless their Services are another Rollout's.
    pub applied_routing: Option<&'a AppliedRouting>,
    /// The routes that the spec names, if that is valid by itself.
    pub declared_routing: Option<AppliedRouting>,
    /// The spec has stopped naming a part of `applied_routing`. The update is held until that has been taken back.
    pub is_withdrawing: bool,
    pub now: Timestamp,
}

impl<'a> View<'a> {
    pub fn new(observed: &'a Observed, now: Timestamp) -> Self {
        let rollout = &*observed.family.rollout;
        let (spec, stored) = (&rollout.desired.spec, &rollout.status);
        let with_hash =
            |hash: &str| observed.family.replica_sets.iter().find(|set| *set.hash == *hash).map(Arc::as_ref);
        let identity = validate::check(observed);
        let new = match &identity {
            Ok(identity) => revision::find_new(&observed.family, identity),
            Err(_) => with_hash(&stored.current_pod_hash),
        };
        let stable = with_hash(&stored.stable_rs);
        let references = &*observed.family.references;
        let mut replicas = workload::resolve_replicas(&observed.family, stable);
        let is_default_unknown =
            spec.replicas.is_none() && spec.workload_ref.is_some() && references.workload().is_none();
        if is_default_unknown || (replicas < 0 && stored.abort) {
            replicas = stable.and_then(|stable| stable.desired_replicas).unwrap_or(replicas);
        }

        let awaits_list = references.awaits_a_list();
        let applied_routing = rollout.applied_routing.as_deref();
        let applied_routing =
            applied_routing.filter(|applied| !route_record::is_foreign(applied, &rollout.meta.key, references));
        let selected_routes = references.routes().map(|route| &route.meta.key);
        let declared_routing = rollout
            .desired
            .declared_routed_canary()
            .and_then(|canary| AppliedRouting::from_strategy(canary, selected_routes));
        let is_withdrawing = rollout.desired.identity.is_ok()
            && !awaits_list
            && applied_routing.is_some_and(|applied| {
                declared_routing.as_ref().is_none_or(|declared| !applied.is_subset_of(declared))
            });
        let view = Self {
            observed,
            rollout,
            spec,
            stored,
            identity,
            replicas,
            new,
            stable,
            awaits_load: false,
            awaits_list,
            applied_routing,
            declared_routing,
            is_withdrawing,
            now,
        };
        Self { awaits_load: autoscaled::awaits_load(&view), ..view }
    }

    pub fn time(&self) -> Time {
        Time::new(self.now)
    }

    /// Oldest first.
    pub fn replica_sets(&self) -> impl Iterator<Item = &'a ReplicaSet> + use<'a> {
        self.observed.family.replica_sets.iter().map(Arc::as_ref)
    }

    /// Those that are neither new nor stable, oldest first.
    pub fn others(&self) -> impl Iterator<Item = &'a ReplicaSet> {
        self.replica_sets().filter(|set| !is(set, self.new) && !is(set, self.stable))
    }

    pub fn replica_set_key(&self, hash: &str) -> ObjectRef {
        self.rollout.meta.key.neighbour(Kind::ReplicaSet, &format!("{}-{hash}", self.rollout.name()))
    }

    /// Whether an update can move forward at all. When it cannot, it can still be aborted and scaled.
    pub fn can_advance(&self) -> bool {
        self.identity.is_ok() && self.new.is_some() && !self.awaits_load && !self.is_withdrawing
    }

    /// Whether `status` has an abort with a stable version to return to.
    pub fn is_aborted(&self, status: &RolloutStatus) -> bool {
        status.abort && self.stable.is_some() && !is_promoted(status)
    }

    /// Whether the desired template is the stable one, or an earlier one.
    pub fn is_rollback(&self) -> bool {
        self.new.zip(self.stable).is_some_and(|(new, stable)| age(new) <= age(stable))
    }

    /// Whether the desired template is an earlier one that was once stable. No other rollback may skip a gate.
    pub fn is_rollback_to_former_stable(&self) -> bool {
        self.is_rollback() && self.new.is_some_and(|new| outcomes::was_stable(self, new))
    }

    pub fn is_in_rollback_window(&self) -> bool {
        let Some(((window, new), stable)) = self.spec.rollback_window.as_ref().zip(self.new).zip(self.stable) else {
            return false;
        };
        let between = self.replica_sets().filter(|set| age(new) < age(set) && age(set) < age(stable)).count();
        self.can_advance()
            && age(new) < age(stable)
            && usize::try_from(window.revisions).is_ok_and(|size| between < size)
            && self.is_rollback_to_former_stable()
    }

    /// Whether a user has ordered that no step or gate is to hold this update up.
    pub fn skips_gates(&self, status: &RolloutStatus) -> bool {
        (status.promote_full && self.can_advance()) || self.is_in_rollback_window()
    }

    /// Its available pods, or all that it is to have if they meet the `replicaProgressThreshold` of the new version.
    pub fn counted_as_available(&self, set: &ReplicaSet) -> i32 {
        let threshold = self.spec.canary().and_then(|canary| canary.replica_progress_threshold.as_ref());
        let applies = is(set, self.new) && !self.stored.abort;
        let is_met = applies && threshold.is_some_and(|threshold| threshold.is_met(set.available, set.size));
        if is_met { set.available.max(set.size) } else { set.available }
    }

    pub fn step_count(&self) -> i32 {
        i32::try_from(self.spec.steps().len()).unwrap_or(i32::MAX)
    }

    pub fn step(&self, status: &RolloutStatus) -> Option<&'a CanaryStep> {
        self.spec.steps().get(usize::try_from(status.current_step_index?).ok()?)
    }

    /// `index` as status holds it, which is not at all without steps.
    pub fn step_index(&self, index: i32) -> Option<i32> {
        (self.step_count() > 0).then(|| index.clamp(0, self.step_count()))
    }

    /// The refusal that rules out this write for the rest of the pass.
    pub fn refusal(&self, target: &ObjectRef, purpose: Purpose) -> Option<&'a Refusal> {
        Refusal::among(&self.observed.refusals, target, purpose)
    }

    pub fn find_pod_list_refusal(&self) -> Option<&'a Refusal> {
        self.observed.refusals.iter().find(|refusal| refusal.purpose == Purpose::List)
    }

    pub fn name_is_taken(&self, target: &ObjectRef) -> bool {
        self.refusal(target, Purpose::Create).is_some_and(|refusal| refusal.cause == Cause::NameTaken)
    }

    /// Whether it has routers, and we can see where they send traffic.
    pub fn drives_routers(&self) -> bool {
        self.has_router() && self.are_references_usable()
    }

    /// Whether the spec is valid by itself, and its Services and routes have passed their checks.
    pub fn are_references_usable(&self) -> bool {
        let verdict = self.observed.family.references.verdict.get();
        let is_hidden = verdict.is_some_and(|verdict| verdict.as_ref().is_err_and(|problem| problem.hides_traffic));
        self.rollout.desired.identity.is_ok()
            && !is_hidden
            && !self.awaits_list
            && self.rollout.status_problem.is_none()
    }

    pub fn has_router(&self) -> bool {
        self.spec.canary().is_some_and(|canary| canary.traffic_routing.is_some())
    }
}

/// Orders ReplicaSets by creation. Those times have whole seconds.
fn age(set: &ReplicaSet) -> (Timestamp, i64) {
    (set.meta.created, set.first_revision())
}

pub fn is(set: &ReplicaSet, role: Option<&ReplicaSet>) -> bool {
    role.is_some_and(|holder| holder.meta.key == set.meta.key)
}

pub fn is_promoted(status: &RolloutStatus) -> bool {
    !status.stable_rs.is_empty() && status.stable_rs == status.current_pod_hash
}

/// Clients resume by removing the conditions, and leave `controllerPause` to show that there were some.
pub fn was_resumed(status: &RolloutStatus) -> bool {
    status.controller_pause && status.pause_conditions.is_empty()
}

/// Whether it waits for a user because an analysis or Experiment could not decide.
pub fn is_inconclusive(status: &RolloutStatus) -> bool {
    [PAUSE_INCONCLUSIVE_ANALYSIS, PAUSE_INCONCLUSIVE_EXPERIMENT].iter().any(|reason| is_paused_for(status, reason))
}

pub fn is_paused_for(status: &RolloutStatus, reason: &str) -> bool {
    status.pause_conditions.iter().any(|pause| pause.reason == reason)
}
