//! A router's object as it is edited, and the write that follows from the difference.

use serde_json::{Value, json};

use super::brief::describe;
use super::items;
use super::order::{Guest, Order, Share, Sides};
use crate::index::Route;
use crate::runtime::events::Event;
use crate::runtime::merge_patch;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::{Change, Purpose, Write};

pub struct Edit {
    pub target: ObjectRef,
    /// Absent if the object is as it should be.
    pub write: Option<Write>,
    /// One for each weighted route in it.
    pub shares: Vec<Share>,
    /// It has a header or mirror route already.
    pub had_managed_routes: bool,
    pub takes_managed_routes: bool,
}

pub(super) struct Document<'a> {
    key: ObjectRef,
    pub original: Option<&'a Route>,
    before: Value,
    /// Always an object, with `spec`, and with `labels` and `annotations` under `metadata`.
    pub value: Value,
    pub shares: Vec<Share>,
    pub had_managed_routes: bool,
    pub takes_managed_routes: bool,
}

impl<'a> Document<'a> {
    pub fn of(route: &'a Route) -> Self {
        let spec = serde_json::from_str(&route.spec).ok().filter(Value::is_object).unwrap_or_else(|| json!({}));
        let value = json!({"metadata": {"labels": route.labels, "annotations": route.annotations}, "spec": spec});
        let key = route.meta.key.clone();
        Self {
            key,
            original: Some(route),
            before: value.clone(),
            value,
            shares: Vec::new(),
            had_managed_routes: false,
            takes_managed_routes: false,
        }
    }

    pub fn new(key: ObjectRef, api_version: &str, owners: Value) -> Self {
        let value = json!({
            "apiVersion": api_version,
            "kind": key.kind.name(),
            "metadata": {
                "name": key.name(),
                "namespace": key.namespace(),
                "labels": {},
                "annotations": {},
                "ownerReferences": owners,
            },
            "spec": {},
        });
        Self {
            key,
            original: None,
            before: Value::Null,
            value,
            shares: Vec::new(),
            had_managed_routes: false,
            takes_managed_routes: false,
        }
    }

    pub fn name(&self) -> &str {
        self.key.name()
    }

    pub fn namespace(&self) -> &str {
        self.key.namespace()
    }

    pub fn problem(&self, detail: impl std::fmt::Display) -> String {
        format!("{} {detail}", describe(&self.key))
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.value["metadata"]["annotations"][key].as_str()
    }

    /// Sets or removes an entry of `labels` or `annotations`.
    pub fn mark(&mut self, map: &str, key: &str, value: Option<String>) {
        let Some(entries) = self.value["metadata"][map].as_object_mut() else { return };
        match value {
            Some(value) => entries.insert(key.into(), value.into()),
            None => entries.remove(key),
        };
    }

    pub fn save(self, event: impl Into<Option<Event>>) -> Edit {
        let change = match self.original {
            None => Some((Purpose::Create, Change::Create(self.value))),
            Some(_) if self.value == self.before => None,
            Some(route) => {
                let (version, patch) = (route.meta.version, merge_patch::between(&self.before, &self.value));
                // Argo Rollouts' ClusterRole has no right to patch these.
                Some(match self.key.kind {
                    Kind::TraefikService | Kind::ApisixRoute => (Purpose::Route, Change::Replace { version, patch }),
                    _ => (Purpose::Route, Change::Merge { version, patch }),
                })
            }
        };
        let write =
            change.map(|(purpose, change)| Write::new(self.key.clone(), purpose, change).with_events(event.into()));
        Edit {
            target: self.key,
            write,
            shares: self.shares,
            had_managed_routes: self.had_managed_routes,
            takes_managed_routes: self.takes_managed_routes,
        }
    }

    pub fn delete(self) -> Edit {
        let deletion = |route: &Route| Change::Delete { version: route.meta.version };
        let write = self.original.map(|route| Write::new(self.key.clone(), Purpose::Route, deletion(route)));
        Edit {
            target: self.key,
            had_managed_routes: write.is_some(),
            takes_managed_routes: true,
            write,
            shares: Vec::new(),
        }
    }
}

/// How a router reads a list of backends.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    /// What no weight means.
    pub absent: i64,
    /// Other backends' weights come off stable's. Otherwise the two divide the total, whatever else is there.
    pub add_up_to_total: bool,
}

impl Weights {
    pub const fn relative(absent: i64) -> Self {
        Self { absent, add_up_to_total: false }
    }
}

/// Sets `weight` on the two backends in a list. `None` unless it has both.
pub(super) fn weigh(
    backends: Option<&mut Value>,
    order: &Order,
    Weights { absent, add_up_to_total }: Weights,
    side_of: impl Fn(&Value) -> Sides<bool>,
) -> Option<Share> {
    let backends = backends?.as_array_mut()?;
    let weight = |backend: &Value| backend["weight"].as_i64().unwrap_or(absent).clamp(0, i32::MAX.into());
    let canary = backends.iter().position(|backend| side_of(backend).canary)?;
    let stable = backends.iter().position(|backend| side_of(backend).stable).filter(|stable| *stable != canary)?;
    let [to_canary, to_stable] = [canary, stable].map(|at| weight(&backends[at]));
    let others = backends.iter().map(weight).sum::<i64>() - to_canary - to_stable;
    let others = if add_up_to_total && others < order.total.into() { others } else { 0 };
    let share = order.share(to_canary, to_stable, others);
    let rest = (i64::from(order.total - share.after) - others).max(0);
    for (at, wanted) in [(canary, share.after.into()), (stable, rest)] {
        if weight(&backends[at]) != wanted {
            backends[at]["weight"] = wanted.into();
        }
    }
    Some(share)
}

/// [`weigh`], for a list that can hold Experiments' Services too. `backend_for` makes a guest's entry.
pub(super) fn weigh_with_guests(
    backends: Option<&mut Value>,
    order: &Order,
    weights: Weights,
    side_of: impl Fn(&Value) -> Sides<bool>,
    service_of: impl Fn(&Value) -> Option<&str>,
    backend_for: impl Fn(&Guest) -> Value,
) -> Option<Share> {
    let (backends, guests) = (backends?, order.guests);
    let (mut present, own): (Vec<_>, Vec<_>) = items(backends).cloned().partition(|it| guests.include(service_of(it)));
    if present.is_empty() && guests.wanted.is_empty() {
        return weigh(Some(backends), order, weights, side_of);
    }
    let weight = |backend: &Value| i32::try_from(backend["weight"].as_i64().unwrap_or(weights.absent)).unwrap_or(0);
    let stable = own.iter().position(|backend| side_of(backend).stable)?;
    let to_canary = own.iter().find(|backend| side_of(backend).canary).map(weight)?;
    let to_guests = present.iter().map(|backend| i64::from(weight(backend))).sum();
    let mut own = Value::from(own);
    own[stable]["weight"] = order.without_guests(to_canary.into(), weight(&own[stable]).into(), to_guests).into();
    let share = weigh(Some(&mut own), order, weights, side_of)?;
    own[stable]["weight"] = guests.leave(weight(&own[stable])).into();
    // An entry that is there has the API server's defaults.
    let entries = guests.wanted.iter().map(|guest| {
        let there = present.iter_mut().find(|backend| service_of(backend) == Some(&guest.service));
        let mut backend = there.map_or_else(|| backend_for(guest), Value::take);
        backend["weight"] = guest.weight.into();
        backend
    });
    *backends = items(&own).cloned().chain(entries).collect();
    Some(share)
}

/// For [`weigh`]: backends that name their Service in this field.
pub(super) fn named_in<'a>(field: &'a str, order: &'a Order) -> impl Fn(&Value) -> Sides<bool> + 'a {
    move |backend| Sides {
        canary: backend[field] == order.services.canary,
        stable: backend[field] == order.services.stable,
    }
}

pub(super) fn both_services(order: &Order) -> String {
    format!("the Services {:?} and {:?}", order.services.stable, order.services.canary)
}
