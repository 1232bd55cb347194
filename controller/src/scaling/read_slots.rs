//! Polls run outside the queue, so it is this that keeps one namespace's reads from filling the line for the API budget.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const READS_PER_NAMESPACE: usize = 2;

#[derive(Default)]
pub struct ReadSlots(Mutex<HashMap<String, Weak<Semaphore>>>);

impl ReadSlots {
    pub async fn take(&self, namespace: &str) -> Option<OwnedSemaphorePermit> {
        let slots = {
            let mut in_use = self.0.lock();
            in_use.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
                let slots = Arc::new(Semaphore::new(READS_PER_NAMESPACE));
                in_use.retain(|_, slots| slots.strong_count() > 0);
                in_use.insert(namespace.into(), Arc::downgrade(&slots));
                slots
            })
        };
        slots.acquire_owned().await.ok()
    }
}
