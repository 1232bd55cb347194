//! Checks the spec of a run, and reduces each metric to the numbers that schedule and assess it.

mod budget;
mod patterns;

use std::collections::HashSet;

use jiff::SignedDuration;
use serin_crds::{AnalysisRunSpec, FieldError, IntOrString, Metric, duration};

use self::budget::Exhausted;
pub use self::budget::{ValidationBudget, check_spec_size};
pub(crate) use self::budget::{check_decoded_bytes, estimate_decoded_bytes};
use self::patterns::PatternError;
use crate::arguments::Substitution;
use crate::providers;
use crate::text::excerpt;

pub(crate) const MAX_METRICS: usize = 100;
pub(crate) const MAX_ARGS: usize = 500;
/// Of `dryRun`, and of `measurementRetention`.
pub(crate) const MAX_RULES: usize = 100;
/// Of a metric's name, and of a rule's pattern, in bytes.
const MAX_NAME: usize = 1024;

const DEFAULT_ERROR_LIMIT: i32 = 4;
const DEFAULT_RETENTION: usize = 10;
/// What scheduling sees of a secret argument.
pub(crate) const SECRET_STAND_IN: &str = "temp-for-secret";

/// A valid metric, with its arguments and defaults in place.
#[derive(Debug)]
pub(crate) struct MetricPlan {
    pub(crate) name: String,
    pub(crate) initial_delay: SignedDuration,
    pub(crate) interval: SignedDuration,
    /// `None` if the metric is measured until something ends the run.
    pub(crate) count: Option<i32>,
    pub(crate) failure_limit: Option<i32>,
    pub(crate) success_limit: Option<i32>,
    pub(crate) inconclusive_limit: i32,
    pub(crate) error_limit: i32,
    pub(crate) dry_run: bool,
    pub(crate) retention: usize,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Invalid {
    #[error("Unable to resolve metric arguments: {0}")]
    Arguments(String),
    #[error("Analysis spec invalid: {0}")]
    Run(String),
    #[error("Analysis spec invalid: metrics[{index}]: {problem}")]
    Metric { index: usize, problem: String },
}

/// Checks the run that a Rollout would create. Only background analysis `may_be_endless`.
pub fn validate_for_rollout(spec: &AnalysisRunSpec, may_be_endless: bool) -> Result<(), FieldError> {
    ValidationBudget::default().validate_run(spec, may_be_endless)
}

impl ValidationBudget {
    /// As [`validate_for_rollout`], for one of several analyses that share this budget.
    pub fn validate_run(&mut self, spec: &AnalysisRunSpec, may_be_endless: bool) -> Result<(), FieldError> {
        let message = match plan_within(spec, self) {
            Err(Invalid::Arguments(problem) | Invalid::Run(problem)) => problem,
            // An index into the merged metrics would mean nothing to the author of a template.
            Err(Invalid::Metric { index, problem }) => {
                format!("metric '{}': {problem}", excerpt(&spec.metrics[index].name))
            }
            Ok(metrics) => match metrics.iter().find(|metric| metric.count.is_none() && !may_be_endless) {
                Some(endless) => format!(
                    "metric '{}' runs indefinitely: give it a count above 0, or use it in background analysis",
                    excerpt(&endless.name)
                ),
                None => return Ok(()),
            },
        };
        Err(FieldError { path: "templates".into(), message })
    }
}

/// A plan for each of the spec's metrics, in their order.
pub(crate) fn plan(spec: &AnalysisRunSpec) -> Result<Vec<MetricPlan>, Invalid> {
    plan_within(spec, &mut ValidationBudget::default())
}

fn plan_within(spec: &AnalysisRunSpec, budget: &mut ValidationBudget) -> Result<Vec<MetricPlan>, Invalid> {
    for (field, length, limit) in [
        ("metrics", spec.metrics.len(), MAX_METRICS),
        ("args", spec.args.len(), MAX_ARGS),
        ("dryRun", spec.dry_run.len(), MAX_RULES),
        ("measurementRetention", spec.measurement_retention.len(), MAX_RULES),
    ] {
        if length > limit {
            return Err(Invalid::Run(format!("{field}: has {length} entries; keep at most {limit}")));
        }
    }
    if spec.metrics.is_empty() {
        return Err(Invalid::Run("no metrics specified".into()));
    }
    let exhausted = |error: Exhausted| Invalid::Run(error.to_string());
    let spec_bytes = estimate_decoded_bytes(spec);
    check_decoded_bytes(spec_bytes).map_err(Invalid::Run)?;
    budget.spend(spec_bytes).map_err(exhausted)?;
    let mut substitution = Substitution::new(&spec.args, |_| Some(SECRET_STAND_IN)).map_err(Invalid::Arguments)?;
    let resolved = spec.metrics.iter().map(|metric| substitution.metric(metric));
    let resolved = resolved.collect::<Result<Vec<_>, _>>().map_err(Invalid::Arguments)?;
    budget.spend(substitution.get_inserted_bytes()).map_err(exhausted)?;

    let mut names = HashSet::new();
    let mut plans = Vec::new();
    for (index, metric) in resolved.iter().enumerate() {
        let plan = if names.insert(&metric.name) {
            plan_metric(metric)
        } else {
            Err(format!("duplicate name '{}'", excerpt(&metric.name)))
        };
        plans.push(plan.map_err(|problem| Invalid::Metric { index, problem })?);
    }
    for (index, rule) in spec.dry_run.iter().enumerate() {
        apply_rule(&rule.metric_name, &mut plans, budget, |plan| plan.dry_run = true)
            .map_err(|problem| Invalid::Run(format!("dryRun[{index}]: {problem}")))?;
    }
    for (index, rule) in spec.measurement_retention.iter().enumerate() {
        let retention = usize::try_from(rule.limit).ok().filter(|limit| *limit > 0).unwrap_or(DEFAULT_RETENTION);
        apply_rule(&rule.metric_name, &mut plans, budget, |plan| plan.retention = retention)
            .map_err(|problem| Invalid::Run(format!("measurementRetention[{index}]: {problem}")))?;
    }
    Ok(plans)
}

fn plan_metric(metric: &Metric) -> Result<MetricPlan, String> {
    let count = number(&metric.count).unwrap_or(0);
    let failures = number(&metric.failure_limit).unwrap_or(0);
    let successes = number(&metric.consecutive_success_limit).unwrap_or(0);
    let inconclusive_limit = number(&metric.inconclusive_limit).unwrap_or(0);
    let error_limit = number(&metric.consecutive_error_limit).unwrap_or(DEFAULT_ERROR_LIMIT);

    let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(rule.to_owned()) };
    require(successes >= 0, "consecutiveSuccessLimit must be >= 0")?;
    require(failures >= -1, "failureLimit must be >= 0, or -1 to be disabled")?;
    require(failures >= 0 || successes > 0, "failureLimit and consecutiveSuccessLimit cannot both be disabled")?;
    require(inconclusive_limit >= 0, "inconclusiveLimit must be >= 0")?;
    require(error_limit >= 0, "consecutiveErrorLimit must be >= 0")?;
    if count > 0 {
        if failures >= 0 && count - failures < successes {
            return Err(format!(
                "count ({count}) must be >= failureLimit + consecutiveSuccessLimit ({failures} + {successes}) \
                 if both >= 0"
            ));
        }
        require(count >= successes, "count must be >= consecutiveSuccessLimit")?;
        require(count >= inconclusive_limit, "count must be >= inconclusiveLimit")?;
    }
    require(count <= 1 || !metric.interval.is_empty(), "interval must be specified when count > 1")?;
    if metric.name.len() > MAX_NAME {
        return Err(format!("name must be at most {MAX_NAME} bytes long"));
    }
    let interval = optional_duration("interval", &metric.interval)?;
    let initial_delay = optional_duration("initialDelay", &metric.initial_delay)?;
    providers::validate(metric)?;

    Ok(MetricPlan {
        name: metric.name.clone(),
        initial_delay,
        interval,
        count: if count > 0 { Some(count) } else { metric.interval.is_empty().then_some(1) },
        failure_limit: (failures >= 0).then_some(failures),
        success_limit: (successes > 0).then_some(successes),
        inconclusive_limit,
        error_limit,
        dry_run: false,
        retention: DEFAULT_RETENTION,
    })
}

/// As in Argo, text that is not a number reads as 0.
fn number(field: &Option<IntOrString>) -> Option<i32> {
    field.as_ref().map(|value| match value {
        IntOrString::Int(number) => *number,
        IntOrString::String(text) => {
            text.parse::<i64>().map_or(0, |n| n.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
        }
    })
}

fn optional_duration(field: &str, text: &str) -> Result<SignedDuration, String> {
    if text.is_empty() {
        return Ok(SignedDuration::ZERO);
    }
    duration::parse(text)
        .map_err(|_| format!("invalid {field} string: \"{}\" is not a duration such as 30s or 1h30m", excerpt(text)))
}

fn apply_rule(
    pattern: &str,
    plans: &mut [MetricPlan],
    budget: &mut ValidationBudget,
    apply: impl Fn(&mut MetricPlan),
) -> Result<(), String> {
    let names = plans.iter().map(|plan| plan.name.as_str());
    let found = if pattern.len() <= MAX_NAME {
        patterns::find_matches(pattern, names, budget)
    } else {
        Err(PatternError::Malformed)
    };
    let indexes = found.map_err(|error| match error {
        PatternError::Exhausted => Exhausted.to_string(),
        PatternError::Malformed => format!(
            "metricName '{}' is not a regular expression, or is too large; '.*' matches every metric",
            excerpt(pattern)
        ),
    })?;
    if indexes.is_empty() {
        return Err(format!("Rule didn't match any metric name(s): correct or remove '{}'", excerpt(pattern)));
    }
    for index in indexes {
        apply(&mut plans[index]);
    }
    Ok(())
}

#[cfg(test)]
mod tests;
