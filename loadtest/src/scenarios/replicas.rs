//! The `replicas` scenario: what each of several Serin replicas costs, and how long objects wait when one goes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::{try_join, try_join_all};
use jiff::Timestamp;
use serde_json::{Value, json};
use serin_sharding::{Group, shard_of};
use tokio::time::sleep;

use crate::cluster::rollout_path;
use crate::controller::{Contender, Controller};
use crate::figures::Figure;
use crate::fleet::{Fleet, Member, storm};
use crate::meter::{QUIET, cpu_seconds, peak_rss, seconds_between};
use crate::outcome::Outcome;
use crate::plan::Plan;
use crate::requests::Requests;
use crate::session::{ALONE, Session, Setup};

const SHARDS: u8 = 16;
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
const POLL: Duration = Duration::from_millis(250);
const PROBE_PAUSE: Duration = Duration::from_millis(50);

/// For each number of replicas: CPU to start, CPU for the storm, and peak RSS.
const COSTS: [(usize, [Figure; 3]); 3] = [
    (1, [Figure::StartCpuOfOne, Figure::StormCpuOfOne, Figure::RssOfOne]),
    (2, [Figure::StartCpuOfTwo, Figure::StormCpuOfTwo, Figure::RssOfTwo]),
    (4, [Figure::StartCpuOfFour, Figure::StormCpuOfFour, Figure::RssOfFour]),
];

struct Trial<'a> {
    setup: &'a Setup,
    plan: &'a Plan,
    contender: &'a Contender,
    fleet: &'a Fleet,
    outcome: &'a mut Outcome,
}

pub async fn play(fleet: &Fleet, Session { setup, plan, contender, outcome }: &mut Session<'_>) -> Result<()> {
    Trial { setup, plan, contender, fleet, outcome }.play().await
}

/// The running replicas of one group.
struct Replicas {
    group: Group,
    running: Vec<Controller>,
    started: usize,
}

impl Replicas {
    fn new(shards: Option<u8>) -> Self {
        Self { group: Group { shards, ..Group::default() }, running: Vec::new(), started: 0 }
    }

    fn position_of(&self, holder: &str) -> Option<usize> {
        self.running.iter().position(|replica| !holder.is_empty() && replica.has_identity(holder))
    }

    fn each(&self, measure: impl Fn(u32) -> Result<f64>) -> Result<Vec<f64>> {
        self.running.iter().map(|replica| measure(replica.id)).collect()
    }

    async fn stop(&mut self, patience: Duration) -> Result<()> {
        try_join_all(self.running.drain(..).map(|replica| replica.stop(patience))).await.map(drop)
    }
}

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NAN, f64::max)
}

impl Trial<'_> {
    async fn play(&mut self) -> Result<()> {
        let empty = self.start("empty", &["--namespaced", "--namespace=default", ALONE])?;
        self.until("an empty controller is ready", async || empty.is_ready(&self.fleet.http).await).await?;
        let empty_rss = peak_rss(empty.id)?;
        self.outcome.set(Figure::EmptyRss, empty_rss);
        drop(empty);

        let (mut sharded, mut rss) = (Replicas::new(Some(SHARDS)), Vec::new());
        for (round, (count, [start_cpu, storm_cpu, peak])) in (1..).zip(COSTS) {
            self.setup.announce(&format!("replicas: {count}, with a storm"));
            sharded.stop(self.setup.patience).await?;
            self.grow(&mut sharded, count).await?;
            let started = sharded.each(cpu_seconds)?;
            self.storm(&sharded, round).await?;
            let ended = sharded.each(cpu_seconds)?;
            self.outcome.set(storm_cpu, largest(ended.iter().zip(&started).map(|(ended, started)| ended - started)));
            self.outcome.set(start_cpu, largest(started));
            rss.push(largest(sharded.each(peak_rss)?));
            self.outcome.set(peak, rss[round - 1]);
        }
        self.outcome.set(Figure::RssShareOfFour, (rss[2] - empty_rss) / (rss[0] - empty_rss));
        self.lose_replicas(sharded, 4, [Figure::ShardStopGap, Figure::ShardKillGap]).await?;
        self.lose_replicas(Replicas::new(None), 2, [Figure::LeaderStopGap, Figure::LeaderKillGap]).await
    }

    fn start(&self, user: &str, flags: &[&str]) -> Result<Controller> {
        let log = self.outcome.path(&self.setup.out, &format!("{user}.log"));
        Controller::start(&self.fleet.lab, self.contender, user, self.plan.qps, flags, &log)
    }

    async fn until(&self, what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
        let deadline = Instant::now() + self.setup.patience;
        while !holds().await? {
            ensure!(Instant::now() < deadline, "gave up waiting until {what}; raise --timeout");
            sleep(POLL).await;
        }
        Ok(())
    }

    /// For each shard, the position of the running replica that holds it.
    async fn holders(&self, replicas: &Replicas) -> Result<Vec<Option<usize>>> {
        let (leases, group): (Value, _) = (self.fleet.cluster.get(LEASES).await?, &replicas.group);
        let holder = |name: String| {
            let lease = leases["items"].as_array()?.iter().find(|lease| lease["metadata"]["name"] == name)?;
            replicas.position_of(lease["spec"]["holderIdentity"].as_str()?)
        };
        Ok(match group.shards {
            Some(count) => (0..count).map(|shard| holder(group.shard_lease(shard))).collect(),
            None => vec![holder(group.leader_lease())],
        })
    }

    /// Starts replicas until there are `count`, and waits until they have shared out the fleet.
    async fn grow(&self, replicas: &mut Replicas, count: usize) -> Result<()> {
        let shards = replicas.group.shards.map(|shards| format!("--shards={shards}"));
        let flags = ["--leader-elect=true", "--leader-election-namespace=default"].into_iter().chain(shards.as_deref());
        let (flags, kind): (Vec<_>, _) = (flags.collect(), if shards.is_some() { "sharded" } else { "whole" });
        while replicas.running.len() < count {
            replicas.started += 1;
            replicas.running.push(self.start(&format!("{kind}-{}", replicas.started), &flags)?);
        }
        for replica in &replicas.running {
            self.until("a replica is ready", async || replica.is_ready(&self.fleet.http).await).await?;
        }
        let is_shared = async || {
            let holders = self.holders(replicas).await?;
            let share = |replica| holders.iter().filter(|holder| **holder == Some(replica)).count();
            Ok(!holders.contains(&None) && (0..count).all(|replica| share(replica) >= holders.len() / count))
        };
        self.until("the shards are shared out", is_shared).await?;
        // The passes over what was gained.
        sleep(QUIET).await;
        Ok(())
    }

    /// Leases aside.
    fn requests_since(&self, replicas: &Replicas, start: Timestamp) -> Result<Requests> {
        let logs = replicas.running.iter().map(|replica| self.fleet.lab.audit(&replica.user));
        let entries = logs.collect::<Result<Vec<_>>>()?.into_iter().flatten();
        Ok(Requests(entries.filter(|entry| entry.time >= start && entry.resource != "leases").collect()))
    }

    async fn storm(&mut self, replicas: &Replicas, round: usize) -> Result<()> {
        let began = Timestamp::now();
        let updates = storm::launch(self.plan, self.fleet, 0..self.plan.storm, round).await?;
        let all_ended = async || Ok(updates.iter().all(|update| update.ended(&self.fleet.tracker).is_some()));
        self.until("the storm ends", all_ended).await?;
        let is_quiet = async || {
            let requests = self.requests_since(replicas, began)?;
            Ok(requests.count(|entry| seconds_between(entry.time, Timestamp::now()) < QUIET.as_secs_f64()) == 0.0)
        };
        self.until("the Events have left", is_quiet).await?;
        let requests = self.requests_since(replicas, began)?;
        self.outcome.faults.extend(storm::faults(self.fleet, &updates, &requests).await?);
        self.outcome.faults.extend(storm::disturbances(self.plan, &requests, |_| true));
        self.outcome.count_requests("storm", &requests);
        Ok(())
    }

    /// Stops one of `count` replicas, replaces it, and kills one.
    async fn lose_replicas(&mut self, mut replicas: Replicas, count: usize, figures: [Figure; 2]) -> Result<()> {
        for (figure, is_clean) in figures.into_iter().zip([true, false]) {
            self.setup.announce(figure.label());
            self.grow(&mut replicas, count).await?;
            let gap = self.time_without_owner(&mut replicas, is_clean).await?;
            self.outcome.set(figure, gap);
        }
        replicas.stop(self.setup.patience).await
    }

    /// The longest that an edit to a Rollout of the lost replica goes unanswered, with one probed in each shard.
    async fn time_without_owner(&self, replicas: &mut Replicas, is_clean: bool) -> Result<f64> {
        let (holders, count) = (self.holders(replicas).await?, replicas.group.shards.unwrap_or(1));
        let members = (0..self.plan.storm).map(|number| self.plan.member(number));
        let mut probes: BTreeMap<_, _> = members.map(|it| (usize::from(shard_of(&it.namespace, count)), it)).collect();
        let victim = probes.keys().find_map(|shard| holders[*shard]).context("no replica holds a shard")?;
        probes.retain(|shard, _| holders[*shard] == Some(victim));

        let is_over = Cell::new(false);
        let loss = async {
            sleep(POLL).await;
            match replicas.running.remove(victim) {
                victim if is_clean => victim.stop(self.setup.patience).await?,
                victim => drop(victim),
            }
            self.until("each shard has a holder", async || Ok(!self.holders(replicas).await?.contains(&None))).await?;
            is_over.set(true);
            anyhow::Ok(())
        };
        let probing = try_join_all(probes.values().map(|member| self.longest_silence(member, &is_over)));
        Ok(largest(try_join(probing, loss).await?.0))
    }

    /// Edits a Rollout again and again, and returns the longest time between two answers in its status.
    async fn longest_silence(&self, member: &Member, is_over: &Cell<bool>) -> Result<f64> {
        let (mut last_answer, mut longest) = (Instant::now(), Duration::ZERO);
        for edit in 0.. {
            let is_last = is_over.get();
            let generation = self.fleet.cluster.edit(member, json!({"progressDeadlineSeconds": 601 + edit})).await?;
            let path = rollout_path(member);
            while self.fleet.cluster.get::<Value>(&path).await?["status"]["observedGeneration"] != *generation {
                ensure!(last_answer.elapsed() < self.setup.patience, "nobody serves {}", member.name);
                sleep(PROBE_PAUSE).await;
            }
            longest = longest.max(std::mem::replace(&mut last_answer, Instant::now()).elapsed());
            if is_last {
                break;
            }
            sleep(PROBE_PAUSE).await;
        }
        Ok(longest.as_secs_f64())
    }
}
