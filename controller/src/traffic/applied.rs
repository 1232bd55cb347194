//! The record of which routes a Rollout has written to, stored in its annotation `serin.dev/applied-routing`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serin_crds::{
    ALBTrafficRouting, CanaryStrategy, IstioTrafficRouting, MangedRoutes, NginxTrafficRouting, PingPongSpec,
    RolloutTrafficRouting, gateway,
};

use super::{Need, one_or_many, routers};
use crate::runtime::object::{Kind, ObjectRef};

pub const ANNOTATION: &str = "serin.dev/applied-routing";
const DEFAULT_NGINX_PREFIX: &str = "nginx.ingress.kubernetes.io";
/// Tenants can edit the annotation, so it has limits as a spec does.
const MAX_OBJECT_COUNT: usize = 500;
const MAX_MANAGED_ROUTE_COUNT: usize = 100;
const MAX_NAME_LENGTH: usize = 253;

/// Routing settings that have one router, which names one route.
pub type RouteSettings = RolloutTrafficRouting;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AppliedRouting {
    #[serde(skip_serializing_if = "String::is_empty")]
    stable_service: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    canary_service: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ping_pong: Option<Box<PingPongSpec>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_traffic_weight: Option<i32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub managed_routes: Vec<MangedRoutes>,
    /// The keys of the user's annotations for NGINX's canary Ingresses, with their prefix.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub ingress_annotations: BTreeSet<String>,
    pub routes: Vec<RouteSettings>,
}

impl AppliedRouting {
    /// `selected` may hold the routes that match Gateway API selectors. `None` if there is no supported route.
    pub fn from_strategy<'a>(canary: &CanaryStrategy, selected: impl Iterator<Item = &'a ObjectRef>) -> Option<Self> {
        let routing = canary.traffic_routing.as_deref()?;
        let applied = Self {
            stable_service: canary.stable_service.clone(),
            canary_service: canary.canary_service.clone(),
            ping_pong: canary.ping_pong.clone(),
            max_traffic_weight: routing.max_traffic_weight,
            managed_routes: routing.managed_routes.clone(),
            ingress_annotations: routing.nginx.as_deref().map(list_annotation_keys).unwrap_or_default(),
            routes: split_routes(routing, selected),
        };
        Some(applied).filter(Self::is_within_limits)
    }

    /// `None` for text that [`Self::from_strategy`] cannot have produced.
    pub fn parse(text: &str) -> Option<Self> {
        let applied = serde_json::from_str(text).ok().filter(Self::is_within_limits)?;
        let is_single = |route: &RouteSettings| split_routes(route, [].into_iter()) == std::slice::from_ref(route);
        applied.routes.iter().all(is_single).then_some(applied)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn is_within_limits(&self) -> bool {
        // APISIX has an object for each managed route.
        let copy_count = self.routes.iter().filter(|route| route.apisix.is_some()).count() * self.managed_routes.len();
        let mut names = self.list_services().chain(self.managed_routes.iter().map(|route| route.name.as_str()));
        (1..=MAX_OBJECT_COUNT).contains(&self.routes.len())
            && self.managed_routes.len() <= MAX_MANAGED_ROUTE_COUNT
            && copy_count <= MAX_OBJECT_COUNT
            && names.all(|name| name.len() <= MAX_NAME_LENGTH)
    }

    /// Whether `desired` goes on writing `route` in the same way.
    pub fn is_route_retained(&self, route: &RouteSettings, desired: &Self) -> bool {
        (&self.stable_service, &self.canary_service, &self.ping_pong)
            == (&desired.stable_service, &desired.canary_service, &desired.ping_pong)
            && desired.routes.contains(route)
    }

    pub fn are_managed_routes_retained(&self, desired: &Self) -> bool {
        self.managed_routes.iter().all(|route| desired.managed_routes.contains(route))
    }

    /// Whether `desired` can replace this record with nothing to withdraw.
    pub fn is_subset_of(&self, desired: &Self) -> bool {
        self == desired
            || (self.routes.iter().all(|route| self.is_route_retained(route, desired))
                && self.are_managed_routes_retained(desired)
                && self.ingress_annotations.is_subset(&desired.ingress_annotations))
    }

    pub fn list_services(&self) -> impl Iterator<Item = &str> {
        let pair = self.ping_pong.iter().flat_map(|pair| [&pair.ping_service, &pair.pong_service]);
        let names = [&self.stable_service, &self.canary_service].into_iter().chain(pair);
        names.map(String::as_str).filter(|name| !name.is_empty())
    }

    /// The objects that the router of `route` reads or writes.
    pub fn list_route_keys(&self, route: &RouteSettings, rollout: &ObjectRef) -> Vec<ObjectRef> {
        // This runs under the index's lock, and only APISIX needs more than `route`.
        let canary = match route.apisix {
            Some(_) => self.to_route_strategy(route),
            None => CanaryStrategy { traffic_routing: Some(Box::new(route.clone())), ..CanaryStrategy::default() },
        };
        let routers = routers(&canary);
        let needs = routers.iter().flat_map(|router| router.needs(rollout, &canary));
        needs.filter(|need| matches!(need, Need::Named(_))).map(|need| need.key().clone()).collect()
    }

    pub fn list_keys(&self, rollout: &ObjectRef) -> Vec<ObjectRef> {
        self.routes.iter().flat_map(|route| self.list_route_keys(route, rollout)).collect()
    }

    /// The strategy with which a translator writes `route`, and no other.
    pub fn to_route_strategy(&self, route: &RouteSettings) -> CanaryStrategy {
        self.replace_routing(CanaryStrategy::default(), route.clone())
    }

    /// `base` with the recorded Services, and the first route of each recorded router.
    pub fn to_strategy(&self, base: CanaryStrategy) -> CanaryStrategy {
        let merged = self.routes.iter().cloned().fold(RouteSettings::default(), |merged, route| RouteSettings {
            istio: merged.istio.or(route.istio),
            nginx: merged.nginx.or(route.nginx),
            alb: merged.alb.or(route.alb),
            smi: merged.smi.or(route.smi),
            traefik: merged.traefik.or(route.traefik),
            apisix: merged.apisix.or(route.apisix),
            plugins: if merged.plugins.is_empty() { route.plugins } else { merged.plugins },
            ..RouteSettings::default()
        });
        self.replace_routing(base, merged)
    }

    fn replace_routing(&self, base: CanaryStrategy, mut routing: RolloutTrafficRouting) -> CanaryStrategy {
        (routing.managed_routes, routing.max_traffic_weight) = (self.managed_routes.clone(), self.max_traffic_weight);
        CanaryStrategy {
            stable_service: self.stable_service.clone(),
            canary_service: self.canary_service.clone(),
            ping_pong: self.ping_pong.clone(),
            traffic_routing: Some(Box::new(routing)),
            ..base
        }
    }
}

pub(super) fn get_nginx_prefix(settings: &NginxTrafficRouting) -> &str {
    if settings.annotation_prefix.is_empty() { DEFAULT_NGINX_PREFIX } else { &settings.annotation_prefix }
}

fn list_annotation_keys(settings: &NginxTrafficRouting) -> BTreeSet<String> {
    let prefix = get_nginx_prefix(settings);
    let add_prefix = |key: &String| if key.starts_with(prefix) { key.clone() } else { format!("{prefix}/{key}") };
    let additional = settings.additional_ingress_annotations.keys().map(add_prefix);
    additional.chain(settings.canary_ingress_annotations.keys().cloned()).collect()
}

fn split_routes<'a>(
    routing: &RolloutTrafficRouting,
    selected: impl Iterator<Item = &'a ObjectRef>,
) -> Vec<RouteSettings> {
    let (mut routes, empty) = (Vec::new(), RouteSettings::default);
    if let Some(istio) = &routing.istio {
        for service in istio.virtual_service.iter().chain(&istio.virtual_services).take(MAX_OBJECT_COUNT) {
            let settings = IstioTrafficRouting {
                virtual_service: Some(service.clone()),
                destination_rule: istio.destination_rule.clone(),
                virtual_services: Vec::new(),
            };
            routes.push(RouteSettings { istio: Some(Box::new(settings)), ..empty() });
        }
    }
    if let Some(nginx) = &routing.nginx {
        for name in one_or_many(&nginx.stable_ingress, &nginx.stable_ingresses).take(MAX_OBJECT_COUNT) {
            let settings = NginxTrafficRouting {
                stable_ingress: name.clone(),
                annotation_prefix: nginx.annotation_prefix.clone(),
                ..NginxTrafficRouting::default()
            };
            routes.push(RouteSettings { nginx: Some(Box::new(settings)), ..empty() });
        }
    }
    if let Some(alb) = &routing.alb {
        let shared = ALBTrafficRouting { ingresses: Vec::new(), ..(**alb).clone() };
        for name in one_or_many(&alb.ingress, &alb.ingresses).take(MAX_OBJECT_COUNT) {
            let settings = ALBTrafficRouting { ingress: name.clone(), ..shared.clone() };
            routes.push(RouteSettings { alb: Some(Box::new(settings)), ..empty() });
        }
    }
    let singles = [
        RouteSettings { smi: routing.smi.clone(), ..empty() },
        RouteSettings { traefik: routing.traefik.clone(), ..empty() },
        RouteSettings { apisix: routing.apisix.clone(), ..empty() },
    ];
    routes.extend(singles.into_iter().filter(|route| *route != empty()));
    for settings in split_gateway_routes(routing, selected) {
        routes.push(RouteSettings { plugins: BTreeMap::from([(gateway::PLUGIN.into(), settings)]), ..empty() });
    }
    routes.truncate(MAX_OBJECT_COUNT);
    routes
}

/// Selectors are replaced by the names that they match, so that a route which loses its label is withdrawn too.
fn split_gateway_routes<'a>(
    routing: &RolloutTrafficRouting,
    selected: impl Iterator<Item = &'a ObjectRef>,
) -> Vec<Value> {
    let Some(Ok(settings)) = routing.gateway() else { return Vec::new() };
    let has_selector = |key: &&ObjectRef| settings.selectors().any(|(kind, _)| kind == key.kind);
    let mut takes_headers: BTreeMap<_, _> =
        selected.filter(has_selector).map(|key| ((key.kind, key.name()), false)).collect();
    for (kind, name, takes) in settings.named() {
        *takes_headers.entry((kind, name)).or_default() |= takes;
    }
    let mut shared = json!({});
    for field in ["namespace", "disableInProgressLabel", "inProgressLabelKey", "inProgressLabelValue"] {
        if let Some(value) = routing.plugins.get(gateway::PLUGIN).and_then(|plugin| plugin.get(field)) {
            shared[field] = value.clone();
        }
    }
    let build_settings = |((kind, name), takes_headers): ((Kind, &str), bool)| {
        let field = match kind {
            Kind::GrpcRoute => "grpcRoutes",
            Kind::TcpRoute => "tcpRoutes",
            Kind::TlsRoute => "tlsRoutes",
            _ => "httpRoutes",
        };
        let mut settings = shared.clone();
        settings[field] = json!([{"name": name, "useHeaderRoutes": takes_headers}]);
        settings
    };
    takes_headers.into_iter().take(MAX_OBJECT_COUNT).map(build_settings).collect()
}
