//! ingress-nginx: beside each of the user's Ingresses, a canary Ingress of our own.

use serde_json::{Value, json};
use serin_crds::NginxTrafficRouting;

use super::document::Document;
use super::{Brief, Edit, Sides, items, one_or_many};
use crate::runtime::events::Event;
use crate::runtime::object::{Kind, ObjectRef};

const USUAL_PREFIX: &str = "nginx.ingress.kubernetes.io";
const CLASS: &str = "kubernetes.io/ingress.class";
/// With `-canary`, the longest name that an Ingress can have.
const LONGEST_STEM: usize = 246;

/// Each stable Ingress with its canary.
fn pairs(settings: &NginxTrafficRouting, rollout: &ObjectRef) -> Vec<[ObjectRef; 2]> {
    let pair = |name: &String| {
        let stem = format!("{}-{name}", rollout.name());
        let canary = format!("{}-canary", &stem[..stem.floor_char_boundary(LONGEST_STEM)]);
        [name, &canary].map(|name| rollout.neighbour(Kind::Ingress, name))
    };
    one_or_many(&settings.stable_ingress, &settings.stable_ingresses).map(pair).collect()
}

pub fn keys(settings: &NginxTrafficRouting, rollout: &ObjectRef) -> Vec<ObjectRef> {
    pairs(settings, rollout).into_flattened()
}

pub fn translate(settings: &NginxTrafficRouting, brief: &Brief) -> Result<Vec<Edit>, String> {
    let edit = |[stable, canary]: [ObjectRef; 2]| {
        let (stable, mut canary) = (brief.open(&stable)?, brief.own(&canary)?);
        copy_rules(&stable, &mut canary, brief.order.services)?;
        let weight = annotate(settings, brief, &mut canary);
        let event = match (canary.original, canary.name()) {
            (None, name) => Event::normal(
                "CreatingCanaryIngress",
                format!("Creating canary ingress `{name}` with weight `{weight}`"),
            ),
            (_, name) => {
                Event::normal("PatchingCanaryIngress", format!("Updating Ingress `{name}` to desiredWeight '{weight}'"))
            }
        };
        Ok(canary.save(event))
    };
    pairs(settings, &brief.rollout.key).into_iter().map(edit).collect()
}

fn copy_rules(stable: &Document, canary: &mut Document, services: Sides<&str>) -> Result<(), String> {
    let leads_to_stable = |path: &Value| path["backend"]["service"]["name"] == services.stable;
    let source = &stable.value["spec"];
    let mut rules = Vec::new();
    for source_rule in items(&source["rules"]) {
        // A path can have only one canary Ingress, so a copy of another application's would displace its own.
        let mut paths: Vec<_> =
            items(&source_rule["http"]["paths"]).filter(|path| leads_to_stable(path)).cloned().collect();
        for path in &mut paths {
            path["backend"]["service"]["name"] = services.canary.into();
        }
        if !paths.is_empty() {
            let mut rule = source_rule.clone();
            rule["http"]["paths"] = paths.into();
            rules.push(rule);
        }
    }
    if rules.is_empty() {
        return Err(stable.problem(format!("must have a rule with a path to the Service {:?}", services.stable)));
    }
    let mut spec = json!({"rules": rules});
    // Admission gives an Ingress the default class when it is created, which may be after the stable one was.
    let class = source.get("ingressClassName").or(canary.value["spec"].get("ingressClassName"));
    for (field, value) in [("tls", source.get("tls")), ("ingressClassName", class)] {
        value.into_iter().for_each(|value| spec[field] = value.clone());
    }
    canary.value["spec"] = spec;
    canary.mark("annotations", CLASS, stable.annotation(CLASS).map(Into::into));
    Ok(())
}

/// Returns the canary's weight.
fn annotate(settings: &NginxTrafficRouting, brief: &Brief, canary: &mut Document) -> i32 {
    let prefix = Some(settings.annotation_prefix.as_str()).filter(|prefix| !prefix.is_empty()).unwrap_or(USUAL_PREFIX);
    let [switch, weight, total] =
        ["canary", "canary-weight", "canary-weight-total"].map(|key| format!("{prefix}/{key}"));
    let number = |key: &str| canary.annotation(key)?.parse::<i32>().ok().map(i64::from);
    let to_canary = number(&weight).unwrap_or(0);
    let prefixed = |key: &String| if key.starts_with(prefix) { key.clone() } else { format!("{prefix}/{key}") };
    let additional = settings.additional_ingress_annotations.iter().map(|(key, value)| (prefixed(key), value.clone()));
    let given: Vec<_> = additional.chain(settings.canary_ingress_annotations.clone()).collect();
    let stated_total = brief.canary.traffic_routing.as_ref().and_then(|routing| routing.max_traffic_weight);
    // With a total of the user's own, a step's weight is written as it stands.
    let has_own_total = stated_total.is_none() && given.iter().any(|(key, _)| *key == total);
    // ingress-nginx ignores a total under 100.
    let out_of = number(&total).filter(|_| !has_own_total).unwrap_or(100).max(100);
    let share = brief.order.share(to_canary, out_of - to_canary, 0);
    canary.shares.push(share);

    let ours = [(switch, "true".into()), (weight, share.after.to_string())];
    for (key, value) in given.into_iter().chain(ours) {
        canary.mark("annotations", &key, Some(value));
    }
    if !has_own_total {
        canary.mark("annotations", &total, stated_total.map(|total| total.to_string()));
    }
    share.after
}
