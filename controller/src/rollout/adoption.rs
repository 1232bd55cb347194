//! Takes over the ReplicaSets that a deleted Rollout has left behind.

use std::sync::Arc;

use serde_json::json;

use super::draft::Draft;
use super::view::{ReplicaSet, View};
use crate::runtime::object::ObjectRef;
use crate::runtime::write::{Purpose, Write};

/// Returns whether it adopts any. All else then waits until they are ours.
pub fn adopt(view: &View, draft: &mut Draft) -> bool {
    let mut adopts = false;
    for set in claims(view) {
        let ours = view.rollout.meta.as_owner()[0].take();
        let others =
            set.orphan.iter().flat_map(|orphan| &orphan.owners).filter(|owner| *owner.uid != *view.rollout.meta.uid);
        let owners: Vec<_> = others.map(|owner| json!(owner)).chain([ours]).collect();
        adopts |=
            draft.write(Write::merge(&set.meta, Purpose::Annotate, json!({"metadata": {"ownerReferences": owners}})));
    }
    // It may be this very Rollout that is being deleted without its children.
    draft.needs_live_view |= adopts || may_be_orphans(view).next().is_some();
    adopts
}

/// The orphans that its selector matches. Later stages see any only if adopting them was refused.
pub fn claims<'a>(view: &'a View) -> impl Iterator<Item = &'a ReplicaSet> {
    let selector = view.spec.selector.as_ref().filter(|_| view.identity.is_ok());
    let orphans = view.observed.family.orphans.iter().map(Arc::as_ref);
    orphans.filter(move |set| selector.zip(set.orphan.as_ref()).is_some_and(|(it, orphan)| it.matches(&orphan.labels)))
}

/// Those of an earlier Rollout of this name. To a lagging watch they still look owned, and a new Rollout that began
/// without them would take its version for the first.
pub fn may_be_orphans<'a>(view: &'a View) -> impl Iterator<Item = ObjectRef> + 'a {
    let is_new = view.stored.current_pod_hash.is_empty();
    let sets = view.observed.family.orphans.iter().filter(move |set| is_new && set.orphan.is_none());
    sets.map(|set| set.meta.key.clone())
}
