//! A canary whose traffic a router divides. Each pass goes as far as is safe, in this order: weights follow the pods that
//! are there, selectors follow the weights, and pods go only once nothing has led to them for the drain period.

mod aim;
mod confirmation;
mod ground;
mod guests;
mod scale;
mod selectors;
mod sighting;
mod sizes;
mod weights;
mod withdrawal;

use jiff::SignedDuration;
use serin_crds::{TrafficWeights, WeightDestination};

use self::aim::Aim;
use self::ground::Ground;
use self::weights::Outcome;
use super::capacity::Capacity;
use super::draft::Draft;
use super::view::{View, is_promoted};
use super::waiting::Waiting;
use crate::index::Sighting;
use crate::runtime::events::Event;
use crate::runtime::write::{Change, Purpose, Write};
use crate::traffic::{self, Guest};

pub use self::ground::{flip_ping_pong, pair, total as get_total_weight};
pub use self::guests::known as list_known_guests;
pub use self::sighting::check;
pub use self::withdrawal::{has_unsupported_router, withdraw};

/// Only for a Rollout whose routers have passed [`check`].
pub fn reconcile(view: &View, draft: &mut Draft) -> Capacity {
    let Some(ground) = Ground::survey(view, &draft.status) else { return Capacity::default() };
    if draft.status.stable_rs.is_empty() {
        // The first promotion decides which Service of a pair is the stable one.
        draft.news.services_lag = true;
        draft.sighting = Some(ground.sighting);
        return sizes::first(&ground, draft);
    }
    let aim = Aim::of(&ground, &draft.status);
    let routes = weights::shift(&ground, &aim, draft);
    let selections = selectors::follow(&ground, &aim, &routes, draft);
    let sizes = sizes::follow(&ground, &aim, &routes, &selections, draft);
    record(&ground, &routes, draft);

    draft.sighting = Some(Sighting {
        // No state has this digest, so after a write the next plan times the drain afresh.
        digest: if routes.has_writes { 0 } else { ground.sighting.digest },
        is_unused: ground.sighting.is_unused && routes.loads.iter().all(|load| load.canary == 0),
        ..ground.sighting
    });
    let is_routed = routes.has_arrived && selections.have_arrived;
    if is_routed && ground.candidate.is_none() {
        give_up_claims(view, draft);
    }
    if is_promoted(&draft.status) {
        draft.news.services_lag |= !is_routed;
    }
    let is_confirmed = routes.unconfirmed.is_none();
    // While it is held, the aim may be that of the step before.
    let may_complete = is_confirmed && !ground.is_held;
    let capacity = Capacity {
        at_target: sizes.at_target && is_routed && may_complete,
        routes_are_set: routes.has_managed_routes && may_complete,
        new_is_full: sizes.new_is_full && (ground.candidate.is_none() || may_promote(&ground, &aim, &routes, draft)),
    };
    let has_work = ground.candidate.is_some() || !sizes.is_tidy;
    if sizes.pods_are_ready && !(is_routed && sizes.at_target && (is_confirmed || !has_work)) {
        draft.news.traffic_wait = explain(&ground, &routes);
    }
    if !(is_routed && sizes.at_target && sizes.is_tidy && is_confirmed && routes.has_managed_routes)
        || (sizes.new_is_full && !capacity.new_is_full)
    {
        ground.next_settling().into_iter().for_each(|time| draft.wake_at(time));
    }
    capacity
}

fn may_promote(ground: &Ground, aim: &Aim, routes: &Outcome, draft: &Draft) -> bool {
    let is_in_place = |fork: &ground::Fork| {
        // The flip makes it the stable Service, to which traffic returns without waiting.
        let has_settled = !fork.is_ping_pong || ground.has_settled(&fork.outlets.canary);
        ground.all_select(&fork.outlets.canary, ground.candidate) && has_settled
    };
    let weight_is_right = routes.has_arrived || (aim.weight.is_none() && draft.status.promote_full);
    ground.forks.iter().all(is_in_place) && weight_is_right && routes.unconfirmed.is_none()
}

fn explain(ground: &Ground, routes: &Outcome) -> Option<Waiting> {
    match &routes.unconfirmed {
        Some(doubt) => Some(Waiting::Router(doubt.clone())),
        None if routes.is_settled => None,
        None => {
            let whole_period = SignedDuration::try_from(ground.drain).unwrap_or_default();
            Some(Waiting::DrainUntil(ground.next_settling().unwrap_or(ground.view.now + whole_period)))
        }
    }
}

fn record(ground: &Ground, routes: &Outcome, draft: &mut Draft) {
    let (status, weight) = (&mut draft.status, routes.recorded_weight);
    let canary_outlet = ground.forks.iter().flat_map(|fork| &fork.outlets.canary).next();
    let loaded = canary_outlet.and_then(|outlet| outlet.hash.clone()).filter(|_| weight > 0);
    let destination = |guest: &Guest| WeightDestination {
        weight: guest.weight,
        service_name: guest.service.clone(),
        pod_template_hash: guest.hash.clone(),
    };
    let additional: Vec<_> = match routes.has_guests {
        true => ground.guests.wanted.iter().map(destination).collect(),
        false => status.canary.weights.iter().flat_map(|weights| weights.additional.clone()).collect(),
    };
    let left = additional.iter().fold(ground.scale.total - weight, |left, it| left.saturating_sub(it.weight).max(0));
    let weights = TrafficWeights {
        canary: WeightDestination {
            weight,
            service_name: ground.canary.canary_service.clone(),
            pod_template_hash: loaded.unwrap_or_else(|| status.current_pod_hash.clone()),
        },
        stable: WeightDestination {
            weight: left,
            service_name: ground.canary.stable_service.clone(),
            pod_template_hash: status.stable_rs.clone(),
        },
        additional,
        verified: routes.is_verifiable.then_some(routes.unconfirmed.is_none()),
    };
    let before = status.canary.weights.replace(Box::new(weights)).map(|weights| weights.canary.weight);
    if before != Some(weight) {
        let from = before.map(|before| format!("from {before} ")).unwrap_or_default();
        draft.events.push(Event::normal("TrafficWeightUpdated", format!("Traffic weight updated {from}to {weight}")));
    }
}

/// A list of routes is one field, so while we are its manager a server-side apply of any route in it conflicts.
fn give_up_claims(view: &View, draft: &mut Draft) {
    for route in view.observed.family.references.routes() {
        let (key, version) = (&route.meta.key, route.meta.version);
        if let Some(entry) = route.field_claim.filter(|_| traffic::is_shared_with_gitops(key.kind))
            && !draft.has_write_to(key)
        {
            draft.write(Write::new(key.clone(), Purpose::Annotate, Change::Disown { version, entry }));
        }
    }
}
