//! Finds objects by a key that is not their owner's.

use std::collections::HashMap;

use crate::runtime::object::ObjectRef;

/// Each list is sorted, and none is empty.
#[derive(Default)]
pub struct Links(HashMap<ObjectRef, Vec<ObjectRef>>);

impl Links {
    pub fn sources(&self) -> impl Iterator<Item = &ObjectRef> {
        self.0.keys()
    }

    pub fn from(&self, source: &ObjectRef) -> &[ObjectRef] {
        self.0.get(source).map_or(&[], Vec::as_slice)
    }

    /// `target` was found from `old`, and is now found from `new`.
    pub fn relink(&mut self, target: &ObjectRef, old: &[ObjectRef], new: &[ObjectRef]) {
        for source in old.iter().filter(|source| !new.contains(source)) {
            let Some(targets) = self.0.get_mut(source) else { continue };
            targets.retain(|linked| linked != target);
            if targets.is_empty() {
                self.0.remove(source);
            }
        }
        for source in new {
            let targets = self.0.entry(source.clone()).or_default();
            targets.binary_search(target).err().into_iter().for_each(|at| targets.insert(at, target.clone()));
        }
    }
}
