//! The `cpu` and `memory` triggers: what each pod uses, from `metrics.k8s.io`.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serin_crds::{duration, parse_quantity};

use crate::drain;

/// Kubernetes' defaults for how long a pod's CPU may be that of starting up.
const CPU_START_UP: SignedDuration = SignedDuration::from_mins(5);
const FIRST_READINESS: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub name: String,
    pub container: Option<String>,
    /// A percentage of the request, or else thousandths of a core or byte.
    pub target: f64,
    pub is_utilization: bool,
}

/// Amounts are in thousandths.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    pub target: f64,
    pub is_utilization: bool,
    /// Each pod's use and request.
    pub measured: Vec<(f64, f64)>,
    /// The requests of pods that are starting.
    pub starting: Vec<f64>,
    /// The requests of pods that have no sample.
    pub unmeasured: Vec<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodMetrics {
    metadata: ObjectMeta,
    timestamp: Timestamp,
    window: String,
    containers: Vec<ContainerMetrics>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerMetrics {
    name: String,
    usage: BTreeMap<String, String>,
}

/// Whether it counts at all. One that is being drained is as good as terminating.
pub fn is_staying(pod: &Pod) -> bool {
    let is_draining = pod.metadata.annotations.as_ref().is_some_and(|it| it.contains_key(drain::DRAINING));
    pod.metadata.deletion_timestamp.is_none() && phase(pod) != "Failed" && !is_draining
}

pub fn is_ready(pod: &Pod) -> bool {
    phase(pod) == "Running" && readiness(pod).is_some_and(|(status, _)| status == "True")
}

fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Pending")
}

/// The condition's status, and since when.
fn readiness(pod: &Pod) -> Option<(&str, Timestamp)> {
    let ready = pod.status.as_ref()?.conditions.as_ref()?.iter().find(|it| it.type_ == "Ready")?;
    Some((&ready.status, ready.last_transition_time.as_ref().map(|time| time.0).unwrap_or_default()))
}

fn thousandths(quantity: &str) -> Option<f64> {
    // Rounded up, as Kubernetes does, but not for a float's own error.
    parse_quantity(quantity).map(|amount| ((amount * 1e9).round() / 1e6).ceil())
}

impl Resource {
    pub fn usage(&self, pods: &[Pod], samples: &[PodMetrics], now: Timestamp) -> Result<Usage, String> {
        let samples: BTreeMap<_, _> = samples.iter().map(|sample| (&sample.metadata.name, sample)).collect();
        let (mut measured, mut starting, mut unmeasured) = (Vec::new(), Vec::new(), Vec::new());
        for pod in pods.iter().filter(|pod| is_staying(pod)) {
            let request = if self.is_utilization { self.request(pod)? } else { 0.0 };
            match samples.get(&pod.metadata.name).and_then(|sample| Some((sample, self.used(sample)?))) {
                _ if phase(pod) == "Pending" => starting.push(request),
                None => unmeasured.push(request),
                Some((sample, _)) if self.name == "cpu" && is_starting(pod, sample, now) => starting.push(request),
                Some((_, used)) => measured.push((used, request)),
            }
        }
        if measured.is_empty() {
            return Err(format!("metrics.k8s.io has no {} sample of a pod that is ready", self.name));
        }
        if self.is_utilization && measured.iter().all(|(_, request)| *request <= 0.0) {
            return Err(format!("the pods request no {}: request some, or use AverageValue", self.name));
        }
        Ok(Usage { target: self.target, is_utilization: self.is_utilization, measured, starting, unmeasured })
    }

    fn covers(&self, container: &str) -> bool {
        self.container.as_deref().is_none_or(|only| only == container)
    }

    fn used(&self, sample: &PodMetrics) -> Option<f64> {
        let mut containers = sample.containers.iter().filter(|it| self.covers(&it.name)).peekable();
        containers.peek()?;
        containers.map(|container| thousandths(container.usage.get(&self.name)?)).sum()
    }

    fn request(&self, pod: &Pod) -> Result<f64, String> {
        let of = |resources: &Option<k8s_openapi::api::core::v1::ResourceRequirements>| {
            thousandths(&resources.as_ref()?.requests.as_ref()?.get(&self.name)?.0)
        };
        let Some(spec) = &pod.spec else { return Ok(0.0) };
        if let Some(whole) = of(&spec.resources).filter(|_| self.container.is_none()) {
            return Ok(whole);
        }
        let sidecars =
            spec.init_containers.iter().flatten().filter(|it| it.restart_policy.as_deref() == Some("Always"));
        let missing = |name| format!("container {name} requests no {}: add a request, or use AverageValue", self.name);
        let containers = spec.containers.iter().chain(sidecars).filter(|it| self.covers(&it.name));
        containers.map(|container| of(&container.resources).ok_or_else(|| missing(&container.name))).sum()
    }
}

/// Whether the sample may include the CPU of starting up.
fn is_starting(pod: &Pod, sample: &PodMetrics, now: Timestamp) -> bool {
    let started = pod.status.as_ref().and_then(|status| status.start_time.as_ref());
    let Some((started, (status, since))) = started.zip(readiness(pod)) else { return true };
    if now.duration_since(started.0) < CPU_START_UP {
        status == "False"
            || sample.timestamp.duration_since(since) < duration::parse(&sample.window).unwrap_or_default()
    } else {
        status == "False" && since.duration_since(started.0) < FIRST_READINESS
    }
}
