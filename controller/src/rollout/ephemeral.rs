//! `canaryMetadata`, `stableMetadata` and their blue-green twins: the labels and annotations that pods have while they have that role.

use serde_json::{Value, json};
use serin_crds::PodTemplateMetadata;
use serin_crds::names::ANNOTATION_EPHEMERAL_METADATA;
use serin_crds::role_metadata::{ANNOTATION_ORIGINAL, RoleMetadata};

use super::draft::Draft;
use super::view::{ReplicaSet, View, is};
use crate::annotations::FORMER_METADATA;
use crate::runtime::write::{Change, Purpose, Write};

fn of_role(view: &View, is_stable: bool) -> PodTemplateMetadata {
    view.spec.pod_metadata(is_stable).cloned().unwrap_or_default()
}

fn as_annotation(metadata: &PodTemplateMetadata) -> Option<String> {
    serde_json::to_string(metadata).ok().filter(|_| *metadata != PodTemplateMetadata::default())
}

/// The labels and annotations of `template` whose keys are in `keys`.
fn select_entries(template: &Value, keys: &PodTemplateMetadata) -> PodTemplateMetadata {
    let [labels, annotations] = keys.get_maps().map(|(field, map)| {
        let get_entry = |key: &String| Some((key.clone(), template["metadata"][field][key].as_str()?.to_owned()));
        map.keys().filter_map(get_entry).collect()
    });
    PodTemplateMetadata { labels, annotations }
}

/// For a ReplicaSet that is about to be created.
pub fn inject(view: &View, set: &mut Value) {
    let original = select_entries(&set["spec"]["template"], &view.spec.merge_role_metadata());
    if let Some(annotation) = as_annotation(&original) {
        set["metadata"]["annotations"][ANNOTATION_ORIGINAL] = annotation.into();
    }
    let metadata = of_role(view, view.stored.stable_rs.is_empty());
    if let Some(annotation) = as_annotation(&metadata) {
        set["metadata"]["annotations"][ANNOTATION_EPHEMERAL_METADATA] = annotation.into();
        json_patch::merge(&mut set["spec"]["template"]["metadata"], &json!(metadata));
    }
}

pub fn changes_at_promotion(view: &View) -> bool {
    !view.stored.stable_rs.is_empty() && of_role(view, true) != of_role(view, false)
}

/// A merge patch for `metadata` that removes the keys of `former`, and sets `wanted`.
fn replacing(former: &PodTemplateMetadata, wanted: &PodTemplateMetadata) -> Value {
    let mut patch = json!({});
    for (map, former, wanted) in
        [("labels", &former.labels, &wanted.labels), ("annotations", &former.annotations, &wanted.annotations)]
    {
        former.keys().chain(wanted.keys()).for_each(|key| patch[map][key] = json!(wanted.get(key)));
    }
    patch
}

/// Comes before any growth, so that new pods start with what they should have.
pub fn update_templates(view: &View, draft: &mut Draft) {
    for set in view.replica_sets().filter(|_| view.identity.is_ok()) {
        let is_stable = is(set, view.stable) || view.stored.stable_rs.is_empty();
        let has_role = is(set, view.new) || is(set, view.stable);
        let injected = if has_role { of_role(view, is_stable) } else { Default::default() };
        let current = set.role_metadata.as_deref().cloned().unwrap_or_default();
        let mut desired = RoleMetadata { injected, original: current.original.clone() };
        if is(set, view.new) {
            add_originals_from_spec(view, set, &current, &mut desired);
        } else if has_role {
            add_originals_from_replica_set(view, draft, set, &current, &mut desired);
        }
        if desired == current {
            continue;
        }
        // Until its pods have been brought into line, they may have the keys of any earlier role.
        let former = set.former_metadata.as_deref().cloned().unwrap_or_default().merge(&current.injected);
        let annotations = json!({
            ANNOTATION_EPHEMERAL_METADATA: as_annotation(&desired.injected),
            ANNOTATION_ORIGINAL: as_annotation(&desired.original),
            FORMER_METADATA: (!set.drained).then(|| json!(former).to_string()),
        });
        let template = json!({"metadata": replacing(&current.injected, &desired.original.merge(&desired.injected))});
        let patch = json!({"metadata": {"annotations": annotations}, "spec": {"template": template}});
        draft.write(Write::merge(&set.meta, Purpose::Annotate, patch));
        draft.news.metadata_lags |= !set.drained;
    }
}

/// For the ReplicaSet of the desired template. Where their digests differ, `set` may have lost one of the values.
fn add_originals_from_spec(view: &View, set: &ReplicaSet, current: &RoleMetadata, desired: &mut RoleMetadata) {
    let is_intact = view.identity.as_ref().is_ok_and(|identity| set.template == Some(identity.template.known));
    if is_intact && desired.injected == current.injected {
        return;
    }
    let mut keys = view.spec.merge_role_metadata().merge(&current.injected);
    keys.labels.extend(set.missing_labels.iter().cloned());
    if keys != PodTemplateMetadata::default() {
        desired.original = select_entries(&view.spec.template.to_value(), &keys).merge(&current.original);
    }
}

/// For the stable ReplicaSet during an update, when the spec no longer has its template.
fn add_originals_from_replica_set(
    view: &View,
    draft: &mut Draft,
    set: &ReplicaSet,
    current: &RoleMetadata,
    desired: &mut RoleMetadata,
) {
    if !set.missing_labels.is_empty() {
        let get_label = |key: &str| set.missing_labels.iter().find(|(name, _)| name == key).map(|(_, value)| &**value);
        desired.recover_labels(&view.spec.merge_role_metadata(), get_label);
    }
    // An overridden label stays readable on the ReplicaSet itself. An annotation does not, and the cache has no templates.
    let mut annotations = desired.injected.annotations.clone();
    annotations.retain(|key, _| !current.injected.annotations.contains_key(key));
    if annotations.is_empty() {
        return;
    }
    draft.needs_live_view = true;
    let live = view.observed.live_sets.iter().find(|live| *live.uid() == *set.meta.uid);
    if let Some(spec) = live.and_then(|live| live.spec::<Value>().ok()) {
        let keys = PodTemplateMetadata { annotations, ..Default::default() };
        desired.original = select_entries(&spec["template"], &keys).merge(&desired.original);
    }
}

/// Comes last, since there may be many.
pub fn update_pods(view: &View, draft: &mut Draft) {
    for (set, former) in view.replica_sets().filter_map(|set| Some((set, set.former_metadata.as_deref()?))) {
        // Until its controller has seen the template, more pods may come from the old one.
        if !set.is_observed || draft.has_write_to(&set.meta.key) || !update(set, former, draft) {
            draft.news.metadata_lags = true;
        }
    }
}

fn update(set: &ReplicaSet, former: &PodTemplateMetadata, draft: &mut Draft) -> bool {
    let RoleMetadata { injected, original } = set.role_metadata.as_deref().cloned().unwrap_or_default();
    let metadata = replacing(former, &original.merge(&injected));
    let pods = Change::Pods { owner: set.meta.uid.to_string(), hash: set.hash.to_string(), metadata };
    let done = json!({"metadata": {"annotations": {FORMER_METADATA: null}}});
    draft.write(Write::new(set.meta.key.clone(), Purpose::Relabel, pods))
        && draft.write(Write::merge(&set.meta, Purpose::Annotate, done))
}
