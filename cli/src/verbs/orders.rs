//! `pause`, `resume`, `abort`, `retry`, `restart`, `terminate` and `promote`: orders that the controller reads from the object.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use serin_crds::{AnalysisPhase, RolloutSpec, RolloutStatus, Time};

use crate::api::{Api, Kind, Object, retry_conflicts};
use crate::fleet::CHOICE;
use crate::output;
use crate::view::rollout::RolloutView;

pub async fn pause(api: &Api, name: &str) -> Result<String> {
    api.merge_patch(Kind::Rollout, name, &json!({"spec": {"paused": true}})).await?;
    Ok(format!("rollout '{name}' paused"))
}

/// Ends the manual pause, and no other.
pub async fn resume(api: &Api, name: &str) -> Result<String> {
    let rollout: Object = api.get(Kind::Rollout, name).await?;
    if rollout.spec::<Value>().is_ok_and(|spec| spec["paused"] != true) {
        return Ok(format!("rollout '{name}' unchanged: it is not paused manually"));
    }
    clear_manual_pause(api, name).await
}

async fn clear_manual_pause(api: &Api, name: &str) -> Result<String> {
    api.merge_patch(Kind::Rollout, name, &json!({"spec": {"paused": false}})).await?;
    Ok(format!("rollout '{name}' resumed"))
}

pub async fn abort(api: &Api, name: &str) -> Result<String> {
    api.merge_patch_status(Kind::Rollout, name, &json!({"status": {"abort": true}})).await?;
    Ok(format!("rollout '{name}' aborted"))
}

pub async fn retry(api: &Api, name: &str) -> Result<String> {
    api.merge_patch_status(Kind::Rollout, name, &json!({"status": {"abort": false}})).await?;
    Ok(format!("rollout '{name}' retried"))
}

pub async fn restart(api: &Api, name: &str, delay: Duration) -> Result<String> {
    let due = Time::new(Timestamp::now().checked_add(delay)?);
    api.merge_patch(Kind::Rollout, name, &json!({"spec": {"restartAt": due}})).await?;
    Ok(format!("rollout '{name}' restarts in {}", format!("{:#}", SignedDuration::try_from(delay)?).replace(' ', "")))
}

pub async fn retry_experiment(api: &Api, name: &str) -> Result<String> {
    api.merge_patch(Kind::Experiment, name, &json!({"status": null})).await?;
    Ok(format!("experiment '{name}' retried"))
}

pub async fn terminate(api: &Api, kind: Kind, name: &str) -> Result<String> {
    api.merge_patch(kind, name, &json!({"spec": {"terminate": true}})).await?;
    Ok(format!("{} '{name}' terminated", if kind == Kind::Experiment { "experiment" } else { "analysisRun" }))
}

#[derive(Args)]
pub struct PromoteArgs {
    /// Skip all remaining steps, pauses and analyses
    #[arg(long)]
    full: bool,
    #[arg(short = 'c', long, hide = true, conflicts_with_all = ["skip_all_steps", CHOICE, "all_namespaces"])]
    skip_current_step: bool,
    // It is one key away from -A.
    #[arg(short = 'a', long, hide = true, conflicts_with_all = [CHOICE, "all_namespaces"])]
    skip_all_steps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promotion {
    /// Ends the manual pause; or else the pause of a step or result; or else skips the current step.
    Next,
    Full,
    SkipCurrentStep,
    SkipAllSteps,
}

impl PromoteArgs {
    pub fn promotion(&self) -> Promotion {
        if self.skip_current_step || self.skip_all_steps {
            output::note("-c and -a are deprecated; use `promote` or `promote --full`");
        }
        match self {
            Self { skip_current_step: true, .. } => Promotion::SkipCurrentStep,
            Self { skip_all_steps: true, .. } => Promotion::SkipAllSteps,
            Self { full: true, .. } => Promotion::Full,
            _ => Promotion::Next,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the Rollout has moved on since it was seen, so it was not promoted; look at it again")]
pub struct MovedOn;

pub async fn promote(api: &Api, name: &str, promotion: Promotion) -> Result<String> {
    promote_if(api, name, promotion, |_, _| Ok(true)).await
}

/// Refuses with [`MovedOn`] unless the Rollout is still at that version and step.
pub async fn promote_seen(
    api: &Api,
    name: &str,
    promotion: Promotion,
    pod_hash: &str,
    step: Option<i32>,
) -> Result<String> {
    promote_if(api, name, promotion, |_, status| ensure_at(status, pod_hash, step).map(|()| true)).await
}

/// As [`promote_seen`], and short of a full promotion it only ends a pause that waits for a person.
pub async fn promote_among_many(api: &Api, seen: &RolloutView, promotion: Promotion) -> Result<String> {
    let (before, is_next) = (&seen.status, promotion == Promotion::Next);
    let check = |spec: &RolloutSpec, status: &RolloutStatus| {
        ensure!(!is_next || spec.paused == seen.spec.paused, MovedOn);
        let step = if is_next { before.current_step_index } else { status.current_step_index };
        ensure_at(status, &before.current_pod_hash, step)?;
        ensure!(
            status.abort == before.abort && (!is_next || status.pause_conditions == before.pause_conditions),
            MovedOn
        );
        Ok(!is_next || (!status.pause_conditions.is_empty() && !seen.has_a_timer()))
    };
    promote_if(api, seen.object.name(), promotion, check).await
}

fn ensure_at(status: &RolloutStatus, pod_hash: &str, step: Option<i32>) -> Result<()> {
    ensure!(status.current_pod_hash == pod_hash && status.current_step_index == step, MovedOn);
    Ok(())
}

/// `may_change` judges the object that the write is guarded by. If it says no, only `spec.paused` is cleared.
async fn promote_if(
    api: &Api,
    name: &str,
    promotion: Promotion,
    may_change: impl Fn(&RolloutSpec, &RolloutStatus) -> Result<bool>,
) -> Result<String> {
    let paused = retry_conflicts(|| async {
        let rollout: Object = api.get(Kind::Rollout, name).await?;
        let (spec, stored): (RolloutSpec, RolloutStatus) = (rollout.spec()?, rollout.status()?);
        if may_change(&spec, &stored)?
            && let Some(status) = status_change(&spec, &stored, promotion)?
        {
            // A step index worked out from an older view could skip the gates of a newer revision.
            let guard = json!({"resourceVersion": rollout.metadata.resource_version});
            api.merge_patch_status(Kind::Rollout, name, &json!({"metadata": guard, "status": status})).await?;
        }
        Ok(spec.paused)
    })
    .await?;
    if paused && promotion == Promotion::Next {
        return Ok(clear_manual_pause(api, name).await? + "; only the manual pause ended, and no step was skipped");
    }
    if paused && promotion == Promotion::Full {
        clear_manual_pause(api, name).await?;
    }
    Ok(format!("rollout '{name}' {}promoted", if promotion == Promotion::Full { "fully " } else { "" }))
}

fn status_change(spec: &RolloutSpec, status: &RolloutStatus, promotion: Promotion) -> Result<Option<Value>> {
    let steps = i32::try_from(spec.steps().len())?;
    let next = status.current_step_index.unwrap_or(0).saturating_add(1).min(steps);
    let inconclusive = status.controller_pause
        && (status.canary.current_step_analysis_run_status.as_ref())
            .is_some_and(|run| run.status == AnalysisPhase::Inconclusive);
    Ok(match promotion {
        Promotion::Full => (status.current_pod_hash != status.stable_rs).then(|| json!({"promoteFull": true})),
        Promotion::Next if spec.paused => None,
        Promotion::Next if status.abort => {
            bail!(
                "the update is aborted; run `serin retry rollout` to start it again, or `promote --full` to skip its checks"
            )
        }
        Promotion::Next if inconclusive && steps > 0 => {
            Some(json!({"pauseConditions": null, "controllerPause": false, "currentStepIndex": next}))
        }
        Promotion::Next if !status.pause_conditions.is_empty() => Some(json!({"pauseConditions": null})),
        Promotion::Next => (steps > 0).then(|| json!({"pauseConditions": null, "currentStepIndex": next})),
        Promotion::SkipCurrentStep | Promotion::SkipAllSteps => {
            ensure!(steps > 0, "the Rollout has no canary steps to skip; run promote without -c or -a");
            Some(json!({"currentStepIndex": if promotion == Promotion::SkipAllSteps { steps } else { next }}))
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::from_value;

    use super::{Promotion::*, *};

    fn change(steps: usize, status: Value, promotion: Promotion) -> Result<Option<Value>> {
        let spec = json!({"strategy": {"canary": {"steps": vec![json!({"pause": {}}); steps]}}});
        status_change(&from_value(spec)?, &from_value(status)?, promotion)
    }

    fn paused(reason: &str, step_run: &str) -> Value {
        json!({
            "currentStepIndex": 1,
            "controllerPause": true,
            "pauseConditions": [{"reason": reason, "startTime": "2026-01-01T00:00:00Z"}],
            "canary": {"currentStepAnalysisRunStatus": {"name": "run", "status": step_run}},
        })
    }

    #[test]
    fn a_promotion_depends_on_what_holds_the_rollout() {
        let resume = json!({"pauseConditions": null});
        let skip_to = |index: i32| json!({"pauseConditions": null, "currentStepIndex": index});
        let overrule = json!({"pauseConditions": null, "controllerPause": false, "currentStepIndex": 2});
        for (status, promotion, expected) in [
            (paused("CanaryPauseStep", "Successful"), Next, Some(resume.clone())),
            (paused("InconclusiveAnalysisRun", "Inconclusive"), Next, Some(overrule)),
            (paused("InconclusiveAnalysisRun", "Running"), Next, Some(resume)),
            (json!({}), Next, Some(skip_to(1))),
            (json!({"currentStepIndex": 1}), Next, Some(skip_to(2))),
            (json!({"currentStepIndex": i32::MAX}), Next, Some(skip_to(3))),
            (json!({"currentPodHash": "b", "stableRS": "a"}), Full, Some(json!({"promoteFull": true}))),
            (json!({"currentPodHash": "a", "stableRS": "a"}), Full, None),
            (json!({"currentStepIndex": 0}), SkipCurrentStep, Some(json!({"currentStepIndex": 1}))),
            (json!({"currentStepIndex": 0}), SkipAllSteps, Some(json!({"currentStepIndex": 3}))),
        ] {
            assert_eq!(change(3, status.clone(), promotion).unwrap(), expected, "{promotion:?} on {status}");
        }
    }

    #[test]
    fn without_steps_there_is_nothing_to_skip() {
        assert_eq!(change(0, json!({}), Next).unwrap(), None);
        assert!(change(0, json!({}), SkipAllSteps).is_err());
    }
}
