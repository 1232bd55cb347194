//! `analysis backtest`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use futures::future::join_all;
use jiff::Timestamp;
use serin_analysis::compare;
use serin_analysis::replay::{Replay, Replayer};
use serin_analysis::run::{RunInput, advance};
use serin_crds::{AnalysisPhase, AnalysisRunSpec, AnalysisRunStatus};

use super::plot::{self, Point};
use super::subject::{Subject, SubjectArgs};
use super::test::show_findings;
use crate::api::Cluster;
use crate::flags;
use crate::output::marks::Mark;
use crate::output::{Table, Text, note, print};

const MOST_RUNS: u128 = 10_000;
const RUNS_AT_ONCE: usize = 4;
const MOST_REASONS: usize = 5;

#[derive(Args)]
pub struct BacktestArgs {
    #[command(flatten)]
    subject: SubjectArgs,
    /// How long before the end the first run starts
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = flags::duration)]
    since: Duration,
    /// The end of the history, such as 2026-03-01T12:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    until: Option<Timestamp>,
    /// The time from one run's start to the next
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = flags::duration)]
    every: Duration,
    /// How long a run may last, after which it is ended as a background analysis is
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = flags::duration)]
    run_for: Duration,
}

impl BacktestArgs {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        let count = self.since.as_nanos().div_ceil(self.every.as_nanos().max(1));
        ensure!(
            (1..=MOST_RUNS).contains(&count),
            "--since and --every make {count} runs; there must be 1 to {MOST_RUNS}"
        );
        let end = self.until.unwrap_or(Timestamp::MAX).min(Timestamp::now());
        let first = end.checked_sub(self.since).context("--since is too long")?;
        let starts: Vec<_> = (0..count as u32).map(|run| first + self.every * run).collect();

        let subject = self.subject.load(cluster, false).await?;
        show_findings(&subject)?;
        let has_history = |it: &&serin_crds::Metric| {
            it.provider.prometheus.is_some() || it.provider.plugin.contains_key(compare::PLUGIN)
        };
        if let Some(other) = subject.spec.metrics.iter().find(|metric| !has_history(metric)) {
            bail!(
                "metric {} is not measured by prometheus or {}, so it cannot be replayed; try a template without it",
                other.name,
                compare::PLUGIN
            );
        }
        let addressless = subject.spec.metrics.iter().find(|metric| lacks_address(metric));
        if let Some(metric) = addressless.filter(|_| subject.options().default_address.is_none()) {
            bail!("metric {} names no Prometheus; add --prometheus-address", metric.name);
        }
        note(&format!("Replaying {count} runs"));
        let (subject, keys, run_for) = (&subject, &subject.keys().await?, self.run_for);
        let play_all = |starts: Vec<Timestamp>| async move {
            let (mut replayer, mut replays) = (Replayer::new(subject.options()), Vec::new());
            for start in starts {
                let limit = start.checked_add(run_for).unwrap_or(Timestamp::MAX);
                let mut replay =
                    replayer.play(&subject.spec, &subject.policies, |due| keys.of(due), [start, limit.min(end)]).await;
                if limit <= end {
                    replay.status = terminated(&subject.spec, &replay.status, limit);
                }
                replays.push((start, replay));
            }
            replays
        };
        let shares = starts.chunks(starts.len().div_ceil(RUNS_AT_ONCE)).map(|share| play_all(share.to_vec()));
        let replays: Vec<_> = join_all(shares).await.into_iter().flatten().collect();
        print(&Table::default().render(&report(subject, &replays, [first, end]), console::colors_enabled())).map(drop)
    }
}

fn lacks_address(metric: &serin_crds::Metric) -> bool {
    let compared = metric.provider.plugin.get(compare::PLUGIN).and_then(|it| it["prometheus"]["address"].as_str());
    metric.provider.prometheus.as_ref().map(|it| &*it.address).or(compared).is_none_or(str::is_empty)
}

fn terminated(spec: &AnalysisRunSpec, status: &AnalysisRunStatus, now: Timestamp) -> AnalysisRunStatus {
    let spec = &AnalysisRunSpec { terminate: true, ..spec.clone() };
    advance(&RunInput { spec, status, measured: &[], in_flight: &[], now }).status
}

/// Each number of a value such as `[0.5,1]`.
fn numbers(value: &str) -> impl Iterator<Item = f64> {
    value.split(['[', ',', ']']).filter_map(|number| number.parse().ok()).filter(|number: &f64| number.is_finite())
}

fn report(subject: &Subject, replays: &[(Timestamp, Replay)], span: [Timestamp; 2]) -> Vec<Vec<Text>> {
    let mut lines = Vec::new();
    for due in subject.dues() {
        let measurements =
            replays.iter().flat_map(|(_, replay)| &replay.history).filter(|(metric, ..)| *metric == due.metric);
        let points = measurements
            .flat_map(|(_, time, it)| numbers(&it.value).map(|value| Point { time: *time, value, phase: it.phase }));
        lines.extend([Text::default(), due.metric.as_str().into()]);
        lines.extend(plot::chart(&points.collect::<Vec<_>>(), span));
    }
    let verdicts: Vec<_> = replays.iter().map(|(start, replay)| (*start, replay.status.phase)).collect();
    lines.extend([Text::default(), plot::strip("runs", &verdicts, span), plot::axis(span), Text::default()]);

    let ended = verdicts.iter().filter(|(_, phase)| phase.is_final()).count();
    let outcomes = [
        (AnalysisPhase::Failed, "aborted"),
        (AnalysisPhase::Error, "aborted by errors"),
        (AnalysisPhase::Inconclusive, "paused"),
        (AnalysisPhase::Successful, "let through"),
    ];
    for (phase, words) in outcomes {
        let count = verdicts.iter().filter(|(_, it)| *it == phase).count();
        let share = 100.0 * count as f64 / ended.max(1) as f64;
        lines.push(
            Mark::of(phase.as_str()).before(&format!("{count} of {ended} runs would have been {words} ({share:.0}%)")),
        );
    }
    lines.extend(
        (ended < verdicts.len())
            .then(|| Mark::Working.before(&format!("{} more had not ended by then", verdicts.len() - ended))),
    );

    // By metric and limit. What follows differs from run to run.
    let mut reasons = BTreeMap::<&str, (Timestamp, &str)>::new();
    for (start, Replay { status, .. }) in replays.iter().filter(|(_, it)| it.status.phase != AnalysisPhase::Successful)
    {
        let reason = status.message.split(": ").next().filter(|reason| !reason.is_empty());
        reason.into_iter().for_each(|reason| _ = reasons.entry(reason).or_insert((*start, &status.message)));
    }
    lines.extend(
        reasons
            .values()
            .take(MOST_REASONS)
            .map(|(start, message)| format!("» first from {start:.0}: {message}").into()),
    );
    lines.into_iter().map(|line| vec![line]).collect()
}
