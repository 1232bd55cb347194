//! Promise 8: a write that arrives late never undoes its successor's.

use std::collections::BTreeMap;

use serde_json::Value;
use serin_controller::ObjectRef;

use super::{Verdict, Write, require};
use crate::objects::uid;

#[derive(Clone, Default)]
pub struct Ledger {
    /// By uid and part of an object, the term in which a controller last changed it.
    terms: BTreeMap<(String, String), u32>,
    written_late: Vec<ObjectRef>,
}

impl Ledger {
    pub(super) fn check(&mut self, write: &Write) -> Verdict {
        let (key, term) = (&write.change.key, write.sender.term);
        self.written_late.retain(|late| late != key);
        self.written_late.extend(write.sender.is_late.then(|| key.clone()));
        let [before, after] =
            [&write.change.before, &write.change.after].map(|it| it.as_deref().unwrap_or(&Value::Null));
        let [old_notes, new_notes] = [before, after].map(|object| &object["metadata"]["annotations"]);
        let notes = new_notes.as_object().into_iter().flatten().map(|(name, value)| (&**name, &old_notes[name], value));
        let parts = ["spec", "status"].map(|part| (part, &before[part], &after[part])).into_iter().chain(notes);
        for (part, ..) in parts.filter(|(_, old, new)| old != new) {
            let id = (uid(if after.is_null() { before } else { after }).to_owned(), part.to_owned());
            let last = self.terms.insert(id, term).unwrap_or(0);
            require(last <= term, || format!("promise 8: a late write undid its successor's, to {part} of {key}"))?;
        }
        Ok(())
    }

    /// Whether the last write to it was a former leader's.
    pub fn was_written_late(&self, key: &ObjectRef) -> bool {
        self.written_late.contains(key)
    }
}
