//! The checks on a Rollout, Experiment or JobSet that need no other object.

mod experiment;
mod job_set;
mod labels;
mod pod;
mod routing;
mod strategy;
mod support;

pub use experiment::validate_experiment;
pub use job_set::{job_set_has_known_fields, validate_job_set};
pub use support::unsupported;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::hash::{self, TEMPLATE_PATH};
use crate::{FieldError, LabelSelector, ObjectRef, PodTemplate, RolloutSpec};

/// The most steps that a canary may have.
pub const MAX_STEPS: usize = 1000;

type Verdict = Result<(), FieldError>;

/// Gives the first fault in a spec. The API server has the last word on the pod template: this finds only its common
/// faults. Features that are valid but not run are left to [`unsupported`].
pub fn validate_rollout(spec: &RolloutSpec) -> Result<(), FieldError> {
    rollout_faults(spec).into_iter().next().map_or(Ok(()), Err)
}

/// The first fault in each part of a spec that can be judged by itself, such as each step.
pub fn rollout_faults(spec: &RolloutSpec) -> Vec<FieldError> {
    let counts = [
        ("spec.replicas", spec.replicas()),
        ("spec.minReadySeconds", spec.min_ready_seconds),
        ("spec.revisionHistoryLimit", spec.revision_history_limit()),
    ];
    let counts = counts.map(|(path, value)| ensure(value >= 0, path, value, "must be greater than or equal to 0"));
    let (deadline, least) = (spec.progress_deadline_seconds(), spec.min_ready_seconds);
    let detail = format_args!("must be greater than minReadySeconds ({least}); raise it");
    let deadline = ensure(deadline > least, "spec.progressDeadlineSeconds", deadline, detail);
    let faults = counts.into_iter().chain([deadline, pods(spec)]).filter_map(Result::err);
    faults.chain(strategy::faults(spec).into_iter().map(|error| error.under("spec.strategy"))).collect()
}

/// What the API server would refuse in any object's name, labels and annotations.
pub fn metadata_faults(metadata: &ObjectMeta) -> Vec<FieldError> {
    let name = match (metadata.name.as_deref().unwrap_or_default(), metadata.generate_name.as_deref()) {
        ("", None | Some("")) => Err(FieldError::required("name", "give it a name, or a generateName")),
        ("", Some(start)) => labels::subdomain("generateName", start.strip_suffix('-').unwrap_or(start)),
        (name, _) => labels::subdomain("name", name),
    };
    let namespace = metadata.namespace.iter().filter(|it| !it.is_empty()).map(|it| labels::dns_label("namespace", it));
    let labels = metadata.labels.iter().flatten().map(|(key, it)| labels::label(&format!("labels[{key}]"), key, it));
    let keys = metadata.annotations.iter().flat_map(|annotations| annotations.keys());
    let annotations = keys.map(|key| labels::annotation_key(&format!("annotations[{key}]"), key));
    let verdicts = [name].into_iter().chain(namespace).chain(labels).chain(annotations);
    verdicts.filter_map(|verdict| Some(verdict.err()?.under("metadata"))).collect()
}

fn pods(spec: &RolloutSpec) -> Verdict {
    if let Some(selector) = &spec.selector {
        labels::selector(selector).map_err(|error| error.under("spec.selector"))?;
    }
    match &spec.workload_ref {
        None => selected_template(spec.selector.as_ref(), &spec.template),
        Some(_) if !spec.template.labels().is_empty() || pod::has_annotations(&spec.template.to_value()) => {
            let detail = "template must be empty for workload reference rollout; remove it or workloadRef";
            Err(FieldError::forbidden(TEMPLATE_PATH, detail))
        }
        Some(reference) => workload_ref(reference).map_err(|error| error.under("spec.workloadRef")),
    }
}

fn workload_ref(reference: &ObjectRef) -> Verdict {
    let detail = "must be Deployment or ReplicaSet with apiVersion apps/v1, or PodTemplate with v1";
    ensure(reference.workload_kind().is_some(), "kind", &reference.kind, detail)?;
    require(reference.name.is_empty(), "name", "name the workload")?;
    let is_known = matches!(&*reference.scale_down, "" | "never" | "onsuccess" | "progressively");
    ensure(is_known, "scaleDown", &reference.scale_down, "must be never, onsuccess or progressively")
}

/// The paths are those of a Rollout.
fn selected_template(selector: Option<&LabelSelector>, template: &PodTemplate) -> Verdict {
    let Some(selector) = selector.filter(|selector| !selector.is_empty()) else {
        return Err(FieldError::required("spec.selector", "set matchLabels to the labels of the pod template"));
    };
    let (tree, _) = hash::read_template(template.json())?;
    let labels = template.labels();
    if !selector.matches(&labels) {
        let detail =
            "`selector` does not match template `labels`; give the template the labels that spec.selector asks for";
        return Err(FieldError::invalid("spec.template.metadata.labels", labels, detail));
    }
    pod::validate(&tree).map_err(|error| error.under(TEMPLATE_PATH))
}

/// Checks each item, and puts `name[index]` before the path of a fault.
fn each<'a, T: 'a>(
    name: &str,
    items: impl IntoIterator<Item = &'a T>,
    mut check: impl FnMut(&'a T) -> Verdict,
) -> Verdict {
    let mut items = items.into_iter().enumerate();
    items.try_for_each(|(index, item)| check(item).map_err(|error| error.under(format_args!("{name}[{index}]"))))
}

/// Refuses the field if `broken`.
fn forbid(broken: bool, path: &str, detail: &str) -> Verdict {
    if broken { Err(FieldError::forbidden(path, detail)) } else { Ok(()) }
}

/// Asks for the field if it is `missing`.
fn require(missing: bool, path: &str, detail: &str) -> Verdict {
    if missing { Err(FieldError::required(path, detail)) } else { Ok(()) }
}

/// Refuses the value unless it is `valid`.
fn ensure(valid: bool, path: &str, value: impl serde::Serialize, detail: impl std::fmt::Display) -> Verdict {
    if valid { Ok(()) } else { Err(FieldError::invalid(path, value, detail)) }
}

fn count_set<const N: usize>(flags: [bool; N]) -> usize {
    flags.into_iter().filter(|set| *set).count()
}

#[cfg(test)]
mod tests;
