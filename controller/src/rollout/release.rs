//! Takes a Rollout's marks off the Services and routes that it no longer uses.

use serde_json::json;
use serin_crds::names::{ANNOTATION_MANAGED_BY_ROLLOUTS, LABEL_POD_TEMPLATE_HASH};

use super::draft::Draft;
use super::view::{View, is_promoted};
use crate::index::{Family, Managed, Meta, Object, ServiceModel};
use crate::runtime::object::ObjectRef;
use crate::runtime::write::{Purpose, Write};
use crate::traffic;

pub fn unnamed(view: &View, draft: &mut Draft) {
    let Family { references, managed, .. } = &view.observed.family;
    // An invalid spec may only seem to have stopped naming them.
    let is_unnamed = |key: &ObjectRef| {
        view.identity.is_ok()
            && references.keys().all(|named| named != key)
            && !managed.services.iter().any(|service| service.meta.key == *key && is_shielding(view, service))
    };
    for (_, write) in writes(managed, view.rollout.name(), is_unnamed) {
        draft.write(write);
    }
}

/// Whether `service` selects a full stable version, and would reach unpromoted pods without its hash. In a canary
/// with no router, that is how traffic is meant to reach them.
fn is_shielding(view: &View, service: &Object<ServiceModel>) -> bool {
    let selected = service.selector.get(LABEL_POD_TEMPLATE_HASH);
    (view.has_router() || view.spec.blue_green().is_some())
        && !is_promoted(view.stored)
        && view.new.is_some_and(|new| new.size > 0)
        && view.stable.is_some_and(|stable| selected == Some(&stable.hash) && stable.size >= view.replicas)
}

pub fn writes<'a>(
    managed: &'a Managed,
    rollout: &str,
    is_released: impl Fn(&ObjectRef) -> bool,
) -> Vec<(&'a Meta, Write)> {
    let routes = managed.routes.iter().filter(|route| is_released(&route.meta.key));
    let routes = routes.filter_map(|route| Some((&route.meta, traffic::release(route, rollout)?)));
    let services = managed.services.iter().map(|service| &service.meta).filter(|service| is_released(&service.key));
    let services = services.map(|service| {
        let patch = json!({
            "metadata": {"annotations": {ANNOTATION_MANAGED_BY_ROLLOUTS: null}},
            "spec": {"selector": {LABEL_POD_TEMPLATE_HASH: null}},
        });
        (service, Write::merge(service, Purpose::Switch, patch))
    });
    routes.chain(services).collect()
}
