//! The `hanging-provider` scenario: whether AnalysisRuns keep their schedule beside many whose provider never answers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::extract::Path;
use axum::{Json, Router, routing};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use serin_lab::LabOptions;
use tokio::time::{sleep, timeout};

use super::serve;
use crate::cluster::Cluster;
use crate::figures::Figure;
use crate::meter::peak_rss;
use crate::session::{ALONE, Session};

const INTERVAL: Duration = Duration::from_secs(2);
const CONCURRENT_CREATES: usize = 8;

/// A provider that notes when each run asks.
#[derive(Clone, Default)]
struct Visits(Arc<Mutex<HashMap<String, Vec<Instant>>>>);

impl Visits {
    fn router(&self) -> Router {
        let visits = self.clone();
        let answer = move |Path(run): Path<String>| async move {
            visits.0.lock().entry(run).or_default().push(Instant::now());
            Json(true)
        };
        Router::new().route("/{run}", routing::get(answer))
    }

    /// Visits a second, and the 99th percentile of how much longer than the interval a run stayed away, in ms.
    async fn watch(&self, window: Duration) -> Result<[f64; 2]> {
        let began = Instant::now();
        sleep(window).await;
        let (visits, ended) = (self.0.lock(), Instant::now());
        let gaps = visits.values().flat_map(|times| times.iter().zip(times.iter().skip(1).chain([&ended])));
        let mut gaps: Vec<_> = gaps.filter(|(_, to)| **to > began).map(|(from, to)| *to - *from).collect();
        gaps.sort_unstable();
        let late = gaps.get(gaps.len() * 99 / 100).context("no run was measured")?.saturating_sub(INTERVAL);
        let count = visits.values().flatten().filter(|time| **time > began).count();
        Ok([count as f64 / (ended - began).as_secs_f64(), late.as_secs_f64() * 1000.0])
    }
}

/// Each asks for a URL of its own, so that no query is shared.
async fn create_runs(cluster: &Cluster, stem: &str, count: usize, url: &str) -> Result<()> {
    let create = |number| async move {
        let name = format!("{stem}-{number}");
        let metric: Value = json!({
            "name": "check",
            "interval": format!("{}s", INTERVAL.as_secs()),
            "consecutiveErrorLimit": 1_000_000,
            "provider": {"web": {"url": format!("{url}/{name}")}},
        });
        cluster.create("default", "argoproj.io/v1alpha1", "AnalysisRun", &name, json!({"metrics": [metric]})).await
    };
    stream::iter(0..count).map(Ok).try_for_each_concurrent(CONCURRENT_CREATES, create).await
}

/// All runs share a namespace, so that taking turns among tenants does not help.
pub async fn play(session: &mut Session<'_>) -> Result<()> {
    let Session { setup, plan, .. } = *session;
    let options =
        LabOptions { controllers: Vec::new(), scrape_interval: Duration::from_secs(60), ..Default::default() };
    let (lab, cluster) = &session.start_lab(&serin_crds::definitions::all(), options).await?;
    session.outcome.objects = plan.rollouts + plan.storm;
    let controller = session.start_controller(lab, &[ALONE])?;
    let outcome = &mut session.outcome;
    let window = Duration::from_secs(plan.idle_seconds);

    setup.announce("measuring alone");
    let (visits, stalled) = (Visits::default(), Arc::new(tokio::sync::Notify::new()));
    create_runs(cluster, "healthy", plan.storm, &serve(visits.router()).await?).await?;
    let all_began = async {
        while visits.0.lock().len() < plan.storm {
            sleep(INTERVAL).await;
        }
    };
    timeout(setup.patience, all_began).await.context("not every run began")?;
    let [rate_alone, late_alone] = visits.watch(window).await?;

    setup.announce("measuring beside a provider that hangs");
    let asked = stalled.clone();
    let hang = move || async move {
        asked.notify_one();
        std::future::pending::<()>().await
    };
    create_runs(cluster, "stuck", plan.rollouts, &serve(Router::new().fallback(hang)).await?).await?;
    ensure!(timeout(setup.patience, stalled.notified()).await.is_ok(), "the provider that hangs was never asked");
    let [rate_beside, late_beside] = visits.watch(window).await?;

    outcome.set(Figure::RateAlone, rate_alone);
    outcome.set(Figure::RateBeside, rate_beside);
    outcome.set(Figure::HangSlowdown, rate_alone / rate_beside);
    outcome.set(Figure::LateAlone, late_alone);
    outcome.set(Figure::LateBeside, late_beside);
    outcome.set(Figure::PeakRss, peak_rss(controller.id)?);
    controller.stop(setup.patience).await
}
