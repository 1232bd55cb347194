//! Checks on an Experiment, and on the step that makes one.

use super::{Verdict, each, ensure, labels, require, selected_template};
use crate::{ExperimentSpec, FieldError, RolloutExperimentStep, duration};

/// Of templates, and of analyses.
const MOST_PARTS: usize = 100;

/// Gives the first fault in an Experiment's spec.
pub fn validate_experiment(spec: &ExperimentSpec) -> Result<(), FieldError> {
    let deadline = spec.progress_deadline_seconds.unwrap_or(600);
    let check = || {
        outline(&spec.duration, spec.templates.iter().map(|it| &it.name), spec.analyses.iter().map(|it| &it.name))?;
        each("templates", &spec.templates, |template| {
            let replicas = template.replicas;
            ensure(replicas.is_none_or(|pods| pods >= 0), "replicas", replicas, "must not be negative")?;
            let detail = format_args!("must be from 0 to progressDeadlineSeconds ({deadline})");
            let seconds = template.min_ready_seconds;
            ensure((0..=deadline).contains(&seconds), "minReadySeconds", seconds, detail)?;
            labels::selector(&template.selector).map_err(|error| error.under("selector"))?;
            selected_template(Some(&template.selector), &template.template)
                .map_err(|error| FieldError::new(error.path.trim_start_matches("spec."), error.message))
        })
    };
    check().map_err(|error| error.under("spec"))
}

pub(super) fn step(step: &RolloutExperimentStep, full_weight: i32) -> Verdict {
    outline(&step.duration, step.templates.iter().map(|it| &it.name), step.analyses.iter().map(|it| &it.name))?;
    let mut weight_left = full_weight;
    each("templates", &step.templates, |template| {
        let is_known = matches!(&*template.spec_ref, "stable" | "canary");
        ensure(is_known, "specRef", &template.spec_ref, "must be stable or canary")?;
        let replicas = template.replicas;
        ensure(replicas.is_none_or(|pods| pods >= 0), "replicas", replicas, "must not be negative")?;
        template.metadata.labels.iter().try_for_each(|(key, value)| labels::label("metadata.labels", key, value))?;
        let weight = template.weight.unwrap_or(0);
        let detail = format_args!("must be from 0 to {weight_left}, which is what the other templates leave");
        ensure((0..=weight_left).contains(&weight), "weight", weight, detail)?;
        weight_left -= weight;
        Ok(())
    })
}

fn outline<'a>(
    length: &str,
    templates: impl Iterator<Item = &'a String>,
    analyses: impl Iterator<Item = &'a String>,
) -> Verdict {
    let is_duration = length.is_empty() || duration::parse(length).is_ok_and(|parsed| !parsed.is_negative());
    ensure(is_duration, "duration", length, "must be a duration in s, m and h such as 1h30m")?;
    names("templates", &templates.collect::<Vec<_>>())?;
    names("analyses", &analyses.collect::<Vec<_>>())
}

fn names(field: &str, names: &[&String]) -> Verdict {
    ensure(names.len() <= MOST_PARTS, field, names.len(), format_args!("must have at most {MOST_PARTS} items"))?;
    let mut earlier = Vec::new();
    each(field, names, |name| {
        require(name.is_empty(), "name", "give it a name")?;
        ensure(!earlier.contains(name), "name", name, "is used twice; rename one")?;
        earlier.push(*name);
        Ok(())
    })
}
