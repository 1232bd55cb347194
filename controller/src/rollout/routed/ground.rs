//! How traffic reaches pods now: which Services and subsets there are, what each selects, and since when.

use std::time::Duration;

use jiff::Timestamp;
use serin_crds::names::LABEL_POD_TEMPLATE_HASH;
use serin_crds::{CanaryStrategy, IstioDestinationRule, RolloutStatus};

use super::scale::Scale;
use super::{guests, sighting};
use crate::annotations::RoutingOptions;
use crate::index::{Family, Object, Pairs, Route, ServiceModel, Sighting};
use crate::rollout::capacity::is_held;
use crate::rollout::view::{ReplicaSet, View, is};
use crate::traffic::{self, Guests, Router, Sides, subsets};

const PING: &str = "ping";
const PONG: &str = "pong";

pub struct Ground<'a> {
    pub view: &'a View<'a>,
    pub canary: &'a CanaryStrategy,
    pub options: RoutingOptions,
    pub drain: Duration,
    pub scale: Scale,
    pub is_held: bool,
    pub sighting: Sighting,
    /// Where traffic belongs outside an update: the stable ReplicaSet, or the new one if there is no other.
    pub main: &'a ReplicaSet,
    /// The version being tried. An aborted one is not.
    pub candidate: Option<&'a ReplicaSet>,
    /// That of the stable and canary Services and subsets, and that of the ping-pong pair. Those with routers come first.
    pub forks: Vec<Fork<'a>>,
    pub guests: Guests,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The spec's routes and Services have passed their checks.
    Checked,
    /// The recorded routes are withdrawn from after an abort. No Service or subset is adopted.
    Abort,
    /// Likewise without an abort, and then the canary side's selectors do not move either.
    Withdrawal,
}

/// Two sides between which routers divide traffic.
pub struct Fork<'a> {
    pub is_ping_pong: bool,
    pub services: Sides<&'a str>,
    pub outlets: Sides<Vec<Outlet<'a>>>,
    pub routers: Vec<Router<'a>>,
}

/// A Service or subset.
pub struct Outlet<'a> {
    pub object: Selector<'a>,
    /// Until we adopt it, it selects every version.
    pub hash: Option<String>,
    pub is_ours: bool,
}

#[derive(Clone, Copy)]
pub enum Selector<'a> {
    Service(&'a Object<ServiceModel>),
    Subset(&'a IstioDestinationRule, &'a Route),
}

impl Outlet<'_> {
    pub fn is_subset(&self) -> bool {
        matches!(self.object, Selector::Subset(..))
    }

    fn changed(&self) -> Duration {
        match self.object {
            Selector::Service(service) => service.meta.changed,
            Selector::Subset(_, rule) => rule.meta.changed,
        }
    }
}

/// At a promotion, the Service that has carried the canary becomes the stable one.
pub fn flip_ping_pong(view: &View, status: &mut RolloutStatus) {
    if view.spec.canary().is_some_and(|canary| canary.ping_pong.is_some()) {
        let side = &mut status.canary.stable_ping_pong;
        *side = if side == PING { PONG } else { PING }.into();
    }
}

/// The ping and pong Services, by the side that each is on now.
pub fn pair<'a>(canary: &'a CanaryStrategy, status: &RolloutStatus) -> Option<Sides<&'a str>> {
    let (ping, pong) =
        canary.ping_pong.as_ref().map(|pair| (pair.ping_service.as_str(), pair.pong_service.as_str()))?;
    let (canary, stable) = if status.canary.stable_ping_pong == PING { (pong, ping) } else { (ping, pong) };
    Some(Sides { canary, stable })
}

pub fn total(canary: &CanaryStrategy) -> i32 {
    canary.traffic_routing.as_ref().and_then(|routing| routing.max_traffic_weight).unwrap_or(100).max(1)
}

pub fn forks<'a>(family: &'a Family, canary: &'a CanaryStrategy, status: &RolloutStatus) -> Vec<Fork<'a>> {
    let Family { rollout, references, .. } = family;
    let service = |name: &str| {
        let service = references.service(name)?;
        let hash = service.selector.get(LABEL_POD_TEMPLATE_HASH).map(Into::into);
        let is_ours = service.managed_by.as_deref() == Some(rollout.name());
        Some(Outlet { object: Selector::Service(service), hash, is_ours })
    };
    let fork = |services: Sides<&'a str>, routers, is_ping_pong| {
        let [canary, stable] = [services.canary, services.stable].map(|name| Vec::from_iter(service(name)));
        Fork { is_ping_pong, services, outlets: Sides { canary, stable }, routers }
    };
    let (of_pair, of_usual) = traffic::routers(canary).into_iter().partition(|router| router.uses_ping_pong(canary));
    let mut usual = fork(Sides { canary: &canary.canary_service, stable: &canary.stable_service }, of_usual, false);
    let istio = canary.traffic_routing.as_ref().and_then(|routing| routing.istio.as_ref());
    if let Some(settings) = istio.and_then(|istio| istio.destination_rule.as_ref())
        && let Some(rule) = references.route(&subsets::key(settings, &rollout.meta.key))
    {
        let (hashes, is_ours) = (subsets::selected(settings, rule), subsets::manager(rule) == Some(rollout.name()));
        let object = Selector::Subset(settings, rule);
        usual.outlets.canary.push(Outlet { object, hash: hashes.canary, is_ours });
        usual.outlets.stable.push(Outlet { object, hash: hashes.stable, is_ours });
    }
    let pair = pair(canary, status).map(|services| fork(services, of_pair, true));
    let mut forks: Vec<_> = [usual].into_iter().chain(pair).collect();
    forks.sort_by_key(|fork| fork.routers.is_empty());
    forks
}

impl<'a> Ground<'a> {
    /// `None` while there is no ReplicaSet to send anything to.
    pub fn survey(view: &'a View<'a>, status: &RolloutStatus) -> Option<Self> {
        let mut ground = Self::survey_recorded(view, view.spec.canary()?, Mode::Checked)?;
        ground.sighting = sighting::of_routes(view.observed, ground.canary, &ground.forks);
        ground.is_held = is_held(view, status);
        ground.candidate = view.new.filter(|new| !status.abort && !is(new, Some(ground.main)));
        ground.guests = guests::of(view, status);
        Some(ground)
    }

    /// With no candidate and no guests, as if the routes had just changed. `canary` need not be the spec's.
    pub fn survey_recorded(view: &'a View<'a>, canary: &'a CanaryStrategy, mode: Mode) -> Option<Self> {
        let main = view.stable.or(view.new)?;
        let options = RoutingOptions::of(&view.rollout.annotations).or(RoutingOptions::of(&Pairs::default())).ok()?;
        let fewest_pods = canary.min_pods_per_replica_set.unwrap_or(1);
        let forks = forks(&view.observed.family, canary, view.stored);
        Some(Self {
            sighting: Sighting { digest: 0, since: view.observed.uptime, is_unused: false },
            view,
            canary,
            drain: options.drain,
            options,
            scale: Scale { replicas: view.replicas, total: total(canary), fewest_pods },
            is_held: false,
            main,
            candidate: None,
            forks,
            guests: Guests::default(),
            mode,
        })
    }

    /// `None` if that ReplicaSet is gone.
    pub fn set_of(&self, hash: Option<&str>) -> Option<&'a ReplicaSet> {
        hash.map_or(Some(self.main), |hash| self.view.replica_sets().find(|set| *set.hash == *hash))
    }

    pub fn all_select(&self, outlets: &[Outlet], set: Option<&ReplicaSet>) -> bool {
        outlets.iter().all(|outlet| self.set_of(outlet.hash.as_deref()).is_some_and(|selected| is(selected, set)))
    }

    /// The fewest pods that answer behind any of these. With no outlet, those of `otherwise`.
    pub fn pods_behind(&self, outlets: &[Outlet], otherwise: Option<&ReplicaSet>) -> i32 {
        let pods = outlets.iter().map(|outlet| self.set_of(outlet.hash.as_deref()).map_or(0, |set| self.serving(set)));
        pods.min().unwrap_or(otherwise.map_or(0, |set| self.serving(set)))
    }

    /// The pods that count as able to answer. Only the version being tried may make do with a threshold.
    pub fn serving(&self, set: &ReplicaSet) -> i32 {
        if is(set, self.candidate) { set.size.min(self.view.counted_as_available(set)) } else { set.serving() }
    }

    /// Whether every proxy has had time to learn what these select.
    pub fn has_settled(&self, outlets: &[Outlet]) -> bool {
        outlets.iter().all(|outlet| self.time_left(outlet.changed()).is_zero())
    }

    pub fn everything_has_settled(&self) -> bool {
        self.last_changes().all(|changed| self.time_left(changed).is_zero())
    }

    /// The next time at which one of the answers above changes.
    pub fn next_settling(&self) -> Option<Timestamp> {
        let left = self.last_changes().map(|changed| self.time_left(changed)).filter(|left| !left.is_zero()).min()?;
        self.view.now.checked_add(left).ok()
    }

    fn last_changes(&self) -> impl Iterator<Item = Duration> {
        let outlets = self.forks.iter().flat_map(|fork| fork.outlets.canary.iter().chain(&fork.outlets.stable));
        let has_routes = self.forks.iter().any(|fork| !fork.routers.is_empty());
        outlets.map(Outlet::changed).chain(has_routes.then_some(self.sighting.since))
    }

    /// With no pods there is no traffic to drain.
    fn time_left(&self, changed: Duration) -> Duration {
        let drain = if self.view.replicas == 0 { Duration::ZERO } else { self.drain };
        (changed + drain).saturating_sub(self.view.observed.uptime)
    }
}
