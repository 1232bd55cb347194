//! Tells whether the part of a spec that upstream's webhook freezes has been edited.

use serde_json::{Value, json};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{JobSetSpec, ReplicatedJob};
use crate::hash::template_digest;

/// With the pods' labels and annotations, these may be edited. A Job takes them up when it is created or resumed.
pub const PLACEMENT_FIELDS: [&str; 3] = ["nodeSelector", "tolerations", "schedulingGates"];

impl JobSetSpec {
    /// Of each entry, with the names and sizes of all, from which its Jobs are numbered. An entry that has no Job yet can
    /// thus be mended. They are stored on Jobs, so they are the same in every release, whoever has filled in defaults.
    pub fn frozen_digests(&self) -> Vec<u64> {
        let shape: Value = self.replicated_jobs.iter().map(|it| json!([it.name, it.group(), it.replicas()])).collect();
        let seed = xxh3_64(shape.to_string().as_bytes());
        self.replicated_jobs
            .iter()
            .map(|entry| xxh3_64_with_seed(frozen_part(entry).to_string().as_bytes(), seed))
            .collect()
    }
}

fn frozen_part(entry: &ReplicatedJob) -> Value {
    let mut job = entry.job_spec();
    let mut pod = job["template"]["spec"].take();
    pod.as_object_mut().into_iter().for_each(|pod| pod.retain(|field, _| !PLACEMENT_FIELDS.contains(&field.as_str())));
    let pod = template_digest(&json!({"spec": pod}).to_string()).unwrap_or_default();
    job["template"] = format!("{:x}", pod.known).into();
    json!([entry.name, entry.depends_on, entry.template.metadata, job])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(patch: Value) -> u64 {
        let pod = json!({"containers": [{"name": "main", "image": "work:v1"}]});
        let mut entry =
            json!({"name": "workers", "template": {"spec": {"backoffLimit": 0, "template": {"spec": pod}}}});
        json_patch::merge(&mut entry, &patch);
        serde_json::from_value::<JobSetSpec>(json!({"replicatedJobs": [entry]})).unwrap().frozen_digests()[0]
    }

    #[test]
    fn it_never_changes_and_follows_only_what_is_frozen() {
        let of_pod = |pod: Value| digest(json!({"template": {"spec": {"template": pod}}}));
        let plain = digest(json!({}));
        assert_eq!(plain, 14_474_292_529_445_432_863);
        assert_eq!(
            digest(json!({"replicas": 1, "groupName": "default", "template": {"spec": {"completionMode": "Indexed"}}})),
            plain
        );
        let editable = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"restartPolicy": "OnFailure", "nodeSelector": {"a": "b"}}});
        assert_eq!(of_pod(editable), plain);
        assert_ne!(digest(json!({"replicas": 2})), plain);
        assert_ne!(of_pod(json!({"spec": {"containers": [{"name": "main", "image": "work:v2"}]}})), plain);
    }
}
