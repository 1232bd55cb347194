//! Merges saved outcomes into a table, JSON and a chart.

mod chart;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;

use self::chart::Chart;
use crate::figures::{Figure, Target};
use crate::outcome::Outcome;
use crate::plan::{Plan, Scenario};

const FAULTS_SHOWN: usize = 5;

/// Writes `report.md`, `report.json` and `report.svg` in `folder`. Returns the first, and whether every check passed.
pub fn write_report(folder: &Path) -> Result<(String, bool)> {
    let outcomes = Outcome::load_all(folder)?;
    ensure!(!outcomes.is_empty(), "{} has no results; run a scenario with it as --out", folder.display());
    let report = Report::new(outcomes);
    let table = report.to_string();
    fs::write(folder.join("report.md"), &table)?;
    fs::write(folder.join("report.json"), serde_json::to_vec_pretty(&report)?)?;
    fs::write(folder.join("report.svg"), Chart(&report).to_string())?;
    Ok((table, report.sections.iter().flat_map(|section| &section.outcomes).all(|outcome| outcome.faults.is_empty())))
}

#[derive(Serialize)]
pub struct Report {
    /// The subject comes first.
    pub controllers: Vec<String>,
    pub sections: Vec<Section>,
    /// The subject in the largest fleet, against itself in the storm scenario.
    growth: Vec<Row>,
}

#[derive(Serialize)]
pub struct Section {
    pub scenario: Scenario,
    pub rows: Vec<Row>,
    pub outcomes: Vec<Outcome>,
}

#[derive(Serialize)]
pub struct Row {
    pub figure: Option<Figure>,
    pub label: String,
    /// One for each of the section's outcomes.
    pub values: Vec<Option<f64>>,
    pub ratio: Option<f64>,
    target: Option<Target>,
    met: Option<bool>,
}

impl Row {
    fn new(
        label: String,
        values: Vec<Option<f64>>,
        own: Option<f64>,
        best: Option<f64>,
        target: Option<Target>,
    ) -> Self {
        let ratio = own.zip(best).map(|(own, best)| own / best).filter(|ratio| ratio.is_finite());
        let met = match target {
            Some(Target::Ratio(most)) => ratio.map(|ratio| ratio <= most),
            Some(Target::Value(most)) => own.map(|own| own <= most),
            None => None,
        };
        Self { figure: None, label, values, ratio, target, met }
    }

    fn verdict(&self) -> String {
        let verdict = self.met.map_or("", |met| if met { ": met" } else { ": **missed**" });
        match self.target {
            Some(Target::Ratio(most)) => format!("ratio {most:.2}{verdict}"),
            Some(Target::Value(most)) => format!("{most}{verdict}"),
            None => String::new(),
        }
    }
}

impl Section {
    fn new(scenario: Scenario, outcomes: Vec<Outcome>, subject: &str) -> Self {
        let own = outcomes.iter().find(|outcome| outcome.controller == subject);
        // Sessions of different sizes cannot be compared.
        let is_rival = |other: &&Outcome| other.controller != subject && own.is_some_and(|own| own.plan == other.plan);
        let figures: BTreeSet<_> = outcomes.iter().flat_map(|outcome| outcome.figures.keys().copied()).collect();
        let row = |figure: Figure| {
            let value = |outcome: &Outcome| outcome.figures.get(&figure).copied();
            let best = outcomes.iter().filter(is_rival).filter_map(value).reduce(f64::min).filter(|_| figure.is_cost());
            let (values, target) = (outcomes.iter().map(value).collect(), figure.target(scenario));
            Row { figure: Some(figure), ..Row::new(figure.label().into(), values, own.and_then(value), best, target) }
        };
        Self { scenario, rows: figures.into_iter().map(row).collect(), outcomes }
    }
}

impl Report {
    fn new(mut outcomes: Vec<Outcome>) -> Self {
        // Controllers that were run by separate commands were each the first of theirs.
        outcomes.sort_by_key(|it| (it.position, it.controller != "serin", it.began));
        let mut controllers = Vec::new();
        for outcome in &outcomes {
            if !controllers.contains(&outcome.controller) {
                controllers.push(outcome.controller.clone());
            }
        }
        outcomes.sort_by_key(|outcome| controllers.iter().position(|name| *name == outcome.controller));
        let subject = controllers.first().cloned().unwrap_or_default();
        let growth = growth(&outcomes, &subject).unwrap_or_default();
        let mut by_scenario = BTreeMap::<_, Vec<_>>::new();
        outcomes.into_iter().for_each(|outcome| by_scenario.entry(outcome.plan.scenario).or_default().push(outcome));
        let sections = by_scenario.into_iter().map(|(scenario, outcomes)| Section::new(scenario, outcomes, &subject));
        Self { sections: sections.collect(), controllers, growth }
    }
}

fn growth(outcomes: &[Outcome], subject: &str) -> Option<Vec<Row>> {
    let find = |scenario| outcomes.iter().find(|it| it.controller == subject && it.plan.scenario == scenario);
    let (small, large) = (find(Scenario::Storm)?, find(Scenario::Fleet20k).or(find(Scenario::Fleet10k))?);
    let (few, many) = (small.plan.rollouts, large.plan.rollouts);
    if many <= few || small.plan.storm != large.plan.storm {
        return None;
    }
    let both = |figure| Some((small.figures.get(&figure)?, large.figures.get(&figure)?));
    let (cpu, rss) = (both(Figure::StormCpu)?, both(Figure::PeakRss)?);
    let row = |label, value, most| Row::new(label, vec![Some(value)], Some(value), None, Some(Target::Value(most)));
    Some(vec![
        row(format!("storm CPU among {many} Rollouts, over that among {few}"), cpu.1 / cpu.0, 1.3),
        row("peak RSS for each further Rollout (KiB)".into(), (rss.1 - rss.0) * 1024.0 / (many - few) as f64, 12.0),
    ])
}

/// About three digits.
pub fn number(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        10.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    format!("{value:.decimals$}")
}

pub fn describe(plan: &Plan) -> String {
    let Plan { rollouts, storm, storms, idle_seconds, .. } = plan;
    let mut parts = if plan.scenario == Scenario::Scaling {
        vec![format!("{rollouts} ScaledObjects"), format!("{storm} pushes")]
    } else if let Some(noise) = plan.noise {
        vec![format!("--multiplier {}", noise.multiplier), format!("--memory-limit {}", noise.memory_limit_mib)]
    } else if plan.scenario == Scenario::Jobset {
        vec![format!("a JobSet of {rollouts} Jobs")]
    } else if plan.scenario == Scenario::HangingProvider {
        vec![format!("{storm} AnalysisRuns beside {rollouts} that hang")]
    } else {
        let sizes = [format!("{rollouts} Rollouts"), format!("{} paused", plan.paused())];
        sizes.into_iter().chain((*storm > 0).then(|| format!("{storm} updated at once"))).collect()
    };
    parts.extend((*storms > 1).then(|| format!("{storms} times")));
    parts.extend((*idle_seconds > 0).then(|| format!("a window of {idle_seconds} s")));
    parts.push(plan.qps.map_or("default --qps".into(), |qps| format!("--qps {qps}")));
    parts.join(", ")
}

fn line(out: &mut Formatter, cells: impl IntoIterator<Item = String>) -> fmt::Result {
    cells.into_iter().try_for_each(|cell| write!(out, "| {} ", cell.replace('|', r"\|")))?;
    writeln!(out, "|")
}

fn header(out: &mut Formatter, cells: &[&str]) -> fmt::Result {
    writeln!(out)?;
    line(out, cells.iter().map(ToString::to_string))?;
    writeln!(out, "{}|", "|---".repeat(cells.len()))
}

impl Row {
    fn cells(&self) -> impl Iterator<Item = String> {
        [self.label.clone()].into_iter().chain(self.values.iter().map(|value| value.map(number).unwrap_or_default()))
    }
}

impl Display for Section {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "\n## {}\n", self.scenario)?;
        let plans: BTreeSet<_> = self.outcomes.iter().map(|outcome| describe(&outcome.plan)).collect();
        for outcome in self.outcomes.iter().take(if plans.len() == 1 { 1 } else { usize::MAX }) {
            let owner = if plans.len() == 1 { String::new() } else { format!("- {}: ", outcome.controller) };
            writeln!(out, "{owner}{}; {} objects in all.", describe(&outcome.plan), outcome.objects)?;
        }
        let names: Vec<_> = self.outcomes.iter().map(|outcome| &*outcome.controller).collect();
        header(out, &[&[""], &names[..], &["ratio", "target, at most"]].concat())?;
        for row in &self.rows {
            line(out, row.cells().chain([row.ratio.map(number).unwrap_or_default(), row.verdict()]))?;
        }
        let faults = self.outcomes.iter().map(|outcome| outcome.faults.len().to_string());
        line(out, ["failed checks".into()].into_iter().chain(faults).chain([String::new(), String::new()]))?;

        let storms: Vec<_> = self.outcomes.iter().map(|outcome| outcome.requests.get("storm")).collect();
        let kinds: BTreeSet<_> = storms.iter().flatten().flat_map(|counts| counts.keys()).collect();
        if !kinds.is_empty() {
            header(out, &[&["requests in the storm"], &names[..]].concat())?;
        }
        for kind in kinds {
            let counts =
                storms.iter().map(|counts| counts.and_then(|counts| counts.get(kind)).unwrap_or(&0).to_string());
            line(out, [kind.clone()].into_iter().chain(counts))?;
        }
        for Outcome { controller, rss_after_storms, faults, .. } in &self.outcomes {
            if rss_after_storms.len() > 1 {
                let sizes: Vec<_> = rss_after_storms.iter().copied().map(number).collect();
                writeln!(out, "\nRSS of {controller} after each storm, in MiB: {}.", sizes.join(", "))?;
            }
            for fault in faults.iter().take(FAULTS_SHOWN) {
                writeln!(out, "\n**{controller} failed a check:** {fault}")?;
            }
        }
        Ok(())
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let subject = self.controllers.first().map_or("", String::as_str);
        writeln!(out, "# Load test\n\nA ratio is {subject}'s figure over the best of the others.")?;
        header(out, &["controller", "version", "command", "Kubernetes", "hardware"])?;
        let outcomes = self.sections.iter().flat_map(|section| &section.outcomes);
        let setups: BTreeSet<_> =
            outcomes.map(|it| [&it.controller, &it.version, &it.command, &it.kubernetes, &it.hardware]).collect();
        setups.into_iter().try_for_each(|setup| line(out, setup.map(String::clone)))?;
        self.sections.iter().try_for_each(|section| section.fmt(out))?;
        if !self.growth.is_empty() {
            writeln!(out, "\n## Growth")?;
            header(out, &["", subject, "target, at most"])?;
        }
        self.growth.iter().try_for_each(|row| line(out, row.cells().chain([row.verdict()])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(scenario: Scenario, name: &str, position: usize, cpu: f64, rss: f64) -> Outcome {
        let mut outcome =
            Outcome::new(&Plan::new(scenario), &format!("{name}=true").parse().unwrap(), position).unwrap();
        outcome.set(Figure::StormCpu, cpu);
        outcome.set(Figure::PeakRss, rss);
        outcome
    }

    #[test]
    fn the_subject_meets_the_best_of_the_others_on_each_line() {
        let mut smaller = outcome(Scenario::Storm, "d", 3, 1.0, 1.0);
        smaller.plan.storm = 5;
        let table = Report::new(vec![
            outcome(Scenario::Storm, "c", 2, 80.0, 200.0),
            outcome(Scenario::Storm, "b", 1, 40.0, 400.0),
            outcome(Scenario::Storm, "a", 0, 2.0, 40.0),
            outcome(Scenario::Fleet20k, "a", 0, 3.0, 220.0),
            smaller,
        ])
        .to_string();
        for row in [
            "| controller CPU for the storm (s) | 2 | 40 | 80 | 1 | 0.050 | ratio 0.10: met |",
            "| peak RSS (MiB) | 40 | 400 | 200 | 1 | 0.20 | ratio 0.15: **missed** |",
            "| storm CPU among 20000 Rollouts, over that among 2000 | 1.50 | 1.3: **missed** |",
            "| peak RSS for each further Rollout (KiB) | 10.2 | 12: met |",
        ] {
            assert!(table.contains(row), "{row} is not in\n{table}");
        }
    }
}
