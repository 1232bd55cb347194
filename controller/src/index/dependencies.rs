//! The way back from a referenced object to the Rollouts and Experiments that name it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::references::References;
use crate::runtime::object::ObjectRef;

/// Each Rollout's resolved references, and for each referenced name the Rollouts to wake.
#[derive(Default)]
pub struct Dependencies {
    resolved: HashMap<ObjectRef, Arc<References>>,
    dependents: HashMap<ObjectRef, HashSet<ObjectRef>>,
    /// Rollouts whose references differ only in version, which no decision rests on but every write names.
    outdated: HashSet<ObjectRef>,
}

impl Dependencies {
    pub fn of(&mut self, rollout: &ObjectRef, resolve: impl FnOnce() -> References) -> Arc<References> {
        if self.outdated.contains(rollout) {
            self.forget(rollout);
        }
        let resolved = self.resolved.entry(rollout.clone()).or_insert_with(|| {
            let references = resolve();
            for key in references.keys() {
                self.dependents.entry(key.clone()).or_default().insert(rollout.clone());
            }
            Arc::new(references)
        });
        resolved.clone()
    }

    pub fn outdate(&mut self, touched: &ObjectRef) {
        self.outdated.extend(self.dependents.get(touched).into_iter().flatten().cloned());
    }

    pub fn forget(&mut self, rollout: &ObjectRef) {
        self.outdated.remove(rollout);
        for key in self.resolved.remove(rollout).iter().flat_map(|references| references.keys()) {
            let Some(rollouts) = self.dependents.get_mut(key) else { continue };
            rollouts.remove(rollout);
            if rollouts.is_empty() {
                self.dependents.remove(key);
            }
        }
    }

    /// Forgets, and returns, every Rollout that names `changed`.
    pub fn invalidate(&mut self, changed: &ObjectRef) -> Vec<ObjectRef> {
        let mut rollouts: Vec<_> = self.dependents.remove(changed).into_iter().flatten().collect();
        // A hash set's order would make two runs on a virtual clock differ.
        rollouts.sort();
        rollouts.iter().for_each(|rollout| self.forget(rollout));
        rollouts
    }
}
