//! Service Mesh Interface: a TrafficSplit of our own.

use serde_json::{Value, json};
use serin_crds::SMITrafficRouting;

use super::{Brief, Edit, Sides, items};
use crate::runtime::events::Event;
use crate::runtime::object::{Kind, ObjectRef};

pub fn key(settings: &SMITrafficRouting, rollout: &ObjectRef) -> ObjectRef {
    let name = Some(settings.traffic_split_name.as_str()).filter(|name| !name.is_empty());
    rollout.neighbour(Kind::TrafficSplit, name.unwrap_or(rollout.name()))
}

pub fn translate(settings: &SMITrafficRouting, brief: &Brief) -> Result<Vec<Edit>, String> {
    let (key, order) = (key(settings, &brief.rollout.key), &brief.order);
    let (mut split, Sides { canary, stable }) = (brief.own(&key)?, order.services);
    let spec = &mut split.value["spec"];
    // In the first version a weight is a quantity.
    let weight = |it: &Value| it["weight"].as_i64().or_else(|| it["weight"].as_str()?.parse().ok()).unwrap_or(0);
    let found: Vec<_> =
        items(&spec["backends"]).map(|it| (it["service"].as_str().unwrap_or_default(), weight(it))).collect();
    let sum = |counts: &dyn Fn(&str) -> bool| {
        found.iter().filter(|(name, _)| counts(name)).fold(0_i64, |sum, (_, weight)| sum.saturating_add(*weight))
    };
    let (to_canary, to_guests) = (sum(&|name| name == canary), sum(&|name| name != canary && name != stable));
    let share = order.share(to_canary, order.without_guests(to_canary, sum(&|name| name == stable), to_guests), 0);
    let wanted = order.backends(share.after);
    if found.len() != wanted.len() || wanted.iter().any(|(name, weight)| !found.contains(&(name, (*weight).into()))) {
        let as_text = brief.api_version(&key)?.ends_with("/v1alpha1");
        let backend = |(service, weight): (&str, i32)| json!({"service": service, "weight": if as_text { weight.to_string().into() } else { Value::from(weight) }});
        spec["backends"] = wanted.into_iter().map(backend).collect();
    }
    spec["service"] = Some(settings.root_service.as_str()).filter(|root| !root.is_empty()).unwrap_or(stable).into();
    split.shares.push(share);
    let (reason, verb) = match split.original {
        None => ("TrafficSplitCreated", "created"),
        Some(_) => ("TrafficSplitModified", "modified"),
    };
    Ok(vec![split.save(Event::normal(reason, format!("TrafficSplit `{}` {verb}", key.name())))])
}
