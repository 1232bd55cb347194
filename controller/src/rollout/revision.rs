//! Finds or creates the ReplicaSet of the desired template, and starts an update when that or the steps change.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use serin_crds::names::{
    ANNOTATION_DESIRED_REPLICAS, ANNOTATION_NOTIFIED, ANNOTATION_REVISION, ANNOTATION_REVISION_HISTORY,
    CONDITION_INVALID_SPEC, LABEL_POD_TEMPLATE_HASH,
};
use serin_crds::{RolloutStatus, affinity, hash, outcomes, role_metadata};

use super::draft::Draft;
use super::view::{ReplicaSet, View, is, is_promoted};
use super::{adoption, blue_green, ephemeral};
use crate::annotations::{POD_FAILURES, PROGRESS_MARK, UNKNOWN_FIELDS};
use crate::conditions;
use crate::index::{Family, Identity};
use crate::runtime::events::Event;
use crate::runtime::write::{Change, Purpose, Write, annotation_path};
use crate::traffic::applied;

const NOT_COPIED: [&str; 11] = [
    ANNOTATION_REVISION,
    ANNOTATION_REVISION_HISTORY,
    ANNOTATION_DESIRED_REPLICAS,
    ANNOTATION_NOTIFIED,
    crate::annotations::PENDING_NOTIFICATIONS,
    PROGRESS_MARK,
    UNKNOWN_FIELDS,
    outcomes::ANNOTATION,
    role_metadata::ANNOTATION_ORIGINAL,
    POD_FAILURES,
    applied::ANNOTATION,
];
/// Keeps an annotation that grows with each rollback well under the API server's limit.
const LONGEST_REVISION_HISTORY: usize = 2000;

pub enum Revision {
    Unchanged,
    /// A ReplicaSet is being created or has yet to be adopted, or the update is being reset.
    Started,
    /// The ReplicaSet's name is taken, and the next pass will try another.
    Collided,
}

/// By hash, or else by template: another version of Argo, or `undo`, gives the same template another hash.
pub fn find_new<'a>(family: &'a Family, identity: &Identity) -> Option<&'a ReplicaSet> {
    let stored = &family.rollout.status;
    // A controller that does not know a field leaves it out of the ReplicaSet. Taking over must not restart that.
    let accepted = stored.observed_generation.parse() == Ok(family.rollout.meta.generation)
        && family
            .references
            .workload()
            .is_none_or(|it| stored.workload_observed_generation.parse() == Ok(it.meta.generation))
        && conditions::find(stored, CONDITION_INVALID_SPEC).is_none();
    let candidates = family.replica_sets.iter().map(Arc::as_ref).filter(|set| {
        set.unknown_fields == identity.template.unknown
            || (set.unknown_fields.is_none() && accepted && *set.hash == stored.current_pod_hash)
    });
    let by_hash = candidates.clone().find(|set| *set.hash == identity.pod_hash);
    // Among equal templates, the one in use comes first, so that none of its pods is replaced.
    let equal = candidates.clone().filter(|set| set.template == Some(identity.template.known));
    let in_use = equal.clone().find(|set| *set.hash == stored.current_pod_hash);
    in_use
        .or(by_hash)
        .or_else(|| equal.clone().find(|set| *set.hash == stored.stable_rs))
        .or_else(|| equal.clone().next())
        // What v1.8 injected into a template cannot always be told from the user's own.
        .or_else(|| {
            let old =
                hash::pod_template_hash_v1_8(&family.rollout.desired.spec.template, stored.collision_count).ok()?;
            candidates.clone().find(|set| *set.hash == old)
        })
}

pub fn reconcile(view: &View, draft: &mut Draft) -> Revision {
    let Ok(identity) = view.identity else { return Revision::Unchanged };
    // A ReplicaSet made now would pass for the first, and be promoted with no gate.
    if view.replica_sets().next().is_none() && adoption::claims(view).next().is_some() {
        return Revision::Started;
    }
    let latest = view.replica_sets().filter(|set| !is(set, view.new)).map(|set| set.revision).max().unwrap_or(0);
    draft.news.revision = draft.news.revision.max(latest.saturating_add(1));
    let pod_hash = view.new.map_or(identity.pod_hash.as_str(), |new| &new.hash);
    match view.new {
        Some(new) => update(view, draft, new, identity),
        None => {
            let key = view.replica_set_key(pod_hash);
            if view.name_is_taken(&key) || view.replica_sets().any(|set| set.meta.key == key) {
                draft.status.collision_count = Some(view.stored.collision_count.unwrap_or(0).wrapping_add(1));
                return Revision::Collided;
            }
            create(view, draft, identity);
        }
    }
    let created = draft.news.created_replica_set.is_some();
    if created || view.new.is_some() {
        draft.annotate(ANNOTATION_REVISION, Some(draft.news.revision.to_string()));
    }

    let stored_steps = &view.stored.current_step_hash;
    let same_steps = *stored_steps == identity.step_hash
        || view.spec.canary().is_some_and(|canary| hash::is_step_hash(stored_steps, &canary.steps));
    if view.stored.current_pod_hash != pod_hash || !same_steps {
        // The form that an earlier Argo Rollouts stored is the one that it would expect on getting this back.
        reset(view, draft, pod_hash, if same_steps { stored_steps } else { &identity.step_hash });
        return Revision::Started;
    }
    // Runs are named after the revision, so they wait until it is stored.
    let renumbered = view.new.is_some_and(|new| new.revision != draft.news.revision) && draft.obstacle.is_none();
    if created || renumbered { Revision::Started } else { Revision::Unchanged }
}

fn reset(view: &View, draft: &mut Draft, pod_hash: &str, step_hash: &str) {
    draft.clear_pause();
    draft.forget_verdicts();
    draft.annotate(PROGRESS_MARK, None);
    draft.news.is_reset = true;
    let status = &mut draft.status;
    status.current_pod_hash = pod_hash.into();
    status.current_step_hash = step_hash.into();
    (status.abort, status.aborted_at, status.promote_full) = (false, None, false);
    status.blue_green.scale_up_preview_check_point = blue_green::returns_to_warm_pods(view);
    let skip = if is_promoted(status) {
        Some("stable ReplicaSets")
    } else {
        view.is_in_rollback_window().then_some("a revision within rollbackWindow")
    };
    status.current_step_index = view.step_index(if skip.is_some() { view.step_count() } else { 0 });
    if let Some(target) = skip.filter(|_| view.stored.current_pod_hash != pod_hash && view.step_count() > 0) {
        draft.events.push(Event::normal("SkipSteps", format!("Rollback to {target}")));
    }
}

fn wanted_annotations<'a>(view: &View<'a>, identity: &Identity, revision: i64) -> BTreeMap<&'a str, String> {
    let copied = view.rollout.annotations.iter().filter(|(key, _)| !NOT_COPIED.contains(key));
    let mut wanted: BTreeMap<_, _> = copied.map(|(key, value)| (key, value.to_owned())).collect();
    wanted.insert(ANNOTATION_REVISION, revision.to_string());
    wanted.extend(identity.template.unknown.map(|digest| (UNKNOWN_FIELDS, digest.to_string())));
    wanted
}

fn create(view: &View, draft: &mut Draft, identity: &Identity) {
    let (hash, revision) = (&identity.pod_hash, draft.news.revision);
    let key = view.replica_set_key(hash);
    let mut labels = view.spec.template.labels();
    labels.insert(LABEL_POD_TEMPLATE_HASH.into(), hash.clone());
    let mut selector = view.spec.selector.clone().unwrap_or_default();
    selector.match_labels.insert(LABEL_POD_TEMPLATE_HASH.into(), hash.clone());
    let mut template = view.spec.template.to_value();
    // Indexing makes what is missing, and the hash has shown that what is there is an object.
    template["metadata"]["labels"] = json!(labels);
    if let Some((rule, stable)) = view.spec.anti_affinity().zip(view.stable) {
        affinity::remove(&mut template);
        affinity::inject(&mut template, rule, key.namespace(), &stable.hash);
    }
    let mut annotations = wanted_annotations(view, identity, revision);
    annotations.insert(ANNOTATION_DESIRED_REPLICAS, view.replicas.to_string());
    let mut object = json!({
        "metadata": {"labels": labels, "annotations": annotations},
        "spec": {"replicas": 0, "minReadySeconds": view.spec.min_ready_seconds, "selector": selector, "template": template},
    });
    ephemeral::inject(view, &mut object);

    let added = (*view.stored == RolloutStatus::default()).then(|| {
        let message = format!("Rollout resource added to informer: {}/{}", key.namespace(), view.rollout.name());
        Event::normal("RolloutAddedToInformer", message)
    });
    let created =
        Event::normal("NewReplicaSetCreated", format!("Created ReplicaSet {} (revision {revision})", key.name()));
    let events = added.into_iter().chain([updated_event(revision), created]);
    if draft.write(Write::create_child(&view.rollout.meta, key.clone(), object).with_events(events)) {
        draft.news.created_replica_set = Some(key.name().into());
    }
}

/// Keeps the ReplicaSet's revision, copied annotations, `minReadySeconds` and anti-affinity in line with the Rollout.
fn update(view: &View, draft: &mut Draft, new: &ReplicaSet, identity: &Identity) {
    let revision = draft.news.revision;
    let mut copies = wanted_annotations(view, identity, revision);
    copies.retain(|key, value| !new.has_annotation(key, value));
    let mut annotations = BTreeMap::from_iter(copies.remove_entry(ANNOTATION_REVISION));
    if revision != new.revision && new.revision > 0 {
        annotations.insert(ANNOTATION_REVISION_HISTORY, extended_history(new));
    }
    let mut operations = annotation_operations(new, annotations);
    if new.min_ready_seconds != view.spec.min_ready_seconds {
        operations.push(json!({"op": "add", "path": "/spec/minReadySeconds", "value": view.spec.min_ready_seconds}));
    }
    let rival = view.stable.filter(|stable| view.spec.anti_affinity().is_some() && !is(stable, view.new));
    if let Some((term, stable)) = new.avoids.as_ref().zip(rival).filter(|(term, stable)| *term.hash != *stable.hash) {
        operations
            .push(json!({"op": "replace", "path": format!("/spec/template{}", term.pointer), "value": stable.hash}));
    }
    if !operations.is_empty() {
        let event = (revision != new.revision).then(|| updated_event(revision));
        draft.write(edit(new, Purpose::Annotate, operations).with_events(event));
    }
    // An edit's guard covers only the revision, so a late one would put older copies back.
    if !copies.is_empty() {
        draft.write(Write::merge(&new.meta, Purpose::Annotate, json!({"metadata": {"annotations": copies}})));
    }
}

fn extended_history(set: &ReplicaSet) -> String {
    let mut history = match &set.revision_history {
        Some(earlier) => format!("{earlier},{}", set.revision),
        None => set.revision.to_string(),
    };
    while let Some(comma) = history.find(',').filter(|_| history.len() > LONGEST_REVISION_HISTORY) {
        history.drain(..=comma);
    }
    history
}

fn updated_event(revision: i64) -> Event {
    Event::normal("RolloutUpdated", format!("Rollout updated to revision {revision}"))
}

pub fn annotation_operations(set: &ReplicaSet, annotations: BTreeMap<&str, String>) -> Vec<Value> {
    if !set.has_annotations() && !annotations.is_empty() {
        return vec![json!({"op": "add", "path": "/metadata/annotations", "value": annotations})];
    }
    annotations
        .into_iter()
        .map(|(key, value)| json!({"op": "add", "path": annotation_path(key), "value": value}))
        .collect()
}

pub fn edit(set: &ReplicaSet, purpose: Purpose, operations: Vec<Value>) -> Write {
    let (key, seen) = match purpose {
        Purpose::Scale => (ANNOTATION_DESIRED_REPLICAS, set.desired_replicas.unwrap_or_default().to_string()),
        _ => (ANNOTATION_REVISION, set.revision.to_string()),
    };
    let annotations = set.has_annotation(key, &seen).then_some((key, seen)).into_iter().collect();
    let change =
        Change::Edit { uid: set.meta.uid.to_string(), generation: set.meta.generation, annotations, operations };
    Write::new(set.meta.key.clone(), purpose, change)
}
