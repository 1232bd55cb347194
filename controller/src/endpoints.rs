//! `/metrics`, `/healthz` and `/readyz`. The probes look at no object, so they cost the same for any fleet.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;

use crate::metrics::cpu::Activity;
use crate::metrics::scrape;
use crate::runtime::executor::Executor;
use crate::runtime::object::{Kind, ObjectRef};

/// Far longer than a pass whose every request runs into its deadline.
const STUCK_PASS: Duration = Duration::from_secs(1800);

/// A running controller, as seen from outside.
#[derive(Clone)]
pub struct Probe {
    pub(crate) executor: Arc<Executor>,
}

impl Probe {
    pub fn metrics_routes(&self) -> Router {
        let executor = self.executor.clone();
        Router::new().route("/metrics", get(move || async move { Activity::Reporting.run(|| scrape(&executor)) }))
    }

    pub fn get_readiness_problem(&self) -> Option<Arc<str>> {
        let not_running =
            (!self.executor.readiness.is_running()).then(|| "the controller is starting or stopping".into());
        self.executor.index.get_watch_failure().or(not_running)
    }

    /// The resourceVersion of each cached object of `kind`. `None` if that is an optional kind which is not watched.
    pub fn list_cached_versions(&self, kind: Kind) -> Option<BTreeMap<ObjectRef, u64>> {
        let index = &self.executor.index;
        (!kind.is_optional() || index.wanted_optional_kinds().contains(&kind)).then(|| index.list_versions(kind))
    }

    pub fn health_routes(&self) -> Router {
        let respond = |problem: Option<Arc<str>>| match problem {
            None => (StatusCode::OK, "ok".to_owned()),
            Some(problem) => (StatusCode::SERVICE_UNAVAILABLE, problem.to_string()),
        };
        let (for_health, probe) = (self.executor.clone(), self.clone());
        // An outage of the API server is no reason to restart, so it shows only in readiness.
        let healthy = move || async move {
            let longest = for_health.dispatcher.load(None).longest_running;
            respond((longest > STUCK_PASS).then(|| "a pass has been running for over half an hour".into()))
        };
        let ready = move || async move { respond(probe.get_readiness_problem()) };
        Router::new().route("/healthz", get(healthy)).route("/readyz", get(ready))
    }
}
