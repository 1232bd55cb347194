//! Blue-green: the new version is previewed beside the active one, and once it has passed its gates and has all its
//! pods, the active Service switches to it.

mod gates;
mod sizes;

use serin_crds::names::LABEL_POD_TEMPLATE_HASH;
use serin_crds::{BlueGreenStrategy, RolloutStatus};

pub use self::gates::{due_after_the_switch, due_before_the_switch, returns_to_warm_pods};
use super::capacity::{Capacity, is_held};
use super::draft::Draft;
use super::view::{ReplicaSet, View, is, is_promoted};
use super::{pod_health, services};
use crate::index::{Object, ServiceModel};

type Service = Object<ServiceModel>;

/// Where production traffic goes now.
struct Stage<'a> {
    view: &'a View<'a>,
    strategy: &'a BlueGreenStrategy,
    service: &'a Service,
    /// Until we adopt it, the Service selects every version.
    selected: Option<&'a str>,
    active: Option<&'a ReplicaSet>,
    /// The version being tried. An aborted one is not.
    candidate: Option<&'a ReplicaSet>,
}

/// `None` unless it is blue-green, and its active Service is there to be driven.
pub fn reconcile(view: &View, draft: &mut Draft) -> Option<Capacity> {
    let stage = Stage::survey(view, &draft.status)?;
    let has_passed = gates::pass(&stage, draft);

    let preview = view.observed.family.references.service(&stage.strategy.preview_service);
    let previewed = view.new.filter(|_| view.can_advance() && (!view.spec.paused || is_promoted(&draft.status)));
    draft.status.blue_green.preview_selector = preview.map(|it| select(view, draft, it, previewed)).unwrap_or_default();
    let destination = stage.destination(&draft.status, has_passed && !draft.pod_health.is_blocking());
    if !stage.has_switched() && stage.candidate.is_some_and(|candidate| is(candidate, destination)) {
        pod_health::verify_promotion(view, draft);
    }
    draft.status.blue_green.active_selector = select(view, draft, stage.service, destination);
    sizes::follow(&stage, has_passed, draft);

    let is_live = |new: &ReplicaSet| *new.hash == draft.status.blue_green.active_selector && stage.is_full(new);
    let new_is_full = stage.candidate.is_some_and(is_live) && gates::may_promote(&stage, draft);
    Some(Capacity { new_is_full, ..Capacity::default() })
}

/// With no `wanted`, leaves the Service as it is. Returns the hash that it selects afterwards.
fn select(view: &View, draft: &mut Draft, service: &Service, wanted: Option<&ReplicaSet>) -> String {
    let selected = service.selector.get(LABEL_POD_TEMPLATE_HASH);
    let is_ours = service.managed_by.as_deref() == Some(view.rollout.name());
    if let Some(hash) = wanted.map(|set| &*set.hash).filter(|hash| selected != Some(hash) || !is_ours) {
        if draft.write(services::switch(view, service, selected, hash)) {
            return hash.into();
        }
        draft.news.services_lag = true;
    }
    selected.unwrap_or_default().into()
}

impl<'a> Stage<'a> {
    fn survey(view: &'a View<'a>, status: &RolloutStatus) -> Option<Self> {
        let strategy = view.spec.blue_green()?;
        let service = view.observed.family.references.service(&strategy.active_service);
        let service =
            service.filter(|it| view.identity.is_ok() || it.managed_by.as_deref() == Some(view.rollout.name()))?;
        let selected = service.selector.get(LABEL_POD_TEMPLATE_HASH);
        Some(Self {
            view,
            strategy,
            service,
            selected,
            active: view.replica_sets().find(|set| selected == Some(&set.hash)),
            candidate: view.new.filter(|_| status.is_updating()),
        })
    }

    fn is_full(&self, set: &ReplicaSet) -> bool {
        set.serving() >= self.view.replicas
    }

    fn has_switched(&self) -> bool {
        self.candidate.is_some_and(|candidate| is(candidate, self.active))
    }

    /// What the new version has until it has passed.
    fn preview_size(&self) -> i32 {
        let has_rival = self.active.or(self.view.stable).is_some();
        self.strategy.preview_replica_count.filter(|_| has_rival).unwrap_or(self.view.replicas)
    }

    /// What the active Service is to select, or `None` to leave it as it is.
    fn destination(&self, status: &RolloutStatus, has_passed: bool) -> Option<&'a ReplicaSet> {
        let may_switch = |new: &&ReplicaSet| has_passed && !is_held(self.view, status) && self.is_full(new);
        if let Some(new) = self.candidate.filter(|new| self.has_switched() || may_switch(new)) {
            return Some(new);
        }
        // With no pods of its own, it leaves the Service to those of the workload that it is to replace.
        let workload = self.view.observed.family.references.workload();
        if self.selected.is_none() && self.view.replicas == 0 && workload.is_some_and(|it| it.replicas > 0) {
            return None;
        }
        let stable = self.view.stable?;
        let in_service = self.active.map_or(0, |active| active.serving());
        // A version that was superseded after its switch serves on, for as long as it can.
        if self.candidate.is_some() && in_service > 0 && !is(stable, self.active) {
            return None;
        }
        let is_no_worse = self.selected.is_some() && stable.serving() >= in_service.max(1);
        (self.is_full(stable) || is_no_worse || is(stable, self.active)).then_some(stable)
    }
}
