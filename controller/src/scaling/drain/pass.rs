//! A pool's pass: writes what the plan says, and asks the workers off the pass.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use serin_crds::Event;
use serin_scaling::drain::{Answer, Verb};
use serin_scaling::read::Subject;
use tokio_util::task::AbortOnDropHandle;

use super::plan::{Answers, Plan, plan};
use crate::index::{Lowering, Worker};
use crate::metrics::cpu::Activity;
use crate::runtime::budget::Priority;
use crate::runtime::executor::Failure;
use crate::runtime::panics::catch_panic;
use crate::runtime::pass::{Pass, Round, Turn};
use crate::runtime::queue::Finished;
use crate::runtime::write::{Purpose, Refusal};
use crate::scaling::Context;

const CONCURRENT_QUESTIONS: usize = 32;
/// A question is repeated after this share of the time that the youngest drain has taken, within these bounds.
const PATIENCE_DIVISOR: u32 = 20;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(500);
const LONGEST_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Memory {
    answers: Answers,
    /// Those of the round under way, once it has ended.
    fresh: Arc<Mutex<Option<Answers>>>,
    round: Option<AbortOnDropHandle<()>>,
    /// An uptime.
    answered_at: Duration,
    has_told_of_a_refusal: bool,
}

pub struct DrainPass<'a> {
    context: &'a Context,
    slot: &'a mut Option<Box<Memory>>,
}

impl<'a> DrainPass<'a> {
    pub fn new(context: &'a Context, slot: &'a mut Option<Box<Memory>>) -> Self {
        Self { context, slot }
    }
}

impl Pass for DrainPass<'_> {
    async fn round(&mut self, turn: Turn<'_>, refusals: &[Refusal]) -> Result<Round, Failure> {
        let (Turn { executor, key, priority, .. }, context, slot) = (turn, self.context, &mut *self.slot);
        let Some(family) = executor.index.pool(key) else {
            *slot = None;
            return Ok(Round::SETTLED);
        };
        let memory = slot.get_or_insert_default();
        memory.collect(executor.clock.uptime());
        let mut plan = Activity::Planning.run(|| plan(&family, &memory.answers, executor.clock.now()));
        let is_at_rest = plan.writes.is_empty() && plan.questions.is_empty();
        memory.ask(context, &mut plan);
        plan.writes.retain(|write| Refusal::among(refusals, &write.target, write.purpose).is_none());
        let lowers = plan.writes.iter().any(|write| write.purpose == Purpose::Scale);
        let applied = executor.apply(&family.meta, plan.writes, priority).await;
        // The reply is a Scale, so the index has yet to hear of the change.
        if let Some(Lowering::Workload(workload)) = family.lowering.filter(|_| lowers) {
            executor.read(&workload.key, priority).await?;
        }
        if let Err(Failure::Refused(refusal)) = &applied
            && !std::mem::replace(&mut memory.has_told_of_a_refusal, true)
        {
            executor.publish(&family.meta, Event::warning("DrainBlocked", refusal.to_string()));
        }
        applied?;
        slot.take_if(|_| is_at_rest);
        Ok(Round::Last(Finished { wake_at: plan.wake_at, retry: !refusals.is_empty() }))
    }
}

impl Memory {
    fn collect(&mut self, uptime: Duration) {
        if let Some(answers) = self.fresh.lock().take() {
            (self.answers, self.round, self.answered_at) = (answers, None, uptime);
        }
    }

    /// Asks all of the plan's questions if one is new or they are due again, and otherwise says when they will be.
    fn ask(&mut self, context: &Context, plan: &mut Plan) {
        let (clock, questions) = (&context.executor.clock, std::mem::take(&mut plan.questions));
        if questions.is_empty() || self.round.is_some() {
            return;
        }
        let is_new = |(pod, verb): &(Arc<Worker>, Verb)| {
            self.answers.get(&pod.meta.uid).is_none_or(|it| !it.bears_on(pod, *verb))
        };
        let youngest = questions.iter().filter_map(|(pod, _)| pod.draining).max().unwrap_or(Timestamp::UNIX_EPOCH);
        let interval = clock.now().duration_since(youngest).unsigned_abs() / PATIENCE_DIVISOR;
        let left =
            (self.answered_at + interval.clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL)).saturating_sub(clock.uptime());
        if !left.is_zero() && !questions.iter().any(is_new) {
            return plan.wake_at(clock.now() + left);
        }
        let (context, fresh) = (context.clone(), self.fresh.clone());
        let round = async move {
            let asked: Vec<_> = questions.into_iter().map(|(pod, verb)| answer(&context, pod, verb)).collect();
            let answers = futures::stream::iter(asked).buffer_unordered(CONCURRENT_QUESTIONS).collect().await;
            *fresh.lock() = Some(answers);
            context.executor.dispatcher.wake(context.key.clone(), Priority::Normal);
        };
        self.round = Some(AbortOnDropHandle::new(tokio::spawn(Activity::Measuring.drive(round))));
    }
}

/// Every change of course is first written to the pod, so its version orders the requests of all processes.
async fn answer(context: &Context, pod: Arc<Worker>, verb: Verb) -> (Box<str>, Answer) {
    let subject = Subject { namespace: pod.meta.key.namespace(), name: pod.name() };
    let word = catch_panic(context.probes.ask(subject, &pod.signal, verb, pod.meta.version)).await.flatten();
    (pod.meta.uid.clone(), Answer { verb, draining: pod.draining, word })
}
