//! The loop that every kind's pass runs in: plan and write, and plan again after each conflict, refusal or live read.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::budget::Priority;
use super::executor::{Executor, Failure};
use super::object::ObjectRef;
use super::queue::Finished;
use super::write::{Purpose, Refusal};

/// Each round learns of one more conflict or refusal. An object that yields this many goes to the back of the queue.
pub const MOST_ROUNDS: usize = 12;

/// One kind's work on an object, with what it learns from round to round.
pub trait Pass {
    /// Observes, plans without the writes that have been refused so far, and carries the plan out.
    fn round(&mut self, turn: Turn, refusals: &[Refusal]) -> impl Future<Output = Result<Round, Failure>> + Send;

    /// Whether another round has a way around this refusal. Status mostly comes last, so that nothing is left to plan.
    fn can_do_without(refusal: &Refusal) -> bool {
        refusal.purpose != Purpose::Report
    }
}

pub enum Round {
    Again,
    Last(Finished),
}

impl Round {
    pub const SETTLED: Self = Self::Last(Finished::SETTLED);

    /// A plan has been carried out, but for what was refused.
    pub fn done(wake_at: Option<Timestamp>, refusals: &[Refusal]) -> Self {
        Self::Last(Finished { wake_at, retry: refusals.iter().any(Refusal::may_be_lifted) })
    }
}

/// An object's turn for a pass.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub executor: &'a Arc<Executor>,
    pub key: &'a ObjectRef,
    pub priority: Priority,
    /// The uptime since which its namespace has been ours. What a pass has learnt holds only within that term.
    pub term: Duration,
}

impl<'a> Turn<'a> {
    /// `None` if the object is not ours to write.
    pub fn begin(executor: &'a Arc<Executor>, key: &'a ObjectRef, priority: Priority) -> Option<Self> {
        Some(Self { executor, key, priority, term: executor.held_since(key.namespace())? })
    }

    pub async fn run<P: Pass>(self, mut pass: P) -> Finished {
        let mut refusals = Vec::new();
        for _ in 0..MOST_ROUNDS {
            match pass.round(self, &refusals).await {
                Ok(Round::Last(finished)) => return finished,
                Ok(Round::Again) | Err(Failure::Outdated) => {}
                Err(Failure::Refused(refusal)) if P::can_do_without(&refusal) => refusals.push(refusal),
                Err(failure) => return self.give_up(failure),
            }
            match self.executor.held_since(self.key.namespace()) {
                Some(term) if term == self.term => {}
                Some(_) => break,
                None => return Finished::SETTLED,
            }
        }
        Finished::RETRY
    }

    /// Ends a pass that has no way around `failure`.
    pub fn give_up(self, failure: Failure) -> Finished {
        match failure {
            Failure::NotOwner => return Finished::SETTLED,
            Failure::Refused(refusal) => self.executor.notices.refused(&refusal),
            other => tracing::debug!(object = %self.key, failure = ?other, "The pass will be tried again"),
        }
        Finished::RETRY
    }

    /// Ends a pass over an object that is not in the index, once what it left behind has been seen to.
    pub fn end_tidying(self, tidied: Result<(), Failure>) -> Round {
        Round::Last(tidied.map_or_else(|failure| self.give_up(failure), |()| Finished::SETTLED))
    }
}
