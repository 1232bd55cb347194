//! An API server in memory: versions, generations, preconditions, patches and the status subresource.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef, Request};

use crate::objects::{Objects, int};

/// The remainder of a version tells its timeline, so that none is used twice after a restore. In a real cluster that
/// is only improbable.
const VERSION_STEP: u64 = 16;

#[derive(Clone, Default)]
pub struct Server {
    pub objects: Objects,
    pub version: u64,
}

#[derive(Clone)]
pub struct Change {
    pub key: ObjectRef,
    pub version: u64,
    pub before: Option<Arc<Value>>,
    pub after: Option<Arc<Value>>,
}

fn has_status_subresource(kind: Kind) -> bool {
    !matches!(kind, Kind::AnalysisRun | Kind::Experiment)
}

impl Server {
    pub fn start_timeline(&mut self, timeline: u64) {
        self.version = self.version.next_multiple_of(VERSION_STEP) + timeline % VERSION_STEP;
    }

    /// Returns the object and the change to it, if there was one; or the HTTP status of a refusal.
    pub fn serve(
        &mut self,
        key: &ObjectRef,
        request: &Request,
        now: Timestamp,
    ) -> Result<(Arc<Value>, Option<Change>), u16> {
        let Some(stored) = self.objects.0.get(key).cloned() else {
            let Request::Create(object) = request else { return Err(404) };
            return Ok(self.create(key, object.clone(), now));
        };
        let require = |conditions: &Value| {
            let holds = |field: &str| conditions[field].is_null() || conditions[field] == stored["metadata"][field];
            if holds("resourceVersion") && holds("uid") { Ok(()) } else { Err(409_u16) }
        };
        let mut object = match request {
            Request::Get => return Ok((stored, None)),
            Request::Create(_) => return Err(409),
            Request::Delete(options) => {
                require(&options["preconditions"])?;
                if key.kind != Kind::SetJob || options["propagationPolicy"] != "Foreground" {
                    return Ok((stored, Some(self.store(key, None))));
                }
                let mut marked = Value::clone(&stored);
                marked["metadata"]["deletionTimestamp"] = format!("{now:.0}").into();
                marked
            }
            _ => Value::clone(&stored),
        };
        match request {
            Request::MergePatchStatus(patch) => {
                require(&patch["metadata"])?;
                json_patch::merge(&mut object["status"], &patch["status"]);
            }
            Request::MergePatch(patch) | Request::Replace(patch) => {
                require(&patch["metadata"])?;
                json_patch::merge(&mut object, patch);
            }
            Request::JsonPatch(operations) => {
                let operations: json_patch::Patch = serde_json::from_value(operations.clone()).map_err(|_| 400_u16)?;
                json_patch::patch(&mut object, &operations).map_err(|_| 422_u16)?;
            }
            _ => {}
        }
        let status_changed = object["status"] != stored["status"];
        if status_changed && has_status_subresource(key.kind) && !matches!(request, Request::MergePatchStatus(_)) {
            object["status"] = stored["status"].clone();
        }
        if object == *stored {
            return Ok((stored, None));
        }
        if object["spec"] != stored["spec"] || (status_changed && !has_status_subresource(key.kind)) {
            object["metadata"]["generation"] = json!(int(&stored["metadata"]["generation"]) + 1);
        }
        Ok(self.replace(key, object))
    }

    fn create(&mut self, key: &ObjectRef, mut object: Value, now: Timestamp) -> (Arc<Value>, Option<Change>) {
        let assigned = json!({
            "namespace": key.namespace(),
            "uid": format!("uid-{}", self.version + VERSION_STEP),
            "generation": 1,
            "creationTimestamp": format!("{now:.0}"),
        });
        json_patch::merge(&mut object["metadata"], &assigned);
        self.replace(key, object)
    }

    fn replace(&mut self, key: &ObjectRef, mut object: Value) -> (Arc<Value>, Option<Change>) {
        object["metadata"]["resourceVersion"] = (self.version + VERSION_STEP).to_string().into();
        let object = Arc::new(object);
        (object.clone(), Some(self.store(key, Some(object))))
    }

    fn store(&mut self, key: &ObjectRef, after: Option<Arc<Value>>) -> Change {
        self.version += VERSION_STEP;
        let before = match &after {
            Some(object) => self.objects.0.insert(key.clone(), object.clone()),
            None => self.objects.0.remove(key),
        };
        Change { key: key.clone(), version: self.version, before, after }
    }
}
