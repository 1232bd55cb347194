//! Promises 2 and 5 for analyses: a gate needs a verdict of its own, and a verdict needs answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use serin_controller::Kind;

use super::{Verdict, Write, require};
use crate::model::Change;
use crate::objects::{birth, hash, int, is_finished, items, name, owner, tag, text, uid};

#[derive(Clone, Default)]
pub struct Ledger {
    /// By uid, the last state of every run that there has been.
    runs: BTreeMap<String, Arc<Value>>,
    experiments: BTreeMap<String, Arc<Value>>,
    used: BTreeSet<String>,
    /// The provider's answers that meet the success condition, less those that runs have counted.
    good_answers_left: i64,
    /// The pod template hashes whose update a user has resumed after an inconclusive analysis.
    overruled: BTreeSet<String>,
}

fn successes(run: Option<&Value>) -> i64 {
    run.map_or(0, |run| int(&run["status"]["metricResults"][0]["successful"]))
}

fn is_earned(run: &Value) -> bool {
    let count = run["spec"]["metrics"][0]["count"].as_i64();
    run["status"]["phase"] == "Successful" && count.is_some_and(|count| successes(Some(run)) >= count)
}

impl Ledger {
    pub fn record(&mut self, change: &Change) {
        let Some(object) = &change.after else { return };
        match change.key.kind {
            Kind::AnalysisRun => drop(self.runs.insert(uid(object).into(), object.clone())),
            Kind::Experiment => drop(self.experiments.insert(uid(object).into(), object.clone())),
            Kind::Job => self.good_answers_left += i64::from(object["status"]["conditions"][0]["type"] == "Complete"),
            _ => {}
        }
    }

    pub fn record_order(&mut self, change: &Change) {
        let (Some(before), Some(after)) = (&change.before, &change.after) else { return };
        let is_inconclusive = |rollout: &Value| {
            items(&rollout["status"]["pauseConditions"])
                .iter()
                .any(|pause| pause["reason"] == "InconclusiveAnalysisRun")
        };
        if is_inconclusive(before) && !is_inconclusive(after) {
            self.overruled.insert(text(&after["status"]["currentPodHash"]).into());
        }
    }

    /// The controller has promoted `rollout` with no full promotion ordered.
    pub(super) fn check_background(&self, rollout: &Value) -> Verdict {
        let new_hash = text(&rollout["status"]["currentPodHash"]);
        let has_result = self.runs.values().any(|run| {
            (owner(run) == uid(rollout) && hash(run) == new_hash)
                && run["metadata"]["labels"]["rollout-type"] == "Background"
                && successes(Some(run)) > 0
        });
        let has_analysis = rollout["spec"]["strategy"]["canary"]["analysis"].is_object();
        require(!has_analysis || has_result || self.overruled.contains(new_hash), || {
            "promise 2: it promoted before the background analysis had a result".into()
        })
    }

    /// Whether a run of this type, created after `since`, has judged the Rollout's new version good.
    pub(super) fn has_passed(&self, rollout: &Value, kind: &str, since: u64) -> bool {
        self.runs.values().any(|run| {
            (owner(run) == uid(rollout) && rollout["status"]["currentPodHash"] == hash(run))
                && (run["metadata"]["labels"]["rollout-type"] == kind && birth(run) > since)
                && is_earned(run)
        })
    }

    pub(super) fn check_experiment(&self, write: &Write) -> Verdict {
        let (Some(before), Some(after)) = (&write.change.before, &write.change.after) else { return Ok(()) };
        let phase = &after["status"]["phase"];
        require(!is_finished(before) || before["status"]["phase"] == *phase, || {
            "promise 2: an Experiment's verdict was changed".into()
        })?;
        let is_judged = after["spec"]["terminate"] == true
            || self.runs.values().any(|run| owner(run) == uid(after) && is_earned(run));
        require(phase != "Successful" || is_judged, || "promise 2: an Experiment succeeded with no verdict".into())
    }

    /// The controller has moved `rollout` past the Experiment at `step`. A user's resume accepts an inconclusive one.
    pub(super) fn pass_experiment(&mut self, rollout: &Value, step: i64, was_resumed: bool) -> Verdict {
        let is_its_verdict = |it: &&Arc<Value>| {
            (owner(it) == uid(rollout) && rollout["status"]["currentPodHash"] == hash(it))
                && name(it).split('-').nth(3) == Some(&step.to_string())
                && !self.used.contains(uid(it))
                && match text(&it["status"]["phase"]) {
                    "Successful" => self.runs.values().any(|run| owner(run) == uid(it) && is_earned(run)),
                    phase => phase == "Inconclusive" && was_resumed,
                }
        };
        let experiment = self.experiments.values().find(is_its_verdict);
        let experiment = experiment
            .ok_or_else(|| format!("promise 2: the Experiment at step {step} was passed with no verdict of its own"))?;
        self.used.insert(uid(experiment).into());
        Ok(())
    }

    pub fn count_answer(&mut self, numbers: &[f64]) {
        self.good_answers_left += i64::from(numbers == [1.0]);
    }

    pub(super) fn check(&mut self, write: &Write) -> Verdict {
        let (before, after) = (write.change.before.as_deref(), write.change.after.as_deref());
        let Some(run) = after else {
            return require(before.is_some_and(is_finished), || "it deleted a run that had not finished".into());
        };
        let Some(before) = before else { return created(write, run) };
        require(!is_finished(before) || before["status"] == run["status"], || {
            format!("promise 2: the verdict of {} was changed", name(run))
        })?;
        let counted = successes(after) - successes(Some(before));
        self.good_answers_left -= counted;
        require(counted >= 0 && self.good_answers_left >= 0, || {
            format!("promise 2: {} lost a success, or counts one that no provider gave", name(run))
        })?;
        let has_enough = run["spec"]["metrics"][0]["count"].as_i64().is_some_and(|count| successes(after) >= count);
        require(run["status"]["phase"] != "Successful" || run["spec"]["terminate"] == true || has_enough, || {
            format!("promise 2: {} is Successful with {} successes", name(run), successes(after))
        })
    }

    /// The controller has moved `rollout` past the analysis at `step`.
    pub(super) fn pass_gate(&mut self, rollout: &Value, step: i64) -> Verdict {
        let is_its_verdict = |run: &&Arc<Value>| {
            (owner(run) == uid(rollout) && rollout["status"]["currentPodHash"] == hash(run))
                && text(&run["metadata"]["labels"]["step-index"]).parse() == Ok(step)
                && is_earned(run)
                && !self.used.contains(uid(run))
        };
        let run = self.runs.values().find(is_its_verdict).filter(|_| !["bad", "doubtful"].contains(&tag(rollout)));
        let run =
            run.ok_or_else(|| format!("promise 2: the analysis at step {step} was passed with no verdict of its own"))?;
        self.used.insert(uid(run).into());
        Ok(())
    }
}

/// No second run is started beside the one that status names.
fn created(write: &Write, run: &Value) -> Verdict {
    let Some(rollout) = write.objects.rollout().filter(|it| uid(it) == owner(run) && !write.sender.is_late) else {
        return Ok(());
    };
    let kind = text(&run["metadata"]["labels"]["rollout-type"]);
    let named = match kind.strip_prefix('P') {
        Some(rest) => &rollout["status"]["blueGreen"][format!("p{rest}AnalysisRunStatus")],
        None => &rollout["status"]["canary"][format!("current{kind}AnalysisRunStatus")],
    };
    let is_twin = |other: &Value| {
        let is_alike = other["metadata"]["labels"] == run["metadata"]["labels"];
        uid(other) != uid(run)
            && is_alike
            && named["name"] == name(other)
            && named["status"] == "Running"
            && other["spec"]["terminate"] != true
    };
    // It cannot be blamed for a status that it has not been told of.
    let knows_status = write.views(&crate::app::rollout_key()).all(|view| view["status"] == rollout["status"]);
    require(!(knows_status && write.objects.children(Kind::AnalysisRun, rollout).any(is_twin)), || {
        format!("promise 5: {} repeats the analysis of {}", name(run), named["name"])
    })
}
