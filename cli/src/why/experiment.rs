//! An Experiment, by itself or as evidence.

use serin_crds::{AnalysisPhase, AnalysisRunStatus, ExperimentSpec};

use super::{Explanation, measurements, pods};
use crate::api::{Kind, Object};
use crate::view::created;
use crate::view::experiment::end;
use crate::view::snapshot::ExperimentSnapshot;

pub const ENDLESS: &str = "With no duration and no required analysis, the Experiment runs until it is terminated.";

pub fn is_endless(experiment: &Object) -> bool {
    let is_endless =
        |spec: ExperimentSpec| spec.duration.is_empty() && !spec.analyses.iter().any(|it| it.required_for_completion);
    experiment.spec().is_ok_and(is_endless)
}

pub fn explain(experiment: &ExperimentSnapshot) -> Explanation {
    let ExperimentSnapshot { object, status, .. } = experiment;
    let mut out = Explanation::about(Kind::Experiment, object, status.phase.as_str());
    let summary = match status.phase {
        AnalysisPhase::Pending => "It waits for its pods.",
        AnalysisPhase::Running if end(object).is_some() => "It runs for its duration, and its required analyses.",
        AnalysisPhase::Running if is_endless(object) => ENDLESS,
        AnalysisPhase::Running => "It runs until its required analyses end, or it is terminated.",
        AnalysisPhase::Successful => "It has succeeded.",
        _ => "It has ended without success.",
    };
    out.because(status.phase.as_str(), summary);
    out.since = status.conditions.iter().map(|it| it.last_transition_time.0).max().or(created(object));
    out.until = end(object);
    cite(&mut out, experiment);
    match status.phase {
        AnalysisPhase::Successful => {}
        phase if phase.is_final() => out.suggest(format!("serin retry experiment {}", object.name()), "run it again"),
        _ => out.suggest(format!("serin terminate experiment {}", object.name()), "end it now"),
    }
    out
}

pub fn cite(out: &mut Explanation, experiment: &ExperimentSnapshot) {
    let ExperimentSnapshot { object, status, replica_sets, pods, runs } = experiment;
    let message = if status.message.is_empty() { String::new() } else { format!(": {}", status.message) };
    out.cite("Experiment", format!("{} is {}{message}", object.name(), status.phase));
    if status.available_at.is_none() {
        pods::cite_sets(out, replica_sets);
        pods::cite_unready(out, pods.iter());
    }
    let has_passed = |run: AnalysisRunStatus| run.phase == AnalysisPhase::Successful;
    runs.iter().filter(|run| !run.status().is_ok_and(has_passed)).for_each(|run| measurements::cite(out, run));
}
