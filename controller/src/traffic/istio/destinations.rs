//! Which destinations of a VirtualService belong to this Rollout.

use serde_json::Value;
use serin_crds::IstioDestinationRule;

use crate::traffic::Sides;

#[derive(Clone, Copy)]
pub struct Destinations<'a> {
    pub rollout_namespace: &'a str,
    /// The namespace in which a short host is resolved: the VirtualService's.
    pub default_namespace: &'a str,
    pub services: Sides<&'a str>,
    /// With subset splitting, its settings and the DestinationRule's host.
    pub subsets: Option<(&'a IstioDestinationRule, &'a str)>,
}

pub fn get_host(backend: &Value) -> Option<&str> {
    backend["destination"]["host"].as_str()
}

/// The Service's name and namespace.
fn parse_host<'a>(host: &'a str, default_namespace: &'a str) -> (&'a str, &'a str) {
    let mut labels = host.split('.');
    (labels.next().unwrap_or_default(), labels.next().unwrap_or(default_namespace))
}

impl Destinations<'_> {
    /// The name of the backend's Service, if that is in the Rollout's namespace.
    pub fn get_service<'a>(&self, backend: &'a Value) -> Option<&'a str> {
        let host = get_host(backend)?;
        let (name, namespace) = parse_host(host, self.default_namespace);
        (!name.is_empty() && namespace == self.rollout_namespace).then_some(&host[..name.len()])
    }

    pub fn classify_backend(&self, backend: &Value) -> Sides<bool> {
        let Some(((rule, rule_host), subset)) = self.subsets.zip(backend["destination"]["subset"].as_str()) else {
            let service = self.get_service(backend);
            return Sides {
                canary: service == Some(self.services.canary),
                stable: service == Some(self.services.stable),
            };
        };
        // Subset names are local to a host, so another application's can be the same as ours.
        let (rule_name, rule_namespace) = parse_host(rule_host, self.rollout_namespace);
        let (name, namespace) = parse_host(get_host(backend).unwrap_or_default(), self.default_namespace);
        let has_rule_host = namespace == rule_namespace && (name == rule_name || rule_name == "*");
        Sides {
            canary: has_rule_host && subset == rule.canary_subset_name,
            stable: has_rule_host && subset == rule.stable_subset_name,
        }
    }

    pub fn contains_backend(&self, backend: &Value) -> bool {
        self.classify_backend(backend) != Sides::default()
    }
}
