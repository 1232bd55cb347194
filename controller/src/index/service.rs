//! The model of a Service.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serin_crds::names::ANNOTATION_MANAGED_BY_ROLLOUTS;

use super::object::Model;
use super::pairs::Pairs;
use crate::runtime::object::RawObject;

#[derive(Clone, Debug, PartialEq)]
pub struct ServiceModel {
    pub selector: Pairs,
    pub managed_by: Option<Box<str>>,
    /// Each `port` whose `targetPort` is a name or another number, with that `targetPort`.
    target_ports: Box<[(i64, Value)]>,
}

impl ServiceModel {
    /// `None` if it is the same as `port`, or the Service has no such port.
    pub fn get_target_port(&self, port: i64) -> Option<&Value> {
        self.target_ports.iter().find(|(number, _)| *number == port).map(|(_, target)| target)
    }
}

impl Model for ServiceModel {
    fn decode(raw: &RawObject, _previous: Option<&Self>) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Spec {
            selector: BTreeMap<String, String>,
            ports: Option<Vec<Port>>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Port {
            port: i64,
            target_port: Value,
        }
        let spec: Spec = serde_json::from_str(raw.spec_json()).unwrap_or_default();
        let managed_by = raw.annotation(ANNOTATION_MANAGED_BY_ROLLOUTS).map(Into::into);
        let ports = spec.ports.into_iter().flatten().map(|port| (port.port, port.target_port));
        let target_ports = ports.filter(|(port, target)| !target.is_null() && target != port).collect();
        Self { selector: spec.selector.iter().collect(), managed_by, target_ports }
    }
}
