//! A release in words: a line for each thing that happens, and a panel of how things stand.

use console::Color;
use serin_crds::{AnalysisPhase, CanaryStep, Measurement};

use super::release::{Release, Run, Version, measured};
use crate::output::Text;

pub struct Narrator {
    lines_told: usize,
    /// The pod counts last told. Absent where the panel shows them.
    pods_told: Option<String>,
}

impl Narrator {
    pub fn new(tells_pods: bool) -> Self {
        Self { lines_told: 0, pods_told: tells_pods.then(String::new) }
    }

    /// What has happened since the last call.
    pub fn news(&mut self, release: &Release) -> Vec<Text> {
        let mut news: Vec<_> = story(release).into_iter().skip(self.lines_told).collect();
        self.lines_told += news.len();
        let pods = release.available_pods();
        if let Some(told) = self.pods_told.as_mut().filter(|told| **told != pods && release.has_begun()) {
            news.insert(0, format!("          pods: {pods}").into());
            *told = pods;
        }
        news
    }
}

/// Everything so far. It only ever grows at its end, so a slow observer misses nothing.
fn story(release: &Release) -> Vec<Text> {
    let Some(reached) = release.step_reached() else { return Vec::new() };
    let steps = release.rollout.spec.steps();
    let mut lines = Vec::new();
    for (index, step) in steps.iter().enumerate().take(reached + 1) {
        let title = Text::from(format!("Step {}/{}  ", index + 1, steps.len()));
        if let Some(weight) = step.set_weight {
            lines.push(title.then(format!("Move {weight}% of the pods to {}", release.image)));
        } else if let Some(run) = release.run_of_step(index) {
            lines.push(title.then(question(run)));
            lines.extend(run.measurements().filter(|measurement| measurement.phase.is_final()).map(answer));
        }
    }
    if release.rollout.status.abort {
        lines.push(Text::colored("Abort", Some(Color::Red)).then("     Move every pod back to the stable version"));
    } else if reached == steps.len() {
        lines
            .push(Text::colored("Promote", Some(Color::Green)).then(format!("   Move every pod to {}", release.image)));
    }
    lines
}

fn question(run: &Run) -> String {
    let asked = run.spec.metrics.iter().map(|metric| format!("{}, wanting {}", metric.name, metric.success_condition));
    format!("Ask Prometheus for {}", asked.collect::<Vec<_>>().join("; "))
}

fn answer(measurement: &Measurement) -> Text {
    let (icon, color) = mark(measurement.phase);
    let line = match measured(measurement) {
        Some(value) => Text::colored(&format!("{icon} {value:.3}"), color)
            .then(format!("  {:.1}% of the canary's requests succeeded", value * 100.0)),
        // Usual on a slow machine, and retried. If it lasts, the verdict gives the cause.
        None => Text::colored(&format!("{icon} none "), color).then("  Prometheus has no value yet"),
    };
    Text::from("          ").then(line)
}

fn mark(phase: AnalysisPhase) -> (&'static str, Option<Color>) {
    match phase {
        AnalysisPhase::Successful => ("✔", Some(Color::Green)),
        AnalysisPhase::Failed => ("✖", Some(Color::Red)),
        _ if phase.is_final() => ("⚠", Some(Color::Yellow)),
        _ => ("◌", Some(Color::Blue)),
    }
}

/// The steps, and each version's pods, under a blank row.
pub fn panel(release: &Release) -> Vec<Vec<Text>> {
    let mut rows = vec![vec![]];
    // A first deploy skips the steps.
    if release.versions.len() > 1 {
        let steps = release.rollout.spec.steps().iter().enumerate();
        let steps = steps.map(|(index, step)| step_cell(release, index, step));
        rows.push(vec!["      steps".into(), Text::join(steps, "  →  ")]);
    }
    let shown = release.versions.iter().filter(|version| version.pods > 0 || version.image == release.image);
    rows.extend(shown.map(|version| pods_row(release, version)));
    rows
}

fn step_cell(release: &Release, index: usize, step: &CanaryStep) -> Text {
    let (icon, color) = match (release.run_of_step(index), release.step_reached()) {
        (Some(run), _) => mark(run.status.phase),
        (None, Some(reached)) if index < reached => mark(AnalysisPhase::Successful),
        (None, Some(reached)) if index == reached => mark(AnalysisPhase::Running),
        _ => ("•", None),
    };
    let name = step.set_weight.map_or("analysis".into(), |weight| format!("{weight}%"));
    Text::colored(&format!("{icon} {name}"), color)
}

fn pods_row(release: &Release, version: &Version) -> Vec<Text> {
    let (role, color) = match version.image.as_str() {
        image if release.is_stable(image) => ("stable", Some(Color::Green)),
        image if image == release.image => ("canary", Some(Color::Yellow)),
        _ => ("old", None),
    };
    let repeat = |symbol: &str, count: i32| symbol.repeat(count.try_into().unwrap_or(0));
    let starting = version.pods - version.available;
    let pods = repeat("■ ", version.available) + &repeat("□ ", starting);
    let counts = match starting {
        1.. => format!("{} ready, {starting} starting", version.available),
        _ => format!("{} ready", version.available),
    };
    let details = Text::colored(&format!("{pods:<12}"), color).then(format!("{:<17}{counts}", version.image));
    vec![format!("      {role}").into(), details]
}
