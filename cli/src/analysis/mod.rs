//! `serin analysis`: tries a template before a release depends on it. Nothing here writes to a cluster.

mod backtest;
mod plot;
mod subject;
pub mod templates;
mod test;

use anyhow::Result;
use clap::Subcommand;

use crate::api::Cluster;

#[derive(Subcommand)]
pub enum Analysis {
    /// Look for traps in a template, and measure each metric once (exit 1 unless all pass)
    #[command(after_help = "Examples:
  serin analysis test -f template.yaml --lint-only
  serin analysis test error-rate --arg hash=5f6d --prometheus-address http://localhost:9090")]
    Test(test::TestArgs),
    /// Replay a template over Prometheus's history, and show how often it would have aborted
    #[command(after_help = "Examples:
  serin analysis backtest error-rate --arg hash=5f6d --since 168h --every 1h
  serin analysis backtest -f template.yaml --until 2026-03-01T12:00:00Z")]
    Backtest(backtest::BacktestArgs),
}

impl Analysis {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        match self {
            Self::Test(args) => args.run(cluster).await,
            Self::Backtest(args) => args.run(cluster).await,
        }
    }
}
