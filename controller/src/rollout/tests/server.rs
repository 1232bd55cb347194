//! An API server in memory, which can be told to misbehave. The end-to-end tests use a real one.

use std::collections::BTreeMap;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::runtime::api::{Api, ApiError, Listing, Request, WatchEvent, WatchFilter};
use crate::runtime::object::{Kind, ObjectRef};

#[derive(Default)]
pub struct Server(pub Mutex<State>);

pub type Hook = Box<dyn FnMut(&mut Objects, &ObjectRef, &Request) -> Option<Fault> + Send>;

#[derive(Default)]
pub struct State {
    pub objects: Objects,
    /// Runs before each write.
    pub hook: Option<Hook>,
    /// The verb and target of every request that reached the objects.
    pub log: Vec<(&'static str, ObjectRef)>,
    /// Answers nothing, as if the controller had died.
    pub cut_off: bool,
}

pub enum Fault {
    Deny(u16, String),
    AppliedButFailed,
    CrashAfter,
}

#[derive(Clone, Default)]
pub struct Objects {
    pub all: BTreeMap<ObjectRef, Value>,
    pub version: u64,
}

impl Objects {
    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.all.iter().filter(move |(key, _)| key.kind == kind).map(|(_, object)| object)
    }

    pub fn store(&mut self, key: &ObjectRef, mut object: Value) -> Value {
        let old = self.all.get(key);
        if old == Some(&object) {
            return object;
        }
        self.version += 1;
        let generation = old.map_or(1, |old| {
            old["metadata"]["generation"].as_i64().unwrap() + i64::from(old["spec"] != object["spec"])
        });
        let metadata = &mut object["metadata"];
        if old.is_none() {
            metadata["uid"] = format!("uid-{}", self.version).into();
            metadata["creationTimestamp"] = json!(jiff::Timestamp::from_second(self.version as i64).unwrap());
            (metadata["name"], metadata["namespace"]) = (key.name().into(), key.namespace().into());
        }
        (metadata["resourceVersion"], metadata["generation"]) = (self.version.to_string().into(), generation.into());
        self.all.insert(key.clone(), object.clone());
        object
    }

    pub fn merge(&mut self, key: &ObjectRef, patch: &Value) -> Value {
        let mut object = self.all.get(key).cloned().unwrap_or_default();
        json_patch::merge(&mut object, patch);
        self.store(key, object)
    }

    fn serve(&mut self, key: &ObjectRef, request: &Request) -> Result<Value, u16> {
        let stored = self.all.get(key).cloned();
        let check = |wanted: &Value, stored: &Value| {
            (*wanted == stored["metadata"]["resourceVersion"]).then_some(()).ok_or(409u16)
        };
        match (request, stored) {
            (Request::Create(object), None) => Ok(self.store(key, object.clone())),
            (Request::Create(_), Some(_)) => Err(409),
            (_, None) => Err(404),
            (Request::Get, Some(stored)) => Ok(stored),
            (Request::Replace(patch) | Request::MergePatch(patch) | Request::MergePatchStatus(patch), Some(stored)) => {
                check(&patch["metadata"]["resourceVersion"], &stored).map(|()| self.merge(key, patch))
            }
            (Request::JsonPatch(operations), Some(mut stored)) => {
                let operations: json_patch::Patch = serde_json::from_value(operations.clone()).unwrap();
                json_patch::patch(&mut stored, &operations).map_err(|_| 422u16)?;
                Ok(self.store(key, stored))
            }
            (Request::Evict(_), Some(_)) => unreachable!("there are no pods here"),
            (Request::Delete(options), Some(stored)) => {
                check(&options["preconditions"]["resourceVersion"], &stored).map(|()| self.all.remove(key).unwrap())
            }
        }
    }
}

#[async_trait]
impl Api for Server {
    async fn send(&self, target: &ObjectRef, request: Request) -> Result<String, ApiError> {
        let state = &mut *self.0.lock();
        let answered = |code, message: &str| ApiError::Answered { code, message: message.into() };
        if state.cut_off {
            return Err(ApiError::Unanswered("cut off".into()));
        }
        let hook = state.hook.as_mut().filter(|_| request != Request::Get);
        let fault = hook.and_then(|hook| hook(&mut state.objects, target, &request));
        if let Some(Fault::Deny(code, message)) = fault {
            return Err(answered(code, &message));
        }
        state.log.push((request.verb().in_rbac(), target.clone()));
        let reply = state.objects.serve(target, &request).map_err(|code| answered(code, "refused"))?;
        state.cut_off = matches!(fault, Some(Fault::CrashAfter));
        if fault.is_some() { Err(answered(500, "lost")) } else { Ok(reply.to_string()) }
    }

    /// The tests deliver events themselves, when they choose to.
    fn watch(&self, _: Kind, _: WatchFilter) -> BoxStream<'static, Result<WatchEvent, ApiError>> {
        futures::stream::pending().boxed()
    }

    fn list(&self, kind: Kind, _: WatchFilter, _: Option<u64>) -> Listing {
        let state = &mut *self.0.lock();
        if kind == Kind::Pod {
            state.log.push(("list", ObjectRef::new(kind, "", "")));
        }
        let objects: Vec<_> = state.objects.of(kind).map(|object| Ok(object.clone().into())).collect();
        futures::stream::iter(objects).boxed()
    }
}
