//! Reads the API server's audit log.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;

/// One request. Fields that it does not have, such as the name in a list, are empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditEntry {
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// The plural, such as `rollouts`. Empty for discovery and other plain paths.
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    /// The HTTP status of the reply.
    pub code: u16,
    /// When the API server received the request.
    pub time: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    #[serde(rename = "auditID")]
    id: String,
    stage: String,
    verb: String,
    user: User,
    #[serde(default)]
    object_ref: Object,
    #[serde(default)]
    response_status: Status,
    request_received_timestamp: Timestamp,
}

#[derive(Deserialize)]
struct User {
    #[serde(default)]
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: u16,
}

/// Parses each line once, so that polling a long log stays cheap.
#[derive(Default)]
pub(crate) struct AuditLog {
    path: PathBuf,
    offset: u64,
    /// Watches are logged when they start and again when they end; only the start counts.
    open_watches: HashSet<String>,
    by_user: HashMap<String, Vec<AuditEntry>>,
}

impl AuditLog {
    pub fn new(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn entries(&mut self, user: &str) -> Result<Vec<AuditEntry>> {
        self.catch_up().with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(self.by_user.get(user).cloned().unwrap_or_default())
    }

    fn catch_up(&mut self) -> Result<()> {
        let mut log = BufReader::new(File::open(&self.path)?);
        log.seek(SeekFrom::Start(self.offset))?;
        let mut line = Vec::new();
        // A line with no end is still being written.
        while log.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.record(serde_json::from_slice(&line)?);
            self.offset += line.len() as u64;
            line.clear();
        }
        Ok(())
    }

    fn record(&mut self, event: Event) {
        if event.stage == "ResponseStarted" {
            self.open_watches.insert(event.id);
        } else if self.open_watches.remove(&event.id) {
            return;
        }
        let Object { resource, subresource, namespace, name } = event.object_ref;
        let (verb, code, time) = (event.verb, event.response_status.code, event.request_received_timestamp);
        let entry = AuditEntry { verb, resource, subresource, namespace, name, code, time };
        self.by_user.entry(event.user.username).or_default().push(entry);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_watch_counts_once_and_a_half_written_line_waits() {
        let line = |id, stage, verb| {
            let event = serde_json::json!({"auditID": id, "stage": stage, "verb": verb, "user": {"username": "u"},
                "requestReceivedTimestamp": "2026-01-02T03:04:05.678901Z"});
            format!("{event}\n")
        };
        let text = line("1", "ResponseStarted", "watch")
            + &line("1", "ResponseComplete", "watch")
            + &line("2", "ResponseComplete", "get");
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut log = AuditLog::new(file.path().into());
        let (head, tail) = text.split_at(text.len() - 9);
        for (part, verbs) in [(head, vec!["watch"]), (tail, vec!["watch", "get"])] {
            file.write_all(part.as_bytes()).unwrap();
            assert_eq!(log.entries("u").unwrap().iter().map(|entry| &entry.verb).collect::<Vec<_>>(), verbs);
        }
    }
}
