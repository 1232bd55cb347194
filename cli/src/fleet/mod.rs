//! One order for many Rollouts: chosen by label, paced, and summed up.

mod campaign;
mod order;
mod roster;
mod tally;

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::{ArgGroup, Args};

pub use self::{campaign::run, order::Order};
use crate::flags;
use crate::output::OutputArgs;

/// The id of the flags that take the place of names.
pub const CHOICE: &str = "choice";

#[derive(Args, Default)]
#[command(next_help_heading = "Many Rollouts", group = ArgGroup::new(CHOICE).args(["selector", "all"]))]
pub struct Selection {
    /// Choose Rollouts by label, as in team=shop,tier!=db
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = selector)]
    selector: Option<String>,
    /// Choose every Rollout
    #[arg(long)]
    all: bool,
    /// Choose in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Stop after this many have failed
    #[arg(long, value_name = "NUMBER")]
    max_failures: Option<NonZeroUsize>,
    /// Count a Rollout that waits to be promoted as done
    #[arg(long)]
    accept_pause: bool,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Many Rollouts")]
pub struct Pace {
    /// Show what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Wait for each Rollout's outcome
    #[arg(long)]
    wait: bool,
    /// Begin another only while fewer than this many have no outcome. Implies --wait
    #[arg(long, value_name = "NUMBER")]
    max_in_flight: Option<NonZeroUsize>,
    /// Count a Rollout as failed if it has no outcome this long after its turn came. Implies --wait
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    timeout: Option<Duration>,
}

#[derive(Args, Default)]
// Without a cap, all would have begun before the first one failed.
#[command(mut_arg("max_failures", |flag| flag.requires("max_in_flight").help("Begin no more after this many have failed. Needs --max-in-flight")))]
pub struct FleetArgs {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pace: Pace,
}

/// To Kubernetes an empty selector is everything, but here it is most often an unset shell variable.
fn selector(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("write labels, such as team=shop, or use --all") } else { Ok(text.into()) }
}

impl Selection {
    /// Without any of these flags, a verb behaves as Argo's does.
    pub fn is_used(&self) -> bool {
        let Self { selector, all, all_namespaces, max_failures, accept_pause, output } = self;
        selector.is_some()
            || *all
            || *all_namespaces
            || max_failures.is_some()
            || *accept_pause
            || output.format.is_some()
    }

    /// For a verb that gives no order.
    pub fn waiting(self, wait: bool, timeout: Duration) -> FleetArgs {
        FleetArgs { selection: self, pace: Pace { wait, timeout: wait.then_some(timeout), ..Pace::default() } }
    }
}

impl FleetArgs {
    pub fn is_used(&self) -> bool {
        self.selection.is_used() || self.pace.dry_run || self.waits()
    }

    fn waits(&self) -> bool {
        let Pace { dry_run, wait, max_in_flight, timeout } = self.pace;
        !dry_run && (wait || max_in_flight.is_some() || timeout.is_some())
    }
}
