//! What users see of a Rollout. [`kin`] and [`snapshot`] fetch; everything else is pure.

pub mod experiment;
pub mod job_set;
pub mod kin;
pub mod pod;
pub mod replica_set;
pub mod report;
pub mod rollout;
pub mod run;
pub mod scaler;
mod skipped;
pub mod snapshot;
pub mod stored;
mod summary;
#[cfg(test)]
mod tests;
mod tree;

use jiff::Timestamp;

use self::replica_set::ReplicaSetView;
use self::snapshot::Snapshot;
use crate::api::Object;
use crate::output::Table;

/// The output of `get rollout`: a summary, then the tree of revisions.
pub fn render(snapshot: &Snapshot, now: Timestamp, colors: bool) -> String {
    let mut sets: Vec<_> =
        snapshot.replica_sets.iter().map(|set| ReplicaSetView::new(set, &snapshot.rollout)).collect();
    sets.sort_by_key(|set| (set.object.revision(), set.object.name()));
    let summary = Table::with_widths(vec![15]).render(&summary::rows(&snapshot.rollout, &sets), colors);
    let tree = Table::default().render(&tree::rows(snapshot, &sets, now), colors);
    format!("{summary}\n{tree}")
}

pub fn created(object: &Object) -> Option<Timestamp> {
    object.metadata.creation_timestamp.as_ref().map(|time| time.0)
}
