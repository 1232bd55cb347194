//! A Rollout's analyses: which runs are current, and what their verdicts do to the update.

use std::sync::Arc;

use serin_analysis::templates::same_run;
use serin_crds::names::{
    PAUSE_INCONCLUSIVE_ANALYSIS, ROLLOUT_TYPE_BACKGROUND, ROLLOUT_TYPE_POST_PROMOTION, ROLLOUT_TYPE_PRE_PROMOTION,
    ROLLOUT_TYPE_STEP,
};
use serin_crds::{AnalysisPhase, AnalysisRunSpec, RolloutAnalysisRunStatus, RolloutStatus};
use xxhash_rust::xxh3::xxh3_64;

use super::draft::Draft;
use super::runs::{self, Analysis, NewRun};
use super::view::{ReplicaSet, View, is_inconclusive, is_paused_for};
use super::{background, blue_green, orders};
use crate::index::{Object, RunModel};
use crate::runtime::events::Event;
use crate::runtime::object::{Kind, ObjectRef};

type Run = Object<RunModel>;

/// Starts the message of an inconclusive blue-green run in status once a user has promoted past it. Without it, that
/// promotion could not be told from the one that ends the `BlueGreenPause`.
const ACCEPTED_PREFIX: &str = "Accepted by promote";

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Background,
    Step,
    PrePromotion,
    PostPromotion,
}

impl Slot {
    fn record(self, status: &RolloutStatus) -> Option<&RolloutAnalysisRunStatus> {
        match self {
            Self::Background => status.canary.current_background_analysis_run_status.as_ref(),
            Self::Step => status.canary.current_step_analysis_run_status.as_ref(),
            Self::PrePromotion => status.blue_green.pre_promotion_analysis_run_status.as_deref(),
            Self::PostPromotion => status.blue_green.post_promotion_analysis_run_status.as_deref(),
        }
    }

    fn set_record(self, status: &mut RolloutStatus, record: Option<RolloutAnalysisRunStatus>) {
        match self {
            Self::Background => status.canary.current_background_analysis_run_status = record,
            Self::Step => status.canary.current_step_analysis_run_status = record,
            Self::PrePromotion => status.blue_green.pre_promotion_analysis_run_status = record.map(Box::new),
            Self::PostPromotion => status.blue_green.post_promotion_analysis_run_status = record.map(Box::new),
        }
    }

    fn is_blue_green(self) -> bool {
        matches!(self, Self::PrePromotion | Self::PostPromotion)
    }

    /// Blue-green keeps a success for the rest of the update, even if the run is deleted.
    fn is_passed(self, status: &RolloutStatus) -> bool {
        self.is_blue_green() && is_success_or_accepted(self.record(status))
    }

    /// Marks an inconclusive blue-green result as accepted if a user has ended its pause. Returns whether it did.
    fn accept_inconclusive(self, status: &mut RolloutStatus) -> bool {
        let is_resumed = self.is_blue_green() && !is_paused_for(status, PAUSE_INCONCLUSIVE_ANALYSIS);
        let record = self.record(status).filter(|record| is_resumed && record.status == AnalysisPhase::Inconclusive);
        let Some(record) = record else { return false };
        let separator = if record.message.is_empty() { "" } else { ": " };
        let message = format!("{ACCEPTED_PREFIX}{separator}{}", record.message);
        let accepted = RolloutAnalysisRunStatus { message, ..record.clone() };
        self.set_record(status, Some(accepted));
        true
    }

    fn rollout_type(self) -> &'static str {
        match self {
            Self::Background => ROLLOUT_TYPE_BACKGROUND,
            Self::Step => ROLLOUT_TYPE_STEP,
            Self::PrePromotion => ROLLOUT_TYPE_PRE_PROMOTION,
            Self::PostPromotion => ROLLOUT_TYPE_POST_PROMOTION,
        }
    }

    fn abort_cause(self) -> &'static str {
        match self {
            Self::Background => "Background analysis phase error/failed",
            Self::Step => "Step-based analysis phase error/failed",
            Self::PrePromotion => "Blue/green pre-promotion analysis phase error/failed",
            Self::PostPromotion => "Blue/green post-promotion analysis phase error/failed",
        }
    }
}

pub fn is_success_or_accepted(record: Option<&RolloutAnalysisRunStatus>) -> bool {
    record.is_some_and(|record| match record.status {
        AnalysisPhase::Inconclusive => record.message.starts_with(ACCEPTED_PREFIX),
        phase => phase == AnalysisPhase::Successful,
    })
}

/// One slot, for the revision being tried.
struct Gate<'a> {
    view: &'a View<'a>,
    slot: Slot,
    revision: &'a ReplicaSet,
    step_index: Option<i32>,
}

/// The revision whose gates are in force, if any are.
pub fn on_trial<'a>(view: &View<'a>, status: &RolloutStatus) -> Option<&'a ReplicaSet> {
    view.new.filter(|_| status.is_updating() && !view.skips_gates(status))
}

pub fn consult(view: &View, draft: &mut Draft) {
    let status = &draft.status;
    let Some(revision) = on_trial(view, status) else { return };
    let slots = [
        (Slot::Background, None),
        (Slot::Step, status.current_step_index),
        (Slot::PrePromotion, None),
        (Slot::PostPromotion, None),
    ];
    let gates = slots.map(|(slot, step_index)| Gate { view, slot, revision, step_index });

    // Every verdict comes before any new run, which an abort would only have to cancel.
    let mut vacant = Vec::new();
    for gate in gates.iter().filter(|gate| !gate.slot.is_passed(view.stored)) {
        if view.can_advance() && gate.slot.accept_inconclusive(&mut draft.status) {
            continue;
        }
        let analysis = gate.analysis(&draft.status);
        // An invalid spec cannot say which analyses are due, but a run that fails still stops the update.
        if analysis.is_none() && view.can_advance() {
            gate.slot.set_record(&mut draft.status, None);
            continue;
        }
        match gate.current(&mut draft.status) {
            Some(run) => gate.hear(draft, run),
            None => vacant.extend(analysis.filter(|_| view.can_advance()).map(|analysis| (gate, analysis))),
        }
        if draft.status.abort {
            return;
        }
    }
    for (gate, analysis) in vacant {
        let is_unnecessary = gate.slot == Slot::Background && background::is_run_unnecessary(view, &draft.status);
        if !draft.status.abort && !is_inconclusive(&draft.status) && !is_unnecessary {
            gate.fill(draft, &analysis);
        }
    }
}

/// Names the run of a step that has just become current. The next pass creates it, and then has nothing to report.
pub fn announce_step_run(view: &View, draft: &mut Draft) {
    let Some(revision) = view.new.filter(|_| draft.status.pause_conditions.is_empty()) else { return };
    let gate = Gate { view, slot: Slot::Step, revision, step_index: draft.status.current_step_index };
    if let Some(key) = gate.analysis(&draft.status).and_then(|_| gate.free_name()) {
        gate.note(draft, key.name(), AnalysisPhase::Running, "");
    }
}

/// Whether the background analysis has begun by `step_index`. It begins after the last step at the latest.
pub fn background_is_due(view: &View, step_index: Option<i32>) -> bool {
    let Some(canary) = view.spec.canary().filter(|canary| runs::background(canary).is_some()) else { return false };
    let starting_step = canary.analysis.as_ref().and_then(|analysis| analysis.starting_step);
    step_index.zip(starting_step).is_none_or(|(index, starting_step)| index >= starting_step.min(view.step_count()))
}

impl<'a> Gate<'a> {
    fn analysis(&self, status: &RolloutStatus) -> Option<Analysis<'a>> {
        match self.slot {
            Slot::Step => self.view.step(status)?.analysis.as_deref().map(Analysis::from),
            Slot::Background if background_is_due(self.view, status.current_step_index) => {
                runs::background(self.view.spec.canary()?)
            }
            Slot::Background => None,
            Slot::PrePromotion => blue_green::due_before_the_switch(self.view, status),
            Slot::PostPromotion => blue_green::due_after_the_switch(self.view, status),
        }
    }

    /// The runs whose verdict would be about this revision and step.
    fn candidates(&self) -> impl Iterator<Item = &'a Run> {
        self.view.observed.family.runs.iter().map(Arc::as_ref).filter(|run| {
            let same_step = self.slot != Slot::Step || run.summary.step_index == self.step_index;
            run.summary.hash.as_ref() == Some(&self.revision.hash) && same_step && !run.summary.cancelled
        })
    }

    /// The run that status names, unless the user has resumed from its inconclusive verdict.
    fn current(&self, status: &mut RolloutStatus) -> Option<&'a Run> {
        let paused = is_paused_for(status, PAUSE_INCONCLUSIVE_ANALYSIS);
        let record = self.slot.record(status).filter(|record| record.status != AnalysisPhase::Inconclusive || paused);
        let run = record.and_then(|record| self.candidates().find(|run| run.name() == record.name));
        if run.is_none() && self.view.can_advance() {
            self.slot.set_record(status, None);
        }
        run
    }

    fn hear(&self, draft: &mut Draft, run: &Run) {
        let (phase, message) = (run.summary.phase, &run.summary.message);
        let is_news = self.note(draft, run.name(), phase, message);
        match phase {
            AnalysisPhase::Failed | AnalysisPhase::Error => {
                orders::fail(self.view, draft, self.slot.abort_cause(), message)
            }
            AnalysisPhase::Inconclusive if is_news => draft.pause(PAUSE_INCONCLUSIVE_ANALYSIS),
            _ => {}
        }
    }

    /// Names the run in status. Returns whether its phase is new there.
    fn note(&self, draft: &mut Draft, name: &str, phase: AnalysisPhase, message: &str) -> bool {
        let record = RolloutAnalysisRunStatus { name: name.into(), status: phase, message: message.into() };
        self.slot.set_record(&mut draft.status, Some(record));
        let previous =
            self.slot.record(self.view.stored).filter(|stored| stored.name == name).map(|stored| stored.status);
        if previous == Some(phase) {
            return false;
        }
        let (kind, before) = (self.slot.rollout_type(), previous.map_or("NoPreviousStatus", AnalysisPhase::as_str));
        draft.events.push(Event {
            warning: matches!(phase, AnalysisPhase::Failed | AnalysisPhase::Error),
            reason: format!("AnalysisRun{phase}"),
            message: format!("{kind} Analysis Run '{name}' Status New: '{phase}' Previous: '{before}'"),
        });
        true
    }

    fn stem(&self) -> String {
        let suffix = match self.slot {
            Slot::PrePromotion => "-pre".into(),
            Slot::PostPromotion => "-post".into(),
            _ => self.step_index.map(|index| format!("-{index}")).unwrap_or_default(),
        };
        format!("{}-{}-{}{suffix}", self.view.rollout.name(), self.revision.hash, self.revision.revision)
    }

    fn free_name(&self) -> Option<ObjectRef> {
        let (view, stem) = (self.view, self.stem());
        let names = std::iter::once(stem.clone()).chain((1..).map(|n: u32| format!("{stem}.{n}")));
        let mut keys = names.map(|name| view.rollout.meta.key.neighbour(Kind::AnalysisRun, &name));
        let runs = &view.observed.family.runs;
        keys.find(|key| !view.name_is_taken(key) && runs.iter().all(|run| run.meta.key != *key))
    }

    /// Adopts the run that an interrupted pass created, or else creates one.
    fn fill(&self, draft: &mut Draft, analysis: &Analysis) {
        let view = self.view;
        let spec = match runs::spec(view, analysis) {
            Ok(spec) => spec,
            Err(error) => return draft.obstruct(format!("Cannot start the analysis: {error}")),
        };
        let (stem, attempt) = (self.stem(), attempt(view.stored));
        if let Some(run) = self.candidates().find(|run| adoptable(run, &stem, attempt, &spec)) {
            return self.hear(draft, run);
        }
        let Some(key) = self.free_name() else { return };
        let Self { revision, step_index, .. } = *self;
        let run = NewRun { key, revision, rollout_type: self.slot.rollout_type(), step_index, attempt, spec };
        if draft.write(run.create(view, analysis)) {
            self.note(draft, run.key.name(), AnalysisPhase::Running, "");
        }
    }
}

fn adoptable(run: &Run, stem: &str, attempt: u64, spec: &AnalysisRunSpec) -> bool {
    let named_alike = run.name().strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let still_useful = run.unfinished().is_some_and(|run| !run.spec.terminate && same_run(&run.spec, spec));
    named_alike && (run.summary.attempt == Some(attempt) || still_useful)
}

/// Tells a run that was created but never recorded from one whose verdict has been used. It covers only what we
/// write, so it holds from the create until our next status write, whatever users do; and a retry, a resume or a
/// reset each change it.
pub fn attempt(stored: &RolloutStatus) -> u64 {
    let conditions: Vec<_> = stored.conditions.iter().map(|one| (&one.reason, one.last_update_time)).collect();
    let experiment = Some(stored.canary.current_experiment.as_str()).filter(|name| !name.is_empty());
    let named: Vec<_> = stored.current_runs().chain(experiment).collect();
    let state = (conditions, stored.aborted_at, &stored.current_step_hash, named);
    xxh3_64(&serde_json::to_vec(&state).unwrap_or_default())
}
