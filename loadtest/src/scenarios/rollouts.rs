//! The scenarios with one controller and a fleet of Rollouts: its start, idling, storms, a flood and long analysis.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::task::JoinSet;

use crate::controller::Controller;
use crate::figures::Figure;
use crate::fleet::storm::{self, Update};
use crate::fleet::{Fleet, Member, Strategy};
use crate::meter::{Mark, QUIET, TAIL_PATIENCE, Usage, peak_rss, rss, seconds_between, wait_for_quiet};
use crate::outcome::Outcome;
use crate::plan::{Plan, Scenario};
use crate::requests::{Requests, is_event, is_write};
use crate::session::{ALONE, Session, Setup};

const SCRAPE_INTERVAL: Duration = Duration::from_secs(15);

pub struct Trial<'a> {
    setup: &'a Setup,
    plan: &'a Plan,
    fleet: &'a Fleet,
    launched: Mark,
    controller: Controller,
    outcome: &'a mut Outcome,
}

impl<'a> Trial<'a> {
    pub async fn start(fleet: &'a Fleet, session: &'a mut Session<'_>) -> Result<Self> {
        session.setup.announce("starting the controller");
        let launched = Mark::take(&fleet.http, &fleet.lab, None).await?;
        let controller = session.start_controller(&fleet.lab, &[ALONE])?;
        let Session { setup, plan, outcome, .. } = session;
        Ok(Self { setup, plan, fleet, launched, controller, outcome })
    }

    pub async fn play(mut self) -> Result<()> {
        match self.plan.scenario {
            Scenario::LongAnalysis => self.warm_up().await?,
            _ => self.measure_start().await?,
        }
        let _scraper = self.scrape();
        if self.plan.idle_seconds > 0 {
            self.idle().await?;
        }
        let mut profile = JoinSet::new();
        if let Some(url) = self.setup.profile_url.as_ref().filter(|_| self.outcome.position == 0) {
            let request = self.fleet.http.get(url).send();
            profile.spawn(async { request.await?.error_for_status()?.bytes().await });
        }
        match self.plan.scenario {
            Scenario::LongAnalysis => self.check_long_analysis().await?,
            Scenario::Flood => self.flood().await?,
            _ => self.storms().await?,
        }
        self.outcome.set(Figure::PeakRss, peak_rss(self.controller.id)?);
        let metrics =
            self.fleet.http.get(&self.controller.metrics_url).send().await?.error_for_status()?.bytes().await?;
        fs::write(self.outcome.path(&self.setup.out, "metrics"), metrics)?;
        if let Some(reply) = profile.join_next().await {
            fs::write(self.outcome.path(&self.setup.out, "profile"), reply?.context("cannot fetch --profile-url")?)?;
        }
        Ok(())
    }

    async fn mark(&self) -> Result<Mark> {
        Mark::take(&self.fleet.http, &self.fleet.lab, Some(&self.controller)).await
    }

    async fn usage_since(&self, mark: Mark) -> Result<Usage> {
        mark.usage_since(&self.fleet.http, &self.fleet.lab, &self.controller).await
    }

    /// Asks for gzip, as Prometheus does. The first scrape is at once.
    fn scrape(&self) -> JoinSet<()> {
        let (http, url, mut task) = (self.fleet.http.clone(), self.controller.metrics_url.clone(), JoinSet::new());
        task.spawn(async move {
            let mut ticks = tokio::time::interval(SCRAPE_INTERVAL);
            ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
            loop {
                ticks.tick().await;
                if let Ok(mut reply) = http.get(&url).header("accept-encoding", "gzip").send().await {
                    while let Ok(Some(_)) = reply.chunk().await {}
                }
            }
        });
        task
    }

    async fn measure_start(&mut self) -> Result<()> {
        let (deadline, launched) = (Instant::now() + self.setup.patience, self.launched.reading.time);
        let quiet = loop {
            let patience = deadline.saturating_duration_since(Instant::now());
            let quiet = wait_for_quiet(&self.fleet.lab, Some(&self.controller), QUIET, patience).await?;
            let quiet = quiet.context("the controller did not go quiet after its start; raise --timeout")?;
            let requests = Requests::since(launched, &self.fleet.lab, &self.controller.user)?;
            if requests.count(|entry| entry.verb == "watch" && entry.resource == "rollouts") > 0.0 {
                break quiet;
            }
        };
        let usage = self.usage_since(self.launched).await?;
        self.outcome.set(Figure::StartCpu, usage.controller_cpu);
        self.outcome.set(Figure::StartSeconds, seconds_between(launched, quiet));
        self.outcome.set(Figure::StartWrites, usage.requests.count(is_write));
        self.outcome.set(Figure::StartRss, rss(self.controller.id)?);
        self.outcome.count_requests("start", &usage.requests);
        // Rewriting a status at start is wasteful, and is counted above. These would be wrong.
        let changes =
            storm::disturbances(self.plan, &usage.requests, |entry| matches!(&*entry.verb, "create" | "delete"));
        self.outcome.faults.extend(changes);
        Ok(())
    }

    /// With endless analysis there is no quiet to wait for, and at first every run is overdue.
    async fn warm_up(&mut self) -> Result<()> {
        let mut measured = HashSet::new();
        let deadline = Instant::now() + self.setup.patience;
        while measured.len() < self.plan.rollouts {
            ensure!(Instant::now() < deadline, "only {} runs were measured; raise --timeout", measured.len());
            self.controller.wait_until(QUIET, || false).await?;
            let requests = self.fleet.lab.audit(&self.controller.user)?.into_iter();
            measured.extend(requests.filter(|it| it.resource == "analysisruns" && is_write(it)).map(|it| it.name));
            self.setup.bar.set_message(format!("{} of {} runs measured", measured.len(), self.plan.rollouts));
        }
        Ok(())
    }

    async fn idle(&mut self) -> Result<()> {
        let began = self.mark().await?;
        self.setup.announce(&format!("watching for {} s", self.plan.idle_seconds));
        tokio::time::sleep(Duration::from_secs(self.plan.idle_seconds)).await;
        let usage = self.usage_since(began).await?;
        let (millicores, writes) = (1000.0 * usage.controller_cpu / usage.seconds, usage.requests.count(is_write));
        if self.plan.scenario == Scenario::LongAnalysis {
            self.outcome.set(Figure::AnalysisCpu, millicores);
            self.outcome.set(Figure::AnalysisApiCpu, 1000.0 * usage.api_cpu / usage.seconds);
            self.outcome.set(Figure::QueryRate, usage.queries / usage.seconds);
            self.outcome.set(Figure::QueryCpu, 1000.0 * usage.controller_cpu / usage.queries);
            self.outcome.set(Figure::QueryWrites, writes / usage.queries);
        } else {
            self.outcome.set(Figure::IdleCpu, millicores);
            self.outcome.set(Figure::IdleWrites, writes);
            self.outcome.set(Figure::PauseQueries, usage.queries);
        }
        self.outcome.count_requests("idle", &usage.requests);
        Ok(())
    }

    async fn check_long_analysis(&mut self) -> Result<()> {
        let phases = storm::run_phases(&self.fleet.cluster, "").await?;
        for number in 0..self.plan.rollouts {
            let runs = phases.get(&Some(number)).map_or(&[][..], Vec::as_slice);
            if runs != ["Running"] {
                let name = self.plan.member(number).name;
                self.outcome.faults.push(format!("{name} has the runs {runs:?}, not one that is running"));
            }
        }
        Ok(())
    }

    async fn launch(&self, members: Range<usize>, round: usize) -> Result<Vec<Update>> {
        // An update is told from the last by its hash, so that must be known.
        let last = members.clone().map(|number| self.plan.member(number).name);
        let is_known = || last.clone().all(|name| !self.fleet.tracker.progress(&name).hash.is_empty());
        ensure!(self.controller.wait_until(self.setup.patience, is_known).await?, "cannot watch the Rollouts");
        storm::launch(self.plan, self.fleet, members, round).await
    }

    /// Waits for the updates and the work that they leave, and checks them.
    async fn finish(&mut self, began: Mark, updates: &[Update]) -> Result<Usage> {
        let all_ended = || {
            let ended = updates.iter().filter(|update| update.ended(&self.fleet.tracker).is_some()).count();
            self.setup.bar.set_message(format!("{ended} of {} updates ended", updates.len()));
            ended == updates.len()
        };
        let in_time = self.controller.wait_until(self.setup.patience, all_ended).await?;
        wait_for_quiet(&self.fleet.lab, Some(&self.controller), QUIET, TAIL_PATIENCE).await?;
        let usage = self.usage_since(began).await?;
        self.outcome.faults.extend(storm::faults(self.fleet, updates, &usage.requests).await?);
        self.outcome.faults.extend(storm::disturbances(self.plan, &usage.requests, |_| true));
        ensure!(in_time, "the storm did not end within --timeout");
        Ok(usage)
    }

    /// From the first change of image until the last update has ended.
    fn duration(&self, updates: &[Update]) -> f64 {
        let first = updates.iter().map(|update| update.sent).min();
        let last = updates.iter().filter_map(|update| update.ended(&self.fleet.tracker)).max();
        first.zip(last).map_or(f64::NAN, |(first, last)| seconds_between(first, last))
    }

    async fn storms(&mut self) -> Result<()> {
        let mut newcomers = Vec::new();
        for round in 1..=self.plan.storms {
            self.setup.announce(&format!("storm {round} of {}", self.plan.storms));
            let began = self.mark().await?;
            let updates = self.launch(0..self.plan.storm, round).await?;
            if self.plan.scenario == Scenario::Soak {
                newcomers = self.churn(&newcomers, round).await?;
            }
            let usage = self.finish(began, &updates).await?;
            for Member { name, .. } in &newcomers {
                if self.fleet.tracker.progress(name).ended.is_none() {
                    self.outcome.faults.push(format!("{name} was created and did not become healthy"));
                }
            }
            if round == 1 {
                self.record_storm(&updates, &usage);
            }
            self.outcome.rss_after_storms.push(rss(self.controller.id)?);
        }
        if let [_, second, .., last] = self.outcome.rss_after_storms[..] {
            self.outcome.set(Figure::SoakGrowth, last / second);
        }
        Ok(())
    }

    /// Deletes the last round's newcomers and creates others, under names never used before.
    async fn churn(&self, leavers: &[Member], round: usize) -> Result<Vec<Member>> {
        for leaver in leavers {
            self.fleet.cluster.delete(leaver).await?;
        }
        let count = self.plan.storm.div_ceil(10).min(100);
        let newcomers: Vec<_> = (0..count).map(|n| Member::new(self.plan.rollouts + round * count + n, n)).collect();
        for newcomer in &newcomers {
            let rollout = newcomer.rollout("v1-silent", 1, &Strategy::Gated.canary(), true)?;
            self.fleet.cluster.apply(&newcomer.namespace, &rollout).await?;
        }
        Ok(newcomers)
    }

    async fn flood(&mut self) -> Result<()> {
        let bystander = self.plan.storm..self.plan.storm + 1;
        self.setup.announce("one update alone");
        let began = self.mark().await?;
        let alone = self.launch(bystander.clone(), 1).await?;
        self.finish(began, &alone).await?;
        let alone = self.duration(&alone);

        self.setup.announce("one update beside the flood");
        let began = self.mark().await?;
        let mut updates = self.launch(0..self.plan.storm, 2).await?;
        updates.extend(self.launch(bystander.clone(), 2).await?);
        let usage = self.finish(began, &updates).await?;
        self.record_storm(&updates, &usage);
        let beside = self.duration(&updates[bystander]);
        self.outcome.set(Figure::AloneSeconds, alone);
        self.outcome.set(Figure::BesideSeconds, beside);
        self.outcome.set(Figure::FloodSlowdown, beside / alone);
        Ok(())
    }

    fn record_storm(&mut self, updates: &[Update], usage: &Usage) {
        let (requests, count) = (&usage.requests, updates.len() as f64);
        let created = storm::replica_sets_created(requests);
        let first_created = |update: &Update| created.get(&Member::number_in(&update.member.name))?.first().copied();
        let aborted = |update: &Update| update.progress(&self.fleet.tracker)?.aborted.filter(|_| update.is_bad);
        let figures = [
            (Figure::StormCpu, usage.controller_cpu),
            (Figure::StormApiCpu, usage.api_cpu),
            (Figure::StormSeconds, self.duration(updates)),
            (Figure::ReplicaSetSeconds, storm::median_seconds(updates, first_created).unwrap_or(f64::NAN)),
            (Figure::AbortSeconds, storm::median_seconds(updates, aborted).unwrap_or(f64::NAN)),
            (Figure::Writes, requests.count(is_write) / count),
            (Figure::Events, requests.count(is_event) / count),
            (Figure::Queries, usage.queries / count),
            (Figure::Gets, requests.count(|entry| entry.verb == "get") / count),
            (Figure::Lists, requests.count(|entry| entry.verb == "list") / count),
            (Figure::Conflicts, requests.count(|entry| entry.code == 409)),
        ];
        figures.into_iter().for_each(|(figure, value)| self.outcome.set(figure, value));
        self.outcome.count_requests("storm", requests);
    }
}
