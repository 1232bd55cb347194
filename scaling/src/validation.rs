//! What can be said against a ScaledObject or ScaledJob before any credential is read.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serin_crds::keda::{self, ScaledJobSpec, ScaledObjectSpec, ScalingRules, TriggerSpec};
use serin_crds::{FieldError, parse_quantity};

use crate::Switches;
use crate::behavior::LONGEST_PERIOD_SECONDS;
use crate::trigger::{TYPES, unknown_type};

const MOST_TRIGGERS: usize = 32;
const MOST_POLICIES: usize = 32;
/// It becomes a label.
const LONGEST_NAME: usize = 63;

type Verdict = Result<(), FieldError>;

/// As Go reads one.
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// A switch that does not parse is on, which is the safer way to misread a pause.
pub fn switches<'a>(annotation: impl Fn(&str) -> Option<&'a str>) -> Result<Switches, FieldError> {
    let is_on = |key| annotation(key).is_some_and(|text| boolean(text) != Some(false));
    let count = |text: &str| {
        let path = format!("metadata.annotations[{}]", keda::ANNOTATION_PAUSED_REPLICAS);
        let count = text.trim().parse().ok().filter(|count| *count >= 0);
        count.ok_or_else(|| FieldError::invalid(path, text, "must be a whole number from 0"))
    };
    let paused_count = annotation(keda::ANNOTATION_PAUSED_REPLICAS).map(count).transpose()?;
    Ok(Switches {
        is_paused: is_on(keda::ANNOTATION_PAUSED) || paused_count.is_some(),
        paused_count,
        holds_scale_in: is_on(keda::ANNOTATION_PAUSED_SCALE_IN),
        holds_scale_out: is_on(keda::ANNOTATION_PAUSED_SCALE_OUT),
        forces_activation: is_on(keda::ANNOTATION_FORCE_ACTIVATION),
    })
}

fn ensure(holds: bool, path: &str, value: impl serde::Serialize, remedy: &str) -> Verdict {
    if holds { Ok(()) } else { Err(FieldError::invalid(path, value, remedy)) }
}

fn within(path: &str, value: Option<i32>, range: RangeInclusive<i32>) -> Verdict {
    let upper = if *range.end() == i32::MAX { "up".into() } else { format!("to {}", range.end()) };
    ensure(value.is_none_or(|it| range.contains(&it)), path, value, &format!("must be from {} {upper}", range.start()))
}

/// Empty stands for the default.
fn among(path: &str, value: &str, choices: &[&str]) -> Verdict {
    ensure(value.is_empty() || choices.contains(&value), path, value, &format!("must be one of {}", choices.join(", ")))
}

/// Whether it can be put in a path of the API server as it is.
pub fn is_path_segment(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    is_plain && text.len() <= 253 && text.starts_with(|c: char| c.is_ascii_alphanumeric())
}

pub fn scaled_object(spec: &ScaledObjectSpec) -> Verdict {
    let (target, (group, version)) = (&spec.scale_target_ref, spec.scale_target_ref.group_and_version());
    ensure(is_path_segment(&target.name), "spec.scaleTargetRef.name", &target.name, "must name a workload")?;
    let is_version = (group.is_empty() || is_path_segment(group)) && is_path_segment(version);
    ensure(is_version, "spec.scaleTargetRef.apiVersion", &target.api_version, "must be such as apps/v1")?;
    ensure(is_path_segment(target.kind()), "spec.scaleTargetRef.kind", &target.kind, "must be such as Deployment")?;
    within("spec.pollingInterval", spec.polling_interval, 1..=i32::MAX)?;
    within("spec.cooldownPeriod", spec.cooldown_period, 0..=i32::MAX)?;
    within("spec.initialCooldownPeriod", spec.initial_cooldown_period, 0..=i32::MAX)?;
    within("spec.maxReplicaCount", spec.max_replica_count, 1..=i32::MAX)?;
    within("spec.minReplicaCount", spec.min_replica_count, 0..=spec.max())?;
    let idle = spec.idle_replica_count;
    let is_below = idle.is_none_or(|idle| (0..spec.min()).contains(&idle));
    ensure(is_below, "spec.idleReplicaCount", idle, "must be from 0 up, and below minReplicaCount")?;
    triggers(&spec.triggers, |trigger| match trigger.is_resource() {
        true if trigger.metric_type.is_empty() => {
            Err(FieldError::required("metricType", "Utilization or AverageValue"))
        }
        true => among("metricType", &trigger.metric_type, &["Utilization", "AverageValue"]),
        false => among("metricType", &trigger.metric_type, &["AverageValue", "Value"]),
    })?;
    if spec.triggers.iter().all(TriggerSpec::is_resource) {
        let remedy = "cpu and memory cannot wake a workload: set it to 1 or more, or add another trigger";
        ensure(spec.min() > 0, "spec.minReplicaCount", 0, remedy)?;
        if spec.fallback.is_some() {
            return Err(FieldError::forbidden("spec.fallback", "it needs a trigger other than cpu or memory"));
        }
    }
    fallback(spec).map_err(|problem| problem.under("spec.fallback"))?;
    modifiers(spec).map_err(|problem| problem.under("spec.advanced.scalingModifiers"))?;
    for (name, direction) in
        spec.behavior().iter().flat_map(|it| [("scaleUp", &it.scale_up), ("scaleDown", &it.scale_down)])
    {
        rules(direction)
            .map_err(|it| it.under(format!("spec.advanced.horizontalPodAutoscalerConfig.behavior.{name}")))?;
    }
    Ok(())
}

pub fn scaled_job(name: &str, spec: &ScaledJobSpec) -> Verdict {
    ensure(name.len() <= LONGEST_NAME, "metadata.name", name, "must be at most 63 characters")?;
    let template = &spec.job_target_ref["template"];
    let is_map = |value: &serde_json::Value| value.is_null() || value.is_object();
    if !template["spec"]["containers"][0].is_object()
        || !is_map(&template["metadata"])
        || !is_map(&template["metadata"]["labels"])
    {
        return Err(FieldError::required("spec.jobTargetRef.template", "a pod template with a container"));
    }
    within("spec.pollingInterval", spec.polling_interval, 1..=i32::MAX)?;
    for (field, count) in [
        ("minReplicaCount", spec.min_replica_count),
        ("maxReplicaCount", spec.max_replica_count),
        ("successfulJobsHistoryLimit", spec.successful_jobs_history_limit),
        ("failedJobsHistoryLimit", spec.failed_jobs_history_limit),
    ] {
        within(&format!("spec.{field}"), count, 0..=i32::MAX)?;
    }
    among("spec.rolloutStrategy", &spec.rollout_strategy, &["immediate", "gradual", "default"])?;
    among("spec.rollout.strategy", &spec.rollout.strategy, &["immediate", "gradual", "default"])?;
    among("spec.rollout.propagationPolicy", &spec.rollout.propagation_policy, &["background", "foreground"])?;
    let strategy = &spec.scaling_strategy;
    among("spec.scalingStrategy.strategy", &strategy.strategy, &["default", "accurate", "eager", "custom"])?;
    let calculation = &strategy.multiple_scalers_calculation;
    among("spec.scalingStrategy.multipleScalersCalculation", calculation, &["max", "min", "avg", "sum"])?;
    triggers(&spec.triggers, |trigger| {
        ensure(!trigger.is_resource(), "type", &trigger.type_, "it cannot start Jobs: remove it")?;
        ensure(trigger.metric_type.is_empty(), "metricType", &trigger.metric_type, "a ScaledJob has none: remove it")
    })
}

fn triggers(triggers: &[TriggerSpec], also: impl Fn(&TriggerSpec) -> Verdict) -> Verdict {
    let count = triggers.len();
    ensure((1..=MOST_TRIGGERS).contains(&count), "spec.triggers", count, "must have from 1 to 32 entries")?;
    let mut names = BTreeSet::new();
    let mut check = |trigger: &TriggerSpec| {
        if !TYPES.contains(&trigger.type_.as_str()) {
            return Err(unknown_type(&trigger.type_));
        }
        ensure(trigger.name.is_empty() || names.insert(trigger.name.clone()), "name", &trigger.name, "must be unique")?;
        let is_cacheable = !trigger.is_resource() && trigger.type_ != "cron";
        ensure(
            is_cacheable || !trigger.use_cached_metrics,
            "useCachedMetrics",
            true,
            "this type has no cache: remove it",
        )?;
        let kind = trigger.authentication_ref.as_ref().map_or("", |it| &it.kind);
        among("authenticationRef.kind", kind, &["TriggerAuthentication", "ClusterTriggerAuthentication"])?;
        also(trigger)
    };
    let mut each = triggers.iter().enumerate();
    each.try_for_each(|(at, trigger)| check(trigger).map_err(|problem| problem.under(format!("spec.triggers[{at}]"))))
}

fn fallback(spec: &ScaledObjectSpec) -> Verdict {
    let Some(fallback) = &spec.fallback else { return Ok(()) };
    within("failureThreshold", Some(fallback.failure_threshold), 0..=i32::MAX)?;
    within("replicas", Some(fallback.replicas), 0..=i32::MAX)?;
    let behavior = &fallback.behavior;
    let choices =
        ["static", "currentReplicas", "currentReplicasIfHigher", "currentReplicasIfLower", "scalingModifiers"];
    among("behavior", behavior, &choices)?;
    ensure(behavior != "scalingModifiers" || spec.modifiers().is_some(), "behavior", behavior, "it needs a formula")
}

fn modifiers(spec: &ScaledObjectSpec) -> Verdict {
    let modifiers = &spec.advanced.scaling_modifiers;
    if modifiers.formula.is_empty() {
        return ensure(*modifiers == Default::default(), "formula", "", "the other fields need one");
    }
    let (target, activation) = (&modifiers.target, &modifiers.activation_target);
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    ensure(number(target) >= Some(0.001), "target", target, "must be a number from 0.001 up")?;
    ensure(activation.is_empty() || number(activation).is_some(), "activationTarget", activation, "must be a number")?;
    among("metricType", &modifiers.metric_type, &["AverageValue", "Value"])?;
    serin_conditions::check_syntax(&modifiers.formula)
        .map_err(|it| FieldError::invalid("formula", &modifiers.formula, it))
}

fn rules(rules: &ScalingRules) -> Verdict {
    within("stabilizationWindowSeconds", rules.stabilization_window_seconds, 0..=3600)?;
    among("selectPolicy", &rules.select_policy, &["Max", "Min", "Disabled"])?;
    let is_fraction = rules.tolerance.as_ref().is_none_or(|it| parse_quantity(&it.to_string()) >= Some(0.0));
    ensure(is_fraction, "tolerance", &rules.tolerance, r#"must be a fraction, such as "0.05""#)?;
    ensure(rules.policies.len() <= MOST_POLICIES, "policies", rules.policies.len(), "must have at most 32 entries")?;
    for (at, policy) in rules.policies.iter().enumerate() {
        let (path, type_) = (|field| format!("policies[{at}].{field}"), &policy.type_);
        ensure(["Pods", "Percent"].contains(&type_.as_str()), &path("type"), type_, "must be Pods or Percent")?;
        within(&path("value"), Some(policy.value), 1..=i32::MAX)?;
        within(&path("periodSeconds"), Some(policy.period_seconds), 1..=LONGEST_PERIOD_SECONDS)?;
    }
    Ok(())
}
