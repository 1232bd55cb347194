//! A scaler's one evaluation loop. Each poll is a task that waits, reads every trigger and wakes the pass, which starts
//! the next. So however many pushes come, one reading is acted on at a time.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use serin_crds::FieldError;
use serin_crds::keda::{ScaledJobSpec, ScaledObjectSpec, TriggerSpec};
use serin_scaling::Round;
use serin_scaling::trigger::{Reading, Trigger};
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::Context;
use super::credentials::{self, Template};
use super::reading::Pods;
use crate::index::{Authentications, Meta};
use crate::metrics::cpu::Activity;
use crate::runtime::backoff::doubling_delay;
use crate::runtime::budget::Priority;
use crate::runtime::object::ObjectRef;
use crate::runtime::panics::catch_panic;

const DEFAULT_INTERVAL_SECONDS: i32 = 30;
/// A HorizontalPodAutoscaler's.
const LONGEST_INTERVAL_WITH_LOAD: Duration = Duration::from_secs(15);
/// A scaler that pushes without pause gets no more polls than this allows.
const SHORTEST_GAP: Duration = Duration::from_millis(20);
/// Nor is its stream read faster than this many pushes in that time.
const LARGEST_BURST: usize = 256;
/// Credentials are read again after a failure, but an outage is not to cost a request for each poll.
const CREDENTIALS_TRUSTED_FOR: Duration = Duration::from_secs(30);
const FIRST_REOPENING: Duration = Duration::from_secs(2);
const LAST_REOPENING: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub enum Subject {
    Object {
        spec: Arc<ScaledObjectSpec>,
        workload: ObjectRef,
        selector: String,
        counts_pods: bool,
        is_resting: bool,
        /// By trigger, as status has them.
        failures: Vec<i32>,
    },
    Job(Arc<ScaledJobSpec>),
}

#[derive(Clone)]
pub struct Polled {
    pub triggers: Arc<[Trigger]>,
    pub round: Round,
    /// Of a workload that is not watched, if a metric needs it.
    pub ready: Option<i32>,
    /// Uptimes.
    resolved_at: Duration,
    cached_at: Duration,
}

pub type Outcome = Result<Arc<Polled>, FieldError>;

/// An object that triggers are made from: its uid and generation, and its destinations, which make no new generation.
type Origin = (Box<str>, i64, Option<Box<str>>);

pub struct Poller {
    source: Vec<Origin>,
    shared: Arc<Shared>,
    task: Option<AbortOnDropHandle<()>>,
    streams: Vec<AbortOnDropHandle<()>>,
    pub last: Option<Outcome>,
}

#[derive(Default)]
struct Shared {
    fresh: Mutex<Option<Outcome>>,
    pushed: Notify,
}

impl Subject {
    fn triggers(&self) -> &[TriggerSpec] {
        match self {
            Self::Object { spec, .. } => &spec.triggers,
            Self::Job(spec) => &spec.triggers,
        }
    }

    fn interval(&self) -> Duration {
        let seconds = match self {
            Self::Object { spec, .. } => spec.polling_interval,
            Self::Job(spec) => spec.polling_interval,
        };
        Duration::from_secs(seconds.unwrap_or(DEFAULT_INTERVAL_SECONDS).unsigned_abs().into())
    }

    /// Metrics already drive a workload that has pods.
    fn is_woken_by_pushes(&self) -> bool {
        !matches!(self, Self::Object { is_resting: false, .. })
    }
}

impl Poller {
    /// The one in `slot`, or a new one if the scaler or its authentications have been edited.
    pub fn of<'a>(slot: &'a mut Option<Self>, scaler: &Meta, authentications: &Authentications) -> &'a mut Self {
        let held = authentications.iter().flatten().filter_map(|(_, held)| held.as_ref());
        let origins = held.map(|held| (&held.meta, held.destinations.clone())).chain([(scaler, None)]);
        let source: Vec<_> = origins.map(|(meta, places)| (meta.uid.clone(), meta.generation, places)).collect();
        slot.take_if(|poller| poller.source != source);
        slot.get_or_insert_with(|| Self { source, shared: Arc::default(), task: None, streams: Vec::new(), last: None })
    }

    /// Makes a poll that has ended the last one, and returns it if it has readings.
    pub fn collect(&mut self, context: &Context) -> Option<Arc<Polled>> {
        let outcome = self.shared.fresh.lock().take()?;
        let [before, after] = [self.last.as_ref(), Some(&outcome)].map(|it| Some(&it?.as_ref().ok()?.triggers));
        if before != after {
            let triggers = after.into_iter().flat_map(|triggers| triggers.iter()).filter(|trigger| trigger.pushes());
            let listen = |trigger: &Trigger| spawn(listen(context.clone(), trigger.clone(), self.shared.clone()));
            self.streams = triggers.map(listen).collect();
        }
        (self.task, self.last) = (None, Some(outcome.clone()));
        outcome.ok()
    }

    /// Starts the next poll, unless one is under way.
    pub fn proceed(&mut self, context: &Context, what: impl FnOnce() -> (Subject, Authentications)) {
        if self.task.is_some() {
            return;
        }
        let (subject, authentications) = what();
        let delay = match &self.last {
            None => Duration::ZERO,
            Some(Ok(last)) if last.round.readings.is_empty() => Duration::ZERO,
            Some(_) if subject.is_woken_by_pushes() => subject.interval(),
            Some(_) => subject.interval().min(LONGEST_INTERVAL_WITH_LOAD),
        };
        let last = self.last.clone().and_then(Result::ok);
        let context = Context { priority: Priority::Normal, ..context.clone() };
        let (shared, poll) = (self.shared.clone(), Poll { context, subject, authentications, last });
        self.task = Some(spawn(async move {
            let was_pushed = poll.wait(delay, &shared.pushed).await;
            // Boxed, so that a task which waits is small.
            let outcome = catch_panic(Box::pin(poll.run(was_pushed))).await;
            let outcome = outcome.unwrap_or_else(|error| Err(FieldError::new("spec.triggers", error)));
            *shared.fresh.lock() = Some(outcome.map(Arc::new));
            let priority = if was_pushed { Priority::Urgent } else { Priority::Normal };
            poll.context.executor.dispatcher.wake(poll.context.key, priority);
        }));
    }
}

fn spawn(work: impl Future<Output = ()> + Send + 'static) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(Activity::Measuring.drive(work)))
}

/// A push that is missed while the stream is down is made up for by the next poll.
async fn listen(context: Context, trigger: Trigger, shared: Arc<Shared>) {
    let mut failures = 0_u32;
    loop {
        let error = catch_panic(follow_stream(&context, &trigger, &shared, &mut failures)).await.flatten().err();
        failures = if error.is_some() { failures.saturating_add(1) } else { 0 };
        let error = match error {
            Some(error) => Some(context.probes.redact(context.key.namespace(), &trigger, error).await),
            None => None,
        };
        tracing::debug!(object = %context.key, error, "A push scaler's stream has ended, and will be opened again");
        context.executor.clock.sleep(doubling_delay(FIRST_REOPENING, LAST_REOPENING, failures)).await;
    }
}

/// Returns when the stream ends. Each push resets `failures`.
async fn follow_stream(
    context: &Context,
    trigger: &Trigger,
    shared: &Shared,
    failures: &mut u32,
) -> Result<(), String> {
    let mut bursts = context.probes.pushes(context.subject(), trigger).await?.ready_chunks(LARGEST_BURST);
    while let Some(burst) = bursts.next().await {
        if burst.contains(&Ok(true)) {
            shared.pushed.notify_one();
        }
        if burst.iter().any(Result::is_ok) {
            *failures = 0;
        }
        context.executor.clock.sleep(SHORTEST_GAP).await;
        if let Some(error) = burst.into_iter().find_map(Result::err) {
            return Err(error);
        }
    }
    Ok(())
}

struct Poll {
    context: Context,
    subject: Subject,
    authentications: Authentications,
    last: Option<Arc<Polled>>,
}

impl Poll {
    /// Returns whether there has been a push since the last poll began.
    async fn wait(&self, delay: Duration, pushed: &Notify) -> bool {
        let clock = &self.context.executor.clock;
        let gap = if self.subject.is_woken_by_pushes() { SHORTEST_GAP.min(delay) } else { delay };
        clock.sleep(gap).await;
        if gap == delay {
            return pushed.notified().now_or_never().is_some();
        }
        tokio::select! {
            biased;
            () = pushed.notified() => true,
            () = clock.sleep(delay - gap) => false,
        }
    }

    async fn resolve(&self) -> Result<(Arc<[Trigger]>, Duration), FieldError> {
        let environment = match &self.subject {
            Subject::Object { spec, workload, .. } => {
                (Template::Of(workload.clone()), &*spec.scale_target_ref.env_source_container_name)
            }
            Subject::Job(spec) => {
                (Template::Given(spec.job_target_ref["template"].clone()), &*spec.env_source_container_name)
            }
        };
        let triggers = credentials::resolve(&self.context, self.subject.triggers(), &self.authentications, environment);
        Ok((triggers.await?.into(), self.context.executor.clock.uptime()))
    }

    async fn run(&self, was_pushed: bool) -> Result<Polled, FieldError> {
        let (Self { context, subject, .. }, last) = (self, self.last.as_deref());
        let uptime = context.executor.clock.uptime();
        let (spec, selector, stored_failures) = match (subject, last) {
            (Subject::Object { is_resting: true, .. }, Some(last)) if was_pushed && !last.round.readings.is_empty() => {
                let round = Round { failures: last.round.failures.clone(), was_pushed, ..Round::default() };
                return Ok(Polled { round, ..last.clone() });
            }
            (Subject::Object { spec, selector, failures, .. }, _) => (Some(&**spec), selector.as_str(), &failures[..]),
            (Subject::Job(_), _) => (None, "", &[][..]),
        };
        let failures = last.map_or(stored_failures, |last| &last.round.failures);
        let (mut triggers, mut resolved_at) = match last {
            Some(last) => (last.triggers.clone(), last.resolved_at),
            None => self.resolve().await?,
        };
        let cache = last.filter(|last| spec.is_some() && uptime.saturating_sub(last.cached_at) < subject.interval());
        let pods = Pods::new(context, selector);
        let reusable = |at: usize| cache?.round.readings.get(at).filter(|_| subject.triggers()[at].use_cached_metrics);
        let mut readings = self.read_all(&triggers, &pods, reusable).await;
        if readings.iter().any(Result::is_err) {
            if uptime.saturating_sub(resolved_at) >= CREDENTIALS_TRUSTED_FOR {
                (triggers, resolved_at) = self.resolve().await?;
            }
            readings = self.read_all(&triggers, &pods, |at| readings.get(at)).await;
        }
        let mut ready = None;
        if let Subject::Object { counts_pods: true, .. } = subject {
            ready = Some(pods.ready().await.map_err(|error| FieldError::new("spec.scaleTargetRef", error))?);
        }
        let mut round =
            Round { was_pushed, ..Round::new(readings, failures, spec.and_then(|it| it.fallback.as_ref())) };
        if let Some((modifiers, variables)) = spec.and_then(|spec| spec.modifiers().zip(round.variables(spec))) {
            let (namespace, now) = (context.key.namespace(), context.executor.clock.now());
            round.formula = Some(context.probes.evaluate(namespace, modifiers.formula.clone(), variables, now).await);
        }
        Ok(Polled { triggers, round, ready, resolved_at, cached_at: cache.map_or(uptime, |it| it.cached_at) })
    }

    /// Reads those of which `known` has no successful reading.
    async fn read_all<'a>(
        &self,
        triggers: &[Trigger],
        pods: &Pods<'_>,
        known: impl Fn(usize) -> Option<&'a Result<Reading, String>>,
    ) -> Vec<Result<Reading, String>> {
        let mut reads = Vec::new();
        for (at, trigger) in triggers.iter().enumerate() {
            let known = known(at).filter(|reading| reading.is_ok()).cloned();
            reads.push(async move {
                match known {
                    Some(reading) => reading,
                    None => catch_panic(self.context.read(trigger, pods)).await.flatten(),
                }
            });
        }
        join_all(reads).await
    }
}
