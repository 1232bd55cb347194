//! Whether the controller is between its first lists and its shutdown.

use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Default)]
pub struct Readiness(AtomicBool);

impl Readiness {
    pub fn set_running(&self, is_running: bool) {
        self.0.store(is_running, Ordering::Relaxed);
    }

    pub fn is_running(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
