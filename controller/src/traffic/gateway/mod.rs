//! Gateway API: the weights in HTTP, gRPC, TCP and TLS routes, and a rule for each header route.

mod header_rules;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use serin_crds::gateway::Settings;

use self::header_rules::{Rules, is_managed_rule};
use super::document::{Document, Weights, both_services, weigh_with_guests};
use super::experiment_port::select_experiment_port;
use super::managed::CopyBudget;
use super::order::Share;
use super::{Brief, Edit, Guest, Need, Sides, items, items_mut};
use crate::runtime::object::{Kind, ObjectRef};

fn key(settings: &Settings, rollout: &ObjectRef, kind: Kind, name: &str) -> ObjectRef {
    let namespace = Some(settings.namespace.as_str()).filter(|namespace| !namespace.is_empty());
    ObjectRef::new(kind, namespace.unwrap_or(rollout.namespace()), name)
}

pub fn needs<'a>(settings: &'a Settings, rollout: &ObjectRef) -> Vec<Need<'a>> {
    let named = settings.named().map(|(kind, name, _)| Need::Named(key(settings, rollout, kind, name)));
    let selected = settings.selectors().map(|(kind, it)| Need::Selected(key(settings, rollout, kind, ""), it));
    named.chain(selected).collect()
}

pub fn translate(settings: &Settings, brief: &Brief) -> Result<Vec<Edit>, String> {
    let key = |kind, name| key(settings, &brief.rollout.key, kind, name);
    let mut takes_headers = BTreeMap::new();
    for (kind, _) in settings.selectors() {
        brief.api_version(&key(kind, ""))?;
        takes_headers.extend(brief.references.routes_of(kind).map(|route| (route.meta.key.clone(), false)));
    }
    for (kind, name, takes) in settings.named() {
        *takes_headers.entry(key(kind, name)).or_default() |= takes;
    }
    if takes_headers.is_empty() {
        return Err("no route is selected; name one, such as in httpRoute, or label one to match a selector".into());
    }
    let mut budget = CopyBudget::default();
    let edit = |(key, takes_headers): (&ObjectRef, &bool)| {
        let mut route = brief.open(key)?;
        set_rules(&mut route, key, *takes_headers, brief, &mut budget).map_err(|detail| route.problem(detail))?;
        if let Some((label, value)) = settings.in_progress_label() {
            let is_in_progress = route.shares.iter().any(|share| share.after > 0);
            // In a route that Rollouts share, the label may be another's.
            let splits =
                items(&route.value["spec"]["rules"]).filter(|rule| items(&rule["backendRefs"]).count() > 1).count();
            if is_in_progress || splits == route.shares.len() || route.shares.iter().any(|share| share.before > 0) {
                route.mark("labels", label, is_in_progress.then(|| value.into()));
            }
        }
        Ok(route.save(None))
    };
    takes_headers.iter().map(edit).collect()
}

/// Tells which backends of one route belong to this Rollout.
struct Backends<'a> {
    rollout_namespace: &'a str,
    route_namespace: &'a str,
    services: Sides<&'a str>,
}

impl Backends<'_> {
    /// The backend's name, if it is in the Rollout's namespace.
    fn get_service<'a>(&self, backend: &'a Value) -> Option<&'a str> {
        let namespace = backend["namespace"].as_str().unwrap_or(self.route_namespace);
        backend["name"].as_str().filter(|_| namespace == self.rollout_namespace)
    }

    fn classify_backend(&self, backend: &Value) -> Sides<bool> {
        let service = self.get_service(backend);
        Sides { canary: service == Some(self.services.canary), stable: service == Some(self.services.stable) }
    }

    fn contains_backend(&self, backend: &Value) -> bool {
        self.classify_backend(backend) != Sides::default()
    }
}

fn set_rules(
    route: &mut Document,
    key: &ObjectRef,
    takes_headers: bool,
    brief: &Brief,
    budget: &mut CopyBudget,
) -> Result<(), String> {
    let rollout_namespace = brief.rollout.key.namespace();
    let backends = &Backends { rollout_namespace, route_namespace: key.namespace(), services: brief.order.services };
    let mut no_rules = Vec::new();
    let rules = route.value.pointer_mut("/spec/rules").and_then(Value::as_array_mut).unwrap_or(&mut no_rules);
    let (mut weighted_indexes, mut managed_indexes) = (BTreeSet::new(), BTreeSet::new());
    for (index, rule) in rules.iter_mut().enumerate() {
        if is_managed_rule(rule, backends, takes_headers, brief) {
            managed_indexes.insert(index);
        } else if let Some(share) = set_weights(rule, backends, brief) {
            route.shares.push(share);
            weighted_indexes.insert(index);
        }
    }
    if weighted_indexes.is_empty() {
        let services = both_services(&brief.order);
        return Err(format!("must have a rule whose backendRefs hold {services} of namespace {rollout_namespace:?}"));
    }
    (route.had_managed_routes, route.takes_managed_routes) = (!managed_indexes.is_empty(), takes_headers);
    let header_routes: Vec<_> = brief.order.header_routes().filter(|_| takes_headers).collect();
    let (weighted_indexes, managed_indexes) = (&weighted_indexes, &managed_indexes);
    let current_rules = Rules { kind: key.kind, rules, backends, weighted_indexes, managed_indexes };
    if let Some(desired_rules) = current_rules.replace_header_rules(&header_routes, budget)? {
        *rules = desired_rules;
    }
    Ok(())
}

/// `None` unless `rule` has a backend for each side.
fn set_weights(rule: &mut Value, backends: &Backends, brief: &Brief) -> Option<Share> {
    let build_backend = |guest: &Guest| {
        let mut backend = json!({"group": "", "kind": "Service", "name": guest.service});
        if backends.route_namespace != backends.rollout_namespace {
            backend["namespace"] = backends.rollout_namespace.into();
        }
        backend
    };
    let share = weigh_with_guests(
        rule.get_mut("backendRefs"),
        &brief.order,
        Weights::relative(1),
        |backend| backends.classify_backend(backend),
        |backend| backends.get_service(backend),
        build_backend,
    )?;
    let stable = items(&rule["backendRefs"]).find(|backend| backends.classify_backend(backend).stable)?;
    let stable_port = stable["port"].as_i64();
    for backend in items_mut(rule, "/backendRefs") {
        let service = backends.get_service(backend);
        let guest = brief.order.guests.wanted.iter().find(|guest| Some(guest.service.as_str()) == service);
        if let Some(port) = guest.and_then(|guest| select_experiment_port(guest, stable_port, brief)) {
            backend["port"] = port.into();
        }
    }
    Some(share)
}
