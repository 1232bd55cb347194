//! The rights that serving a Rollout takes.

use std::collections::BTreeSet;
use std::fmt;

use crate::annotations;
use crate::index::{Family, optional_kinds};
use crate::runtime::object::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    pub group: &'static str,
    pub resource: &'static str,
    /// Empty for the object itself.
    pub subresource: &'static str,
    pub verb: &'static str,
}

impl Right {
    /// `verbs` is split at spaces.
    pub(crate) fn each(kind: Kind, subresource: &'static str, verbs: &'static str) -> impl Iterator<Item = Self> {
        let group = kind.api_version().split_once('/').map_or("", |(group, _)| group);
        verbs.split_whitespace().map(move |verb| Self { group, resource: kind.plural(), subresource, verb })
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}{}{}",
            self.verb,
            self.resource,
            if self.subresource.is_empty() { "" } else { "/" },
            self.subresource
        )
    }
}

const ALL: &str = "get list watch create patch delete";

/// `api_version` says under which group the cluster serves a kind.
pub fn needed(family: &Family, api_version: impl Fn(Kind) -> &'static str) -> BTreeSet<Right> {
    let (desired, mut rights) = (&family.rollout.desired, BTreeSet::new());
    let mut need = |applies: bool, kind: Kind, subresource, verbs: &'static str| {
        let group = api_version(kind).split_once('/').map_or("", |(group, _)| group);
        let verbs = verbs.split(' ').filter(|_| applies);
        rights.extend(verbs.map(|verb| Right { group, resource: kind.plural(), subresource, verb }));
    };
    need(true, Kind::Rollout, "", "get list watch patch");
    need(true, Kind::Rollout, "status", "patch");
    need(true, Kind::ReplicaSet, "", ALL);
    need(true, Kind::AnalysisRun, "", ALL);
    need(true, Kind::AnalysisTemplate, "", "get list watch");
    need(true, Kind::Service, "", "get list watch patch");
    need(true, Kind::Event, "", "create");

    let spec = &desired.spec;
    need(annotations::is_pod_health_check_enabled(&family.rollout.annotations) != Ok(false), Kind::Pod, "", "list");
    need([true, false].iter().any(|is_stable| spec.pod_metadata(*is_stable).is_some()), Kind::Pod, "", "list update");
    let restarts = spec.restart_at.is_some() || family.rollout.status.restarted_at.is_some();
    need(restarts, Kind::Pod, "", "list");
    need(restarts, Kind::Pod, "eviction", "create");
    for template in family.references.templates().flat_map(|template| &template.spec) {
        need(
            template.metrics.iter().any(|metric| metric.provider.job.is_some()),
            Kind::Job,
            "",
            "get list watch create delete",
        );
        let reads_secret =
            template.args.iter().any(|arg| arg.value_from.as_ref().is_some_and(|it| it.secret_key_ref.is_some()));
        let has_profile = template.metrics.iter().any(|metric| serin_analysis::Profile::of(&metric.provider).is_some());
        need(reads_secret || has_profile, Kind::Secret, "", "get");
    }
    let routing = spec.canary().and_then(|canary| canary.traffic_routing.as_deref());
    let scales_down = spec.workload_ref.as_ref().is_some_and(|it| !matches!(&*it.scale_down, "" | "never"));
    for kind in optional_kinds(&family.rollout.meta.key, desired) {
        let verbs = match kind {
            Kind::Experiment => ALL,
            Kind::Deployment if scales_down => "get list watch update",
            kind if kind.is_workload() => "get list watch",
            Kind::TraefikService => "get watch update",
            Kind::ApisixRoute if routing.is_some_and(|it| it.managed_routes.is_empty()) => "get watch update",
            Kind::ApisixRoute => "get watch update create delete",
            Kind::Ingress if routing.is_some_and(|it| it.nginx.is_none()) => "get watch patch",
            Kind::Ingress | Kind::TrafficSplit => "get watch patch create",
            _ => "get watch patch",
        };
        need(true, kind, "", verbs);
        need(kind == Kind::Experiment, Kind::Service, "", "create delete");
    }
    rights
}
