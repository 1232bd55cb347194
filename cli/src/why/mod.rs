//! `serin why`: what an object waits for, since when, the evidence, and what moves it on.

mod command;
mod experiment;
mod job_set;
mod measurements;
mod pods;
mod references;
mod rollout;
mod scaler;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::Serialize;

pub use self::{command::WhyArgs, rollout::of_rollout};
use crate::api::{Api, Kind, Object};
use crate::output::{Table, Text, age, marks};
use crate::view::kin::Kin;
use crate::view::snapshot::{ExperimentSnapshot, Snapshot};

/// How long a verb that has failed waits for the explanation.
pub const PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub phase: String,
    /// One word, for programs.
    pub reason: String,
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// When the wait ends by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    pub evidence: Vec<Evidence>,
    pub next: Vec<Move>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    pub label: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Move {
    pub command: String,
    pub effect: String,
}

pub async fn explain(api: &Api, kind: Kind, name: &str) -> Result<Explanation> {
    let explanation = match kind {
        Kind::Rollout => return of_rollout(api, &Snapshot::fetch(api, name).await?).await,
        Kind::Experiment => {
            let kin = Kin::fetch(api, kind, name).await?;
            experiment::explain(&ExperimentSnapshot::among(&kin, &kin.root))
        }
        Kind::ScaledObject | Kind::ScaledJob => scaler::explain(api, kind, &api.get(kind, name).await?).await?,
        Kind::JobSet => job_set::explain(api, &api.get(kind, name).await?).await?,
        _ => bail!("a {kind} has nothing to explain"),
    };
    Ok(explanation.aimed_at(api))
}

fn format_time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

impl Explanation {
    fn about(kind: Kind, object: &Object, phase: &str) -> Self {
        let (namespace, name) = (object.namespace().into(), object.name().into());
        Self { kind: kind.name(), namespace, name, phase: phase.into(), ..Self::default() }
    }

    fn because(&mut self, reason: &str, summary: impl Into<String>) {
        (self.reason, self.summary) = (reason.into(), summary.into());
    }

    /// Says nothing if there is no text.
    fn cite(&mut self, label: &str, text: impl AsRef<str>) {
        let text = text.as_ref().split_whitespace().collect::<Vec<_>>().join(" ");
        if !text.is_empty() {
            self.evidence.push(Evidence { label: label.into(), text });
        }
    }

    /// A cause is passed up from a measurement to its run and its Rollout, and is worth reading once.
    fn has_cited(&self, text: &str) -> bool {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        self.evidence.iter().any(|earlier| earlier.text.contains(&text))
    }

    /// For a command about the object's own namespace.
    fn suggest(&mut self, command: impl AsRef<str>, effect: &str) {
        let command = format!("{} -n {}", command.as_ref(), self.namespace);
        self.next.push(Move { command, effect: effect.into() });
    }

    fn aimed_at(mut self, api: &Api) -> Self {
        self.next.iter_mut().for_each(|next| next.command += api.cluster_flags());
        self
    }

    fn suggest_edit(&mut self) {
        self.suggest(format!("kubectl edit {} {}", self.kind.to_lowercase(), self.name), "correct it, or its manifest");
    }

    pub fn render(&self, now: Timestamp, colors: bool) -> String {
        let title = Text::from(format!("{} {}/{}  ", self.kind, self.namespace, self.name));
        let head = [vec![title.then(marks::phase(&self.phase))], vec![self.summary.as_str().into()]];
        let since =
            self.since.map(|time| ("Since", format!("{}, {} ago", format_time(time), age(now.duration_since(time)))));
        let until =
            self.until.map(|time| ("Until", format!("{}, in {}", format_time(time), age(time.duration_since(now)))));
        let evidence = self.evidence.iter().map(|it| (it.label.as_str(), it.text.clone()));
        let facts = since.into_iter().chain(until).chain(evidence);
        let facts: Vec<_> = facts.map(|(label, text)| vec![format!("{label}:").into(), text.into()]).collect();
        let line = |it: &Move| vec![it.command.as_str().into(), format!("# {}", it.effect).into()];
        let moves: Vec<_> = self.next.iter().map(line).collect();
        let parts = [&head[..], &facts, &moves].into_iter().filter(|rows| !rows.is_empty());
        parts.map(|rows| Table::default().render(rows, colors)).collect::<Vec<_>>().join("\n")
    }
}
