//! Wires the runtime and the controllers together, and runs them until told to stop.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{OptionFuture, join, join_all};
use serin_analysis::guard::Destinations;
use serin_analysis::{Measurer, MeasurerOptions, StandIn};
use serin_scaling::read::{Network, Probes};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::analysis_run::RunController;
use crate::endpoints::Probe;
use crate::index::{Scope, Watch};
use crate::jobset;
use crate::metrics::cpu::Activity;
use crate::notifications::{self, NotificationOptions, NotificationSurvey, Notifier};
use crate::passes::{Duty, Passes};
use crate::runtime::api::Api;
use crate::runtime::clock::Clock;
use crate::runtime::events::{self, Lane};
use crate::runtime::executor::Executor;
use crate::runtime::kube_api::KubeApi;
use crate::runtime::object::Kind;
use crate::runtime::ownership::Ownership;
use crate::runtime::watch;
use crate::scaling::{self, ScalingController};
use crate::shadow::{self, Assessment, ReadOnly, Shadow};
use crate::traffic::load_balancers::LoadBalancers;

/// How long a stop waits for running passes and queued Events. Cutting either short is as safe as a crash.
const GRACE_PERIOD: Duration = Duration::from_secs(5);
/// How long a survey waits for the list of an optional kind that keeps failing.
const SURVEY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Options {
    pub scope: Scope,
    /// The time that one API request costs: the inverse of `--qps`.
    pub request_period: Duration,
    pub burst: NonZeroU32,
    pub measurer: MeasurerOptions,
    /// Whether `/metrics` has series for each Rollout, run and template.
    pub object_metrics: bool,
}

/// Everything through which a controller meets the world.
pub struct Environment {
    pub api: Arc<dyn Api>,
    pub clock: Arc<dyn Clock>,
    pub ownership: Arc<dyn Ownership>,
    /// The real ones when absent.
    pub providers: Option<Arc<dyn StandIn>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    CannotStart(String),
    #[error("A background task ended or panicked, which is a bug in Serin")]
    TaskEnded,
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
}

pub struct Controller {
    executor: Arc<Executor>,
    runs: RunController,
    scaling: ScalingController,
    lanes: Vec<Lane>,
    duty: Duty,
    allowed: Destinations,
    notifier: Option<Arc<Notifier>>,
}

impl Controller {
    pub fn new(options: Options, environment: Environment) -> Result<Self, Error> {
        let providers = environment.providers.clone();
        let (executor, lanes) = Executor::new(environment, &options)?;
        let (clock, metrics) = (executor.clock.clone(), executor.metrics.clone());
        let default_prometheus = options.measurer.default_address.clone();
        let allowed = options.measurer.destinations.clone();
        let measurer =
            Measurer::observed(options.measurer, Arc::new(move || clock.now()), metrics).answered_by(providers);
        let scaling = ScalingController::new(Arc::new(Network::new(measurer.clone(), default_prometheus)));
        let runs = RunController::new(measurer, executor.dispatcher.clone());
        Ok(Self { executor: Arc::new(executor), runs, scaling, lanes, duty: Duty::Everything, allowed, notifier: None })
    }

    /// One that cannot write, and reports what another controller has not done as it would within `patience`.
    pub fn shadow(options: Options, environment: Environment, patience: Duration) -> Result<Self, Error> {
        let api = ReadOnly::new(environment.api, options.measurer.no_data);
        let controller = Self::new(options, Environment { api: api.clone(), ..environment })?;
        api.metrics.get_or_init(|| controller.executor.metrics.clone());
        Ok(Self { duty: Duty::Shadow(Shadow::new(patience).into()), ..controller })
    }

    /// Reads the cluster once, and says what taking over each Rollout, scaler and JobSet would mean.
    pub async fn survey(options: Options, environment: Environment) -> Result<Vec<Assessment>, Error> {
        Ok(Self::read_and_assess(options, environment).await?.0)
    }

    /// The same, where a subscription to notifications that would get nothing is a problem too.
    pub async fn survey_with_notifications(
        options: Options,
        environment: Environment,
        notifications: &NotificationOptions,
    ) -> Result<(Vec<Assessment>, NotificationSurvey), Error> {
        let (mut assessments, executor) = Self::read_and_assess(options, environment).await?;
        let survey = notifications::assess(&executor, notifications, &mut assessments).await;
        let unread = |error| Error::CannotStart(format!("Cannot read the settings of notifications: {error}"));
        Ok((assessments, survey.map_err(unread)?))
    }

    async fn read_and_assess(
        options: Options,
        environment: Environment,
    ) -> Result<(Vec<Assessment>, Arc<Executor>), Error> {
        let Self { executor, .. } =
            Self::new(options, Environment { api: ReadOnly::new(environment.api, None), ..environment })?;
        let (index, mut watches) = (&executor.index, JoinSet::new());
        index.scope().serves(Kind::Rollout).then(|| index.want(Kind::Experiment));
        follow_the_rest(&executor, &mut watches);
        start_watches(&executor, &mut watches).await?;
        let deadline = executor.clock.uptime() + SURVEY_TIMEOUT;
        while index.wanted_optional_kinds().into_iter().any(|kind| index.watch(kind) == Watch::Starting) {
            if let Some(failure) = index.get_watch_failure().filter(|_| executor.clock.uptime() > deadline) {
                return Err(Error::CannotStart(failure.to_string()));
            }
            executor.clock.sleep(Duration::from_millis(50)).await;
        }
        let others = scaling::assess(index).into_iter().chain(jobset::assess(&executor));
        Ok((shadow::assess(&executor).into_iter().chain(others).collect(), executor))
    }

    /// Leaves Rollouts and Experiments to another controller.
    #[must_use]
    pub fn only_for_runs(self) -> Self {
        Self { duty: Duty::OnlyRuns, ..self }
    }

    /// Asks `probes` in place of real triggers and workers, for a simulation.
    #[must_use]
    pub fn probing(self, probes: Arc<dyn Probes>) -> Self {
        Self { scaling: ScalingController::new(probes), ..self }
    }

    /// From now on, a weight on an ALB counts only once the load balancer has it.
    pub fn verify_load_balancers(&self, service: Arc<dyn LoadBalancers>) {
        self.executor.verifier.enable(service);
    }

    /// Has it send notifications, unless it is a shadow or leaves Rollouts to another. `api` is for their settings.
    #[must_use]
    pub fn notifying(self, api: KubeApi, options: NotificationOptions) -> Self {
        let has_rollouts = matches!(self.duty, Duty::Everything) && self.executor.index.scope().serves(Kind::Rollout);
        let notifier = has_rollouts.then(|| Notifier::new(self.executor.clone(), api, options, self.allowed.clone()));
        Self { notifier, ..self }
    }

    pub fn probe(&self) -> Probe {
        Probe { executor: self.executor.clone() }
    }

    pub async fn run(self, stop: CancellationToken) -> Result<(), Error> {
        let ownership = self.executor.ownership.clone();
        let outcome = self.work(stop).await;
        ownership.release().await;
        outcome
    }

    async fn work(self, stop: CancellationToken) -> Result<(), Error> {
        let Self { executor, runs, scaling, lanes, duty, notifier, .. } = self;
        let mut watches = JoinSet::new();
        if !matches!(duty, Duty::OnlyRuns) && executor.index.scope().serves(Kind::Rollout) {
            executor.index.want(Kind::Experiment);
        }
        follow_the_rest(&executor, &mut watches);
        let Some(listed) = stop.run_until_cancelled(start_watches(&executor, &mut watches)).await else {
            return Ok(());
        };
        listed?;
        if let Some(notifier) = &notifier {
            watches.spawn(Activity::Watching.drive(notifier.clone().follow()));
        }
        executor.readiness.set_running(true);
        tracing::info!("Caches are synced; the controller is running");

        let (handed_over, passes_ended) = (CancellationToken::new(), CancellationToken::new());
        let deliver = |lane| Activity::Writing.drive(events::deliver(&executor, lane, passes_ended.clone()));
        let deliveries = join_all(lanes.into_iter().map(deliver));
        let passes = Arc::new(Passes { executor: executor.clone(), runs, scaling, duty });
        if let Duty::Shadow(shadow) = &passes.duty {
            let (shadow, executor) = (shadow.clone(), executor.clone());
            watches.spawn(async move { shadow.summarise(&executor).await });
        }
        let work = async {
            executor.dispatcher.run(&handed_over, |key, priority| passes.clone().run(key, priority)).await;
            let messages = async {
                // A notification that fails makes an Event.
                OptionFuture::from(notifier.as_deref().map(Notifier::finish)).await;
                passes_ended.cancel();
            };
            // A successor need not wait for our Events and notifications.
            tokio::join!(executor.ownership.release(), messages);
        };
        let grace = async {
            stop.cancelled().await;
            executor.readiness.set_running(false);
            executor.ownership.hand_over().await;
            handed_over.cancel();
            executor.clock.sleep(GRACE_PERIOD).await;
        };
        tokio::select! {
            biased;
            _ = join(work, deliveries) => Ok(()),
            () = grace => Ok(()),
            _ = watches.join_next() => Err(Error::TaskEnded),
        }
    }
}

/// Ownership, and the kinds that nothing waits for.
fn follow_the_rest(executor: &Arc<Executor>, watches: &mut JoinSet<()>) {
    executor.index.expect_lists(executor.ownership.wanted());
    watches.spawn(follow_ownership(executor.clone()));
    let executor = executor.clone();
    watches.spawn(Activity::Watching.drive(async move { watch::follow_optional_kinds(&executor).await }));
}

/// Returns once every kind has been listed. Of several errors only the first is told: they share a cause.
async fn start_watches(executor: &Arc<Executor>, watches: &mut JoinSet<()>) -> Result<(), Error> {
    let mut first_lists = Vec::new();
    for kind in executor.index.scope().kinds() {
        let (executor, (listed, first_list)) = (executor.clone(), oneshot::channel());
        watches.spawn(Activity::Watching.drive(async move { watch::follow(&executor, kind, listed).await }));
        first_lists.push(first_list);
    }
    for first_list in first_lists {
        first_list.await.map_err(|_| Error::TaskEnded)?.map_err(Error::CannotStart)?;
    }
    Ok(())
}

/// Keeps the index to the shards that are wanted, and wakes whatever may have become ours.
async fn follow_ownership(executor: Arc<Executor>) {
    let Executor { index, ownership, .. } = &*executor;
    let mut listed = index.listed();
    loop {
        let coverage_changed = index.coverage_changed();
        if index.listed() == listed {
            tokio::select! {
                biased;
                () = ownership.changed() => index.keep(ownership.wanted()),
                () = coverage_changed => continue,
            }
        }
        listed = index.listed();
        ownership.set_listed(listed);
        index.wake_everything();
        index.notifier().inspect(|notifier| notifier.ownership_changed());
    }
}
