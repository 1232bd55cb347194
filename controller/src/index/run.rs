//! The model of an AnalysisRun. A finished run keeps its verdict and little else.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serin_analysis::no_data::{self, Policies};
use serin_analysis::run::find_verdict_cutoff;
use serin_crds::names::{LABEL_POD_TEMPLATE_HASH, LABEL_ROLLOUT_TYPE, LABEL_STEP_INDEX, ROLLOUT_TYPE_BACKGROUND};
use serin_crds::{
    AnalysisPhase, AnalysisRunSpec, AnalysisRunStatus, FieldError, MetricProvider, TTLStrategy, Time, decode,
};
use xxhash_rust::xxh3::xxh3_128;

use super::object::{Model, without_slack};
use crate::annotations;
use crate::runtime::object::RawObject;

const MOST_METRICS: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct RunModel {
    pub summary: RunSummary,
    pub state: RunState,
    pub metrics: Box<[MetricSummary]>,
    /// Of a background run that has succeeded: see [`find_verdict_cutoff`].
    pub verdict_cutoff: Option<Timestamp>,
}

/// What `/metrics` says of one metric.
#[derive(Clone, Debug, PartialEq)]
pub struct MetricSummary {
    pub name: Box<str>,
    pub provider: &'static str,
    pub phase: AnalysisPhase,
    pub dry_run: bool,
}

/// All that the owning Rollout needs, so that a measurement does not wake it.
#[derive(Clone, Debug, PartialEq)]
pub struct RunSummary {
    pub hash: Option<Box<str>>,
    pub step_index: Option<i32>,
    pub attempt: Option<u64>,
    pub cancelled: bool,
    /// Someone has set `spec.terminate`, and it has yet to finish.
    pub terminating: bool,
    /// `Running` until it is final.
    pub phase: AnalysisPhase,
    pub message: Box<str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RunState {
    Unfinished(Box<UnfinishedRun>),
    Malformed(Box<FieldError>),
    Finished { expires_at: Option<Timestamp> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct UnfinishedRun {
    spec_source: u128,
    pub spec: Arc<AnalysisRunSpec>,
    /// The first field of the stored spec that `spec` does not represent.
    pub unknown_field: Option<Box<FieldError>>,
    pub status: AnalysisRunStatus,
    pub no_data: Policies,
    pub measure_at: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Verdict {
    phase: AnalysisPhase,
    message: String,
    completed_at: Option<Time>,
    metric_results: Vec<MetricVerdict>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MetricVerdict {
    name: String,
    phase: AnalysisPhase,
    dry_run: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outline {
    ttl_strategy: Option<TTLStrategy>,
    metrics: Vec<MetricOutline>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MetricOutline {
    name: Box<str>,
    provider: BTreeMap<String, IgnoredAny>,
}

impl Outline {
    fn summarise(mut self, results: &[MetricVerdict]) -> Box<[MetricSummary]> {
        // Two equal series would spoil the whole scrape. Such a run is invalid, as is one with more metrics.
        self.metrics.truncate(MOST_METRICS);
        self.metrics.sort_by(|a, b| a.name.cmp(&b.name));
        self.metrics.dedup_by(|a, b| a.name == b.name);
        let summarise = |MetricOutline { name, provider }| {
            let result = results.iter().find(|result| *result.name == *name);
            MetricSummary {
                provider: MetricProvider::label_of(|key| provider.contains_key(key)),
                phase: result.map(|result| result.phase).unwrap_or_default(),
                dry_run: result.is_some_and(|result| result.dry_run),
                name,
            }
        };
        self.metrics.into_iter().map(summarise).collect()
    }
}

impl Model for RunModel {
    fn decode(raw: &RawObject, previous: Option<&Self>) -> Self {
        // A status that is unreadable here is reported by the full decoding below.
        let verdict: Verdict = serde_json::from_str(raw.status_json()).unwrap_or_default();
        let outline: Outline = serde_json::from_str(raw.spec_json()).unwrap_or_default();
        let (phase, message, state) = if verdict.phase.is_final() {
            let expires_at = outline
                .ttl_strategy
                .as_ref()
                .zip(verdict.completed_at)
                .and_then(|(ttl, completed_at)| serin_analysis::run::expires_at(ttl, verdict.phase, completed_at));
            (verdict.phase, verdict.message, RunState::Finished { expires_at })
        } else {
            let state = UnfinishedRun::decode(raw, previous.and_then(Self::unfinished));
            let state =
                state.map(Box::new).map_or_else(|error| RunState::Malformed(error.into()), RunState::Unfinished);
            (AnalysisPhase::Running, String::new(), state)
        };
        let summary = RunSummary {
            hash: raw.label(LABEL_POD_TEMPLATE_HASH).map(Into::into),
            step_index: raw.label(LABEL_STEP_INDEX).and_then(|text| text.parse().ok()),
            attempt: raw.annotation(annotations::ATTEMPT).and_then(|text| text.parse().ok()),
            cancelled: raw.annotation(annotations::CANCELLED).is_some(),
            terminating: matches!(&state, RunState::Unfinished(run) if run.spec.terminate),
            phase,
            message: message.into(),
        };
        let is_background_success =
            phase == AnalysisPhase::Successful && raw.label(LABEL_ROLLOUT_TYPE) == Some(ROLLOUT_TYPE_BACKGROUND);
        let verdict_cutoff = Some(raw)
            .filter(|_| is_background_success)
            .and_then(|raw| find_verdict_cutoff(&raw.spec().ok()?, &raw.status().ok()?));
        Self { summary, state, metrics: outline.summarise(&verdict.metric_results), verdict_cutoff }
    }
}

impl RunModel {
    /// As stored, which `summary` is not before the run has begun.
    pub fn phase(&self) -> AnalysisPhase {
        self.unfinished().map_or(self.summary.phase, |run| run.status.phase)
    }

    pub fn unfinished(&self) -> Option<&UnfinishedRun> {
        match &self.state {
            RunState::Unfinished(run) => Some(run),
            _ => None,
        }
    }
}

impl UnfinishedRun {
    fn decode(raw: &RawObject, previous: Option<&Self>) -> Result<Self, FieldError> {
        let spec_source = xxh3_128(raw.spec_json().as_bytes());
        let (spec, unknown_field) = match previous {
            Some(previous) if previous.spec_source == spec_source => {
                (previous.spec.clone(), previous.unknown_field.clone())
            }
            _ => {
                serin_analysis::check_spec_size(raw.spec_json()).map_err(|problem| FieldError::new("spec", problem))?;
                let (spec, unknown_field) = decode::from_json_with_unknown_field("spec", raw.spec_json())?;
                (Arc::new(without_slack(spec)), unknown_field.map(Box::new))
            }
        };
        let no_data = Policies::parse(raw.annotation(no_data::ANNOTATION))?;
        let measure_at = raw.annotation(annotations::MEASURE_AT).and_then(|text| text.parse().ok());
        Ok(Self {
            spec_source,
            spec,
            unknown_field,
            no_data,
            measure_at,
            status: decode::from_json("status", raw.status_json())?,
        })
    }
}
