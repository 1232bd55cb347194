//! `status`, which pipelines wait on.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use futures::TryStreamExt;
use jiff::Timestamp;
use serin_crds::names::{PHASE_DEGRADED, PHASE_HEALTHY, PHASE_PROGRESSING};

use super::expectation::{Expectation, RevisionTracker};
use super::workload::Workload;
use crate::api::{Api, Kind, Object};
use crate::fleet::{self, CHOICE, Order, Selection};
use crate::output::{Reader, note, print_line};
use crate::view::rollout::{Health, RolloutView};
use crate::{flags, why};

#[derive(Args)]
#[command(after_help = "Examples:
  serin status web -t 10m
  serin status web --image shop/web:v2
  serin status -A -l team=shop --max-failures 1")]
pub struct StatusArgs {
    /// The Rollout, unless -l or --all chooses them
    #[arg(value_name = "ROLLOUT", required_unless_present = CHOICE, conflicts_with = CHOICE)]
    name: Option<String>,
    /// Wait for the outcome; with --watch=false, print the present status
    #[arg(short, long, default_value_t = true)]
    watch: bool,
    /// Give up and exit 1 after this long; 0 waits for ever
    #[arg(short, long, value_name = "DURATION", default_value = "0", value_parser = flags::duration)]
    timeout: Duration,
    #[command(flatten)]
    expectation: Expectation,
    #[command(flatten)]
    selection: Selection,
}

impl StatusArgs {
    pub async fn run(self, api: &Api) -> Result<()> {
        let Some(name) = self.name.as_deref().filter(|_| !self.selection.is_used()) else {
            let args = self.selection.waiting(self.watch, self.timeout);
            return fleet::run(api, self.name.as_slice(), &args, &Order::Status(self.expectation)).await;
        };
        let limit = flags::limit(self.timeout);
        let failure = match tokio::time::timeout(limit, self.follow(api, name)).await.ok().transpose()? {
            Some(health) if health.phase != PHASE_DEGRADED => return Ok(()),
            Some(health) => anyhow!("The rollout is in a degraded state with message: {}", health.message),
            None => anyhow!("Rollout status watch exceeded timeout"),
        };
        // The caller may have no right to read more than the Rollout.
        if let Ok(Ok(why)) = tokio::time::timeout(why::PATIENCE, why::explain(api, Kind::Rollout, name)).await {
            why.render(Timestamp::now(), false).lines().chain([""]).for_each(note);
        }
        Err(failure)
    }

    async fn follow(&self, api: &Api, name: &str) -> Result<Health> {
        let rollout: Object = api.get(Kind::Rollout, name).await?;
        let mut tracker = RevisionTracker::new(api, &self.expectation);
        if !self.watch {
            let view = RolloutView::new(rollout);
            let health = health(api, &view).await;
            tracker.verify(&view, &health).await?;
            print_line(&health.to_string())?;
            return Ok(health);
        }
        let mut versions = api.follow(Kind::Rollout, &rollout)?;
        let mut shown = None;
        while let Some(rollout) = versions.try_next().await? {
            let view = RolloutView::new(rollout);
            let health = health(api, &view).await;
            tracker.verify(&view, &health).await?;
            let reader =
                if shown.as_ref() == Some(&health) { Reader::Present } else { print_line(&health.to_string())? };
            if [PHASE_HEALTHY, PHASE_DEGRADED].contains(&health.phase.as_str()) {
                return Ok(health);
            }
            ensure!(reader == Reader::Present, "standard output was closed before the rollout had an outcome");
            shown = Some(health);
        }
        bail!("the watch ended before the rollout had an outcome")
    }
}

/// An edit to a referenced workload leaves no trace on the Rollout until the controller has seen it.
pub async fn health(api: &Api, view: &RolloutView) -> Health {
    let health = view.health();
    if health.phase != PHASE_PROGRESSING
        && view.spec.workload_ref.is_some()
        // Argo's plugin needs no right to read the workload, so its absence must not fail a pipeline.
        && let Ok(api) = api.in_namespace(view.object.namespace())
        && let Ok(workload) = Workload::of(&api, view.object.name()).await
        && let Some(generation) = workload.object["metadata"]["generation"].as_i64()
        && view.status.workload_observed_generation.parse() != Ok(generation)
        // The controller may not follow the workload of a spec that it refuses.
        && (health.phase == PHASE_HEALTHY || !view.status.workload_observed_generation.is_empty())
    {
        return Health::awaiting_workload();
    }
    health
}
