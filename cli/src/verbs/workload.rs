//! The object that holds a Rollout's pod template: the Rollout itself, or the target of its `workloadRef`.

use anyhow::{Result, bail};
use serde_json::Value;
use serin_crds::hash::template_digest;

use crate::api::{Api, Kind, Object};

pub struct Workload {
    pub kind: Kind,
    pub name: String,
    /// Untyped, so that it can be written back with the fields that we do not know.
    pub object: Value,
}

impl Workload {
    pub async fn of(api: &Api, rollout_name: &str) -> Result<Self> {
        let rollout: Value = api.get(Kind::Rollout, rollout_name).await?;
        let reference = &rollout["spec"]["workloadRef"];
        if reference.is_null() {
            return Ok(Self { kind: Kind::Rollout, name: rollout_name.to_owned(), object: rollout });
        }
        let kinds = [Kind::Deployment, Kind::ReplicaSet, Kind::PodTemplate];
        let Some(kind) = kinds.into_iter().find(|kind| reference["kind"] == kind.name()) else {
            bail!(
                "rollout {rollout_name:?} has spec.workloadRef.kind {}; make it Deployment, ReplicaSet or PodTemplate",
                reference["kind"]
            );
        };
        let name = reference["name"].as_str().unwrap_or_default().to_owned();
        Ok(Self { object: api.get(kind, &name).await?, kind, name })
    }

    /// A JSON pointer into `object`.
    pub fn template_pointer(&self) -> &'static str {
        if self.kind == Kind::PodTemplate { "/template" } else { "/spec/template" }
    }
}

/// Makes a request only if `rollout` has a `workloadRef`.
pub async fn get_pod_template(api: &Api, rollout: &Object) -> Result<Value> {
    let spec: Value = rollout.spec()?;
    if spec["workloadRef"].is_null() {
        return Ok(spec["template"].clone());
    }
    let workload = Workload::of(api, rollout.name()).await?;
    Ok(workload.object.pointer(workload.template_pointer()).cloned().unwrap_or_default())
}

/// Compares two pod templates as the controller does, ignoring defaults. An invalid template equals no other.
pub fn is_same_template(first: &Value, second: &Value) -> bool {
    let [first_digest, second_digest] = [first, second].map(|template| template_digest(&template.to_string()).ok());
    first == second || (first_digest.is_some() && first_digest == second_digest)
}
