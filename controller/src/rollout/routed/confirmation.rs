//! Whether the proxies that can say so have taken the weights.

use serin_crds::{ALBTrafficRouting, CanaryStrategy, RolloutStatus};

use super::ground::{Fork, Ground};
use super::weights::Outcome;
use crate::index::Route;
use crate::rollout::draft::Draft;
use crate::rollout::view::is;
use crate::traffic::load_balancers::Question;
use crate::traffic::{self, Edit, Router, Sides};

/// Weights that have been accepted stay so when someone edits another part of the route.
pub fn is_confirmed(stored: &RolloutStatus, route: &Route, edit: &Edit) -> bool {
    let verified = stored.canary.weights.as_ref().filter(|weights| weights.verified == Some(true));
    route.is_accepted || verified.is_some_and(|it| edit.shares.iter().all(|share| share.before == it.canary.weight))
}

pub fn of_gateway(ground: &Ground, edit: &Edit, outcome: &mut Outcome) {
    let (key, references) = (&edit.target, &ground.view.observed.family.references);
    let is_verified = ground.options.verifies && traffic::is_gateway_route(key.kind);
    let Some(route) = references.route(key).filter(|_| is_verified) else { return };
    outcome.is_verifiable = true;
    let is_pending = !is_confirmed(ground.view.stored, route, edit) || edit.write.is_some();
    let reason = match &route.gateway_error {
        Some(error) if is_pending || depends_on_canary_backend(ground, edit) => {
            format!("the gateway reports for {} {}: {error}", key.kind, key.name())
        }
        _ if is_pending => format!("the gateway has not accepted {} {}", key.kind, key.name()),
        _ => return,
    };
    outcome.unconfirmed.get_or_insert(reason);
}

/// Whether the update is sending requests to the new version by this route, and is not taking them away. Only then does
/// an error in an accepted route hold the update, since in a shared route the error can be another application's.
fn depends_on_canary_backend(ground: &Ground, edit: &Edit) -> bool {
    let status = ground.view.stored;
    let is_candidate_selected = ground.candidate.is_some()
        && ground.forks.first().is_some_and(|fork| ground.all_select(&fork.outlets.canary, ground.candidate));
    let has_requests =
        edit.had_managed_routes || !ground.guests.wanted.is_empty() || edit.shares.iter().any(|share| share.after > 0);
    // Without `dynamicStableScale`, a full promotion moves the stable Service and raises no weight.
    let is_bypassed = status.promote_full && !ground.canary.dynamic_stable_scale;
    is_candidate_selected && has_requests && !is_bypassed && !is_lowering_step(ground.canary, status)
}

/// Whether the current step is a `setWeight` that is lower than the one before it.
fn is_lowering_step(canary: &CanaryStrategy, status: &RolloutStatus) -> bool {
    let index = usize::try_from(status.current_step_index.unwrap_or(0)).unwrap_or(0);
    let Some(weight) = canary.steps.get(index).and_then(|step| step.set_weight) else { return false };
    canary.steps[..index].iter().rev().find_map(|step| step.set_weight).is_some_and(|previous| weight < previous)
}

pub fn of_load_balancer(ground: &Ground, fork: &Fork, weight: i32, outcome: &mut Outcome, draft: &mut Draft) {
    let view = ground.view;
    let Some(settings) =
        fork.routers.iter().find_map(|router| if let Router::Alb(it) = router { Some(*it) } else { None })
    else {
        return;
    };
    if !view.observed.verifies_load_balancers || !ground.options.verifies {
        (draft.status.alb, draft.status.albs) = (None, Vec::new());
        return;
    }
    let has_old_pods = view.replica_sets().any(|set| set.size > 0 && !is(set, Some(ground.main)));
    let stored = view.stored.canary.weights.as_deref();
    let is_known = stored.is_some_and(|stored| {
        stored.verified == Some(true)
            && stored.canary.weight == weight
            && stored.additional.len() == ground.guests.wanted.len()
            && stored.stable.pod_template_hash == view.stored.stable_rs
    });
    // At rest nothing depends on the answer.
    if is_known || (ground.candidate.is_none() && !has_old_pods) {
        outcome.is_verifiable |= is_known;
        return;
    }
    outcome.is_verifiable = true;
    let question = question(ground, fork, settings, weight);
    let stable = &fork.outlets.stable;
    // Until then, its Endpoints may be the old version's.
    let is_too_early =
        question.targets_of.is_some() && !(ground.all_select(stable, Some(ground.main)) && ground.has_settled(stable));
    let answer = view.observed.load_balancer_answer.as_ref().filter(|answer| answer.question == question);
    if let Some(albs) = answer.map(|answer| &answer.albs).filter(|albs| albs.len() == question.ingresses.len()) {
        (draft.status.alb, draft.status.albs) = (albs.first().cloned().map(Box::new), albs.clone());
    }
    let doubt = answer.map_or(Some("the load balancer has not been asked yet".into()), |answer| answer.doubt.clone());
    outcome.unconfirmed = outcome.unconfirmed.take().or(doubt);
    draft.question = Some(question).filter(|_| !is_too_early);
}

fn question(ground: &Ground, fork: &Fork, settings: &ALBTrafficRouting, weight: i32) -> Question {
    let Ground { view, scale, .. } = ground;
    let ingress = |key| {
        let hostname = view.observed.family.references.route(&key).and_then(|ingress| ingress.hostname.clone());
        (key.name().into(), hostname)
    };
    Question {
        ingresses: traffic::alb::keys(settings, &view.rollout.meta.key).into_iter().map(ingress).collect(),
        port: settings.service_port,
        weights: Sides {
            canary: (fork.services.canary.into(), weight),
            stable: (fork.services.stable.into(), ground.guests.leave(scale.total - weight)),
        },
        targets_of: is(ground.main, view.new).then(|| ground.main.hash.to_string()),
    }
}
