//! Terminates runs and Experiments that are no longer current, and deletes history beyond the limits.

use serin_crds::AnalysisPhase;

use super::draft::Draft;
use super::view::View;
use crate::index::{Family, Meta};
use crate::runtime::write::Write;

/// Status, and any order that arrives meanwhile, waits for these. Each delete wakes the Rollout for the rest.
const MOST_DELETES: usize = 8;

/// A run or Experiment that is not current.
struct Past<'a> {
    meta: &'a Meta,
    hash: Option<&'a str>,
    phase: AnalysisPhase,
    is_ending: bool,
    /// Deleting it would take pods from traffic.
    is_routed: bool,
}

pub fn prune(view: &View, draft: &mut Draft) {
    let Family { runs, experiments, .. } = &view.observed.family;
    // Only what the stored status has let go of: were the status write to fail, it would still name it.
    let statuses = [view.stored, &draft.status];
    let runs =
        runs.iter().rev().filter(|run| !statuses.iter().any(|it| it.current_runs().any(|name| name == run.name())));
    let runs = runs.map(|run| Past {
        meta: &run.meta,
        hash: run.summary.hash.as_deref(),
        phase: run.summary.phase,
        is_ending: run.summary.terminating || run.summary.cancelled,
        is_routed: false,
    });
    let experiments = experiments
        .iter()
        .rev()
        .filter(|it| statuses.iter().all(|status| status.canary.current_experiment != it.name()));
    let experiments = experiments.map(|it| Past {
        meta: &it.meta,
        hash: it.hash.as_deref(),
        phase: it.status.phase,
        is_ending: it.terminating || it.cancelled,
        is_routed: it
            .service_names()
            .any(|name| view.rollout.routed_experiment_services().any(|routed| routed == name)),
    });
    let kinds: [Vec<_>; 2] = [runs.collect(), experiments.collect()];
    for past in kinds.iter().flatten().filter(|past| !past.phase.is_final() && !past.is_ending) {
        draft.write(Write::cancel(past.meta));
    }

    // The limits of an invalid spec are not to be trusted, and an abort should not wait for housekeeping.
    if !view.can_advance() || (draft.status.abort && view.stored.aborted_at.is_none()) {
        return;
    }
    let mut others: Vec<_> = view.others().collect();
    // Creation times have whole seconds.
    others.sort_by_key(|set| (set.meta.created, set.revision));
    let kept = usize::try_from(view.spec.revision_history_limit()).unwrap_or(0);
    let beyond_limit = others[..others.len().saturating_sub(kept)].iter();
    let sets = beyond_limit.filter(|set| set.drained).map(|set| &set.meta);
    for meta in sets.chain(kinds.iter().flat_map(|kind| expired(view, kind))).take(MOST_DELETES) {
        draft.write(Write::delete(meta));
    }
}

/// `past` is of one kind, and newest first.
fn expired<'a>(view: &View, past: &[Past<'a>]) -> Vec<&'a Meta> {
    let mut successes_left = view.spec.successful_run_history_limit();
    let mut failures_left = view.spec.unsuccessful_run_history_limit();
    let is_expired = |past: &&Past| {
        let has_revision = view.replica_sets().any(|set| past.hash == Some(&set.hash));
        let left = if past.phase == AnalysisPhase::Successful { &mut successes_left } else { &mut failures_left };
        let is_kept = has_revision && *left > 0;
        *left -= i32::from(is_kept);
        !is_kept
    };
    past.iter()
        .filter(|past| past.phase.is_final() && !past.is_routed)
        .filter(is_expired)
        .map(|past| past.meta)
        .collect()
}
