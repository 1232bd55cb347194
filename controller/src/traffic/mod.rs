//! Traffic routers. Each is a pure translation of one [`Order`] into edits of its own objects; `rollout::routed` decides.

pub mod alb;
mod apisix;
pub mod applied;
mod brief;
mod document;
mod experiment_port;
mod gateway;
mod istio;
pub mod load_balancers;
mod managed;
mod matcher;
mod nginx;
mod order;
mod smi;
#[cfg(test)]
mod tests;
mod traefik;
pub mod withdrawal;

use serde_json::Value;
use serin_crds::{
    ALBTrafficRouting, ApisixTrafficRouting, CanaryStrategy, FieldError, IstioTrafficRouting, LabelSelector,
    NginxTrafficRouting, SMITrafficRouting, TraefikTrafficRouting,
};

pub use self::brief::Brief;
pub use self::document::Edit;
pub use self::istio::subsets;
pub use self::managed::list_step_routes;
pub use self::order::{Guest, Guests, ManagedRoute, Order, Shift, Sides};
use crate::index::Route;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::Write;

pub const FIELD: &str = "spec.strategy.canary.trafficRouting";

pub enum Router<'a> {
    Istio(&'a IstioTrafficRouting),
    Nginx(&'a NginxTrafficRouting),
    Alb(&'a ALBTrafficRouting),
    Smi(&'a SMITrafficRouting),
    Traefik(&'a TraefikTrafficRouting),
    Apisix(&'a ApisixTrafficRouting),
    Gateway(Box<serin_crds::gateway::Settings>),
}

/// What a router reads.
pub enum Need<'a> {
    Named(ObjectRef),
    /// Of one kind in one namespace. The key has no name.
    Selected(ObjectRef, &'a LabelSelector),
}

impl Need<'_> {
    pub fn key(&self) -> &ObjectRef {
        let (Self::Named(key) | Self::Selected(key, _)) = self;
        key
    }
}

/// In the order in which Argo Rollouts calls them.
pub fn routers(canary: &CanaryStrategy) -> Vec<Router<'_>> {
    let Some(routing) = &canary.traffic_routing else { return Vec::new() };
    let routers = [
        routing.istio.as_deref().map(Router::Istio),
        routing.nginx.as_deref().map(Router::Nginx),
        routing.alb.as_deref().map(Router::Alb),
        routing.smi.as_deref().map(Router::Smi),
        routing.traefik.as_deref().map(Router::Traefik),
        routing.apisix.as_deref().map(Router::Apisix),
        routing.gateway().and_then(Result::ok).map(Box::new).map(Router::Gateway),
    ];
    routers.into_iter().flatten().collect()
}

impl Router<'_> {
    pub fn needs(&self, rollout: &ObjectRef, canary: &CanaryStrategy) -> Vec<Need<'_>> {
        let keys = match self {
            Self::Istio(settings) => istio::keys(settings, rollout),
            Self::Nginx(settings) => nginx::keys(settings, rollout),
            Self::Alb(settings) => alb::keys(settings, rollout),
            Self::Smi(settings) => vec![smi::key(settings, rollout)],
            Self::Traefik(settings) => vec![traefik::key(settings, rollout)],
            Self::Apisix(settings) => apisix::keys(settings, rollout, canary),
            Self::Gateway(settings) => return gateway::needs(settings, rollout),
        };
        keys.into_iter().map(Need::Named).collect()
    }

    /// Whether it divides traffic between the ping and pong Services, and not the stable and canary ones.
    pub fn uses_ping_pong(&self, canary: &CanaryStrategy) -> bool {
        let has_no_others = canary.stable_service.is_empty() && canary.canary_service.is_empty();
        canary.ping_pong.is_some()
            && match self {
                Self::Alb(_) => true,
                Self::Istio(settings) => has_no_others && settings.destination_rule.is_none(),
                _ => has_no_others,
            }
    }

    /// An edit for each of its objects, changed or not. An error names the one that is missing or mis-shaped.
    pub fn translate(&self, brief: Brief) -> Result<Vec<Edit>, FieldError> {
        let (field, edits) = match self {
            Self::Istio(settings) => ("istio", istio::translate(settings, &brief)),
            Self::Nginx(settings) => ("nginx", nginx::translate(settings, &brief)),
            Self::Alb(settings) => ("alb", alb::translate(settings, &brief)),
            Self::Smi(settings) => ("smi", smi::translate(settings, &brief)),
            Self::Traefik(settings) => ("traefik", traefik::translate(settings, &brief)),
            Self::Apisix(settings) => ("apisix", apisix::translate(settings, &brief)),
            Self::Gateway(settings) => (serin_crds::gateway::FIELD, gateway::translate(settings, &brief)),
        };
        edits.map_err(|problem| FieldError::new(format!("{FIELD}.{field}"), problem))
    }
}

/// The names of the Rollouts that have left a mark on a user's object.
pub fn managers(route: &Route) -> Vec<String> {
    match route.meta.key.kind {
        Kind::DestinationRule => subsets::manager(route).map(Into::into).into_iter().collect(),
        Kind::Ingress => alb::ledger(route).into_keys().collect(),
        _ => Vec::new(),
    }
}

/// Removes the marks of a Rollout that is gone, or no longer names the object.
pub fn release(route: &Route, rollout: &str) -> Option<Write> {
    match route.meta.key.kind {
        Kind::DestinationRule => subsets::release(route),
        _ => alb::release(route, rollout),
    }
}

/// Whether others apply this kind while we edit a list in it, and we may patch it.
pub fn is_shared_with_gitops(kind: Kind) -> bool {
    kind == Kind::VirtualService || is_gateway_route(kind)
}

pub fn is_gateway_route(kind: Kind) -> bool {
    matches!(kind, Kind::HttpRoute | Kind::GrpcRoute | Kind::TcpRoute | Kind::TlsRoute)
}

/// A router's lists are the user's, and may be anything.
pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// The objects in the list at a JSON pointer.
fn items_mut<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten().filter(|item| item.is_object())
}

/// Of a field that has a singular and a plural form.
fn one_or_many<'a>(one: &'a String, many: &'a [String]) -> impl Iterator<Item = &'a String> {
    Some(one).filter(|name| !name.is_empty()).into_iter().chain(many)
}

/// A pattern that matches just this text. `regex::escape` would also mark a `-`, where Argo Rollouts writes it plain.
fn literal(text: &str) -> String {
    text.split('-').map(regex::escape).collect::<Vec<_>>().join("-")
}
