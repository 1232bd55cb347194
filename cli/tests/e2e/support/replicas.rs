//! Replicas of one instance, each behind a network that can be cut, and what the audit log says of their writes.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serin_lab::AuditEntry;
use serin_sharding::Group;

use super::*;

pub const LEASE_DURATION: Duration = Duration::from_secs(10);
const RENEW_DEADLINE: SignedDuration = SignedDuration::from_secs(6);
/// The audit log says when a request arrived, which on a busy machine is some time after it was sent.
pub const TRANSIT: SignedDuration = SignedDuration::from_secs(2);
const TIMING: &str = "--leader-elect=true --leader-election-lease-duration 10s --leader-election-renew-deadline 6s \
                      --leader-election-retry-period 1s";

pub struct Instance {
    pub id: String,
    pub rights: Rights,
    started: AtomicUsize,
}

pub struct Replica {
    controller: Controller,
    group: Group,
    relay: Relay,
}

impl Instance {
    /// `values` are flags of Helm, which decide the replicas' rights.
    pub fn new(id: &str, values: &str) -> Self {
        Self {
            id: id.into(),
            rights: Rights::of_chart(id, &format!("--set instances[0].id={id} {values}")),
            started: AtomicUsize::new(0),
        }
    }

    pub fn start(&self, shards: Option<u8>, flags: &str) -> Replica {
        let Self { id, rights, started } = self;
        let user = format!("{id}-{}", started.fetch_add(1, Ordering::Relaxed));

        let relay = Relay::start();
        let (server, leases) = (format!("https://{}", relay.address), &rights.namespace.name);
        let sharding = shards.map(|count| format!("--shards {count}")).unwrap_or_default();
        let flags = format!("--server {server} --leader-election-namespace {leases} {TIMING} {sharding} {flags}");
        let controller = rights.start_as(&user, id, &flags);
        controller.wait_until_ready();
        Replica { controller, group: Group { instance_id: Some(id.clone()), shards, ..Group::default() }, relay }
    }

    pub fn leader_lease(&self) -> String {
        format!("argo-rollouts-controller-lock-{}", self.id)
    }

    pub fn holder_of(&self, lease: &str) -> String {
        text(&self.rights.namespace.get("Lease", lease)["spec"]["holderIdentity"]).into()
    }
}

impl Deref for Replica {
    type Target = Controller;

    fn deref(&self) -> &Controller {
        &self.controller
    }
}

impl DerefMut for Replica {
    fn deref_mut(&mut self) -> &mut Controller {
        &mut self.controller
    }
}

impl Replica {
    /// What it sends is then held up, and delivered once it is connected again.
    pub fn set_cut_off(&self, is_cut_off: bool) {
        self.relay.set(if is_cut_off { Network::Holding } else { Network::Sound });
    }

    pub fn gauge(&self, name: &str) -> usize {
        self.sample(name).unwrap() as usize
    }

    /// Leases and Events aside.
    pub fn writes(&self) -> Vec<AuditEntry> {
        self.audit()
            .into_iter()
            .filter(|entry| !is_read(entry) && !["leases", "events"].contains(&&*entry.resource))
            .collect()
    }
}

/// Waits until the replicas hold this many shards each, in any order.
#[track_caller]
pub fn wait_for_shares(replicas: &[&Replica], expected: &[usize]) {
    eventually(&format!("the shares are {expected:?}"), || {
        let mut shares: Vec<_> = replicas.iter().map(|replica| replica.gauge("serin_shards_held")).collect();
        shares.sort();
        let logs = replicas.iter().flat_map(|replica| {
            replica.log().lines().filter(|line| !line.contains("event_reason")).map(String::from).collect::<Vec<_>>()
        });
        if shares == expected { Ok(()) } else { Err(format!("{shares:?}\n{}", logs.collect::<Vec<_>>().join("\n"))) }
    });
}

/// A write, with the last time before it that its sender wrote the Lease which covers it.
#[derive(Debug)]
pub struct LeasedWrite {
    pub user: String,
    pub entry: AuditEntry,
    renewed: Timestamp,
}

impl LeasedWrite {
    pub fn is_late(&self) -> bool {
        self.entry.time > self.renewed + RENEW_DEADLINE + TRANSIT
    }
}

/// Every write of these replicas, oldest first. None that was applied came after a successor's to the same object.
#[track_caller]
pub fn checked_writes(replicas: &[&Replica]) -> Vec<LeasedWrite> {
    let mut writes = Vec::new();
    for replica in replicas {
        let mut renewals = replica.audit();
        // One that timed out may have been applied.
        renewals.retain(|entry| entry.resource == "leases" && !is_read(entry) && !(400..500).contains(&entry.code));
        for entry in replica.writes() {
            let group = &replica.group;
            let shard = group.shards.map(|count| serin_sharding::shard_of(&entry.namespace, count));
            let lease = shard.map_or(group.leader_lease(), |shard| group.shard_lease(shard));
            let before = renewals.iter().filter(|renewal| renewal.name == lease && renewal.time <= entry.time);
            let renewed = before.map(|renewal| renewal.time).max();
            let renewed = renewed.unwrap_or_else(|| panic!("{} never held {lease}, yet sent {entry:?}", replica.user));
            writes.push(LeasedWrite { user: replica.user.clone(), entry, renewed });
        }
    }
    writes.sort_by_key(|write| write.entry.time);
    let mut last_applied = HashMap::new();
    for write in writes.iter().filter(|write| write.entry.code < 300) {
        let AuditEntry { resource, namespace, name, .. } = &write.entry;
        let previous = last_applied.insert((resource, namespace, name), write);
        let undone = previous.filter(|previous| previous.user != write.user && previous.renewed > write.renewed);
        assert!(undone.is_none(), "{write:#?} was applied after its successor's {undone:#?}");
    }
    writes
}
