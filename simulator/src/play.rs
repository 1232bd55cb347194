//! Plays one history: deploys the app, lets the actions happen, ends the faults, and sees that all comes to rest.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use serin_controller::{ObjectRef, Request};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tracing_subscriber::layer::SubscriberExt;

use crate::app::{Image, rollout_key};
use crate::coverage::Coverage;
use crate::history::{Action, Fault, History};
use crate::job_sets::{self, Mishap};
use crate::listener::Listener;
use crate::model::PROBE_PERIOD_SECONDS;
use crate::process::{RESTART, supervise};
use crate::scaling::{self, Cluster, Stimulus};
use crate::user::{Edit, Order};
use crate::world::{Faults, Shared, World};
use crate::{checks, neighbour};

/// Longer than any pause, deadline, interval or back-off in a random history, with the clock set back too.
const QUIET: Duration = Duration::from_secs(400);
const MOST_REQUESTS: u64 = 3000;
const MAX_STARTUP_RECONCILES: u64 = 4;
const DEPLOYED: Duration = Duration::from_secs(20);

#[derive(Debug)]
pub struct Outcome {
    pub broken_promise: Option<String>,
    /// One for each `Settle` and `Look`.
    pub summaries: Vec<String>,
    /// The controller's writes during the actions.
    pub writes: u64,
    pub coverage: Coverage,
    /// Empty unless it was asked for.
    pub transcript: String,
}

/// The same history always has the same outcome.
///
/// # Panics
/// If no tokio runtime can be made.
pub fn play(history: &History, keeps_transcript: bool) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    let runtime = runtime.expect("a runtime without I/O can always be made");
    let world = Arc::new(Mutex::new(runtime.block_on(async { World::new(history.seed, keeps_transcript) })));
    world.lock().scaling = history.app.features.scaling.map(|scaling| Cluster::new(scaling, history.app.replicas));
    world.lock().job_sets = history.app.features.job_set.map(job_sets::Cluster::new);
    let listener = tracing_subscriber::registry().with(Listener(world.clone()));
    let (summaries, writes) =
        tracing::subscriber::with_default(listener, || runtime.block_on(Play::run(history, &world)));
    drop(runtime);
    let world = &mut *world.lock();
    (world.coverage.histories, world.coverage.has_routers) = (1, history.app.routing.is_some());
    world.coverage.has_features = history.app.features != Default::default();
    world.coverage.has_scaling = world.scaling.is_some();
    world.coverage.has_job_sets = world.job_sets.is_some();
    let (coverage, transcript) = (world.coverage.clone(), world.transcript.take().unwrap_or_default());
    Outcome { broken_promise: world.broken_promise.take(), summaries, writes, coverage, transcript }
}

struct Play<'a> {
    history: &'a History,
    world: &'a Shared,
    supervisor: mpsc::UnboundedSender<Fault>,
}

impl Play<'_> {
    async fn run(history: &History, world: &Shared) -> (Vec<String>, u64) {
        let (supervisor, faults) = mpsc::unbounded_channel();
        tokio::spawn(run_kubernetes(world.clone()));
        tokio::spawn(supervise(world.clone(), history.needs_standby(), supervisor.clone(), faults));
        let play = Play { history, world, supervisor };
        match history.app.features.job_set.map(|shape| shape.manifest()) {
            Some((key, object)) => drop(world.lock().serve(&key, &Request::Create(object), None)),
            None => [Order::RestoreReferences, Order::Recreate(Image::V1)].iter().for_each(|order| play.order(order)),
        }
        match history.app.features.scaling {
            // Steady load keeps a ScaledJob at work.
            Some(_) => sleep(DEPLOYED).await,
            None => drop(play.settle().await),
        }
        let deployed = std::mem::take(&mut world.lock().coverage).writes;
        world.lock().transcript.iter_mut().for_each(String::clear);
        world.lock().coverage.writes = deployed;

        let mut summaries = Vec::new();
        for action in &history.actions {
            match action {
                Action::User(order) => play.order(order),
                Action::Fault(fault) => play.inject(fault),
                Action::Stimulus(stimulus) => play.stimulate(*stimulus),
                Action::Mishap(mishap) => {
                    world.lock().coverage.count_job_set_outcome(mishap);
                    play.befall(*mishap);
                }
                Action::FailWrite(kind, after, fault) => world.lock().faults.armed.push((*kind, *after, *fault)),
                Action::Wait(duration) => sleep(*duration).await,
                Action::Look => summaries.push(world.lock().summary()),
                Action::Settle => summaries.push(play.settle().await),
            }
        }
        let writes = world.lock().coverage.writes - deployed;
        play.recover().await;
        (summaries, writes)
    }

    /// Promises 4, 5 and 6.
    async fn recover(&self) {
        {
            let world = &mut *self.world.lock();
            world.note(|_| "the faults end".into());
            (world.faults, world.workloads.environment.has_recovered) = (Faults::default(), true);
            world.scaling.iter_mut().for_each(Cluster::end_faults);
            world.changed.notify_one();
            let is_noise = |key: &&ObjectRef| key.namespace() == neighbour::NAMESPACE;
            for key in world.server.objects.0.keys().filter(is_noise).cloned().collect::<Vec<_>>() {
                drop(world.serve(&key, &Request::Delete(json!({})), None));
            }
        }
        self.befall(Mishap::Suspend(false));
        self.settle().await;
        self.world.lock().cache_check.notify_waiters();
        sleep(RESTART).await;
        // A paused canary may have more pods than the count, so scaling is judged only at the end.
        let requests = self.judge(|world| if world.scaling.is_some() { Ok(()) } else { at_rest(world) });
        let coverage = self.world.lock().coverage.clone();

        let pod_list_count = self.world.lock().pod_list_count;
        drop(self.supervisor.send(Fault::Crash));
        sleep(QUIET).await;
        self.judge(|world| {
            // Pods are not watched, so each reconcile of a Rollout with an unfinished restart lists them.
            let is_restarting = world
                .server
                .objects
                .rollout()
                .is_some_and(|rollout| rollout["spec"]["restartAt"] != rollout["status"]["restartedAt"]);
            let excused_count =
                if is_restarting { (world.pod_list_count - pod_list_count).min(MAX_STARTUP_RECONCILES) } else { 0 };
            match world.requests - requests - excused_count {
                0 => Ok(()),
                sent => Err(format!("promise 6: at rest and after a restart, it sent {sent} requests")),
            }
        });

        match self.history.app.features.job_set {
            Some(_) => self.let_the_jobs_succeed().await,
            None => self.release_a_good_version().await,
        }
        // Every history has those orders, so they would hide that the generator had lost one.
        let world = &mut *self.world.lock();
        let writes = world.coverage.writes;
        world.coverage = coverage;
        world.coverage.writes = writes;
    }

    async fn let_the_jobs_succeed(&self) {
        self.befall(Mishap::SucceedJobs(u8::MAX));
        self.settle().await;
        self.judge(|world| world.job_sets.iter().try_for_each(|it| job_sets::at_rest(&world.server.objects, it, true)));
    }

    async fn release_a_good_version(&self) {
        if self.history.actions.iter().any(|action| matches!(action, Action::User(order) if order.changes_routing())) {
            self.order(&Order::RestoreStrategy);
        }
        for order in [Order::RestoreReferences, Order::SetImage(Image::V3), Order::PromoteFully] {
            self.order(&order);
            sleep(RESTART).await;
        }
        self.order(&Order::PromoteFully);
        let end = self.settle().await;
        self.judge(at_rest);
        self.judge(|world| {
            let has_no_rollout = world.scaling.is_some() && world.server.objects.rollout().is_none();
            checks::require(has_no_rollout || end.starts_with("Healthy"), || {
                "promise 6: a good version does not mend it".into()
            })
        });
    }

    /// Returns the number of requests so far.
    fn judge(&self, check: impl FnOnce(&World) -> Result<(), String>) -> u64 {
        let world = &mut *self.world.lock();
        let verdict = check(world);
        world.judge(verdict);
        world.requests
    }

    async fn settle(&self) -> String {
        loop {
            let before = self.world.lock().requests;
            sleep(QUIET).await;
            let world = &mut *self.world.lock();
            if world.requests > MOST_REQUESTS {
                world.judge(Err("promise 6: it never settles".into()));
            }
            if world.requests == before || world.broken_promise.is_some() {
                world.note(|world| format!("at rest: {}", world.summary()));
                return world.summary();
            }
        }
    }

    fn order(&self, order: &Order) {
        let world = &mut *self.world.lock();
        let edits = order.edits(&self.history.app, &world.server.objects, World::time_of_day(world.uptime()));
        let edits = match self.history.app.features.scaling {
            Some(scaling) => scaling.adapt(order, &self.history.app, edits),
            None => edits,
        };
        if !edits.is_empty() {
            world.coverage.count_order(order);
            world.note(|world| format!("user: {order:?}, at {}", world.summary()));
        }
        for edit in edits {
            let (key, request) = match edit {
                Edit::Create(key, object) => (key, Request::Create(object)),
                Edit::Merge(key, patch) => (key, Request::MergePatch(patch)),
                Edit::MergeStatus(key, patch) => (key, Request::MergePatchStatus(patch)),
                Edit::Delete(key) => (key, Request::Delete(json!({}))),
            };
            let served = world.serve(&key, &request, None);
            world.judge(served.map(drop).map_err(|code| format!("the model refused {order:?} with {code}")));
        }
        if let Some(edited) = world.server.objects.0.get(&rollout_key()).filter(|_| !world.is_disturbed) {
            tokio::spawn(expect_prompt_answer(self.world.clone(), edited.clone()));
        }
    }

    fn stimulate(&self, stimulus: Stimulus) {
        let world = &mut *self.world.lock();
        let now = world.uptime();
        world.coverage.count_outcome(stimulus);
        world.note(|_| format!("scaling: {stimulus:?}"));
        if let Some((key, patch)) = world.scaling.as_mut().and_then(|cluster| cluster.stimulate(stimulus, now)) {
            drop(world.serve(&key, &Request::MergePatch(patch), None));
        }
        world.changed.notify_one();
    }

    fn befall(&self, mishap: Mishap) {
        let world = &mut *self.world.lock();
        for (key, request) in mishap.writes(&world.server.objects, World::time_of_day(world.uptime())) {
            world.note(|_| format!("{mishap:?}: {}", key.name()));
            drop(world.serve(&key, &request, None));
        }
    }

    fn inject(&self, fault: &Fault) {
        let world = &mut *self.world.lock();
        let now = world.uptime();
        world.is_disturbed |= *fault != Fault::NoisyNeighbour;
        world.checks.pod_health.has_control_plane_fault |= !matches!(
            fault,
            Fault::LosePod | Fault::CrashPod | Fault::LoseNode(_) | Fault::SharedOutage(_) | Fault::Provider(..)
        );
        match *fault {
            Fault::NoisyNeighbour => {
                neighbour::rollouts().for_each(|(key, object)| drop(world.serve(&key, &Request::Create(object), None)));
            }
            Fault::Crash | Fault::Failover | Fault::StepClock(_) => drop(self.supervisor.send(fault.clone())),
            Fault::DelayWatch(kind, delay) => drop(world.faults.watch_delays.insert(kind, delay)),
            Fault::BreakWatch(kind) => world.watches.retain(|(watched, _)| *watched != kind),
            Fault::SlowList(kind, duration) => {
                world.faults.slow_lists_until.insert(kind, now + duration);
                world.watches.retain(|(watched, _)| *watched != kind);
            }
            Fault::NotFound(kind, duration) => drop(world.faults.not_found_until.insert(kind, now + duration)),
            Fault::BackUpEtcd => world.save_backup(),
            Fault::RestoreEtcd => {
                if !world.restore_backup() {
                    return;
                }
            }
            Fault::LosePod | Fault::CrashPod | Fault::LoseNode(_) => {
                let Some(pod) = world.workloads.choose_pod(&mut world.random) else { return };
                match *fault {
                    Fault::LoseNode(duration) => pod.node_lost_until = now + duration,
                    Fault::CrashPod => pod.crash(now),
                    _ => {
                        let name = pod.get_name();
                        world.workloads.evict(&name);
                    }
                }
                world.changed.notify_one();
            }
            Fault::SharedOutage(duration) => {
                let outage = &mut world.workloads.environment.outage;
                let start = if outage.contains(&now) { outage.start } else { now };
                *outage = start..now + Duration::from_secs(PROBE_PERIOD_SECONDS.into()) + duration;
                world.changed.notify_one();
            }
            Fault::StallKubernetes(duration) => world.faults.kubernetes_stalled_until = now + duration,
            Fault::Deny(kind, duration) => drop(world.faults.denied_until.insert(kind, now + duration)),
            Fault::Provider(outage, duration) => world.faults.outage = Some((outage, now + duration)),
        }
        world.coverage.count_fault(fault);
        world.note(|_| format!("fault: {fault:?}"));
    }
}

fn at_rest(world: &World) -> checks::Verdict {
    match (&world.scaling, &world.job_sets) {
        (Some(cluster), _) => scaling::at_rest(&world.server.objects, cluster),
        (_, Some(cluster)) => job_sets::at_rest(&world.server.objects, cluster, false),
        _ => {
            world.checks.ownership.check_at_rest(&world.server.objects)?;
            checks::at_rest(&world.server.objects, &world.workloads)
        }
    }
}

async fn expect_prompt_answer(world: Shared, edited: Arc<Value>) {
    sleep(checks::PROMPTLY).await;
    let world = &mut *world.lock();
    if !world.is_disturbed {
        world.judge(checks::was_taken_up(&edited, &world.server.objects));
    }
}

async fn run_kubernetes(world: Shared) {
    let changed = world.lock().changed.clone();
    loop {
        let pause = {
            let world = &mut *world.lock();
            world.faults.kubernetes_stalled_until.saturating_sub(world.uptime()) + world.latency()
        };
        sleep(pause).await;
        let until_next = {
            let world = &mut *world.lock();
            let now = world.uptime();
            let (writes, next) = match (&mut world.scaling, &mut world.job_sets) {
                (Some(cluster), _) => cluster.step(&world.server.objects, now, &mut world.random),
                (_, Some(cluster)) => cluster.step(&world.server.objects, now, &mut world.random),
                _ => world.workloads.step(&world.server.objects, now, &mut world.coverage),
            };
            for (key, request) in writes {
                world.note(|_| format!("  kubernetes: {}", crate::world::describe(&key, &request)));
                drop(world.serve(&key, &request, None));
            }
            next.map_or(Duration::MAX, |next| next - now)
        };
        let _ = timeout(until_next, changed.notified()).await;
    }
}
