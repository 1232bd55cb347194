//! Checks that a canary asks of its router only what that router can do.

use std::collections::BTreeSet;

use super::{Verdict, count_set, each, ensure, forbid, labels, require};
use crate::{CanaryStep, CanaryStrategy, RolloutTrafficRouting, StringMatch, gateway};

/// Of each list of Ingresses, routes or names.
const MAX_TARGETS: usize = 100;
/// Each is a backend in every weighted rule, and a Gateway API rule can have 16.
const MAX_WEIGHTED_TEMPLATES: usize = 14;
const NEEDS_ROUTER: &str = "it needs trafficRouting; remove it or add a router";

/// Paths are relative to the canary strategy.
pub fn strategy(canary: &CanaryStrategy) -> Verdict {
    if let Some(services) = &canary.ping_pong {
        require(services.ping_service.is_empty(), "pingPong.pingService", "name a Service")?;
        require(services.pong_service.is_empty(), "pingPong.pongService", "name a Service")?;
        let distinct = services.ping_service != services.pong_service;
        ensure(distinct, "pingPong.pongService", &services.pong_service, "must differ from pingService")?;
        few_and_distinct("pingPong", canary.services().map(|(_, name)| name))?;
    }
    let has_delay = canary.scale_down_delay_seconds.is_some();
    let Some(router) = &canary.traffic_routing else {
        forbid(has_delay, "scaleDownDelaySeconds", NEEDS_ROUTER)?;
        return forbid(canary.dynamic_stable_scale, "dynamicStableScale", NEEDS_ROUTER);
    };
    let detail = "it cannot be combined with scaleDownDelaySeconds; remove one of them";
    forbid(has_delay && canary.dynamic_stable_scale, "dynamicStableScale", detail)?;

    let has_plugin = !router.plugins.is_empty();
    if canary.ping_pong.is_some() {
        let able = router.alb.is_some() || router.istio.is_some() || has_plugin;
        forbid(!able, "pingPong", "its router must be ALB, Istio or a plugin")?;
        let lacks_root = router.alb.as_ref().is_some_and(|alb| alb.root_service.is_empty());
        require(lacks_root, "trafficRouting.alb.rootService", "pingPong needs the backend name that the Ingress uses")?;
    }
    if needs_both_services(router, canary.ping_pong.is_some()) {
        require(canary.stable_service.is_empty(), "stableService", "this router needs a Service for each version")?;
        require(canary.canary_service.is_empty(), "canaryService", "this router needs a Service for each version")?;
    }
    let misplaced = router.max_traffic_weight.is_some() && router.nginx.is_none() && !has_plugin;
    forbid(misplaced, "trafficRouting.maxTrafficWeight", "its router must be nginx or a plugin")?;
    let total = router.max_traffic_weight;
    ensure(total.is_none_or(|total| total > 0), "trafficRouting.maxTrafficWeight", total, "must be at least 1")?;
    let fits_nginx = router.nginx.is_none() || total.is_none_or(|total| total >= 100);
    let detail = "must be at least 100 with nginx, which ignores a lower total; scale it and the steps' weights up";
    ensure(fits_nginx, "trafficRouting.maxTrafficWeight", total, detail)?;
    for (path, value) in [
        ("scaleDownDelaySeconds", canary.scale_down_delay_seconds),
        ("abortScaleDownDelaySeconds", canary.abort_scale_down_delay_seconds),
        ("scaleDownDelayRevisionLimit", canary.scale_down_delay_revision_limit),
        ("minPodsPerReplicaSet", canary.min_pods_per_replica_set),
    ] {
        ensure(value.is_none_or(|value| value >= 0), path, value, "must not be negative")?;
    }
    targets(router).map_err(|error| error.under("trafficRouting"))
}

fn needs_both_services(router: &RolloutTrafficRouting, ping_pong: bool) -> bool {
    let by_host = router.istio.as_ref().is_some_and(|istio| istio.destination_rule.is_none());
    (!ping_pong && (router.alb.is_some() || by_host || router.plugins.contains_key(gateway::PLUGIN)))
        || router.nginx.is_some()
        || router.smi.is_some()
        || router.traefik.is_some()
        || router.apisix.is_some()
        || router.ambassador.is_some()
        || router.app_mesh.is_some()
}

fn targets(router: &RolloutTrafficRouting) -> Verdict {
    if let Some(nginx) = &router.nginx {
        let one = nginx.stable_ingress.is_empty() != nginx.stable_ingresses.is_empty();
        require(!one, "nginx", "set exactly one of stableIngress and stableIngresses")?;
        few_and_distinct("nginx.stableIngresses", &nginx.stable_ingresses)?;
    }
    if let Some(alb) = &router.alb {
        require(alb.ingress.is_empty() == alb.ingresses.is_empty(), "alb", "set exactly one of ingress and ingresses")?;
        few_and_distinct("alb.ingresses", &alb.ingresses)?;
        let seconds = alb.stickiness_config.as_ref().filter(|sticky| sticky.enabled).map(|it| it.duration_seconds);
        let fits = seconds.is_none_or(|seconds| (1..=604_800).contains(&seconds));
        ensure(fits, "alb.stickinessConfig.durationSeconds", seconds, "must be from 1 to 604800")?;
    }
    if let Some(istio) = &router.istio {
        let one = istio.virtual_service.is_none() != istio.virtual_services.is_empty();
        require(!one, "istio", "set exactly one of virtualService and virtualServices")?;
        few_and_distinct("istio.virtualServices", istio.virtual_services.iter().map(|service| &service.name))?;
    }
    if let Some(settings) = router.gateway().transpose()? {
        let too_many = settings.named().count() > MAX_TARGETS;
        forbid(too_many, gateway::FIELD, &format!("it names over {MAX_TARGETS} routes; use a selector"))?;
        settings
            .selectors()
            .try_for_each(|(_, it)| labels::selector(it))
            .map_err(|error| error.under(gateway::FIELD))?;
    }
    few_and_distinct("managedRoutes", router.managed_routes.iter().map(|route| &route.name))
}

fn few_and_distinct<'a>(path: &str, names: impl IntoIterator<Item = &'a (impl AsRef<str> + ?Sized + 'a)>) -> Verdict {
    let mut seen = BTreeSet::new();
    names.into_iter().map(AsRef::as_ref).try_for_each(|name| {
        ensure(seen.insert(name), path, name, "must be listed once")?;
        forbid(seen.len() > MAX_TARGETS, path, &format!("it has over {MAX_TARGETS} entries; use fewer"))
    })
}

/// Paths are relative to the step.
pub fn step(step: &CanaryStep, router: Option<&RolloutTrafficRouting>) -> Verdict {
    forbid(step.set_canary_scale.is_some() && router.is_none(), "setCanaryScale", NEEDS_ROUTER)?;
    if let Some(scale) = &step.set_canary_scale {
        let total = router.and_then(|router| router.max_traffic_weight).unwrap_or(100);
        let fits = scale.weight.is_none_or(|weight| (0..=total).contains(&weight));
        ensure(fits, "setCanaryScale.weight", scale.weight, format_args!("must be from 0 to {total}"))?;
        let fits = scale.replicas.is_none_or(|pods| pods >= 0);
        ensure(fits, "setCanaryScale.replicas", scale.replicas, "must not be negative")?;
    }
    let none = RolloutTrafficRouting::default();
    let router = router.unwrap_or(&none);
    let mirrors = router.istio.is_some() || !router.plugins.is_empty();
    let is_alb = router.alb.is_some();
    let managed = |path, name: &String| {
        let listed = router.managed_routes.iter().any(|route| route.name == *name);
        ensure(listed, path, name, "must be listed in trafficRouting.managedRoutes")
    };

    if let Some(route) = &step.set_header_route {
        let able = mirrors || is_alb || router.apisix.is_some();
        forbid(!able, "setHeaderRoute", "it needs trafficRouting with Istio, ALB, APISIX or a plugin")?;
        each("setHeaderRoute.match", &route.match_, |test| {
            one_form("headerValue", Some(&test.header_value))?;
            forbid(is_alb && test.header_value.exact.is_empty(), "headerValue", "ALB can only match with exact")
        })?;
        managed("setHeaderRoute.name", &route.name)?;
    }
    if let Some(route) = &step.set_mirror_route {
        let able = router.istio.is_some() || router.plugins.keys().any(|name| name != gateway::PLUGIN);
        forbid(!able, "setMirrorRoute", "it needs trafficRouting with Istio")?;
        each("setMirrorRoute.match", &route.match_, |test| {
            one_form("method", test.method.as_ref()).and_then(|()| one_form("path", test.path.as_ref()))
        })?;
        managed("setMirrorRoute.name", &route.name)?;
    }
    let templates = step.experiment.iter().flat_map(|experiment| &experiment.templates);
    let has_too_many = templates.clone().filter(|template| template.weight.is_some()).count() > MAX_WEIGHTED_TEMPLATES;
    forbid(has_too_many, "experiment.templates", &format!("over {MAX_WEIGHTED_TEMPLATES} have a weight; use fewer"))?;
    each("experiment.templates", templates, |template| {
        let able = mirrors || is_alb || router.smi.is_some();
        forbid(template.weight.is_some() && !able, "weight", "it needs trafficRouting with ALB, SMI, Istio or a plugin")
    })
}

fn one_form(path: &str, test: Option<&StringMatch>) -> Verdict {
    let forms = test.map_or(1, |test| count_set([&test.exact, &test.prefix, &test.regex].map(|form| !form.is_empty())));
    require(forms != 1, path, "set exactly one of exact, prefix and regex")
}
