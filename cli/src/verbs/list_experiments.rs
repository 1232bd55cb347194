//! `list experiments`.

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;

use crate::api::{Api, Kind, Query};
use crate::output::{OutputArgs, Table, Text, note, print};
use crate::view::experiment::{COLUMNS, cells};
use crate::view::stored::Stored;

#[derive(Args)]
#[command(after_help = "Examples:
  serin list experiments
  serin list experiments -A -o json")]
pub struct ListExperimentsArgs {
    /// List every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// List only those with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
}

impl ListExperimentsArgs {
    pub async fn run(self, api: &Api) -> Result<()> {
        let Self { all_namespaces, selector: labels, output } = self;
        let experiments = api.list(&Query { all_namespaces, labels, ..Query::all(Kind::Experiment) }, |_| true).await?;
        if let Some(format) = output.format {
            let all: Vec<_> = experiments.iter().map(|it| Stored::new(Kind::Experiment, it)).collect();
            return format.print(&all).map(drop);
        }
        if experiments.is_empty() {
            note("No resources found.");
            return Ok(());
        }
        let row = |namespace: &str, cells: [Text; 5]| {
            all_namespaces.then(|| namespace.into()).into_iter().chain(cells).collect()
        };
        let rows = experiments.iter().map(|it| row(it.namespace(), cells(it, Timestamp::now())));
        let rows: Vec<_> = [row("NAMESPACE", COLUMNS.map(Text::from))].into_iter().chain(rows).collect();
        print(&Table::default().render(&rows, false)).map(drop)
    }
}
