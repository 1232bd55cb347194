//! The two subsets of a DestinationRule, which select pods as Services do.

use serde_json::json;
use serin_crds::IstioDestinationRule;
use serin_crds::names::{ANNOTATION_MANAGED_BY_ROLLOUTS, LABEL_POD_TEMPLATE_HASH};

use crate::index::Route;
use crate::runtime::events::Event;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::Write;
use crate::traffic::document::Document;
use crate::traffic::{Brief, Guests, Sides, items, items_mut};

pub fn key(settings: &IstioDestinationRule, rollout: &ObjectRef) -> ObjectRef {
    rollout.neighbour(Kind::DestinationRule, &settings.name)
}

pub fn manager(rule: &Route) -> Option<&str> {
    rule.annotations.get(ANNOTATION_MANAGED_BY_ROLLOUTS)
}

/// Returns the rule's host.
pub(super) fn check(settings: &IstioDestinationRule, brief: &Brief) -> Result<String, String> {
    let rule = brief.open(&key(settings, &brief.rollout.key))?;
    if let Some(other) = rule.original.and_then(manager).filter(|manager| *manager != brief.rollout.key.name()) {
        return Err(rule.problem(format!("is managed by Rollout {other:?}; give each Rollout its own")));
    }
    let (spec, names) = (&rule.value["spec"], [&settings.stable_subset_name, &settings.canary_subset_name]);
    if names[0] == names[1] || names.iter().any(|name| items(&spec["subsets"]).all(|subset| subset["name"] != **name)) {
        return Err(rule.problem(format!("must have two subsets, named {:?} and {:?}", names[0], names[1])));
    }
    Ok(spec["host"].as_str().unwrap_or_default().into())
}

/// The hashes that the two subsets select.
pub fn selected(settings: &IstioDestinationRule, rule: &Route) -> Sides<Option<String>> {
    let rule = Document::of(rule);
    let hash = |name: &str| {
        let subset = items(&rule.value["spec"]["subsets"]).find(|subset| subset["name"] == name)?;
        subset["labels"][LABEL_POD_TEMPLATE_HASH].as_str().map(Into::into)
    };
    Sides { canary: hash(&settings.canary_subset_name), stable: hash(&settings.stable_subset_name) }
}

/// A side with no hash stays as it is.
pub fn select(
    settings: &IstioDestinationRule,
    rule: &Route,
    rollout: &str,
    hashes: Sides<Option<&str>>,
    guests: &Guests,
) -> Option<Write> {
    let mut rule = Document::of(rule);
    for (name, hash) in [(&settings.canary_subset_name, hashes.canary), (&settings.stable_subset_name, hashes.stable)] {
        let subset = items_mut(&mut rule.value, "/spec/subsets").find(|subset| subset["name"] == *name);
        if let Some((subset, hash)) = subset.zip(hash) {
            let mut labels = subset["labels"].as_object().cloned().unwrap_or_default();
            labels.insert(LABEL_POD_TEMPLATE_HASH.into(), json!(hash));
            subset["labels"] = labels.into();
        }
    }
    let own = items(&rule.value["spec"]["subsets"]).filter(|subset| !guests.include(subset["name"].as_str())).cloned();
    let of_guests =
        guests.wanted.iter().map(|it| json!({"name": it.service, "labels": {LABEL_POD_TEMPLATE_HASH: it.hash}}));
    rule.value["spec"]["subsets"] = own.chain(of_guests).collect();
    rule.mark("annotations", ANNOTATION_MANAGED_BY_ROLLOUTS, Some(rollout.into()));
    let [canary, stable] = [hashes.canary, hashes.stable].map(|hash| hash.unwrap_or("unchanged"));
    let message = format!("DestinationRule {} subset updated (canary: {canary}, stable: {stable})", rule.name());
    rule.save(Event::normal("UpdatedDestinationRule", message)).write
}

pub(in crate::traffic) fn release(rule: &Route) -> Option<Write> {
    let mut rule = Document::of(rule);
    for labels in items_mut(&mut rule.value, "/spec/subsets").filter_map(|subset| subset.get_mut("labels")) {
        labels.as_object_mut().and_then(|labels| labels.remove(LABEL_POD_TEMPLATE_HASH));
    }
    rule.mark("annotations", ANNOTATION_MANAGED_BY_ROLLOUTS, None);
    rule.save(None).write
}
