//! Checks on `spec.strategy`. Paths are relative to it.

use super::{MAX_STEPS, Verdict, count_set, each, ensure, experiment, forbid, labels, require, routing};
use crate::defaults::Allowance;
use crate::names::LABEL_POD_TEMPLATE_HASH;
use crate::{
    AnalysisRunArgument, AntiAffinity, BlueGreenStrategy, CanaryStep, CanaryStrategy, FieldError, IntOrString,
    LabelSelector, RolloutSpec,
};

pub fn faults(spec: &RolloutSpec) -> Vec<FieldError> {
    match (&spec.strategy.canary, &spec.strategy.blue_green) {
        (Some(strategy), None) => {
            let last = [
                anti_affinity(strategy.anti_affinity.as_deref()),
                pod_metadata(["canaryMetadata", "stableMetadata"], spec),
            ];
            let verdicts = [canary(strategy)].into_iter().chain(steps(strategy)).chain(last);
            verdicts.filter_map(|verdict| Some(verdict.err()?.under("canary"))).collect()
        }
        (None, Some(strategy)) => Vec::from_iter(blue_green(strategy, spec).err().map(|it| it.under("blueGreen"))),
        (None, None) => vec![FieldError::required("", "set canary or blueGreen; `canary: {}` is a rolling update")],
        (Some(_), Some(_)) => vec![FieldError::forbidden("", "set only one of canary and blueGreen")],
    }
}

fn blue_green(strategy: &BlueGreenStrategy, spec: &RolloutSpec) -> Verdict {
    let (active, preview) = (&strategy.active_service, &strategy.preview_service);
    require(active.is_empty(), "activeService", "name the Service that carries production traffic")?;
    ensure(active != preview, "previewService", preview, "must differ from activeService")?;
    let limit = strategy.scale_down_delay_revision_limit;
    let fits = limit.is_none_or(|limit| limit <= spec.revision_history_limit());
    ensure(fits, "scaleDownDelayRevisionLimit", limit, "must not exceed spec.revisionHistoryLimit")?;
    let pods = strategy.preview_replica_count;
    ensure(pods.is_none_or(|pods| pods >= 0), "previewReplicaCount", pods, "must not be negative")?;
    allowance("maxUnavailable", strategy.max_unavailable.as_ref())?;
    let analyses = [&strategy.pre_promotion_analysis, &strategy.post_promotion_analysis];
    for (path, analysis) in ["prePromotionAnalysis.args", "postPromotionAnalysis.args"].into_iter().zip(analyses) {
        each(path, analysis.iter().flat_map(|analysis| &analysis.args), argument)?;
    }
    pod_metadata(["previewMetadata", "activeMetadata"], spec)?;
    anti_affinity(strategy.anti_affinity.as_deref())
}

fn allowance(path: &str, value: Option<&IntOrString>) -> Result<Option<Allowance>, FieldError> {
    let parsed = value.map(Allowance::parse);
    let detail = "must be a number of pods or a whole percentage such as 25%, and not negative";
    ensure(parsed != Some(None), path, value, detail).map(|()| parsed.flatten())
}

fn canary(canary: &CanaryStrategy) -> Verdict {
    let mut has_room = false;
    for (path, value) in [("maxSurge", &canary.max_surge), ("maxUnavailable", &canary.max_unavailable)] {
        has_room |= !matches!(allowance(path, value.as_ref())?, Some(Allowance::Pods(0) | Allowance::Percent(0)));
    }
    ensure(has_room, "maxSurge", &canary.max_surge, "must not be 0 when maxUnavailable is 0; raise one of them")?;
    let stable = &canary.stable_service;
    let distinct = stable.is_empty() || *stable != canary.canary_service;
    ensure(distinct, "stableService", stable, "must differ from canaryService")?;
    routing::strategy(canary)?;
    if let Some(threshold) = &canary.replica_progress_threshold {
        let (unit, value) = (&threshold.type_, threshold.value);
        ensure(unit == "Pods" || unit == "Percent", "replicaProgressThreshold.type", unit, "must be Percent or Pods")?;
        let fits = value >= 0 && (unit == "Pods" || value <= 100);
        ensure(fits, "replicaProgressThreshold.value", value, "must be a number of pods, or a percentage up to 100")?;
    }
    if canary.steps.len() > MAX_STEPS {
        let message = format!("Too many: {}: must have at most {MAX_STEPS} items", canary.steps.len());
        return Err(FieldError::new("steps", message));
    }
    Ok(())
}

fn steps(canary: &CanaryStrategy) -> impl Iterator<Item = Verdict> {
    let router = canary.traffic_routing.as_deref();
    let full_weight = router.and_then(|router| router.max_traffic_weight).unwrap_or(100);
    canary.steps.iter().take(MAX_STEPS).enumerate().map(move |(index, item)| {
        let verdict = step(item, full_weight).and_then(|()| routing::step(item, router));
        verdict.map_err(|error| error.under(format_args!("steps[{index}]")))
    })
}

/// `fields` are those of the version being tried, and of the stable one.
fn pod_metadata(fields: [&str; 2], spec: &RolloutSpec) -> Verdict {
    let roles = fields.into_iter().zip([false, true]);
    for (field, metadata) in roles.filter_map(|(field, is_stable)| Some((field, spec.pod_metadata(is_stable)?))) {
        let path = format!("{field}.labels");
        for (key, value) in &metadata.labels {
            labels::label(&path, key, value)?;
            let selects = |it: &LabelSelector| {
                it.match_labels.contains_key(key) || it.match_expressions.iter().any(|test| test.key == *key)
            };
            let is_free = key != LABEL_POD_TEMPLATE_HASH && !spec.selector.as_ref().is_some_and(selects);
            ensure(is_free, &path, key, "spec.selector or a ReplicaSet selects pods by this label; use another")?;
        }
        metadata.annotations.keys().try_for_each(|key| labels::annotation_key(&format!("{field}.annotations"), key))?;
    }
    Ok(())
}

fn step(step: &CanaryStep, full_weight: i32) -> Verdict {
    require(*step == CanaryStep::default(), "", "give the step an action, such as `setWeight: 20` or `pause: {}`")?;
    let actions = [step.set_weight.is_some(), step.pause.is_some(), step.experiment.is_some(), step.analysis.is_some()];
    let detail = "a step has only one of setWeight, pause, experiment and analysis; make each a step of its own";
    forbid(count_set(actions) > 1, "", detail)?;
    if let Some(weight) = step.set_weight {
        let detail = format_args!("must be from 0 to {full_weight}");
        ensure((0..=full_weight).contains(&weight), "setWeight", weight, detail)?;
    }
    if let Some(pause) = &step.pause {
        let valid = pause.seconds().is_ok_and(|seconds| (0..=i32::MAX.into()).contains(&seconds.unwrap_or(0)));
        let detail = "must be a number of seconds, or a duration in s, m and h such as 1h30m, from 0 to 68 years";
        ensure(valid, "pause.duration", &pause.duration, detail)?;
    }
    if let Some(analysis) = &step.analysis {
        each("analysis.args", &analysis.args, argument)?;
    }
    if let Some(it) = &step.experiment {
        experiment::step(it, full_weight).map_err(|error| error.under("experiment"))?;
    }
    let analyses = step.experiment.iter().flat_map(|experiment| &experiment.analyses);
    each("experiment.analyses", analyses, |analysis| each("args", &analysis.args, argument))
}

fn argument(argument: &AnalysisRunArgument) -> Verdict {
    let Some(field) = argument.value_from.as_ref().and_then(|source| source.field_ref.as_ref()) else { return Ok(()) };
    let Some(rest) = field.field_path.strip_prefix("metadata") else { return Ok(()) };
    let valid = match rest.strip_suffix("']").and_then(|rest| rest.split_once("['")) {
        Some((".labels", key)) => labels::is_key(key),
        Some((".annotations", key)) => labels::is_key(&key.to_lowercase()),
        _ => matches!(rest, ".name" | ".namespace" | ".uid" | ".labels" | ".annotations"),
    };
    let detail = "must be metadata.name, metadata.namespace, metadata.uid, metadata.labels['key'] or \
                  metadata.annotations['key']";
    ensure(valid, "valueFrom.fieldRef.fieldPath", &field.field_path, detail)
}

fn anti_affinity(rule: Option<&AntiAffinity>) -> Verdict {
    let Some(rule) = rule else { return Ok(()) };
    let preferred = rule.preferred_during_scheduling_ignored_during_execution.as_ref();
    let one_mode = preferred.is_some() != rule.required_during_scheduling_ignored_during_execution.is_some();
    ensure(one_mode, "antiAffinity", rule, "must have either the preferred or the required mode")?;
    let weight = preferred.map_or(1, |preferred| preferred.weight);
    let path = "antiAffinity.preferredDuringSchedulingIgnoredDuringExecution.weight";
    ensure((1..=100).contains(&weight), path, weight, "must be from 1 to 100")
}
