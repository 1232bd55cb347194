//! Points the stable and canary Services at ReplicaSets that can answer.

use std::sync::Arc;

use serde_json::json;
use serin_crds::names::{ANNOTATION_MANAGED_BY_ROLLOUTS, LABEL_POD_TEMPLATE_HASH};

use super::capacity::Resize;
use super::draft::Draft;
use super::routed;
use super::view::{ReplicaSet, View, is};
use crate::index::{Family, Object, ServiceModel};
use crate::runtime::events::Event;
use crate::runtime::write::{Purpose, Write};

/// Runs before any ReplicaSet shrinks. One that a Service could not be moved off keeps a pod.
pub fn reconcile(view: &View, draft: &mut Draft, resizes: &mut [Resize]) {
    let Some(canary) = view.spec.canary() else { return };
    let stable = view.stable.or(view.new);
    let (stable, tested) = match (draft.status.abort, view.can_advance()) {
        (true, _) => (stable, stable),
        (false, true) => (stable, view.new),
        // An invalid spec moves only a Service that would be left with no pods.
        (false, false) => (None, None),
    };
    let usual = [(canary.stable_service.as_str(), stable, true), (&canary.canary_service, tested, false)];
    // Outside an update, the spare Service of a pair stays where it is.
    let candidate = tested.filter(|tested| !is(tested, stable));
    let pair = routed::pair(canary, view.stored).filter(|_| !view.stored.stable_rs.is_empty());
    let pair = pair.into_iter().flat_map(|pair| [(pair.stable, stable, true), (pair.canary, candidate, false)]);
    let Family { references, managed, .. } = &view.observed.family;
    // An invalid spec may misspell a Service that selects the canary. An abort finds it by its annotation.
    let is_unnamed = |name: &&str| draft.status.abort && view.identity.is_err() && references.service(name).is_none();
    let unnamed: Vec<_> = managed.services.iter().map(|service| service.name()).filter(is_unnamed).collect();
    let named = usual.into_iter().chain(pair.filter(|(_, wanted, _)| wanted.is_some()));
    for (name, wanted, carries_production) in named.chain(unnamed.into_iter().map(|name| (name, stable, true))) {
        let find_managed = || managed.services.iter().map(Arc::as_ref).find(|service| service.name() == name);
        let Some(service) = references.service(name).or_else(find_managed) else {
            if !name.is_empty() && !draft.status.abort {
                // The Service that was meant may select the canary.
                keep_a_pod(view, resizes, view.new.map(|new| &*new.hash));
            }
            continue;
        };
        let ours = service.managed_by.as_deref() == Some(view.rollout.name());
        if !ours && !view.can_advance() {
            continue;
        }
        let selected = service.selector.get(LABEL_POD_TEMPLATE_HASH);
        let wanted = wanted.filter(|wanted| !carries_production || can_take_over(resizes, wanted, selected));
        let Some(chosen) = choose(view, resizes, wanted, selected, ours) else { continue };
        if (selected != Some(&chosen.hash) || !ours) && !draft.write(switch(view, service, selected, &chosen.hash)) {
            draft.news.services_lag = true;
            keep_a_pod(view, resizes, selected);
        }
    }
}

fn keep_a_pod(view: &View, resizes: &mut [Resize], hash: Option<&str>) {
    for resize in resizes.iter_mut().filter(|resize| hash == Some(&resize.set.hash)) {
        resize.size = resize.size.max(resize.set.size.min(view.replicas).min(1));
    }
}

/// Whether `wanted` will have as many pods to answer as the ReplicaSet that is selected now.
fn can_take_over(resizes: &[Resize], wanted: &ReplicaSet, selected: Option<&str>) -> bool {
    let serving = |hash: Option<&str>| {
        let resize = resizes.iter().find(|resize| hash == Some(&*resize.set.hash));
        resize.map_or(0, |Resize { set, size }| set.available.min(set.size).min(*size))
    };
    serving(Some(&wanted.hash)) >= serving(selected)
}

/// The ReplicaSet to select, or `None` to leave the Service as it is.
fn choose<'a>(
    view: &View<'a>,
    resizes: &[Resize<'a>],
    wanted: Option<&ReplicaSet>,
    selected: Option<&str>,
    ours: bool,
) -> Option<&'a ReplicaSet> {
    // Until we adopt it, a Service selects every pod, so it is narrowed only to a ReplicaSet that has all of its own.
    let adopting = !ours && selected.is_none();
    let able = |role: Option<&ReplicaSet>| {
        let Resize { set, size } = resizes.iter().find(|resize| is(resize.set, role))?;
        (*size > 0 && set.size > 0 && set.available >= if adopting { *size } else { 1 }).then_some(*set)
    };
    let keeps_pods = resizes.iter().any(|resize| selected == Some(&resize.set.hash) && resize.size > 0);
    let stranded = selected.is_some() && !keeps_pods;
    let mut fallbacks = [view.stable, view.new].into_iter().chain(resizes.iter().map(|resize| Some(resize.set)));
    able(wanted).or_else(|| fallbacks.find_map(able).filter(|_| stranded))
}

pub fn switch(view: &View, service: &Object<ServiceModel>, selected: Option<&str>, hash: &str) -> Write {
    let patch = json!({
        "metadata": {"annotations": {ANNOTATION_MANAGED_BY_ROLLOUTS: view.rollout.name()}},
        "spec": {"selector": {LABEL_POD_TEMPLATE_HASH: hash}},
    });
    let event = (selected != Some(hash)).then(|| {
        let (name, from) = (service.name(), selected.unwrap_or_default());
        Event::normal("SwitchService", format!("Switched selector for service '{name}' from '{from}' to '{hash}'"))
    });
    Write::merge(&service.meta, Purpose::Switch, patch).with_events(event)
}
