//! Another tenant, who does all that it can to hold the controller up.

use std::time::Duration;

use serde_json::{Value, json};
use serin_controller::{Kind, ObjectRef};

use crate::app::{App, Image};

pub const NAMESPACE: &str = "noisy";
/// Its webhook holds each write for as long as the API server lets it.
pub const WRITE_HANGS_FOR: Duration = Duration::from_secs(34);
const ROLLOUTS: usize = 50;

pub fn rollouts() -> impl Iterator<Item = (ObjectRef, Value)> {
    let plain = App { steps: Vec::new(), background: None, has_services: false, ..App::default() };
    let flaws = [json!({}), json!({"replicas": "many"}), json!({"template": []}), json!({"strategy": null})];
    flaws.into_iter().cycle().take(ROLLOUTS).enumerate().map(move |(number, flaw)| {
        let (name, (_, mut rollout)) = (format!("noise{number}"), plain.rollout(Image::V1));
        json_patch::merge(&mut rollout, &json!({"metadata": {"name": name}, "spec": flaw}));
        (ObjectRef::new(Kind::Rollout, NAMESPACE, &name), rollout)
    })
}
