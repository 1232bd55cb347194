//! The model of a Deployment, ReplicaSet or PodTemplate, which a `workloadRef` may name.

use serde::Deserialize;
use serin_crds::{LabelSelector, PodTemplate};

use super::object::Model;
use crate::runtime::object::RawObject;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct WorkloadModel {
    pub replicas: i32,
    pub selector: Option<LabelSelector>,
    pub template: PodTemplate,
}

/// The generation tells of every change.
impl PartialEq for WorkloadModel {
    fn eq(&self, other: &Self) -> bool {
        self.template.json() == other.template.json()
    }
}

impl Model for WorkloadModel {
    fn decode(raw: &RawObject, _previous: Option<&Self>) -> Self {
        let workload: Self = serde_json::from_str(raw.spec_json()).unwrap_or_default();
        match workload.selector {
            Some(_) => workload,
            // What stands for a PodTemplate's spec is the template itself.
            None => Self { template: serde_json::from_str(raw.spec_json()).unwrap_or_default(), ..workload },
        }
    }
}
