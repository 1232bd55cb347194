//! Classifies the data that a reading lacks, and whether a metric's conditions test for that case.

use serde_json::Value as Json;
use serin_conditions::Guards;
use serin_crds::Metric;

use super::untested::UntestedCases;
use crate::providers::{Reading, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MissingData<'a> {
    Empty,
    AllNan,
    /// Some series have points, and some have none.
    SomeEmpty,
    SomeNan,
    /// Never total: no policy may replace the failure that `+Inf` errors per request get.
    Infinite,
    /// A list that the conditions read, in a reply that may have other values.
    EmptyList,
    /// The provider marks its reply as incomplete, for this reason.
    Partial(&'a str),
}

impl<'a> MissingData<'a> {
    /// The cases that apply to `reading` whatever the conditions read. One that [is total](Self::is_total) comes first.
    pub(crate) fn list(reading: &'a Reading) -> impl Iterator<Item = Self> {
        let (nan_count, value_count) = reading.value.count_nan();
        let in_value = match nan_count {
            _ if reading.is_empty => Some(Self::Empty),
            0 => None,
            _ if nan_count == value_count => Some(Self::AllNan),
            _ => Some(Self::SomeNan),
        };
        let in_series = (reading.has_empty_series && !reading.is_empty).then_some(Self::SomeEmpty);
        in_value.into_iter().chain(in_series).chain(reading.partial_reason.as_deref().map(Self::Partial))
    }

    /// The first case in `reading` that the conditions of `metric` do not test for.
    pub(crate) fn find_unguarded(metric: &Metric, reading: &'a Reading) -> Option<Self> {
        let conditions = [metric.success_condition.as_str(), &metric.failure_condition];
        // For a webhook with no condition, the status code is the result.
        if metric.provider.web.is_some() && conditions == ["", ""] {
            return None;
        }
        let is_finite = matches!(reading.value, Value::Scalar(_) | Value::Vector(_))
            && reading.value.numbers().iter().all(|number| number.is_finite());
        // The usual result needs no parse of the conditions.
        if is_finite && Self::list(reading).next().is_none() {
            return None;
        }
        let guards = Guards::find(conditions);
        let untested = UntestedCases::find(&reading.value, &guards);
        let mut cases = Self::list(reading).chain([Self::Infinite, Self::EmptyList]);
        cases.find(|case| !case.is_guarded(&guards, &untested, reading))
    }

    fn is_guarded(self, guards: &Guards, untested: &UntestedCases, reading: &Reading) -> bool {
        match (self, &reading.value) {
            (Self::Partial(_), _) => false,
            (Self::AllNan | Self::SomeNan, _) => !untested.has_nan,
            (Self::Infinite, _) => !untested.has_infinity,
            (Self::EmptyList, _) => !untested.has_empty_list,
            _ if reading.has_empty_series => guards.empty_member,
            (_, Value::Json(Json::Object(fields))) if fields.is_empty() => guards.empty || guards.nil,
            // An empty reading with rows has only nulls in them.
            (_, Value::Json(Json::Null | Json::Object(_))) => guards.nil,
            (_, Value::Json(Json::Array(rows))) if !rows.is_empty() => guards.nil,
            (_, Value::JsonText(_)) => guards.nil,
            _ => guards.empty,
        }
    }

    /// Whether there is no value at all for the conditions to judge.
    pub(super) fn is_total(self) -> bool {
        matches!(self, Self::Empty | Self::AllNan)
    }

    /// The value of a measurement's `metadata.noData`.
    pub(super) fn get_label(self) -> &'static str {
        match self {
            Self::Empty | Self::SomeEmpty | Self::EmptyList => "empty",
            Self::Infinite => "Inf",
            Self::AllNan | Self::SomeNan => "NaN",
            Self::Partial(_) => "partial",
        }
    }

    /// `query` may be empty.
    pub(super) fn describe(self, query: &str) -> String {
        let description = match self {
            Self::Empty => "metric result is nil or empty: no data returned from the metric provider",
            Self::AllNan => "no data: the result is NaN, as 0/0 is when there were no requests",
            Self::SomeEmpty => "no data in part of the result: a series has no points",
            Self::SomeNan => "no data in part of the result: some values are NaN",
            Self::Infinite => "no data: a value is infinite, as after a division by zero; test for that with isInf",
            Self::EmptyList => "no data: a list that the condition reads is empty; test its length with len",
            Self::Partial(reason) => &format!("the provider marks the result as partial: {reason}"),
        };
        if query.is_empty() { description.into() } else { format!("{description}; query: {query}") }
    }
}
