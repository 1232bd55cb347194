//! Takes the canary's traffic off one recorded route, whatever the state of the others, and then releases its objects.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use serin_crds::{CanaryStrategy, FieldError, NginxTrafficRouting};

use super::applied::{AppliedRouting, RouteSettings, get_nginx_prefix};
use super::brief::describe;
use super::document::Document;
use super::{Brief, Edit, Order, alb, istio, items, managers, release, routers, subsets};
use crate::index::{Meta, Object, References, Route, Watch};
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::Write;

pub struct Withdrawal<'a> {
    pub rollout: &'a Meta,
    pub references: &'a References,
    pub applied: &'a AppliedRouting,
    pub route: &'a RouteSettings,
    /// Objects of kinds without a working watch for which a live read returned 404.
    pub absent_keys: &'a [ObjectRef],
}

/// Why a route's weight cannot be set.
#[derive(Debug)]
pub enum RouteError {
    NotFound(String),
    Unreadable(String),
    /// It still names both versions, in a form that its translator rejects.
    Invalid(String),
}

impl Withdrawal<'_> {
    pub fn get_strategy(&self) -> CanaryStrategy {
        self.applied.to_route_strategy(self.route)
    }

    fn list_keys(&self) -> Vec<ObjectRef> {
        self.applied.list_route_keys(self.route, &self.rollout.key)
    }

    fn list_cached_objects(&self) -> Vec<&Route> {
        self.list_keys().iter().filter_map(|key| self.references.route(key)).collect()
    }

    /// Whether the Rollout has created the object that holds the weight.
    fn is_generated(&self) -> bool {
        self.route.nginx.is_some() || self.route.smi.is_some()
    }

    /// `order` must have no managed routes. `stale_annotations` are removed from NGINX's canary Ingress.
    pub fn translate(&self, order: Order, stale_annotations: &BTreeSet<&String>) -> (Vec<Edit>, Option<RouteError>) {
        let keys = self.list_keys();
        let key = if self.route.nginx.is_some() { keys.last() } else { keys.first() };
        let Some(key) = key else { return (Vec::new(), None) };
        let Some(object) = self.references.route(key) else {
            return (self.delete_copies(), self.explain_absence(key));
        };
        if self.is_generated() && !object.meta.is_child_of(self.rollout) {
            return (Vec::new(), None);
        }
        if let Some(settings) = &self.route.nginx {
            return (vec![withdraw_canary_ingress(object, settings, order, stale_annotations)], None);
        }
        let references = self.references.restrict_to(&keys, self.build_destination_rule(object));
        let translate_route = |route: &RouteSettings| -> Result<Vec<Edit>, FieldError> {
            let canary = &self.applied.to_route_strategy(route);
            let brief = Brief { rollout: self.rollout, canary, references: &references, order };
            routers(canary).first().map_or(Ok(Vec::new()), |router| router.translate(brief))
        };
        match translate_route(self.route) {
            Ok(edits) => (edits, None),
            Err(error) => {
                let intact = retain_rules(self.route, &Document::of(object).value["spec"]);
                if let Some(Ok(edits)) = intact.as_ref().map(translate_route) {
                    return (edits, None);
                }
                let is_in_use = self.names_canary(object, order);
                (self.delete_copies(), is_in_use.then_some(RouteError::Invalid(error.message)))
            }
        }
    }

    fn explain_absence(&self, key: &ObjectRef) -> Option<RouteError> {
        let cause = match self.references.watch(key.kind) {
            _ if self.absent_keys.contains(key) => None,
            Watch::Following { .. } => None,
            Watch::Failing(reason) => Some(reason.to_string()),
            Watch::Starting => Some(format!("{} have not been listed yet", key.kind.plural())),
        };
        match cause {
            Some(cause) => Some(RouteError::Unreadable(format!("{} cannot be read: {cause}", describe(key)))),
            None if self.is_generated() => None,
            None => Some(RouteError::NotFound(format!("{} does not exist", describe(key)))),
        }
    }

    /// APISIX's header routes are objects of their own, which outlive the route that they were copied from.
    fn delete_copies(&self) -> Vec<Edit> {
        let is_copy =
            |object: &&Route| object.meta.key.kind == Kind::ApisixRoute && object.meta.is_child_of(self.rollout);
        self.list_cached_objects().into_iter().filter(is_copy).map(|object| Document::of(object).delete()).collect()
    }

    /// A route that the user has rewritten without one of the two versions no longer holds a weight of ours.
    fn names_canary(&self, object: &Route, order: Order) -> bool {
        let subsets = self.route.istio.as_ref().and_then(|istio| istio.destination_rule.as_ref());
        let names = subsets.map_or([order.services.canary, order.services.stable], |rule| {
            [rule.canary_subset_name.as_str(), rule.stable_subset_name.as_str()]
        });
        let is_named =
            |name: &&str| [format!("\"{name}\""), format!("\"{name}.")].iter().any(|text| object.spec.contains(text));
        names.iter().all(is_named)
    }

    /// A valid DestinationRule for the translator, which needs one only to look up its host. It is never written.
    fn build_destination_rule(&self, virtual_service: &Route) -> Option<Arc<Route>> {
        let istio_settings = self.route.istio.as_ref()?;
        let settings = istio_settings.destination_rule.as_ref()?;
        let key = subsets::key(settings, &self.rollout.key);
        let host = match self.references.route(&key) {
            Some(rule) => Document::of(rule).value["spec"]["host"].take(),
            None => {
                let spec = Document::of(virtual_service).value["spec"].take();
                let is_managed = |name: &Value| self.applied.managed_routes.iter().any(|route| *name == route.name);
                istio::find_canary_host(istio_settings, &spec, is_managed)?.clone()
            }
        };
        let subsets = [&settings.stable_subset_name, &settings.canary_subset_name].map(|name| json!({"name": name}));
        let metadata = json!({"name": key.name(), "namespace": key.namespace()});
        let object = json!({"metadata": metadata, "spec": {"host": host, "subsets": subsets}});
        Some(Arc::new(Object::decode(key.kind, &object.into(), None)))
    }

    /// The last writes to a route that has had weight 0 for the drain period. `retained_keys` are the objects that the
    /// spec still names.
    pub fn release(&self, retained_keys: &[ObjectRef]) -> Vec<Write> {
        let (mut writes, name) = (Vec::new(), self.rollout.key.name());
        for object in self.list_cached_objects() {
            let is_retained = retained_keys.contains(&object.meta.key);
            let is_marked = managers(object).iter().any(|manager| manager == name);
            if self.route.alb.is_some() && is_marked {
                writes.extend(release(object, name));
                writes.extend(remove_unused_alb_annotations(object, name));
            } else if object.meta.key.kind == Kind::DestinationRule && is_marked && !is_retained {
                writes.extend(release(object, name));
            } else if self.is_generated() && object.meta.is_child_of(self.rollout) && !is_retained {
                writes.push(Write::delete(&object.meta));
            }
        }
        writes
    }
}

/// `route` without the named Istio routes and APISIX rules that `spec` lacks. `None` if none is left.
fn retain_rules(route: &RouteSettings, spec: &Value) -> Option<RouteSettings> {
    let mut route = route.clone();
    let names = match (&mut route.istio, &mut route.apisix) {
        (Some(istio), _) => &mut istio.virtual_service.as_mut()?.routes,
        (_, Some(apisix)) => &mut apisix.route.as_mut()?.rules,
        _ => return None,
    };
    names.retain(|name| items(&spec["http"]).any(|rule| rule["name"] == *name));
    (!names.is_empty()).then_some(route)
}

/// Needs no stable Ingress, which may be the one that is missing.
fn withdraw_canary_ingress(
    object: &Route,
    settings: &NginxTrafficRouting,
    order: Order,
    stale_annotations: &BTreeSet<&String>,
) -> Edit {
    let (mut ingress, prefix) = (Document::of(object), get_nginx_prefix(settings));
    let own_keys = ["canary", "canary-weight", "canary-weight-total"].map(|name| format!("{prefix}/{name}"));
    let [_, weight_key, total_key] = &own_keys;
    let read_number = |key: &str| ingress.annotation(key)?.parse::<i32>().ok().map(i64::from);
    let (weight, total) = (read_number(weight_key).unwrap_or(0), read_number(total_key).unwrap_or(100));
    let share = order.share(weight, total - weight, 0);
    if share.after != share.before {
        let weight = i64::from(share.after) * total / i64::from(order.total);
        ingress.mark("annotations", weight_key, Some(weight.to_string()));
    }
    for key in stale_annotations.iter().filter(|key| !own_keys.contains(**key)) {
        ingress.mark("annotations", key, None);
    }
    ingress.shares.push(share);
    ingress.save(None)
}

/// The actions and conditions that `rollout` wrote, and that no path of the Ingress refers to any more.
fn remove_unused_alb_annotations(object: &Route, rollout: &str) -> Option<Write> {
    let mut ingress = Document::of(object);
    for key in alb::ledger(object).remove(rollout)? {
        let backend = key.split_once("/actions.").or(key.split_once("/conditions.")).map(|(_, backend)| backend);
        if backend.is_some_and(|backend| !object.spec.contains(&format!("\"{backend}\""))) {
            ingress.mark("annotations", &key, None);
        }
    }
    ingress.save(None).write
}
