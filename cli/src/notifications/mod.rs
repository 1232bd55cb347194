//! `serin notifications`.

mod inputs;
mod verbs;

use anyhow::Result;
use clap::{Args, CommandFactory, Subcommand};

use self::inputs::Inputs;
use self::verbs::{GetArgs, TrialArgs};
use crate::api::Cluster;
use crate::output::{note, print};

#[derive(Args)]
#[command(after_help = "Examples:\n  serin notifications trigger get -n argo-rollouts\n  \
    serin notifications template notify aborted rollout.yaml --config-map config.yaml --secret :empty")]
pub struct NotificationsArgs {
    #[command(subcommand)]
    topic: Option<Topic>,
    #[command(flatten)]
    inputs: Inputs,
    /// Exit 1 if anything is wrong or cannot be sent. Without it, as with Argo's plugin, only a usage error does
    #[arg(long, global = true)]
    strict: bool,
}

#[derive(Subcommand)]
enum Topic {
    /// Show and try templates
    #[command(subcommand)]
    #[command(
        after_help = "Examples:\n  serin notifications template get\n  serin notifications template notify aborted web"
    )]
    Template(TemplateVerb),
    /// Show and try triggers
    #[command(subcommand)]
    #[command(
        after_help = "Examples:\n  serin notifications trigger get\n  serin notifications trigger run on-degraded web"
    )]
    Trigger(TriggerVerb),
}

#[derive(Subcommand)]
enum TemplateVerb {
    /// List the templates, and what is wrong in the ConfigMap
    #[command(after_help = "Examples:\n  serin notifications template get -n argo-rollouts\n  \
        serin notifications template get aborted -o yaml")]
    Get(GetArgs),
    /// Render a template for a Rollout, and print or send it
    #[command(after_help = "Examples:\n  serin notifications template notify aborted web\n  \
        serin notifications template notify aborted rollout.yaml --recipient slack:releases")]
    Notify {
        #[command(flatten)]
        trial: TrialArgs,
        /// Where to send it; may be repeated
        #[arg(long, value_name = "SERVICE:RECIPIENT", default_value = "console:stdout")]
        recipient: Vec<String>,
    },
}

#[derive(Subcommand)]
enum TriggerVerb {
    /// List the triggers, and what is wrong in the ConfigMap
    #[command(after_help = "Examples:\n  serin notifications trigger get -n argo-rollouts\n  \
        serin notifications trigger get --config-map config.yaml --secret secret.yaml --strict")]
    Get(GetArgs),
    /// Evaluate a trigger's conditions for a Rollout
    #[command(after_help = "Examples:\n  serin notifications trigger run on-degraded web\n  \
        serin notifications trigger run on-degraded rollout.yaml --config-map config.yaml --secret :empty")]
    Run(TrialArgs),
}

impl NotificationsArgs {
    pub async fn run(self, cluster: &Cluster) -> Result<()> {
        let Some(topic) = &self.topic else {
            let mut program = crate::Cli::command();
            program.build();
            let help = program.find_subcommand_mut("notifications").map(|command| command.render_help().to_string());
            return print(&help.unwrap_or_default()).map(drop);
        };
        match self.carry_out(topic, cluster).await {
            Err(error) if !self.strict => note(&format!("Error: {error:#}")),
            outcome => outcome?,
        }
        Ok(())
    }

    async fn carry_out(&self, topic: &Topic, cluster: &Cluster) -> Result<()> {
        let config = self.inputs.config(cluster).await?;
        match topic {
            Topic::Template(TemplateVerb::Get(args)) => args.templates(&config),
            Topic::Template(TemplateVerb::Notify { trial, recipient }) => {
                trial.notify(&config, cluster, recipient).await
            }
            Topic::Trigger(TriggerVerb::Get(args)) => args.triggers(&config),
            Topic::Trigger(TriggerVerb::Run(trial)) => trial.run_trigger(&config, cluster).await,
        }
    }
}
