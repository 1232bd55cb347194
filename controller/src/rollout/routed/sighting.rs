//! Reads the routes without changing them: whether they are usable, and since when our part of them has stood.

use std::time::Duration;

use serin_crds::{CanaryStep, CanaryStrategy, FieldError};
use xxhash_rust::xxh3::xxh3_64;

use super::confirmation::is_confirmed;
use super::ground::{Fork, forks, total};
use super::guests;
use crate::annotations::RoutingOptions;
use crate::index::{Family, Sighting};
use crate::rollout::plan::Observed;
use crate::traffic::{self, Brief, Edit, ManagedRoute, Order, Shift};

fn read(
    family: &Family,
    canary: &CanaryStrategy,
    forks: &[Fork],
    managed: &[ManagedRoute],
) -> Result<Vec<Edit>, FieldError> {
    let (mut edits, guests) = (Vec::new(), &guests::known(family));
    for Fork { services, routers, .. } in forks {
        let order = Order { services: *services, total: total(canary), shift: Shift::HOLD, managed, guests };
        for router in routers {
            edits.extend(router.translate(Brief {
                rollout: &family.rollout.meta,
                canary,
                references: &family.references,
                order,
            })?);
        }
    }
    Ok(edits)
}

/// Whether every router's objects are there, and have the shape that it needs.
pub fn check(family: &Family, canary: &CanaryStrategy) -> Result<(), FieldError> {
    RoutingOptions::of(&family.rollout.annotations)?;
    // A router can fail to express a step's header or mirror route, which has to be known before that step is reached.
    let edits =
        read(family, canary, &forks(family, canary, &family.rollout.status), &traffic::list_step_routes(canary))?;
    let adds_route = |step: &CanaryStep| step.set_header_route.is_some() || step.set_mirror_route.is_some();
    match canary.steps.iter().position(adds_route).filter(|_| !edits.iter().any(|edit| edit.takes_managed_routes)) {
        None => Ok(()),
        Some(index) => Err(FieldError::forbidden(
            format!("spec.strategy.canary.steps[{index}]"),
            "no route can take it; name an HTTP or gRPC route, and in a list of them set useHeaderRoutes",
        )),
    }
}

/// Routes are often shared, and others' edits to them must not put off our draining for ever.
pub fn of_routes(observed: &Observed, canary: &CanaryStrategy, forks: &[Fork]) -> Sighting {
    let Family { rollout, references, sighting, .. } = &observed.family;
    let stable = &rollout.status.stable_rs;
    let mut outlets = forks.iter().flat_map(|fork| &fork.outlets.canary);
    let mut is_unused = observed.trusted
        && (stable.is_empty() || sighting.is_some_and(|earlier| earlier.is_unused))
        && outlets.all(|outlet| outlet.hash.as_ref().is_none_or(|hash| hash == stable));
    let mut state = Vec::new();
    for edit in read(&observed.family, canary, forks, &[]).unwrap_or_default() {
        let route = references.route(&edit.target);
        let awaits_gateway = traffic::is_gateway_route(edit.target.kind)
            && route.is_some_and(|route| !is_confirmed(&rollout.status, route, &edit));
        state.extend(route.iter().flat_map(|route| route.meta.uid.bytes()));
        state.extend([u8::from(edit.had_managed_routes), awaits_gateway.into()]);
        is_unused &= edit.shares.iter().all(|share| share.before == 0);
        state.extend(edit.shares.iter().flat_map(|share| share.before.to_le_bytes()));
    }
    let digest = xxh3_64(&state);
    let last_change = references.routes().map(|route| route.meta.changed).max().unwrap_or(Duration::ZERO);
    let earlier = sighting.filter(|earlier| earlier.digest == digest && observed.trusted);
    Sighting { digest, since: earlier.map_or(last_change, |earlier| earlier.since), is_unused }
}
