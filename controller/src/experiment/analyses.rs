//! An Experiment's runs, which begin once every template has its pods, and the verdict that follows from them.

use jiff::Timestamp;
use serde_json::json;
use serin_analysis::templates::RunRequest;
use serin_crds::names::LABEL_INSTANCE_ID;
use serin_crds::{
    AnalysisPhase, AnalysisRunMetadata, AnalysisRunSpec, Argument, ExperimentAnalysisRunStatus,
    ExperimentAnalysisTemplateRef, FieldError, Time,
};

use super::draft::{Draft, transition};
use super::plan::Observed;
use crate::annotations::{ATTEMPT, CANCELLED};
use crate::index::{ExperimentFamily, Object, RunModel};
use crate::runtime::clock::seconds_after;
use crate::runtime::object::Kind;
use crate::runtime::write::{Cause, Purpose, Write};

const START_SECONDS: i64 = 10;

type Run = Object<RunModel>;

/// Returns the verdict, unless that is still open. A setback outranks it.
pub fn reconcile(draft: &mut Draft, is_out_of_time: bool) -> Option<(AnalysisPhase, String)> {
    let (experiment, spec) = (draft.experiment, draft.spec);
    let is_finished = experiment.status.phase.is_final();
    let mut outcomes = Vec::new();
    for analysis in &spec.analyses {
        let run = current(draft, analysis);
        match run {
            Some(run) => note(draft, analysis, run.name(), run.summary.phase, &run.summary.message),
            None if is_finished || spec.terminate => {}
            None if is_out_of_time && has_missed_its_start(draft) => {
                let message = format!("Analysis '{}' did not start before the duration ended", analysis.name);
                draft.suffer(AnalysisPhase::Inconclusive, &message);
            }
            None => start(draft, analysis),
        }
        let judged = run.filter(|run| !run.summary.cancelled);
        judged.into_iter().for_each(|run| draft.suffer(run.summary.phase, &run.summary.message));
        outcomes.push((analysis.required_for_completion, judged));
    }

    for run in draft.observed.family.runs.iter().filter(|run| !run.summary.phase.is_final() && !run.summary.terminating)
    {
        let role = outcomes.iter().find(|(_, current)| current.is_some_and(|it| it.meta.key == run.meta.key));
        // What it has measured so far is the verdict that the user has asked for.
        let _ = match role.filter(|_| !is_finished) {
            Some((true, _)) if spec.terminate => {
                draft.write(Write::merge(&run.meta, Purpose::Cancel, json!({"spec": {"terminate": true}})))
            }
            Some(_) => Ok(()),
            None => draft.write(Write::cancel(&run.meta)),
        };
    }

    let required: Vec<_> = outcomes.iter().filter(|(is_required, _)| *is_required).map(|(_, run)| *run).collect();
    if required.is_empty() {
        let all_have_begun = outcomes.iter().all(|(_, run)| run.is_some());
        (spec.terminate || (is_out_of_time && all_have_begun)).then_some((AnalysisPhase::Successful, String::new()))
    } else if required.iter().all(|run| run.is_some_and(|run| run.summary.phase == AnalysisPhase::Successful)) {
        Some((AnalysisPhase::Successful, "Required AnalysisRuns completed".into()))
    } else {
        let will_never_know = spec.terminate && required.iter().any(Option::is_none);
        will_never_know.then(|| (AnalysisPhase::Inconclusive, "Terminated before a required analysis began".into()))
    }
}

/// A very short `duration` can end between the pass that begins it and the one that starts its runs.
fn has_missed_its_start(draft: &Draft) -> bool {
    draft.experiment.status.available_at.is_some_and(|start| seconds_after(start.0, START_SECONDS) < draft.now)
}

/// Tells the runs of this attempt from those before a retry.
fn attempt(draft: &Draft) -> Option<u64> {
    draft.experiment.status.available_at.map(|time| time.0.as_second().unsigned_abs())
}

fn stem(draft: &Draft, analysis: &ExperimentAnalysisTemplateRef) -> String {
    format!("{}-{}", draft.experiment.name(), analysis.name)
}

/// The one that status names, or that an interrupted pass created.
fn current<'a>(draft: &Draft<'a>, analysis: &ExperimentAnalysisTemplateRef) -> Option<&'a Run> {
    let named = draft.experiment.status.analysis_runs.iter().find(|state| state.name == analysis.name);
    let (stem, attempt, runs) = (stem(draft, analysis), attempt(draft), &draft.observed.family.runs);
    let is_this_attempts = |run: &Run| {
        let suffix = run
            .name()
            .strip_prefix(&stem)
            .map(|rest| rest.strip_prefix('.').map_or(rest.is_empty(), |n| n.parse::<u32>().is_ok()));
        suffix == Some(true) && attempt.is_some() && run.summary.attempt == attempt
    };
    let by_name = runs.iter().find(|run| named.is_some_and(|state| state.analysis_run == run.name()));
    by_name.or_else(|| runs.iter().find(|run| is_this_attempts(run))).map(|run| &**run)
}

fn note(draft: &mut Draft, analysis: &ExperimentAnalysisTemplateRef, run: &str, phase: AnalysisPhase, message: &str) {
    let state = ExperimentAnalysisRunStatus {
        name: analysis.name.clone(),
        analysis_run: run.into(),
        phase,
        message: message.into(),
    };
    let states = &mut draft.status.analysis_runs;
    let before = match states.iter_mut().find(|known| known.name == analysis.name) {
        Some(known) => std::mem::replace(known, state).phase,
        None => {
            states.push(state);
            AnalysisPhase::Pending
        }
    };
    let subject = format!("AnalysisRun '{run}'");
    draft.events.extend(transition("AnalysisRun", &subject, [before, phase].map(AnalysisPhase::as_str), message));
}

/// A template that cannot be used ends the Experiment even before its pods are there.
fn start(draft: &mut Draft, analysis: &ExperimentAnalysisTemplateRef) {
    let spec = match run_spec(draft, analysis) {
        Ok(spec) => spec,
        Err(problem) => {
            return draft
                .suffer(AnalysisPhase::Error, &format!("Analysis '{}' cannot start: {problem}", analysis.name));
        }
    };
    let Some(attempt) = attempt(draft) else { return };
    let (experiment, stem) = (draft.experiment, stem(draft, analysis));
    // A run that status names and the index lacks may be there all the same, which creating it again finds out.
    let named =
        experiment.status.analysis_runs.iter().filter(|it| it.name == analysis.name).map(|it| it.analysis_run.clone());
    let names =
        named.filter(|name| !name.is_empty()).chain([stem.clone()]).chain((1..).map(|n: u32| format!("{stem}.{n}")));

    let AnalysisRunMetadata { mut labels, mut annotations } = draft.spec.analysis_run_metadata.clone();
    labels.remove(LABEL_INSTANCE_ID);
    labels.extend(experiment.instance_id.as_deref().map(|id| (LABEL_INSTANCE_ID.into(), id.into())));
    annotations.remove(CANCELLED);
    draft.observed.family.references.add_no_data_policies(
        &experiment.meta.key,
        &[analysis.template()],
        &mut annotations,
    );
    annotations.insert(ATTEMPT.into(), attempt.to_string());
    let object = json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec});
    let runs = &draft.observed.family.runs;
    for name in names.filter(|name| runs.iter().all(|run| run.name() != name)) {
        let key = experiment.meta.key.neighbour(Kind::AnalysisRun, &name);
        return match draft.write(Write::create_child(&experiment.meta, key, object.clone())) {
            Ok(()) => note(draft, analysis, &name, AnalysisPhase::Running, ""),
            Err(refusal) if refusal.cause == Cause::NameTaken => continue,
            Err(refusal) if refusal.may_be_lifted() => draft.obstacle = Some(refusal),
            Err(refusal) => draft.suffer(AnalysisPhase::Error, &refusal.to_string()),
        };
    }
}

/// For a manifest: the verdict on each analysis, as if it were to start now.
pub fn verdicts(family: ExperimentFamily, now: Timestamp) -> Vec<Result<(), FieldError>> {
    let observed = Observed::as_is(family, true);
    let Ok(spec) = &observed.family.experiment.spec else { return Vec::new() };
    let mut draft = Draft::new(&observed, spec, now);
    draft.status.template_statuses = vec![Default::default(); spec.templates.len()];
    let verdict = |(at, analysis)| {
        let run = run_spec(&draft, analysis);
        let verdict = run.and_then(|run| serin_analysis::validate_for_rollout(&run, true).map_err(|it| it.message));
        verdict.map_err(|message| FieldError::new(format!("spec.analyses[{at}]"), message))
    };
    spec.analyses.iter().enumerate().map(verdict).collect()
}

fn run_spec(draft: &Draft, analysis: &ExperimentAnalysisTemplateRef) -> Result<AnalysisRunSpec, String> {
    let with_value = |arg: &Argument| {
        let value = arg.value.as_deref().map(|text| expand(draft, text)).transpose()?;
        Ok(Argument { value, ..arg.clone() })
    };
    let args = analysis.args.iter().map(with_value).collect::<Result<Vec<_>, String>>()?;
    let (spec, templates) = (draft.spec, [analysis.template()]);
    let request = RunRequest {
        templates: &templates,
        args: &args,
        dry_run: &spec.dry_run,
        measurement_retention: &spec.measurement_retention,
    };
    let built = draft.observed.family.references.run_spec(
        &draft.experiment.meta.key,
        &request,
        draft.observed.sees_cluster_templates,
    );
    built.map_err(|problem| problem.to_string())
}

fn expand(draft: &Draft, text: &str) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, (name, after))) =
        rest.split_once("{{").and_then(|(before, open)| Some((before, open.split_once("}}")?)))
    {
        let unknown = || {
            format!(
                "failed to resolve {{{{{name:.100}}}}}: use templates.NAME.podTemplateHash, templates.NAME.replicaset.name, \
                 experiment.availableAt, or with a duration experiment.finishedAt"
            )
        };
        expanded.extend([before, &variable(draft, name.trim()).ok_or_else(unknown)?]);
        rest = after;
    }
    Ok(expanded + rest)
}

/// Empty while it is not known yet.
fn variable(draft: &Draft, name: &str) -> Option<String> {
    let (experiment, time) = (draft.experiment, |time: Option<Time>| time.map(|it| it.to_string()).unwrap_or_default());
    let of_template = |suffix: &str| {
        let name = name.strip_prefix("templates.")?.strip_suffix(suffix)?;
        draft.spec.templates.iter().zip(&draft.status.template_statuses).find(|(template, _)| template.name == name)
    };
    match name {
        "experiment.availableAt" => Some(time(experiment.status.available_at)),
        "experiment.finishedAt" if !draft.spec.duration.is_empty() => Some(time(draft.end().map(Time::new))),
        _ => (of_template(".replicaset.name").map(|(template, _)| experiment.replica_set_name(template)))
            .or_else(|| of_template(".podTemplateHash").map(|(_, state)| state.pod_template_hash.clone())),
    }
}
