//! `list rollouts`.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use clap::Args;
use futures::TryStreamExt;
use jiff::Timestamp;

use crate::api::{Api, Change, Kind, Object, Query};
use crate::flags;
use crate::output::{Format, OutputArgs, Reader, Table, Text, note, print};
use crate::view::report::RolloutRow;
use crate::view::rollout::RolloutView;

const COLUMNS: [&str; 9] =
    ["NAME", "STRATEGY", "STATUS", "STEP", "SET-WEIGHT", "READY", "DESIRED", "UP-TO-DATE", "AVAILABLE"];
/// Room for the longest strategy and status, so that later rows of a watch line up.
const LEAST_WIDTHS: [usize; 3] = [10, 9, 12];

#[derive(Args, Default)]
#[command(after_help = "Examples:
  serin list rollouts -w
  serin list rollouts -A -l team=shop -o json")]
pub struct ListArgs {
    /// List every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// List only Rollouts of this name
    #[arg(long)]
    name: Option<String>,
    /// List only those with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// After the list, print each row again when it changes
    #[arg(short, long)]
    watch: bool,
    /// Start each row with the time
    #[arg(long)]
    timestamps: bool,
    #[command(flatten)]
    output: OutputArgs,
}

impl ListArgs {
    pub async fn run(self, api: &Api) -> Result<()> {
        let name = flags::given(&self.name);
        let query =
            Query { all_namespaces: self.all_namespaces, name, labels: self.selector.clone(), kind: Kind::Rollout };
        if let Some(format) = self.output.format {
            return self.print_for_programs(api, &query, format).await;
        }
        let mut listing = Listing::new(&self);
        let mut show = |change| {
            let text = listing.update(change, Timestamp::now());
            listing.notes.drain(..).for_each(|line| note(&line));
            print(&text)
        };
        if !self.watch {
            return show(Change::Listed(api.list(&query, |_| true).await?)).map(drop);
        }
        let mut changes = api.watch(&query)?;
        while let Some(change) = changes.try_next().await?
            && show(change)? == Reader::Present
        {}
        Ok(())
    }

    async fn print_for_programs(&self, api: &Api, query: &Query, format: Format) -> Result<()> {
        let rows = |rollouts: Vec<Object>| -> Vec<_> {
            rollouts.into_iter().map(|rollout| RolloutRow::new(&RolloutView::new(rollout))).collect()
        };
        if !self.watch {
            return format.print(&rows(api.list(query, |_| true).await?)).map(drop);
        }
        let mut changes = api.watch(query)?;
        while let Some(change) = changes.try_next().await? {
            let (change, rollouts) = match change {
                Change::Listed(rollouts) => ("listed", rollouts),
                Change::Applied(rollout) => ("changed", vec![rollout]),
                Change::Deleted(rollout) => ("deleted", vec![rollout]),
            };
            if print(&format.frame(&serde_json::json!({"change": change, "rollouts": rows(rollouts)}))?)?
                == Reader::Gone
            {
                break;
            }
        }
        Ok(())
    }
}

type Key = (String, String);

/// Remembers the rows shown, to print only what has changed.
struct Listing<'a> {
    args: &'a ListArgs,
    table: Table,
    shown: HashMap<Key, Vec<String>>,
    started: bool,
    has_header: bool,
    /// Lines for standard error.
    notes: Vec<String>,
}

impl<'a> Listing<'a> {
    fn new(args: &'a ListArgs) -> Self {
        let leading = usize::from(args.timestamps) + usize::from(args.all_namespaces);
        let table = Table::with_widths(std::iter::repeat_n(0, leading).chain(LEAST_WIDTHS).collect());
        Self { args, table, shown: HashMap::new(), started: false, has_header: false, notes: Vec::new() }
    }

    fn update(&mut self, change: Change, now: Timestamp) -> String {
        let (present, mut gone) = match change {
            Change::Listed(rollouts) => {
                let listed: HashSet<_> = rollouts.iter().map(key).collect();
                (rollouts, self.shown.keys().filter(|key| !listed.contains(key)).cloned().collect())
            }
            Change::Applied(rollout) => (vec![rollout], Vec::new()),
            Change::Deleted(rollout) => (Vec::new(), vec![key(&rollout)]),
        };
        if !std::mem::replace(&mut self.started, true) && present.is_empty() {
            self.notes.push("No resources found.".into());
        }
        let time = now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let mut rows = Vec::new();
        for rollout in present {
            let key = key(&rollout);
            let view = RolloutView::new(rollout);
            let cells = cells(&view);
            if self.shown.get(&key) != Some(&cells) {
                self.notes.extend(view.fault.map(|fault| format!("Warning: {fault}")));
                rows.push(self.row(&time, &key.0, &cells));
                self.shown.insert(key, cells);
            }
        }
        gone.sort();
        for key in gone {
            if let Some(mut cells) = self.shown.remove(&key) {
                cells[2] = "Deleted".into();
                rows.push(self.row(&time, &key.0, &cells));
            }
        }
        if !rows.is_empty() && !std::mem::replace(&mut self.has_header, true) {
            rows.insert(0, self.row("TIMESTAMP", "NAMESPACE", &COLUMNS.map(String::from)));
        }
        self.table.render(&rows, false)
    }

    fn row(&self, time: &str, namespace: &str, cells: &[String]) -> Vec<Text> {
        let leading = [self.args.timestamps.then_some(time), self.args.all_namespaces.then_some(namespace)];
        leading.into_iter().flatten().chain(cells.iter().map(String::as_str)).map(Text::from).collect()
    }
}

fn key(rollout: &Object) -> Key {
    (rollout.namespace().to_owned(), rollout.name().to_owned())
}

fn cells(view: &RolloutView) -> Vec<String> {
    let status = &view.status;
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".into());
    vec![
        view.object.name().to_owned(),
        view.strategy().unwrap_or("unknown").to_owned(),
        view.health().phase,
        or_dash(view.step()),
        or_dash(view.set_weight().map(|weight| weight.to_string())),
        format!("{}/{}", status.ready_replicas, status.replicas),
        or_dash(view.desired_replicas().map(|count| count.to_string())),
        status.updated_replicas.to_string(),
        status.available_replicas.to_string(),
    ]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rollout(name: &str, phase: &str) -> Object {
        Object::from(json!({
            "metadata": {"name": name, "namespace": "shop", "generation": 1},
            "spec": {"replicas": 2, "strategy": {"canary": {"steps": [{"setWeight": 20}, {"pause": {}}]}}},
            "status": {"observedGeneration": "1", "phase": phase, "currentStepIndex": 1, "replicas": 3, "readyReplicas": 2},
        }))
    }

    #[test]
    fn a_watch_prints_changes_and_what_vanished_during_an_outage() {
        let args = ListArgs { all_namespaces: true, ..Default::default() };
        let mut listing = Listing::new(&args);
        let mut update = |change| listing.update(change, Timestamp::UNIX_EPOCH);
        assert_eq!(
            update(Change::Listed(vec![rollout("api", "Paused"), rollout("web", "Paused")])),
            "NAMESPACE  NAME        STRATEGY   STATUS        STEP  SET-WEIGHT  READY  DESIRED  UP-TO-DATE  AVAILABLE\n\
             shop       api         Canary     Paused        1/2   20          2/3    2        0           0\n\
             shop       web         Canary     Paused        1/2   20          2/3    2        0           0\n"
        );
        assert_eq!(update(Change::Applied(rollout("web", "Paused"))), "");
        assert_eq!(
            update(Change::Listed(vec![rollout("web", "Progressing")])),
            "shop       web         Canary     Progressing   1/2   20          2/3    2        0           0\n\
             shop       api         Canary     Deleted       1/2   20          2/3    2        0           0\n"
        );
    }
}
