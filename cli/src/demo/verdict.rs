//! Whether a release really ended as the demo says it does.

use serin_crds::{AnalysisPhase, names};

use super::release::{Release, Run, measured};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// What stands in the way for now.
    Awaiting(String),
    /// What happened, worded to follow the image's name.
    Right(String),
    Wrong(String),
}

pub fn deployed(release: &Release) -> Verdict {
    unless_healthy(release)
        .unwrap_or_else(|| Verdict::Right(format!("runs on {} pods", release.rollout.spec.replicas())))
}

/// The image is stable at full size, and each analysis step has a successful run that measured something.
pub fn promoted(release: &Release) -> Verdict {
    if let Some(verdict) = ended_otherwise(release, &[AnalysisPhase::Successful]).or_else(|| unless_healthy(release)) {
        return verdict;
    }
    let mut values = Vec::new();
    for (index, _) in release.rollout.spec.steps().iter().enumerate().filter(|(_, step)| step.analysis.is_some()) {
        match release.run_of_step(index).map(|run| evidence(run, AnalysisPhase::Successful)) {
            Some(found) if !found.is_empty() => values.extend(found),
            _ => return Verdict::Wrong(format!("it passed step {} with no successful measurement", index + 1)),
        }
    }
    match values.iter().copied().reduce(f64::min) {
        Some(lowest) => {
            Verdict::Right(format!("was promoted: {} measurements passed, the lowest at {lowest:.3}", values.len()))
        }
        None => Verdict::Wrong("it was promoted with no analysis".into()),
    }
}

/// Measured values failed a run, which aborted the update, and `stable` has every pod again.
pub fn aborted(release: &Release, stable: &str) -> Verdict {
    if let Some(verdict) = ended_otherwise(release, &[AnalysisPhase::Successful, AnalysisPhase::Failed]) {
        return verdict;
    }
    if release.is_stable(release.image) {
        return Verdict::Wrong("it was promoted".into());
    }
    let health = release.rollout.health();
    if !release.has_begun() || health.phase != names::PHASE_DEGRADED {
        return Verdict::Awaiting(format!("the Rollout is {health}"));
    }
    let failure = release.runs.iter().flat_map(|run| evidence(run, AnalysisPhase::Failed)).last();
    let Some(value) = failure.filter(|_| release.rollout.status.abort) else {
        return Verdict::Wrong(format!("no measured value aborted it; the Rollout is {health}"));
    };
    if !release.is_stable(stable) {
        return Verdict::Wrong(format!("{stable} is no longer the stable version"));
    }
    let replicas = release.rollout.spec.replicas();
    unless_alone(release, stable).unwrap_or_else(|| {
        Verdict::Right(format!("was aborted: it measured {value:.3}, and {stable} has {replicas} pods"))
    })
}

/// The values that gave `run` the outcome `phase`, if it has that outcome.
fn evidence(run: &Run, phase: AnalysisPhase) -> Vec<f64> {
    let deciding = run.measurements().filter(|measurement| run.status.phase == phase && measurement.phase == phase);
    deciding.filter_map(measured).collect()
}

fn ended_otherwise(release: &Release, expected: &[AnalysisPhase]) -> Option<Verdict> {
    let run = release.runs.iter().find(|run| run.status.phase.is_final() && !expected.contains(&run.status.phase))?;
    Some(Verdict::Wrong(format!(
        "AnalysisRun {} ended {}: {}",
        run.name,
        run.status.phase.as_str(),
        run.status.message
    )))
}

fn unless_healthy(release: &Release) -> Option<Verdict> {
    let health = release.rollout.health();
    match health.phase.as_str() {
        names::PHASE_DEGRADED => Some(Verdict::Wrong(format!("the Rollout is {health}"))),
        names::PHASE_HEALTHY if release.is_stable(release.image) => unless_alone(release, release.image),
        _ => Some(Verdict::Awaiting(format!("the Rollout is {health}"))),
    }
}

/// Waits until `image` has all the pods, and no other version has any.
fn unless_alone(release: &Release, image: &str) -> Option<Verdict> {
    let replicas = release.rollout.spec.replicas();
    let is_full = release.version(image).is_some_and(|version| version.available == replicas);
    let others_are_gone = release.versions.iter().all(|version| version.image == image || version.pods == 0);
    (!is_full || !others_are_gone).then(|| {
        Verdict::Awaiting(format!("only {image} should have pods, {replicas}; available: {}", release.available_pods()))
    })
}
