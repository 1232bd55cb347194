//! An `experiment` step: which Experiment is current, and what its verdict does to the update.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use serin_crds::names::{ANNOTATION_REVISION, LABEL_POD_TEMPLATE_HASH, PAUSE_INCONCLUSIVE_EXPERIMENT};
use serin_crds::{
    AnalysisPhase, ExperimentAnalysisTemplateRef, ExperimentSpec, FieldError, LabelSelector, RolloutExperimentStep,
    RolloutExperimentTemplate, RolloutStatus, TemplateSpec, validation,
};

use super::draft::Draft;
use super::view::{ReplicaSet, View, is_inconclusive, is_paused_for, was_resumed};
use super::waiting::Waiting;
use super::{gates, orders, runs};
use crate::annotations::ATTEMPT;
use crate::experiment;
use crate::index::Experiment;
use crate::runtime::events::Event;
use crate::runtime::object::Kind;
use crate::runtime::write::Write;

/// The one that status names, if it is for this revision and step.
pub fn current<'a>(view: &View<'a>, status: &RolloutStatus) -> Option<&'a Experiment> {
    candidates(view, status).find(|experiment| experiment.name() == status.canary.current_experiment)
}

fn candidates<'a>(view: &View<'a>, status: &RolloutStatus) -> impl Iterator<Item = &'a Experiment> + use<'a> {
    let (revision, index, rollout) = (view.new.map(|new| new.revision), status.current_step_index, view.rollout.name());
    view.observed.family.experiments.iter().map(Arc::as_ref).filter(move |experiment| {
        // Only the name tells the step: the Rollout's, then a hash, the revision and the index.
        let step = experiment.name().strip_prefix(rollout).and_then(|rest| rest.split('-').nth(3)?.parse().ok());
        !experiment.cancelled && experiment.revision == revision && step.is_some() && step == index
    })
}

pub fn has_succeeded(view: &View, draft: &mut Draft) -> bool {
    draft.waiting = Waiting::Experiment { name: draft.status.canary.current_experiment.clone() };
    current(view, &draft.status)
        .is_some_and(|experiment| experiment.status.phase == AnalysisPhase::Successful || is_accepted(view, experiment))
}

/// Whether a user has ended the pause that the inconclusive result of `experiment` caused.
fn is_accepted(view: &View, experiment: &Experiment) -> bool {
    let stored = view.stored;
    // The user may have resumed from the background analysis before status reported this result.
    let background = stored.canary.current_background_analysis_run_status.as_ref();
    let is_ambiguous = background.is_some_and(|run| run.status == AnalysisPhase::Inconclusive)
        && !stored.message.starts_with(PAUSE_INCONCLUSIVE_EXPERIMENT);
    experiment.status.phase == AnalysisPhase::Inconclusive
        && stored.canary.current_experiment == experiment.name()
        && was_resumed(stored)
        && !is_ambiguous
}

pub fn consult(view: &View, draft: &mut Draft) {
    let Some(revision) = gates::on_trial(view, &draft.status) else { return };
    let step = view.step(&draft.status).and_then(|step| step.experiment.as_deref());
    // An invalid spec cannot say whether one is due, but one that fails still stops the update.
    if let Some(experiment) = current(view, &draft.status).filter(|_| step.is_some() || !view.can_advance()) {
        return hear(view, draft, experiment);
    }
    if !view.can_advance() {
        return;
    }
    draft.status.canary.current_experiment.clear();
    // Argo Rollouts pauses without naming the Experiment, and a promotion accepts only the one that status names.
    if step.is_some()
        && is_paused_for(&draft.status, PAUSE_INCONCLUSIVE_EXPERIMENT)
        && let Some(latest) = candidates(view, &draft.status).max_by_key(|experiment| experiment.meta.created)
        && latest.status.phase == AnalysisPhase::Inconclusive
    {
        return hear(view, draft, latest);
    }
    let Some(step) = step.filter(|_| !is_inconclusive(&draft.status) && !view.spec.paused) else { return };
    let attempt = gates::attempt(view.stored);
    // A revision's number is used again if its ReplicaSet is deleted.
    let is_adoptable = |it: &&Experiment| {
        let is_unused = it.attempt == Some(attempt) || !(it.status.phase.is_final() || it.terminating);
        is_unused && it.hash.as_ref() == Some(&revision.hash)
    };
    match candidates(view, &draft.status).find(is_adoptable) {
        Some(experiment) => hear(view, draft, experiment),
        // It copies the ReplicaSets' templates, which the index lacks.
        None if !view.observed.live => draft.needs_live_view = true,
        None => match spec(view, step) {
            Ok(spec) => match validate_weights(step, &spec) {
                Ok(()) => create(view, draft, revision, attempt, &spec),
                Err(error) => orders::fail(view, draft, "Cannot start the Experiment", &error.to_string()),
            },
            Err(error) => draft.obstruct(format!("Cannot start the Experiment: {error}")),
        },
    }
}

/// A Service needs a port. Without one the weight would not be routed, and the analyses would measure idle pods.
fn validate_weights(step: &RolloutExperimentStep, spec: &ExperimentSpec) -> Result<(), FieldError> {
    for (index, (part, template)) in step.templates.iter().zip(&spec.templates).enumerate() {
        if part.weight.is_some_and(|weight| weight > 0) && experiment::ports(template).is_empty() {
            let detail = format!(
                "template {:?} cannot receive traffic, because the {} pods declare no port; add ports[].containerPort \
                 to a container, or remove the weight",
                part.name, part.spec_ref
            );
            return Err(FieldError::invalid(format!("experiment.templates[{index}].weight"), part.weight, detail));
        }
    }
    Ok(())
}

fn hear(view: &View, draft: &mut Draft, experiment: &Experiment) {
    draft.status.canary.current_experiment = experiment.name().into();
    match experiment.status.phase {
        AnalysisPhase::Failed | AnalysisPhase::Error => {
            orders::fail(view, draft, "Experiment analysis phase is error/failed", &experiment.status.message);
        }
        // Keeps the promotion in status until the step completes, which `spec.paused` can delay.
        AnalysisPhase::Inconclusive if is_accepted(view, experiment) => draft.status.controller_pause = true,
        AnalysisPhase::Inconclusive => draft.pause(PAUSE_INCONCLUSIVE_EXPERIMENT),
        _ => {}
    }
}

fn create(view: &View, draft: &mut Draft, revision: &ReplicaSet, attempt: u64, spec: &ExperimentSpec) {
    let (rollout, index) = (view.rollout, draft.status.current_step_index.unwrap_or(0));
    let stem = format!("{}-{}-{}-{index}", rollout.name(), revision.hash, revision.revision);
    let names = std::iter::once(stem.clone()).chain((1..).map(|n: u32| format!("{stem}-{n}")));
    let mut keys = names.map(|name| rollout.meta.key.neighbour(Kind::Experiment, &name));
    let known = &view.observed.family.experiments;
    let Some(key) = keys.find(|key| !view.name_is_taken(key) && known.iter().all(|it| it.meta.key != *key)) else {
        return;
    };

    let labels: BTreeMap<_, _> = rollout.labels.iter().chain([(LABEL_POD_TEMPLATE_HASH, &*revision.hash)]).collect();
    let annotations = json!({ANNOTATION_REVISION: revision.revision.to_string(), ATTEMPT: attempt.to_string()});
    let object = json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec});
    let event = Event::normal("ExperimentCreated", format!("Created Experiment '{}'", key.name()));
    if draft.write(Write::create_child(&rollout.meta, key.clone(), object).with_events([event])) {
        draft.status.canary.current_experiment = key.name().into();
    }
}

fn spec(view: &View, step: &RolloutExperimentStep) -> Result<ExperimentSpec, FieldError> {
    let analyses = step.analyses.iter().map(|analysis| {
        Ok(ExperimentAnalysisTemplateRef {
            name: analysis.name.clone(),
            template_name: analysis.template_name.clone(),
            cluster_scope: analysis.cluster_scope,
            args: runs::values(view, &analysis.args)?,
            required_for_completion: analysis.required_for_completion,
        })
    });
    let spec = ExperimentSpec {
        templates: step.templates.iter().map(|part| template(view, part)).collect::<Result<_, _>>()?,
        analyses: analyses.collect::<Result<_, FieldError>>()?,
        duration: step.duration.clone(),
        progress_deadline_seconds: view.spec.progress_deadline_seconds,
        scale_down_delay_seconds: step.scale_down_delay_seconds,
        dry_run: step.dry_run.clone(),
        analysis_run_metadata: step.analysis_run_metadata.clone(),
        ..ExperimentSpec::default()
    };
    validation::validate_experiment(&spec).map(|()| spec)
}

fn template(view: &View, part: &RolloutExperimentTemplate) -> Result<TemplateSpec, FieldError> {
    #[derive(Deserialize)]
    struct Source {
        selector: LabelSelector,
        template: Value,
    }
    let set = if part.spec_ref == "stable" { view.stable } else { view.new };
    let live = view.observed.live_sets.iter().find(|live| set.is_some_and(|set| *set.meta.uid == *live.uid()));
    let missing = || FieldError::invalid("specRef", &part.spec_ref, "there is no such ReplicaSet to copy");
    let Source { selector, mut template } = live.and_then(|live| live.spec().ok()).ok_or_else(missing)?;
    let mut selector = part.selector.clone().unwrap_or(selector);
    selector.match_labels.extend(part.metadata.labels.clone());
    json_patch::merge(&mut template, &json!({"metadata": part.metadata}));
    Ok(TemplateSpec {
        name: part.name.clone(),
        replicas: part.replicas,
        min_ready_seconds: view.spec.min_ready_seconds,
        selector,
        template: template.into(),
        service: part.service.clone().or(part.weight.map(|_| Default::default())),
    })
}
