//! The verbs of Argo's kubectl plugin. Those that write are plain functions, which return the line to show.

pub mod expectation;
pub mod get;
mod list;
mod list_experiments;
pub mod orders;
pub mod set_image;
mod shards;
pub mod status;
pub mod undo;
mod workload;

use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::api::{Api, Kind};
use crate::flags;
use crate::fleet::{self, CHOICE, FleetArgs, Order};
use crate::output::print_line;

#[derive(Subcommand)]
pub enum Verb {
    /// Show a Rollout, Experiment, ScaledObject, ScaledJob or JobSet
    #[command(subcommand)]
    Get(Get),
    /// List Rollouts or Experiments
    #[command(subcommand)]
    List(List),
    /// Wait until a Rollout is Healthy (exit 0), or is Degraded or its revision is replaced (exit 1)
    Status(status::StatusArgs),
    /// Change a Rollout's image, which starts an update
    #[command(subcommand)]
    Set(Set),
    /// End a Rollout's pause, or skip its current step. After `serin pause`, only that pause ends
    #[command(after_help = "Examples:
  serin promote web
  serin promote web --full
  serin promote -A -l team=shop --dry-run")]
    Promote {
        #[command(flatten)]
        how: orders::PromoteArgs,
        #[command(flatten)]
        target: One,
    },
    /// Hold Rollouts where they are until they are resumed
    #[command(after_help = "Examples:\n  serin pause web\n  serin pause -A -l team=shop")]
    Pause(Several),
    /// End the pause that `serin pause` began, and skip nothing
    #[command(after_help = "Examples:\n  serin resume web\n  serin resume -A -l team=shop")]
    Resume(Several),
    /// Stop updates and return to the stable version, leaving the spec as it is
    #[command(
        after_help = "Examples:\n  serin abort web api\n  serin abort web --wait --timeout 2m\n  serin abort -A --all"
    )]
    Abort(Several),
    /// Start an aborted update or an Experiment again
    #[command(subcommand)]
    Retry(Retry),
    /// Replace a Rollout's pods, a few at a time
    #[command(after_help = "Examples:
  serin restart web --in 10m
  serin restart -l tier=cache --max-in-flight 2")]
    Restart {
        /// Begin after this long
        #[arg(short = 'i', long = "in", value_name = "DURATION", default_value = "0s", value_parser = flags::duration)]
        delay: Duration,
        #[command(flatten)]
        target: One,
    },
    /// Put the pod template of an earlier revision back
    #[command(after_help = "Examples:\n  serin undo web\n  serin undo web --to-revision 3")]
    Undo {
        /// The Rollout
        #[arg(value_name = "ROLLOUT")]
        name: String,
        /// The revision to return to; 0 is the last one that was stable
        #[arg(long, value_name = "NUMBER", default_value_t = 0)]
        to_revision: u64,
    },
    /// End AnalysisRuns or Experiments early
    #[command(subcommand)]
    Terminate(Terminate),
    /// Show each instance and shard with its holder, and what no live controller serves (exit 1)
    #[command(after_help = "Examples:\n  serin shards\n  serin shards --namespaced -n shop")]
    Shards(shards::ShardsArgs),
}

#[derive(Subcommand)]
pub enum Get {
    /// Show a Rollout with its revisions, pods and analyses
    #[command(visible_aliases = ["ro", "rollouts"], mut_arg("name", |name| name.value_name("ROLLOUT")))]
    #[command(after_help = "Examples:\n  serin get rollout web -w\n  serin get rollout web -o json")]
    Rollout(get::GetArgs),
    /// Show an Experiment with its pods and analyses
    #[command(visible_aliases = ["exp", "experiments"], mut_arg("name", |name| name.value_name("EXPERIMENT")))]
    #[command(after_help = "Examples:\n  serin get experiment baseline -w")]
    Experiment(get::GetArgs),
    /// Show a ScaledObject: its count and why, its triggers, and the pods that it waits for
    #[command(name = "scaledobject", visible_aliases = ["so", "scaledobjects"])]
    #[command(mut_arg("name", |name| name.value_name("SCALEDOBJECT")))]
    #[command(after_help = "Examples:\n  serin get scaledobject worker")]
    ScaledObject(get::GetArgs),
    /// Show a ScaledJob with its triggers
    #[command(name = "scaledjob", visible_aliases = ["sj", "scaledjobs"])]
    #[command(mut_arg("name", |name| name.value_name("SCALEDJOB")))]
    #[command(after_help = "Examples:\n  serin get scaledjob encoder")]
    ScaledJob(get::GetArgs),
    /// Show a JobSet with its Jobs, and what is left of each restart budget
    #[command(name = "jobset", visible_alias = "jobsets", mut_arg("name", |name| name.value_name("JOBSET")))]
    #[command(after_help = "Examples:\n  serin get jobset training -w")]
    JobSet(get::GetArgs),
}

#[derive(Subcommand)]
pub enum List {
    /// List Rollouts, one to a line
    #[command(visible_aliases = ["ro", "rollout"])]
    Rollouts(list::ListArgs),
    /// List Experiments, one to a line
    #[command(visible_aliases = ["exp", "experiment"])]
    Experiments(list_experiments::ListExperimentsArgs),
}

#[derive(Subcommand)]
pub enum Set {
    /// Change the image of a container, or with '*' of all containers
    #[command(
        override_usage = "serin set image [OPTIONS] <ROLLOUT | -l SELECTOR | --all> <CONTAINER=IMAGE>",
        after_help = "Examples:
  serin set image web web=shop/web:v2
  serin set image -A -l team=shop proxy=envoy:1.32 --max-in-flight 20 --max-failures 3"
    )]
    Image {
        /// The Rollout. Leave it out with -l or --all
        #[arg(value_name = "ROLLOUT")]
        first: String,
        /// The container, and its new image
        #[arg(value_name = "CONTAINER=IMAGE", value_parser = set_image::parse_assignment)]
        #[arg(required_unless_present = CHOICE, conflicts_with = CHOICE)]
        second: Option<(String, String)>,
        #[command(flatten)]
        fleet: FleetArgs,
    },
}

#[derive(Subcommand)]
pub enum Retry {
    /// Start aborted updates again from their first step
    #[command(visible_aliases = ["ro", "rollouts"])]
    #[command(
        after_help = "Examples:\n  serin retry rollout web\n  serin retry rollout -l team=shop --max-in-flight 5"
    )]
    Rollout(Several),
    /// Run Experiments again
    #[command(visible_aliases = ["exp", "experiments"], after_help = "Examples:\n  serin retry experiment baseline")]
    Experiment {
        /// The Experiments
        #[arg(value_name = "EXPERIMENT", required = true)]
        names: Vec<String>,
    },
}

#[derive(Subcommand)]
pub enum Terminate {
    /// End AnalysisRuns. One that has measured and not failed counts as successful
    #[command(name = "analysisrun", visible_aliases = ["ar", "analysisruns"])]
    #[command(after_help = "Examples:\n  serin terminate analysisrun web-6b9b86fbd5-9-1")]
    AnalysisRun {
        /// The runs
        #[arg(value_name = "ANALYSISRUN", required = true)]
        names: Vec<String>,
    },
    /// End Experiments
    #[command(visible_aliases = ["exp", "experiments"], after_help = "Examples:\n  serin terminate experiment baseline")]
    Experiment {
        /// The Experiments
        #[arg(value_name = "EXPERIMENT", required = true)]
        names: Vec<String>,
    },
}

#[derive(Args)]
pub struct One {
    /// The Rollout, unless -l or --all chooses them
    #[arg(value_name = "ROLLOUT", required_unless_present = CHOICE, conflicts_with = CHOICE)]
    name: Option<String>,
    #[command(flatten)]
    fleet: FleetArgs,
}

#[derive(Args)]
pub struct Several {
    /// The Rollouts, unless -l or --all chooses them
    #[arg(value_name = "ROLLOUT", required_unless_present = CHOICE, conflicts_with = CHOICE)]
    names: Vec<String>,
    #[command(flatten)]
    fleet: FleetArgs,
}

impl Verb {
    pub async fn run(self, api: &Api) -> Result<()> {
        match self {
            Self::Get(Get::Rollout(args)) => args.run(api, Kind::Rollout).await,
            Self::Get(Get::Experiment(args)) => args.run(api, Kind::Experiment).await,
            Self::Get(Get::ScaledObject(args)) => args.run(api, Kind::ScaledObject).await,
            Self::Get(Get::ScaledJob(args)) => args.run(api, Kind::ScaledJob).await,
            Self::Get(Get::JobSet(args)) => args.run(api, Kind::JobSet).await,
            Self::List(List::Rollouts(args)) => args.run(api).await,
            Self::List(List::Experiments(args)) => args.run(api).await,
            Self::Status(args) => args.run(api).await,
            Self::Set(Set::Image { first, second, fleet }) => {
                let (names, (container, image)) = match second {
                    Some(assignment) => (vec![first], assignment),
                    None => (Vec::new(), set_image::parse_assignment(&first).map_err(anyhow::Error::msg)?),
                };
                Several { names, fleet }.obey(api, Order::SetImage { container, image }).await
            }
            Self::Promote { how, target } => Several::from(target).obey(api, Order::Promote(how.promotion())).await,
            Self::Restart { delay, target } => Several::from(target).obey(api, Order::Restart(delay)).await,
            Self::Pause(targets) => targets.obey(api, Order::Pause).await,
            Self::Resume(targets) => targets.obey(api, Order::Resume).await,
            Self::Abort(targets) => targets.obey(api, Order::Abort).await,
            Self::Retry(Retry::Rollout(targets)) => targets.obey(api, Order::Retry).await,
            Self::Retry(Retry::Experiment { names }) => {
                each(&names, async |name| orders::retry_experiment(api, name).await).await
            }
            Self::Terminate(Terminate::AnalysisRun { names }) => {
                each(&names, async |name| orders::terminate(api, Kind::AnalysisRun, name).await).await
            }
            Self::Terminate(Terminate::Experiment { names }) => {
                each(&names, async |name| orders::terminate(api, Kind::Experiment, name).await).await
            }
            Self::Shards(args) => args.run(api).await,
            Self::Undo { name, to_revision } => print_line(&undo::undo(api, &name, to_revision).await?).map(drop),
        }
    }
}

impl From<One> for Several {
    fn from(One { name, fleet }: One) -> Self {
        Self { names: name.into_iter().collect(), fleet }
    }
}

impl Several {
    async fn obey(&self, api: &Api, order: Order) -> Result<()> {
        match self.fleet.is_used() || self.names.is_empty() {
            true => fleet::run(api, &self.names, &self.fleet, &order).await,
            false => each(&self.names, async |name| order.give(api, name).await).await,
        }
    }
}

/// An order stands, and so do those after it, even if nobody reads the confirmation.
async fn each(names: &[String], order: impl AsyncFn(&str) -> Result<String>) -> Result<()> {
    for name in names {
        print_line(&order(name).await?)?;
    }
    Ok(())
}
