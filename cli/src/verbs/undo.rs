//! `undo`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use serin_crds::outcomes::{self, Check, Evidence, Outcome, RevisionOutcomes};
use serin_crds::role_metadata::RoleMetadata;
use serin_crds::{AnalysisPhase, RolloutSpec, affinity, names};

use super::set_image::format_images;
use super::status::health;
use super::workload::{Workload, is_same_template};
use crate::api::{Api, Kind, Object, Query};
use crate::view::kin::children;
use crate::view::rollout::RolloutView;

/// A Rollout's ReplicaSets by revision.
type History<'a> = BTreeMap<u64, &'a Object>;

struct Target {
    revision: u64,
    /// It was chosen although nothing shows that it was ever stable.
    is_unverified: bool,
}

/// Restores the pod template of `revision`, or if that is 0 of the last revision that was stable.
pub async fn undo(api: &Api, name: &str, revision: u64) -> Result<String> {
    let view = RolloutView::new(api.get(Kind::Rollout, name).await?);
    let rollout = &view.object;
    let replica_sets = api.list(&children(rollout, Kind::ReplicaSet), |set| set.is_owned_by(rollout)).await?;
    let history: History = replica_sets.iter().filter_map(|set| Some((set.revision()?, set))).collect();
    let workload = Workload::of(api, name).await?;
    let path = workload.template_pointer();
    let current = workload.object.pointer(path).unwrap_or(&Value::Null);

    let target = select_target(api, &view, &history, current, revision).await;
    let Target { revision, is_unverified } = target.with_context(|| format!("rollout {name:?}"))?;
    let template = users_template(history[&revision], &view.spec)?;
    if is_same_template(current, &template) {
        return Ok(format!("skipped rollback (current template already matches revision {revision})"));
    }
    api.json_patch(workload.kind, &workload.name, &json!([{"op": "add", "path": path, "value": template}])).await?;
    let caveat = if is_unverified {
        "; it is the newest that is not known to have failed, and may never have been stable"
    } else {
        ""
    };
    Ok(format!("rollout '{name}' undo to revision {revision} ({}){caveat}", format_images(&template)))
}

async fn select_target(
    api: &Api,
    view: &RolloutView,
    history: &History<'_>,
    current_template: &Value,
    requested: u64,
) -> Result<Target> {
    ensure!(!history.is_empty(), "no revision found; it has no ReplicaSet yet");
    let revisions: Vec<_> = history.keys().collect();
    if requested != 0 {
        let is_kept = history.contains_key(&requested);
        ensure!(is_kept, "unable to find specified revision {requested} in history; choose one of {revisions:?}");
        return Ok(Target { revision: requested, is_unverified: false });
    }
    if let Some((&revision, stable)) = history.iter().find(|(_, set)| get_hash(set) == view.status.stable_rs) {
        // Status does not show an update that the controller has yet to observe.
        let is_updating = view.status.has_unpromoted_version()
            || (!is_same_template(current_template, &users_template(stable, &view.spec)?)
                && health(api, view).await.awaits_the_spec());
        if is_updating {
            return Ok(Target { revision, is_unverified: false });
        }
    }
    match find_former_stable(api, &view.object, history).await {
        Some(target) => Ok(target),
        None if revisions.len() == 1 => {
            bail!("no revision found before {}; use `serin set image` or apply a manifest", revisions[0])
        }
        None => {
            bail!("every earlier revision failed; use `serin set image`, or --to-revision with one of {revisions:?}")
        }
    }
}

/// Skips the newest revision and those known to have failed. It never skips one whose outcome is unknown.
async fn find_former_stable(api: &Api, rollout: &Object, history: &History<'_>) -> Option<Target> {
    let recorded = RevisionOutcomes::parse(rollout.annotation(outcomes::ANNOTATION));
    let earlier = || history.iter().rev().skip(1).map(|(revision, set)| (*revision, *set));
    let mut checks = None;
    for (revision, set) in earlier() {
        let outcome = match recorded.get(get_hash(set)) {
            Some(Outcome::Stable) => {
                let find_revision = |hash| earlier().find(|(_, set)| get_hash(set) == hash);
                let (revision, _) = recorded.list_stable_hashes().find_map(find_revision)?;
                return Some(Target { revision, is_unverified: false });
            }
            Some(Outcome::Failed) => continue,
            None => {
                if checks.is_none() {
                    checks = Some(list_checks(api, rollout).await);
                }
                collect_evidence(set, history, checks.as_deref().unwrap_or_default()).infer_outcome()
            }
        };
        if outcome != Some(Outcome::Failed) {
            return Some(Target { revision, is_unverified: outcome.is_none() });
        }
    }
    None
}

fn get_hash(child: &Object) -> &str {
    child.label(names::LABEL_POD_TEMPLATE_HASH).unwrap_or_default()
}

/// The Rollout's AnalysisRuns and Experiments. `undo` needs no permission to list them: outcomes then stay unknown.
async fn list_checks(api: &Api, rollout: &Object) -> Vec<(Kind, Object)> {
    let mut checks = Vec::new();
    for kind in [Kind::AnalysisRun, Kind::Experiment] {
        let listed = api.list(&Query::all(kind), |check| check.is_owned_by(rollout)).await;
        checks.extend(listed.into_iter().flatten().map(|check| (kind, check)));
    }
    checks
}

fn collect_evidence(set: &Object, history: &History, checks: &[(Kind, Object)]) -> Evidence {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        phase: AnalysisPhase,
    }
    let to_check = |(kind, check): &(Kind, Object)| {
        Some(Check {
            kind: *kind,
            step_index: check.label(names::LABEL_STEP_INDEX).and_then(|index| index.parse().ok()),
            created: check.metadata.creation_timestamp.as_ref()?.0,
            phase: check.status::<Status>().ok()?.phase,
        })
    };
    let mut terms =
        history.values().filter_map(|other| affinity::remove(other.spec::<Value>().ok()?.get_mut("template")?));
    let revision_history = set.annotation(names::ANNOTATION_REVISION_HISTORY);
    Evidence {
        is_first_revision: outcomes::get_first_revision(revision_history, set.revision().unwrap_or(0)) == 1,
        is_anti_affinity_target: terms.any(|term| term.hash == get_hash(set)),
        checks: checks.iter().filter(|(_, check)| get_hash(check) == get_hash(set)).filter_map(to_check).collect(),
    }
}

/// A ReplicaSet's template without what the controller put there, which would otherwise become part of the user's spec.
fn users_template(replica_set: &Object, spec: &RolloutSpec) -> Result<Value> {
    #[derive(Default, Deserialize)]
    struct Spec {
        template: Value,
    }
    let mut template = replica_set.spec::<Spec>()?.template;
    let mut metadata = RoleMetadata::from_replica_set(replica_set);
    metadata.recover_labels(&spec.merge_role_metadata(), |key| replica_set.label(key));
    metadata.restore_template(&mut template);

    remove(&mut template, &["metadata", "creationTimestamp"]);
    remove(&mut template, &["metadata", "labels", names::LABEL_POD_TEMPLATE_HASH]);
    for (list, term) in [
        ("requiredDuringSchedulingIgnoredDuringExecution", ""),
        ("preferredDuringSchedulingIgnoredDuringExecution", "/podAffinityTerm"),
    ] {
        let Some(Value::Array(rules)) = template.pointer_mut(&format!("/spec/affinity/podAntiAffinity/{list}")) else {
            continue;
        };
        let key = format!("{term}/labelSelector/matchExpressions/0/key");
        rules.retain(|rule| rule.pointer(&key).is_none_or(|key| key != names::LABEL_POD_TEMPLATE_HASH));
        if rules.is_empty() {
            remove(&mut template, &["spec", "affinity", "podAntiAffinity", list]);
        }
    }
    Ok(template)
}

/// Removes the field at `path`, and each parent that this leaves empty.
fn remove(value: &mut Value, path: &[&str]) {
    let (Some(fields), [key, rest @ ..]) = (value.as_object_mut(), path) else { return };
    let Some(child) = fields.get_mut(*key) else { return };
    remove(child, rest);
    if rest.is_empty() || child.as_object().is_some_and(|fields| fields.is_empty()) {
        fields.remove(*key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_controller_injected_stays_behind() {
        let term = json!({"labelSelector": {"matchExpressions": [{"key": "rollouts-pod-template-hash"}]}});
        let replica_set = json!({
            "metadata": {"annotations": {
                "rollout.argoproj.io/ephemeral-metadata": r#"{"labels":{"role":"stable"},"annotations":{"a/b":"c"}}"#,
            }},
            "spec": {"template": {
                "metadata": {
                    "creationTimestamp": null,
                    "labels": {"app": "web", "role": "stable", "rollouts-pod-template-hash": "abc"},
                    "annotations": {"a/b": "c"},
                },
                "spec": {"novel": {}, "affinity": {"podAntiAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": [term],
                    "preferredDuringSchedulingIgnoredDuringExecution": [{"podAffinityTerm": term}],
                }}},
            }},
        });
        let expected = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"novel": {}}});
        assert_eq!(users_template(&replica_set.into(), &RolloutSpec::default()).unwrap(), expected);
    }
}
