//! Checks each `analysisRunMetadata` when its spec is read, and not only once a run has been made with it.

use serin_analysis::no_data::{self, Policies};
use serin_crds::{AnalysisRunMetadata, ExperimentSpec, FieldError, RolloutSpec};

pub fn check_experiment(spec: &ExperimentSpec) -> Result<(), FieldError> {
    check(Some(&spec.analysis_run_metadata), !spec.analyses.is_empty(), format_args!("spec"))
}

pub fn check_rollout(spec: &RolloutSpec) -> Result<(), FieldError> {
    for (index, step) in spec.steps().iter().enumerate() {
        if let Some(it) = &step.analysis {
            let path = format_args!("spec.strategy.canary.steps[{index}].analysis");
            check(it.analysis_run_metadata.as_ref(), true, path)?;
        }
        if let Some(it) = &step.experiment {
            let path = format_args!("spec.strategy.canary.steps[{index}].experiment");
            check(Some(&it.analysis_run_metadata), !it.analyses.is_empty(), path)?;
        }
    }
    if let Some(it) = spec.canary().and_then(|canary| canary.analysis.as_ref()) {
        let path = format_args!("spec.strategy.canary.analysis");
        check(it.analysis_run_metadata.as_ref(), !it.templates.is_empty(), path)?;
    }
    let Some(strategy) = spec.blue_green() else { return Ok(()) };
    for (field, gate) in [("pre", &strategy.pre_promotion_analysis), ("post", &strategy.post_promotion_analysis)] {
        if let Some(it) = gate {
            let path = format_args!("spec.strategy.blueGreen.{field}PromotionAnalysis");
            check(it.analysis_run_metadata.as_ref(), !it.templates.is_empty(), path)?;
        }
    }
    Ok(())
}

fn check(
    metadata: Option<&AnalysisRunMetadata>,
    makes_runs: bool,
    path: std::fmt::Arguments,
) -> Result<(), FieldError> {
    let policies = metadata.filter(|_| makes_runs).and_then(|it| it.annotations.get(no_data::ANNOTATION));
    Policies::parse(policies.map(String::as_str)).map(drop).map_err(|problem| FieldError {
        path: format!("{path}.analysisRunMetadata.annotations[{}]", no_data::ANNOTATION),
        ..problem
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_policy_is_checked_wherever_a_run_would_get_it() {
        for (policy, is_sound) in [("errors=fail", true), ("abort", false)] {
            let metadata = json!({"annotations": {no_data::ANNOTATION: policy}});
            let block = json!({"templates": [{}], "analyses": [{}], "analysisRunMetadata": metadata});
            let expected = |path: &str| {
                (!is_sound).then(|| format!("spec{path}.analysisRunMetadata.annotations[serin.dev/no-data]"))
            };
            for (strategy, path) in [
                (json!({"canary": {"steps": [{}, {"analysis": block}]}}), "canary.steps[1].analysis"),
                (json!({"canary": {"steps": [{"experiment": block}]}}), "canary.steps[0].experiment"),
                (json!({"canary": {"analysis": block}}), "canary.analysis"),
                (json!({"blueGreen": {"prePromotionAnalysis": block}}), "blueGreen.prePromotionAnalysis"),
                (json!({"blueGreen": {"postPromotionAnalysis": block}}), "blueGreen.postPromotionAnalysis"),
            ] {
                let spec = serde_json::from_str(&json!({"strategy": strategy}).to_string()).unwrap();
                assert_eq!(check_rollout(&spec).err().map(|it| it.path), expected(&format!(".strategy.{path}")));
            }
            let spec = serde_json::from_str(&block.to_string()).unwrap();
            assert_eq!(check_experiment(&spec).err().map(|it| it.path), expected(""));
        }
    }
}
