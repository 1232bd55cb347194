//! Finds the arguments of a Rollout or Experiment that none of their templates declares. A run drops those.

use serde::Deserialize;
use serde_json::Value;
use serin_crds::{AnalysisTemplateRef, AnalysisTemplateSpec, FieldError, spelling};

use super::Case;

/// Adds each object in `value` that has `args` to `blocks`, with its path.
fn collect_analysis_blocks(value: &Value, path: String, blocks: &mut Vec<(String, Value)>) {
    match value {
        Value::Object(_) if value["args"].is_array() => blocks.push((path, value.clone())),
        Value::Object(fields) => {
            for (key, field) in fields.iter().filter(|(key, _)| !matches!(key.as_str(), "plugin" | "plugins")) {
                collect_analysis_blocks(field, format!("{path}.{key}"), blocks);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_analysis_blocks(item, format!("{path}[{index}]"), blocks);
            }
        }
        _ => {}
    }
}

impl Case<'_> {
    /// Checks the analyses in `field` of the spec, except those with a template that is not among the inputs.
    pub(super) fn check_arguments_are_declared(&mut self, field: &str) {
        let mut blocks = Vec::new();
        collect_analysis_blocks(&self.spec[field], format!("spec.{field}"), &mut blocks);
        for (path, block) in blocks {
            // An Experiment's analysis is itself the reference to its one template.
            let references = block["templates"].as_array().map_or(std::slice::from_ref(&block), Vec::as_slice);
            let templates = references.iter().filter_map(|reference| AnalysisTemplateRef::deserialize(reference).ok());
            let (templates, is_complete) =
                self.included(&AnalysisTemplateSpec { templates: templates.collect(), ..Default::default() });
            let declared: Vec<_> =
                templates.values().flat_map(|spec| &spec.args).map(|arg| arg.name.as_str()).collect();
            for (index, arg) in block["args"].as_array().into_iter().flatten().enumerate() {
                let name = arg["name"].as_str().unwrap_or_default();
                if is_complete && !declared.contains(&name) {
                    let remedy = match spelling::nearest(name, declared.iter().copied()) {
                        Some(similar) => format!("did you mean {similar}?"),
                        None => "declare it under a template's args, or remove it".into(),
                    };
                    let message = format!("no template declares the argument {name:?}, so it is dropped; {remedy}");
                    self.warnings([FieldError::new(format!("{path}.args[{index}].name"), message)]);
                }
            }
        }
    }
}
