//! `workloadRef`: says which generation of the workload status describes, and takes over from a Deployment's own pods.

use serde_json::json;
use serin_crds::names::ANNOTATION_WORKLOAD_GENERATION;

use super::draft::Draft;
use super::status;
use super::view::{ReplicaSet, View, is_promoted};
use crate::index::Family;
use crate::runtime::object::Kind;
use crate::runtime::write::{Change, Purpose, Write};

/// `spec.replicas`, or its default. With a `workloadRef` that is the workload's count; or the Rollout's last count if
/// larger, since `scaleDown` may have reduced the workload before a new manifest removed the field.
pub fn resolve_replicas(family: &Family, stable: Option<&ReplicaSet>) -> i32 {
    let spec = &family.rollout.desired.spec;
    let Some(workload) = family.references.workload().filter(|_| spec.replicas.is_none()) else {
        return spec.replicas();
    };
    let last_count = stable.and_then(|stable| stable.desired_replicas).unwrap_or(0);
    workload.replicas.max(last_count).max(spec.replicas())
}

/// Whether `workloadRef` names an object that has not been read. The default of `spec.replicas` is then unknown.
pub fn is_unresolved(view: &View) -> bool {
    view.spec.workload_ref.is_some() && view.observed.family.references.workload().is_none()
}

pub fn follow(view: &View, draft: &mut Draft) {
    let workload = view.observed.family.references.workload();
    if workload.is_some() || view.identity.is_ok() {
        let generation = workload.map(|workload| workload.meta.generation.to_string());
        draft.status.workload_observed_generation = generation.clone().unwrap_or_default();
        draft.annotate(ANNOTATION_WORKLOAD_GENERATION, generation);
    }

    let Some((reference, deployment)) = view.spec.workload_ref.as_ref().zip(workload) else { return };
    if deployment.meta.key.kind != Kind::Deployment || view.identity.is_err() {
        return;
    }
    let Some(size) = get_max_deployment_size(view, draft, &reference.scale_down) else { return };
    if size < deployment.replicas {
        // Argo Rollouts' ClusterRole has no right to patch it.
        let change = Change::Replace { version: deployment.meta.version, patch: json!({"spec": {"replicas": size}}) };
        draft.write(Write::new(deployment.meta.key.clone(), Purpose::Scale, change));
    }
}

/// The number of pods that the Rollout lacks, or `None` if `scale_down` leaves the Deployment unchanged for now.
fn get_max_deployment_size(view: &View, draft: &Draft, scale_down: &str) -> Option<i32> {
    let stable = view.stable.filter(|stable| view.replicas > 0 && stable.serving() > 0)?;
    // The Deployment is never scaled up again, so a canary's pods count only if an abort would return to working ones.
    let has_working_fallback = !is_promoted(&draft.status) && stable.serving() >= stable.size;
    let canary = view.new.filter(|_| has_working_fallback && view.spec.canary().is_some() && !draft.status.abort);
    let shortfall = (view.replicas - stable.serving() - canary.map_or(0, |canary| canary.serving())).max(0);
    let is_healthy = status::is_healthy(view, &draft.status) && !draft.news.services_lag;
    match scale_down {
        "progressively" => Some(shortfall),
        "onsuccess" if is_healthy || has_working_fallback => Some(shortfall),
        _ => None,
    }
}
