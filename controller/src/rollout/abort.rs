//! The `AbortIncomplete` condition, and the abort of a Rollout whose strategy cannot be followed at all.

use serin_crds::names::{CONDITION_ABORT_INCOMPLETE, LABEL_POD_TEMPLATE_HASH, STATUS_TRUE};

use super::draft::Draft;
use super::view::{View, is};
use super::{routed, services};
use crate::conditions::{self, Condition};
use crate::runtime::events::Event;
use crate::runtime::write::Purpose;

/// Why a part of an abort cannot be carried out. The first that applies is the condition's `reason`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub enum Reason {
    WriteRefused,
    RouteUnreadable,
    RouteInvalid,
    RouterUnsupported,
    ServiceNotFound,
    RoutingUnknown,
    RouteNotFound,
}

/// With no route or active Service to write, the Services that the Rollout manages move to stable once that is full.
/// The aborted version keeps its pods, since something that we cannot see may lead to them.
pub fn restore_services(view: &View, draft: &mut Draft) {
    if let Some(stable) = view.stable.filter(|stable| stable.serving() >= view.replicas) {
        for service in &view.observed.family.managed.services {
            let selected = service.selector.get(LABEL_POD_TEMPLATE_HASH);
            if selected != Some(&stable.hash) {
                draft.write(services::switch(view, service, selected, &stable.hash));
            }
        }
    }
    let has_aborted_pods = view.replica_sets().any(|set| set.size > 0 && !is(set, view.stable));
    if routed::has_unsupported_router(view, draft) || !has_aborted_pods {
        return;
    }
    match view.spec.blue_green().map(|strategy| &strategy.active_service) {
        Some(name) => draft.report_unfinished(
            Reason::ServiceNotFound,
            format!("the active Service {name:?} does not exist, or is not managed by this Rollout"),
        ),
        None => draft.report_unfinished(
            Reason::RoutingUnknown,
            "spec.strategy names no usable route, so the aborted version keeps its pods".into(),
        ),
    }
}

pub fn set_condition(view: &View, draft: &mut Draft) {
    let mut problems = std::mem::take(&mut draft.news.unfinished);
    for refusal in &view.observed.refusals {
        if matches!(refusal.purpose, Purpose::Route | Purpose::Switch | Purpose::Scale) {
            // Without the cause, which a webhook may word differently each time. `Blocked` has it.
            let (purpose, kind, name) = (refusal.purpose, refusal.target.kind, refusal.target.name());
            problems.push((Reason::WriteRefused, format!("the request to {purpose} {kind} {name:?} was refused")));
        }
    }
    problems.sort();
    problems.dedup();
    let Some((reason, _)) = problems.first().filter(|_| view.is_aborted(&draft.status)) else {
        return conditions::remove(&mut draft.status, CONDITION_ABORT_INCOMPLETE);
    };
    let messages: Vec<_> = problems.iter().map(|(_, message)| message.as_str()).collect();
    let message = format!("The abort is incomplete: {}", messages.join("; "));
    let condition =
        Condition { kind: CONDITION_ABORT_INCOMPLETE, status: STATUS_TRUE, reason: reason.into(), message: &message };
    if condition.restate(&mut draft.status, view.time()) {
        draft.events.push(Event::warning(CONDITION_ABORT_INCOMPLETE, message));
    }
}
