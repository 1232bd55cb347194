//! The Job controller and the garbage collector.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use serin_controller::{Kind, Request};

use super::{Cluster, Writes, is_deleted};
use crate::objects::{Objects, has_verdict, int, owner, uid};

const LONGEST_GOODBYE_MILLIS: u64 = 1500;

impl Cluster {
    /// Returns the writes to make now, and when there may next be one if nothing else changes.
    pub fn step(&mut self, objects: &Objects, now: Duration, random: &mut Rng) -> (Writes, Option<Duration>) {
        let (mut writes, mut changes) = (Vec::new(), Vec::new());
        for (key, child) in objects.of(Kind::SetJob).chain(objects.of(Kind::Service)) {
            let is_orphan = objects.of(Kind::JobSet).all(|(_, set)| uid(set) != owner(child));
            if is_orphan || is_deleted(child) {
                let goodbye = || now + Duration::from_millis(random.u64(..LONGEST_GOODBYE_MILLIS));
                match *self.leaving.entry(uid(child).into()).or_insert_with(goodbye) {
                    gone if gone <= now => writes.push((key.clone(), Request::Delete(json!({})))),
                    gone => changes.push(gone),
                }
            } else if key.kind == Kind::SetJob && !has_verdict(child) {
                let pods = i64::from(child["spec"]["suspend"] != true);
                let status = json!({"status": {"active": pods, "ready": pods, "startTime": child["metadata"]["creationTimestamp"]}});
                writes.extend(
                    (int(&child["status"]["active"]) != pods).then(|| (key.clone(), Request::MergePatchStatus(status))),
                );
            }
        }
        (writes, changes.into_iter().min())
    }
}
