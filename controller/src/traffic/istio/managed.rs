//! Header and mirror routes. Istio takes the first route that matches, so each copy goes directly before its source.
//! All copies for one managed route have its name, by which Argo Rollouts removes them after a hand-back.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};
use serin_crds::{HeaderRoutingMatch, RouteMatch, SetMirrorRoute};

use super::destinations::{Destinations, get_host};
use super::matches::intersect_matches;
use crate::traffic::managed::CopyBudget;
use crate::traffic::{Brief, ManagedRoute, items};

/// The indexes of this Rollout's managed routes in `routes`. Another Rollout's can have the same names.
pub fn find_managed_routes(routes: &Value, destinations: &Destinations, brief: &Brief) -> BTreeSet<usize> {
    let (named_routes, other_routes): (Vec<_>, Vec<_>) =
        items(routes).enumerate().partition(|(_, route)| brief.is_managed(&route["name"]));
    let other_hosts: HashSet<_> =
        other_routes.iter().flat_map(|(_, route)| items(&route["route"])).filter_map(get_host).collect();
    // Argo Rollouts writes the canary's short host even in a VirtualService of another namespace.
    let local_destinations = Destinations { default_namespace: destinations.rollout_namespace, ..*destinations };
    let is_own_backend = |backend: &Value| {
        destinations.contains_backend(backend)
            || (local_destinations.contains_backend(backend)
                && get_host(backend).is_some_and(|host| !other_hosts.contains(host)))
    };
    let own_routes = named_routes.into_iter().filter(|(_, route)| items(&route["route"]).any(is_own_backend));
    own_routes.map(|(index, _)| index).collect()
}

/// The routes that go before the weighted route `source`, in the order of `managedRoutes`.
pub fn build_managed_routes(
    source: &Value,
    destinations: &Destinations,
    brief: &Brief,
    budget: &mut CopyBudget,
) -> Result<Vec<Value>, String> {
    let mut routes = Vec::new();
    let Some(canary) = items(&source["route"]).find(|backend| destinations.classify_backend(backend).canary) else {
        return Ok(routes);
    };
    for managed_route in brief.order.managed {
        budget.charge(source)?;
        let mut template = source.clone();
        template["match"] = Value::Null;
        let step_matches = match managed_route {
            ManagedRoute::Header(name, headers) => {
                template["name"] = json!(name);
                template["route"] = json!([canary]);
                template["route"][0]["weight"] = json!(100);
                &headers.iter().map(build_header_match).collect::<Vec<_>>()
            }
            ManagedRoute::Mirror(mirror) => {
                template["name"] = json!(mirror.name);
                add_mirror(&mut template, mirror, &canary["destination"]);
                &mirror.match_
            }
        };
        for group in intersect_matches(source, step_matches, budget)? {
            budget.charge(&template)?;
            let mut route = template.clone();
            route["match"] = group.matches.into();
            if let Some(uri) = group.rewrite_uri {
                route["rewrite"]["uri"] = uri.into();
            }
            routes.push(route);
        }
    }
    Ok(routes)
}

fn build_header_match(header: &HeaderRoutingMatch) -> RouteMatch {
    RouteMatch { headers: [(header.header_name.clone(), header.header_value.clone())].into(), ..Default::default() }
}

/// Istio refuses `mirror` beside `mirrors`, so a route that already has a mirror gets the list.
fn add_mirror(route: &mut Value, mirror: &SetMirrorRoute, canary: &Value) {
    let Some(fields) = route.as_object_mut() else { return };
    let mut mirrors: Vec<_> = items(&fields.remove("mirrors").unwrap_or_default()).cloned().collect();
    let legacy_percentage = fields.remove("mirrorPercent").map(|value| json!({"value": value}));
    let source_percentage = fields.remove("mirrorPercentage").or(legacy_percentage);
    if let Some(destination) = fields.remove("mirror") {
        mirrors.push(
            json!({"destination": destination, "percentage": source_percentage.unwrap_or(json!({"value": 100}))}),
        );
    }
    let percentage = json!({"value": mirror.percentage.unwrap_or(100)});
    if mirrors.is_empty() {
        route["mirror"] = canary.clone();
        route["mirrorPercentage"] = percentage;
    } else {
        mirrors.push(json!({"destination": canary, "percentage": percentage}));
        route["mirrors"] = mirrors.into();
    }
}
