//! Reports the changed defaults that depend on a Rollout's pod template.

use serin_crds::{FieldError, RolloutSpec, TemplateSpec};

use crate::experiment;

/// Empty if `spec` has a `workloadRef` that has not been resolved.
pub(super) fn list_template_changes(spec: &RolloutSpec) -> Vec<FieldError> {
    if spec.template.is_empty() {
        return Vec::new();
    }
    [list_unroutable_weights(spec), list_overridden_metadata(spec)].concat()
}

fn list_unroutable_weights(spec: &RolloutSpec) -> Vec<FieldError> {
    let mut findings = Vec::new();
    for (step_index, step) in spec.steps().iter().enumerate() {
        for (index, template) in step.experiment.iter().flat_map(|step| &step.templates).enumerate() {
            if template.weight.is_some_and(|weight| weight > 0) {
                let path = format!("spec.strategy.canary.steps[{step_index}].experiment.templates[{index}].weight");
                let message = "the pod template declares no port, so this step aborts the update; add \
                               ports[].containerPort to a container, or remove the weight";
                findings.push(FieldError::new(path, message));
            }
        }
    }
    let has_port =
        || !experiment::ports(&TemplateSpec { template: spec.template.clone(), ..Default::default() }).is_empty();
    if findings.is_empty() || has_port() { Vec::new() } else { findings }
}

fn list_overridden_metadata(spec: &RolloutSpec) -> Vec<FieldError> {
    let role_fields = match spec.canary() {
        Some(_) => ["canary.canaryMetadata", "canary.stableMetadata"],
        None => ["blueGreen.previewMetadata", "blueGreen.activeMetadata"],
    };
    let mut findings = Vec::new();
    for (role_field, is_stable) in role_fields.into_iter().zip([false, true]) {
        let Some(role) = spec.pod_metadata(is_stable) else { continue };
        let template = spec.template.to_value();
        for (field, entries) in role.get_maps() {
            for key in entries.keys().filter(|key| template["metadata"][field][key].is_string()) {
                let message = "it overrides the pod template's own value, which returns when the role ends, where \
                               Argo Rollouts removes the key";
                findings.push(FieldError::new(format!("spec.strategy.{role_field}.{field}[{key}]"), message));
            }
        }
    }
    findings
}
