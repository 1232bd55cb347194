//! Plans beside another controller, writes nothing, and reports where the two differ.

mod intent;
mod read_only;
mod rights;
mod survey;

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;

use self::intent::Intent;
pub(crate) use self::read_only::ReadOnly;
pub use self::rights::Right;
pub use self::survey::Assessment;
pub(crate) use self::survey::assess;
use crate::metrics::Metrics;
use crate::runtime::executor::Executor;
use crate::runtime::object::ObjectRef;
use crate::runtime::ownership::ShardSet;
use crate::runtime::queue::Finished;

/// For this long, the slowest answer of the other controller stands for its pace.
const PACE_MEMORY: Duration = Duration::from_secs(300);
const SUMMARY_INTERVAL: Duration = Duration::from_secs(600);

/// What we would do and the other controller has not done is a difference only once that has had time to do it.
pub(crate) struct Shadow {
    patience: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pending: HashMap<ObjectRef, Pending>,
    /// The longest that it has lately taken to do as we would, and when that was.
    slowest: (Duration, Duration),
}

struct Pending {
    actions: Vec<String>,
    since: Duration,
    is_reported: bool,
}

impl Shadow {
    pub fn new(patience: Duration) -> Self {
        Self { patience, state: Mutex::default() }
    }

    /// Says now and then that it is at work, since agreement is otherwise silent.
    pub async fn summarise(&self, executor: &Executor) {
        let mut wait = self.patience;
        loop {
            executor.clock.sleep(wait).await;
            wait = SUMMARY_INTERVAL;
            let rollouts = executor.index.census(ShardSet::WHOLE).rollouts.len();
            let differences = self.state.lock().pending.values().filter(|pending| pending.is_reported).count();
            tracing::info!(
                "Shadowing {rollouts} Rollouts; objects on which Serin would act differently: {differences}"
            );
        }
    }

    pub fn pass(&self, executor: &Executor, key: &ObjectRef) -> Finished {
        let Intent { actions, wake_at, .. } = Intent::of(executor, key);
        let (state, now) = (&mut *self.state.lock(), executor.clock.uptime());
        if state.pending.get(key).is_some_and(|pending| pending.actions != actions) {
            state.settle(&executor.metrics, key, now);
        }
        if actions.is_empty() {
            return Finished { wake_at, retry: false };
        }
        let (longest, seen) = state.slowest;
        let allowance = self.patience + if now - seen < PACE_MEMORY { 2 * longest } else { Duration::ZERO };
        let pending = state.pending.entry(key.clone()).or_insert(Pending { actions, since: now, is_reported: false });
        let left = (pending.since + allowance).saturating_sub(now);
        if left.is_zero() && !std::mem::replace(&mut pending.is_reported, true) {
            report(&executor.metrics, key, &format!("Serin would {}", pending.actions.join(", and ")));
        }
        let due = (!pending.is_reported).then(|| executor.clock.now() + left.min(self.patience));
        Finished { wake_at: wake_at.into_iter().chain(due).min(), retry: false }
    }
}

impl State {
    fn settle(&mut self, metrics: &Metrics, key: &ObjectRef, now: Duration) {
        let Some(Pending { since, is_reported, .. }) = self.pending.remove(key) else { return };
        if is_reported {
            metrics.set_shadow_difference(key, false);
            tracing::info!(object = %key, "That difference has ended");
        } else if now - since >= self.slowest.0 || now - self.slowest.1 >= PACE_MEMORY {
            self.slowest = (now - since, now);
        }
    }
}

fn report(metrics: &Metrics, key: &ObjectRef, difference: &str) {
    metrics.set_shadow_difference(key, true);
    tracing::warn!(object = %key, "Difference: {}", difference.replace(char::is_control, " "));
}
