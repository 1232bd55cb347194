//! The processes in the pods: they take a message whenever there is one, and answer the handshake.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use serin_scaling::drain::{Verb, Word};

#[derive(Default)]
pub struct Worker {
    pub is_stopped: bool,
    pub busy_until: Duration,
    order: u64,
}

pub struct Workers {
    /// How many can be busy at once.
    pub load: i64,
    /// By the uid of each pod that runs.
    pub running: BTreeMap<String, Worker>,
}

impl Workers {
    pub fn new(load: i64) -> Self {
        Self { load, running: BTreeMap::new() }
    }

    /// Returns when the next one finishes.
    pub fn take_work(&mut self, now: Duration, random: &mut Rng) -> Option<Duration> {
        let busy = self.running.values().filter(|worker| worker.busy_until > now).count();
        let mut free: Vec<_> = self.running.values_mut().filter(|it| it.busy_until <= now && !it.is_stopped).collect();
        random.shuffle(&mut free);
        for worker in free.into_iter().take((self.load as usize).saturating_sub(busy)) {
            let longest = if random.bool() { 2000 } else { 300_000 };
            worker.busy_until = now + Duration::from_millis(random.u64(1..longest));
        }
        self.running.values().map(|worker| worker.busy_until).filter(|until| *until > now).min()
    }
}

impl Worker {
    pub fn answer(&mut self, verb: Verb, order: u64, now: Duration) -> Result<Word, String> {
        if verb != Verb::Peek {
            if order < self.order {
                return Err("409".into());
            }
            (self.is_stopped, self.order) = (verb == Verb::Drain, order);
        }
        Ok(match self.is_stopped {
            _ if self.busy_until > now => Word::Busy,
            true => Word::Drained,
            false => Word::Idle,
        })
    }
}
