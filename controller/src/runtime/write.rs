//! Writes as values: what planners return and the executor carries out.

use std::fmt;

use serde_json::{Value, json};

use super::api::Request;
use super::events::Event;
use super::object::{Kind, ObjectRef, RawObject};
use crate::annotations::CANCELLED;
use crate::index::Meta;

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub target: ObjectRef,
    pub purpose: Purpose,
    pub change: Change,
    /// Published once the write has succeeded.
    pub events: Vec<Event>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Create,
    Annotate,
    Scale,
    Switch,
    Route,
    Relabel,
    Evict,
    /// Of pods. No write has this purpose, but the request can be refused like one.
    List,
    Cancel,
    Delete,
    Report,
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Create => "create",
            Self::Annotate => "update",
            Self::Scale => "scale",
            Self::Switch => "switch",
            Self::Route => "set the routes of",
            Self::Relabel => "update the pods of",
            Self::Evict => "evict",
            Self::List => "list",
            Self::Cancel => "terminate",
            Self::Delete => "delete",
            Self::Report => "write the status of",
        })
    }
}

/// Every change but a create names the state that it was planned from, and fails on any other.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Create(Value),
    Merge {
        version: u64,
        patch: Value,
    },
    MergeStatus {
        version: u64,
        status: Value,
    },
    /// JSON patch operations, for a ReplicaSet or Job: its `resourceVersion` changes with every pod.
    Edit {
        uid: String,
        generation: i64,
        /// Those that are overwritten, as they were seen. A change to them alone makes no new generation.
        annotations: Vec<(&'static str, String)>,
        operations: Vec<Value>,
    },
    Delete {
        version: u64,
    },
    DeleteInForeground {
        version: u64,
    },
    /// In the foreground, for a Job: its `resourceVersion` changes with every pod.
    DeleteByUid {
        uid: String,
    },
    /// A merge patch that the executor applies to the live object, to send that whole.
    Replace {
        version: u64,
        patch: Value,
    },
    /// A merge patch for the metadata of each pod of the target, a ReplicaSet. Each is guarded as it is listed.
    Pods {
        owner: String,
        hash: String,
        metadata: Value,
    },
    /// Of a pod, as far as its disruption budget allows.
    Evict {
        uid: String,
        version: Option<u64>,
    },
    /// Asks the disruption budget, and changes nothing.
    TryEviction {
        uid: String,
    },
    /// Removes the entry of `managedFields` at this position.
    Disown {
        version: u64,
        entry: usize,
    },
}

/// As a JSON patch spells it.
pub fn annotation_path(key: &str) -> String {
    format!("/metadata/annotations/{}", key.replace('~', "~0").replace('/', "~1"))
}

impl Write {
    pub fn new(target: ObjectRef, purpose: Purpose, change: Change) -> Self {
        Self { target, purpose, change, events: Vec::new() }
    }

    /// Terminates a run or Experiment, and marks it so that its phase is taken for no verdict.
    pub fn cancel(meta: &Meta) -> Self {
        let patch = json!({"metadata": {"annotations": {CANCELLED: "true"}}, "spec": {"terminate": true}});
        Self::merge(meta, Purpose::Cancel, patch)
    }

    pub fn merge(meta: &Meta, purpose: Purpose, patch: Value) -> Self {
        Self::new(meta.key.clone(), purpose, Change::Merge { version: meta.version, patch })
    }

    /// Through the status subresource. `patch` is a merge patch of the status.
    pub fn status(meta: &Meta, patch: Value) -> Self {
        Self::new(meta.key.clone(), Purpose::Report, Change::MergeStatus { version: meta.version, status: patch })
    }

    /// The same, for a kind that has no such subresource.
    pub fn inline_status(meta: &Meta, patch: Value) -> Self {
        Self::merge(meta, Purpose::Report, json!({"status": patch}))
    }

    /// The object stays, marked, until its children have gone.
    pub fn delete_in_foreground(meta: &Meta) -> Self {
        Self::new(meta.key.clone(), Purpose::Delete, Change::DeleteInForeground { version: meta.version })
    }

    pub fn delete(meta: &Meta) -> Self {
        Self::new(meta.key.clone(), Purpose::Delete, Change::Delete { version: meta.version })
    }

    /// Gives `object` the kind and name of `target`, and `owner`.
    pub fn create_child(owner: &Meta, target: ObjectRef, mut object: Value) -> Self {
        (object["apiVersion"], object["kind"]) = (target.kind.api_version().into(), target.kind.name().into());
        let metadata = &mut object["metadata"];
        (metadata["name"], metadata["namespace"]) = (target.name().into(), target.namespace().into());
        // An owner in another namespace would pass for one that is gone.
        if owner.key.namespace() == target.namespace() {
            metadata["ownerReferences"] = owner.as_owner();
        }
        Self::new(target, Purpose::Create, Change::Create(object))
    }

    pub fn with_events(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        self.events.extend(events);
        self
    }
}

fn eviction(options: Value) -> Request {
    Request::Evict(json!({"apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": options}))
}

impl Change {
    pub fn request(&self) -> Request {
        match self {
            Self::Create(object) => Request::Create(object.clone()),
            Self::Pods { metadata, .. } => Request::MergePatch(json!({"metadata": metadata})),
            Self::Evict { uid, version } => {
                eviction(json!({"preconditions": {"uid": uid, "resourceVersion": version.map(|it| it.to_string())}}))
            }
            Self::TryEviction { uid } => eviction(json!({"preconditions": {"uid": uid}, "dryRun": ["All"]})),
            Self::Disown { version, entry } => Request::JsonPatch(json!([
                {"op": "test", "path": "/metadata/resourceVersion", "value": version.to_string()},
                {"op": "remove", "path": format!("/metadata/managedFields/{entry}")},
            ])),
            Self::Merge { version, patch } | Self::Replace { version, patch } => {
                let mut patch = patch.clone();
                patch["metadata"]["resourceVersion"] = version.to_string().into();
                Request::MergePatch(patch)
            }
            Self::MergeStatus { version, status } => Request::MergePatchStatus(
                json!({"metadata": {"resourceVersion": version.to_string()}, "status": status}),
            ),
            Self::Edit { uid, generation, annotations, operations } => {
                let tests = [
                    json!({"op": "test", "path": "/metadata/uid", "value": uid}),
                    json!({"op": "test", "path": "/metadata/generation", "value": generation}),
                ];
                let unchanged = annotations
                    .iter()
                    .map(|(key, value)| json!({"op": "test", "path": annotation_path(key), "value": value}));
                Request::JsonPatch(tests.into_iter().chain(unchanged).chain(operations.iter().cloned()).collect())
            }
            Self::DeleteByUid { uid } => {
                Request::Delete(json!({"propagationPolicy": "Foreground", "preconditions": {"uid": uid}}))
            }
            Self::Delete { version } | Self::DeleteInForeground { version } => {
                let policy = if matches!(self, Self::Delete { .. }) { "Background" } else { "Foreground" };
                Request::Delete(
                    json!({"propagationPolicy": policy, "preconditions": {"resourceVersion": version.to_string()}}),
                )
            }
        }
    }

    /// Whether `live` is still the state that this change was planned from.
    pub fn expects(&self, live: Option<&RawObject>) -> bool {
        match (self, live) {
            (Self::Create(_), live) => live.is_none(),
            (_, None) => false,
            (
                Self::Pods { owner: uid, .. }
                | Self::Evict { uid, .. }
                | Self::TryEviction { uid }
                | Self::DeleteByUid { uid },
                Some(live),
            ) => live.uid() == uid,
            (Self::Edit { uid, generation, annotations, .. }, Some(live)) => {
                live.uid() == uid
                    && live.metadata.generation == Some(*generation)
                    && annotations.iter().all(|(key, value)| live.annotation(key) == Some(value))
            }
            (
                Self::Merge { version, .. }
                | Self::MergeStatus { version, .. }
                | Self::Delete { version }
                | Self::DeleteInForeground { version }
                | Self::Replace { version, .. }
                | Self::Disown { version, .. },
                Some(live),
            ) => live.version() == *version,
        }
    }

    /// Moves the guard past an earlier write of the same plan to the same object.
    pub fn follow(&mut self, written: &RawObject) {
        match self {
            Self::Create(_)
            | Self::Pods { .. }
            | Self::Evict { .. }
            | Self::TryEviction { .. }
            | Self::DeleteByUid { .. } => {}
            Self::Edit { generation, .. } => *generation = written.metadata.generation.unwrap_or_default(),
            Self::Merge { version, .. }
            | Self::MergeStatus { version, .. }
            | Self::Delete { version }
            | Self::DeleteInForeground { version }
            | Self::Replace { version, .. }
            | Self::Disown { version, .. } => {
                *version = written.version();
            }
        }
    }
}

/// A write that did not go through earlier in this pass. The planner is run again to do without it.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub target: ObjectRef,
    pub purpose: Purpose,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// A create found an object of that name. The index now holds it, if it is one that we watch.
    NameTaken,
    /// The API server's words on a field that it rejects.
    Invalid(String),
    /// The API server's words on anything else: a quota, a webhook, a missing right.
    Denied(String),
}

impl Refusal {
    /// The one that rules out this write for the rest of the pass.
    pub fn among<'a>(refusals: &'a [Self], target: &ObjectRef, purpose: Purpose) -> Option<&'a Self> {
        // These can be many writes, and what refuses one would refuse the next.
        let whole_kind = matches!(purpose, Purpose::Delete | Purpose::Cancel);
        let concerns = |refused: &ObjectRef| refused == target || (whole_kind && refused.kind == target.kind);
        refusals.iter().find(|refusal| refusal.purpose == purpose && concerns(&refusal.target))
    }

    /// Whether two messages tell of the same write. A webhook may word each refusal anew, and storing each would wake
    /// us to be refused again, without end.
    pub fn are_alike(one: &str, other: &str) -> bool {
        one.split(": ").next() == other.split(": ").next()
    }

    /// A denial can be lifted with no event to tell us. What is invalid stays so until it is edited.
    pub fn may_be_lifted(&self) -> bool {
        matches!(self.cause, Cause::Denied(_))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NameTaken => "the name is taken",
            Self::Invalid(message) | Self::Denied(message) => message,
        })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.target.kind == Kind::Located {
            let workload = self.target.name().trim_end_matches("/scale").splitn(2, "/namespaces/").last();
            let workload = workload.and_then(|path| path.split_once('/')).map_or("", |(_, workload)| workload);
            return write!(f, "Failed to {} {workload}: {}", self.purpose, self.cause);
        }
        if self.purpose == Purpose::List {
            return write!(f, "Failed to list {}: {}", self.target.kind.plural(), self.cause);
        }
        write!(f, "Failed to {} {} \"{}\": {}", self.purpose, self.target.kind, self.target.name(), self.cause)
    }
}
