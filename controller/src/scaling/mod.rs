//! The `scaling` controller: ScaledObjects, ScaledJobs, and draining. Each has a pure plan and a pass that runs it.
//! Triggers and workers are asked off the pass, and their answers wake it.

mod assess;
mod authentication;
mod credentials;
mod drain;
mod finalizer;
mod job;
mod object;
mod poll;
mod read_slots;
mod reading;
mod report;
mod target;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serin_scaling::read::Probes;

pub(crate) use self::assess::{assess, problem};
use self::authentication::{AuthenticationPass, check_authentications};
use self::read_slots::ReadSlots;
use crate::runtime::budget::Priority;
use crate::runtime::executor::Executor;
use crate::runtime::object::{Kind, ObjectRef};
use crate::runtime::pass::Turn;
use crate::runtime::queue::Finished;

/// On a ScaledObject, with the value `true`: Serin may delete KEDA's HorizontalPodAutoscaler and take its place.
pub const TAKE_OVER: &str = "serin.dev/take-over";

pub(crate) struct ScalingController {
    probes: Arc<dyn Probes>,
    slots: Arc<ReadSlots>,
    objects: Memories<object::Memory>,
    jobs: Memories<job::Memory>,
    pools: Memories<drain::Memory>,
}

/// What a pass works with.
#[derive(Clone)]
struct Context {
    executor: Arc<Executor>,
    probes: Arc<dyn Probes>,
    key: ObjectRef,
    priority: Priority,
    slots: Arc<ReadSlots>,
}

/// What passes remember, with the term in which they learnt it. Forgetting an entry stops its tasks.
struct Memories<M>(Mutex<HashMap<ObjectRef, (Duration, Box<M>)>>);

impl<M> Default for Memories<M> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<M> Memories<M> {
    fn take(&self, key: &ObjectRef, term: Option<Duration>) -> Option<Box<M>> {
        self.0.lock().remove(key).filter(|(learnt, _)| Some(*learnt) == term).map(|(_, memory)| memory)
    }

    fn keep(&self, key: &ObjectRef, term: Duration, memory: Option<Box<M>>) {
        self.0.lock().extend(memory.map(|memory| (key.clone(), (term, memory))));
    }
}

impl ScalingController {
    pub fn new(probes: Arc<dyn Probes>) -> Self {
        Self {
            probes,
            slots: Arc::default(),
            objects: Memories::default(),
            jobs: Memories::default(),
            pools: Memories::default(),
        }
    }

    pub async fn pass(&self, turn: Turn<'_>) -> Finished {
        let Turn { key, priority, term, .. } = turn;
        let (executor, probes, slots) = (turn.executor.clone(), self.probes.clone(), self.slots.clone());
        let context = Context { executor, probes, key: key.clone(), priority, slots };
        // Passes over one key never overlap, so each has its memory to itself.
        macro_rules! remembering {
            ($memories:expr, $pass:ty) => {{
                let mut memory = $memories.take(key, Some(term));
                let finished = turn.run(<$pass>::new(&context, &mut memory)).await;
                $memories.keep(key, term, memory);
                finished
            }};
        }
        match key.kind {
            Kind::ScaledObject => remembering!(self.objects, object::ObjectPass),
            Kind::ScaledJob => remembering!(self.jobs, job::JobPass),
            Kind::StatefulSet | Kind::WorkerReplicaSet => remembering!(self.pools, drain::DrainPass),
            _ => turn.run(AuthenticationPass).await,
        }
    }

    /// Stops the tasks of an object that is no longer ours.
    pub fn forget(&self, key: &ObjectRef) {
        drop((self.objects.take(key, None), self.jobs.take(key, None), self.pools.take(key, None)));
    }
}
