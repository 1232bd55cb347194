//! The hashes that name a revision and a list of steps. They equal Argo Rollouts', so either controller can take over.
//! [`template_digest`] is our own.

mod digest;
mod image;

use serde_json::Value;

pub use self::digest::{TemplateDigest, template_digest};
use crate::fields::{Kind, POD_TEMPLATE_SPEC};
use crate::{CanaryStep, FieldError, PodTemplate, decode, go_json};

pub(crate) const TEMPLATE_PATH: &str = "spec.template";

/// The value of the `rollouts-pod-template-hash` label. A collision count of 0 differs from none.
///
/// Fields that Kubernetes 1.34 does not have are left out. It fails if a known field has the wrong type.
pub fn pod_template_hash(template: &PodTemplate, collision_count: Option<i32>) -> Result<String, FieldError> {
    Ok(with_collisions(read_template(template.json())?.1, collision_count))
}

/// The hash that Argo Rollouts 1.8 gave it, unless it has a volume claim template.
pub fn pod_template_hash_v1_8(template: &PodTemplate, collision_count: Option<i32>) -> Result<String, FieldError> {
    // That version wrote a null creation time, for which this holds the place.
    let (mut marked, _) = read_template(template.json())?;
    marked["metadata"]["creationTimestamp"] = "-".into();
    let (_, bytes) = read_template(&marked.to_string())?;
    let text = String::from_utf8_lossy(&bytes).replacen(r#""creationTimestamp":"-""#, r#""creationTimestamp":null"#, 1);
    Ok(with_collisions(text.into_bytes(), collision_count))
}

fn with_collisions(mut bytes: Vec<u8>, collision_count: Option<i32>) -> String {
    if let Some(count) = collision_count {
        bytes.extend(u64::from(count.cast_unsigned()).to_le_bytes());
    }
    short_hash(&bytes)
}

/// Checks the types in a template, and gives it as a tree and as Go would write it.
pub(crate) fn read_template(json: &str) -> Result<(Value, Vec<u8>), FieldError> {
    let template = serde_json::from_str(json).map_err(|error| decode::not_json(TEMPLATE_PATH, &error))?;
    let mut bytes = Vec::with_capacity(json.len() + 64);
    go_json::write_as(&mut bytes, Kind::Object(POD_TEMPLATE_SPEC), &template)
        .map_err(|error| error.under(TEMPLATE_PATH))?;
    Ok((template, bytes))
}

/// The value of `status.currentStepHash` for a canary. An empty list counts as an absent one.
pub fn step_hash(steps: &[CanaryStep]) -> String {
    let mut bytes = Vec::new();
    go_json::write(&mut bytes, &Some(steps).filter(|steps| !steps.is_empty()));
    short_hash(&bytes)
}

/// The step hash that Argo Rollouts 1.8 wrote, which a Rollout may still carry when it is taken over.
pub fn step_hash_v1_8(steps: &[CanaryStep]) -> String {
    let drop_false = |flag: &mut Option<bool>| *flag = flag.filter(|set| *set);
    let mut steps = steps.to_vec();
    for step in &mut steps {
        if let Some(analysis) = &mut step.analysis {
            analysis.analysis_run_metadata.get_or_insert_default();
            analysis.templates.iter_mut().for_each(|template| drop_false(&mut template.cluster_scope));
        }
        if let Some(experiment) = &mut step.experiment {
            experiment.analyses.iter_mut().for_each(|analysis| drop_false(&mut analysis.cluster_scope));
        }
    }
    step_hash(&steps)
}

/// Whether `stored` is the hash of `steps` in any form that Argo Rollouts writes, which includes one for `steps: []`.
pub fn is_step_hash(stored: &str, steps: &[CanaryStep]) -> bool {
    stored == step_hash(steps) || stored == if steps.is_empty() { short_hash(b"[]") } else { step_hash_v1_8(steps) }
}

/// 32-bit FNV-1a in decimal, with the digits replaced as Kubernetes does to avoid spelling words.
fn short_hash(bytes: &[u8]) -> String {
    let sum = bytes.iter().fold(0x811c_9dc5_u32, |sum, byte| (sum ^ u32::from(*byte)).wrapping_mul(0x0100_0193));
    sum.to_string().bytes().map(|digit| char::from(b"456789bcdf"[usize::from(digit - b'0')])).collect()
}

/// The expected hashes are answers recorded from Argo Rollouts.
#[cfg(test)]
mod tests {
    use serde_json::{from_str, from_value, json};

    use super::*;
    use crate::fields::samples::{self, Fill};

    #[test]
    fn every_pod_field_is_hashed_as_in_argo() {
        for (fill, expected) in [(Fill::Set, "6ccc8f569c"), (Fill::Zero, "5c47db679b"), (Fill::Absent, "64f5fc9748")] {
            assert_eq!(pod_template_hash(&samples::template(fill).into(), None).unwrap(), expected);
        }
    }

    #[test]
    fn a_collision_count_changes_the_hash_even_at_zero() {
        let template = from_str(include_str!("../../testdata/template-as-written.json")).unwrap();
        let hash = |count| pod_template_hash(&template, count).unwrap();
        assert_eq!([hash(None), hash(Some(1))], ["75547f6cc6", "967f65697"]);
        assert_ne!(hash(None), hash(Some(0)));
    }

    #[test]
    fn unknown_pod_fields_are_left_out() {
        let template = json!({
            "metadata": {"labels": {"app": "web"}, "creationTimestamp": null},
            "spec": {"containers": [{"name": "web", "image": "nginx:1.27", "novel": 1}]},
        });
        let template = template.into();
        assert_eq!(pod_template_hash(&template, None).unwrap(), "547f8866c6");
        let old = [None, Some(1)].map(|count| pod_template_hash_v1_8(&template, count).unwrap());
        assert_eq!(old, ["668b7dd84", "dd9b6865c"]);
    }

    #[test]
    fn every_step_field_is_hashed_as_in_argo() {
        for line in include_str!("../../testdata/step-hashes.jsonl").lines() {
            let (expected, steps): (String, Vec<CanaryStep>) = from_str(line).unwrap();
            assert_eq!(step_hash(&steps), expected, "{line}");
        }
        assert_eq!(step_hash(&[]), "5ffbfbbd64");
    }

    #[test]
    fn other_forms_of_the_step_hash_are_recognised() {
        let steps = json!([{"analysis": {"templates": [{"templateName": "t", "clusterScope": false}]}}]);
        let steps: Vec<CanaryStep> = from_value(steps).unwrap();
        let old = short_hash(br#"[{"analysis":{"templates":[{"templateName":"t"}],"analysisRunMetadata":{}}}]"#);
        assert_eq!(step_hash_v1_8(&steps), old);
        assert!(is_step_hash(&old, &steps) && is_step_hash(&step_hash(&steps), &steps));
        assert!(is_step_hash("5f8cb5778f", &[]) && !is_step_hash("5f8cb5778f", &steps));
    }
}
