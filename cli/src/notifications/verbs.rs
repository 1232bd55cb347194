//! The four verbs.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueEnum};
use serde::Serialize;
use serin_analysis::guard::Destinations;
use serin_notifications::{Condition, Config, Courier, Destination, Judge, Template};

use super::inputs::subject;
use crate::api::Cluster;
use crate::output::{Format, Reader, Table, Text, note, plain, print};

const CONSOLE: &str = "console";
const LONGEST_PREVIEW: usize = 100;

#[derive(Args)]
pub struct GetArgs {
    /// Only this one
    name: Option<String>,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "wide")]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Wide,
    Name,
    Json,
    Yaml,
}

#[derive(Args)]
pub struct TrialArgs {
    /// The template or trigger
    name: String,
    /// A Rollout in the namespace, or a file that has one
    rollout: String,
}

impl GetArgs {
    pub fn templates(&self, config: &Config) -> Result<()> {
        let row = |name: &str, template: &Template| vec![vec![name.into(), preview(template)]];
        self.show(config, "template.", config.templates(), &["NAME", "PREVIEW"], row)
    }

    pub fn triggers(&self, config: &Config) -> Result<()> {
        let rows = |name: &str, conditions: &Vec<Condition>| {
            let names = [name].into_iter().chain(std::iter::repeat(""));
            names.zip(conditions).map(|(name, it)| vec![name.into(), it.send.join(", "), it.when.clone()]).collect()
        };
        self.show(config, "trigger.", config.triggers(), &["NAME", "TEMPLATE", "CONDITION"], rows)
    }

    /// `prefix` is that of their keys in the ConfigMap.
    fn show<'a, T: Serialize + 'a>(
        &self,
        config: &Config,
        prefix: &str,
        all: impl Iterator<Item = (&'a String, &'a T)>,
        head: &[&str],
        rows: impl Fn(&str, &T) -> Vec<Vec<String>>,
    ) -> Result<()> {
        let chosen: BTreeMap<_, _> = all.filter(|(name, _)| self.name.as_ref().is_none_or(|it| it == *name)).collect();
        match self.output {
            Output::Wide => print_table(head, chosen.iter().flat_map(|(name, it)| rows(name, it)))?,
            Output::Name => print(&chosen.keys().map(|name| plain(name) + "\n").collect::<String>())?,
            Output::Json => Format::Json.print(&chosen)?,
            Output::Yaml => Format::Yaml.print(&chosen)?,
        };
        let mut complaints = config.complaints();
        if let Some(name) = &self.name {
            complaints.retain(|complaint| complaint.starts_with(&format!("{prefix}{name}: ")));
            complaints
                .extend((chosen.is_empty() && complaints.is_empty()).then(|| format!("there is no {prefix}{name}")));
        }
        all_of(complaints)
    }
}

fn preview(template: &Template) -> String {
    let whole = || serde_json::to_string(template).unwrap_or_default();
    match template.message().lines().next().map_or_else(whole, String::from) {
        line if line.len() <= LONGEST_PREVIEW => line,
        line => format!("{}...", &line[..line.floor_char_boundary(LONGEST_PREVIEW - 1)]),
    }
}

fn print_table(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Result<Reader> {
    let rows = rows.map(|row| row.iter().map(|cell| Text::from(cell.trim_end())).collect());
    print(&Table::headed(head, rows, false))
}

/// The last is the error.
fn all_of(mut failures: Vec<String>) -> Result<()> {
    let Some(last) = failures.pop() else { return Ok(()) };
    failures.iter().for_each(|failure| note(&format!("Error: {failure}")));
    bail!(last)
}

impl TrialArgs {
    pub async fn run_trigger(&self, config: &Config, cluster: &Cluster) -> Result<()> {
        let conditions = config.trigger(&self.name).map_err(anyhow::Error::msg)?;
        let subject = subject(cluster, &self.rollout, conditions.iter().any(Condition::reads_runs)).await?;
        let judge = Judge::new(config, &subject).map_err(|failure| anyhow!(config.explain(&failure)))?;
        let verdicts: Vec<_> = conditions.iter().map(|condition| judge.holds(condition)).collect();
        let row = |(condition, verdict): (&Condition, &Result<bool, _>)| {
            vec![condition.when.clone(), matches!(verdict, Ok(true)).to_string()]
        };
        print_table(&["CONDITION", "RESULT"], conditions.iter().zip(&verdicts).map(row))?;
        all_of(verdicts.into_iter().filter_map(Result::err).map(|failure| config.explain(&failure)).collect())
    }

    pub async fn notify(&self, config: &Config, cluster: &Cluster, recipients: &[String]) -> Result<()> {
        let template = config.template(&self.name).map_err(anyhow::Error::msg)?;
        let subject = subject(cluster, &self.rollout, template.reads_runs()).await?;
        let (courier, names) = (Courier::new(Destinations::default()), std::slice::from_ref(&self.name));
        let mut failures = Vec::new();
        for to in recipients.iter().map(|recipient| Destination::parse(recipient)) {
            let render = if to.service == CONSOLE { Config::preview } else { Config::render };
            let outcome = match render(config, names, &to, &subject) {
                Ok(notification) if to.service == CONSOLE => Format::Yaml.print(&notification).map(|_| Ok(()))?,
                Ok(notification) => {
                    courier.deliver(config, &to, &notification).await.inspect(|()| note(&format!("Notified {to}")))
                }
                Err(failure) => Err(failure),
            };
            failures.extend(outcome.err().map(|failure| format!("cannot notify {to}: {}", config.explain(&failure))));
        }
        all_of(failures)
    }
}
