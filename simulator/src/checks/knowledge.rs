//! What a controller has been told. The promises about pods are made "as last seen", so a write is judged by that.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use serin_controller::{Kind, ObjectRef};

use crate::model::Server;
use crate::objects::version;

/// A write may come from a plan of this age.
pub const LONGEST_PASS: Duration = Duration::from_millis(500);

/// Each state of each object that a write may rest on, oldest first. `None` is its absence.
pub type Belief = BTreeMap<ObjectRef, Vec<Option<Arc<Value>>>>;

#[derive(Default)]
pub struct Knowledge(BTreeMap<ObjectRef, Vec<Told>>);

struct Told {
    at: Duration,
    version: u64,
    object: Option<Arc<Value>>,
}

impl Knowledge {
    /// What is older than something already told is no excuse.
    pub fn learn(&mut self, key: &ObjectRef, version: u64, object: Option<&Arc<Value>>, at: Duration) {
        let told =
            self.0.entry(key.clone()).or_insert_with(|| vec![Told { at: Duration::ZERO, version: 0, object: None }]);
        if told.last().is_none_or(|last| last.version < version) {
            told.drain(..superseded(told, at));
            told.push(Told { at, version, object: object.cloned() });
        }
    }

    pub fn learn_list(&mut self, kind: Kind, server: &Server, at: Duration) {
        let vanished = self.0.keys().filter(|key| key.kind == kind && server.objects.get(key).is_none());
        vanished.cloned().collect::<Vec<_>>().iter().for_each(|key| self.learn(key, server.version, None, at));
        server.objects.of(kind).for_each(|(key, object)| self.learn(key, version(object), Some(object), at));
    }

    /// Nor is anything from before it took the Lease: it has to read live first.
    pub fn begin_term(&mut self, server: &Server) {
        for kind in [Kind::Rollout, Kind::ReplicaSet, Kind::Service, Kind::AnalysisRun, Kind::Experiment] {
            self.learn_list(kind, server, Duration::ZERO);
        }
        self.0.values_mut().for_each(|told| drop(told.drain(..told.len() - 1)));
    }

    pub fn belief(&self, now: Duration) -> Belief {
        let recent = |told: &[Told]| told[superseded(told, now)..].iter().map(|told| told.object.clone()).collect();
        self.0.iter().map(|(key, told)| (key.clone(), recent(told))).collect()
    }
}

/// How many had been replaced before any pass that is still running began.
fn superseded(told: &[Told], now: Duration) -> usize {
    told.iter().rposition(|told| told.at + LONGEST_PASS <= now).unwrap_or(0)
}
