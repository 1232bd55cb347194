//! Where each field of a document stands in its file.

use std::collections::BTreeMap;

use serde::Serialize;

/// Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub place: Place,
    pub message: String,
}

impl Place {
    pub const START: Self = Self { line: 1, column: 1 };

    pub fn after(text: &str) -> Self {
        let last = text.rsplit('\n').next().unwrap_or_default();
        Self { line: text.matches('\n').count() + 1, column: last.chars().count() + 1 }
    }

    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault { place: self, message: message.into() }
    }
}

/// Has the shape of its value. A field is where its key is, and what an alias stands for is where that was written.
#[derive(Clone)]
pub struct Places {
    pub own: Place,
    /// By key, or by position in a list.
    pub(super) children: BTreeMap<String, Places>,
    /// Of this map's own keys.
    pub(super) repeats: Vec<Fault>,
}

impl Places {
    pub(super) fn new(own: Place) -> Self {
        Self { own, children: BTreeMap::new(), repeats: Vec::new() }
    }

    pub(super) fn take(&mut self, key: &str) -> Self {
        self.children.remove(key).unwrap_or_else(|| Self::new(self.own))
    }

    /// Of the field at a path such as `spec.steps[0]` or `metadata.labels[a.b/c]`, or else of the nearest around it.
    pub fn of(&self, path: &str) -> Place {
        let rest = path.trim_start_matches(['.', '[', ']']);
        // A key may hold the same marks as a path, so the longest is meant.
        let mut ends = rest.match_indices(['.', '[', ']']).map(|(at, _)| at).chain([rest.len()]).rev();
        let child = ends.find_map(|end| Some((self.children.get(&rest[..end])?, &rest[end..])));
        child.filter(|_| !rest.is_empty()).map_or(self.own, |(child, rest)| child.of(rest))
    }

    /// The keys that are given twice, in order.
    pub fn repeats(&self) -> Vec<Fault> {
        let mut all: Vec<_> = self.children.values().flat_map(Self::repeats).chain(self.repeats.clone()).collect();
        all.sort();
        all.dedup();
        all
    }
}
