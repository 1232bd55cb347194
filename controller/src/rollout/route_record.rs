//! Keeps `serin.dev/applied-routing` up to date, and withdraws the recorded routes of a deleted Rollout.

use std::collections::BTreeSet;

use super::draft::Draft;
use super::routed;
use super::view::View;
use crate::index::{Family, References};
use crate::runtime::object::ObjectRef;
use crate::runtime::write::Write;
use crate::traffic::applied::{ANNOTATION, AppliedRouting};
use crate::traffic::withdrawal::Withdrawal;
use crate::traffic::{self, Order, Shift, Sides};

/// Whether `routing` names a Service or DestinationRule that another Rollout manages. A spec that does is invalid, and
/// a record that does must not be followed either.
pub fn is_foreign(routing: &AppliedRouting, rollout: &ObjectRef, references: &References) -> bool {
    let service_managers = routing.list_services().filter_map(|name| references.service(name)?.managed_by.as_deref());
    let rules = routing.routes.iter().filter_map(|route| route.istio.as_ref()?.destination_rule.as_ref());
    let rule_managers =
        rules.filter_map(|rule| traffic::subsets::manager(references.route(&traffic::subsets::key(rule, rollout))?));
    service_managers.chain(rule_managers).any(|manager| manager != rollout.name())
}

/// Records the spec's routes before the first write to them. That shares the write of the revision number, and a
/// settled Rollout without a record gets none. Returns whether the annotation changes.
pub fn update(view: &View, draft: &mut Draft) -> bool {
    if view.is_withdrawing || !view.are_references_usable() {
        return false;
    }
    let has_record = view.rollout.annotations.get(ANNOTATION).is_some();
    let has_weight = view.stored.canary.weights.as_ref().is_some_and(|weights| weights.canary.weight > 0);
    let is_current = match &view.declared_routing {
        Some(declared) => has_record && view.rollout.applied_routing.as_deref() == Some(declared),
        None => !has_record,
    };
    let is_due = !is_current && (has_record || has_weight || draft.status.is_updating() || draft.has_annotations());
    if is_due {
        draft.annotate(ANNOTATION, view.declared_routing.as_ref().map(AppliedRouting::to_json));
    }
    is_due
}

/// For a deleted Rollout whose ReplicaSets are gone or orphaned, so that there is no capacity left to wait for.
pub fn withdraw_all(family: &Family) -> Vec<Write> {
    let Family { rollout, references, .. } = family;
    let Some(applied) = rollout.applied_routing.as_deref() else { return Vec::new() };
    if is_foreign(applied, &rollout.meta.key, references) {
        return Vec::new();
    }
    let (mut writes, guests) = (Vec::new(), &routed::list_known_guests(family));
    // The garbage collector removes the objects that the Rollout created.
    for route in applied.routes.iter().filter(|route| route.nginx.is_none() && route.smi.is_none()) {
        let withdrawal = Withdrawal { rollout: &rollout.meta, references, applied, route, absent_keys: &[] };
        let canary = withdrawal.get_strategy();
        let uses_ping_pong = traffic::routers(&canary).iter().any(|router| router.uses_ping_pong(&canary));
        let services = routed::pair(&canary, &rollout.status)
            .filter(|_| uses_ping_pong)
            .unwrap_or(Sides { canary: &canary.canary_service, stable: &canary.stable_service });
        let shift = Shift { wanted: 0, most: 0, least: 0 };
        let order = Order { services, total: routed::get_total_weight(&canary), shift, managed: &[], guests };
        writes.extend(withdrawal.translate(order, &BTreeSet::new()).0.into_iter().filter_map(|edit| edit.write));
    }
    writes
}
