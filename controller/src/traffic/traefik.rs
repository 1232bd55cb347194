//! Traefik: the weights in a TraefikService.

use serde_json::Value;
use serin_crds::TraefikTrafficRouting;

use super::document::{Weights, both_services, named_in, weigh};
use super::{Brief, Edit, Sides};
use crate::runtime::object::{Kind, ObjectRef};

pub fn key(settings: &TraefikTrafficRouting, rollout: &ObjectRef) -> ObjectRef {
    rollout.neighbour(Kind::TraefikService, &settings.weighted_traefik_service_name)
}

pub fn translate(settings: &TraefikTrafficRouting, brief: &Brief) -> Result<Vec<Edit>, String> {
    let (mut service, order) = (brief.open(&key(settings, &brief.rollout.key))?, &brief.order);
    let own_namespace = service.namespace().to_owned();
    let classify_backend = |backend: &Value| match backend["namespace"].as_str() {
        Some(namespace) if !namespace.is_empty() && namespace != own_namespace => Sides::default(),
        _ => named_in("name", order)(backend),
    };
    let share =
        weigh(service.value.pointer_mut("/spec/weighted/services"), order, Weights::relative(1), classify_backend);
    let lacking = || service.problem(format!("must list {} in spec.weighted.services", both_services(order)));
    let share = share.ok_or_else(lacking)?;
    service.shares.push(share);
    Ok(vec![service.save(None)])
}
