//! One pass over an Experiment, as a pure function.

use jiff::Timestamp;
use serde_json::json;
use serin_crds::names::*;
use serin_crds::{AnalysisPhase, ExperimentStatus, FieldError, Time};

use super::draft::{Draft, told_once, transition};
use super::{analyses, templates};
use crate::conditions::{self, Condition};
use crate::index::{Experiment, ExperimentFamily};
use crate::runtime::events::Event;
use crate::runtime::merge_patch;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::write::{Refusal, Write};

#[derive(Clone, Debug)]
pub struct Observed {
    pub family: ExperimentFamily,
    /// The Experiment does not predate our ownership.
    pub trusted: bool,
    /// `family` was read live during this pass.
    pub live: bool,
    /// The writes that failed during this pass.
    pub refusals: Vec<Refusal>,
    pub sees_cluster_templates: bool,
}

impl Observed {
    /// Takes `family` for the truth.
    pub fn as_is(family: ExperimentFamily, sees_cluster_templates: bool) -> Self {
        Self { family, trusted: true, live: true, refusals: Vec::new(), sees_cluster_templates }
    }
}

#[derive(Debug)]
pub enum Decision {
    Act(Plan),
    /// Read these objects live, and ask again.
    ReadLive(Vec<ObjectRef>),
}

#[derive(Debug, Default)]
pub struct Plan {
    /// In order. Status comes last.
    pub writes: Vec<Write>,
    pub phase: AnalysisPhase,
    pub wake_at: Option<Timestamp>,
}

pub fn plan(observed: &Observed, now: Timestamp) -> Decision {
    let experiment = &*observed.family.experiment;
    let spec = match &experiment.spec {
        _ if experiment.has_unreadable_status => return Decision::Act(Plan::default()),
        Err(problem) => return Decision::Act(report_invalid(experiment, problem, now)),
        Ok(spec) => spec,
    };
    let mut draft = Draft::new(observed, spec, now);
    conditions::remove(&mut draft.status, CONDITION_INVALID_SPEC);
    let is_finished = experiment.status.phase.is_final();
    let is_out_of_time = !is_finished && draft.end().is_some_and(|end| draft.has_reached(end));
    let all_are_running = templates::reconcile(&mut draft, is_finished || is_out_of_time || spec.terminate);
    let verdict = analyses::reconcile(&mut draft, is_out_of_time);
    if !is_finished {
        conclude(&mut draft, all_are_running, verdict);
    }
    // Watches lag. A verdict is for ever, and a write to a child is not guarded by the Experiment's version.
    let has_verdict = !is_finished && draft.status.phase.is_final();
    if !observed.live && (has_verdict || !(observed.trusted || draft.writes.is_empty())) {
        return Decision::ReadLive(basis(observed));
    }
    let Draft { mut writes, status, events, wake_at, .. } = draft;
    writes.extend(report(experiment, &status, events));
    Decision::Act(Plan { writes, phase: status.phase, wake_at })
}

fn conclude(draft: &mut Draft, all_are_running: bool, verdict: Option<(AnalysisPhase, String)>) {
    let (status, now) = (&mut draft.status, Time::new(draft.now));
    if all_are_running && !draft.spec.terminate {
        status.available_at.get_or_insert(now);
    }
    let unfinished = if status.available_at.is_some() { AnalysisPhase::Running } else { AnalysisPhase::Pending };
    let wait = draft.obstacle.map(|refusal| told_once(refusal, &status.message)).unwrap_or_default();
    (status.phase, status.message) = draft.setback.take().or(verdict).unwrap_or((unfinished, wait));

    let before = &draft.experiment.status;
    let name = draft.experiment.name();
    let (state, reason, message) = match status.phase {
        AnalysisPhase::Pending => {
            (STATUS_TRUE, REASON_REPLICA_SET_UPDATED, format!("Experiment \"{name}\" is progressing."))
        }
        AnalysisPhase::Running => {
            (STATUS_TRUE, REASON_NEW_REPLICA_SET_AVAILABLE, format!("Experiment \"{name}\" is running."))
        }
        phase => (STATUS_FALSE, "ExperimentCompleted", format!("Experiment \"{name}\" has ended: {phase}.")),
    };
    if before.phase != status.phase || before.template_statuses.len() != status.template_statuses.len() {
        Condition { kind: CONDITION_PROGRESSING, status: state, reason, message: &message }.restate(status, now);
    }
    let phases = [before.phase, status.phase].map(AnalysisPhase::as_str);
    draft.events.extend(transition("Experiment", "Experiment", phases, &status.message));
}

fn report_invalid(experiment: &Experiment, problem: &FieldError, now: Timestamp) -> Plan {
    let (mut status, message) =
        (experiment.status.clone(), format!("The Experiment \"{}\" is invalid: {problem}", experiment.name()));
    Condition { kind: CONDITION_INVALID_SPEC, status: STATUS_TRUE, reason: REASON_INVALID_SPEC, message: &message }
        .restate(&mut status, Time::new(now));
    let write = report(experiment, &status, vec![Event::warning(REASON_INVALID_SPEC, message)]);
    Plan { writes: write.into_iter().collect(), phase: status.phase, wake_at: None }
}

fn report(experiment: &Experiment, status: &ExperimentStatus, events: Vec<Event>) -> Option<Write> {
    (*status != experiment.status).then(|| {
        let mut patch = merge_patch::between(&experiment.status, status);
        // An absent phase reads as `Pending` too.
        patch["phase"] = json!(status.phase);
        Write::inline_status(&experiment.meta, patch).with_events(events)
    })
}

fn basis(observed: &Observed) -> Vec<ObjectRef> {
    let ExperimentFamily { experiment, references, .. } = &observed.family;
    let key = &experiment.meta.key;
    let sets =
        experiment.templates().iter().map(|it| key.neighbour(Kind::ReplicaSet, &experiment.replica_set_name(it)));
    let runs = experiment.status.analysis_runs.iter().map(|run| key.neighbour(Kind::AnalysisRun, &run.analysis_run));
    let readable = |key: &&ObjectRef| observed.sees_cluster_templates || key.kind != Kind::ClusterAnalysisTemplate;
    let doubted = (!observed.trusted).then(|| key.clone());
    doubted.into_iter().chain(sets).chain(runs).chain(references.missing().filter(readable).cloned()).collect()
}
