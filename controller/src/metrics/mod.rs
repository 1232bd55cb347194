//! Prometheus metrics. Those of the process are here; those of each object are rendered from the index by `objects`.

pub mod cpu;
mod exposition;
mod job_sets;
pub mod notifications;
mod objects;
mod scrape;
pub mod tally;

use std::time::Duration;

use prometheus::core::Collector;
use prometheus::process_collector::ProcessCollector;
use prometheus::{
    Counter, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry, TextEncoder,
};

use serin_crds::RolloutDurationStatus;
use serin_crds::names::COMPLETIONS;

use self::notifications::NotificationMetrics;
pub use self::scrape::scrape;
use crate::runtime::object::{Kind, ObjectRef};

/// client-go's, so that dashboards of work queues need no change.
const QUEUE_BUCKETS: [f64; 10] = [1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0];

pub const QUEUES: [Kind; 3] = [Kind::Rollout, Kind::AnalysisRun, Kind::Experiment];
pub const SCALING_QUEUES: [Kind; 4] = [Kind::ScaledObject, Kind::ScaledJob, Kind::StatefulSet, Kind::WorkerReplicaSet];

/// Argo's, in seconds: of a whole attempt, of its progress, and of its waits for a user.
const ATTEMPT_HISTOGRAMS: [(&str, &str, &[f64]); 3] = [
    (
        "rollout_duration_seconds",
        "How long an update took.",
        &[30., 60., 120., 300., 600., 1200., 1800., 3600., 7200., 14400., 28800.],
    ),
    (
        "rollout_progression_duration_seconds",
        "How long an update took, less its waits for a user.",
        &[30., 60., 120., 300., 600., 900., 1800., 3600.],
    ),
    (
        "rollout_manual_pause_duration_seconds",
        "How long an update waited for a user.",
        &[0., 60., 300., 600., 1800., 3600., 7200., 14400., 28800.],
    ),
];

pub struct Metrics {
    registry: Registry,
    queue_adds: IntCounterVec,
    queue_retries: IntCounterVec,
    queue_wait: HistogramVec,
    queue_work: HistogramVec,
    budget_wait: Counter,
    provider_queries: HistogramVec,
    events_dropped: IntCounter,
    attempts: Vec<HistogramVec>,
    shadow_differences: IntGaugeVec,
    job_set_restarts: IntCounterVec,
    job_set_ends: IntCounterVec,
    pub(crate) notifications: NotificationMetrics,
}

/// The name of the queue for a kind, which is Argo's where that has one.
pub fn queue_name(kind: Kind) -> &'static str {
    match kind {
        Kind::AnalysisRun => "AnalysisRuns",
        Kind::Experiment => "Experiments",
        Kind::JobSet => "JobSets",
        Kind::ScaledObject => "ScaledObjects",
        Kind::ScaledJob => "ScaledJobs",
        Kind::StatefulSet => "DrainedStatefulSets",
        Kind::WorkerReplicaSet => "DrainedReplicaSets",
        Kind::TriggerAuthentication | Kind::ClusterTriggerAuthentication => "TriggerAuthentications",
        _ => "Rollouts",
    }
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        let counter =
            |name: &str, help: &str| registered(&registry, IntCounterVec::new(Opts::new(name, help), &["name"]));
        let histogram = |name: &str, help: &str| {
            let options = HistogramOpts::new(name, help).buckets(QUEUE_BUCKETS.into());
            registered(&registry, HistogramVec::new(options, &["name"]))
        };
        let queries = HistogramOpts::new("serin_provider_query_duration_seconds", "Queries sent to metric providers.");
        let budget_wait = Counter::new("serin_api_budget_wait_seconds_total", "Time that requests waited for --qps.");
        let events_dropped = IntCounter::new("serin_events_dropped_total", "Events that were never delivered.");
        registry.register(Box::new(ProcessCollector::for_self()))?;
        let attempts = ATTEMPT_HISTOGRAMS.into_iter().map(|(name, help, buckets)| {
            registered(
                &registry,
                HistogramVec::new(HistogramOpts::new(name, help).buckets(buckets.into()), &["status"]),
            )
        });
        let differences = Opts::new("serin_shadow_difference", "An object on which Serin would act differently.");
        let restarts = Opts::new("serin_jobset_restarts_total", "Restarts of JobSets and of their single Jobs.");
        let ends = Opts::new("serin_jobsets_finished_total", "JobSets that have ended.");
        let metrics = Self {
            job_set_restarts: registered(&registry, IntCounterVec::new(restarts, &["action"]))?,
            job_set_ends: registered(&registry, IntCounterVec::new(ends, &["state"]))?,
            attempts: attempts.collect::<Result<_, _>>()?,
            shadow_differences: registered(&registry, IntGaugeVec::new(differences, &["kind", "namespace", "name"]))?,
            queue_adds: counter("workqueue_adds_total", "Keys that entered the queue.")?,
            queue_retries: counter("workqueue_retries_total", "Passes that must be tried again.")?,
            queue_wait: histogram("workqueue_queue_duration_seconds", "How long a key waited for its pass.")?,
            queue_work: histogram("workqueue_work_duration_seconds", "How long a pass took.")?,
            budget_wait: registered(&registry, budget_wait)?,
            provider_queries: registered(&registry, HistogramVec::new(queries, &["provider", "outcome"]))?,
            events_dropped: registered(&registry, events_dropped)?,
            notifications: NotificationMetrics::new(&registry)?,
            registry,
        };
        // An alert on a rate needs the series before its first increase.
        for name in QUEUES.map(queue_name) {
            metrics.queue_adds.with_label_values(&[name]);
            metrics.queue_retries.with_label_values(&[name]);
        }
        Ok(metrics)
    }

    pub fn count_added(&self, kind: Kind) {
        self.queue_adds.with_label_values(&[queue_name(kind)]).inc();
    }

    pub fn count_pass(&self, kind: Kind, waited: Duration, took: Duration, retry: bool) {
        let name = [queue_name(kind)];
        self.queue_wait.with_label_values(&name).observe(waited.as_secs_f64());
        self.queue_work.with_label_values(&name).observe(took.as_secs_f64());
        if retry {
            self.queue_retries.with_label_values(&name).inc();
        }
    }

    pub fn count_budget_wait(&self, waited: Duration) {
        self.budget_wait.inc_by(waited.as_secs_f64());
    }

    pub fn count_dropped_event(&self) {
        self.events_dropped.inc();
    }

    pub fn count_job_set_restart(&self, action: &str) {
        self.job_set_restarts.with_label_values(&[action]).inc();
    }

    pub fn count_job_set_end(&self, state: &str) {
        self.job_set_ends.with_label_values(&[state]).inc();
    }

    /// Of an attempt that has finished.
    pub fn count_attempt(&self, attempt: &RolloutDurationStatus) {
        let Some((start, end)) = attempt.rollout_started_at.zip(attempt.finished_at) else { return };
        let whole = end.0.duration_since(start.0).as_secs().max(0);
        let paused = attempt.total_manual_pause_duration_seconds.unwrap_or(0).clamp(0, whole);
        // Anyone who may write a status could otherwise add series.
        let status = COMPLETIONS.into_iter().find(|known| attempt.completion_status.as_deref() == Some(known));
        for (histogram, seconds) in self.attempts.iter().zip([whole, whole - paused, paused]) {
            histogram.with_label_values(&[status.unwrap_or_default()]).observe(seconds as f64);
        }
    }

    pub fn set_shadow_difference(&self, key: &ObjectRef, stands: bool) {
        let labels = [key.kind.name(), key.namespace(), key.name()];
        if stands {
            self.shadow_differences.with_label_values(&labels).set(1);
        } else {
            drop(self.shadow_differences.remove_label_values(&labels));
        }
    }

    /// The text exposition format.
    pub fn render(&self) -> prometheus::Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}

impl serin_analysis::Observer for Metrics {
    fn query_ended(&self, provider: &'static str, answered: bool, took: Duration) {
        let labels = [provider, if answered { "ok" } else { "error" }];
        self.provider_queries.with_label_values(&labels).observe(took.as_secs_f64());
    }

    fn computing(&self) -> Option<Box<dyn std::any::Any>> {
        Some(Box::new(cpu::Activity::Measuring.begin()))
    }
}

fn registered<C: Collector + Clone + 'static>(
    registry: &Registry,
    made: prometheus::Result<C>,
) -> prometheus::Result<C> {
    let collector = made?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}
