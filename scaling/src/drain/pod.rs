//! A pod, as far as draining it goes.

use std::net::{IpAddr, SocketAddr};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::PodStatus;
use serde::Deserialize;
use serin_crds::RawObject;
use serin_crds::duration;

use super::{BUSY, BUSY_ADDRESS, BUSY_QUERY, DEADLINE, DRAINING, PORT, PROBLEM, RELEASED, REPLACE, RESUMING};

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub created: Timestamp,
    /// A ReplicaSet removes pods of a lower tier first, whatever they cost.
    pub tier: u8,
    pub has_ended: bool,
    pub is_ready: bool,
    pub containers: Containers,
    /// In a StatefulSet.
    pub ordinal: Option<i32>,
    pub revision: Option<Box<str>>,
    pub signal: Signal,
    /// A drain stops its intake, even if it cannot be reached just now.
    pub shakes_hands: bool,
    pub deadline: Option<SignedDuration>,
    pub draining: Option<Timestamp>,
    pub is_resuming: bool,
    pub released: Option<Timestamp>,
    pub is_replaced: bool,
    pub problem: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Containers {
    Running,
    /// One may be running already: the kubelet reports a second or two late.
    Starting,
    Stopped,
}

/// How to learn whether it is busy.
#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    Handshake(SocketAddr),
    Query {
        address: Option<Box<str>>,
        query: Box<str>,
    },
    Says {
        is_busy: bool,
    },
    /// It counts as busy, for this reason.
    Missing(Box<str>),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: String,
}

impl Pod {
    pub fn of(raw: &RawObject) -> Self {
        let status: PodStatus = raw.status().unwrap_or_default();
        let is_scheduled = !raw.spec::<Spec>().unwrap_or_default().node_name.is_empty();
        let is_ready = status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True");
        let phase = status.phase.as_deref().unwrap_or("Pending");
        let phase_tier = ["Pending", "Unknown"].iter().position(|it| *it == phase).unwrap_or(2) as u8;
        // Whoever releases a pod by hand may write anything.
        let time = |key| raw.annotation(key).map(|text| text.parse().unwrap_or_default());
        let deadline =
            raw.annotation(DEADLINE).map(|text| duration::parse(text.trim()).ok().filter(|it| it.is_positive()));
        Self {
            created: raw.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            tier: u8::from(is_scheduled) * 6 + phase_tier * 2 + u8::from(is_ready),
            has_ended: matches!(phase, "Succeeded" | "Failed"),
            is_ready,
            containers: containers(&status, is_scheduled),
            ordinal: raw.name().rsplit('-').next().and_then(|text| text.parse().ok()),
            revision: raw.label("controller-revision-hash").map(Into::into),
            signal: match deadline {
                Some(None) => Signal::Missing(format!("{DEADLINE} must be a duration such as 4h").into()),
                _ => signal(raw, status.pod_ip.and_then(|text| text.parse().ok())),
            },
            shakes_hands: raw.annotation(PORT).is_some(),
            deadline: deadline.flatten(),
            draining: time(DRAINING),
            is_resuming: raw.annotation(RESUMING).is_some(),
            released: time(RELEASED),
            is_replaced: raw.annotation(REPLACE).is_some(),
            problem: raw.annotation(PROBLEM).map(Into::into),
        }
    }

    /// Whether we are waiting for it to finish.
    pub fn is_awaited(&self) -> bool {
        self.draining.is_some() && !self.is_resuming && self.released.is_none()
    }
}

fn containers(status: &PodStatus, is_scheduled: bool) -> Containers {
    let states = || status.container_statuses.iter().flatten().filter_map(|container| container.state.as_ref());
    let mut waits = states().filter_map(|state| state.waiting.as_ref()?.reason.as_deref());
    if states().any(|state| state.running.is_some()) {
        Containers::Running
    } else if !is_scheduled || waits.any(|reason| !matches!(reason, "ContainerCreating" | "PodInitializing")) {
        Containers::Stopped
    } else {
        Containers::Starting
    }
}

fn signal(raw: &RawObject, ip: Option<IpAddr>) -> Signal {
    let missing = |reason: String| Signal::Missing(reason.into());
    if let Some(port) = raw.annotation(PORT) {
        return match (ip, port.trim().parse()) {
            (Some(ip), Ok(port @ 1..)) => Signal::Handshake(SocketAddr::new(ip, port)),
            (None, Ok(1..)) => missing("it has no address".into()),
            _ => missing(format!("{PORT} must be a number from 1 to 65535")),
        };
    }
    if let Some(query) = raw.annotation(BUSY_QUERY) {
        // Neither name can hold a quote.
        let query = query.replace("{{pod}}", raw.name()).replace("{{namespace}}", raw.namespace());
        return Signal::Query { address: raw.annotation(BUSY_ADDRESS).map(Into::into), query: query.into() };
    }
    match raw.annotation(BUSY).map(crate::validation::boolean) {
        Some(Some(is_busy)) => Signal::Says { is_busy },
        Some(None) => missing(format!("{BUSY} must be true or false")),
        None => missing(format!("nothing says whether it is busy: set {PORT}, {BUSY_QUERY} or {BUSY}")),
    }
}
