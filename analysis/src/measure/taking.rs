//! One measurement, from its metric to what is stored.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value as Json;
use serin_crds::{AnalysisPhase, Measurement, Metric, PrometheusMetric, Time};

use super::{Answer, Measurer, verdict};
use crate::arguments::Substitution;
use crate::budget::{Held, SMALL_INPUT_BYTES, Slot};
use crate::compare::{self, History};
use crate::no_data;
use crate::providers::{self, Grid, Query, Reading, Series, Trouble, Value};
use crate::secrets::{MASK, Secrets};
use crate::text::{MAX_QUERY, MAX_TEXT, bounded};
use crate::{Due, Measured, Outcome};

/// For a metric that waits for data and has no interval.
const NEXT_TRY: Duration = Duration::from_secs(10);
/// A server cannot hold up a release for longer than this at a time.
pub(crate) const MAX_RETRY_AFTER: Duration = Duration::from_mins(5);

/// Status holds whole seconds, so this is the next one.
fn after(now: Timestamp, wait: Duration) -> Option<Time> {
    now.checked_add(wait.saturating_add(Duration::from_nanos(999_999_999))).ok().map(Time::new)
}

impl Trouble {
    fn resume_at(&self, now: Timestamp) -> Option<Time> {
        after(now, self.retry_after?.min(MAX_RETRY_AFTER))
    }
}

/// Where `serin/compare` sends one namespace's queries.
struct Source<'a>(&'a Measurer, &'a str);

impl History for Source<'_> {
    async fn series(&self, metric: PrometheusMetric, grid: Grid) -> Result<Vec<Series>, Trouble> {
        let Self(measurer, namespace) = *self;
        match &**measurer.ask(namespace, Query::over(&metric, grid, measurer.options(), namespace)?).await {
            Ok(Reading { value: Value::Series(series), .. }) => Ok(series.clone()),
            Ok(_) => Err("the result is not a range of numbers".into()),
            Err(trouble) => Err(trouble.clone()),
        }
    }
}

impl Measurer {
    /// Takes one measurement. Dropping the future gives up its slot, and its request unless that is shared.
    pub async fn measure(&self, namespace: &str, due: Due, secrets: impl Into<Arc<Secrets>>) -> Measured {
        let secrets = secrets.into();
        let resolved = self.resolve_metric(namespace, &due, &secrets).await.and_then(|(metric, slot)| {
            Ok((metric, slot, Substitution::new(&due.args, |_| Some(MASK))?.metric(&due.unresolved)?))
        });
        let (metric, _argument_slot, masked) = match resolved {
            Ok(resolved) => resolved,
            Err(problem) => {
                return Measured { metric: due.metric, ordinal: due.ordinal, outcome: Outcome::Unresolved(problem) };
            }
        };
        let shown_query = providers::query_text(&masked.provider).filter(|(_, query)| !query.is_empty());
        let query_start = Time::new(self.inner.services.now());
        let is_comparison = metric.provider.plugin.contains_key(compare::PLUGIN);
        let mut measurement = match metric.provider.plugin.get(compare::PLUGIN) {
            // It is seldom there, and would make every measurement's future larger.
            Some(settings) => Box::pin(self.compare(namespace, settings, &due, secrets)).await,
            None => self.take(namespace, &due, metric, shown_query.map_or("", |(_, query)| query), secrets).await,
        };
        // A success that ends a wait for data is dated from its own query, since a promotion relies on that time.
        let is_new_success = measurement.phase == AnalysisPhase::Successful && !is_comparison;
        let wait_start = due.under_way.as_ref().and_then(|waiting| waiting.started_at).filter(|_| !is_new_success);
        measurement.started_at = wait_start.or(Some(query_start));
        let outcome = if measurement.phase.is_final() {
            measurement.finished_at = Some(self.inner.services.now().into());
            let shown = shown_query.filter(|(key, _)| !key.is_empty());
            let metadata: BTreeMap<_, _> =
                shown.iter().map(|(key, query)| (key.to_string(), bounded(query, MAX_QUERY))).collect();
            Outcome::Finished { measurement, metadata }
        } else {
            Outcome::Started(measurement)
        };
        Measured { metric: due.metric, ordinal: due.ordinal, outcome }
    }

    /// Substitutes the arguments. If they add much text, it waits for the budget and returns the reservation.
    async fn resolve_metric(
        &self,
        namespace: &str,
        due: &Due,
        secrets: &Secrets,
    ) -> Result<(Metric, Option<Slot>), String> {
        /// The resolved metric, its masked form, the query and the request's body.
        const COPY_COUNT: usize = 4;
        let substitute = || {
            let mut substitution = Substitution::new(&due.args, |name| secrets.get(name))?;
            substitution.metric(&due.unresolved).map(|metric| (metric, substitution.get_inserted_bytes()))
        };
        let inserted_bytes = match substitute()? {
            (metric, ..=SMALL_INPUT_BYTES) => return Ok((metric, None)),
            (_, inserted_bytes) => inserted_bytes,
        };
        let slot = self.inner.services.budgets.arguments.acquire_many(namespace, inserted_bytes * COPY_COUNT).await;
        Ok((substitute()?.0, Some(slot)))
    }

    /// `query` is as it may be shown.
    async fn take(
        &self,
        namespace: &str,
        due: &Due,
        metric: Metric,
        query: &str,
        secrets: Arc<Secrets>,
    ) -> Measurement {
        let (services, options) = (&self.inner.services, &self.inner.options);
        let answer = self.answer(namespace, &metric, &secrets).await;
        let policy = no_data::select_policy(&metric, due.no_data, options.no_data);
        let (query, now) = (bounded(query.trim(), MAX_TEXT), services.now());
        let has_query_failed = answer.is_err();
        let resume_at = Result::as_ref(&answer).err().and_then(|trouble| trouble.resume_at(now));
        let input_bytes = Result::as_ref(&answer).map_or(0, |reading| reading.value.estimate_evaluation_bytes());
        let judge = move || verdict::judge(&metric, &answer, &query, policy, &secrets.redactor(), now);
        let judged =
            if self.stand_in.is_some() { Ok(judge()) } else { services.evaluate(namespace, input_bytes, judge).await };
        let mut measurement = judged.unwrap_or_else(build_error_measurement);
        measurement.resume_at = resume_at;
        // An error of the query, or of a condition on missing data, must not restart the timeout.
        if let Some(waiting) = &due.under_way
            && measurement.phase == AnalysisPhase::Error
            && (has_query_failed || measurement.metadata.contains_key(no_data::METADATA_KEY))
        {
            measurement.phase = AnalysisPhase::Running;
            if let Some(label) = waiting.metadata.get(no_data::METADATA_KEY) {
                measurement.metadata.entry(no_data::METADATA_KEY.into()).or_insert_with(|| label.clone());
            }
        }
        if measurement.phase == AnalysisPhase::Running {
            let since = due.under_way.as_ref().and_then(|it| it.started_at).map_or(now, |time| time.0);
            let left =
                options.no_data_patience.saturating_sub(now.duration_since(since).try_into().unwrap_or_default());
            if left.is_zero() {
                measurement.phase = AnalysisPhase::Inconclusive;
                measurement.message.insert_str(0, &format!("after waiting for {:?}: ", options.no_data_patience));
            } else {
                let next = after(now, if due.interval.is_zero() { NEXT_TRY } else { due.interval }.min(left));
                (measurement.phase, measurement.resume_at) = (AnalysisPhase::Running, resume_at.or(next));
                no_data::set_deadline(&mut measurement, since, options.no_data_patience);
            }
        }
        measurement
    }

    async fn answer(&self, namespace: &str, metric: &Metric, secrets: &Secrets) -> Answer {
        if let Some(stand_in) = &self.stand_in {
            let numbers = stand_in.answer(providers::query_text(&metric.provider).map_or("", |(_, query)| query)).await;
            return Held::uncharged(numbers.map(|numbers| Reading::of(Value::Vector(numbers))).map_err(Into::into));
        }
        match Query::new(&metric.provider, &self.inner.options, &self.inner.services, namespace, secrets).await {
            Ok(query) => self.ask(namespace, query).await,
            Err(problem) => Held::uncharged(Err(problem.into())),
        }
    }

    async fn compare(&self, namespace: &str, settings: &Json, due: &Due, secrets: Arc<Secrets>) -> Measurement {
        let now = self.inner.services.now();
        let (mut measurement, outcome) = compare::look(settings, due, &Source(self, namespace), now).await;
        let finish = move || {
            let redactor = secrets.redactor();
            match outcome {
                Ok(warnings) => verdict::add_warnings(&mut measurement, warnings.iter().map(String::as_str), &redactor),
                Err(trouble) => {
                    (measurement.phase, measurement.resume_at) = (AnalysisPhase::Error, trouble.resume_at(now));
                    measurement.message = trouble.message;
                }
            }
            Measurement { message: redactor.clean(&measurement.message, MAX_TEXT), ..measurement }
        };
        self.compute(namespace, finish).await.unwrap_or_else(build_error_measurement)
    }
}

fn build_error_measurement(message: String) -> Measurement {
    Measurement { phase: AnalysisPhase::Error, message, ..Measurement::default() }
}
