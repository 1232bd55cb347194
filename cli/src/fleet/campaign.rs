//! Gives the order to each Rollout in its turn, and waits for the outcomes.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures::StreamExt;
use futures::stream::{self, FuturesUnordered};
use serin_crds::names::PHASE_DEGRADED;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::order::Intent;
use super::roster::{Member, Roster};
use super::tally::{State, Tally};
use super::{FleetArgs, Order};
use crate::api::{Api, Kind};
use crate::verbs::expectation::RevisionTracker;
use crate::verbs::orders::MovedOn;
use crate::verbs::status::health;
use crate::view::rollout::{Health, RolloutView};
use crate::{flags, why};

/// How many Rollouts are being read or written at once.
const MOST_REQUESTS: usize = 8;
const TIME_TO_BE_SEEN: Duration = Duration::from_secs(30);
const GONE: &str = "it was deleted, or no longer matches";

struct Campaign<'a> {
    api: &'a Api,
    args: &'a FleetArgs,
    order: &'a Order,
    is_named: bool,
    tally: Tally,
    slots: Semaphore,
    requests: Semaphore,
}

pub async fn run(api: &Api, names: &[String], args: &FleetArgs, order: &Order) -> Result<()> {
    let (roster, members) =
        Roster::gather(api, names, &args.selection, args.waits() || order.is_for_the_current_update()).await?;
    let campaign = Campaign {
        api,
        args,
        order,
        is_named: !names.is_empty() && !args.selection.all_namespaces,
        tally: Tally::new(&members, args.selection.max_failures, args.selection.output.format),
        slots: Semaphore::new(args.pace.max_in_flight.map_or(usize::MAX, NonZeroUsize::get).min(members.len())),
        requests: Semaphore::new(MOST_REQUESTS),
    };
    let ended = tokio::select! {
        ended = campaign.carry_out(members) => ended,
        Err(error) = roster.follow() => Err(error),
        Ok(()) = tokio::signal::ctrl_c() => Err(anyhow!("interrupted; updates that have begun go on")),
    };
    let verdict = campaign.tally.sum_up(api.cluster_flags());
    ended.and(verdict)
}

impl Campaign<'_> {
    async fn carry_out(&self, members: Vec<Member>) -> Result<()> {
        let weigh = async |(at, member): (usize, Member)| {
            let intent = match self.is_unseen(&member.chosen).await {
                true => Ok(Intent::Do("decide once the controller has seen its latest spec".into())),
                false => self.intent(&member.chosen).await,
            };
            (intent, at, member)
        };
        let mut weighed = stream::iter(members.into_iter().enumerate()).map(weigh).buffered(MOST_REQUESTS);
        let (mut queue, mut applies) = (Vec::new(), !matches!(self.order, Order::SetImage { .. }));
        while let Some((intent, at, member)) = weighed.next().await {
            applies |= !matches!(intent, Ok(Intent::Skip(_)));
            match intent {
                Err(error) => self.tally.end(at, State::Failed, &format!("{error:#}")),
                Ok(Intent::Skip(why)) => self.tally.end(at, State::Skipped, &why),
                Ok(Intent::Do(action)) if self.args.pace.dry_run => self.tally.end(at, State::Planned, &action),
                Ok(Intent::Await) if !self.args.waits() => self.report_as_it_is(at, &member.chosen).await,
                Ok(intent) => queue.push((intent != Intent::Await, at, member)),
            }
        }
        ensure!(applies, "none of the Rollouts has that container; check its name");
        // Updates that an interrupted run began count toward the cap.
        queue.sort_by_key(|(writes, ..)| *writes);
        let mut turns: FuturesUnordered<_> =
            queue.into_iter().map(|(writes, at, member)| self.take_turn(at, member, writes)).collect();
        // After a stop, what we began is seen through. `status` began nothing.
        while turns.next().await.is_some() && !(matches!(self.order, Order::Status(_)) && self.tally.has_stopped()) {}
        Ok(())
    }

    async fn intent(&self, rollout: &RolloutView) -> Result<Intent> {
        self.order.intent(&self.api.in_namespace(rollout.object.namespace())?, rollout, self.is_named).await
    }

    async fn health(&self, rollout: &RolloutView) -> Health {
        let _permit = self.requests.acquire().await;
        health(self.api, rollout).await
    }

    fn create_tracker(&self) -> Option<RevisionTracker<'_>> {
        self.order.get_expectation().map(|expectation| RevisionTracker::new(self.api, &expectation))
    }

    async fn verify_revision(
        &self,
        tracker: &mut Option<RevisionTracker<'_>>,
        rollout: &RolloutView,
        health: &Health,
    ) -> Result<()> {
        let Some(tracker) = tracker else { return Ok(()) };
        let _permit = self.requests.acquire().await;
        tracker.verify(rollout, health).await
    }

    async fn is_unseen(&self, rollout: &RolloutView) -> bool {
        self.order.is_for_the_current_update() && self.health(rollout).await.awaits_the_spec()
    }

    /// Takes the first version that the controller has seen for the chosen one.
    async fn wait_until_seen(&self, member: &mut Member) -> Result<()> {
        let wait = async {
            while self.is_unseen(&member.chosen).await {
                member.chosen = member.newer_than(&member.chosen.clone()).await.context(GONE)?;
            }
            Ok(())
        };
        timeout(TIME_TO_BE_SEEN, wait).await.context("no controller has seen its latest spec, so it got no order")?
    }

    async fn report_as_it_is(&self, at: usize, rollout: &RolloutView) {
        if !matches!(self.order, Order::Status(_)) {
            return self.tally.end(at, State::Skipped, "it has that image already");
        }
        let health = self.health(rollout).await;
        if let Err(error) = self.verify_revision(&mut self.create_tracker(), rollout, &health).await {
            return self.tally.end(at, State::Failed, &format!("{error:#}"));
        }
        let state = if health.phase == PHASE_DEGRADED { State::Failed } else { State::Done };
        self.tally.end(at, state, &health.to_string());
    }

    async fn take_turn(&self, at: usize, member: Member, writes: bool) {
        // Held until the outcome is counted, so that the next in line sees a failure that stops it.
        let _slot = self.slots.acquire().await;
        match self.see_through(at, member, writes).await {
            Ok(None) => {}
            Ok(Some((state, detail))) => self.tally.end(at, state, &detail),
            Err(error) if error.is::<MovedOn>() => self.tally.end(at, State::Skipped, &error.to_string()),
            Err(error) => self.tally.end(at, State::Failed, &format!("{error:#}")),
        }
    }

    /// `None` if it was not begun.
    async fn see_through(&self, at: usize, mut member: Member, writes: bool) -> Result<Option<(State, String)>> {
        let is_named_abort = self.is_named && matches!(self.order, Order::Abort);
        if is_named_abort && self.is_unseen(&member.chosen).await {
            // The controller acts on an abort even while it cannot report on the spec. It is given again below, in
            // case that spec starts a new update.
            let rollout = &member.chosen.object;
            self.order.give(&self.api.in_namespace(rollout.namespace())?, rollout.name()).await?;
        }
        let seen = self.wait_until_seen(&mut member).await;
        if !is_named_abort {
            seen?;
        }
        let chosen = member.chosen.clone();
        let (api, name) = (self.api.in_namespace(chosen.object.namespace())?, chosen.object.name());
        let Some(mut rollout) = member.latest.borrow().clone() else { return Ok(Some((State::Skipped, GONE.into()))) };
        if writes {
            let _permit = self.requests.acquire().await;
            if self.tally.has_stopped() {
                return Ok(None);
            }
            if let Intent::Skip(why) = self.intent(&rollout).await? {
                return Ok(Some((State::Skipped, why)));
            }
            self.tally.begin(at);
            let said = match self.is_named {
                true => self.order.give(&api, name).await?,
                false => self.order.give_to_chosen(&api, &chosen).await?,
            };
            if !self.args.waits() {
                return Ok(Some((State::Done, said)));
            }
            // The watch may still show the outcome of the last update.
            rollout = Arc::new(RolloutView::new(api.get(Kind::Rollout, name).await?));
        } else {
            self.tally.begin(at);
        }
        let limit = flags::limit(self.args.pace.timeout.unwrap_or_default());
        if let Ok(outcome) = timeout(limit, self.outcome(at, &mut member, rollout)).await {
            return outcome.map(Some);
        }
        let explain = async {
            let _permit = self.requests.acquire().await;
            why::explain(&api, Kind::Rollout, name).await
        };
        let reason = match timeout(why::PATIENCE, explain).await {
            Ok(Ok(explanation)) => explanation.summary,
            _ => member.latest.borrow().as_ref().map(|it| it.health().to_string()).unwrap_or_default(),
        };
        Ok(Some((State::Failed, format!("no outcome within {limit:?}. {reason}"))))
    }

    async fn outcome(&self, at: usize, member: &mut Member, mut rollout: Arc<RolloutView>) -> Result<(State, String)> {
        let (mut was_held, mut tracker) = (false, self.create_tracker());
        loop {
            let health = self.health(&rollout).await;
            self.verify_revision(&mut tracker, &rollout, &health).await?;
            let is_held = rollout.awaits_a_person(&health) && !matches!(self.order, Order::Abort | Order::Restart(_));
            let is_accepted = (is_held && self.args.selection.accept_pause).then_some(true);
            match self.order.has_succeeded(&member.chosen, &rollout, &health).or(is_accepted) {
                Some(true) => {
                    let sets_image = matches!(self.order, Order::SetImage { .. });
                    let is_undone = sets_image && self.intent(&rollout).await? != Intent::Await;
                    ensure!(!is_undone, "someone has changed its image again");
                    return Ok((State::Done, health.to_string()));
                }
                Some(false) => {
                    let problem = rollout.find_abort_problem().map(String::from);
                    return Ok((State::Failed, problem.unwrap_or_else(|| health.to_string())));
                }
                None if is_held && !was_held => self.tally.remark(at, "waits to be promoted"),
                None => {}
            }
            was_held = is_held;
            rollout = member.newer_than(&rollout).await.context(GONE)?;
        }
    }
}
