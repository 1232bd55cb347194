//! Moves each weight toward the aim, as far as the pods that would get the traffic can carry it.

use super::aim::Aim;
use super::confirmation;
use super::ground::{Fork, Ground};
use crate::rollout::draft::Draft;
use crate::rollout::view::is;
use crate::traffic::{Brief, Edit, Order, Shift, Sides};

/// Where the routes will stand once this pass's writes are made.
pub struct Outcome {
    /// For each fork, the most weight that any route gives to each side.
    pub loads: Vec<Sides<i32>>,
    pub recorded_weight: i32,
    /// Every route has the weight that the step asks for.
    pub has_arrived: bool,
    pub has_managed_routes: bool,
    /// Of Experiments' Services, the routes have just those that are wanted.
    pub has_guests: bool,
    /// Nothing has changed for the drain period, and every proxy that can confirm has done so.
    pub is_settled: bool,
    pub has_writes: bool,
    pub is_verifiable: bool,
    /// Why a proxy that can confirm has not.
    pub unconfirmed: Option<String>,
}

pub fn shift(ground: &Ground, aim: &Aim, draft: &mut Draft) -> Outcome {
    let total = ground.scale.total;
    let recorded = ground.view.stored.canary.weights.as_ref().map_or(0, |weights| weights.canary.weight);
    let mut outcome = Outcome {
        loads: Vec::new(),
        recorded_weight: 0,
        has_arrived: true,
        has_managed_routes: true,
        has_guests: true,
        is_settled: ground.everything_has_settled(),
        has_writes: false,
        is_verifiable: false,
        unconfirmed: None,
    };
    for fork in &ground.forks {
        let mut weights = shift_fork(ground, fork, aim, draft, &mut outcome);
        if outcome.loads.is_empty() {
            // With no router at all, status stands for one.
            weights.extend(
                fork.routers.is_empty().then(|| bounds(ground, fork, aim).from(recorded.clamp(0, total)).after),
            );
            outcome.recorded_weight = weights.iter().copied().max().unwrap_or(0);
        }
        outcome.has_arrived &= weights.iter().all(|weight| aim.weight.is_none_or(|wanted| *weight == wanted));
        let (most, least) = (weights.iter().max(), weights.iter().min());
        outcome
            .loads
            .push(Sides { canary: most.copied().unwrap_or(0), stable: least.map_or(0, |least| total - least) });
    }
    outcome.is_settled &= outcome.unconfirmed.is_none() && !outcome.has_writes;
    outcome
}

/// Returns the weight that each route will have.
fn shift_fork(ground: &Ground, fork: &Fork, aim: &Aim, draft: &mut Draft, outcome: &mut Outcome) -> Vec<i32> {
    let family = &ground.view.observed.family;
    let translate = |managed| -> Vec<Edit> {
        let order = Order {
            services: fork.services,
            total: ground.scale.total,
            shift: bounds(ground, fork, aim),
            managed,
            guests: &ground.guests,
        };
        let brief =
            Brief { rollout: &family.rollout.meta, canary: ground.canary, references: &family.references, order };
        fork.routers.iter().flat_map(|router| router.translate(brief).unwrap_or_default()).collect()
    };
    let mut edits = translate(&aim.managed);
    let may_have_managed = reaches_candidate(ground, fork)
        && (may_raise(ground, fork) || edits.iter().any(|edit| edit.had_managed_routes));
    if !aim.managed.is_empty() && !may_have_managed && !edits.is_empty() {
        (edits, outcome.has_managed_routes) = (translate(&[]), false);
    }

    if aim.is_frozen && reaches_candidate(ground, fork) {
        edits.iter_mut().for_each(|edit| outcome.has_guests &= edit.write.take().is_none());
    }

    let mut weights = Vec::new();
    for edit in edits {
        confirmation::of_gateway(ground, &edit, outcome);
        let written = edit.write.map(|write| draft.write(write));
        weights.extend(edit.shares.iter().map(|share| if written == Some(false) { share.before } else { share.after }));
        outcome.has_writes |= written.is_some();
        outcome.has_managed_routes &= written != Some(false);
        outcome.has_guests &= written != Some(false);
        outcome.has_arrived &= written != Some(false);
    }
    confirmation::of_load_balancer(ground, fork, weights.iter().copied().max().unwrap_or(0), outcome, draft);
    weights
}

fn reaches_candidate(ground: &Ground, fork: &Fork) -> bool {
    let has_pods =
        ground.candidate.is_some_and(|candidate| ground.serving(candidate) > 0 || ground.scale.replicas == 0);
    has_pods && ground.all_select(&fork.outlets.canary, ground.candidate)
}

/// A proxy may learn of the weight before it learns of the selector. That is harmless if the selector came from stable's pods.
fn may_raise(ground: &Ground, fork: &Fork) -> bool {
    let main_has_the_traffic =
        ground.serving(ground.main) > 0 && ground.all_select(&fork.outlets.stable, Some(ground.main));
    (!fork.is_ping_pong && !ground.view.stored.promote_full && main_has_the_traffic)
        || ground.has_settled(&fork.outlets.canary)
}

/// Whether the canary side still leads to pods of an earlier Rollout of this name, whose status is lost.
fn is_inherited(ground: &Ground, fork: &Fork) -> bool {
    let mut selected = fork.outlets.canary.iter().filter_map(|outlet| ground.set_of(outlet.hash.as_deref()));
    selected.any(|set| !is(set, ground.view.new) && set.meta.created < ground.view.rollout.meta.created)
}

pub fn bounds(ground: &Ground, fork: &Fork, aim: &Aim) -> Shift {
    let (scale, Sides { canary, stable }) = (ground.scale, &fork.outlets);
    let (canary_pods, stable_pods) =
        (ground.pods_behind(canary, ground.candidate), ground.pods_behind(stable, Some(ground.main)));
    let is_reached = reaches_candidate(ground, fork);
    let is_ready = canary_pods >= aim.canary_pods;
    let wanted = match aim.weight {
        _ if !is_reached => 0,
        None => return Shift::HOLD,
        Some(weight) if is_ready => weight,
        Some(_) => aim.weight_meanwhile,
    };
    let most = match is_reached && may_raise(ground, fork) {
        false => 0,
        true if aim.is_scaled_by_hand && is_ready => scale.total,
        true => scale.carried_by(canary_pods),
    };
    let is_in_the_way = ground.candidate.is_some() && !ground.all_select(canary, ground.candidate);
    let least = if canary_pods == 0 && (stable_pods > 0 || is_in_the_way) {
        // Too few pods are better than none.
        0
    } else if !canary.is_empty() && ground.all_select(canary, Some(ground.main)) {
        // Just after a promotion, a proxy may still take the stable side for the old version, which may have no pods.
        if ground.all_select(stable, Some(ground.main)) && ground.has_settled(stable) { 0 } else { scale.total }
    } else if is_inherited(ground, fork) && !ground.has_settled(stable) {
        // Likewise after a first promotion, which no canary came before.
        scale.total
    } else {
        scale.total - scale.carried_by(stable_pods)
    };
    Shift { wanted, most, least }
}
