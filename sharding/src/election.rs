//! Runs rounds of an election against the API server, and keeps the [`Tenure`] up to date.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, future, stream};
use k8s_openapi::api::coordination::v1::Lease;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::candidate::Candidate;
use crate::locks::{Error, Locks};
use crate::names::INSTANCE_LABEL;
use crate::plan::{Move, Stage, deadlines, plan};
use crate::shards::ShardSet;
use crate::sightings::Sightings;
use crate::tenure::{Tenure, Uptime};

/// Each is a connection.
const CONCURRENT_WRITES: usize = 8;
/// For a busy server, or a role that was applied together with the controller.
const PATIENCE_AT_START: Duration = Duration::from_secs(6);

pub struct Election {
    me: Candidate,
    locks: Locks,
    seen: Sightings,
    tenure: Arc<Tenure>,
    logged_trouble: Option<(Discriminant<Error>, Duration)>,
    logged_shards: Option<ShardSet>,
}

impl Election {
    /// `client` should be the election's own, so that no other request can hold up a renewal.
    pub fn new(me: Candidate, client: kube::Client, namespace: &str, uptime: Uptime) -> Self {
        Self {
            locks: Locks::new(client, namespace, &me.identity, me.timing.lease_duration),
            tenure: Arc::new(Tenure::new(me.shard_count(), uptime)),
            seen: Sightings::default(),
            logged_trouble: None,
            logged_shards: None,
            me,
        }
    }

    pub fn tenure(&self) -> Arc<Tenure> {
        self.tenure.clone()
    }

    /// Returns once the tenure says what to list. [`Election::run`] has to follow.
    pub async fn start(&mut self) -> Result<(), Error> {
        tracing::info!(identity = self.me.identity, leases = ?self.me.leader_leases, "Standing for election");
        let give_up_at = Instant::now() + PATIENCE_AT_START;
        while let Err(error) = self.round().await {
            if Instant::now() > give_up_at || matches!(error, Error::NoNamespace(_)) {
                return Err(error);
            }
            sleep(self.me.timing.poll_period()).await;
        }
        // Lists that are made under the Lease need no live reads after them, so a free one is worth a short wait.
        let is_released = self.me.leader_leases.first().is_some_and(|name| self.seen.holder(name).is_empty());
        if self.me.group.shards.is_some() || is_released {
            sleep(self.me.timing.head_start()).await;
        }
        self.tenure.reach(Stage::Serving);
        self.logged_round().await;
        Ok(())
    }

    /// Returns once the tenure is released.
    pub async fn run(mut self) {
        while *self.tenure.stage.borrow() < Stage::Released {
            // A sole leader has nobody to watch.
            let is_sole_leader = self.me.group.shards.is_none() && self.tenure.held() == ShardSet::WHOLE;
            let is_settled = is_sole_leader && self.logged_trouble.is_none();
            let pause = if is_settled { self.me.timing.retry_period } else { self.me.timing.poll_period() };
            let _ = timeout(pause, self.tenure.news.notified()).await;
            self.logged_round().await;
        }
    }

    async fn logged_round(&mut self) {
        let (outcome, now) = (self.round().await, (self.tenure.uptime)());
        match outcome {
            Err(error) => {
                let earlier = self.logged_trouble.replace((discriminant(&error), now));
                if earlier.is_none_or(|(kind, _)| kind != discriminant(&error)) {
                    tracing::error!("{error}; Serin keeps trying, and does not repeat this");
                }
            }
            // A round with nothing to write proves little, so a trouble ends only once renewals have had their turn.
            Ok(()) => drop(self.logged_trouble.take_if(|(_, last)| now > *last + self.me.timing.renew_deadline)),
        }
        let held = self.tenure.held();
        if self.logged_shards.replace(held) != Some(held) {
            let leader = self.me.leader_leases.last().map(|name| self.seen.holder(name));
            match self.me.group.shards {
                Some(count) => tracing::info!(leader, "Holding shards [{held}] of {count}"),
                None if held == ShardSet::WHOLE => tracing::info!("Leading"),
                None => tracing::info!(leader, "Standing by"),
            }
        }
    }

    async fn round(&mut self) -> Result<(), Error> {
        let (tenure, patience) = (self.tenure.clone(), self.me.timing.patience());
        let silence = || Error::Unanswered(format!("no answer within {patience:.1?}"));
        let asked = (tenure.uptime)();
        let leases = timeout(patience, self.read()).await.map_err(|_| silence())??;
        let (stage, now) = (*tenure.stage.borrow(), (tenure.uptime)());
        self.seen.read(leases, asked..now, &self.me.timing);

        let plan = plan(&self.me, &self.seen, tenure.listed(), stage, now);
        plan.moves.iter().filter(|(_, step)| *step == Move::Release).for_each(|(name, _)| self.seen.renounce(name));
        tenure.set_deadlines(deadlines(&self.me, &self.seen));
        tenure.set_wanted(plan.wanted);

        let (locks, give_up_at) = (&self.locks, Instant::now() + patience);
        let writes: Vec<_> = (plan.moves.into_iter())
            .map(|(name, step)| {
                let (seen, uptime) = (self.seen.stored(&name).cloned(), tenure.uptime.clone());
                async move {
                    let asked = uptime();
                    let written = timeout_at(give_up_at, write(locks, &name, seen, step)).await;
                    (written.unwrap_or_else(|_| Err(silence())), asked..uptime())
                }
            })
            .collect();
        let mut answers = stream::iter(writes).buffer_unordered(CONCURRENT_WRITES);
        let mut outcome = Ok(());
        while let Some((written, span)) = answers.next().await {
            match written {
                Ok(Some(lease)) => {
                    self.seen.wrote(lease, span);
                    tenure.set_deadlines(deadlines(&self.me, &self.seen));
                }
                Ok(None) | Err(Error::Outrun) => {}
                Err(error) => outcome = Err(error),
            }
        }
        match stage {
            Stage::HandingOver if !plan.awaits_successor => tenure.reach(Stage::HandedOver),
            Stage::Releasing if outcome.is_ok() => tenure.reach(Stage::Released),
            _ => {}
        }
        outcome
    }

    async fn read(&self) -> Result<Vec<Lease>, Error> {
        let leaders = future::try_join_all(self.me.leader_leases.iter().map(|name| self.locks.get(name)));
        let shared = async {
            let instance = self.me.group.instance_id.as_deref().unwrap_or_default();
            match self.me.group.shards {
                Some(_) => self.locks.list(&format!("{INSTANCE_LABEL}={instance}")).await,
                None => Ok(Vec::new()),
            }
        };
        let (leaders, shared) = future::try_join(leaders, shared).await?;
        Ok(leaders.into_iter().flatten().chain(shared).collect())
    }
}

/// Returns the Lease if it is now ours.
async fn write(locks: &Locks, name: &str, seen: Option<Lease>, step: Move) -> Result<Option<Lease>, Error> {
    match (step, seen) {
        (Move::Claim(metadata), seen) => locks.claim(name, seen.as_ref(), metadata).await.map(Some),
        (Move::Release, Some(seen)) => locks.release(&seen).await.map(|()| None),
        (Move::Delete, Some(seen)) => locks.delete(&seen).await.map(|()| None),
        (_, None) => Ok(None),
    }
}
