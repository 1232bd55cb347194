//! One controller process: its clock, its Lease, and its connections to the API server and the provider.

mod supervisor;
mod watch;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::{BoxFuture, pending};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::Value;
use serin_analysis::{MeasurerOptions, StandIn};
use serin_controller::{
    Api, ApiError, Clock, Controller, Environment, Error, JobSetScope, Kind, Listing, ObjectRef, Options, Ownership,
    Probe, RawObject, Request, Scope, WatchEvent, WatchFilter, first_list,
};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub use self::supervisor::{RESTART, supervise};
use crate::checks::{Knowledge, Sender, check_cache};
use crate::history::{Fault, Outage, WriteFault};
use crate::neighbour;
use crate::objects::text;
use crate::scaling::Listeners;
use crate::world::{Shared, World, describe};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);
const LATE_BY: Duration = Duration::from_secs(30);
/// Well within the time after which a history counts as at rest.
const NO_DATA_TIMEOUT: Duration = Duration::from_secs(120);
const PROVIDER_TIMEOUT: Duration = Duration::from_secs(30);

/// Clones are the same process.
#[derive(Clone)]
pub struct Process(Arc<Inner>);

struct Inner {
    number: u32,
    world: Shared,
    began: Instant,
    /// For a crash or failover that a write sets off.
    supervisor: mpsc::UnboundedSender<Fault>,
    killed: CancellationToken,
    lease_changed: Notify,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Since when it has led, and the number of that term among all processes'.
    term: Option<(Duration, u32)>,
    clock_error: SignedDuration,
    knowledge: Knowledge,
    /// The restores of etcd that `knowledge` has been reset for.
    restore_count: u64,
}

impl Process {
    pub fn start(number: u32, world: &Shared, supervisor: mpsc::UnboundedSender<Fault>) -> Self {
        let (began, killed) = (world.lock().began(), CancellationToken::new());
        let (lease_changed, state) = (Notify::new(), Mutex::default());
        let process =
            Self(Arc::new(Inner { number, world: world.clone(), began, supervisor, killed, lease_changed, state }));
        let shared = Arc::new(process.clone());
        let environment = Environment {
            api: shared.clone(),
            clock: shared.clone(),
            ownership: shared.clone(),
            providers: Some(shared),
        };
        let scaling = world.lock().scaling.as_ref().map(|cluster| cluster.scaling.scope());
        let job_sets = world.lock().job_sets.as_ref().map(|_| JobSetScope::default());
        let options = Options {
            scope: Scope { scaling, job_sets, ..Scope::default() },
            request_period: Duration::from_millis(25),
            burst: NonZeroU32::MIN.saturating_add(79),
            measurer: MeasurerOptions { no_data_patience: NO_DATA_TIMEOUT, ..Default::default() },
            object_metrics: false,
        };
        tokio::spawn(process.clone().run(options, environment));
        process
    }

    async fn run(self, options: Options, environment: Environment) {
        let world = &self.0.world;
        let run = async {
            let controller = Controller::new(options, environment)?.probing(Arc::new(Listeners(world.clone())));
            let probe = controller.probe();
            tokio::select! {
                biased;
                outcome = controller.run(CancellationToken::new()) => outcome,
                () = self.serve_cache_checks(&probe) => Ok(()),
            }
        };
        match self.0.killed.run_until_cancelled(run).await {
            None => {}
            Some(Err(Error::CannotStart(_))) if world.lock().is_disturbed => self.crash(),
            Some(outcome) => world.lock().judge(Err(format!("the controller ended: {outcome:?}"))),
        }
    }

    async fn serve_cache_checks(&self, probe: &Probe) {
        let cache_check = self.0.world.lock().cache_check.clone();
        loop {
            cache_check.notified().await;
            let world = &mut *self.0.world.lock();
            world.judge(check_cache(probe, &world.server.objects));
        }
    }

    /// What it was told before a restore of etcd excuses no write after it.
    fn reset_knowledge_after_restore(&self) {
        let (world, mut state) = (self.0.world.lock(), self.0.state.lock());
        if std::mem::replace(&mut state.restore_count, world.restore_count) != world.restore_count {
            state.knowledge = Knowledge::default();
            state.knowledge.begin_term(&world.server);
        }
    }

    pub fn kill(&self) {
        self.0.killed.cancel();
    }

    pub fn is_killed(&self) -> bool {
        self.0.killed.is_cancelled()
    }

    pub fn lead(&self, term: u32) {
        let (world, mut state) = (self.0.world.lock(), self.0.state.lock());
        state.term = Some((self.uptime(), term));
        state.knowledge.begin_term(&world.server);
        self.0.lease_changed.notify_one();
    }

    /// As when a deadline passes, nothing tells it so.
    pub fn lose_lease(&self) {
        self.0.state.lock().term = None;
    }

    pub fn step_clock(&self, seconds: i64) {
        self.0.state.lock().clock_error += SignedDuration::from_secs(seconds);
    }

    fn crash(&self) {
        self.kill();
        drop(self.0.supervisor.send(Fault::Crash));
    }

    fn learn(&self, key: &ObjectRef, version: u64, object: Option<&Arc<Value>>) {
        self.0.state.lock().knowledge.learn(key, version, object, self.uptime());
    }

    /// The request's way to the server and its effect there, which do not depend on anyone waiting for the answer.
    async fn deliver(
        self,
        key: ObjectRef,
        request: Request,
        sender: Sender,
        fault: Option<WriteFault>,
    ) -> Result<(Result<Arc<Value>, u16>, u64), ApiError> {
        let latency = self.0.world.lock().latency();
        sleep(if fault == Some(WriteFault::Late) { LATE_BY } else { latency }).await;
        let world = &mut *self.0.world.lock();
        if let Some(error) = world.faults.get_request_error(key.kind, world.uptime()) {
            world.note(|_| format!("  controller {}: {}: {error}", self.0.number, describe(&key, &request)));
            return Err(error);
        }
        let is_denied = world.faults.denied_until.get(&key.kind).is_some_and(|until| world.uptime() < *until);
        let refusal = match fault {
            Some(WriteFault::Conflict) => Some(409),
            Some(WriteFault::TooManyRequests) => Some(429),
            Some(WriteFault::ServerError) => Some(500),
            _ => (is_denied && request != Request::Get).then_some(403),
        };
        if let Some(code) = refusal {
            world.note(|_| format!("  controller {}: {}: {code}", self.0.number, describe(&key, &request)));
            return Err(answered(code));
        }
        let reply = world.serve(&key, &request, Some(&sender));
        match fault {
            Some(WriteFault::AppliedButFailed) => Err(answered(500)),
            Some(WriteFault::AppliedUnanswered) => Err(ApiError::Unanswered("connection reset".into())),
            _ => Ok((reply, world.server.version)),
        }
    }
}

fn answered(code: u16) -> ApiError {
    ApiError::Answered { code, message: format!("status {code}") }
}

/// Twice as fast as `Display`.
fn json(object: &Value) -> String {
    serde_json::to_string(object).unwrap_or_default()
}

fn raw(object: &Value) -> RawObject {
    serde_json::from_str(&json(object)).unwrap_or_default()
}

#[async_trait]
impl Api for Process {
    async fn send(&self, target: &ObjectRef, request: Request) -> Result<String, ApiError> {
        if self.is_killed() {
            return pending().await;
        }
        self.reset_knowledge_after_restore();
        let is_write = request != Request::Get;
        if target.namespace() == neighbour::NAMESPACE {
            sleep(neighbour::WRITE_HANGS_FOR).await;
            return Err(answered(504));
        }
        let (sender, fault) = {
            let (world, state) = (&mut *self.0.world.lock(), &*self.0.state.lock());
            world.requests += 1;
            if is_write && state.term.is_none() {
                world.judge(Err(format!(
                    "promise 8: it sent a write without the Lease: {}",
                    describe(target, &request)
                )));
            }
            if target.kind == Kind::Event {
                if let Request::Create(event) = &request
                    && event["type"] == "Warning"
                {
                    world.note(|_| {
                        format!(
                            "  controller {}: Event {}: {}",
                            self.0.number,
                            text(&event["reason"]),
                            event["message"]
                        )
                    });
                }
                return Ok(String::new());
            }
            let fault = is_write.then(|| world.faults.for_next_write(target.kind)).flatten();
            if let Some(fault) = fault {
                (world.is_disturbed, world.checks.pod_health.has_control_plane_fault) = (true, true);
                world.coverage.count_fault(fault);
                world.note(|_| format!("fault: {fault:?}, on {}", describe(target, &request)));
            }
            let sender = Sender {
                process: self.0.number,
                term: state.term.map_or(0, |(_, term)| term),
                time_of_day: World::time_of_day(self.uptime()) + state.clock_error,
                is_late: fault == Some(WriteFault::Late),
                belief: if is_write && world.scaling.is_none() && world.job_sets.is_none() {
                    state.knowledge.belief(self.uptime())
                } else {
                    Default::default()
                },
            };
            (sender, fault)
        };
        match fault {
            Some(WriteFault::CrashBefore) => {
                self.crash();
                return pending().await;
            }
            Some(WriteFault::CrashAfter) => self.crash(),
            Some(WriteFault::Lost) => {
                sleep(REQUEST_TIMEOUT).await;
                return Err(ApiError::Unanswered("timed out".into()));
            }
            Some(WriteFault::Late) => drop(self.0.supervisor.send(Fault::Failover)),
            _ => {}
        }
        let restore_count = self.0.world.lock().restore_count;
        let deletes = matches!(request, Request::Delete(_));
        let delivery = tokio::spawn(self.clone().deliver(target.clone(), request, sender, fault));
        let outcome = delivery.await.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()));
        let latency = self.0.world.lock().latency();
        sleep(latency).await;
        let (reply, server_version) = outcome?;
        // The connection broke when the server stopped.
        if self.0.world.lock().restore_count != restore_count {
            return Err(ApiError::Unanswered("connection reset".into()));
        }
        match &reply {
            _ if target.kind == Kind::Pod => {}
            Ok(object) if !deletes => self.learn(target, crate::objects::version(object), Some(object)),
            Ok(_) | Err(404) => self.learn(target, server_version, None),
            Err(_) => {}
        }
        reply.map(|object| json(&object)).map_err(answered)
    }

    fn list(&self, kind: Kind, filter: WatchFilter, _: Option<u64>) -> Listing {
        if kind != Kind::Pod {
            return first_list(self.watch(kind, filter));
        }
        let world = &mut *self.0.world.lock();
        world.requests += 1;
        world.pod_list_count += 1;
        world.note(|_| format!("  controller {}: list pods", self.0.number));
        let mut pods = world.workloads.pods(&world.server.objects, world.uptime());
        pods.extend(world.server.objects.of(Kind::Worker).map(|(_, pod)| Value::clone(pod)));
        futures::stream::iter(pods).map(|pod| Ok(raw(&pod))).boxed()
    }

    fn watch(&self, kind: Kind, _: WatchFilter) -> BoxStream<'static, Result<WatchEvent, ApiError>> {
        watch::follow(self.clone(), kind)
    }
}

impl Clock for Process {
    fn now(&self) -> Timestamp {
        World::time_of_day(self.uptime()) + self.0.state.lock().clock_error
    }

    fn uptime(&self) -> Duration {
        self.0.began.elapsed()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        sleep(duration).boxed()
    }
}

#[async_trait]
impl Ownership for Process {
    fn held_since(&self, _namespace: &str) -> Option<Duration> {
        self.0.state.lock().term.map(|(since, _)| since)
    }

    fn is_in_good_standing(&self) -> bool {
        self.0.state.lock().term.is_some()
    }

    async fn changed(&self) {
        self.0.lease_changed.notified().await;
    }
}

impl StandIn for Process {
    /// Every query is `vector(NUMBER)`.
    fn answer(&self, query: &str) -> BoxFuture<'static, Result<Vec<f64>, String>> {
        let world = &mut *self.0.world.lock();
        let outage = world.faults.outage.filter(|(_, until)| world.uptime() < *until).map(|(outage, _)| outage);
        outage.into_iter().for_each(|outage| world.coverage.count_fault(outage));
        let number = query.trim_start_matches("vector(").trim_end_matches(')').parse().map_err(|_| query.to_owned());
        let (took, answer) = match outage {
            Some(Outage::ProviderHangs) => (PROVIDER_TIMEOUT, Err("timed out".into())),
            Some(Outage::ProviderFails) => (world.latency(), Err("status 503".into())),
            Some(Outage::ProviderHasNoData) => (world.latency(), Ok(Vec::new())),
            None => (world.latency(), number.map(|number| vec![number])),
        };
        world.checks.count_answer(answer.as_deref().unwrap_or_default());
        sleep(took).map(|()| answer).boxed()
    }
}
