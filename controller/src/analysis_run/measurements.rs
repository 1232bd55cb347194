//! Measurements between being started and being stored. A failed write leaves them here for the next pass.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use serin_analysis::{Measured, Outcome};
use serin_crds::AnalysisPhase;
use tokio_util::task::AbortOnDropHandle;

use crate::index::Meta;
use crate::metrics::cpu::Activity;
use crate::runtime::budget::Priority;
use crate::runtime::dispatch::Dispatcher;
use crate::runtime::object::ObjectRef;

pub struct Measurements {
    /// No entry for a run that is between measurements.
    runs: Arc<Mutex<HashMap<ObjectRef, Pending>>>,
    dispatcher: Arc<Dispatcher>,
}

#[derive(Default)]
struct Pending {
    uid: Box<str>,
    in_flight: BTreeMap<String, AbortOnDropHandle<()>>,
    returned: Vec<Measured>,
}

impl Measurements {
    pub fn new(dispatcher: Arc<Dispatcher>) -> Self {
        Self { runs: Arc::default(), dispatcher }
    }

    /// What has returned, and the metrics still in flight.
    pub fn of(&self, run: &Meta) -> (Vec<Measured>, Vec<String>) {
        let mut runs = self.runs.lock();
        match runs.get(&run.key) {
            Some(pending) if pending.uid == run.uid => {
                (pending.returned.clone(), pending.in_flight.keys().cloned().collect())
            }
            _ => {
                runs.remove(&run.key);
                Default::default()
            }
        }
    }

    pub fn start(&self, run: &Meta, metric: String, measure: impl Future<Output = Measured> + Send + 'static) {
        let (shared, dispatcher) = (Arc::downgrade(&self.runs), self.dispatcher.clone());
        let (key, uid) = (run.key.clone(), run.uid.clone());
        // Held across the spawn, so that a task which ends at once still finds its entry.
        let mut runs = self.runs.lock();
        let task = tokio::spawn(async move {
            let measured = Activity::Measuring.drive(measure).await;
            // It may be the one that aborts an update.
            let failed = matches!(&measured.outcome, Outcome::Finished { measurement, .. } if measurement.phase == AnalysisPhase::Failed);
            let Some(shared) = shared.upgrade() else { return };
            if let Some(pending) = shared.lock().get_mut(&key).filter(|pending| pending.uid == uid) {
                pending.in_flight.remove(&measured.metric).map(AbortOnDropHandle::detach);
                pending.returned.push(measured);
            }
            dispatcher.wake(key, if failed { Priority::Urgent } else { Priority::Normal });
        });
        let pending =
            runs.entry(run.key.clone()).or_insert_with(|| Pending { uid: run.uid.clone(), ..Pending::default() });
        pending.in_flight.insert(metric, AbortOnDropHandle::new(task));
    }

    /// Forgets the first `count` that returned.
    pub fn stored(&self, run: &ObjectRef, count: usize) {
        let mut runs = self.runs.lock();
        let Some(pending) = runs.get_mut(run) else { return };
        pending.returned.drain(..count.min(pending.returned.len()));
        if pending.returned.is_empty() && pending.in_flight.is_empty() {
            runs.remove(run);
        }
    }

    /// Stops and forgets everything, for a run that has ended or is no longer ours.
    pub fn abandon(&self, run: &ObjectRef) {
        self.runs.lock().remove(run);
    }
}
