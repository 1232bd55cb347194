//! `serin/compare`: judges a canary against stable, from Prometheus.
//!
//! One measurement is one sequential test. It stays `Running` from look to look, with all that it knows in its metadata.

mod counts;
mod error_selector;
mod label_values;
mod settings;
mod statistics;
mod words;

use std::collections::BTreeMap;

use futures::future::{try_join, try_join_all};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serin_crds::{AnalysisPhase, FieldError, Measurement, Metric, PrometheusMetric, Time};

use self::counts::Histogram;
use self::settings::{Check, Settings, Source};
pub use self::statistics::{Counts, Design, Test, Verdict};
pub use self::words::describe_value;
use crate::Due;
use crate::providers::{Grid, Series, Trouble};

pub const PLUGIN: &str = "serin/compare";
/// The key in a measurement's metadata. Another form of the state would get another key.
pub const STATE: &str = "state";
/// A stored state that is further ahead of the clock is discarded, since the comparison would stall until then.
const MAX_CLOCK_SKEW_SECONDS: i64 = 60;
/// With fewer of stable's requests, their quantile is anybody's guess.
const FEWEST_FOR_A_BOUND: f64 = 20.0;

/// Times are in Unix seconds, and multiples of the step, as query frontends would make them anyway.
#[derive(Clone, Serialize, Deserialize)]
struct State {
    from: i64,
    /// Every request up to here has been counted, and none after.
    until: i64,
    /// Which of a repeated metric's tests this is, from 1. It is 0 if there is only one.
    round: u32,
    checks: Vec<Progress>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Progress {
    /// Of a histogram: above this a request is slow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bound: Option<f64>,
    test: Test,
}

/// Asks Prometheus.
pub(crate) trait History: Sync {
    fn series(&self, query: PrometheusMetric, grid: Grid) -> impl Future<Output = Result<Vec<Series>, Trouble>> + Send;
}

fn settings(settings: &Value) -> Result<Settings, FieldError> {
    Settings::parse(settings).map_err(|error| error.under(format_args!("provider.plugin[{PLUGIN}]")))
}

/// The longest time from the start of a measurement to its verdict, if `metric` uses this provider.
pub(crate) fn get_max_duration(metric: &Metric) -> Option<std::time::Duration> {
    let Settings { step, delay, max_duration, .. } = settings(metric.provider.plugin.get(PLUGIN)?).ok()?;
    Some(std::time::Duration::from_secs((step + max_duration + delay).unsigned_abs()))
}

/// Checks the settings, if it is this provider. `metric` has its arguments in place.
pub(crate) fn validate(metric: &Metric) -> Result<(), FieldError> {
    let Some(given) = metric.provider.plugin.get(PLUGIN) else { return Ok(()) };
    if !metric.success_condition.is_empty() || !metric.failure_condition.is_empty() {
        return Err(FieldError::forbidden(
            "successCondition",
            format!("{PLUGIN} gives its own verdict; remove the conditions"),
        ));
    }
    settings(given).map(drop)
}

impl State {
    /// That of the last measurement, unless it had a verdict. An error is no reason to forget what was seen.
    fn resume(settings: &Settings, due: &Due, now: Timestamp) -> Self {
        let unfinished =
            due.last.as_ref().filter(|it| matches!(it.phase, AnalysisPhase::Running | AnalysisPhase::Error));
        let stored = unfinished.and_then(|it| serde_json::from_str::<Self>(it.metadata.get(STATE)?).ok());
        let fits = |it: &Self| {
            let latest_until = now.as_second() + settings.step + MAX_CLOCK_SKEW_SECONDS;
            let is_in_range = (0..=it.until).contains(&it.from) && it.until <= latest_until;
            is_in_range && it.checks.len() == settings.checks.len() && it.until % settings.step == 0
        };
        stored.filter(fits).unwrap_or_else(|| {
            let from = (now.as_second() / settings.step + 1) * settings.step;
            let round = if due.interval.is_zero() { 0 } else { due.ordinal.unsigned_abs() + 1 };
            Self { from, until: from, round, checks: vec![Progress::default(); settings.checks.len()] }
        })
    }

    fn phase(&self, settings: &Settings) -> AnalysisPhase {
        let mut verdicts = self.checks.iter().map(|check| check.test.verdict);
        if verdicts.clone().any(|verdict| verdict == Some(Verdict::Worse)) {
            AnalysisPhase::Failed
        } else if verdicts.all(|verdict| verdict.is_some()) {
            AnalysisPhase::Successful
        } else if self.until + settings.step > self.from + settings.max_duration {
            AnalysisPhase::Inconclusive
        } else {
            AnalysisPhase::Running
        }
    }

    /// With the intervals that have ended since, and been scraped. Also returns warnings.
    async fn advanced(
        &self,
        settings: &Settings,
        history: &impl History,
        now: Timestamp,
    ) -> Result<(Self, Vec<String>), Trouble> {
        let step = settings.step;
        let end = (now.as_second() - settings.delay).min(self.from + settings.max_duration) / step * step;
        let (grid, mut state) = (Grid { start: self.until + step, end, step }, self.clone());
        if settings.sides[0] == settings.sides[1] {
            return Err("canary and stable select the same series: check the arguments".into());
        }
        if grid.start > grid.end {
            return Ok((state, Vec::new()));
        }
        let reads = settings.checks.iter().zip(&self.checks).map(|(check, it)| it.read(settings, check, history, grid));
        let all = try_join_all(reads.collect::<Vec<_>>()).await?;
        while state.until < grid.end && state.phase(settings) == AnalysisPhase::Running {
            state.until += step;
            for ((progress, check), read) in state.checks.iter_mut().zip(&settings.checks).zip(&all) {
                progress.add(check, read, state.until)?;
            }
        }
        let checks = state.checks.iter().zip(&settings.checks).zip(&all).enumerate();
        for (index, ((progress, check), Read { sides: [canary, _], .. })) in checks.clone() {
            let [canary_counts, _] = progress.test.requests();
            if let Source::Rate { errors, .. } = &check.source
                && canary.errors.is_empty()
                && canary_counts.bad == 0.0
                && canary_counts.all > 0.0
                && state.phase(settings) != AnalysisPhase::Failed
                && let Some(mismatch) = error_selector::find_mismatch(errors, settings, history, state.until).await?
            {
                return Err(format!("checks[{index}].errors: {mismatch}").into());
            }
        }
        let warnings = checks
            .filter_map(|(at, ((it, check), read))| Some(format!("checks[{at}].{}", it.suspicion(check, read)?)))
            .collect();
        Ok((state, warnings))
    }
}

/// What one check has read.
struct Read {
    sides: [Side; 2],
    /// Stable's buckets, while there is no bound.
    before: Vec<Series>,
}

struct Side {
    errors: Vec<Series>,
    /// Or the buckets.
    requests: Vec<Series>,
}

impl Progress {
    async fn read(
        &self,
        settings: &Settings,
        check: &Check,
        history: &impl History,
        grid: Grid,
    ) -> Result<Read, Trouble> {
        let (errors, requests) = match &check.source {
            Source::Rate { errors, requests } => (Some(errors), requests),
            Source::Latency { buckets, .. } => (None, buckets),
        };
        let ask = |query: Option<String>| async move {
            let Some(query) = query else { return Ok(Vec::new()) };
            history.series(PrometheusMetric { query, ..settings.server.clone() }, grid).await
        };
        let side = |side: usize| async move {
            let (matchers, all) = (&settings.sides[side], requests.of_side(&settings.sides[side]));
            let errors = errors.map(|selector| counts::query(&selector.of_side(matchers), &all, grid.step));
            let (errors, requests) = try_join(ask(errors), ask(Some(counts::query(&all, &all, grid.step)))).await?;
            Ok::<_, Trouble>(Side { errors, requests })
        };
        let needs_bound = errors.is_none() && self.bound.is_none();
        let before = needs_bound.then(|| counts::query_before(&requests.of_side(&settings.sides[1]), grid.step));
        let (sides, before) = try_join(try_join(side(0), side(1)), ask(before)).await?;
        Ok(Read { sides: sides.into(), before })
    }

    fn add(&mut self, check: &Check, Read { sides, before }: &Read, at: i64) -> Result<(), String> {
        let Source::Latency { quantile, .. } = check.source else {
            let count =
                |side: &Side| Counts { bad: counts::total(&side.errors, at), all: counts::total(&side.requests, at) };
            self.test.add(sides.each_ref().map(count), &check.design);
            return Ok(());
        };
        let usual = Histogram::at(before, at)?;
        if self.bound.is_none() && usual.requests() >= FEWEST_FOR_A_BOUND {
            self.bound = usual.bound_near(quantile);
        }
        let Some(bound) = self.bound else { return Ok(()) };
        let (canary, stable) = (Histogram::at(&sides[0].requests, at)?, Histogram::at(&sides[1].requests, at)?);
        self.test.add([canary.counts(bound)?, stable.counts(bound)?], &check.design);
        Ok(())
    }

    /// Names a field that has never matched a series.
    fn suspicion(&self, check: &Check, Read { sides, .. }: &Read) -> Option<&'static str> {
        let seen = || self.test.requests().into_iter().zip(sides);
        let has_no_requests = seen().any(|(counts, side)| counts.all == 0.0 && side.requests.is_empty());
        match check.source {
            Source::Rate { .. } if has_no_requests => Some("requests matches no series of canary, or none of stable"),
            Source::Latency { .. } if has_no_requests => {
                Some("histogram matches no series of canary, or none of stable")
            }
            Source::Rate { .. } if seen().all(|(counts, side)| counts.bad == 0.0 && side.errors.is_empty()) => {
                Some("errors matches no series: right if nothing has ever failed, and a typo otherwise")
            }
            _ => None,
        }
    }
}

/// One look. The measurement lacks its start and end, and its texts have yet to be redacted. On an error, nothing has
/// been counted, and the measurement holds only the state.
pub(crate) async fn look(
    given: &Value,
    due: &Due,
    history: &impl History,
    now: Timestamp,
) -> (Measurement, Result<Vec<String>, Trouble>) {
    let mut settings = match settings(given) {
        Ok(settings) => settings,
        Err(problem) => return (Measurement::default(), Err(problem.to_string().into())),
    };
    let stored = |state: &State| BTreeMap::from([(STATE.to_owned(), serde_json::to_string(state).unwrap_or_default())]);
    let before = State::resume(&settings, due, now);
    // 1/2 + 1/6 + 1/12 + … is 1, so all the rounds together spend alpha once.
    let round = f64::from(before.round);
    settings.checks.iter_mut().for_each(|check| check.design.false_abort /= (round * (round + 1.0)).max(1.0));
    let (state, warnings) = match before.advanced(&settings, history, now).await {
        Ok(advanced) => advanced,
        Err(trouble) => return (Measurement { metadata: stored(&before), ..Measurement::default() }, Err(trouble)),
    };
    let phase = state.phase(&settings);
    let mut checks: Vec<_> = settings.checks.iter().zip(&state.checks).collect();
    let effects: Vec<_> = state.checks.iter().map(|it| format!("{:.6}", words::round(it.test.effect(), 6))).collect();
    // What decides comes first, since a long message is cut.
    checks.sort_by_key(|(_, it)| {
        [Some(Verdict::Worse), None].iter().position(|first| *first == it.test.verdict).unwrap_or(2)
    });
    let (elapsed_intervals, is_over) =
        ((state.until - state.from) / settings.step, phase == AnalysisPhase::Inconclusive);
    let sentences: Vec<_> =
        checks.iter().map(|(check, progress)| words::describe(check, progress, elapsed_intervals, is_over)).collect();
    let next = Timestamp::from_second(state.until + settings.step + settings.delay).ok().filter(|_| !phase.is_final());
    let measurement = Measurement {
        phase,
        message: sentences.join(". "),
        value: format!("[{}]", effects.join(",")),
        resume_at: next.map(Time::new),
        metadata: if phase.is_final() { BTreeMap::new() } else { stored(&state) },
        ..Measurement::default()
    };
    (measurement, Ok(warnings))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;

    /// The canary fails 2% of its requests in every interval, and stable 1%.
    struct Doubled;

    impl History for Doubled {
        async fn series(&self, metric: PrometheusMetric, grid: Grid) -> Result<Vec<Series>, Trouble> {
            let count = match (metric.query.contains("errors{"), metric.query.contains("new")) {
                (false, _) => 1000.0,
                (true, true) => 20.0,
                (true, false) => 10.0,
            };
            let points = (grid.start..=grid.end).step_by(grid.step as usize).map(|at| (at, count)).collect();
            Ok(vec![Series { name: None, le: None, points }])
        }
    }

    async fn looks_until_the_abort(interval: Duration, ordinal: i32) -> usize {
        let check = json!({"name": "errors", "requests": "requests", "errors": "errors"});
        let settings = json!({"canary": "v='new'", "stable": "v='old'", "checks": [check]});
        let (metric, unresolved, args) = Default::default();
        let mut due = Due { metric, ordinal, under_way: None, no_data: None, last: None, interval, unresolved, args };
        for looks in 0.. {
            let now = due.last.as_ref().and_then(|it| it.resume_at).map_or(Timestamp::UNIX_EPOCH, |time| time.0);
            let (measurement, warnings) = look(&settings, &due, &Doubled, now).await;
            assert!(warnings.is_ok());
            if measurement.phase.is_final() {
                assert_eq!(measurement.phase, AnalysisPhase::Failed);
                return looks;
            }
            due.last = Some(measurement);
        }
        unreachable!()
    }

    #[tokio::test]
    async fn each_repetition_needs_more_evidence_to_abort() {
        let alone = looks_until_the_abort(Duration::ZERO, 9).await;
        let first = looks_until_the_abort(Duration::from_secs(1), 0).await;
        let tenth = looks_until_the_abort(Duration::from_secs(1), 9).await;
        assert!(alone < first && first < tenth, "{alone} {first} {tenth}");
    }

    #[tokio::test]
    async fn a_state_from_the_future_starts_the_comparison_afresh() {
        let check = json!({"name": "errors", "requests": "requests", "errors": "errors"});
        let settings = json!({"canary": "v='new'", "stable": "v='old'", "checks": [check]});
        let (metric, interval, unresolved, args) = Default::default();
        let mut due =
            Due { metric, ordinal: 0, under_way: None, no_data: None, last: None, interval, unresolved, args };
        let now = Timestamp::UNIX_EPOCH;
        let fresh = look(&settings, &due, &Doubled, now).await.0;
        due.last = Some(look(&settings, &due, &Doubled, now + Duration::from_secs(3600)).await.0);
        assert_eq!(look(&settings, &due, &Doubled, now).await.0.resume_at, fresh.resume_at);
    }
}
