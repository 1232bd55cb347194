//! Who serves what, from one look at the Leases.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::LeaseSpec;
use serin_sharding::{Group, LEADER_LEASE, shard_of};

use crate::api::{Api, Kind, Object, Query, status_of};

/// One shard, or the whole of an unsharded instance.
pub struct Seat {
    pub group: Group,
    pub lease_namespace: String,
    pub shard: u8,
    pub holder: String,
    /// Why it is not served.
    pub trouble: Option<&'static str>,
}

impl Seat {
    /// By instance id.
    pub fn all_in(leases: &[Object], now: Timestamp) -> Vec<Self> {
        let mut seats: Vec<_> = leases.iter().filter_map(|lease| seats_under(lease, leases, now)).flatten().collect();
        seats.sort_by_key(|seat| seat.group.instance_id.clone());
        seats
    }

    pub async fn list(api: &Api, all_namespaces: bool) -> Result<Vec<Self>> {
        let query = Query { all_namespaces, ..Query::all(Kind::Lease) };
        Ok(Self::all_in(&api.list(&query, |lease| lease.namespace() != "kube-node-lease").await?, Timestamp::now()))
    }

    /// Those that are served, or `None` for a user who may not list every Lease.
    pub async fn live(api: &Api) -> Result<Option<Vec<Self>>> {
        match Self::list(api, true).await {
            Err(error) if status_of(&error) == Some(403) => Ok(None),
            listed => Ok(Some(listed?.into_iter().filter(|seat| seat.trouble.is_none()).collect())),
        }
    }

    pub fn covers(&self, instance_id: Option<&str>, namespace: &str) -> bool {
        self.group.instance_id.as_deref() == instance_id
            && self.group.namespace.as_ref().is_none_or(|only| only == namespace)
            && self.group.shards.is_none_or(|count| shard_of(namespace, count) == self.shard)
    }

    /// Argo Rollouts' Lease does not say whether it serves only its own namespace.
    pub fn surely_covers(&self, namespace: &str) -> bool {
        Group::of(&self.holder).is_some() || self.lease_namespace == namespace
    }
}

/// A single look cannot time a Lease, so this does believe the holder's clock.
fn holder_and_trouble(lease: Option<&Object>, now: Timestamp) -> (String, Option<&'static str>) {
    let spec: LeaseSpec = lease.and_then(|lease| lease.spec().ok()).unwrap_or_default();
    let duration = SignedDuration::from_secs(spec.lease_duration_seconds.unwrap_or_default().into());
    let is_fresh = spec.renew_time.is_some_and(|renewed| now.duration_since(renewed.0) <= duration);
    let holder = spec.holder_identity.unwrap_or_default();
    let trouble = if holder.is_empty() { Some("vacant") } else { (!is_fresh).then_some("expired") };
    (holder, trouble)
}

fn seats_under(leader: &Object, leases: &[Object], now: Timestamp) -> Option<Vec<Seat>> {
    let instance_id = match leader.name().strip_prefix(LEADER_LEASE)? {
        "" => None,
        suffix => Some(suffix.strip_prefix('-')?.to_owned()),
    };
    let (leading, leader_trouble) = holder_and_trouble(Some(leader), now);
    let group = Group::of(&leading).unwrap_or(Group { instance_id, ..Group::default() });
    // The unsuffixed Lease of an instance with an id only keeps Argo Rollouts out.
    if group.leader_lease() != leader.name() {
        return None;
    }
    let seat = |shard| {
        let name = group.shards.map_or_else(|| group.leader_lease(), |_| group.shard_lease(shard));
        let lease = leases.iter().find(|lease| lease.namespace() == leader.namespace() && lease.name() == name);
        let (holder, trouble) = holder_and_trouble(lease, now);
        let (group, lease_namespace) = (group.clone(), leader.namespace().to_owned());
        let trouble = trouble.or(leader_trouble.map(|_| "leaderless"));
        Seat { group, lease_namespace, shard, holder, trouble }
    };
    Some((0..group.shards.unwrap_or(1)).map(seat).collect())
}
