//! A ScaledJob's pass: turns a poll that has ended into Jobs, and starts the next poll.

use jiff::Timestamp;
use serin_crds::keda::LABEL_SCALED_JOB;
use serin_scaling::jobs::{self, Demand};

use super::plan::{self, Observed, check, plan};
use crate::metrics::cpu::Activity;
use crate::runtime::budget::Priority;
use crate::runtime::executor::Failure;
use crate::runtime::object::Kind;
use crate::runtime::pass::{Pass, Round, Turn};
use crate::runtime::write::{Cause, Purpose, Refusal};
use crate::scaling::Context;
use crate::scaling::poll::{Poller, Subject};
use crate::scaling::report::Pacing;

/// A push waits for these.
const MOST_DELETES: usize = 4;

#[derive(Default)]
pub struct Memory {
    uid: Box<str>,
    poller: Option<Poller>,
    /// Of a poll that has yet to be turned into a number of Jobs.
    demand: Option<Demand>,
    /// The highest number that a Job is known to have had, and the highest that the last poll asks for.
    highest: u32,
    owed_up_to: u32,
    /// The Jobs were listed live in this term, so none that a former owner made is missing.
    has_listed: bool,
    last_active: Option<Timestamp>,
    refusal: Option<String>,
    pacing: Pacing,
}

pub struct JobPass<'a> {
    context: &'a Context,
    slot: &'a mut Option<Box<Memory>>,
}

impl<'a> JobPass<'a> {
    pub fn new(context: &'a Context, slot: &'a mut Option<Box<Memory>>) -> Self {
        Self { context, slot }
    }
}

impl Pass for JobPass<'_> {
    async fn round(&mut self, turn: Turn<'_>, refusals: &[Refusal]) -> Result<Round, Failure> {
        let (Turn { executor, key, priority, .. }, context, slot) = (turn, self.context, &mut *self.slot);
        let Some(family) = executor.index.job_family(key) else {
            *slot = None;
            return Ok(Round::SETTLED);
        };
        let (scaler, checked) = (&family.scaler.meta, check(&family));
        slot.take_if(|memory| memory.uid != scaler.uid);
        let memory = slot.get_or_insert_with(|| Box::new(Memory { uid: scaler.uid.clone(), ..Memory::default() }));
        memory.highest = memory.highest.max(plan::highest_number(&family));
        let mut deletions = Vec::new();
        if let Ok(Some(spec)) = &checked {
            let poller = Poller::of(&mut memory.poller, scaler, &family.authentications);
            if let Some(polled) = poller.collect(context) {
                let demand = jobs::demand(spec, polled.round.readings.iter().flatten());
                memory.last_active = demand.is_active.then(|| executor.clock.now()).or(memory.last_active);
                memory.demand = Some(demand);
            }
            poller.proceed(context, || (Subject::Job(spec.clone()), family.authentications.clone()));
            match poller.last {
                Some(Ok(_)) => deletions = plan::deletions(&family, spec),
                _ => (memory.demand, memory.owed_up_to) = (None, 0),
            }
            if let Some(demand) = memory.demand {
                let owed = jobs::to_create(spec, demand, plan::census(&family));
                if owed > 0 && !memory.has_listed {
                    let label_selector = Some(format!("{LABEL_SCALED_JOB}={}", key.name()));
                    executor.read_all(key, Kind::WorkJob, label_selector, priority).await?;
                    memory.has_listed = true;
                    return Ok(Round::Again);
                }
                (memory.demand, memory.owed_up_to) =
                    (None, memory.highest.saturating_add(owed.try_into().unwrap_or(0)));
            }
        } else {
            (memory.poller, memory.demand, memory.owed_up_to) = (None, None, 0);
        }
        let observed = Observed {
            family: &family,
            checked: &checked,
            outcome: memory.poller.as_ref().and_then(|poller| poller.last.as_ref()),
            numbers: memory.highest.saturating_add(1)..=memory.owed_up_to,
            last_active: memory.last_active,
            refusal: memory.refusal.as_deref(),
            tells_details: memory.pacing.is_due(executor),
        };
        let mut writes = Activity::Planning.run(|| plan(&observed));
        writes.extend(deletions.into_iter().take(MOST_DELETES));
        writes.retain(|write| !refusals.iter().any(|refusal| refusal.purpose == write.purpose));
        let creates = writes.iter().filter(|write| write.purpose == Purpose::Create).count();
        let goes_on = creates > 0 || writes.iter().any(|write| write.purpose == Purpose::Delete);
        memory.pacing.note(&writes, executor);
        match executor.apply(scaler, writes, priority).await {
            Ok(()) => {
                memory.highest = memory.highest.saturating_add(creates as u32);
                memory.refusal.take_if(|_| creates > 0);
                // What there was no room for is asked for again by a later poll, if it is still there.
                memory.owed_up_to = if creates > 0 || !refusals.is_empty() { memory.owed_up_to } else { 0 };
                goes_on.then(|| executor.dispatcher.wake(key.clone(), Priority::Normal));
                refusals.iter().filter(|it| it.purpose != Purpose::Create).for_each(|it| executor.notices.refused(it));
                Ok(Round::done(None, refusals))
            }
            Err(Failure::Refused(Refusal { target, cause: Cause::NameTaken, .. })) => {
                memory.highest = memory.highest.max(plan::number(&family.scaler, target.name()).unwrap_or(0));
                Ok(Round::Again)
            }
            Err(Failure::Refused(refusal)) if refusal.purpose == Purpose::Create => {
                memory.refusal = Some(refusal.to_string());
                Err(Failure::Refused(refusal))
            }
            Err(failure) => Err(failure),
        }
    }

    /// Its status is no reason to hold up the work.
    fn can_do_without(_: &Refusal) -> bool {
        true
    }
}
