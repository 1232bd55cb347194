//! Which of a Rollout's revisions were once stable. `rollbackWindow`, blue-green's fast rollback and `undo` rely on it.

use std::fmt;

use jiff::Timestamp;

use crate::{AnalysisPhase, Kind};

/// On a Rollout: `HASH=stable` and `HASH=failed` entries, separated by commas, oldest first.
pub const ANNOTATION: &str = "serin.dev/revision-outcomes";

/// Bounds the annotation when `revisionHistoryLimit` is large. The oldest entries are dropped.
const MAX_ENTRIES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It was promoted, and no later update to it was aborted.
    Stable,
    /// It was aborted, or superseded without ever being promoted.
    Failed,
}

impl Outcome {
    fn as_str(self) -> &'static str {
        match self {
            Self::Stable => "stable",
            Self::Failed => "failed",
        }
    }
}

/// The content of [`ANNOTATION`], by pod template hash.
#[derive(Debug, Default, PartialEq)]
pub struct RevisionOutcomes<'a>(Vec<(&'a str, Outcome)>);

impl<'a> RevisionOutcomes<'a> {
    /// A malformed entry is ignored, so the outcome of its revision is unknown.
    pub fn parse(annotation: Option<&'a str>) -> Self {
        let parse_entry = |entry: &'a str| {
            let (hash, value) = entry.split_once('=')?;
            Some((hash, [Outcome::Stable, Outcome::Failed].into_iter().find(|outcome| outcome.as_str() == value)?))
        };
        Self(annotation.unwrap_or_default().split(',').filter_map(parse_entry).take(MAX_ENTRIES).collect())
    }

    pub fn get(&self, hash: &str) -> Option<Outcome> {
        self.0.iter().find(|(recorded, _)| *recorded == hash).map(|(_, outcome)| *outcome)
    }

    /// Makes `hash` the newest entry.
    pub fn insert(&mut self, hash: &'a str, outcome: Outcome) {
        self.retain(|recorded| recorded != hash);
        self.0.push((hash, outcome));
        self.0.drain(..self.0.len().saturating_sub(MAX_ENTRIES));
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|(hash, _)| keep(hash));
    }

    /// The most recently stable hash comes first. Revision numbers do not give this order: a rollback attempt renumbers.
    pub fn list_stable_hashes(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().rev().filter(|(_, outcome)| *outcome == Outcome::Stable).map(|(hash, _)| *hash)
    }
}

impl fmt::Display for RevisionOutcomes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> = self.0.iter().map(|(hash, outcome)| format!("{hash}={}", outcome.as_str())).collect();
        f.write_str(&entries.join(","))
    }
}

/// What a Rollout's children show about a revision that has no entry in [`ANNOTATION`].
#[derive(Default)]
pub struct Evidence {
    /// Its ReplicaSet was created as revision 1, which is promoted without gates.
    pub is_first_revision: bool,
    /// Another ReplicaSet's injected anti-affinity term names it. Such a term always names the stable version.
    pub is_anti_affinity_target: bool,
    pub checks: Vec<Check>,
}

/// An AnalysisRun or Experiment of one revision.
pub struct Check {
    pub kind: Kind,
    pub step_index: Option<i32>,
    pub created: Timestamp,
    pub phase: AnalysisPhase,
}

impl Evidence {
    /// `None` if the evidence does not decide.
    pub fn infer_outcome(&self) -> Option<Outcome> {
        let was_retried = |failed: &Check| {
            self.checks.iter().any(|check| {
                (check.kind, check.step_index) == (failed.kind, failed.step_index) && check.created > failed.created
            })
        };
        let is_failure = |check: &&Check| matches!(check.phase, AnalysisPhase::Failed | AnalysisPhase::Error);
        if self.checks.iter().filter(is_failure).any(|check| !was_retried(check)) {
            return Some(Outcome::Failed);
        }
        (self.is_first_revision || self.is_anti_affinity_target).then_some(Outcome::Stable)
    }
}

/// The revision that a ReplicaSet was created as, given its `revision-history` annotation and its current `revision`.
pub fn get_first_revision<T: std::str::FromStr>(revision_history: Option<&str>, revision: T) -> T {
    revision_history.and_then(|history| history.split(',').next()?.parse().ok()).unwrap_or(revision)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::AnalysisPhase::{Error, Failed, Successful};

    #[test]
    fn entries_keep_their_order_and_malformed_ones_are_ignored() {
        let mut outcomes = RevisionOutcomes::parse(Some("a=stable,junk,b=failed,c=maybe,d=stable"));
        assert_eq!(
            ["a", "b", "c"].map(|hash| outcomes.get(hash)),
            [Some(Outcome::Stable), Some(Outcome::Failed), None]
        );
        outcomes.insert("a", Outcome::Stable);
        assert_eq!(outcomes.to_string(), "b=failed,d=stable,a=stable");
        assert_eq!(outcomes.list_stable_hashes().collect::<Vec<_>>(), ["a", "d"]);
    }

    #[test]
    fn the_oldest_entries_are_dropped_at_the_limit() {
        let hashes: Vec<_> = (0..=MAX_ENTRIES).map(|index| index.to_string()).collect();
        let mut outcomes = RevisionOutcomes::default();
        for hash in &hashes {
            outcomes.insert(hash, Outcome::Stable);
        }
        assert_eq!((outcomes.get("0"), outcomes.list_stable_hashes().count()), (None, MAX_ENTRIES));
    }

    #[test]
    fn a_failed_check_counts_unless_its_step_was_retried() {
        for (is_first_revision, runs, expected) in [
            (false, vec![], None),
            (true, vec![], Some(Outcome::Stable)),
            (false, vec![(1, Successful)], None),
            (true, vec![(1, Error)], Some(Outcome::Failed)),
            (false, vec![(1, Failed), (2, Successful)], Some(Outcome::Failed)),
            (false, vec![(1, Failed), (1, Successful)], None),
        ] {
            let checks = runs.iter().zip(0..).map(|(&(step_index, phase), second)| Check {
                kind: Kind::AnalysisRun,
                step_index: Some(step_index),
                created: Timestamp::from_second(second).unwrap(),
                phase,
            });
            let evidence = Evidence { is_first_revision, is_anti_affinity_target: false, checks: checks.collect() };
            assert_eq!(evidence.infer_outcome(), expected, "{runs:?}");
        }
    }
}
