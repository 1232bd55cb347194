//! Chooses the port of an Experiment's Service for one rule of a router.

use serde_json::Value;

use super::{Brief, Guest};

/// The port of `guest` that leads to the same container port as `stable_port` of the stable Service. If the Experiment's
/// pods do not declare that one: the port with the same number, else the one named `http`, else the first.
pub(super) fn select_experiment_port(guest: &Guest, stable_port: Option<i64>, brief: &Brief) -> Option<i64> {
    let stable_service = brief.references.service(brief.order.services.stable);
    let target_port = stable_service.zip(stable_port).and_then(|(service, port)| service.get_target_port(port));
    let find_port = |field: &str, value: &Value| guest.ports.iter().find(|port| port[field] == *value);
    let port = target_port
        .and_then(|target| find_port(if target.is_string() { "name" } else { "targetPort" }, target))
        .or_else(|| find_port("port", &stable_port.into()))
        .or_else(|| find_port("name", &"http".into()))
        .or(guest.ports.first());
    port?["port"].as_i64()
}
