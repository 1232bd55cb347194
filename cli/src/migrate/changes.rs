//! Lists the Rollouts, scalers and templates that behave differently than under Argo Rollouts or an earlier version of Serin.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use serin_controller::vetting::{self, Severity};
use serin_controller::{Assessment, ObjectRef, Scope};
use serin_crds::names::LABEL_INSTANCE_ID;
use serin_crds::{AnalysisTemplateSpec, FieldError, decode};

use super::templates::{ClusterTemplates, build_query};
use crate::api::{Api, Kind, Object};

/// One note for each change. Covers the Rollouts and scalers in `assessments`, and the templates of `scope` that a Rollout in
/// `namespace` can use.
pub async fn list_notes(
    api: &Api,
    scope: &Scope,
    namespace: Option<&str>,
    assessments: &[Assessment],
    templates: &ClusterTemplates,
) -> Result<Vec<String>> {
    let keys = assessments.iter().map(|assessment| &assessment.object);
    let assessed_rollouts: HashSet<_> = keys.filter(|key| key.kind == Kind::Rollout).collect();
    let mut notes = Vec::new();
    if !assessed_rollouts.is_empty() {
        notes.push(vetting::POD_HEALTH_NOTE.to_owned());
        let is_affected = |rollout: &Object| {
            assessed_rollouts.contains(&ObjectRef::of(Kind::Rollout, rollout))
                && rollout.spec().is_ok_and(|spec| vetting::has_changed_defaults(&spec))
        };
        for rollout in api.list(&build_query(scope, Kind::Rollout), is_affected).await? {
            notes.extend(describe_changes(Kind::Rollout, &rollout, templates)?);
        }
    }
    for kind in [Kind::ScaledObject, Kind::ScaledJob] {
        let keys = assessments.iter().map(|assessment| &assessment.object);
        let assessed: HashSet<_> = keys.filter(|key| key.kind == kind).collect();
        if !assessed.is_empty() {
            let may_be_affected = |scaler: &Object| {
                assessed.contains(&ObjectRef::of(kind, scaler)) && scaler.spec_json().contains("metrics-api")
            };
            for scaler in api.list(&build_query(scope, kind), may_be_affected).await? {
                notes.extend(describe_changes(kind, &scaler, templates)?);
            }
        }
    }
    for (key, template) in &templates.0 {
        let is_in_instance = template.label(LABEL_INSTANCE_ID) == scope.instance_id.as_deref();
        let is_in_scope = match key.kind {
            Kind::ClusterAnalysisTemplate => is_in_instance || scope.shares_cluster_templates,
            _ => is_in_instance && namespace.is_none_or(|namespace| namespace == key.namespace()),
        };
        if is_in_scope {
            let decoded = decode::from_json_with_unknown_field::<AnalysisTemplateSpec>("spec", template.spec_json());
            if let Ok((_, Some(unknown_field))) = decoded {
                notes.push(format_note(key.kind, template, &unknown_field));
            }
            notes.extend(describe_changes(key.kind, template, templates)?);
        }
    }
    Ok(notes)
}

fn describe_changes(kind: Kind, object: &Object, templates: &ClusterTemplates) -> Result<Vec<String>> {
    let findings = vetting::vet(kind, object, templates, Timestamp::now())?;
    let changes = findings.iter().filter(|finding| finding.severity == Severity::Info);
    Ok(changes.map(|finding| format_note(kind, object, &finding.problem)).collect())
}

fn format_note(kind: Kind, object: &Object, change: &FieldError) -> String {
    match object.namespace() {
        "" => format!("{kind} {}: {change}", object.name()),
        namespace => format!("{kind} {namespace}/{}: {change}", object.name()),
    }
}
