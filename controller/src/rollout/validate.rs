//! The checks of a spec that need other objects.

use jiff::Timestamp;
use serin_analysis::ValidationBudget;
use serin_analysis::lint::{self, Severity};
use serin_crds::names::{LABEL_INSTANCE_ID, LABEL_POD_TEMPLATE_HASH};
use serin_crds::{AnalysisRunSpec, FieldError, RolloutSpec};

use super::plan::Observed;
use super::routed;
use super::runs::{self, Analysis};
use crate::annotations;
use crate::index::{Family, Identity, Problem, Watch};
use crate::runtime::object::Kind;
use crate::runtime::write::{Cause, Purpose};

/// Each is parsed to be checked, on a thread that other tenants share. Equal analyses count once.
const MOST_METRICS: usize = 500;
const STRATEGY: &str = "spec.strategy";

pub fn check(observed: &Observed) -> Result<&Identity, FieldError> {
    let Family { rollout, references, .. } = &observed.family;
    if let Some(problem) = &rollout.status_problem {
        return Err(FieldError::clone(problem));
    }
    let identity = rollout.desired.identity.as_ref().map_err(FieldError::clone)?;
    if references.awaits_a_list() {
        return Err(FieldError::new("spec", "a kind that it refers to has not been listed yet"));
    }
    let check = || {
        check_traffic(&observed.family).map_err(|error| Problem { error, hides_traffic: true })?;
        let options = annotations::validate_rollout_options(&rollout.annotations);
        options.and_then(|()| check_analyses(observed)).map_err(|error| Problem { error, hides_traffic: false })
    };
    references.verdict.get_or_init(check).clone().map_err(|problem| problem.error)?;
    for refusal in &observed.refusals {
        if let (Kind::ReplicaSet, Purpose::Create, Cause::Invalid(reason)) =
            (refusal.target.kind, refusal.purpose, &refusal.cause)
        {
            return Err(FieldError::new(
                "spec.template",
                format!("Invalid value: the API server rejects it: {reason}"),
            ));
        }
    }
    Ok(identity)
}

/// For a manifest: the faults in its Services, of which those that are missing have none.
pub fn service_faults(family: &Family) -> Vec<FieldError> {
    let services = family.rollout.desired.spec.services();
    let present = services.filter(|(_, name)| family.references.service(name).is_some());
    let fault = |(field, name)| {
        Some(FieldError::invalid(format!("{STRATEGY}.{field}"), name, check_service(family, name).err()?))
    };
    present.filter_map(fault).collect()
}

/// For a manifest: the verdict on each analysis by itself, and then that on their size.
pub fn analysis_verdicts(family: Family, now: Timestamp) -> Vec<Result<(), FieldError>> {
    let observed = Observed::as_is(family);
    let verdict = |(field, analysis, may_be_endless): (String, Analysis, bool)| {
        let verdict = check_analysis(&observed, &analysis, may_be_endless, &mut ValidationBudget::default());
        verdict.and_then(|spec| try_arguments(&spec, now)).map_err(|error| error.under(format!("{STRATEGY}.{field}")))
    };
    let mut verdicts: Vec<_> = analyses(&observed.family.rollout.desired.spec).into_iter().map(verdict).collect();
    verdicts.push(if verdicts.iter().all(Result::is_ok) { check_analyses(&observed) } else { Ok(()) });
    verdicts
}

/// A template's own lint has only stand-ins for the arguments in its conditions.
fn try_arguments(spec: &AnalysisRunSpec, now: Timestamp) -> Result<(), FieldError> {
    let errors =
        lint::check(spec, &Default::default(), None, now).into_iter().filter(|it| it.severity == Severity::Error);
    for (metric, finding) in errors.filter_map(|it| Some((spec.metrics.get(it.metric?)?, it))) {
        if [&metric.success_condition, &metric.failure_condition].iter().any(|condition| condition.contains("{{")) {
            let (name, field, message) = (&metric.name, finding.field, finding.message);
            return Err(FieldError::new("args", format!("with these, {field} of metric {name:?} fails: {message}")));
        }
    }
    Ok(())
}

fn check_traffic(family: &Family) -> Result<(), FieldError> {
    let desired = &family.rollout.desired;
    for (field, name) in desired.spec.services() {
        check_service(family, name)
            .map_err(|detail| FieldError::invalid(format!("{STRATEGY}.{field}"), name, detail))?;
    }
    desired.routed_canary().map_or(Ok(()), |canary| routed::check(family, canary))
}

/// Each analysis with its field under the strategy, and whether something else ends it.
fn analyses(spec: &RolloutSpec) -> Vec<(String, Analysis<'_>, bool)> {
    let mut all = Vec::new();
    for (index, step) in spec.steps().iter().enumerate() {
        all.extend(step.analysis.as_deref().map(|it| (format!("canary.steps[{index}].analysis"), it.into(), false)));
        for experiment in step.experiment.iter() {
            let path = |at| format!("canary.steps[{index}].experiment.analyses[{at}]");
            all.extend(experiment.analyses.iter().enumerate().map(|(at, it)| (path(at), it.into(), true)));
        }
    }
    all.extend(spec.canary().and_then(runs::background).map(|it| ("canary.analysis".into(), it, true)));
    for strategy in spec.blue_green().iter() {
        for (field, analysis) in
            [("pre", &strategy.pre_promotion_analysis), ("post", &strategy.post_promotion_analysis)]
        {
            all.extend(
                runs::gate(analysis.as_deref()).map(|it| (format!("blueGreen.{field}PromotionAnalysis"), it, false)),
            );
        }
    }
    all
}

fn check_analyses(observed: &Observed) -> Result<(), FieldError> {
    let Family { rollout, references, .. } = &observed.family;
    if let Watch::Failing(reason) = references.watch(Kind::Experiment) {
        return Err(FieldError::forbidden(format!("{STRATEGY}.canary.steps"), reason));
    }
    let mut checked = Vec::new();
    let mut metrics = 0;
    let mut budget = ValidationBudget::default();
    for (field, analysis, may_be_endless) in analyses(&rollout.desired.spec) {
        let entry = (analysis, may_be_endless);
        if checked.contains(&entry) {
            continue;
        }
        let path = format!("{STRATEGY}.{field}");
        metrics += check_analysis(observed, &entry.0, may_be_endless, &mut budget)
            .map_err(|error| error.under(&path))?
            .metrics
            .len();
        if metrics > MOST_METRICS {
            let detail =
                format!("the analyses have over {MOST_METRICS} metrics in all; use fewer, or repeat equal steps");
            return Err(FieldError::forbidden(path, detail));
        }
        checked.push(entry);
    }
    Ok(())
}

fn check_service(family: &Family, name: &str) -> Result<(), String> {
    let service =
        family.references.service(name).ok_or("the Service does not exist; create it, or correct the name")?;
    if let Some(other) = service.managed_by.as_deref().filter(|manager| *manager != family.rollout.name()) {
        return Err(format!("the Service is managed by Rollout {other:?}; give each Rollout its own Services"));
    }
    let labels = family.rollout.desired.spec.template.labels();
    let mut selector = service.selector.iter().filter(|(key, _)| *key != LABEL_POD_TEMPLATE_HASH);
    match selector.find(|(key, value)| labels.get(*key).map(String::as_str) != Some(value)) {
        Some((key, value)) => Err(format!(
            "the Service selects {key}={value}, which the pods lack; add it to spec.template.metadata.labels, or \
             remove it from the Service"
        )),
        None => Ok(()),
    }
}

fn check_analysis(
    observed: &Observed,
    analysis: &Analysis,
    may_be_endless: bool,
    budget: &mut ValidationBudget,
) -> Result<AnalysisRunSpec, FieldError> {
    let spec = runs::trial_spec(observed, analysis).map_err(|mut error| {
        // Otherwise "not found" would be said of a template that kubectl shows.
        let family = &observed.family;
        if family.references.missing().any(|key| key.kind.is_custom()) {
            error.message += &match family.rollout.labels.get(LABEL_INSTANCE_ID) {
                Some(id) => format!(" (only templates labelled {LABEL_INSTANCE_ID}={id} are seen)"),
                None => format!(" (templates labelled {LABEL_INSTANCE_ID} are not seen)"),
            };
        }
        error
    })?;
    budget.validate_run(&spec, may_be_endless).map(|()| spec)
}
