//! Notifications. A pass only drops a Rollout into an inbox; all else happens on other tasks.
//!
//! ```text
//! an Event or a change -> the Rollout's inbox -> plan -> the receiver's lane -> send -> record in an annotation
//! ```

mod delivery;
mod herald;
mod inbox;
mod lanes;
mod ledger;
mod outbox;
mod outcomes;
mod pass;
mod plan;
mod record;
mod settings;
mod subject;
mod survey;
mod watch;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use serin_analysis::Slots;
use serin_analysis::guard::Destinations;
use serin_notifications::Courier;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::herald::Herald;
use self::inbox::Inboxes;
use self::lanes::Lanes;
use self::record::Records;
use self::settings::Settings;
pub use self::survey::NotificationSurvey;
pub(crate) use self::survey::assess;
use crate::metrics::cpu::Activity;
use crate::runtime::executor::Executor;
use crate::runtime::kube_api::KubeApi;

/// Threads that may evaluate triggers and render templates at once.
const WORKERS: usize = 4;
/// Writes of the annotation that may stand in line for the API budget, so a pass never waits behind more.
const WRITERS: usize = 2;
/// How often a `when` that reads the clock is evaluated again, and an undelivered outcome is queued again.
const CLOCK_INTERVAL: Duration = Duration::from_secs(60);

/// The reasons of our Warning Events.
const MISCONFIGURED: &str = "NotificationMisconfigured";
const FAILED: &str = "NotificationFailed";

#[derive(Clone, Debug)]
pub struct NotificationOptions {
    /// Of the operator's ConfigMap and Secret.
    pub namespace: String,
    /// Those in a Rollout's own namespace are honoured too.
    pub self_service: bool,
}

pub(crate) struct Notifier {
    executor: Arc<Executor>,
    api: KubeApi,
    settings: Settings,
    inboxes: Inboxes,
    records: Records,
    lanes: Lanes,
    courier: Courier,
    workers: Arc<Slots>,
    writers: Arc<Slots>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Notifier {
    pub fn new(
        executor: Arc<Executor>,
        api: KubeApi,
        options: NotificationOptions,
        allowed: Destinations,
    ) -> Arc<Self> {
        // Where all Rollouts share a namespace with the settings, their authors may well have written those.
        let is_shared = executor.index.scope().namespace.as_ref() == Some(&options.namespace);
        let notifier = Arc::new(Self {
            settings: Settings::new(options, executor.index.scope()),
            executor,
            api,
            inboxes: Inboxes::default(),
            records: Records::default(),
            lanes: Lanes::default(),
            courier: if is_shared { Courier::binding_all(allowed) } else { Courier::new(allowed) },
            workers: Slots::new(WORKERS),
            writers: Slots::new(WRITERS),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        });
        notifier.executor.index.set_notifier(&notifier);
        notifier
    }

    /// Follows the settings and the clock, for ever.
    pub async fn follow(self: Arc<Self>) {
        let places = self.settings.places().into_iter().map(|place| watch::follow(&self, place));
        let clock = async {
            loop {
                self.executor.clock.sleep(CLOCK_INTERVAL).await;
                self.records.tick().iter().for_each(|rollout| self.look_again(rollout));
            }
        };
        tokio::join!(futures::future::join_all(places), clock);
    }

    /// Lets what is queued leave, as far as that needs no second attempt.
    pub async fn finish(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Runs work whose cost a tenant controls, off the async runtime and in that tenant's turn. `None` if it panicked.
    async fn compute<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let turn = self.workers.acquire(namespace).await;
        let done = tokio::task::spawn_blocking(move || {
            // The thread keeps its slot even if the caller times out.
            let _turn = turn;
            Activity::Writing.run(work)
        })
        .await;
        done.inspect_err(|_| tracing::error!(namespace, "A notification panicked, which is a bug in Serin")).ok()
    }
}
