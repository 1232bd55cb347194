//! An [`Api`] that cannot write, and that judges the other controller's measurements again as they pass by.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serin_analysis::no_data::{self, NoData, Policies};
use serin_crds::{AnalysisRunSpec, AnalysisRunStatus};

use crate::metrics::Metrics;
use crate::runtime::api::{Api, ApiError, Listing, Request, WatchEvent, WatchFilter};
use crate::runtime::object::{Kind, ObjectRef, RawObject};

pub struct ReadOnly {
    inner: Arc<dyn Api>,
    /// The controller's `--no-data`.
    no_data: Option<NoData>,
    /// Verdicts are compared once this is set.
    pub metrics: OnceLock<Arc<Metrics>>,
}

impl ReadOnly {
    pub fn new(inner: Arc<dyn Api>, no_data: Option<NoData>) -> Arc<Self> {
        Arc::new(Self { inner, no_data, metrics: OnceLock::new() })
    }
}

#[async_trait]
impl Api for ReadOnly {
    async fn send(&self, target: &ObjectRef, request: Request) -> Result<String, ApiError> {
        match request {
            Request::Get => self.inner.send(target, request).await,
            _ => Err(ApiError::Answered { code: 405, message: "a shadow makes no write".into() }),
        }
    }

    fn watch(&self, kind: Kind, filter: WatchFilter) -> BoxStream<'static, Result<WatchEvent, ApiError>> {
        let events = self.inner.watch(kind, filter);
        let Some(metrics) = self.metrics.get().filter(|_| kind == Kind::AnalysisRun).cloned() else { return events };
        let (mut reported, controller_policy) = (HashSet::new(), self.no_data);
        let compare = move |event: &WatchEvent| match event {
            WatchEvent::Listed(run) | WatchEvent::Changed(run) => {
                let key = ObjectRef::of(kind, run);
                if let Some(difference) = other_verdict(run, controller_policy).filter(|_| reported.insert(key.clone()))
                {
                    super::report(&metrics, &key, &difference);
                }
            }
            WatchEvent::Removed(run) => {
                reported.take(&ObjectRef::of(kind, run)).inspect(|key| metrics.set_shadow_difference(key, false));
            }
            // Those that remain are reported again.
            WatchEvent::ListStarted => reported.drain().for_each(|key| metrics.set_shadow_difference(&key, false)),
            WatchEvent::ListEnded { .. } | WatchEvent::Established => {}
        };
        events.inspect_ok(compare).boxed()
    }

    fn api_version(&self, kind: Kind) -> &'static str {
        self.inner.api_version(kind)
    }

    fn list(&self, kind: Kind, filter: WatchFilter, cached_since: Option<u64>) -> Listing {
        self.inner.list(kind, filter, cached_since)
    }
}

/// Of each metric's latest measurement. The value is the stored one, so no provider is asked.
fn other_verdict(run: &RawObject, controller_policy: Option<NoData>) -> Option<String> {
    let (spec, status): (AnalysisRunSpec, AnalysisRunStatus) = (run.spec().ok()?, run.status().ok()?);
    let policies = Policies::parse(run.annotation(no_data::ANNOTATION)).ok()?;
    status.metric_results.iter().find_map(|result| {
        let (metric, theirs) = (spec.metrics.iter().find(|it| it.name == result.name)?, result.measurements.last()?);
        let policy = no_data::select_policy(metric, policies.of(&metric.name), controller_policy);
        let ours =
            serin_analysis::judge_again(metric, &spec.args, policy, theirs).filter(|ours| *ours != theirs.phase)?;
        Some(format!("Serin would judge a measurement of metric {:?} {ours}, not {}", result.name, theirs.phase))
    })
}
