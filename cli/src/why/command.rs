//! The command line of `serin why`.

use anyhow::{Context, Result};
use clap::Args;
use jiff::Timestamp;

use super::{Explanation, explain};
use crate::api::{Api, Cluster, Kind, is_not_found};
use crate::output::{ColorArgs, OutputArgs, print};

/// In the order in which a bare name is looked for, each with its short name.
const KINDS: [(Kind, &str); 5] = [
    (Kind::Rollout, "ro"),
    (Kind::ScaledObject, "so"),
    (Kind::ScaledJob, "sj"),
    (Kind::JobSet, "js"),
    (Kind::Experiment, "exp"),
];

#[derive(Args)]
#[command(after_help = "Examples:
  serin why web
  serin why scaledobject/worker
  serin why jobset training -o json")]
pub struct WhyArgs {
    /// A name, KIND/NAME or KIND NAME. A bare name is tried as a Rollout, ScaledObject, ScaledJob, JobSet and Experiment
    #[arg(value_name = "ROLLOUT", required = true, num_args = 1..=2)]
    subject: Vec<String>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    color: ColorArgs,
}

impl WhyArgs {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        let api = cluster.api()?;
        let subject = self.subject.join("/");
        let explanation = match subject.split_once('/') {
            Some((kind, name)) => explain(api, kind_called(kind)?, name).await?,
            None => of_any_kind(api, &subject).await?,
        };
        match self.output.format {
            Some(format) => format.print(&explanation),
            None => print(&explanation.render(Timestamp::now(), self.color.is_on())),
        }
        .map(drop)
    }
}

fn kind_called(word: &str) -> Result<Kind> {
    let is_called = |(kind, short): &(Kind, &str)| {
        [kind.name(), kind.plural(), short].iter().any(|name| name.eq_ignore_ascii_case(word))
    };
    KINDS.into_iter().find(is_called).map(|(kind, _)| kind).with_context(|| {
        format!(
            "{word:?} is not a kind that `why` explains; write rollout, scaledobject, scaledjob, jobset or experiment"
        )
    })
}

async fn of_any_kind(api: &Api, name: &str) -> Result<Explanation> {
    let missing = match explain(api, Kind::Rollout, name).await {
        Err(error) if is_not_found(&error) => error,
        answer => return answer,
    };
    for (kind, _) in &KINDS[1..] {
        // Most clusters lack some of these kinds, and most users the right to read them.
        if api.get::<serde::de::IgnoredAny>(*kind, name).await.is_ok() {
            return explain(api, *kind, name).await;
        }
    }
    Err(missing)
}
