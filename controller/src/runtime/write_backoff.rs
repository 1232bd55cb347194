//! Remembers recent writes, to back off from one that another client keeps reverting and to notice one that keeps
//! failing.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use parking_lot::Mutex;
use serde::Deserialize;

use super::backoff::doubling_delay;
use super::kube_api::FIELD_MANAGER;
use super::object::ObjectRef;
use super::write::{Change, Purpose, Write};

/// A user or a GitOps tool may revert a write now and then.
const FREE_REPEAT_COUNT: u32 = 3;
const FIRST_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(30);
/// Longer than `MAX_DELAY` and the work queue's backoff together.
const RECORD_LIFETIME: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct WriteBackoff(Mutex<Records>);

#[derive(Default)]
struct Records {
    by_write: HashMap<(ObjectRef, Purpose), Record>,
    pruned_at: Duration,
}

/// Times are uptimes.
#[derive(Default)]
struct Record {
    updated_at: Duration,
    /// Of the last change that succeeded.
    digest: u64,
    /// How often that same change has succeeded again since.
    repeat_count: u32,
    failing_since: Option<Duration>,
    other_manager: Option<String>,
}

impl WriteBackoff {
    /// If `write` has to wait because it would only repeat a change that keeps being reverted, returns why.
    pub fn explain_delay(&self, write: &Write, now: Duration) -> Option<String> {
        let records = self.0.lock();
        let record = records.by_write.get(&(write.target.clone(), write.purpose))?;
        let excess_count = record.repeat_count.checked_sub(FREE_REPEAT_COUNT)?;
        let retry_at = record.updated_at + doubling_delay(FIRST_DELAY, MAX_DELAY, excess_count + 1);
        if now >= retry_at || compute_digest(&write.change) != Some(record.digest) {
            return None;
        }
        let writer = match &record.other_manager {
            Some(manager) => format!("field manager {manager:?}"),
            None => "another client".into(),
        };
        Some(format!(
            "{writer} keeps reverting this change, so it is retried with backoff; configure that client to ignore \
             the fields that Serin sets"
        ))
    }

    pub fn record_success(&self, write: &Write, now: Duration) {
        let digest = compute_digest(&write.change);
        self.update_record(write, now, |record| {
            record.failing_since = None;
            let Some(digest) = digest else { return };
            record.repeat_count = if record.digest == digest { record.repeat_count.saturating_add(1) } else { 0 };
            record.digest = digest;
        });
    }

    /// Whether the next repeat of `write` will be delayed, if this one is reverted too.
    pub fn is_contested(&self, write: &Write) -> bool {
        let records = self.0.lock();
        records.by_write.get(&(write.target.clone(), write.purpose)).is_some_and(|record| {
            record.repeat_count + 1 >= FREE_REPEAT_COUNT && compute_digest(&write.change) == Some(record.digest)
        })
    }

    /// `object` is the target as the other client left it.
    pub fn record_other_manager(&self, write: &Write, object: &str) {
        if let Some(record) = self.0.lock().by_write.get_mut(&(write.target.clone(), write.purpose)) {
            record.other_manager = find_other_manager(object);
        }
    }

    /// Records a transient failure of an attempt that began at `began`. Returns for how long attempts have failed.
    pub fn record_failure(&self, write: &Write, began: Duration, now: Duration) -> Duration {
        self.update_record(write, now, |record| now.saturating_sub(*record.failing_since.get_or_insert(began)))
    }

    fn update_record<T>(&self, write: &Write, now: Duration, update: impl FnOnce(&mut Record) -> T) -> T {
        let records = &mut *self.0.lock();
        let is_fresh = |record: &Record| now.saturating_sub(record.updated_at) <= RECORD_LIFETIME;
        if now.saturating_sub(records.pruned_at) > RECORD_LIFETIME {
            records.by_write.retain(|_, record| is_fresh(record));
            records.pruned_at = now;
        }
        let record = records.by_write.entry((write.target.clone(), write.purpose)).or_default();
        if !is_fresh(record) {
            *record = Record::default();
        }
        record.updated_at = now;
        update(record)
    }
}

/// Of the content without its preconditions. `None` for a change that cannot be reverted.
fn compute_digest(change: &Change) -> Option<u64> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    match change {
        Change::Create(content)
        | Change::Merge { patch: content, .. }
        | Change::Replace { patch: content, .. }
        | Change::MergeStatus { status: content, .. } => Some(hasher.hash_one(content)),
        Change::Edit { operations, .. } => Some(hasher.hash_one(operations)),
        _ => None,
    }
}

/// The field manager other than Serin that last changed the object. Status is left out, since controllers keep
/// updating it.
fn find_other_manager(object: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Object {
        metadata: ObjectMeta,
    }
    let entries = serde_json::from_str::<Object>(object).ok()?.metadata.managed_fields?.into_iter();
    let others = entries.filter(|entry| {
        entry.manager.as_deref() != Some(FIELD_MANAGER) && entry.subresource.as_deref() != Some("status")
    });
    others.max_by_key(|entry| entry.time.clone())?.manager
}
