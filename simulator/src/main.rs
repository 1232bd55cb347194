//! The `serin-simulator` command.

use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Parser;
use indicatif::ProgressBar;
use serin_simulator::{History, campaign, play};

#[global_allocator]
static ALLOCATOR: serin_profiling::Allocator = serin_profiling::Allocator;

/// Plays random histories against the real controller, and checks its promises after every write
#[derive(Parser)]
#[command(version)]
struct Args {
    /// How many to play
    #[arg(long, value_name = "NUMBER", default_value_t = 10_000)]
    histories: u64,
    /// The first seed
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    from: u64,
    /// Print the whole transcript of one seed instead
    #[arg(long, value_name = "SEED", conflicts_with_all = ["histories", "from"])]
    show: Option<u64>,
    /// Give each Rollout a traffic router
    #[arg(long)]
    routed: bool,
    /// Use blue-green or Experiments, with restarts, rollback windows, workloadRef, Jobs and orphans
    #[arg(long, conflicts_with = "routed")]
    features: bool,
    /// Autoscale a Rollout, Deployment or StatefulSet whose pods drain, or run a ScaledJob
    #[arg(long, conflicts_with_all = ["routed", "features"])]
    scaling: bool,
    /// Run a JobSet whose Jobs fail, by itself or as a gate
    #[arg(long, conflicts_with_all = ["routed", "features", "scaling"])]
    jobset: bool,
    /// [default: one for each core]
    #[arg(long, value_name = "NUMBER")]
    threads: Option<NonZeroUsize>,
}

impl Args {
    /// Returns the report, and whether all is well.
    fn run(self) -> (String, bool) {
        let generate = match self {
            Self { routed: true, .. } => History::random_with_router,
            Self { features: true, .. } => History::random_with_features,
            Self { scaling: true, .. } => History::random_with_scaling,
            Self { jobset: true, .. } => History::random_with_job_set,
            _ => History::random,
        };
        if let Some(history) = self.show.map(generate) {
            let outcome = play(&history, true);
            return (format!("{history}{}", outcome.transcript), outcome.broken_promise.is_none());
        }
        let threads = self.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let (seeds, bar) = (self.from..self.from.saturating_add(self.histories), ProgressBar::new(self.histories));
        let (coverage, failures) = campaign(generate, seeds, threads, |news| {
            bar.inc(1);
            news.into_iter().for_each(|(seed, broken)| bar.suspend(|| eprintln!("Seed {seed}: {broken}")));
        });
        bar.finish_and_clear();
        let (unreached, failed) = (coverage.never_reached(), failures.iter().map(|failure| failure.count).sum::<u64>());
        let transcripts: String = failures.iter().map(|failure| format!("{failure}\n")).collect();
        let report = format!(
            "{transcripts}{coverage}\nNever reached: {unreached:?}\nHistories that broke a promise: {failed}\n"
        );
        (report, failed == 0 && unreached.is_empty())
    }
}

fn main() -> ExitCode {
    serin_controller::stop_accounting();
    let (report, is_well) = Args::parse().run();
    // A reader that has gone changes no verdict.
    let _ = std::io::stdout().write_all(report.as_bytes());
    ExitCode::from(u8::from(!is_well))
}
