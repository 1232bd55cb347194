//! `serin migrate`: what a takeover would mean, and handing a namespace from one instance to another.

mod addresses;
mod changes;
mod check;
mod hand_over;
mod rights;
mod templates;

use anyhow::Result;
use clap::Subcommand;

use crate::api::Cluster;

#[derive(Subcommand)]
pub enum Migrate {
    /// Say for each Rollout whether Serin can take it over (exit 1 if not), and what that would write
    #[command(
        after_help = "Examples:\n  serin migrate check\n  serin migrate check -n shop --service-account serin/serin"
    )]
    Check(check::CheckArgs),
    /// Hand one namespace to another instance id, with its templates and live runs
    #[command(after_help = "Examples:\n  serin migrate move -n shop --to serin --dry-run")]
    Move(hand_over::MoveArgs),
}

impl Migrate {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        match self {
            Self::Check(args) => args.run(cluster).await,
            Self::Move(args) => args.run(cluster.api()?).await,
        }
    }
}
