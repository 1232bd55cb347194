//! The real plans and deadlines of several replicas, against Leases in memory, on a clock that the test moves.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use parking_lot::Mutex;
use serde_json::json;

use crate::names::LEADER_LEASE;
use crate::plan::{Move, Stage, deadlines, plan};
use crate::sightings::Sightings;
use crate::{Candidate, Group, ShardSet, Tenure, Timing};

const TICK: Duration = Duration::from_millis(250);
const LISTING_TIME: Duration = Duration::from_secs(4);

struct Replica {
    me: Candidate,
    seen: Sightings,
    tenure: Tenure,
    listing_since: Duration,
    /// It runs no round until then, as when it is frozen or cut off. A killed one never runs another.
    stalled_until: Duration,
}

/// A write on its way to the API server.
struct Sent {
    holder: String,
    name: String,
    expected: Option<Lease>,
    step: Move,
}

struct World {
    now: Arc<Mutex<Duration>>,
    leases: BTreeMap<String, Lease>,
    replicas: Vec<Replica>,
    delayed: Vec<(Duration, Sent)>,
    writes: i64,
    random: fastrand::Rng,
    /// The share of writes that get no answer, and land up to half a minute later.
    loss: f64,
}

impl World {
    fn new(seed: u64) -> Self {
        let (now, random) = (Arc::new(Mutex::new(TICK)), fastrand::Rng::with_seed(seed));
        Self { now, leases: BTreeMap::new(), replicas: Vec::new(), delayed: Vec::new(), writes: 0, random, loss: 0.0 }
    }

    fn settled(shards: Option<u8>, replicas: usize) -> Self {
        let mut world = Self::new(0);
        (0..replicas).for_each(|_| world.add(shards));
        world.run(20);
        assert_eq!(world.unowned(), 0);
        world
    }

    fn now(&self) -> Duration {
        *self.now.lock()
    }

    fn add(&mut self, shards: Option<u8>) {
        let [lease, renew, retry] = [15, 10, 2].map(Duration::from_secs);
        let group = Group { shards, ..Group::default() };
        let mut me = Candidate::new(group.clone(), Timing::new(lease, renew, retry).unwrap()).unwrap();
        let token = self.random.u32(..).to_string();
        (me.identity, me.replica_lease) = (group.identity("pod", &token), format!("serin-replica-{token}"));
        let now = self.now.clone();
        let tenure = Tenure::new(me.shard_count(), Arc::new(move || *now.lock()));
        let (listing_since, stalled_until) = (self.now(), Duration::ZERO);
        self.replicas.push(Replica { me, seen: Sightings::default(), tenure, listing_since, stalled_until });
    }

    fn store(&mut self, Sent { holder, name, expected, step }: Sent) -> Option<Lease> {
        if self.leases.get(&name) != expected.as_ref() {
            return None;
        }
        self.writes += 1;
        let (mut metadata, holder, seconds) = match step {
            Move::Claim(metadata) => (metadata, holder, 15),
            Move::Release => (json!({}), String::new(), 1),
            Move::Delete => return self.leases.remove(&name).and(None),
        };
        metadata["name"] = json!(name);
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": seconds, "leaseTransitions": self.writes});
        let lease: Lease = serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap();
        self.leases.insert(name, lease.clone());
        Some(lease).filter(|_| seconds > 1)
    }

    fn round(&mut self, index: usize, leases: Vec<Lease>) {
        let now = self.now();
        let Replica { me, seen, tenure, listing_since, .. } = &mut self.replicas[index];
        if now >= *listing_since + LISTING_TIME {
            tenure.set_listed(tenure.wanted());
        }
        seen.read(leases, now..now, &me.timing);
        let stage = *tenure.stage.borrow();
        let plan = plan(me, seen, tenure.listed(), stage, now);
        if !tenure.wanted().includes(plan.wanted) {
            *listing_since = now;
        }
        tenure.set_wanted(plan.wanted);
        tenure.set_listed(tenure.listed());
        tenure.reach(match stage {
            Stage::HandingOver if !plan.awaits_successor => Stage::Releasing,
            Stage::Releasing => Stage::Released,
            _ => Stage::Serving,
        });
        for (name, step) in plan.moves {
            let Replica { me, seen, .. } = &mut self.replicas[index];
            if step == Move::Release {
                seen.renounce(&name);
            }
            let sent = Sent { holder: me.identity.clone(), expected: seen.stored(&name).cloned(), name, step };
            if self.random.f64() < self.loss {
                self.delayed.push((now + TICK * self.random.u32(..120), sent));
            } else if let Some(lease) = self.store(sent) {
                self.replicas[index].seen.wrote(lease, now..now);
            }
        }
        let Replica { me, seen, tenure, .. } = &self.replicas[index];
        tenure.set_deadlines(deadlines(me, seen));
    }

    /// Everyone reads before anyone writes, so each tick is a race. No namespace ever has two writers.
    fn tick(&mut self) {
        *self.now.lock() += TICK;
        let now = self.now();
        for (_, sent) in self.delayed.extract_if(.., |(due, _)| *due <= now).collect::<Vec<_>>() {
            self.store(sent);
        }
        let leases: Vec<_> = self.leases.values().cloned().collect();
        for index in 0..self.replicas.len() {
            let replica = &self.replicas[index];
            if now >= replica.stalled_until && *replica.tenure.stage.borrow() < Stage::Released {
                self.round(index, leases.clone());
            }
        }
        assert!(self.writers().all(|writers| writers <= 1), "two writers at {now:?}: {:#?}", self.leases);
    }

    fn run(&mut self, seconds: u32) {
        (0..seconds * 4).for_each(|_| self.tick());
    }

    fn writers(&self) -> impl Iterator<Item = usize> {
        let writers = |name: String| self.replicas.iter().filter(|it| it.tenure.held_since(&name).is_some()).count();
        (0..40).map(|number| format!("team-{number}")).map(writers)
    }

    fn unowned(&self) -> usize {
        self.writers().filter(|writers| *writers == 0).count()
    }

    fn held(&self) -> Vec<ShardSet> {
        self.replicas.iter().map(|replica| replica.tenure.held()).collect()
    }

    fn shares(&self) -> Vec<usize> {
        let mut shares: Vec<_> = self.held().iter().map(|held| held.iter().count()).collect();
        shares.sort();
        shares
    }

    /// Runs for half a minute, and returns for how long some namespace had no writer.
    fn gap(&mut self) -> Duration {
        let ticks = (0..120).filter(|_| {
            self.tick();
            self.unowned() > 0
        });
        TICK * ticks.count() as u32
    }

    fn leader(&self) -> usize {
        let holder = self.leases[LEADER_LEASE].spec.as_ref().unwrap().holder_identity.as_ref();
        self.replicas.iter().position(|replica| Some(&replica.me.identity) == holder).unwrap()
    }
}

#[test]
fn no_namespace_has_two_writers_whatever_happens_and_each_has_one_afterwards() {
    for seed in 0..30 {
        let mut world = World::new(seed);
        world.loss = [0.0, 0.1, 0.5][seed as usize % 3];
        for _ in 0..25 {
            let (now, count) = (world.now(), world.replicas.len());
            let (fault, victim) = (world.random.u8(..6), world.random.usize(count.saturating_sub(4)..count.max(1)));
            let (stall, shards) =
                (TICK * world.random.u32(..100), world.random.choice([None, Some(3), Some(5), Some(5)]));
            match world.replicas.get_mut(victim) {
                Some(replica) if fault == 0 => replica.stalled_until = Duration::MAX,
                Some(replica) if fault == 1 => replica.stalled_until = replica.stalled_until.max(now + stall),
                Some(replica) if fault <= 3 => replica.tenure.reach(Stage::HandingOver),
                _ => world.add(shards.unwrap()),
            }
            let seconds = world.random.u32(..8);
            world.run(seconds);
        }
        world.loss = 0.0;
        world.add(Some(5));
        world.run(75);
        assert_eq!(world.unowned(), 0, "seed {seed}: {:#?}", world.leases);
    }
}

#[test]
fn a_replica_that_joins_or_stops_moves_only_its_share_and_with_almost_no_gap() {
    let mut world = World::settled(Some(16), 3);
    assert_eq!(world.shares(), [5, 5, 6]);
    let before = world.held();
    world.add(Some(16));
    assert!(world.gap() <= TICK * 2);
    assert_eq!(world.shares(), [4, 4, 4, 4]);
    assert!(before.iter().zip(world.held()).all(|(before, after)| before.includes(after)));

    let (before, leader) = (world.held(), world.leader());
    world.replicas[leader].tenure.reach(Stage::HandingOver);
    assert!(world.gap() <= TICK * 2);
    assert_eq!(world.shares(), [0, 5, 5, 6]);
    assert!((0..4).all(|index| index == leader || world.held()[index].includes(before[index])));
}

#[test]
fn the_leaders_death_stops_only_its_own_shards() {
    let mut world = World::settled(Some(16), 3);
    let (before, leader) = (world.held(), world.leader());
    world.replicas[leader].stalled_until = Duration::MAX;
    for _ in 0..16 * 4 {
        world.tick();
        assert!((0..3).all(|index| index == leader || world.held()[index].includes(before[index])));
    }
    assert_eq!(world.shares(), [0, 8, 8]);
    world.run(2);
    assert_eq!(world.leases.len(), 1 + 16 + 2, "the dead replica's Lease is swept");
}

#[test]
fn a_standby_takes_over_at_once_after_a_clean_stop() {
    let mut world = World::settled(None, 2);
    let leader = world.leader();
    world.replicas[leader].tenure.reach(Stage::Releasing);
    assert_eq!(world.gap(), TICK);
    assert_eq!(world.leader(), 1 - leader);
}

#[test]
fn a_replica_that_is_still_listing_lets_a_warm_one_go_first_but_not_for_long() {
    let mut world = World::settled(None, 2);
    let leader = world.leader();
    world.add(None);
    // It is now the first to write in each race.
    world.replicas.rotate_right(1);
    world.replicas[0].listing_since += Duration::from_secs(600);
    world.replicas[0].tenure.set_wanted(ShardSet::WHOLE);
    world.replicas[leader + 1].tenure.reach(Stage::Releasing);
    world.run(2);
    assert_eq!(world.leader(), 2 - leader);
    world.replicas[2 - leader].tenure.reach(Stage::Releasing);
    world.run(2);
    assert_eq!(world.leader(), 0);
}

#[test]
fn the_shard_that_has_waited_longest_is_renewed_first() {
    let mut world = World::settled(Some(4), 1);
    let now = world.now();
    let Replica { me, seen, tenure, .. } = &mut world.replicas[0];
    for (shard, seconds) in [(2, 1), (0, 2), (3, 3), (1, 4)] {
        let at = now + Duration::from_secs(seconds);
        seen.wrote(world.leases[&me.group.shard_lease(shard)].clone(), at..at);
    }
    let moves = plan(me, seen, tenure.listed(), Stage::Serving, now + Duration::from_secs(7)).moves;
    let names: Vec<_> = moves.into_iter().map(|(name, _)| name).collect();
    assert_eq!(names[..2], [LEADER_LEASE, &me.replica_lease]);
    assert_eq!(names[2..], [2, 0, 3, 1].map(|shard| me.group.shard_lease(shard)));
}

#[test]
fn another_number_of_shards_waits_until_the_last_old_replica_has_gone() {
    let mut world = World::settled(Some(4), 2);
    (0..2).for_each(|_| world.add(Some(8)));
    world.replicas[0].tenure.reach(Stage::HandingOver);
    world.run(30);
    assert_eq!(world.shares(), [0, 0, 0, 4]);
    world.replicas[1].tenure.reach(Stage::HandingOver);
    assert!(world.gap() <= Duration::from_secs(16));
    assert_eq!(world.shares(), [0, 0, 4, 4]);
    assert!(world.leases.keys().all(|name| !name.ends_with("-of-4")), "{:?}", world.leases.keys());
}

#[test]
fn nobody_writes_while_a_stranger_leads_nor_just_because_its_lease_was_deleted() {
    let mut world = World::settled(Some(4), 2);
    let renew = |world: &mut World| {
        let (name, expected) = (LEADER_LEASE.to_owned(), world.leases.get(LEADER_LEASE).cloned());
        world.store(Sent { holder: "argo_1".into(), name, expected, step: Move::Claim(json!({})) });
    };
    for _ in 0..20 {
        renew(&mut world);
        world.run(2);
        assert_eq!(world.shares(), [0, 0]);
    }
    world.leases.remove(LEADER_LEASE);
    world.run(15);
    assert_eq!(world.shares(), [0, 0]);
    world.run(5);
    assert_eq!(world.shares(), [2, 2]);
}

#[test]
fn after_an_outage_every_replica_keeps_its_shards() {
    let mut world = World::settled(Some(16), 3);
    let (before, now) = (world.held(), world.now());
    for (replica, seconds) in world.replicas.iter_mut().zip([60, 62, 64]) {
        replica.stalled_until = now + Duration::from_secs(seconds);
    }
    world.run(11);
    assert_eq!(world.shares(), [0, 0, 0]);
    world.run(60);
    assert_eq!(world.held(), before);
}
