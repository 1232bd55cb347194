//! Takes traffic off the recorded routes one by one: those that the spec no longer names, or after an abort all of
//! them, even if the spec or some of its objects are unusable.
//!
//! Stable grows first, and weights fall as its pods become available. Unless the update is aborted, the canary keeps
//! its pods and its selectors until the drain period has passed and the record has been replaced.

use std::collections::BTreeSet;

use serin_crds::validation;
use xxhash_rust::xxh3::xxh3_64;

use super::aim::Aim;
use super::ground::{Fork, Ground, Mode};
use super::weights::{Outcome, bounds};
use super::{guests, record, selectors, sizes};
use crate::index::{Family, Sighting, Watch};
use crate::rollout::abort::Reason;
use crate::rollout::draft::Draft;
use crate::rollout::view::View;
use crate::rollout::waiting::Waiting;
use crate::runtime::write::{Change, Purpose, Write};
use crate::traffic::applied::{self, AppliedRouting, RouteSettings};
use crate::traffic::withdrawal::{RouteError, Withdrawal};
use crate::traffic::{self, Order, Shift, Sides};

/// Returns false if there is no ReplicaSet to send traffic to.
pub fn withdraw(view: &View, applied: &AppliedRouting, draft: &mut Draft) -> bool {
    let canary = applied.to_strategy(view.spec.canary().cloned().unwrap_or_default());
    let mode = if view.is_aborted(&draft.status) { Mode::Abort } else { Mode::Withdrawal };
    let Some(mut ground) = Ground::survey_recorded(view, &canary, mode) else { return false };
    ground.guests = guests::known(&view.observed.family);
    if view.is_withdrawing && view.rollout.annotations.get(applied::ANNOTATION).is_none() {
        // It was inferred from the previous spec, which a restart would lose.
        draft.annotate(applied::ANNOTATION, Some(applied.to_json()));
        draft.store_annotations();
    }
    request_unwatched_routes(view, applied, draft);

    let aim = Aim { weight: Some(0), ..Aim::default() };
    let mut progress = Progress::default();
    let mut routes = shift_routes(&ground, applied, &aim, draft, &mut progress);
    ground.sighting = time_routes(view, &progress, routes.has_writes);
    routes.is_settled &= ground.everything_has_settled();
    let selections = selectors::follow(&ground, &aim, &routes, draft);
    if mode == Mode::Abort {
        sizes::follow(&ground, &aim, &routes, &selections, draft);
    } else {
        sizes::restore_stable(&ground, draft);
    }
    record(&ground, &routes, draft);

    draft.sighting = Some(ground.sighting);
    if let Some(time) = ground.next_settling() {
        draft.wake_at(time);
        draft.news.traffic_wait = routes.has_arrived.then_some(Waiting::DrainUntil(time));
    }
    draft.news.services_lag = true;
    let is_drained = routes.has_arrived && routes.is_settled && !draft.has_write(Purpose::Switch);
    if view.is_withdrawing && is_drained && view.are_references_usable() {
        release(view, applied, draft);
    }
    true
}

/// What the drain period is timed from.
#[derive(Default)]
struct Progress {
    /// The weights, and which routes exist.
    state: Vec<u8>,
    has_missing_route: bool,
}

fn create_withdrawal<'a>(view: &View<'a>, applied: &'a AppliedRouting, route: &'a RouteSettings) -> Withdrawal<'a> {
    let Family { rollout, references, .. } = &view.observed.family;
    Withdrawal { rollout: &rollout.meta, references, applied, route, absent_keys: &view.observed.absent_routes }
}

fn request_unwatched_routes(view: &View, applied: &AppliedRouting, draft: &mut Draft) {
    let references = &view.observed.family.references;
    draft.unwatched_routes = applied.list_keys(&view.rollout.meta.key);
    draft.unwatched_routes.retain(|key| !matches!(references.watch(key.kind), Watch::Following { .. }));
}

fn shift_routes(
    ground: &Ground,
    applied: &AppliedRouting,
    aim: &Aim,
    draft: &mut Draft,
    progress: &mut Progress,
) -> Outcome {
    let (view, total) = (ground.view, ground.scale.total);
    let mut outcome = Outcome {
        loads: Vec::new(),
        recorded_weight: 0,
        has_arrived: true,
        has_managed_routes: true,
        has_guests: true,
        is_settled: true,
        has_writes: false,
        is_verifiable: false,
        unconfirmed: None,
    };
    for fork in &ground.forks {
        let mut weights = Vec::new();
        for route in &applied.routes {
            let withdrawal = create_withdrawal(view, applied, route);
            let strategy = withdrawal.get_strategy();
            if traffic::routers(&strategy).iter().any(|router| router.uses_ping_pong(&strategy) == fork.is_ping_pong) {
                let shift = choose_shift(ground, fork, aim, draft);
                weights.extend(shift_route(ground, fork, &withdrawal, shift, draft, &mut outcome, progress));
            }
        }
        let canary = weights.iter().copied().max().unwrap_or(0);
        let stable = if fork.routers.is_empty() { 0 } else { total - weights.iter().copied().min().unwrap_or(0) };
        outcome.recorded_weight = outcome.recorded_weight.max(canary);
        outcome.loads.push(Sides { canary, stable });
    }
    if ground.mode == Mode::Abort && has_unsupported_router(view, draft) {
        outcome.is_settled = false;
    }
    outcome
}

/// Reports it too. Another controller may have given the canary a weight there.
pub fn has_unsupported_router(view: &View, draft: &mut Draft) -> bool {
    let error = validation::unsupported(view.spec).filter(|error| error.path.starts_with(traffic::FIELD));
    let Some(error) = error else { return false };
    draft.report_unfinished(Reason::RouterUnsupported, format!("{} is not supported", error.path));
    true
}

fn choose_shift(ground: &Ground, fork: &Fork, aim: &Aim, draft: &mut Draft) -> Shift {
    let (view, stable) = (ground.view, fork.services.stable);
    // Weight 0 would send every request to a Service that is gone. The canary Service moves to stable's pods instead.
    if !view.is_withdrawing && !stable.is_empty() && view.observed.family.references.service(stable).is_none() {
        draft.report_unfinished(Reason::ServiceNotFound, format!("the stable Service {stable:?} does not exist"));
        return Shift::HOLD;
    }
    bounds(ground, fork, aim)
}

/// Returns the canary weights that the route will have.
fn shift_route(
    ground: &Ground,
    fork: &Fork,
    withdrawal: &Withdrawal,
    shift: Shift,
    draft: &mut Draft,
    outcome: &mut Outcome,
    progress: &mut Progress,
) -> Vec<i32> {
    let (view, applied) = (ground.view, withdrawal.applied);
    let retaining =
        view.declared_routing.as_ref().filter(|desired| applied.is_route_retained(withdrawal.route, desired));
    let keeps_weight = retaining.is_some() && ground.mode == Mode::Withdrawal;
    let is_stale = |key: &&String| {
        view.is_withdrawing && retaining.is_none_or(|desired| !desired.ingress_annotations.contains(*key))
    };
    let stale_annotations: BTreeSet<_> = applied.ingress_annotations.iter().filter(is_stale).collect();
    let is_unchanged = keeps_weight
        && withdrawal.route.nginx.is_none()
        && retaining.is_some_and(|desired| applied.are_managed_routes_retained(desired));

    let shift = if keeps_weight { Shift::HOLD } else { shift };
    let order =
        Order { services: fork.services, total: ground.scale.total, shift, managed: &[], guests: &ground.guests };
    let (edits, error) = withdrawal.translate(order, &stale_annotations);
    let mut weights = Vec::new();
    for edit in edits {
        let is_written = edit.write.filter(|_| !is_unchanged).map(|write| draft.write(write));
        let is_refused = is_written == Some(false);
        weights.extend(edit.shares.iter().map(|share| if is_refused { share.before } else { share.after }));
        progress.state.extend(edit.shares.iter().flat_map(|share| share.before.to_le_bytes()));
        let route = view.observed.family.references.route(&edit.target);
        progress.state.extend(route.map(|route| u8::from(route.is_accepted)));
        outcome.has_writes |= is_written.is_some();
        outcome.has_guests &= !is_refused && !is_unchanged;
    }
    outcome.has_arrived &= keeps_weight || weights.iter().all(|weight| *weight == 0);
    outcome.is_settled &= !outcome.has_writes;
    progress.has_missing_route |= weights.is_empty();
    progress.state.push(weights.is_empty().into());

    let (reason, message) = match error {
        None => return weights,
        Some(_) if keeps_weight => return weights,
        Some(RouteError::NotFound(message)) => {
            draft.report_unfinished(Reason::RouteNotFound, message);
            return weights;
        }
        Some(RouteError::Unreadable(message)) => (Reason::RouteUnreadable, message),
        Some(RouteError::Invalid(message)) => (Reason::RouteInvalid, message),
    };
    if view.is_withdrawing {
        let remedy = format!("correct it, or remove the annotation {} to leave it as it is", applied::ANNOTATION);
        draft.obstruct(format!("Cannot set the weight of a former route to 0: {message}; {remedy}"));
    }
    draft.report_unfinished(reason, message);
    (outcome.has_arrived, outcome.is_settled, outcome.has_guests) = (false, false, false);
    weights.push(view.stored.canary.weights.as_ref().map_or(0, |stored| stored.canary.weight.clamp(0, order.total)));
    weights
}

fn time_routes(view: &View, progress: &Progress, has_writes: bool) -> Sighting {
    let (observed, digest) = (view.observed, xxh3_64(&progress.state));
    let references = &observed.family.references;
    let last_change = references.route_keys().filter_map(|key| Some(references.route(key)?.meta.changed)).max();
    // A deletion leaves no time of change in the cache.
    let last_change = last_change.filter(|_| !progress.has_missing_route && !has_writes).unwrap_or(observed.uptime);
    // An untrusted view has its sighting cleared by the live read that precedes any write.
    let earlier = observed.family.sighting.filter(|earlier| earlier.digest == digest && !has_writes);
    Sighting {
        // No state has digest 0, so the plan after a write times the drain period from its reply.
        digest: if has_writes { 0 } else { digest },
        since: earlier.map_or(last_change, |earlier| earlier.since),
        is_unused: false,
    }
}

/// The record is replaced last, so that a crash repeats these writes.
fn release(view: &View, applied: &AppliedRouting, draft: &mut Draft) {
    let (desired, rollout) = (view.declared_routing.as_ref(), &view.rollout.meta.key);
    let retained_keys = desired.map(|desired| desired.list_keys(rollout)).unwrap_or_default();
    let mut is_complete = true;
    for route in &applied.routes {
        if desired.is_some_and(|desired| applied.is_route_retained(route, desired)) {
            continue;
        }
        for write in create_withdrawal(view, applied, route).release(&retained_keys) {
            // Argo Rollouts' ClusterRole cannot delete these. They stay at weight 0, and go with the Rollout.
            let is_optional = write.purpose == Purpose::Delete && view.refusal(&write.target, write.purpose).is_some();
            is_complete &= is_optional || draft.write(write);
        }
    }
    for key in applied.list_keys(rollout).iter().filter(|key| !retained_keys.contains(key)) {
        if let Some(route) = view.observed.family.references.route(key)
            && let Some(entry) = route.field_claim.filter(|_| traffic::is_shared_with_gitops(key.kind))
            && !draft.has_write_to(key)
        {
            let change = Change::Disown { version: route.meta.version, entry };
            draft.write(Write::new(key.clone(), Purpose::Annotate, change));
        }
    }
    if is_complete {
        draft.annotate(applied::ANNOTATION, desired.map(AppliedRouting::to_json));
        draft.news.has_drained = true;
    }
}
