//! What a user writes under `serin/compare`, checked and with its defaults.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use serin_crds::{Authentication, FieldError, PrometheusMetric, WebMetricHeader, decode, duration};

use super::statistics::Design;

const MAX_CHECKS: usize = 8;
/// One query then covers a whole test, within Prometheus's 11,000 points.
const MAX_INTERVALS: i64 = 5000;
const MAX_SELECTOR: usize = 4096;
const LONGEST_NAME: usize = 40;
const MATCHER: &str = r#"\s*[a-zA-Z_][a-zA-Z0-9_]*\s*(=|!=|=~|!~)\s*("([^"\\\n]|\\.)*"|'([^'\\\n]|\\.)*'|`[^`]*`)\s*"#;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    prometheus: Server,
    canary: String,
    stable: String,
    checks: Vec<WrittenCheck>,
    alpha: Option<Number>,
    step: Option<String>,
    delay: Option<String>,
    max_duration: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Server {
    address: String,
    headers: Vec<WebMetricHeader>,
    authentication: Authentication,
    timeout: Option<i64>,
    insecure: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenCheck {
    name: String,
    requests: Option<String>,
    errors: Option<String>,
    histogram: Option<String>,
    quantile: Option<Number>,
    tolerance: Option<Number>,
    burst: Option<Number>,
}

/// An argument makes it text, and people write `0.5%`.
type Number = Value;

pub(super) struct Settings {
    /// Without a query.
    pub(super) server: PrometheusMetric,
    /// The label matchers of canary and stable.
    pub(super) sides: [String; 2],
    pub(super) checks: Vec<Check>,
    /// These three are in seconds.
    pub(super) step: i64,
    pub(super) delay: i64,
    pub(super) max_duration: i64,
}

pub(super) struct Check {
    pub(super) name: String,
    pub(super) source: Source,
    pub(super) design: Design,
}

pub(super) enum Source {
    Rate { errors: Selector, requests: Selector },
    Latency { buckets: Selector, quantile: f64 },
}

pub(super) struct Selector {
    pub(super) name: String,
    pub(super) matchers: String,
}

/// One label matcher, such as `code=~"5.."`.
pub(super) struct Matcher<'a> {
    pub(super) text: &'a str,
    pub(super) label: &'a str,
    pub(super) operator: &'a str,
    /// Without its quotes.
    pub(super) value: &'a str,
}

/// `list` is a selector's or a side's matchers, which have been validated.
pub(super) fn split_matchers(list: &str) -> Vec<Matcher<'_>> {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(MATCHER).ok());
    let matchers = PATTERN.iter().flat_map(|pattern| pattern.captures_iter(list)).filter_map(|captures| {
        let (whole, operator, quoted) = (captures.get(0)?, captures.get(1)?, captures.get(2)?);
        Some(Matcher {
            text: whole.as_str().trim(),
            label: list[whole.start()..operator.start()].trim(),
            operator: operator.as_str(),
            value: &list[quoted.start() + 1..quoted.end() - 1],
        })
    });
    matchers.collect()
}

impl Selector {
    fn parse(path: &str, text: &str) -> Result<Self, FieldError> {
        let (name, rest) = text.trim().split_once('{').unwrap_or((text.trim(), "}"));
        let is_name = name.trim_end().chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c));
        let matchers =
            rest.strip_suffix('}').and_then(|inner| if inner.trim().is_empty() { Some("") } else { matchers(inner) });
        let detail = r#"must select a counter, such as http_requests_total{code=~"5.."}, with no function or range"#;
        match matchers.filter(|_| is_name && !name.is_empty()) {
            Some(matchers) => Ok(Self { name: name.trim_end().into(), matchers: matchers.into() }),
            None => Err(FieldError::invalid(path, text, detail)),
        }
    }

    pub(super) fn of_side(&self, side: &str) -> String {
        format!("{}{{{side},{}}}", self.name, self.matchers)
    }
}

/// Without a comma at the end.
fn matchers(text: &str) -> Option<&str> {
    static LIST: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&format!("^{MATCHER}(,{MATCHER})*$")).ok());
    let text = text.trim().trim_end_matches(',');
    (text.len() <= MAX_SELECTOR && LIST.as_ref()?.is_match(text)).then_some(text)
}

fn number(path: &str, given: &Option<Number>, usual: f64, [least, most]: [f64; 2]) -> Result<f64, FieldError> {
    let Some(given) = given else { return Ok(usual) };
    let written = |text: &str| match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
        None => text.trim().parse().ok(),
    };
    let number = given.as_f64().or_else(|| written(given.as_str()?)).filter(|it| (least..=most).contains(it));
    number.ok_or_else(|| FieldError::invalid(path, given, format!("must be a number from {least} to {most}")))
}

fn seconds(path: &str, given: &Option<String>, usual: i64, least: i64) -> Result<i64, FieldError> {
    let Some(given) = given else { return Ok(usual) };
    let parsed = duration::parse(given).ok().filter(|span| span.subsec_nanos() == 0).map(|span| span.as_secs());
    let detail = format!("must be whole seconds, from {least}s to a week, such as 30s");
    parsed.filter(|it| (least..=7 * 86_400).contains(it)).ok_or_else(|| FieldError::invalid(path, given, detail))
}

impl Settings {
    pub(super) fn parse(settings: &Value) -> Result<Self, FieldError> {
        let written: Written = decode::from_json_strict("", &settings.to_string())?;
        let side = |path: &str, text: &str| {
            let detail = r#"must be label matchers, such as rollouts_pod_template_hash="{{args.hash}}""#;
            matchers(text).map(String::from).ok_or_else(|| FieldError::invalid(path, text, detail))
        };
        let sides = [side("canary", &written.canary)?, side("stable", &written.stable)?];
        if !(1..=MAX_CHECKS).contains(&written.checks.len()) {
            return Err(FieldError::required("checks", format!("give from 1 to {MAX_CHECKS}")));
        }
        let (alpha, mut names) = (number("alpha", &written.alpha, 0.05, [1e-6, 0.5])?, HashSet::new());
        let check = |(at, check): (usize, &WrittenCheck)| {
            let is_sound = (1..=LONGEST_NAME).contains(&check.name.len()) && names.insert(check.name.clone());
            let unsound = || {
                FieldError::invalid("name", &check.name, format!("must be unique, and 1 to {LONGEST_NAME} bytes long"))
            };
            let checked = if is_sound { check.parse(alpha, written.checks.len()) } else { Err(unsound()) };
            checked.map_err(|error| error.under(format_args!("checks[{at}]")))
        };
        let checks = written.checks.iter().enumerate().map(check).collect::<Result<_, _>>()?;
        let step = seconds("step", &written.step, 30, 1)?;
        let max_duration = seconds("maxDuration", &written.max_duration, 60 * step, 3 * step)?;
        if max_duration / step > MAX_INTERVALS {
            return Err(FieldError::invalid(
                "maxDuration",
                &written.max_duration,
                format!("must be at most {MAX_INTERVALS} steps"),
            ));
        }
        let Server { address, headers, authentication, timeout, insecure } = written.prometheus;
        let server =
            PrometheusMetric { address, headers, authentication, timeout, insecure, ..PrometheusMetric::default() };
        Ok(Self { server, sides, checks, step, delay: seconds("delay", &written.delay, 30, 0)?, max_duration })
    }
}

impl WrittenCheck {
    fn parse(&self, alpha: f64, checks: usize) -> Result<Check, FieldError> {
        let (source, usual_tolerance) = match (&self.errors, &self.requests, &self.histogram) {
            (Some(errors), Some(requests), None) if self.quantile.is_none() => (
                Source::Rate {
                    errors: Selector::parse("errors", errors)?,
                    requests: Selector::parse("requests", requests)?,
                },
                0.005,
            ),
            (None, None, Some(histogram)) => {
                let quantile = number("quantile", &self.quantile, 0.95, [0.75, 0.999])?;
                (
                    Source::Latency { buckets: Selector::parse("histogram", histogram)?, quantile },
                    (1.0 - quantile) / 2.0,
                )
            }
            _ => {
                return Err(FieldError::required(
                    "",
                    "give either errors and requests, or histogram and perhaps quantile",
                ));
            }
        };
        let design = Design {
            // Any one check aborts, so they share alpha; all have to pass, so each has the whole of it for that.
            false_abort: alpha / checks as f64,
            false_pass: alpha,
            tolerance: number("tolerance", &self.tolerance, usual_tolerance, [1e-6, 0.4])?,
            burst: number("burst", &self.burst, 5.0, [1.0, 1000.0])?,
        };
        Ok(Check { name: self.name.clone(), source, design })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(patch: Value, check: Value) -> Result<Settings, FieldError> {
        let mut rate =
            json!({"name": "errors", "requests": "requests_total", "errors": r#" requests_total { code=~"5..", } "#});
        json_patch::merge(&mut rate, &check);
        let mut settings = json!({"canary": r#"hash="a,}""#, "stable": "hash='b'", "checks": [rate]});
        json_patch::merge(&mut settings, &patch);
        Settings::parse(&settings)
    }

    #[test]
    fn a_side_is_added_to_each_selector() {
        let settings = parse(json!({}), json!({"tolerance": "0.25 %"})).unwrap();
        let Check { source: Source::Rate { errors, requests }, design, .. } = &settings.checks[0] else { panic!() };
        assert_eq!(errors.of_side(&settings.sides[0]), r#"requests_total{hash="a,}",code=~"5.."}"#);
        assert_eq!((&*requests.of_side(&settings.sides[1]), design.tolerance), ("requests_total{hash='b',}", 0.0025));
    }

    #[test]
    fn each_fault_is_named_by_its_field() {
        for (patch, check, expected) in [
            (json!({"canary": "abc"}), json!({}), "canary: Invalid value"),
            (json!({"stable": r#"a="b"} or up{c="d""#}), json!({}), "stable: Invalid value"),
            (json!({"checks": []}), json!({}), "checks: Required value"),
            (json!({"prometheus": {"query": "up"}}), json!({}), "prometheus.query: Invalid value: unknown field"),
            (json!({"prometheus": {"authentication": {"google": {}}}}), json!({}), "authentication.google: unknown"),
            (json!({"step": "500ms"}), json!({}), "step: Invalid value"),
            (json!({"step": "1s", "maxDuration": "2h"}), json!({}), "at most 5000 steps"),
            (json!({"alpha": "NaN"}), json!({}), "alpha: Invalid value"),
            (json!({}), json!({"errors": "rate(a[1m])"}), "checks[0].errors: Invalid value"),
            (json!({}), json!({"histogram": "a_bucket"}), "give either"),
            (json!({}), json!({"tolerance": 5}), "checks[0].tolerance: Invalid value: 5"),
        ] {
            let error = parse(patch, check).err().unwrap().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
