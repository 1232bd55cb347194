//! Counts the controller's requests in the audit log.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serin_lab::{AuditEntry, Lab};

pub struct Requests(pub Vec<AuditEntry>);

pub fn is_event(entry: &AuditEntry) -> bool {
    entry.resource == "events"
}

/// Events aside. A refused write counts, since the API server worked on it.
pub fn is_write(entry: &AuditEntry) -> bool {
    !matches!(&*entry.verb, "get" | "list" | "watch") && !is_event(entry)
}

impl Requests {
    pub fn since(start: Timestamp, lab: &Lab, user: &str) -> Result<Self> {
        Ok(Self(lab.audit(user)?.into_iter().filter(|entry| entry.time >= start).collect()))
    }

    pub fn count(&self, wanted: impl Fn(&AuditEntry) -> bool) -> f64 {
        self.0.iter().filter(|entry| wanted(entry)).count() as f64
    }

    /// Keyed like `patch rollouts/status`.
    pub fn by_verb_and_resource(&self) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        for AuditEntry { verb, resource, subresource, .. } in &self.0 {
            let resource = if resource.is_empty() { "(discovery)" } else { resource };
            let key = format!("{verb} {resource}/{subresource}");
            *counts.entry(key.trim_end_matches('/').to_owned()).or_default() += 1;
        }
        counts
    }
}
