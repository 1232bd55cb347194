//! Histories of the `scaling` controller. Their cluster has real pod objects, and workers that take messages.

mod checks;
mod generate;
mod kubernetes;
mod probes;
mod workers;

use std::time::Duration;

use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef, Request, ScalingScope};
use tokio::sync::mpsc;

pub use self::checks::{after, at_rest};
pub use self::probes::Listeners;
use self::workers::Workers;
use crate::app::{App, Image, key, manifest};
use crate::user::{Edit, Order};

const MAX: i64 = 6;
const DRAIN_LABEL: &str = "serin.dev/drain";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    pub workload: Workload,
    /// The admission policy is installed.
    pub is_guarded: bool,
    /// A worker fails its readiness probe while it takes no work.
    pub drains_unready: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter)]
pub enum Workload {
    Rollout,
    Deployment,
    StatefulSet,
    Jobs,
}

/// What happens only where there is scaling.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
pub enum Stimulus {
    /// There is work for this many pods, from now on.
    SetLoad(i64),
    Push,
    /// As `kubectl scale` does.
    ScaleByHand(i64),
    WorkersUnreachable(Duration),
    /// The next request to a worker times out, and arrives half a minute later.
    LateHandshake,
}

/// The part of the world that only these histories have.
pub struct Cluster {
    pub scaling: Scaling,
    workers: Workers,
    streams: Vec<mpsc::UnboundedSender<()>>,
    unreachable_until: Duration,
    delays_next_handshake: bool,
    /// Somebody else has made pods surplus, which only the guard can make safe.
    has_foreign_surplus: bool,
}

impl Scaling {
    pub fn scope(self) -> ScalingScope {
        ScalingScope { is_guarded: self.is_guarded, ..ScalingScope::default() }
    }

    fn workload_key(self) -> ObjectRef {
        let kinds = [Kind::Rollout, Kind::ScaledDeployment, Kind::StatefulSet, Kind::ScaledJob];
        key(kinds[self.workload as usize], "web")
    }

    /// An order, as it applies to this workload.
    pub fn adapt(self, order: &Order, app: &App, edits: Vec<Edit>) -> Vec<Edit> {
        let template = |image: Image| {
            let mut template = image.pod_template();
            let opted_in = json!({"labels": {DRAIN_LABEL: "true"}, "annotations": {"serin.dev/drain-port": "80"}});
            json_patch::merge(&mut template["metadata"], &opted_in);
            template
        };
        let create = |(key, object)| Edit::Create(key, object);
        let (workload, triggers) =
            (self.workload_key(), json!([{"type": "external-push", "metadata": {"scalerAddress": "scaler:1"}}]));
        match (order, self.workload) {
            (Order::Recreate(image), Workload::Jobs) => {
                let triggers = json!([triggers[0], triggers[0], triggers[0]]);
                let strategy = json!({"strategy": if self.drains_unready { "eager" } else { "default" }, "multipleScalersCalculation": "sum"});
                let spec = json!({"jobTargetRef": {"template": image.pod_template()}, "maxReplicaCount": MAX, "triggers": triggers, "scalingStrategy": strategy, "rollout": {"strategy": "gradual"}});
                vec![create(manifest(workload, spec))]
            }
            (Order::Recreate(image), _) => {
                let target =
                    json!({"apiVersion": workload.kind.api_version(), "kind": workload.kind.name(), "name": "web"});
                let behavior = json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": 10}}});
                let advanced = json!({"horizontalPodAutoscalerConfig": behavior});
                let scaler = json!({"scaleTargetRef": target, "maxReplicaCount": MAX, "cooldownPeriod": 20, "triggers": triggers, "advanced": advanced});
                let mut spec = app.rollout(*image).1["spec"].take();
                spec["template"] = template(*image);
                if self.workload != Workload::Rollout {
                    spec["updateStrategy"] = json!({"type": "RollingUpdate"});
                }
                vec![create(manifest(workload, spec)), create(manifest(key(Kind::ScaledObject, "web"), scaler))]
            }
            (Order::SetImage(image), Workload::Jobs) => {
                vec![Edit::Merge(workload, json!({"spec": {"jobTargetRef": {"template": image.pod_template()}}}))]
            }
            (Order::SetImage(image), _) => vec![Edit::Merge(workload, json!({"spec": {"template": template(*image)}}))],
            (_, Workload::Rollout) => edits,
            _ => Vec::new(),
        }
    }
}

/// The kind under which the model stores what is asked for as `kind`.
pub fn stored_kind(kind: Kind) -> Kind {
    if kind == Kind::WorkerReplicaSet { Kind::ReplicaSet } else { kind }
}

impl Cluster {
    pub fn new(scaling: Scaling, load: i64) -> Self {
        Self {
            scaling,
            workers: Workers::new(load),
            streams: Vec::new(),
            unreachable_until: Duration::ZERO,
            delays_next_handshake: false,
            has_foreign_surplus: false,
        }
    }

    /// A request to the scale subresource or for an eviction, as one to an object that the model stores.
    pub fn translate(&self, target: &ObjectRef, request: &Request) -> (ObjectRef, Request) {
        match request {
            _ if target.kind == Kind::Located => (self.scaling.workload_key(), request.clone()),
            // Pods that drain are only tried.
            Request::Evict(_) => (key(Kind::Worker, target.name()), Request::Get),
            _ => (target.clone(), request.clone()),
        }
    }

    /// Returns the user's patch to the workload, if it is one.
    pub fn stimulate(&mut self, stimulus: Stimulus, now: Duration) -> Option<(ObjectRef, Value)> {
        match stimulus {
            Stimulus::SetLoad(load) => self.workers.load = load,
            Stimulus::Push => self.streams.retain(|stream| stream.send(()).is_ok()),
            Stimulus::WorkersUnreachable(duration) => self.unreachable_until = now + duration,
            Stimulus::LateHandshake => self.delays_next_handshake = true,
            Stimulus::ScaleByHand(_) if self.scaling.workload == Workload::Jobs => {}
            Stimulus::ScaleByHand(count) => {
                self.has_foreign_surplus |= self.scaling.workload != Workload::Rollout;
                return Some((self.scaling.workload_key(), json!({"spec": {"replicas": count}})));
            }
        }
        None
    }

    pub fn end_faults(&mut self) {
        (self.unreachable_until, self.delays_next_handshake) = (Duration::ZERO, false);
        if self.scaling.workload == Workload::Jobs {
            self.workers.load = 0;
        }
    }
}
