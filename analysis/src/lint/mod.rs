//! Finds the traps in an analysis before it runs, by trying its conditions on what its provider can answer.

mod no_data_samples;
mod promql;

use jiff::Timestamp;
use serin_conditions::Guards;
use serin_crds::{AnalysisPhase, AnalysisRunSpec, Metric, MetricProvider};

use crate::arguments::Substitution;
use crate::measure::{MissingData, phase};
use crate::no_data::{self, Policies};
use crate::providers::{Reading, Value};
use crate::validation::{self, Invalid, MetricPlan, SECRET_STAND_IN};
use crate::{compare, job, run};

/// Longer than the lists that conditions index in practice.
const SAMPLE_LENGTH: usize = 32;
/// Replaces a condition that is an argument with no value. Such a metric's conditions are not checked.
const CONDITION_STAND_IN: &str = "'stand-in' != ''";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// It cannot work.
    Error,
    /// It works, but may pass or abort a release for the wrong reason.
    Warning,
    /// It is valid, but behaves differently than under Argo Rollouts or an earlier version of Serin.
    Info,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub severity: Severity,
    /// Its position among the spec's metrics, unless it is about the whole.
    pub metric: Option<usize>,
    /// Of the metric. It may be empty.
    pub field: &'static str,
    pub message: String,
}

/// A value for the argument `name`, by the field of `json` that it fills.
pub fn stand_in(json: &str, name: &str) -> &'static str {
    const BY_FIELD: [(&[&str], &str); 8] = [
        (&["maxDuration"], "1h"),
        (&["interval", "initialDelay", "step", "delay"], "1m"),
        (&["alpha", "tolerance"], "0.01"),
        (&["quantile"], "0.9"),
        (&["canary", "stable"], r#"label="value""#),
        (&["errors", "requests", "histogram"], "name"),
        (&["failureLimit", "inconclusiveLimit"], "0"),
        (&["successCondition", "failureCondition"], CONDITION_STAND_IN),
    ];
    let json = json.replace(' ', "");
    let fills = |field: &&str| json.contains(&format!(r#""{field}":"{{{{args.{name}}}}}""#));
    // A count has to exceed its limits, and can do so only with an interval.
    let other = if fills(&"count") && json.contains(r#""interval":"#) { "1000" } else { "1" };
    BY_FIELD.iter().find(|(fields, _)| fields.iter().any(fills)).map_or(other, |(_, value)| value)
}

/// Every argument that is not a secret has to have a value. `fallback` is the controller's own policy.
pub fn check(
    spec: &AnalysisRunSpec,
    policies: &Policies,
    fallback: Option<no_data::NoData>,
    now: Timestamp,
) -> Vec<Finding> {
    let error = |metric, message| vec![Finding { severity: Severity::Error, metric, field: "", message }];
    let plans = match validation::plan(spec) {
        Ok(plans) => plans,
        Err(Invalid::Metric { index, problem }) => return error(Some(index), problem),
        Err(Invalid::Arguments(problem) | Invalid::Run(problem)) => return error(None, problem),
    };
    let resolved = |metric| Substitution::new(&spec.args, |_| Some(SECRET_STAND_IN)).ok()?.metric(metric).ok();
    let mut findings = Vec::new();
    for (at, (metric, plan)) in spec.metrics.iter().map(resolved).zip(&plans).enumerate() {
        let mut note =
            |severity, field, message: String| findings.push(Finding { severity, metric: Some(at), field, message });
        let Some(metric) = metric else { continue };
        check_settings(&metric, plan, &mut note);
        let policy = policies.of_any(&[&plan.name, &spec.metrics[at].name]);
        let policy = no_data::select_policy(&metric, policy, fallback);
        let conditions = [&metric.success_condition, &metric.failure_condition];
        if conditions.iter().any(|condition| condition.contains(SECRET_STAND_IN) || *condition == CONDITION_STAND_IN) {
            continue;
        }
        check_conditions(&metric, policy.is_some_and(|policy| policy != no_data::NoData::Conditions), now, &mut note);
        if policy.is_none() {
            check_default_wait(&metric, now, &mut note);
        }
    }
    findings
}

/// Describes each metric that a promotion waits for when `spec` is a background analysis. `None` if `spec` is invalid.
pub fn describe_awaited_metrics(spec: &AnalysisRunSpec) -> Option<Vec<String>> {
    let descriptions = run::list_pending_metrics(spec, &Default::default(), None)?.into_iter().map(|metric| {
        let outcome = if metric.max_duration.is_some() { "the result" } else { "one successful measurement" };
        let mut description = format!("{outcome} of metric {:?}", metric.name);
        if metric.initial_delay.is_positive() {
            description += &format!(" (after its initialDelay of {:#})", metric.initial_delay);
        }
        description
    });
    Some(descriptions.collect())
}

/// Reports the cases of missing data that the conditions alone would pass, and in which the metric waits.
fn check_default_wait(metric: &Metric, now: Timestamp, note: &mut impl FnMut(Severity, &'static str, String)) {
    let waits = |(_, reading): &(&str, Reading)| {
        matches!(phase(metric, &reading.value, now), Ok(AnalysisPhase::Successful))
            && MissingData::find_unguarded(metric, reading).is_some()
    };
    let samples = no_data_samples::build_samples(&metric.provider);
    let mut cases: Vec<_> = samples.into_iter().filter(waits).map(|(case, _)| case).collect();
    cases.dedup();
    let conditions = [metric.success_condition.as_str(), &metric.failure_condition];
    if metric.provider.web.is_some() && Guards::find(conditions).members.has_untested_list() {
        cases.push("an empty list in the reply");
    }
    if !cases.is_empty() {
        let has_only_failure = metric.success_condition.is_empty() && !metric.failure_condition.is_empty();
        let message = format!(
            "on {} the metric waits for data and then pauses the update, where Argo Rollouts passes; to pass, test for \
             that case in the condition, or set the annotation {}",
            cases.join(" or "),
            no_data::ANNOTATION
        );
        note(Severity::Info, if has_only_failure { "failureCondition" } else { "successCondition" }, message);
    }
}

/// For each metric of a valid spec, whether it is a dry run, whose verdict does not count.
pub fn dry_runs(spec: &AnalysisRunSpec) -> Vec<bool> {
    validation::plan(spec).unwrap_or_default().iter().map(|plan| plan.dry_run).collect()
}

fn check_settings(metric: &Metric, plan: &MetricPlan, note: &mut impl FnMut(Severity, &'static str, String)) {
    let mut warn = |field, message: &str| note(Severity::Warning, field, message.into());
    let has_conditions = !metric.success_condition.is_empty() || !metric.failure_condition.is_empty();
    match (job::runs_pods(&metric.provider), has_conditions) {
        (true, true) => warn("successCondition", "conditions do not apply to a Job or JobSet; remove them"),
        (false, false) if metric.provider.web.is_none() && !metric.provider.plugin.contains_key(compare::PLUGIN) => {
            warn("successCondition", "there is no condition, so every answer passes if it has data; add one");
        }
        _ => {}
    }
    if plan.success_limit.is_none() && plan.count.zip(plan.failure_limit).is_some_and(|(count, limit)| limit >= count) {
        warn("failureLimit", "it allows every measurement to fail, so the metric never does; set it below count");
    }
    if metric.provider.web.as_ref().is_some_and(|web| !web.json_path.is_empty() && !web.json_path.contains('{')) {
        warn("provider.web.jsonPath", "without braces it is text and not a path; write it as {$.field}");
    }
}

/// What a provider's answers look like, where its settings tell: one with data, and those with none.
fn answers(provider: &MetricProvider) -> Option<(Value, Vec<(&'static str, Value)>)> {
    let (list, empty) = (Value::Vector(vec![0.5; SAMPLE_LENGTH]), ("an empty result", Value::Vector(Vec::new())));
    Some(match provider {
        MetricProvider { prometheus: Some(it), .. } if it.range_query.is_none() && promql::is_scalar(&it.query) => {
            (Value::Scalar(0.5), vec![("NaN", Value::Scalar(f64::NAN))])
        }
        MetricProvider { prometheus: Some(it), .. } if it.range_query.is_none() && promql::may_be_scalar(&it.query) => {
            return None;
        }
        MetricProvider { prometheus: Some(it), .. } => {
            let nan = promql::may_be_nan(&it.query).then(|| ("NaN", Value::Vector(vec![f64::NAN])));
            (list, promql::may_be_empty(&it.query).then_some(empty).into_iter().chain(nan).collect())
        }
        MetricProvider { graphite: Some(_), .. } => (list, vec![empty]),
        MetricProvider { datadog: Some(it), .. }
            if it.queries.values().chain([&it.query]).all(|query| !query.contains(" by ")) =>
        {
            (Value::Scalar(0.5), vec![("no data", Value::Json(serde_json::Value::Null))])
        }
        _ => return None,
    })
}

fn check_conditions(
    metric: &Metric,
    has_policy: bool,
    now: Timestamp,
    note: &mut impl FnMut(Severity, &'static str, String),
) {
    let given = [("successCondition", &metric.success_condition), ("failureCondition", &metric.failure_condition)];
    let given: Vec<_> = given.into_iter().filter(|(_, condition)| !condition.is_empty()).collect();
    if let Some((field, error)) =
        given.iter().find_map(|(field, it)| Some((field, serin_conditions::check_syntax(it).err()?)))
    {
        return note(Severity::Error, field, error.to_string());
    }
    let (Some(&(first, _)), Some((usual, lacking))) = (given.first(), answers(&metric.provider)) else { return };
    if let Err(failed) = phase(metric, &usual, now) {
        let (other, advice) = match usual {
            Value::Scalar(_) => {
                (Value::Vector(vec![0.5]), "result is a number here, and not a list; write result, without [0]")
            }
            _ => (
                Value::Scalar(0.5),
                "result is a list, even of one series, and so is default(result, …); write result[0]",
            ),
        };
        let message = if phase(metric, &other, now).is_ok() { advice.into() } else { failed.error.to_string() };
        return note(Severity::Error, failed.field, message);
    }
    let remedy = format!("choose with the annotation {}: wait, pause, fail or pass", no_data::ANNOTATION);
    let describe = |(what, answer): (&str, Value)| {
        let reading = Reading::of(answer);
        let outcome = match phase(metric, &reading.value, now) {
            Err(_) => "is an error, and several in a row abort the release",
            // A condition that tests for the case fails on purpose.
            Ok(AnalysisPhase::Failed) if MissingData::find_unguarded(metric, &reading).is_some() => {
                "fails, and aborts the release"
            }
            Ok(_) => return None,
        };
        Some(format!("{what} {outcome}"))
    };
    let outcomes: Vec<_> = lacking.into_iter().filter(|_| !has_policy).filter_map(describe).collect();
    if !outcomes.is_empty() {
        note(Severity::Warning, first, format!("when the canary has no traffic, {}; {remedy}", outcomes.join("; ")));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::parse;

    fn findings(metric: Value, policy: Option<&str>) -> String {
        let mut whole = json!({"name": "m", "provider": {"prometheus": {"query": "sum(a) / sum(b)"}}});
        json_patch::merge(&mut whole, &metric);
        let found =
            check(&parse(json!({"metrics": [whole]})), &Policies::parse(policy).unwrap(), None, Timestamp::UNIX_EPOCH);
        found.iter().map(|it| format!("{} {}: {}\n", it.severity, it.field, it.message)).collect()
    }

    #[test]
    fn each_trap_is_found() {
        let success = |condition: &str| json!({"successCondition": condition});
        let of = |provider: Value, condition: &str| json!({"successCondition": condition, "provider": provider});
        let datadog = json!({"prometheus": null, "datadog": {"query": "avg:a{*}"}});
        for (metric, expected) in [
            (success("result < 0.01"), "error successCondition: result is a list"),
            (success("default(result, 0) < 0.01"), "write result[0]"),
            (success("result[0] <"), "error successCondition: "),
            (success("reslt[0] < 1"), "reslt"),
            (success("result[0] < 0.05"), "an empty result is an error"),
            (success("result[0] < 0.05"), "NaN fails"),
            (success("all(result, # < 0.05)"), "info successCondition: on an empty result the metric waits"),
            (
                json!({"failureCondition": "result[0] > 0.05"}),
                "warning failureCondition: when the canary has no traffic, an empty result is an error, and several in a row abort the release; choose",
            ),
            (success("result[0] >= 0.9 || len(result) == 0"), "an empty result is an error"),
            (success("result[0] < args.limit"), "write an argument as {{args.NAME}}"),
            (json!({}), "every answer passes"),
            (json!({"count": 3, "interval": "1m", "failureLimit": 3}), "warning failureLimit"),
            (json!({"count": 3}), "error : interval must be specified"),
            (of(json!({"prometheus": {"query": "scalar(sum(a))"}}), "result[0] < 1"), "result is a number here"),
            (of(datadog, "result < 1"), "no data is an error"),
            (of(json!({"prometheus": null, "job": {"spec": {}}}), "result"), "do not apply"),
            (of(json!({"prometheus": null, "web": {"url": "a", "jsonPath": "$.a"}}), "result"), "without braces"),
        ] {
            let found = findings(metric.clone(), None);
            assert!(found.contains(expected), "{metric}: {found}");
        }
    }

    #[test]
    fn stand_ins_raise_no_alarm() {
        let metric = json!({
            "name": "m", "count": "{{args.count}}", "interval": "{{ args.every }}", "failureLimit": 2,
            "successCondition": "{{args.test}}", "provider": {"prometheus": {"query": "up"}},
        });
        let args = ["count", "every", "test"].map(|it| json!({"name": it, "value": stand_in(&metric.to_string(), it)}));
        let spec = parse(json!({"metrics": [metric], "args": args}));
        assert_eq!(check(&spec, &Policies::default(), None, Timestamp::UNIX_EPOCH), []);
    }

    #[test]
    fn what_has_been_thought_about_is_left_alone() {
        let query = |query: &str, condition: &str| json!({"successCondition": condition, "provider": {"prometheus": {"query": query}}});
        for (metric, policy) in [
            (query("sum(a)", "result[0] < 0.05"), Some("wait")),
            (query("sum(a)", "len(result) == 0 || isNaN(result[0]) || result[0] < 0.05"), None),
            (query("sum(rate(a[1m])) or vector(0)", "result[0] < 0.05"), None),
            (query("scalar(a) / scalar(b)", "result < 1"), None),
            (query("scalar(a) * b", "result[0] < 1"), None),
        ] {
            assert_eq!(findings(metric.clone(), policy), "", "{metric}");
        }
    }

    #[test]
    fn metrics_that_wait_by_default_are_reported_for_each_provider() {
        let cloud_watch = json!({"cloudWatch": {"metricDataQueries": [{"id": "a", "expression": "b"}]}});
        let web = json!({"web": {"url": "http://a"}});
        for (provider, condition, expected) in [
            (json!({"prometheus": {"query": "a / b"}}), "!(result[0] > 1)", Some("NaN")),
            (json!({"prometheus": {"query": "sum by (pod) (a)"}}), "result[0] < 0.1", Some("NaN among other values")),
            (json!({"datadog": {"query": "a"}}), "result != 1", Some("an empty result")),
            (json!({"datadog": {"query": "a"}}), "default(result, 0) < 1", None),
            (
                json!({"datadog": {"apiVersion": "v2", "query": "a by {b}"}}),
                "result[0] < 1",
                Some("a group with no value"),
            ),
            (json!({"newRelic": {"query": "a"}}), "result.errors != 1", Some("an empty result")),
            (json!({"graphite": {"query": "a"}}), "all(result, # < 1)", Some("an empty result")),
            (json!({"influxdb": {"query": "a"}}), "!(result[0] > 1)", Some("NaN")),
            (cloud_watch.clone(), "len(result) > 0 && all(result[0].Values, # < 1)", Some("an empty result")),
            (cloud_watch, "len(result[0].Values) == 0 || result[0].Values[0] < 1", None),
            (web.clone(), "result.state != 'red'", Some("an empty result")),
            (web.clone(), "all(result.rows, # < 1)", Some("an empty list in the reply")),
            (web.clone(), "len(result.rows) > 0 && all(result.rows, # < 1)", None),
            (web, "", None),
        ] {
            let spec = parse(json!({"metrics": [{"name": "m", "successCondition": condition, "provider": provider}]}));
            let find_info = |policy| {
                let findings = check(&spec, &Policies::default(), policy, Timestamp::UNIX_EPOCH);
                let info = findings.into_iter().find(|finding| finding.severity == Severity::Info)?;
                Some(info.message.strip_prefix("on ")?.split_once(" the metric waits")?.0.to_owned())
            };
            assert_eq!(find_info(None).as_deref(), expected, "{provider} {condition}");
            assert_eq!(find_info(Some(no_data::NoData::Conditions)), None, "{provider} {condition}");
        }
    }
}
