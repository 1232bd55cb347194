//! Merges AnalysisTemplates into the spec of a run.

use std::collections::{HashMap, HashSet};

use serin_crds::{
    AnalysisRunSpec, AnalysisTemplateRef, AnalysisTemplateSpec, Argument, DryRun, FieldError, MeasurementRetention,
    Metric,
};

use crate::arguments::secret_ref;
use crate::text::excerpt;
use crate::validation::{MAX_ARGS, MAX_METRICS, MAX_RULES, check_decoded_bytes, estimate_decoded_bytes};

const MAX_TEMPLATES: usize = 100;
const MAX_NESTING: usize = 10;

/// An analysis block of a Rollout, with its arguments resolved.
#[derive(Clone, Copy, Debug)]
pub struct RunRequest<'a> {
    pub templates: &'a [AnalysisTemplateRef],
    pub args: &'a [Argument],
    pub dry_run: &'a [DryRun],
    pub measurement_retention: &'a [MeasurementRetention],
}

/// `None` if the template is missing, and an error if it is malformed.
pub type TemplateLookup<'a> = Option<Result<&'a AnalysisTemplateSpec, &'a FieldError>>;

/// The spec of the run that `request` asks for. Paths in errors are relative to the analysis block.
pub fn build_run_spec<'a>(
    request: &RunRequest<'_>,
    lookup: impl Fn(&AnalysisTemplateRef) -> TemplateLookup<'a>,
) -> Result<AnalysisRunSpec, FieldError> {
    let mut templates = Vec::new();
    for (root, reference) in request.templates.iter().enumerate() {
        collect(reference, root, &lookup, &mut Vec::new(), &mut templates)
            .map_err(|message| FieldError { path: format!("templates[{root}]"), message })?;
    }
    // Before anything is copied, since each of 100 templates may be as large as an object can be.
    let mut decoded_bytes = 0;
    for template in &templates {
        decoded_bytes += estimate_decoded_bytes(template.spec);
        check_decoded_bytes(decoded_bytes)
            .map_err(|problem| template.error(format!("with {}, {problem}", template.id)))?;
    }
    templates.sort_by_key(|template| template.id.cluster);
    Ok(AnalysisRunSpec {
        metrics: metrics(&templates)?,
        args: args(&templates, request.args)?,
        dry_run: rules("dryRun", request.dry_run, &templates, |spec| &spec.dry_run, |rule| &rule.metric_name)?,
        measurement_retention: rules(
            "measurementRetention",
            request.measurement_retention,
            &templates,
            |spec| &spec.measurement_retention,
            |rule| &rule.metric_name,
        )?,
        ..AnalysisRunSpec::default()
    })
}

/// `roots` and the templates that they include, as far as those can be found.
pub fn included<'a>(
    roots: &[AnalysisTemplateRef],
    lookup: impl Fn(&AnalysisTemplateRef) -> TemplateLookup<'a>,
) -> Vec<AnalysisTemplateRef> {
    let mut found = Vec::new();
    // What is wrong with them is for `build_run_spec` to say.
    let _ = roots.iter().try_for_each(|root| collect(root, 0, &lookup, &mut Vec::new(), &mut found));
    let reference =
        |Template { id, .. }| AnalysisTemplateRef { template_name: id.name, cluster_scope: Some(id.cluster) };
    found.into_iter().map(reference).collect()
}

/// Whether an existing run may stand in for a wanted one of the same name.
pub fn same_run(a: &AnalysisRunSpec, b: &AnalysisRunSpec) -> bool {
    a.metrics == b.metrics
        && a.args == b.args
        && a.dry_run == b.dry_run
        && a.measurement_retention == b.measurement_retention
}

#[derive(Clone, PartialEq)]
struct TemplateId {
    cluster: bool,
    name: String,
}

impl std::fmt::Display for TemplateId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}AnalysisTemplate '{}'", if self.cluster { "Cluster" } else { "" }, excerpt(&self.name))
    }
}

struct Template<'a> {
    id: TemplateId,
    /// The entry of the request's `templates` that led here.
    root: usize,
    spec: &'a AnalysisTemplateSpec,
}

impl Template<'_> {
    fn error(&self, message: String) -> FieldError {
        FieldError { path: format!("templates[{}]", self.root), message }
    }

    fn too_many(&self, what: &str, limit: usize) -> FieldError {
        self.error(format!("{} takes the run past {limit} {what}: split the analysis into several steps", self.id))
    }
}

/// Adds a template and then those that it includes, each only once.
fn collect<'a>(
    reference: &AnalysisTemplateRef,
    root: usize,
    lookup: &impl Fn(&AnalysisTemplateRef) -> TemplateLookup<'a>,
    includers: &mut Vec<TemplateId>,
    found: &mut Vec<Template<'a>>,
) -> Result<(), String> {
    let id = TemplateId { cluster: reference.cluster_scope == Some(true), name: reference.template_name.clone() };
    if let Some(start) = includers.iter().position(|includer| *includer == id) {
        let cycle: Vec<_> = includers[start..].iter().chain([&id]).map(|id| excerpt(&id.name)).collect();
        return Err(format!("{id} includes itself ({}): remove one of these references", cycle.join(" -> ")));
    }
    if found.iter().any(|template| template.id == id) {
        return Ok(());
    }
    if includers.len() == MAX_NESTING {
        return Err(format!("{id} is nested more than {MAX_NESTING} templates deep: include it more directly"));
    }
    if found.len() == MAX_TEMPLATES {
        return Err(format!("{id} takes the run past {MAX_TEMPLATES} templates: use fewer"));
    }
    let spec = match lookup(reference) {
        Some(Ok(spec)) => spec,
        Some(Err(error)) => return Err(format!("{id} is malformed: {error}")),
        None => {
            let includer = includers.last().map(|includer| format!(" in {includer}")).unwrap_or_default();
            return Err(format!("{id} not found: create it, or correct templateName and clusterScope{includer}"));
        }
    };
    found.push(Template { id: id.clone(), root, spec });
    includers.push(id);
    spec.templates.iter().try_for_each(|nested| collect(nested, root, lookup, includers, found))?;
    includers.pop();
    Ok(())
}

fn metrics(templates: &[Template<'_>]) -> Result<Vec<Metric>, FieldError> {
    let mut sources = HashMap::new();
    for template in templates {
        for metric in &template.spec.metrics {
            if let Some(earlier) = sources.insert(&metric.name, &template.id) {
                return Err(template.error(format!(
                    "two metrics have the same name '{}', in {earlier} and {}: rename one",
                    excerpt(&metric.name),
                    template.id
                )));
            }
            if sources.len() > MAX_METRICS {
                return Err(template.too_many("metrics", MAX_METRICS));
            }
        }
    }
    Ok(templates.iter().flat_map(|template| &template.spec.metrics).cloned().collect())
}

fn args(templates: &[Template<'_>], supplied: &[Argument]) -> Result<Vec<Argument>, FieldError> {
    let mut declared: Vec<(&Argument, &TemplateId)> = Vec::new();
    let mut positions = HashMap::new();
    for template in templates {
        for arg in &template.spec.args {
            let position = *positions.entry(&arg.name).or_insert(declared.len());
            match declared.get_mut(position) {
                None if position == MAX_ARGS => return Err(template.too_many("arguments", MAX_ARGS)),
                None => declared.push((arg, &template.id)),
                Some(earlier) if earlier.0.value.is_none() => *earlier = (arg, &template.id),
                Some((earlier, source)) if arg.value.is_some() && arg.value != earlier.value => {
                    return Err(template.error(format!(
                        "Argument `{}` specified multiple times with different values, in {source} and {}: \
                         make them agree, or leave one without a value",
                        excerpt(&arg.name),
                        template.id
                    )));
                }
                Some(_) => {}
            }
        }
    }

    let mut merged: Vec<_> = declared.iter().map(|(arg, _)| Argument::clone(arg)).collect();
    for given in supplied {
        let Some(arg) = positions.get(&given.name).map(|position| &mut merged[*position]) else { continue };
        if given.value.is_some() {
            arg.value.clone_from(&given.value);
        } else if given.value_from.is_some() {
            arg.value_from.clone_from(&given.value_from);
        }
    }
    let Some(position) = merged.iter().position(|arg| arg.value.is_none() && secret_ref(arg).is_none()) else {
        return Ok(merged);
    };
    let (name, source) = (excerpt(&merged[position].name), declared[position].1);
    let message = format!("args.{name} was not resolved: {source} needs it; add it here, or give it a value there");
    Err(FieldError { path: "args".into(), message })
}

/// The caller's rules and then the templates', of which no two may name the same metrics.
fn rules<R: Clone>(
    field: &str,
    callers: &[R],
    templates: &[Template<'_>],
    rules_of: impl Fn(&AnalysisTemplateSpec) -> &Vec<R>,
    pattern_of: impl Fn(&R) -> &String,
) -> Result<Vec<R>, FieldError> {
    let inherited =
        templates.iter().flat_map(|template| rules_of(template.spec).iter().map(move |r| (r, Some(template))));
    let mut patterns = HashSet::new();
    let mut merged = Vec::new();
    for (rule, template) in callers.iter().map(|rule| (rule, None)).chain(inherited) {
        let problem = if !patterns.insert(pattern_of(rule)) {
            format!("two {field} rules have the same name '{}': remove one", excerpt(pattern_of(rule)))
        } else if merged.len() == MAX_RULES {
            format!("more than {MAX_RULES} {field} rules: one pattern can cover several metrics")
        } else {
            merged.push(rule.clone());
            continue;
        };
        return Err(match template {
            Some(template) => template.error(format!("{}: {problem}", template.id)),
            None => FieldError { path: format!("{field}[{}]", merged.len()), message: problem },
        });
    }
    Ok(merged)
}

#[cfg(test)]
mod tests;
