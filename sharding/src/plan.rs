//! One round of an election, as pure functions of what has been seen.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kube::ResourceExt;
use serde_json::{Value, json};

use crate::assignment::assign;
use crate::candidate::Candidate;
use crate::names::{INSTANCE_LABEL, LISTED_ANNOTATION, REPLICA_LEASE_PREFIX};
use crate::shards::ShardSet;
use crate::sightings::{Sighting, Sightings};

/// A replica only ever moves forward through these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It announces itself and takes no shard, so that replicas which start together do not each list everything.
    Joining,
    Serving,
    /// It serves each shard until a successor has listed it.
    HandingOver,
    HandedOver,
    Releasing,
    Released,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    /// Takes or renews a Lease, and merges this into its metadata.
    Claim(Value),
    Release,
    Delete,
}

#[derive(Debug)]
pub struct Plan {
    /// By Lease, the most urgent first. None depends on another.
    pub moves: Vec<(String, Move)>,
    /// The shards to keep in memory: those held, and those about to be.
    pub wanted: ShardSet,
    /// Whether it holds a shard that another replica is going to take.
    pub awaits_successor: bool,
}

/// Until when a replica may send.
#[derive(Debug)]
pub struct Deadlines {
    /// Anything at all: its group leads.
    pub standing: Option<Duration>,
    pub shards: Vec<Option<Duration>>,
}

pub fn deadlines(me: &Candidate, seen: &Sightings) -> Deadlines {
    let until = |name: &str, counts: &dyn Fn(&str) -> bool| {
        seen.get(name).filter(|lease| counts(lease.holder()))?.deadline(&me.timing)
    };
    let standing = me.leader_leases.iter().map(|name| until(name, &|holder| me.follows(holder))).min().flatten();
    let shard = |shard| match me.group.shards {
        Some(_) => until(&me.group.shard_lease(shard), &|holder| holder == me.identity).min(standing),
        None => standing,
    };
    Deadlines { standing, shards: (0..me.shard_count()).map(shard).collect() }
}

/// `listed` are the shards that this replica has in memory.
pub fn plan(me: &Candidate, seen: &Sightings, listed: ShardSet, stage: Stage, now: Duration) -> Plan {
    let live = seen.existing().filter(|(name, lease)| {
        let is_sibling = name.starts_with(REPLICA_LEASE_PREFIX) && **name != me.replica_lease;
        is_sibling && me.follows(lease.holder()) && lease.silence(now) <= me.timing.suspicion()
    });
    let siblings = live.map(|(_, lease)| (lease.holder(), listed_by(lease, me.shard_count()))).collect();
    let round = Round { me, seen, siblings, listed, stage, now };
    let mut plan = Plan { moves: round.lead(), wanted: ShardSet::WHOLE, awaits_successor: false };
    if me.group.shards.is_some() {
        plan.moves.extend(round.announce());
        round.share(&mut plan);
        plan.moves.extend(round.litter().map(|name| (name.to_owned(), Move::Delete)));
    }
    plan
}

fn listed_by(replica: &Sighting, count: u8) -> ShardSet {
    ShardSet::parse(count, replica.lease.annotations().get(LISTED_ANNOTATION).map_or("", String::as_str))
}

struct Round<'a> {
    me: &'a Candidate,
    seen: &'a Sightings,
    /// The other live replicas of our group, and what each has listed.
    siblings: BTreeMap<&'a str, ShardSet>,
    listed: ShardSet,
    stage: Stage,
    now: Duration,
}

impl Round<'_> {
    fn holds(&self, name: &str) -> bool {
        self.seen.holder(name) == self.me.identity
    }

    fn is_due(&self, name: &str) -> bool {
        self.seen.get(name).is_none_or(|lease| lease.needs_renewal(&self.me.timing, self.now))
    }

    fn is_free(&self, name: &str) -> bool {
        self.seen.get(name).is_none_or(|lease| lease.holder().is_empty() || lease.has_expired(self.now))
    }

    /// An unsharded replica that is still listing leaves a free Lease to a warm standby, if there is one.
    fn gives_way(&self, name: &str) -> bool {
        let is_cold = self.me.group.shards.is_none() && self.listed != ShardSet::WHOLE;
        self.seen.get(name).filter(|_| is_cold).is_some_and(|lease| {
            let (head_start, is_released) = (self.me.timing.head_start(), lease.holder().is_empty());
            if is_released {
                lease.silence(self.now) < head_start
            } else {
                !lease.has_expired(self.now.saturating_sub(head_start))
            }
        })
    }

    /// Within a group, leading gives no right of its own. So a sibling need not wait for the Lease to expire, and the
    /// leader's death stops only the leader's shards.
    fn may_relieve(&self, name: &str) -> bool {
        self.seen.get(name).is_some_and(|lease| {
            let is_late = lease.silence(self.now) > self.me.timing.retry_period * 2;
            self.me.follows(lease.holder()) && (is_late || !self.siblings.contains_key(lease.holder()))
        })
    }

    fn lead(&self) -> Vec<(String, Move)> {
        let names = &self.me.leader_leases;
        if self.stage >= Stage::Releasing {
            // Siblings count on a whole duration after each renewal, so a sharded leader leaves its Lease to run out.
            let released = names.iter().filter(|name| self.me.group.shards.is_none() && self.holds(name));
            return released.map(|name| (name.clone(), Move::Release)).collect();
        }
        // One Lease at a time, or two replicas could each hold what the other lacks.
        let within_reach = names.iter().take(1 + names.iter().take_while(|name| self.holds(name)).count());
        let claimed = within_reach.filter(|name| match self.holds(name) {
            true => self.is_due(name),
            false => {
                self.stage <= Stage::Serving && !self.gives_way(name) && (self.is_free(name) || self.may_relieve(name))
            }
        });
        claimed.map(|name| (name.clone(), Move::Claim(json!({})))).collect()
    }

    fn labels(&self) -> Value {
        json!({INSTANCE_LABEL: self.me.group.instance_id.as_deref().unwrap_or_default()})
    }

    fn announce(&self) -> Option<(String, Move)> {
        let name = &self.me.replica_lease;
        if self.stage > Stage::Serving {
            return self.seen.stored(name).map(|_| (name.clone(), Move::Delete));
        }
        let announced = self.seen.get(name).map(|lease| listed_by(lease, self.me.shard_count()));
        let metadata = json!({"labels": self.labels(), "annotations": {LISTED_ANNOTATION: self.listed.to_string()}});
        (self.is_due(name) || announced != Some(self.listed)).then(|| (name.clone(), Move::Claim(metadata)))
    }

    fn share(&self, plan: &mut Plan) {
        let (me, count) = (self.me, self.me.shard_count());
        let names: Vec<_> = (0..count).map(|shard| me.group.shard_lease(shard)).collect();
        let own = (self.stage == Stage::Serving).then_some(&*me.identity);
        let live: BTreeSet<_> = self.siblings.keys().copied().chain(own).collect();
        let assigned = assign(&live, &names.iter().map(|name| self.seen.holder(name)).collect::<Vec<_>>());
        let group_leads = me.leader_leases.iter().all(|name| me.follows(self.seen.holder(name)));

        // A slow API server may leave time for only some of the writes.
        let mut by_urgency: Vec<_> = (0..).zip(&names).zip(&assigned).collect();
        by_urgency.sort_by_key(|((_, name), _)| Reverse(self.seen.get(name).map(|lease| lease.silence(self.now))));
        for ((shard, name), assignee) in by_urgency {
            let claim = || (name.clone(), Move::Claim(json!({"labels": self.labels()})));
            let successor = assignee.and_then(|assignee| self.siblings.get(assignee));
            if !self.holds(name) {
                let is_ready = *assignee == Some(&me.identity) && self.listed.has(shard);
                plan.moves.extend((is_ready && group_leads && self.is_free(name)).then(claim));
            } else if self.stage >= Stage::Releasing || successor.is_some_and(|listed| listed.has(shard)) {
                plan.moves.push((name.clone(), Move::Release));
            } else if group_leads {
                plan.awaits_successor |= successor.is_some();
                plan.moves.extend(self.is_due(name).then(claim));
            }
        }
        let is_wanted = |at: usize| self.holds(&names[at]) || assigned[at] == Some(&me.identity);
        plan.wanted = ShardSet::of(count, |shard| is_wanted(shard.into()));
    }

    /// The Leases of dead replicas, and of shards from a time when there were more or fewer.
    fn litter(&self) -> impl Iterator<Item = &str> {
        let me = self.me;
        let sweeps = self.stage == Stage::Serving && me.leader_leases.iter().all(|name| self.holds(name));
        let is_in_use = move |name: &str| {
            name == me.replica_lease
                || me.leader_leases.iter().any(|leader| leader == name)
                || (0..me.shard_count()).any(|shard| me.group.shard_lease(shard) == name)
        };
        let expired = self.seen.existing().filter(move |(_, lease)| sweeps && lease.has_expired(self.now));
        expired.map(|(name, _)| name).filter(move |name| !is_in_use(name))
    }
}
