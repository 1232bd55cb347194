//! Istio: the weights in VirtualServices, and their header and mirror routes.

mod destinations;
mod managed;
mod matches;
mod selection;
pub mod subsets;

use serde_json::{Value, json};
use serin_crds::{IstioTrafficRouting, IstioVirtualService};

use self::destinations::Destinations;
use super::document::{Document, Weights, both_services, weigh_with_guests};
use super::experiment_port::select_experiment_port;
use super::managed::CopyBudget;
use super::order::Share;
use super::{Brief, Edit, Guest, items, items_mut};
use crate::runtime::events::Event;
use crate::runtime::object::{Kind, ObjectRef};

fn virtual_services(settings: &IstioTrafficRouting) -> impl Iterator<Item = &IstioVirtualService> {
    settings.virtual_service.iter().chain(&settings.virtual_services)
}

/// From `name` or `name.namespace`.
fn key(service: &IstioVirtualService, rollout: &ObjectRef) -> ObjectRef {
    let reference = service.name.strip_suffix(".cluster.local").unwrap_or(&service.name);
    let (name, namespace) = reference.rsplit_once('.').unwrap_or((reference, rollout.namespace()));
    ObjectRef::new(Kind::VirtualService, namespace, name)
}

pub fn keys(settings: &IstioTrafficRouting, rollout: &ObjectRef) -> Vec<ObjectRef> {
    let rule = settings.destination_rule.as_ref().map(|rule| subsets::key(rule, rollout));
    virtual_services(settings).map(|service| key(service, rollout)).chain(rule).collect()
}

/// The host of the canary subset in the routes that `settings` select in `spec`, a VirtualService's. Other routes may
/// have a subset of the same name.
pub fn find_canary_host<'a>(
    settings: &IstioTrafficRouting,
    spec: &'a Value,
    is_managed: impl Fn(&Value) -> bool,
) -> Option<&'a Value> {
    let subset_name = &settings.destination_rule.as_ref()?.canary_subset_name;
    let managed_routes = items(&spec["http"]).enumerate().filter(|(_, route)| is_managed(&route["name"]));
    let managed_indexes = managed_routes.map(|(index, _)| index).collect();
    let selected = selection::select_routes(virtual_services(settings).next()?, spec, &managed_indexes).ok()?;
    let routes =
        selected.iter().flat_map(|(protocol, indexes)| indexes.iter().map(move |index| &spec[protocol][index]));
    let mut destinations = routes.flat_map(|route| items(&route["route"])).map(|backend| &backend["destination"]);
    destinations.find(|destination| destination["subset"] == *subset_name).map(|destination| &destination["host"])
}

pub fn translate(settings: &IstioTrafficRouting, brief: &Brief) -> Result<Vec<Edit>, String> {
    let rule = settings.destination_rule.as_ref();
    let rule_host = rule.map(|rule| subsets::check(rule, brief)).transpose()?;
    let (mut edits, mut budget) = (Vec::new(), CopyBudget::default());
    for service_settings in virtual_services(settings) {
        let key = key(service_settings, &brief.rollout.key);
        let mut service = brief.open(&key)?;
        let destinations = Destinations {
            rollout_namespace: brief.rollout.key.namespace(),
            default_namespace: key.namespace(),
            services: brief.order.services,
            subsets: rule.zip(rule_host.as_deref()),
        };
        set_routes(&mut service, service_settings, &destinations, brief, &mut budget)
            .map_err(|detail| service.problem(detail))?;
        let weight = service.shares.first().map_or(0, |share| share.after);
        let message = format!("VirtualService `{}` set to desiredWeight '{weight}'", service.name());
        edits.push(service.save(Event::normal("Updated VirtualService", message)));
    }
    Ok(edits)
}

fn set_routes(
    service: &mut Document,
    settings: &IstioVirtualService,
    destinations: &Destinations,
    brief: &Brief,
    budget: &mut CopyBudget,
) -> Result<(), String> {
    let spec = &mut service.value["spec"];
    let managed_indexes = managed::find_managed_routes(&spec["http"], destinations, brief);
    service.had_managed_routes = !managed_indexes.is_empty();
    for (protocol, selected_indexes) in selection::select_routes(settings, spec, &managed_indexes)? {
        let Some(routes) = spec.get_mut(protocol).and_then(Value::as_array_mut) else { continue };
        let is_http = protocol == "http";
        for (index, mut route) in std::mem::take(routes).into_iter().enumerate() {
            if is_http && managed_indexes.contains(&index) {
                continue;
            }
            if selected_indexes.contains(&index) {
                let share = set_weights(&mut route, destinations, brief);
                let location = || format!("spec.{protocol}[{index}]");
                service
                    .shares
                    .push(share.ok_or_else(|| describe_missing_backends(&route, &location(), destinations, brief))?);
                if is_http {
                    service.takes_managed_routes = true;
                    routes.extend(managed::build_managed_routes(&route, destinations, brief, budget)?);
                }
            }
            routes.push(route);
        }
    }
    Ok(())
}

/// `None` unless `route` has a destination for each side.
fn set_weights(route: &mut Value, destinations: &Destinations, brief: &Brief) -> Option<Share> {
    let Destinations { rollout_namespace, default_namespace, .. } = destinations;
    let build_backend = |Guest { service, .. }: &Guest| match rollout_namespace == default_namespace {
        true => json!({"destination": {"host": service}}),
        false => json!({"destination": {"host": format!("{service}.{rollout_namespace}.svc.cluster.local")}}),
    };
    let share = weigh_with_guests(
        route.get_mut("route"),
        &brief.order,
        Weights { absent: 0, add_up_to_total: true },
        |backend| destinations.classify_backend(backend),
        |backend| destinations.get_service(backend),
        build_backend,
    )?;
    let stable = items(&route["route"]).find(|backend| destinations.classify_backend(backend).stable)?;
    let stable_port = stable["destination"]["port"]["number"].as_i64();
    for backend in items_mut(route, "/route") {
        let service = destinations.get_service(backend);
        let guest = brief.order.guests.wanted.iter().find(|guest| Some(guest.service.as_str()) == service);
        // Istio needs no port for a Service that has only one.
        if let Some(guest) = guest.filter(|guest| guest.ports.len() > 1) {
            backend["destination"]["port"] = json!({"number": select_experiment_port(guest, stable_port, brief)});
        }
    }
    Some(share)
}

fn describe_missing_backends(route: &Value, location: &str, destinations: &Destinations, brief: &Brief) -> String {
    let expected = match destinations.subsets {
        Some((rule, host)) => {
            format!("the subsets {:?} and {:?} of the host {host:?}", rule.stable_subset_name, rule.canary_subset_name)
        }
        None => both_services(&brief.order),
    };
    let sides: Vec<_> = items(&route["route"]).map(|backend| destinations.classify_backend(backend)).collect();
    let remedy = match (sides.iter().any(|side| side.stable), sides.iter().any(|side| side.canary)) {
        (true, false) => "; add a destination for the canary",
        (false, true) => "; add a destination for stable",
        _ if route["delegate"].is_object() => {
            "; that route has a delegate, so name the delegate VirtualService instead"
        }
        _ => "",
    };
    format!("must lead from {location} to {expected} of namespace {:?}{remedy}", destinations.rollout_namespace)
}
