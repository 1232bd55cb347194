//! Pod metadata: at rest, each pod has that of its version's role.

use std::time::Duration;

use serde_json::Value;

use super::{Verdict, require};
use crate::features::TRACK;
use crate::model::Workloads;
use crate::objects::{Objects, name, owner, text, uid};

pub fn at_rest(rollout: &Value, objects: &Objects, workloads: &Workloads) -> Verdict {
    let strategy = &rollout["spec"]["strategy"];
    if strategy["canary"]["stableMetadata"].is_null() && strategy["blueGreen"]["activeMetadata"].is_null() {
        return Ok(());
    }
    let roles = [("stableRS", "stable"), ("currentPodHash", "canary")];
    for pod in workloads.pods(objects, Duration::from_secs(u32::MAX.into())) {
        let has_role = |field: &str| objects.named_set(rollout, field).is_some_and(|set| uid(set) == owner(&pod));
        let wanted = roles.into_iter().find(|(field, _)| has_role(field)).map_or("", |(_, track)| track);
        let track = text(&pod["metadata"]["labels"][TRACK]);
        require(track == wanted, || {
            format!("promise 6: {} is left with the label {track:?}, not {wanted:?}", name(&pod))
        })?;
    }
    Ok(())
}
