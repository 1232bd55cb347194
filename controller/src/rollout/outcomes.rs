//! Records which revisions were stable, so that only those are exempt from gates in a rollback.

use serin_crds::names::CONDITION_HEALTHY;
use serin_crds::outcomes::{ANNOTATION, Check, Evidence, Outcome, RevisionOutcomes};

use super::draft::Draft;
use super::view::{ReplicaSet, View, is_promoted};
use crate::conditions;
use crate::index::Family;
use crate::runtime::object::Kind;

/// Adds to the write that stores a new revision number. A promotion writes only if another controller began the update.
pub fn record(view: &View, draft: &mut Draft) {
    let (stored, status) = (view.stored, &draft.status);
    let is_new_update = status.current_pod_hash != stored.current_pod_hash;
    if stored.stable_rs.is_empty() || !(is_new_update || status.stable_rs != stored.stable_rs) {
        return;
    }
    let mut outcomes = RevisionOutcomes::parse(view.rollout.annotations.get(ANNOTATION));
    if !is_new_update && outcomes.get(&stored.stable_rs) == Some(Outcome::Stable) {
        return;
    }
    // A first deploy becomes the stable revision even if its pods never work.
    let has_never_worked = conditions::find(stored, CONDITION_HEALTHY).is_none()
        && view.stable.is_some_and(|stable| stable.first_revision() == 1 && stable.size > 0 && stable.available == 0);
    outcomes.insert(&stored.stable_rs, if has_never_worked { Outcome::Failed } else { Outcome::Stable });
    let replaced = stored.current_pod_hash.as_str();
    if is_new_update && !is_promoted(stored) {
        // A rollback that is merely superseded says nothing against a revision that was stable.
        if stored.abort || !view.replica_sets().any(|set| *set.hash == *replaced && was_stable(view, set)) {
            outcomes.insert(replaced, Outcome::Failed);
        }
    }
    outcomes.retain(|hash| view.replica_sets().any(|set| *set.hash == *hash));
    draft.annotate(ANNOTATION, Some(outcomes.to_string()).filter(|text| !text.is_empty()));
}

/// False when the outcome of `set` is neither recorded nor evident.
pub fn was_stable(view: &View, set: &ReplicaSet) -> bool {
    let recorded = RevisionOutcomes::parse(view.rollout.annotations.get(ANNOTATION)).get(&set.hash);
    recorded.or_else(|| collect_evidence(&view.observed.family, set).infer_outcome()) == Some(Outcome::Stable)
}

fn collect_evidence(family: &Family, set: &ReplicaSet) -> Evidence {
    let runs = family.runs.iter().filter(|run| run.summary.hash.as_ref() == Some(&set.hash)).map(|run| Check {
        kind: Kind::AnalysisRun,
        step_index: run.summary.step_index,
        created: run.meta.created,
        phase: run.summary.phase,
    });
    let experiments = family.experiments.iter().filter(|experiment| experiment.hash.as_ref() == Some(&set.hash));
    let experiments = experiments.map(|experiment| Check {
        kind: Kind::Experiment,
        step_index: None,
        created: experiment.meta.created,
        phase: experiment.status.phase,
    });
    let mut terms = family.replica_sets.iter().filter_map(|other| other.avoids.as_deref());
    Evidence {
        is_first_revision: set.first_revision() == 1,
        is_anti_affinity_target: terms.any(|term| *term.hash == *set.hash),
        checks: runs.chain(experiments).collect(),
    }
}
